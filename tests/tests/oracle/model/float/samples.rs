//! Random states that reach the rare paths.

use super::encoding::{GinaFlags, MatrixFlags};
use super::format::{Format, scale, two_to};
use super::matrix::Shape;
use super::{Name, random};
use crate::model::{Arch, Instruction, Operand, State};
use fastrand::Rng;

/// Values at which some instruction changes its behaviour, beside the limits of each format.
const LANDMARKS: &[f64] = &[
    0.5,
    1.0,
    1.5,
    2.5,
    // Where exponentials overflow, leave the normal range, or round to zero.
    9.704,
    11.09,
    16.0,
    17.33,
    24.0,
    25.0,
    87.336_544,
    88.722_839,
    126.0,
    128.0,
    // Where the sigmoid is cut off.
    18.0,
    104.0,
    // Where singles run out of fractions, and integers run out of bits.
    8_388_608.0,
    16_777_216.0,
    2_147_483_648.0,
    4_294_967_296.0,
];

/// An immediate that is worth trying with this mnemonic. `None` leaves the choice to chance.
pub fn immediate(rng: &mut Rng, mnemonic: &'static str) -> Option<u32> {
    let name = Name::parse(mnemonic, &State::new(Arch::default()));
    let known_bits = match name.operation {
        "gina" => GinaFlags::BITS,
        _ if name.is_matrix() => MatrixFlags::bits(name.format == Format::Single),
        _ => return None,
    };
    Some(rng.u32(..) & known_bits)
}

/// Puts telling values in the `$a` registers, accumulators, weights, `$TAS` and generator of a
/// random state, to suit its `fp_nfmt` and `fp_scl`.
pub fn enrich(rng: &mut Rng, state: &mut State, instruction: &Instruction) {
    let name = Name::parse(instruction.mnemonic, state);
    let (format, operands) = (name.format, &instruction.operands[..]);
    let mut sampler = Sampler::new(rng);
    if sampler.one_in(3) {
        // With zero in the second word, the first word is the first output.
        state.generator = [(0..4).map(|lane| sampler.coarse_noise() << (16 * lane)).sum(), 0];
    }
    let draw = random::draw(&mut state.generator.clone());

    state.a = state.a.map(|_| sampler.word(format));
    state.tas = sampler.word(format);
    state.accumulators = state.accumulators.map(|_| sampler.code(Format::Single));
    if sampler.one_in(3) {
        // Each gets the noise of the lane in which it would leave.
        for (index, accumulator) in state.accumulators.iter_mut().enumerate() {
            let lane = index / 2 % 4 + if name.is_matrix() { index / 16 * 2 } else { 0 };
            *accumulator = sampler.near_carry(random::noise(draw, Format::Half, lane % 4));
        }
    }

    match name.operation {
        _ if name.is_matrix() => {
            let weights = format.of_weights(state);
            let mut word = || u64::from(sampler.word(weights));
            state.weights = state.weights.map(|_| word() << 32 | word());
            let incoming = Shape::of(name).incoming;
            fill(state, operands[2], incoming, |_| sampler.code(incoming));
            if format == Format::Single && sampler.one_in(2) {
                let x = format.decode(state.read(operands[1]));
                let mut word = || u64::from(sampler.partner(name, x));
                state.weights = state.weights.map(|_| word() << 32 | word());
            }
        }
        "axpy" if sampler.one_in(2) => {
            let factor = format.decode(state.tas);
            fill(state, operands[1], format, |_| sampler.partner(name, factor));
        }
        "tof16" if format == Format::Single && sampler.one_in(2) => {
            let noise = |lane| random::noise(draw, Format::Half, lane);
            fill(state, operands[1], format, |lane| sampler.near_carry(noise(lane)));
        }
        "tof8" if !sampler.one_in(3) => {
            let (quarter, factor) = (Format::of_registers(state), scale(state));
            fill(state, operands[1], format, |_| {
                let wanted = sampler.near_tie(quarter) / factor;
                sampler.near(format, wanted)
            });
        }
        "fromi32" | "fromui32" | "sufromui" => {
            fill(state, operands[1], format, |_| sampler.integer(format));
        }
        "rmask" => {
            let ticket = random::ticket(draw, format, sampler.rng.usize(..name.lanes));
            let any = sampler.rng.u32(..);
            let probability = sampler.pick(&[ticket, ticket + 1, 0, 0xFFFF, 0x1_0000, any]);
            fill(state, operands[2], Format::Single, |_| probability | any << 17);
        }
        _ if !format.is_quarter() && sampler.one_in(2) => {
            let is_register = |operand: &&Operand| !matches!(operand, Operand::Immediate(_));
            let registers: Vec<Operand> = operands.iter().filter(is_register).copied().collect();
            if let [.., first, second] = registers[..] {
                let words: [u32; 4] = state.words(first);
                let other = |lane| format.decode(format.lane(lane, |index| words[index]));
                fill(state, second, format, |lane| sampler.partner(name, other(lane)));
            }
        }
        _ => {}
    }
}

/// Sets every lane of a run of `$a` registers.
fn fill(state: &mut State, operand: Operand, format: Format, mut code: impl FnMut(usize) -> u32) {
    let Operand::A { first, count } = operand else { return };
    let lanes = 32 / format.width();
    let registers = state.a.iter_mut().skip(first.into()).take(count.into());
    for (index, register) in registers.enumerate() {
        *register =
            (0..lanes).map(|lane| code(index * lanes + lane) << (lane * format.width())).sum();
    }
}

struct Sampler<'a> {
    rng: &'a mut Rng,
    /// The share of codes that are not numbers. An AMP reads so many that it is often none.
    special: f64,
    /// If set, numbers are small multiples of two to this power, so that dot products are exact.
    grain: Option<i32>,
}

