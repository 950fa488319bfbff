//! Tables for the parts of a loop that are a function of one half.
//!
//! Such a function has 65,536 values for each set of parameters. Once a loop has done several times
//! that much work with the same ones, the table is worth building, and a look-up replaces the part.
#![allow(unsafe_code)]

use super::Scalar;
use super::body::{Body, Id, Kind};

use ipujit_isa::op::Op;
use ipujit_isa::{Cpu, CpuLevel, Ty};
use ipujit_kernels::{Call, HalfTable, Kernel};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

/// In the units of [`cost`].
const LOOKUP_COST: usize = 24;
/// A table is built after this many lanes, so that building adds at most a third to the time.
const HOT_LANES: usize = 3 << 16;
/// A shorter run is not worth the search for its table.
const LEAST_LANES: usize = 256;
/// How many parts of one loop are weighed.
const MOST_CANDIDATES: usize = 32;
/// How many sets of parameters are remembered for one loop.
const REMEMBERED: usize = 8;

/// What a node costs, where a bitwise operation on AVX-512 costs 1.
fn cost(body: &Body, kind: &Kind, cpu: Cpu) -> usize {
    use Op::*;
    match *kind {
        // Random halves reach the whole table, which no first-level cache holds.
        Kind::LookUp(source) if matches!(body.nodes[source].kind, Kind::Random(_)) => {
            2 * LOOKUP_COST
        }
        Kind::LookUp(_) => LOOKUP_COST,
        Kind::Apply(HalfExp | HalfExp2 | HalfLn | HalfLog2 | HalfSigm | HalfTanh, _) => {
            2 * LOOKUP_COST
        }
        Kind::Apply(op, _) => {
            let converts = matches!(op, HalfAdd | HalfSub | HalfMul | HalfFromUniform);
            match cpu.level() {
                CpuLevel::Avx512 => {
                    if converts {
                        6
                    } else {
                        1
                    }
                }
                CpuLevel::Avx2 => {
                    if converts {
                        10
                    } else {
                        2
                    }
                }
                CpuLevel::Baseline => {
                    if converts {
                        60
                    } else {
                        4
                    }
                }
            }
        }
        _ => 0,
    }
}

/// The cost of all that a body needs.
fn work(body: &Body, cpu: Cpu) -> usize {
    let needed = body.nodes.iter().zip(body.uses()).filter(|(_, uses)| *uses > 0);
    needed.map(|(node, _)| cost(body, &node.kind, cpu)).sum()
}

/// For each node whose every half depends only on the same half of an earlier one, that one.
fn sources(body: &Body) -> Vec<Option<Id>> {
    let mut source_of = Vec::<Option<Id>>::new();
    for node in &body.nodes {
        let varying = node.operands().into_iter().filter(|&arg| body.nodes[arg].varies());
        let mut sources = varying.map(|arg| source_of[arg].unwrap_or(arg));
        let source = sources.next().filter(|&first| sources.all(|source| source == first));
        let is_lanewise = matches!(node.kind, Kind::Apply(op, _) if op.keeps_lanes_of(2));
        source_of.push(source.filter(|_| is_lanewise));
    }
    source_of
}

pub type Table<'a> = Cow<'a, Arc<HalfTable>>;

/// Builds and keeps the tables of one part of a body.
pub struct Tables {
    /// The body, with that part looked up.
    pub body: Body,
    ty: Ty,
    /// The fixed values that the part reads.
    parameters: Vec<Scalar>,
    /// Each step writes the next array. Before those come the source's and the parameters'.
    recipe: Vec<(Kernel, [usize; 3], usize)>,
    /// Most loops only ever have one table. It stays for good, so threads find it without a lock.
    first: OnceLock<(Vec<u16>, Arc<HalfTable>)>,
    /// The most recently used comes last.
    known: Mutex<Vec<Known>>,
}

struct Known {
    parameters: Vec<u16>,
    lanes: usize,
    table: Option<Arc<HalfTable>>,
}

