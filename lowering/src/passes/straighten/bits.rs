//! Words that are put together from pieces of others.
//!
//! Shifts, masks and ORs only move bits, so any tree of them is an OR of pieces, each shifted and
//! masked once. In that form, bits that were shifted out or masked off are gone. So a register that
//! has had four bytes rolled through it no longer depends on what it held before.

use crate::fold::{Builder, possible_bits};
use crate::ir::{Def, Value, Values};
use ipujit_isa::Ty::I32;
use ipujit_isa::op::Op;

/// How many operations deep a tree is followed.
const MAX_DEPTH: u32 = 6;

#[derive(Clone, Copy)]
struct Piece {
    source: Value,
    /// How far it moves left, or right if this is negative.
    shift: i32,
    /// The bits that it may set in the result.
    mask: u32,
}

fn shifted(bits: u32, shift: i32) -> u32 {
    if shift < 0 { bits >> -shift } else { bits << shift }
}

impl Piece {
    fn needs_mask(self, values: &Values) -> bool {
        shifted(possible_bits(values, self.source) as u32, self.shift) != self.mask
    }
}

/// `x op y` as an OR of pieces, if that takes fewer operations.
pub fn regroup(b: &mut impl Builder, op: Op, x: Value, y: Value) -> Option<Value> {
    let (values, mut operations) = (&*b.values(), 0);
    let pieces = split(values, op, [x, y], MAX_DEPTH, &mut operations)?;
    let cost =
        |piece: &Piece| 1 + u32::from(piece.shift != 0) + u32::from(piece.needs_mask(values));
    if pieces.iter().map(cost).sum::<u32>() > operations {
        return None;
    }
    let mut word = b.values().constant(I32, 0);
    for piece in pieces {
        let op = if piece.shift < 0 { Op::Shr } else { Op::Shl };
        let mut part = b.apply_constant(op, I32, piece.source, piece.shift.unsigned_abs().into());
        if piece.needs_mask(b.values()) {
            part = b.apply_constant(Op::And, I32, part, piece.mask.into());
        }
        word = b.apply(Op::Or, I32, &[word, part]);
    }
    Some(word)
}

/// The pieces of an operation that only moves bits. It counts the operations that it looks through.
fn split(
    values: &Values,
    op: Op,
    [x, y]: [Value; 2],
    depth: u32,
    operations: &mut u32,
) -> Option<Vec<Piece>> {
    let (shift, mask) = match (op, values.as_constant(y)) {
        (Op::Or, _) => (0, u32::MAX),
        (Op::And, Some(mask)) => (0, mask as u32),
        (Op::Shl, Some(count)) => (count as i32 & 31, u32::MAX),
        (Op::Shr, Some(count)) => (-(count as i32 & 31), u32::MAX),
        _ => return None,
    };
    *operations += 1;
    let mut pieces = Vec::<Piece>::new();
    for source in [x, y].into_iter().take(if op == Op::Or { 2 } else { 1 }) {
        let inner = match values.def(source) {
            Def::Apply(op, args) if depth > 0 && args.len() == 2 => {
                split(values, *op, [args[0], args[1]], depth - 1, operations)
            }
            _ => None,
        };
        let whole = || vec![Piece { source, shift: 0, mask: possible_bits(values, source) as u32 }];
        for piece in inner.unwrap_or_else(whole) {
            let (source, mask) = (piece.source, shifted(piece.mask, shift) & mask);
            let shift = piece.shift + shift;
            match pieces.iter_mut().find(|known| (known.source, known.shift) == (source, shift)) {
                Some(known) => known.mask |= mask,
                None => pieces.extend((mask != 0).then_some(Piece { source, shift, mask })),
            }
        }
    }
    Some(pieces)
}
