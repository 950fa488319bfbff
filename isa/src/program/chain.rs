//! A program's bundles as chains of steps, which an interpreter runs with no test between them.
//!
//! A *step* is one instruction that writes its results at once. The halves of a bundle are put in an
//! order that hides this. The main half comes first, since it alone can fail, and before it any aux
//! registers that it overwrites and the aux half reads are copied to *latches*. A branch cannot fail
//! and shares no register with the aux half, so it comes last.
//!
//! A *chain* is the steps of consecutive bundles, and runs on past a branch that is not taken. The
//! few bundles that need the clock, change the mode or may trap are in none.

use super::Program;
use crate::memory_map::{BASE, INSTRUCTION};
use crate::{Argument, Bundle, Effects, FpControl, Instruction, Issue, Machine, Mode, Opcode};
use crate::{Placed, Role, Slot};
use std::num::NonZeroU32;

/// Chains are made for this many words of code at a time, and end with them. So only code that runs
/// is prepared, and the stack stays shallow in a build that makes no tail calls.
pub(super) const PAGE_WORDS: usize = 256;

/// One instruction, and the facts about its bundle. Those of time count from the start of its page.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub(crate) instruction: Instruction,
    /// As in [`Placed`].
    pub address: u32,
    /// As in [`Placed`].
    pub next: u32,
    /// As in [`Placed`].
    pub repeats_from: Option<NonZeroU32>,
    /// As in [`Placed`].
    pub may_stall: bool,
    /// The cycles that the bundle takes beyond one turn, unless a branch waits longer.
    pub stall: u8,
    /// The same for all the bundles before it.
    pub earlier_stall: u16,
    /// The cycle in which a worker issues the bundle.
    pub cycle: u16,
}

/// A machine that [runs chains](crate::run_chain). It writes at once, and tracks no exceptions.
pub trait ChainMachine<'a>: Machine {
    /// Notes the step that is about to run.
    fn begin(&mut self, step: &'a Step);
    /// Whether a branch has been taken, or a request made.
    fn has_left(&self) -> bool;
}

/// What decides whether a bundle can be in a chain.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ChainKind {
    /// For the supervisor.
    Supervisor,
    /// For a worker.
    Worker,
    /// For a worker that tracks exceptions, so no step may raise one.
    TrackingWorker,
}

impl ChainKind {
    const ALL: [ChainKind; 3] =
        [ChainKind::Supervisor, ChainKind::Worker, ChainKind::TrackingWorker];

    /// The kind for a mode.
    #[inline(always)]
    pub fn of(mode: Mode) -> ChainKind {
        match mode.role {
            Role::Supervisor => ChainKind::Supervisor,
            Role::Worker if mode.tracks_status() => ChainKind::TrackingWorker,
            Role::Worker => ChainKind::Worker,
        }
    }
}

/// The steps of [`PAGE_WORDS`] words of code.
#[derive(Debug)]
pub(super) struct Page {
    steps: Vec<Step>,
    chains: Box<[Chains; PAGE_WORDS]>,
}

/// Where among the steps the chains from one word start, and where each kind ends.
#[derive(Clone, Copy, Default, Debug)]
struct Chains {
    start: u16,
    ends: [u16; ChainKind::ALL.len()],
}

impl Program {
    /// The longest chain that starts at an address, which may be empty.
    #[inline(always)]
    pub fn chain(&self, address: u32, kind: ChainKind) -> &[Step] {
        let Some(word) = Program::index(address) else { return &[] };
        let Some(page) = self.pages.get(word / PAGE_WORDS) else { return &[] };
        let page = page.get_or_init(|| self.prepare_page(word / PAGE_WORDS));
        let Chains { start, ends } = &page.chains[word % PAGE_WORDS];
        page.steps.get(usize::from(*start)..usize::from(ends[kind as usize])).unwrap_or_default()
    }

