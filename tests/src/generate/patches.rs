//! Programs that load code and jump to it, and loops that patch their own.

use super::instruction::{self, accesses_memory};
use super::preamble;
use crate::case::{DATA, interesting_word};
use fastrand::Rng;
use ipujit_isa::{Arch, Bundle, File, Instruction, Issue, Opcode, Suffix, Written};

/// Where code is loaded: at the start of a bank, misaligned, across two banks, and at the very top.
const PLACES: [u32; 4] = [0x6_0000, 0x6_4104, 0x6_BFF0, 0x7_FE00];

// `$m0` points to data, `$m1` to `$m3` copy, `$m4` counts calls, `$m5` and `$m11` patch, `$m9` counts
// the loaded loop, and `$m6` to `$m8` are the random instructions'.

/// A random case whose code changes as it runs.
pub fn patch_case(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let main = std::array::from_fn(|index| match index {
        0 => DATA.start,
        _ => interesting_word(rng),
    });
    let budget = if rng.u8(..8) == 0 { rng.u64(1..8000) } else { 60_000 };
    let mut text = preamble(rng, main, budget);
    let patches_itself = rng.u8(..4) == 0;
    if patches_itself || rng.u8(..4) == 0 {
        text = text.replacen('\n', " banks=0\n", 1);
    }
    text + &if patches_itself { self_patching_loop(rng) } else { loader(rng) }
}

/// Without bank conflicts, a loop may store into its own instructions.
fn self_patching_loop(rng: &mut Rng) -> String {
    let lines = |rng: &mut Rng| -> String {
        (0..rng.usize(..4)).map(|_| format!("{}\n", bundle(rng))).collect()
    };
    let (before, between, after) = (lines(rng), lines(rng), lines(rng));
    let (patch, target) = (patch(rng, "site"), "site: add $m6, $m6, 1\n");
    let (first, second) = if rng.bool() { (&*patch, target) } else { (target, &*patch) };
    let count = rng.u32(1..3000);
    format!(
        "setzi $m4, {count}\n1:\n{before}{first}{between}{second}{after}brnzdec $m4, 1b\nexitz $m6\n"
    )
}

/// Code that changes the `add $m6, $m6, 1` at `site` in every iteration, or in some.
fn patch(rng: &mut Rng, site: &str) -> String {
    let mask = [0, 0, 1, 63, 1023][rng.usize(..5)];
    let other = match rng.u8(..20) {
        0 => rng.u32(..),
        choice => plain(rng, choice % 2 == 0).encode(),
    };
    let toggle = other ^ assemble("add", &[m(6), m(6), Written::Immediate(1)]).encode();
    let change = match rng.bool() {
        true => "add $m11, $m11, 1".into(),
        false => format!("ldconst $m1, {toggle:#x}\nxor $m11, $m11, $m1"),
    };
    format!(
        "and $m5, $m4, {mask}\nbrnz $m5, 9f\nsetzi $m5, {site}\nld32 $m11, $m5, 0\n{change}\n\
         st32 $m11, $m5, 0\n9:\n"
    )
}

/// Loads one or two functions to one place, and calls each a number of times.
fn loader(rng: &mut Rng) -> String {
    let place = PLACES[rng.usize(..PLACES.len())];
    let (mut text, mut data) = (String::new(), String::from(".section .data\n.align 8\n"));
    let functions: Vec<_> = (0..rng.usize(1..=2)).map(|_| function(rng, place)).collect();
    for (index, (words, _)) in functions.iter().enumerate() {
        let words: Vec<_> = words.iter().map(|word| format!("{word:#x}")).collect();
        data += &format!("function{index}: .int {}\n", words.join(", "));
    }
    for load in 0..rng.usize(1..=5) {
        let index = load % functions.len();
        let (words, site) = &functions[index];
        let call = match rng.bool() {
            true => format!("call $lr, {}", place / 4),
            false => format!("setzi $lr, 3f\nsetzi $m5, {place}\nbr $m5\n3:"),
        };
        let patch = if rng.u8(..3) == 0 { patch(rng, &site.to_string()) } else { String::new() };
        text += &format!(
            "setzi $m1, function{index}\nsetzi $m2, {place}\nsetzi $m3, {}\n\
             1: ld32step $m5, $mzero, $m1+=, 1\nst32step $m5, $mzero, $m2+=, 1\nbrnzdec $m3, 1b\n\
             setzi $m4, {}\n2:\n{call}\n{patch}brnzdec $m4, 2b\n",
            words.len() - 1,
            rng.u32(..120),
        );
    }
    format!("{text}exitz $m6\n{data}")
}

