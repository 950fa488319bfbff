//! Runs each launch under the sanitizer too, when `IPUJIT_SANITIZE` is set. A report fails the case
//! unless docs/poplibs.md explains it.

use super::case::MANUAL;
use super::{Case, Name};
use ipujit::Tile;
use ipujit::error::Check::{self, Race, StrayStore, Uninitialised, Unwritten};
use ipujit::vertex::Regions;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

/// The entries for which each explanation has been needed.
static EXPLAINED: Mutex<BTreeMap<&str, BTreeSet<String>>> = Mutex::new(BTreeMap::new());

pub fn is_wanted() -> bool {
    std::env::var_os("IPUJIT_SANITIZE").is_some()
}

/// The name under which the manual explains a report.
fn explanation(name: &Name, check: Check) -> Option<&'static str> {
    let class = name.class.trim_end_matches("Supervisor").trim_end_matches("InPlace");
    let takes_floats = name.arguments.first().is_some_and(|first| first == "float");
    Some(match (class, check) {
        ("CastToGfloat16", Uninitialised) if !name.has("half") => "gf16-last-float",
        ("CastToGfloat16Sr", Uninitialised | Race) if takes_floats => "gf16sr-strides",
        ("CastToGfloat32", Uninitialised) if name.has("RZ") => "gf32-rz",
        ("CastToGfloat32", Uninitialised) if name.has("SR") || name.has("SX") => {
            "spare-lane-branch"
        }
        ("CastFloatToGf16", Uninitialised) => "float-to-gf16-count",
        ("CastFloatToGf16" | "CastGf16ToFloat", StrayStore) if name.has("BFLOAT16") => {
            "bfloat16-tail"
        }
        ("CastFloatToGf16", StrayStore) => "float-to-gf16-tail",
        ("CastFloatToGf8", StrayStore) => "float-to-gf8-tail",
        ("CastGf8ToHalf", StrayStore | Uninitialised | Unwritten) => "gf8-to-half-tail",
        ("Histogram1D", Uninitialised) if name.has("half") && !name.flag(2) => "histogram-short",
        ("Histogram1D", Race) => "histogram-by-timing",
        ("MaxPooling" | "MaxPoolingGrad" | "SumPooling", Race) => "pooling-by-timing",
        ("SparseDenseMatMulElementWiseTranspose", Race) => "shared-flag",
        ("DynamicSlice1D" | "DynamicSlice2D", Unwritten) => "slice-out-of-range",
        ("MultiSlice", Unwritten | Uninitialised) => "slice-out-of-range",
        ("ConvPartial1xNSLIC", Unwritten | Uninitialised) => "spare-scratch",
        _ => return None,
    })
}

pub fn check(case: &Case, launched: &Tile, regions: &Regions, budget: u64) {
    for finding in launched.clone().sanitize(regions, budget).1 {
        let is_in_scope = |name: &&str| {
            *name != "spare-scratch" || finding.diagnostic.message().starts_with("`scratch[")
        };
        let Some(name) = explanation(case, finding.check).filter(is_in_scope) else {
            case.fail(finding)
        };
        if !MANUAL.contains(&format!("`{name}`")) {
            case.fail(format!("docs/poplibs.md does not explain `{name}`"));
        }
        EXPLAINED.lock().unwrap().entry(name).or_default().insert(case.entry().symbol().into());
    }
}

pub fn print() {
    let explained = EXPLAINED.lock().unwrap();
    if !explained.is_empty() {
        println!("| Sanitizer report | Entries |\n|---|--:|");
        explained.iter().for_each(|(name, entries)| println!("| `{name}` | {} |", entries.len()));
        println!();
    }
}
