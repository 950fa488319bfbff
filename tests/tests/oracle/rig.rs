//! Putting a state of the model on a tile, running it, and comparing what comes out.

use crate::case::Case;
use crate::model::memory::{POPULATED, background};
use crate::model::{self, Exception, Latitude, Place, State};
use ipujit::error::Diagnostic;
use ipujit::machine::{Csr, Engine, Fault};
use ipujit::program::Program;
use ipujit::{Assembler, ContextId, Module, Slot, Stop, Tile};
use std::sync::LazyLock;

const BUDGET: u64 = 1_000_000;
/// The cycles between two issue slots of a worker.
const CYCLES_PER_SLOT: u64 = 6;

static BACKGROUND: LazyLock<Vec<u8>> =
    LazyLock::new(|| POPULATED.step_by(4).flat_map(|it| background(it).to_le_bytes()).collect());

/// How a run ends: with an exit and its status, or with an exception.
pub type End = Result<bool, Exception>;

/// One way in which a run differs from the model's.
pub struct Difference {
    /// What differs, without the values, so that like differences can be counted together.
    pub kind: String,
    pub detail: String,
}

/// The words of a state, each with the slot of a context that holds it.
fn slots(state: &State) -> Vec<(Slot, u64)> {
    let mut all = Vec::with_capacity(Slot::COUNT);
    let mut add = |slot: fn(u8) -> Slot, words: &[u32]| {
        (0..words.len()).for_each(|index| all.push((slot(index as u8), words[index].into())));
    };
    add(Slot::m, &state.words::<16>(model::Operand::M { first: 0, count: 16 }));
    let mut words = vec![
        (Slot::FP_CTL, state.fp_ctl),
        (Slot::FP_NFMT, state.fp_nfmt),
        (Slot::FP_SCL, state.fp_scl),
    ];
    if state.worker.is_some() {
        add(Slot::a, &state.words::<16>(model::Operand::A { first: 0, count: 16 }));
        add(Slot::accumulator, &state.accumulators);
        all.extend([(Slot::PRNG_0, state.generator[0]), (Slot::PRNG_1, state.generator[1])]);
        words.extend([
            (Slot::TAS, state.tas),
            (Slot::FP_STS, state.fp_sts),
            (Slot::REPEAT_COUNT, state.repeat_count),
            (Slot::REPEAT_FIRST, state.repeat_first),
            (Slot::REPEAT_END, state.repeat_end),
        ]);
    } else {
        words.push((Slot::CCCSLOAD, state.cccsload));
    }
    all.extend(words.into_iter().map(|(slot, word)| (slot, u64::from(word))));
    (0..64).for_each(|number| all.push((Slot::weight(number), state.weights[usize::from(number)])));
    all
}

fn slot_of(place: Place) -> Slot {
    match place {
        Place::Pc => Slot::PC,
        Place::M(number) => Slot::m(number),
        Place::A(number) => Slot::a(number),
        Place::Accumulator(number) => Slot::accumulator(number),
        Place::IssueSlots => Slot::CLOCK,
    }
}

/// Whether a value is the model's, as far as the manual fixes it.
fn agrees(latitudes: &[Latitude], slot: Slot, found: u64, expected: u64) -> bool {
    let mut fixed = u64::MAX;
    // A register without storage is zero whatever was sent to it.
    for latitude in latitudes.iter().filter(|it| slot_of(it.place) == slot && !slot.is_zero()) {
        fixed &= !u64::from(latitude.mask);
        if !(latitude.accepts)(found as u32) {
            return false;
        }
    }
    (found ^ expected) & fixed == 0
}

fn ends_alike(stop: Stop, end: End) -> bool {
    let (Stop::Fault(fault), Err(exception)) = (stop, end) else {
        return match (stop, end) {
            (Stop::Exit(found), Ok(expected)) => found == expected,
            (Stop::Trap(found), Err(Exception::Breakpoint(expected))) => found == expected,
            _ => false,
        };
    };
    match (fault, exception) {
        (Fault::FloatingPoint(found), Exception::FloatingPoint(expected)) => found & expected != 0,
        (
            Fault::Misaligned { .. } | Fault::OutOfRange { .. } | Fault::NotInterleaved,
            Exception::InvalidAddress,
        )
        | (Fault::NoInstruction(_) | Fault::BranchTarget(_), Exception::InvalidPc)
        | (Fault::WrongRole(_) | Fault::WorkersActive, Exception::InvalidInstruction)
        | (
            Fault::Csr(_) | Fault::Immediate(_) | Fault::TwoDestinations(_),
            Exception::InvalidOperand,
        )
        | (Fault::LaunchEntry(_) | Fault::LaunchBase(_), Exception::InvalidOperand)
        | (Fault::BankConflict(..) | Fault::FetchConflict { .. }, Exception::Conflict)
        | (Fault::DivisionOverflow, Exception::FloatingPoint(model::OFLO)) => true,
        _ => false,
    }
}

