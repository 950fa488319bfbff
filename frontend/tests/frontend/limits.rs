//! Source that would take without end is refused, and source just inside a limit is not.

use crate::{refused, sources};
use ipujit_frontend::limits::*;
use ipujit_isa::Program;
use ipujit_isa::memory_map::{BANK, BASE, INTERLEAVED, SIZE};

trials![
    includes,
    preprocessor_macros,
    assembler_macros,
    expressions,
    sizes,
    text_that_doubles_itself,
    empty_loops_are_not_free,
];

/// Asserts that the source made for `limit` assembles, and that the one for one more does not.
#[track_caller]
fn stops_after(limit: usize, source: impl Fn(usize) -> String, message: &str) {
    sources(&[&source(limit)]).assemble().unwrap();
    refused(sources(&[&source(limit + 1)]), message);
}

fn includes() {
    for directive in ["#include", ".include"] {
        let include = |name: usize| format!("{directive} \"{name}\"");
        let error = refused(sources(&[&include(1)]).header("1", include(1)), "nest");
        assert!(error.to_string().lines().count() < 60, "{error}");
        let chain = |depth: usize| {
            let start = sources(&[&include(1)]).header(depth.to_string(), "nop");
            (1..depth).fold(start, |all, n| all.header(n.to_string(), include(n + 1)))
        };
        chain(INCLUDE_DEPTH).assemble().unwrap();
        refused(chain(INCLUDE_DEPTH + 1), "includes nest more than");
    }
    let slice = |size| sources(&[".incbin \"big\", 0, 1"]).header("big", "x".repeat(size));
    slice(FILE_BYTES).assemble().unwrap();
    refused(slice(FILE_BYTES + 1), "larger than");
}

fn preprocessor_macros() {
    let chain = |depth: usize| {
        let links: String = (1..depth).map(|n| format!("#define M{n} M{}\n", n + 1)).collect();
        format!("{links}#define M{depth} nop\nM1")
    };
    stops_after(MACRO_DEPTH, chain, "macros nest more than");
    let calls = format!("#define F(x) x\n{}{}", "F(".repeat(2000), ")".repeat(2000));
    refused(sources(&[&calls]), "macros nest more than");
    let parameters = |count| {
        let names: Vec<_> = (0..count).map(|n| format!("p{n}")).collect();
        names.join(",")
    };
    stops_after(MACRO_PARAMETERS, |n| format!("#define F({})", parameters(n)), "at most");
    stops_after(MACRO_PARAMETERS, |n| format!(".macro F {}\n.endm", parameters(n)), "at most");
}

fn assembler_macros() {
    // The deepest expression inside the deepest macro is the most stack that assembly can take.
    let deepest = format!("{}1{}", "(".repeat(EXPRESSION_DEPTH), ")".repeat(EXPRESSION_DEPTH));
    let recursion = |depth| {
        format!(".macro down n\n.if {deepest} < \\n\ndown \\n-1\n.endif\n.endm\ndown {depth}")
    };
    stops_after(MACRO_DEPTH, recursion, "macros nest more than");
    let repeat = |count| format!(".rept {count}\n.endr");
    stops_after(REPEAT_COUNT as usize, repeat, "the count of `.rept`");
}

fn expressions() {
    for (open, close) in [("(", ")"), ("-", "")] {
        let nest = |depth| format!("{}1{}", open.repeat(depth), close.repeat(depth));
        stops_after(EXPRESSION_DEPTH, |n| format!(".long {}", nest(n)), "nests more than");
        stops_after(EXPRESSION_DEPTH, |n| format!("#if {}\n#endif", nest(n)), "nests more than");
    }
    refused(sources(&[&format!("#if {}0", "0 ? 0 : ".repeat(5000))]), "nests more than");
    let sum = |terms| format!(".quad 0{}\nlater:", " | later".repeat(terms));
    sources(&[&sum(EXPRESSION_TERMS / 2 - 1)]).assemble().unwrap();
    refused(sources(&[&sum(20_000)]), "terms");
    let wide = "x = later & 0\n.rept 6\nx = x | x\n.endr\n.rept 20000\n.byte x\n.endr\nlater:";
    refused(sources(&[wide]), "refers to addresses over");
    refused(sources(&["x = later\n.rept 60\nx = x * x\n.endr\n.quad x\nlater:"]), "terms");
}

fn sizes() {
    let most = Program::MAX_SIZE as usize;
    let data = |bytes| sources(&[&format!(".space {bytes}")]);
    data(most).bank_conflicts(false).assemble().unwrap();
    refused(data(most + 1).bank_conflicts(false), "outgrows");
    // The code and the stacks have a bank each.
    stops_after(
        (SIZE - 2 * BANK) as usize,
        |bytes| format!("nop\n.data\n.space {bytes}"),
        "fit a tile",
    );
    let far = |bytes| format!(".space {}\nnop", 4 * bytes);
    let words = (INTERLEAVED - BASE) as usize / 4;
    stops_after(words - 1, far, "outgrows the 212992 bytes that an IPU can execute");
    sources(&[&far(words)]).bank_conflicts(false).assemble().unwrap();
    for huge in [".space 1 << 62", ".fill 1 << 62, 8", ".org 1 << 40", ".comm a, 1 << 40"] {
        refused(sources(&[huge]), "outgrows");
    }
    refused(
        sources(&[".space 350000", ".space 350000"]),
        "the program and its stacks take 732768 bytes",
    );
    let sections =
        ".macro more\n.section .data.\\@\n.space 150000\n.endm\n.rept 100000\nmore\n.endr";
    refused(sources(&[sections]), "MiB of code and data");
    refused(sources(&[".rept 1 << 20\n1:1:\n.endr"]), "symbols, sections and expressions");
    refused(sources(&[&" ".repeat(FILE_BYTES + 1)]), "is larger than");
}

fn text_that_doubles_itself() {
    let long = "x".repeat(4000);
    let doubling: String = (0..60).map(|n| format!("#define M{n} M{0} M{0}\n", n + 1)).collect();
    let sources_that_double = [
        format!("{doubling}#define M60 {long}\nM0"),
        format!(".macro grow text\ngrow \\text\\text\n.endm\ngrow {long}"),
    ];
    for source in sources_that_double {
        refused(sources(&[&source]), "expands to more than");
    }
    for directive in ["#include", ".include"] {
        let twice = |n: usize| format!("{directive} \"{}\"\n", n + 1).repeat(2);
        let start = sources(&[&twice(0)]).header("60", "");
        let all = (1..60).fold(start, |all, n| all.header(n.to_string(), twice(n)));
        refused(all, "expands to more");
    }
}

fn empty_loops_are_not_free() {
    refused(sources(&[".rept 1 << 20\n.rept 1 << 20\n.endr\n.endr"]), "expands to more than");
}
