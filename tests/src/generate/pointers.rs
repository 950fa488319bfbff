//! Loops that reach their routines through registers.

use super::preamble;
use crate::case::{DATA, interesting_word};
use fastrand::Rng;

/// These hold the addresses of routines, and `$m10` that of the way back.
const POINTERS: [&str; 2] = ["$m8", "$m9"];

/// A random case with function pointers and return addresses that `setzi` sets. Some are then changed
/// in ways that the compiler does not follow, so that its guesses are wrong.
pub fn pointer_case(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let main = std::array::from_fn(|index| match index {
        0 | 1 => DATA.start + 0x2000 * (index as u32 + 1),
        2 | 3 => rng.u32(..40),
        _ => interesting_word(rng),
    });
    let budget = if rng.u8(..4) == 0 { rng.u64(1..600) } else { 20_000 };
    let (mut text, routines) = (preamble(rng, main, budget), rng.u8(1..12));
    // Routines on either side of the loop are reached by forward and by backward branches.
    let (before, first) = (rng.u8(..=routines), POINTERS.map(|it| point(rng, it, routines)));
    text += &format!("{}setzi $m11, .Ltop\nbri .Ltop\n", first.concat());
    text.extend((0..before).map(|number| routine(rng, number, routines)));
    text += ".Ltop:\n";
    for _ in 0..rng.u8(1..4) {
        let pointer = POINTERS[rng.usize(..2)];
        text += &match rng.u8(..8) {
            0 | 1 => format!("and $m7, $m4, 1\nbrz $m7, 1f\n{}1:\n", point(rng, pointer, routines)),
            2 => point(rng, pointer, routines),
            3 => "mov $m7, $m8\nmov $m8, $m9\nmov $m9, $m7\n".into(),
            _ => String::new(),
        };
        text += &match rng.u8(..4) {
            0 => format!("call $m10, 1f\nbri 2f\n1:\nbr {pointer}\n2:\n"),
            1 => format!("call $m10, .Lroutine{}\n", rng.u8(..routines)),
            _ => format!("setzi $m10, 1f\nbr {pointer}\n{}1:\n", padding(rng)),
        };
    }
    text += match rng.u8(..8) {
        0 => "br $m11\n",
        1..4 => "add $m2, $m2, -1\nbrneg $m2, 1f\nbr $m11\n1:\n",
        _ => "brnzdec $m2, .Ltop\n",
    };
    text += "exitz $m4\n";
    text.extend((before..routines).map(|number| routine(rng, number, routines)));
    text
}

fn point(rng: &mut Rng, register: &str, routines: u8) -> String {
    format!("setzi {register}, .Lroutine{}\n", rng.u8(..routines))
}

/// A branch waits for a bundle that is not aligned.
fn padding(rng: &mut Rng) -> &'static str {
    [".align 8\n", ".align 8\nnop\n"][rng.usize(..2)]
}

fn routine(rng: &mut Rng, number: u8, routines: u8) -> String {
    let start = format!("{}.Lroutine{number}:\n", padding(rng));
    let work = match rng.u8(..4) {
        0 => "{ ld32step $a0, $mzero, $m0+=, 1; f32add $a1, $a1, $a0 }\n",
        1 => "ld32step $m5, $mzero, $m0+=, 1\nst32step $m5, $mzero, $m1+=, 1\nxor $m4, $m4, $m5\n",
        2 => "mul $m4, $m4, 5\nshr $m4, $m4, 1\n",
        _ => "mov $m6, $m3\n1:\nld32 $m5, $m0, $mzero, $m6\nstm32 $m5, $m1, $m6\nbrnzdec $m6, 1b\n",
    };
    let end = match rng.u8(..12) {
        0 => format!("{}br $m7\n", point(rng, "$m7", routines)),
        1 => format!("{}br $m10\n", point(rng, "$m9", routines)),
        _ => "br $m10\n".into(),
    };
    start + work + &end
}
