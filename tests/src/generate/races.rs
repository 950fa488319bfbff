//! Programs whose contexts share memory with no regard for each other.
//!
//! `$m0` points to the data, `$m1` is the context's number, and `$m2` gathers all that it loads.
//! `$m9` is the first word of the data, which a test may change between launches.

use crate::case::DATA;
use fastrand::Rng;

/// Where the flags and counters are, in words from the start of the data.
const FLAGS: u32 = 16;
/// Where the arrays are, in bytes from there.
const ARRAYS: [u32; 3] = [0x400, 0x1C00, 0x3400];

struct Writer {
    rng: Rng,
    text: String,
    /// Whether the code is the supervisor's, which has no `rpt` and no floating point.
    is_supervisor: bool,
    /// How many flags have been given out.
    flags: u32,
    /// Whether to keep to one's own share.
    is_tame: bool,
}

/// Six workers, and sometimes a supervisor that goes on working beside them.
pub fn racy_case(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let (is_supervised, is_tame) = (rng.u8(..3) == 0, rng.u8(..5) == 0);
    let (workers, eager) = (if is_supervised { 0 } else { 6 }, rng.u8(..2));
    let text = format!("// run: seed={} workers={workers} eager={eager}\n", rng.u32(..));
    let mut writer = Writer { rng, text, is_supervisor: is_supervised, flags: 0, is_tame };
    writer.line(".align 8\n.globl main");
    if is_supervised {
        writer.supervisor();
        writer.line(".worker\n.align 8\nworker:");
    } else {
        writer.line("main:");
    }
    writer.worker();
    writer.text
}

