//! Fault messages, stray writes, `trace`, `profile` and `completions`.

use crate::{Folder, assert_has, faulty};
use ipujit::array::f16;

const SCALE: &str = "scale.S --entry Scale --vertex scale.cpp --in in=x.npy --set factor=2.5";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![
        a_fault_names_its_macros_buffer_and_registers,
        a_bank_conflict_faults_unless_that_is_turned_off,
        a_plain_run_names_a_stray_store,
        a_nan_in_the_input_is_not_the_codelets,
        watched_runs_keep_to_their_budget,
        trace_shows_values_as_numbers,
        trace_filters_and_still_finishes,
        trace_leads_up_to_a_fault,
        profile_counts_lines_workers_and_loops,
        profile_counts_macros_at_their_calls,
        long_instructions_take_cycles_and_no_more_budget,
        the_page_keeps_source_as_text,
        completions_know_the_options,
        perf_is_told_the_names_of_compiled_code,
    ]
}

/// The text with single spaces, so that a test need not know the widths of columns.
fn squeezed(text: &str) -> String {
    let line = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n";
    text.lines().map(line).collect()
}

/// Saves a worker vertex that starts with its pointers in `$in` and `$out`, and whose `body` starts
/// on line 6. Gives the arguments that run it.
fn halves_vertex(folder: &Folder, body: &str) -> String {
    let start = "#define in m0\n#define out m1\n.globl V\n\
                 V: ld32 $in, $mvertex_base, 0\nld32 $out, $mvertex_base, 1\n";
    folder.write("v.S", &format!("{start}{body}\nexitz $mzero\n"));
    let fields = "Input<Vector<half, ONE_PTR, 8>> in; Output<Vector<half, ONE_PTR, 8>> out;";
    folder.write("v.cpp", &format!("struct V : Vertex {{ {fields} }};"));
    folder.save("x.npy", &[1.5, -2.0, 3.0, 0.25].map(f16::from_f32));
    "v.S --vertex v.cpp --entry V --in in=x.npy".into()
}

fn a_fault_names_its_macros_buffer_and_registers(folder: &Folder) {
    let body = ".macro GET at\nld64 $a0:1, $in, \\at, 0\n.endm\n\
                #define skew m2\nsetzi $skew, SKEW\nGET $skew";
    let args = halves_vertex(folder, body);
    for engine in ["jit", "interp", "verify"] {
        let err = folder.run(1, &format!("run {args} -DSKEW=3 --engine {engine}")).err;
        for part in ["worker 0 faulted", "v.S:7", "in the macro `GET`", "v.S:11"] {
            assert_has(&err, part);
        }
        assert_has(&err, "is 1 byte into `in[1]`");
        assert_has(&err, "$skew ($m2) = 3");
    }
    let err = folder.run(1, &format!("run {args} -DSKEW=12")).err;
    assert_has(&err, "is 4 bytes past the end of `in` (4 elements at 0x");
}

fn a_bank_conflict_faults_unless_that_is_turned_off(folder: &Folder) {
    let body = "tapack $m2:3, $in, $in, $mzero\nld64b16pace $a0:1, $a2, $m2:3+=, $mzero, 0\n\
                st64 $a0:1, $out, $mzero, 0";
    let args = halves_vertex(folder, body);
    let err = folder.run(1, &format!("run {args}")).err;
    assert_has(&err, "are in one memory bank");
    assert_eq!(err.matches("is `in[0]`").count(), 2, "{err}");
    let out = folder.run(0, &format!("run {args} --no-bank-conflicts")).out;
    assert_eq!(out, "out = [1.5, -2.0, 3.0, 0.25]\n");
}

