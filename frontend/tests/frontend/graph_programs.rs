//! .gp files as sources, and the sample files that other tests and the fuzzer start from.

use crate::makers::Type::{self, Scalar};
use crate::makers::{Class, archive, graph_program, image, object};
use crate::reading::compiled_with_lines;
use crate::{code, refused};
use ipujit_frontend::Assembler;
use ipujit_isa::Arch;
use std::path::Path;

trials![
    the_target_of_the_architecture_is_loaded,
    a_type_is_read_only_if_it_has_one_meaning,
    a_damaged_file_is_refused,
    the_samples_are_up_to_date,
];

const SPAN: u16 = 1;
const ONE_PTR: u16 = 3;

fn loaded(bytes: impl Into<Vec<u8>>) -> Assembler {
    Assembler::new().bytes("a.gp", bytes)
}

fn the_target_of_the_architecture_is_loaded() {
    let (right, wrong) = (object("setzi $m0, 2"), b"not for an IPU");
    for is_newer in [false, true] {
        let file =
            graph_program(is_newer, &[("cpu", wrong), ("ipu1", wrong), ("ipu2", &right)], &[]);
        for name in ["a.gp", "any name"] {
            let program = Assembler::new().bytes(name, file.clone()).assemble().unwrap().program;
            assert_eq!(code(&program), ["setzi $m0, 2"]);
        }
        refused(loaded(file).arch(Arch::Ipu21), "pass --arch ipu2");
        let old = graph_program(is_newer, &[("cpu", wrong), ("ipu1", wrong)], &[]);
        let error = refused(loaded(old), "popc --target ipu2");
        assert!(error.message().ends_with("no code for ipu2, and is compiled for cpu, ipu1"));
    }
}

fn a_type_is_read_only_if_it_has_one_meaning() {
    let int = || Scalar(8);
    let cases: [(bool, &[Type], Result<&str, &str>); 13] = [
        (false, &[Scalar(14), Scalar(13)], Ok("float a; half b;")),
        (false, &[int().within(4)], Ok("InOut<int> a;")),
        (
            false,
            &[Scalar(3).vector(6, 16).within(3).vector(1, 4)],
            Ok("Vector<Output<Vector<unsigned char, SCALED_PTR128, 16>>, SPAN, 4> a;"),
        ),
        (false, &[Scalar(16)], Err("`a` has a type that ipujit cannot read")),
        (false, &[Scalar(10)], Err("`a` has a type that ipujit cannot read")),
        (false, &[int().vector(7, 4)], Err("`a` has a type that ipujit cannot read")),
        (true, &[Scalar(16), Scalar(15)], Ok("float a; half b;")),
        (true, &[int(), Scalar(14)], Err("`b` is of `float` or of a `quarter`'s metadata")),
        (true, &[Scalar(13)], Err("`a` is of `half` or of `quarter`")),
        (true, &[int().within(4)], Err("`a` is an `Output` or an `InOut`")),
        (true, &[int().within(4), int().within(3)], Ok("InOut<int> a; Output<int> b;")),
        (true, &[int().within(4), int().within(5)], Ok("Output<int> a; InOut<int> b;")),
        (true, &[int().within(6)], Err("`a` has a type that ipujit cannot read")),
    ];
    for (is_newer, types, expected) in cases {
        let fields = ["a", "b"].into_iter().zip(types).map(|(name, of)| (name, 0, of.clone()));
        let class = Class { name: "V", kind: 0, size: 8, fields: fields.collect() };
        let file = graph_program(is_newer, &[("ipu2", &object("nop"))], &[class]);
        let debug = loaded(file).assemble().unwrap().debug;
        let expected = expected.map(|members| format!("struct Class : Vertex {{ {members} }};"));
        assert_eq!(
            debug.class("__runCodelet_V").unwrap().declaration,
            expected.map_err(Into::into)
        );
        assert!(debug.class("__runCodelet_W").is_none());
    }
}

/// The command's own test codelet, and a second entry whose fields leave a gap.
fn scale(is_newer: bool) -> Vec<u8> {
    let source = std::fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../cli/tests/data/scale.S"),
    );
    let code =
        object(&(source.unwrap() + ".globl __runCodelet_Gap\n__runCodelet_Gap: exitz $mzero"));
    let float = || Scalar(14);
    let fields = vec![
        ("in", 0, float().vector(ONE_PTR, 4).within(1)),
        ("out", 4, float().vector(SPAN, 4).within(3)),
        ("factor", 12, float()),
    ];
    let gap = Class {
        name: "Gap",
        kind: 0,
        size: 12,
        fields: vec![("a", 0, Scalar(8)), ("b", 8, Scalar(8))],
    };
    graph_program(
        is_newer,
        &[("ipu2", &code)],
        &[Class { name: "Scale", kind: 3, size: 16, fields }, gap],
    )
}

fn a_damaged_file_is_refused() {
    for file in [scale(false), scale(true)] {
        for length in 0..file.len() {
            refused(loaded(&file[..length]), "cannot load `a.gp`");
        }
    }
    // A segment of 4 GiB, plain and packed.
    refused(loaded([0, 0, 0, 0, 0, 0, 0, 0x20]), "damaged");
    refused(loaded([0x80, 0x20, 0, 255]), "unpacks to more than 32 MiB");
}

/// Counts on from 5 in its own data, and puts the count in its only field.
const COUNTER: &str = "
    .globl count
    count: setzi $m0, 0x50000; setzi $m1, 999
    ld32 $m2, $m0, 0; add $m2, $m2, 1; st32 $m2, $m0, 0; brnzdec $m1, 0x4c008 / 4
    ld32 $m3, $mvertex_base, 0; st32 $m2, $m3, 0; exitz $mzero
    .data; .long 5";

fn the_samples_are_up_to_date() {
    let group = ".section .text.f,\"axG\",@progbits,f,comdat\n.weak f\nf: bri f\n.comm c, 4\n.data\n.long f, c";
    let caller = object(".globl __runCodelet_V\n__runCodelet_V: call $lr, f\nexitz $m0");
    let samples = [
        ("scale.gp", scale(false)),
        ("newer.gp", scale(true)),
        ("dwarf4.o", compiled_with_lines(4)),
        ("dwarf5.o", compiled_with_lines(5)),
        ("group.o", object(group)),
        ("library.a", archive(&[("f.o", &object(group)), ("v.o", &caller)])),
        ("image.elf", image(COUNTER, &[0x4C000, 0x50000])),
    ];
    for (name, bytes) in samples {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(name);
        if std::env::var_os("IPUJIT_BLESS").is_some() {
            std::fs::write(&path, &bytes).unwrap();
        }
        assert!(
            std::fs::read(&path).is_ok_and(|it| it == bytes),
            "rewrite {name} with IPUJIT_BLESS=1"
        );
        Assembler::new().file(path).assemble().unwrap();
    }
}
