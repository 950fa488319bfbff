//! Outside oracles for the primitive operations, which both engines share.
//!
//! Each expected value is worked out in doubles, or by the `half` crate, and never by the code
//! under test. Every operation is evaluated at every level that this CPU supports.

mod facts;
mod floats;
mod halves;
mod integers;
mod quarters;
mod random;
mod status;

use half::f16;
use ipujit_isa::op::Op;
use ipujit_isa::{Cpu, CpuLevel, Ty};
use std::sync::LazyLock;

const HALF_NAN: u16 = 0x7ECE;
const FLOAT_NAN: u32 = 0x7FD9_C07E;
const SAMPLES: usize = 50_000;

/// The operation on one lane. It must be the same in every lane, and at every CPU level.
#[track_caller]
fn lane<const N: usize>(op: Op, args: [u64; N]) -> u64 {
    static CPU: LazyLock<Cpu> = LazyLock::new(Cpu::detect);
    let signature = op.signature();
    let ty = if signature.gives(Ty::I64) { Ty::I64 } else { Ty::I32 };
    let repeat = |value: u64, bytes: usize| {
        (0..signature.lanes(ty)).fold(0, |all, lane| all | value << (8 * bytes * lane))
    };
    let mut words = [0; 3];
    for (index, arg) in args.into_iter().enumerate() {
        words[index] = repeat(arg, signature.args[index]);
    }
    let [baseline, best] = [CpuLevel::Baseline, CpuLevel::Avx512]
        .map(|level| CPU.limited_to(level).evaluator().evaluate(op, ty, words));
    let first = baseline & u64::MAX >> (64 - 8 * signature.result);
    assert_eq!([baseline, best], [repeat(first, signature.result); 2], "{op:?} of {args:x?}");
    first
}

#[track_caller]
fn check<const N: usize>(op: Op, args: [impl Into<u64>; N], expected: impl Into<u64>) {
    let args = args.map(Into::into);
    let (found, expected) = (lane(op, args), expected.into());
    assert!(found == expected, "{op:?} of {args:x?} is {found:#x}, and not {expected:#x}");
}

fn half_value(bits: u16) -> f64 {
    f16::from_bits(bits).to_f64()
}

/// The nearest IEEE half, ties to even, found by searching. `f16::from_f64` may round twice.
fn nearest_half(x: f64) -> u16 {
    static SIZES: LazyLock<Vec<f64>> =
        LazyLock::new(|| (0..0x7C00).map(half_value).chain([65536.0]).collect());
    if x.is_nan() {
        return HALF_NAN;
    }
    nearest_index(&SIZES, x.abs()) as u16 | if x.is_sign_negative() { 0x8000 } else { 0 }
}

/// The place of the nearest of some ascending numbers, and the even place in a tie.
fn nearest_index(sizes: &[f64], x: f64) -> usize {
    let above = sizes.partition_point(|&size| size < x).clamp(1, sizes.len() - 1);
    let middle = sizes[above - 1].midpoint(sizes[above]);
    if x < middle || x == middle && above % 2 == 1 { above - 1 } else { above }
}

/// The IPU's half for an exact result: an overflow saturates, and an infinity is NaN.
fn saturated_half(x: f64) -> u16 {
    if x.is_finite() { nearest_half(x.clamp(-65504.0, 65504.0)) } else { HALF_NAN }
}

/// A float as the IPU reads it.
fn float_value(bits: u32) -> f64 {
    let float = f32::from_bits(bits);
    (if float.is_subnormal() { 0f32.copysign(float) } else { float }).into()
}

/// The IPU's float for an exact result.
fn nearest_float(x: f64) -> u32 {
    if x.is_nan() { FLOAT_NAN } else { (float_value((x as f32).to_bits()) as f32).to_bits() }
}

