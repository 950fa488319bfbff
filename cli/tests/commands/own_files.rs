//! The commands on this project's own files.

use crate::{Folder, assert_has};
use ipujit::Array;
use serde_json::{Value, json};

const SCALE: &str = "scale.S --entry Scale --vertex scale.cpp";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![
        demo_verifies_and_times_three_codelets,
        the_bundled_codelets_need_no_source,
        every_engine_saves_the_same_array,
        an_output_without_a_file_is_printed,
        an_output_may_replace_its_input,
        bad_input_is_status_1_and_leaves_files_alone,
        a_short_input_is_refused_at_its_load,
        a_run_with_no_seed_draws_one_and_reports_it,
        bad_usage_is_status_2,
        faults_and_endless_loops_are_shown_at_their_line,
        options_reach_the_preprocessor_and_the_tile,
        list_shows_fields,
        check_judges_each_entry,
        bench_prints_its_five_figures,
        dump_shows_each_stage,
        a_closed_pipe_changes_nothing,
    ]
}

fn demo_verifies_and_times_three_codelets(folder: &Folder) {
    let printed = folder.run(0, "demo");
    let rows = printed.out.lines().filter(|line| line.contains(" agree ") && line.ends_with('x'));
    assert_eq!((rows.count(), printed.err.as_str()), (3, ""));
}

fn the_bundled_codelets_need_no_source(folder: &Folder) {
    assert_has(&folder.run(0, "list").out, "ipujit::Select<int>\n");
    folder.save("a.npy", &[1, 2]);
    folder.save("b.npy", &[3, 4]);
    folder.save("mask.npy", &[false, true]);
    folder.run(
        0,
        "run --entry Select<int> --in in1=a.npy --in in2=b.npy --in in3=mask.npy --out out=c.npy",
    );
    assert_eq!(folder.load::<i32>("c.npy"), [[3, 2]]);
}

fn a_short_input_is_refused_at_its_load(folder: &Folder) {
    folder.save("x.npy", &[1f32, 2.0, 3.0]);
    let line = format!("run {SCALE} --in in=x.npy --set factor=2 --shape out=10");
    let printed = folder.run(1, &line);
    for part in ["`out[3]` depends on a load", "ld32   $value, $in", "just past the end of `in`"] {
        assert_has(&printed.err, part);
    }
    assert_eq!(printed.out, "");
}

fn a_run_with_no_seed_draws_one_and_reports_it(folder: &Folder) {
    folder.save("x.npy", &[1.0625f32; 500]);
    let cast =
        "CastToGfloat16Sr<float,float> --in in=x.npy --set exponentBits=4 --set mantissaBits=3";
    for entry in [cast, "BernoulliNoise --shape out=500"] {
        let run = |seed: &str| {
            let printed = folder.run(0, &format!("run --entry {entry} --out out=y.npy {seed}"));
            (std::fs::read(folder.path("y.npy")).unwrap(), printed.err)
        };
        let (first, report) = run("");
        let seed = report.split("; ").nth(1).unwrap().strip_suffix(" repeats this run\n").unwrap();
        assert!(run("").0 != first && run(seed) == (first, String::new()));
    }
}

fn every_engine_saves_the_same_array(folder: &Folder) {
    let rows = [[1f32, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, -8.0]];
    folder.save("x.npy", Array::from_rows(&rows));
    for engine in ["jit", "interp", "verify"] {
        let line = format!(
            "run {SCALE} --in in=x.npy --set factor=0.5 --out out={engine}.npy --engine {engine}"
        );
        let printed = folder.run(0, &line);
        assert_eq!(
            folder.load::<f32>(&format!("{engine}.npy")),
            rows.map(|row| row.map(|x| x / 2.0))
        );
        assert_eq!((printed.out.as_str(), printed.err.contains("agree")), ("", engine == "verify"));
    }
}

fn an_output_without_a_file_is_printed(folder: &Folder) {
    folder.save("x.npy", &[1f32, 2.0, 3.0]);
    folder.save("none.npy", &[0f32; 0]);
    let printed = |bindings| folder.run(0, &format!("run {SCALE} --set factor=-2 {bindings}")).out;
    assert_eq!(printed("--in in=x.npy"), "out = [-2.0, -4.0, -6.0]\n");
    assert_eq!(printed("--in in=x.npy --shape out=2,1"), "out = [[-2.0], [-4.0]]\n");
    assert_eq!(printed("--in in=none.npy"), "out = []\n");
}

fn an_output_may_replace_its_input(folder: &Folder) {
    folder.save("x.npy", &[1f32, 2.0]);
    folder.run(0, &format!("run {SCALE} --in in=x.npy --set factor=3 --out out=x.npy"));
    assert_eq!(folder.load::<f32>("x.npy"), [[3.0, 6.0]]);
}