fn a_plain_run_names_a_stray_store(folder: &Folder) {
    for (name, expected) in [
        ("zero_past_the_end", "just past the end of `out`"),
        ("tail", "just past the end of `out`"),
        ("store_to_input", "writes to the input `in`"),
        ("stack_overflow", "has overflowed"),
    ] {
        let args = faulty::install(folder, name);
        assert_has(&folder.run(1, &format!("run {args} -DFAULTY --out out=y.npy")).err, expected);
        assert!(!folder.path("y.npy").exists());
    }
    let args = halves_vertex(folder, "setzi $m2, 0xE0000\nst32 $m2, $m2, 0");
    assert_has(&folder.run(1, &format!("run {args}")).err, "v.S:7");
    let own =
        "setzi $m2, kept\nst32 $m2, $m2, 0\nexitz $mzero\n.data\n.align 4\nkept: .int 0\n.text";
    folder.run(0, &format!("run {}", halves_vertex(folder, own)));
}

fn a_nan_in_the_input_is_not_the_codelets(folder: &Folder) {
    folder.save("x.npy", &[f32::NAN, f32::INFINITY]);
    assert_has(&folder.run(0, &format!("run {SCALE} --sanitize")).out, "[NaN, inf]");
    let by_zero = SCALE.replace("2.5", "0");
    assert_has(&folder.run(1, &format!("run {by_zero} --sanitize")).err, "it reaches `out[1]`");
}

fn watched_runs_keep_to_their_budget(folder: &Folder) {
    let args = halves_vertex(folder, "1: brz $mzero, 1b");
    for command in ["run --sanitize", "trace", "trace --count 1", "profile"] {
        let err = folder.run(1, &format!("{command} {args} --budget 100")).err;
        assert_has(&err, "after 100 instructions");
    }
}

fn trace_shows_values_as_numbers(folder: &Folder) {
    let body = "#define x a0:1\nld64step $x, $mzero, $in+=, 0\nf16v2tof32 $a2:3, $a0\n\
                f32v2mac $a2:3, $a2:3\nf32toi32 $a4, $a3\n\
                {st64 $x, $out, $mzero, 0; f16v4add $x, $x, $x}";
    let out = squeezed(&folder.run(0, &format!("trace {}", halves_vertex(folder, body))).out);
    assert_has(&out, "w0 12 v.S:7 ld64step $x, $mzero, $in+=, 0 $in = 0x");
    assert_has(&out, " $x = [1.5, -2.0, 3.0, 0.25]\n");
    assert_has(&out, "f16v2tof32 $a2:3, $a0 $a2:3 = [1.5, -2.0]\n");
    assert_has(&out, "$aacc0 = 2.25 $aacc2 = 4.0\n");
    assert_has(&out, "$a4 = -2\n");
    assert_has(&out, "} $x = [3.0, -4.0, 6.0, 0.5] out[0] = [1.5, -2.0, 3.0, 0.25]\n");
}

fn trace_filters_and_still_finishes(folder: &Folder) {
    folder.save("x.npy", &[1.0f32, 2.0, 3.0]);
    let all = folder.run(0, &format!("trace {SCALE} --out out=all.npy")).out;
    assert_eq!(all.lines().count(), 3 * 16 + 3 * 10);
    let wanted = all.lines().filter(|line| line.starts_with("w1") || line.starts_with("w4"));
    let filter = "--worker 1,4 --skip 10 --count 9";
    let some = folder.run(0, &format!("trace {SCALE} {filter} --out out=some.npy")).out;
    assert!(some.lines().eq(wanted.skip(10).take(9)), "{some}");
    assert_eq!(folder.load::<f32>("some.npy"), [[2.5, 5.0, 7.5]]);
    assert_has(&folder.run(2, &format!("trace {SCALE} --worker 6")).err, "from 0 to 5");

    let args = faulty::install(folder, "race_without_sync");
    let out = folder.run(0, &format!("trace {args} --worker supervisor --out out=y.npy")).out;
    assert!(out.lines().count() == 9 && out.lines().all(|line| line.starts_with("sv")), "{out}");
}

fn trace_leads_up_to_a_fault(folder: &Folder) {
    let printed = folder.run(1, &format!("trace {}", halves_vertex(folder, "ld32 $m2, $mzero, 0")));
    assert_eq!(printed.out.lines().count(), 2);
    assert_has(&printed.err, "v.S:6");
}

