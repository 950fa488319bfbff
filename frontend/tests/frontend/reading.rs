//! Objects, archives and linked images as sources.

use crate::makers::{
    archive, header, image, object, section_headers, section_of_type, stripped_image, with_lines,
};
use crate::{address, code, data, refused, sources, through_objects};
use ipujit_frontend::{Assembler, Linked};
use ipujit_isa::memory_map::{BASE, SCRATCH};
use ipujit_isa::{Arch, Role};
use object::{LittleEndian as LE, elf};

trials![
    objects_and_assembly_link_together,
    each_type_of_relocation_is_applied,
    a_value_that_does_not_fit_is_refused_at_its_disassembly,
    groups_weak_and_common_symbols_are_chosen_as_in_source,
    a_signed_operand_has_the_range_that_it_has_in_source,
    declared_roles_are_kept,
    roles_follow_from_the_instructions,
    the_supervisors_base_is_the_top_of_its_stack,
    a_routine_of_numbers_is_code_and_a_table_is_not,
    an_archive_gives_its_vertices_and_what_is_wanted,
    an_image_keeps_its_addresses,
    a_stripped_image_has_a_start,
    a_misplaced_image_is_refused,
    dwarf_gives_the_line_of_the_source,
    code_for_another_machine_is_refused,
    a_file_that_is_cut_short_is_refused,
    an_archive_that_has_lost_members_is_refused,
    tables_that_point_astray_are_refused,
    a_folder_without_assembly_stands_for_its_objects,
];

fn loaded(bytes: impl Into<Vec<u8>>) -> Assembler {
    Assembler::new().bytes("a.o", bytes)
}

/// The bytes of some code that needs no relocation.
fn words(source: &str) -> Vec<u8> {
    section_of_type(&mut object(source), elf::SHT_PROGBITS).into()
}

fn objects_and_assembly_link_together() {
    let first =
        ".globl f\nf: setzi $m0, table\ncall $lr, g\nbri memset\n.data\ntable: .long f, g + 4";
    let second = ".globl g\ng: bri f";
    let whole = sources(&[first, second]).assemble().unwrap().program;
    let Linked { program, debug } = loaded(object(first)).text("b.S", second).assemble().unwrap();
    assert!(program.image() == whole.image());
    assert!(whole.symbols().iter().all(|symbol| program.symbols().contains(symbol)));

    let line = debug.location(BASE + 4).unwrap();
    let words: Vec<_> = line.text.split_whitespace().collect();
    assert_eq!((line.file, &*words.join(" ")), ("a.o", "call $m10, g // f+0x4"));
    assert_eq!(debug.short_place(BASE + 4).unwrap(), "f+0x4");
    assert_eq!(debug.short_place(address(&program, "g")).unwrap(), "b.S:2");
    assert!(
        loaded(object(first))
            .preprocess()
            .unwrap()
            .contains("table:\n  .4byte f\n  .4byte g+0x4\n")
    );

    let Linked { program, debug } = loaded(object(first)).assemble().unwrap();
    let error = debug.reach(&program, BASE).unwrap_err().to_string();
    assert!(error.contains("undefined symbol `g`") && error.contains(".4byte g+0x4"), "{error}");
}

/// Eight bytes of ones, after a relocation of this type to this value.
fn relocated(kind: u8, value: u32) -> Assembler {
    let mut file = object(".data\n.quad X");
    section_of_type(&mut file, elf::SHT_RELA)[4] = kind;
    let data = section_headers(&mut file)[2].sh_offset.get(LE) as usize;
    file[data..][..8].fill(0xFF);
    loaded(file).text("b.S", format!(".globl X\nX = {value}"))
}

