//! Reading and writing control and status registers.

use super::*;
use crate::{Argument, Csr, CsrAccess, Request, Role, Transfer};

/// Which CSRs an instruction reaches.
#[derive(Clone, Copy)]
pub enum Space {
    Lower,
    Upper,
}

/// Where a CSR's bits are kept.
enum Home {
    /// In a slot.
    Word(Slot),
    /// In the low (0) or high (1) word of a 64-bit slot.
    Part(Slot, usize),
    /// Nowhere: it always reads as this.
    Fixed(u32),
}

const CLEAR_ACCUMULATORS: u32 = Csr::FpClear.field("ZAACC");
const CLEAR_WEIGHTS: u32 = Csr::Control.field("ZCWEI");
const SUPERVISOR_ACTIVE: u32 = 1 << Csr::ContextStatus.field("SU").trailing_zeros();

fn home(m: &impl Machine, csr: Csr) -> Home {
    match csr {
        Csr::Pc => Home::Fixed(m.address()),
        Csr::Wsr => Home::Word(Slot::WSR),
        Csr::VertexBase => Home::Word(Slot::VERTEX_BASE),
        Csr::WorkerBase => Home::Word(Slot::WORKER_BASE),
        Csr::RepeatCount => Home::Word(Slot::REPEAT_COUNT),
        Csr::RepeatFirst => Home::Word(Slot::REPEAT_FIRST),
        Csr::RepeatEnd => Home::Word(Slot::REPEAT_END),
        Csr::FpStatus => Home::Word(Slot::FP_STS),
        Csr::FpControl | Csr::FpInitialControl => Home::Word(Slot::FP_CTL),
        Csr::FpFormat | Csr::FpInitialFormat => Home::Word(Slot::FP_NFMT),
        Csr::FpScale | Csr::FpInitialScale => Home::Word(Slot::FP_SCL),
        Csr::Tas => Home::Word(Slot::TAS),
        Csr::WeightAddress => Home::Word(Slot::CCCSLOAD),
        Csr::DebugData => Home::Word(Slot::DBG_DATA),
        Csr::CountLow => Home::Part(Slot::CLOCK, 0),
        Csr::CountHigh => Home::Part(Slot::CLOCK, 1),
        Csr::Prng00 => Home::Part(Slot::PRNG_0, 0),
        Csr::Prng01 => Home::Part(Slot::PRNG_0, 1),
        Csr::Prng10 => Home::Part(Slot::PRNG_1, 0),
        Csr::Prng11 => Home::Part(Slot::PRNG_1, 1),
        Csr::ContextStatus => Home::Word(Slot::WORKER_STATUS),
        Csr::DebugBreakId | Csr::FpClear | Csr::PrngSeed | Csr::Control => Home::Fixed(0),
    }
}

fn find(m: &impl Machine, space: Space, index: Argument) -> Result<Csr, Fault> {
    let address = match space {
        Space::Lower => index.immediate(),
        Space::Upper => index.immediate() + Csr::UPPER,
    };
    Csr::at(m.mode().arch, m.mode().role, address).ok_or(Fault::Csr(index.immediate()))
}

/// Whether an access is to a CSR that belongs to the chip, and so to the host.
fn is_for_host(m: &impl Machine, index: Argument) -> bool {
    m.mode().role == Role::Supervisor && Csr::is_unmodelled(index.immediate())
}

pub fn get(m: &mut impl Machine, o: &Operands, space: Space) -> Outcome {
    if is_for_host(m, o[1]) {
        let (zero, index) = (m.word(0), m.read(I32, o[1]));
        m.write(I32, o[0], zero);
        return control::ask(m, Request::ReadCsr, &[index]);
    }
    let value = read_csr(m, find(m, space, o[1])?);
    result(m, o, I32, value)
}

/// The value that an instruction reads from a CSR.
pub fn read_csr<M: Machine>(m: &mut M, csr: Csr) -> M::Value {
    match home(m, csr) {
        Home::Word(slot @ Slot::WORKER_STATUS) => {
            let workers = m.get(slot);
            m.with::<op::Or>(workers, SUPERVISOR_ACTIVE)
        }
        Home::Word(slot) => m.get(slot),
        Home::Part(slot, part) => {
            let pair = m.get(slot);
            m.unpack(pair)[part]
        }
        Home::Fixed(bits) => m.word(bits),
    }
}

pub fn put(m: &mut impl Machine, o: &Operands, space: Space) -> Outcome {
    if is_for_host(m, o[0]) {
        let args = [m.read(I32, o[0]), m.read(I32, o[1])];
        return control::ask(m, Request::WriteCsr, &args);
    }
    let csr = find(m, space, o[0])?;
    let value = m.read(I32, o[1]);
    write_csr(m, csr, value);
    if csr == Csr::DebugData {
        m.transfer(Transfer::Request(Request::Share));
    }
    Ok(())
}

/// Does all that an instruction's write to a CSR does, which for a read-only one is nothing.
pub fn write_csr<M: Machine>(m: &mut M, csr: Csr, value: M::Value) {
    match (csr, home(m, csr)) {
        (Csr::FpClear, _) => {
            // An untracked FP_STS is left alone, so that clearing is not taken for reading it.
            if m.mode().tracks_status() {
                let flags = m.get(Slot::FP_STS);
                let flags = m.binary::<op::AndNot>(flags, value);
                m.set(Slot::FP_STS, flags);
            }
            clear_if(m, value, CLEAR_ACCUMULATORS, (0..32).map(Slot::accumulator));
        }
        (Csr::Control, _) => clear_if(m, value, CLEAR_WEIGHTS, (0..64).map(Slot::weight)),
        (Csr::PrngSeed, _) => random::seed(m, value),
        (_, Home::Word(slot)) if csr.is_writable() => {
            let mut value = m.with::<op::And>(value, csr.bits(CsrAccess::ReadWrite));
            if let read_only @ 1.. = csr.bits(CsrAccess::ReadOnly) {
                let old = m.get(slot);
                let kept = m.with::<op::And>(old, read_only);
                value = m.binary::<op::Or>(value, kept);
            }
            m.set(slot, value);
        }
        (_, Home::Part(slot, part)) if csr.is_writable() => {
            let pair = m.get(slot);
            let mut words = m.unpack(pair);
            words[part] = value;
            let pair = m.pack(words[0], words[1]);
            m.set(slot, pair);
        }
        _ => {}
    }
}

/// Zeroes the slots if `value` has this bit set.
fn clear_if<M: Machine>(m: &mut M, value: M::Value, bit: u32, slots: impl Iterator<Item = Slot>) {
    let (clear, zero, ones) = (m.with::<op::And>(value, bit), m.word(0), m.word(u32::MAX));
    let keep = m.apply::<op::Select>(I32, &[clear, zero, ones]);
    for slot in slots {
        let (old, keep) = (m.get(slot), m.fill(slot.ty(), keep));
        let new = m.apply::<op::And>(slot.ty(), &[old, keep]);
        m.set(slot, new);
    }
}
