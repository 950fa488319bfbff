//! The interpreter: runs each bundle's meaning on values.

use crate::code::wait_for_target;
use crate::fetch::{Floors, check_fetch};
use crate::{AccessKind, Context, Journal, Memory};
use ipujit_isa::access_log::HOME;
use ipujit_isa::memory_map::{SIZE, Segments};
use ipujit_isa::op::{self, Lanewise, Portable};
use ipujit_isa::{Arch, Role, Slot, Transfer, Ty, Width};
use ipujit_isa::{Cpu, Evaluator, Fault, FpControl, Machine, Mode, Placed, Program, Request};
use std::ops::Range;

/// One context with what it needs in order to run.
pub struct Core<'a> {
    /// The code.
    pub program: &'a Program,
    /// The context's registers.
    pub context: &'a mut Context,
    /// The tile's memory.
    pub memory: &'a mut Memory,
    /// The kind of context.
    pub role: Role,
    /// Whether anything reads `FP_STS`.
    pub status_is_read: bool,
    /// Where every access must be logged, if other contexts are active too.
    pub journal: Option<&'a mut Journal>,
    /// Whether the context was last stopped in what may be the middle of a block.
    pub is_midway: bool,
}

impl Core<'_> {
    /// Whether the deadline allows more than one bundle.
    #[inline(always)]
    pub fn has_time(&self) -> bool {
        let after_one = self.context.get(Slot::CLOCK) + self.role.cycles_per_issue();
        after_one < self.context.get(Slot::DEADLINE)
    }

    /// Takes the time that a branch to the PC waits for its target.
    #[inline(always)]
    pub fn wait_for_target(&mut self) {
        let Core { program, context, memory, role, journal, .. } = self;
        let issued = context.get(Slot::CLOCK) - role.cycles_per_issue();
        let journal = journal.as_deref_mut();
        if let cycles @ 1.. = wait_for_target(program, memory.all(), journal, context.pc(), issued)
        {
            self.context.put(Slot::CLOCK, self.context.get(Slot::CLOCK) + cycles);
            self.context.stall(cycles);
        }
    }

    /// The mode that the next bundle runs in.
    #[inline(always)]
    pub fn mode(&self) -> Mode {
        let control = self.context.fp_control();
        Mode {
            arch: self.program.arch(),
            role: self.role,
            control,
            status_is_read: self.status_is_read,
            is_logged: self.journal.is_some(),
        }
    }
}

/// Why an executor gave a context back.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Pause {
    /// The last bundle asked something of the tile.
    Request(Request),
    /// The context's clock has reached its deadline.
    Deadline,
    /// The executor leaves the next bundle to another. The run stops as if its budget were spent.
    Declined,
    /// The next bundle faults.
    Fault(Fault),
}

