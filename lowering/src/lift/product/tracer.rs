//! The [`Machine`] whose values are terms. It notes all that must hold for it to have gone right.

use super::linear::{Affine, Term};
use super::outputs::Output;
use super::terms::{Join, Node, Terms};
use crate::lift::block::Way;
use ipujit_isa::op::{Lanewise, Op};
use ipujit_isa::{Fault, Machine, Mode, Placed, Program, Slot, Transfer, Ty, Width};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// This keeps recursion over terms shallow. A product needs far less.
const MAX_DEPTH: usize = 64;

/// What has changed since the start of the pipeline.
#[derive(Clone, Default)]
pub struct State {
    pub slots: BTreeMap<Slot, Term>,
    /// How many results have been stored.
    pub stored: Affine,
}

impl State {
    /// [`Terms::zip`] for each part of two states.
    pub fn zip(&self, other: &State, terms: &mut Terms, join: Join) -> Option<State> {
        let mut done = FxHashMap::default();
        let mut slots = BTreeMap::new();
        for (slot, &term) in &self.slots {
            slots.insert(*slot, terms.zip([term, *other.slots.get(slot)?], join, &mut done)?);
        }
        let stored = join(&self.stored, &other.stored)?;
        (slots.len() == other.slots.len()).then_some(State { slots, stored })
    }
}

/// An address that must be aligned, in tile memory, and not below a floor.
#[derive(Clone)]
pub struct Access {
    pub address: Affine,
    pub width: Width,
    pub floor: u32,
}

#[derive(Clone)]
pub struct Store {
    pub address: Affine,
    pub width: Width,
    pub value: Term,
}

/// What some bundles do, other than to the state.
#[derive(Clone, Default)]
pub struct Notes {
    /// Their addresses.
    pub bundles: Vec<u32>,
    /// The cycles that they take, and how many of those are beyond one turn each.
    pub cycles: u64,
    pub stall: u64,
    /// Words that must not be zero, and words that must be.
    pub non_zeros: Vec<Term>,
    pub zeros: Vec<Term>,
    pub accesses: Vec<Access>,
    /// Addresses that must be in different banks.
    pub bank_pairs: Vec<[Affine; 2]>,
    /// The stores of results, and each result in them.
    pub stores: Vec<Store>,
    pub outputs: Vec<Output>,
    /// Stores that come before those, each with the address that its value was loaded from. That
    /// must be its own. Such a store is how a packed pointer is moved.
    pub rewrites: Vec<(Store, Affine)>,
}

pub struct Tracer<'a> {
    program: &'a Program,
    mode: Mode,
    pub terms: Terms,
    pub state: State,
    pub notes: Notes,
    address: u32,
    next_address: u32,
    /// The current bundle's writes, which wait until it ends.
    writes: Vec<(Slot, Term)>,
    transfer: Option<Transfer<Term>>,
    /// Whether it has done something that no product can stand for.
    is_unfit: bool,
}

impl<'a> Tracer<'a> {
    pub fn new(program: &'a Program, mode: Mode) -> Self {
        Tracer {
            program,
            mode,
            terms: Terms::default(),
            state: State::default(),
            notes: Notes::default(),
            address: 0,
            next_address: 0,
            writes: Vec::new(),
            transfer: None,
            is_unfit: false,
        }
    }

    /// Runs a bundle, and gives the address of the next. It takes jumps but no branches, and leaves
    /// repeating to the caller. After `None` the state and the notes mean nothing.
    pub fn bundle(&mut self, placed: &Placed) -> Option<u32> {
        (self.address, self.next_address) = (placed.address, placed.next);
        (self.transfer, self.is_unfit) = (None, false);
        self.writes.clear();
        Placed { repeats_from: None, ..*placed }.execute(self).ok()?;
        for &(slot, term) in &self.writes {
            // A pointer or a count that is loaded cannot be tested in advance.
            let is_loaded_address = slot <= Slot::m(15) && self.terms.is_data(term);
            self.is_unfit |= slot == Slot::FP_CTL || is_loaded_address;
            self.state.slots.insert(slot, term);
        }
        let mut way = Way { to: placed.next, ..Way::default() };
        match self.transfer {
            None => {}
            Some(_) if placed.body().is_some() => {}
            Some(Transfer::Jump(target)) => way = Way::taken(self.program, placed, target),
            Some(Transfer::IfNonZero(test, _)) if self.terms.is_known(test) => {
                self.notes.zeros.push(test)
            }
            Some(Transfer::IfZero(test, _)) if self.terms.is_known(test) => {
                self.notes.non_zeros.push(test)
            }
            Some(_) => return None,
        }
        let stall = placed.stall() + way.stall;
        self.notes.bundles.push(placed.address);
        self.notes.cycles += self.mode.role.cycles_per_issue() + stall;
        self.notes.stall += stall;
        (!self.is_unfit && !way.may_wait).then_some(way.to)
    }

