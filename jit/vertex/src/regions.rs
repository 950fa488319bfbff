//! Meets `region` constraints, by choosing which fields lie in interleaved memory.

use crate::placement::Block;
use crate::{Error, Field, Result};
use ipujit_isa::memory_map::{END, INTERLEAVED};
use std::cmp::Reverse;

/// Confines the blocks of each field that such a constraint names to one region.
pub(crate) fn choose(fields: &[Field], blocks: &mut [Vec<Block>]) -> Result<()> {
    let must_be_upper = |index: usize| blocks[index].iter().any(|block| block.demands.interleaved);
    // The upper region is the larger.
    let claim = |&index: &usize| {
        let can_reach = blocks[index].iter().all(|block| block.highest.is_none());
        let size: u64 = blocks[index].iter().map(Block::size).sum();
        Reverse((must_be_upper(index), can_reach, size))
    };
    let mut named: Vec<_> =
        (0..fields.len()).filter(|&index| !fields[index].other_region.is_empty()).collect();
    named.sort_by_cached_key(claim);
    let mut is_upper = vec![None; fields.len()];
    for first in named {
        let mut decided = vec![(first, *is_upper[first].get_or_insert(true))];
        while let Some((index, upper)) = decided.pop() {
            for &other in &fields[index].other_region {
                if is_upper[other] == Some(upper) || upper && must_be_upper(other) {
                    let [a, b] = [index, other].map(|index| &fields[index].name);
                    return Err(Error::Unencodable(format!(
                        "the class wants `{a}` and `{b}` in different memory regions, which its \
                         other demands rule out"
                    )));
                }
                if is_upper[other].replace(!upper).is_none() {
                    decided.push((other, !upper));
                }
            }
        }
    }
    for (blocks, is_upper) in blocks.iter_mut().zip(is_upper) {
        let Some(is_upper) = is_upper else { continue };
        for block in blocks {
            block.demands.interleaved = is_upper;
            if !is_upper {
                let longest = block.rows.iter().copied().fold(1, u64::max);
                let highest = u64::from(INTERLEAVED).saturating_sub(longest) as u32;
                block.highest = Some(highest.min(block.highest.unwrap_or(END)));
            }
        }
    }
    Ok(())
}
