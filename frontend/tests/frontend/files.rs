//! Sources as users save them, and as they lie in folders.

use crate::{code, refused, sources};
use ipujit_frontend::Assembler;
use tempfile::TempDir;

trials![
    a_file_as_users_save_it_equals_the_clean_one,
    what_is_no_kind_of_source_is_refused,
    includes_are_searched_in_order,
    a_missing_include_suggests_a_neighbour,
    a_folder_leaves_out_the_files_that_others_include,
    a_file_named_twice_is_assembled_once,
    a_portable_assembler_outlives_its_files,
    the_assembler_includes_source_and_bytes,
    an_error_in_an_included_file_names_both_places,
    line_numbers_are_those_of_each_file,
    defines_must_be_one_line_with_a_name,
    control_characters_do_not_reach_the_terminal,
];

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder
}

fn a_file_as_users_save_it_equals_the_clean_one() {
    let clean = "#define pair a0: \\\n 1\n/* one\n two */\nzero $pair // NOTE\nnop # NOTE\n";
    let variants: [Vec<u8>; 10] = [
        clean.into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.replace('\n', " \t\n").into(),
        format!("\u{feff}{clean}").into(),
        clean.replace(' ', "\t").into(),
        clean.replace(' ', "\u{a0}").into(),
        clean.trim_end().replace("zero", "ZERO").into(),
        clean.replace("NOTE", "naïve – l’été, it's 5\" µ").into(),
        clean.bytes().map(|byte| if byte == b'O' { 0xE9 } else { byte }).collect(),
    ];
    for bytes in variants {
        let folder = folder(&[("a.S", &bytes)]);
        let linked = Assembler::new().file(folder.path().join("a.S")).assemble().unwrap();
        assert_eq!(code(&linked.program), ["or64 $a0:1, $a14:15, $a14:15", "nop"]);
        assert_eq!(linked.debug.location(0x4C004).unwrap().line, 6);
    }
}

fn what_is_no_kind_of_source_is_refused() {
    let utf16: Vec<_> = "\u{feff}nop\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder = folder(&[
        ("a.o", b"\x7fELF\x01\x01\x01\0"),
        ("b.GP", b"anything"),
        ("c.S", &utf16),
        ("empty/notes.txt", b""),
    ]);
    let file = |name| Assembler::new().file(folder.path().join(name));
    refused(file("a.o"), "the file is damaged");
    refused(file("b.GP"), "is not a .gp file");
    let includer = Assembler::new().include_dir(folder.path()).text("a.S", "#include <a.o>");
    refused(includer, "is machine code, where text is needed");
    refused(file("c.S"), "save it as UTF-8");
    refused(file("absent.S"), "cannot read");
    refused(file("empty"), "holds no .S, .s, .o, .a or .gp file");
}

fn includes_are_searched_in_order() {
    let folder = folder(&[
        ("src/a.S", b"#include \"x.h\"\n#include <x.h>\n#include \"poplar/TileConstants.hpp\""),
        ("src/x.h", b"beside"),
        ("first/x.h", b"first"),
        ("second/x.h", b"second"),
        ("second/poplar/TileConstants.hpp", b"real"),
    ]);
    let path = |name| folder.path().join(name);
    let assembler = Assembler::new()
        .include_dir(path("first"))
        .include_dir(path("second"))
        .file(path("src/a.S"));
    assert_eq!(assembler.preprocess().unwrap(), "beside\nfirst\nreal\n");
    assert_eq!(assembler.header("x.h", "memory").preprocess().unwrap(), "beside\nmemory\nreal\n");
}

fn a_missing_include_suggests_a_neighbour() {
    let folder = folder(&[("a.S", b"#include \"comon.inc\""), ("common.inc", b"")]);
    refused(Assembler::new().file(folder.path().join("a.S")), "did you mean `common.inc`?");
}

fn a_folder_leaves_out_the_files_that_others_include() {
    let folder = folder(&[
        ("body.S", b"#ifndef N\n#error N is needed\n#endif\n.globl NAME\nNAME: setzi $m0, N"),
        ("constants.h.S", b".globl shared\nshared: nop"),
        (
            "one.S",
            b"#define N 1\n#define NAME one\n#include \"body.S\"\n#include \"constants.h.S\"",
        ),
        ("sub/two.s", b"#define N 2\n#define NAME two\n#include \"body.S\""),
        ("sub/readme.txt", b"not assembly"),
        (".hidden/old.S", b"not assembly"),
    ]);
    let linked = Assembler::new().file(folder.path()).assemble().unwrap();
    assert_eq!(code(&linked.program), ["setzi $m0, 1", "nop", "setzi $m0, 2"]);

    let file = |name| folder.path().join(name);
    let glob = ["body.S", "constants.h.S", "one.S"].map(file);
    let linked = glob.into_iter().fold(Assembler::new(), Assembler::file).assemble().unwrap();
    assert_eq!(code(&linked.program), ["setzi $m0, 1", "nop"]);
    refused(Assembler::new().file(file("body.S")), "N is needed");
}

