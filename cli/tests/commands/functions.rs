//! Plain functions, and several entries in one command.

use crate::{Folder, Printed, assert_has, trials};
use ipujit::array::f16;
use libtest_mimic::Trial;

const DOT: &str = "float dot(const float *a, const float *b, unsigned n)";
const LOAD: &str = "void load_weights(const half *matrix)";
const MULTIPLY: &str = "void multiply(const half *x, float *y)";

pub fn trials() -> Vec<Trial> {
    trials![
        arguments_and_results_follow_the_convention,
        every_tool_takes_a_function,
        a_function_may_name_its_registers,
        bad_calls_are_refused,
        the_sanitizer_knows_the_convention,
        a_result_that_depends_on_an_over_read_is_refused,
        weights_last_from_one_entry_to_the_next,
        an_entry_may_use_what_an_earlier_one_left,
        random_streams_go_on_from_entry_to_entry,
        classes_come_from_several_files_or_a_folder,
    ]
}

impl Folder {
    /// Runs a command line in which each `{}` is an `--entry` with the next of these names.
    #[track_caller]
    fn call(&self, status: i32, line: &str, entries: &[&str]) -> Printed {
        let (mut command, mut entries) = (self.command(""), entries.iter());
        for word in line.split_whitespace() {
            match word {
                "{}" => command.args(["--entry", entries.next().unwrap()]),
                _ => command.arg(word),
            };
        }
        self.expect(status, command)
    }

    /// Saves a file in which `f` is a worker's function that starts on line 1.
    fn function(&self, body: &str) {
        self.write("f.S", &format!("f: {body}\n"));
    }
}

fn halves(numbers: impl IntoIterator<Item = i16>) -> Vec<f16> {
    numbers.into_iter().map(|number| f16::from_f32(number.into())).collect()
}

fn arguments_and_results_follow_the_convention(folder: &Folder) {
    folder.save("a.npy", &[1f32, 2.0, 3.0]);
    folder.save("h.npy", halves([1, 2, 3, 4]));
    for (entry, bindings, expected) in [
        (DOT, "--in a=a.npy --in b=a.npy --set n=3", "return = 14.0\n"),
        (
            "int weigh(int a, int b, int c, int d, short e, inout int *total)",
            "--set a=1 --set b=2 --set c=3 --set d=4 --set e=-5 --set total=1000",
            "return = -31\ntotal = 969\n",
        ),
        (
            "half4 scale(half factor, half4 x)",
            "--set factor=1.5 --in x=h.npy",
            "return = [1.5, 3.0, 4.5, 6.0]\n",
        ),
        (
            "workers void number(unsigned *out, unsigned first)",
            "--shape out=6 --set first=10",
            "out = [10, 11, 12, 13, 14, 15]\n",
        ),
        (
            "(unsigned sum, int difference) both(unsigned a, unsigned b)",
            "--set a=3 --set b=5",
            "sum = 8\ndifference = -2\n",
        ),
    ] {
        for way in ["--engine verify", "--sanitize"] {
            let line = format!("run functions.S {{}} {bindings} {way}");
            assert_eq!(folder.call(0, &line, &[entry]).out, expected, "{entry} {way}");
        }
    }
}

fn every_tool_takes_a_function(folder: &Folder) {
    folder.save("a.npy", &[1f32, 2.0, 3.0]);
    let call = |command: &str| {
        let line = format!("{command} functions.S {{}} --in a=a.npy --in b=a.npy --set n=3");
        folder.call(0, &line, &[DOT]).out
    };
    assert_eq!(call("run --out return=r.npy"), "");
    assert_eq!(folder.load::<f32>("r.npy"), [[14.0]]);
    assert_has(&call("trace"), "$a0 = 14.0");
    assert_has(&call("profile"), "brnzdec $m2, .Lterm");
    assert_has(&call("bench --json"), "\"ipu_cycles\":");
    assert_has(&folder.call(0, "dump functions.S {} --stage asm", &[DOT]).out, "f32mul");
}

