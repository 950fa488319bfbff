//! The bundled codelets, and the casts that are made of them.

mod bundled;
mod cast;

pub use cast::{Cast, CastOptions, Caster, Density, Noise, Overflow, Rounding, cast};
