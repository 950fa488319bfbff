//! Working out what a bundle would do, without doing it.
//!
//! Meanings run here on a tile that they cannot change, so watching a program cannot change its
//! results, and the interpreter's own loop has nothing to record.

use crate::fetch::{Floors, check_fetch};
use crate::schedule::Turn;
use crate::{ContextId, Interpreter, Memory, Tile};
use ipujit_isa::memory_map::{INSTRUCTION, Segments};
use ipujit_isa::op::{Lanewise, MAX_ARGS, Op};
use ipujit_isa::{Bundle, Instruction, Opcode, Operand, stall_for_target};
use ipujit_isa::{Csr, Fault, Machine, Mode, Slot, SlotSet, Transfer, Ty, Width};
use std::ops::Range;

/// Which way an access moves data.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum AccessKind {
    /// From memory.
    Load,
    /// To memory.
    Store,
}

/// One load or store. A 128-bit load is two of 64 bits.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Access {
    /// The context that makes it.
    pub context: ContextId,
    /// The address of its bundle.
    pub pc: u32,
    /// Load or store.
    pub kind: AccessKind,
    /// Its first byte.
    pub address: u32,
    /// Its size.
    pub width: Width,
    /// The bits that are loaded or stored.
    pub value: u64,
}

impl Access {
    /// The addresses of its bytes.
    pub fn bytes(&self) -> Range<u32> {
        self.address..self.address + self.width.bytes()
    }

    /// Whether any of its bytes is in a range.
    pub fn touches(&self, range: &Range<u32>) -> bool {
        range.start.max(self.address) < range.end.min(self.bytes().end)
    }
}

/// All that one bundle reads and writes, apart from the PC and the clock.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Footprint {
    /// The context that runs it.
    pub context: ContextId,
    /// Its address.
    pub pc: u32,
    /// The tile cycle in which it issues.
    pub cycle: u64,
    /// The tile cycles that it takes, not counting any wait for other contexts.
    pub cycles: u64,
    /// There is none only while the host reaches a CSR.
    bundle: Option<Bundle>,
    reads: SlotSet,
    writes: Vec<(Slot, u64)>,
    accesses: Vec<Access>,
}

impl Footprint {
    /// The bundle, as it was when it was fetched.
    pub fn bundle(&self) -> &Bundle {
        self.bundle.as_ref().expect("a preview is of a bundle")
    }

    /// The slots that it reads, other than those that are always zero.
    pub fn reads(&self) -> impl Iterator<Item = Slot> + use<> {
        self.reads.iter()
    }

    /// The slots that it writes, each once and in order, with their new values.
    pub fn writes(&self) -> &[(Slot, u64)] {
        &self.writes
    }

    /// Its loads, and then its stores.
    pub fn accesses(&self) -> &[Access] {
        &self.accesses
    }
}

/// The host cannot have a CSR in the way that it asked.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CsrError {
    /// It belongs to the other kind of context, or to a later architecture.
    #[error("{0} has no ${1}")]
    Absent(ContextId, Csr),
    /// It cannot be written.
    #[error("${0} is read-only")]
    ReadOnly(Csr),
    /// Nothing has been keeping it up to date.
    #[error("${0} is not kept for a program that never reads it; ask for `track_fp_status` first")]
    Untracked(Csr),
    /// An answer has no question.
    #[error("the supervisor has not just read a CSR that the host supplies")]
    NotAsked,
}

impl Tile {
    /// What the next bundle will do. There is nothing if the tile is idle or the bundle faults.
    pub fn preview(&self, interpreter: Interpreter) -> Option<Footprint> {
        let Turn { id, cycle } = self.next_turn()?;
        let placed = self.next_bundle(id)?;
        let mut machine = Preview { next: placed.next, ..Preview::new(self, id, interpreter) };
        machine.footprint.cycle = cycle;
        placed.execute(&mut machine).ok()?;
        machine.footprint.writes.sort_by_key(|(slot, _)| slot.index());
        let wait = machine.target.map_or(0, |target| stall_for_target(self.memory.all(), target));
        let cycles = id.role().cycles_per_issue() + placed.stall().max(wait);
        Some(Footprint { cycles, bundle: Some(placed.bundle), ..machine.footprint })
    }

    /// Reads a CSR as an instruction would.
    pub fn csr(&self, interpreter: Interpreter, id: ContextId, csr: Csr) -> Result<u32, CsrError> {
        let mut machine = Preview::of_csr(self, id, csr, interpreter)?;
        let may_trap = machine.mode.control != machine.mode.control.without_traps();
        if csr == Csr::FpStatus && !self.status_is_read && !may_trap {
            return Err(CsrError::Untracked(csr));
        }
        Ok(ipujit_isa::read_csr(&mut machine, csr) as u32)
    }

    /// Gives the value of the CSR whose read has just stopped the run.
    pub fn answer(&mut self, value: u32) -> Result<(), CsrError> {
        let id =
            self.current().filter(|&id| id == ContextId::SUPERVISOR).ok_or(CsrError::NotAsked)?;
        let last = self.fetch(self.context(id).pc().wrapping_sub(INSTRUCTION));
        let get =
            last.and_then(|it| it.bundle.main().copied()).filter(|it| it.opcode() == Opcode::Get);
        match get.iter().flat_map(Instruction::operands).collect::<Vec<_>>()[..] {
            [Operand::Registers(slot, _), csr] if Csr::is_unmodelled(csr.immediate()) => {
                if slot.is_writable() {
                    self.set_register(id, slot, value.into());
                }
                Ok(())
            }
            _ => Err(CsrError::NotAsked),
        }
    }

