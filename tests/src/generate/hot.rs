//! Loops that are aimed at what hot code takes for granted: that workers keep to their shares of an
//! array, that one row goes the same way as the last, and that all lanes go through the same function.

use super::instruction::Line;
use super::loops::{Body, close};
use super::preamble;
use crate::case::{DATA, interesting_word};
use fastrand::Rng;
use ipujit_isa::memory_map::END;
use std::fmt::Display;

/// A stride that stands for another, which is filled in later.
const MARK: i32 = 7;

/// The start of a case that specialises at once, and a body with these streams.
fn start(rng: &mut Rng, streams: [(u32, i32); 4], iterations: u32) -> (String, Vec<Line>) {
    let mut main: [u32; 12] = std::array::from_fn(|_| interesting_word(rng));
    for index in 0..5 {
        let is_in_place = index == 3 && streams[3].0 == streams[0].0 && rng.u8(..3) == 0;
        main[index] = match is_in_place {
            true => main[0].wrapping_add_signed([0, 0, 0, 0, 8, -8, 48, -48][rng.usize(..8)]),
            false => DATA.start + 0x200 + 0x1900 * index as u32 + 8 * rng.u32(..8),
        };
    }
    (main[5], main[6]) = (streams[0].1.cast_unsigned(), iterations);
    let budget = if rng.u8(..8) == 0 { rng.u64(200..6000) } else { 200_000 };
    let text = preamble(rng, main, budget).replacen("// run:", "// run: eager=1", 1);
    let mut body = Body { rng, streams, paced: false, fresh: Vec::new(), lines: Vec::new() };
    body.fill();
    (text, body.lines)
}

/// The body once for each stride, which its streams then step by.
fn unrolled(lines: &[Line], strides: &[impl Display]) -> Vec<Line> {
    let with = |line: &Line, stride: &dyn Display| {
        let step = |text: &String| text.replace(&format!("+=, {MARK}"), &format!("+=, {stride}"));
        Line { main: line.main.as_ref().map(step), aux: line.aux.clone() }
    };
    strides.iter().flat_map(|stride| lines.iter().map(move |line| with(line, stride))).collect()
}

/// Scales each pair before it is stored, by a word of scratch. Gives the scale that does nothing.
fn scale_stores(rng: &mut Rng, lines: &mut Vec<Line>) -> u32 {
    let (mnemonic, idle) =
        [("f16v4mul", 0x3C00_3C00), ("f32v2mul", 0x3F80_0000), ("and64", !0), ("or64", 0)]
            [rng.usize(..4)];
    let scaled = |line: Line| {
        let pair =
            line.main.as_ref().and_then(|text| text.strip_prefix("st64step ")?.split(',').next());
        let load = Line::main("ld64 $a6:7, $mworker_base, $mzero, 8".into());
        let scale = pair.map(|pair| Line {
            main: None,
            aux: Some(format!("{mnemonic} {pair}, {pair}, $a6:7")),
        });
        scale.into_iter().flat_map(move |scale| [load.clone(), scale]).chain([line])
    };
    *lines = lines.drain(..).flat_map(scaled).collect();
    idle
}

/// A load into `$m11`, or a store of it, within `reach` bytes of a stream's start.
fn stray_access(rng: &mut Rng, reach: u32) -> String {
    let (mnemonic, size) = [("ld32", 4), ("st32", 4), ("ldz8", 1), ("st32", 4)][rng.usize(..4)];
    let (stream, offset) = ([0, 3, 3, 1][rng.usize(..4)], rng.u32(..reach) / size);
    format!("ld32 $m10, $mvertex_base, $mzero, {stream}\n{mnemonic} $m11, $m10, $mzero, {offset}\n")
}

/// Six workers that share their arrays item by item, or nearly do.
pub fn shared_case(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let sizes = [[8; 4], [8; 4], [4; 4], [4, 8, 2, 8], [8, 1, 4, 4]][rng.usize(..5)];
    let strides: &[i32] = if rng.u8(..4) == 0 { &[1, 11] } else { &[6] };
    let iterations = if rng.u8(..6) == 0 { rng.u32(130..300) } else { rng.u32(30..60) };
    let (text, lines) = start(rng, sizes.map(|size| (size, MARK)), iterations);
    let mut text =
        text.replace("workers=1", "workers=6") + "setzi $m5, 6\nget $m7, $WSR\nand $m7, $m7, 7\n";
    for (stream, size) in sizes.into_iter().enumerate() {
        let share = size * if rng.u8(..40) == 0 { rng.u32(..3) } else { strides.len() as u32 };
        text += &format!("mul $m10, $m7, {share}\nadd $m{stream}, $m{stream}, $m10\n");
    }
    let differs =
        ["cmpult $m10, $m7, 3\nadd $m6, $m6, $m10\n", "add $m6, $m6, $m7\n", "add $m9, $m9, $m7\n"];
    text += differs.get([0, 0, 0, 1, 2, 3, 3, 3][rng.usize(..8)]).unwrap_or(&"");
    let aside = |rng: &mut Rng| match rng.u8(..10) {
        0 | 1 => stray_access(rng, (6 * sizes[0] * iterations).min(4000)),
        // The rest is another function.
        2 => "setzi $m10, 9f\nbr $m10\n9:\n".into(),
        _ => String::new(),
    };
    text += &aside(rng);
    text += "zero $m10\nzero $m7\n";
    text += &close(rng, &unrolled(&lines, strides));
    text + &aside(rng) + "exitz $mzero\n"
}