fn each_type_of_relocation_is_applied() {
    for (kind, value, expected) in [
        (0, 1, u64::MAX),
        (1, 0x12, 0xFFFF_FFFF_FFFF_FF12),
        (2, 0x1234, 0xFFFF_FFFF_FFFF_1234),
        (3, 0x1_2345, 0xFFFF_FFFF_FFF1_2345),
        (4, 0x1234_5678, 0xFFFF_FFFF_1234_5678),
        (5, 0x1234_5678, 0x1234_5678),
        (6, BASE + 4 * 0x1234, 0xFFFF_FFFF_FFFF_1234),
        (7, 4 * 0x1_2345, 0xFFFF_FFFF_FFFD_2345),
        (8, 4 * 0x1_2345, 0xFFFF_FFFF_FFF9_2345),
        (9, BASE + 4 * 0x1234, 0xFFFF_FFFF_FFF1_F234),
        (14, 8 * 0x1234, 0xFFFF_FFFF_FFFF_1234),
        (15, 16 * 0x1234, 0xFFFF_FFFF_FFFF_1234),
        (16, 32 * 0x1234, 0xFFFF_FFFF_FFFF_1234),
        (17, 0x1_2345, 0xFFFF_FFFF_FFE1_2345),
    ] {
        let program = relocated(kind, value).assemble().unwrap().program;
        assert_eq!(data(&program), expected.to_le_bytes(), "type {kind}");
    }
    refused(relocated(10, 0), "a relocation of the unknown type 10");
}

fn a_value_that_does_not_fit_is_refused_at_its_disassembly() {
    refused(relocated(1, 256), "must be from 0 to 255, and it is 256");
    refused(relocated(8, 6), "must be a multiple of 4, and it is 0x6");
    refused(relocated(9, BASE - 4), "must be from 311296 to 573436");
    let negative = ".globl N\nN = -1";
    refused(loaded(object("add $m0, $m0, N")).text("b.S", negative), "add $m0, $m0, N");
    let program = sources(&["add $m0, $m0, N", negative]).assemble().unwrap().program;
    assert_eq!(code(&program), ["add $m0, $m0, -1"]);
}

fn groups_weak_and_common_symbols_are_chosen_as_in_source() {
    let unit = |number| {
        format!(
            ".weak w, absent\nw: bri f\nsetzi $m0, absent\nsetzi $m1, c\n.comm c, {number}, 4
            .section .text.f,\"axG\",@progbits,group,comdat\n.globl f\nf: setzi $m0, {number}"
        )
    };
    let both = loaded(object(&unit(4))).bytes("b.o", object(&unit(16)));
    let program = both.assemble().unwrap().program;
    let call =
        ["bri 0x4c010", "setzi $m0, 0", &format!("setzi $m1, {:#x}", address(&program, "c"))];
    assert_eq!(code(&program), [&call[..], &["setzi $m0, 4"], &call].concat());
    assert_eq!((address(&program, "w"), program.end() - address(&program, "c")), (BASE, 16));

    let strong = object(".globl f\nf: nop");
    let error = refused(loaded(strong.clone()).bytes("b.o", strong), "two sources define `f`");
    assert_eq!(error.file(), Some("b.o"));
}

fn a_signed_operand_has_the_range_that_it_has_in_source() {
    for (line, greatest) in [
        ("mul $m0, $m1, K", 0x7FFF),
        ("cmpslt $m0, $m1, K", 0x7FFF),
        ("ld32step $m0, $m15, $m1+=, K", 0x7F),
        ("{ mul $m0, $m1, K; fnop }", 0x7FFF),
    ] {
        let linked = |value: i32| {
            through_objects(&sources(&[line, &format!(".globl K\nK = {value}")])).unwrap()
        };
        for value in [greatest, -1, -greatest - 1] {
            let direct = sources(&[&line.replace('K', &value.to_string())]).assemble().unwrap();
            assert_eq!(code(&linked(value).assemble().unwrap().program), code(&direct.program));
        }
        refused(linked(greatest + 1), &format!("to {greatest} here"));
        refused(linked(-greatest - 2), &format!("to {greatest} here"));
    }
}

fn declared_roles_are_kept() {
    let source = "
        .supervisor; boss: get $m0, 1; br $lr
        .worker; __runCodelet_Hand: br $lr
        .supervisor; again: br $lr";
    let program = loaded(object(source)).assemble().unwrap().program;
    let roles = ["boss", "__runCodelet_Hand", "again"].map(|it| program.symbol(it).unwrap().role);
    assert_eq!(roles, [Role::Supervisor, Role::Worker, Role::Supervisor]);
    assert_eq!(program.symbols().len(), 3);
}

