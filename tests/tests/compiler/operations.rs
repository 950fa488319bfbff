//! Every primitive operation gives the same bits as a kernel and as a helper, at every CPU level.
#![allow(unsafe_code)]

use fastrand::Rng;
use ipujit_isa::op::{Op, Prng};
use ipujit_isa::{Cpu, CpuLevel, Ty, WORKERS};
use ipujit_kernels::{BlockKernel, Generator, KernelArgs, advanced};
use ipujit_tests::case::interesting_word;
use libtest_mimic::{Failed, Trial};

const VALUES: usize = 2048;

pub fn trials() -> Vec<Trial> {
    let at_level = |level| {
        let cpu = Cpu::detect().limited_to(level);
        let checks = [("kernels", kernels as fn(Cpu)), ("generator", generator)];
        checks.map(|(name, check)| {
            let run = move || {
                check(cpu);
                Ok(())
            };
            Trial::test(format!("operations/{name}/{level}"), run)
                .with_ignored_flag(cpu.level() != level)
        })
    };
    CpuLevel::ALL
        .into_iter()
        .flat_map(at_level)
        .chain([Trial::test("operations/jumps", jumps)])
        .collect()
}

fn value(array: &[u32], ty: Ty, index: usize) -> u64 {
    match ty {
        Ty::I32 => array[index].into(),
        Ty::I64 => u64::from(array[2 * index]) | u64::from(array[2 * index + 1]) << 32,
    }
}

fn kernels(cpu: Cpu) {
    let rng = &mut Rng::with_seed(1);
    let mut array = || (0..2 * VALUES).map(|_| interesting_word(rng)).collect::<Vec<_>>();
    let varying = [array(), array(), array()];
    let copies = varying.each_ref().map(|array| vec![array[7]; 2 * VALUES]);
    for (&op, ty) in Op::ALL.iter().flat_map(|op| [(op, Ty::I32), (op, Ty::I64)]) {
        let signature = op.signature();
        let all_fixed = (1 << signature.args.len()) - 1;
        for fixed in (0..all_fixed).filter(|_| signature.gives(ty)) {
            let arrays =
                [0, 1, 2].map(|i| if fixed >> i & 1 == 1 { &copies[i] } else { &varying[i] });
            let mut out = vec![0u32; 2 * VALUES];
            let (args, count) =
                (arrays.map(|array| array.as_ptr().cast()), VALUES * signature.lanes(ty));
            let call = KernelArgs { out: out.as_mut_ptr().cast(), args, count, extra: fixed };
            // SAFETY: each array has room for `VALUES` values of either type.
            unsafe { BlockKernel::lanewise(cpu, op).run(call) };
            for index in 0..VALUES {
                let mut args = [0; 3];
                for (place, arg) in args.iter_mut().enumerate().take(signature.args.len()) {
                    *arg = value(arrays[place], signature.arg_ty(place, ty).unwrap(), index);
                }
                let expected = Cpu::BASELINE.evaluator().evaluate(op, ty, args);
                assert_eq!(value(&out, ty, index), expected, "kernel {op:?} {ty} of {args:x?}");
                assert_eq!(
                    cpu.evaluator().evaluate(op, ty, args),
                    expected,
                    "{op:?} {ty} of {args:x?}"
                );
            }
        }
    }
}

fn generator(cpu: Cpu) {
    for (is_joint, ways) in [(false, 1), (true, WORKERS)] {
        let batch = Generator::batch(is_joint);
        for iterations in [0, 1, 100, 7 * batch / 8, batch - 1, batch, 2 * batch, 3 * batch + 5] {
            let mut states = std::array::from_fn(|worker| Prng([3, 4 + worker as u64]));
            let (mut serial, room) = (states, iterations.next_multiple_of(batch));
            let mut out = vec![0u64; 2 * room];
            let generator = Generator::new(cpu, is_joint, vec![Some(0), None, Some(8 * room)]);
            // SAFETY: there is room for whole batches at each of the two places.
            unsafe { generator.fill(&mut states, out.as_mut_ptr().cast(), iterations) };
            for iteration in 0..iterations.next_multiple_of(ways) {
                let state = &mut serial[iteration % ways];
                assert_eq!(out[iteration], state.output());
                assert_eq!(out[room + iteration], state.stepped().stepped().output());
                *state = state.stepped().stepped().stepped();
            }
            assert!(
                states == serial || iterations != room,
                "whole batches leave the states after them"
            );
        }
    }
}

fn jumps() -> Result<(), Failed> {
    let (first, mut serial) = (Prng([3, 4]), Prng([3, 4]));
    for steps in 0..70_000 {
        if steps < 40 || steps % 1021 == 0 {
            assert_eq!(advanced(first, steps), serial, "{steps} steps on");
            assert_eq!(advanced(serial, -steps), first, "{steps} steps back");
        }
        serial = serial.stepped();
    }
    Ok(())
}
