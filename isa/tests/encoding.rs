//! Words and instructions.

use fastrand::Rng;
use ipujit_isa::{Arch, Bundle, DecodeError, Form, Instruction, Opcode};

const BUNDLED: u32 = 1 << 31;

fn forms() -> Vec<(Opcode, &'static Form)> {
    let forms = |&opcode: &Opcode| opcode.row().forms.iter().map(move |form| (opcode, form));
    Opcode::ALL.iter().flat_map(forms).collect()
}

fn text(word: u32) -> Result<String, DecodeError> {
    Instruction::decode(Arch::Ipu21, word).map(|instruction| instruction.to_string())
}

#[test]
fn no_word_matches_two_forms() {
    let forms = forms();
    assert_eq!(forms.len(), 360);
    for (index, (opcode, form)) in forms.iter().enumerate() {
        for (other_opcode, other) in &forms[..index] {
            let telling = (form.fixed ^ other.fixed) & form.mask() & other.mask();
            assert_ne!(telling, 0, "{opcode:?} and {other_opcode:?}");
        }
    }
}

#[test]
fn fields_lie_apart_and_below_the_major_opcode() {
    for (opcode, form) in forms() {
        let mut used = form.fixed | 0xFF00_0000;
        for field in form.fields {
            assert_eq!(field.mask().count_ones(), field.width(), "{opcode:?}");
            assert_eq!(used & field.mask(), 0, "{opcode:?}");
            used |= field.mask();
        }
        assert_eq!(form.fixed & BUNDLED, 0, "{opcode:?}");
    }
}

/// Fields are decoded one by one, so this covers all that the decoder does with a form's words.
#[test]
fn every_value_of_every_field_decodes_and_encodes_again() {
    for (opcode, form) in forms() {
        for field in form.fields {
            let run = u32::from(field.class.main.max(field.class.aux).max(1));
            let (mask, mut bits) = (field.mask(), 0u32);
            // The widest fields are plain numbers, and a prime step serves.
            let step = if field.width() > 12 { 61 << mask.trailing_zeros() } else { 1 };
            while let Some(next) = (bits | !mask).checked_add(step).map(|next| next & mask) {
                bits = next;
                let word = form.fixed | bits;
                let is_aligned = (bits >> mask.trailing_zeros()).is_multiple_of(run);
                let expected =
                    if is_aligned { Ok((opcode, word)) } else { Err(DecodeError::Registers) };
                let decoded = Instruction::decode(Arch::Ipu21, word);
                assert_eq!(decoded.map(|it| (it.opcode(), it.encode())), expected, "{word:#x}");
            }
        }
    }
}

#[test]
fn any_bytes_decode_to_themselves_or_to_an_error() {
    let (mut rng, forms, mut decoded) = (Rng::with_seed(1), forms(), [0; 2]);
    for _ in 0..200_000 {
        let words = [(); 2].map(|()| {
            let form = forms[rng.usize(..forms.len())].1;
            if rng.u8(..4) == 0 { rng.u32(..) } else { form.fixed | rng.u32(..) & !form.mask() }
        });
        let bytes = words.map(u32::to_le_bytes).concat();
        let length = if rng.u8(..16) == 0 { rng.usize(..8) } else { 8 };
        if let Ok(bundle) = Bundle::decode(Arch::Ipu21, &bytes[..length]) {
            let count = bundle.size() as usize / 4;
            assert_eq!(bundle.words().collect::<Vec<_>>(), words[..count], "{bundle}");
            decoded[count - 1] += 1;
        }
    }
    assert!(decoded.iter().all(|&count| count > 1000), "{decoded:?}");
}

/// All 2^32 words, which takes minutes.
#[test]
#[ignore = "slow"]
fn every_word_decodes_to_itself_or_to_an_error() {
    for word in 0..=u32::MAX {
        if let Ok(instruction) = Instruction::decode(Arch::Ipu21, word) {
            assert_eq!(instruction.encode(), word & !BUNDLED);
        }
    }
}

/// The vendor's assembler and disassembler pair these words and instructions.
#[test]
fn known_words() {
    for (word, expected) in [
        (0x4420_3011, "add $m1, $m2, $m3"),
        (0x4440_5632, "sub $m3, $m5, $m4"),
        (0x5F20_F060, "st64 $a6:7, $m2, $m15, 0"),
        (0x5F20_F0E0, "st64 $a14:15, $m2, $m15, 0"),
        (0x4D00_0885, "ld128 $a8:11, $m0, $m0, $m0"),
        (0x5644_2800, "ld2xst64pace $a4:7, $a0:1, $m2:3+=, $m4, 0"),
        (0x58E0_E003, "f32v2add $a0:1, $a14:15, $a14:15"),
        (0x1AF0_0000, "setzi $a15, 0"),
        (0x19E0_0000, "nop"),
    ] {
        assert_eq!(text(word).as_deref(), Ok(expected));
        assert_eq!(text(word | BUNDLED).as_deref(), Ok(expected));
    }
    for misaligned in [0x5F20_F070, 0x4D00_0825, 0x5646_2800] {
        assert_eq!(text(misaligned), Err(DecodeError::Registers));
    }
}

#[test]
fn immediates_are_split_scaled_and_extended() {
    for (word, expected) in [
        (0x5E2B_FA1C, "st32 $a1, $m2, $m15, 0xabc"),
        (0x5C2E_301F, "st32step $a1, $m2, $m3+=, -2"),
        (0x141A_2BCD, "run $m1, $m2, 0xabcd"),
        (0x5644_2A05, "ld2xst64pace $a4:7, $a0:1, $m2:3+=, $m4, 37"),
        (0x2212_FFFF, "add $m2, $m1, -1"),
        (0x4212_CABC, "or $m2, $m1, 0xabc00000"),
        (0x1319_3001, "brnzdec $m1, 0x4c004"),
    ] {
        assert_eq!(text(word).as_deref(), Ok(expected));
    }
}

#[test]
fn a_small_number_has_a_signed_form_too() {
    let signed =
        |word| Instruction::decode(Arch::Ipu2, word).unwrap().with_signed_immediate().encode();
    assert_eq!(
        [0x2012_0005, 0x2012_8000, 0x2212_0005].map(signed),
        [0x2212_0005, 0x2012_8000, 0x2212_0005]
    );
    for (_, form) in forms().into_iter().filter(|(opcode, _)| opcode.row().since == Arch::Ipu2) {
        assert_eq!(text(signed(form.fixed)), text(form.fixed));
    }
}

#[test]
fn a_bundle_is_a_main_and_an_aux_word_that_both_have_the_bit() {
    let decode = |words: [u32; 2]| {
        let bundle = Bundle::decode(Arch::Ipu2, &words.map(u32::to_le_bytes).concat());
        bundle.map(|bundle| bundle.to_string())
    };
    let (main, aux, exit) = (0x99E0_0000, 0x9AD0_0000, 0xC3F0_4000);
    assert_eq!(decode([main, aux]).as_deref(), Ok("{ nop; fnop }"));
    assert_eq!(decode([main - BUNDLED, aux]).as_deref(), Ok("nop"));
    assert_eq!(decode([0xF000_0001, 2]).as_deref(), Ok(".long 0xf0000001, 0x00000002"));
    for words in [[main, aux - BUNDLED], [main, main], [aux, main], [exit, aux], [main, BUNDLED]] {
        assert_eq!(decode(words), Err(DecodeError::Unpaired));
    }
}
