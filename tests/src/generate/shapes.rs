//! Loops whose iterations are not straight, in the registers that [`super::loops`] gives them.

use super::instruction::Line;
use super::loops::{Body, branch_back, case_around};
use super::repeat;
use ipujit_isa::{File, Slot};

/// What stands between a loop and its plan.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// A short loop inside it.
    Nest,
    /// Branches on its data.
    Branches,
    /// A count that is kept in memory, with spills and calls.
    Frame,
    /// Stores of parts of words.
    PartWords,
}

impl Shape {
    /// Every shape.
    pub const ALL: [Shape; 4] = [Shape::Nest, Shape::Branches, Shape::Frame, Shape::PartWords];

    /// A name for its test.
    pub fn name(self) -> &'static str {
        ["nests", "branches", "frames", "part-words"][self as usize]
    }
}

/// A random case whose main work is one loop of this shape, which may have others besides.
pub fn shaped_case(shape: Shape, seed: u64) -> String {
    case_around(seed * 4 + shape as u64, |body| {
        let mut writer = Writer { body, labels: 10, callees: String::new() };
        let early = writer.start();
        let mut late = match shape {
            Shape::Nest => writer.inner_loop(),
            Shape::Branches => writer.branch(2),
            Shape::Frame => writer.call(),
            Shape::PartWords => writer.part_store(),
        };
        late += &writer.some(1);
        if !matches!(shape, Shape::PartWords) {
            late += &writer.lines(Body::store);
        }
        let Writer { body, callees, .. } = writer;
        let whole = if matches!(shape, Shape::Frame) {
            let (slot, step) = (format!("$mworker_base, {}", body.rng.u8(2..8)), body.rng.u8(1..3));
            format!(
                "st32 $m6, {slot}\n1:\n{early}{late}ld32 $m6, {slot}\nadd $m6, $m6, -{step}\n\
                 st32 $m6, {slot}\nbrpos $m6, 1b\n"
            )
        } else {
            branch_back(body.rng, &early, &late)
        };
        format!("{whole}bri 4f\n{callees}4:\n")
    })
}

struct Writer<'a, 'b> {
    body: &'a mut Body<'b>,
    labels: u32,
    callees: String,
}

