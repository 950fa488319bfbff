//! Fused kernels give the same bits as the helpers, at each CPU level that has them.
#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#![allow(unsafe_code)]

use crate::memory::Executable;
use cranelift_codegen::settings;
use ipujit_isa::op::Op;
use ipujit_isa::{Cpu, CpuLevel, Ty};
use ipujit_simd::fused::{Array, Entry, Graph, MAX_STEP, Source, compile, is_available};
use ipujit_simd::scalar::Scalar;

/// Edge cases as integers, shift counts and floats.
#[rustfmt::skip]
const WORDS: [u32; 16] = [
    0, 1, 31, 33, 0x7F_FFFF, 0x80_0000, 0x80_0001, 0x3F00_0000, 0x3F7F_FFFF, 0x7F7F_FFFF,
    0x7F80_0000, 0x7FA0_1234, 0x8000_0000, 0x8080_0000, 0xFF80_0000, u32::MAX,
];
/// Pairs of halves that are finite, so that the first loop keeps going unless they overflow.
#[rustfmt::skip]
const FINITE: [u32; 16] = [
    0x0000_8000, 0x8000_0000, 0x0001_8001, 0x03FF_0400, 0x3C00_BC00, 0x3C01_3BFF, 0xBC00_3C00,
    0x5BFF_DBFF, 0x1234_9234, 0x8400_83FF, 0x4200_4200, 0xC200_C201, 0x3555_2AAB, 0x1000_0C01,
    0x477F_EFFF, 0x3880_0000,
];
/// The largest halves, infinities and NaNs.
#[rustfmt::skip]
const EXTREME: [u32; 16] = [
    0x7BFF_FBFF, 0x7C00_FC00, 0xFC00_7C00, 0x7C01_3C00, 0x3C00_FE00, 0x7ECE_7ECE, 0x7BFF_4C00,
    0x0000_7C00, 0x7C00_8000, 0x477F_F000, 0xC77F_F000, 0x4780_0000, 0xFBFF_CC00, 0x4000_7800,
    0x3C00_BC00, 0,
];
/// Rounding modes, ties, the ends of the integers, and the ends of the denormal halves.
#[rustfmt::skip]
const WHOLE: [u32; 16] = [
    1, 2, 3, 4, 0x3EFF_FFFF, 0xBF00_0000, 0x4020_0000, 0x4AFF_FFFF, 0x4B00_0001, 0x4F00_0000,
    0x4F7F_FFFF, 0x4F80_0000, 0xCF00_0001, 0x387F_FFFF, 0xB300_0001, 0xFFFF_FF7F,
];
const ITERATIONS: usize = WORDS.len() * WORDS.len();

fn cpus() -> impl Iterator<Item = Cpu> {
    let levels = CpuLevel::ALL.into_iter().filter(|&level| level <= Cpu::detect().level());
    levels.map(|level| Cpu::detect().limited_to(level)).filter(|&cpu| is_available(cpu))
}

/// The first two arguments go through every pair of words, in each half of a pair.
fn argument(words: &[u32; 16], index: usize, iteration: usize, ty: Ty) -> u64 {
    let at = [iteration, iteration / words.len(), iteration + iteration / words.len()][index];
    let [low, high] = [at, at + 3 + index].map(|at| u64::from(words[at % words.len()]));
    (low | high << 32) & ty.mask()
}

type BlockKernel = (Executable, usize);

fn kernel(cpu: Cpu, describe: impl Fn(&mut Graph)) -> BlockKernel {
    let flags = settings::Flags::new(settings::builder());
    let isa = cranelift_native::builder().unwrap().finish(flags).unwrap();
    let fused = compile(cpu, describe);
    (Executable::new(&isa, "fused", &fused.code).unwrap(), fused.scratch)
}

/// Runs a kernel whose stream 0 is its output, and whose others are these, and gives the output.
fn run(
    (code, scratch): &BlockKernel,
    streams: &[Vec<u8>],
    inputs: &[u64],
    iterations: usize,
) -> Vec<u8> {
    let (mut out, mut scratch) = (vec![0; MAX_STEP as usize * ITERATIONS], vec![0u8; *scratch]);
    let read = streams.iter().map(|stream| stream.as_ptr().cast_mut());
    let pointers: Vec<_> = [out.as_mut_ptr()].into_iter().chain(read).collect();
    // SAFETY: the code is for this CPU, uses no workspace, and each stream has every iteration.
    unsafe {
        let entry = std::mem::transmute::<*const u8, Entry>(code.address());
        let workspace = std::ptr::null_mut();
        entry(workspace, inputs.as_ptr(), pointers.as_ptr(), scratch.as_mut_ptr(), iterations);
    }
    out
}

