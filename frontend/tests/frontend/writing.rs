//! The object files that the assembler writes.

use crate::makers::object;
use crate::sources;
use ipujit_frontend::Assembler;
use libtest_mimic::Trial;
use object::read::elf::{ElfFile32, FileHeader, SectionHeader};
use object::{LittleEndian as LE, Object, ObjectComdat, ObjectSection, ObjectSymbol};
use object::{RelocationFlags, RelocationTarget};
use std::path::PathBuf;

mod own {
    use super::*;
    trials![
        each_use_of_a_symbol_has_the_vendors_relocation,
        notes_groups_and_kinds_of_symbol_are_kept,
        what_no_relocation_can_say_is_refused,
    ];
}

pub fn trials() -> Vec<Trial> {
    let folder =
        std::env::var_os("IPUJIT_REFERENCE_DIR").map(|it| PathBuf::from(it).join("objects"));
    let real = ["HeatEquation2D", "HeatEquationMultiIPU"].map(|name| {
        let (path, ignored) = (folder.clone().unwrap_or_default().join(name), folder.is_none());
        let test = move || {
            equals_the_vendors(path);
            Ok(())
        };
        Trial::test(format!("writing::{name}_equals_the_vendors"), test).with_ignored_flag(ignored)
    });
    own::trials().into_iter().chain(real).collect()
}

/// A line for each section's header, bytes and relocations, and for each group and global symbol.
fn contents(bytes: &[u8]) -> Vec<String> {
    let file = ElfFile32::<LE>::parse(bytes).unwrap();
    let section_name = |index| file.section_by_index(index).unwrap().name().unwrap();
    let mut lines = Vec::new();
    for section in file.sections() {
        let (name, header) = (section.name().unwrap(), section.elf_section_header());
        let (kind, flags) = (header.sh_type(LE), header.sh_flags(LE));
        if ![1, 8].contains(&kind) || section.size() == 0 || name == ".comment" {
            continue;
        }
        let (size, alignment, described) = (section.size(), section.align(), header.link(LE));
        let described = if described.0 == 0 { "" } else { section_name(described) };
        lines.push(format!(
            "{name} type {kind} flags {flags:#x} size {size} align {alignment} {described}"
        ));
        lines.push(format!("{name} {:02x?}", section.data().unwrap()));
        for (offset, relocation) in section.relocations() {
            let (RelocationTarget::Symbol(index), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                unreachable!()
            };
            let symbol = file.symbol_by_index(index).unwrap();
            let target = match symbol.kind() {
                object::SymbolKind::Section => section_name(symbol.section_index().unwrap()),
                _ => symbol.name().unwrap(),
            };
            lines.push(format!("{name}+{offset}: {r_type} {target}{:+}", relocation.addend()));
        }
    }
    for group in file.comdats() {
        let mut members: Vec<_> = group.sections().map(section_name).collect();
        members.sort();
        lines.push(format!("group {}: {}", group.name().unwrap(), members.join(" ")));
    }
    let globals = file.symbols().filter(|symbol| symbol.is_global()).map(|symbol| {
        let place = symbol
            .section_index()
            .map_or(format!("{:?}", symbol.section()), |it| section_name(it).into());
        let (name, raw) = (symbol.name().unwrap(), symbol.elf_symbol());
        format!(
            "{name} info {:#x} size {} at {place}+{}",
            raw.st_info,
            symbol.size(),
            raw.st_value.get(LE)
        )
    });
    let mut globals: Vec<_> = globals.collect();
    globals.sort();
    let header = file.elf_header();
    lines.push(format!("machine {} abi {}", header.e_machine(LE), header.e_ident.os_abi));
    [lines, globals].concat()
}

