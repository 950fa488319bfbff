//! The order in which contexts issue, and what they ask of the tile.
//!
//! Cycles go round six slots. An active worker holds the slot of its number, and the supervisor has
//! all the others, so it is suspended while six workers run. At most one bundle issues in a cycle,
//! and each context's clock says when its next one may.

use crate::run_ahead::Pacing;
use crate::{ContextId, Core, Executor, Journal, Pause, Tile};
use ipujit_isa::memory_map::{HOST_RETURN, INSTRUCTION};
use ipujit_isa::{
    Csr, CsrAccess, Fault, Instruction, Opcode, Request, Role, SYNC_ZONE_LOCAL, Slot, WORKERS,
};

const VERTEX_BASE_BITS: u32 = Csr::VertexBase.bits(CsrAccess::ReadOnly);
/// The cycles in which each slot comes once.
pub(crate) const ROTATION: u64 = WORKERS as u64;
/// More than could ever be run, and little enough that no deadline overflows.
pub(crate) const MAX_BUDGET: u64 = 1 << 60;

/// How a vertex is launched, which its C++ base class says.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum VertexKind {
    /// On worker 0, with the state at `$mvertex_base`.
    Vertex,
    /// On all six workers, with the same state.
    MultiVertex,
    /// On the supervisor, as a function whose argument is the state.
    Supervisor,
}

impl VertexKind {
    /// The kind of context that runs the entry point.
    pub const fn role(self) -> Role {
        match self {
            VertexKind::Supervisor => Role::Supervisor,
            _ => Role::Worker,
        }
    }
}

/// A vertex to run.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Launch {
    /// The address of its entry point.
    pub entry: u32,
    /// How it is launched.
    pub kind: VertexKind,
    /// The address of its state.
    pub state: u32,
}

/// Why a run stopped. After any but `Exit`, [`Tile::current`] names the context, and another run
/// goes on from its PC.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[must_use]
pub enum Stop {
    /// Every context has ended. The value is whether all workers gave a true status; many
    /// codelets end normally with a false one.
    Exit(bool),
    /// The budget is spent. The PC is the first bundle that did not run.
    Budget,
    /// A `trap` with this number. The PC is the bundle after it.
    Trap(u32),
    /// A `sync` with other tiles, in this zone. The PC is the bundle after it.
    Sync(u32),
    /// An instruction of the exchange, with this word. The PC is the bundle after it. If its top
    /// nibble is 0xf it has a second word, which lies just before the PC.
    Exchange(u32),
    /// The supervisor has read the CSR of this index, which is not modelled. The PC is the bundle
    /// after it. The value is 0, unless the host gives another.
    CsrRead(u8),
    /// The supervisor has written such a CSR. The PC is the bundle after it.
    CsrWrite {
        /// Its index.
        csr: u8,
        /// What was written.
        value: u32,
    },
    /// The bundle at the PC faults. It has changed nothing, except as the [`Fault`] says.
    Fault(Fault),
    /// The bundle at the PC has a breakpoint, and has not run. The next run starts with it.
    Breakpoint,
    /// A call to the host function of this number. The PC is the return address, from `$lr`.
    HostCall(u32),
    /// The host asked for the stop. The PC is the first bundle that did not run.
    Interrupt,
}

/// A set of contexts.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub(crate) struct Contexts(u8);

impl Contexts {
    const FIRST_WORKER: Contexts = Contexts(1);
    const WORKERS: Contexts = Contexts((1 << WORKERS) - 1);

    #[inline]
    fn only(id: ContextId) -> Contexts {
        Contexts(1 << id.index())
    }

    /// Its member, if it has just one.
    #[inline]
    pub fn sole(self) -> Option<ContextId> {
        self.iter().next().filter(|_| self.0 & self.0.wrapping_sub(1) == 0)
    }

    #[inline]
    pub fn contains(self, id: ContextId) -> bool {
        self.0 >> id.index() & 1 != 0
    }

