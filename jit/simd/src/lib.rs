//! The vector compiler: from what a loop computes to the steps and the machine code that run it.
//!
//! A [`Body`](body::Body) is the graph of one iteration. A [`Schedule`](schedule::Schedule) takes a
//! block of iterations through it, one kernel for each step. Those are block kernels, which are
//! written in Rust, and [`fused`] kernels, which are made here. Nothing in this crate runs any of
//! them. All of it can be seen as [`text`].
//!
//! This crate is internal to `ipujit`, and any version may change it.
#![forbid(unsafe_code)]
#![warn(clippy::disallowed_types)]

pub mod body;
pub mod fused;
mod fusion;
pub mod part;
pub mod scalar;
pub mod schedule;
mod scheduler;
pub mod streams;
pub mod text;

pub use scheduler::LEAST_BLOCK;
