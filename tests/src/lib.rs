//! What the tests of ipujit share.

pub mod case;
pub mod float_modes;
pub mod generate;
