//! The CSRs and the system class (pages 21 to 36, 381 to 387, and 433).

use super::control::can_execute;
use super::memory::POPULATED;
use super::{Arch, Exception, Instruction, Launch, Outcome, Place, State, require};
use super::{FP_CTL_BITS, FP_NFMT_BITS, FP_SCL_BITS};

/// The zone in which `sync` waits for the tile's workers. The manuals name it, and give no number.
pub const LOCAL_ZONE: u32 = 2;
/// The index of the CSR that `uget` and `uput` call 0.
pub const UPPER: u32 = 0x100;
/// The width of an address in a CSR.
pub const ADDRESS_BITS: u32 = 0xF_FFFF;

const WORKERS: u32 = 6;

#[derive(Clone, Copy)]
enum Csr {
    Pc,
    WorkerStatus,
    VertexBase,
    WorkerBase,
    RepeatCount,
    RepeatFirst,
    RepeatEnd,
    Count,
    DebugData,
    BreakId,
    FpStatus,
    FpClear,
    FpControl,
    Generator(u32),
    Seed,
    Tas,
    Format { writable: u32 },
    Scale,
    WeightAddress,
    ContextStatus,
}

fn find(state: &State, index: u32) -> Result<Csr, Exception> {
    let has_quarters = state.arch == Arch::Ipu21;
    if state.worker.is_none() {
        return Ok(match index {
            0x20 => Csr::FpControl,
            0x31 if has_quarters => Csr::Format { writable: FP_NFMT_BITS },
            0x33 if has_quarters => Csr::Scale,
            0x50 => Csr::WeightAddress,
            0x70 => Csr::DebugData,
            0x72 => Csr::ContextStatus,
            _ => return Err(Exception::Undefined("only some of the supervisor's CSRs are listed")),
        });
    }
    Ok(match index {
        0x00 => Csr::Pc,
        0x01 => Csr::WorkerStatus,
        0x02 => Csr::VertexBase,
        0x03 => Csr::WorkerBase,
        0x04 => Csr::RepeatCount,
        0x05 => Csr::RepeatFirst,
        0x06 => Csr::RepeatEnd,
        0x60 | 0x61 => Csr::Count,
        0x70 => Csr::DebugData,
        0x71 => Csr::BreakId,
        0x100 => Csr::FpStatus,
        0x101 => Csr::FpClear,
        0x102 => Csr::FpControl,
        0x103..=0x106 => Csr::Generator(index - 0x103),
        0x107 => Csr::Seed,
        0x108 => Csr::Tas,
        // A worker cannot change the format of the weights.
        0x109 if has_quarters => Csr::Format { writable: 2 },
        0x10A if has_quarters => Csr::Scale,
        _ => return Err(Exception::InvalidOperand),
    })
}

/// Whether the manual lists a CSR with this index for the context.
pub fn has_csr(state: &State, index: u32) -> bool {
    find(state, index).is_ok()
}

/// `None` for the cycle counter, whose start is not the program's to know.
fn read(state: &State, csr: Csr) -> Option<u32> {
    Some(match csr {
        Csr::Count => return None,
        Csr::Pc => state.pc,
        Csr::WorkerStatus => state.worker?,
        Csr::VertexBase => state.vertex_base,
        Csr::WorkerBase => state.worker_base,
        Csr::RepeatCount => state.repeat_count,
        Csr::RepeatFirst => state.repeat_first,
        Csr::RepeatEnd => state.repeat_end,
        Csr::DebugData => state.dbg_data,
        Csr::BreakId | Csr::FpClear | Csr::Seed => 0,
        Csr::FpStatus => state.fp_sts,
        Csr::FpControl => state.fp_ctl,
        Csr::Generator(word) => (state.generator[word as usize / 2] >> (word % 2 * 32)) as u32,
        Csr::Tas => state.tas,
        Csr::Format { .. } => state.fp_nfmt,
        Csr::Scale => state.fp_scl,
        Csr::WeightAddress => state.cccsload,
        // The supervisor is active, and no worker is.
        Csr::ContextStatus => (!state.has_active_workers).then_some(1)?,
    })
}

fn write(state: &mut State, csr: Csr, value: u32) {
    match csr {
        Csr::DebugData => state.dbg_data = value,
        Csr::FpClear => {
            state.fp_sts &= !value;
            if value & 8 != 0 {
                state.accumulators.fill(0);
            }
        }
        Csr::FpControl => state.fp_ctl = value & FP_CTL_BITS,
        Csr::Generator(word) => {
            let (half, shift) = (&mut state.generator[word as usize / 2], word % 2 * 32);
            *half = *half & !(0xFFFF_FFFF << shift) | u64::from(value) << shift;
        }
        Csr::Seed => {
            let first = u64::from(!value) << 32 | u64::from(value);
            state.generator = [first, first.rotate_left(13)];
        }
        Csr::Tas => state.tas = value,
        Csr::Format { writable } => state.fp_nfmt = state.fp_nfmt & !writable | value & writable,
        Csr::Scale => state.fp_scl = value & FP_SCL_BITS,
        Csr::WeightAddress => state.cccsload = value & ADDRESS_BITS,
        // The rest ignore a write.
        _ => {}
    }
}

fn launch(state: &mut State, pc: u32, base: u32, offsets: impl Iterator<Item = u32>) -> Outcome {
    require(can_execute(pc) && base.is_multiple_of(4), Exception::InvalidOperand)?;
    let State { fp_ctl, fp_nfmt, fp_scl, .. } = *state;
    state.launches.extend(offsets.map(|offset| {
        let vertex_base = base.wrapping_add(offset) & ADDRESS_BITS;
        Launch { pc, vertex_base, fp_sts: 0, fp_ctl, fp_nfmt, fp_scl }
    }));
    state.has_active_workers = true;
    Ok(())
}

pub fn execute(state: &mut State, instruction: &Instruction) -> Outcome {
    let Instruction { mnemonic, operands } = instruction;
    let [x, y, z] = [0, 1, 2].map(|index| operands.get(index).map_or(0, |&it| state.read(it)));
    let space = if mnemonic.starts_with('u') { UPPER } else { 0 };
    match *mnemonic {
        "get" | "uget" => {
            let value = read(state, find(state, space + y)?);
            state.write(operands[0], &[value.unwrap_or(0)]);
            if value.is_none() {
                state.leave_open(Place::of(operands[0], 0), !0);
            }
            if *mnemonic == "get" {
                // Page 402 gives it a latency of its own, from a function that is not shown.
                state.tolerate(Place::IssueSlots, !0, |slots| slots >= 1);
            }
        }
        "put" | "uput" => write(state, find(state, space + x)?, y),
        "run" => launch(state, x, y, std::iter::once(POPULATED.start + 4 * z))?,
        "runall" => {
            require(!state.has_active_workers, Exception::InvalidInstruction)?;
            launch(state, x, y, (0..WORKERS).map(|worker| worker * 4 * z))?;
        }
        "sync" if x == LOCAL_ZONE => state.has_active_workers = false,
        "sync" => return Err(Exception::Undefined("`sync` with other tiles")),
        "trap" => return Err(Exception::Breakpoint(x)),
        _ => return Err(Exception::NoModel),
    }
    Ok(())
}
