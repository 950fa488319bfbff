//! Loops about as long as a function can be, compiled on a small stack, and how compiled code grows.

use ipujit::Stop;
use ipujit::machine::{CpuLevel, VertexKind};
use ipujit_tests::case;
use libtest_mimic::{Failed, Trial};

/// Half of what Rust gives a thread. An optimised build needs far less.
const STACK: usize = 1 << 20;

/// A name, some lines, and how many times one iteration repeats them.
const BODIES: &[(&str, &str, usize)] = &[
    ("shifts", "shl $m3, $m3, 1\nor $m3, $m3, $m4\n", 950),
    ("sums", "add $m5, $m5, $m3\nand $m3, $m5, $m4\n", 950),
    ("chain", "mul $m2, $m2, $m2\n", 1900),
    ("floats", "f32mul $a0, $a0, $a0\nf32add $a0, $a0, $a1\n", 950),
    ("stored-chain", ".rept 29\nmul $m2, $m2, $m2\n.endr\nst32step $m2, $mzero, $m1+=, 1\n", 60),
    ("random-chain", "urand32 $a2\nf32add $a0, $a0, $a2\n", 250),
    ("streams", "ld32step $m2, $mzero, $m0+=, 1\nst32step $m2, $mzero, $m1+=, 1\n", 950),
    ("spills", "st32 $m2, $mworker_base, $mzero, 0\nld32 $m2, $mworker_base, $mzero, 0\n", 950),
    ("negations", ".rept 1900\ncmpeq $m2, $m2, 0\n.endr\nbrz $m2, 9f\n", 1),
    ("branches", "brz $m2, 2f\nadd $m3, $m3, 1\n2: shr $m2, $m2, 1\n", 600),
    ("exits", "add $m3, $m3, 1\nbrz $m3, 9f\n", 950),
];

pub fn trials() -> Vec<Trial> {
    let trial = |&(name, lines, times): &(&str, &str, usize)| {
        let source = format!(
            "// run: budget=200000\nmain: setzi $m0, 0x90000\nsetzi $m1, 0xB0000\nsetzi $m6, 20\n\
             1: mov $m7, $m2\nld32step $m2, $mzero, $m0+=, 1\nld32 $a0, $m0, $mzero, 0\n\
             .rept {times}\n{lines}.endr\n\
             st32step $m7, $mzero, $m1+=, 1\nst32step $a0, $mzero, $m1+=, 1\nbrnzdec $m6, 1b\n\
             9: exitz $mzero\n"
        );
        Trial::test(format!("sizes/{name}"), move || {
            let run = move || case::run(&source, CpuLevel::Avx512);
            let outcome = std::thread::Builder::new().stack_size(STACK).spawn(run)?.join();
            let outcome = outcome.expect("it does not panic").map_err(|why| format!("{why:?}"))?;
            assert_eq!(outcome.stop, Stop::Exit(true));
            Ok(())
        })
    };
    let growth = SHAPES.iter().map(|&(name, source)| {
        Trial::test(format!("sizes/growth/{name}"), move || grows_linearly(source))
    });
    BODIES.iter().map(trial).chain(growth).collect()
}

/// The code that follows `main`, for a count.
type Shape = fn(usize) -> String;

const SHAPES: &[(&str, Shape)] = &[
    ("paced-loop", |count| {
        "ldst64pace $a0:1, $a0:1, $m0:1+=, $m4, 5\n".repeat(count) + "brnzdec $m2, main\n"
    }),
    ("jump-table", |count| {
        let cases: String =
            (0..count).map(|case| format!("c{case}: mul $m2, $m2, $m3\n")).collect();
        let table: String = (0..count).map(|case| format!(".int c{case}\n")).collect();
        format!("setzi $m1, t\nld32 $m1, $m1, $m0\nbr $m1\n{cases}.data\nt:\n{table}.text\n")
    }),
    ("calls", |count| "call $lr, f\n".repeat(count) + "exitz $mzero\nf: add $m0, $m0, 1\nbr $lr\n"),
];

/// However many ways lead into some code, it is compiled only a few times over.
fn grows_linearly(source: Shape) -> Result<(), Failed> {
    let functions = |count| -> Result<usize, Failed> {
        let source = format!("main:\n{}exitz $mzero\n", source(count));
        let tile = case::launch(&source, CpuLevel::Baseline).map_err(|why| format!("{why:?}"))?;
        let (module, entry) = (tile.module(), tile.pc().ok_or("nothing was launched")?);
        assert!(module.compile(entry, VertexKind::Vertex)?.interpreted.is_empty());
        Ok(module.compiled_functions())
    };
    for count in [100, 1500] {
        let found = functions(count)?;
        assert!(found <= 10, "{found} functions for a count of {count}");
    }
    Ok(())
}
