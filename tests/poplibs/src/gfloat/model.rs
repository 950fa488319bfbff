//! What a cast must give: rounding as it is defined, and then each of PopLibs' departures from it.

use super::format::{Format, binade, two_to};
use crate::{Name, round};
use ipujit::ElementType::{self, F16, F32};

const WORKERS: usize = 6;
/// The elements that a worker of a Gfloat16 cast takes at a time.
const GROUP: usize = 4;

/// An upstream bug. docs/poplibs.md describes each.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Bug {
    TowardZeroGrows,
    AwayLanes,
    FirstGroupScale,
    LastFloat,
    LoadStrides,
    RawInput,
    AlwaysClamps,
    DenormalMask,
    LogisticScale,
    TruncatedDensity,
    LogitScale,
    TowardZeroMask,
    NearestLeast,
    BelowLeastNormal,
}

impl Bug {
    pub fn name(self) -> &'static str {
        match self {
            Bug::TowardZeroGrows => "gf16-rz",
            Bug::AwayLanes => "gf16-ra",
            Bug::FirstGroupScale => "gf16-first-group",
            Bug::LastFloat => "gf16-last-float",
            Bug::LoadStrides => "gf16sr-strides",
            Bug::RawInput => "gf16sr-raw-input",
            Bug::AlwaysClamps => "gf16sr-clamp",
            Bug::DenormalMask => "gf16sr-denormal-mask",
            Bug::LogisticScale => "gf16sr-logistic",
            Bug::TruncatedDensity => "sr-truncated",
            Bug::LogitScale => "gf16sr-logit",
            Bug::TowardZeroMask => "gf32-rz",
            Bug::NearestLeast => "gf32-rn",
            Bug::BelowLeastNormal => "gf32-no-denormals",
        }
    }
}

/// One entry of the four families of casts.
#[derive(Clone)]
pub struct Cast {
    /// Whether it computes in `half`, as the Gfloat16 casts do.
    pub in_half: bool,
    /// Whether its noise has a density, as that of the Sr casts does.
    pub shaped: bool,
    pub in_place: bool,
    pub input: ElementType,
    pub output: ElementType,
    nan_on_overflow: bool,
    /// The rounding mode or the density.
    pub mode: String,
    pub bugs: Vec<Bug>,
}

/// Where an output comes from.
pub enum Origin {
    Rounded(f64),
    Raw(f64),
}

impl Cast {
    pub fn of(name: &Name) -> Cast {
        let types = name.arguments.len() - 2;
        let element = |index| if types == 0 || name.argument(index) == "float" { F32 } else { F16 };
        let (input, output) = (element(0), element(types.saturating_sub(1)));
        let (in_half, shaped) = (name.class.contains("16"), name.class.contains("Sr"));
        let (nan_on_overflow, mode) = (name.flag(types), name.argument(types + 1));
        let among = |modes: &[&str]| modes.contains(&mode);
        let bugs = [
            (Bug::TowardZeroGrows, in_half && mode == "RZ"),
            (Bug::AwayLanes, in_half && mode == "RA"),
            (Bug::FirstGroupScale, input == F16 && among(&["RU", "RD"])),
            (Bug::LastFloat, in_half && output == F32),
            (Bug::LoadStrides, in_half && shaped && input == F32),
            (Bug::RawInput, in_half && shaped && output == F32),
            (Bug::AlwaysClamps, in_half && shaped && input == F32 && nan_on_overflow),
            (Bug::DenormalMask, in_half && shaped),
            (Bug::LogisticScale, in_half && mode == "LOGISTIC"),
            (Bug::TruncatedDensity, among(&["TRUNCATED_LAPLACE", "TRUNCATED_LOGISTIC"])),
            (Bug::LogitScale, in_half && mode == "LOGIT_NORMAL"),
            (Bug::TowardZeroMask, !in_half && mode == "RZ"),
            (Bug::NearestLeast, !in_half && mode == "RN"),
            (Bug::BelowLeastNormal, !in_half && among(&["RA", "RU", "RD", "SR", "SX"])),
        ];
        Cast {
            in_half,
            shaped,
            in_place: name.class.contains("InPlace"),
            input,
            output,
            nan_on_overflow,
            mode: mode.to_owned(),
            bugs: bugs.into_iter().filter_map(|(bug, applies)| applies.then_some(bug)).collect(),
        }
    }