/// Every combination of the edge values with either sign, and then random ones.
fn samples<const N: usize>(edges: &[u64], sign: u64) -> impl Iterator<Item = [u64; N]> + use<N> {
    let edges: Vec<u64> = edges.iter().flat_map(|&edge| [edge, edge | sign]).collect();
    let count = edges.len();
    let combinations = (0..count.pow(N as u32)).map(move |index| {
        std::array::from_fn(|place| edges[index / count.pow(place as u32) % count])
    });
    let mut rng = fastrand::Rng::with_seed(sign);
    let random = (0..SAMPLES).map(move |index| {
        // Half of the samples are close together, where sums cancel and round.
        let (base, differing) = (rng.u64(..2 * sign), if index % 2 == 0 { 0 } else { sign / 8 });
        let mask = differing.wrapping_sub(1) & (sign - 1) | sign;
        std::array::from_fn(|_| base ^ rng.u64(..) & mask)
    });
    combinations.chain(random)
}

fn half_samples<const N: usize>() -> impl Iterator<Item = [u16; N]> {
    let edges =
        [0, 1, 0x3FF, 0x400, 0x3800, 0x3C00, 0x3C01, 0x4C00, 0x7BFF, 0x7C00, 0x7C01, 0x7E00];
    samples(&edges, 0x8000).map(|sample| sample.map(|bits| bits as u16))
}

fn float_samples<const N: usize>() -> impl Iterator<Item = [u32; N]> {
    let numbers =
        [0.0, 0.5, 1.0, 1.5, 2.5, 2147483648.0, f32::MIN_POSITIVE, f32::MAX, f32::INFINITY];
    let others = [1, 0x7F_FFFF, 0x7F80_0001, 0x7FC0_0000];
    let edges: Vec<u64> =
        numbers.map(f32::to_bits).into_iter().chain(others).map(u64::from).collect();
    samples(&edges, 0x8000_0000).map(|sample| sample.map(|bits| bits as u32))
}

/// Minimum or maximum, in which a lone NaN loses and -0 is below +0.
fn extreme(a: f64, b: f64, greater: bool) -> f64 {
    if b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_gt() == greater { a } else { b }
}

fn clamp(x: f64, low: f64, high: f64) -> f64 {
    match x {
        _ if [x, low, high].iter().any(|x| x.is_nan()) => f64::NAN,
        _ if x > high => high,
        _ => extreme(x, low, true),
    }
}

fn half_signals(bits: u16) -> bool {
    half_value(bits).is_nan() && bits & 0x200 == 0
}

fn float_signals(bits: u32) -> bool {
    float_value(bits).is_nan() && bits & 0x40_0000 == 0
}

/// The class code of a value in a format whose least normal number is given.
fn class(x: f64, signalling: bool, least_normal: f64) -> u8 {
    let [negative, positive] = match x.abs() {
        _ if x.is_nan() => return if signalling { 1 } else { 2 },
        f64::INFINITY => [3, 8],
        0.0 => [5, 6],
        size if size < least_normal => [9, 10],
        _ => [4, 7],
    };
    if x.is_sign_negative() { negative } else { positive }
}

type Function = fn(f64) -> f64;

/// The half operation, the float operation, and the function by the host's own library.
const FUNCTIONS: [(Op, Op, Function); 6] = [
    (Op::HalfExp, Op::FloatExp, f64::exp),
    (Op::HalfExp2, Op::FloatExp2, f64::exp2),
    (Op::HalfLn, Op::FloatLn, f64::ln),
    (Op::HalfLog2, Op::FloatLog2, f64::log2),
    (Op::HalfSigm, Op::FloatSigm, |x| {
        if x < 0.0 { x.exp() / (1.0 + x.exp()) } else { 0.5 + (x / 2.0).tanh() / 2.0 }
    }),
    (Op::HalfTanh, Op::FloatTanh, f64::tanh),
];

#[test]
fn every_operation_is_named_by_a_test() {
    let sources = [
        include_str!("main.rs"),
        include_str!("floats.rs"),
        include_str!("halves.rs"),
        include_str!("integers.rs"),
        include_str!("quarters.rs"),
        include_str!("random.rs"),
        include_str!("status.rs"),
    ]
    .concat();
    let is_named = |op: &&Op| sources.contains(&format!("Op::{op:?},"));
    let missing: Vec<_> = Op::ALL.iter().filter(|op| !is_named(op)).collect();
    assert!(missing.is_empty(), "no oracle for {missing:?}");
}
