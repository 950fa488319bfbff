//! NEON code for a fused kernel. It uses no stack, and no register that it would have to save.

mod assembler;
#[cfg(not(target_arch = "x86_64"))]
mod disassemble;
mod opcodes;

#[cfg(not(target_arch = "x86_64"))]
pub use disassemble::disassemble;

use super::Fused;
use super::node::{Array, Binary, Body, Node, Relation, Shift, Span, Ternary, Test};
use super::registers::{self, Action, Allocation};
use assembler::{Assembler, IF_HIGHER, IF_LOWER, IF_LOWER_OR_SAME, IF_NOT_ZERO, RETURN, X};
use ipujit_isa::{Capabilities, Ty};
use std::ops::Range;

const WORKSPACE: X = 0;
const INPUTS: X = 1;
const POINTERS: X = 2;
const SCRATCH: X = 3;
/// The iterations that are left, and those that are done.
const LEFT: X = 4;
const DONE: X = 5;
/// These move along the first arrays that a loop touches.
const CURSORS: Range<X> = 6..16;
/// The place in any other array is worked out here.
const TEMPORARY: X = 16;

/// The bytes of a vector, and of a slot of scratch.
const VECTOR: u32 = 16;

/// A kernel of these loops. Each bails out to the next.
pub fn emit(host: Capabilities, loops: &[Body]) -> Fused {
    let mut emitter = Emitter::default();
    emitter.code.set(DONE, 0);
    let mut slots = 0;
    for body in loops {
        let allocation = registers::allocate(body, host.vector_registers);
        emitter.whole_loop(&allocation, body.iterations);
        slots = slots.max(allocation.slots);
    }
    Fused { scratch: VECTOR as usize * slots, code: emitter.code.finish() }
}

/// The registers from `v8` to `v15` are the caller's.
fn vector(number: registers::Register) -> u32 {
    if number < 8 { number } else { number + 8 }
}

/// An array, and its bytes for each iteration.
type Cursor = (Array, u32);

#[derive(Default)]
struct Emitter {
    code: Assembler,
    /// The branches to the next loop.
    bails: Vec<usize>,
    /// What each of [`CURSORS`] is for, in this loop.
    cursors: Vec<Cursor>,
}

impl Emitter {
    fn whole_loop(&mut self, allocation: &Allocation, iterations: usize) {
        for bail in std::mem::take(&mut self.bails) {
            self.code.aim(bail, self.code.here());
        }
        self.start_cursors(&allocation.each_turn);
        allocation.before.iter().for_each(|action| self.action(action));

        let top = self.code.here();
        let (work, stores) = allocation.work_and_stores();
        work.iter().for_each(|action| self.action(action));
        self.code.subtract(LEFT, LEFT, iterations);
        let to_short_turn = self.code.put(IF_LOWER);
        stores.iter().for_each(|action| self.action(action));
        for (&(_, step), register) in self.cursors.iter().zip(CURSORS) {
            self.code.add(register, register, iterations * step as usize);
        }
        self.code.add(DONE, DONE, iterations);
        let to_top = self.code.put(IF_HIGHER);
        self.code.aim(to_top, top);
        self.code.put(RETURN);

        self.code.aim(to_short_turn, self.code.here());
        self.code.add(LEFT, LEFT, iterations);
        for action in stores {
            match *action {
                Action::Compute(
                    Node::Store(span @ Span { array: Array::Stream(_), .. }, _),
                    spare,
                    ref from,
                ) => self.partial_store(span, vector(from[0]), vector(spare)),
                _ => self.action(action),
            }
        }
        self.code.put(RETURN);
    }

    fn start_cursors(&mut self, turn: &[Action]) {
        self.cursors.clear();
        let mut free = CURSORS;
        for action in turn {
            if let Action::Compute(Node::Load(span) | Node::Store(span, _), ..) = *action
                && !self.cursors.contains(&(span.array, span.step))
                && let Some(register) = free.next()
            {
                self.point(register, (span.array, span.step));
                self.cursors.push((span.array, span.step));
            }
        }
    }

    /// Sets a register to the address of this turn's first iteration.
    fn point(&mut self, register: X, (array, step): Cursor) {
        match array {
            Array::Workspace(start) => self.code.add(register, WORKSPACE, start),
            Array::Stream(access) => self.code.load_pointer(register, POINTERS, 8 * access),
        }
        assert!(step.is_power_of_two(), "an array's step is a power of two");
        self.code.add_shifted(register, register, DONE, step.ilog2());
    }

