//! Lifting one block: the [`Machine`] whose values are SSA names.

use crate::fold::{Builder, same_bank};
use crate::ir::{Block, Def, Exit, Function, Inst, Reason, Value, Values, Window};
use ipujit_isa::op::{Lanewise, Op};
use ipujit_isa::{Fault, Machine, Mode, Placed, Program, Slot, Transfer, Ty, Width};
use std::collections::BTreeMap;
use std::ops::Range;

/// A block in terms of slots.
pub struct Lifted {
    pub block: Block,
    /// The values that stand for the slots which it reads before writing.
    pub inputs: BTreeMap<Slot, Value>,
    /// The last value that it gives each slot.
    pub outputs: BTreeMap<Slot, Value>,
    /// Its exits. So far they hold only what the block itself wrote.
    pub exits: Vec<Exit>,
}

/// One way out of a bundle, with what happens only on that way.
#[derive(Clone, Default)]
pub struct Way {
    pub to: u32,
    /// The cycles that it takes beyond those of any other way.
    pub stall: u64,
    /// Whether only the tile's memory can tell how long it waits for its target.
    pub may_wait: bool,
    pub constants: Vec<(Slot, u32)>,
}

impl Way {
    /// The way of a bundle's branch to an address.
    pub fn taken(program: &Program, placed: &Placed, to: u32) -> Way {
        if !program.knows_stall_for(to) {
            return Way { to, may_wait: placed.stall() == 0, ..Way::default() };
        }
        let stall = program.stall_for_target(to).saturating_sub(placed.stall());
        Way { to, stall, ..Way::default() }
    }
}

/// Where control goes after a bundle.
pub enum Next {
    /// To the next bundle.
    Onward(u32),
    Jump(Way),
    /// The first way if the value is not zero, else the second.
    Branch(Value, [Way; 2]),
    Call {
        target: Way,
        back: u32,
    },
    /// To the first of these addresses whose value is not zero, or else to the PC.
    Indirect(Vec<(u32, Value)>),
    Leave(u32, Reason),
}

pub struct BlockLifter<'a> {
    function: &'a mut Function,
    program: &'a Program,
    mode: Mode,
    lifted: Lifted,
    address: u32,
    next_address: u32,
    /// The way out to the start of the current bundle, once it needs one.
    exit: Option<Exit>,
    /// The current bundle's effects, which wait until all its reads and checks are done.
    writes: Vec<(Slot, Value)>,
    stores: Vec<Inst>,
    transfer: Option<Transfer<Value>>,
    /// What it writes if the condition of its branch is not zero.
    branch_writes: Vec<(Slot, u32)>,
}

impl<'a> BlockLifter<'a> {
    pub fn new(function: &'a mut Function, block: Block, program: &'a Program, mode: Mode) -> Self {
        BlockLifter {
            function,
            program,
            mode,
            lifted: Lifted {
                block,
                inputs: BTreeMap::new(),
                outputs: BTreeMap::new(),
                exits: Vec::new(),
            },
            address: 0,
            next_address: 0,
            exit: None,
            writes: Vec::new(),
            stores: Vec::new(),
            transfer: None,
            branch_writes: Vec::new(),
        }
    }

    pub fn finish(self) -> Lifted {
        self.lifted
    }

    pub fn value_count(&self) -> usize {
        self.function.values.count()
    }

    pub fn changed_mode(&self) -> bool {
        self.lifted.outputs.contains_key(&Slot::FP_CTL)
    }

    pub fn write_constant(&mut self, slot: Slot, bits: u32) {
        let value = self.word(bits);
        self.write_at_once(slot, value);
    }

    /// Writes a slot between bundles.
    pub fn write_at_once(&mut self, slot: Slot, value: Value) {
        self.lifted.outputs.insert(slot, value);
    }

    /// Makes exits lead to this address.
    pub fn start_bundle(&mut self, address: u32) {
        (self.address, self.exit) = (address, None);
    }

    /// Adds to the cycles that the context has waited.
    pub fn stall(&mut self, cycles: u64) {
        if cycles > 0 {
            for slot in [Slot::CLOCK, Slot::STALL] {
                let before = self.get(slot);
                let after = self.apply_constant(Op::Add64, Ty::I64, before, cycles);
                self.lifted.outputs.insert(slot, after);
            }
        }
    }

    /// Exits unless the function's margin is still left. Linking takes it off the deadline.
    pub fn test_deadline(&mut self, address: u32) {
        self.address = address;
        let args = [self.get(Slot::DEADLINE), self.get(Slot::CLOCK)];
        let late = Builder::apply(self, Op::Ult64, Ty::I32, &args);
        let exit = self.exit();
        self.push(Inst::Guard(late, exit));
    }

    /// Fails if the bundle faults whatever the values are. A branch through a register is tested for
    /// each of the `expected` targets.
    pub fn bundle(
        &mut self,
        address: u32,
        placed: &Placed,
        expected: impl Iterator<Item = u32>,
    ) -> Result<Next, Fault> {
        (self.address, self.next_address, self.exit) = (address, placed.next, None);
        placed.execute(self)?;
        let clock = self.get(Slot::CLOCK);
        let clock =
            self.apply_constant(Op::Add64, Ty::I64, clock, self.mode.role.cycles_per_issue());
        self.set(Slot::CLOCK, clock);
        self.function.blocks[self.lifted.block].insts.append(&mut self.stores);
        for (slot, value) in self.writes.drain(..) {
            self.function.values.suggest_origin(value, Some((address, slot)));
            self.lifted.outputs.insert(slot, value);
        }
        self.stall(placed.stall());
        let (program, constants) = (self.program, std::mem::take(&mut self.branch_writes));
        let taken = |target| Way::taken(program, placed, target);
        let onward = Way { to: placed.next, ..Way::default() };
        let branch = |test, [first, second]: [Way; 2]| {
            Next::Branch(test, [Way { constants, ..first }, second])
        };
        Ok(match self.transfer.take() {
            None => Next::Onward(placed.next),
            Some(Transfer::Jump(target)) => Next::Jump(taken(target)),
            Some(Transfer::Call(target)) => Next::Call { target: taken(target), back: placed.next },
            Some(Transfer::IfNonZero(test, target)) => branch(test, [taken(target), onward]),
            Some(Transfer::IfZero(test, target)) => branch(test, [onward, taken(target)]),
            Some(Transfer::Request(request)) => Next::Leave(placed.next, Reason::Request(request)),
            Some(Transfer::Indirect(target)) => {
                self.lifted.outputs.insert(Slot::PC, target);
                let test = |to: u32| (to, self.apply_constant(Op::Eq, Ty::I32, target, to.into()));
                Next::Indirect(expected.map(test).collect())
            }
        })
    }