fn bad_input_is_status_1_and_leaves_files_alone(folder: &Folder) {
    folder.save("x.npy", &[1f32]);
    folder.save("double.npy", &[1f64]);
    folder.save("large.npy", vec![0f32; 100_000]);
    folder.save("huge.npy", vec![0f32; 200_000]);
    folder.write("y.npy", "old");
    folder.write("broken.S", "f: addd $m0, $m0, 1\n");
    for (arguments, expected) in [
        (
            format!("{SCALE} --in in=double.npy --set factor=1"),
            "`in` holds float64; expected float32",
        ),
        (format!("{SCALE} --in in=x.npy"), "`factor` needs a number"),
        (format!("{SCALE} --in in=x.npy --set facter=1"), "did you mean `factor`?"),
        (format!("{SCALE} --in in=x.npy --set factor=1 --out in=z.npy"), "`in` is not an output"),
        (format!("{SCALE} --in in=large.npy --set factor=1"), "does not fit the tile"),
        (format!("{SCALE} --in in=huge.npy --set factor=1"), "at most 638976 fit"),
        (format!("{SCALE} --in in=absent.npy --set factor=1"), "error: absent.npy: "),
        (format!("{SCALE} --in in=scale.S --set factor=1"), "scale.S: not a .npy file"),
        ("scale.S --entry Scale".into(), "--vertex"),
        ("scale.S --entry Scael".into(), "did you mean `Scale`?"),
        ("scale.S --entry Scale --vertex absent.cpp".into(), "cannot read `absent.cpp`"),
        ("scale.S --entry Scale --vertex x.npy".into(), "`x.npy` is not source text"),
        ("broken.S --entry f".into(), "broken.S:1"),
    ] {
        let printed = folder.run(1, &format!("run {arguments} --out out=y.npy"));
        assert_has(&printed.err, expected);
        assert_eq!((printed.out.as_str(), printed.err.matches("error: ").count()), ("", 1));
        assert_eq!(std::fs::read(folder.path("y.npy")).unwrap(), b"old");
    }
    let line = format!("run {SCALE} --in in=x.npy --set factor=1 --out out=absent/y.npy");
    assert_has(&folder.run(1, &line).err, "error: absent/y.npy: ");
}

fn bad_usage_is_status_2(folder: &Folder) {
    for (line, expected) in [
        ("", "Usage"),
        ("check", "SOURCE"),
        ("run scale.S", "--entry"),
        ("run --entry a --in x.npy", "a field's name, `=` and a value"),
        ("run --entry a --set n=1,5", "`1,5` is not a number"),
        ("run --entry a --shape n=2x3", "`2x3` is not a shape"),
        ("run --entry a --fp nano", "`nano` is not a floating-point flag"),
        ("run --entry a --out a=y.npy --out b=./y.npy", "two outputs"),
        ("list --arch ipu3", "expected ipu2 or ipu21"),
    ] {
        assert_has(&folder.run(2, line).err, expected);
    }
    assert_has(&folder.run(0, "run --help").out, "Examples:");
}

fn faults_and_endless_loops_are_shown_at_their_line(folder: &Folder) {
    folder.write("v.cpp", "struct V : Vertex {};");
    folder.write("v.S", "wild: ld32 $m0, $mzero, 0\nspin: bri spin\nlost: bri nowhere\n");
    for engine in ["jit", "interp", "verify"] {
        for (entry, line, what) in
            [("wild", 1, "faulted"), ("spin", 2, "budget"), ("lost", 3, "nowhere")]
        {
            let err = folder
                .run(
                    1,
                    &format!(
                        "run v.S --vertex v.cpp --entry {entry} --budget 999 --engine {engine}"
                    ),
                )
                .err;
            assert_has(&err, what);
            assert_has(&err, &format!("v.S:{line}"));
        }
    }
}

fn options_reach_the_preprocessor_and_the_tile(folder: &Folder) {
    std::fs::create_dir(folder.path("include")).unwrap();
    folder.write("include/word.h", "#define WORD unsigned\n");
    folder.write(
        "v.cpp",
        "#include <word.h>\nstruct V : Vertex { Output<WORD> arch, flags, random; };",
    );
    folder.write(
        "v.S",
        "#include <word.h>
        .macro give register, field
            ld32 $m0, $mvertex_base, \\field
            st32 \\register, $m0, 0
        .endm
        V:  setzi $a0, __IPU_ARCH_VERSION__ + EXTRA + ONE
            give $a0, 0
            uget $a0, $FP_CTL & 0xFF
            give $a0, 1
            urand32 $a0
            give $a0, 2
            exitz $mzero",
    );
    let run = |options| {
        folder
            .run(
                0,
                &format!("run v.S --vertex v.cpp --entry V -Iinclude -D EXTRA=100 -DONE {options}"),
            )
            .out
    };
    assert_has(&run(""), "arch = 103\nflags = 0\n");
    assert_has(&run("--arch ipu21 --fp nanoo,esr"), "arch = 122\nflags = 1572864\n");
    assert_eq!(run("--seed 5"), run("--seed 5 --engine interp"));
    assert_ne!(run("--seed 5"), run("--seed 6"));
}