fn a_function_may_name_its_registers(folder: &Folder) {
    folder.function("sub $m7, $m5, $m0\n br $m6");
    let entry = "int @m7 f(int x @m5, int y) @m6";
    let printed = folder.call(0, "run f.S {} --set x=9 --set y=2 --sanitize", &[entry]);
    assert_eq!(printed.out, "return = 7\n");
}

fn bad_calls_are_refused(folder: &Folder) {
    folder.save("i.npy", &[1i32]);
    for (entry, bindings, expected) in [
        ("dot", "", "or give --entry a function's prototype"),
        ("void dto()", "", "there is no function `dto`; did you mean `dot`?"),
        (
            "float dot(float *)",
            "",
            "cannot call `float dot(float *)`: expected the argument's name",
        ),
        (DOT, "--set n=1", "`a` needs an array: const float *a"),
        (DOT, "--in a=i.npy --in b=i.npy --set n=1", "expected float32, as it is `const float *a`"),
        (DOT, "--set n=-1", "`n` is -1; expected an integer from 0"),
        ("void dot(int *a)", "--in a=i.npy", "declare it `const` or `inout`"),
        ("float both(float a)", "--set a=1", "the supervisor has no float registers"),
        ("void dot(int a, int b, int n)", "--set a=0 --set b=0 --set n=1", "worker 0 faulted"),
    ] {
        let line = format!("run functions.S {{}} {bindings}");
        assert_has(&folder.call(1, &line, &[entry]).err, expected);
    }
}

fn the_sanitizer_knows_the_convention(folder: &Folder) {
    for (body, entry, expected) in [
        ("add $m0, $m0, $m1\n br $lr", "int f(int x)", "`return` depends on a register, $m1,"),
        ("br $lr", "float f(int x)", "`return` depends on a register, $a0,"),
        ("ld32 $m0, $sp, 0\n br $lr", "int f(int x)", "`return` depends on memory"),
        ("zero $m7\n zero $a6\n br $lr", "void f(int x)", "returns without restoring $m7, $a6"),
        ("add $sp, $sp, -8\n br $lr", "void f(int x)", "returns without restoring $sp"),
        ("f32div $a0, $a0, $a0\n br $lr", "float f(float x)", "it reaches `return`"),
        (
            "add $sp, $sp, -1928\n st32 $m0, $sp, 0\n add $sp, $sp, 1928\n br $lr",
            "void f(int x)",
            "the stack of worker 0 has overflowed",
        ),
    ] {
        folder.function(body);
        assert_has(&folder.call(1, "run f.S {} --set x=0 --sanitize", &[entry]).err, expected);
    }
}

fn a_result_that_depends_on_an_over_read_is_refused(folder: &Folder) {
    folder.save("a.npy", &[1f32, 2.0, 3.0]);
    let printed = folder.call(1, "run functions.S {} --in a=a.npy --in b=a.npy --set n=4", &[DOT]);
    assert_has(&printed.err, "`return` depends on a load from outside");
    assert_has(&printed.err, "just past the end of `a`");
}

fn weights_last_from_one_entry_to_the_next(folder: &Folder) {
    let (weight, x) = (|at: i16| at * 7 % 5 - 2, |at: i16| at % 4 - 1);
    folder.save("w.npy", halves((0..128).map(weight)));
    folder.save("x.npy", halves((0..16).map(x)));
    let row = |row: i16| f32::from((0..16).map(|at| weight(16 * row + at) * x(at)).sum::<i16>());
    let expected: Vec<f32> = (0..8).map(row).collect();
    let call = |status, command: &str| {
        let steps = "{} --in matrix=w.npy {} --in x=x.npy --shape y=8 --out y=y.npy";
        folder.call(status, &format!("{command} functions.S {steps}"), &[LOAD, MULTIPLY])
    };
    for command in ["run", "run --engine verify", "run --sanitize", "trace", "profile", "bench"] {
        folder.write("y.npy", "");
        assert!(!call(0, command).out.contains("ld64putcs"), "{command}");
        assert_eq!(folder.load::<f32>("y.npy"), [&expected[..]], "{command}");
    }
    assert_has(&call(1, "run --sanitize -D ROWS=7").err, "`y[7]` depends on a weight");
}