/// The words of a function with a loop, and the address of its `add $m6, $m6, 1`.
fn function(rng: &mut Rng, place: u32) -> (Vec<u32>, u32) {
    let number = |value: u32| Written::Immediate(value.into());
    let here = |words: &[u32]| place + 4 * words.len() as u32;
    let mut words: Vec<u32> =
        (0..rng.usize(..3)).flat_map(|_| bundle(rng).words().collect::<Vec<_>>()).collect();
    words.push(assemble("setzi", &[m(9), number(rng.u32(..60))]).encode());
    words.push(assemble("or", &[m(2), m(0), number(0)]).encode());
    let is_repeat = rng.bool();
    if is_repeat && here(&words) % 8 == 0 {
        words.push(plain(rng, false).encode());
    }
    let mut body: Vec<_> = (0..rng.usize(1..4)).map(|_| pair(rng)).collect();
    let step = Written::Registers { file: File::Main, first: 2, count: 1, suffix: Suffix::Step };
    let access =
        assemble(["ld32step", "st32step"][rng.usize(..2)], &[m(7), m(15), step, number(1)]);
    body.push(Bundle::pair(access, plain(rng, true)).expect("they write different files"));
    words.extend(
        is_repeat.then(|| assemble("rpt", &[m(9), number(body.len() as u32 - 1)]).encode()),
    );
    let head = here(&words);
    words.extend(body.iter().flat_map(Bundle::words));
    let site = here(&words);
    words.push(assemble("add", &[m(6), m(6), number(1)]).encode());
    words.extend((!is_repeat).then(|| assemble("brnzdec", &[m(9), number(head)]).encode()));
    if rng.u8(..6) == 0 {
        // An access beside the function, or to it, conflicts with its fetching unless that is off.
        let near = [site, place + 0x100, place - 4][rng.usize(..3)];
        words.push(assemble("setzi", &[m(2), number(near)]).encode());
        words.push(
            assemble(["ld32", "st32"][rng.usize(..2)], &[m(7), m(2), m(15), number(0)]).encode(),
        );
    }
    words.push(assemble("br", &[m(10)]).encode());
    (words, site)
}

fn m(first: u8) -> Written {
    Written::Registers { file: File::Main, first, count: 1, suffix: Suffix::None }
}

fn assemble(mnemonic: &str, operands: &[Written]) -> Instruction {
    Instruction::assemble(Arch::Ipu21, mnemonic, operands).expect("the operands are the row's")
}

/// An instruction that touches no memory and no CSR.
fn plain(rng: &mut Rng, is_aux: bool) -> Instruction {
    let is_plain = |opcode: Opcode| {
        let is_system = matches!(opcode, Opcode::Get | Opcode::Put | Opcode::Uget | Opcode::Uput);
        // Random flags seldom have a meaning, and a fault ends the program early.
        let has_flags = opcode.row().gaps.contains(&ipujit_isa::Gap::FlagBits);
        (opcode.row().issue == Issue::Aux) == is_aux
            && !is_system
            && !has_flags
            && !accesses_memory(opcode)
    };
    let opcode = instruction::opcode(rng, is_plain);
    instruction::instruction(rng, opcode, |rng, _, file, count| match file {
        File::Aux => rng.u8(..8),
        File::Main => rng.u8(6..10 - count),
    })
}

fn pair(rng: &mut Rng) -> Bundle {
    Bundle::pair(plain(rng, false), plain(rng, true)).expect("they write different files")
}

fn bundle(rng: &mut Rng) -> Bundle {
    match rng.u8(..3) {
        0 => pair(rng),
        half => Bundle::solo(plain(rng, half == 1)),
    }
}
