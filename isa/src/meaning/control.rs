//! Branches, `rpt`, and requests to the tile.

use super::*;
use crate::{DecodeError, Request, Transfer, memory_map};

/// A condition on a main register.
#[derive(Clone, Copy)]
pub enum Test {
    Zero,
    NonZero,
    Negative,
    Positive,
}

/// The value that decides a test, and whether the test holds when that value is zero.
#[inline(always)]
fn decide<M: Machine>(m: &mut M, o: &Operands, test: Test) -> (M::Value, bool) {
    let value = m.read(I32, o[0]);
    match test {
        Test::Zero => (value, true),
        Test::NonZero => (value, false),
        Test::Negative => (m.with::<op::Slt>(value, 0), false),
        Test::Positive => (m.with::<op::Slt>(value, 0), true),
    }
}

#[inline(always)]
fn transfer<M: Machine>(m: &mut M, transfer: Transfer<M::Value>) -> Outcome {
    m.transfer(transfer);
    Ok(())
}

#[inline(always)]
pub fn jump(m: &mut impl Machine, o: &Operands) -> Outcome {
    transfer(m, Transfer::Jump(o[0].immediate()))
}

#[inline(always)]
pub fn jump_indirect(m: &mut impl Machine, o: &Operands) -> Outcome {
    let (target, here) = (m.read(I32, o[0]), m.word(m.address()));
    m.set(Slot::JUMPED_FROM, here);
    transfer(m, Transfer::Indirect(target))
}

#[inline(always)]
pub fn call(m: &mut impl Machine, o: &Operands) -> Outcome {
    let back = m.word(m.next_address());
    m.write(I32, o[0], back);
    transfer(m, Transfer::Call(o[1].immediate()))
}

#[inline(always)]
pub fn branch(m: &mut impl Machine, o: &Operands, test: Test) -> Outcome {
    match decide(m, o, test) {
        (value, true) => transfer(m, Transfer::IfZero(value, o[1].immediate())),
        (value, false) => transfer(m, Transfer::IfNonZero(value, o[1].immediate())),
    }
}

/// The manual's definition takes one even from a count of zero, though its summary says otherwise.
#[inline(always)]
pub fn count_down(m: &mut impl Machine, o: &Operands) -> Outcome {
    let count = m.read(I32, o[0]);
    let left = m.with::<op::Sub>(count, 1);
    m.write(I32, o[0], left);
    transfer(m, Transfer::IfNonZero(count, o[1].immediate()))
}

#[inline(always)]
pub fn begin_repeat(m: &mut impl Machine, o: &Operands) -> Outcome {
    let first = m.next_address();
    let end = first + 8 * (o[1].immediate() + 1);
    let count = m.read(I32, o[0]);
    let count = m.with::<op::And>(count, 0xFFFF);
    m.set(Slot::REPEAT_COUNT, count);
    m.set_on_branch(count, Slot::REPEAT_FIRST, first);
    m.set_on_branch(count, Slot::REPEAT_END, end);
    transfer(m, Transfer::IfZero(count, end))
}

/// What the last bundle of a `rpt` body does besides its own work: count, and go back to `first`.
#[inline(always)]
pub fn repeat(m: &mut impl Machine, first: u32) {
    let (one, count) = (m.word(1), m.get(Slot::REPEAT_COUNT));
    let more = m.binary::<op::Ult>(one, count);
    let (less, zero) = (m.with::<op::Sub>(count, 1), m.word(0));
    let left = m.apply::<op::Select>(I32, &[more, less, zero]);
    m.set(Slot::REPEAT_COUNT, left);
    m.transfer(Transfer::IfNonZero(more, first));
}

#[inline(always)]
pub(super) fn ask<M: Machine>(m: &mut M, request: Request, args: &[M::Value]) -> Outcome {
    for (slot, &arg) in [Slot::REQUEST_0, Slot::REQUEST_1, Slot::REQUEST_2].into_iter().zip(args) {
        m.set(slot, arg);
    }
    transfer(m, Transfer::Request(request))
}

#[inline(always)]
pub fn request(m: &mut impl Machine, o: &Operands, request: Request) -> Outcome {
    let arg = m.read(I32, o[0]);
    ask(m, request, &[arg])
}

/// [`Placed::fault`](crate::Placed::fault) comes first, and has the true reason.
#[inline(always)]
pub fn undefined(_: &mut impl Machine, o: &Operands) -> Outcome {
    Err(Fault::Undefined(o[0].immediate(), DecodeError::Unknown))
}

#[inline(always)]
pub fn exit(m: &mut impl Machine, o: &Operands, test: Test) -> Outcome {
    let (value, holds_on_zero) = decide(m, o, test);
    let is_zero = m.with::<op::Eq>(value, 0);
    let status = m.with::<op::Eq>(is_zero, holds_on_zero.into());
    ask(m, Request::Exit, &[status])
}

#[inline(always)]
pub fn run(m: &mut impl Machine, o: &Operands) -> Outcome {
    let (entry, offset) = (m.read(I32, o[0]), m.read(I32, o[1]));
    let base = m.with::<op::Add>(offset, memory_map::BASE + 4 * o[2].immediate());
    ask(m, Request::Run, &[entry, base])
}

#[inline(always)]
pub fn run_all(m: &mut impl Machine, o: &Operands) -> Outcome {
    let args = [m.read(I32, o[0]), m.read(I32, o[1]), m.word(4 * o[2].immediate())];
    ask(m, Request::RunAll, &args)
}
