//! A short program around one instruction, and how it is to be run.
//!
//! The program starts with places for branches and workers to go to. Then comes the entry, the
//! instruction with whatever goes with it, and a `trap`, which leaves the context to be looked at.

use crate::model::memory::BANK;
use crate::model::system::{LOCAL_ZONE, UPPER, has_csr};
use crate::model::{self, Arch, Group, Instruction, Operand, Program, State};
use crate::operands::{self, Registers};
use Operand::Immediate;
use fastrand::Rng;
use ipujit::machine::CpuLevel;
use ipujit_isa::{Issue, Row};

/// Offsets from `start`: an instruction and a bundle at each alignment.
pub const TARGETS: [u32; 4] = [0, 4, 8, 20];
/// Offsets of code that takes some time, puts its own address in `$m0`, and exits.
pub const WORKER_ENTRIES: [u32; 2] = [32, 64];
pub const ENTRY: u32 = 96;
/// The register that holds the entry of a worker that is started before the instruction.
pub const EARLY_WORKER: u8 = 11;

const LANDINGS: &str = "\
start: trap 2
trap 3
{ nop; fnop }
trap 4
{ nop; fnop }
trap 5
.rept 2
1: { rpt 200, 0; fnop }
{ nop; fnop }
setzi $m0, 1b
exitz $mzero
nop
nop
.endr
";

pub struct Case {
    pub subject: Instruction,
    /// The architecture, the context, and the CSRs for which the JIT compiles code afresh.
    pub setting: State,
    pub tracks_status: bool,
    pub cpu: CpuLevel,
    pub is_eager: bool,
    /// The bytes before `start`, which bring the code to the end of a bank.
    pub padding: u32,
    /// From the entry on.
    groups: Vec<Group>,
}

fn instruction(mnemonic: &'static str, operands: &[Operand]) -> Instruction {
    Instruction { mnemonic, operands: operands.to_vec() }
}

fn solo(mnemonic: &'static str, operands: &[Operand]) -> Group {
    Group::Solo(instruction(mnemonic, operands))
}

fn m(first: u8) -> Operand {
    Operand::M { first, count: 1 }
}

fn nop() -> Instruction {
    instruction("setzi", &[m(14), Immediate(0)])
}

fn fnop() -> Instruction {
    instruction("setzi", &[Operand::A { first: 13, count: 1 }, Immediate(0)])
}

/// A bundle of the instruction and a plain one, which often reads or writes its registers.
fn bundle(rng: &mut Rng, registers: &Registers, subject: &Instruction) -> Group {
    let [m0, m1, m2] = [1; 3].map(|count| registers.m(rng, count));
    let [a0, a1, aa0, aa1] = [1, 1, 2, 2].map(|count| registers.a(rng, count));
    let subject = subject.clone();
    if !subject.is_aux() {
        let aux = match rng.u8(..3) {
            0 => fnop(),
            1 => instruction("not", &[a0, a1]),
            _ => instruction("not64", &[aa0, aa1]),
        };
        return Group::Bundle { main: subject, aux };
    }
    let main = match rng.u8(..4) {
        0 => instruction("xor", &[m0, m1, m2]),
        1 => instruction("atom", &[m0, a0]),
        2 => instruction("ld32", &[a0, m0, m(15), Immediate(0)]),
        _ => instruction("st64", &[aa0, m0, m(15), Immediate(0)]),
    };
    Group::Bundle { main, aux: subject }
}

/// The body of a `rpt`, which counts its rounds.
fn body(rng: &mut Rng, bundles: u32) -> Vec<Group> {
    let count = |_| {
        let counter = m(rng.u8(..model::M_REGISTERS));
        let main = instruction("add", &[counter, counter, Immediate(rng.u32(1..1000))]);
        Group::Bundle { main, aux: fnop() }
    };
    (0..bundles).map(count).collect()
}

