//! What a row of the instruction table holds, and what is generated from the rows.

use crate::argument::Kinds;
use crate::instruction::Operands;
use crate::{Arch, ChainMachine, Class, Fault, Form, MAX_OPERANDS, Step};
use std::slice::Iter;

/// How an instruction issues.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Issue {
    /// On the main pipeline.
    Main,
    /// On the main pipeline, and never in the body of `rpt`.
    Control,
    /// On a worker's aux pipeline.
    Aux,
    /// Alone, on a worker.
    Exit,
    /// Alone, on the supervisor.
    Supervisor,
}

/// Something about an instruction that the ISA manual leaves open, and that we have had to choose.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Gap {
    /// The result is only bounded, and not given.
    LastBits,
    /// How the products of a dot product are summed and rounded.
    DotProduct,
    /// Which bits of the immediate hold its fields.
    FlagBits,
    /// The number of each class.
    ClassCodes,
    /// What the logarithm of zero becomes, since no half result is infinite.
    LogOfZero,
    /// The result for two quiet NaNs, on which the manual's prose and its code differ.
    TwoNans,
    /// A result just under the least half, on which they differ too.
    TinyResults,
    /// What becomes of a count of zero, on which they differ too.
    CountOfZero,
    /// Which idle worker is launched.
    WorkerChoice,
    /// Most of the supervisor's CSRs.
    SupervisorCsrs,
    /// Only IPU2's manual describes the instruction.
    OnIpu21,
    /// Neither manual describes the instruction.
    Undescribed,
}

/// The facts about one instruction.
#[derive(Debug)]
pub struct Row {
    /// The name in source.
    pub mnemonic: &'static str,
    /// What it does, in a sentence.
    pub summary: &'static str,
    /// How it issues.
    pub issue: Issue,
    /// The turns that it takes at most. Which inputs make a long one shorter is not public.
    pub slots: u8,
    /// What the manual leaves open. A row with no gap is exact.
    pub gaps: &'static [Gap],
    /// The first architecture to have it.
    pub since: Arch,
    /// What each operand may be.
    pub operands: &'static [Class],
    /// How it is encoded, for each choice of operands.
    pub forms: &'static [Form],
}

/// What each operand may be in any of a row's forms.
const fn operand_classes(mut forms: &[Form]) -> [Class; MAX_OPERANDS] {
    let mut classes = [Class::NOTHING; MAX_OPERANDS];
    while let [form, rest @ ..] = forms {
        let mut index = 0;
        while index < form.fields.len() {
            classes[index] = classes[index].or(form.fields[index].class);
            index += 1;
        }
        forms = rest;
    }
    classes
}

/// Runs a step, and then the rest of its chain. It says whether the last to run succeeded.
type Handler<'a, M> = fn(&mut M, &'a Step, Iter<'a, Step>) -> bool;

/// Runs steps until one fails or leaves the chain, or none is left. It gives false for a failure,
/// after which that step's bundle has had no effect.
///
/// Each handler ends by calling the next, which an optimised build turns into a jump. That takes
/// half the time of calling them from a loop.
#[inline(always)]
pub fn run_chain<'a, M: ChainMachine<'a>>(m: &mut M, mut steps: Iter<'a, Step>) -> bool {
    steps.next().is_none_or(|step| rows::handler(step.instruction.opcode)(m, step, steps))
}

/// The body of the handler for a row. `kinds` are those of its operands.
#[inline(always)]
fn handle<'a, M: ChainMachine<'a>>(
    m: &mut M,
    (step, rest): (&'a Step, Iter<'a, Step>),
    (issue, kinds): (Issue, [Kinds; MAX_OPERANDS]),
    meaning: impl FnOnce(&mut M, &Operands) -> Result<(), Fault>,
) -> bool {
    m.begin(step);
    let operand = |index: usize| step.instruction.operands[index].within(kinds[index]);
    if meaning(m, &[operand(0), operand(1), operand(2), operand(3), operand(4)]).is_err() {
        std::hint::cold_path();
        return false;
    }
    !matches!(issue, Issue::Main | Issue::Aux) && m.has_left() || run_chain(m, rest)
}