/// The name of a variant, without its values.
fn variant(debug: &str) -> String {
    let innermost = debug.split(['(', '{']).rfind(|word| word.starts_with(char::is_uppercase));
    innermost.unwrap_or_default().trim_end_matches([')', ' ']).to_owned()
}

fn background_around(program: &Program) -> Vec<u8> {
    let first = program.addresses().next().expect("a case has code");
    let [first, end] =
        [first, program.segments().code_end].map(|it| (it - POPULATED.start) as usize);
    let mut memory = BACKGROUND.to_vec();
    memory[first..end].copy_from_slice(&program.image()[first..end]);
    memory
}

/// A tile with a case's program on it, for many states in turn.
pub struct Rig {
    tile: Tile,
    id: ContextId,
    /// Another context, which must see what all contexts share.
    witness: ContextId,
    tracks_status: bool,
    pub start: u32,
    /// The model's memory, with the code in it.
    background: Vec<u8>,
}

impl Rig {
    pub fn new(case: &Case) -> Result<Rig, Diagnostic> {
        let arch = match case.setting.arch {
            model::Arch::Ipu2 => ipujit::program::Arch::Ipu2,
            model::Arch::Ipu21 => ipujit::program::Arch::Ipu21,
        };
        let linked = Assembler::new().arch(arch).text("case.S", case.source()).assemble()?;
        let module = Module::new(linked).limited_to(case.cpu);
        let mut tile = Tile::new(&if case.is_eager { module.eager() } else { module });
        if case.tracks_status {
            tile.track_fp_status();
        }
        let worker = |number: u32| ContextId::worker(number as usize % 6).unwrap();
        let mut rig = Rig {
            id: case.setting.worker.map_or(ContextId::SUPERVISOR, worker),
            witness: worker(case.setting.worker.map_or(0, |number| number + 1)),
            tracks_status: case.tracks_status || tile.module().program().reads_fp_status(),
            start: tile.module().address("start").expect("the source defines it"),
            background: background_around(tile.module().program()),
            tile,
        };
        rig.reset_memory();
        Ok(rig)
    }

    fn reset_memory(&mut self) {
        self.tile.write(POPULATED.start, &self.background).unwrap();
    }

    /// The address of a word that some run changed and the model did not. It is too slow to look
    /// for after each run.
    pub fn stray_store(&self) -> Option<u32> {
        let memory = self.tile.read(POPULATED.start, BACKGROUND.len()).unwrap();
        if memory == self.background {
            return None;
        }
        POPULATED
            .zip(memory.iter().zip(&self.background))
            .find(|(_, (a, b))| a != b)
            .map(|it| it.0 & !3)
    }

    fn load(&mut self, state: &State, slots: &[(Slot, u64)]) {
        self.tile.call(self.id, state.pc, &[]);
        if state.worker.is_none() {
            for id in ContextId::workers() {
                self.tile.set_register(id, Slot::m(0), 0);
                self.tile.set_register(id, Slot::FP_STS, 7);
            }
        }
        slots.iter().for_each(|&(slot, value)| self.tile.set_register(self.id, slot, value));
        for id in [self.id, self.witness] {
            self.tile.set_csr(id, Csr::DebugData, state.dbg_data).unwrap();
        }
    }

    /// The workers that have run, which each leave their entry in `$m0`.
    fn launches(&self) -> Vec<model::Launch> {
        let launch = |id| {
            let word = |slot| self.tile.register(id, slot) as u32;
            model::Launch {
                pc: word(Slot::m(0)),
                vertex_base: word(Slot::VERTEX_BASE),
                fp_sts: word(Slot::FP_STS),
                fp_ctl: word(Slot::FP_CTL),
                fp_nfmt: word(Slot::FP_NFMT),
                fp_scl: word(Slot::FP_SCL),
            }
        };
        ContextId::workers().map(launch).filter(|launch| launch.pc != 0).collect()
    }

