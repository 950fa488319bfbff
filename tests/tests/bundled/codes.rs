//! Encoding and decoding, against the definition of a code and against `cast`.

use crate::reference::{codes, finite_codes, random_format, random_overflow, same, value_of};
use crate::{cast_twice, doubles, hard_inputs};
use ipujit::array::{NanCode, Overflow};
use ipujit::library::Conversion;
use ipujit::{Array, CastOptions, ElementType, Format, Rounding, cast, decode, encode};

fn formats(random: &mut fastrand::Rng) -> Vec<Format> {
    let named = Format::NAMED.iter().map(|&(_, format)| format);
    named.chain(std::iter::repeat_with(|| random_format(random)).take(50)).collect()
}

fn has_nan(format: Format) -> bool {
    format.infinities && format.mantissa_bits > 0
        || matches!(format.nan, NanCode::Greatest | NanCode::NegativeZero)
}

/// What a code with its sign stands for.
fn meaning(format: Format, code: u32) -> f64 {
    let sign = 1 << (format.code_bits() - 1);
    let size = match (code & !sign).checked_sub(finite_codes(format)) {
        Some(0) if format.infinities => f64::INFINITY,
        None if code != sign || format.nan != NanCode::NegativeZero => {
            value_of(format, code & !sign)
        }
        _ => f64::NAN,
    };
    size.copysign(if code & sign == 0 { 1.0 } else { -1.0 })
}

fn array_of(format: Format, codes: &[u32]) -> Array<'static> {
    let size = format.code_type().size();
    let bytes: Vec<u8> =
        codes.iter().flat_map(|code| code.to_le_bytes()[..size].to_vec()).collect();
    Array::from_bytes(format.code_type(), codes.len(), bytes).unwrap()
}

fn words(codes: &Array) -> Vec<u32> {
    let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
    codes.bytes().chunks(codes.element().size()).map(word).collect()
}

#[test]
fn each_code_decodes_to_its_value() {
    for format in formats(&mut fastrand::Rng::with_seed(7)) {
        let (sign, past) = (1 << (format.code_bits() - 1), finite_codes(format));
        let sizes = codes(format).into_iter().chain([past, past + 1, sign - 1]);
        let codes: Vec<u32> =
            sizes.filter(|&code| code < sign).flat_map(|code| [code, code | sign]).collect();
        let values = decode(array_of(format, &codes), format).unwrap();
        for (code, found) in codes.into_iter().zip(doubles(&values)) {
            assert!(same(found, meaning(format, code)), "{code:#x} gives {found:e}: {format:?}");
        }
    }
}

#[test]
fn codes_stand_for_what_a_cast_gives() {
    let mut random = fastrand::Rng::with_seed(8);
    for format in formats(&mut random) {
        let overflow = match random_overflow(&mut random, format) {
            Overflow::Nan if !has_nan(format) => Overflow::Saturate,
            any => any,
        };
        for input in hard_inputs(&mut random, format, 2003) {
            let (element, refuses_nan) =
                (input.element(), !has_nan(format) && format.nan != NanCode::Absent);
            let pairs = input.bytes().chunks(element.size()).zip(doubles(&input));
            let kept = pairs.filter(|(_, x)| !(refuses_nan && x.is_nan()));
            let bytes: Vec<u8> = kept.flat_map(|(bytes, _)| bytes).copied().collect();
            let input = Array::from_bytes(element, bytes.len() / element.size(), bytes).unwrap();
            for rounding in [Rounding::NearestEven, random.choice(Rounding::ALL).unwrap()] {
                let options = CastOptions {
                    rounding,
                    overflow,
                    seed: Some(1),
                    bfloat16: element == ElementType::U16,
                    ..CastOptions::new(format)
                };
                let values = doubles(&cast(&input, &options).unwrap().array);
                let encoding = CastOptions { conversion: Conversion::Encode, ..options.clone() };
                let codes = cast_twice(&input, &encoding);
                assert_eq!((codes.element(), codes.len()), (format.code_type(), input.len()));
                for (code, wanted) in words(&codes).into_iter().zip(values) {
                    let found = meaning(format, code);
                    let is_the_nan = format.nan == NanCode::NegativeZero && wanted.is_nan();
                    let is_denormal = (1..1 << format.mantissa_bits)
                        .contains(&(code % (1 << (format.code_bits() - 1))));
                    assert!(
                        (same(found, wanted) || is_the_nan && found.is_nan())
                            && (format.denormals || !is_denormal),
                        "{element} {wanted:e} has the code {code:#x}: {options:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn what_has_no_code_is_refused_with_its_place() {
    let finite = CastOptions::new(Format { infinities: false, ..Format::new(4, 3) });
    let mut values = vec![1f32; 50_000];
    values[40_000] = f32::NAN;
    let toward_zero = CastOptions { rounding: Rounding::TowardZero, ..finite.clone() };
    let fp4 = "e2m1fn".parse().unwrap();
    let errors = [
        (encode(&values, &finite).err(), "element 40000 of `in` is NaN"),
        (encode(&values, &toward_zero).err(), "element 40000 of `in` is NaN"),
        (
            encode(&[1f32], &CastOptions { overflow: Overflow::Nan, ..finite }).err(),
            "no code for NaN",
        ),
        (decode(&[15u8, 16], fp4).err(), "element 1 of `in` is 16; expected a code of 4 bits"),
        (decode(&[1u16], fp4).err(), "holds uint16; expected uint8"),
    ];
    for (error, expected) in errors {
        let message = error.unwrap().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