const fn operand_kinds(row: &Row) -> [Kinds; MAX_OPERANDS] {
    let (mut kinds, mut index) = ([Kinds::of(&Class::NOTHING); MAX_OPERANDS], 0);
    while index < row.operands.len() {
        kinds[index] = Kinds::of(&row.operands[index]);
        index += 1;
    }
    kinds
}

macro_rules! instructions {
    ($(
        #[doc = $summary:literal]
        $name:ident $mnemonic:literal $issue:ident $(* $slots:literal)? $(@$since:ident)? $(? $gap:ident)*
        => $family:ident :: $meaning:ident $(<$($op:ident),*>)? ($($arg:expr),*)
        $($fixed:literal [$($class:ident @ $($place:literal)/+),*])+;
    )*) => {
        /// A row of the instruction table.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum Opcode { $(#[doc = $summary] $name,)* }

        static ROWS: &[Row] = &[$({
            const FORMS: &[Form] =
                &[$(Form { fixed: $fixed, fields: &[$(Field::new($class, &[$($place),+])),*] }),+];
            const CLASSES: &[Class] = &super::operand_classes(FORMS);
            Row {
                mnemonic: $mnemonic,
                summary: $summary.trim_ascii(),
                issue: Issue::$issue,
                slots: [$($slots,)? 1][0],
                gaps: &[$(Gap::$gap),*],
                since: [$(Arch::$since,)? Arch::Ipu2][0],
                operands: CLASSES.split_at(FORMS[0].fields.len()).0,
                forms: FORMS,
            }
        },)*];

        const OPCODES: &[Opcode] = &[$(Opcode::$name,)*];

        impl Opcode {
            /// Every row that has a mnemonic.
            pub const ALL: &[Opcode] = OPCODES.split_at(Opcode::Exchange as usize).0;

            /// The row's facts.
            pub fn row(self) -> &'static Row {
                &ROWS[self as usize]
            }
        }

        /// Each pipeline has its own table, so that neither holds the other's meanings. A `match`
        /// runs no faster, and takes minutes to build.
        #[inline(always)]
        fn execute<M: Machine, const AUX: bool>(m: &mut M, i: &Instruction) -> Result<(), Fault> {
            let meanings: &[Meaning<M>; OPCODES.len()] = const {
                &[$(if AUX == matches!(Issue::$issue, Issue::Aux) {
                    |m, i| $family::$meaning $(::<$(op::$op),*>)? (m, &i.operands, $($arg),*)
                } else {
                    |_, _| Ok(())
                },)*]
            };
            meanings[i.opcode as usize](m, i)
        }

        type Meaning<M> = fn(&mut M, &Instruction) -> Result<(), Fault>;

        #[inline(always)]
        pub(super) fn handler<'a, M: ChainMachine<'a>>(opcode: Opcode) -> super::Handler<'a, M> {
            let handlers: &[super::Handler<'a, M>; OPCODES.len()] = const {
                &[$(|m, step, rest| {
                    let kinds = const { super::operand_kinds(&ROWS[Opcode::$name as usize]) };
                    super::handle(m, (step, rest), (Issue::$issue, kinds), |m, operands| {
                        $family::$meaning $(::<$(op::$op),*>)? (m, operands, $($arg),*)
                    })
                },)*]
            };
            handlers[opcode as usize]
        }

        /// Runs the meaning of [`Bundle::main`](crate::Bundle::main).
        #[inline(always)]
        pub fn execute_main(m: &mut impl Machine, main: &Instruction) -> Result<(), Fault> {
            execute::<_, false>(m, main)
        }

        /// Runs the meaning of [`Bundle::aux`](crate::Bundle::aux).
        #[inline(always)]
        pub fn execute_aux(m: &mut impl Machine, aux: &Instruction) -> Result<(), Fault> {
            execute::<_, true>(m, aux)
        }
    };
}

mod classes;
mod rows;

pub use rows::{Opcode, execute_aux, execute_main};