fn equals_the_vendors(path: PathBuf) {
    let stored = std::fs::read(path.with_extension("gp")).unwrap();
    let options = Default::default();
    let words = match capnp::serialize::read_message(&stored[..], options) {
        Ok(_) => stored,
        Err(_) => {
            let message = capnp::serialize_packed::read_message(&stored[..], options).unwrap();
            capnp::serialize::write_message_segments_to_words(&message.into_segments())
        }
    };
    let start = words.windows(4).position(|bytes| bytes == b"\x7fELF").unwrap();
    let ours = Assembler::new().file(path.with_extension("S")).object_files().unwrap();
    let (ours, theirs) = (contents(&ours[0].bytes), contents(&words[start..]));
    assert!(theirs.len() > 25, "{theirs:#?}");
    ours.iter().zip(&theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
    assert_eq!(ours.len(), theirs.len());
}

#[track_caller]
fn assert_holds(source: &str, expected: &[&str]) {
    let lines = contents(&object(source));
    for line in expected {
        assert!(lines.iter().any(|it| it.trim_end() == *line), "expected `{line}` in {lines:#?}");
    }
}

fn each_use_of_a_symbol_has_the_vendors_relocation() {
    let source = "
        .globl f
        f: nop
        near: bri near
        { call $lr, f; setzi $a0, far - 4 }
        cmpult $m0, $m0, far
        get $m0, far
        add $m0, $m0, LATER
        .supervisor
        run $m0, $m1, far + 8
        .data
        .byte far; .short far; .long near + 1; .quad far
        .short far@relative@16@s2; .long far@abs18@s2, far@abs19@s2
        LATER = -2";
    let expected = [
        ".text+4: 8 .text+4",
        ".text+8: 8 f+0",
        ".text+12: 3 far-4",
        ".text+16: 2 far+0",
        ".text+20: 1 far+0",
        ".text+28: 9 far+8",
        ".data+0: 1 far+0",
        ".data+1: 2 far+0",
        ".data+3: 4 .text+5",
        ".data+7: 5 far+0",
        ".data+15: 6 far+0",
        ".data+17: 7 far+0",
        ".data+21: 8 far+0",
    ];
    let mut lines = contents(&object(source));
    lines.retain(|line| line.contains(": "));
    assert_eq!(lines, expected);
}

fn notes_groups_and_kinds_of_symbol_are_kept() {
    let source = r#"
        .section .text.f,"axG",@progbits,f,comdat
        .weak f; .type f,@function
        f: br $lr
        .size f, . - f
        .section .stack_sizes,"Go",@progbits,f,comdat,.text.f
        .long f; .byte 24
        .globl N, inside; N = 7; inside = f + 4
        .comm shared, 12, 8"#;
    let expected = [
        ".text.f type 1 flags 0x206 size 4 align 4",
        ".stack_sizes type 1 flags 0x280 size 5 align 1 .text.f",
        ".stack_sizes [00, 00, 00, 00, 18]",
        ".bss type 8 flags 0x3 size 12 align 8",
        "group f: .rela.stack_sizes .stack_sizes .text.f",
        "machine 248 abi 255",
        "f info 0x22 size 4 at .text.f+0",
        "N info 0x10 size 0 at Absolute+7",
        "inside info 0x10 size 0 at .text.f+4",
        "shared info 0x10 size 12 at Common+8",
    ];
    assert_holds(source, &expected);
}

fn what_no_relocation_can_say_is_refused() {
    for (line, message) in [
        ("setzi $m0, far / 4", "only a number, or one symbol plus a number"),
        (".long far - here", "only a number, or one symbol plus a number"),
        ("shl $m0, $m0, far", "no relocation for this operand"),
        (".quad far + (1 << 40)", "more than 32 bits"),
        (".globl alias; alias = far", "cannot hold the value of `alias`"),
    ] {
        let error = sources(&[&format!("here: nop\n{line}")]).object_files().unwrap_err();
        assert!(error.message().contains(message) && error.line() == Some(2), "{error}");
    }
    let error = Assembler::new().bytes("a.o", object("nop")).object_files().unwrap_err();
    assert_eq!(error.message(), "`a.o` is machine code already");
}
