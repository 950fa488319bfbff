//! `assemble`, and machine code as a source.

use crate::{Folder, assert_has};
use ipujit::Array;
use std::path::{Path, PathBuf};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let own = crate::trials![
        an_object_runs_as_its_source_does,
        assemble_refuses_to_lose_a_file,
        no_output_replaces_a_file_that_code_came_from,
        a_function_in_an_unlinked_member_is_explained,
        a_graph_program_needs_no_class,
        a_class_that_is_in_doubt_is_asked_for,
        an_image_may_write_its_data_below_the_stacks,
        tools_show_the_symbol_and_the_disassembly,
    ];
    let real = crate::trials![real_stencils_of_two_dimensions, a_real_stencil_of_three_dimensions];
    let absent = std::env::var_os("IPUJIT_REFERENCE_DIR").is_none();
    own.into_iter().chain(real.into_iter().map(|trial| trial.with_ignored_flag(absent))).collect()
}

const SCALE: &str = "--entry Scale --in in=x.npy --set factor=2.5";

fn copy_sample(folder: &Folder, name: &str) {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../frontend/tests/samples");
    std::fs::copy(samples.join(name), folder.path(name)).unwrap();
}

#[track_caller]
fn assert_scales(folder: &Folder, sources: &str) {
    folder.save("x.npy", &[1f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    folder.run(0, &format!("run {sources} {SCALE} --out out=y.npy --engine verify"));
    assert_eq!(folder.load::<f32>("y.npy"), [[2.5, 5.0, 7.5, 10.0, 12.5, 15.0, 17.5]]);
}

fn an_object_runs_as_its_source_does(folder: &Folder) {
    let printed = folder.run(0, "assemble scale.S -o scale.o");
    assert_eq!(printed.out + &printed.err, "");
    assert_scales(folder, "scale.o --vertex scale.cpp");
    assert_has(&folder.run(0, "check scale.o endless.S").out, "compiled     Scale");

    folder.write("n.S", ".globl f\nf: setzi $m0, N\nbr $lr");
    folder.run(0, "assemble n.S -D N=5 --arch ipu21 --output n.o");
    assert_has(&folder.run(0, "dump n.o --arch ipu21 --entry f --stage asm").out, "setzi $m0, 5");
    assert_has(&folder.run(1, "list n.o").err, "cannot load `n.o`: its code needs --arch ipu21");
}

fn assemble_refuses_to_lose_a_file(folder: &Folder) {
    folder.write("bad.S", "nonsense");
    folder.write("old.o", "old");
    assert_has(&folder.run(1, "assemble bad.S -o old.o").err, "bad.S:1");
    assert_has(&folder.run(2, "assemble scale.S -o ./scale.S").err, "would lose the source");
    assert_has(&folder.run(2, "assemble . -o old.o").err, "is a folder");
    assert_eq!(std::fs::read(folder.path("old.o")).unwrap(), b"old");
    assert_scales(folder, "scale.S --vertex scale.cpp");
}

fn no_output_replaces_a_file_that_code_came_from(folder: &Folder) {
    folder.save("x.npy", &[1f32]);
    folder.write("m.S", "#include \"inc.h\"\n.data\n.incbin \"table\"");
    folder.write("class.cpp", "#include \"scale.cpp\"");
    folder.write("inc.h", "// A header.");
    folder.write("table", "data");
    folder.run(0, "assemble scale.S -o scale.o");
    let assert_spared = |command: &str, names: &[&str]| {
        for name in names {
            let before = std::fs::read(folder.path(name)).unwrap();
            assert_has(&folder.run(2, &format!("{command}./{name}")).err, "would lose the source");
            assert_eq!(std::fs::read(folder.path(name)).unwrap(), before);
        }
    };
    assert_spared("assemble m.S -o ", &["inc.h", "table"]);
    let (vertex, read) = (
        format!("scale.o m.S --vertex class.cpp {SCALE}"),
        ["scale.o", "m.S", "inc.h", "table", "class.cpp", "scale.cpp"],
    );
    assert_spared(&format!("run {vertex} --out out="), &read);
    assert_spared(&format!("profile {vertex} --html "), &read);
}

fn a_function_in_an_unlinked_member_is_explained(folder: &Folder) {
    folder.run(0, "assemble functions.S -o f.o");
    let member = std::fs::read(folder.path("f.o")).unwrap();
    let header = format!("!<arch>\n{:48}{:<10}`\n", "f.o/", member.len());
    std::fs::write(folder.path("f.a"), [header.as_bytes(), &member].concat()).unwrap();
    for entry in ["dot", "void dot()"] {
        let mut command = folder.command("run f.a scale.S --entry");
        command.arg(entry);
        assert_has(
            &folder.expect(1, command).err,
            "`dot` is in a member of an archive that is not",
        );
    }
}

fn a_graph_program_needs_no_class(folder: &Folder) {
    copy_sample(folder, "scale.gp");
    assert_scales(folder, "scale.gp");
    let from_source = folder.run(0, "list scale.S --vertex scale.cpp").out;
    assert_has(&folder.run(0, "list scale.gp").out, &from_source);
}

fn a_class_that_is_in_doubt_is_asked_for(folder: &Folder) {
    copy_sample(folder, "scale.gp");
    copy_sample(folder, "newer.gp");
    assert_scales(folder, "newer.gp --vertex scale.cpp");
    let error = folder.run(1, &format!("run newer.gp {SCALE}")).err;
    assert_has(&error, "newer.gp leaves the class of Scale in doubt: `in` is of `float` or of");
    assert_has(&error, "--vertex");
    assert_has(&folder.run(0, "list scale.gp").err, "Gap in doubt: its fields do not account for");
}

fn an_image_may_write_its_data_below_the_stacks(folder: &Folder) {
    copy_sample(folder, "image.elf");
    folder.write("class.cpp", "struct V : Vertex { Output<int> n; };");
    for how in ["--engine verify", "--sanitize"] {
        folder
            .run(0, &format!("run image.elf --entry count --vertex class.cpp --out n=n.npy {how}"));
        assert_eq!(Array::load(folder.path("n.npy")).unwrap().to_vec::<i32>().unwrap(), [1005]);
    }
}

fn tools_show_the_symbol_and_the_disassembly(folder: &Folder) {
    copy_sample(folder, "dwarf5.o");
    folder.write("f.cpp", "void f() {\n\n  work();\n}\n");
    folder.write("class.cpp", "struct V : Vertex {};");
    let run = |status, command| {
        folder.run(status, &format!("{command} dwarf5.o --entry f --vertex class.cpp"))
    };
    let trace = run(0, "trace").out;
    assert!(
        trace.lines().any(|line| line.contains("f+0x4 f.cpp:3") && line.contains("nop")),
        "{trace}"
    );
    let (profile, stopped) = (run(0, "profile").out, run(1, "run --budget 1").err);
    for text in [profile, stopped] {
        for part in ["nop", "// f+0x4 f.cpp:3", "work();"] {
            assert_has(&text, part);
        }
    }
}

fn copy_real(folder: &Folder, name: &str) {
    let reference = PathBuf::from(std::env::var_os("IPUJIT_REFERENCE_DIR").unwrap());
    std::fs::copy(reference.join("objects").join(name), folder.path(name)).unwrap();
}

/// A power of two, so that with small whole numbers no sum is rounded, whatever its order.
const ALPHA: f32 = 0.125;

/// Runs a heat stencil on a grid of this size, with a halo, and compares it with the host's.
fn assert_stencil(folder: &Folder, arguments: &str, inner: &[usize]) {
    let outer: Vec<usize> = inner.iter().map(|length| length + 2).collect();
    let strides: Vec<usize> =
        (1..=outer.len()).map(|axis| outer[axis..].iter().product()).collect();
    let grid: Vec<f32> =
        (0..outer.iter().product()).map(|at: usize| (at * at % 251) as f32).collect();
    let is_inside = |at: &usize| {
        strides
            .iter()
            .zip(inner)
            .all(|(stride, &length)| (1..=length).contains(&(at / stride % (length + 2))))
    };
    let heated = |at: usize| {
        let around: f32 = strides.iter().map(|stride| grid[at - stride] + grid[at + stride]).sum();
        (1.0 - 2.0 * inner.len() as f32 * ALPHA) * grid[at] + ALPHA * around
    };
    let expected: Vec<f32> = (0..grid.len()).filter(is_inside).map(heated).collect();

    let row = inner[inner.len() - 1];
    folder.save("x.npy", Array::from(&grid).reshape([grid.len() / (row + 2), row + 2]).unwrap());
    let sizes = ["height", "width", "depth"]
        .iter()
        .zip(inner)
        .map(|(name, it)| format!("--set worker_{name}={it} "));
    let (sizes, rows) = (String::from_iter(sizes), expected.len() / row);
    let fields = format!(
        "--in in=x.npy {sizes}--set alpha={ALPHA} --shape out={rows},{row} --out out=y.npy"
    );
    folder.run(0, &format!("run {arguments} {fields} --engine verify"));
    assert_eq!(folder.load::<f32>("y.npy").concat(), expected);
}

fn real_stencils_of_two_dimensions(folder: &Folder) {
    copy_real(folder, "HeatEquation2D.gp");
    for entry in ["HeatEquationSimple", "HeatEquationOptimized"] {
        for size in [[1, 1], [7, 40], [12, 33]] {
            assert_stencil(folder, &format!("HeatEquation2D.gp --entry {entry}"), &size);
        }
    }
}

fn a_real_stencil_of_three_dimensions(folder: &Folder) {
    copy_real(folder, "HeatEquationMultiIPU.gp");
    for size in [[3, 4, 20], [5, 2, 17]] {
        assert_stencil(folder, "HeatEquationMultiIPU.gp --entry HeatEquation", &size);
    }
}
