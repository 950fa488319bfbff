//! Random states for a case to start from.

use crate::case::{Case, EARLY_WORKER, ENTRY, TARGETS, WORKER_ENTRIES};
use crate::model::memory::{BANK, EXECUTABLE, INTERLEAVED, POPULATED};
use crate::model::system::ADDRESS_BITS;
use crate::model::transfer::{self, Access};
use crate::model::{Instruction, Operand, State, float};
use fastrand::Rng;

fn pick<const N: usize>(rng: &mut Rng, values: [u32; N]) -> u32 {
    values[rng.usize(..N)]
}

/// A word that is often at a limit of some width.
fn integer(rng: &mut Rng) -> u32 {
    match rng.u8(..8) {
        0 => pick(rng, [0, 0, 1, u32::MAX, 1 << 31, (1 << 31) - 1]),
        1 => rng.i32(-4..=36).cast_unsigned(),
        2 => (1_u32 << rng.u32(..32)).wrapping_add_signed(rng.i32(-1..=1)),
        3 => (rng.i32(..) >> rng.u32(..32)).cast_unsigned(),
        _ => rng.u32(..),
    }
}

/// An address for an access of this size. `other` is one that the instruction also uses.
fn address(rng: &mut Rng, size: u32, pc: u32, other: Option<u32>) -> u32 {
    let (start, end) = (POPULATED.start, POPULATED.end);
    let usual = rng.u32(POPULATED);
    let near = |rng: &mut Rng, centre: u32, reach: u32| {
        centre.wrapping_add(rng.u32(..2 * reach)).wrapping_sub(reach)
    };
    let chosen = match (rng.u8(..32), other) {
        (0, _) => return usual,
        (1, _) => return (usual & !(size - 1)) + size / 2,
        (2, _) => usual ^ 1 << rng.u32(20..32),
        (3, _) => pick(rng, [0, start - size, end, end + size, size.wrapping_neg()]),
        (4 | 5, _) => pick(rng, [start, INTERLEAVED.start - size, INTERLEAVED.start, end - size]),
        (6..=9, _) => near(rng, pc, BANK),
        (10..=12, Some(other)) => near(rng, other, 24),
        (13..=18, Some(other)) => near(rng, other, 2 * BANK),
        _ => usual,
    };
    chosen & !(size - 1)
}

/// Writes an `$m` register, or the CSR that it shows.
fn set(state: &mut State, register: Operand, value: u32) {
    match register {
        Operand::M { first: 12, .. } => state.worker_base = value & ADDRESS_BITS,
        Operand::M { first: 13, .. } => state.vertex_base = value & ADDRESS_BITS & !3,
        _ => state.write(register, &[value]),
    }
}

fn accesses(state: &State, instruction: &Instruction) -> Vec<Access> {
    transfer::plan(state, instruction).map_or(Vec::new(), |plan| plan.accesses)
}

/// Changes one register, if any will do, so that an access goes to the target and those before it
/// stay where they are.
fn aim(rng: &mut Rng, state: &mut State, instruction: &Instruction, index: usize, target: u32) {
    let addresses = |state: &State| -> Vec<_> {
        accesses(state, instruction)[..=index].iter().map(|access| access.address).collect()
    };
    let mut wanted = addresses(state);
    let distance = target.wrapping_sub(std::mem::replace(&mut wanted[index], target));
    let mut registers = instruction.operands.clone();
    registers.retain(|operand| matches!(operand, Operand::M { .. }));
    rng.shuffle(&mut registers);
    for register in registers {
        let old = state.read(register);
        // A register may be scaled, or be added twice.
        for shift in 0..5 {
            set(state, register, old.wrapping_add(distance >> shift));
            if addresses(state) == wanted {
                return;
            }
        }
        set(state, register, old);
    }
}

