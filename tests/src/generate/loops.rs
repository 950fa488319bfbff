//! Loops that are aimed at the vectoriser: pipelined, strided, overlapping, and near the edge of
//! memory or of the budget.

use super::instruction::{self, Line, accesses_memory};
use super::{preamble, repeat};
use crate::case::{DATA, interesting_word};
use fastrand::Rng;
use ipujit_isa::memory_map::END;
use ipujit_isa::{Bundle, File, Issue, Opcode, Slot};

/// `$m0` to `$m3` are streams, `$m4` points to parameters, `$m5` is a stride, `$m6` counts the
/// iterations and `$m7` the outer iterations. The rest hold data.
const FIRST_DATA: u8 = 8;

pub(super) struct Body<'a> {
    pub rng: &'a mut Rng,
    /// The element size and stride of each stream.
    pub streams: [(u32, i32); 4],
    /// The data registers that this iteration has written so far.
    pub fresh: Vec<Slot>,
    pub lines: Vec<Line>,
    /// Whether `$m0:1` holds packed addresses.
    pub paced: bool,
}

/// A random case whose main work is one loop.
pub fn loop_case(seed: u64) -> String {
    case_around(seed, |body| {
        body.fill();
        close(body.rng, &body.lines)
    })
}

/// A case with random streams and settings, around the loop that `write` gives.
pub(super) fn case_around(seed: u64, write: impl FnOnce(&mut Body) -> String) -> String {
    let rng = &mut Rng::with_seed(seed);
    let iterations = match rng.u8(..8) {
        0 => rng.u32(..8),
        1 => rng.u32(250..1300),
        _ => rng.u32(20..130),
    };
    let stride = |rng: &mut Rng| [1i32, 1, 1, 1, 1, 1, 2, 3, -1, -2, 0][rng.usize(..11)];
    let mut streams = std::array::from_fn(|_| ([1, 2, 4, 4, 8, 8][rng.usize(..6)], stride(rng)));
    let mut main: [u32; 12] = std::array::from_fn(|_| interesting_word(rng));
    for index in 0..5 {
        main[index] = match rng.u8(..24) {
            // In place, or nearly.
            0..4 if index > 0 => {
                let other = rng.usize(..index.min(4));
                if index < 4 && rng.bool() {
                    streams[index] = streams[other];
                }
                main[other].wrapping_add_signed([0, 0, 8, -8, 16, -16, 4, 400][rng.usize(..8)])
            }
            4 if rng.bool() => END - 8 * rng.u32(..128),
            5 if rng.u8(..4) == 0 => DATA.start + rng.u32(..64),
            _ => DATA.start + 0x800 + 0x1800 * index as u32 + 8 * rng.u32(..8),
        };
    }
    main[5] = stride(rng).cast_unsigned();
    (main[6], main[7]) = (iterations, u32::from(rng.u8(..5) == 0));
    let budget = if rng.u8(..6) == 0 { rng.u64(50..2000) } else { 200_000 };
    let mut text = preamble(rng, main, budget);
    if rng.u8(..12) == 0 {
        text += &format!("add $m{}, $mworker_base, {}\n", rng.u8(..5), -8 * rng.i32(0..40));
    }
    let paced = rng.u8(..5) == 0;
    if paced {
        text += "tapack $m0:1, $m0, $m1, $m3\n";
        // These streams share a pair of banks, so a conflict would soon end most such loops.
        if rng.u8(..4) != 0 {
            text = text.replacen("// run:", "// run: banks=0", 1);
        }
    }
    let mut body = Body { rng, streams, paced, fresh: Vec::new(), lines: Vec::new() };
    text + "5:\n"
        + &write(&mut body)
        + "ld32 $m6, $mvertex_base, $mzero, 6\nbrnzdec $m7, 5b\nexitz $mzero\n"
}

/// Puts the body in one of the forms of counted loop.
pub(super) fn close(rng: &mut Rng, lines: &[Line]) -> String {
    let (early, late) = lines.split_at(rng.usize(..=lines.len()));
    let [early, late] = [early, late].map(|part| part.iter().map(Line::text).collect::<String>());
    match rng.u8(..12) {
        10 => format!("1:\n{early}brz $m7, 2f\nxor $m8, $m9, $m5\n2:\n{late}brnzdec $m6, 1b\n"),
        11 => format!(
            "brnz $m7, 6f\n{}",
            repeat("$m6", lines).replacen("}\n{", "}\n6:\n{", 1)
                + if lines.len() > 1 { "" } else { "6:\n" }
        ),
        0..5 => branch_back(rng, &early, &late),
        _ => repeat("$m6", lines),
    }
}