    #[inline]
    pub fn set(&mut self, id: ContextId, is_member: bool) {
        self.0 = self.0 & !(1 << id.index()) | u8::from(is_member) << id.index();
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn count(self) -> u64 {
        self.0.count_ones().into()
    }

    /// The workers among them.
    #[inline]
    pub fn workers(self) -> Contexts {
        Contexts(self.0 & Contexts::WORKERS.0)
    }

    /// In order of index.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = ContextId> {
        let mut left = self.0;
        std::iter::from_fn(move || {
            let lowest = (left != 0).then(|| left.trailing_zeros() as usize)?;
            left &= left - 1;
            Some(ContextId::worker(lowest).unwrap_or(ContextId::SUPERVISOR))
        })
    }
}

/// Which contexts have work.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub(crate) struct Schedule {
    /// Those that have yet to end, other than a supervisor that waits in `sync`.
    pub runnable: Contexts,
    /// The workers whose clocks count, because they have been launched and not waited for.
    launched: Contexts,
    /// Worker 0's slot is the cycles that leave this remainder.
    phase: u8,
    /// The zone of the `sync` that the supervisor waits in.
    syncing: Option<u8>,
    /// The context whose request stopped the last run. Another may be the next to issue.
    stopped: Option<ContextId>,
    any_false_status: bool,
    pub instructions: u64,
}

/// A context, and the cycle in which its next bundle issues.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    pub id: ContextId,
    pub cycle: u64,
}

impl Tile {
    /// Makes a vertex the tile's only work, and starts the counts of cycles and bundles again.
    #[inline]
    pub fn launch(&mut self, launch: Launch) {
        let Launch { entry, kind, state } = launch;
        if kind == VertexKind::Supervisor {
            self.call(ContextId::SUPERVISOR, entry);
            return self.context_mut(ContextId::SUPERVISOR).put(Slot::m(0), state.into());
        }
        self.reset_schedule(entry);
        if kind == VertexKind::Vertex {
            self.start_workers(Contexts::FIRST_WORKER, entry, |_| state, 0);
        } else {
            self.start_workers(Contexts::WORKERS, entry, |_| state, 0);
        }
    }

    /// Makes a function call the tile's only work. It sets `$lr` and `$sp`, and no arguments.
    pub fn call(&mut self, id: ContextId, entry: u32) {
        self.reset_schedule(entry);
        if id.role() == Role::Worker {
            let state = self.context(id).word(Slot::VERTEX_BASE);
            self.start_workers(Contexts::only(id), entry, |_| state, id.index() as u64);
        }
        self.schedule.runnable.set(id, true);
        let stack = self.stack_top(id);
        let context = self.context_mut(id);
        context.put(Slot::PC, entry.into());
        context.put(Slot::LINK, HOST_RETURN.into());
        context.put(Slot::STACK, stack.into());
    }

    #[inline]
    fn reset_schedule(&mut self, entry: u32) {
        (self.schedule, self.pacing) = (Schedule::default(), Pacing::new(entry));
        self.context_mut(ContextId::SUPERVISOR).put(Slot::CLOCK, 0);
    }

    /// Starts workers in consecutive cycles. `state` is given each one's place among them.
    #[inline(always)]
    fn start_workers(&mut self, ids: Contexts, entry: u32, state: impl Fn(u32) -> u32, cycle: u64) {
        const INHERITED: [Slot; 3] = [Slot::FP_CTL, Slot::FP_NFMT, Slot::FP_SCL];
        let inherited = INHERITED.map(|slot| (slot, self.context(ContextId::SUPERVISOR).get(slot)));
        for (place, id) in (0..).zip(ids.iter()) {
            let worker = self.context_mut(id);
            for (slot, value) in inherited {
                worker.put(slot, value);
            }
            worker.put(Slot::PC, entry.into());
            worker.put(Slot::CLOCK, cycle + u64::from(place));
            worker.put(Slot::VERTEX_BASE, state(place).into());
            worker.put(Slot::FP_STS, 0);
            worker.put(Slot::REPEAT_COUNT, 0);
        }
        self.schedule.runnable.0 |= ids.0;
        self.schedule.launched.0 |= ids.0;
        self.pacing.midway.0 &= !ids.0;
        if self.program.reads_weights() {
            self.share_weights();
        }
    }