impl<'b> Writer<'_, 'b> {
    fn label(&mut self) -> String {
        self.labels += 1;
        format!(".L{}", self.labels)
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.body.rng.usize(..choices.len())]
    }

    fn word(&mut self) -> String {
        self.body.source(File::Main, 1)
    }

    fn lines(&mut self, write: impl FnOnce(&mut Body<'b>)) -> String {
        write(self.body);
        std::mem::take(&mut self.body.lines).iter().map(Line::text).collect()
    }

    /// Loads, and gives most data registers a new value, so that few depend on their own past.
    fn start(&mut self) -> String {
        self.body.paced &= self.body.rng.u8(..4) == 0;
        let (size, stride) = self.body.streams[2];
        let load = ["ldz8", "ldz16", "ld32", "ld32"][size.ilog2() as usize];
        let mut text = format!("{load}step $m8, $mzero, $m2+=, {stride}\nld32 $a0, $m4, 3\n");
        self.body.fresh.extend([Slot::m(8), Slot::a(0)]);
        for slot in (9..12).map(Slot::m).chain((1..8).map(Slot::a)) {
            if self.body.rng.u8(..8)
                >= if slot == Slot::m(11) || slot >= Slot::a(6) { 4 } else { 1 }
            {
                let from = if slot < Slot::a(0) { "$m8" } else { "$a0" };
                text += &format!("or ${slot}, {from}, {}\n", self.body.rng.u8(..));
                self.body.fresh.push(slot);
            }
        }
        text + &self.lines(|body| (0..body.rng.u8(..3)).for_each(|_| body.load()))
    }

    /// A few statements, in which others may nest this deep.
    fn some(&mut self, depth: u8) -> String {
        (0..self.body.rng.u8(..4)).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: u8) -> String {
        match self.body.rng.u8(..if depth > 0 { 24 } else { 20 }) {
            0 | 1 => self.lines(Body::fixed),
            2 | 3 => self.lines(Body::accumulate),
            4..7 => self.access_in_place(),
            7..9 => self.slot(),
            9..13 => {
                let line = self.move_bits();
                self.lines(|body| body.lines.push(line))
            }
            13..20 => self.lines(Body::compute),
            20 | 21 => self.branch(depth - 1),
            22 => self.inner_loop(),
            _ => self.call(),
        }
    }

    /// A load or store that leaves its stream where it is.
    fn access_in_place(&mut self) -> String {
        let (offset, stream) = (self.body.rng.u8(..2), self.one_of(&[0, 1, 3, 3, 3]));
        let is_store = stream == 3 && self.body.rng.u8(..4) > 0;
        let size = if self.body.rng.u8(..4) == 0 {
            self.one_of(&[1, 2, 4, 8])
        } else {
            self.body.streams[stream].0
        };
        let (file, count) = if size == 8 { (File::Aux, 2) } else { (File::Main, 1) };
        let (mnemonic, register) = match (is_store, size) {
            (true, _) => (format!("st{}", 32 * count), self.body.source(file, count)),
            (_, ..4) => (format!("ldz{}", 8 * size), self.body.destination(file, count)),
            _ => (format!("ld{}", 8 * size), self.body.destination(file, count)),
        };
        format!("{mnemonic} {register}, $m{stream}, $mzero, {offset}\n")
    }

    /// Reads or changes a word that lasts from iteration to iteration.
    fn slot(&mut self) -> String {
        let base = self.one_of(&["$mworker_base", "$mworker_base", "$m4"]);
        let slot = format!("{base}, $mzero, {}", self.body.rng.u8(..12));
        let (term, operation) = (self.word(), self.one_of(&["add", "sub", "xor", "max", "and"]));
        match self.body.rng.u8(..6) {
            0 => format!("st32 {term}, {slot}\n"),
            1 => format!("{} {term}, {slot}\n", self.one_of(&["ldz8", "lds16", "ld32"])),
            3 if self.body.rng.bool() => {
                format!("cmpslt $m10, $m11, {term}\nmovnz $m11, $m10, {term}\n")
            }
            4 if self.body.rng.bool() => {
                format!("ld64 $a4:5, {slot}\nf32v2add $a4:5, $a4:5, $a0:1\nst64 $a4:5, {slot}\n")
            }
            2 => format!("st32 $m0, {slot}\nzero $m0\nld32 $m0, {slot}\n"),
            _ => format!("ld32 $m11, {slot}\n{operation} $m11, $m11, {term}\nst32 $m11, {slot}\n"),
        }
    }

    fn move_bits(&mut self) -> Line {
        let (a, mut b) = (self.word(), self.word());
        let mnemonics = [
            "roll8r",
            "roll8l",
            "roll16",
            "sort4x16lo",
            "shuf8x8hi",
            "or",
            "movnz",
            "shl",
            "shr",
            "and",
        ];
        let mnemonic = self.one_of(&mnemonics);
        if matches!(mnemonic, "shl" | "shr" | "and") {
            b = self.one_of(&[1, 3, 8, 16, 24, 31, 255]).to_string();
        }
        let to =
            if self.body.rng.bool() { a.clone() } else { self.body.destination(File::Main, 1) };
        Line::main(format!("{mnemonic} {to}, {a}, {b}"))
    }

    fn branch(&mut self, depth: u8) -> String {
        let (other, join, word) = (self.label(), self.label(), self.word());
        let test = match self.body.rng.u8(..8) {
            0 => format!("brnz $m7, {other}\n"),
            1 => format!("and $m10, $m6, 3\nbrz $m10, {other}\n"),
            2..4 => {
                format!("and $m10, {word}, {}\nbrnz $m10, {other}\n", self.one_of(&[1, 0x81, 0x7F]))
            }
            _ => format!("{} {word}, {other}\n", self.one_of(&["brz", "brnz", "brneg", "brpos"])),
        };
        let before = self.body.fresh.clone();
        let first = self.statement(depth) + &self.some(depth);
        self.body.fresh.clone_from(&before);
        let text = match self.body.rng.u8(..8) {
            0..4 => format!("{test}{first}{other}:\n"),
            // Two tests share an arm.
            4 => format!("{test}brneg {}, {join}\n{other}:\n{first}{join}:\n", self.word()),
            _ => format!("{test}{first}bri {join}\n{other}:\n{}{join}:\n", self.some(depth)),
        };
        self.body.fresh = before;
        text
    }

    fn inner_loop(&mut self) -> String {
        let (count, top) = (self.one_of(&[1, 2, 2, 3, 4, 4, 8]), self.label());
        let start = match self.body.rng.u8(..8) {
            0 | 1 => format!("min $m5, $m6, {count}\n"),
            2 => format!("setzi $m5, {count}\ncmpult $m10, $m6, {count}\nmovnz $m5, $m10, $m6\n"),
            3 => format!(
                "mov $m5, $m6\ncmpslt $m10, $m6, {count}\nbrnz $m10, {top}s\nsetzi $m5, {count}\n{top}s:\n"
            ),
            4 => format!(
                "setzi $m5, {count}\ncmpslt $m10, $m5, $m6\nbrnz $m10, {top}s\nmov $m5, $m6\n{top}s:\n"
            ),
            _ => format!("setzi $m5, {count}\n"),
        };
        self.body.load();
        let line = self.move_bits();
        self.body.lines.push(line);
        match self.body.rng.u8(..6) {
            0 => self.body.store(),
            1 => self.body.accumulate(),
            2 => self.body.compute(),
            _ => {}
        }
        if self.body.rng.bool() {
            return start + &repeat("$m5", &std::mem::take(&mut self.body.lines));
        }
        let mut inside = self.lines(|_| {});
        if self.body.rng.u8(..4) == 0 {
            inside += &self.branch(0);
        }
        format!("{start}bri {top}t\n{top}:\n{inside}{top}t:\nbrnzdec $m5, {top}\n")
    }

    /// A call to a function that makes a frame at `$m4`, and saves a stream and its link there.
    fn call(&mut self) -> String {
        let (name, saved, inside) = (self.label(), self.body.rng.u8(..3), self.some(0));
        self.callees += &format!(
            "{name}:\nadd $m4, $m4, -8\nst32 $m10, $m4, 0\nst32 $m{saved}, $m4, 1\nadd $m4, $m4, 8\n{inside}\
             mov $m{saved}, $m8\nadd $m4, $m4, -8\nld32 $m{saved}, $m4, 1\nld32 $m10, $m4, 0\n\
             add $m4, $m4, 8\nbr $m10\n"
        );
        format!("call $m10, {name}\n")
    }

    /// Merges a byte or a half into the word that holds `$m3`, as the hardware makes code do.
    fn part_store(&mut self) -> String {
        let (size, value) = (self.one_of(&[1, 2]), self.word());
        let (mask, step) =
            ((1 << (8 * size)) - 1, size * self.one_of(&[1, 1, 1, 1, 1, -1, 2, 3, 6, 4]));
        let skew = if self.body.rng.u8(..8) == 0 { "add $m3, $m3, $m7\n" } else { "" };
        format!(
            "setzi $m9, {mask}\nand $m8, {value}, $m9\nand $m10, $m3, 3\nshl $m10, $m10, 3\n\
             shl $m8, $m8, $m10\nshl $m9, $m9, $m10\nandc $m10, $m3, 3\nld32 $m11, $m10, 0\n\
             andc $m11, $m11, $m9\nor $m11, $m11, $m8\nst32 $m11, $m10, 0\nadd $m3, $m3, {step}\n{skew}"
        )
    }
}
