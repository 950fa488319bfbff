//! The table of primitive operations.
//!
//! A lane of type `u16`, `u32`, `i32` or `u64` is plain bits. [`Float`] and [`Half`] lanes are
//! seen as `f32`, and apply the IPU's rules for denormals, overflow and NaN on the way in and out.
//! After `=>` come the [facts](Fact) that the compilers may rely on.

use super::dot::{self, Halves};
use super::facts::Fact::{self, *};
use super::function::Function;
use super::lane::{Float, Half, HalfOrNan};
use super::{Lane, Lanewise, Prng, Signature, Value, Visitor, class, float, half, quarter, status};

const HALF_ONES: u32 = 0x3C00_3C00;
const FLOAT_ONE: u32 = 1f32.to_bits();

operations! {
    /// Wrapping sum.
    Add "add" (a: u32, b: u32) -> u32 = a.wrapping_add(b)
        => Commutes, Associates, Idle(0);
    /// Wrapping difference.
    Sub "sub" (a: u32, b: u32) -> u32 = a.wrapping_sub(b)
        => AddsBy(Op::Add);
    /// Wrapping product.
    Mul "mul" (a: u32, b: u32) -> u32 = a.wrapping_mul(b)
        => Commutes, Associates;
    /// Unsigned quotient, or all ones if the divisor is zero.
    Div "div" (a: u32, b: u32) -> u32 = a.checked_div(b).unwrap_or(u32::MAX);
    /// Signed minimum.
    Min "min" (a: i32, b: i32) -> i32 = a.min(b)
        => Commutes, Associates;
    /// Signed maximum.
    Max "max" (a: i32, b: i32) -> i32 = a.max(b)
        => Commutes, Associates;
    /// Bitwise AND.
    And "and" (a: u32, b: u32) -> u32 = a & b
        => Commutes, Associates, Bitwise, Idle(u32::MAX);
    /// Bitwise AND with a complement.
    AndNot "andn" (a: u32, b: u32) -> u32 = a & !b
        => Bitwise;
    /// Bitwise OR.
    Or "or" (a: u32, b: u32) -> u32 = a | b
        => Commutes, Associates, Bitwise, Idle(0);
    /// Bitwise exclusive OR.
    Xor "xor" (a: u32, b: u32) -> u32 = a ^ b
        => Commutes, Associates, Bitwise, Idle(0);
    /// Left shift, modulo 32.
    Shl "shl" (a: u32, count: u32) -> u32 = a.wrapping_shl(count);
    /// Logical right shift, modulo 32.
    Shr "shr" (a: u32, count: u32) -> u32 = a.wrapping_shr(count);
    /// Arithmetic right shift, modulo 32.
    Sar "sar" (a: i32, count: u32) -> i32 = a.wrapping_shr(count);
    /// 1 if equal, else 0.
    Eq "eq" (a: u32, b: u32) -> u32 = (a == b).into()
        => Commutes;
    /// 1 if less, unsigned.
    Ult "ult" (a: u32, b: u32) -> u32 = (a < b).into();
    /// 1 if less, signed.
    Slt "slt" (a: i32, b: i32) -> u32 = (a < b).into();
    /// The second argument if the first is not zero, else the third.
    Select "select" (test: u32, a: u32, b: u32) -> u32 = if test != 0 { a } else { b };
    /// The number of one bits.
    CountOnes "popcount" (a: u32) -> u32 = a.count_ones();
    /// The number of leading zero bits.
    LeadingZeros "clz" (a: u32) -> u32 = a.leading_zeros();
    /// Each byte mirrored.
    ReverseInBytes "bitrev8" (a: u32) -> u32 = a.reverse_bits().swap_bytes();
    /// The low half in both halves.
    SplatHalf "splat16" (a: u32) -> u32 = a << 16 | a & 0xFFFF;
    /// All ones where less, on unsigned 16-bit lanes.
    Below16 "below16" (a: u16, b: u16) -> u16 = half::mask(a < b)
        => Masks;

    /// The low word of a pair.
    Low "low" (a: u64) -> u32 = a as u32;
    /// The high word of a pair.
    High "high" (a: u64) -> u32 = (a >> 32) as u32;
    /// The pair of two words.
    Pack "pack" (low: u32, high: u32) -> u64 = u64::from(low) | u64::from(high) << 32;
    /// Wrapping 64-bit sum, for the clock.
    Add64 "add64" (a: u64, b: u64) -> u64 = a.wrapping_add(b)
        => Commutes;
    /// 1 if less, on unsigned 64-bit values.
    Ult64 "ult64" (a: u64, b: u64) -> u32 = (a < b).into();

    /// The random generator's output in a state.
    PrngOutput "prng_output" (s0: u64, s1: u64) -> u64 = Prng([s0, s1]).output();
    /// The first word of the generator's next state.
    PrngNext0 "prng_next0" (s0: u64, s1: u64) -> u64 = Prng([s0, s1]).stepped().0[0];
    /// The second word of the generator's next state.
    PrngNext1 "prng_next1" (s0: u64, s1: u64) -> u64 = Prng([s0, s1]).stepped().0[1];
    /// A nearly normal float from 60 random bits.
    Gaussian "gaussian" (bits: u64) -> u32 = float::gaussian(bits).to_bits()
        => Canonical;

    /// Half sum, saturating.
    HalfAdd "hadd" (a: Half, b: Half) -> Half = a + b
        => Commutes;
    /// Half difference, saturating.
    HalfSub "hsub" (a: Half, b: Half) -> Half = a - b;
    /// Half product, saturating.
    HalfMul "hmul" (a: Half, b: Half) -> Half = a * b
        => Commutes, Idle(HALF_ONES);
    /// All ones where halves are equal.
    HalfEq "heq" (a: u16, b: u16) -> u16 = half::mask(half::equal(a, b))
        => Commutes, Masks;
    /// All ones where less.
    HalfLt "hlt" (a: u16, b: u16) -> u16 = half::compare(a, b, |a, b| a < b)
        => Masks;
    /// All ones where less or equal.
    HalfLe "hle" (a: u16, b: u16) -> u16 = half::compare(a, b, |a, b| a <= b)
        => Masks;
    /// Half minimum.
    HalfMin "hmin" (a: u16, b: u16) -> u16 = half::extreme(a, b, i16::min)
        => Commutes, ReducesInOrder;
    /// Half maximum.
    HalfMax "hmax" (a: u16, b: u16) -> u16 = half::extreme(a, b, i16::max)
        => Commutes, ReducesInOrder;
    /// A half limited to two bounds.
    HalfClamp "hclamp" (a: u16, low: u16, high: u16) -> u16 = half::clamp(a, low, high)
        => Clamps;
    /// 16 bits spread evenly from -1/2 to 1/2.
    HalfFromUniform "huniform" (a: u16) -> Half = (f32::from(a) - 32767.5) / 65536.0;
    /// The IEEE half nearest to e^x. Here and below, an infinite argument gives NaN.
    HalfExp "hexp" (a: u16) -> u16 = Function::Exp.of_half(a)
        => Transcendental;
    /// The IEEE half nearest to 2^x.
    HalfExp2 "hexp2" (a: u16) -> u16 = Function::Exp2.of_half(a)
        => Transcendental;
    /// The IEEE half nearest to the natural logarithm.
    HalfLn "hln" (a: u16) -> u16 = Function::Ln.of_half(a)
        => Transcendental;
    /// The IEEE half nearest to the binary logarithm.
    HalfLog2 "hlog2" (a: u16) -> u16 = Function::Log2.of_half(a)
        => Transcendental;
    /// The half nearest to the logistic function.
    HalfSigm "hsigm" (a: u16) -> u16 = Function::Sigm.of_half(a)
        => Transcendental;
    /// The half nearest to the hyperbolic tangent.
    HalfTanh "htanh" (a: u16) -> u16 = Function::Tanh.of_half(a)
        => Transcendental;
    /// An infinity becomes the largest half of its sign.
    HalfSaturate "hsaturate" (a: u16) -> u16 = a - u16::from(half::is_infinite(a));
    /// An infinity becomes NaN.
    HalfInfinityToNan "hinf_to_nan" (a: u16) -> u16 = if half::is_infinite(a) { half::NAN } else { a };

    /// A half as a float. An infinity becomes NaN.
    Widen "widen" (a: Half) -> u32 = if a.is_finite() { a.to_bits() } else { float::NAN }
        => Canonical;
    /// A half as a float, an infinity included.
    WidenExactly "widen_exactly" (a: Half) -> u32 = if a.is_nan() { float::NAN } else { a.to_bits() }
        => Canonical;
    /// The nearest half, saturating.
    Narrow "narrow" (a: u32) -> Half = f32::from_bits(a);
    /// The nearest half, or NaN on overflow.
    NarrowOrNan "narrow_or_nan" (a: u32) -> HalfOrNan = f32::from_bits(a);
    /// A float whose nearest half is its stochastic rounding, given 24 random bits.
    Dither "dither" (a: u32, noise: u32) -> u32 = half::dither(a, noise);

    /// The float as arithmetic leaves it: flushed, and with the IPU's own NaN.
    FloatCanonical "fcanonical" (a: Float) -> Float = a
        => Canonical;
    /// Float sum.
    FloatAdd "fadd" (a: Float, b: Float) -> Float = a + b
        => Commutes, ReducesInOrder, Canonical;
    /// Float difference.
    FloatSub "fsub" (a: Float, b: Float) -> Float = a - b
        => Canonical;
    /// Float product.
    FloatMul "fmul" (a: Float, b: Float) -> Float = a * b
        => Commutes, Canonical, Idle(FLOAT_ONE);
    /// Float quotient.
    FloatDiv "fdiv" (a: Float, b: Float) -> Float = a / b
        => Canonical;
    /// Square root.
    FloatSqrt "fsqrt" (a: Float) -> Float = a.sqrt()
        => Canonical;
    /// Reciprocal of the square root.
    FloatReciprocalSqrt "frsqrt" (a: Float) -> Float = (1.0 / f64::from(a).sqrt()) as f32
        => Canonical;
    /// All ones where floats are equal.
    FloatEq "feq" (a: Float, b: Float) -> u32 = float::mask(a == b)
        => Commutes, Masks;
    /// All ones where less.
    FloatLt "flt" (a: Float, b: Float) -> u32 = float::mask(a < b)
        => Masks;
    /// All ones where less or equal.
    FloatLe "fle" (a: Float, b: Float) -> u32 = float::mask(a <= b)
        => Masks;
    /// Float minimum.
    FloatMin "fmin" (a: Float, b: Float) -> Float = float::extreme(a, b, i32::min)
        => Commutes, ReducesInOrder, Canonical;
    /// Float maximum.
    FloatMax "fmax" (a: Float, b: Float) -> Float = float::extreme(a, b, i32::max)
        => Commutes, ReducesInOrder, Canonical;
    /// A float limited to two bounds.
    FloatClamp "fclamp" (a: Float, low: Float, high: Float) -> Float = float::clamp(a, low, high)
        => Clamps, Canonical;
    /// A whole number, by a rounding mode numbered as for `f32int`.
    FloatRound "fround" (a: Float, mode: u32) -> Float = float::round(a, mode)
        => Canonical;
    /// Toward zero; NaN and whatever is out of range give the least integer.
    FloatToInt "fto_int" (a: Float) -> i32 = float::to_int(a);
    /// Toward zero; NaN and whatever is out of range give zero.
    FloatToUint "fto_uint" (a: Float) -> u32 = float::to_uint(a);
    /// The float nearest to a signed integer.
    FloatFromInt "ffrom_int" (a: i32) -> u32 = (a as f32).to_bits()
        => Canonical;
    /// The float nearest to an unsigned integer.
    FloatFromUint "ffrom_uint" (a: u32) -> u32 = (a as f32).to_bits()
        => Canonical;
    /// 32 bits spread evenly from -1/2 to 1/2.
    FloatFromUniform "funiform" (a: u32) -> u32 = float::from_uniform(a).to_bits()
        => Canonical;
    /// e^x.
    FloatExp "fexp" (a: Float) -> Float = Function::Exp.of(a.into()) as f32
        => Transcendental, Canonical;
    /// 2^x.
    FloatExp2 "fexp2" (a: Float) -> Float = Function::Exp2.of(a.into()) as f32
        => Transcendental, Canonical;
    /// Natural logarithm.
    FloatLn "fln" (a: Float) -> Float = Function::Ln.of(a.into()) as f32
        => Transcendental, Canonical;
    /// Binary logarithm.
    FloatLog2 "flog2" (a: Float) -> Float = Function::Log2.of(a.into()) as f32
        => Transcendental, Canonical;
    /// Logistic function.
    FloatSigm "fsigm" (a: Float) -> Float = Function::Sigm.of(a.into()) as f32
        => Transcendental, Canonical;
    /// Hyperbolic tangent.
    FloatTanh "ftanh" (a: Float) -> Float = Function::Tanh.of(a.into()) as f32
        => Transcendental, Canonical;

    /// A float plus the rounded product of two more.
    FloatMulAdd "fmuladd" (sum: Float, a: Float, b: Float) -> Float = sum + float::decode((a * b).to_bits())
        => Canonical, Idle(FLOAT_ONE), AddsBy(Op::FloatAdd);
    /// A float plus the dot product of two halves with two more. An infinite half gives NaN.
    HalfDot2 "hdot2" (sum: Float, a: Halves<2>, b: Halves<2>) -> Float = dot::of_two(sum, a, b)
        => Canonical, AddsBy(Op::FloatAdd);
    /// The same with four halves.
    HalfDot4 "hdot4" (sum: Float, a: Halves<4>, b: Halves<4>) -> Float = dot::of_four(sum, a, b)
        => Canonical, AddsBy(Op::FloatAdd);

    /// Four 8-bit floats as halves.
    QuartersToHalves "qwiden" (codes: u32, settings: u32) -> u64 = quarter::widen(codes, settings);
    /// An 8-bit float in the low byte, and the exceptions of rounding to it in the next.
    FloatToQuarter "qnarrow" (a: Float, settings: u32, noise: u32) -> u32 = quarter::narrow(a, settings, noise);
    /// The class of a float.
    FloatClass "fclass" (a: Float) -> u32 = class::of_float(a);
    /// The classes of four halves, a byte for each.
    HalfClasses "hclass" (a: u64) -> u32 = class::of_halves(a);
    /// The classes of four 8-bit floats.
    QuarterClasses "qclass" (codes: u32, settings: u32) -> u32 = class::of_quarters(codes, settings);

    /// The exceptions of a float operation, from its arguments and result.
    FloatStatus "fstatus" (a: Float, b: Float, result: Float) -> u32 = status::of_float(a, b, result);
    /// The exceptions of a half function, from its argument, IEEE result and final result.
    HalfFunctionStatus "hstatus" (a: u16, ieee: u16, last: u16) -> u16 = status::of_half(a, ieee, last);
    /// The exceptions of widening.
    WidenStatus "widen_status" (a: u16) -> u16 = status::of_widening(a);
    /// The exceptions of narrowing, given those of an overflow.
    NarrowStatus "narrow_status" (a: Float, overflow: u32) -> u32 = status::of_narrowing(a, overflow);
    /// The invalid flag, if a half is a signalling NaN.
    HalfSignals "hsignals" (a: u16) -> u16 = status::flag(half::is_signalling(a), status::INVALID) as u16;
    /// The invalid flag, if a float is a signalling NaN.
    FloatSignals "fsignals" (a: Float) -> u32 = status::flag(float::is_signalling(a), status::INVALID);
}