fn choose_addresses(rng: &mut Rng, state: &mut State, instruction: &Instruction) {
    let (mnemonic, operands) = (instruction.mnemonic, &instruction.operands);
    let (pc, mut other) = (state.pc, None);
    let mut next = |rng: &mut Rng, size| *other.insert(address(rng, size, pc, other));
    let sizes: Vec<_> = accesses(state, instruction).iter().map(|access| access.size).collect();
    if mnemonic.ends_with("putcs") {
        state.cccsload = next(rng, sizes[0]) & ADDRESS_BITS;
    } else if mnemonic.ends_with("pace") {
        let size = |index: usize| sizes.get(index).copied().unwrap_or(8);
        let [lower, upper] = transfer::pack([0, 1, 2].map(|index| next(rng, size(index))));
        // The top bit belongs to no address.
        state.write(operands[operands.len() - 3], &[lower, upper | rng.u32(..) << 31]);
    } else {
        // No register can be aimed at the upper half's access of `ldb16b16`, so it starts aligned.
        if mnemonic == "ldb16b16" && rng.u8(..8) != 0 {
            set(state, operands[2], rng.u32(..) & !0x1_0001);
        }
        for (index, &size) in sizes.iter().enumerate() {
            let target = next(rng, size);
            aim(rng, state, instruction, index, target);
        }
    }
}

/// One of the offsets from `start`, or now and then an address that cannot be run.
fn target<const N: usize>(rng: &mut Rng, start: u32, offsets: [u32; N]) -> u32 {
    let valid = start + pick(rng, offsets);
    match rng.u8(..16) {
        0 => valid + rng.u32(1..4),
        1 => valid ^ 1 << rng.u32(20..32),
        2 => pick(rng, [0, EXECUTABLE.start - 4, EXECUTABLE.end, POPULATED.end]),
        _ => valid,
    }
}

/// Makes the operands of the instruction that is being tried worth trying.
fn steer(rng: &mut Rng, state: &mut State, subject: &Instruction, start: u32) {
    let operands = &subject.operands[..];
    match subject.mnemonic {
        "br" => set(state, operands[0], target(rng, start, TARGETS)),
        "rpt" => {
            let rounds = if rng.u16(..500) == 0 { rng.u32(..0x10000) } else { rng.u32(..6) };
            set(state, operands[0], integer(rng) << 16 | rounds);
        }
        "run" | "runall" | "sync" => {
            if let [entry, base, _] = *operands {
                set(state, base, address(rng, 4, start, None));
                set(state, entry, target(rng, start, WORKER_ENTRIES));
            }
            state.m[usize::from(EARLY_WORKER)] = start + pick(rng, WORKER_ENTRIES);
        }
        name if (name.starts_with("br") || name.starts_with("exit")) && rng.u8(..3) == 0 => {
            set(state, operands[0], 0);
        }
        // Comparisons turn on whether their sources are equal.
        _ if let [_, x @ Operand::M { .. }, y] = *operands
            && rng.u8(..4) == 0 =>
        {
            set(state, x, state.read(y).wrapping_add_signed(rng.i32(-1..=1)));
        }
        _ => {}
    }
}

pub fn random(rng: &mut Rng, case: &Case, start: u32) -> State {
    let mut state = case.setting.clone();
    state.pc = start + ENTRY;
    state.m = state.m.map(|_| integer(rng));
    state.a = state.a.map(|_| integer(rng));
    state.accumulators = state.accumulators.map(|_| rng.u32(..));
    state.weights = state.weights.map(|_| rng.u64(..));
    state.generator = state.generator.map(|_| rng.u64(..));
    (state.tas, state.dbg_data) = (rng.u32(..), rng.u32(..));
    state.fp_sts = if rng.bool() { 0 } else { rng.u32(..8) };
    [state.vertex_base, state.worker_base, state.cccsload] =
        [0; 3].map(|_| rng.u32(POPULATED) & !3);
    [state.repeat_first, state.repeat_end] = [0; 2].map(|_| rng.u32(EXECUTABLE) & !7);
    if case.subject.is_float() {
        float::enrich(rng, &mut state, &case.subject);
    }
    steer(rng, &mut state, &case.subject, start);
    for instruction in case.instructions().filter(|it| it.is_load_or_store()) {
        choose_addresses(rng, &mut state, instruction);
    }
    state
}
