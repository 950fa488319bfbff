//! Loops whose streams keep to their own banks, until one runs into another's or into the code's.

use super::instruction::Line;
use super::loops::{branch_back, close};
use super::preamble;
use crate::case::{DATA, interesting_word};
use fastrand::Rng;
use ipujit_isa::memory_map::{BANK, BASE, INTERLEAVED};

/// The first address above the bank that holds the code.
const ABOVE_CODE: u32 = BASE + BANK;

/// Instructions that load `$a0:1` by the first stream and store `$a4:5` by the third, with the
/// streams that they use together and how many bytes the second moves for each step of its stride.
type Accesses = (&'static [&'static str], &'static [[usize; 2]], i32);

const ACCESSES: [Accesses; 7] = [
    (&["ldst64pace $a0:1, $a4:5, $m8:9+=, $m5, 0b1101"], &[[0, 2]], 0),
    (&["ld2xst64pace $a0:3, $a4:5, $m8:9+=, $m5, 0b111001"], &[[0, 1], [0, 2], [1, 2]], 8),
    (&["ld2x64pace $a0:1, $a2:3, $m8:9+=, $m5, 0b1001", STORE], &[[0, 1]], 8),
    (&["ld64a32pace $a0:1, $a2, $m8:9+=, $m5, 0b1001", STORE], &[[0, 1]], 4),
    (&["ld64b16pace $a0:1, $a2, $m8:9+=, $m5, 0b1001", STORE], &[[0, 1]], 2),
    (&["ld64a32 $a0:3, $m0++, $m1, $mzero", STORE], &[[0, 1]], 0),
    (&["ld64step $a0:1, $mzero, $m0+=, $m4", "st64step $a4:5, $mzero, $m2+=, $m3"], &[], 0),
];
const STORE: &str = "st64pace $a4:5, $m8:9+=, $m5, 0b11";

/// One loop over rows, of which the last may meet a conflict, or only just miss one.
pub fn banks_case(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let (accesses, pairs, second_size) = ACCESSES[rng.usize(..ACCESSES.len())];
    let usual = [1, 1, 1, -1, -1, 2, 3][rng.usize(..7)];
    let mut strides = [(); 3].map(|()| if rng.u8(..6) == 0 { rng.i32(-2..4) } else { usual });
    if accesses[0].starts_with("ld64a32 ") {
        strides[0] = 1;
    }
    let steps = [8 * strides[0], second_size * strides[1], 8 * strides[2]];
    let mut main: [u32; 12] = std::array::from_fn(|_| interesting_word(rng));
    main[5] = strides.iter().rfold(0, |all, stride| all << 10 | stride.cast_unsigned() & 0x3FF);
    (main[4], main[3]) = (strides[0].cast_unsigned(), strides[2].cast_unsigned());
    let mut text = preamble(rng, main, 200_000).replacen("// run:", "// run: eager=1", 1);

    let (rows, mut table) = (rng.u32(1..4), String::new());
    for row in 1..=rows {
        let iterations = rng.u32(40..80);
        let mut starts = [0, 1, 2].map(|index| DATA.start + 0x2000 + index * 2 * BANK);
        if row == rows {
            let iteration = if rng.u8(..3) == 0 {
                rng.u32(iterations - 2..iterations + 3)
            } else {
                rng.u32(..iterations * 2)
            };
            approach(rng, &mut starts, steps, pairs, iteration.cast_signed());
        }
        table +=
            &format!(".int {:#x}, {:#x}, {:#x}, {iterations}\n", starts[0], starts[1], starts[2]);
    }
    text += &format!("setzi $m7, {}\nsetzi $m10, table\n5:\n", rows - 1);
    for register in [0, 1, 2, 6] {
        text += &format!("ld32step $m{register}, $mzero, $m10+=, 1\n");
    }
    text += "tapack $m8:9, $m0, $m1, $m2\nld32 $m5, $mvertex_base, $mzero, 5\n";
    text += &iterations(rng, accesses);
    text + "brnzdec $m7, 5b\nexitz $mzero\n.section .data\n.align 4\ntable:\n" + &table
}

/// Moves streams so that they would first conflict in about this iteration, or so that they work in
/// place.
fn approach(
    rng: &mut Rng,
    starts: &mut [u32; 3],
    steps: [i32; 3],
    pairs: &[[usize; 2]],
    iteration: i32,
) {
    // The start of a stream that crosses an edge in that iteration, whichever way it goes.
    let crossing = |edge: u32, step: i32| {
        (if step < 0 { edge - 8 } else { edge }).wrapping_add_signed(-step * iteration) & !7
    };
    let Some(&pair) = rng.choice(pairs).filter(|_| rng.u8(..6) != 0) else {
        let stream = rng.usize(..3);
        let edge = if stream == 1 { INTERLEAVED } else { ABOVE_CODE };
        return starts[stream] = crossing(edge, -steps[stream].abs()).max(edge);
    };
    let [mover, other] = if rng.bool() { pair } else { [pair[1], pair[0]] };
    if rng.u8(..3) == 0 {
        return starts[other] = starts[mover] + [8, 8, 24, 0x808][rng.usize(..4)];
    }
    let edge = [INTERLEAVED - BANK, INTERLEAVED, INTERLEAVED + 2 * BANK][rng.usize(..3)];
    starts[mover] = crossing(edge, steps[mover]);
    starts[other] = if steps[mover] < 0 { edge - 0x2000 } else { edge + 0x2000 } + 8 * rng.u32(..2);
}

/// A loop around the accesses. `$a6:7` is a temporary, so a fault shows whether the iteration
/// before ran.
fn iterations(rng: &mut Rng, accesses: &[&str]) -> String {
    let aux = |text: &str| Line { main: None, aux: Some(text.into()) };
    let mut lines: Vec<_> = accesses.iter().map(|&text| Line::main(text.into())).collect();
    lines.extend([aux("not64 $a6:7, $a0:1"), aux("f32v2add $a4:5, $a6:7, $a2:3")]);
    if rng.u8(..4) != 0 {
        return close(rng, &lines);
    }
    let early: String = lines.iter().map(Line::text).collect();
    branch_back(rng, &early, "atom $m11, $a1\nbrneg $m11, 3f\nf32div $a4, $a4, $a5\n3:\n")
}