/// An object that does not say whose its code is, as the vendor's do not.
fn without_roles(source: &str) -> Vec<u8> {
    let mut file = object(source);
    let names = section_of_type(&mut file, elf::SHT_STRTAB);
    names.iter_mut().filter(|byte| **byte == b'$').for_each(|byte| *byte = b'_');
    file
}

fn an_archive_that_has_lost_members_is_refused() {
    let member = object(".globl f\nf: br $lr");
    let start: u32 = 8 + 60 + 10;
    let index = [&1u32.to_be_bytes()[..], &start.to_be_bytes(), b"f\0"].concat();
    let file = archive(&[("", &index), ("f.o", &member)]);
    assert!(loaded(&file[..]).assemble().unwrap().program.symbol("f").is_some());
    for length in 9..start as usize + 70 {
        refused(loaded(&file[..length]), "the file is damaged");
    }
}

fn roles_follow_from_the_instructions() {
    let source = "
        .globl __runCodelet_Boss, __runCodelet_Lone, __runCodelet_Hand, plain
        .supervisor
        __runCodelet_Boss: brz $m6, _stackoverflow; setzi $m1, hand; runall $m1, $m0, 0; last: br $lr
        __runCodelet_Lone: brz $m6, _stackoverflow; br $lr
        .worker
        __runCodelet_Hand: nop
        hand: brz $m6, _stackoverflow; exitz $mzero
        plain: br $lr
        number: get $m0, $WSR; br $lr
        .supervisor
        flags: nop; put $FP_ICTL, $m0; br $lr";
    let program = loaded(without_roles(source)).assemble().unwrap().program;
    let roles = ["number", "flags"].map(|name| program.symbol(name).unwrap().role);
    assert_eq!(roles, [Role::Worker, Role::Supervisor]);
    let names =
        ["__runCodelet_Boss", "last", "__runCodelet_Lone", "__runCodelet_Hand", "hand", "plain"];
    let (boss, hand) = (Role::Supervisor, Role::Worker);
    assert_eq!(
        names.map(|name| program.symbol(name).unwrap().role),
        [boss, boss, boss, hand, hand, hand]
    );
}

fn the_supervisors_base_is_the_top_of_its_stack() {
    let Linked { program, debug } =
        loaded(object("setzi $m6, __supervisor_base")).assemble().unwrap();
    let top = program.segments().stacks().end - SCRATCH;
    assert_eq!(
        (code(&program), debug.undefined().count()),
        (vec![format!("setzi $m6, {top:#x}")], 0)
    );
}

fn a_routine_of_numbers_is_code_and_a_table_is_not() {
    let lines = words("setzi $m0, 7\n{ nop; fnop }\nexitz $m0");
    let lines =
        lines.as_chunks().0.iter().map(|&word| format!(".long {}\n", u32::from_le_bytes(word)));
    let source =
        format!("f:\n{}.section .text.table\ntable: .long 0x19e00000, 0", String::from_iter(lines));
    for assembler in [sources(&[&source]), loaded(object(&source))] {
        let Linked { program, debug } = assembler.assemble().unwrap();
        assert_eq!(code(&program), ["setzi $m0, 7", "{ nop; fnop }", "exitz $m0"]);
        assert_eq!(debug.reach(&program, address(&program, "f")).unwrap().bundles.len(), 3);
        assert!(debug.location(BASE + 12).is_some());
        assert_eq!(address(&program, "table"), program.segments().stacks().end);
    }
    assert_eq!(sources(&[&source]).assemble().unwrap().debug.location(BASE + 12).unwrap().line, 5);
}

