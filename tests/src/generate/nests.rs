//! Nests whose outer iterations are alike: along short rows, down columns, and over lists of arrays.

use super::instruction::Line;
use super::loops::Body;
use super::{preamble, repeat};
use crate::case::{DATA, interesting_word};
use fastrand::Rng;
use ipujit_isa::memory_map::END;
use ipujit_isa::{File, Slot};

/// The distances in bytes between the items of one outer iteration, and between outer iterations.
#[derive(Clone, Copy)]
struct Geometry {
    size: i32,
    inner: i32,
    outer: i32,
}

/// A random case whose main work is a nest.
///
/// `$m2` and `$m3` point to an outer iteration's input and output, and `$m0` and `$m1` walk from them.
/// `$m4` points to parameters, `$m5` is the inner count, `$m6` counts inner iterations and `$m7` outer ones.
pub fn nest_case(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let workers = if rng.u8(..4) == 0 { 6 } else { 1 };
    let lanes = match rng.u8(..8) {
        0 | 2 if workers == 1 => rng.i32(120..300),
        1 => rng.i32(1..40),
        _ => rng.i32(50..100),
    };
    let (items, size) = (rng.i32(0..if lanes > 100 { 5 } else { 9 }), [4, 8, 8][rng.usize(..3)]);
    // A little less room than is needed makes the lanes meet.
    let slack = |rng: &mut Rng| [0, 0, 0, 0, 1, 2, 2, -1][rng.usize(..8)];
    let mut geometry = match rng.bool() {
        true => Geometry { size, inner: size, outer: size * (items + 1 + slack(rng)) },
        false => Geometry { size, inner: size * (workers * (lanes + 1) + slack(rng)), outer: size },
    };
    let mut main: [u32; 12] = std::array::from_fn(|_| interesting_word(rng));
    (main[2], main[4]) = (DATA.start + 0x1000, DATA.start + 0x100);
    main[3] = match rng.u8(..16) {
        0..3 => main[2],
        3 => main[2].wrapping_add_signed(size * rng.i32(-3..4)),
        4 => END - 8 * rng.u32(..400),
        5 => main[4] - 8 * rng.u32(..100),
        _ => DATA.start + 0x1_0000,
    };
    if rng.u8(..8) == 0 {
        geometry.outer = -geometry.outer;
    }
    (main[5], main[7]) = (items.cast_unsigned(), lanes.cast_unsigned());
    let budget = if rng.u8(..6) == 0 { rng.u64(50..4000) } else { 400_000 };
    let mut text = preamble(rng, main, budget).replace("workers=6", "workers=1");
    text = text.replace("workers=1", &format!("workers={workers} eager={}", rng.u8(..2)));
    text += &format!(
        "get $m0, $WSR\nand $m0, $m0, 7\nmul $m0, $m0, {}\nadd $m2, $m2, $m0\nadd $m3, $m3, $m0\n",
        geometry.outer
    );
    geometry.outer *= workers;

    let body =
        Body { rng, streams: [(4, 1); 4], paced: false, fresh: Vec::new(), lines: Vec::new() };
    let mut writer = Writer { body, geometry, labels: 10 };
    let mut inside = writer.start();
    for _ in 0..writer.body.rng.u8(1..4) {
        inside += &writer.inner_loop();
        inside += &writer.between();
    }
    inside += &writer.advance();
    let whole = match writer.body.rng.u8(..4) {
        0 => format!("bri 2f\n1:\n{inside}2:\nbrnzdec $m7, 1b\n"),
        1 => format!("1:\nbrz $m7, 2f\n{inside}add $m7, $m7, -1\nbri 1b\n2:\n"),
        2 => {
            let compare = if geometry.outer > 0 { "cmpult" } else { "cmpne" };
            format!(
                "mul $m7, $m7, {}\nadd $m7, $m7, $m2\n1:\n{inside}{compare} $m0, $m2, $m7\nbrnz $m0, 1b\n",
                geometry.outer
            )
        }
        _ => format!("1:\n{inside}brnzdec $m7, 1b\n"),
    };
    text + &whole + "3:\nexitz $mzero\n"
}

struct Writer<'a> {
    body: Body<'a>,
    geometry: Geometry,
    labels: u32,
}