/// Something that runs contexts.
pub trait Executor {
    /// Runs the context from its PC until it must pause.
    fn advance(&mut self, core: &mut Core<'_>) -> Pause;

    /// The most cycles for which it is worth running a context ahead of the others.
    fn longest_window(&self) -> u64 {
        u64::MAX
    }

    /// Runs the loops that it has deferred. The window has passed its check.
    fn commit(&mut self, _: &mut Memory) {}

    /// Forgets the loops that it has deferred. The window is being undone.
    fn discard(&mut self) {}
}

/// The executor that others are compared with.
#[derive(Clone, Copy, Debug)]
pub struct Interpreter(pub(crate) &'static Evaluator);

impl Executor for Interpreter {
    /// It loses nothing by a pause, and a short log stays in the host's cache.
    fn longest_window(&self) -> u64 {
        1 << 13
    }

    fn advance(&mut self, core: &mut Core<'_>) -> Pause {
        loop {
            if let Some(pause) = self.run(core, false) {
                return pause;
            }
        }
    }
}

impl Interpreter {
    /// An interpreter that converts halves as this CPU best can.
    pub fn new(cpu: Cpu) -> Interpreter {
        Interpreter(cpu.evaluator())
    }

    /// Runs until the context must pause, or until it has jumped, which gives `None`.
    pub fn run_to_jump(self, core: &mut Core<'_>) -> Option<Pause> {
        self.run(core, true)
    }

    /// The same, but passes over the jumps among the first `bundles`.
    pub fn run_to_jump_after(mut self, core: &mut Core<'_>, bundles: u64) -> Option<Pause> {
        let deadline = core.context.get(Slot::DEADLINE);
        let sooner = core.context.get(Slot::CLOCK) + bundles * core.role.cycles_per_issue();
        core.context.put(Slot::DEADLINE, sooner.min(deadline));
        let pause = self.advance(core);
        core.context.put(Slot::DEADLINE, deadline);
        if let Pause::Deadline = pause { self.run_to_jump(core) } else { Some(pause) }
    }

    fn run(self, core: &mut Core<'_>, stop_at_jump: bool) -> Option<Pause> {
        let program = core.program;
        match self.run_in(core, |pc| program.code_from(pc), Floors::of(program), stop_at_jump) {
            Some(Pause::Fault(Fault::NoInstruction(pc)))
                if program.is_fork() && program.segments().can_execute(pc) =>
            {
                self.step_from_memory(core)
            }
            pause => pause,
        }
    }

    /// `code_from` gives the bundle at an address and those after it.
    pub(crate) fn run_in<'c>(
        self,
        core: &mut Core<'_>,
        code_from: impl Fn(u32) -> &'c [Placed],
        floors: Floors,
        stop_at_jump: bool,
    ) -> Option<Pause> {
        let Core { program, role, status_is_read, .. } = *core;
        let (deadline, issue) = (core.context.get(Slot::DEADLINE), role.cycles_per_issue());
        let (mut pc, mut clock) = (core.context.pc(), core.context.get(Slot::CLOCK));
        let Some(placed) = code_from(pc).first() else {
            return Some(Pause::Fault(Fault::NoInstruction(pc)));
        };
        let mut state = State {
            evaluator: self.0,
            arch: program.arch(),
            role,
            status_is_read,
            context: core.context,
            memory: core.memory.all_mut(),
            segments: program.segments(),
            program,
            floors,
            journal: core.journal.as_deref_mut(),
            straight_end: 0,
            placed,
            next: pc,
            has_branched: false,
            request: None,
            pending: 0,
            pending_slots: [Slot::PC; MAX_PENDING],
            pending_values: [0; MAX_PENDING],
        };
        let pause = 'run: loop {
            let mut code = code_from(pc);
            let Some(first) = code.first() else {
                break Some(Pause::Fault(Fault::NoInstruction(pc)));
            };
            let straight = usize::from(first.straight);
            state.straight_end = clock + straight_cycles(first);
            if role == Role::Worker && state.straight_end <= deadline {
                for placed in &code[..straight] {
                    if let Err(fault) = state.halves(placed) {
                        std::hint::cold_path();
                        let placed = state.placed;
                        (pc, clock) = (placed.address, state.clock());
                        state.context.stall((first.straight_stall - placed.straight_stall).into());
                        break 'run Some(Pause::Fault(fault));
                    }
                }
                if first.straight_stall > 0 {
                    std::hint::cold_path();
                    state.context.stall(first.straight_stall.into());
                }
                (code, clock) = (&code[straight..], state.straight_end);
            }
            let placed = &code[0];
            pc = placed.address;
            if clock >= deadline || state.journal.as_deref().is_some_and(Journal::is_full) {
                break Some(Pause::Deadline);
            }
            state.context.put(Slot::CLOCK, clock);
            if let Err(fault) = state.bundle(placed) {
                break Some(Pause::Fault(fault));
            }
            (pc, clock) = (state.next, clock + issue);
            if placed.may_stall {
                std::hint::cold_path();
                let stall = state.stall(placed);
                state.context.stall(stall);
                clock += stall;
            }
            if state.request.is_some() || stop_at_jump && pc != placed.next {
                break state.request.map(Pause::Request);
            }
        };
        state.context.put(Slot::CLOCK, clock);
        state.context.put(Slot::PC, pc.into());
        if let Some(Pause::Fault(Fault::FloatingPoint(_) | Fault::DivisionOverflow)) = pause {
            state.keep_what_precedes_a_trap();
        }
        if let Some(Pause::Fault(Fault::DivisionOverflow)) = pause {
            return self.complete_division(core);
        }
        pause
    }

    /// Runs the bundle whose trap is imprecise, with that trap off. Its main half may still fault.
    #[cold]
    fn complete_division(self, core: &mut Core<'_>) -> Option<Pause> {
        let [control, clock, deadline] =
            [Slot::FP_CTL, Slot::CLOCK, Slot::DEADLINE].map(|slot| core.context.get(slot));
        core.context.put(Slot::FP_CTL, control & !u64::from(FpControl::TRAP_OVERFLOW.bits()));
        core.context.put(Slot::DEADLINE, clock + 1);
        let pause = self.run(core, false);
        core.context.put(Slot::FP_CTL, control);
        core.context.put(Slot::DEADLINE, deadline);
        let completed = core.context.get(Slot::CLOCK) != clock;
        if completed { Some(Pause::Fault(Fault::DivisionOverflow)) } else { pause }
    }
}