fn items(stream: usize, offset: u32, bytes: usize, step: usize) -> Source {
    Source::Items { array: Array::Stream(stream), offset, bytes: bytes as u32, step: step as u32 }
}

fn to_bytes(column: &[u64], ty: Ty) -> Vec<u8> {
    column.iter().flat_map(|value| value.to_le_bytes().into_iter().take(ty.bytes())).collect()
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// How an argument reaches an operation.
#[derive(Clone, Copy, PartialEq, Debug)]
enum Form {
    Array,
    /// As the result of an operation: a pair's words apart, or a word from a comparison.
    Computed,
    Input,
    Constant,
}

/// Fixed arguments are those of `fixed_iteration`, or past the last iteration the idle word.
fn compare(cpu: Cpu, op: Op, ty: Ty, forms: &[Form], words: &[u32; 16], fixed_iteration: usize) {
    let ty_of = |index| op.signature().arg_ty(index, ty).unwrap();
    let column =
        |i| (0..ITERATIONS).map(|iteration| argument(words, i, iteration, ty_of(i))).collect();
    let columns: Vec<Vec<_>> = (0..forms.len()).map(column).collect();
    let idle = u64::from(op.idle_word().unwrap_or(0)) * 0x1_0000_0001;
    let fixed = |(column, index): (&Vec<u64>, _)| {
        column.get(fixed_iteration).map_or(idle & ty_of(index).mask(), |&it| it)
    };
    let inputs: Vec<_> = columns.iter().zip(0..).map(fixed).collect();
    let kernel = kernel(cpu, |graph| {
        let argument = |(index, form): (usize, &Form)| {
            let ty = ty_of(index);
            let array = graph.source(items(1 + index, 0, ty.bytes(), ty.bytes()));
            match form {
                Form::Array => array,
                Form::Computed if ty == Ty::I64 => {
                    let words = [Op::Low, Op::High].map(|word| graph.apply(word, &[&array]));
                    graph.apply(Op::Pack, &words.each_ref())
                }
                Form::Computed => {
                    let limit = graph.source(Source::Fixed(Scalar::Constant(1 << 24), ty));
                    graph.apply(Op::Ult, &[&array, &limit])
                }
                Form::Input => graph.source(Source::Fixed(Scalar::Input(index), ty)),
                Form::Constant => graph.source(Source::Fixed(Scalar::Constant(inputs[index]), ty)),
            }
        };
        let args: Vec<_> = forms.iter().enumerate().map(argument).collect();
        let result = graph.apply(op, &args.iter().collect::<Vec<_>>());
        graph.store(Array::Stream(0), &result);
    });
    let streams: Vec<_> = columns.iter().zip(0..).map(|(it, i)| to_bytes(it, ty_of(i))).collect();
    for (iteration, found) in
        (0..ITERATIONS).zip(run(&kernel, &streams, &inputs, ITERATIONS).chunks(ty.bytes()))
    {
        let args = [0, 1, 2].map(|index| match forms.get(index) {
            None => 0,
            Some(Form::Input | Form::Constant) => inputs[index],
            Some(Form::Computed) if ty_of(index) == Ty::I32 => {
                (columns[index][iteration] < 1 << 24).into()
            }
            _ => columns[index][iteration],
        });
        let expected = Cpu::BASELINE.evaluator().evaluate(op, ty, args);
        assert_eq!(
            little_endian(found),
            expected,
            "{op:?} {ty} of {args:x?} as {forms:?} on {cpu:?}"
        );
    }
}

#[test]
fn every_operation_equals_its_helper() {
    const FORMS: [Form; 4] = [Form::Array, Form::Computed, Form::Input, Form::Constant];
    let ops = Op::ALL.iter().filter(|&&op| Graph::supports(op));
    let typed = ops.flat_map(|&op| [(op, Ty::I32), (op, Ty::I64)]);
    for (op, ty) in
        typed.filter(|&(op, ty)| op.signature().lanes(ty) > 0 && op.signature().gives(ty))
    {
        let arity = op.signature().args.len();
        for choice in 0..1 << (2 * arity) {
            let forms: Vec<_> = (0..arity).map(|index| FORMS[choice >> (2 * index) & 3]).collect();
            if !forms.contains(&Form::Array) && !forms.contains(&Form::Computed) {
                continue;
            }
            let cases = [
                (WORDS, 0),
                (WORDS, 0x33),
                (WORDS, 0xC7),
                (FINITE, 0x54),
                (EXTREME, 0x21),
                (WHOLE, 0x30),
                (WORDS, ITERATIONS),
                (EXTREME, ITERATIONS),
            ];
            for (cpu, (words, iteration)) in cpus().flat_map(|cpu| cases.map(|case| (cpu, case))) {
                compare(cpu, op, ty, &forms, &words, iteration);
            }
        }
    }
}

/// One special value in otherwise tame data must be noticed, however a chain goes on to hide it.
#[test]
fn chains_of_operations_equal_their_helpers() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let takes = |&op: &Op| {
        let signature = op.signature();
        Graph::supports(op)
            && signature.lanes(Ty::I32) > 0
            && signature.gives(Ty::I32)
            && op.keeps_lanes_of(4)
    };
    let all: Vec<_> = Op::ALL.iter().copied().filter(takes).collect();
    let on_halves: Vec<_> = all.iter().copied().filter(|op| op.keeps_lanes_of(2)).collect();
    for (case, cpu) in (0..600).flat_map(|case| cpus().map(move |cpu| (case, cpu))) {
        // The long ones need more registers than there are.
        let (ops, length) = [(&on_halves, 3), (&on_halves, 8), (&all, 5), (&all, 90)][case % 4];
        let mut link = |known| (ops[rng.usize(..ops.len())], [(); 3].map(|()| rng.usize(..known)));
        let chain: Vec<_> = (3..3 + length).map(&mut link).collect();
        let kernel = kernel(cpu, |graph| {
            let sources =
                [items(1, 0, 4, 4), items(2, 0, 4, 4), Source::Fixed(Scalar::Input(0), Ty::I32)];
            let mut values = sources.map(|source| graph.source(source)).to_vec();
            for (op, args) in &chain {
                let args = &args.map(|arg| &values[arg])[..op.signature().args.len()];
                values.push(graph.apply(*op, args));
            }
            let last: Vec<_> = values.iter().rev().take(if length > 16 { 16 } else { 1 }).collect();
            let items = graph.merge_items(&last);
            graph.store(Array::Stream(0), &items);
        });
        let mut tame = || u64::from(rng.u32(..) & 0xBFFF_BFFF);
        let (fixed, mut columns) = (tame(), [(); 2].map(|()| [(); ITERATIONS].map(|()| tame())));
        columns[rng.usize(..2)][rng.usize(ITERATIONS / 2..ITERATIONS)] =
            EXTREME[rng.usize(..16)].into();
        let out =
            run(&kernel, &columns.map(|column| to_bytes(&column, Ty::I32)), &[fixed], ITERATIONS);
        for (iteration, found) in (0..ITERATIONS).zip(out.chunks(if length > 16 { 64 } else { 4 }))
        {
            let mut values = vec![columns[0][iteration], columns[1][iteration], fixed];
            for &(op, args) in &chain {
                let args = args.map(|arg| values[arg]);
                values.push(Cpu::BASELINE.evaluator().evaluate(op, Ty::I32, args));
            }
            values.reverse();
            let expected = to_bytes(&values[..found.len() / 4], Ty::I32);
            assert_eq!(found, expected, "{chain:?} in iteration {iteration} on {cpu:?}");
        }
    }
}

