//! Casts to generic floating-point formats, their parameters, and their packed forms.

mod casts;
mod packed;
mod params;

use crate::harness::Family;

pub fn families() -> Vec<Family> {
    [params::families, casts::families, packed::families]
        .into_iter()
        .flat_map(|list| list())
        .collect()
}