fn an_archive_gives_its_vertices_and_what_is_wanted() {
    let defining = |name: &str, body: &str| object(&format!(".globl {name}\n{name}: {body}"));
    let library = archive(&[
        ("inner.o", &defining("inner", "br $lr")),
        ("unused.o", &defining("unused", "bri missing")),
        ("outer.o", &defining("outer", "bri inner")),
        ("memset.o", &defining("memset", "br $lr")),
        ("vertex.o", &defining("__runCodelet_V", "exitz $m0")),
    ]);
    let names = |assembler: Assembler| {
        let program = assembler.assemble().unwrap().program;
        let mut names: Vec<_> =
            program.symbols().iter().map(|symbol| symbol.name.clone()).collect();
        names.sort();
        names.join(" ")
    };
    let alone = Assembler::new().bytes("lib.a", library);
    assert_eq!(names(alone.clone()), "__runCodelet_V inner memset outer unused");
    let user = alone.text("a.S", "bri outer\nbri memset\n.weak unused\nsetzi $m0, unused");
    assert_eq!(names(user.clone()), "__runCodelet_V inner memset outer");
    let Linked { program, debug } = user.assemble().unwrap();
    assert!(debug.is_unlinked("unused") && !debug.is_unlinked("inner"));
    assert_eq!(debug.location(address(&program, "outer")).unwrap().file, "lib.a(outer.o)");

    refused(loaded(archive(&[("notes", b"text")])), "`a.o(notes)`: it is not an ELF file");
    refused(loaded(*b"!<thin>\n"), "pass the members themselves");
}

const IMAGE: &str = "
    .globl f, table
    f: setzi $m0, 0x4d008; br $m0; taken: exitz $m0
    .section .low, \"a\"; .long 5
    .data; table: .long 6";

fn an_image_keeps_its_addresses() {
    for table in [0x4D010, 0x52000, 0x90000] {
        let file = image(IMAGE, &[0x4D000, 0x4C000, table]);
        let both = loaded(file).text("b.S", "g: bri f\n.data\nown: .long table");
        let Linked { program, debug } = both.assemble().unwrap();
        let word = |at: u32| {
            u32::from_le_bytes(*program.image()[(at - BASE) as usize..].first_chunk().unwrap())
        };
        assert_eq!(
            ["f", "_start", "table"].map(|name| address(&program, name)),
            [0x4D000, 0x4D000, table]
        );
        assert_eq!([0x4C000, table, address(&program, "own")].map(word), [5, 6, table]);
        assert_eq!(
            program.fetch(address(&program, "g")).unwrap().bundle.to_string(),
            "bri 0x4d000"
        );
        assert!(!(address(&program, "g")..program.segments().stacks().end).contains(&table));
        assert_eq!(debug.reach(&program, 0x4D000).unwrap().taken, [0x4D008]);
    }
}

fn a_stripped_image_has_a_start() {
    let program =
        loaded(stripped_image(0x50000, &words("nop\nexitz $m0"))).assemble().unwrap().program;
    assert_eq!(code(&program), ["nop", "exitz $m0"]);
    assert_eq!((address(&program, "_start"), program.segments().code_end), (0x50000, 0x50018));
}

fn a_misplaced_image_is_refused() {
    refused(loaded(stripped_image(0x40000, &[0; 4])), "the memory of a Mk2 tile is at 0x4c000");
    refused(loaded(stripped_image(0xE7FF0, &[0; 4])), "is linked at 0xe7ff0 to 0xe8004");
    refused(loaded(stripped_image(0x4C002, &[0; 4])), "not a multiple of 4");
    refused(
        loaded(image(IMAGE, &[0x4C000, 0x4C008, 0x50000])),
        "`.text` and `.low` overlap at 0x4c008",
    );
}

pub fn compiled_with_lines(version: u16) -> Vec<u8> {
    with_lines(&words("nop\nnop\nnop\nexitz $m0"), version, "f.cpp", &[1, 3, 99])
}