impl Tables {
    /// For the part whose table would save the most, if any would.
    pub fn new(whole: &Body, cpu: Cpu) -> Option<Tables> {
        let (source_of, nodes) = (sources(whole), &whole.nodes);
        let last_of: BTreeMap<Id, Id> =
            source_of.iter().zip(0..).filter_map(|(source, id)| Some(((*source)?, id))).collect();
        let looked_up = |(source, result): (Id, Id)| {
            let mut body = whole.clone();
            body.nodes[result].kind = Kind::LookUp(source);
            (work(&body, cpu), source, body)
        };
        let candidates = last_of.into_iter().take(MOST_CANDIDATES).map(looked_up);
        let best = candidates.min_by_key(|candidate| candidate.0);
        let (_, source, body) = best.filter(|best| best.0 < work(whole, cpu))?;

        let part: Vec<_> = (0..nodes.len()).filter(|&id| source_of[id] == Some(source)).collect();
        let (mut arrays, mut parameters) = (vec![source], Vec::new());
        for operand in part.iter().flat_map(|&id| nodes[id].operands()) {
            if let Kind::Fixed(scalar) = nodes[operand].kind
                && !arrays.contains(&operand)
            {
                arrays.push(operand);
                parameters.push(scalar);
            }
        }
        arrays.extend(&part);
        let step = |&id: &Id| {
            let Kind::Apply(op, operands) = &nodes[id].kind else {
                unreachable!("a part has only these")
            };
            let array = |index| arrays.iter().position(|id| Some(id) == operands.get(index));
            let args = [0, 1, 2].map(|index| array(index).unwrap_or(0));
            (Kernel::lanewise(cpu, *op), args, op.signature().result)
        };
        let (ty, recipe) = (nodes[source].ty, part.iter().map(step).collect());
        Some(Tables {
            body,
            ty,
            parameters,
            recipe,
            first: OnceLock::new(),
            known: Mutex::default(),
        })
    }

    /// The table for a run of this many rounds, if there is one by now.
    pub fn get(&self, inputs: &[u64], rounds: usize) -> Option<Table<'_>> {
        let lanes = rounds * self.ty.bytes() / 2;
        let words = || self.parameters.iter().map(|parameter| parameter.get(inputs));
        // One table serves every lane, so each parameter must be the same in every lane.
        let is_even =
            |word: u64| word == ((word & 0xFFFF) * 0x0001_0001_0001_0001) & self.ty.mask();
        if lanes < LEAST_LANES || !words().all(is_even) {
            return None;
        }
        let halves = || words().map(|word| word as u16);
        let is_wanted = |parameters: &[u16]| halves().eq(parameters.iter().copied());
        if let Some((_, table)) = self.first.get().filter(|first| is_wanted(&first.0)) {
            return Some(Cow::Borrowed(table));
        }
        let mut known = self.known.lock().ok()?;
        let mut entry = match known.iter().position(|entry| is_wanted(&entry.parameters)) {
            Some(index) => known.remove(index),
            None => Known { parameters: halves().collect(), lanes: 0, table: None },
        };
        entry.lanes = entry.lanes.saturating_add(lanes);
        if entry.lanes >= HOT_LANES && entry.table.is_none() {
            let table = entry.table.insert(self.build(&entry.parameters));
            self.first.get_or_init(|| (entry.parameters.clone(), table.clone()));
        }
        if known.len() == REMEMBERED {
            known.remove(0);
        }
        known.push_mut(entry).table.clone().map(Cow::Owned)
    }

    #[cold]
    fn build(&self, parameters: &[u16]) -> Arc<HalfTable> {
        const LANES: usize = 512;
        let fills = [0].iter().chain(parameters).copied().chain(self.recipe.iter().map(|_| 0));
        let mut arrays: Vec<_> = fills.map(|half| [half; LANES]).collect();
        let mut table = bytemuck::zeroed_box::<HalfTable>();
        for (first, entries) in (0..=u16::MAX).step_by(LANES).zip(table.chunks_mut(LANES)) {
            arrays[0] = std::array::from_fn(|lane| first + lane as u16);
            for (out, &(kernel, args, lane_bytes)) in (1 + parameters.len()..).zip(&self.recipe) {
                let (earlier, later) = arrays.split_at_mut(out);
                let (out, args) =
                    (later[0].as_mut_ptr().cast(), args.map(|arg| earlier[arg].as_ptr().cast()));
                // SAFETY: the arrays are distinct, and each is this many whole granules of lanes.
                unsafe { kernel.run(Call { out, args, count: 2 * LANES / lane_bytes, extra: 0 }) };
            }
            entries.copy_from_slice(&arrays[arrays.len() - 1]);
        }
        table.into()
    }
}