#[test]
fn streams_are_read_and_written_at_every_width_and_step() {
    let mut memory = vec![0; MAX_STEP as usize * (ITERATIONS + 2)];
    fastrand::Rng::with_seed(1).fill(&mut memory);
    let steps = |bytes: usize| (0..=MAX_STEP.ilog2()).map(move |power| (bytes, 1 << power));
    let shapes = [1, 2, 4, 8].into_iter().flat_map(steps).filter(|(bytes, step)| bytes <= step);
    for ((bytes, step), cpu) in shapes.flat_map(|shape| cpus().map(move |cpu| (shape, cpu))) {
        // The items come out in reverse, and the first of them is the next iteration's.
        let offsets = || (0..(step / bytes).min(16)).map(|item| step - item * bytes);
        let kernel = kernel(cpu, |graph| {
            let read = |offset| graph.source(items(1, offset as u32, bytes, step));
            let values: Vec<_> = offsets().map(read).collect();
            let items = graph.merge_items(&values.iter().collect::<Vec<_>>());
            graph.store(Array::Stream(0), &items);
        });
        let item = |at: usize| little_endian(&memory[at..at + bytes]);
        let iteration =
            |iteration: usize| offsets().map(move |offset| item(iteration * step + offset));
        for iterations in (1..=70).chain([ITERATIONS]) {
            let expected: Vec<_> = (0..iterations).flat_map(iteration).collect();
            let mut expected = to_bytes(&expected, if bytes == 8 { Ty::I64 } else { Ty::I32 });
            let found = run(&kernel, std::slice::from_ref(&memory), &[], iterations);
            expected.resize(found.len(), 0);
            assert!(found == expected, "{iterations} of {bytes} bytes in each {step} on {cpu:?}");
        }
    }
}