fn a_file_named_twice_is_assembled_once() {
    let folder = folder(&[("sub/a.S", b".globl a\na: nop")]);
    let twice = Assembler::new().file(folder.path()).file(folder.path().join("sub/../sub/a.S"));
    assert_eq!(code(&twice.assemble().unwrap().program), ["nop"]);
}

fn defines_must_be_one_line_with_a_name() {
    let source = sources(&["setzi $m0, TWICE(N)"]);
    let linked = source.clone().define("N", "4").define("TWICE(x)", "2 * x").assemble().unwrap();
    assert_eq!(code(&linked.program), ["setzi $m0, 8"]);
    refused(source.clone().define("N", "1\nnop"), "must be one line");
    refused(source.clone().define("N", "1 \\"), "must be one line");
    refused(source.define("A B", "1"), "letters, digits");
}

fn control_characters_do_not_reach_the_terminal() {
    let assembler = sources(&["#define SAY .error \"\u{1b}[2J\"\nSAY // \u{1b}[31m"]);
    assert!(!refused(assembler, "[2J").to_string().contains('\u{1b}'));
}

fn a_portable_assembler_outlives_its_files() {
    let folder = folder(&[
        ("src/a.S", b"#include \"b.S\"\n#include \"../one/same.h\"\n#include <same.h>\n"),
        ("src/b.S", b"setzi $m0, 1\n"),
        ("src/deep/c.S", b"#include \"same.h\"\n"),
        ("src/deep/same.h", b"setzi $m0, 3\n"),
        ("one/same.h", b"#pragma once\nsetzi $m0, 2\n"),
    ]);
    let path = |name| folder.path().join(name);
    let assembler = Assembler::new().include_dir(path("one")).file(path("src"));
    let (before, portable) = (assembler.assemble().unwrap(), assembler.portable().unwrap());
    drop(folder);
    let after = portable.portable().unwrap().assemble().unwrap();
    assert_eq!(code(&after.program), ["setzi $m0, 1", "setzi $m0, 2", "setzi $m0, 3"]);
    assert_eq!(code(&after.program), code(&before.program));
    assert_eq!(after.debug.location(0x4C008), before.debug.location(0x4C008));
    refused(assembler, "cannot read");
}

fn the_assembler_includes_source_and_bytes() {
    let main = b".set N_, 1\n.macro take name\n.include \"\\name\\().s\"\n.endm\n\
        take a\n.if 0\n.include \"absent\"\n.endif\n.incbin \"all.bin\", 253\n";
    let part = b"#define N_ 8\n.byte N_ # one\n.ascii \"#\" // two\n\
        .incbin \"all.bin\", , 2\n.incbin \"all.bin\", 128, 1\n.incbin \"text\", 0, 99\n";
    let every_byte: Vec<u8> = (0..=255).collect();
    // The part comes first in the folder, and does not assemble alone.
    let part = [b".if N_\n", &part[..], b".endif\n"].concat();
    let folder = folder(&[("src/a.s", &part), ("src/main.S", main), ("lib/all.bin", &every_byte)]);
    let path = |name| folder.path().join(name);
    let assembler =
        Assembler::new().include_dir(path("lib")).header("text", "hi").file(path("src"));
    let expected = [1, b'#', 0, 1, 128, b'h', b'i', 253, 254, 255];
    let portable = assembler.portable().unwrap();
    assert_eq!(crate::data(&assembler.assemble().unwrap().program), expected);
    let skipping = sources(&[".incbin \"all.bin\", 257"]).include_dir(path("lib"));
    refused(skipping, "cannot skip 257 bytes of `all.bin`, which has 256");
    drop(folder);
    assert_eq!(crate::data(&portable.portable().unwrap().assemble().unwrap().program), expected);
}

fn an_error_in_an_included_file_names_both_places() {
    let assembler = sources(&["nop\n.include \"part\""]).header("part", "\n\nnopp");
    let error = refused(assembler, "a.S:2");
    assert_eq!((error.file(), error.line()), (Some("part"), Some(3)));
}

fn line_numbers_are_those_of_each_file() {
    let main = "#define HERE __LINE__\n#include \"x\\y.h\"\n/*\n*/ HERE \\\n\n__FILE__ __LINE__";
    let text = sources(&[main]).header("x\\y.h", "__FILE__ HERE").preprocess().unwrap();
    assert_eq!(text, "\"x\\\\y.h\" 1\n4\n\"a.S\" 6\n");
}
