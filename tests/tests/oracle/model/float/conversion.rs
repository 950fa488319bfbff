//! Conversions (pages 126 to 142). `$FP_CTL.RND` is always "to nearest even" (pages 32 and 59).

use super::format::{Format, scale, two_to};
use super::unit::Unit;
use crate::model::INV;

/// An infinity stays one.
pub fn to_single(unit: &mut Unit) {
    let codes = unit.codes(1);
    unit.raise_if(codes.iter().any(|&code| Format::Half.is_signalling(code)), INV);
    let values: Vec<f64> = codes.iter().map(|&code| Format::Half.decode(code)).collect();
    unit.write(Format::Single, &values);
}

pub fn single_to_half(unit: &mut Unit) {
    let values = unit.inputs(1);
    unit.write_rounded(Format::Half, &values);
    fill_word(unit, Format::Half);
}

pub fn to_quarter(unit: &mut Unit) {
    let (format, values) = (Format::of_registers(unit.state), scaled_inputs(unit));
    unit.write_rounded(format, &values);
    fill_word(unit, format);
}

/// A magnitude between 2^-25 and 2^-24 rounds up, as in the pseudo-code (page 141). The prose
/// (page 63) would make it zero.
pub fn quarter_to_half(unit: &mut Unit) {
    let values = scaled_inputs(unit);
    unit.write_nearest(Format::Half, &values);
}

/// Both directions multiply by the scale.
fn scaled_inputs(unit: &mut Unit) -> Vec<f64> {
    let factor = scale(unit.state);
    unit.inputs(1).iter().map(|x| x * factor).collect()
}

/// A result of 16 bits goes to both halves of its register.
fn fill_word(unit: &mut Unit, format: Format) {
    if unit.name.lanes * format.width() == 16 {
        unit.result[0] *= 0x1_0001;
    }
}

/// Whatever the 32-bit type that starts at `least` cannot hold becomes `least`.
pub fn to_integer(unit: &mut Unit, least: f64) {
    let whole = unit.inputs(1)[0].round_ties_even();
    let fits = (least..least + two_to(32)).contains(&whole);
    unit.raise_if(!fits, INV);
    unit.result = vec![if fits { whole } else { least } as i64 as u32];
}

pub fn from_integer(unit: &mut Unit, value: fn(u32) -> f64) {
    unit.write(Format::Single, &[Format::Single.round(value(unit.word(1)))]);
}

/// Each integer stands for the middle of one of the equal parts of the range from -1/2 to 1/2.
pub fn to_symmetric_uniform(unit: &mut Unit) {
    let format = unit.name.format;
    let parts = f64::from(format.lane_mask()) + 1.0;
    let middle = |&integer: &u32| format.round((f64::from(integer) + 0.5) / parts - 0.5);
    let values: Vec<f64> = unit.codes(1).iter().map(middle).collect();
    unit.write(format, &values);
}

/// The modes are on page 403.
pub fn to_integral(unit: &mut Unit) {
    let x = unit.inputs(1)[0];
    let whole = match unit.word(2) & 7 {
        1 => x.ceil(),
        2 => x.floor(),
        3 => x.trunc(),
        4 => x.round(),
        _ => x.round_ties_even(),
    };
    unit.write(Format::Single, &[whole]);
}
