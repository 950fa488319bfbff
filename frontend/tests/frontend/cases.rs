//! Runs the files in `tests/cases`.
//!
//! `//--- name` starts a case, and a name that ends in `(ipu21)` chooses that architecture.
//! Comments state what is expected:
//!
//! - `// => A | B`: the next bundles of the program;
//! - `// bytes: 01 ff`: the next bytes of its image;
//! - `// text: T`: the next line out of the preprocessor;
//! - `// error: M | N`: an error on this line, whose report holds `M` and `N`. Each such line is
//!   tried with the others taken out.

use crate::code;
use ipujit_frontend::{Assembler, Diagnostic, Linked};
use ipujit_isa::Arch;
use libtest_mimic::Trial;
use std::path::Path;

const START: &str = "//--- ";
const ERROR: &str = "// error: ";

pub struct Case {
    file: String,
    name: String,
    /// Blank lines stand for the cases before it, so that line numbers are those of the file.
    pub source: String,
}

pub fn all() -> Vec<Case> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut cases = Vec::new();
    for path in paths {
        let file = path.file_name().unwrap().display().to_string();
        let text = std::fs::read_to_string(&path).unwrap();
        for (start, _) in text.match_indices(START) {
            let body = text[start + START.len()..].split(START).next().unwrap();
            let (name, source) = body.split_once('\n').unwrap();
            let source = "\n".repeat(text[..start].lines().count() + 1) + source;
            cases.push(Case { file: file.clone(), name: name.into(), source });
        }
    }
    cases
}

pub fn trials() -> Vec<Trial> {
    let trial = |case: Case| {
        Trial::test(format!("{}: {}", case.file, case.name), move || {
            if case.source.contains(ERROR) {
                case.check_errors()
            } else {
                case.check_output()
            }
            Ok(())
        })
    };
    all().into_iter().map(trial).collect()
}

/// Assembles, and then walks from every global symbol that is code.
pub fn link_and_walk(assembler: &Assembler) -> Result<Linked, Diagnostic> {
    let Linked { program, debug } = assembler.assemble()?;
    for symbol in program.symbols() {
        if symbol.global && program.fetch(symbol.address).is_some() {
            debug.reach(&program, symbol.address)?;
        }
    }
    Ok(Linked { program, debug })
}

impl Case {
    fn assembler(&self, source: &str) -> Assembler {
        let arch = if self.name.ends_with("(ipu21)") { Arch::Ipu21 } else { Arch::Ipu2 };
        Assembler::new().arch(arch).text(&self.file, source)
    }

    fn expected(&self, marker: &str) -> Vec<&str> {
        self.source.lines().filter_map(|line| Some(line.split_once(marker)?.1)).collect()
    }

    fn check_output(&self) {
        let assembler = self.assembler(&self.source);
        let text = self.expected("// text: ");
        if !text.is_empty() {
            let output = assembler.preprocess().unwrap();
            let lines = output.lines().map(str::trim).filter(|line| !line.is_empty());
            return assert_eq!(lines.collect::<Vec<_>>(), text);
        }
        let program = link_and_walk(&assembler).unwrap().program;
        match crate::through_objects(&assembler) {
            Ok(objects) => assert_eq!(code(&objects.assemble().unwrap().program), code(&program)),
            Err(error) => assert!(error.message().starts_with("an object file"), "{error}"),
        }
        let bundles: Vec<_> =
            self.expected("// => ").iter().flat_map(|it| it.split(" | ")).collect();
        let bytes = self.expected("// bytes: ").join(" ");
        assert!(!bundles.is_empty() || !bytes.is_empty(), "the case expects nothing");
        assert_eq!(code(&program), bundles);
        if !bytes.is_empty() {
            let image: Vec<_> =
                crate::data(&program).iter().map(|byte| format!("{byte:02x}")).collect();
            assert_eq!(image.join(" "), bytes);
        }
    }

    fn check_errors(&self) {
        let lines: Vec<_> = self.source.lines().collect();
        for (index, line) in lines.iter().enumerate() {
            let Some((statement, expected)) = line.split_once(ERROR) else { continue };
            // The report quotes the line, so the comment must not be there to match itself.
            let mut kept: Vec<_> =
                lines.iter().map(|&line| if line.contains(ERROR) { "" } else { line }).collect();
            kept[index] = statement;
            let Err(error) = link_and_walk(&self.assembler(&kept.join("\n"))) else {
                panic!("{}:{} was accepted: {line}", self.file, index + 1);
            };
            let place = (Some(&*self.file), Some(index as u32 + 1));
            assert_eq!((error.file(), error.line()), place, "{error}");
            for part in expected.split(" | ") {
                assert!(error.to_string().contains(part), "expected `{part}` in:\n{error}");
            }
        }
    }
}
