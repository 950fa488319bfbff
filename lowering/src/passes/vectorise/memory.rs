//! A loop's accesses to fixed addresses: spills, which are forwarded, and footprints.

use super::{Cycle, Obstacle};
use crate::ir::*;
use ipujit_isa::{Ty, Width};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// Bytes at a fixed address. Footprints that share a base are known not to interfere.
#[derive(Clone, Copy)]
pub struct FixedBytes {
    pub address: Address,
    pub length: u32,
    /// Whether the loop writes them. The plan does not: the next scalar iteration will.
    pub written: bool,
}

/// One word of a stored value: the value, and which word.
pub type Word = (Value, u32);

/// The loads of an iteration that read what the same iteration has stored, with the words that they
/// read.
pub type Forwarded = FxHashMap<Value, SmallVec<[Word; 2]>>;

fn words(address: Address, width: Width) -> impl Iterator<Item = Address> {
    (0..width.bytes() / 4)
        .map(move |word| Address { offset: address.offset.wrapping_add(4 * word), ..address })
}

/// Matches loads with stores through a base from outside the loop. The footprints make sure
/// that no access through another base touches the same bytes.
pub fn forward(function: &Function, cycle: &Cycle) -> Result<Forwarded, Obstacle> {
    let is_fixed = |address: Address| !cycle.inside.contains(&address.base);
    let mut written = FxHashSet::default();
    for inst in cycle.insts(function) {
        if let Inst::Store(address, width, _) = *inst
            && is_fixed(address)
        {
            written.extend(words(address, width));
        }
    }
    let mut latest = FxHashMap::<Address, Word>::default();
    let mut forwarded = Forwarded::default();
    for inst in cycle.insts(function) {
        match *inst {
            Inst::Store(address, width, value) if is_fixed(address) => {
                latest.extend(words(address, width).zip((0..).map(|word| (value, word))));
            }
            Inst::Define(value) => {
                let Def::Load(address, width) = *function.values.def(value) else { continue };
                let touches = |word: &Address| {
                    let distance = word.offset.wrapping_sub(address.offset).cast_signed();
                    word.base == address.base
                        && (-3..width.bytes().cast_signed()).contains(&distance)
                };
                if !written.iter().any(touches) {
                    continue;
                }
                if width.bytes() < Ty::I32.bytes() as u32 {
                    return Err("it reads part of a word that it stores");
                }
                let sources = words(address, width).map(|word| latest.get(&word).copied());
                let sources = sources.collect::<Option<_>>();
                forwarded.insert(value, sources.ok_or("a value is carried through memory")?);
            }
            _ => {}
        }
    }
    Ok(forwarded)
}

/// Adds an access to the footprint of the same base and kind, or starts one.
pub fn cover(footprints: &mut Vec<FixedBytes>, address: Address, width: Width, written: bool) {
    /// Accesses that are further apart than this may have another buffer between them.
    const NEAR: i64 = 256;
    for known in footprints.iter_mut() {
        let start = i64::from(address.offset.wrapping_sub(known.address.offset).cast_signed());
        if known.address.base == address.base && known.written == written && start.abs() <= NEAR {
            let end = (start + i64::from(width.bytes())).max(known.length.into());
            known.address.offset = known.address.offset.wrapping_add(start.min(0) as u32);
            known.length = (end - start.min(0)) as u32;
            return;
        }
    }
    footprints.push(FixedBytes { address, length: width.bytes(), written });
}
