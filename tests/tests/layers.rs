//! The shape of the source: the order of dependencies between folders, and the size of each crate.
//!
//! Cargo keeps the order between crates. Within one, this reads the paths that each file names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// The modules of a crate that has folders, each of which may use only those before it.
const LAYERS: [(&str, &[&str]); 4] = [
    ("lowering", &["ir", "unit", "fold", "lift", "passes", "clif"]),
    ("jit/simd", &["scalar", "fused", "body", "streams", "schedule", "scheduler", "text"]),
    ("jit/engine", &["containment", "memory", "vector", "native", "tiers", "cache", "dispatch"]),
    ("jit", &["error", "program", "machine", "array", "vertex", "tools", "run", "library"]),
];

/// The crates that make up the product.
const CRATES: [&str; 13] = [
    "host",
    "isa",
    "frontend",
    "tile",
    "lowering",
    "jit",
    "jit/engine",
    "jit/kernels",
    "jit/simd",
    "jit/vertex",
    "cli",
    "bindings/c",
    "bindings/python",
];

/// The text of each Rust file in a crate, by its path from `src`.
fn files(name: &str) -> BTreeMap<PathBuf, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src");
    let (mut files, mut work) = (BTreeMap::new(), vec![root.clone()]);
    while let Some(path) = work.pop() {
        if path.is_dir() {
            work.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = std::fs::read_to_string(&path).unwrap();
            files.insert(path.strip_prefix(&root).unwrap().to_owned(), text);
        }
    }
    files
}

/// A file without its comments and its tests, which may name anything.
fn code(path: &Path, text: &str) -> String {
    if path.to_string_lossy().ends_with("tests.rs") {
        return String::new();
    }
    let lines = text.lines().take_while(|line| !line.ends_with("mod tests {"));
    lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or("")
}

/// The first name of the path that starts some text, or of each path in a group in braces.
fn heads(text: &str) -> Vec<&str> {
    if !text.starts_with('{') {
        return vec![first_word(text)];
    }
    let (mut heads, mut depth) = (Vec::new(), 0);
    for (at, character) in text.char_indices() {
        match character {
            '{' => depth += 1,
            '}' if depth == 1 => break,
            '}' => depth -= 1,
            _ => {}
        }
        if depth == 1 && matches!(character, '{' | ',') {
            heads.push(first_word(&text[at + 1..]));
        }
    }
    heads
}

/// The names that follow each occurrence of a prefix.
fn named_after<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    code.split(prefix).skip(1).flat_map(heads).collect()
}

/// The names at the root of the crate that a file uses.
fn roots<'a>(path: &Path, code: &'a str) -> Vec<&'a str> {
    let depth = path.components().count() - usize::from(path.ends_with("mod.rs"));
    [named_after(code, "crate::"), named_after(code, &"super::".repeat(depth))].concat()
}

/// Each use that runs against the order, and each folder that has no place in it.
fn breaches(files: &BTreeMap<PathBuf, String>, order: &[&str]) -> BTreeSet<String> {
    let root = &files[Path::new("lib.rs")];
    let mut breaches = BTreeSet::new();
    for (path, text) in files {
        let top = Path::new(path.iter().next().unwrap());
        let Some(own) = order.iter().position(|layer| top.file_stem().unwrap() == *layer) else {
            if top != path {
                breaches.insert(format!("{} is not in the order", top.display()));
            }
            continue;
        };
        let code = code(path, text);
        for name in roots(path, &code) {
            let later = &order[own + 1..];
            let is_exported =
                |layer: &str| named_after(root, &format!("use {layer}::")).contains(&name);
            if let Some(layer) = later.iter().find(|&&layer| layer == name || is_exported(layer)) {
                breaches.insert(format!("{} uses {layer}", path.display()));
            }
        }
    }
    breaches
}

#[test]
fn each_folder_uses_only_those_before_it() {
    for (name, order) in LAYERS {
        assert_eq!(breaches(&files(name), order), BTreeSet::new(), "in {name}/src");
    }
}

#[test]
fn each_way_of_naming_a_later_folder_is_seen() {
    let files = [
        ("lib.rs", "pub use high::{Far, Tall};\npub use low::Near;"),
        ("high/mod.rs", "use crate::{Near, low};"),
        ("low/mod.rs", "use super::high::Tall;"),
        ("low/path.rs", "fn f() { crate::high::g() }"),
        ("low/exported.rs", "use crate::{\n    low::{a, b},\n    Tall,\n};"),
        ("low/relative.rs", "use super::super::Far;"),
        ("low/sound.rs", "// crate::high\nuse super::high;\nuse crate::low::{high, Tall};"),
        ("stray/mod.rs", ""),
    ];
    let files = files.map(|(path, text)| (path.into(), text.into())).into();
    let expected = [
        "low/exported.rs uses high",
        "low/mod.rs uses high",
        "low/path.rs uses high",
        "low/relative.rs uses high",
        "stray is not in the order",
    ];
    assert_eq!(Vec::from_iter(breaches(&files, &["low", "high"])), expected);
}

#[test]
fn no_crate_has_over_a_quarter_of_the_source() {
    let lines = |name| files(name).values().map(|text| text.lines().count()).sum::<usize>();
    let sizes = CRATES.map(|name| (name, lines(name)));
    let total: usize = sizes.iter().map(|(_, size)| size).sum();
    assert!(sizes.iter().all(|(_, size)| 4 * size <= total), "of {total} lines: {sizes:?}");
}
