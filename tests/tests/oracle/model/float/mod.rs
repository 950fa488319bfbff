//! Floating point, the accumulators and the random generator.
//!
//! Page numbers are those of the IPU21 manual, unless they say IPU2.

mod accumulator;
mod arithmetic;
mod comparison;
mod conversion;
mod dot_product;
mod encoding;
mod format;
mod function;
mod matrix;
mod random;
mod samples;
mod unit;

use super::{Exception, Instruction, Outcome, State};
use format::Format;
use unit::Unit;

pub use samples::{enrich, immediate};

/// Runs an instruction whose mnemonic starts with `f` or `urand`, on a worker. It leaves `pc` alone.
pub fn execute(state: &mut State, instruction: &Instruction) -> Outcome {
    let name = Name::parse(instruction.mnemonic, state);
    let mut unit = Unit::new(state, name, &instruction.operands);
    match name.operation {
        "add" => arithmetic::lanewise(&mut unit, |x, y| x + y),
        "sub" => arithmetic::lanewise(&mut unit, |x, y| x - y),
        "mul" => arithmetic::lanewise(&mut unit, |x, y| x * y),
        "absadd" => arithmetic::lanewise(&mut unit, |x, y| x.abs() + y.abs()),
        "div" => arithmetic::divide(&mut unit),
        "sum" => arithmetic::sum_pairs(&mut unit),

        "cmpeq" => comparison::compare(&mut unit, f64::eq),
        "cmpne" => comparison::compare(&mut unit, f64::ne),
        "cmplt" => comparison::compare(&mut unit, f64::lt),
        "cmple" => comparison::compare(&mut unit, f64::le),
        "cmpgt" => comparison::compare(&mut unit, f64::gt),
        "cmpge" => comparison::compare(&mut unit, f64::ge),
        "min" => comparison::select(&mut unit, comparison::lesser),
        "max" => comparison::select(&mut unit, comparison::greater),
        "absmax" => comparison::select(&mut unit, |x, y| comparison::greater(x.abs(), y.abs())),
        "maxc" => comparison::greater_of_pairs(&mut unit),
        "clamp" => comparison::clamp(&mut unit),
        "class" => comparison::classify(&mut unit),

        "tof32" => conversion::to_single(&mut unit),
        "tof16" if name.format == Format::Single => conversion::single_to_half(&mut unit),
        "tof16" => conversion::quarter_to_half(&mut unit),
        "tof8" => conversion::to_quarter(&mut unit),
        "toi32" => conversion::to_integer(&mut unit, i32::MIN.into()),
        "toui32" => conversion::to_integer(&mut unit, 0.0),
        "fromi32" => conversion::from_integer(&mut unit, |word| word.cast_signed().into()),
        "fromui32" => conversion::from_integer(&mut unit, f64::from),
        "sufromui" => conversion::to_symmetric_uniform(&mut unit),
        "int" => conversion::to_integral(&mut unit),

        "acc" => accumulator::accumulate(&mut unit, |sum, x| sum + x),
        // The accumulator loses its sign too (pages 171 and 412).
        "absacc" => accumulator::accumulate(&mut unit, |sum, x| sum.abs() + x.abs()),
        "sqacc" => accumulator::accumulate(&mut unit, |sum, x| sum + Format::Single.round(x * x)),
        "mac" => accumulator::multiply_accumulate(&mut unit),
        "aop" => accumulator::outer_product(&mut unit),
        "axpy" => accumulator::scale_and_add(&mut unit),
        "cmac" => accumulator::accumulate_pairs(&mut unit),
        "mix" => accumulator::mix(&mut unit),
        "gacc" => accumulator::get(&mut unit),
        "gina" => accumulator::get_and_initialise(&mut unit)?,
        "stacc" => accumulator::shuffle_out(&mut unit),
        "istacc" => accumulator::shuffle_in(&mut unit),

        "urand32" | "urand64" => random::uniform(&mut unit),
        "grand" => random::gaussian(&mut unit),
        "rmask" => random::mask(&mut unit),

        _ if name.is_matrix() => matrix::step(&mut unit)?,
        _ => function::apply(&mut unit).ok_or(Exception::NoModel)?,
    }
    unit.retire()
}

/// The parts of a mnemonic (page 90).
#[derive(Clone, Copy)]
struct Name {
    format: Format,
    lanes: usize,
    operation: &'static str,
}

impl Name {
    fn parse(mnemonic: &'static str, state: &State) -> Name {
        let prefixes =
            [("f32", Format::Single), ("f16", Format::Half), ("f8", Format::of_registers(state))];
        let (format, rest) = prefixes
            .into_iter()
            .find_map(|(prefix, format)| Some((format, mnemonic.strip_prefix(prefix)?)))
            .unwrap_or((Format::Single, mnemonic));
        let (lanes, operation) = [("v2", 2), ("v4", 4), ("v8", 8)]
            .into_iter()
            .find_map(|(prefix, lanes)| Some((lanes, rest.strip_prefix(prefix)?)))
            .unwrap_or((1, rest));
        Name { format, lanes, operation }
    }

    fn is_matrix(self) -> bool {
        self.operation.ends_with("amp") && self.operation != "clamp" || self.is_slic()
    }

    fn is_slic(self) -> bool {
        self.operation.ends_with("slic")
    }
}