    /// The context that stopped the last run, or else the next to issue, if any has work.
    #[inline]
    pub fn current(&self) -> Option<ContextId> {
        self.schedule.stopped.or_else(|| Some(self.next_turn()?.id))
    }

    /// Makes the next context to issue the current one, as any run does.
    #[inline]
    pub fn move_on(&mut self) {
        self.schedule.stopped = None;
    }

    /// Whether all the work that is left is one worker's.
    pub fn has_one_worker(&self) -> bool {
        let Schedule { runnable, syncing, .. } = self.schedule;
        runnable == runnable.workers() && runnable.count() == 1 && syncing.is_none()
    }

    /// Tile cycles since the launch. A worker's count runs to the end of a rotation of the slots.
    pub fn cycles(&self) -> u64 {
        let ends = self.schedule.launched.iter();
        let ends = ends.map(|id| self.clock(id).saturating_sub(id.index() as u64));
        ends.fold(self.clock(ContextId::SUPERVISOR), u64::max)
    }

    /// Bundles executed since the launch, by all contexts. A budget counts these.
    pub fn instructions(&self) -> u64 {
        self.schedule.instructions
    }

    #[inline]
    pub(crate) fn clock(&self, id: ContextId) -> u64 {
        self.context(id).get(Slot::CLOCK)
    }

    /// The next bundle to issue.
    #[inline]
    pub(crate) fn next_turn(&self) -> Option<Turn> {
        let mut first = self.supervisor_turn();
        for id in ContextId::workers().filter(|&id| self.schedule.runnable.contains(id)) {
            let cycle = self.clock(id);
            if first.is_none_or(|first| cycle < first.cycle) {
                // The host predicts a branch here, and starts on the bundle. It would wait for a select.
                std::hint::cold_path();
                first = Some(Turn { id, cycle });
            }
        }
        first
    }

    /// The supervisor's next bundle, if it has one and a slot for it.
    #[inline]
    pub(crate) fn supervisor_turn(&self) -> Option<Turn> {
        let (id, Schedule { runnable, launched, .. }) = (ContextId::SUPERVISOR, self.schedule);
        if !runnable.contains(id) || runnable.workers() == Contexts::WORKERS {
            return None;
        }
        let cycle = if launched.is_empty() { self.clock(id) } else { self.free_slot()? };
        Some(Turn { id, cycle })
    }

    /// The first cycle, from the supervisor's clock on, that no worker holds.
    fn free_slot(&self) -> Option<u64> {
        let Schedule { runnable, launched, .. } = self.schedule;
        let earliest = self.clock(ContextId::SUPERVISOR);
        let free_from = |id| match launched.contains(id) && self.clock(id) >= earliest {
            true => self.clock(id),
            false => self.slot_of(id, earliest),
        };
        ContextId::workers().filter(|&id| !runnable.contains(id)).map(free_from).min()
    }

    /// The first cycle of a worker's slot from `earliest` on.
    #[inline]
    fn slot_of(&self, id: ContextId, earliest: u64) -> u64 {
        let slot = u64::from(self.schedule.phase) + id.index() as u64;
        earliest + (slot + ROTATION - earliest % ROTATION) % ROTATION
    }

    /// The workers that are active in a cycle. One that has exited is so until its last turn.
    #[inline]
    pub(crate) fn active_workers(&self, cycle: u64) -> Contexts {
        let mut active = self.schedule.runnable.workers();
        for id in self.schedule.launched.iter().filter(|&id| self.clock(id) >= cycle + ROTATION) {
            active.set(id, true);
        }
        active
    }

    /// Their fields of `CTXT_STS`.
    pub(crate) fn worker_status(&self, cycle: u64) -> u64 {
        let first = const { Csr::ContextStatus.field("W0").trailing_zeros() as usize };
        self.active_workers(cycle).iter().map(|id| 1 << (first + 2 * id.index())).sum()
    }

