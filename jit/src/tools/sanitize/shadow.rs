//! Shadow execution: runs one bundle's meaning in every world, and notes what it would do.

use super::races::{Changes, Stamp};
use super::value::{Arithmetic, Origin, Race, Unsettled, Value, WORLDS, Word, known};
use crate::machine::{Fault, Role, Width};
use crate::memory_map::BASE;
use crate::vertex::{Passed, Regions};
use crate::{ContextId, Slot, Tile, WORKERS};
use ipujit_isa::op::{Lanewise, Op};
use ipujit_isa::{Machine, Mode, Placed, Request, SlotSet, Transfer, Ty};
use ipujit_tile::Memory;
use rustc_hash::FxHashMap;

/// The latest store to a word.
#[derive(Clone, Copy)]
pub struct Stored {
    pub word: Word,
    pub stamp: Stamp,
    /// The address of its bundle.
    pub at: u32,
}

/// What the vertex has written since its launch.
pub struct Shadow<'a> {
    pub regions: &'a Regions,
    pub memory: FxHashMap<u32, Stored>,
    slots: Vec<Option<Value>>,
    arithmetic: Arithmetic,
    changes: Changes,
}

impl<'a> Shadow<'a> {
    /// For a tile that has just been launched.
    pub fn new(tile: &Tile, regions: &'a Regions, changes: Changes) -> Shadow<'a> {
        let arithmetic = Arithmetic::new(tile.module.cache().cpu.evaluator());
        let slots = vec![None; (WORKERS + 1) * Slot::COUNT];
        let mut shadow =
            Shadow { regions, memory: FxHashMap::default(), slots, arithmetic, changes };
        // The supervisor is called as a function.
        let usual = [Slot::m(0), Slot::LINK, Slot::STACK]
            .map(|slot| Passed::Register(ContextId::SUPERVISOR, slot));
        for &place in usual.iter().chain(&regions.given) {
            if let Passed::Register(id, slot) = place {
                *shadow.slot(id, slot) = Some(known(tile.register(id, slot)));
            }
        }
        shadow
    }

    fn index(id: ContextId, slot: Slot) -> usize {
        let owner = if SlotSet::WEIGHTS.contains(slot) { ContextId::SUPERVISOR } else { id };
        owner.index() * Slot::COUNT + slot.index()
    }

    pub fn slot(&mut self, id: ContextId, slot: Slot) -> &mut Option<Value> {
        &mut self.slots[Shadow::index(id, slot)]
    }

    /// A slot, as the bundle at `read_at` would read it.
    pub fn register(&self, tile: &Tile, id: ContextId, slot: Slot, read_at: u32) -> Value {
        let real = tile.register(id, slot);
        match self.slots[Shadow::index(id, slot)] {
            // A launch writes some slots too, and no bundle shows that.
            Some(value) if starts_blank(slot) || value[0].real() == real as u32 => value,
            None if starts_blank(slot) => {
                let origin = Origin { source: Unsettled::Slot(slot), read_at };
                let mut value = known(real);
                for word in &mut value[..slot.ty().bytes() / 4] {
                    *word = Word::unknown(word.real(), u32::MAX, id, origin);
                }
                value
            }
            _ => known(real),
        }
    }

    /// An aligned word of tile memory, as the bundle at `read_at` would read it.
    pub fn word(&self, tile: &Tile, address: u32, read_at: u32) -> Word {
        if let Some(stored) = self.memory.get(&address) {
            return stored.word;
        }
        let bytes = tile.state.memory().all()[(address - BASE) as usize..].first_chunk();
        let real = u32::from_le_bytes(*bytes.expect("the word is in tile memory"));
        let is_blank = |byte| !self.regions.at(address + byte).is_initialised();
        let mask = u32::from_le_bytes([0, 1, 2, 3].map(|byte| 0xFF * u8::from(is_blank(byte))));
        if mask == 0 || self.regions.given.contains(&Passed::Memory(address)) {
            return Word::known(real);
        }
        let source = Unsettled::Memory(address + mask.trailing_zeros() / 8);
        Word::unknown(real, mask, ContextId::SUPERVISOR, Origin { source, read_at })
    }
}

/// Whether a launch leaves a slot as the last vertex left it.
fn starts_blank(slot: Slot) -> bool {
    slot <= Slot::a(15) && slot.is_writable()
        || slot >= Slot::accumulator(0)
        || matches!(slot, Slot::TAS | Slot::CCCSLOAD)
}

/// One store.
pub struct Store {
    pub address: u32,
    pub width: Width,
    pub value: Value,
}

/// What a bundle would do.
#[derive(Default)]
pub struct Effects {
    pub writes: Vec<(Slot, Value)>,
    pub stores: Vec<Store>,
    /// What depends on something uninitialised, and on what.
    pub doubts: Vec<(&'static str, Origin)>,
    pub request: Option<Request>,
    pub makes_nan: bool,
}

impl Effects {
    /// Fills itself from a context's next bundle, and says whether that runs without a fault.
    pub fn execute(&mut self, shadow: &Shadow, tile: &Tile, stamp: Stamp, placed: &Placed) -> bool {
        let id = stamp.by;
        self.writes.clear();
        self.stores.clear();
        self.doubts.clear();
        (self.request, self.makes_nan) = (None, false);
        let mut machine = ShadowMachine { shadow, tile, id, stamp, placed, effects: self };
        placed.execute(&mut machine).is_ok()
    }
}

struct ShadowMachine<'a> {
    shadow: &'a Shadow<'a>,
    tile: &'a Tile,
    id: ContextId,
    stamp: Stamp,
    placed: &'a Placed,
    effects: &'a mut Effects,
}

impl ShadowMachine<'_> {
    fn note(&mut self, what: &'static str, doubt: Option<Origin>) {
        self.effects.doubts.extend(doubt.map(|origin| (what, origin)));
    }

