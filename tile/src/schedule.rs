//! Which context runs next.
//!
//! A worker runs to its end as soon as it is launched, and the supervisor then goes on, so runs
//! repeat exactly. Workers take turns only where [`ipujit_isa::Pace`] says that they rely on it.
//!
//! Each context has its own clock, which makes the cycle count that of contexts
//! running side by side: a worker starts at the supervisor's time, and `sync` waits for the latest.

use crate::{ContextId, Core, Executor, Pause, Tile};
use ipujit_isa::memory_map::{HOST_RETURN, INSTRUCTION};
use ipujit_isa::{Csr, CsrAccess, Fault, Opcode, Request, Role, SYNC_ZONE_LOCAL, Slot, WORKERS};

const VERTEX_BASE_BITS: u32 = Csr::VertexBase.bits(CsrAccess::ReadOnly);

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

/// Sets of contexts, with one bit for each index.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub(crate) struct Schedule {
    /// Those that have yet to end. Workers go before the supervisor.
    runnable: u8,
    /// The workers that were launched since the last `sync`.
    busy: u8,
    /// The workers that have yielded, and wait until the others have had their turn.
    resting: u8,
    /// Whether the worker whose clock is furthest behind runs, for one bundle.
    lockstep: bool,
    /// Whether that holds for the whole of each launch, and for the supervisor too.
    always_lockstep: bool,
    /// The context that stopped the run during a lockstep. It keeps its turn, so that the host is
    /// told of the right one.
    stopped: u8,
    any_false_status: bool,
    instructions: u64,
}

const fn bit(id: ContextId) -> u8 {
    1 << id.index()
}

impl Schedule {
    /// Marks a context as ended.
    #[inline]
    fn retire(&mut self, id: ContextId) {
        self.runnable &= !bit(id);
        self.stopped = 0;
        self.settle();
    }

    /// Keeps a context as the current one while the host looks at why it stopped.
    #[cold]
    fn hold(&mut self, id: ContextId, stop: Stop) -> Stop {
        self.stopped = if self.lockstep { bit(id) } else { 0 };
        stop
    }