fn dwarf_gives_the_line_of_the_source() {
    for version in [4, 5] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("f.o");
        std::fs::write(&path, compiled_with_lines(version)).unwrap();
        let assembler = Assembler::new().text("first.S", "nop").file(path);
        let seen = |assembler: &Assembler| {
            let Linked { program, debug } = assembler.assemble().unwrap();
            let start = address(&program, "f");
            let places = [0, 4, 8, 12].map(|offset| debug.short_place(start + offset).unwrap());
            assert_eq!(places, ["f f.cpp:1", "f+0x4 f.cpp:3", "f+0x8 f.cpp:99", "f+0xc"]);
            assert_eq!(debug.callers(start + 8).count(), 0);
            debug.diagnostic_at(start + 4, "here").to_string()
        };
        assert!(!seen(&assembler).contains("compiled from"));
        std::fs::write(folder.path().join("f.cpp"), "void f() {\r\n\r\n  work();\r\n}").unwrap();
        let (report, portable) = (seen(&assembler), assembler.portable().unwrap());
        assert!(
            report.contains("compiled from this line") && report.contains("3 |   work();"),
            "{report}"
        );
        drop(folder);
        assert_eq!(seen(&portable), report);
    }
}

fn code_for_another_machine_is_refused() {
    let changed = |change: fn(&mut elf::FileHeader32<LE>)| {
        let mut file = object("nop");
        change(header(&mut file));
        loaded(file)
    };
    refused(
        changed(|it| it.e_machine.set(LE, 62)),
        "cannot load `a.o`: its code is for x86, and not",
    );
    refused(changed(|it| it.e_flags.set(LE, 1)), "its code is for Mk1");
    refused(changed(|it| it.e_flags.set(LE, 0x21)), "its code needs --arch ipu21");
    refused(changed(|_| ()).arch(Arch::Ipu21), "its code needs --arch ipu2");
    refused(changed(|it| it.e_flags.set(LE, 3)), "an unknown IPU");
    refused(changed(|it| it.e_type.set(LE, elf::ET_DYN)), "neither an object nor a linked image");
    changed(|it| it.e_flags.set(LE, 0)).arch(Arch::Ipu21).assemble().unwrap();
    let newer = sources(&["nop"]).arch(Arch::Ipu21).object_files().unwrap().remove(0).bytes;
    loaded(newer).arch(Arch::Ipu21).assemble().unwrap();
}

fn a_file_that_is_cut_short_is_refused() {
    let file = object("f: bri f");
    for length in 4..file.len() {
        refused(loaded(&file[..length]), "cannot load `a.o`: the file is damaged");
    }
    let file = archive(&[("m.o", &file)]);
    for length in 9..file.len() {
        refused(loaded(&file[..length]), "the file is damaged");
    }
}

fn tables_that_point_astray_are_refused() {
    let changed = |change: fn(&mut [u8])| {
        let mut file = object("f: bri f\n.bss\n.space 4");
        change(&mut file);
        loaded(file)
    };
    refused(
        changed(|it| section_of_type(it, elf::SHT_RELA)[0] = 1),
        "a relocation lies outside `.text`",
    );
    refused(
        changed(|it| section_of_type(it, elf::SHT_RELA)[5] = 99),
        "a relocation's symbol is missing",
    );
    refused(changed(|it| section_headers(it)[2].sh_info.set(LE, 99)), "for a missing section");
    refused(changed(|it| section_headers(it)[2].sh_type.set(LE, elf::SHT_REL)), "have no addends");
    refused(
        changed(|it| section_headers(it)[1].sh_addralign.set(LE, 12)),
        "must be a power of two",
    );
    refused(
        changed(|it| section_headers(it)[3].sh_size.set(LE, u32::MAX)),
        "more than 2 MiB of code and data",
    );
}

fn a_folder_without_assembly_stands_for_its_objects() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    let linked =
        |assembler: Assembler| code(&assembler.file(folder.path()).assemble().unwrap().program);
    write("a.o", &object(".globl f\nf: setzi $m0, 1"));
    assert_eq!(linked(Assembler::new().file(folder.path().join("a.o"))), ["setzi $m0, 1"]);
    write("a.S", b".globl f\nf: setzi $m0, 2");
    assert_eq!(linked(Assembler::new()), ["setzi $m0, 2"]);
}