    fn evaluate(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        let here = self.placed.address;
        let value = self.shadow.arithmetic.apply(op, ty, args, here);
        self.effects.makes_nan |= value.iter().any(|word| word.nan_from == Some(here));
        value
    }

    /// A word of memory. Any bits that a racing store changes differ between the worlds.
    fn loaded_word(&self, address: u32) -> Word {
        let (read_at, reader) = (self.placed.address, self.id);
        let word = self.shadow.word(self.tile, address, read_at);
        let mut racing = self.shadow.changes.racing(address, self.stamp);
        let Some(first) = racing.next() else { return word };
        let race = Race { address, reader, writer: first.stamp.by, written_at: first.at };
        let origin = Origin { source: Unsettled::Racing(race), read_at };
        let changed = racing.fold(first.bits, |bits, change| bits | change.bits);
        let mut unsettled = Word::unknown(word.real(), changed, reader, origin);
        for (bits, own) in unsettled.worlds.iter_mut().zip(word.worlds) {
            *bits = *bits & changed | own & !changed;
        }
        Word { nan_from: word.nan_from, ..unsettled }
    }

    /// What an allowed load gives.
    fn fetch(&self, address: u32, width: Width) -> Value {
        let word = |address| self.loaded_word(address);
        match width {
            Width::Pair | Width::Quad => [word(address), word(address + 4)],
            Width::Word => [word(address), Word::default()],
            Width::Byte | Width::Half => {
                let part =
                    |bits| bits >> (8 * (address % 4)) & u32::MAX >> (32 - 8 * width.bytes());
                [word(address - address % 4).map(part), Word::default()]
            }
        }
    }
}