impl Writer {
    fn line(&mut self, text: impl AsRef<str>) {
        self.text += text.as_ref();
        self.text.push('\n');
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn one_in(&mut self, odds: u8) -> bool {
        self.rng.u8(..odds) == 0
    }

    fn supervisor(&mut self) {
        self.line(format!(".supervisor\nmain:\nsetzi $m0, {:#x}\nsetzi $m1, 6", DATA.start));
        self.line("ld32 $m9, $m0, $mzero, 0");
        for _ in 0..self.rng.u8(1..3) {
            self.line("setzi $m8, worker");
            if self.one_in(3) {
                for _ in 0..self.rng.u8(1..9) {
                    self.line("run $m8, $mzero, 0");
                    if self.one_in(4) {
                        self.supervisor_piece();
                    }
                }
            } else {
                self.line("runall $m8, $m0, 0");
            }
            for _ in 0..self.rng.u8(..4) {
                self.supervisor_piece();
            }
            let ending =
                self.pick(&["", "sync 1", "sync 2", "sync 2", "sync 2", "sync 2", "sync 2"]);
            self.line(ending);
        }
        self.line("st32 $m2, $m0, $mzero, 14\nbr $lr");
    }

    fn supervisor_piece(&mut self) {
        match self.rng.u8(..8) {
            0 => self.line("get $m3, $CTXT_STS\nadd $m2, $m2, $m3"),
            1 => self.line("1: add $m2, $m2, 1\nget $m3, $CTXT_STS\nshr $m3, $m3, 2\nbrnz $m3, 1b"),
            2 => {
                let weight = self.rng.u32(..2) * 4;
                self.line(format!("add $m3, $m0, 0x400\nput $CCCSLOAD, $m3\nld64putcs {weight}"));
            }
            3 => self.delay(),
            _ => self.piece(),
        }
    }

    fn worker(&mut self) {
        self.is_supervisor = false;
        self.line(format!("setzi $m0, {:#x}\nget $m1, $WSR\nand $m1, $m1, 7", DATA.start));
        self.line("ld32 $m9, $m0, $mzero, 0");
        for _ in 0..self.rng.u8(1..6) {
            if self.one_in(3) {
                self.delay();
            }
            self.piece();
        }
        self.line("add $m3, $m1, 2\nstm32 $m2, $m0, $m3\nexitz $mzero");
    }

    fn piece(&mut self) {
        if self.is_tame {
            return if self.one_in(4) { self.scattered() } else { self.stream() };
        }
        match self.rng.u8(..20) {
            0 | 1 => self.flag(),
            2 => self.barrier(),
            3 | 4 => self.neighbours(),
            5 => self.sub_word(),
            6 => self.counter(),
            7 => self.clear_and_add(),
            8 => self.scratch(),
            9 => self.mishap(),
            10 => self.shared_state(),
            11 | 12 => self.scattered(),
            13 => self.watched_word(),
            _ => self.stream(),
        }
    }

    /// One worker changes a word while the others add it up, in a loop that is long enough for a plan.
    fn watched_word(&mut self) {
        let (word, setter) = (self.new_flags(), self.rng.u32(..6));
        let (wait, count) = (self.rng.u32(..900), self.rng.u32(100..300));
        self.line(format!("cmpeq $m3, $m1, {setter}\nbrz $m3, 5f\nsetzi $m3, {wait}"));
        self.line(format!("1: brnzdec $m3, 1b\nst32 $m9, $m0, $mzero, {word}\nbri 6f"));
        let (add, load) = ("add $m2, $m2, $m5", format!("ld32 $m5, $m0, $mzero, {word}"));
        let body = match self.rng.u8(..3) {
            0 => format!("{load}\n{add}\nbrnzdec $m4, 1b"),
            1 => format!("{add}\nbrz $m4, 6f\n{load}\nadd $m4, $m4, -1\nbri 1b"),
            _ => format!("brz $m4, 6f\n{load}\n{add}\nadd $m4, $m4, -1\nbri 1b"),
        };
        self.line(format!("5: setzi $m4, {count}\nzero $m5\n1: {body}\n6:"));
    }

    /// Code for one worker, or for all but one.
    fn only_some(&mut self, code: &str) {
        let (number, branch) = (self.rng.u32(..6), self.pick(&["brz", "brz", "brnz"]));
        self.line(format!("cmpeq $m3, $m1, {number}\n{branch} $m3, 9f\n{code}\n9:"));
    }

    /// Time that differs from one context to another.
    fn delay(&mut self) {
        let (most, factor) = (self.pick(&[3, 15, 63]), self.rng.u32(1..12));
        match self.rng.u8(..if self.is_supervisor { 2 } else { 4 }) {
            0 => self
                .line(format!("mul $m3, $m1, {factor}\nand $m3, $m3, {most}\n1: brnzdec $m3, 1b")),
            1 => self.line(format!("shr $m3, $m9, $m1\nand $m3, $m3, {most}\n1: brnzdec $m3, 1b")),
            2 => self.only_some("f32div $a7, $a7, $a6\nf32sqrt $a6, $a6"),
            _ => self.only_some("setzi $m3, 3\n.align 8\nnop\n1: { nop; fnop }\nbrnzdec $m3, 1b"),
        }
    }

    /// The number of a word that no other piece uses, and of five after it.
    fn new_flags(&mut self) -> u32 {
        self.flags += 6;
        FLAGS + self.flags % 216
    }

    /// One worker sets a flag, and the others wait for it. What they look for differs in each launch.
    fn flag(&mut self) {
        let (flag, setter) = (self.new_flags(), self.rng.u32(..6));
        let is_csr = self.one_in(6);
        let (set, look) = if is_csr {
            ("put $DBG_DATA, $m9".into(), "get $m4, $DBG_DATA".into())
        } else {
            (format!("st32 $m9, $m0, $mzero, {flag}"), format!("ld32 $m4, $m0, $mzero, {flag}"))
        };
        self.line(format!("cmpeq $m3, $m1, {setter}\nbrz $m3, 5f"));
        self.delay();
        self.line(format!("{set}\nbri 6f\n5:"));
        let test = "cmpeq $m4, $m4, $m9";
        let wait = match self.rng.u8(..5) {
            0 => format!("1: {look}\n{test}\nbrz $m4, 1b"),
            1 => format!("1: add $m2, $m2, 1\n{look}\n{test}\nbrz $m4, 1b"),
            2 => format!("setzi $m5, 20\n1: {look}\n{test}\nbrnz $m4, 6f\nbrnzdec $m5, 1b"),
            3 => format!("1: call $m7, 2f\nbrz $m4, 1b\nbri 6f\n2: {look}\n{test}\nbr $m7"),
            _ => format!(
                "1: {look}\nst32 $m2, $m0, $mzero, {}\nadd $m2, $m2, $m1\n{test}\nbrz $m4, 1b",
                flag + 1
            ),
        };
        self.line(wait + "\n6:");
    }

    fn barrier(&mut self) {
        let flags = self.new_flags();
        self.line(format!(
            "add $m3, $m1, {flags}\nstm32 $m9, $m0, $m3\nsetzi $m6, 40\n1: zero $m5"
        ));
        for flag in flags..flags + 6 {
            self.line(format!(
                "ld32 $m4, $m0, $mzero, {flag}\nxor $m4, $m4, $m9\nor $m5, $m5, $m4"
            ));
        }
        self.line("brz $m5, 2f\nbrnzdec $m6, 1b\n2:");
    }

    /// A place that other pieces use too, in words.
    fn common_word(&mut self) -> u32 {
        let most = self.pick(&[2, 16, 400]);
        self.pick(&ARRAYS) / 4 + self.rng.u32(..most)
    }

    fn neighbours(&mut self) {
        let own = self.common_word();
        let other = own.wrapping_add_signed(self.pick(&[-1, 1, 2, -5]));
        let store = format!("add $m3, $m1, {own}\nstm32 $m2, $m0, $m3");
        let load = format!("add $m3, $m1, {other}\nld32 $m4, $m0, $mzero, $m3\nadd $m2, $m2, $m4");
        let [first, second] = if self.rng.bool() { [store, load] } else { [load, store] };
        self.line("add $m2, $m2, $m1\n".to_owned() + &first);
        if self.rng.bool() {
            self.delay();
        }
        self.line(second);
    }

    fn sub_word(&mut self) {
        let (word, shift) = (self.common_word(), self.rng.u32(1..3));
        self.line(format!(
            "shr $m3, $m1, {shift}\nadd $m3, $m3, {word}\nld32 $m4, $m0, $mzero, $m3"
        ));
        self.line("shl $m5, $m1, 3\nsetzi $m6, 0xA5\nshl $m6, $m6, $m5\nxor $m4, $m4, $m6");
        let (load, index) = self.pick(&[("ldz8", 4 * word + 1), ("ldz16", 2 * word + 1)]);
        self.line(format!("stm32 $m4, $m0, $m3\nsetzi $m3, {index}\n{load} $m4, $m0, $mzero, $m3"));
        self.line("add $m2, $m2, $m4");
    }

    /// A loop over a word at a fixed address, which a compiler would like to keep in a register.
    fn counter(&mut self) {
        let (word, iterations) = (self.new_flags(), self.rng.u32(1..50));
        let store = format!("st32 $m4, $m0, $mzero, {word}");
        self.line(format!(
            "setzi $m5, {iterations}\n1: ld32 $m4, $m0, $mzero, {word}\nadd $m4, $m4, 3"
        ));
        if self.rng.bool() {
            self.line(store)
        } else {
            self.only_some(&store)
        }
        self.line("add $m2, $m2, $m4\nbrnzdec $m5, 1b");
    }

    fn clear_and_add(&mut self) {
        let (array, iterations) = (self.pick(&ARRAYS), self.rng.u32(2..60));
        self.line(format!("shl $m4, $m1, 2\nadd $m4, $m4, {array}"));
        self.repeat(iterations, &[("st32step $mzero, $m0, $m4+=, 6", "")], "");
        self.line(format!("mul $m4, $m1, {}\nadd $m4, $m4, {array}", 4 * iterations));
        let body = ["ld32 $m6, $m0, $m4, 0", "add $m6, $m6, $m1", "st32step $m6, $m0, $m4+=, 1"];
        self.repeat(iterations, &body.map(|main| (main, "")), "");
    }

    /// Workers look at each other's scratch.
    fn scratch(&mut self) {
        if self.is_supervisor {
            return self.line("st32 $m9, $sp, $mzero, 0");
        }
        let distance = self.pick(&[-0x800, 0x800, 0]);
        self.line("add $m2, $m2, $m9\nst32 $m2, $mworker_base, $mzero, 0");
        self.delay();
        self.line(format!(
            "add $m3, $mworker_base, {distance}\nld32 $m4, $m3, $mzero, 0\nadd $m2, $m2, $m4"
        ));
    }

    /// Something that stops the run, or a worker, while the others go on.
    fn mishap(&mut self) {
        let word = self.common_word();
        let on_data =
            format!("ld32 $m4, $m0, $mzero, {word}\nand $m4, $m4, 1\nld32 $m4, $m0, $m4, 0");
        let exit = if self.is_supervisor { "trap 1" } else { "exitnz $mzero" };
        let lost = "add $m4, $m0, 0\nbr $m4";
        let code =
            self.pick(&["trap 3", "trap 2", "ld32 $m4, $mzero, $mzero, 0", &on_data, exit, lost]);
        if self.is_supervisor { self.line(code) } else { self.only_some(code) }
    }

    /// The clock, the weights and the debugger's word.
    fn shared_state(&mut self) {
        match self.rng.u8(..if self.is_supervisor { 2 } else { 3 }) {
            0 => self.line("get $m4, $COUNT_L\nadd $m2, $m2, $m4"),
            1 => self.line(
                "get $m4, $DBG_DATA\nadd $m2, $m2, $m4\nadd $m4, $m4, $m1\nput $DBG_DATA, $m4",
            ),
            _ => {
                let iterations = self.rng.u32(2..20);
                let step = ("nop", "f32sisoamp $a2:3, $a0, $a2:3, TAMP_F32_E4_P0");
                self.repeat(iterations, &[step], "ld32 $a0, $m0, $mzero, 1");
            }
        }
    }

    /// Accesses at places that depend on data, and so differ from one launch to the next.
    fn scattered(&mut self) {
        let (iterations, mask) = (self.rng.u32(1..30), self.pick(&[7, 63, 255]));
        let [from, to] = if self.is_tame {
            [ARRAYS[0], ARRAYS[2]]
        } else {
            [(); 2].map(|()| self.pick(&ARRAYS))
        };
        self.line(format!(
            "add $m6, $m9, $m1\nsetzi $m5, {iterations}\n1: mul $m6, $m6, 1237\nshr $m3, $m6, 7"
        ));
        self.line(format!(
            "and $m3, $m3, {mask}\nadd $m4, $m3, {}\nld32 $m4, $m0, $mzero, $m4",
            from / 4
        ));
        if self.is_tame || self.rng.bool() {
            self.line("mul $m3, $m3, 7\nadd $m3, $m3, $m1");
        }
        self.line(format!(
            "add $m2, $m2, $m4\nadd $m3, $m3, {}\nstm32 $m2, $m0, $m3\nbrnzdec $m5, 1b",
            to / 4
        ));
    }

    /// A loop over shares of two arrays. The shares interleave or lie end to end, or nearly do.
    fn stream(&mut self) {
        let size = if self.is_supervisor { 4 } else { self.pick(&[4, 8]) };
        let most = self.pick(&[12, 70, 150]);
        let iterations = self.rng.i32(3..most);
        let miss = |this: &mut Writer| {
            if !this.is_tame && this.one_in(6) { this.pick(&[-1, 1]) } else { 0 }
        };
        let (share, stride) = match self.is_tame || self.rng.bool() {
            true => (1 + miss(self), 6 + miss(self)),
            false => (iterations + miss(self), 1),
        };
        let [from, to] = if self.is_tame {
            [ARRAYS[0], ARRAYS[1]]
        } else {
            [(); 2].map(|()| self.pick(&ARRAYS))
        };
        let to = to.wrapping_add_signed(size * miss(self) * self.pick(&[1, 6, 40]));
        self.line(format!(
            "mul $m3, $m1, {}\nadd $m4, $m3, {from}\nadd $m6, $m3, {to}",
            share * size
        ));
        if !self.is_tame && self.one_in(6) {
            // Another launch stores to another place.
            self.line("and $m3, $m9, 0x600\nadd $m6, $m6, $m3");
        }
        let (bits, input, output) = match size {
            _ if self.is_supervisor => (32, "$m7", "$m7"),
            4 => (32, "$a0", "$a2"),
            _ => (64, "$a0:1", "$a2:3"),
        };
        let load = format!("ld{bits}step {input}, $m0, $m4+=, {stride}");
        let store = format!("st{bits}step {output}, $m0, $m6+=, {stride}");
        if self.is_supervisor {
            return self.repeat(iterations as u32, &[(&load, ""), (&store, "")], "");
        }
        let work = match size {
            4 => self.pick(&[
                "not $a2, $a0",
                "f32add $a2, $a0, $a4",
                "f32div $a2, $a0, $a4",
                "f32max $a2, $a0, $a2",
            ]),
            _ => self.pick(&["not64 $a2:3, $a0:1", "f16v4mul $a2:3, $a0:1, $a4:5"]),
        };
        let start = "ld64 $a4:5, $m0, $mzero, 0";
        match self.rng.u8(..4) {
            // It reads one item beyond its share.
            0 => self.repeat(
                iterations as u32,
                &[(&load, work), (&store, "")],
                &format!("{start}\n{load}"),
            ),
            // It uses a word that another piece may change.
            1 if !self.is_tame => {
                let parameter = format!("ld32 $a4, $m0, $mzero, {}", self.common_word());
                self.repeat(
                    iterations as u32,
                    &[(&parameter, ""), (&load, ""), ("nop", work), (&store, "")],
                    start,
                );
            }
            _ => self.repeat(iterations as u32, &[(&load, ""), ("nop", work), (&store, "")], start),
        }
    }

    /// A loop of main and aux instructions, after some code.
    fn repeat(&mut self, iterations: u32, body: &[(&str, &str)], before: &str) {
        self.line(before);
        let is_rpt = !self.is_supervisor && self.rng.bool();
        if is_rpt {
            self.line(format!(".align 8\n{{ rpt {iterations}, {}; fnop }}", body.len() - 1));
        } else {
            self.line(format!("setzi $m5, {}\n1:", iterations - 1));
        }
        for &(main, aux) in body {
            match aux {
                "" if is_rpt => self.line(format!("{{ {main}; fnop }}")),
                "" => self.line(main),
                _ => self.line(format!("{{ {main}; {aux} }}")),
            }
        }
        if !is_rpt {
            self.line("brnzdec $m5, 1b");
        }
    }
}