/// The time that a worker takes over the bundles that run straight on from this one.
#[inline(always)]
fn straight_cycles(placed: &Placed) -> u64 {
    u64::from(placed.straight) * Role::Worker.cycles_per_issue() + u64::from(placed.straight_stall)
}

/// More than the slots that any aux instruction writes.
const MAX_PENDING: usize = 64;

/// The execution of the current bundle.
struct State<'a> {
    evaluator: &'static Evaluator,
    arch: Arch,
    role: Role,
    status_is_read: bool,
    context: &'a mut Context,
    memory: &'a mut [u8; SIZE as usize],
    segments: Segments,
    program: &'a Program,
    floors: Floors,
    journal: Option<&'a mut Journal>,
    /// The clock after the bundles that run straight on from this one.
    straight_end: u64,
    placed: &'a Placed,
    /// Where control goes after the bundle.
    next: u32,
    /// Whether the latest branch was taken. Beside a long instruction, that makes no difference.
    has_branched: bool,
    request: Option<Request>,
    /// How many of the aux half's writes wait for the main half to read its operands.
    pending: usize,
    pending_slots: [Slot; MAX_PENDING],
    pending_values: [u64; MAX_PENDING],
}

impl<'a> State<'a> {
    #[inline(always)]
    fn bundle(&mut self, placed: &'a Placed) -> Result<(), Fault> {
        placed.can_issue(self.role)?;
        self.next = placed.next;
        self.halves(placed)?;
        if let Some(first) = placed.repeats_from {
            ipujit_isa::repeat(&mut Pipeline::<false>(self), first);
        }
        Ok(())
    }

    /// The cycles that the bundle has taken beyond one turn.
    #[inline(always)]
    fn stall(&mut self, placed: &Placed) -> u64 {
        if !self.has_branched {
            return placed.stall();
        }
        let (clock, journal) = (self.context.get(Slot::CLOCK), self.journal.as_deref_mut());
        placed.stall().max(wait_for_target(self.program, self.memory, journal, self.next, clock))
    }

    /// A trap squashes an instruction's results, but not its flags or its use of the generator.
    #[cold]
    fn keep_what_precedes_a_trap(&mut self) {
        for (&slot, &value) in self.pending_slots.iter().zip(&self.pending_values[..self.pending]) {
            if [Slot::FP_STS, Slot::PRNG_0, Slot::PRNG_1].contains(&slot) {
                self.context.put(slot, value);
            }
        }
    }

    #[inline(always)]
    fn halves(&mut self, placed: &'a Placed) -> Result<(), Fault> {
        self.placed = placed;
        // The main half runs last and faults before it writes, so its writes need not wait.
        let main = |state: &mut Self| {
            placed.bundle.main().map_or(Ok(()), |main| {
                ipujit_isa::execute_main(&mut Pipeline::<false>(state), main)
            })
        };
        let Some(aux) = placed.uses_aux.then(|| placed.bundle.aux()).flatten() else {
            return main(self);
        };
        self.pending = 0;
        ipujit_isa::execute_aux(&mut Pipeline::<true>(self), aux)?;
        main(self)?;
        let mut commit =
            |index: usize| self.context.put(self.pending_slots[index], self.pending_values[index]);
        match self.pending {
            2 => [0, 1].into_iter().for_each(commit),
            count => (0..count).for_each(&mut commit),
        }
        Ok(())
    }

    /// The time at which the bundle issues.
    #[inline(always)]
    fn clock(&self) -> u64 {
        self.straight_end - straight_cycles(self.placed)
    }

    /// Logs an access that is about to be made. Each meaning has only a call to this.
    #[inline(never)]
    fn log(&mut self, address: u32, width: Width, kind: AccessKind) {
        let clock = self.clock();
        let Some(journal) = &mut self.journal else { return };
        match kind {
            AccessKind::Load => journal.load(address, width, clock),
            AccessKind::Store => journal.store(self.memory, address, width, clock),
        }
    }

    /// Faults if a store would change code that the program holds, unless it faults anyway.
    #[inline(never)]
    fn check_store_near_code(&self, address: u32, width: Width, value: u64) -> Result<(), Fault> {
        Memory::locate(address, width)?;
        if address < self.floors.access {
            check_fetch(self.context, self.role, self.placed.address, address)?;
        }
        self.program.check_store(address, &value.to_le_bytes()[..width.bytes() as usize])
    }

