//! Describing some nodes of a body as one fused kernel.
//!
//! An iteration often does the same to several items that lie side by side: the words of a pair, or the
//! copies in an unrolled loop. Such a *pack* of nodes can be computed as it lies in memory, with no dealing
//! apart and merging again. That is superword parallelism, and it is used where it leaves less work.

use crate::body::{Body, Id, Ids, Kind};
use crate::fused::{self, Array, Fused, Graph, Lanes, Source};
use ipujit_isa::Cpu;
use ipujit_isa::op::Op;
use rustc_hash::FxHashMap;

/// A broadcast doubles a pack and a shuffle makes another, so a chain of them needs limits. Past
/// either, a pack is merged from its nodes.
const MAX_PACK_BYTES: usize = 4 * fused::MAX_STEP as usize;
const PACKS_PER_NODE: usize = 4;
const SPARE_PACKS: usize = 64;

/// An array with an item of each of some nodes for each iteration, and where it goes.
pub type Output = (Array, Vec<Id>);

pub struct Fusion<'a> {
    pub body: &'a Body,
    /// The nodes that it computes, in order.
    pub ids: &'a [Id],
    pub outputs: &'a [Output],
    /// Where it finds any other node, or a load.
    pub source: &'a dyn Fn(Id) -> Source,
}

/// How to get the items of a pack, whose nodes have one type and whose length is a power of two.
enum Recipe {
    /// They are the bytes of another pack.
    Same(Vec<Id>),
    /// One operation, on a pack for each argument.
    Apply(Op, Vec<Vec<Id>>),
    Read(Source),
    /// Each node by itself.
    Merge,
}

impl Fusion<'_> {
    pub fn compile(&self, cpu: Cpu) -> Fused {
        let (singly, packed) =
            (|graph: &mut Graph| self.singly(graph), |graph: &mut Graph| self.packed(graph));
        let may_pack = self.outputs.iter().any(|output| output.1.len() > 1)
            || self.ids.iter().any(|&id| self.operation(id).is_some_and(|(op, _)| op == Op::Pack));
        if may_pack && fused::work(cpu, packed) < fused::work(cpu, singly) {
            fused::compile(cpu, packed)
        } else {
            fused::compile(cpu, singly)
        }
    }

    fn singly(&self, graph: &mut Graph) {
        let mut known = FxHashMap::<Id, Lanes>::default();
        let read = |graph: &mut Graph, known: &mut FxHashMap<Id, Lanes>, id: Id| {
            known.entry(id).or_insert_with(|| graph.source((self.source)(id)));
        };
        for &id in self.ids {
            if let Kind::Apply(op, ref args) = self.body.nodes[id].kind {
                args.iter().for_each(|&arg| read(graph, &mut known, arg));
                let lanes =
                    graph.apply(op, &args.iter().map(|arg| &known[arg]).collect::<Vec<_>>());
                known.insert(id, lanes);
            }
        }
        for &(array, ref ids) in self.outputs {
            ids.iter().for_each(|&id| read(graph, &mut known, id));
            let items = graph.merge_items(&ids.iter().map(|id| &known[id]).collect::<Vec<_>>());
            graph.store(array, &items);
        }
    }

    fn packed(&self, graph: &mut Graph) {
        let mut known = FxHashMap::default();
        for &(array, ref ids) in self.outputs {
            let items = self.pack(graph, ids, &mut known);
            graph.store(array, &items);
        }
    }

    fn pack(&self, graph: &mut Graph, ids: &[Id], known: &mut FxHashMap<Vec<Id>, Lanes>) -> Lanes {
        if let Some(lanes) = known.get(ids) {
            return lanes.clone();
        }
        let bytes = ids.len() * self.body.nodes[ids[0]].ty.bytes();
        let has_room =
            bytes <= MAX_PACK_BYTES && known.len() < PACKS_PER_NODE * self.ids.len() + SPARE_PACKS;
        let recipe = if has_room || ids.len() == 1 { self.recipe(ids) } else { Recipe::Merge };
        let lanes = match recipe {
            Recipe::Same(others) => self.pack(graph, &others, known),
            Recipe::Read(source) => graph.source(source),
            Recipe::Apply(op, args) => {
                let args: Vec<_> = args.iter().map(|arg| self.pack(graph, arg, known)).collect();
                graph.apply(op, &Vec::from_iter(&args))
            }
            Recipe::Merge => {
                let each: Vec<_> = ids.iter().map(|&id| self.pack(graph, &[id], known)).collect();
                graph.merge_items(&Vec::from_iter(&each))
            }
        };
        known.insert(ids.to_vec(), lanes.clone());
        lanes
    }

    /// What a node applies to what, if this kernel computes it.
    fn operation(&self, id: Id) -> Option<(Op, &Ids)> {
        match &self.body.nodes[id].kind {
            Kind::Apply(op, args) if self.ids.contains(&id) => Some((*op, args)),
            _ => None,
        }
    }

    fn recipe(&self, ids: &[Id]) -> Recipe {
        let Some(operations) = ids.iter().map(|&id| self.operation(id)).collect::<Option<Vec<_>>>()
        else {
            return self.adjacent(ids).map_or(Recipe::Merge, Recipe::Read);
        };
        let whole = |words: &[(Op, &Ids)]| match words {
            [(Op::Low, low), (Op::High, high)] if low == high => Some(low[0]),
            _ => None,
        };
        let (op, first) = operations[0];
        if let Some(pairs) = operations.chunks(2).map(whole).collect() {
            Recipe::Same(pairs)
        } else if operations.iter().any(|other| other.0 != op) {
            Recipe::Merge
        } else if op == Op::Pack
            && let words = Vec::from_iter(operations.iter().flat_map(|it| it.1.iter().copied()))
            && !matches!(self.recipe(&words), Recipe::Merge)
        {
            Recipe::Same(words)
        } else {
            let mut args = vec![Vec::new(); first.len()];
            for (_, own) in operations {
                let is_swapped = op.commutes()
                    && !self.are_alike(own[0], first[0])
                    && self.are_alike(own[1], first[0]);
                (0..own.len())
                    .for_each(|index| args[index].push(own[index ^ usize::from(is_swapped)]));
            }
            Recipe::Apply(op, args)
        }
    }

    fn are_alike(&self, a: Id, b: Id) -> bool {
        let shape = |id: Id| (self.body.nodes[id].varies(), self.operation(id).map(|it| it.0));
        shape(a) == shape(b)
    }

    /// The source of one node, or of several loads that make up the whole of an array.
    fn adjacent(&self, ids: &[Id]) -> Option<Source> {
        let source = |id: Id| self.operation(id).is_none().then(|| (self.source)(id));
        let first = source(ids[0])?;
        let Source::Items { array, offset, bytes, step } = first else {
            return (ids.len() == 1).then_some(first);
        };
        let is_next = |(index, &id): (u32, &Id)| {
            source(id) == Some(Source::Items { array, offset: offset + index * bytes, bytes, step })
        };
        let is_whole = bytes >= 4
            && bytes * ids.len() as u32 == step
            && offset.is_multiple_of(step)
            && (0..).zip(ids).all(is_next);
        if is_whole {
            Some(Source::Items { array, offset, bytes: step, step })
        } else {
            (ids.len() == 1).then_some(first)
        }
    }
}