/// One loop over many rows, some of which differ from the first in length, stride or place.
pub fn rows_case(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let streams = std::array::from_fn(|_| ([2, 4, 4, 8, 8, 8][rng.usize(..6)], MARK));
    let constant = [&["1"][..], &["1"], &["1"; 2], &["1"; 4], &["2"], &["-1"]][rng.usize(..6)];
    let iterations = rng.u32(20..70);
    let (mut text, mut lines) = start(rng, streams, iterations);
    // A stride in a register is one that a loop is specialised for, and again when it changes.
    let needs_constant =
        |line: &Line| line.main.as_ref().is_some_and(|it| it.starts_with("st32step $m"));
    let strides =
        if lines.iter().any(needs_constant) || rng.u8(..3) == 0 { constant } else { &["$m5"] };
    let idle = if rng.u8(..4) > 0 { scale_stores(rng, &mut lines) } else { 0 };
    // A row's table entry is added to its streams, its parameters, its stride and its count. Then
    // comes its scale.
    let mut table = String::new();
    for row in 0..8 {
        let mut changes = [0i64; 7];
        let which = rng.usize(..4);
        match rng.u8(..if row == 0 { 1 } else { 8 }) {
            0 | 1 => {}
            2 => changes[which] = 8 * rng.i64(-8..8),
            3 => changes[3] = 0x1900 * (which as i64 - 3) + 8 * rng.i64(-24..24),
            4 => changes[4] = -0x1900 + 8 * rng.i64(0..40),
            5 => changes[5] = rng.i64(-2..3),
            6 if row == 7 => {
                changes[which] = [1, 4, i64::from(END - DATA.start) - 0x300 - 0x1900 * which as i64]
                    [rng.usize(..3)]
            }
            _ => changes[6] = rng.i64(-20..40),
        }
        changes[5] += i64::from(row % 3 == 2);
        let scale = if row > 0 && rng.bool() { interesting_word(rng) } else { idle };
        table +=
            &format!(".int {}, {scale}\n", changes.map(|change| change.to_string()).join(", "));
    }
    text += "setzi $m7, 7\n5:\nmul $m10, $m7, -32\nadd $m10, $m10, 224\nsetzi $m11, table\nadd $m10, $m10, $m11\n";
    for register in 0..7 {
        text += &format!(
            "ld32 $m{register}, $mvertex_base, $mzero, {register}\n\
             ld32 $m11, $m10, $mzero, {register}\nadd $m{register}, $m{register}, $m11\n"
        );
    }
    text += &format!("add $m5, $m5, {}\nld32 $m11, $m10, $mzero, 7\n", 1 - MARK);
    text += "st32 $m11, $mworker_base, $mzero, 16\nst32 $m11, $mworker_base, $mzero, 17\n";
    text += &close(rng, &unrolled(&lines, strides));
    // Loops are specialised when compiled code returns, as it does for this jump.
    text += if rng.bool() { "setzi $m10, 9f\nbr $m10\n9:\n" } else { "" };
    text + "brnzdec $m7, 5b\nexitz $mzero\n.section .data\n.align 4\ntable:\n" + &table
}

/// A loop that takes each half through the same steps, some of them as a float, or nearly does.
pub fn lanewise_case(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let pick = |rng: &mut Rng, from: &[&'static str]| from[rng.usize(..from.len())];
    let (text, _) = start(rng, [(8, 1); 4], 90);
    let mut lines = vec!["ld64step $a0:1, $mzero, $m0+=, 1".to_owned()];
    for _ in 0..rng.usize(1..4) {
        let (sum, function) =
            (pick(rng, &["add", "mul", "sub"]), pick(rng, &["exp", "tanh", "ln"]));
        let parameter = if rng.u8(..8) == 0 { "$a6:7" } else { "$a6:BL" };
        lines.push(format!("f16v4{sum} $a0:1, {parameter}, $a0:1"));
        for word in ["$a0", "$a1"] {
            lines.push(format!("f16v2{function} {word}, {word}"));
        }
        if rng.bool() {
            lines.extend(["f16v2tof32 $a2:3, $a0", "f16v2tof32 $a4:5, $a1"].map(String::from));
            lines.extend(["$a2:3", "$a4:5"].map(|pair| format!("f32v2mul {pair}, $a7:B, {pair}")));
            lines.extend((2..6).map(|word| format!("f32{function} $a{word}, $a{word}")));
            lines.extend(["f32v2tof16 $a0, $a2:3", "f32v2tof16 $a1, $a4:5"].map(String::from));
        }
    }
    if rng.u8(..3) == 0 {
        let (at, other) = (rng.usize(1..lines.len()), rng.usize(1..lines.len()));
        lines[at] = lines[other].clone();
    }
    lines.push("st64step $a0:1, $mzero, $m3+=, 1".into());
    text + "1:\n" + &lines.join("\n") + "\nbrnzdec $m6, 1b\nexitz $mzero\n"
}
