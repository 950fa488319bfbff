//! Vector plans: loops as whole-array computations.

use super::{Address, Def, Value, Values};
use ipujit_isa::Width;
use rustc_hash::FxHashSet;

/// Some iterations of a loop, as values that have one lane for each.
///
/// Running a plan does the stores of iterations `0..count`, in any order. Its results are lanes of
/// iteration `count`. Any value that is not one of its nodes is the same in every iteration.
///
/// A plan tests nothing. The code before it has shown that the order makes no difference, and by a
/// [`Def::Span`] that each stream stays in tile memory.
#[derive(Clone, Debug)]
pub struct Plan {
    /// How many iterations it runs.
    pub count: Value,
    /// If its accesses are to be logged, the clock before them and a time that is after them.
    pub clocks: Option<[Value; 2]>,
    /// The values that vary, each after those that it is computed from.
    pub nodes: Vec<Value>,
    /// The stores, in the order of the loop's body.
    pub stores: Vec<StreamStore>,
    /// Each result, and the node whose last lane it takes, which is no operation, ramp or gather.
    pub results: Vec<[Value; 2]>,
}

/// A store in each iteration, to an address whose base is a ramp.
#[derive(Clone, Copy, Debug)]
pub struct StreamStore {
    /// Where.
    pub address: Address,
    /// How much.
    pub width: Width,
    /// What.
    pub value: Value,
}

impl Plan {
    /// Its count, and then each other value from outside that it needs and that is no constant.
    pub fn inputs(&self, values: &Values) -> Vec<Value> {
        let mut seen: FxHashSet<_> = self.nodes.iter().copied().collect();
        let operands = self.nodes.iter().flat_map(|&node| values.def(node).operands());
        seen.insert(self.count);
        let is_input = |&value: &Value| values.as_constant(value).is_none() && seen.insert(value);
        std::iter::once(self.count).chain(operands.chain(self.roots()).filter(is_input)).collect()
    }

    /// The values that its clocks, stores and results name.
    pub fn roots(&self) -> impl Iterator<Item = Value> {
        let stores = self.stores.iter().flat_map(|store| [store.address.base, store.value]);
        let results = self.results.iter().map(|result| result[1]);
        self.clocks.into_iter().flatten().chain(stores).chain(results)
    }

    /// The place and the width of each store, and then of each load.
    pub fn streams(&self, values: &Values) -> impl Iterator<Item = (Address, Width)> {
        let loads = self.nodes.iter().filter_map(|&node| match *values.def(node) {
            Def::Load(address, width) => Some((address, width)),
            _ => None,
        });
        self.stores.iter().map(|store| (store.address, store.width)).chain(loads)
    }
}
