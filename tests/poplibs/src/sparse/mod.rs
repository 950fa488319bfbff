//! The layouts of popsparse's vertices.

pub mod blocks;
pub mod elements;
pub mod product;
pub mod rearrange;
