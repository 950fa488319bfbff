//! The instruction table.
//!
//! A row reads: name, mnemonic, how it issues and the meaning. Before the meaning, `*3` marks an
//! instruction that takes three turns, `@Ipu21` a newer one, and `?` each [`Gap`] in the manual.
//! A name is the mnemonic, with `Aux` added where two rows share one.
//!
//! Each further line is a form: its fixed bits, and then each operand's class and lowest bit.
//! `@0/16/8` is a field that is split, with the place of each of its nibbles from the lowest up.
//! The assembler takes the first form that admits the operands.

use super::classes::*;
use super::{Gap, Issue, Row};
use crate::Ty::{I32, I64};
use crate::Width::{Byte, Half, Pair, Quad, Word};
use crate::meaning::matrix::{
    F8_HIHO_V4, F16_HIHO, F16_HIHO_V4, F16_SIHO, F16_SISO, F32_SISO, F32_SISO_V2,
};
use crate::meaning::*;
use crate::{Arch, ChainMachine, Class, Fault, Field, Form, Instruction, Machine, Request, op};

instructions! {
    // Integers and bits
    /// Sets a register to a constant.
    Setzi "setzi" Main => integer::copy()
        0x1900_0000 [M@20, U20@0];
    /// Copies an aux register to a main register.
    Atom "atom" Main => integer::copy()
        0x5D00_0000 [M@16, A@4];
    /// Sum.
    Add "add" Main => integer::binary<Add>(I32)
        0x4400_0001 [M@4, M@20, M@12]
        0x2000_0000 [M@16, M@20, U16@0]
        0x2200_0000 [M@16, M@20, S16@0];
    /// Low word of the product.
    Mul "mul" Main => integer::binary<Mul>(I32)
        0x4400_0300 [M@4, M@20, M@12]
        0x3600_0000 [M@16, M@20, S16@0];
    /// Signed minimum.
    Min "min" Main => integer::binary<Min>(I32)
        0x4400_0203 [M@4, M@20, M@12]
        0x3100_0000 [M@16, M@20, U16@0]
        0x3300_0000 [M@16, M@20, S16@0];
    /// Signed maximum.
    Max "max" Main => integer::binary<Max>(I32)
        0x4400_0202 [M@4, M@20, M@12]
        0x2E00_0000 [M@16, M@20, U16@0]
        0x3000_0000 [M@16, M@20, S16@0];
    /// Bitwise AND.
    And "and" Main => integer::binary<And>(I32)
        0x4400_0003 [M@4, M@20, M@12]
        0x4200_8000 [M@16, M@20, U12@0];
    /// Bitwise AND with the complement of the last operand.
    Andc "andc" Main => integer::binary<AndNot>(I32)
        0x4400_0100 [M@4, M@20, M@12]
        0x4200_B000 [M@16, M@20, U12@0];
    /// Bitwise OR.
    Or "or" Main => integer::binary<Or>(I32)
        0x4400_0301 [M@4, M@20, M@12]
        0x4200_9000 [M@16, M@20, U12@0]
        0x4200_C000 [M@16, M@20, TOP12@0];
    /// Bitwise exclusive OR.
    Xor "xor" Main => integer::binary<Xor>(I32)
        0x4400_0701 [M@4, M@20, M@12];
    /// Left shift by the low five bits of the count.
    Shl "shl" Main => integer::binary<Shl>(I32)
        0x4400_0401 [M@4, M@20, M@12]
        0x4200_A000 [M@16, M@20, U12@0];
    /// Right shift, filling with zeros.
    Shr "shr" Main => integer::binary<Shr>(I32)
        0x4400_0402 [M@4, M@20, M@12]
        0x4200_D000 [M@16, M@20, U12@0];
    /// Right shift, filling with the sign.
    Shrs "shrs" Main => integer::binary<Sar>(I32)
        0x4400_0403 [M@4, M@20, M@12]
        0x4200_E000 [M@16, M@20, U12@0];
    /// 1 if equal, else 0.
    Cmpeq "cmpeq" Main => integer::binary<Eq>(I32)
        0x4400_0102 [M@4, M@20, M@12]
        0x2600_0000 [M@16, M@20, U16@0]
        0x2800_0000 [M@16, M@20, S16@0];
    /// 1 if less as unsigned numbers, else 0.
    Cmpult "cmpult" Main => integer::binary<Ult>(I32)
        0x4400_0201 [M@4, M@20, M@12]
        0x2A00_0000 [M@16, M@20, U16@0];
    /// 1 if less as signed numbers, else 0.
    Cmpslt "cmpslt" Main => integer::binary<Slt>(I32)
        0x4400_0200 [M@4, M@20, M@12]
        0x2900_0000 [M@16, M@20, S16@0];
    /// Difference.
    Sub "sub" Main => integer::binary<Sub>(I32)
        0x4400_0602 [M@4, M@12, M@20]
        0x3700_0000 [M@16, U16@0, M@20]
        0x3900_0000 [M@16, S16@0, M@20];
    /// 1 if not equal, else 0.
    Cmpne "cmpne" Main => integer::flipped<Eq>(1)
        0x4400_0103 [M@4, M@20, M@12];
    /// Complement of the exclusive OR.
    Xnor "xnor" Main => integer::flipped<Xor>(u32::MAX)
        0x4400_0700 [M@4, M@20, M@12];
    /// Magnitude of a signed number; that of the least is 0.
    Abs "abs" Main => integer::absolute()
        0x4200_7000 [M@4, M@20];
    /// Number of one bits.
    Popc "popc" Main => integer::unary<CountOnes>()
        0x4200_3000 [M@4, M@20];
    /// Number of leading zero bits.
    Clz "clz" Main => integer::unary<LeadingZeros>()
        0x4200_2000 [M@4, M@20];
    /// Number of bits after the sign that equal it.
    Cms "cms" Main => integer::sign_bits()
        0x4200_1000 [M@4, M@20];
    /// Mirrors each byte.
    Bitrev8 "bitrev8" Main => integer::unary<ReverseInBytes>()
        0x4200_0000 [M@4, M@20];
    /// Copies the last operand if the middle one is not zero; also written `movnz`.
    Movz "movz" Main => integer::move_if()
        0x4700_0A00 [M@12, M@20, M@16];
    /// Sets a register to a constant.
    SetziAux "setzi" Aux => integer::copy()
        0x1A00_0000 [A@20, U20@0];
    /// Bitwise AND.
    AndAux "and" Aux => integer::binary<And>(I32)
        0x5800_0600 [A@4, A@20, A@12]
        0x5200_8000 [A@16, A@20, U12@0]
        0x5200_C000 [A@16, A@20, TOP12@0];
    /// Bitwise AND, on pairs.
    And64 "and64" Aux => integer::binary<And>(I64)
        0x5800_0602 [AA@4, AA@20, AA@12];
    /// Bitwise AND with the complement of the last operand.
    AndcAux "andc" Aux => integer::binary<AndNot>(I32)
        0x5800_0601 [A@4, A@20, A@12]
        0x5200_B000 [A@16, A@20, U12@0]
        0x5200_F000 [A@16, A@20, TOP12@0];
    /// Bitwise AND with the complement of the last operand, on pairs.
    Andc64 "andc64" Aux => integer::binary<AndNot>(I64)
        0x5800_0603 [AA@4, AA@20, AA@12];
    /// Bitwise OR.
    OrAux "or" Aux => integer::binary<Or>(I32)
        0x5800_0E00 [A@4, A@20, A@12]
        0x5200_9000 [A@16, A@20, U12@0]
        0x5200_D000 [A@16, A@20, TOP12@0];
    /// Bitwise OR, on pairs.
    Or64 "or64" Aux => integer::binary<Or>(I64)
        0x5800_0E01 [AA@4, AA@20, AA@12];
    /// Complement.
    Not "not" Aux => integer::not(I32)
        0x5200_7800 [A@4, A@20];
    /// Complement of a pair.
    Not64 "not64" Aux => integer::not(I64)
        0x5200_7900 [AA@4, AA@20];

    // Permutations. Bytes 0 to 3 are the first source and 4 to 7 the second.
    /// Bytes 3 to 6.
    Roll8l "roll8l" Main => permute::bytes([3, 4, 5, 6])
        0x4400_0303 [M@4, M@20, M@12];
    /// Bytes 3 to 6.
    Roll8lAux "roll8l" Aux @Ipu21 => permute::bytes([3, 4, 5, 6])
        0x5800_0605 [A@4, A@20, A@12];
    /// Bytes 1 to 4.
    Roll8r "roll8r" Main => permute::bytes([1, 2, 3, 4])
        0x4400_0400 [M@4, M@20, M@12];
    /// Bytes 1 to 4.
    Roll8rAux "roll8r" Aux @Ipu21 => permute::bytes([1, 2, 3, 4])
        0x5800_0606 [A@4, A@20, A@12];
    /// The middle two halves.
    Roll16 "roll16" Main => permute::bytes([2, 3, 4, 5])
        0x4400_0302 [M@4, M@20, M@12];
    /// The middle two halves.
    Roll16Aux "roll16" Aux => permute::bytes([2, 3, 4, 5])
        0x5800_0604 [A@4, A@20, A@12];
    /// The low half of each source.
    Sort4x16lo "sort4x16lo" Main => permute::bytes(permute::LOW_HALVES)
        0x4400_0503 [M@4, M@20, M@12];
    /// The low half of each source.
    Sort4x16loAux "sort4x16lo" Aux => permute::bytes(permute::LOW_HALVES)
        0x5800_060C [A@4, A@20, A@12]
        0x580C_060C [A@4, BU@20, A@12];
    /// The high half of each source.
    Sort4x16hi "sort4x16hi" Main => permute::bytes(permute::HIGH_HALVES)
        0x4400_0502 [M@4, M@20, M@12];
    /// The high half of each source.
    Sort4x16hiAux "sort4x16hi" Aux => permute::bytes(permute::HIGH_HALVES)
        0x5800_0608 [A@4, A@20, A@12]
        0x5808_0608 [A@4, BL@20, A@12];
    /// The low bytes of the sources, interleaved.
    Shuf8x8lo "shuf8x8lo" Main => permute::bytes([0, 4, 1, 5])
        0x4400_0501 [M@4, M@20, M@12];
    /// The low bytes of the sources, interleaved.
    Shuf8x8loAux "shuf8x8lo" Aux @Ipu21 => permute::bytes([0, 4, 1, 5])
        0x5800_0801 [A@4, A@20, A@12];
    /// The high bytes of the sources, interleaved.
    Shuf8x8hi "shuf8x8hi" Main => permute::bytes([2, 6, 3, 7])
        0x4400_0500 [M@4, M@20, M@12];
    /// The high bytes of the sources, interleaved.
    Shuf8x8hiAux "shuf8x8hi" Aux @Ipu21 => permute::bytes([2, 6, 3, 7])
        0x5800_0800 [A@4, A@20, A@12];
    /// The even bytes.
    Sort8x8lo "sort8x8lo" Main => permute::bytes([0, 2, 4, 6])
        0x4400_0601 [M@4, M@20, M@12];
    /// The even bytes.
    Sort8x8loAux "sort8x8lo" Aux @Ipu21 => permute::bytes([0, 2, 4, 6])
        0x5800_0803 [A@4, A@20, A@12];
    /// The odd bytes.
    Sort8x8hi "sort8x8hi" Main => permute::bytes([1, 3, 5, 7])
        0x4400_0600 [M@4, M@20, M@12];
    /// The odd bytes.
    Sort8x8hiAux "sort8x8hi" Aux @Ipu21 => permute::bytes([1, 3, 5, 7])
        0x5800_0802 [A@4, A@20, A@12];
    /// Exchanges the middle bytes.
    Sort8 "sort8" Main => permute::bytes([0, 2, 1, 3])
        0x4200_4000 [M@4, M@20];
    /// Exchanges the middle bytes.
    Sort8Aux "sort8" Aux @Ipu21 => permute::bytes([0, 2, 1, 3])
        0x5200_7B00 [A@4, A@20];
    /// Exchanges the bytes of each half.
    Swap8 "swap8" Main => permute::bytes([1, 0, 3, 2])
        0x4200_5000 [M@4, M@20];
    /// Exchanges the bytes of each half.
    Swap8Aux "swap8" Aux @Ipu21 => permute::bytes([1, 0, 3, 2])
        0x5200_7C00 [A@4, A@20];
    /// The low word of each pair.
    Sort4x32lo "sort4x32lo" Aux => permute::words(0, 0)
        0x5800_060F [AA@4, AA@20, AA@12];
    /// The high word of each pair.
    Sort4x32hi "sort4x32hi" Aux => permute::words(1, 1)
        0x5800_060B [AA@4, AA@20, AA@12];
    /// The middle two words.
    Roll32 "roll32" Aux => permute::words(1, 0)
        0x5800_0607 [AA@4, AA@20, AA@12];

    // Memory. An address is base + delta + offset x size; a step form adds stride x size to its delta.
    /// Loads a byte, zero-extended.
    Ldz8 "ldz8" Main => memory::load(Byte, Fill::Zero, Offset)
        0x4D00_0105 [M@4, M@20, M@12, M@16]
        0x0700_0000 [M@16, M@20, M@12, U12@0];
    /// Loads a byte, zero-extended, and steps.
    Ldz8step "ldz8step" Main => memory::load(Byte, Fill::Zero, Step)
        0x4700_0700 [M@4, M@20, M_STEP@12, M@16]
        0x1C00_0700 [M@16, M@20, M_STEP@12, S8@0];
    /// Loads a byte, sign-extended.
    Lds8 "lds8" Main => memory::load(Byte, Fill::Sign, Offset)
        0x4D00_0101 [M@4, M@20, M@12, M@16]
        0x0500_0000 [M@16, M@20, M@12, U12@0];
    /// Loads a byte, sign-extended, and steps.
    Lds8step "lds8step" Main => memory::load(Byte, Fill::Sign, Step)
        0x4700_0500 [M@4, M@20, M_STEP@12, M@16]
        0x1C00_0500 [M@16, M@20, M_STEP@12, S8@0];
    /// Loads 16 bits, zero-extended.
    Ldz16 "ldz16" Main => memory::load(Half, Fill::Zero, Offset)
        0x4D00_0104 [M@4, M@20, M@12, M@16]
        0x0600_0000 [M@16, M@20, M@12, U12@0];
    /// Loads 16 bits, zero-extended, and steps.
    Ldz16step "ldz16step" Main => memory::load(Half, Fill::Zero, Step)
        0x4700_0600 [M@4, M@20, M_STEP@12, M@16]
        0x1C00_0600 [M@16, M@20, M_STEP@12, S8@0];
    /// Loads 16 bits, sign-extended.
    Lds16 "lds16" Main => memory::load(Half, Fill::Sign, Offset)
        0x4D00_0100 [M@4, M@20, M@12, M@16]
        0x0400_0000 [M@16, M@20, M@12, U12@0];
    /// Loads 16 bits, sign-extended, and steps.
    Lds16step "lds16step" Main => memory::load(Half, Fill::Sign, Step)
        0x4700_0400 [M@4, M@20, M_STEP@12, M@16]
        0x1C00_0400 [M@16, M@20, M_STEP@12, S8@0];
    /// Loads 16 bits into both halves.
    Ldb16 "ldb16" Main => memory::load(Half, Fill::Repeat, Offset)
        0x4D00_0904 [A@4, M@20, M@12, M@16]
        0x0E00_0000 [A@16, M@20, M@12, U12@0];
    /// Loads 16 bits into both halves, and steps.
    Ldb16step "ldb16step" Main => memory::load(Half, Fill::Repeat, Step)
        0x4700_0601 [A@4, M@20, M_STEP@12, M@16]
        0x1E00_0600 [A@16, M@20, M_STEP@12, S8@0];
    /// Loads a byte into all four.
    Ldb8 "ldb8" Main @Ipu21 => memory::load(Byte, Fill::Repeat, Offset)
        0x4D00_000C [A@4, M@20, M@12, M@16]
        0x0200_0000 [A@16, M@20, M@12, U12@0];
    /// Loads a byte into all four, and steps.
    Ldb8step "ldb8step" Main @Ipu21 => memory::load(Byte, Fill::Repeat, Step)
        0x4700_0701 [A@4, M@20, M_STEP@12, M@16]
        0x1E00_0700 [A@16, M@20, M_STEP@12, S8@0];
    /// Loads a word.
    Ld32 "ld32" Main => memory::load(Word, Fill::Zero, Offset)
        0x4D00_0000 [M@4, M@20, M@12, M@16]
        0x0100_0000 [M@16, M@20, M@12, U12@0]
        0x4D00_0800 [A@4, M@20, M@12, M@16]
        0x0800_0000 [A@16, M@20, M@12, U12@0];
    /// Loads a word, and steps.
    Ld32step "ld32step" Main => memory::load(Word, Fill::Zero, Step)
        0x4700_0100 [M@4, M@20, M_STEP@12, M@16]
        0x1C00_0100 [M@16, M@20, M_STEP@12, S8@0]
        0x4700_0101 [A@4, M@20, M_STEP@12, M@16]
        0x1E00_0100 [A@16, M@20, M_STEP@12, S8@0];
    /// Loads a pair.
    Ld64 "ld64" Main => memory::load(Pair, Fill::Zero, Offset)
        0x4D00_0801 [AA@4, M@20, M@12, M@16]
        0x0900_0000 [AA@16, M@20, M@12, U12@0];
    /// Loads a pair, and steps.
    Ld64step "ld64step" Main => memory::load(Pair, Fill::Zero, Step)
        0x4700_0201 [AA@4, M@20, M_STEP@12, M@16]
        0x1E00_0200 [AA@16, M@20, M_STEP@12, S8@0];
    /// Loads a quad from interleaved memory.
    Ld128 "ld128" Main => memory::load(Quad, Fill::Zero, Offset)
        0x4D00_0805 [AAAA@4, M@20, M@12, M@16]
        0x0B00_0000 [AAAA@16, M@20, M@12, U12@0];
    /// Loads a quad from interleaved memory, and steps.
    Ld128step "ld128step" Main => memory::load(Quad, Fill::Zero, Step)
        0x4700_0203 [AAAA@4, M@20, M_STEP@12, M@16]
        0x1E00_0A00 [AAAA@16, M@20, M_STEP@12, S8@0];
    /// Stores a word.
    St32 "st32" Main => memory::store(Word, Offset)
        0x4F00_0000 [M@16, M@20, M@12, U12@0];
    /// Stores a word.
    St32Aux "st32" Main => memory::store(Word, Offset)
        0x5400_0000 [A@4, M@20, M@12, M@16]
        0x5E00_0000 [A@4, M@20, M@12, U12@0/16/8];
    /// Stores a word, and steps.
    St32step "st32step" Main => memory::store(Word, Step)
        0x4E00_0000 [M@16, M@20, M_STEP@12, S8@0];
    /// Stores a word, and steps.
    St32stepAux "st32step" Main => memory::store(Word, Step)
        0x5500_0000 [A@4, M@20, M_STEP@12, M@16]
        0x5C00_0000 [A@4, M@20, M_STEP@12, S8@16/0];
    /// Stores a pair.
    St64 "st64" Main => memory::store(Pair, Offset)
        0x5400_0100 [AA@4, M@20, M@12, M@16]
        0x5F00_0000 [AA@4, M@20, M@12, U12@0/16/8];
    /// Stores a pair, and steps.
    St64step "st64step" Main => memory::store(Pair, Step)
        0x5500_0100 [AA@4, M@20, M_STEP@12, M@16]
        0x5C00_0100 [AA@4, M@20, M_STEP@12, S8@16/0];
    /// Stores a word at an offset held in a register.
    Stm32 "stm32" Main => memory::store_without_delta(Offset)
        0x4C00_0000 [M@16, M@20, M@12];
    /// Stores a word, and steps by a register.
    Stm32step "stm32step" Main => memory::store_without_delta(Step)
        0x4700_0900 [M@16, M_STEP@12, M@20];

    // Several accesses at once
    /// Packs two load addresses and a store address.
    Tapack "tapack" Main => pace::pack()
        0x4D00_0001 [MM@4, M@20, M@12, M@16];
    /// Loads a pair from each packed load address, and steps both.
    Ld2x64pace "ld2x64pace" Main => pace::load_two(Pair)
        0x4600_0000 [AA@16, AA@4, MM_STEP@12, M@20, U4@0];
    /// Loads a pair and a word from the packed load addresses, and steps both.
    Ld64a32pace "ld64a32pace" Main => pace::load_two(Word)
        0x4600_0300 [AA@16, A@4, MM_STEP@12, M@20, U4@0];
    /// Loads a pair and a repeated half from the packed load addresses, and steps both.
    Ld64b16pace "ld64b16pace" Main => pace::load_two(Half)
        0x4600_0200 [AA@16, A@4, MM_STEP@12, M@20, U4@0];
    /// Stores a pair at the packed store address, and steps it.
    St64pace "st64pace" Main => pace::store()
        0x5C00_0200 [AA@4, MM_STEP@12, M@20, U8@16/0];
    /// Loads a pair and stores a pair, and steps both packed addresses.
    Ldst64pace "ldst64pace" Main => pace::load_and_store(1)
        0x5600_0100 [AA@16, AA@4, MM_STEP@12, M@20, U4@0];
    /// Loads two pairs, the second from interleaved memory, and stores one, and steps all three packed addresses.
    Ld2xst64pace "ld2xst64pace" Main => pace::load_and_store(2)
        0x5600_0800 [AAAA@16, AA@4, MM_STEP@12, M@20, U6@0/8];
    /// Loads a repeated half from base + delta, and the next delta from a list.
    Ldd16b16 "ldd16b16" Main => pace::load_by_delta(Half, Half)
        0x4500_0C00 [A@4, M_INCREMENT@12, M@20, M_REPLACE@16];
    /// Loads a word from base + delta, and the next delta from a list.
    Ldd16a32 "ldd16a32" Main => pace::load_by_delta(Half, Word)
        0x4500_0A00 [A@4, M_INCREMENT@12, M@20, M_REPLACE@16];
    /// Loads a pair from base + delta, and the next delta from a list.
    Ldd16a64 "ldd16a64" Main => pace::load_by_delta(Half, Pair)
        0x4500_0B00 [AA@4, M_INCREMENT@12, M@20, M_REPLACE@16];
    /// Loads a word from base + the upper delta, and the next two deltas from a list.
    Ldd16v2a32 "ldd16v2a32" Main => pace::load_by_delta(Word, Word)
        0x4500_0800 [A@4, M_INCREMENT@12, M@20, M_REPLACE@16];
    /// Fills the last three of a quad: a word from base + the lower delta, and a pair from a list.
    Ld64a32 "ld64a32" Main => pace::load_dense_and_sparse()
        0x4700_0703 [AAAA@4, M_INCREMENT@12, M@20, M@16];
    /// Loads a repeated half by the upper delta and then by the lower; the upper steps by one half, the lower by one more than a 4-bit count.
    Ldb16b16 "ldb16b16" Main => pace::load_by_mini_delta()
        0x4500_0900 [AA@4, M@20, M_INCREMENT@16, M_SHIFT@12];

    // Control
    /// Jumps.
    Bri "bri" Control => control::jump()
        0x4080_0000 [CODE19@0];
    /// Jumps to the address in a register.
    Br "br" Control => control::jump_indirect()
        0x4300_0000 [M@20];
    /// Jumps, and leaves the return address in a register.
    Call "call" Control => control::call()
        0x1800_0000 [M@20, CODE20@0];
    /// Jumps if the register is zero.
    Brz "brz" Control => control::branch(Test::Zero)
        0x1300_0000 [M@20, CODE19@0];
    /// Ends the worker, with a true status if the register is zero.
    Exitz "exitz" Exit => control::exit(Test::Zero)
        0x4300_4000 [M@20];
    /// Jumps if the register is not zero.
    Brnz "brnz" Control => control::branch(Test::NonZero)
        0x1100_0000 [M@20, CODE19@0];
    /// Ends the worker, with a true status if the register is not zero.
    Exitnz "exitnz" Exit => control::exit(Test::NonZero)
        0x4300_2000 [M@20];
    /// Jumps if the register is negative.
    Brneg "brneg" Control => control::branch(Test::Negative)
        0x1000_0000 [M@20, CODE19@0];
    /// Ends the worker, with a true status if the register is negative.
    Exitneg "exitneg" Exit => control::exit(Test::Negative)
        0x4300_1000 [M@20];
    /// Jumps if the register is not negative.
    Brpos "brpos" Control => control::branch(Test::Positive)
        0x1200_0000 [M@20, CODE19@0];
    /// Ends the worker, with a true status if the register is not negative.
    Exitpos "exitpos" Exit => control::exit(Test::Positive)
        0x4300_3000 [M@20];
    /// Jumps unless the register is zero, and takes one from it.
    Brnzdec "brnzdec" Control ?CountOfZero => control::count_down()
        0x1308_0000 [M@20, CODE19@0];
    /// Runs the following bundles a given number of times.
    Rpt "rpt" Control => control::begin_repeat()
        0x4300_A000 [M@20, U8@0]
        0x4000_0000 [U12@8, U8@0];
    /// Stops for the host.
    Trap "trap" Control => control::request(Request::Trap)
        0x4180_1000 [U4@0];
    /// Launches one worker.
    Run "run" Supervisor ?WorkerChoice => control::run()
        0x1400_0000 [M@20, M@12, U16@0/4/8/16];
    /// Launches all six workers.
    Runall "runall" Supervisor => control::run_all()
        0x1500_0000 [M@20, M@12, U16@0/4/8/16];
    /// Waits for the workers, or for other tiles.
    Sync "sync" Supervisor ?Undescribed => control::request(Request::Sync)
        0x4180_0000 [U8@0];
    /// Reads a CSR.
    Get "get" Main ?SupervisorCsrs => system::get(Space::Lower)
        0x4100_0000 [M@16, U8@0];
    /// Writes a CSR.
    Put "put" Main ?SupervisorCsrs => system::put(Space::Lower)
        0x4300_8000 [U8@0, M@20];
    /// Reads a floating-point or random-generator CSR.
    Uget "uget" Aux => system::get(Space::Upper)
        0x5100_0800 [A@16, U8@0];
    /// Writes a floating-point or random-generator CSR.
    Uput "uput" Aux => system::put(Space::Upper)
        0x5100_8000 [U8@0, A@20];

    // Two halves
    /// Sum.
    F16v2add "f16v2add" Aux => float::arithmetic<HalfAdd, FloatAdd>(I32, Signed)
        0x5800_0001 [A@4, A@20, A@12]
        0x5808_0001 [A@4, BL@20, A@12]
        0x580C_0001 [A@4, BU@20, A@12];
    /// Difference.
    F16v2sub "f16v2sub" Aux => float::arithmetic<HalfSub, FloatSub>(I32, Signed)
        0x5800_0305 [A@4, A@20, A@12]
        0x5808_0305 [A@4, BL@20, A@12]
        0x580C_0305 [A@4, BU@20, A@12];
    /// Product.
    F16v2mul "f16v2mul" Aux => float::arithmetic<HalfMul, FloatMul>(I32, Signed)
        0x5800_0301 [A@4, A@20, A@12]
        0x5808_0301 [A@4, BL@20, A@12]
        0x580C_0301 [A@4, BU@20, A@12];
    /// Sum of magnitudes.
    F16v2absadd "f16v2absadd" Aux => float::arithmetic<HalfAdd, FloatAdd>(I32, Magnitudes)
        0x5800_030D [A@4, A@20, A@12];
    /// Minimum; a lone quiet NaN loses.
    F16v2min "f16v2min" Aux ?TwoNans => compare::extreme<HalfMin>(I32, Signed)
        0x5800_020D [A@4, A@20, A@12];
    /// Maximum; a lone quiet NaN loses.
    F16v2max "f16v2max" Aux ?TwoNans => compare::extreme<HalfMax>(I32, Signed)
        0x5800_0205 [A@4, A@20, A@12];
    /// Greater magnitude.
    F16v2absmax "f16v2absmax" Aux ?TwoNans => compare::extreme<HalfMax>(I32, Magnitudes)
        0x5800_0209 [A@4, A@12, A@20];
    /// Limits to a lower and an upper bound; NaN stays NaN.
    F16v2clamp "f16v2clamp" Aux => compare::clamp<HalfClamp>(I32)
        0x5800_040D [A@4, A@20, A@12];
    /// All ones where equal.
    F16v2cmpeq "f16v2cmpeq" Aux => compare::mask<HalfEq, HalfEq>(I32, Plain)
        0x5800_000D [A@4, A@20, A@12]
        0x5808_000D [A@4, BL@20, A@12]
        0x580C_000D [A@4, BU@20, A@12];
    /// All ones where not equal.
    F16v2cmpne "f16v2cmpne" Aux => compare::mask<HalfEq, HalfEq>(I32, Negated)
        0x5800_0201 [A@4, A@20, A@12]
        0x5808_0201 [A@4, BL@20, A@12]
        0x580C_0201 [A@4, BU@20, A@12];
    /// All ones where less.
    F16v2cmplt "f16v2cmplt" Aux => compare::mask<HalfLt, HalfEq>(I32, Plain)
        0x5800_010D [A@4, A@20, A@12]
        0x5808_010D [A@4, BL@20, A@12]
        0x580C_010D [A@4, BU@20, A@12];
    /// All ones where less or equal.
    F16v2cmple "f16v2cmple" Aux => compare::mask<HalfLe, HalfEq>(I32, Plain)
        0x5800_0109 [A@4, A@20, A@12]
        0x5808_0109 [A@4, BL@20, A@12]
        0x580C_0109 [A@4, BU@20, A@12];
    /// All ones where greater.
    F16v2cmpgt "f16v2cmpgt" Aux => compare::mask<HalfLt, HalfEq>(I32, Swapped)
        0x5800_0105 [A@4, A@20, A@12]
        0x5808_0105 [A@4, BL@20, A@12]
        0x580C_0105 [A@4, BU@20, A@12];
    /// All ones where greater or equal.
    F16v2cmpge "f16v2cmpge" Aux => compare::mask<HalfLe, HalfEq>(I32, Swapped)
        0x5800_0101 [A@4, A@20, A@12]
        0x5808_0101 [A@4, BL@20, A@12]
        0x580C_0101 [A@4, BU@20, A@12];
    /// Spreads unsigned integers evenly from -1/2 to 1/2.
    F16v2sufromui "f16v2sufromui" Aux => float::exact<HalfFromUniform>(I32)
        0x5200_4A00 [A@4, A@20];
    /// Natural exponential.
    F16v2exp "f16v2exp" Aux*2 => float::half_function<HalfExp>()
        0x5200_3200 [A@4, A@20];
    /// Power of two.
    F16v2exp2 "f16v2exp2" Aux*2 => float::half_function<HalfExp2>()
        0x5200_2200 [A@4, A@20];
    /// Natural logarithm.
    F16v2ln "f16v2ln" Aux*2 ?LogOfZero => float::half_function<HalfLn>()
        0x5200_1200 [A@4, A@20];
    /// Binary logarithm.
    F16v2log2 "f16v2log2" Aux*2 ?LogOfZero => float::half_function<HalfLog2>()
        0x5200_0200 [A@4, A@20];
    /// Logistic function.
    F16v2sigm "f16v2sigm" Aux*2 ?LastBits => float::half_function<HalfSigm>()
        0x5200_5A00 [A@4, A@20];
    /// Hyperbolic tangent.
    F16v2tanh "f16v2tanh" Aux => float::half_function<HalfTanh>()
        0x5200_5200 [A@4, A@20];

    // Four halves
    /// Sum.
    F16v4add "f16v4add" Aux => float::arithmetic<HalfAdd, FloatAdd>(I64, Signed)
        0x5800_0002 [AA@4, AA@20, AA@12]
        0x5808_0002 [AA@4, BL@20, AA@12]
        0x580C_0002 [AA@4, BU@20, AA@12];
    /// Difference.
    F16v4sub "f16v4sub" Aux => float::arithmetic<HalfSub, FloatSub>(I64, Signed)
        0x5800_0306 [AA@4, AA@20, AA@12]
        0x5808_0306 [AA@4, BL@20, AA@12]
        0x580C_0306 [AA@4, BU@20, AA@12];
    /// Product.
    F16v4mul "f16v4mul" Aux => float::arithmetic<HalfMul, FloatMul>(I64, Signed)
        0x5800_0302 [AA@4, AA@20, AA@12]
        0x5808_0302 [AA@4, BL@20, AA@12]
        0x580C_0302 [AA@4, BU@20, AA@12];
    /// Sum of magnitudes.
    F16v4absadd "f16v4absadd" Aux => float::arithmetic<HalfAdd, FloatAdd>(I64, Magnitudes)
        0x5800_030E [AA@4, AA@20, AA@12];
    /// Minimum; a lone quiet NaN loses.
    F16v4min "f16v4min" Aux ?TwoNans => compare::extreme<HalfMin>(I64, Signed)
        0x5800_020E [AA@4, AA@20, AA@12];
    /// Maximum; a lone quiet NaN loses.
    F16v4max "f16v4max" Aux ?TwoNans => compare::extreme<HalfMax>(I64, Signed)
        0x5800_0206 [AA@4, AA@20, AA@12];
    /// Greater magnitude.
    F16v4absmax "f16v4absmax" Aux ?TwoNans => compare::extreme<HalfMax>(I64, Magnitudes)
        0x5800_020A [AA@4, AA@12, AA@20];
    /// Limits to a lower and an upper bound; NaN stays NaN.
    F16v4clamp "f16v4clamp" Aux => compare::clamp<HalfClamp>(I64)
        0x5800_040E [AA@4, AA@20, A@12];
    /// All ones where equal.
    F16v4cmpeq "f16v4cmpeq" Aux => compare::mask<HalfEq, HalfEq>(I64, Plain)
        0x5800_000E [AA@4, AA@20, AA@12]
        0x5808_000E [AA@4, BL@20, AA@12]
        0x580C_000E [AA@4, BU@20, AA@12];
    /// All ones where not equal.
    F16v4cmpne "f16v4cmpne" Aux => compare::mask<HalfEq, HalfEq>(I64, Negated)
        0x5800_0202 [AA@4, AA@20, AA@12]
        0x5808_0202 [AA@4, BL@20, AA@12]
        0x580C_0202 [AA@4, BU@20, AA@12];
    /// All ones where less.
    F16v4cmplt "f16v4cmplt" Aux => compare::mask<HalfLt, HalfEq>(I64, Plain)
        0x5800_010E [AA@4, AA@20, AA@12]
        0x5808_010E [AA@4, BL@20, AA@12]
        0x580C_010E [AA@4, BU@20, AA@12];
    /// All ones where less or equal.
    F16v4cmple "f16v4cmple" Aux => compare::mask<HalfLe, HalfEq>(I64, Plain)
        0x5800_010A [AA@4, AA@20, AA@12]
        0x5808_010A [AA@4, BL@20, AA@12]
        0x580C_010A [AA@4, BU@20, AA@12];
    /// All ones where greater.
    F16v4cmpgt "f16v4cmpgt" Aux => compare::mask<HalfLt, HalfEq>(I64, Swapped)
        0x5800_0106 [AA@4, AA@20, AA@12]
        0x5808_0106 [AA@4, BL@20, AA@12]
        0x580C_0106 [AA@4, BU@20, AA@12];
    /// All ones where greater or equal.
    F16v4cmpge "f16v4cmpge" Aux => compare::mask<HalfLe, HalfEq>(I64, Swapped)
        0x5800_0102 [AA@4, AA@20, AA@12]
        0x5808_0102 [AA@4, BL@20, AA@12]
        0x580C_0102 [AA@4, BU@20, AA@12];
    /// Spreads unsigned integers evenly from -1/2 to 1/2.
    F16v4sufromui "f16v4sufromui" Aux => float::exact<HalfFromUniform>(I64)
        0x5200_4E00 [AA@4, AA@20];

    // One float
    /// Sum.
    F32add "f32add" Aux => float::arithmetic<FloatAdd, FloatAdd>(I32, Signed)
        0x5800_0000 [A@4, A@20, A@12];
    /// Difference.
    F32sub "f32sub" Aux => float::arithmetic<FloatSub, FloatSub>(I32, Signed)
        0x5800_0304 [A@4, A@20, A@12];
    /// Product.
    F32mul "f32mul" Aux => float::arithmetic<FloatMul, FloatMul>(I32, Signed)
        0x5800_0300 [A@4, A@20, A@12];
    /// Sum of magnitudes.
    F32absadd "f32absadd" Aux => float::arithmetic<FloatAdd, FloatAdd>(I32, Magnitudes)
        0x5800_0008 [A@4, A@20, A@12];
    /// Minimum; a lone quiet NaN loses.
    F32min "f32min" Aux ?TwoNans => compare::extreme<FloatMin>(I32, Signed)
        0x5800_020C [A@4, A@20, A@12];
    /// Maximum; a lone quiet NaN loses.
    F32max "f32max" Aux ?TwoNans => compare::extreme<FloatMax>(I32, Signed)
        0x5800_0204 [A@4, A@20, A@12];
    /// Greater magnitude.
    F32absmax "f32absmax" Aux ?TwoNans => compare::extreme<FloatMax>(I32, Magnitudes)
        0x5800_0208 [A@4, A@20, A@12];
    /// Limits to a lower and an upper bound; NaN stays NaN.
    F32clamp "f32clamp" Aux => compare::clamp<FloatClamp>(I32)
        0x5800_040C [A@4, A@20, AA@12];
    /// All ones where equal.
    F32cmpeq "f32cmpeq" Aux => compare::mask<FloatEq, FloatEq>(I32, Plain)
        0x5800_000C [A@4, A@20, A@12];
    /// All ones where not equal.
    F32cmpne "f32cmpne" Aux => compare::mask<FloatEq, FloatEq>(I32, Negated)
        0x5800_0200 [A@4, A@20, A@12];
    /// All ones where less.
    F32cmplt "f32cmplt" Aux => compare::mask<FloatLt, FloatEq>(I32, Plain)
        0x5800_010C [A@4, A@20, A@12];
    /// All ones where less or equal.
    F32cmple "f32cmple" Aux => compare::mask<FloatLe, FloatEq>(I32, Plain)
        0x5800_0108 [A@4, A@20, A@12];
    /// All ones where greater.
    F32cmpgt "f32cmpgt" Aux => compare::mask<FloatLt, FloatEq>(I32, Swapped)
        0x5800_0104 [A@4, A@20, A@12];
    /// All ones where greater or equal.
    F32cmpge "f32cmpge" Aux => compare::mask<FloatLe, FloatEq>(I32, Swapped)
        0x5800_0100 [A@4, A@20, A@12];
    /// Spreads unsigned integers evenly from -1/2 to 1/2.
    F32sufromui "f32sufromui" Aux => float::exact<FloatFromUniform>(I32)
        0x5200_4900 [A@4, A@20];
    /// Natural exponential.
    F32exp "f32exp" Aux*3 ?LastBits => float::float_function<FloatExp>()
        0x5200_3100 [A@4, A@20];
    /// Power of two.
    F32exp2 "f32exp2" Aux*3 ?LastBits => float::float_function<FloatExp2>()
        0x5200_2100 [A@4, A@20];
    /// Natural logarithm.
    F32ln "f32ln" Aux*6 ?LastBits => float::float_function<FloatLn>()
        0x5200_1100 [A@4, A@20];
    /// Binary logarithm.
    F32log2 "f32log2" Aux*6 ?LastBits => float::float_function<FloatLog2>()
        0x5200_0100 [A@4, A@20];
    /// Logistic function.
    F32sigm "f32sigm" Aux*5 ?LastBits => float::float_function<FloatSigm>()
        0x5200_5900 [A@4, A@20];
    /// Hyperbolic tangent.
    F32tanh "f32tanh" Aux*5 ?LastBits => float::float_function<FloatTanh>()
        0x5200_5100 [A@4, A@20];
    /// Quotient.
    F32div "f32div" Aux*3 => float::divide()
        0x5800_0500 [A@4, A@20, A@12];
    /// Reciprocal.
    F32oox "f32oox" Aux*3 => float::reciprocal()
        0x5200_0B00 [A@4, A@20];
    /// Square root.
    F32sqrt "f32sqrt" Aux*5 => float::float_function<FloatSqrt>()
        0x5200_6100 [A@4, A@20];
    /// Reciprocal of the square root.
    F32oorx "f32oorx" Aux*4 ?LastBits => float::float_function<FloatReciprocalSqrt>()
        0x5200_0A00 [A@4, A@20];

    // Two floats
    /// Sum.
    F32v2add "f32v2add" Aux => float::arithmetic<FloatAdd, FloatAdd>(I64, Signed)
        0x5800_0003 [AA@4, AA@20, AA@12]
        0x5808_0003 [AA@4, B@20, AA@12];
    /// Difference.
    F32v2sub "f32v2sub" Aux => float::arithmetic<FloatSub, FloatSub>(I64, Signed)
        0x5800_0307 [AA@4, AA@20, AA@12]
        0x5808_0307 [AA@4, B@20, AA@12];
    /// Product.
    F32v2mul "f32v2mul" Aux => float::arithmetic<FloatMul, FloatMul>(I64, Signed)
        0x5800_0303 [AA@4, AA@20, AA@12]
        0x5808_0303 [AA@4, B@20, AA@12];
    /// Sum of magnitudes.
    F32v2absadd "f32v2absadd" Aux => float::arithmetic<FloatAdd, FloatAdd>(I64, Magnitudes)
        0x5800_030F [AA@4, AA@20, AA@12];
    /// Minimum; a lone quiet NaN loses.
    F32v2min "f32v2min" Aux ?TwoNans => compare::extreme<FloatMin>(I64, Signed)
        0x5800_020F [AA@4, AA@20, AA@12];
    /// Maximum; a lone quiet NaN loses.
    F32v2max "f32v2max" Aux ?TwoNans => compare::extreme<FloatMax>(I64, Signed)
        0x5800_0207 [AA@4, AA@20, AA@12];
    /// Greater magnitude.
    F32v2absmax "f32v2absmax" Aux ?TwoNans => compare::extreme<FloatMax>(I64, Magnitudes)
        0x5800_020B [AA@4, AA@12, AA@20];
    /// Limits to a lower and an upper bound; NaN stays NaN.
    F32v2clamp "f32v2clamp" Aux => compare::clamp<FloatClamp>(I64)
        0x5800_040F [AA@4, AA@20, AA@12];
    /// All ones where equal.
    F32v2cmpeq "f32v2cmpeq" Aux => compare::mask<FloatEq, FloatEq>(I64, Plain)
        0x5800_000F [AA@4, AA@20, AA@12]
        0x5808_000F [AA@4, B@20, AA@12];
    /// All ones where not equal.
    F32v2cmpne "f32v2cmpne" Aux => compare::mask<FloatEq, FloatEq>(I64, Negated)
        0x5800_0203 [AA@4, AA@20, AA@12]
        0x5808_0203 [AA@4, B@20, AA@12];
    /// All ones where less.
    F32v2cmplt "f32v2cmplt" Aux => compare::mask<FloatLt, FloatEq>(I64, Plain)
        0x5800_010F [AA@4, AA@20, AA@12]
        0x5808_010F [AA@4, B@20, AA@12];
    /// All ones where less or equal.
    F32v2cmple "f32v2cmple" Aux => compare::mask<FloatLe, FloatEq>(I64, Plain)
        0x5800_010B [AA@4, AA@20, AA@12]
        0x5808_010B [AA@4, B@20, AA@12];
    /// All ones where greater.
    F32v2cmpgt "f32v2cmpgt" Aux => compare::mask<FloatLt, FloatEq>(I64, Swapped)
        0x5800_0107 [AA@4, AA@20, AA@12]
        0x5808_0107 [AA@4, B@20, AA@12];
    /// All ones where greater or equal.
    F32v2cmpge "f32v2cmpge" Aux => compare::mask<FloatLe, FloatEq>(I64, Swapped)
        0x5800_0103 [AA@4, AA@20, AA@12]
        0x5808_0103 [AA@4, B@20, AA@12];
    /// Spreads unsigned integers evenly from -1/2 to 1/2.
    F32v2sufromui "f32v2sufromui" Aux => float::exact<FloatFromUniform>(I64)
        0x5200_4B00 [AA@4, AA@20];

    // Conversions
    /// Widens the low half.
    F16tof32 "f16tof32" Aux => convert::half_to_float(I32)
        0x5200_0400 [A@4, A@20];
    /// Widens two halves.
    F16v2tof32 "f16v2tof32" Aux => convert::half_to_float(I64)
        0x5200_1400 [AA@4, A@20];
    /// Narrows a float into both halves.
    F32tof16 "f32tof16" Aux => convert::float_to_half()
        0x5200_3500 [A@4, A@20];
    /// Narrows two floats.
    F32v2tof16 "f32v2tof16" Aux => convert::floats_to_halves(I32)
        0x5200_6700 [A@4, AA@20];
    /// Narrows four floats.
    F32v4tof16 "f32v4tof16" Aux => convert::floats_to_halves(I64)
        0x5200_6500 [AA@4, AAAA@20];
    /// Rounds to a whole number.
    F32int "f32int" Aux => convert::round()
        0x5100_0000 [A@16, A@20, U4@0];
    /// Rounds to a signed integer.
    F32toi32 "f32toi32" Aux => convert::float_to_integer<FloatToInt>(i32::MIN as f32)
        0x5200_4000 [A@4, A@20];
    /// Rounds to an unsigned integer.
    F32toui32 "f32toui32" Aux => convert::float_to_integer<FloatToUint>(0.0)
        0x5200_5000 [A@4, A@20];
    /// Converts a signed integer.
    F32fromi32 "f32fromi32" Aux => float::exact<FloatFromInt>(I32)
        0x5200_7000 [A@4, A@20];
    /// Converts an unsigned integer.
    F32fromui32 "f32fromui32" Aux => float::exact<FloatFromUint>(I32)
        0x5200_0000 [A@4, A@20];

    // Within a register
    /// The sum of two halves, as a float.
    F16v2sum "f16v2sum" Aux => accumulate::lateral_sum(I32)
        0x5200_4200 [A@4, A@20];
    /// The sum of the halves of each word, as two floats.
    F16v4sum "f16v4sum" Aux => accumulate::lateral_sum(I64)
        0x5200_4600 [AA@4, AA@20];
    /// The greater of two halves, in the lower half.
    F16v2maxc "f16v2maxc" Aux ?TwoNans => compare::lateral_max(I32)
        0x5200_6A00 [A@4, A@20];
    /// The greater half of each word.
    F16v4maxc "f16v4maxc" Aux ?TwoNans => compare::lateral_max(I64)
        0x5200_6E00 [A@4, AA@20];
    /// The class of each half, in a byte.
    F16v2class "f16v2class" Aux ?ClassCodes => compare::classify(F16, I32)
        0x5200_2A00 [A@4, A@20];
    /// The class of each half, in a byte.
    F16v4class "f16v4class" Aux ?ClassCodes => compare::classify(F16, I64)
        0x5200_2E00 [A@4, AA@20];
    /// The class of a float.
    F32class "f32class" Aux ?ClassCodes => compare::classify(F32, I32)
        0x5200_2900 [A@4, A@20];
    /// The class of each float, in a byte.
    F32v2class "f32v2class" Aux ?ClassCodes => compare::classify(F32, I64)
        0x5200_2F00 [A@4, AA@20];

    // Accumulators
    /// Accumulates four halves.
    F16v4acc "f16v4acc" Aux => accumulate::lanes(F16, 4, Term::Value)
        0x5900_8000 [AA@20];
    /// Accumulates the magnitudes of four halves.
    F16v4absacc "f16v4absacc" Aux => accumulate::lanes(F16, 4, Term::Magnitude)
        0x5900_8400 [AA@20];
    /// Accumulates eight halves.
    F16v8acc "f16v8acc" Aux => accumulate::lanes(F16, 8, Term::Value)
        0x5900_8100 [AAAA@20];
    /// Accumulates the magnitudes of eight halves.
    F16v8absacc "f16v8absacc" Aux => accumulate::lanes(F16, 8, Term::Magnitude)
        0x5900_8500 [AAAA@20];
    /// Accumulates the squares of eight halves.
    F16v8sqacc "f16v8sqacc" Aux => accumulate::lanes(F16, 8, Term::Square)
        0x5900_8900 [AAAA@20];
    /// Accumulates four floats.
    F32v4acc "f32v4acc" Aux => accumulate::lanes(F32, 4, Term::Value)
        0x5900_8200 [AAAA@20];
    /// Accumulates the magnitudes of four floats.
    F32v4absacc "f32v4absacc" Aux => accumulate::lanes(F32, 4, Term::Magnitude)
        0x5900_8600 [AAAA@20];
    /// Accumulates the squares of four floats.
    F32v4sqacc "f32v4sqacc" Aux => accumulate::lanes(F32, 4, Term::Square)
        0x5900_8A00 [AAAA@20];
    /// Accumulates the dot product of two halves with two more.
    F16v2cmac "f16v2cmac" Aux ?DotProduct => accumulate::products(F16, I32)
        0x5A00_0300 [A@20, A@12];
    /// Accumulates a dot product of two halves for each word.
    F16v4cmac "f16v4cmac" Aux ?DotProduct => accumulate::products(F16, I64)
        0x5A00_0200 [AA@20, AA@12];
    /// Accumulates a product.
    F32mac "f32mac" Aux => accumulate::products(F32, I32)
        0x5A00_0180 [A@20, A@12];
    /// Accumulates two products.
    F32v2mac "f32v2mac" Aux => accumulate::products(F32, I64)
        0x5A00_0080 [AA@20, AA@12];
    /// Accumulates the four products of an outer product.
    F32v2aop "f32v2aop" Aux => accumulate::outer_product()
        0x5A00_0C00 [AA@20, AA@12, U8@0];
    /// Gives the first two sums, and replaces them with `$TAS` times x, plus y.
    F32v2axpy "f32v2axpy" Aux => accumulate::axpy()
        0x5800_000B [AA@4, AA@12, AA@20];
    /// Gives the first four sums, and replaces them with x and y weighted by the halves of `$TAS`.
    F16v4mix "f16v4mix" Aux ?DotProduct => accumulate::mix()
        0x5800_000A [AA@4, AA@20, AA@12];
    /// Gives the first four sums as halves.
    F16v4gacc "f16v4gacc" Aux => accumulate::get()
        0x5000_0400 [AA@4];
    /// Shifts two accumulators out as halves, and two halves in.
    F16v2gina "f16v2gina" Aux ?FlagBits => accumulate::get_and_initialise(F16)
        0x5900_5000 [A@16, A@20, U12@0];
    /// Shifts two accumulators out, and two floats in.
    F32v2gina "f32v2gina" Aux ?FlagBits => accumulate::get_and_initialise(F32)
        0x5900_4000 [AA@16, AA@20, U12@0];
    /// Gives the next two accumulators unchanged, such as a column of a transposition.
    F16v4stacc "f16v4stacc" Aux => accumulate::sort()
        0x5100_0900 [AA@16, U8@0];
    /// Gives a column of a 4x4 transposition, and takes two rows of the next.
    F16v4istacc "f16v4istacc" Aux => accumulate::sort_with_input()
        0x5B00_0800 [AA@16, AA@12, AA@20, U6@0];

    // Matrix products and slim convolutions: results, input, partial sums and flags
    /// Loads a word of weights from `$CCCSLOAD`, and steps that.
    Ld64putcs "ld64putcs" Supervisor => matrix::load_weights(Pair)
        0x4100_C000 [U8@0];
    /// Loads two words of weights from interleaved memory at `$CCCSLOAD`, and steps that.
    Ld128putcs "ld128putcs" Supervisor => matrix::load_weights(Quad)
        0x4100_D000 [U8@0];
    /// A phase of an 8x16 product of halves, with float partial sums and results.
    F16v4sisoamp "f16v4sisoamp" Aux ?DotProduct ?FlagBits => matrix::amp(F16_SISO)
        0x5B00_0700 [AA@16, AA@12, AA@20, U6@0];
    /// A phase of an 8x16 product of halves, with float partial sums and half results.
    F16v4sihoamp "f16v4sihoamp" Aux ?DotProduct ?FlagBits ?OnIpu21 => matrix::amp(F16_SIHO)
        0x5B00_0500 [A@16, AA@12, AA@20, U6@0];
    /// A phase of an 8x16 product of halves, with half partial sums and results.
    F16v4hihoamp "f16v4hihoamp" Aux ?DotProduct ?FlagBits => matrix::amp(F16_HIHO)
        0x5B00_0100 [A@16, AA@12, A@20, U6@0];
    /// A phase of a 16x16 product of halves, with half partial sums and results.
    F16v4hihov4amp "f16v4hihov4amp" Aux ?DotProduct ?FlagBits => matrix::amp(F16_HIHO_V4)
        0x5B00_0740 [AA@16, AA@12, AA@20, U6@0];
    /// A phase of an 8x8 product of floats.
    F32sisoamp "f32sisoamp" Aux ?FlagBits => matrix::amp(F32_SISO)
        0x5B00_0F00 [AA@16, A@12, AA@20, U6@0];
    /// A phase of a 16x8 product of floats. `$TAS` holds the input for the second set.
    F32sisov2amp "f32sisov2amp" Aux ?FlagBits => matrix::amp(F32_SISO_V2)
        0x5B00_0F40 [AA@16, A@12, AA@20, U6@0];
    /// A phase of a 16x32 product of 8-bit floats, with half partial sums and results.
    F8v8hihov4amp "f8v8hihov4amp" Aux @Ipu21 ?DotProduct ?FlagBits => matrix::amp(F8_HIHO_V4)
        0x5B00_0940 [AA@16, AA@12, AA@20, U6@0];
    /// A step of two filters over halves, with float partial sums and results.
    F16v4sisoslic "f16v4sisoslic" Aux ?DotProduct ?FlagBits => matrix::slic(F16_SISO)
        0x5B00_0600 [AA@16, AA@12, AA@20, U6@0];
    /// A step of two filters over halves, with float partial sums and half results.
    F16v4sihoslic "f16v4sihoslic" Aux ?DotProduct ?FlagBits ?OnIpu21 => matrix::slic(F16_SIHO)
        0x5B00_0400 [A@16, AA@12, AA@20, U6@0];
    /// A step of two filters over halves, with half partial sums and results.
    F16v4hihoslic "f16v4hihoslic" Aux ?DotProduct ?FlagBits => matrix::slic(F16_HIHO)
        0x5B00_0000 [A@16, AA@12, A@20, U6@0];
    /// A step of four filters over halves, with half partial sums and results.
    F16v4hihov4slic "f16v4hihov4slic" Aux ?DotProduct ?FlagBits => matrix::slic(F16_HIHO_V4)
        0x5B00_0640 [AA@16, AA@12, AA@20, U6@0];
    /// Half a step of two filters over floats.
    F32sisoslic "f32sisoslic" Aux ?FlagBits => matrix::slic(F32_SISO)
        0x5B00_0E00 [AA@16, A@12, AA@20, U6@0];
    /// Half a step of four filters over floats. `$TAS` holds the input for the second two.
    F32sisov2slic "f32sisov2slic" Aux ?FlagBits => matrix::slic(F32_SISO_V2)
        0x5B00_0E40 [AA@16, A@12, AA@20, U6@0];
    /// A step of four filters over 8-bit floats, with half partial sums and results.
    F8v8hihov4slic "f8v8hihov4slic" Aux @Ipu21 ?DotProduct ?FlagBits => matrix::slic(F8_HIHO_V4)
        0x5B00_0A40 [AA@16, AA@12, AA@20, U6@0];

    // 8-bit floats
    /// Widens and scales the two low bytes.
    F8v2tof16 "f8v2tof16" Aux @Ipu21 ?TinyResults => quarter::to_halves(I32)
        0x5200_6C00 [A@4, A@20];
    /// Widens and scales four bytes.
    F8v4tof16 "f8v4tof16" Aux @Ipu21 ?TinyResults => quarter::to_halves(I64)
        0x5200_6800 [AA@4, A@20];
    /// Scales two halves, and narrows them into both halves of a word.
    F16v2tof8 "f16v2tof8" Aux @Ipu21 => quarter::from_halves(I32)
        0x5200_6D00 [A@4, A@20];
    /// Scales and narrows eight halves.
    F16v8tof8 "f16v8tof8" Aux @Ipu21 => quarter::from_halves(I64)
        0x5200_6600 [AA@4, AAAA@20];
    /// The class of each byte.
    F8v4class "f8v4class" Aux @Ipu21 ?ClassCodes => quarter::classify()
        0x5200_2B00 [A@4, A@20];

    // Random numbers
    /// 32 random bits.
    Urand32 "urand32" Aux => random::uniform(I32)
        0x5000_0000 [A@4];
    /// 64 random bits.
    Urand64 "urand64" Aux => random::uniform(I64)
        0x5000_0100 [AA@4];
    /// Two nearly normal halves.
    F16v2grand "f16v2grand" Aux => random::gaussian(I32)
        0x5000_0200 [A@4];
    /// Two nearly normal floats.
    F32v2grand "f32v2grand" Aux => random::gaussian(I64)
        0x5000_0300 [AA@4];
    /// Keeps each half with a given probability, or zeroes it.
    F16v4rmask "f16v4rmask" Aux => random::mask_halves()
        0x5800_050A [AA@4, AA@20, A@12];
    /// Keeps each float with a given probability, or zeroes it.
    F32v2rmask "f32v2rmask" Aux => random::mask_floats()
        0x5800_050B [AA@4, AA@20, A@12];

    // Words that have no mnemonic. Their operands are the words themselves.
    /// An instruction of the exchange, which is left to the host.
    Exchange ".long" Supervisor => control::request(Request::Exchange)
        0x0000_0000 [WORD@0];
    /// The same, with a second word.
    LongExchange ".long" Supervisor => control::request(Request::Exchange)
        0x0000_0000 [WORD@0, WORD@0];
    /// A word that is no instruction.
    Undefined ".long" Control => control::undefined()
        0x0000_0000 [WORD@0];
}
