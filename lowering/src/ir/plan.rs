//! Vector plans: loops as whole-array computations.

use super::{Address, Def, Value, Values};
use ipujit_isa::Width;
use rustc_hash::FxHashSet;

/// The rounds of a loop that are still to come, as values that have one lane for each round.
///
/// Running a plan finds the greatest `n` that its bounds allow. If then the footprints are apart,
/// it does the stores of rounds `0..n`; if not, it takes `n` to be 0. Its results are lanes of
/// round `n`, or zeros if `n` is 0. Any value that is not one of its nodes is the same in every round.
#[derive(Clone, Default, Debug)]
pub struct Plan {
    /// The values that vary, each after those that it is computed from.
    pub nodes: Vec<Value>,
    /// What must hold in each round.
    pub bounds: Vec<Bound>,
    /// Pairs of addresses that must be in different banks in each round, and in the one after the
    /// last. Each is a ramp, or a value that does not vary.
    pub apart: Vec<[Value; 2]>,
    /// The stores, in the order of the loop's body.
    pub stores: Vec<StreamStore>,
    /// The streams that a round loads after it has stored something.
    pub late_loads: Vec<Value>,
    /// The memory at fixed addresses that the loop reads or writes.
    pub footprints: Vec<Footprint>,
    /// How many rounds before round 0 the loads' values must also have been safe from the stores.
    pub history: u32,
    /// Each result, and the node whose lane `n` it takes, which is no operation.
    pub results: Vec<[Value; 2]>,
}

/// A condition on each round: `value - first` is below `size` and a multiple of `align`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Bound {
    /// A ramp, or a value that does not vary.
    pub value: Value,
    /// The least value that is allowed.
    pub first: Value,
    /// How many values from there on are allowed.
    pub size: Value,
    /// A power of two.
    pub align: u32,
    /// For how many rounds after the vector ones it must hold too.
    pub spare: u32,
}

/// A store in each round, to an address whose base is a ramp.
#[derive(Clone, Copy, Debug)]
pub struct StreamStore {
    /// Where.
    pub address: Address,
    /// How much.
    pub width: Width,
    /// What.
    pub value: Value,
}

/// Bytes at a fixed address. Footprints that share a base are known not to interfere.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    /// The first byte.
    pub address: Address,
    /// How many bytes.
    pub length: u32,
    /// Whether the loop writes them. The plan does not: the next scalar round will.
    pub written: bool,
}

impl Plan {
    /// The values from outside that it needs, other than constants, each once.
    pub fn inputs(&self, values: &Values) -> Vec<Value> {
        let mut seen: FxHashSet<_> = self.nodes.iter().copied().collect();
        let operands = self.nodes.iter().flat_map(|&node| values.def(node).operands());
        let outer = operands.chain(self.roots()).filter(|&value| seen.insert(value));
        outer.filter(|&value| !matches!(values.def(value), Def::Const(_))).collect()
    }

    /// The values that its bounds, pairs, stores, footprints and results name.
    pub fn roots(&self) -> impl Iterator<Item = Value> {
        let bounds = self.bounds.iter().flat_map(|bound| [bound.value, bound.first, bound.size]);
        let stores = self.stores.iter().flat_map(|store| [store.address.base, store.value]);
        let footprints = self.footprints.iter().map(|footprint| footprint.address.base);
        let results = self.results.iter().map(|result| result[1]);
        let apart = self.apart.iter().flatten().copied();
        bounds.chain(apart).chain(stores).chain(footprints).chain(results)
    }
}
