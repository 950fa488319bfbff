//! SIMD block kernels for the vector loops of ipujit.
//!
//! A kernel applies one step of a loop to a block of iterations. Each is written once, as a plain
//! loop over the lane functions of [`ipujit_isa::op`], and the compiler builds it for every
//! [`CpuLevel`](ipujit_isa::CpuLevel). Only half conversion and one look-up are written in intrinsics.
//!
//! This crate is internal to `ipujit`, and any version may change it.
#![warn(clippy::disallowed_types)]
#![allow(unsafe_code)]

mod extreme;
mod gather;
mod jump;
mod lanewise;
mod product;
mod random;
mod reduce;
mod search;
mod stream;
mod table;
mod target;
mod tiny;

pub use jump::advanced;
pub use lanewise::{GRANULE, SPLAT_BYTES};
pub use product::{Multiplier, RowStream, Rows};
pub use random::Generator;
pub use reduce::TOGETHER;
pub use table::HalfTable;
pub use target::{BlockKernel, KernelArgs};