#[test]
fn sums_of_floats_with_known_ranges_equal_their_helpers() {
    use Op::*;
    /// About the ends of the denormals, of the floats that swamp them, and of the finite ones.
    #[rustfmt::skip]
    const BOUNDS: [u32; 16] = [
        0, 1, 0x7F_FFFF, 0x80_0000, 0x0B80_0000, 0x0C00_0000, 0x0C80_0000, 0x0CFF_FFFF, 0x0D00_0000,
        0x0D00_0001, 0x7EFF_FFFF, 0x7F7F_FFFF, 0x7F80_0000, 0x7FFF_FFFF, 0x8000_0001, 0x8D00_0000,
    ];
    let rng = &mut fastrand::Rng::with_seed(2);
    let columns = [0, 1].map(|index| {
        (0..ITERATIONS)
            .map(|iteration| argument(&BOUNDS, index, iteration, Ty::I32))
            .collect::<Vec<_>>()
    });
    let streams = columns.each_ref().map(|column| to_bytes(column, Ty::I32));
    for cpu in (0..1500).flat_map(|_| cpus()) {
        // Each operand goes through these, with constants.
        let limits = [(); 2].map(|()| {
            let last = rng.choice([Add, Sub, Or, And, AndNot, Shr, FloatAdd, Max, Max]).unwrap();
            let [high, low, other] = [(); 3].map(|()| u64::from(rng.choice(BOUNDS).unwrap()));
            [(And, 0x7FFF_FFFF), (Min, high), (Max, low), (last, other)]
        });
        let kernel = kernel(cpu, |graph| {
            let [a, b] = [0, 1].map(|index| {
                let array = graph.source(items(1 + index, 0, 4, 4));
                limits[index].iter().fold(array, |value, &(op, bits)| {
                    let constant = graph.source(Source::Fixed(Scalar::Constant(bits), Ty::I32));
                    graph.apply(op, &[&value, &constant])
                })
            });
            let results = [FloatAdd, FloatSub].map(|op| graph.apply(op, &[&a, &b]));
            let items = graph.merge_items(&results.each_ref());
            graph.store(Array::Stream(0), &items);
        });
        let evaluate = |op, a, b| Cpu::BASELINE.evaluator().evaluate(op, Ty::I32, [a, b, 0]);
        for (iteration, found) in
            (0..ITERATIONS).zip(run(&kernel, &streams, &[], ITERATIONS).chunks(8))
        {
            let [a, b] = [0, 1].map(|index| {
                let limited = |value, &(op, bits)| evaluate(op, value, bits);
                limits[index].iter().fold(columns[index][iteration], limited)
            });
            let expected = to_bytes(&[FloatAdd, FloatSub].map(|op| evaluate(op, a, b)), Ty::I32);
            assert_eq!(found, expected, "{a:#x} and {b:#x} after {limits:x?} on {cpu:?}");
        }
    }
}
