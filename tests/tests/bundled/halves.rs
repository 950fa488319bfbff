//! Conversions between half and float.

use crate::reference::{DETERMINISTIC, Ideal, all_halves, hard_floats, same};
use crate::{floats, stream};
use half::f16;
use ipujit::library::Overflow;
use ipujit::machine::FpControl;
use ipujit::{Array, Bindings, Format, Module, Rounding, RunOptions, Stream};

fn narrowing(mode: Rounding) -> Stream {
    stream(&format!("FloatToHalf<{}>", mode.name().to_uppercase()))
}

/// Every tie and its neighbours, and bit patterns from all over.
fn sample() -> Vec<f32> {
    let spread = (0..=u32::MAX).step_by(16_411).map(f32::from_bits);
    hard_floats(Format::new(5, 10)).into_iter().chain(spread).collect()
}

#[test]
fn every_half_widens_exactly() {
    let halves = all_halves();
    let output = stream("HalfToFloat").run(&[("in", (&halves).into())]).unwrap();
    for (half, found) in halves.into_iter().zip(floats(&output)) {
        assert_eq!(found.to_bits(), half.to_f32().to_bits(), "{:#06x}", half.to_bits());
    }
}

#[test]
fn floats_narrow_as_ieee_754_says() {
    let inputs = sample();
    for mode in DETERMINISTIC {
        let ideal = Ideal::new(Format::new(5, 10), mode, Overflow::Infinity);
        let output = narrowing(mode).run(&[("in", (&inputs).into())]).unwrap();
        for (&x, found) in inputs.iter().zip(floats(&output)) {
            let wanted = ideal.round(x.into(), 0);
            assert!(same(found.into(), wanted), "{x:e} gives {found:e}, not {wanted:e}, in {mode}");
        }
    }
}

#[test]
fn the_current_mode_is_nearest_even_whatever_is_asked_of_fp_ctl() {
    let entry = Module::bundled().entry("FloatToHalf<Current>").unwrap();
    let inputs = [("in", Array::from(hard_floats(Format::new(5, 10))))];
    let nearest = narrowing(Rounding::NearestEven).run(&inputs).unwrap();
    for bits in [0, 3 << 16, u32::MAX << 16] {
        let options = RunOptions { fp_control: FpControl::from_bits(bits), ..Default::default() };
        let mut current = Stream::new(&entry, Bindings::new(), options).unwrap();
        assert!(current.run(&inputs).unwrap() == nearest, "{bits:#x}");
    }
}

#[test]
fn any_length_converts() {
    let (mut narrow, mut widen) = (narrowing(Rounding::NearestEven), stream("HalfToFloat"));
    for length in (0..=17).chain([63, 64, 65, 383, 385]) {
        let inputs: Vec<f32> = (0..length).map(|index| index as f32 - 8.5).collect();
        let halves = narrow.run(&[("in", (&inputs).into())]).unwrap();
        assert_eq!(
            halves.to_vec::<f16>().unwrap(),
            inputs.iter().map(|&x| f16::from_f32(x)).collect::<Vec<_>>()
        );
        assert_eq!(floats(&widen.run(&[("in", halves)]).unwrap()), inputs);
    }
}

#[cfg(target_arch = "x86_64")]
mod f16c {
    use super::*;
    use std::arch::x86_64::*;

    #[target_feature(enable = "f16c")]
    fn convert<const MODE: i32>(inputs: &[f32]) -> Vec<f16> {
        inputs
            .iter()
            .map(|&x| f16::from_bits(_mm_cvtsi128_si32(_mm_cvtps_ph::<MODE>(_mm_set_ss(x))) as u16))
            .collect()
    }

    #[expect(unsafe_code)]
    fn check(inputs: &[f32]) {
        assert!(is_x86_feature_detected!("f16c"), "this test needs a CPU with F16C");
        type Conversion = unsafe fn(&[f32]) -> Vec<f16>;
        let modes: [(Rounding, Conversion); 4] = [
            (Rounding::NearestEven, convert::<_MM_FROUND_TO_NEAREST_INT>),
            (Rounding::TowardZero, convert::<_MM_FROUND_TO_ZERO>),
            (Rounding::Up, convert::<_MM_FROUND_TO_POS_INF>),
            (Rounding::Down, convert::<_MM_FROUND_TO_NEG_INF>),
        ];
        for (mode, convert) in modes {
            let output = narrowing(mode).run(&[("in", inputs.into())]).unwrap();
            // SAFETY: the CPU has F16C.
            let wanted = unsafe { convert(inputs) };
            for ((x, found), wanted) in inputs.iter().zip(output.iter::<f16>().unwrap()).zip(wanted)
            {
                let payload = if x.is_nan() { 0x1FF } else { 0 };
                assert_eq!(
                    found.to_bits() | payload,
                    wanted.to_bits() | payload,
                    "{x:e} in {mode}"
                );
            }
        }
    }

    #[test]
    fn a_sample_equals_the_instruction() {
        check(&sample());
    }

    #[test]
    #[ignore = "takes a minute in a release build"]
    fn all_floats_equal_the_instruction() {
        for block in 0..1 << 10 {
            check(&(0..1 << 22).map(|low| f32::from_bits(block << 22 | low)).collect::<Vec<_>>());
        }
    }
}
