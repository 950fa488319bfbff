//! Compiled operations give the same bits as the interpreter's helpers, at every CPU level.

use super::*;
use crate::Local;
use fastrand::Rng;
use ipujit_isa::CpuLevel;
use ipujit_lowering::ir::{Def, Edge, Inst, Span, Terminator, Value, Window};

const HALVES: [u16; 16] = [
    0, 1, 2, 0x3FF, 0x400, 0x1000, 0x3800, 0x3BFF, 0x3C00, 0x3C01, 0x4C00, 0x7BFF, 0x7C00, 0x7C01,
    0x7ECE, 0x7FFF,
];
/// Among them are the limits of halves and integers, and ties for both.
const FLOATS: [u32; 22] = [
    0,
    1,
    0x7F_FFFF,
    0x80_0000,
    0x80_0001,
    0x100_0000,
    0x2000_0000,
    0x3300_0000,
    0x3380_0000,
    0x3F00_0000,
    0x3F7F_FFFF,
    0x3F80_0000,
    0x3F80_1000,
    0x477F_EFFF,
    0x477F_F000,
    0x4F00_0000,
    0x4F80_0000,
    0x7F7F_FFFF,
    0x7F80_0000,
    0x7F80_0001,
    0x7FD9_C07E,
    0x7FFF_FFFF,
];

fn edge_case(rng: &mut Rng, of_halves: bool) -> u64 {
    let mut word = || {
        let mut half = || u32::from(HALVES[rng.usize(..HALVES.len())] | rng.u16(..2) << 15);
        let halves = half() | half() << 16;
        let float = FLOATS[rng.usize(..FLOATS.len())] | rng.u32(..2) << 31;
        u64::from(match rng.u8(..5) {
            0 => rng.u32(..),
            _ if of_halves => halves,
            _ => float,
        })
    };
    word() | word() << 32
}

fn input(ty: Ty, index: u8) -> Slot {
    if ty == Ty::I32 { Slot::a(index) } else { Slot::weight(index) }
}

/// A function that computes from a few slots.
struct Case {
    function: Function,
    values: Vec<Value>,
}

impl Case {
    fn new() -> Case {
        let mut function = Function::default();
        function.add_block(0, Terminator::Leave(Reason::Jump));
        Case { function, values: Vec::new() }
    }

    fn define(&mut self, ty: Ty, def: Def) -> Value {
        let value = self.function.values.add(ty, def);
        let block = self.function.blocks.keys().next_back().unwrap();
        self.function.blocks[block].insts.push(Inst::Define(value));
        *self.values.push_mut(value)
    }

    fn apply(&mut self, op: Op, ty: Ty, mut arg: impl FnMut(&mut Case, Ty, u8) -> Value) -> Value {
        let types = (0..op.signature().args.len()).map(|i| op.signature().arg_ty(i, ty).unwrap());
        let args = types.zip(0..).map(|(ty, index)| arg(self, ty, index)).collect();
        self.define(ty, Def::Apply(op, args))
    }

    fn get(&mut self, ty: Ty, index: u8) -> Value {
        self.define(ty, Def::Get(input(ty, index)))
    }

    /// Passes a value to a new block. Its parameter's value is that of the one before it.
    fn pass(&mut self, value: Value) -> Value {
        let Function { values, blocks, .. } = &mut self.function;
        let (from, param) = (blocks.keys().next_back(), values.add(values.ty(value), Def::Param));
        let to = self.function.add_block(0, Terminator::Leave(Reason::Jump));
        self.function.blocks[to].params.push(param);
        self.function.blocks[from.unwrap()].end = Terminator::Jump(Edge { to, args: vec![value] });
        *self.values.push_mut(param)
    }

    fn expected(&self, context: &ipujit_tile::Context, value: Value) -> u64 {
        let values = &self.function.values;
        match values.def(value) {
            Def::Const(bits) => *bits,
            Def::Get(slot) => context.get(*slot),
            Def::Apply(op, args) => {
                let arg = |i| args.get(i).map_or(0, |&arg| self.expected(context, arg));
                Cpu::BASELINE.evaluator().evaluate(*op, values.ty(value), [0, 1, 2].map(arg))
            }
            Def::Span(Span { start, step, last, window }) => {
                let [start, step, last] =
                    [start, step, last].map(|&it| self.expected(context, it) as u32);
                let (first, step) =
                    (i64::from(start.wrapping_sub(window.first)), i64::from(step.cast_signed()));
                let is_aligned = |it: i64| it % i64::from(window.align) == 0;
                let is_inside = |index| (0..window.size.into()).contains(&(first + index * step));
                u64::from(is_aligned(first) && is_aligned(step) && (0..=last.into()).all(is_inside))
            }
            _ => {
                let index = self.values.iter().position(|&other| other == value).unwrap();
                self.expected(context, self.values[index - 1])
            }
        }
    }

