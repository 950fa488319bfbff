//! One instruction on its way through the floating-point unit.

use super::format::Format;
use super::{Name, random};
use crate::model::{ESR, Exception, INV, Latitude, NANOO, OFLO, Operand, Outcome, Place, State};
use std::rc::Rc;

/// Results wait here until `retire`, so `state` keeps the values that the instruction began with.
pub struct Unit<'a> {
    pub state: &'a mut State,
    pub name: Name,
    pub operands: &'a [Operand],
    /// The words for the first operand.
    pub result: Vec<u32>,
    pub accumulators: [u32; 32],
    pub tas: u32,
    raised: u32,
    latitudes: Vec<Latitude>,
}

/// The least and the greatest result that the manual allows. -0 lies below +0.
#[derive(Clone, Copy)]
pub struct Bounds(pub f64, pub f64);

impl Bounds {
    pub fn exactly(x: f64) -> Bounds {
        Bounds(x, x)
    }

    /// Applies a function that never decreases.
    pub fn map(self, function: impl Fn(f64) -> f64) -> Bounds {
        Bounds(function(self.0), function(self.1))
    }
}

impl<'a> Unit<'a> {
    pub fn new(state: &'a mut State, name: Name, operands: &'a [Operand]) -> Unit<'a> {
        let (accumulators, tas) = (state.accumulators, state.tas);
        let (result, latitudes) = (Vec::new(), Vec::new());
        Unit { state, name, operands, result, accumulators, tas, raised: 0, latitudes }
    }

    /// A trap drops the results, but the flags and the generator have changed already (page 91).
    /// Only the overflow of `f32div` is imprecise, and so lets its result through (page 425).
    pub fn retire(self) -> Outcome {
        self.state.fp_sts |= self.raised;
        let trapped = self.raised & self.state.fp_ctl;
        if trapped == 0 || (self.name.operation == "div" && trapped == OFLO) {
            if !self.result.is_empty() {
                self.state.write(self.operands[0], &self.result);
            }
            self.state.accumulators = self.accumulators;
            self.state.tas = self.tas;
            self.state.latitudes.extend(self.latitudes);
        }
        if trapped == 0 { Ok(()) } else { Err(Exception::FloatingPoint(trapped)) }
    }

    pub fn raise_if(&mut self, condition: bool, flags: u32) {
        if condition {
            self.raised |= flags;
        }
    }

    /// The first word of an operand.
    pub fn word(&self, operand: usize) -> u32 {
        self.state.read(self.operands[operand])
    }

    pub fn codes_as(&self, operand: usize, format: Format, lanes: usize) -> Vec<u32> {
        let word = |index| self.state.word(self.operands[operand], index as u8);
        (0..lanes).map(|lane| format.lane(lane, word)).collect()
    }

    /// The lanes of an operand that has the shape in the mnemonic.
    pub fn codes(&self, operand: usize) -> Vec<u32> {
        self.codes_as(operand, self.name.format, self.name.lanes)
    }

    /// An input of arithmetic, to which a half infinity is a signalling NaN (page 57).
    pub fn input(&mut self, format: Format, code: u32) -> f64 {
        let x = format.decode(code);
        let invalid = format.is_signalling(code) || (format == Format::Half && x.is_infinite());
        self.raise_if(invalid, INV);
        if invalid { f64::NAN } else { x }
    }

    pub fn inputs_as(&mut self, operand: usize, format: Format, lanes: usize) -> Vec<f64> {
        let codes = self.codes_as(operand, format, lanes);
        codes.into_iter().map(|code| self.input(format, code)).collect()
    }

    pub fn inputs(&mut self, operand: usize) -> Vec<f64> {
        self.inputs_as(operand, self.name.format, self.name.lanes)
    }

    /// Applies an operation, which is invalid if it makes a NaN out of two numbers.
    pub fn checked(&mut self, x: f64, y: f64, operation: impl Fn(f64, f64) -> f64) -> f64 {
        let z = operation(x, y);
        self.raise_if(z.is_nan() && !x.is_nan() && !y.is_nan(), INV);
        z
    }

    /// Rounds to single precision. An infinity overflows only if rounding made it.
    pub fn narrow_to_single(&mut self, x: f64) -> f64 {
        let rounded = Format::Single.round(x);
        self.raise_if(x.is_finite() && rounded.is_infinite(), OFLO);
        rounded
    }

    /// What stands for a half or a quarter that is too large.
    pub fn saturated(&self, format: Format, x: f64) -> f64 {
        if self.state.fp_ctl & NANOO == 0 { format.largest().copysign(x) } else { f64::NAN }
    }

    /// Rounds to a half or a quarter, to nearest even. Neither has room for an infinity (page 57).
    pub fn narrow(&mut self, format: Format, x: f64) -> f64 {
        let rounded = format.nearest(x);
        if x.is_infinite() {
            self.raised |= INV;
            f64::NAN
        } else if rounded.abs() > format.largest() {
            self.raised |= OFLO;
            self.raise_if(self.state.fp_ctl & NANOO != 0, INV);
            self.saturated(format, x)
        } else {
            rounded
        }
    }

    pub fn write_nearest(&mut self, format: Format, values: &[f64]) {
        let narrowed: Vec<f64> = values.iter().map(|&x| self.narrow(format, x)).collect();
        self.write(format, &narrowed);
    }

    /// Writes halves or quarters as `$FP_CTL.ESR` says. Noise is added to a value that has been
    /// rounded to single precision (page 77), and is drawn whatever the values are.
    pub fn write_rounded(&mut self, format: Format, values: &[f64]) {
        let mut values = values.to_vec();
        if self.state.fp_ctl & ESR != 0 {
            let draw = random::draw(&mut self.state.generator);
            let source = if format.is_quarter() { Format::Half } else { Format::Single };
            for (lane, x) in values.iter_mut().enumerate() {
                let noise = random::noise(draw, format, lane);
                *x = format.round_with_noise(Format::Single.round(*x), source, noise);
            }
        }
        self.write_nearest(format, &values);
    }

    /// Writes values that the format holds exactly.
    pub fn write(&mut self, format: Format, values: &[f64]) {
        self.write_codes(format.width(), values.iter().map(|&x| format.encode(x)));
    }

    /// Packs lanes of `width` bits. The rest of the last word is zero.
    pub fn write_codes(&mut self, width: usize, codes: impl IntoIterator<Item = u32>) {
        let codes: Vec<u32> = codes.into_iter().collect();
        let pack = |lanes: &[u32]| {
            lanes.iter().enumerate().map(|(lane, code)| code << (lane * width)).sum()
        };
        self.result = codes.chunks(32 / width).map(pack).collect();
    }

    /// Lets one lane of a word be any value within the bounds.
    pub fn allow(&mut self, place: Place, format: Format, lane: usize, Bounds(low, high): Bounds) {
        if format.encode(low) == format.encode(high) {
            return;
        }
        let accepts = move |word| {
            let code = format.lane(lane, |_| word);
            let x = format.decode(code);
            format.encode(x) == code && low.total_cmp(&x).is_le() && x.total_cmp(&high).is_le()
        };
        let mask = format.lane_mask() << (lane * format.width());
        self.latitudes.push(Latitude { place, mask, accepts: Rc::new(accepts) });
    }

    /// An accumulator as a number. A signalling NaN there raises nothing (page 413).
    pub fn accumulator(&self, index: usize) -> f64 {
        Format::Single.decode(self.state.accumulators[index])
    }

    /// Overflow and the difference of infinities raise nothing on the way in (page 410).
    pub fn set_accumulator(&mut self, index: usize, unrounded: Bounds) {
        let bounds = unrounded.map(|x| Format::Single.round(x));
        self.accumulators[index] = Format::Single.encode(bounds.0);
        self.allow(Place::Accumulator(index as u8), Format::Single, 0, bounds);
    }

    /// Accumulators on their way to registers. An infinity counts as an overflow (page 410).
    pub fn read_out(&mut self, indices: &[usize]) -> Vec<f64> {
        let values: Vec<f64> = indices.iter().map(|&index| self.accumulator(index)).collect();
        self.raise_if(values.iter().any(|x| x.is_infinite()), OFLO);
        values
    }

    /// Writes accumulators to the destination, as singles or as halves that follow `$FP_CTL.ESR`.
    pub fn write_accumulators(&mut self, format: Format, indices: &[usize]) {
        let values = self.read_out(indices);
        match format {
            Format::Single => self.write(format, &values),
            _ => self.write_rounded(format, &values),
        }
    }

    /// The manual gives only the most that a long instruction takes, and 1 as the least (page 403).
    pub fn take_up_to(&mut self, slots: u32) {
        self.state.issue_slots = slots;
        self.state.tolerate(Place::IssueSlots, !0, move |taken| (1..=slots).contains(&taken));
    }
}