    /// The noise for four floats, in a draw that starts after this many steps.
    pub fn noise_at(&mut self, steps: &Affine) -> [Term; 4] {
        let (state, writes) = (std::mem::take(&mut self.state), self.writes.len());
        for (word, slot) in [Slot::PRNG_0, Slot::PRNG_1].into_iter().enumerate() {
            let term = self.terms.intern(Node::Generator { word, steps: steps.clone() });
            self.state.slots.insert(slot, term);
        }
        let [[a, b], [c, d]] = ipujit_isa::noise_for_halves(self).map(|pair| self.unpack(pair));
        self.state = state;
        self.writes.truncate(writes);
        [a, b, c, d]
    }

    fn locate(&mut self, address: Term) -> Affine {
        let sum = self.terms.as_address(address);
        self.is_unfit |= sum.is_none();
        sum.unwrap_or_default()
    }

    fn access(&mut self, address: Term, width: Width, floor: u32) -> Affine {
        let (address, floor) = (self.locate(address), floor.max(width.bounds().0));
        self.notes.accesses.push(Access { address: address.clone(), width, floor });
        address
    }
}

impl Machine for Tracer<'_> {
    type Value = Term;

    fn mode(&self) -> Mode {
        self.mode
    }

    fn address(&self) -> u32 {
        self.address
    }

    fn next_address(&self) -> u32 {
        self.next_address
    }

    #[inline(never)]
    fn constant(&mut self, ty: Ty, bits: u64) -> Term {
        self.terms.constant(ty, bits)
    }

    fn apply<O: Lanewise>(&mut self, ty: Ty, args: &[Term]) -> Term {
        self.terms.apply(O::OP, ty, args)
    }

    #[inline(never)]
    fn get(&mut self, slot: Slot) -> Term {
        self.is_unfit |= slot == Slot::CLOCK;
        self.state.slots.get(&slot).copied().unwrap_or_else(|| self.terms.entry(slot))
    }

    #[inline(never)]
    fn set(&mut self, slot: Slot, value: Term) {
        self.is_unfit |= self.terms.depth(value) > MAX_DEPTH;
        self.writes.extend((slot < Slot::SINK).then_some((slot, value)));
    }

    #[inline(never)]
    fn check(&mut self, address: Term, width: Width) -> Result<(), Fault> {
        self.access(address, width, self.program.segments().floor());
        Ok(())
    }

    #[inline(never)]
    fn check_banks(&mut self, addresses: [Term; 2]) -> Result<(), Fault> {
        if self.program.segments().bank_conflicts {
            let pair = addresses.map(|address| self.locate(address));
            self.notes.bank_pairs.push(pair);
        }
        Ok(())
    }

    #[inline(never)]
    fn load(&mut self, address: Term, width: Width) -> Result<Term, Fault> {
        let address = self.access(address, width, self.program.segments().floor());
        Ok(self.terms.intern(Node::Load { address, width, stored: self.state.stored.clone() }))
    }

    #[inline(never)]
    fn store(&mut self, address: Term, width: Width, value: Term) -> Result<(), Fault> {
        let address = self.access(address, width, self.program.segments().store_floor());
        let store = Store { address, width, value };
        match self.terms.node(value) {
            Node::Load { address, width: loaded, .. }
                if *loaded == width && self.state.stored == Affine::default() =>
            {
                self.notes.rewrites.push((store, address.clone()));
            }
            _ => {
                self.is_unfit |= self.note_outputs(&store).is_none();
                self.notes.stores.push(store);
            }
        }
        Ok(())
    }

    fn fault_if(&mut self, value: Term, _: Fault) -> Result<(), Fault> {
        match self.terms.as_apply(value, Op::Ult) {
            Some([address, floor]) if let Some(floor) = self.terms.as_constant(floor) => {
                self.access(address, Width::Byte, floor as u32);
            }
            _ => self.is_unfit |= self.terms.as_constant(value) != Some(0),
        }
        Ok(())
    }

    fn transfer(&mut self, transfer: Transfer<Term>) {
        self.transfer = Some(transfer);
    }
}
