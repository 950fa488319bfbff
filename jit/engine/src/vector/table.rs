//! Tables for the parts of a loop that are a function of one half.
//!
//! Such a function has 65,536 values for each set of parameters, and a look-up can replace the part.
#![allow(unsafe_code)]

use ipujit_isa::Cpu;
use ipujit_kernels::{BlockKernel, HalfTable, KernelArgs};
use ipujit_simd::part::{Formula, Part, Term};
use ipujit_simd::scalar::Scalar;

/// The inputs that a part's table depends on. One table serves all lanes, so there is none if a
/// parameter differs from lane to lane.
pub fn parameters(part: &Part, inputs: &[u64]) -> Option<Vec<usize>> {
    let mut found = Vec::new();
    for &Formula { lane_bytes, ref term } in &part.formulas {
        let Term::Parameter(scalar, ty) = *term else { continue };
        let (word, bits) = (scalar.get(inputs), 8 * lane_bytes);
        if word >> bits != word & ty.mask() >> bits {
            return None;
        }
        if let Scalar::Input(index) = scalar {
            found.push(index);
        }
    }
    Some(found)
}

/// The table of a part, for inputs that have [`parameters`].
pub fn build(part: &Part, inputs: &[u64], cpu: Cpu) -> HalfTable {
    const LANES: usize = 512;
    let formulas = &part.formulas;
    let fill = |formula: &Formula| match formula.term {
        Term::Parameter(scalar, _) => [scalar.get(inputs) as u32; LANES],
        _ => [0; LANES],
    };
    let mut arrays: Vec<_> = formulas.iter().map(fill).collect();
    let mut table = bytemuck::zeroed_box::<[u16; 1 << 16]>();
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
            unsafe {
                BlockKernel::lanewise(cpu, *op).run(KernelArgs { out, args, count, extra: 0 })
            };
        }
        entries.copy_from_slice(&bytemuck::cast_slice(&arrays[formulas.len() - 1])[..LANES]);
    }
    HalfTable::new(table, cpu)
}