/// Puts the two parts of a body in one of the forms of loop that a branch closes.
pub(super) fn branch_back(rng: &mut Rng, early: &str, late: &str) -> String {
    let count = "add $m6, $m6, -1\n";
    match rng.u8(..5) {
        0 => format!("1:\n{early}{late}brnzdec $m6, 1b\n"),
        1 => format!("bri 2f\n1:\n{early}2:\n{late}brnzdec $m6, 1b\n"),
        2 => format!("1:\n{early}{count}{late}brpos $m6, 1b\n"),
        3 => format!("1:\n{early}brz $m6, 2f\n{count}{late}bri 1b\n2:\n"),
        _ => {
            let compare = ["cmpult", "cmpslt", "cmpne"][rng.usize(..3)];
            let step = format!("add $m6, $m6, {}\n", rng.u8(1..4));
            format!(
                "mov $m5, $m6\nzero $m6\n1:\n{early}{late}{step}{compare} $m11, $m6, $m5\nbrnz $m11, 1b\n"
            )
        }
    }
}

impl Body<'_> {
    pub fn fill(&mut self) {
        for _ in 0..self.rng.usize(1..4) {
            self.load();
        }
        for _ in 0..self.rng.usize(..10) {
            match self.rng.u8(..12) {
                0 => self.load(),
                1 => self.store(),
                2 | 3 => self.fixed(),

                4 if self.rng.u8(..3) == 0 => self.accumulate(),
                _ => self.compute(),
            }
        }
        self.store();
        // Starting the iteration somewhere else is software pipelining.
        if self.rng.bool() {
            let by = self.rng.usize(..self.lines.len());
            self.lines.rotate_left(by);
        }
    }

    pub fn destination(&mut self, file: File, count: u8) -> String {
        let first = pick(self.rng, file) / count * count;
        self.fresh.extend((first..first + count).map(|number| slot(file, number)));
        name(file, first, count)
    }

    pub fn source(&mut self, file: File, count: u8) -> String {
        name(file, source(self.rng, &self.fresh, file) / count * count, count)
    }

    /// The end of an instruction that accesses a stream, and mostly steps it.
    fn access(&mut self, mnemonic: &str, register: String, stream: usize) {
        let (size, stride) = self.streams[stream];
        let is_main_store = mnemonic == "st32" && register.starts_with("$m");
        self.lines.extend(
            match self.rng.u8(..12) {
                0 => {
                    vec![format!("{mnemonic} {register}, $m{stream}, $mzero, {}", self.rng.u8(..3))]
                }
                1 => vec![
                    format!("{mnemonic} {register}, $mzero, $m{stream}, 0"),
                    format!("add $m{stream}, $m{stream}, {}", stride * size.cast_signed()),
                ],
                2 if !is_main_store => {
                    vec![format!("{mnemonic}step {register}, $mzero, $m{stream}+=, $m5")]
                }
                _ => vec![format!("{mnemonic}step {register}, $mzero, $m{stream}+=, {stride}")],
            }
            .into_iter()
            .map(Line::main),
        );
    }

    /// An access through the packed addresses, whose strides are in `$m5`.
    fn pace(&mut self) {
        let (strides, source) =
            (self.rng.u8(..2) * (self.rng.u8(..16) & 0b0101), self.source(File::Aux, 2));
        let (operands, strides) = match self.rng.u8(..4) {
            0 => (format!("st64pace {source}"), strides & 3),
            1 => (format!("ldst64pace {}, {source}", self.destination(File::Aux, 2)), strides),
            2 => (format!("ld2xst64pace {}, {source}", self.destination(File::Aux, 4)), strides),
            _ => {
                self.fresh.extend((0..4).map(Slot::a));
                ("ld2x64pace $a0:1, $a2:3".into(), strides)
            }
        };
        self.lines.push(Line::main(format!("{operands}, $m0:1+=, $m5, {strides}")));
    }

    pub fn load(&mut self) {
        if self.paced {
            return self.pace();
        }
        let stream = self.rng.usize(..3);
        let (mnemonic, file, count) = match (self.streams[stream].0, self.rng.u8(..3)) {
            (1, 0) => ("lds8", File::Main, 1),
            (1, _) => ("ldz8", File::Main, 1),
            (2, 0) => ("lds16", File::Main, 1),
            (2, 1) => ("ldz16", File::Main, 1),
            (2, _) => ("ldb16", File::Aux, 1),
            (4, 0) => ("ld32", File::Aux, 1),
            (4, _) => ("ld32", File::Main, 1),
            _ => ("ld64", File::Aux, 2),
        };
        let register = self.destination(file, count);
        self.access(mnemonic, register, stream);
    }

    fn word_or_pair(&mut self, size: u32) -> (File, u8) {
        match size {
            8 => (File::Aux, 2),
            _ => (if self.rng.bool() { File::Main } else { File::Aux }, 1),
        }
    }

    pub fn store(&mut self) {
        if self.paced {
            return self.pace();
        }
        let stream = [3, 3, 3, 3, 2, 0][self.rng.usize(..6)];
        let stream = if self.streams[stream].0 < 4 { 3 } else { stream };
        self.streams[3].0 = self.streams[3].0.max(4);
        let (file, count) = self.word_or_pair(self.streams[stream].0);
        let register = self.source(file, count);
        self.access(if count == 2 { "st64" } else { "st32" }, register, stream);
    }

    /// A parameter load, or a spill that is mostly loaded again.
    pub fn fixed(&mut self) {
        let size = [4, 8][self.rng.usize(..2)];
        let spills = self.rng.bool();
        let base = if spills ^ (self.rng.u8(..8) == 0) { "$mworker_base" } else { "$m4" };
        let (bits, offset) = (8 * size, self.rng.u8(..3));
        if spills {
            let (file, count) = self.word_or_pair(size);
            let register = self.source(file, count);
            self.lines.push(Line::main(format!("st{bits} {register}, {base}, $mzero, {offset}")));
        }
        let (file, count) = self.word_or_pair(size);
        let register = self.destination(file, count);
        self.lines.push(Line::main(format!("ld{bits} {register}, {base}, $mzero, {offset}")));
    }

    pub fn accumulate(&mut self) {
        let (word, pair) = (self.source(File::Main, 1), self.source(File::Aux, 2));
        let aux = match self.rng.u8(..8) {
            0 => {
                return self.lines.push(Line::main(format!(
                    "{} $m11, $m11, {word}",
                    ["add", "xor", "min", "mul"][self.rng.usize(..4)]
                )));
            }
            1 => format!("f16v4acc {pair}"),
            2 => format!("f32v2mac {pair}, {pair}"),
            3 => format!("f16v4cmac {pair}, {pair}"),
            _ => format!(
                "{} $a6:7, $a6:7, {pair}",
                ["f32v2add", "f32v2max", "f16v4min", "or64"][self.rng.usize(..4)]
            ),
        };
        self.lines.push(Line { main: None, aux: Some(aux) });
    }

    pub fn compute(&mut self) {
        let issue = if self.rng.bool() { Issue::Main } else { Issue::Aux };
        let random = [Opcode::Urand64, Opcode::Urand32, Opcode::F16v2grand, Opcode::F16v4rmask];
        let opcode = match self.rng.u8(..10) {
            0 => random[self.rng.usize(..4)],
            _ => instruction::opcode(self.rng, |o| o.row().issue == issue && !accesses_memory(o)),
        };
        let instruction =
            instruction::instruction(self.rng, opcode, |rng, index, file, _| match index {
                0 => pick(rng, file),
                _ => source(rng, &self.fresh, file),
            });
        let bundle = Bundle::solo(instruction);
        self.fresh.extend(bundle.effects(0).writes.iter());
        self.lines.push(Line::of(bundle));
    }
}

fn slot(file: File, number: u8) -> Slot {
    if file == File::Main { Slot::m(number) } else { Slot::a(number) }
}

fn name(file: File, first: u8, count: u8) -> String {
    ipujit_isa::Operand::Registers(slot(file, first), count).to_string()
}

fn pick(rng: &mut Rng, file: File) -> u8 {
    if file == File::Main { rng.u8(FIRST_DATA..12) } else { rng.u8(..8) }
}

/// Mostly a register that this iteration has written, so that few values depend on their own past.
fn source(rng: &mut Rng, fresh: &[Slot], file: File) -> u8 {
    let written: Vec<_> = (0..12).filter(|&number| fresh.contains(&slot(file, number))).collect();
    match rng.u8(..10) {
        0 if file == File::Main => rng.u8(..FIRST_DATA),
        1 => pick(rng, file),
        _ => rng.choice(written).unwrap_or_else(|| pick(rng, file)),
    }
}
