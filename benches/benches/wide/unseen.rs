//! Kernels that show whether tuning generalises. Do not read on, or time them, while tuning.

use crate::kernels::Kernel;

pub const ALL: &[Kernel] = &[];
