//! Loops whose data decides how far a plan may go, in the registers that [`super::loops`] gives them.

use super::instruction::Line;
use super::loops::{Body, branch_back, case_around};
use super::repeat;
use ipujit_isa::{File, Slot};

/// A random case whose loop gathers, ends on its data, or keeps the best so far.
pub fn search_case(seed: u64) -> String {
    case_around(!seed, |body| {
        body.paced = false;
        let more = body.rng.u32(..400);
        (0..body.rng.u8(..2)).for_each(|_| body.load());
        let mut exits = false;
        for _ in 0..body.rng.u8(1..3) {
            match body.rng.u8(..8) {
                0..4 => body.gather(),
                4 | 5 => body.keep_best(),
                _ => {
                    body.exit_on_data();
                    exits = true;
                }
            }
            match body.rng.u8(..8) {
                0 => body.fixed(),
                1 | 2 => body.compute(),
                _ => {}
            }
        }
        if body.rng.u8(..4) > 0 {
            body.store();
        }
        if body.rng.bool() {
            let by = body.rng.usize(..body.lines.len());
            body.lines.rotate_left(by);
        }
        let text: String = body.lines.iter().map(Line::text).collect();
        let whole = match body.rng.u8(..3) {
            0 if exits => format!("1:\n{text}bri 1b\n"),
            1 if !exits => repeat("$m6", &body.lines),
            _ => branch_back(body.rng, &text, ""),
        };
        format!("add $m6, $m6, {more}\n{whole}.Lfound:\n")
    })
}

impl Body<'_> {
    fn main(&mut self, text: String) {
        self.lines.push(Line::main(text));
    }

    /// Loads the next item of a stream into `$m8`.
    fn next_item(&mut self) {
        let stream = self.rng.usize(..3);
        let (size, stride) = self.streams[stream];
        let load = ["ldz8", "ldz16", "ld32", "ld32"][size.ilog2() as usize];
        self.main(format!("{load}step $m8, $mzero, $m{stream}+=, {stride}"));
        self.fresh.push(Slot::m(8));
    }

    /// The table is at `$m4`. Some indices reach the streams, and a few are out of range or misaligned.
    fn gather(&mut self) {
        self.next_item();
        for _ in 0..self.rng.u8(1..3) {
            let mask = [0x18, 0xF8, 0xF8, 0x7F8][self.rng.usize(..4)];
            self.main(format!("and $m9, $m8, {mask}"));
            if self.rng.u8(..4) == 0 {
                let shift = [0, 2, 12, 30][self.rng.usize(..4)];
                self.rarely_one("$m10");
                self.main(format!("shl $m10, $m10, {shift}"));
                self.main("sub $m9, $m9, $m10".into());
            }
            let table = ["$m4", "$m4", "$m4", "$m4", "$m3", "$mworker_base"][self.rng.usize(..6)];
            let load = match self.rng.u8(..6) {
                0 => format!("ld64 {}, {table}, $m9, 0", self.destination(File::Aux, 2)),
                1 => format!("ldd16a32 {}, $m1++, {table}, $m9@", self.destination(File::Aux, 1)),
                kind => format!(
                    "{} $m8, {table}, $m9, 1",
                    ["ldz8", "lds16", "ld32", "ld32"][usize::from(kind - 2)]
                ),
            };
            self.main(load);
        }
    }

    /// Sets a register to 1 for about one value of `$m8` in 250, and else to 0.
    fn rarely_one(&mut self, register: &str) {
        let wanted = self.rng.u8(2..);
        self.main(format!("and {register}, $m8, 255"));
        self.main(format!("cmpeq {register}, {register}, {wanted}"));
    }

    fn exit_on_data(&mut self) {
        if self.rng.u8(..4) == 0 {
            self.lines.push(Line { main: None, aux: Some("urand32 $a5".into()) });
            self.main("atom $m8, $a5".into());
        } else {
            self.next_item();
        }
        self.rarely_one("$m10");
        self.main("brnz $m10, .Lfound".into());
    }

    /// Keeps an extreme in `$m11` or `$a7`, and where it was in `$m9`.
    fn keep_best(&mut self) {
        self.next_item();
        if self.rng.bool() {
            self.main("cmpult $m10, $m11, $m8".into());
            let update = ["movnz $m11, $m10, $m8", "max $m11, $m11, $m8"][self.rng.usize(..2)];
            self.main(update.into());
        } else {
            let (kind, extreme) =
                (["f32", "f16v2"][self.rng.usize(..2)], ["min", "max"][self.rng.usize(..2)]);
            self.main("ld32step $a0, $mzero, $m1+=, 1".into());
            let compare = if extreme == "min" { "lt" } else { "gt" };
            for aux in [
                format!("{kind}cmp{compare} $a6, $a0, $a7"),
                format!("{kind}{extreme} $a7, $a0, $a7"),
            ] {
                self.lines.push(Line { main: None, aux: Some(aux) });
            }
            self.main("atom $m10, $a6".into());
        }
        self.main("movnz $m9, $m10, $m6".into());
        self.fresh.extend([Slot::m(11), Slot::a(7)]);
    }
}