fn list_shows_fields(folder: &Folder) {
    assert_eq!(folder.run(0, "list scale.S").out, "Scale\n  symbol __runCodelet_Scale\n");
    let out = folder.run(0, "list scale.S --vertex scale.cpp").out;
    assert_has(&out, "  MultiVertex\n     0  Input<Vector<float, ONE_PTR>> in\n");
    assert_has(&out, "    12  float factor\n");
    folder.write("other.cpp", "struct Other : Vertex {};");
    assert_has(
        &folder.run(0, "list scale.S --vertex other.cpp").err,
        "the class of no entry point",
    );
}

fn check_judges_each_entry(folder: &Folder) {
    assert_eq!(folder.run(0, "check scale.S").out, "compiled     Scale\n1 compiled\n");
    folder.write("data.S", ".data\n.globl __runCodelet_Table\n__runCodelet_Table: .int 1\n");
    folder.write(
        "odd.S",
        ".worker\n.globl __runCodelet_Odd\n__runCodelet_Odd: bri 1f\n.supervisor\n1: sync 2\nbr $lr\n",
    );
    folder.write("lost.S", ".globl __runCodelet_Lost\n__runCodelet_Lost: bri nowhere\n");
    assert_has(&folder.run(0, "check scale.S data.S").out, "not code     Table\n");
    let printed = folder.run(0, "check odd.S");
    assert_eq!(printed.out, "interpreted  Odd\n0 compiled, 1 interpreted\n");
    assert_has(&printed.err, "Odd runs in the interpreter at odd.S:5");
    // The register no longer holds the worker's address when the supervisor branches through it.
    folder.write(
        "reused.S",
        ".supervisor\n.globl __runCodelet_Reused\n__runCodelet_Reused: setzi $m1, 2f\nrunall $m1, $m0, 0\n\
         call $m9, 1f\nbr $m1\n1: mov $m1, $lr\nbr $m9\n.worker\n2: exitz $mzero\n",
    );
    assert_eq!(folder.run(0, "check reused.S").out, "compiled     Reused\n1 compiled\n");

    let report: Value =
        serde_json::from_str(&folder.run(1, "check scale.S data.S lost.S --json").out).unwrap();
    let entries = report["entries"].as_array().unwrap();
    let entry = |symbol: &str| entries.iter().find(|entry| entry["symbol"] == symbol).unwrap();
    assert_eq!(
        *entry("__runCodelet_Scale"),
        json!({"symbol": "__runCodelet_Scale", "file": "scale.S", "compiled": true, "error": null})
    );
    for (symbol, why) in [("__runCodelet_Table", "not code"), ("__runCodelet_Lost", "nowhere")] {
        assert_eq!(entry(symbol)["compiled"], false);
        assert_has(entry(symbol)["error"].as_str().unwrap(), why);
    }
}

fn bench_prints_its_five_figures(folder: &Folder) {
    folder.save("x.npy", &[1f32; 60]);
    let out = folder
        .run(0, &format!("bench {SCALE} --in in=x.npy --set factor=2 --out out=y.npy --json"))
        .out;
    let report: Value = serde_json::from_str(&out).unwrap();
    let keys: Vec<_> = report.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["compile_us", "frontend_us", "interp_ns", "ipu_cycles", "jit_ns"]);
    // Each worker issues 10 instructions and 6 more for each of its 10 elements, one in 6 cycles.
    assert_eq!(report["ipu_cycles"], 70 * 6);
    assert_eq!(folder.load::<f32>("y.npy"), [[2.0; 60]]);
}

fn dump_shows_each_stage(folder: &Folder) {
    let dump = |stage| folder.run(0, &format!("dump scale.S --entry Scale --stage {stage}")).out;
    assert_has(&dump("source"), "f32mul $a1, $a1, $a0");
    assert_has(&dump("asm"), "f32mul");
    assert_has(&dump("ssa"), "$factor");
    assert_ne!(dump("opt"), dump("ssa"));
    assert_has(&dump("vector"), "= fmul v");
    assert_has(&dump("vector"), "schedule block");
    assert_has(&dump("clif"), "function ");
    assert_has(&dump("native"), "ret");
}

fn a_closed_pipe_changes_nothing(folder: &Folder) {
    for (status, line) in
        [(0, "list scale.S"), (0, "check scale.S --json"), (0, "--help"), (1, "list absent.S")]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.command(line);
        command.stdout(writer.try_clone().unwrap()).stderr(writer);
        folder.expect(status, command);
    }
}