    /// The register to which a span's offset is added.
    fn base(&mut self, Span { array, step, .. }: Span) -> X {
        let kept = self.cursors.iter().zip(CURSORS).find(|(cursor, _)| **cursor == (array, step));
        kept.map(|(_, register)| register).unwrap_or_else(|| {
            self.point(TEMPORARY, (array, step));
            TEMPORARY
        })
    }

    /// Stores what a vector has of the iterations that are left, one at a time.
    fn partial_store(&mut self, span: Span, from: u32, spare: u32) {
        let (base, bytes) = (self.base(span), span.step.min(VECTOR));
        for start in (0..VECTOR).step_by(bytes as usize) {
            let offset = span.offset + start;
            self.code.compare(LEFT, (offset / span.step) as usize);
            let skip = self.code.put(IF_LOWER_OR_SAME);
            if start > 0 {
                self.code.binary(opcodes::rotate(start), spare, from, from);
            }
            self.code.store(bytes, if start > 0 { spare } else { from }, base, offset as usize);
            self.code.aim(skip, self.code.here());
        }
    }

    fn action(&mut self, action: &Action) {
        let offset = |slot: usize| VECTOR as usize * slot;
        match *action {
            Action::Spill(from, slot) => {
                self.code.store(VECTOR, vector(from), SCRATCH, offset(slot))
            }
            Action::Reload(to, slot) => self.code.load(VECTOR, vector(to), SCRATCH, offset(slot)),
            Action::Compute(node, out, ref args) => {
                let args = [0, 1, 2, 3].map(|index| vector(*args.get(index).unwrap_or(&out)));
                self.node(node, vector(out), args);
            }
        }
    }

    fn node(&mut self, node: Node, out: u32, args @ [a, b, c, _]: [u32; 4]) {
        match node {
            Node::Load(span) => {
                let base = self.base(span);
                self.code.load(VECTOR.min(4 * span.step), out, base, span.offset as usize);
                if span.step == 1 {
                    self.code.unary(opcodes::EXTEND_BYTES, out, out);
                }
                if span.step <= 2 {
                    self.code.unary(opcodes::EXTEND_HALVES, out, out);
                }
            }
            Node::Store(span, _) => {
                let base = self.base(span);
                self.code.store(VECTOR, a, base, span.offset as usize);
            }
            Node::Input(offset, ty) => {
                self.code.load(ty.bytes() as u32, out, INPUTS, offset as usize);
                let splat = if ty == Ty::I32 { opcodes::SPLAT_WORD } else { opcodes::SPLAT_PAIR };
                self.code.unary(splat, out, out);
            }
            Node::Literal([a, b, c, d, ..]) => self.code.load_literal(out, [a, b, c, d]),
            Node::Unary(op, _) => self.code.unary(opcodes::unary(op), out, a),
            Node::Binary(op @ Binary::NotAnd, ..) => {
                self.code.binary(opcodes::binary(op), out, b, a)
            }
            Node::Binary(op @ Binary::Shift(Shift::Right | Shift::Signed), ..) => {
                self.code.unary(opcodes::NEGATE, out, b);
                self.code.binary(opcodes::binary(op), out, a, out);
            }
            Node::Binary(op, ..) => self.code.binary(opcodes::binary(op), out, a, b),
            Node::Ternary(Ternary::MulAdd, _) => {
                if out != a {
                    self.code.binary(opcodes::OR, out, a, a);
                }
                self.code.binary(opcodes::MULTIPLY_ADD, out, b, c);
            }
            Node::Ternary(Ternary::Pick | Ternary::Logic(_), _) => {
                unreachable!("the host lacks it")
            }
            Node::Blend(test, _) => self.blend(test, out, args),
            Node::Bail(_) => {
                self.code.binary(opcodes::PAIRWISE_MAX, out, a, a);
                self.code.move_out(TEMPORARY, out);
                self.bails.push(self.code.put(IF_NOT_ZERO | TEMPORARY));
            }
        }
    }

    fn blend(&mut self, test: Test, out: u32, [mut a, mut b, mut yes, mut no]: [u32; 4]) {
        let is_unordered = test == Test::Float(Relation::Unordered);
        // Only a NaN differs from itself.
        if is_unordered && a != b {
            self.code.binary(opcodes::FLOAT_MAX, out, a, b);
            (a, b) = (out, out);
        }
        if is_unordered || matches!(test, Test::Disjoint(_)) {
            (yes, no) = (no, yes);
        }
        self.code.binary(opcodes::test(test), out, b, a);
        self.code.binary(opcodes::SELECT, out, yes, no);
    }
}