    pub fn has(&self, bug: Bug) -> bool {
        self.bugs.contains(&bug)
    }

    /// Whether workers read each other's results. Most of what it rounds has then been rounded.
    pub fn races(&self) -> bool {
        self.in_place && self.has(Bug::LoadStrides)
    }

    pub fn without(&self, bug: Bug) -> Cast {
        Cast {
            bugs: self.bugs.iter().copied().filter(|&other| other != bug).collect(),
            ..self.clone()
        }
    }

    pub fn is_stochastic(&self) -> bool {
        !self.mode.starts_with('R')
    }

    /// The lane that computes an output.
    fn lane(&self, index: usize, length: usize) -> usize {
        let is_lone = index + 1 == length && length % GROUP == 1;
        if is_lone && self.has(Bug::LastFloat) { 2 } else { index % GROUP }
    }

    /// Where an output comes from. The inputs go on past the end of the outputs.
    pub fn origin(&self, index: usize, inputs: &[f64], outputs: &[f64]) -> Origin {
        self.origin_with_lead(index, inputs, outputs, 0)
    }

    /// The same if the workers keep level, and if the others are far behind or far ahead.
    pub fn origins(&self, index: usize, inputs: &[f64], outputs: &[f64]) -> [Origin; 3] {
        [0, isize::MIN, isize::MAX].map(|lead| self.origin_with_lead(index, inputs, outputs, lead))
    }

    /// The same, if the other workers are this many turns ahead. In place, it may read their results.
    fn origin_with_lead(
        &self,
        index: usize,
        inputs: &[f64],
        outputs: &[f64],
        lead: isize,
    ) -> Origin {
        let place = |index: usize| (index / GROUP % WORKERS, index / GROUP / WORKERS);
        let ((worker, turn), lane) = (place(index), self.lane(index, outputs.len()));
        let load = |turn: usize, lane: usize| {
            let source = GROUP * worker
                + match (self.has(Bug::LoadStrides), turn) {
                    (false, _) => GROUP * WORKERS * turn + lane,
                    (true, 0) => lane / 2 * 12 + lane % 2,
                    (true, _) => 24 + 14 * (turn - 1) + lane,
                };
            // A worker loads a turn's first pair before it stores the last turn.
            let (owner, stored_in) = place(source);
            let lead = if owner == worker { 0 } else { lead };
            let is_stored = stored_in + usize::from(lane < 2) < turn.saturating_add_signed(lead);
            *outputs.get(source).filter(|_| self.in_place && is_stored).unwrap_or(&inputs[source])
        };
        let has_next_turn = index / GROUP * GROUP + GROUP * WORKERS < outputs.len();
        match self.has(Bug::RawInput) && lane < 2 && has_next_turn {
            true => Origin::Raw(load(turn + 1, lane)),
            false => Origin::Rounded(load(turn, lane)),
        }
    }

    /// The first output that is wrong, in words.
    pub fn fault(&self, format: Format, inputs: &[f64], outputs: &[f64]) -> Option<String> {
        let fault = |index: usize, lead| {
            let found = outputs[index];
            let (input, allowed) = match self.origin_with_lead(index, inputs, outputs, lead) {
                Origin::Raw(input) => (input, vec![input]),
                Origin::Rounded(input) => {
                    (input, self.results(format, input, index, outputs.len()))
                }
            };
            let is_found = |result: &f64| {
                result.to_bits() == found.to_bits() || result.is_nan() && found.is_nan()
            };
            (!allowed.iter().any(is_found)).then(|| {
                format!("output {index} is {found:?}, but {input:?} rounds to {allowed:?}")
            })
        };
        // The time of a turn depends on its noise, so a worker may be far ahead or far behind.
        (0..outputs.len()).find_map(|index| {
            fault(index, 0).filter(|_| {
                [isize::MIN, isize::MAX].iter().all(|&lead| fault(index, lead).is_some())
            })
        })
    }

