//! Vector plans: loops as whole-array computations.

use super::{Address, Def, Value, Values};
use ipujit_isa::Width;
use rustc_hash::FxHashSet;

/// Some iterations of a loop, as values that have one lane for each.
///
/// Running a plan does the stores of iterations `0..count` in any order, except that one whose address
/// stands still leaves its last lane. Its results are lanes of iteration `count`. Any value that is not
/// one of its nodes is the same in every iteration.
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
    /// Present if it is a step of a nest, and so waits for [`Def::EndNest`]. These are the scalar loads
    /// since the last step, which no store of the nest may touch.
    pub watched: Option<Vec<(Address, Width)>>,
}

/// The arrays in which the steps of a nest leave values for each other.
///
/// To a step each is a dense stream at a constant address, below those of tile memory. Steps run on a
/// strip of lanes at a time, and each strip has the arrays from their start.
pub mod lane_arrays {
    /// The most lanes in a strip.
    pub const STRIP: u32 = 128;
    /// The distance between two arrays. The extra line puts them in different sets of the cache.
    pub const BYTES: u32 = 8 * STRIP + 64;
    /// The address after the last.
    pub const END: u32 = 64 * BYTES;

    const _: () = assert!(END <= ipujit_isa::memory_map::BASE);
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

impl Address {
    /// Whether items of this width from here are a [lane array](lane_arrays).
    pub fn is_lane_array(self, width: Width, values: &Values) -> bool {
        let Def::Ramp(start, step) = *values.def(self.base) else { return false };
        [start, step].map(|it| values.as_constant(it)) == [Some(0), Some(width.bytes().into())]
            && width.bytes() >= 4
            && self.offset < lane_arrays::END
            && self.offset.is_multiple_of(lane_arrays::BYTES)
    }
}

impl Plan {
    /// A plan that does nothing.
    pub fn empty(count: Value) -> Plan {
        Plan {
            count,
            clocks: None,
            nodes: Vec::new(),
            stores: Vec::new(),
            results: Vec::new(),
            watched: None,
        }
    }

    /// Whether it is a step of a nest.
    pub fn is_step(&self) -> bool {
        self.watched.is_some()
    }

    /// Its count, and then each other value from outside that it needs and that is no constant.
    pub fn inputs(&self, values: &Values) -> Vec<Value> {
        let mut seen: FxHashSet<_> = self.nodes.iter().copied().collect();
        let operands = self.nodes.iter().flat_map(|&node| values.def(node).operands());
        seen.insert(self.count);
        let is_input = |&value: &Value| values.as_constant(value).is_none() && seen.insert(value);
        std::iter::once(self.count).chain(operands.chain(self.roots()).filter(is_input)).collect()
    }

    /// The values that its clocks, stores, results and watched loads name.
    pub fn roots(&self) -> impl Iterator<Item = Value> {
        let stores = self.stores.iter().flat_map(|store| [store.address.base, store.value]);
        let results = self.results.iter().map(|result| result[1]);
        let watched = self.watched.iter().flatten().map(|load| load.0.base);
        self.clocks.into_iter().flatten().chain(stores).chain(results).chain(watched)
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
