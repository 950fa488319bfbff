//! From IPU code to Cranelift IR, by way of an SSA form of our own.
//!
//! [`lift`] turns the code that is reachable from one address into a [`ir::Function`],
//! [`optimise`] runs the [`passes`] on it, and [`lower`] writes it as Cranelift IR.
//!
//! This crate is internal to `ipujit`, and any version may change it.
#![warn(clippy::disallowed_types)]

mod clif;
mod fold;
pub mod ir;
mod lift;
pub mod passes;
mod unit;

pub use clif::{Linkage, listing, lower, machine_code};
pub use lift::{Extent, lift};
pub use passes::optimise;