    /// All that an input may round to.
    fn results(&self, format: Format, input: f64, index: usize, length: usize) -> Vec<f64> {
        if input.is_nan() {
            return vec![0.0];
        }
        let clamps = !self.nan_on_overflow || self.has(Bug::AlwaysClamps);
        let mut magnitude = if clamps { input.abs().min(format.largest()) } else { input.abs() };
        let shift = if self.in_half { format.shift_into_half() } else { 0 };
        let format = Format { bias: format.bias - shift, ..format };
        let mut results = if self.in_half {
            let is_misscaled = self.has(Bug::FirstGroupScale) && index < GROUP * WORKERS;
            magnitude = round(F16, magnitude * two_to(if is_misscaled { -1 } else { shift }));
            self.round_half(format, magnitude, input < 0.0, self.lane(index, length))
        } else {
            // Unlike the half kernels, these clamp only after rounding.
            self.round_float(format, input.abs(), input < 0.0)
        };
        for result in &mut results {
            *result = round(
                self.output,
                match *result {
                    result if result < format.least() => 0.0,
                    result if result > format.largest() && self.nan_on_overflow => f64::NAN,
                    result => (result.min(format.largest()) * two_to(-shift)).copysign(input),
                },
            );
        }
        results
    }

    /// Rounds a magnitude to a multiple of `step`, as the mode is defined.
    fn round(&self, magnitude: f64, step: f64, negative: bool) -> Vec<f64> {
        let steps = magnitude / step;
        let mut results = match (self.mode.as_str(), negative) {
            ("RN", _) => vec![steps.round_ties_even()],
            ("RA", _) => vec![steps.round()],
            // PopLibs defines anything under half the least number as 0.
            ("RU", false) | ("RD", true) if steps >= 0.5 => vec![steps.ceil()],
            ("RZ" | "RU" | "RD", _) => vec![steps.floor()],
            ("SR" | "SX" | "BERNOULLI", _) => vec![steps.floor(), steps.ceil()],
            // Shaped noise can be a whole step.
            _ => vec![steps.floor(), steps.floor() + 1.0],
        };
        results.iter_mut().for_each(|result| *result *= step);
        results
    }

    fn round_half(&self, format: Format, magnitude: f64, negative: bool, lane: usize) -> Vec<f64> {
        let truncate = |sum: f64| sum - sum % format.step(sum);
        let (step, least_normal) = (format.step(magnitude), two_to(-14));
        let is_denormal = magnitude < least_normal;
        let mut results = if self.has(Bug::TowardZeroGrows) && is_denormal {
            vec![truncate(magnitude + step)]
        } else if self.has(Bug::AwayLanes) && lane < 2 {
            let without_exponent = step * least_normal / binade(magnitude).max(least_normal);
            vec![truncate(round(F16, magnitude + without_exponent / 2.0))]
        } else if self.has(Bug::DenormalMask) && is_denormal && lane == 1 && format.mantissa < 3 {
            self.round(magnitude, least_normal / 8.0, negative)
        } else {
            self.round(magnitude, step, negative)
        };
        // Sums of halves saturate.
        results.iter_mut().for_each(|result| *result = result.min(truncate(65504.0)));
        results
    }

    fn round_float(&self, format: Format, magnitude: f64, negative: bool) -> Vec<f64> {
        let least = format.least();
        let unbounded = Format { bias: 200, ..format };
        let step = if format.denormals { format } else { unbounded }.step(magnitude);
        let mut results = self.round(magnitude, step, negative);
        if self.has(Bug::TowardZeroMask) && (magnitude < format.least_normal() || !format.denormals)
        {
            results = vec![0.0];
        } else if self.has(Bug::NearestLeast) && format.denormals {
            if magnitude <= 0.75 * least || magnitude == 1.5 * least {
                results = vec![magnitude - magnitude % least];
            }
        } else if self.has(Bug::BelowLeastNormal)
            && !format.denormals
            && binade(magnitude) == least / 2.0
        {
            let raised = |extra: f64| {
                let sum = round(F32, magnitude + least / 2.0 + extra);
                sum - sum % format.step(sum)
            };
            let almost_a_step = step - least * two_to(-24);
            match (self.mode.as_str(), negative) {
                ("RA", _) => results = vec![raised(0.0)],
                ("RU", false) | ("RD", true) => results = vec![raised(almost_a_step)],
                ("SR" | "SX", _) => results.extend([raised(0.0), raised(almost_a_step)]),
                _ => {}
            }
        }
        results
    }
}
