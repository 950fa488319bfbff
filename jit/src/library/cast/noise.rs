//! The distributions that stochastic rounding can draw its noise from.

use crate::{Error, Result};
use std::ops::RangeInclusive;
use std::{fmt, str::FromStr};

/// The shape of a distribution: one of the ten that PopLibs has.
///
/// A plain density is clamped to the bounds. A truncated one is conditioned on lying within them.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Density {
    /// Even between the bounds.
    Uniform,
    /// Normal, about one half.
    Normal,
    /// Normal, about one half, and truncated.
    TruncatedNormal,
    /// Nothing or a whole step, so that the direction does not depend on the value.
    Bernoulli,
    /// Logistic, about one half.
    Logistic,
    /// Logistic, about one half, and truncated.
    TruncatedLogistic,
    /// Laplace, about one half.
    Laplace,
    /// Laplace, about one half, and truncated.
    TruncatedLaplace,
    /// The logistic function of a normal value.
    LogitNormal,
    /// The logistic function of a normal value, truncated.
    TruncatedLogitNormal,
}

/// A density without its truncation.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Family {
    Uniform,
    Normal,
    Bernoulli,
    Logistic,
    Laplace,
    LogitNormal,
}

impl Density {
    /// Every density.
    pub const ALL: [Density; 10] = [
        Density::Uniform,
        Density::Normal,
        Density::TruncatedNormal,
        Density::Bernoulli,
        Density::Logistic,
        Density::TruncatedLogistic,
        Density::Laplace,
        Density::TruncatedLaplace,
        Density::LogitNormal,
        Density::TruncatedLogitNormal,
    ];

    /// Its name on the command line.
    pub const fn name(self) -> &'static str {
        self.parts().0
    }

    pub(super) const fn family(self) -> Family {
        self.parts().1
    }

    pub(super) fn is_truncated(self) -> bool {
        self.name().starts_with("truncated")
    }

    const fn parts(self) -> (&'static str, Family) {
        match self {
            Density::Uniform => ("uniform", Family::Uniform),
            Density::Normal => ("normal", Family::Normal),
            Density::TruncatedNormal => ("truncated-normal", Family::Normal),
            Density::Bernoulli => ("bernoulli", Family::Bernoulli),
            Density::Logistic => ("logistic", Family::Logistic),
            Density::TruncatedLogistic => ("truncated-logistic", Family::Logistic),
            Density::Laplace => ("laplace", Family::Laplace),
            Density::TruncatedLaplace => ("truncated-laplace", Family::Laplace),
            Density::LogitNormal => ("logit-normal", Family::LogitNormal),
            Density::TruncatedLogitNormal => ("truncated-logit-normal", Family::LogitNormal),
        }
    }
}

/// Reads a name such as `truncated-normal`, or PopLibs' `TRUNCATED_NORMAL`.
impl FromStr for Density {
    type Err = Error;

    fn from_str(text: &str) -> Result<Density> {
        super::options::by_name(&text.replace('_', "-"), "density", &Density::ALL, Density::name)
    }
}

impl fmt::Display for Density {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A density and its parameters, which mean what they do in PopLibs.
///
/// Noise is a fraction of the step between two neighbouring values. It is added to a magnitude,
/// which is then rounded toward zero. A parameter that is `None` has its default, and one that
/// the density does not take must be `None`.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Noise {
    /// The shape.
    pub density: Density,
    /// What is added to the scaled sample. The default is 0.
    pub offset: Option<f64>,
    /// What the standard sample is multiplied by. The default is 0.25, or 1 for logit-normal.
    pub scale: Option<f64>,
    /// The lower bound, by default the lowest: -0.5 for a density about one half, and else 0.
    pub min: Option<f64>,
    /// The upper bound, by default the highest: 0.5 for a density about one half, and else 1.
    pub max: Option<f64>,
    /// Bernoulli's probability of rounding toward zero. The default is 0.5.
    pub probability: Option<f64>,
}

impl From<Density> for Noise {
    fn from(density: Density) -> Noise {
        Noise { density, offset: None, scale: None, min: None, max: None, probability: None }
    }
}

/// A [`Noise`] that is known to be valid, with its defaults filled in.
#[derive(Clone, Copy, Debug)]
pub(super) struct Distribution {
    pub density: Density,
    pub offset: f64,
    pub scale: f64,
    pub min: f64,
    pub max: f64,
    pub probability: f64,
}

/// Scales beyond these are a constant or two spikes to a float.
const SCALES: RangeInclusive<f64> = 1e-9..=1e3;
const OFFSETS: RangeInclusive<f64> = -1e3..=1e3;
/// The codelets' quantile functions reach this far into a tail.
const LEAST_TAIL: f64 = 1e-15;
/// An interval of probabilities needs this relative width to hold a thousand floats.
const LEAST_WIDTH: f64 = 1e-4;