    /// Runs a context from its turn until its clock reaches the deadline, or it pauses sooner.
    #[inline(always)]
    pub(crate) fn advance(
        &mut self,
        executor: &mut impl Executor,
        Turn { id, cycle }: Turn,
        deadline: u64,
        journal: Option<&mut Journal>,
    ) -> Pause {
        let (role, context) = (id.role(), &mut self.contexts[id.index()]);
        context.put(Slot::CLOCK, cycle);
        context.put(Slot::STALL, 0);
        context.put(Slot::DEADLINE, deadline);
        let pause = executor.advance(&mut Core {
            program: &self.program,
            context,
            memory: &mut self.memory,
            role,
            status_is_read: self.status_is_read,
            journal,
            is_midway: self.pacing.midway.contains(id),
        });
        let clock = context.get(Slot::CLOCK);
        let turns = (clock - cycle).saturating_sub(context.get(Slot::STALL));
        self.schedule.instructions += if role == Role::Worker { turns / ROTATION } else { turns };
        // These belong to this call, and must not make two equal states differ.
        context.put(Slot::STALL, 0);
        context.put(Slot::DEADLINE, 0);
        if turns == 0 {
            return pause;
        }
        let is_lost = matches!(pause, Pause::Fault(Fault::NoInstruction(_)));
        self.pacing.midway.set(id, !is_lost && !matches!(pause, Pause::Request(_)));
        // That fault has a turn of its own, and other contexts may come first.
        if is_lost && clock >= deadline { Pause::Deadline } else { pause }
    }

    /// Runs one bundle of the supervisor, which may have workers beside it.
    pub(crate) fn step_supervisor(
        &mut self,
        executor: &mut impl Executor,
        turn: Turn,
        deadline: u64,
        journal: Option<&mut Journal>,
    ) -> Pause {
        let may_ask = self.supervisor_instruction().is_none_or(|it| it.opcode() == Opcode::Get);
        let status = if may_ask { self.worker_status(turn.cycle) } else { 0 };
        self.context_mut(turn.id).put(Slot::WORKER_STATUS, status);
        let pause = self.advance(executor, turn, deadline.min(turn.cycle + 1), journal);
        self.context_mut(turn.id).put(Slot::WORKER_STATUS, 0);
        pause
    }

    /// The supervisor's next instruction, if the program holds it.
    #[inline]
    fn supervisor_instruction(&self) -> Option<&Instruction> {
        self.program.fetch(self.context(ContextId::SUPERVISOR).pc())?.bundle.main()
    }

    /// Whether the supervisor's next instruction could change the weights.
    pub(crate) fn may_write_weights(&self) -> bool {
        self.supervisor_instruction().is_none_or(|main| match main.opcode() {
            Opcode::Ld64putcs | Opcode::Ld128putcs => true,
            Opcode::Put => main
                .operands()
                .next()
                .is_some_and(|csr| csr.immediate() == Csr::Control.row().address),
            _ => false,
        })
    }

    /// Shows the active workers the weights that the supervisor has written.
    pub(crate) fn share_weights(&mut self) {
        let [workers @ .., supervisor] = &mut *self.contexts;
        for id in self.schedule.runnable.workers().iter() {
            workers[id.index()].mirror_weights(supervisor);
        }
    }

    /// Deals with a pause that has come at its place in the order.
    #[inline(always)]
    pub(crate) fn settle(&mut self, id: ContextId, pause: Pause) -> Option<Stop> {
        match pause {
            Pause::Deadline => None,
            Pause::Declined => Some(Stop::Budget),
            Pause::Request(Request::Exit) => {
                self.exit(id);
                self.end_sync()
            }
            Pause::Fault(Fault::NoInstruction(HOST_RETURN)) => {
                self.schedule.runnable.set(id, false);
                self.end_sync()
            }
            Pause::Fault(fault) => self.hold(id, Stop::Fault(fault)),
            Pause::Request(request) => self.serve(id, request),
        }
    }

    #[inline]
    pub(crate) fn exit(&mut self, id: ContextId) {
        self.schedule.any_false_status |= self.context(id).word(Slot::REQUEST_0) == 0;
        self.schedule.runnable.set(id, false);
    }

    /// The stop once no context has work.
    #[inline]
    pub(crate) fn ending(&self) -> Stop {
        Stop::Exit(!self.schedule.any_false_status)
    }

    /// Keeps a context as the current one while the host looks at why it stopped.
    #[cold]
    fn hold(&mut self, id: ContextId, stop: Stop) -> Option<Stop> {
        self.schedule.stopped = Some(id);
        Some(stop)
    }

