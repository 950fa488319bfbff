//! The codelets in `tests/faulty`. Each is wrong with `-DFAULTY`, and right without.
//!
//! A comment `// error: TEXT` or `// note: TEXT` expects that message at its line, and there may be
//! no other errors. `// says: TEXT` expects the text anywhere, and `// args:` adds options.

use crate::{Folder, assert_has};
use ipujit::array::f16;
use libtest_mimic::Trial;
use std::path::{Path, PathBuf};

pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/faulty")
}

pub fn trials() -> Vec<Trial> {
    let files = folder().read_dir().unwrap().map(|file| file.unwrap().file_name());
    let names = files.filter_map(|name| Some(name.to_str()?.strip_suffix(".S")?.to_owned()));
    let trial = |name: String| {
        Trial::test(format!("faulty::{name}"), move || {
            only_the_faulty_twin_is_caught(&Folder::new(), &name);
            Ok(())
        })
    };
    names.map(trial).collect()
}

fn comments<'a>(source: &'a str, kind: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    let text =
        move |line: &'a str| line.split_once("// ")?.1.strip_prefix(kind)?.strip_prefix(": ");
    (1..).zip(source.lines()).filter_map(move |(number, line)| Some((number, text(line)?)))
}

/// Copies a codelet and its data to a folder, and gives the arguments that run it.
pub fn install(to: &Folder, name: &str) -> String {
    let source = std::fs::read_to_string(folder().join(format!("{name}.S"))).unwrap();
    // The comments must not pass for messages when a report quotes their lines.
    let code: Vec<_> = source.lines().map(|line| line.split("//").next().unwrap()).collect();
    to.write("v.S", &code.join("\n"));
    std::fs::copy(folder().join("classes.cpp"), to.path("v.cpp")).unwrap();
    to.save("floats.npy", &[1.0f32, 0.0]);
    to.save("halves.npy", &[1.0, 2.0, 3.0].map(f16::from_f32));
    let args: Vec<_> = comments(&source, "args").map(|(_, args)| args).collect();
    let data = if source.contains("__runCodelet_Halves") { "halves" } else { "floats" };
    format!("v.S --vertex v.cpp --entry __runCodelet_ --in in={data}.npy {}", args.join(" "))
}

fn only_the_faulty_twin_is_caught(to: &Folder, name: &str) {
    let args = install(to, name);
    let quiet = to.run(0, &format!("run {args} --sanitize"));
    assert_eq!(quiet.err, "the sanitizer found nothing\n");
    assert_eq!(quiet.out, to.run(0, &format!("run {args}")).out);

    let source = std::fs::read_to_string(folder().join(format!("{name}.S"))).unwrap();
    let report = to.run(1, &format!("run {args} --sanitize -DFAULTY --out out=y.npy")).err;
    let words = report.split_whitespace().collect::<Vec<_>>().join(" ");
    for kind in ["error", "note"] {
        for (line, text) in comments(&source, kind) {
            assert_has(&words, &format!("{kind}: {text} --> v.S:{line}:"));
        }
    }
    comments(&source, "says").for_each(|(_, text)| assert_has(&report, text));
    assert_eq!(report.matches("error: ").count(), source.matches("error: ").count(), "{report}");
    assert!(!to.path("y.npy").exists());
}