/// The operand of a CSR instruction that says which, and the index that its 0 stands for.
pub fn csr_operand(mnemonic: &str) -> Option<(usize, u32)> {
    match mnemonic {
        "get" => Some((1, 0)),
        "put" => Some((0, 0)),
        "uget" => Some((1, UPPER)),
        "uput" => Some((0, UPPER)),
        _ => None,
    }
}

fn setting(rng: &mut Rng, arch: Arch, subject: &Instruction) -> State {
    let mut state = State::new(arch);
    let is_misplaced = rng.u8(..24) == 0;
    let is_worker = match (subject.needs_worker(), subject.needs_supervisor()) {
        (false, false) => rng.u8(..3) != 0,
        (needs_worker, _) => needs_worker != is_misplaced,
    };
    state.worker = is_worker.then(|| rng.u32(..6));
    // A trap hides the result, so each is mostly off.
    let traps = if rng.u8(..3) == 0 { !0 } else { model::ESR | model::NANOO };
    state.fp_ctl = rng.u32(..) & model::FP_CTL_BITS & traps;
    if arch == Arch::Ipu21 {
        state.fp_nfmt = rng.u32(..) & model::FP_NFMT_BITS;
        let scale = if rng.bool() { rng.i32(-4..=4) } else { rng.i32(..) };
        state.fp_scl = scale.cast_unsigned() & model::FP_SCL_BITS;
    }
    state
}

/// Gives the immediates that mean a CSR, a target or a size values that are mostly of use.
fn choose_immediates(rng: &mut Rng, setting: &State, subject: &mut Instruction) {
    let last = subject.operands.len() - 1;
    let mut set = |index: usize, value| subject.operands[index] = Immediate(value);
    match subject.mnemonic {
        name if let Some((index, first)) = csr_operand(name) => {
            // The neighbours of the CSRs are the likeliest to be taken for one.
            let is_near =
                |index: &u32| (0..3).any(|back| has_csr(setting, index.saturating_sub(back)));
            let exists = |index: &u32| has_csr(setting, *index);
            let indices: Vec<_> = match rng.u8(..8) {
                0 => (first..first + UPPER).collect(),
                1 => (first..first + UPPER).filter(is_near).collect(),
                _ => (first..first + UPPER).filter(exists).collect(),
            };
            set(index, rng.choice(indices).map_or(0, |chosen| chosen - first));
        }
        "bri" | "brz" | "brnz" | "brneg" | "brpos" | "brnzdec" | "call" => match rng.u8(..16) {
            0 => set(last, 0x40000),
            1 => set(last, 0x40000_u32.wrapping_neg()),
            _ => set(last, TARGETS[rng.usize(..TARGETS.len())]),
        },
        "rpt" => {
            let is_long = rng.u8(..8) == 0;
            set(last, if is_long { rng.u32(..256) } else { rng.u32(..3) });
            if is_long || rng.u8(..3) == 0 {
                set(0, rng.u32(..4));
            }
        }
        "sync" if rng.u8(..8) != 0 => set(0, LOCAL_ZONE),
        "ld64putcs" | "ld128putcs" if rng.u8(..4) != 0 => {
            let step = if subject.mnemonic == "ld128putcs" { 2 } else { 1 };
            set(0, rng.u32(..64) / step * step);
        }
        _ => {}
    }
}