    /// Makes the supervisor wait for the workers.
    #[inline]
    pub(crate) fn begin_sync(&mut self) {
        let zone = self.context(ContextId::SUPERVISOR).word(Slot::REQUEST_0);
        self.schedule.syncing = Some(zone as u8);
        self.schedule.runnable.set(ContextId::SUPERVISOR, false);
    }

    /// Lets the supervisor go on, if it waits and the workers have ended.
    #[inline]
    pub(crate) fn end_sync(&mut self) -> Option<Stop> {
        let has_ended = self.schedule.runnable.is_empty();
        let zone = self.schedule.syncing.take_if(|_| has_ended)?;
        self.leave_sync(zone.into())
    }

    #[inline(never)]
    fn leave_sync(&mut self, zone: u32) -> Option<Stop> {
        let (id, end) = (ContextId::SUPERVISOR, self.cycles());
        self.context_mut(id).put(Slot::CLOCK, end);
        self.schedule.launched = Contexts::default();
        self.schedule.runnable.set(id, true);
        if zone == SYNC_ZONE_LOCAL { None } else { self.hold(id, Stop::Sync(zone)) }
    }

    fn serve(&mut self, id: ContextId, request: Request) -> Option<Stop> {
        let args = [Slot::REQUEST_0, Slot::REQUEST_1, Slot::REQUEST_2];
        let [first, base, step] = args.map(|slot| self.context(id).word(slot));
        match request {
            Request::Exit => {}
            Request::Share => {
                self.set_register(id, Slot::DBG_DATA, self.register(id, Slot::DBG_DATA))
            }
            Request::Trap => return self.hold(id, Stop::Trap(first)),
            Request::Exchange => return self.hold(id, Stop::Exchange(first)),
            Request::ReadCsr => return self.hold(id, Stop::CsrRead(first as u8)),
            Request::WriteCsr => {
                return self.hold(id, Stop::CsrWrite { csr: first as u8, value: base });
            }
            Request::Sync => {
                self.begin_sync();
                return self.end_sync();
            }
            Request::Run | Request::RunAll => {
                if let Err(fault) = self.run_workers(request, first, base, step) {
                    self.take_back_request();
                    return self.hold(id, Stop::Fault(fault));
                }
            }
        }
        None
    }

    /// Does a `run` or a `runall`, which take the inactive workers from the lowest number up.
    fn run_workers(
        &mut self,
        request: Request,
        entry: u32,
        base: u32,
        step: u32,
    ) -> Result<(), Fault> {
        let after = self.clock(ContextId::SUPERVISOR);
        let active = self.active_workers(after - 1);
        if request == Request::RunAll && !active.is_empty() {
            return Err(Fault::WorkersActive);
        } else if !self.program.segments().can_execute(entry) {
            return Err(Fault::LaunchEntry(entry));
        } else if !base.is_multiple_of(4) {
            return Err(Fault::LaunchBase(base));
        }
        if active.is_empty() {
            // The manual does not say which slot is whose. Here the first to start has the next.
            self.schedule.phase = (after % ROTATION) as u8;
            self.schedule.launched = Contexts::default();
        }
        let state = |place| base.wrapping_add(step.wrapping_mul(place)) & VERTEX_BASE_BITS;
        if request == Request::RunAll {
            self.start_workers(Contexts::WORKERS, entry, state, after);
        } else {
            let id = ContextId::workers().find(|&id| !active.contains(id));
            let id = id.expect("the supervisor has issued in an inactive worker's slot");
            self.start_workers(Contexts::only(id), entry, state, self.slot_of(id, after));
            self.pacing.expect_more_launches(after);
        }
        Ok(())
    }

    /// Puts the supervisor back before a request that faults. A request issues alone.
    fn take_back_request(&mut self) {
        self.schedule.instructions -= 1;
        let supervisor = self.context_mut(ContextId::SUPERVISOR);
        let clock = supervisor.get(Slot::CLOCK) - Role::Supervisor.cycles_per_issue();
        supervisor.put(Slot::CLOCK, clock);
        supervisor.put(Slot::PC, (supervisor.pc() - INSTRUCTION).into());
    }
}
