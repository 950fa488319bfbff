//! Deterministic casts against ideal rounding.

use crate::reference::{
    DETERMINISTIC, Ideal, all_halves, codes, finite_codes, hard_floats, random_format,
    random_overflow, same, value_of,
};
use crate::{cast_twice, doubles, hard_inputs};
use half::f16;
use ipujit::library::Overflow;
use ipujit::run::Progress;
use ipujit::{Array, CastOptions, Caster, ElementType, Format, Rounding, cast};

fn format(text: &str) -> Format {
    text.parse().unwrap()
}

fn check(format: Format, overflow: Overflow, inputs: &[Array]) {
    for rounding in DETERMINISTIC {
        let ideal = Ideal::new(format, rounding, overflow);
        let options = CastOptions { rounding, overflow, ..CastOptions::new(format) };
        for input in inputs {
            let options =
                CastOptions { bfloat16: input.element() == ElementType::U16, ..options.clone() };
            let output = cast_twice(input, &options);
            for (x, found) in doubles(input).into_iter().zip(doubles(&output)) {
                let wanted = ideal.round(x, 0);
                assert!(
                    same(found, wanted),
                    "{} {x:e} gives {found:e}, not {wanted:e}: {options:?}",
                    input.element()
                );
            }
        }
    }
}

#[test]
fn common_formats_round_every_half_and_every_tie_once() {
    let names = ["1-4-3", "1-5-2", "1-5-10", "1-3-4", "1-2-1", "1-2-3", "1-3-2", "1-3-0"];
    for plain in names.map(format) {
        for format in [plain, Format { infinities: false, ..plain }] {
            check(format, Overflow::Saturate, &[all_halves().into(), hard_floats(format).into()]);
        }
    }
}

#[test]
fn any_format_rounds_once() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..80 {
        let format = random_format(&mut random);
        let overflow = random_overflow(&mut random, format);
        check(format, overflow, &hard_inputs(&mut random, format, 3001));
    }
}

#[test]
fn named_formats_round_once() {
    let mut random = fastrand::Rng::with_seed(5);
    for &(name, named) in Format::NAMED {
        assert_eq!((format(&name.to_uppercase()), named.to_string()), (named, name.to_owned()));
        check(named, CastOptions::new(named).overflow, &hard_inputs(&mut random, named, 10_001));
    }
    assert_eq!(format("e4m3fn"), format("float8_e4m3fn"));
    assert_eq!(format("e2m1fn"), format("float4_e2m1fn"));
}

#[test]
fn integers_round_once_and_give_floats() {
    let bfloat16 = CastOptions::new(format("bfloat16"));
    let round = |array: Array| cast(array, &bfloat16).unwrap().array.to_vec::<f32>().unwrap();
    // The nearest double to each of these is the tie.
    let (tie, above) = ((1i64 << 62) + (1 << 54), 2f32.powi(62) + 2f32.powi(55));
    assert_eq!(
        round(vec![tie, tie + 1, -tie - 1, i64::MIN, 0].into()),
        [2f32.powi(62), above, -above, -2f32.powi(63), 0.0]
    );
    assert_eq!(round(vec![u64::MAX, 2 * tie as u64 + 1].into()), [2f32.powi(64), 2.0 * above]);
    assert_eq!(round(vec![-257i16, 259].into()), [-256.0, 260.0]);
    assert_eq!(round(vec![u16::MAX].into()), [65536.0]);
    assert_eq!(round(vec![true, false].into()), [1.0, 0.0]);
}

#[test]
fn a_cast_in_place_gives_the_same() {
    let mut random = fastrand::Rng::with_seed(6);
    let options = CastOptions {
        rounding: Rounding::Stochastic,
        seed: Some(1),
        ..CastOptions::new(format("e4m3"))
    };
    let mut values: Vec<f32> = (0..70_001).map(|_| random.f32()).collect();
    let (expected, mut caster) = (cast(&values, &options).unwrap(), Caster::new(&options).unwrap());
    let bytes = bytemuck::cast_slice_mut(&mut values);
    caster.cast_in_place(ElementType::F32, bytes, Progress::ignore).unwrap();
    assert!(bytes == expected.array.bytes());
    let error = caster.cast_in_place(ElementType::U8, bytes, Progress::ignore).unwrap_err();
    assert!(error.to_string().contains("uint8 gives float32"), "{error}");
}