impl Noise {
    /// The noise, if any, of a density and parameters that are all optional. They are in the order
    /// of the fields.
    pub fn of(density: Option<Density>, parameters: [Option<f64>; 5]) -> Result<Option<Noise>> {
        if density.is_none() && parameters.iter().any(Option::is_some) {
            return Err(Error::Value("the noise has parameters, but no density is named".into()));
        }
        let [offset, scale, min, max, probability] = parameters;
        Ok(density.map(|density| Noise { density, offset, scale, min, max, probability }))
    }

    pub(super) fn resolve(&self) -> Result<Distribution> {
        let (density, family) = (self.density, self.density.family());
        let parameter =
            |name, given: Option<f64>, taken: bool, range: RangeInclusive<f64>, default| {
                let problem = match given {
                    Some(_) if !taken => format!("{density} noise takes no {name}"),
                    Some(value) if !range.contains(&value) => {
                        let (low, high) = range.into_inner();
                        format!(
                            "the {name} of {density} noise is {value}; expected {low} to {high}"
                        )
                    }
                    _ => return Ok(given.unwrap_or(default)),
                };
                Err(Error::Value(problem))
            };
        let bounded = family != Family::Bernoulli;
        let scaled = bounded && family != Family::Uniform;
        let (low, high) = (0.0 - family.centre(), 1.0 - family.centre());
        let usual_scale = if family == Family::LogitNormal { 1.0 } else { 0.25 };
        let min = parameter("min", self.min, bounded, low..=high, low)?;
        let distribution = Distribution {
            density,
            offset: parameter("offset", self.offset, scaled, OFFSETS, 0.0)?,
            scale: parameter("scale", self.scale, scaled, SCALES, usual_scale)?,
            min,
            max: parameter("max", self.max, bounded, min..=high, high)?,
            probability: parameter("probability", self.probability, !bounded, 0.0..=1.0, 0.5)?,
        };
        let ([start, end], _) = distribution.quantiles();
        if end >= LEAST_TAIL && end - start >= LEAST_WIDTH * end {
            return Ok(distribution);
        }
        Err(Error::Value(format!(
            "too little of {density} noise lies between {min} and {} to draw from; widen the \
             bounds, or bring the offset and the scale nearer to them",
            distribution.max
        )))
    }
}

impl Family {
    /// What is added after the bounds are applied.
    pub fn centre(self) -> f64 {
        match self {
            Family::Normal | Family::Logistic | Family::Laplace => 0.5,
            Family::Uniform | Family::Bernoulli | Family::LogitNormal => 0.0,
        }
    }

    /// The probability that the standard sample is below `z`.
    pub fn cdf(self, z: f64) -> f64 {
        match self {
            Family::Logistic => 1.0 / (1.0 + libm::exp(-z)),
            Family::Laplace if z < 0.0 => 0.5 * libm::exp(z),
            Family::Laplace => 1.0 - 0.5 * libm::exp(-z),
            _ => 0.5 * libm::erfc(-z * std::f64::consts::FRAC_1_SQRT_2),
        }
    }
}

impl Distribution {
    /// The bounds, as values of the standard sample.
    pub fn standard_bounds(&self) -> [f64; 2] {
        [self.min, self.max].map(|bound| {
            let squashed = self.density.family() == Family::LogitNormal;
            let plain = if squashed { libm::log(bound / (1.0 - bound)) } else { bound };
            (plain - self.offset) / self.scale
        })
    }

    /// The interval of quantiles to draw from, and the scale that goes with it. Floats are dense
    /// near 0, so an interval nearer to 1 is mirrored, and the scale negated.
    fn quantiles(&self) -> ([f64; 2], f64) {
        if !self.density.is_truncated() {
            return ([0.0, 1.0], self.scale);
        }
        let [low, high] = self.standard_bounds();
        let (bounds, scale) =
            if low + high > 0.0 { ([-high, -low], -self.scale) } else { ([low, high], self.scale) };
        (bounds.map(|z| self.density.family().cdf(z)), scale)
    }

    /// The values of the fields of the bundled codelet that draws this noise.
    pub fn fields(&self) -> Vec<(&'static str, f64)> {
        let family = self.density.family();
        let ([start, end], scale) = self.quantiles();
        let (offset, scale) = match family {
            Family::Bernoulli => return vec![("probability", self.probability)],
            Family::Uniform => (self.min, self.max - self.min),
            _ => (self.offset + family.centre(), scale),
        };
        vec![
            ("quantileStart", start),
            ("quantileWidth", end - start),
            ("offset", offset),
            ("scale", scale),
            ("lowest", self.min + family.centre()),
            ("highest", self.max + family.centre()),
        ]
    }
}