impl Writer<'_> {
    fn label(&mut self) -> String {
        self.labels += 1;
        format!(".L{}", self.labels)
    }

    fn text(&mut self) -> String {
        std::mem::take(&mut self.body.lines).iter().map(Line::text).collect()
    }

    /// Gives nearly every data register a value, so that few pass from one outer iteration to the next.
    fn start(&mut self) -> String {
        let base = ["$m2", "$m4"][self.body.rng.usize(..2)];
        let mut text =
            format!("ld32 $m8, {base}, 0\nld32 $a0, $m4, 3\nsetzi $a1, 8\nuput $FP_CLR, $a1\n");
        self.body.fresh.extend([Slot::m(8), Slot::a(0)]);
        for slot in (9..12).map(Slot::m).chain((1..8).map(Slot::a)) {
            if self.body.rng.u8(..60) > 0 {
                let from = if slot < Slot::a(0) { "$m8" } else { "$a0" };
                text += &format!("or ${slot}, {from}, {}\n", self.body.rng.u8(..));
                self.body.fresh.push(slot);
            }
        }
        text
    }

    /// A load or a store through a pointer, which then takes some steps.
    fn access(&mut self, is_store: bool, pointer: &str, bytes: i32) {
        let size = self.geometry.size;
        let (file, count) = if size == 8 || self.body.rng.bool() {
            (File::Aux, size as u8 / 4)
        } else {
            (File::Main, 1)
        };
        let (mnemonic, register) = match is_store {
            true => ("st", self.body.source(file, count)),
            false => ("ld", self.body.destination(file, count)),
        };
        let access = format!("{mnemonic}{} {register}, {pointer}, $mzero, 0", 8 * size);
        self.body
            .lines
            .extend([access, format!("add {pointer}, {pointer}, {bytes}")].map(Line::main));
    }

    fn work(&mut self) {
        for _ in 0..self.body.rng.u8(..3) {
            match self.body.rng.u8(..12) {
                0 => self.body.fixed(),
                1..6 => self.body.accumulate(),
                _ => self.body.compute(),
            }
        }
    }

    fn inner_loop(&mut self) -> String {
        let Geometry { inner, size, .. } = self.geometry;
        let from = ["$m2", "$m2", "$m2", "$m3", "$m4"][self.body.rng.usize(..5)];
        let mut text = format!("mov $m0, {from}\nmov $m1, $m3\n");
        self.access(false, "$m0", if from == "$m4" { size } else { inner });
        self.work();
        if self.body.rng.bool() {
            self.access(true, "$m1", inner);
        }
        if self.body.rng.bool() {
            let by = self.body.rng.usize(..self.body.lines.len());
            self.body.lines.rotate_left(by);
        }
        let top = self.label();
        text += &match self.body.rng.u8(..7) {
            6 => format!(
                "mov $m6, $m5\n{top}:\n{}{}brnzdec $m6, {top}\n",
                self.text(),
                self.way_out()
            ),
            0..3 => repeat("$m5", &std::mem::take(&mut self.body.lines)),
            3 => format!("mov $m6, $m5\n{top}:\n{}brnzdec $m6, {top}\n", self.text()),
            // The end is a pointer, so the test is on two ramps.
            kind => {
                let (step, compare) = (
                    if from == "$m4" { size } else { inner },
                    ["cmpult", "cmpne"][usize::from(kind - 4)],
                );
                format!(
                    "add $m6, $m5, 1\nmul $m6, $m6, {step}\nadd $m6, $m6, $m0\n{top}:\n{}{compare} $m10, $m0, $m6\nbrnz $m10, {top}\n",
                    self.text()
                )
            }
        };
        text
    }

    /// Leaves the whole nest from an inner loop, on a register that the outer loop may carry.
    fn way_out(&mut self) -> String {
        let rng = &mut self.body.rng;
        if rng.bool() {
            format!("add $m7, $m7, -1\ncmpeq $m10, $m7, {}\nbrnz $m10, 3f\n", rng.u8(..8))
        } else {
            let edge = DATA.start + 0x1000 + 4 * rng.u32(..0x100);
            let Geometry { inner, .. } = self.geometry;
            format!(
                "add $m2, $m2, {inner}\nsetzi $m10, {edge}\nsub $m10, $m2, $m10\nbrz $m10, 3f\n"
            )
        }
    }

    /// Code between the inner loops, some of it behind a branch that the lanes may not agree on.
    fn between(&mut self) -> String {
        self.work();
        if self.body.rng.u8(..3) == 0 {
            self.body
                .lines
                .push(Line { main: None, aux: Some("f32v2gina $a2:3, $azeros, 0".into()) });
        }
        if self.body.rng.u8(..4) > 0 {
            self.body.lines.push(Line::main("mov $m1, $m3".into()));
            self.access(true, "$m1", 0);
        }
        let (skip, edge) = (self.label(), DATA.start + 0x1000 + 8 * self.body.rng.u32(..0x200));
        let test = match self.body.rng.u8(..12) {
            0 => format!("and $m6, $m5, 1\nbrz $m6, {skip}\n"),
            1 => {
                format!("and $m6, $m2, {}\nbrnz $m6, {skip}\n", [3, 4, 8][self.body.rng.usize(..3)])
            }
            2 => format!("setzi $m6, {edge}\ncmpslt $m6, $m2, $m6\nbrz $m6, {skip}\n"),
            3 => format!("setzi $m6, {edge}\nsub $m6, $m2, $m6\nbrz $m6, {skip}\n"),
            _ => String::new(),
        };
        format!("{test}{}{skip}:\n", self.text())
    }

    /// Moves on to the next outer iteration. The stride may come from an inner loop, or be uneven.
    fn advance(&mut self) -> String {
        let (outer, top) = (self.geometry.outer, self.label());
        let output = match self.body.rng.u8(..12) {
            0 => format!("min $m6, $m5, 0\n{top}:\nadd $m3, $m3, {outer}\nbrnzdec $m6, {top}\n"),
            1 => format!("and $m6, $m2, 64\nadd $m3, $m3, $m6\nadd $m3, $m3, {outer}\n"),
            2 => format!("min $m6, $m5, 0\nadd $m6, $m6, {outer}\nadd $m3, $m3, $m6\n"),
            _ => format!("add $m3, $m3, {outer}\n"),
        };
        format!("add $m2, $m2, {outer}\n{output}")
    }
}

