//! Deterministic casts against ideal rounding.

use crate::floats;
use crate::reference::{
    DETERMINISTIC, Ideal, all_halves, hard_floats, random_format, same, values,
};
use half::f16;
use ipujit::library::Overflow;
use ipujit::{Array, CastOptions, Caster, ElementType, Format, Rounding, cast};

fn format(text: &str) -> Format {
    text.parse().unwrap()
}

fn check(format: Format, overflow: Overflow, inputs: &[Array]) {
    for rounding in DETERMINISTIC {
        let ideal = Ideal::new(format, rounding, overflow);
        let options = CastOptions { rounding, overflow, ..CastOptions::new(format) };
        for input in inputs {
            let output = cast(input, &options).unwrap().array;
            for (x, found) in floats(input).into_iter().zip(floats(&output)) {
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
    for _ in 0..150 {
        let format = random_format(&mut random);
        let mut inputs = hard_floats(format);
        random.shuffle(&mut inputs);
        inputs.truncate(4000);
        let halves: Vec<f16> = inputs.iter().map(|&x| f16::from_f32(x)).collect();
        let overflow = if random.bool() { Overflow::Nan } else { Overflow::Saturate };
        check(format, overflow, &[inputs.into(), halves.into()]);
    }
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
        let found = floats(
            &cast(&inputs, &CastOptions { rounding, overflow, ..CastOptions::new(format) })
                .unwrap()
                .array,
        );
        assert!(
            found.iter().zip(wanted).all(|(&found, wanted)| same(found, wanted)),
            "{inputs:?} gives {found:?}"
        );
    }
}

#[test]
fn a_nan_keeps_its_bits() {
    let inputs = [
        Array::from(vec![f32::from_bits(0xFF80_1234); 3]),
        Array::from(vec![f16::from_bits(0xFC01); 3]),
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
        let values = values(format);
        let fits = values.iter().all(|&value| f16::from_f64(value).to_f64() == value);
        let found =
            Caster::new(&CastOptions::new(format)).unwrap().output_type(ElementType::F16).unwrap();
        assert_eq!(found, if fits { ElementType::F16 } else { ElementType::F32 }, "{format:?}");
        assert_eq!(Some(&format.largest()), values.last());
    }
}

#[test]
fn impossible_casts_are_refused_with_their_cause() {
    let plain = CastOptions::new(format("1-4-3"));
    let biased = |bias| CastOptions::new(Format { bias, ..plain.format });
    let stochastic = CastOptions { rounding: Rounding::Stochastic, ..plain.clone() };
    let cases = [
        (CastOptions::new(format("1-8-7")), "at most 5 exponent bits"),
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
    assert!(
        cast(&[1f64], &plain)
            .unwrap_err()
            .to_string()
            .contains("holds float64; expected float16 or float32")
    );
    assert!("4-3".parse::<Format>().unwrap_err().to_string().contains("such as 1-4-3"));
}