fn profile_counts_lines_workers_and_loops(folder: &Folder) {
    // Worker 0 has 1,001 elements and the others 1,000. Each takes six bundles, and ten more.
    folder.save("x.npy", vec![1.0f32; 6001]);
    let out = squeezed(&folder.run(0, &format!("profile {SCALE} --out out=y.npy")).out);
    for line in [
        "Scale: 36096 IPU cycles, 36066 bundles\n",
        "\n6001 6006 16.6% 22 f32mul $value, $value, $factor\n",
        "\nworker 0 36096 100.0% #",
        "\nworker 5 36060 99.9% #",
        "\naux only 6001 16.6% #",
        "\nscale.S:25 6007 iterations vectorised\n",
    ] {
        assert_has(&out, line);
    }
    assert_eq!(folder.load::<f32>("y.npy"), [vec![2.5; 6001]]);
    folder.save("x.npy", &[1.0f32; 7]);
    assert_has(&folder.run(0, &format!("profile {SCALE}")).out, "but ran as scalars");
}

fn profile_counts_macros_at_their_calls(folder: &Folder) {
    let body = ".macro CHASE\nld32 $m2, $m2, 0\n{nop; fnop}\n.endm\nmov $m2, $mworker_base\n\
                st32 $m2, $m2, 0\nsetzi $m3, 99\n1: CHASE\nCHASE\nbrnzdec $m3, 1b";
    let out = squeezed(&folder.run(0, &format!("profile {}", halves_vertex(folder, body))).out);
    assert_has(&out, "\n200 1200 39.5% 7 ld32 $m2, $m2, 0\n");
    assert_has(&out, "\n200 1200 39.5%* 14 CHASE\n");
    assert_has(&out, "\nneither 200 ");
    assert_has(&out, "v.S:7 100 iterations not vectorised: ");
}

fn long_instructions_take_cycles_and_no_more_budget(folder: &Folder) {
    let args = halves_vertex(folder, "f32sqrt $a0, $azero\nnop\nbri 1f\n1: {nop; fnop}");
    let out = squeezed(&folder.run(0, &format!("profile {args} --budget 7")).out);
    assert_has(&out, "72 IPU cycles, 7 bundles");
    assert_has(&out, "\n1 30 41.7% 6 f32sqrt");
    assert_has(&out, "\n1 12 16.7% 8 bri 1f");
    assert_has(&out, "\nworker 0 72 ");
    let trace = squeezed(&folder.run(0, &format!("trace {args}")).out);
    for start in ["w0 12 v.S:6", "w0 42 v.S:7", "w0 48 v.S:8", "w0 60 v.S:9"] {
        assert_has(&trace, start);
    }
    assert_has(&folder.run(1, &format!("run {args} --budget 6")).err, "after 6 instructions");
}

fn the_page_keeps_source_as_text(folder: &Folder) {
    let args = halves_vertex(folder, "nop // </code><script>&amp; é \u{1b}[2J");
    assert!(!folder.run(0, &format!("profile {args}")).out.contains('\u{1b}'));
    assert_eq!(folder.run(0, &format!("profile {args} --html p.html")).out, "");
    let page = std::fs::read_to_string(folder.path("p.html")).unwrap();
    assert_has(&page, "<code>nop // &lt;/code&gt;&lt;script&gt;&amp;amp; é  [2J</code>");
    assert!(!["<script", "src=", "href=", "url("].iter().any(|part| page.contains(part)));
    assert_has(&folder.run(1, &format!("profile {args} --html none/p.html")).err, "none/p.html");
}

fn completions_know_the_options(folder: &Folder) {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        assert_has(&folder.run(0, &format!("completions {shell}")).out, "sanitize");
    }
}

fn perf_is_told_the_names_of_compiled_code(folder: &Folder) {
    folder.save("x.npy", &[1.0f32]);
    let mut command = folder.command(&format!("run {SCALE} --out out=y.npy"));
    let mut child = command.env("PERF_BUILDID_DIR", folder.path("")).spawn().unwrap();
    assert!(child.wait().unwrap().success());
    let path = format!("/tmp/perf-{}.map", child.id());
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    assert_has(&map, " __runCodelet_Scale\n");
}