fn an_entry_may_use_what_an_earlier_one_left(folder: &Folder) {
    folder.write(
        "keep.S",
        ".data\n kept: .int 0\n .text
         keep: setzi $m1, kept\n st32 $m0, $m1, 0\n br $lr
         fetch: setzi $m1, kept\n ld32 $m1, $m1, 0\n ld32 $m0, $m1, $mzero, $m0\n br $lr
         spoil: setzi $m1, kept\n ld32 $m1, $m1, 0\n st32 $m1, $m1, 0\n br $lr",
    );
    folder.save("t.npy", &[10i32, 20, 30]);
    let (keep, fetch) = ("void keep(const int *table)", "int fetch(int at)");
    let line = "run keep.S --in table=t.npy {} {} --set at=2 {} --set at=0";
    for way in ["", "--sanitize"] {
        let printed = folder.call(0, &format!("{line} {way}"), &[keep, fetch, fetch]);
        assert_eq!(printed.out, "return = 30\nreturn = 10\n");
    }
    let printed = folder.call(1, "run keep.S {} --in table=t.npy {} --set at=3", &[keep, fetch]);
    assert_has(&printed.err, "just past the end of `keep::table`");
    let printed = folder.call(1, "run keep.S {} --in table=t.npy {}", &[keep, "void spoil()"]);
    assert_has(&printed.err, "writes to the input `keep::table`");
    // Every name is checked before anything runs.
    let line = "run keep.S {} --in table=t.npy {} --set at=0 {} --out x=x.npy";
    assert_eq!(folder.call(1, line, &[keep, fetch, fetch]).out, "");
    for (last, wrong, expected) in [
        (fetch, "--set x=0", "no field `x`"),
        (fetch, "--in x=t.npy", "no field `x`"),
        (fetch, "--shape x=1", "no field `x`"),
        ("fetch", "", "--vertex"),
    ] {
        let first = "run keep.S {} --in table=t.npy {} --set at=0 --out return=r.npy {}";
        let printed = folder.call(1, &format!("{first} {wrong}"), &[keep, fetch, last]);
        assert_has(&printed.err, expected);
        assert!(!folder.path("r.npy").exists());
    }
}

fn random_streams_go_on_from_entry_to_entry(folder: &Folder) {
    folder.function("urand32 $a0\n atom $m0, $a0\n br $lr");
    let first = folder.call(0, "run f.S {} {} {}", &["unsigned f()"; 3]);
    let lines: Vec<&str> = first.out.lines().collect();
    assert!(lines[0] != lines[1] && lines[1] != lines[2], "{lines:?}");
    assert_eq!(first.err.matches("the seed was").count(), 1);
    let seed = first.err.split([' ', ';']).nth(3).unwrap();
    let again =
        folder.call(0, &format!("run f.S {{}} {{}} {{}} --seed {seed}"), &["unsigned f()"; 3]);
    assert_eq!(again.out, first.out);
}

fn classes_come_from_several_files_or_a_folder(folder: &Folder) {
    folder.save("x.npy", &[1f32, 2.0]);
    let steps = "--entry Scale --in in=x.npy --set factor=2 --out out=y.npy \
                 --entry Scale --in in=y.npy --set factor=5";
    for classes in ["--vertex .", "--vertex endless.cpp --vertex scale.cpp"] {
        assert_eq!(
            folder.run(0, &format!("run scale.S {classes} {steps}")).out,
            "out = [10.0, 20.0]\n"
        );
    }
    std::fs::create_dir(folder.path("empty")).unwrap();
    assert_has(&folder.run(1, "list scale.S --vertex empty").err, "empty: it holds no .cpp");
}
