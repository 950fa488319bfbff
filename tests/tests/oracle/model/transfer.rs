//! Loads and stores (pages 86 to 89, and 310 to 380).

use super::memory::{EXECUTABLE, INTERLEAVED, POPULATED, bank};
use super::system::ADDRESS_BITS;
use super::{Exception, Instruction, Operand, Outcome, State, require};

/// The width of a packed address.
const PACKED: u32 = 21;
const PACKED_BITS: u32 = (1 << PACKED) - 1;

/// Three addresses in two words. The third is split over the tops of the other two.
pub fn pack([first, second, third]: [u32; 3]) -> [u32; 2] {
    let third = third & PACKED_BITS;
    [first & PACKED_BITS | third << PACKED, second & PACKED_BITS | third >> 11 << PACKED]
}

fn unpack([lower, upper]: [u32; 2]) -> [u32; 3] {
    [lower, upper, lower >> PACKED | upper >> PACKED << 11].map(|address| address & PACKED_BITS)
}

#[derive(Clone, Copy)]
enum Action {
    Store(Operand),
    /// Into a run of registers, with zeros above.
    Load(Operand),
    LoadSigned(Operand),
    /// Into every lane of a register.
    Broadcast(Operand),
    /// Into the weights, from this number on.
    Weights(usize),
}

#[derive(Clone, Copy)]
pub struct Access {
    pub address: u32,
    /// In bytes.
    pub size: u32,
    action: Action,
}

/// All that an instruction is about to do.
#[derive(Default)]
pub struct Plan {
    pub accesses: Vec<Access>,
    /// The registers that move on, and their next values.
    steps: Vec<(Operand, u32)>,
}

impl Plan {
    fn access(&mut self, address: u32, size: u32, action: Action) {
        self.accesses.push(Access { address, size, action });
    }

    /// The words that it stores to.
    pub fn stored_words(&self) -> impl Iterator<Item = u32> {
        let stores = self.accesses.iter().filter(|it| matches!(it.action, Action::Store(_)));
        let stores = stores.filter(|it| POPULATED.contains(&it.address));
        stores.flat_map(|it| (0..it.size / 4).map(|word| (it.address & !(it.size - 1)) + 4 * word))
    }

    /// Whether it names one register as two destinations (page 86).
    pub fn writes_a_register_twice(&self) -> bool {
        let loaded = self.accesses.iter().filter_map(|access| match access.action {
            Action::Load(to) | Action::LoadSigned(to) | Action::Broadcast(to) => Some(to),
            Action::Store(_) | Action::Weights(_) => None,
        });
        let stepped = self.steps.iter().map(|step| step.0);
        let all: Vec<_> = loaded.chain(stepped).flat_map(Operand::registers).collect();
        (0..all.len()).any(|index| all[..index].contains(&all[index]))
    }
}

/// The upper or lower half of a quad.
fn pair_of(quad: Operand, half: u8) -> Operand {
    let Operand::A { first, .. } = quad else { panic!("{quad:?} is not a quad") };
    Operand::A { first: first + 2 * half, count: 2 }
}

pub fn plan(state: &State, instruction: &Instruction) -> Result<Plan, Exception> {
    use Action::{Broadcast, Load, Store};
    let (mnemonic, o) = (instruction.mnemonic, &instruction.operands[..]);
    let value = |index: usize| state.read(o[index]);
    let mut plan = Plan::default();
    // Each use is the number of a packed address, a size and an action.
    let mut pace = |uses: &[(usize, u32, Action)]| {
        let pair = o[o.len() - 3];
        let (strides, mut choices) = (value(o.len() - 2), value(o.len() - 1));
        let mut addresses = unpack(state.words(pair));
        for &(number, size, action) in uses {
            plan.access(addresses[number], size, action);
            let stride = match choices % 4 {
                0 => 1,
                field => (strides << (32 - 10 * field)).cast_signed() >> 22,
            };
            addresses[number] = addresses[number].wrapping_add_signed(stride * size.cast_signed());
            choices /= 4;
        }
        plan.steps.extend(pair.registers().zip(pack(addresses)));
    };
    match mnemonic {
        "st64pace" => pace(&[(2, 8, Store(o[0]))]),
        "ldst64pace" => pace(&[(0, 8, Load(o[0])), (2, 8, Store(o[1]))]),
        "ld2x64pace" => pace(&[(0, 8, Load(o[0])), (1, 8, Load(o[1]))]),
        "ld64a32pace" => pace(&[(0, 8, Load(o[0])), (1, 4, Load(o[1]))]),
        "ld64b16pace" => pace(&[(0, 8, Load(o[0])), (1, 2, Broadcast(o[1]))]),
        "ld2xst64pace" => {
            let [lower, upper] = [0, 1].map(|half| Load(pair_of(o[0], half)));
            pace(&[(0, 8, lower), (1, 8, upper), (2, 8, Store(o[1]))]);
        }
        "ldd16b16" | "ldd16a32" | "ldd16a64" | "ldd16v2a32" | "ld64a32" => {
            let [low, high] = [value(3) & 0xFFFF, value(3) >> 16];
            let (delta, sparse, dense) = match mnemonic {
                "ldd16b16" => (low, (2, Broadcast(o[0])), (2, Load(o[3]))),
                "ldd16a32" => (low, (4, Load(o[0])), (2, Load(o[3]))),
                "ldd16a64" => (low, (8, Load(o[0])), (2, Load(o[3]))),
                "ldd16v2a32" => (high, (4, Load(o[0])), (4, Load(o[3]))),
                _ => (low, (4, Load(o[0].register(1))), (8, Load(pair_of(o[0], 1)))),
            };
            plan.access(value(2).wrapping_add(delta), sparse.0, sparse.1);
            plan.access(value(1), dense.0, dense.1);
            plan.steps.push((o[1], value(1).wrapping_add(dense.0)));
        }
        "ldb16b16" => {
            let (dense, sparse, minis) = (value(2) >> 16, value(2) & 0xFFFF, value(3));
            plan.access(value(1).wrapping_add(dense), 2, Broadcast(o[0].register(0)));
            plan.access(value(1).wrapping_add(sparse), 2, Broadcast(o[0].register(1)));
            let next = ((dense + 2) << 16) | ((sparse + 2 * (minis % 16 + 1)) & 0xFFFF);
            plan.steps.extend([(o[2], next), (o[3], minis / 16)]);
        }
        "ld64putcs" => plan.access(state.cccsload, 8, Action::Weights(value(0) as usize)),
        "ld128putcs" => plan.access(state.cccsload, 16, Action::Weights(value(0) as usize)),
        "stm32" => plan.access(value(1).wrapping_add(value(2) << 2), 4, Store(o[0])),
        "stm32step" => {
            plan.access(value(1), 4, Store(o[0]));
            plan.steps.push((o[1], value(1).wrapping_add(value(2) << 2)));
        }
        _ => {
            let stem = mnemonic.trim_end_matches("step");
            let (size, action) = single(stem, o[0])?;
            let (address, offset) = (value(1).wrapping_add(value(2)), value(3).wrapping_mul(size));
            if stem == mnemonic {
                plan.access(address.wrapping_add(offset), size, action);
            } else {
                plan.access(address, size, action);
                plan.steps.push((o[2], value(2).wrapping_add(offset)));
            }
        }
    }
    Ok(plan)
}

