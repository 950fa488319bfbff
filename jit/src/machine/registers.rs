//! The host's view of a tile's registers.

use crate::error::CsrError;
use crate::machine::Csr;
use crate::{ContextId, Slot, Tile};
use std::array::from_fn;

const GENERATOR: [Slot; 2] = [Slot::PRNG_0, Slot::PRNG_1];

impl Tile {
    /// Gives the value of the CSR whose read has just stopped the run, with
    /// [`Stop::CsrRead`](crate::Stop::CsrRead). It fails after any other stop.
    pub fn answer(&mut self, value: u32) -> Result<(), CsrError> {
        self.state.answer(value)
    }

    /// Reads a register, such as `Slot::m(0)`, `Slot::a(7)` or `Slot::PC`.
    pub fn register(&self, id: ContextId, slot: Slot) -> u64 {
        self.state.register(id, slot)
    }

    /// Writes a register, even one that instructions cannot. Bits that it lacks are dropped.
    pub fn set_register(&mut self, id: ContextId, slot: Slot, value: u64) {
        self.state.set_register(id, slot, value);
    }

    /// Reads a CSR as `get` or `uget` would. `FP_STS` is refused if nothing keeps it up to date:
    /// the program, a trap or [`Tile::track_fp_status`].
    pub fn csr(&self, id: ContextId, csr: Csr) -> Result<u32, CsrError> {
        self.state.csr(self.interpreter, id, csr)
    }

    /// Writes a CSR as `put` or `uput` would, with the same side effects. A read-only one, which
    /// they would leave as it is, gives an error.
    pub fn set_csr(&mut self, id: ContextId, csr: Csr, value: u32) -> Result<(), CsrError> {
        self.state.set_csr(self.interpreter, id, csr, value)
    }

    /// Keeps `FP_STS` up to date even if the program never reads it. Floating point is then slower.
    pub fn track_fp_status(&mut self) {
        self.state.track_fp_status();
    }

    /// A worker's accumulators.
    pub fn accumulators(&self, id: ContextId) -> [f32; 32] {
        from_fn(|index| f32::from_bits(self.register(id, Slot::accumulator(index as u8)) as u32))
    }

    /// Writes a worker's accumulators.
    pub fn set_accumulators(&mut self, id: ContextId, values: &[f32; 32]) {
        for (number, value) in (0..).zip(values) {
            self.set_register(id, Slot::accumulator(number), value.to_bits().into());
        }
    }

    /// The weights, which all contexts share. `$CWEI_r_c` is number `4r + c`.
    pub fn weights(&self) -> [u64; 64] {
        from_fn(|index| self.register(ContextId::SUPERVISOR, Slot::weight(index as u8)))
    }

    /// Writes the weights. A worker that is under way sees them at once.
    pub fn set_weights(&mut self, values: &[u64; 64]) {
        for (number, &value) in (0..).zip(values) {
            self.set_register(ContextId::SUPERVISOR, Slot::weight(number), value);
        }
    }

    /// The state of a worker's random generator.
    pub fn prng(&self, id: ContextId) -> [u64; 2] {
        GENERATOR.map(|slot| self.register(id, slot))
    }

    /// Writes the state of a worker's random generator. From two zeros it gives only zeros.
    pub fn set_prng(&mut self, id: ContextId, state: [u64; 2]) {
        GENERATOR.into_iter().zip(state).for_each(|(slot, word)| self.set_register(id, slot, word));
    }
}