impl<'a> Sampler<'a> {
    fn new(rng: &'a mut Rng) -> Sampler<'a> {
        let special = [0.0, 0.0, 0.01, 0.1, 0.4][rng.usize(..5)];
        let grain = (rng.u32(..3) == 0).then(|| rng.i32(-12..=2));
        Sampler { rng, special, grain }
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn sign(&mut self) -> f64 {
        self.pick(&[1.0, -1.0])
    }

    fn word(&mut self, format: Format) -> u32 {
        (0..32).step_by(format.width()).map(|position| self.code(format) << position).sum()
    }

    fn code(&mut self, format: Format) -> u32 {
        if self.rng.f64() < self.special {
            return self.non_number(format);
        }
        if let Some(grain) = self.grain {
            let multiple = self.sign() * f64::from(self.rng.u32(..512));
            return closest(format, multiple * two_to(grain));
        }
        let wanted = match self.rng.u32(..8) {
            0 => self.sign() * self.pick(LANDMARKS),
            1 => self.limit(format),
            2 if format == Format::Single => self.near_tie(Format::Half),
            3 => self.sign() * self.rng.f64() * two_to(self.rng.i32(-4..8)),
            4 => return closest(format, self.sign() * 0.0),
            _ => return self.any_number(format),
        };
        self.near(format, wanted)
    }

    fn non_number(&mut self, format: Format) -> u32 {
        if format.is_quarter() {
            return format.encode(f64::NAN);
        }
        let (all, any) = (format.fraction_mask(), self.rng.u32(..));
        let fraction = self.pick(&[0, 0, 0, 1, all / 2, all / 2 + 1, all, any & all]);
        format.encode(self.sign() * f64::INFINITY) | fraction
    }

    /// Favours the ends of the exponent's range, and fractions with long runs of one bit.
    fn any_number(&mut self, format: Format) -> u32 {
        let top = format.largest_code() >> format.fraction_bits();
        let (exponent, fraction) = (self.rng.u32(..=top), self.rng.u32(..));
        let exponent = self.pick(&[0, 1, top, exponent, exponent, exponent]);
        let shift = self.rng.i32(..).rem_euclid(format.fraction_bits());
        let fraction = self.pick(&[0, !0, 1 << shift, fraction << shift, fraction, fraction]);
        let unsigned = exponent << format.fraction_bits() | fraction & format.fraction_mask();
        let negative = self.rng.bool() && !(format.is_quarter() && unsigned == 0);
        if negative { unsigned | format.sign_bit() } else { unsigned }
    }

    /// A value where a format's range ends, or where rounding takes a result out of it.
    fn limit(&mut self, format: Format) -> f64 {
        let (largest, least) = (format.largest(), format.spacing(0.0));
        let too_large = largest + format.spacing(largest) / 2.0;
        let normal = format.least_normal();
        let limits = [largest, too_large, normal, normal - least / 2.0, least, least / 2.0];
        self.sign() * self.pick(&limits)
    }

    /// A value of the format, one halfway between two, or a limit.
    fn near_tie(&mut self, format: Format) -> f64 {
        let x = format.decode(self.any_number(format));
        let (tie, limit) = (x + format.spacing(x) / 2.0, self.limit(format));
        self.pick(&[x, tie, tie, limit])
    }

    /// The code of a number that is at most two steps from `x`.
    fn near(&mut self, format: Format, x: f64) -> u32 {
        let steps = self.pick(&[-2.0, -1.0, 0.0, 0.0, 0.0, 1.0, 2.0]);
        closest(format, x + steps * format.spacing(x))
    }

    /// A single that this noise only just rounds up to the next half, or only just fails to.
    fn near_carry(&mut self, noise: u32) -> u32 {
        let x = self.near_tie(Format::Half).abs();
        let (spacing, last_bit) = (Format::Half.spacing(x), Format::Single.spacing(x));
        let above = ((x / spacing).floor() + 1.0) * spacing;
        let threshold = above - f64::from(noise) * last_bit % spacing;
        let wanted = self.sign() * threshold;
        self.near(Format::Single, wanted)
    }

    /// A second operand that equals or cancels `x`, or takes a result to a tie or a limit.
    fn partner(&mut self, name: Name, x: f64) -> u32 {
        if !x.is_normal() {
            return self.code(name.format);
        }
        let (limit, tie) = (self.limit(name.format), name.format.spacing(x) / 2.0);
        let wanted = match name.operation {
            "add" | "sub" | "absadd" => self.sign() * self.pick(&[x, tie, limit - x]),
            "mul" | "mac" | "aop" | "axpy" => limit / x,
            _ if name.is_matrix() => limit / x,
            "div" => x / limit,
            _ => self.sign() * x,
        };
        self.near(name.format, wanted)
    }

    /// Noise that ends in a run of one bit, as it must to only just carry into a sum of halves.
    fn coarse_noise(&mut self) -> u64 {
        let round = self.rng.u16(..) << self.rng.u32(8..14);
        self.pick(&[round, !round]).into()
    }

    /// An integer of any length, which often ends in the bits of a tie.
    fn integer(&mut self, format: Format) -> u32 {
        let bits = self.rng.u32(..) >> self.rng.u32(..32) << self.rng.u32(..9);
        let origin = self.pick(&[0, format.sign_bit()]);
        self.pick(&[bits, !bits, bits.wrapping_neg()]).wrapping_add(origin) & format.lane_mask()
    }
}

/// The code of the number that is nearest to `x`. It may be a single-precision denormal.
fn closest(format: Format, x: f64) -> u32 {
    format.encode(format.nearest(x).clamp(-format.largest(), format.largest()))
}
