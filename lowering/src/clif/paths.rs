//! Code off the main path: exits, and detours for rare cases.

use super::Lowering;
use crate::fold::{BITS_OF_ANY_BANK, as_same_bank};
use crate::ir::{Exit, Reason, Value};
use cranelift_codegen::cursor::{Cursor, CursorPosition};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8X16, I32};
use cranelift_codegen::ir::{self as clif, InstBuilder};

/// How often a detour is likely to be taken. A rare one is laid out after all else.
#[derive(Clone, Copy, PartialEq)]
pub enum Frequency {
    Rare,
    Common,
}

impl Lowering<'_> {
    /// Makes a block off the current path. The values that it makes are of no use afterwards.
    pub(super) fn aside(&mut self, fill: impl FnOnce(&mut Self)) -> clif::Block {
        let (position, mark) = (self.b.position(), self.forms.mark());
        let (vectors, block) = (std::mem::take(&mut self.vectors), self.b.func.dfg.make_block());
        self.start(block);
        let was_aside = std::mem::replace(&mut self.is_aside, true);
        fill(self);
        self.is_aside = was_aside;
        self.forms.forget_since(mark);
        self.vectors = vectors;
        self.b.set_position(position);
        block
    }

    /// Goes to `block` if the condition holds, and else to `onward`, where lowering carries on.
    pub(super) fn rarely(
        &mut self,
        condition: clif::Value,
        block: clif::Block,
        onward: clif::Block,
    ) {
        self.b.func.layout.set_cold(block);
        self.b.ins().brif(condition, block, &[], onward, &[]);
        self.start(onward);
    }

    /// Does some work only if the condition holds.
    pub(super) fn detour(
        &mut self,
        condition: clif::Value,
        frequency: Frequency,
        work: impl FnOnce(&mut Self),
    ) {
        let (onward, mut last) = (self.b.func.dfg.make_block(), None);
        let first = self.aside(|this| {
            work(this);
            // Were this edge one of a branch, the moves on it would be put in the main path.
            last = this.b.current_block();
            this.b.ins().jump(onward, &[]);
        });
        if frequency == Frequency::Rare {
            self.b.func.layout.set_cold(first);
            self.b.func.layout.set_cold(last.expect("the jump is in a block"));
        }
        self.b.ins().brif(condition, first, &[], onward, &[]);
        self.start(onward);
    }

    /// The vector that `general` makes, taken from `usual` unless one of the first `bytes` of `is_rare`
    /// is set. A branch that is predicted keeps the rare case out of a chain of operations.
    pub(super) fn usually(
        &mut self,
        (is_rare, bytes): (clif::Value, usize),
        usual: clif::Value,
        general: impl FnOnce(&mut Self) -> clif::Value,
    ) -> clif::Value {
        // Hoisted code goes into a block that is finished, and runs once.
        if !matches!(self.b.position(), CursorPosition::After(_)) {
            return general(self);
        }
        let (onward, vector_type) =
            (self.b.func.dfg.make_block(), self.b.func.dfg.value_type(usual));
        let rare = self.aside(|this| {
            let result = general(this);
            this.b.ins().jump(onward, &[result.into()]);
        });
        self.b.func.layout.set_cold(rare);
        let flags = self.cast(is_rare, I8X16);
        let mut any = self.b.ins().vhigh_bits(I32, flags);
        if bytes < 16 {
            let own = self.constant(I32, (1 << bytes) - 1);
            any = self.b.ins().band(any, own);
        }
        self.b.ins().brif(any, rare, &[], onward, &[usual.into()]);
        self.start(onward);
        self.b.func.dfg.append_block_param(onward, vector_type)
    }

    pub(super) fn guard(&mut self, condition: Value, exit: Exit) {
        let Some([a, b]) = as_same_bank(&self.function.values, condition) else {
            let condition = self.condition(condition);
            return self.exit_if(condition, exit);
        };
        // Most pairs of addresses are too far apart to need the whole test.
        let (a, b) = (self.int(a), self.int(b));
        let differing = self.b.ins().bxor(a, b);
        let [bits, zero] = [BITS_OF_ANY_BANK, 0].map(|bits| self.constant(I32, bits.into()));
        let differing = self.b.ins().band(differing, bits);
        let is_near = self.b.ins().icmp(IntCC::Equal, differing, zero);
        let out = self.exit_block(exit);
        self.detour(is_near, Frequency::Rare, |this| {
            let (conflict, onward) = (this.condition(condition), this.b.func.dfg.make_block());
            this.rarely(conflict, out, onward);
        });
        self.log_passes_exit(exit);
    }

    pub(super) fn exit_if(&mut self, condition: clif::Value, exit: Exit) {
        let (out, onward) = (self.exit_block(exit), self.b.func.dfg.make_block());
        self.rarely(condition, out, onward);
        self.log_passes_exit(exit);
    }

    fn exit_block(&mut self, exit: Exit) -> clif::Block {
        let out = match self.exits[exit] {
            Some((out, made_in)) if self.dominators.dominates(made_in, self.block) => out,
            _ => self.aside(|this| {
                this.function.exits[exit].iter().for_each(|&(slot, value)| this.set(slot, value));
                this.leave(Reason::Interpret);
            }),
        };
        self.exits[exit] = Some((out, self.block));
        out
    }
}