impl Machine for ShadowMachine<'_> {
    type Value = Value;

    fn mode(&self) -> Mode {
        let control = self.tile.state.context(self.id).fp_control();
        Mode {
            arch: self.tile.module.program().arch(),
            role: self.id.role(),
            control,
            status_is_read: self.tile.module.program().reads_fp_status(),
            is_logged: false,
        }
    }

    fn address(&self) -> u32 {
        self.placed.address
    }

    fn next_address(&self) -> u32 {
        self.placed.next
    }

    fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        known(bits & ty.mask())
    }

    fn apply<O: Lanewise>(&mut self, ty: Ty, args: &[Value]) -> Value {
        self.evaluate(O::OP, ty, args)
    }

    // Words that only move keep their own histories.
    fn pack(&mut self, [low, _]: Value, [high, _]: Value) -> Value {
        [low, high]
    }

    fn unpack(&mut self, pair: Value) -> [Value; 2] {
        pair.map(|word| [word, Word::default()])
    }

    fn get(&mut self, slot: Slot) -> Value {
        self.shadow.register(self.tile, self.id, slot, self.placed.address)
    }

    fn set(&mut self, slot: Slot, value: Value) {
        if slot == Slot::FP_CTL {
            self.note("the floating-point mode", value[0].origin);
        } else if (Slot::REQUEST_0..=Slot::REQUEST_2).contains(&slot) {
            let is_worker = self.id.role() == Role::Worker;
            self.note(if is_worker { "the exit status" } else { "a launch" }, value[0].origin);
        } else if slot < Slot::SINK {
            self.effects.writes.push((slot, value));
        }
    }

    fn check(&mut self, [address, _]: Value, width: Width) -> Result<(), Fault> {
        let faults = |address| Memory::locate(address, width).is_err();
        let doubt = if faults(address.real()) { address.origin } else { address.doubt(faults) };
        self.note("the address of a load", doubt);
        Memory::locate(address.real(), width).map(drop)
    }

    fn check_banks(&mut self, addresses: [Value; 2]) -> Result<(), Fault> {
        let segments = self.tile.module.program().segments();
        segments.check_banks(addresses.map(|[address, _]| address.real()))
    }

    fn load(&mut self, address: Value, width: Width) -> Result<Value, Fault> {
        self.check(address, width)?;
        let [address, _] = address;
        let mut value = self.fetch(address.real(), width);
        // A pipelined loop may load by an index that it over-read, and never use the result.
        let elsewhere = (1..WORLDS).map(|world| (world, address.worlds[world]));
        for (world, other) in elsewhere.filter(|&(_, other)| other != address.real()) {
            if Memory::locate(other, width).is_ok() {
                for (word, other) in value.iter_mut().zip(self.fetch(other, width)) {
                    word.worlds[world] = other.worlds[world];
                    word.origin = address.origin.filter(|_| word.worlds != [word.real(); WORLDS]);
                }
            }
        }
        Ok(value)
    }

    fn store(&mut self, [address, _]: Value, width: Width, value: Value) -> Result<(), Fault> {
        self.note("the address of a store", address.origin);
        Memory::locate(address.real(), width)?;
        self.effects.stores.push(Store { address: address.real(), width, value });
        Ok(())
    }

    fn fault_if(&mut self, [test, _]: Value, fault: Fault) -> Result<(), Fault> {
        let is_trap = matches!(fault, Fault::FloatingPoint(_));
        let what = if is_trap { "a floating-point trap" } else { "the address of a load" };
        self.note(what, test.doubt(|bits| bits == 0));
        if test.real() == 0 { Ok(()) } else { Err(fault) }
    }

    fn transfer(&mut self, transfer: Transfer<Value>) {
        match transfer {
            Transfer::IfZero([test, _], _) | Transfer::IfNonZero([test, _], _) => {
                self.note("a branch", test.doubt(|bits| bits == 0));
            }
            Transfer::Indirect([target, _]) => self.note("the target of a jump", target.origin),
            Transfer::Request(request) => self.effects.request = Some(request),
            Transfer::Jump(_) | Transfer::Call(_) => {}
        }
    }
}