    #[cold]
    fn prepare_page(&self, number: usize) -> Page {
        let address_of = |word: usize| BASE + (number * PAGE_WORDS + word) as u32 * INSTRUCTION;
        let mut page = Page { steps: Vec::new(), chains: Box::new([Chains::default(); _]) };
        let (mut bundles, mut earlier_stall) = (Vec::new(), 0);
        for word in 0..PAGE_WORDS {
            let Some(placed) = self.fetch(address_of(word)) else { continue };
            let (start, stall) = (page.steps.len() as u16, placed.stall() as u8);
            page.steps.extend(in_order(placed).into_iter().map(|instruction| Step {
                instruction,
                address: placed.address,
                next: placed.next,
                repeats_from: placed.repeats_from.and_then(NonZeroU32::new),
                may_stall: placed.may_stall,
                stall,
                earlier_stall,
                cycle: bundles.len() as u16 * Role::Worker.cycles_per_issue() as u16
                    + earlier_stall,
            }));
            earlier_stall += u16::from(stall);
            bundles.push((word, placed, start..page.steps.len() as u16));
        }
        for (word, placed, steps) in bundles.into_iter().rev() {
            let following = page.chains.get(word + (placed.bundle.size() / INSTRUCTION) as usize);
            let following = following.filter(|_| placed.repeats_from.is_none()).copied();
            let ends = ChainKind::ALL.map(|kind| match following {
                _ if !self.can_chain(placed, kind) => steps.start,
                Some(following) if following.start == steps.end => following.ends[kind as usize],
                _ => steps.end,
            });
            page.chains[word] = Chains { start: steps.start, ends };
        }
        page
    }

    fn can_chain(&self, placed: &Placed, kind: ChainKind) -> bool {
        let role = if kind == ChainKind::Supervisor { Role::Supervisor } else { Role::Worker };
        let mode = Mode {
            arch: self.arch,
            role,
            control: FpControl::default(),
            status_is_read: kind == ChainKind::TrackingWorker,
            is_logged: false,
        };
        let reaches_csr = |main: &Instruction| matches!(main.opcode, Opcode::Get | Opcode::Put);
        let is_plain = |Effects { writes, .. }| {
            !writes.contains(Slot::FP_CTL) && !writes.contains(Slot::FP_STS)
        };
        placed.can_issue(role).is_ok()
            && !placed.bundle.main().is_some_and(reaches_csr)
            && placed.bundle.aux_effects(mode, placed.address).is_ok_and(is_plain)
    }
}

/// The instructions that stand for a bundle. There is at least one.
fn in_order(placed: &Placed) -> Vec<Instruction> {
    let (Some(&main), Some(&aux)) = (placed.bundle.main(), placed.bundle.aux()) else {
        return placed.bundle.instructions().copied().collect();
    };
    if aux.is_nop() {
        vec![main]
    } else if main.is_nop() {
        vec![aux]
    } else if main.opcode.row().issue == Issue::Control {
        vec![aux, main]
    } else {
        with_latches(main, aux, placed.address)
    }
}

/// Copies to latches, `main`, and then `aux` reading from the latches.
fn with_latches(main: Instruction, mut aux: Instruction, address: u32) -> Vec<Instruction> {
    let overwritten = Bundle::solo(main).effects(address).writes;
    let mut instructions = Vec::new();
    for operand in &mut aux.operands {
        if !operand.slots().any(|slot| overwritten.contains(slot)) {
            continue;
        }
        for slot in operand.slots() {
            let copy = copy_to_latches(slot.pair());
            if !instructions.contains(&copy) {
                instructions.push(copy);
            }
        }
        operand.source = operand.source.latch();
    }
    instructions.extend([main, aux]);
    instructions
}

fn copy_to_latches(pair: Slot) -> Instruction {
    let mut operands = [Argument::constant(0); _];
    (operands[0].target, operands[1].source) = (pair.latch(), pair);
    Instruction { opcode: Opcode::Or64, form: 0, operands }
}