    /// Writes a CSR as an instruction would.
    pub fn set_csr(
        &mut self,
        interpreter: Interpreter,
        id: ContextId,
        csr: Csr,
        value: u32,
    ) -> Result<(), CsrError> {
        let mut machine = Preview::of_csr(self, id, csr, interpreter)?;
        if !csr.is_writable() {
            return Err(CsrError::ReadOnly(csr));
        }
        ipujit_isa::write_csr(&mut machine, csr, value.into());
        for (slot, value) in machine.footprint.writes {
            self.set_register(id, slot, value);
        }
        Ok(())
    }
}

/// The machine that only takes notes. Its methods are not inlined, which keeps the build short.
struct Preview<'a> {
    interpreter: Interpreter,
    mode: Mode,
    tile: &'a Tile,
    segments: Segments,
    floors: Floors,
    next: u32,
    /// Where the bundle has branched to.
    target: Option<u32>,
    footprint: Footprint,
}

impl<'a> Preview<'a> {
    fn new(tile: &'a Tile, id: ContextId, interpreter: Interpreter) -> Self {
        let (context, status_is_read) = (tile.context(id), tile.status_is_read);
        let (arch, control) = (tile.program.arch(), context.fp_control());
        let mode = Mode { arch, role: id.role(), control, status_is_read, is_logged: false };
        let pc = context.pc();
        let footprint = Footprint {
            context: id,
            pc,
            cycle: tile.clock(id),
            cycles: 0,
            bundle: None,
            reads: SlotSet::default(),
            writes: Vec::new(),
            accesses: Vec::new(),
        };
        let (segments, floors) = (tile.program.segments(), Floors::anywhere(&tile.program));
        Preview { interpreter, mode, tile, segments, floors, next: pc, target: None, footprint }
    }

    fn of_csr(
        tile: &'a Tile,
        id: ContextId,
        csr: Csr,
        interpreter: Interpreter,
    ) -> Result<Self, CsrError> {
        let exists = csr.belongs_to(id.role()) && csr.row().since <= tile.program.arch();
        let machine = exists.then(|| Preview::new(tile, id, interpreter));
        machine.ok_or(CsrError::Absent(id, csr))
    }

    #[inline(never)]
    fn evaluate(&self, op: Op, ty: Ty, args: &[u64]) -> u64 {
        let mut padded = [0; MAX_ARGS];
        padded[..args.len()].copy_from_slice(args);
        self.interpreter.0.evaluate(op, ty, padded)
    }

    /// Records an access that is in range, unless it conflicts with a fetch.
    fn note(
        &mut self,
        kind: AccessKind,
        address: u64,
        width: Width,
        value: u64,
    ) -> Result<(), Fault> {
        let Footprint { context, pc, .. } = self.footprint;
        let address = address as u32;
        if address < self.floors.access {
            check_fetch(self.tile.context(context), context.role(), pc, address)?;
        }
        self.footprint.accesses.push(Access { context, pc, kind, address, width, value });
        Ok(())
    }
}

impl Machine for Preview<'_> {
    type Value = u64;

    fn mode(&self) -> Mode {
        self.mode
    }

    fn address(&self) -> u32 {
        self.footprint.pc
    }

    fn next_address(&self) -> u32 {
        self.next
    }

    fn constant(&mut self, ty: Ty, bits: u64) -> u64 {
        bits & ty.mask()
    }

    fn apply<O: Lanewise>(&mut self, ty: Ty, args: &[u64]) -> u64 {
        self.evaluate(O::OP, ty, args)
    }

    #[inline(never)]
    fn get(&mut self, slot: Slot) -> u64 {
        if !slot.is_zero() {
            self.footprint.reads.insert(slot);
        }
        match slot {
            Slot::CLOCK => self.footprint.cycle,
            Slot::WORKER_STATUS => {
                self.tile.next_turn().map_or(0, |turn| self.tile.worker_status(turn.cycle))
            }
            _ => self.tile.register(self.footprint.context, slot),
        }
    }

    #[inline(never)]
    fn set(&mut self, slot: Slot, value: u64) {
        if slot < Slot::SINK {
            self.footprint.writes.retain(|(written, _)| *written != slot);
            self.footprint.writes.push((slot, value));
        }
    }

    #[inline(never)]
    fn check(&mut self, address: u64, width: Width) -> Result<(), Fault> {
        Memory::locate(address as u32, width).map(drop)
    }

    #[inline(never)]
    fn check_banks(&mut self, addresses: [u64; 2]) -> Result<(), Fault> {
        self.segments.check_banks(addresses.map(|address| address as u32))
    }

    #[inline(never)]
    fn load(&mut self, address: u64, width: Width) -> Result<u64, Fault> {
        let bytes = &self.tile.memory.all()[Memory::locate(address as u32, width)?];
        let value = bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
        self.note(AccessKind::Load, address, width, value)?;
        Ok(value)
    }

    #[inline(never)]
    fn store(&mut self, address: u64, width: Width, value: u64) -> Result<(), Fault> {
        self.check(address, width)?;
        self.note(AccessKind::Store, address, width, value)
    }

    fn fault_if(&mut self, value: u64, fault: Fault) -> Result<(), Fault> {
        if value == 0 { Ok(()) } else { Err(fault) }
    }

    fn transfer(&mut self, transfer: Transfer<u64>) {
        self.target = transfer.target();
    }
}