    /// Compares the last value, and the one that is `also` seen.
    fn check(mut self, backend: &Backend, also: Value, iterations: usize, rng: &mut Rng) {
        let seen = [(*self.values.last().unwrap(), 6), (also, 7)];
        let seen = seen.map(|(value, index)| (input(self.function.values.ty(value), index), value));
        let last = self.function.blocks.values_mut().next_back().unwrap();
        last.insts.extend(seen.map(|(slot, value)| Inst::Set(slot, value)));
        let native = backend.compile(&self.function, "case", &|| Ok(())).unwrap();
        // SAFETY: `lower` documents this signature.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(native.code.address()) };
        let (mut context, mut local) = (ipujit_tile::Context::default(), Local::default());
        let inputs = || (0..3).flat_map(|index| [Ty::I32, Ty::I64].map(|ty| input(ty, index)));
        for iteration in 0..iterations {
            inputs().for_each(|slot| context.set(slot, edge_case(rng, iteration % 2 == 0)));
            // SAFETY: the function touches only slots.
            unsafe {
                entry(
                    &mut context,
                    std::ptr::null_mut(),
                    &mut Runtime::new(&mut local),
                    std::ptr::null_mut(),
                )
            };
            for (slot, value) in seen {
                let (found, expected) = (context.get(slot), self.expected(&context, value));
                assert!(
                    found == expected,
                    "{slot} is {found:#x}, not {expected:#x}, at {} from {:x?} in\n{}",
                    backend.cpu.level(),
                    inputs().map(|slot| context.get(slot)).collect::<Vec<_>>(),
                    self.function
                );
            }
        }
    }
}

fn backends() -> impl Iterator<Item = Backend> {
    let levels = CpuLevel::ALL.into_iter().filter(|&level| level <= Cpu::detect().level());
    levels.map(|level| Backend::new(Cpu::detect().limited_to(level), false).unwrap())
}

fn operations() -> Vec<(Op, Ty)> {
    let all = Op::ALL.iter().flat_map(|&op| [(op, Ty::I32), (op, Ty::I64)]);
    all.filter(|&(op, ty)| op.signature().gives(ty)).collect()
}

#[test]
fn each_operation_on_edge_cases() {
    let rng = &mut Rng::with_seed(1);
    for backend in backends() {
        for (op, ty) in operations() {
            let mut case = Case::new();
            let result = case.apply(op, ty, Case::get);
            case.check(&backend, result, 4000, rng);
        }
    }
}

/// Four steps run as one, and their results go on in any order.
#[test]
fn runs_of_matrix_steps() {
    let rng = &mut Rng::with_seed(3);
    for backend in backends() {
        for op in [Op::HalfDot4, Op::FloatMulAdd].repeat(20) {
            let mut case = Case::new();
            let mut made =
                [Ty::I32, Ty::I64].map(|ty| Vec::from([0, 1, 2].map(|i| case.get(ty, i))));
            let mut sums = made[0].clone();
            for _ in 0..2 {
                let step = |case: &mut Case, rng: &mut Rng| {
                    case.apply(op, Ty::I32, |_, ty, index| {
                        *rng.choice(if index == 0 { &sums } else { &made[ty as usize] }).unwrap()
                    })
                };
                sums = (0..rng.usize(4..10)).map(|_| step(&mut case, rng)).collect();
                made[0].extend(&sums);
            }
            let mut any = || *rng.choice(&sums).unwrap();
            let also = any();
            case.apply(Op::Pack, Ty::I64, |_, _, _| any());
            case.check(&backend, also, 200, rng);
        }
    }
}

