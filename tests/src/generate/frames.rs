//! Loops as a compiler emits them: variables in a frame, fields behind `this`, and branches on data.
//!
//! Each worker has a region, with a struct at its start and a table after that. A few pointers and
//! indices stray into the struct, the frame, a neighbour's region, or no memory at all.

use crate::case::DATA;
use fastrand::Rng;

/// The bytes of each worker's region.
const REGION: u32 = 0x1000;
/// The words of the frame and of the struct. The first of the frame is `this`, and the first two of
/// the struct are pointers.
const WORDS: u32 = 6;
const MAX_DEPTH: u32 = 2;

/// A random case for one worker or for six. The word at the start of [`DATA`] is an argument, which
/// decides whether the second pointer leads to the neighbour's table.
pub fn frame_case(seed: u64, workers: u32) -> String {
    let mut writer =
        Writer { rng: Rng::with_seed(!seed), text: String::new(), aside: String::new(), labels: 0 };
    writer.prologue(workers);
    let is_tested_first = writer.rng.bool();
    writer.line(if is_tested_first { "bri 2f\n1:" } else { "1:" });
    writer.line("ld32step $m0, $mzero, $m8+=, 1");
    for _ in 0..writer.rng.u8(2..9) {
        writer.statement(0);
    }
    writer.line("2:\nbrnzdec $m9, 1b\n.Lend:");
    writer.statement(MAX_DEPTH);
    writer.text + "exitz $mzero\n" + &writer.aside
}

/// `$m0` to `$m3` hold data, `$m4` and `$m5` addresses, and `$m6` an index that only grows. `$m7` and
/// `$m9` count, `$m8` walks the input, `$m10` is `this` and `$m11` the frame.
struct Writer {
    rng: Rng,
    text: String,
    /// The arms that are laid out after the rest.
    aside: String,
    labels: u32,
}

