//! The instruction table.
//!
//! A row reads: name, mnemonic, how it issues, the operand classes and the meaning. Before the
//! operands, `*3` marks an instruction that takes three turns, `@Ipu21` a newer one, and `?` each
//! [`Gap`] in the manual. A name is the mnemonic, with `Aux` added where two rows share one.

use super::classes::*;
use super::{Gap, Issue, Row};
use crate::Ty::{I32, I64};
use crate::Width::{Byte, Half, Pair, Quad, Word};
use crate::meaning::matrix::{
    F8_HIHO_V4, F16_HIHO, F16_HIHO_V4, F16_SIHO, F16_SISO, F32_SISO, F32_SISO_V2,
};
use crate::meaning::*;
use crate::{Arch, Fault, Instruction, Machine, Request, op};

instructions! {
    // Integers and bits
    /// Sets a register to a constant.
    Setzi "setzi" Main [M, U20] => integer::copy();
    /// Copies an aux register to a main register.
    Atom "atom" Main [M, A] => integer::copy();
    /// Sum.
    Add "add" Main [M, M, M | I16] => integer::binary<Add>(I32);
    /// Low word of the product.
    Mul "mul" Main [M, M, M | S16] => integer::binary<Mul>(I32);
    /// Signed minimum.
    Min "min" Main [M, M, M | I16] => integer::binary<Min>(I32);
    /// Signed maximum.
    Max "max" Main [M, M, M | I16] => integer::binary<Max>(I32);
    /// Bitwise AND.
    And "and" Main [M, M, M | U12] => integer::binary<And>(I32);
    /// Bitwise AND with the complement of the last operand.
    Andc "andc" Main [M, M, M | U12] => integer::binary<AndNot>(I32);
    /// Bitwise OR.
    Or "or" Main [M, M, M | U12 | TOP12] => integer::binary<Or>(I32);
    /// Bitwise exclusive OR.
    Xor "xor" Main [M, M, M] => integer::binary<Xor>(I32);
    /// Left shift by the low five bits of the count.
    Shl "shl" Main [M, M, M | U12] => integer::binary<Shl>(I32);
    /// Right shift, filling with zeros.
    Shr "shr" Main [M, M, M | U12] => integer::binary<Shr>(I32);
    /// Right shift, filling with the sign.
    Shrs "shrs" Main [M, M, M | U12] => integer::binary<Sar>(I32);
    /// 1 if equal, else 0.
    Cmpeq "cmpeq" Main [M, M, M | I16] => integer::binary<Eq>(I32);
    /// 1 if less as unsigned numbers, else 0.
    Cmpult "cmpult" Main [M, M, M | U16] => integer::binary<Ult>(I32);
    /// 1 if less as signed numbers, else 0.
    Cmpslt "cmpslt" Main [M, M, M | S16] => integer::binary<Slt>(I32);
    /// Difference.
    Sub "sub" Main [M, M | I16, M] => integer::binary<Sub>(I32);
    /// 1 if not equal, else 0.
    Cmpne "cmpne" Main [M, M, M] => integer::flipped<Eq>(1);
    /// Complement of the exclusive OR.
    Xnor "xnor" Main [M, M, M] => integer::flipped<Xor>(u32::MAX);
    /// Magnitude of a signed number; that of the least is 0.
    Abs "abs" Main [M, M] => integer::absolute();
    /// Number of one bits.
    Popc "popc" Main [M, M] => integer::unary<CountOnes>();
    /// Number of leading zero bits.
    Clz "clz" Main [M, M] => integer::unary<LeadingZeros>();
    /// Number of bits after the sign that equal it.
    Cms "cms" Main [M, M] => integer::sign_bits();
    /// Mirrors each byte.
    Bitrev8 "bitrev8" Main [M, M] => integer::unary<ReverseInBytes>();
    /// Copies the last operand if the middle one is not zero; also written `movnz`.
    Movz "movz" Main [M, M, M] => integer::move_if();
    /// Sets a register to a constant.
    SetziAux "setzi" Aux [A, U20] => integer::copy();
    /// Bitwise AND.
    AndAux "and" Aux [A, A, A | U12 | TOP12] => integer::binary<And>(I32);
    /// Bitwise AND, on pairs.
    And64 "and64" Aux [AA, AA, AA] => integer::binary<And>(I64);
    /// Bitwise AND with the complement of the last operand.
    AndcAux "andc" Aux [A, A, A | U12 | TOP12] => integer::binary<AndNot>(I32);
    /// Bitwise AND with the complement of the last operand, on pairs.
    Andc64 "andc64" Aux [AA, AA, AA] => integer::binary<AndNot>(I64);
    /// Bitwise OR.
    OrAux "or" Aux [A, A, A | U12 | TOP12] => integer::binary<Or>(I32);
    /// Bitwise OR, on pairs.
    Or64 "or64" Aux [AA, AA, AA] => integer::binary<Or>(I64);
    /// Complement.
    Not "not" Aux [A, A] => integer::not(I32);
    /// Complement of a pair.
    Not64 "not64" Aux [AA, AA] => integer::not(I64);

    // Permutations. Bytes 0 to 3 are the first source and 4 to 7 the second.
    /// Bytes 3 to 6.
    Roll8l "roll8l" Main [M, M, M] => permute::bytes([3, 4, 5, 6]);
    /// Bytes 3 to 6.
    Roll8lAux "roll8l" Aux @Ipu21 [A, A, A] => permute::bytes([3, 4, 5, 6]);
    /// Bytes 1 to 4.
    Roll8r "roll8r" Main [M, M, M] => permute::bytes([1, 2, 3, 4]);
    /// Bytes 1 to 4.
    Roll8rAux "roll8r" Aux @Ipu21 [A, A, A] => permute::bytes([1, 2, 3, 4]);
    /// The middle two halves.
    Roll16 "roll16" Main [M, M, M] => permute::bytes([2, 3, 4, 5]);
    /// The middle two halves.
    Roll16Aux "roll16" Aux [A, A, A] => permute::bytes([2, 3, 4, 5]);
    /// The low half of each source.
    Sort4x16lo "sort4x16lo" Main [M, M, M] => permute::bytes(permute::LOW_HALVES);
    /// The low half of each source.
    Sort4x16loAux "sort4x16lo" Aux [A, A | BU, A] => permute::bytes(permute::LOW_HALVES);
    /// The high half of each source.
    Sort4x16hi "sort4x16hi" Main [M, M, M] => permute::bytes(permute::HIGH_HALVES);
    /// The high half of each source.
    Sort4x16hiAux "sort4x16hi" Aux [A, A | BL, A] => permute::bytes(permute::HIGH_HALVES);
    /// The low bytes of the sources, interleaved.
    Shuf8x8lo "shuf8x8lo" Main [M, M, M] => permute::bytes([0, 4, 1, 5]);
    /// The low bytes of the sources, interleaved.
    Shuf8x8loAux "shuf8x8lo" Aux @Ipu21 [A, A, A] => permute::bytes([0, 4, 1, 5]);
    /// The high bytes of the sources, interleaved.
    Shuf8x8hi "shuf8x8hi" Main [M, M, M] => permute::bytes([2, 6, 3, 7]);
    /// The high bytes of the sources, interleaved.
    Shuf8x8hiAux "shuf8x8hi" Aux @Ipu21 [A, A, A] => permute::bytes([2, 6, 3, 7]);
    /// The even bytes.
    Sort8x8lo "sort8x8lo" Main [M, M, M] => permute::bytes([0, 2, 4, 6]);
    /// The even bytes.
    Sort8x8loAux "sort8x8lo" Aux @Ipu21 [A, A, A] => permute::bytes([0, 2, 4, 6]);
    /// The odd bytes.
    Sort8x8hi "sort8x8hi" Main [M, M, M] => permute::bytes([1, 3, 5, 7]);
    /// The odd bytes.
    Sort8x8hiAux "sort8x8hi" Aux @Ipu21 [A, A, A] => permute::bytes([1, 3, 5, 7]);
    /// Exchanges the middle bytes.
    Sort8 "sort8" Main [M, M] => permute::bytes([0, 2, 1, 3]);
    /// Exchanges the middle bytes.
    Sort8Aux "sort8" Aux @Ipu21 [A, A] => permute::bytes([0, 2, 1, 3]);
    /// Exchanges the bytes of each half.
    Swap8 "swap8" Main [M, M] => permute::bytes([1, 0, 3, 2]);
    /// Exchanges the bytes of each half.
    Swap8Aux "swap8" Aux @Ipu21 [A, A] => permute::bytes([1, 0, 3, 2]);
    /// The low word of each pair.
    Sort4x32lo "sort4x32lo" Aux [AA, AA, AA] => permute::words(0, 0);
    /// The high word of each pair.
    Sort4x32hi "sort4x32hi" Aux [AA, AA, AA] => permute::words(1, 1);
    /// The middle two words.
    Roll32 "roll32" Aux [AA, AA, AA] => permute::words(1, 0);

    // Memory. An address is base + delta + offset x size; a step form adds stride x size to its delta.
    /// Loads a byte, zero-extended.
    Ldz8 "ldz8" Main [M, M, M, M | U12] => memory::load(Byte, Fill::Zero, Offset);
    /// Loads a byte, zero-extended, and steps.
    Ldz8step "ldz8step" Main [M, M, M_STEP, M | S8] => memory::load(Byte, Fill::Zero, Step);
    /// Loads a byte, sign-extended.
    Lds8 "lds8" Main [M, M, M, M | U12] => memory::load(Byte, Fill::Sign, Offset);
    /// Loads a byte, sign-extended, and steps.
    Lds8step "lds8step" Main [M, M, M_STEP, M | S8] => memory::load(Byte, Fill::Sign, Step);
    /// Loads 16 bits, zero-extended.
    Ldz16 "ldz16" Main [M, M, M, M | U12] => memory::load(Half, Fill::Zero, Offset);
    /// Loads 16 bits, zero-extended, and steps.
    Ldz16step "ldz16step" Main [M, M, M_STEP, M | S8] => memory::load(Half, Fill::Zero, Step);
    /// Loads 16 bits, sign-extended.
    Lds16 "lds16" Main [M, M, M, M | U12] => memory::load(Half, Fill::Sign, Offset);
    /// Loads 16 bits, sign-extended, and steps.
    Lds16step "lds16step" Main [M, M, M_STEP, M | S8] => memory::load(Half, Fill::Sign, Step);
    /// Loads 16 bits into both halves.
    Ldb16 "ldb16" Main [A, M, M, M | U12] => memory::load(Half, Fill::Repeat, Offset);
    /// Loads 16 bits into both halves, and steps.
    Ldb16step "ldb16step" Main [A, M, M_STEP, M | S8] => memory::load(Half, Fill::Repeat, Step);
    /// Loads a byte into all four.
    Ldb8 "ldb8" Main @Ipu21 [A, M, M, M | U12] => memory::load(Byte, Fill::Repeat, Offset);
    /// Loads a byte into all four, and steps.
    Ldb8step "ldb8step" Main @Ipu21 [A, M, M_STEP, M | S8] => memory::load(Byte, Fill::Repeat, Step);
    /// Loads a word.
    Ld32 "ld32" Main [M | A, M, M, M | U12] => memory::load(Word, Fill::Zero, Offset);
    /// Loads a word, and steps.
    Ld32step "ld32step" Main [M | A, M, M_STEP, M | S8] => memory::load(Word, Fill::Zero, Step);
    /// Loads a pair.
    Ld64 "ld64" Main [AA, M, M, M | U12] => memory::load(Pair, Fill::Zero, Offset);
    /// Loads a pair, and steps.
    Ld64step "ld64step" Main [AA, M, M_STEP, M | S8] => memory::load(Pair, Fill::Zero, Step);
    /// Loads a quad from interleaved memory.
    Ld128 "ld128" Main [AAAA, M, M, M | U12] => memory::load(Quad, Fill::Zero, Offset);
    /// Loads a quad from interleaved memory, and steps.
    Ld128step "ld128step" Main [AAAA, M, M_STEP, M | S8] => memory::load(Quad, Fill::Zero, Step);
    /// Stores a word.
    St32 "st32" Main [M, M, M, U12] => memory::store(Word, Offset);
    /// Stores a word.
    St32Aux "st32" Main [A, M, M, M | U12] => memory::store(Word, Offset);
    /// Stores a word, and steps.
    St32step "st32step" Main [M, M, M_STEP, S8] => memory::store(Word, Step);
    /// Stores a word, and steps.
    St32stepAux "st32step" Main [A, M, M_STEP, M | S8] => memory::store(Word, Step);
    /// Stores a pair.
    St64 "st64" Main [AA, M, M, M | U12] => memory::store(Pair, Offset);
    /// Stores a pair, and steps.
    St64step "st64step" Main [AA, M, M_STEP, M | S8] => memory::store(Pair, Step);
    /// Stores a word at an offset held in a register.
    Stm32 "stm32" Main [M, M, M] => memory::store_without_delta(Offset);
    /// Stores a word, and steps by a register.
    Stm32step "stm32step" Main [M, M_STEP, M] => memory::store_without_delta(Step);

    // Several accesses at once
    /// Packs two load addresses and a store address.
    Tapack "tapack" Main [MM, M, M, M] => pace::pack();
    /// Loads a pair from each packed load address, and steps both.
    Ld2x64pace "ld2x64pace" Main [AA, AA, MM_STEP, M, U4] => pace::load_two(Pair);
    /// Loads a pair and a word from the packed load addresses, and steps both.
    Ld64a32pace "ld64a32pace" Main [AA, A, MM_STEP, M, U4] => pace::load_two(Word);
    /// Loads a pair and a repeated half from the packed load addresses, and steps both.
    Ld64b16pace "ld64b16pace" Main [AA, A, MM_STEP, M, U4] => pace::load_two(Half);
    /// Stores a pair at the packed store address, and steps it.
    St64pace "st64pace" Main [AA, MM_STEP, M, U8] => pace::store();
    /// Loads a pair and stores a pair, and steps both packed addresses.
    Ldst64pace "ldst64pace" Main [AA, AA, MM_STEP, M, U4] => pace::load_and_store(1);
    /// Loads two pairs, the second from interleaved memory, and stores one, and steps all three packed addresses.
    Ld2xst64pace "ld2xst64pace" Main [AAAA, AA, MM_STEP, M, U6] => pace::load_and_store(2);
    /// Loads a repeated half from base + delta, and the next delta from a list.
    Ldd16b16 "ldd16b16" Main [A, M_INCREMENT, M, M_REPLACE] => pace::load_by_delta(Half, Half);
    /// Loads a word from base + delta, and the next delta from a list.
    Ldd16a32 "ldd16a32" Main [A, M_INCREMENT, M, M_REPLACE] => pace::load_by_delta(Half, Word);
    /// Loads a pair from base + delta, and the next delta from a list.
    Ldd16a64 "ldd16a64" Main [AA, M_INCREMENT, M, M_REPLACE] => pace::load_by_delta(Half, Pair);
    /// Loads a word from base + the upper delta, and the next two deltas from a list.
    Ldd16v2a32 "ldd16v2a32" Main [A, M_INCREMENT, M, M_REPLACE] => pace::load_by_delta(Word, Word);
    /// Fills the last three of a quad: a word from base + the lower delta, and a pair from a list.
    Ld64a32 "ld64a32" Main [AAAA, M_INCREMENT, M, M] => pace::load_dense_and_sparse();
    /// Loads a repeated half by the upper delta and then by the lower; the upper steps by one half, the lower by one more than a 4-bit count.
    Ldb16b16 "ldb16b16" Main [AA, M, M_INCREMENT, M_SHIFT] => pace::load_by_mini_delta();

    // Control
    /// Jumps.
    Bri "bri" Control [CODE] => control::jump();
    /// Jumps to the address in a register.
    Br "br" Control [M] => control::jump_indirect();
    /// Jumps, and leaves the return address in a register.
    Call "call" Control [M, CODE] => control::call();
    /// Jumps if the register is zero.
    Brz "brz" Control [M, CODE] => control::branch(Test::Zero);
    /// Ends the worker, with a true status if the register is zero.
    Exitz "exitz" Exit [M] => control::exit(Test::Zero);
    /// Jumps if the register is not zero.
    Brnz "brnz" Control [M, CODE] => control::branch(Test::NonZero);
    /// Ends the worker, with a true status if the register is not zero.
    Exitnz "exitnz" Exit [M] => control::exit(Test::NonZero);
    /// Jumps if the register is negative.
    Brneg "brneg" Control [M, CODE] => control::branch(Test::Negative);
    /// Ends the worker, with a true status if the register is negative.
    Exitneg "exitneg" Exit [M] => control::exit(Test::Negative);
    /// Jumps if the register is not negative.
    Brpos "brpos" Control [M, CODE] => control::branch(Test::Positive);
    /// Ends the worker, with a true status if the register is not negative.
    Exitpos "exitpos" Exit [M] => control::exit(Test::Positive);
    /// Jumps unless the register is zero, and takes one from it.
    Brnzdec "brnzdec" Control ?CountOfZero [M, CODE] => control::count_down();
    /// Runs the following bundles a given number of times.
    Rpt "rpt" Control [M | U12, U8] => control::begin_repeat();
    /// Stops for the host.
    Trap "trap" Control [U4] => control::request(Request::Trap);
    /// Launches one worker.
    Run "run" Supervisor ?WorkerChoice [M, M, U16] => control::run();
    /// Launches all six workers.
    Runall "runall" Supervisor [M, M, U16] => control::run_all();
    /// Waits for the workers, or for other tiles.
    Sync "sync" Supervisor ?Undescribed [U8] => control::request(Request::Sync);
    /// Reads a CSR.
    Get "get" Main ?SupervisorCsrs [M, U8] => system::get(Space::Lower);
    /// Writes a CSR.
    Put "put" Main ?SupervisorCsrs [U8, M] => system::put(Space::Lower);
    /// Reads a floating-point or random-generator CSR.
    Uget "uget" Aux [A, U8] => system::get(Space::Upper);
    /// Writes a floating-point or random-generator CSR.
    Uput "uput" Aux [U8, A] => system::put(Space::Upper);

    // Two halves
    /// Sum.
    F16v2add "f16v2add" Aux [A, A | BLU, A] => float::arithmetic<HalfAdd, FloatAdd>(I32, Signed);
    /// Difference.
    F16v2sub "f16v2sub" Aux [A, A | BLU, A] => float::arithmetic<HalfSub, FloatSub>(I32, Signed);
    /// Product.
    F16v2mul "f16v2mul" Aux [A, A | BLU, A] => float::arithmetic<HalfMul, FloatMul>(I32, Signed);
    /// Sum of magnitudes.
    F16v2absadd "f16v2absadd" Aux [A, A, A] => float::arithmetic<HalfAdd, FloatAdd>(I32, Magnitudes);
    /// Minimum; a lone quiet NaN loses.
    F16v2min "f16v2min" Aux ?TwoNans [A, A, A] => compare::extreme<HalfMin>(I32, Signed);
    /// Maximum; a lone quiet NaN loses.
    F16v2max "f16v2max" Aux ?TwoNans [A, A, A] => compare::extreme<HalfMax>(I32, Signed);
    /// Greater magnitude.
    F16v2absmax "f16v2absmax" Aux ?TwoNans [A, A, A] => compare::extreme<HalfMax>(I32, Magnitudes);
    /// Limits to a lower and an upper bound; NaN stays NaN.
    F16v2clamp "f16v2clamp" Aux [A, A, A] => compare::clamp<HalfClamp>(I32);
    /// All ones where equal.
    F16v2cmpeq "f16v2cmpeq" Aux [A, A | BLU, A] => compare::mask<HalfEq, HalfEq>(I32, Plain);
    /// All ones where not equal.
    F16v2cmpne "f16v2cmpne" Aux [A, A | BLU, A] => compare::mask<HalfEq, HalfEq>(I32, Negated);
    /// All ones where less.
    F16v2cmplt "f16v2cmplt" Aux [A, A | BLU, A] => compare::mask<HalfLt, HalfEq>(I32, Plain);
    /// All ones where less or equal.
    F16v2cmple "f16v2cmple" Aux [A, A | BLU, A] => compare::mask<HalfLe, HalfEq>(I32, Plain);
    /// All ones where greater.
    F16v2cmpgt "f16v2cmpgt" Aux [A, A | BLU, A] => compare::mask<HalfLt, HalfEq>(I32, Swapped);
    /// All ones where greater or equal.
    F16v2cmpge "f16v2cmpge" Aux [A, A | BLU, A] => compare::mask<HalfLe, HalfEq>(I32, Swapped);
    /// Spreads unsigned integers evenly from -1/2 to 1/2.
    F16v2sufromui "f16v2sufromui" Aux [A, A] => float::exact<HalfFromUniform>(I32);
    /// Natural exponential.
    F16v2exp "f16v2exp" Aux*2 [A, A] => float::half_function<HalfExp>();
    /// Power of two.
    F16v2exp2 "f16v2exp2" Aux*2 [A, A] => float::half_function<HalfExp2>();
    /// Natural logarithm.
    F16v2ln "f16v2ln" Aux*2 ?LogOfZero [A, A] => float::half_function<HalfLn>();
    /// Binary logarithm.
    F16v2log2 "f16v2log2" Aux*2 ?LogOfZero [A, A] => float::half_function<HalfLog2>();
    /// Logistic function.
    F16v2sigm "f16v2sigm" Aux*2 ?LastBits [A, A] => float::half_function<HalfSigm>();
    /// Hyperbolic tangent.
    F16v2tanh "f16v2tanh" Aux [A, A] => float::half_function<HalfTanh>();

    // Four halves
    /// Sum.
    F16v4add "f16v4add" Aux [AA, AA | BLU, AA] => float::arithmetic<HalfAdd, FloatAdd>(I64, Signed);
    /// Difference.
    F16v4sub "f16v4sub" Aux [AA, AA | BLU, AA] => float::arithmetic<HalfSub, FloatSub>(I64, Signed);
    /// Product.
    F16v4mul "f16v4mul" Aux [AA, AA | BLU, AA] => float::arithmetic<HalfMul, FloatMul>(I64, Signed);
    /// Sum of magnitudes.
    F16v4absadd "f16v4absadd" Aux [AA, AA, AA] => float::arithmetic<HalfAdd, FloatAdd>(I64, Magnitudes);
    /// Minimum; a lone quiet NaN loses.
    F16v4min "f16v4min" Aux ?TwoNans [AA, AA, AA] => compare::extreme<HalfMin>(I64, Signed);
    /// Maximum; a lone quiet NaN loses.
    F16v4max "f16v4max" Aux ?TwoNans [AA, AA, AA] => compare::extreme<HalfMax>(I64, Signed);
    /// Greater magnitude.
    F16v4absmax "f16v4absmax" Aux ?TwoNans [AA, AA, AA] => compare::extreme<HalfMax>(I64, Magnitudes);
    /// Limits to a lower and an upper bound; NaN stays NaN.
    F16v4clamp "f16v4clamp" Aux [AA, AA, A] => compare::clamp<HalfClamp>(I64);
    /// All ones where equal.
    F16v4cmpeq "f16v4cmpeq" Aux [AA, AA | BLU, AA] => compare::mask<HalfEq, HalfEq>(I64, Plain);
    /// All ones where not equal.
    F16v4cmpne "f16v4cmpne" Aux [AA, AA | BLU, AA] => compare::mask<HalfEq, HalfEq>(I64, Negated);
    /// All ones where less.
    F16v4cmplt "f16v4cmplt" Aux [AA, AA | BLU, AA] => compare::mask<HalfLt, HalfEq>(I64, Plain);
    /// All ones where less or equal.
    F16v4cmple "f16v4cmple" Aux [AA, AA | BLU, AA] => compare::mask<HalfLe, HalfEq>(I64, Plain);
    /// All ones where greater.
    F16v4cmpgt "f16v4cmpgt" Aux [AA, AA | BLU, AA] => compare::mask<HalfLt, HalfEq>(I64, Swapped);
    /// All ones where greater or equal.
    F16v4cmpge "f16v4cmpge" Aux [AA, AA | BLU, AA] => compare::mask<HalfLe, HalfEq>(I64, Swapped);
    /// Spreads unsigned integers evenly from -1/2 to 1/2.
    F16v4sufromui "f16v4sufromui" Aux [AA, AA] => float::exact<HalfFromUniform>(I64);

    // One float
    /// Sum.
    F32add "f32add" Aux [A, A, A] => float::arithmetic<FloatAdd, FloatAdd>(I32, Signed);
    /// Difference.
    F32sub "f32sub" Aux [A, A, A] => float::arithmetic<FloatSub, FloatSub>(I32, Signed);
    /// Product.
    F32mul "f32mul" Aux [A, A, A] => float::arithmetic<FloatMul, FloatMul>(I32, Signed);
    /// Sum of magnitudes.
    F32absadd "f32absadd" Aux [A, A, A] => float::arithmetic<FloatAdd, FloatAdd>(I32, Magnitudes);
    /// Minimum; a lone quiet NaN loses.
    F32min "f32min" Aux ?TwoNans [A, A, A] => compare::extreme<FloatMin>(I32, Signed);
    /// Maximum; a lone quiet NaN loses.
    F32max "f32max" Aux ?TwoNans [A, A, A] => compare::extreme<FloatMax>(I32, Signed);
    /// Greater magnitude.
    F32absmax "f32absmax" Aux ?TwoNans [A, A, A] => compare::extreme<FloatMax>(I32, Magnitudes);
    /// Limits to a lower and an upper bound; NaN stays NaN.
    F32clamp "f32clamp" Aux [A, A, AA] => compare::clamp<FloatClamp>(I32);
    /// All ones where equal.
    F32cmpeq "f32cmpeq" Aux [A, A, A] => compare::mask<FloatEq, FloatEq>(I32, Plain);
    /// All ones where not equal.
    F32cmpne "f32cmpne" Aux [A, A, A] => compare::mask<FloatEq, FloatEq>(I32, Negated);
    /// All ones where less.
    F32cmplt "f32cmplt" Aux [A, A, A] => compare::mask<FloatLt, FloatEq>(I32, Plain);
    /// All ones where less or equal.
    F32cmple "f32cmple" Aux [A, A, A] => compare::mask<FloatLe, FloatEq>(I32, Plain);
    /// All ones where greater.
    F32cmpgt "f32cmpgt" Aux [A, A, A] => compare::mask<FloatLt, FloatEq>(I32, Swapped);
    /// All ones where greater or equal.
    F32cmpge "f32cmpge" Aux [A, A, A] => compare::mask<FloatLe, FloatEq>(I32, Swapped);
    /// Spreads unsigned integers evenly from -1/2 to 1/2.
    F32sufromui "f32sufromui" Aux [A, A] => float::exact<FloatFromUniform>(I32);
    /// Natural exponential.
    F32exp "f32exp" Aux*3 ?LastBits [A, A] => float::float_function<FloatExp>();
    /// Power of two.
    F32exp2 "f32exp2" Aux*3 ?LastBits [A, A] => float::float_function<FloatExp2>();
    /// Natural logarithm.
    F32ln "f32ln" Aux*6 ?LastBits [A, A] => float::float_function<FloatLn>();
    /// Binary logarithm.
    F32log2 "f32log2" Aux*6 ?LastBits [A, A] => float::float_function<FloatLog2>();
    /// Logistic function.
    F32sigm "f32sigm" Aux*5 ?LastBits [A, A] => float::float_function<FloatSigm>();
    /// Hyperbolic tangent.
    F32tanh "f32tanh" Aux*5 ?LastBits [A, A] => float::float_function<FloatTanh>();
    /// Quotient.
    F32div "f32div" Aux*3 [A, A, A] => float::divide();
    /// Reciprocal.
    F32oox "f32oox" Aux*3 [A, A] => float::reciprocal();
    /// Square root.
    F32sqrt "f32sqrt" Aux*5 [A, A] => float::float_function<FloatSqrt>();
    /// Reciprocal of the square root.
    F32oorx "f32oorx" Aux*4 ?LastBits [A, A] => float::float_function<FloatReciprocalSqrt>();

    // Two floats
    /// Sum.
    F32v2add "f32v2add" Aux [AA, AA | B, AA] => float::arithmetic<FloatAdd, FloatAdd>(I64, Signed);
    /// Difference.
    F32v2sub "f32v2sub" Aux [AA, AA | B, AA] => float::arithmetic<FloatSub, FloatSub>(I64, Signed);
    /// Product.
    F32v2mul "f32v2mul" Aux [AA, AA | B, AA] => float::arithmetic<FloatMul, FloatMul>(I64, Signed);
    /// Sum of magnitudes.
    F32v2absadd "f32v2absadd" Aux [AA, AA, AA] => float::arithmetic<FloatAdd, FloatAdd>(I64, Magnitudes);
    /// Minimum; a lone quiet NaN loses.
    F32v2min "f32v2min" Aux ?TwoNans [AA, AA, AA] => compare::extreme<FloatMin>(I64, Signed);
    /// Maximum; a lone quiet NaN loses.
    F32v2max "f32v2max" Aux ?TwoNans [AA, AA, AA] => compare::extreme<FloatMax>(I64, Signed);
    /// Greater magnitude.
    F32v2absmax "f32v2absmax" Aux ?TwoNans [AA, AA, AA] => compare::extreme<FloatMax>(I64, Magnitudes);
    /// Limits to a lower and an upper bound; NaN stays NaN.
    F32v2clamp "f32v2clamp" Aux [AA, AA, AA] => compare::clamp<FloatClamp>(I64);
    /// All ones where equal.
    F32v2cmpeq "f32v2cmpeq" Aux [AA, AA | B, AA] => compare::mask<FloatEq, FloatEq>(I64, Plain);
    /// All ones where not equal.
    F32v2cmpne "f32v2cmpne" Aux [AA, AA | B, AA] => compare::mask<FloatEq, FloatEq>(I64, Negated);
    /// All ones where less.
    F32v2cmplt "f32v2cmplt" Aux [AA, AA | B, AA] => compare::mask<FloatLt, FloatEq>(I64, Plain);
    /// All ones where less or equal.
    F32v2cmple "f32v2cmple" Aux [AA, AA | B, AA] => compare::mask<FloatLe, FloatEq>(I64, Plain);
    /// All ones where greater.
    F32v2cmpgt "f32v2cmpgt" Aux [AA, AA | B, AA] => compare::mask<FloatLt, FloatEq>(I64, Swapped);
    /// All ones where greater or equal.
    F32v2cmpge "f32v2cmpge" Aux [AA, AA | B, AA] => compare::mask<FloatLe, FloatEq>(I64, Swapped);
    /// Spreads unsigned integers evenly from -1/2 to 1/2.
    F32v2sufromui "f32v2sufromui" Aux [AA, AA] => float::exact<FloatFromUniform>(I64);

    // Conversions
    /// Widens the low half.
    F16tof32 "f16tof32" Aux [A, A] => convert::half_to_float(I32);
    /// Widens two halves.
    F16v2tof32 "f16v2tof32" Aux [AA, A] => convert::half_to_float(I64);
    /// Narrows a float into both halves.
    F32tof16 "f32tof16" Aux [A, A] => convert::float_to_half();
    /// Narrows two floats.
    F32v2tof16 "f32v2tof16" Aux [A, AA] => convert::floats_to_halves(I32);
    /// Narrows four floats.
    F32v4tof16 "f32v4tof16" Aux [AA, AAAA] => convert::floats_to_halves(I64);
    /// Rounds to a whole number.
    F32int "f32int" Aux [A, A, U4] => convert::round();
    /// Rounds to a signed integer.
    F32toi32 "f32toi32" Aux [A, A] => convert::float_to_integer<FloatToInt>(i32::MIN as f32);
    /// Rounds to an unsigned integer.
    F32toui32 "f32toui32" Aux [A, A] => convert::float_to_integer<FloatToUint>(0.0);
    /// Converts a signed integer.
    F32fromi32 "f32fromi32" Aux [A, A] => float::exact<FloatFromInt>(I32);
    /// Converts an unsigned integer.
    F32fromui32 "f32fromui32" Aux [A, A] => float::exact<FloatFromUint>(I32);

    // Within a register
    /// The sum of two halves, as a float.
    F16v2sum "f16v2sum" Aux [A, A] => accumulate::lateral_sum(I32);
    /// The sum of the halves of each word, as two floats.
    F16v4sum "f16v4sum" Aux [AA, AA] => accumulate::lateral_sum(I64);
    /// The greater of two halves, in the lower half.
    F16v2maxc "f16v2maxc" Aux ?TwoNans [A, A] => compare::lateral_max(I32);
    /// The greater half of each word.
    F16v4maxc "f16v4maxc" Aux ?TwoNans [A, AA] => compare::lateral_max(I64);
    /// The class of each half, in a byte.
    F16v2class "f16v2class" Aux ?ClassCodes [A, A] => compare::classify(F16, I32);
    /// The class of each half, in a byte.
    F16v4class "f16v4class" Aux ?ClassCodes [A, AA] => compare::classify(F16, I64);
    /// The class of a float.
    F32class "f32class" Aux ?ClassCodes [A, A] => compare::classify(F32, I32);
    /// The class of each float, in a byte.
    F32v2class "f32v2class" Aux ?ClassCodes [A, AA] => compare::classify(F32, I64);

    // Accumulators
    /// Accumulates four halves.
    F16v4acc "f16v4acc" Aux [AA] => accumulate::lanes(F16, 4, Term::Value);
    /// Accumulates the magnitudes of four halves.
    F16v4absacc "f16v4absacc" Aux [AA] => accumulate::lanes(F16, 4, Term::Magnitude);
    /// Accumulates eight halves.
    F16v8acc "f16v8acc" Aux [AAAA] => accumulate::lanes(F16, 8, Term::Value);
    /// Accumulates the magnitudes of eight halves.
    F16v8absacc "f16v8absacc" Aux [AAAA] => accumulate::lanes(F16, 8, Term::Magnitude);
    /// Accumulates the squares of eight halves.
    F16v8sqacc "f16v8sqacc" Aux [AAAA] => accumulate::lanes(F16, 8, Term::Square);
    /// Accumulates four floats.
    F32v4acc "f32v4acc" Aux [AAAA] => accumulate::lanes(F32, 4, Term::Value);
    /// Accumulates the magnitudes of four floats.
    F32v4absacc "f32v4absacc" Aux [AAAA] => accumulate::lanes(F32, 4, Term::Magnitude);
    /// Accumulates the squares of four floats.
    F32v4sqacc "f32v4sqacc" Aux [AAAA] => accumulate::lanes(F32, 4, Term::Square);
    /// Accumulates the dot product of two halves with two more.
    F16v2cmac "f16v2cmac" Aux ?DotProduct [A, A] => accumulate::products(F16, I32);
    /// Accumulates a dot product of two halves for each word.
    F16v4cmac "f16v4cmac" Aux ?DotProduct [AA, AA] => accumulate::products(F16, I64);
    /// Accumulates a product.
    F32mac "f32mac" Aux [A, A] => accumulate::products(F32, I32);
    /// Accumulates two products.
    F32v2mac "f32v2mac" Aux [AA, AA] => accumulate::products(F32, I64);
    /// Accumulates the four products of an outer product.
    F32v2aop "f32v2aop" Aux [AA, AA, U8] => accumulate::outer_product();
    /// Gives the first two sums, and replaces them with `$TAS` times x, plus y.
    F32v2axpy "f32v2axpy" Aux [AA, AA, AA] => accumulate::axpy();
    /// Gives the first four sums, and replaces them with x and y weighted by the halves of `$TAS`.
    F16v4mix "f16v4mix" Aux ?DotProduct [AA, AA, AA] => accumulate::mix();
    /// Gives the first four sums as halves.
    F16v4gacc "f16v4gacc" Aux [AA] => accumulate::get();
    /// Shifts two accumulators out as halves, and two halves in.
    F16v2gina "f16v2gina" Aux ?FlagBits [A, A, U12] => accumulate::get_and_initialise(F16);
    /// Shifts two accumulators out, and two floats in.
    F32v2gina "f32v2gina" Aux ?FlagBits [AA, AA, U12] => accumulate::get_and_initialise(F32);
    /// Gives the next two accumulators unchanged, such as a column of a transposition.
    F16v4stacc "f16v4stacc" Aux [AA, U8] => accumulate::sort();
    /// Gives a column of a 4x4 transposition, and takes two rows of the next.
    F16v4istacc "f16v4istacc" Aux [AA, AA, AA, U6] => accumulate::sort_with_input();

    // Matrix products and slim convolutions: results, input, partial sums and flags
    /// Loads a word of weights from `$CCCSLOAD`, and steps that.
    Ld64putcs "ld64putcs" Supervisor [U8] => matrix::load_weights(Pair);
    /// Loads two words of weights from interleaved memory at `$CCCSLOAD`, and steps that.
    Ld128putcs "ld128putcs" Supervisor [U8] => matrix::load_weights(Quad);
    /// A phase of an 8x16 product of halves, with float partial sums and results.
    F16v4sisoamp "f16v4sisoamp" Aux ?DotProduct ?FlagBits [AA, AA, AA, U6] => matrix::amp(F16_SISO);
    /// A phase of an 8x16 product of halves, with float partial sums and half results.
    F16v4sihoamp "f16v4sihoamp" Aux ?DotProduct ?FlagBits ?OnIpu21 [A, AA, AA, U6] => matrix::amp(F16_SIHO);
    /// A phase of an 8x16 product of halves, with half partial sums and results.
    F16v4hihoamp "f16v4hihoamp" Aux ?DotProduct ?FlagBits [A, AA, A, U6] => matrix::amp(F16_HIHO);
    /// A phase of a 16x16 product of halves, with half partial sums and results.
    F16v4hihov4amp "f16v4hihov4amp" Aux ?DotProduct ?FlagBits [AA, AA, AA, U6] => matrix::amp(F16_HIHO_V4);
    /// A phase of an 8x8 product of floats.
    F32sisoamp "f32sisoamp" Aux ?FlagBits [AA, A, AA, U6] => matrix::amp(F32_SISO);
    /// A phase of a 16x8 product of floats. `$TAS` holds the input for the second set.
    F32sisov2amp "f32sisov2amp" Aux ?FlagBits [AA, A, AA, U6] => matrix::amp(F32_SISO_V2);
    /// A phase of a 16x32 product of 8-bit floats, with half partial sums and results.
    F8v8hihov4amp "f8v8hihov4amp" Aux @Ipu21 ?DotProduct ?FlagBits [AA, AA, AA, U6] => matrix::amp(F8_HIHO_V4);
    /// A step of two filters over halves, with float partial sums and results.
    F16v4sisoslic "f16v4sisoslic" Aux ?DotProduct ?FlagBits [AA, AA, AA, U6] => matrix::slic(F16_SISO);
    /// A step of two filters over halves, with float partial sums and half results.
    F16v4sihoslic "f16v4sihoslic" Aux ?DotProduct ?FlagBits ?OnIpu21 [A, AA, AA, U6] => matrix::slic(F16_SIHO);
    /// A step of two filters over halves, with half partial sums and results.
    F16v4hihoslic "f16v4hihoslic" Aux ?DotProduct ?FlagBits [A, AA, A, U6] => matrix::slic(F16_HIHO);
    /// A step of four filters over halves, with half partial sums and results.
    F16v4hihov4slic "f16v4hihov4slic" Aux ?DotProduct ?FlagBits [AA, AA, AA, U6] => matrix::slic(F16_HIHO_V4);
    /// Half a step of two filters over floats.
    F32sisoslic "f32sisoslic" Aux ?FlagBits [AA, A, AA, U6] => matrix::slic(F32_SISO);
    /// Half a step of four filters over floats. `$TAS` holds the input for the second two.
    F32sisov2slic "f32sisov2slic" Aux ?FlagBits [AA, A, AA, U6] => matrix::slic(F32_SISO_V2);
    /// A step of four filters over 8-bit floats, with half partial sums and results.
    F8v8hihov4slic "f8v8hihov4slic" Aux @Ipu21 ?DotProduct ?FlagBits [AA, AA, AA, U6] => matrix::slic(F8_HIHO_V4);

    // 8-bit floats
    /// Widens and scales the two low bytes.
    F8v2tof16 "f8v2tof16" Aux @Ipu21 ?TinyResults [A, A] => quarter::to_halves(I32);
    /// Widens and scales four bytes.
    F8v4tof16 "f8v4tof16" Aux @Ipu21 ?TinyResults [AA, A] => quarter::to_halves(I64);
    /// Scales two halves, and narrows them into both halves of a word.
    F16v2tof8 "f16v2tof8" Aux @Ipu21 [A, A] => quarter::from_halves(I32);
    /// Scales and narrows eight halves.
    F16v8tof8 "f16v8tof8" Aux @Ipu21 [AA, AAAA] => quarter::from_halves(I64);
    /// The class of each byte.
    F8v4class "f8v4class" Aux @Ipu21 ?ClassCodes [A, A] => quarter::classify();

    // Random numbers
    /// 32 random bits.
    Urand32 "urand32" Aux [A] => random::uniform(I32);
    /// 64 random bits.
    Urand64 "urand64" Aux [AA] => random::uniform(I64);
    /// Two nearly normal halves.
    F16v2grand "f16v2grand" Aux [A] => random::gaussian(I32);
    /// Two nearly normal floats.
    F32v2grand "f32v2grand" Aux [AA] => random::gaussian(I64);
    /// Keeps each half with a given probability, or zeroes it.
    F16v4rmask "f16v4rmask" Aux [AA, AA, A] => random::mask_halves();
    /// Keeps each float with a given probability, or zeroes it.
    F32v2rmask "f32v2rmask" Aux [AA, AA, A] => random::mask_floats();
}