/// The groups that hold the instruction, from an 8-byte boundary.
fn surround(rng: &mut Rng, registers: &Registers, row: &Row, case: &Case) -> Vec<Group> {
    let subject = &case.subject;
    // The manuals do not say which instructions must issue alone, so the table does.
    let issues_alone = matches!(row.issue, Issue::Exit | Issue::Supervisor);
    let can_bundle = !issues_alone && (case.setting.worker.is_some() || rng.u8(..8) == 0);
    let is_bundled = can_bundle && rng.u8(..3) == 0;
    let group =
        if is_bundled { bundle(rng, registers, subject) } else { Group::Solo(subject.clone()) };
    let nops = |count| vec![Group::Solo(nop()); count];
    let early_worker = solo("run", &[m(EARLY_WORKER), m(15), Immediate(0)]);
    let wait = solo("sync", &[Immediate(LOCAL_ZONE)]);
    match (subject.mnemonic, &subject.operands[..]) {
        ("rpt", &[_, Immediate(size)]) => {
            let is_misaligned = rng.u8(..16) == 0;
            let before = nops(usize::from(is_bundled == is_misaligned));
            [before, vec![group], body(rng, size + 1)].concat()
        }
        ("sync", _) => vec![early_worker, group],
        ("run" | "runall", _) if rng.u8(..6) == 0 => vec![early_worker, group, wait],
        ("run" | "runall", _) => vec![group, wait],
        // What the manual leaves open in one round of floating point would be the next one's input.
        _ if !subject.is_float() && rng.u8(..if is_bundled { 3 } else { 32 }) == 0 => {
            let rounds = [Immediate(rng.u32(1..4)), Immediate(0)];
            let repeat = Group::Bundle { main: instruction("rpt", &rounds), aux: fnop() };
            [vec![repeat, group], nops(usize::from(!is_bundled))].concat()
        }
        _ => [nops(rng.usize(..2)), vec![group]].concat(),
    }
}

impl Case {
    pub fn new(rng: &mut Rng, arch: Arch, row: &Row) -> Case {
        let registers = Registers::new(rng);
        let mut subject = operands::instruction(rng, &registers, row);
        let setting = setting(rng, arch, &subject);
        choose_immediates(rng, &setting, &mut subject);
        let ends_bank = subject.is_load_or_store() && rng.u8(..3) == 0;
        let reach = if setting.worker.is_some() { 4 } else { 10 };
        let mut case = Case {
            padding: if ends_bank { BANK - ENTRY - 8 * rng.u32(..reach) } else { 0 },
            subject,
            setting,
            tracks_status: rng.bool(),
            cpu: CpuLevel::ALL[rng.usize(..CpuLevel::ALL.len())],
            is_eager: rng.bool(),
            groups: Vec::new(),
        };
        case.groups = surround(rng, &registers, row, &case);
        case.groups.push(solo("trap", &[Immediate(1)]));
        case
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.groups.iter().flat_map(Group::instructions)
    }

    /// The source from the entry on, a line for each group.
    pub fn lines(&self) -> Vec<String> {
        let line = |group: &Group| match group {
            Group::Solo(only) => operands::text(only),
            Group::Bundle { main, aux } => {
                format!("{{ {}; {} }}", operands::text(main), operands::text(aux))
            }
        };
        self.groups.iter().map(line).collect()
    }

    pub fn source(&self) -> String {
        let mode = if self.setting.worker.is_some() { ".worker" } else { ".supervisor" };
        format!(
            ".allow_invalid_execution_mode\n.align 8\n.space {}\n{LANDINGS}{mode}\n{}\n",
            self.padding,
            self.lines().join("\n")
        )
    }

    /// The same for the model, with `start` at this address. It does not run the workers' code.
    pub fn program(&self, start: u32) -> Program {
        let (trap, idle) =
            (|n| solo("trap", &[Immediate(n)]), Group::Bundle { main: nop(), aux: fnop() });
        let landings = [trap(2), trap(3), idle.clone(), trap(4), idle, trap(5)];
        let mut program = Program::new();
        for (mut address, groups) in [(start, &landings[..]), (start + ENTRY, &self.groups)] {
            for mut group in groups.iter().cloned() {
                let (Group::Solo(main) | Group::Bundle { main, .. }) = &mut group;
                if (main.mnemonic.starts_with("br") || main.mnemonic == "call")
                    && let Some(Immediate(target)) = main.operands.last_mut()
                {
                    *target = target.wrapping_add(start);
                }
                let size = group.size();
                program.insert(address, group);
                address += size;
            }
        }
        program
    }
}
