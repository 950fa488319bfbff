//! Loading a loop's fixed places once, and then following them in values.
//!
//! Every store stays, so memory is right at each exit.

use super::Hoister;
use super::frames::Frame;
use crate::ir::*;
use ipujit_isa::Width;
use ipujit_isa::op::Op;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

type Cell = (Address, Width);

impl Hoister<'_> {
    pub(super) fn keep_in_values(&mut self, frames: &[Frame]) {
        let mut cells = Vec::<Cell>::new();
        for &Frame { base, cells: ref places } in frames {
            cells.extend(places.iter().map(|&(offset, width)| (Address { base, offset }, width)));
        }
        let load = |&(address, width): &Cell| {
            // This is a new load, since it stands for later ones.
            let value = self.function.values.add(width.ty(), Def::Load(address, width));
            self.define_before(value);
            value
        };
        let first: Vec<Value> = cells.iter().map(load).collect();
        let is_stored = |&index: &usize| {
            self.insts().any(|(_, inst)| matches!(*inst, Inst::Store(address, width, _) if (address, width) == cells[index]))
        };
        let stored: Vec<usize> = (0..cells.len()).filter(is_stored).collect();

        // What the cells hold at the end of each block, and the parameters that carry them.
        let mut at_end = FxHashMap::from_iter([(self.before, first.clone())]);
        let mut carried = Vec::new();
        for &block in &self.body.blocks {
            let mut contents = first.clone();
            for &index in &stored {
                contents[index] = self.agreed(block, index, &at_end).unwrap_or_else(|| {
                    let param = self.function.values.add(cells[index].1.ty(), Def::Param);
                    self.function.blocks[block].params.push(param);
                    self.homes[param] = Some(block);
                    carried.push((block, index));
                    param
                });
            }
            self.follow(block, &cells, &mut contents);
            at_end.insert(block, contents);
        }
        for (block, index) in carried {
            for &(from, edge) in &self.dominators.predecessors[block] {
                let (from, edge) =
                    if self.body.contains(from) { (from, edge) } else { (self.before, 0) };
                self.function.blocks[from].end.edges_mut()[edge].args.push(at_end[&from][index]);
            }
        }
    }

    /// What a cell holds on every edge into a block, if that is known and the same.
    fn agreed(
        &self,
        block: Block,
        index: usize,
        at_end: &FxHashMap<Block, Vec<Value>>,
    ) -> Option<Value> {
        let sources = self.dominators.predecessors[block].iter();
        let mut passed = sources.map(|(from, _)| at_end.get(from).map(|contents| contents[index]));
        let first = passed.next()??;
        passed.all(|other| other == Some(first)).then_some(first)
    }

    fn follow(&mut self, block: Block, cells: &[Cell], contents: &mut [Value]) {
        let Function { values, blocks, .. } = &mut *self.function;
        let index_of = |cell: Cell| cells.iter().position(|&it| it == cell);
        for inst in &blocks[block].insts {
            match *inst {
                Inst::Store(address, width, value)
                    if let Some(index) = index_of((address, width)) =>
                {
                    contents[index] = value;
                }
                Inst::Define(load)
                    if let Def::Load(address, width) = *values.def(load)
                        && let Some(index) = index_of((address, width)) =>
                {
                    let copy = Def::Apply(Op::Or, smallvec![contents[index]; 2]);
                    values.redefine(load, width.ty(), copy);
                    self.aliases.insert(load, contents[index]);
                }
                _ => {}
            }
        }
    }
}