    /// Runs an engine from `before`, and compares it with the model's run to `after` and `end`.
    pub fn check(&mut self, engine: Engine, run: &Run) -> Option<Difference> {
        self.load(&run.before, &run.inputs);
        self.tile.set_engine(engine);
        let (activity, clock) = (self.tile.activity(), self.tile.register(self.id, Slot::CLOCK));
        let stop = self.tile.run(BUDGET);
        let cycles = self.tile.register(self.id, Slot::CLOCK) - clock;
        let now = self.tile.activity();
        let is_compiled =
            now.native_calls > activity.native_calls && now.fallbacks == activity.fallbacks;
        let must_compile =
            engine == Engine::Jit && ipujit::why_no_jit().is_none() && run.completes();
        let difference = if !ends_alike(stop, run.end) {
            let [found, expected] = [format!("{stop:x?}"), format!("{:x?}", run.end)];
            Some(Difference {
                kind: format!("{} for {}", variant(&found), variant(&expected)),
                detail: format!("it ends with {found}, and the model with {expected}"),
            })
        } else if must_compile && !is_compiled {
            Some(Difference { kind: "not compiled".into(), detail: format!("{now:?}") })
        } else if let Stop::Fault(Fault::NoInstruction(_)) = stop {
            // The branch has completed: calls to the host also arrive at such an address.
            None
        } else {
            self.compare(run, cycles)
        };
        let memory = &run.after.memory;
        for &address in memory.written.keys().chain(&memory.unsettled) {
            let word = &self.background[(address - POPULATED.start) as usize..][..4];
            self.tile.write(address, word).unwrap();
        }
        if difference.is_some() {
            self.reset_memory();
        }
        difference
    }

    fn compare(&self, run: &Run, cycles: u64) -> Option<Difference> {
        let Run { after, end, outputs, .. } = run;
        let (mut kinds, mut details) = (Vec::new(), Vec::new());
        let mut note = |name: String, found: u64, expected: u64| {
            kinds.push(name.trim_end_matches(char::is_numeric).to_owned());
            details.push(format!("{name} is {found:#x}, not {expected:#x}"));
        };
        for &(slot, expected) in outputs {
            let found = self.tile.register(self.id, slot);
            if found == expected && after.latitudes.is_empty() {
                continue;
            }
            // The manual does not say where in a round `rpt` counts down.
            let is_compared = (slot != Slot::FP_STS || self.tracks_status)
                && (slot != Slot::REPEAT_COUNT || expected == 0);
            if is_compared && !agrees(&after.latitudes, slot, found, expected) {
                note(slot.to_string(), found, expected);
            }
        }
        if let Err(exception) = end {
            // The host resumes after a `trap`, and so finds the PC there.
            let pc = after.pc + if let Exception::Breakpoint(_) = exception { 4 } else { 0 };
            if !agrees(&after.latitudes, Slot::PC, self.tile.register(self.id, Slot::PC), pc.into())
            {
                note("pc".into(), self.tile.register(self.id, Slot::PC), pc.into());
            }
        }
        // The manual gives only a worker's timing. Where it gives a worst case, that is charged.
        if after.worker.is_some() && run.completes() {
            let (found, expected) = (cycles / CYCLES_PER_SLOT, after.issue_slots.into());
            if found < expected || !agrees(&after.latitudes, Slot::CLOCK, found, expected) {
                note("the number of issue slots".into(), found, expected);
            }
        }
        for id in [self.id, self.witness] {
            let found = self.tile.csr(id, Csr::DebugData).unwrap();
            if found != after.dbg_data {
                note(format!("DBG_DATA on {id}"), found.into(), after.dbg_data.into());
            }
        }
        let stored = after.memory.written.iter();
        for (&address, &expected) in stored.filter(|it| !after.memory.unsettled.contains(it.0)) {
            let found = self.tile.read_values::<u32>(address, 1).unwrap()[0];
            if found != expected {
                note(format!("the word at {address}"), found.into(), expected.into());
            }
        }
        if after.worker.is_none() && run.completes() {
            // The manual does not say which worker is the next free one.
            let mut launches = [self.launches(), after.launches.clone()];
            launches.iter_mut().for_each(|launches| launches.sort());
            if launches[0] != launches[1] {
                kinds.push("launches".into());
                details.push(format!("it started {:x?}, not {:x?}", launches[0], launches[1]));
            }
        }
        kinds.dedup();
        details.truncate(6);
        (!kinds.is_empty())
            .then(|| Difference { kind: kinds.join(", "), detail: details.join("; ") })
    }
}

/// What the model made of a state.
pub struct Run {
    pub before: State,
    pub after: State,
    pub end: End,
    inputs: Vec<(Slot, u64)>,
    outputs: Vec<(Slot, u64)>,
}

impl Run {
    pub fn new(before: State, program: &model::Program) -> Run {
        let mut after = before.clone();
        let end = model::run(&mut after, program);
        Run { inputs: slots(&before), outputs: slots(&after), before, after, end }
    }

    /// Whether it reached an exit or a `trap`.
    pub fn completes(&self) -> bool {
        matches!(self.end, Ok(_) | Err(Exception::Breakpoint(_)))
    }
}
