//! One way through a nest's copy, from where some ways met: its scalar code, and the step that it builds.

use super::super::ramps::{Ramps, fresh_nodes};
use super::Unfit;
use super::copier::Copier;
use crate::fold::Builder;
use crate::ir::*;
use crate::passes::arithmetic::Arithmetic;
use ipujit_isa::Ty::{self, I32};
use ipujit_isa::Width;
use ipujit_isa::op::Op;
use rustc_hash::FxHashMap;

/// Each load or store of a step is tested against the stores before it.
const MAX_STORES: usize = 16;

#[derive(Clone)]
pub struct Path {
    /// The block that instructions are added to.
    pub at: Block,
    known: FxHashMap<(Ty, Def), Value>,
    /// The nodes for those of the nest's values that are no ramps. Each is lost when the step ends.
    pub nodes: FxHashMap<Value, Value>,
    pub stores: Vec<StreamStore>,
    watched: Vec<(Address, Width)>,
    /// Those that are known to hold.
    spans: Vec<Span>,
}

impl Path {
    pub fn new(at: Block) -> Path {
        Path {
            at,
            known: FxHashMap::default(),
            nodes: FxHashMap::default(),
            stores: Vec::new(),
            watched: Vec::new(),
            spans: Vec::new(),
        }
    }
}

impl Builder for Copier<'_> {
    fn values(&mut self) -> &mut Values {
        &mut self.function.values
    }

    fn intern(&mut self, ty: Ty, def: Def) -> Value {
        let key = (ty, def);
        if let Some(&value) = self.path.known.get(&key) {
            return value;
        }
        let is_node =
            matches!(key.1, Def::Ramp(..)) || key.1.operands().iter().any(|&it| self.varies(it));
        let value = if is_node {
            self.function.values.add(ty, key.1.clone())
        } else {
            self.define(ty, key.1.clone())
        };
        self.varying.extend(is_node.then_some(value));
        self.path.known.insert(key, value);
        value
    }
}

impl Ramps for Copier<'_> {
    fn varies(&self, value: Value) -> bool {
        self.varying.contains(&value)
    }
}

impl Copier<'_> {
    pub fn define(&mut self, ty: Ty, def: Def) -> Value {
        let value = self.function.values.add(ty, def);
        self.function.blocks[self.path.at].insts.push(Inst::Define(value));
        value
    }

    /// A block that gives up, until it is given another end.
    pub fn new_block(&mut self) -> Block {
        let end = Terminator::Jump(Edge { to: self.give_up, args: Vec::new() });
        self.function.add_block(self.source.header().address, end)
    }

    /// Gives up unless a scalar is not zero.
    pub fn require(&mut self, condition: Value) -> Result<(), Unfit> {
        match self.function.values.as_constant(condition) {
            Some(0) => return Err(Unfit),
            Some(_) => {}
            None => {
                let onward = self.new_block();
                let edges = [onward, self.give_up].map(|to| Edge { to, args: Vec::new() });
                self.function.blocks[self.path.at].end = Terminator::Branch(condition, edges);
                self.path.at = onward;
            }
        }
        Ok(())
    }

    pub fn require_zero(&mut self, value: Value) -> Result<(), Unfit> {
        let is_zero = self.with(Op::Eq, value, 0);
        self.require(is_zero)
    }

    /// The claim that a scalar or a ramp is in a window, up to the iteration after the nest.
    pub fn span(&mut self, value: Value, window: Window) -> Result<Span, Unfit> {
        let [start, step] = self.as_ramp(value).ok_or(Unfit)?;
        Ok(Span { start, step, last: self.count, window })
    }

    pub fn keep_within(&mut self, value: Value, window: Window) -> Result<(), Unfit> {
        let span = self.span(value, window)?;
        let implies =
            |known: &Span| Span { window, ..*known } == span && window.covers(known.window);
        if self.path.spans.iter().any(implies) {
            return Ok(());
        }
        self.path.spans.push(span);
        let holds = self.define(I32, Def::Span(span));
        self.require(holds)
    }

    /// The start of an access that all lanes may make, and its ramp.
    fn stream(&mut self, base: Value, offset: u32, width: Width) -> Result<Address, Unfit> {
        self.keep_within(base, Window::of_access(offset, width))?;
        let [start, step] = self.as_ramp(base).ok_or(Unfit)?;
        Ok(Address { base: self.intern(I32, Def::Ramp(start, step)), offset })
    }

    pub fn load(&mut self, base: Value, offset: u32, width: Width) -> Result<Value, Unfit> {
        if !self.varies(base) {
            let address = Address { base, offset };
            self.keep_within(base, Window::of_access(offset, width))?;
            self.path.watched.push((address, width));
            return Ok(self.intern(width.ty(), Def::Load(address, width)));
        }
        let address = self.stream(base, offset, width)?;
        Ok(match self.earlier_store(address, width)? {
            Some(index) => self.path.stores[index].value,
            None => self.intern(width.ty(), Def::Load(address, width)),
        })
    }

    pub fn store(
        &mut self,
        base: Value,
        offset: u32,
        width: Width,
        value: Value,
    ) -> Result<(), Unfit> {
        let address = self.stream(base, offset, width)?;
        match self.earlier_store(address, width)? {
            Some(index) => self.path.stores[index].value = value,
            None if self.path.stores.len() == MAX_STORES => return Err(Unfit),
            None => self.path.stores.push(StreamStore { address, width, value }),
        }
        Ok(())
    }

    /// Which of the step's stores is to just these bytes. The others must be apart from them, since a
    /// step does its loads first, and its stores in any order. Lane 0 speaks for all where two streams
    /// have one stride, and the engine lets no others come near each other.
    fn earlier_store(&mut self, address: Address, width: Width) -> Result<Option<usize>, Unfit> {
        let mut same = None;
        for (index, store) in self.path.stores.clone().into_iter().enumerate() {
            if (store.address, store.width) == (address, width) {
                same = Some(index);
                continue;
            }
            let [ours, theirs] = [address, store.address].map(|Address { base, offset }| {
                let [start, _] = self.as_ramp(base).expect("a stream has a ramp");
                self.with(Op::Add, start, offset)
            });
            let distance = self.difference(ours, theirs);
            let distance = self.with(Op::Add, distance, width.bytes() - 1);
            let overlaps = self.with(Op::Ult, distance, width.bytes() + store.width.bytes() - 1);
            self.require_zero(overlaps)?;
        }
        Ok(same)
    }

    /// Queues what the path has stored and watched, if anything.
    pub fn end_step(&mut self) {
        let (mut stores, watched) =
            (std::mem::take(&mut self.path.stores), std::mem::take(&mut self.path.watched));
        if stores.is_empty() && watched.is_empty() {
            return;
        }
        let (nodes, copy) = fresh_nodes(
            self,
            Vec::from_iter(stores.iter().flat_map(|it| [it.address.base, it.value])),
        );
        for StreamStore { address, value, .. } in &mut stores {
            (address.base, *value) = (copy(address.base), copy(*value));
        }
        self.steps += usize::from(!stores.is_empty());
        let step = Plan { nodes, stores, watched: Some(watched), ..Plan::empty(self.count) };
        self.function.blocks[self.path.at].insts.push(Inst::Vector(Box::new(step)));
    }
}