    /// Starts a new turn once every worker has had one, and ends a lockstep of one worker.
    #[inline]
    fn settle(&mut self) {
        let workers = self.runnable & !bit(ContextId::SUPERVISOR);
        if workers & !self.resting == 0 {
            self.resting = 0;
        }
        self.lockstep &= self.always_lockstep || workers & workers.wrapping_sub(1) != 0;
    }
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
        self.reset_schedule();
        let count = if kind == VertexKind::Vertex { 1 } else { WORKERS };
        ContextId::workers().take(count).for_each(|id| self.start_worker(id, entry, state));
    }

    /// Makes a function call the tile's only work. It sets `$lr` and `$sp`, and no arguments.
    pub fn call(&mut self, id: ContextId, entry: u32) {
        self.reset_schedule();
        if id.role() == Role::Worker {
            self.start_worker(id, entry, self.context(id).word(Slot::VERTEX_BASE));
        }
        self.schedule.runnable = bit(id);
        let stack = self.stack_top(id);
        let context = self.context_mut(id);
        context.put(Slot::PC, entry.into());
        context.put(Slot::LINK, HOST_RETURN.into());
        context.put(Slot::STACK, stack.into());
    }

    #[inline]
    fn reset_schedule(&mut self) {
        let lockstep = self.schedule.always_lockstep;
        self.schedule = Schedule { lockstep, always_lockstep: lockstep, ..Schedule::default() };
        self.context_mut(ContextId::SUPERVISOR).put(Slot::CLOCK, 0);
    }

    /// Makes all contexts issue in the order of their clocks from now on, as an IPU's do. That
    /// suits any code that relies on timing, but leaves every bundle to the interpreter.
    pub fn keep_lockstep(&mut self) {
        self.schedule.always_lockstep = true;
        self.schedule.lockstep = true;
    }

    #[inline]
    fn start_worker(&mut self, id: ContextId, entry: u32, state: u32) {
        let [workers @ .., supervisor] = &mut *self.contexts;
        let worker = &mut workers[id.index()];
        worker.inherit(supervisor, self.program.reads_weights());
        worker.put(Slot::PC, entry.into());
        worker.put(Slot::VERTEX_BASE, state.into());
        worker.put(Slot::FP_STS, 0);
        worker.put(Slot::REPEAT_COUNT, 0);
        self.schedule.runnable |= bit(id);
        self.schedule.busy |= bit(id);
    }

    /// The context that runs next, if any has work.
    #[inline]
    pub fn current(&self) -> Option<ContextId> {
        let Schedule { runnable, resting, lockstep, .. } = self.schedule;
        if lockstep {
            return self.furthest_behind();
        }
        let worker = ContextId::worker((runnable & !resting).trailing_zeros() as usize);
        (runnable != 0).then_some(worker.unwrap_or(ContextId::SUPERVISOR))
    }

    #[cold]
    fn furthest_behind(&self) -> Option<ContextId> {
        let Schedule { runnable, stopped, always_lockstep, .. } = self.schedule;
        let workers = runnable & !bit(ContextId::SUPERVISOR);
        let joins_in = workers == 0 || always_lockstep && !self.supervisor_must_wait();
        let ready = if joins_in { runnable } else { workers };
        let ready = if ready & stopped != 0 { stopped } else { ready };
        let indices = (0..=WORKERS).filter(|index| ready >> index & 1 != 0);
        let first = indices.min_by_key(|&index| self.contexts[index].get(Slot::CLOCK))?;
        Some(ContextId::worker(first).unwrap_or(ContextId::SUPERVISOR))
    }

    /// Whether the supervisor's next instruction needs to know when the workers end.
    fn supervisor_must_wait(&self) -> bool {
        let next = self.program.fetch(self.context(ContextId::SUPERVISOR).pc());
        match next.and_then(|placed| placed.bundle.main()).map(|main| main.opcode()) {
            Some(Opcode::Sync) => true,
            Some(Opcode::Run) => self.busy_workers().count() == WORKERS,
            _ => false,
        }
    }

    /// Tile cycles since the launch.
    pub fn cycles(&self) -> u64 {
        let clocks = self.busy_workers().chain([ContextId::SUPERVISOR]);
        clocks.map(|id| self.context(id).get(Slot::CLOCK)).max().unwrap_or(0)
    }

    /// Bundles executed since the launch, by all contexts. A budget counts these.
    pub fn instructions(&self) -> u64 {
        self.schedule.instructions
    }

    fn busy_workers(&self) -> impl Iterator<Item = ContextId> + use<> {
        let busy = self.schedule.busy;
        ContextId::workers().filter(move |&id| busy & bit(id) != 0)
    }

    /// Runs at most `budget` bundles.
    #[inline]
    pub fn run(&mut self, executor: &mut impl Executor, budget: u64) -> Stop {
        // More than could ever be run, and little enough that no deadline overflows.
        let mut budget = budget.min(1 << 60);
        let mut is_midway = false;
        while let Some(id) = self.current() {
            let role = id.role();
            let allowance = if self.schedule.lockstep { budget.min(1) } else { budget };
            let context = &mut self.contexts[id.index()];
            let start = context.get(Slot::CLOCK).min(1 << 62);
            context.put(Slot::CLOCK, start);
            context.put(Slot::STALL, 0);
            context.put(Slot::DEADLINE, start + allowance * role.cycles_per_issue());
            let (program, memory) = (&*self.program, &mut self.memory);
            let (status_is_read, shared) = (self.status_is_read, context.get(Slot::DBG_DATA));
            let journal = None;
            let pause = executor.advance(&mut Core {
                program,
                context,
                memory,
                role,
                status_is_read,
                journal,
                is_midway,
            });
            let cycles = context.get(Slot::CLOCK) - start - context.get(Slot::STALL);
            context.put(Slot::STALL, 0);
            is_midway = pause == Pause::Deadline;
            // The deadline belongs to this run, and must not make two equal states differ.
            context.put(Slot::DEADLINE, 0);
            let written = context.get(Slot::DBG_DATA);
            if written != shared {
                self.set_register(id, Slot::DBG_DATA, written);
            }
            let spent = match role {
                Role::Worker => cycles / Role::Worker.cycles_per_issue(),
                Role::Supervisor => cycles / Role::Supervisor.cycles_per_issue(),
            };
            budget -= spent;
            self.schedule.instructions += spent;
            if self.schedule.lockstep && spent > 0 {
                self.schedule.stopped = 0;
            }
            match pause {
                Pause::Request(Request::Exit) => {
                    self.schedule.any_false_status |= self.context(id).word(Slot::REQUEST_0) == 0;
                    self.schedule.retire(id);
                }
                Pause::Fault(Fault::NoInstruction(HOST_RETURN)) => {
                    self.schedule.retire(id);
                }
                Pause::Fault(fault) => return self.schedule.hold(id, Stop::Fault(fault)),
                Pause::Deadline if budget > 0 => {}
                Pause::Deadline | Pause::Declined => return Stop::Budget,
                Pause::Request(request) => {
                    if let Some(stop) = self.serve(id, request) {
                        return self.schedule.hold(id, stop);
                    }
                }
            }
        }
        Stop::Exit(!self.schedule.any_false_status)
    }

    fn serve(&mut self, id: ContextId, request: Request) -> Option<Stop> {
        let args = [Slot::REQUEST_0, Slot::REQUEST_1, Slot::REQUEST_2];
        let [first, base, step] = args.map(|slot| self.context(id).word(slot));
        match request {
            Request::Exit => {}
            Request::Yield | Request::Lockstep => {
                self.schedule.resting |= if id.role() == Role::Worker && request == Request::Yield {
                    bit(id)
                } else {
                    0
                };
                self.schedule.lockstep |= request == Request::Lockstep;
                self.schedule.settle();
            }
            Request::Trap => return Some(Stop::Trap(first)),
            Request::Exchange => return Some(Stop::Exchange(first)),
            Request::ReadCsr => return Some(Stop::CsrRead(first as u8)),
            Request::WriteCsr => return Some(Stop::CsrWrite { csr: first as u8, value: base }),
            Request::Sync => {
                self.wait_until(self.cycles());
                self.schedule.busy = 0;
                return (first != SYNC_ZONE_LOCAL).then_some(Stop::Sync(first));
            }
            Request::Run | Request::RunAll
                if let Some(fault) = self.launch_fault(request, first, base) =>
            {
                self.take_back_request();
                return Some(Stop::Fault(fault));
            }
            Request::Run => {
                let worker = self.free_worker();
                self.start_worker(worker, first, base & VERTEX_BASE_BITS);
            }
            Request::RunAll => {
                for worker in ContextId::workers() {
                    let state = base.wrapping_add(step.wrapping_mul(worker.index() as u32));
                    self.start_worker(worker, first, state & VERTEX_BASE_BITS);
                }
            }
        }
        None
    }

    /// Why a `run` or `runall` cannot launch, if it cannot.
    fn launch_fault(&self, request: Request, entry: u32, base: u32) -> Option<Fault> {
        if request == Request::RunAll && self.schedule.busy != 0 {
            Some(Fault::WorkersActive)
        } else if !self.program.segments().can_execute(entry) {
            Some(Fault::LaunchEntry(entry))
        } else {
            (!base.is_multiple_of(4)).then_some(Fault::LaunchBase(base))
        }
    }

    /// The first worker that is idle, or else the first to end, which the supervisor waits for.
    fn free_worker(&mut self) -> ContextId {
        let free_at = |id| match self.schedule.busy & bit(id) {
            0 => 0,
            _ => self.context(id).get(Slot::CLOCK),
        };
        let worker = ContextId::workers().min_by_key(|&id| free_at(id)).expect("there are workers");
        self.wait_until(free_at(worker));
        worker
    }

    fn wait_until(&mut self, time: u64) {
        let supervisor = self.context_mut(ContextId::SUPERVISOR);
        supervisor.put(Slot::CLOCK, supervisor.get(Slot::CLOCK).max(time));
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