    pub fn push(&mut self, inst: Inst) {
        self.function.blocks[self.lifted.block].insts.push(inst);
    }

    fn exit(&mut self) -> Exit {
        self.exit.unwrap_or_else(|| {
            let pc = (Slot::PC, self.word(self.address));
            let written = self.lifted.outputs.iter().map(|(&slot, &value)| (slot, value));
            let exit = self.function.exits.push([pc].into_iter().chain(written).collect());
            self.lifted.exits.push(exit);
            *self.exit.insert(exit)
        })
    }

    /// Leaves an access to the interpreter if it is below `floor`, or within any of the fences.
    fn keep_clear<'f>(
        &mut self,
        address: Value,
        width: Width,
        floor: u32,
        fences: impl Iterator<Item = &'f Range<u32>>,
    ) {
        let (place, exit) = (Builder::address(self, address, 0), self.exit());
        self.push(Inst::Check(
            place.base,
            Window::of_access_above(floor, place.offset, width),
            exit,
        ));
        for fence in fences {
            let distance = self.apply_constant(Op::Sub, Ty::I32, address, fence.start.into());
            let is_within = self.apply_constant(Op::Ult, Ty::I32, distance, fence.len() as u64);
            self.push(Inst::Guard(is_within, exit));
        }
    }

    /// Not generic, so that each meaning's lifted form is a few calls.
    #[inline(never)]
    fn operation(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        Builder::apply(self, op, ty, args)
    }
}

impl Builder for BlockLifter<'_> {
    fn values(&mut self) -> &mut Values {
        &mut self.function.values
    }

    fn intern(&mut self, ty: Ty, def: Def) -> Value {
        let value = self.function.values.add(ty, def);
        self.push(Inst::Define(value));
        value
    }
}

impl Machine for BlockLifter<'_> {
    type Value = Value;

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
    fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        self.function.values.constant(ty, bits)
    }

    fn apply<O: Lanewise>(&mut self, ty: Ty, args: &[Value]) -> Value {
        self.operation(O::OP, ty, args)
    }

    #[inline(never)]
    fn get(&mut self, slot: Slot) -> Value {
        if slot.is_zero() {
            return self.word(0);
        }
        let values = &mut self.function.values;
        let Lifted { inputs, outputs, .. } = &mut self.lifted;
        outputs.get(&slot).copied().unwrap_or_else(|| {
            let input = *inputs.entry(slot).or_insert_with(|| values.add(slot.ty(), Def::Param));
            values.suggest_origin(input, Some((self.address, slot)));
            input
        })
    }

    #[inline(never)]
    fn set(&mut self, slot: Slot, value: Value) {
        self.writes.extend((slot < Slot::SINK).then_some((slot, value)));
    }

    fn set_on_branch(&mut self, _: Value, slot: Slot, bits: u32) {
        // A `select` would read the slot, and so keep it in a value through every loop before.
        self.branch_writes.push((slot, bits));
    }

    /// An access near the code is left to the interpreter, which knows what is being fetched.
    #[inline(never)]
    fn check(&mut self, address: Value, width: Width) -> Result<(), Fault> {
        let (segments, here) = (self.program.segments(), self.address);
        let is_fetched = |fence: &&Range<u32>| segments.bank_conflicts && fence.contains(&here);
        self.keep_clear(
            address,
            width,
            segments.floor(),
            self.program.fences().iter().filter(is_fetched),
        );
        Ok(())
    }

    #[inline(never)]
    fn check_banks(&mut self, addresses: [Value; 2]) -> Result<(), Fault> {
        if self.program.segments().bank_conflicts {
            let (conflict, exit) = (same_bank(self, addresses), self.exit());
            self.push(Inst::Guard(conflict, exit));
        }
        Ok(())
    }

    #[inline(never)]
    fn load(&mut self, address: Value, width: Width) -> Result<Value, Fault> {
        self.check(address, width)?;
        let address = Builder::address(self, address, 0);
        let load = self.intern(width.ty(), Def::Load(address, width));
        if self.mode.is_logged {
            self.function.load_clocks[load] = Some(self.get(Slot::CLOCK));
        }
        Ok(load)
    }

    #[inline(never)]
    fn store(&mut self, address: Value, width: Width, value: Value) -> Result<(), Fault> {
        let program = self.program;
        self.keep_clear(address, width, program.segments().store_floor(), program.fences().iter());
        let address = Builder::address(self, address, 0);
        self.stores.push(Inst::Store(address, width, value));
        Ok(())
    }

    fn fault_if(&mut self, value: Value, _: Fault) -> Result<(), Fault> {
        let exit = self.exit();
        self.push(Inst::Guard(value, exit));
        Ok(())
    }

    fn transfer(&mut self, transfer: Transfer<Value>) {
        self.transfer = Some(transfer);
    }
}