/// The size and action of an instruction with one access.
fn single(stem: &str, registers: Operand) -> Result<(u32, Action), Exception> {
    let (kind, bits) = stem.split_at(stem.find(char::is_numeric).ok_or(Exception::NoModel)?);
    let action = match kind {
        "ld" | "ldz" => Action::Load,
        "lds" => Action::LoadSigned,
        "ldb" => Action::Broadcast,
        "st" => Action::Store,
        _ => return Err(Exception::NoModel),
    };
    Ok((bits.parse::<u32>().map_err(|_| Exception::NoModel)? / 8, action(registers)))
}

/// Whether instructions are being fetched from the bank of an address (page 428).
fn is_fetching_from(state: &State, address: u32) -> bool {
    let (first, last) = match state.worker {
        Some(_) if state.repeat_count != 0 => (state.repeat_first, state.repeat_end),
        Some(_) => (state.pc + 4, state.pc + 16),
        None => (state.pc + 4, state.pc + 64),
    };
    EXECUTABLE.contains(&address) && (bank(first)..=bank(last)).contains(&bank(address))
}

fn check(state: &State, mnemonic: &str, accesses: &[Access]) -> Outcome {
    for (index, &Access { address, size, action }) in accesses.iter().enumerate() {
        if let Action::Weights(number) = action {
            let exists = number < state.weights.len() && number.is_multiple_of(size as usize / 8);
            require(exists, Exception::InvalidOperand)?;
        }
        let needs_interleaving = size == 16 || (mnemonic, index) == ("ld2xst64pace", 1);
        let allowed = if needs_interleaving { INTERLEAVED } else { POPULATED };
        let is_valid = allowed.contains(&address) && address.is_multiple_of(size);
        require(is_valid, Exception::InvalidAddress)?;
    }
    for (index, access) in accesses.iter().enumerate() {
        let shares = accesses[..index].iter().any(|it| bank(it.address) == bank(access.address));
        require(!shares && !is_fetching_from(state, access.address), Exception::Conflict)?;
    }
    Ok(())
}

pub fn execute(state: &mut State, instruction: &Instruction) -> Outcome {
    let Plan { accesses, steps } = plan(state, instruction)?;
    check(state, instruction.mnemonic, &accesses)?;
    // A store comes last, and takes its registers as they were. No two accesses overlap.
    for &Access { address, size, action } in accesses.iter().rev() {
        let (value, spare) = (state.memory.load(address, size), 32_u32.saturating_sub(8 * size));
        match action {
            Action::Store(from) => {
                let words: Vec<_> = from.registers().map(|it| state.read(it)).collect();
                state.memory.store(address, &words);
            }
            Action::Load(to) => state.write(to, &[0, 32, 64, 96].map(|at| (value >> at) as u32)),
            Action::LoadSigned(to) => {
                state.write(to, &[((value as i32) << spare >> spare).cast_unsigned()]);
            }
            Action::Broadcast(to) => {
                state.write(to, &[value as u32 * (u32::MAX / (u32::MAX >> spare))]);
            }
            Action::Weights(number) => {
                let count = size as usize / 8;
                let loaded = [value as u64, (value >> 64) as u64];
                state.weights[number..][..count].copy_from_slice(&loaded[..count]);
                state.cccsload = (address + size) & ADDRESS_BITS;
            }
        }
    }
    if instruction.mnemonic == "ld64a32" {
        // The manuals do not say whether the register that it leaves alone counts as a destination
        // in a bundle. It does to Graphcore's assembler.
        let untouched = instruction.operands[0].register(0);
        state.write(untouched, &[state.read(untouched)]);
    }
    for (register, next) in steps {
        state.write(register, &[next]);
    }
    Ok(())
}