/// A number that is masked stays in the form that float operations take.
#[test]
fn masked_numbers() {
    let rng = &mut Rng::with_seed(4);
    for backend in backends() {
        for (op, ty, kind) in [Op::And, Op::AndNot].into_iter().flat_map(|op| {
            [Ty::I32, Ty::I64]
                .into_iter()
                .flat_map(move |ty| (0..4).map(move |kind| (op, ty, kind)))
        }) {
            let mut case = Case::new();
            let number = case.apply(Op::FloatMul, ty, Case::get);
            let mask = match kind / 2 {
                0 => case.apply(Op::FloatLe, ty, |case, ty, index| case.get(ty, index + 1)),
                _ => case.function.values.constant(ty, 0x7FFF_FFFF_7FFF_FFFF),
            };
            let masked =
                case.apply(op, ty, |_, _, index| [number, mask][usize::from((index ^ kind) & 1)]);
            case.apply(Op::FloatAdd, ty, |_, _, _| masked);
            case.check(&backend, masked, 2000, rng);
        }
    }
}

/// This reaches the forms that values have between operations, and constants.
#[test]
fn each_operation_as_an_argument_of_others() {
    let (rng, operations) = (&mut Rng::with_seed(2), operations());
    let moves = [(Op::Low, Ty::I32), (Op::High, Ty::I32), (Op::Pack, Ty::I64)];
    let floats = [(Op::FloatAdd, Ty::I32), (Op::FloatMul, Ty::I64), (Op::SplatHalf, Ty::I32)];
    for backend in backends() {
        for &(op, ty) in operations.iter().cycle().take(4 * operations.len()) {
            let mut case = Case::new();
            let inputs = [Ty::I32, Ty::I64].map(|ty| [0, 1, 2].map(|index| case.get(ty, index)));
            let first = case.apply(op, ty, |_, ty, index| inputs[ty as usize][usize::from(index)]);
            let mut last = first;
            for choices in [&moves[..], &floats, &moves, &operations] {
                if rng.u8(..3) == 0 {
                    continue;
                }
                let last_ty = case.function.values.ty(last);
                let takes_it =
                    |&&(op, ty): &&(Op, Ty)| op.signature().arg_ty(0, ty) == Some(last_ty);
                let &(op, ty) =
                    rng.choice(choices.iter().filter(takes_it).collect::<Vec<_>>()).unwrap();
                let arg = if rng.bool() { case.pass(last) } else { last };
                last = case.apply(op, ty, |case, ty, index| match rng.u8(..3) {
                    choice if ty == last_ty && (index == 0 || choice == 0) => arg,
                    1 => case.function.values.constant(ty, edge_case(rng, index == 1)),
                    _ => inputs[ty as usize][usize::from(index)],
                });
            }
            case.check(&backend, first, 200, rng);
        }
    }
}

/// The expected value tries every step.
#[test]
fn a_span_holds_exactly_when_each_of_its_values_is_in_the_window() {
    let (backend, mut rng) = (backends().last().unwrap(), Rng::with_seed(3));
    let mut held = 0;
    for _ in 0..400 {
        let align = 1 << rng.u32(..4);
        let size = [rng.u32(1..400), rng.u32(1..400), 1 << 31, u32::MAX][rng.usize(..4)];
        let window = Window { first: rng.u32(..), size, align };
        let mut case = Case::new();
        // Each operand is a base that is often on the mark, plus a few bits of an input.
        let mut operand = |index, base: u32, mask: u32| {
            let [base, mask] =
                [base, mask].map(|bits| case.function.values.constant(Ty::I32, bits.into()));
            let input = case.get(Ty::I32, index);
            let bits = case.define(Ty::I32, Def::Apply(Op::And, [input, mask][..].into()));
            (base, case.define(Ty::I32, Def::Apply(Op::Add, [bits, base][..].into())))
        };
        let (_, start) =
            operand(0, window.first.wrapping_add(8 * rng.u32(..40)).wrapping_sub(8), 0x1F);
        let base = [-16, -8, -3, 0, 0, 1, 8, i32::MIN, 1 << 30][rng.usize(..9)];
        let steps = operand(1, base.cast_unsigned(), 0x9);
        let (_, last) = operand(2, 0, 0x1F);
        let step = if rng.bool() { steps.0 } else { steps.1 };
        let span = case.define(Ty::I32, Def::Span(Span { start, step, last, window }));
        held += case.expected(&ipujit_tile::Context::default(), span);
        case.check(&backend, start, 100, &mut rng);
    }
    assert!((100..380).contains(&held), "{held} spans hold of inputs that are zero");
}