#[test]
fn the_edges_are_as_the_manual_says() {
    const INFINITY: f32 = f32::INFINITY;
    let plain = format("1-4-3");
    let (finite, flushed) =
        (Format { infinities: false, ..plain }, Format { denormals: false, ..plain });
    let cases = [
        (
            plain,
            "rn",
            "saturate",
            [247.9, 248.0, -INFINITY, -1e-9],
            [240.0, 240.0, -INFINITY, -0.0],
        ),
        (plain, "rn", "nan", [247.9, 248.0, INFINITY, 0.0], [240.0, f32::NAN, INFINITY, 0.0]),
        (plain, "rz", "nan", [255.9, 256.0, 0.0019, 1.99], [240.0, f32::NAN, 0.0, 1.875]),
        (plain, "rn", "inf", [247.9, 248.0, -1e9, 0.0], [240.0, INFINITY, -INFINITY, 0.0]),
        (plain, "ru", "inf", [241.0, -1e9, -INFINITY, 0.0], [INFINITY, -240.0, -INFINITY, 0.0]),
        (
            finite,
            "ru",
            "saturate",
            [INFINITY, 1e-45, -1e-45, 449.0],
            [480.0, 0.001953125, -0.0, 480.0],
        ),
        (
            flushed,
            "rn",
            "saturate",
            [0.0078125, 0.0079, 0.0156, 0.017],
            [0.0, 0.015625, 0.015625, 0.017578125],
        ),
    ];
    for (format, rounding, overflow, inputs, wanted) in cases {
        let (rounding, overflow) = (rounding.parse().unwrap(), overflow.parse().unwrap());
        let found = doubles(
            &cast(&inputs, &CastOptions { rounding, overflow, ..CastOptions::new(format) })
                .unwrap()
                .array,
        );
        assert!(
            found.iter().zip(wanted).all(|(&found, wanted)| same(found, wanted.into())),
            "{inputs:?} gives {found:?}"
        );
    }
}

#[test]
fn a_nan_keeps_its_bits() {
    let inputs = [
        Array::from(vec![f32::from_bits(0xFF80_1234); 3]),
        Array::from(vec![f16::from_bits(0xFC01); 3]),
        Array::from(vec![f64::from_bits(0xFFF0_0000_0000_0001); 3]),
    ];
    for rounding in Rounding::ALL {
        for input in &inputs {
            let options = CastOptions { rounding, ..CastOptions::new(format("1-4-3")) };
            assert_eq!(&cast(input, &options).unwrap().array, input);
        }
    }
}

#[test]
fn halves_stay_halves_if_the_format_fits() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..300 {
        let format = random_format(&mut random);
        let mut values = codes(format).into_iter().map(|code| value_of(format, code));
        let fits = format.mantissa_bits <= 10
            && values.all(|value| f16::from_f64(value).to_f64() == value);
        let found =
            Caster::new(&CastOptions::new(format)).unwrap().output_type(ElementType::F16).unwrap();
        assert_eq!(found, if fits { ElementType::F16 } else { ElementType::F32 }, "{format:?}");
        assert_eq!(format.largest(), value_of(format, finite_codes(format) - 1));
    }
}

#[test]
fn impossible_casts_are_refused_with_their_cause() {
    let plain = CastOptions::new(format("1-4-3"));
    let biased = |bias| CastOptions::new(Format { bias, ..plain.format });
    let stochastic = CastOptions { rounding: Rounding::Stochastic, ..plain.clone() };
    let cases = [
        (CastOptions::new(format("1-9-7")), "at most 8 exponent bits"),
        (CastOptions::new(Format { infinities: false, ..format("1-8-7") }), "a greater range"),
        (CastOptions::new(Format { infinities: true, ..format("e4m3fn") }), "no codes for inf"),
        (
            CastOptions { overflow: Overflow::Infinity, ..CastOptions::new(format("e4m3fn")) },
            "float8_e4m3fn has no infinity",
        ),
        (CastOptions { bfloat16: true, ..plain.clone() }, "holds float32; expected uint16"),
        (CastOptions::new(format("1-4294967295-11")), "too wide"),
        (CastOptions::new(format("1-1-0")), "no finite value but zero"),
        (biased(128), "expected a bias from -113 to 127"),
        (biased(i32::MIN), "expected a bias from -113 to 127"),
        (CastOptions { random_bits: Some(4), ..plain.clone() }, "but the mode is rn"),
        (CastOptions { random_bits: Some(0), ..stochastic }, "expected 1 to 24"),
    ];
    for (options, expected) in cases {
        let message = cast(&[1f32], &options).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert!("4-3".parse::<Format>().unwrap_err().to_string().contains("such as 1-4-3"));
}