    /// Where an access falls in memory, if it can be made.
    #[inline(always)]
    fn locate(
        &mut self,
        address: u32,
        width: Width,
        kind: AccessKind,
    ) -> Result<Range<usize>, Fault> {
        let bytes = Memory::locate(address, width)?;
        if address < self.floors.access {
            std::hint::cold_path();
            check_fetch(self.context, self.role, self.placed.address, address)?;
        }
        if let Some(journal) = &self.journal
            && (kind == AccessKind::Store || !journal.is_quiet(address))
            && address.wrapping_sub(self.context.word(Slot::WORKER_BASE)).wrapping_add(HOME)
                > 2 * HOME - width.bytes()
        {
            self.log(address, width, kind);
        }
        Ok(bytes)
    }
}

/// The machine that one half of a bundle sees.
struct Pipeline<'s, 'a, const AUX: bool>(&'s mut State<'a>);

/// A function of its own, so that the compiler shrinks it once and not at every use.
#[inline]
fn evaluate<O: Lanewise, const PAIR: bool>([a, b, c]: [u64; 3]) -> u64 {
    op::evaluate::<O>(Portable, if PAIR { Ty::I64 } else { Ty::I32 }, [a, b, c])
}

impl<const AUX: bool> Machine for Pipeline<'_, '_, AUX> {
    type Value = u64;

    #[inline(always)]
    fn mode(&self) -> Mode {
        let State { arch, role, status_is_read, .. } = *self.0;
        Mode {
            arch,
            role,
            control: self.0.context.fp_control(),
            status_is_read,
            is_logged: self.0.journal.is_some(),
        }
    }

    #[inline(always)]
    fn address(&self) -> u32 {
        self.0.placed.address
    }

    #[inline(always)]
    fn next_address(&self) -> u32 {
        self.0.placed.next
    }

    #[inline(always)]
    fn constant(&mut self, ty: Ty, bits: u64) -> u64 {
        bits & ty.mask()
    }

    #[inline(always)]
    fn apply<O: Lanewise>(&mut self, ty: Ty, args: &[u64]) -> u64 {
        let arg = |index| args.get(index).copied().unwrap_or(0);
        let args = [arg(0), arg(1), arg(2)];
        if const { O::CONVERTS } {
            self.0.evaluator.evaluate(O::OP, ty, args)
        } else if ty == Ty::I32 {
            evaluate::<O, false>(args)
        } else {
            evaluate::<O, true>(args)
        }
    }

    #[inline(always)]
    fn get(&mut self, slot: Slot) -> u64 {
        self.0.context.get(slot)
    }

    #[inline(always)]
    fn set(&mut self, slot: Slot, value: u64) {
        let state = &mut *self.0;
        if !AUX {
            return state.context.put(slot, value);
        }
        (state.pending_slots[state.pending], state.pending_values[state.pending]) = (slot, value);
        state.pending += 1;
    }

    #[inline(always)]
    fn check(&mut self, address: u64, width: Width) -> Result<(), Fault> {
        Memory::locate(address as u32, width).map(drop)
    }

    #[inline(always)]
    fn check_banks(&mut self, [a, b]: [u64; 2]) -> Result<(), Fault> {
        self.0.segments.check_banks([a as u32, b as u32])
    }

    #[inline(always)]
    fn load(&mut self, address: u64, width: Width) -> Result<u64, Fault> {
        let place = self.0.locate(address as u32, width, AccessKind::Load)?;
        let bytes = &self.0.memory[place];
        let mut word = [0; 8];
        word[..bytes.len()].copy_from_slice(bytes);
        Ok(u64::from_le_bytes(word))
    }

    #[inline(always)]
    fn store(&mut self, address: u64, width: Width, value: u64) -> Result<(), Fault> {
        if (address as u32) < self.0.floors.store {
            std::hint::cold_path();
            self.0.check_store_near_code(address as u32, width, value)?;
        }
        let place = self.0.locate(address as u32, width, AccessKind::Store)?;
        let bytes = &mut self.0.memory[place];
        bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
        Ok(())
    }

    #[inline(always)]
    fn fault_if(&mut self, value: u64, fault: Fault) -> Result<(), Fault> {
        if value == 0 { Ok(()) } else { Err(fault) }
    }

    #[inline(always)]
    fn transfer(&mut self, transfer: Transfer<u64>) {
        self.0.has_branched = transfer.target().is_some();
        if let Some(target) = transfer.target() {
            self.0.next = target;
        }
        if let Transfer::Request(request) = transfer {
            self.0.request = Some(request);
        }
    }
}