impl Writer {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text += line.as_ref();
        self.text.push('\n');
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn data(&mut self) -> &'static str {
        self.pick(&["$m0", "$m1", "$m2", "$m3"])
    }

    fn prologue(&mut self, workers: u32) {
        let (seed, budget) = (self.rng.u32(..), self.pick(&[100_000, 100_000, 3000, 517]));
        let (start, count) =
            (DATA.start + self.pick(&[0x40, 0x40, 0x48]), self.pick(&[0, 5, 60, 150, 150, 250]));
        let table = self.pick(&[0x100, 0x100, 0x100, 0x100, 0x100, 0x80, 0x10, 0x90]);
        let frame = self.pick(&["$mworker_base, -32", "$mworker_base, -32", "$m10, 0xA0"]);
        let argument = DATA.start;
        self.line(format!(
            "// run: seed={seed} budget={budget} workers={workers}
            .align 8
            main:
            get $m0, $WSR
            and $m0, $m0, 7
            mul $m0, $m0, {REGION}
            setzi $m10, {start}
            add $m10, $m10, $m0
            add $m11, {frame}
            st32 $m10, $m11, $mzero, 0
            add $m4, $m10, {table}
            st32 $m4, $m10, $mzero, 0
            setzi $m1, {argument}
            ld32 $m1, $m1, $mzero, 0
            and $m2, $m1, 6
            cmpeq $m2, $m2, 6
            mul $m2, $m2, {REGION}
            add $m4, $m4, $m2
            st32 $m4, $m10, $mzero, 1
            add $m8, $m10, 0x800
            mov $m6, $mzero
            setzi $m9, {count}"
        ));
    }

    /// Gives the base of the frame or of the struct, and the first word of it that holds data.
    fn record(&mut self) -> (&'static str, u32) {
        match self.rng.u8(..4) {
            0 => ("$m10", 2),
            1 => {
                self.line("ld32 $m5, $m11, $mzero, 0");
                ("$m5", 2)
            }
            _ => ("$m11", 1),
        }
    }

    /// Leaves one of the struct's pointers in `$m4`.
    fn pointer(&mut self) {
        let word = u32::from(self.rng.u8(..6) == 0);
        let this = if self.rng.bool() { "ld32 $m4, $m11, $mzero, 0" } else { "mov $m4, $m10" };
        self.line(format!("{this}\nld32 $m4, $m4, $mzero, {word}"));
    }

    fn statement(&mut self, depth: u32) {
        let (a, b) = (self.data(), self.data());
        match self.rng.u8(..if depth < MAX_DEPTH { 20 } else { 14 }) {
            0..4 => {
                let ((base, _), word) = (self.record(), self.rng.u32(..WORDS));
                let (load, scale) =
                    self.pick(&[("ld32", 1), ("ld32", 1), ("ld32", 1), ("ldz16", 2), ("lds8", 4)]);
                self.line(format!(
                    "{load} $m5, {base}, $mzero, {}\nadd {a}, {a}, $m5",
                    word * scale
                ));
            }
            4..7 => {
                let (base, first) = self.record();
                let word = self.rng.u32(first..WORDS);
                let value = self.pick(&[a, a, a, "$mzero", "$a0"]);
                self.line(format!("st32 {value}, {base}, $mzero, {word}"));
            }
            7 => {
                let ((base, _), pair) = (self.record(), self.rng.u32(1..WORDS / 2));
                let access = self.pick(&["ld64", "st64"]);
                self.line(format!("{access} $a0:1, {base}, $mzero, {pair}\nf32add $a0, $a0, $a1"));
            }
            8 => {
                let operation = self.pick(&["add", "xor", "max", "mul"]);
                self.line(format!("{operation} {a}, {a}, {b}"));
            }
            9 | 10 => {
                self.pointer();
                self.line(format!("and $m5, $m6, 255\nstm32 {a}, $m4, $m5\nadd $m6, $m6, 1"));
            }
            11..14 => {
                self.pointer();
                let (mask, access) = (
                    self.pick(&[7, 63, 255]),
                    self.pick(&["ld32 @, $m4, $mzero, $m5", "stm32 @, $m4, $m5"]),
                );
                self.line(format!("and $m5, {b}, {mask}\n{}", access.replace('@', a)));
            }
            14..18 => self.branch(depth),
            18 => {
                // Only the test keeps this index in range.
                self.pointer();
                let (label, access) =
                    (self.label(), self.pick(&["ld32 @, $m4, $mzero, $m0", "stm32 @, $m4, $m0"]));
                let bound = self.pick(&[200, 200, 200, 0xFFFF]);
                self.line(format!(
                    "ld32step $m0, $mzero, $m8+=, 1\ncmpult $m5, $m0, {bound}\nbrz $m5, {label}"
                ));
                self.line(format!("{}\n{label}:", access.replace('@', a)));
            }
            _ if depth == 0 => {
                let label = self.label();
                self.line(format!("and $m7, {a}, 3\n{label}:"));
                self.block(depth);
                self.line(format!("brnzdec $m7, {label}"));
            }
            _ => self.line(format!("and $m5, {a}, 255\ncmpeq $m5, $m5, 77\nbrnz $m5, .Lend")),
        }
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!(".L{}", self.labels)
    }

    fn block(&mut self, depth: u32) {
        for _ in 0..self.pick(&[1, 1, 2, 3]) {
            self.statement(depth + 1);
        }
    }

    fn branch(&mut self, depth: u32) {
        let (other, join, bits) = (self.label(), self.label(), self.pick(&[1, 4, 7]));
        match self.rng.u8(..3) {
            0 => self.line("ld32 $a2, $m8, $mzero, 0\nf32cmpgt $a3, $a2, $a0\natom $m5, $a3"),
            1 => self.line("ld32 $m5, $m8, $mzero, 1\ncmpslt $m5, $m5, $m1"),
            _ => self.line(format!("and $m5, $m0, {bits}")),
        }
        self.line(format!("brz $m5, {other}"));
        self.block(depth);
        match self.rng.u8(..4) {
            0 => {
                self.line(format!("bri {join}\n{other}:"));
                self.block(depth);
            }
            1 => {
                let before = std::mem::replace(&mut self.text, format!("{other}:\n"));
                self.block(depth);
                self.line(format!("bri {join}"));
                self.aside += &std::mem::replace(&mut self.text, before);
            }
            _ => self.line(format!("{other}:")),
        }
        self.line(format!("{join}:"));
    }
}
