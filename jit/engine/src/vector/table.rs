//! Tables for the parts of a loop that are a function of one half.
//!
//! Such a function has 65,536 values for each set of parameters. Once a loop has done several times
//! that much work with the same ones, the table is worth building, and a look-up replaces the part.
#![allow(unsafe_code)]

use super::Target;
use crate::containment::contained;
use ipujit_host::sync::{Mutex, OnceLock};
use ipujit_isa::Cpu;
use ipujit_kernels::{Call, HalfTable, Kernel};
use ipujit_simd::body::Body;
use ipujit_simd::part::{Formula, Part, Term};

use std::borrow::Cow;
use std::sync::Arc;

/// A table is built after this many lanes, so that building adds at most a third to the time.
const HOT_LANES: usize = 3 << 16;
/// A shorter run is not worth the search for its table.
const LEAST_LANES: usize = 256;
/// How many sets of parameters are remembered for one loop.
const REMEMBERED: usize = 8;

pub type Table<'a> = Cow<'a, Arc<HalfTable>>;

/// Builds and keeps the tables of one part of a body.
pub struct Tables {
    pub part: Part,
    cpu: Cpu,
    hot_lanes: usize,
    /// Most loops only ever have one table. It stays for good, so threads find it without a lock.
    first: OnceLock<(Vec<u32>, Arc<HalfTable>)>,
    /// The most recently used comes last.
    known: Mutex<Vec<Known>>,
}

struct Known {
    parameters: Vec<u32>,
    lanes: usize,
    table: Option<Arc<HalfTable>>,
}

impl Tables {
    /// For the part whose table would save the most, if any would.
    pub fn new(whole: &Body, &Target { cpu, is_eager, .. }: &Target) -> Option<Tables> {
        let (part, (first, known)) = (Part::find(whole, cpu)?, Default::default());
        Some(Tables { part, cpu, hot_lanes: if is_eager { 0 } else { HOT_LANES }, first, known })
    }

    /// Each parameter's low word, if it is the same in every lane, since one table serves them all.
    fn parameters(&self, inputs: &[u64]) -> impl Iterator<Item = Option<u32>> {
        self.part.formulas.iter().filter_map(|&Formula { lane_bytes, ref term }| {
            let Term::Parameter(scalar, ty) = *term else { return None };
            let (word, bits) = (scalar.get(inputs), 8 * lane_bytes);
            Some((word >> bits == word & ty.mask() >> bits).then_some(word as u32))
        })
    }

    fn suits(&self, parameters: &[u32], inputs: &[u64]) -> bool {
        self.parameters(inputs).eq(parameters.iter().copied().map(Some))
    }

    /// The table for a run of this many rounds, if there is one by now.
    pub fn get(&self, inputs: &[u64], rounds: usize) -> Option<Table<'_>> {
        let lanes = rounds * self.part.ty.bytes() / 2;
        if lanes < LEAST_LANES {
            return None;
        }
        if let Some((_, table)) = self.first.get().filter(|first| self.suits(&first.0, inputs)) {
            return Some(Cow::Borrowed(table));
        }
        self.known.with(|known| self.count(known, inputs, lanes)).map(Cow::Owned)
    }

    /// Adds to the work that has been done with these parameters, and gives their table if it pays.
    fn count(
        &self,
        known: &mut Vec<Known>,
        inputs: &[u64],
        lanes: usize,
    ) -> Option<Arc<HalfTable>> {
        let mut entry = match known.iter().position(|entry| self.suits(&entry.parameters, inputs)) {
            Some(index) => known.remove(index),
            None => Known {
                parameters: self.parameters(inputs).collect::<Option<_>>()?,
                lanes: 0,
                table: None,
            },
        };
        entry.lanes = entry.lanes.saturating_add(lanes);
        if entry.lanes >= self.hot_lanes && entry.table.is_none() {
            let table = entry.table.insert(contained(|| Ok(self.build(&entry.parameters))).ok()?);
            self.first.get_or_init(|| (entry.parameters.clone(), table.clone()));
        }
        if known.len() == REMEMBERED {
            known.remove(0);
        }
        known.push_mut(entry).table.clone()
    }

    #[cold]
    fn build(&self, parameters: &[u32]) -> Arc<HalfTable> {
        const LANES: usize = 512;
        let (formulas, mut parameters) = (&self.part.formulas, parameters.iter());
        let fill = |formula: &Formula| match formula.term {
            Term::Parameter(..) => [*parameters.next().expect("each has a value"); LANES],
            _ => [0; LANES],
        };
        let mut arrays: Vec<_> = formulas.iter().map(fill).collect();
        let mut table = bytemuck::zeroed_box::<HalfTable>();
        for (first, entries) in (0..=u16::MAX).step_by(LANES).zip(table.chunks_mut(LANES)) {
            let halves = bytemuck::cast_slice_mut::<_, u16>(&mut arrays[0]);
            halves.iter_mut().zip(first..=u16::MAX).for_each(|(place, half)| *place = half);
            for (index, Formula { lane_bytes, term }) in formulas.iter().enumerate() {
                let Term::Apply(op, args) = term else { continue };
                let (earlier, later) = arrays.split_at_mut(index);
                let args = [0, 1, 2].map(|at| earlier[args[at % args.len()]].as_ptr().cast());
                let (out, count) =
                    (later[0].as_mut_ptr().cast(), LANES * lane_bytes / op.signature().result);
                // SAFETY: the arrays are distinct, and each has room for whole granules of lanes.
                unsafe { Kernel::lanewise(self.cpu, *op).run(Call { out, args, count, extra: 0 }) };
            }
            entries.copy_from_slice(&bytemuck::cast_slice(&arrays[formulas.len() - 1])[..LANES]);
        }
        table.into()
    }
}
