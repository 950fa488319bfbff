//! Which values of a nest its copy needs, and where. What only goes to slots and exits does not count.

use super::Source;
use crate::ir::*;
use ipujit_isa::op::Op;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

pub struct Liveness {
    /// The values that are needed at the start of each block, its parameters among them.
    pub at: FxHashMap<Block, BTreeSet<Value>>,
    /// The results of instructions that are needed.
    pub needed: FxHashSet<Value>,
    /// The words that those make into pairs, or that are passed on to such.
    pub pairs: Vec<[Value; 2]>,
}

impl Liveness {
    pub fn of(values: &Values, source: &Source) -> Liveness {
        let at = source.body.blocks.iter().map(|&block| (block, BTreeSet::new())).collect();
        let mut liveness = Liveness { at, needed: FxHashSet::default(), pairs: Vec::new() };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in source.body.blocks.iter().rev() {
                let live = liveness.before(values, source, &source.blocks[&block]);
                changed |= live.len() > liveness.at[&block].len();
                liveness.at.insert(block, live);
            }
        }
        liveness.find_pairs(values, source);
        liveness
    }

    fn find_pairs(&mut self, values: &Values, source: &Source) {
        let blocks = || source.body.blocks.iter().map(|block| &source.blocks[block]);
        for inst in blocks().flat_map(|data| &data.insts) {
            if let Inst::Define(value) = *inst
                && self.needed.contains(&value)
            {
                self.pairs.extend(values.as_apply::<2>(value, Op::Pack));
            }
        }
        for edge in blocks().rev().flat_map(|data| data.end.edges()) {
            let Some(BlockData { params, .. }) = source.blocks.get(&edge.to) else { continue };
            let passed =
                |word: Value| Some(edge.args[params.iter().position(|&param| param == word)?]);
            let earlier: Vec<_> = self
                .pairs
                .iter()
                .filter_map(|&[low, high]| Some([passed(low)?, passed(high)?]))
                .collect();
            for pair in earlier {
                if !self.pairs.contains(&pair) {
                    self.pairs.push(pair);
                }
            }
        }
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
