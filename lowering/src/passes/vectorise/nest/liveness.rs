//! Which values of a nest its copy needs, and where. What only goes to slots and exits does not count.

use super::Source;
use crate::ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

pub struct Liveness {
    /// The values that are needed at the start of each block, its parameters among them.
    pub at: FxHashMap<Block, BTreeSet<Value>>,
    /// The results of instructions that are needed.
    pub needed: FxHashSet<Value>,
}

impl Liveness {
    pub fn of(values: &Values, source: &Source) -> Liveness {
        let at = source.body.blocks.iter().map(|&block| (block, BTreeSet::new())).collect();
        let mut liveness = Liveness { at, needed: FxHashSet::default() };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in source.body.blocks.iter().rev() {
                let live = liveness.before(values, source, &source.blocks[&block]);
                changed |= live.len() > liveness.at[&block].len();
                liveness.at.insert(block, live);
            }
        }
        liveness
    }

    fn before(&mut self, values: &Values, source: &Source, data: &BlockData) -> BTreeSet<Value> {
        let mut live = BTreeSet::from_iter(data.end.condition());
        for Edge { to, args } in
            data.end.edges().iter().filter(|edge| source.body.contains(edge.to))
        {
            if *to == source.body.header {
                live.extend(args);
                continue;
            }
            let params = &source.blocks[to].params;
            let passed = |value: &Value| {
                params.iter().position(|param| param == value).map_or(*value, |index| args[index])
            };
            live.extend(self.at[to].iter().map(passed));
        }
        for inst in data.insts.iter().rev() {
            match *inst {
                Inst::Define(value) if live.remove(&value) => {
                    self.needed.insert(value);
                    live.extend(values.def(value).operands());
                }
                Inst::Store(address, _, value) => live.extend([address.base, value]),
                Inst::Check(value, ..) | Inst::Guard(value, _) => _ = live.insert(value),
                _ => {}
            }
        }
        live
    }
}