/// A random case in which each worker goes down the columns of its own rows, with a parameter for each.
pub fn columns_case(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let (columns, rows, size) = (rng.i32(2..12), rng.i32(30..160), [4, 8][rng.usize(..2)]);
    let row = size * (columns + [0, 0, 0, 0, 0, 1, -1][rng.usize(..7)]);
    let mut main: [u32; 12] = std::array::from_fn(|_| interesting_word(rng));
    (main[2], main[4]) = (DATA.start + 0x1000, DATA.start + 0x100);
    // In place, the output may be some columns or rows from the input.
    let distance =
        [0x2_0000, 0x2_0000, 0x2_0000, 0, 0, -row, size, -size, -row - size][rng.usize(..9)];
    main[3] = main[2].wrapping_add_signed(distance);
    (main[5], main[7]) = (rows.cast_unsigned(), (columns - 1).cast_unsigned());
    let mut text = preamble(rng, main, 400_000).replace("workers=1", "workers=6");
    text = text.replace("workers=6", &format!("workers=6 eager={}", rng.u8(..2)));
    text += &format!(
        "get $m0, $WSR\nand $m0, $m0, 7\nmul $m0, $m0, {}\nadd $m2, $m2, $m0\nadd $m3, $m3, $m0\n\
         1:\nld64step $a6:7, $mzero, $m4+=, {}\nld32 $m11, $m4, 0\nmov $m0, $m2\nmov $m1, $m3\n",
        row * (rows + 2),
        rng.u8(..4).min(1),
    );
    let fresh = vec![Slot::a(6), Slot::a(7), Slot::m(11)];
    let mut body = Body { rng, streams: [(4, 1); 4], paced: false, fresh, lines: Vec::new() };
    let (data, operation) = if size == 8 {
        ("$a0:1", "f16v4add $a0:1, $a0:1, $a6:7")
    } else {
        ("$a0", "f32mul $a0, $a0, $a7")
    };
    body.lines.extend([
        Line::main(format!("ld{}step {data}, $mzero, $m0+=, {}", 8 * size, row / size)),
        Line { main: None, aux: Some(operation.into()) },
    ]);
    body.fresh.extend((0..size as u8 / 4).map(Slot::a));
    if body.rng.bool() {
        body.compute();
    }
    body.lines.push(Line::main(format!(
        "st{}step {data}, $mzero, $m1+=, {}",
        8 * size,
        row / size
    )));
    text += &repeat("$m5", &body.lines);
    text + &format!("add $m2, $m2, {size}\nadd $m3, $m3, {size}\nbrnzdec $m7, 1b\nexitz $mzero\n")
}
