//! The IPU's calling convention: which registers and stack words hold a function's values.
//!
//! Integers and pointers take `$m0` to `$m3`, and floats `$a0` to `$a5`. Each value takes the first
//! register or aligned pair that is free, so a word may fill the hole that a pair has left.
//! Arguments that find none lie on the stack in order, from `$sp` up.

use crate::{ElementType, Field, Storage};
use ipujit_isa::{Role, Slot, SlotSet};

/// Where one word of a value is passed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Home {
    /// In a register.
    Register(Slot),
    /// This many bytes above `$sp`.
    Stack(u32),
}

/// How one function is called.
#[derive(Clone, Debug)]
pub struct Convention {
    /// The text that it was read from.
    pub prototype: String,
    /// For each field, the home of each of its words, lowest first.
    pub homes: Vec<Vec<Home>>,
    /// The register that holds the return address.
    pub link: Slot,
    /// The bytes of stack that the arguments take, which keep `$sp` aligned.
    pub stack_size: u32,
    /// The registers that it must leave as they were. One that names its own registers has none.
    pub preserved: &'static [Slot],
}

/// A function returns through `$lr` or through a copy of it, so that is not among them.
pub(crate) const PRESERVED: &[Slot] =
    &[Slot::m(7), Slot::m(8), Slot::m(9), Slot::STACK, Slot::a(6), Slot::a(7)];

/// Gives homes to the arguments of a function, or to its results.
pub(crate) struct Allocator {
    role: Role,
    taken: SlotSet,
    stack: u32,
}

impl Allocator {
    pub fn new(role: Role) -> Allocator {
        Allocator { role, taken: SlotSet::default(), stack: 0 }
    }

    pub fn stack_size(&self) -> u32 {
        self.stack.next_multiple_of(8)
    }

    /// Takes registers that the author has named, from `first` on.
    pub fn reserve(&mut self, first: Slot, words: u8) -> Result<Vec<Home>, String> {
        let take = |slot: Slot| {
            if slot >= Slot::a(8) || !slot.is_writable() || slot == Slot::STACK {
                return Err(format!("${slot} cannot hold it; expected $m0 to $m10, or $a0 to $a7"));
            } else if slot >= Slot::a(0) && self.role == Role::Supervisor {
                return Err(format!("the supervisor has no ${slot}"));
            } else if self.taken.contains(slot) {
                return Err(format!("${slot} holds something else"));
            }
            self.taken.insert(slot);
            Ok(Home::Register(slot))
        };
        (0..words).map(|word| first.plus(word)).map(take).collect()
    }

    /// Takes the next place that the convention gives to such a value.
    pub fn allocate(&mut self, field: &Field) -> Result<Vec<Home>, String> {
        let (words, is_pointer) = (field.words(), field.values_in_place().is_none());
        let is_float = !is_pointer && matches!(field.element, ElementType::F16 | ElementType::F32);
        if is_float && self.role == Role::Supervisor {
            return Err("the supervisor has no float registers; name one, as in `@m1`".into());
        }
        let (base, count) = if is_float { (Slot::a(0), 6) } else { (Slot::m(0), 4) };
        let first_free = |words: u8| {
            let is_free = |first: &Slot| (0..words).all(|it| !self.taken.contains(first.plus(it)));
            (0..count).step_by(words.into()).map(|number| base.plus(number)).find(is_free)
        };
        let (register, offset) = (first_free(words), self.stack.next_multiple_of(4 * words as u32));
        // The code generator passes it as two words, unless the compiler has made it a pair first.
        let needs_padding = first_free(1) != register || register.is_none() && offset != self.stack;
        if !is_pointer && field.element.size() == 8 && needs_padding {
            return Err("it is not known whether a 64-bit number skips a word here; name its \
                        registers, as in `@m2`, or pass it as two words or a `uint2`"
                .into());
        }
        match register {
            Some(first) => self.reserve(first, words),
            None => {
                self.stack = offset + 4 * u32::from(words);
                Ok((offset..self.stack).step_by(4).map(Home::Stack).collect())
            }
        }
    }
}

impl Field {
    /// How many elements it has, if it is passed by value.
    fn values_in_place(&self) -> Option<u32> {
        match self.storage {
            Storage::Inline(count) | Storage::Returned(count) => Some(count),
            _ => None,
        }
    }

    /// The registers or stack words that it takes, as a function's argument or result.
    pub(crate) fn words(&self) -> u8 {
        let size = self.values_in_place().map_or(4, |count| count * self.element.size() as u32);
        size.div_ceil(4) as u8
    }

    /// The bits that a function is passed, given the field's own bytes. A narrow integer is
    /// extended. A half fills both lanes, since code may take the upper one for a copy.
    pub fn promote(&self, bytes: &[u8]) -> u64 {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        match (self.storage, self.element) {
            (Storage::Inline(1), ElementType::I8) => bits as i8 as u64,
            (Storage::Inline(1), ElementType::I16) => bits as i16 as u64,
            (Storage::Inline(1), ElementType::F16) => bits << 16 | bits,
            _ => bits,
        }
    }
}
