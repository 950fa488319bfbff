//! The bundled codelets, and the casts that are made of them.

mod bundled;
mod cast;

pub use crate::array::Overflow;
pub use cast::{
    Cast, CastOptions, Caster, Conversion, Density, Noise, Rounding, cast, decode, encode,
    seed_of_call,
};
