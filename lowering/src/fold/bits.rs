//! Words that are put together from pieces of others.
//!
//! Shifts, masks and ORs only move bits, so any tree of them is an OR of pieces, each shifted and
//! masked once. In that form, bits that were shifted out or masked off are gone. So a register that
//! has had four bytes rolled through it no longer depends on what it held before, and an address
//! that is packed into a register and taken out again is the address.

use super::{Builder, possible_bits, simplest};
use crate::ir::{Def, Value, Values};
use ipujit_isa::Ty::I32;
use ipujit_isa::op::Op;
use smallvec::SmallVec;

/// How many operations of a tree are looked through.
const MAX_OPERATIONS: usize = 20;

#[derive(Clone, Copy)]
struct Piece {
    source: Value,
    /// How far it moves left, or right if this is negative.
    shift: i32,
    /// The bits that it may set in the result.
    mask: u32,
}

/// Moved left, or right if the shift is negative.
pub fn shifted(bits: u32, shift: i32) -> u32 {
    if shift < 0 {
        bits.unbounded_shr(shift.unsigned_abs())
    } else {
        bits.unbounded_shl(shift as u32)
    }
}

impl Piece {
    fn needs_mask(self, values: &Values) -> bool {
        shifted(possible_bits(values, self.source) as u32, self.shift) != self.mask
    }
}

#[derive(Default)]
struct Tree {
    pieces: SmallVec<[Piece; 4]>,
    operations: usize,
    leaves: usize,
}

/// `x op y` as an OR of pieces, if that has fewer pieces and fewer operations.
pub fn regroup(b: &mut impl Builder, op: Op, x: Value, y: Value) -> Option<Value> {
    let (values, mut tree) = (&*b.values(), Tree::default());
    tree.operation(values, op, [x, y], 0, u32::MAX)?;
    let cost =
        |piece: &Piece| 1 + usize::from(piece.shift != 0) + usize::from(piece.needs_mask(values));
    // Others may use parts of the tree, so merely to rearrange it could be a loss.
    if tree.pieces.len() > 1 && tree.pieces.len() == tree.leaves
        || tree.pieces.iter().map(cost).sum::<usize>() > tree.operations
    {
        return None;
    }
    let mut word = b.values().constant(I32, 0);
    for piece in tree.pieces {
        let op = if piece.shift < 0 { Op::Shr } else { Op::Shl };
        let [count, mask] = [piece.shift.unsigned_abs(), piece.mask]
            .map(|bits| b.values().constant(I32, bits.into()));
        let mut part = simplest(b, op, I32, &[piece.source, count]);
        if piece.needs_mask(b.values()) {
            part = simplest(b, Op::And, I32, &[part, mask]);
        }
        word = simplest(b, Op::Or, I32, &[word, part]);
    }
    Some(word)
}

impl Tree {
    /// Adds the pieces of an operation whose result is shifted and then masked, if it only moves bits.
    fn operation(
        &mut self,
        values: &Values,
        op: Op,
        [x, y]: [Value; 2],
        shift: i32,
        mask: u32,
    ) -> Option<()> {
        let (by, kept) = match (op, values.as_constant(y).map(|bits| bits as u32)) {
            (Op::Or, _) => (0, u32::MAX),
            (Op::And, Some(kept)) => (0, kept),
            (Op::Shl, Some(count)) => (count as i32 & 31, u32::MAX.wrapping_shl(count)),
            (Op::Shr, Some(count)) => (-(count as i32 & 31), u32::MAX.wrapping_shr(count)),
            _ => return None,
        };
        self.operations += 1;
        for source in [x, y].into_iter().take(if op == Op::Or { 2 } else { 1 }) {
            self.value(
                values,
                Piece { source, shift: shift + by, mask: mask & shifted(kept, shift) },
            );
        }
        Some(())
    }

    fn value(&mut self, values: &Values, Piece { source, shift, mask }: Piece) {
        if let Def::Apply(op, args) = values.def(source)
            && let &[x, y] = args.as_slice()
            && mask != 0
            && self.operations < MAX_OPERATIONS
            && self.operation(values, *op, [x, y], shift, mask).is_some()
        {
            return;
        }
        self.leaves += 1;
        let mask = mask & shifted(possible_bits(values, source) as u32, shift);
        match self.pieces.iter_mut().find(|known| (known.source, known.shift) == (source, shift)) {
            Some(known) => known.mask |= mask,
            None => self.pieces.extend((mask != 0).then_some(Piece { source, shift, mask })),
        }
    }
}
