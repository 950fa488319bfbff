//! Calling a plain function.
//!
//! It is bound as a vertex is, with its arguments in the state. A launch copies them from there to
//! registers and the stack, and its results are read from registers.

use super::{BoundVertex, Field, Storage};
use crate::memory_map::HOST_RETURN;
use crate::{ContextId, Result, Slot, Tile};
use ipujit_vertex::{Convention, Home};

/// Where one word of an argument or a result is.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Passed {
    Register(ContextId, Slot),
    Memory(u32),
}

impl BoundVertex {
    /// Where each word of a function's arguments is at its launch: its field, and the word's number.
    pub(crate) fn arguments(&self, tile: &Tile) -> Vec<(&Field, usize, Passed)> {
        let Some(convention) = &self.class().convention else { return Vec::new() };
        let mut arguments = Vec::new();
        for id in self.class().contexts() {
            let stack = stack_pointer(tile, id, convention);
            for (field, homes) in self.class().fields().iter().zip(&convention.homes) {
                let words = homes.iter().enumerate().filter(|_| !is_result(field));
                arguments.extend(words.map(|(word, home)| match *home {
                    Home::Register(slot) => (field, word, Passed::Register(id, slot)),
                    Home::Stack(offset) => (field, word, Passed::Memory(stack + offset)),
                }));
            }
        }
        arguments
    }

    /// Makes the launch that a tile has just been given into a call.
    #[inline(never)]
    pub(super) fn pass_arguments(&self, tile: &mut Tile, convention: &Convention) -> Result<()> {
        for id in self.class().contexts() {
            tile.set_register(id, Slot::STACK, stack_pointer(tile, id, convention).into());
            tile.set_register(id, convention.link, HOST_RETURN.into());
        }
        for (field, word, place) in self.arguments(tile) {
            let bytes = tile.read(self.launch().state + field.offset, field.size() as usize)?;
            let bits = (field.promote(bytes) >> (32 * word)) as u32;
            match place {
                Passed::Register(id, slot) => tile.set_register(id, slot, bits.into()),
                Passed::Memory(address) => tile.write_values(address, &[bits])?,
            }
        }
        Ok(())
    }

    /// If the field at this index is a function's result, its context and its registers.
    #[inline]
    pub(crate) fn result_registers(&self, index: usize) -> Option<(ContextId, Vec<Slot>)> {
        let (convention, field) = (self.class().convention.as_ref()?, &self.class().fields[index]);
        let registers = convention.homes[index].iter().filter_map(|home| match *home {
            Home::Register(slot) => Some(slot),
            Home::Stack(_) => None,
        });
        Some((self.class().contexts().next().filter(|_| is_result(field))?, registers.collect()))
    }

    /// The bytes of such a result.
    #[inline]
    pub(super) fn result(&self, tile: &Tile, index: usize) -> Option<Vec<u8>> {
        let ((id, registers), field) = (self.result_registers(index)?, &self.class().fields[index]);
        let words = registers.into_iter().map(|slot| tile.register(id, slot) as u32);
        let size = field.fixed_length()? * field.element.size();
        Some(words.flat_map(u32::to_le_bytes).take(size).collect())
    }
}

fn is_result(field: &Field) -> bool {
    matches!(field.storage, Storage::Returned(_))
}

fn stack_pointer(tile: &Tile, id: ContextId, convention: &Convention) -> u32 {
    tile.state.stack_top(id) - convention.stack_size
}
