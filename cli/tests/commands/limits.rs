//! Input that would take without end is refused, with 1 GB of address space.

use crate::{Folder, assert_has};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![
        source_that_grows_without_end_is_refused,
        each_kind_of_endless_loop_meets_the_budget,
        an_endless_loop_meets_the_default_budget,
        a_header_that_lies_about_its_size_is_refused,
    ]
}

/// Runs a command line under the cap. It must end with one short message that holds these parts.
#[track_caller]
fn refused(folder: &Folder, line: &str, parts: &[&str]) {
    let printed = folder.expect(1, folder.limited("-v 1000000", line));
    parts.iter().for_each(|part| assert_has(&printed.err, part));
    assert_eq!((printed.out.as_str(), printed.err.matches("error: ").count()), ("", 1));
    assert!(printed.err.len() < 2000, "{}", printed.err);
}

fn source_that_grows_without_end_is_refused(folder: &Folder) {
    let long = "x".repeat(4000);
    let doubling: String = (0..60).map(|n| format!("#define M{n} M{0} M{0}\n", n + 1)).collect();
    let doubling = format!("{doubling}#define M60 {long}\nM0");
    for (source, message) in [("#include \"a\"", "includes nest"), (&doubling, "expands to more")] {
        folder.write("a", source);
        refused(folder, "check a", &[message, "a:"]);
        refused(folder, "list scale.S --vertex a", &[message, "a:"]);
    }
    // Tokens take far more memory than their text.
    folder.write("a", &format!("#define M {}\n{}", ";".repeat(100_000), "M\n".repeat(200)));
    refused(folder, "list scale.S --vertex a", &["more than 1048576 tokens", "a:12:"]);
    for (source, message) in [
        (".macro grow text\ngrow \\text\\text\n.endm\ngrow x", "expands to more"),
        (".macro again\nagain\nagain\n.endm\nagain", "macros nest"),
        (".space 1 << 40", "outgrows"),
        (".rept 1 << 40\nnop\n.endr", "the count of `.rept`"),
    ] {
        folder.write("a", source);
        refused(folder, "check a", &[message, "a:"]);
    }
}

fn each_kind_of_endless_loop_meets_the_budget(folder: &Folder) {
    for entry in ["Plain", "Storing", "Waiting --set flag=0", "Jumping", "Launching"] {
        for engine in ["jit", "interp", "verify"] {
            let options = format!("--entry {entry} --engine {engine} --budget 100000");
            let line = format!("run endless.S --vertex endless.cpp {options}");
            refused(folder, &line, &["budget ran out", "after 100000 instructions", "endless.S:"]);
        }
    }
}

fn an_endless_loop_meets_the_default_budget(folder: &Folder) {
    let spent = "after 2000000000 instructions";
    refused(folder, "run endless.S --vertex endless.cpp --entry Storing", &[spent]);
    let stated = format!("default: {},", ipujit::vertex::DEFAULT_BUDGET);
    assert_has(&folder.run(0, "run --help").out, &stated);
}

fn a_header_that_lies_about_its_size_is_refused(folder: &Folder) {
    let npy = |length: Option<u32>, shape: &str| {
        let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}\n");
        let length = length.unwrap_or(header.len() as u32).to_le_bytes();
        [b"\x93NUMPY\x02\0", &length[..], header.as_bytes(), &[0; 8]].concat()
    };
    for (bytes, message) in [
        (npy(None, "(1000,)"), "4000 bytes, but the file ends after 8"),
        (npy(None, "(1,)"), "the file holds more"),
        (npy(None, "(1000000000000,)"), "4000000000000 bytes"),
        (npy(None, "(1099511627776, 1099511627776)"), "more elements than any file holds"),
        (npy(Some(u32::MAX), "(2,)"), "header claims 4294967295 bytes"),
    ] {
        for fortran_order in ["False", "True "] {
            let mut bytes = bytes.clone();
            let at = bytes.windows(5).position(|word| word == b"False").unwrap();
            bytes[at..at + 5].copy_from_slice(fortran_order.as_bytes());
            std::fs::write(folder.path("x.npy"), bytes).unwrap();
            for line in [
                "run scale.S --vertex scale.cpp --entry Scale --set factor=1 --in in=x.npy",
                "run --entry Max<float> --in a=x.npy --in b=x.npy",
                "run --entry Max<float> --in a=x.npy --in b=x.npy --out out=y.npy",
                "cast x.npy y.npy --format 1-4-3",
            ] {
                refused(folder, line, &["x.npy", message]);
                assert!(!folder.path("y.npy").exists());
            }
        }
    }
}
