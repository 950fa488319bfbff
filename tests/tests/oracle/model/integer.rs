//! The bit and integer classes, and `atom` (pages 98 to 115, 302 to 308, and 341).

use super::transfer::pack;
use super::{Exception, Instruction, Outcome, State};

/// For a permutation, the byte of the two sources that each byte of the result takes, lowest first.
fn permutation(mnemonic: &str) -> Option<[usize; 4]> {
    Some(match mnemonic {
        "roll8r" => [1, 2, 3, 4],
        "roll16" => [2, 3, 4, 5],
        "roll8l" => [3, 4, 5, 6],
        "shuf8x8lo" => [0, 4, 1, 5],
        "shuf8x8hi" => [2, 6, 3, 7],
        "sort4x16lo" => [0, 1, 4, 5],
        "sort4x16hi" => [2, 3, 6, 7],
        "sort8x8lo" => [0, 2, 4, 6],
        "sort8x8hi" => [1, 3, 5, 7],
        "sort8" => [0, 2, 1, 3],
        "swap8" => [1, 0, 3, 2],
        _ => return None,
    })
}

/// One word of the result, from the same word of each source.
fn word(mnemonic: &str, x: u32, y: u32) -> Result<u32, Exception> {
    let (signed_x, signed_y) = (x.cast_signed(), y.cast_signed());
    Ok(match mnemonic {
        "atom" | "setzi" => x,
        "and" | "and64" => x & y,
        "andc" | "andc64" => x & !y,
        "or" | "or64" => x | y,
        "not" | "not64" => !x,
        "xor" => x ^ y,
        "xnor" => !(x ^ y),
        "bitrev8" => u32::from_le_bytes(x.to_le_bytes().map(u8::reverse_bits)),
        "clz" => x.leading_zeros(),
        "cms" => x.leading_zeros().max(x.leading_ones()) - 1,
        "popc" => x.count_ones(),
        "abs" => signed_x.checked_abs().unwrap_or(0).cast_unsigned(),
        "add" => x.wrapping_add(y),
        "sub" => x.wrapping_sub(y),
        "mul" => x.wrapping_mul(y),
        "max" => signed_x.max(signed_y).cast_unsigned(),
        "min" => signed_x.min(signed_y).cast_unsigned(),
        "cmpeq" => u32::from(x == y),
        "cmpne" => u32::from(x != y),
        "cmpslt" => u32::from(signed_x < signed_y),
        "cmpult" => u32::from(x < y),
        "shl" => x << (y % 32),
        "shr" => x >> (y % 32),
        "shrs" => (signed_x >> (y % 32)).cast_unsigned(),
        _ => {
            let bytes = (u64::from(y) << 32 | u64::from(x)).to_le_bytes();
            let sources = permutation(mnemonic).ok_or(Exception::NoModel)?;
            u32::from_le_bytes(sources.map(|index| bytes[index]))
        }
    })
}

pub fn execute(state: &mut State, instruction: &Instruction) -> Outcome {
    let Instruction { mnemonic, operands } = instruction;
    let source =
        |operand: usize, index| operands.get(operand).map_or(0, |&it| state.word(it, index));
    let lane = |index| word(mnemonic, source(1, index), source(2, index));
    let result = match *mnemonic {
        "roll32" => [source(1, 1), source(2, 0)],
        "sort4x32lo" => [source(1, 0), source(2, 0)],
        "sort4x32hi" => [source(1, 1), source(2, 1)],
        "tapack" => pack([1, 2, 3].map(|operand| source(operand, 0))),
        "movz" => [source(if source(1, 0) == 0 { 0 } else { 2 }, 0), 0],
        _ if mnemonic.ends_with("64") => [lane(0)?, lane(1)?],
        _ => [lane(0)?, 0],
    };
    state.write(operands[0], &result);
    Ok(())
}
