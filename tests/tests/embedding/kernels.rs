//! One call, through a kernel or a run: its noise is its own, and nothing stray decides its result.

use crate::{PLENTY, entry_of, module, own_entry};
use ipujit::array::Shape;
use ipujit::machine::FpControl;
use ipujit::vertex::Binding;
use ipujit::{Array, Bindings, Entry, Kernel, Module, Result, RunOptions, Stream, Tile};
use std::ops::ControlFlow::Continue;

fn data<'a>(array: impl Into<Array<'a>>) -> Binding<'a> {
    Binding::Data(array.into())
}

fn length(elements: usize) -> Binding<'static> {
    Binding::Shape(elements.into())
}

fn number(value: i128) -> Binding<'static> {
    Binding::Number(ipujit::vertex::Number::Integer(value))
}

fn kernel(entry: &Entry) -> Kernel {
    Kernel::new(entry, RunOptions::default()).unwrap()
}

/// The words of the kernel's one output.
fn call(kernel: &mut Kernel, arguments: &[(&str, Binding)]) -> Result<Vec<u32>> {
    let call = kernel.call(arguments)?;
    let mut words = vec![0; call.outputs().next().unwrap().1.elements()];
    call.finish(&mut [bytemuck::cast_slice_mut(&mut words)], || Continue(()))?;
    Ok(words)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, parts: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

const RANDOM: &str = "ld32 $m0, $mvertex_base, 0\nurand64 $a0:1\nst64 $a0:1, $m0, $mzero, 0
                      exitz $mzero";

#[test]
fn only_a_given_seed_repeats_noise() {
    let own = own_entry(RANDOM, "Output<Vector<unsigned, ONE_PTR, 8>> out;");
    let cast = Module::bundled().entry("CastToGfloat16Sr<float, float>").unwrap();
    let values = vec![1.0625f32; 40_000];
    let format = [("exponentBits", number(4)), ("mantissaBits", number(3))];
    let of = |count| [&[("in", data(&values[..count]))], &format[..]].concat();
    for (entry, arguments) in
        [(&own, vec![("out", length(2))]), (&cast, of(500)), (&cast, of(40_000))]
    {
        for seed in [None, Some(0), Some(7)] {
            let options = RunOptions { seed, ..RunOptions::default() };
            let mut kernel = Kernel::new(entry, options).unwrap();
            let [first, second, third] = [(); 3].map(|()| call(&mut kernel, &arguments).unwrap());
            assert_eq!([first == second, second == third], [seed.is_some(); 2]);
        }
    }
}

#[test]
fn a_run_and_a_stream_report_the_seed_that_they_used() {
    let entry = own_entry(RANDOM, "Output<Vector<unsigned, ONE_PTR, 8>> out;");
    let run = |seed| {
        let options = RunOptions { seed, ..RunOptions::default() };
        entry.run(&Bindings::new().shape("out", 2), &options).unwrap()
    };
    let first = run(None);
    assert!(run(None).arrays != first.arrays && run(first.seed).arrays == first.arrays);
    let options = RunOptions::default();
    assert_eq!(own_entry("exitz $mzero", "").run(&Bindings::new(), &options).unwrap().seed, None);
    let trapping = own_entry("urand32 $a0\ntrap 1", "");
    assert_refused(trapping.run(&Bindings::new(), &options), &["the seed was "]);

    let cast = Module::bundled().entry("CastToGfloat16Sr<float, float>").unwrap();
    let format = Bindings::new().set("exponentBits", 4).set("mantissaBits", 3);
    let mut stream = Stream::new(&cast, format, options).unwrap();
    let input = [("in", Array::from(&[1.0625f32; 500]))];
    let (first, second) = (stream.run(&input).unwrap(), stream.run(&input).unwrap());
    stream.set_seed(stream.last_seed().unwrap());
    assert!(first != second && stream.run(&input).unwrap() == second);
}

#[test]
fn a_seed_that_is_only_read_is_reported() {
    let code = "ld32 $m0, $mvertex_base, 0\n uget $a0, $PRNG_0_0\n st32 $a0, $m0, $mzero, 0
                exitz $mzero";
    let entry = own_entry(code, "Output<unsigned> out;");
    let run = |seed| entry.run(&Bindings::new(), &RunOptions { seed, ..Default::default() });
    let first = run(None).unwrap();
    assert_eq!(run(first.seed).unwrap().arrays, first.arrays);
}

#[test]
fn a_failed_call_reports_its_seed() {
    let options = RunOptions { seed: Some(7), budget: 1_500, ..RunOptions::default() };
    let own = own_entry("urand32 $a0\ntrap 1", "Output<int> out;");
    let cast = Module::bundled().entry("CastToGfloat16Sr<float, float>").unwrap();
    let values = vec![1.0625f32; 40_000];
    let format = [("exponentBits", number(4)), ("mantissaBits", number(3))];
    let of = |count| [&[("in", data(&values[..count]))], &format[..]].concat();
    for (entry, arguments) in [(&own, vec![]), (&cast, of(5_000)), (&cast, of(40_000))] {
        let mut kernel = Kernel::new(entry, options).unwrap();
        for _ in 0..2 {
            assert_refused(call(&mut kernel, &arguments), &["the seed was 7"]);
        }
    }
}

/// `out[0]` is the operation over `count` floats of `in`. The loop loads one ahead, on line 8.
fn reduction(operation: &str) -> Entry {
    let code = format!(
        "ld32 $m0, $mvertex_base, 0\n ld32 $m1, $mvertex_base, 1\n ld32 $m2, $mvertex_base, 2
         ld32step $a0, $mzero, $m0+=, 1
         add $m2, $m2, -1
      1: ld32step $a1, $mzero, $m0+=, 1
         f32mul $a2, $a1, $a1
         brz $m2, 2f
         {operation} $a0, $a0, $a1
         add $m2, $m2, -1
         bri 1b
      2: st32 $a0, $m1, 0\n exitz $mzero"
    );
    own_entry(&code, "Input<Vector<float, ONE_PTR>> in; Output<float> out; unsigned count;")
}

#[test]
fn an_over_read_is_refused_only_if_it_decides_the_result() {
    let traps = FpControl::TRAP_INVALID | FpControl::TRAP_OVERFLOW;
    // With zeros past the end, each of these would happen to come out right.
    for (operation, value) in [("f32add", 0f32), ("f32mul", 0.), ("f32max", 1.), ("f32min", -1.)] {
        for fp_control in [FpControl::default(), traps] {
            let (entry, values) = (reduction(operation), [value; 3]);
            let options = RunOptions { fp_control, ..RunOptions::default() };
            let mut kernel = Kernel::new(&entry, options).unwrap();
            for _ in 0..2 {
                let arguments = |count| [("in", data(&values)), ("count", number(count))];
                assert_eq!(call(&mut kernel, &arguments(3)).unwrap(), [value.to_bits()]);
                let parts = ["`out` depends on a load", "test.S:8", "just past the end of `in`"];
                assert_refused(call(&mut kernel, &arguments(4)), &parts);
                assert_refused(entry.run(&arguments(4).into_iter().collect(), &options), &parts);
            }
        }
    }
}

#[test]
fn each_index_is_checked() {
    let code =
        "ld32 $m0, $mvertex_base, 0\n ld32 $m1, $mvertex_base, 1\n ld32 $m2, $mvertex_base, 2
                ld32 $m1, $m1, $mzero, 1\n ld32 $m0, $m0, $mzero, $m1\n st32 $m0, $m2, 0
                exitz $mzero";
    let fields = "Input<Vector<int, ONE_PTR>> table, indices; Output<int> out;";
    let mut gather = kernel(&own_entry(code, fields));
    let mut at =
        |index| call(&mut gather, &[("table", data(&[5, 6, 7])), ("indices", data(&[1, index]))]);
    assert_eq!([1, 2, 0, 2].map(|index| at(index).unwrap()[0]), [6, 7, 5, 7]);
    assert_refused(at(3), &["test.S:7", "just past the end of `table`"]);
    assert_refused(at(-1), &["before the start of `table`"]);
    assert_refused(at(50_000), &["outside the vertex's buffers"]);
}

/// Copies as many words as each row of `out` has, from the same row of `in`. It loads on line 11.
fn copy_of_rows() -> Entry {
    let code =
        "ld32 $m5, $mvertex_base, 0\n ld32 $m6, $mvertex_base, 1\n ld32 $m7, $mvertex_base, 2
                bri 4f
             3: ld32step $m0, $mzero, $m5+=, 1
                ld32step $m1, $mzero, $m6+=, 1
                ld32step $m2, $mzero, $m6+=, 1
                bri 2f
             1: ld32step $a0, $mzero, $m0+=, 1
                st32step $a0, $mzero, $m1+=, 1
             2: brnzdec $m2, 1b
             4: brnzdec $m7, 3b
                exitz $mzero";
    own_entry(
        code,
        "Vector<Input<Vector<int, ONE_PTR>>, ONE_PTR> in; Vector<Output<Vector<int>>> out;",
    )
}

#[test]
fn a_short_row_is_refused_whatever_follows_it() {
    let entry = copy_of_rows();
    // The last of these leaves no room for gaps between the rows.
    for (count, length) in [(2, 16), (2, 3), (5_000, 4), (12_500, 4)] {
        let rows: Vec<Vec<i32>> = (0..count).map(|row| vec![row; length]).collect();
        let run = |extra: usize| {
            let lengths = (0..rows.len()).map(|row| length + extra * usize::from(row == 0));
            let bindings = Bindings::new().input("in", Array::from_rows(&rows));
            entry.run(&bindings.shape("out", Shape::of_rows(lengths)), &RunOptions::default())
        };
        assert_eq!(run(0).unwrap().get("out").unwrap().to_rows::<i32>().unwrap(), rows);
        let place = if count < 12_500 { "test.S:11" } else { "" };
        assert_refused(run(1), &[&format!("`out[{length}]` depends on"), place]);
    }
}

#[test]
fn a_short_input_is_refused_however_full_the_tile() {
    let code =
        "ld32 $m0, $mvertex_base, 0\n ld32 $m1, $mvertex_base, 1\n ld32 $m2, $mvertex_base, 2
                ld32 $m0, $m0, $mzero, $m2\n st32 $m0, $m1, $mzero, 0\n exitz $mzero";
    let entry = own_entry(code, "Input<Vector<int, ONE_PTR>> in; Output<int> out; unsigned at;");
    let most = (Tile::new(entry.module()).free_memory().len() - 128 - 12 - 4) / 4;
    for length in (most - 8..=most).chain([most - 100]) {
        let values = vec![5; length];
        let run = |at| {
            let bindings = Bindings::new().input("in", &values).set("at", at as u32);
            entry.run(&bindings, &RunOptions::default())
        };
        assert_eq!(run(length - 1).unwrap().get("out").unwrap().to_vec::<i32>().unwrap(), [5]);
        assert_refused(run(length), &["test.S:6", "just past the end of `in`"]);
    }
}

#[test]
fn an_over_read_may_not_decide_the_exit_status() {
    let code = "ld32 $m0, $mvertex_base, 0\n ld32 $m0, $m0, $mzero, 1\n exitz $m0";
    let entry = own_entry(code, "Input<int> in;");
    let run = entry.run(&Bindings::new().set("in", 1), &RunOptions::default());
    assert_refused(run, &["the exit status depends on a load", "test.S:4"]);
}

#[test]
fn calls_that_passed_do_not_excuse_a_later_over_read() {
    let start =
        "ld32 $m0, $mvertex_base, 0\n ld32 $m1, $mvertex_base, 1\n ld32 $m2, $mvertex_base, 2
                 ld32 $m0, $m0, $mzero, 0\n mov $m3, $mzero";
    // Each reads `grad[1]` into the result only if the float `act` is not zero.
    for gate in [
        "ld32 $m3, $m1, $mzero, 1\n and $m3, $m3, $m0",
        "brz $m0, 1f\n ld32 $m3, $m1, $mzero, 1\n1:",
        "cmpne $m0, $m0, $mzero\n ld32 $m3, $m1, $mzero, $m0",
        "st32 $m0, $mworker_base, 0\n ld32 $m4, $mworker_base, $mzero, 0
         brz $m4, 1f\n ld32 $m3, $m1, $mzero, 1\n1:",
    ] {
        let code = format!("{start}\n{gate}\n st32 $m3, $m2, 0\n exitz $mzero");
        let fields = "Input<Vector<float, ONE_PTR>> act, grad; Output<Vector<float>> out;";
        let mut kernel = kernel(&own_entry(&code, fields));
        let mut with = |act| call(&mut kernel, &[("act", data(&[act])), ("grad", data(&[0f32]))]);
        for _ in 0..5 {
            assert_eq!(with(0f32).unwrap(), [0]);
            assert_refused(with(1.), &["just past the end of `grad`"]);
        }
    }
}

#[test]
fn code_is_not_trusted_for_its_name() {
    let start = "ld32 $m0, $mvertex_base, 0\n ld32 $m1, $mvertex_base, 2";
    let doz = entry_of("ipujit__Doz", &format!("{start}\n st32 $m1, $m0, 20\n exitz $mzero"));
    assert!(doz.streamed_inputs().is_empty());
    let arguments = [("a", data(&[5u32, 6])), ("b", data(&[1u32, 1]))];
    assert_refused(call(&mut kernel(&doz), &arguments), &["writes outside"]);

    let negative_strays = "ld32 $m1, $mvertex_base, 0\n ld32 $m1, $m1, $mzero, 0
                           ld32 $m1, $m1, $mzero, 0\n brpos $m1, 1f\n st32 $m1, $m0, 1\n1:";
    let mut kernel = kernel(&clamp(negative_strays));
    let mut with = |x: i32| call(&mut kernel, &["in1", "in2", "in3"].map(|it| (it, data(vec![x]))));
    with(1).unwrap();
    assert_refused(with(-1), &["writes outside"]);
}

/// Code under the name of one of PopLibs' Select family, with `$m0` at its output's first row.
fn clamp(code: &str) -> Entry {
    let start = "ld32 $m0, $mvertex_base, 3\n ld32 $m0, $m0, $mzero, 0";
    entry_of("popops__Clamp___int", &format!("{start}\n{code}\nexitz $mzero"))
}

#[test]
fn no_call_sees_what_the_last_left_behind() {
    let counts = [
        "add $m1, $m1, 1",
        "f32v2gina $a0:1, $azeros, 0\n atom $m1, $a0\n add $m1, $m1, 1
         or $a2, $azero, 0x40000000\n f32mac $a2, $a2",
        "ld32 $m1, $m0, $mzero, 0\n add $m1, $m1, 1",
        "ld32 $m1, $mworker_base, $mzero, 0\n add $m1, $m1, 1\n st32 $m1, $mworker_base, 0",
        "setzi $m2, count\n ld32 $m1, $m2, $mzero, 0\n add $m1, $m1, 1\n st32 $m1, $m2, 0
         .data\n.align 4\ncount: .long 0\n.text",
    ];
    for count in counts {
        let mut kernel = kernel(&clamp(&format!("{count}\n st32 $m1, $m0, 0")));
        // Enough calls for the kernel to keep its tile.
        for row in [&[0][..], &[0], &[0], &[0], &[0, 0], &[0], &[0]] {
            let arguments = ["in1", "in2", "in3"].map(|name| (name, data(row)));
            assert_eq!(call(&mut kernel, &arguments).unwrap()[0], 1, "{count}");
        }
    }
}

#[test]
fn a_kept_tile_takes_new_floats_and_forgets_old_ones() {
    // It adds `k` to `total`, and that to `x`.
    let code =
        "ld32 $m0, $mvertex_base, 0\n ld32 $a0, $mvertex_base, 1\n ld32 $a1, $mvertex_base, 2
                ld32 $a2, $m0, $mzero, 0\n f32add $a1, $a1, $a0\n st32 $a1, $mvertex_base, 2
                f32add $a2, $a2, $a1\n st32 $a2, $m0, $mzero, 0\n exitz $mzero";
    let fields = "InOut<Vector<float, ONE_PTR>> x; const float k; float total;";
    let mut kernel = kernel(&own_entry(code, fields));
    let float = |value: f64| Binding::Number(value.into());
    for step in 0..20u8 {
        let (x, k, total) =
            ([f32::from(step) * 100.0], f64::from(step), f64::from(step % 3) * 0.25);
        let arguments = [("x", data(&x)), ("k", float(k)), ("total", float(total))];
        let expected = (f64::from(x[0]) + k + total) as f32;
        assert_eq!(call(&mut kernel, &arguments).unwrap(), [expected.to_bits()]);
    }
    let arguments = [("x", data(&[0f32])), ("k", float(1e39)), ("total", float(0.0))];
    assert_refused(call(&mut kernel, &arguments), &["`k` is 1e39"]);
}

#[test]
fn a_kept_tile_serves_only_the_calls_that_were_proved() {
    let code =
        "ld32 $m0, $mvertex_base, 0\n ld32 $m1, $mvertex_base, 1\n ld32 $m2, $mvertex_base, 2
                ld32 $m1, $m1, $mzero, 0\n ld32 $m0, $m0, $mzero, $m1\n st32 $m0, $m2, 0
                exitz $mzero";
    let fields = "Input<Vector<unsigned, ONE_PTR>> in; Input<unsigned> at; Output<unsigned> out;";
    let mut kernel = kernel(&own_entry(code, fields));
    let mut with = |x: u32, at: u32| call(&mut kernel, &[("in", data(&[x])), ("at", data(&[at]))]);
    for x in 0..5 {
        assert_eq!(with(x, 0).unwrap(), [x]);
    }
    assert_refused(with(1, 1), &["just past the end of `in`"]);
    assert_eq!(with(7, 0).unwrap(), [7]);
}

#[test]
fn a_proof_follows_the_path_that_the_flags_choose() {
    let code = "ld32 $m0, $mvertex_base, 0\n uget $a0, $FP_CTL\n atom $m3, $a0\n brz $m3, 1f
                setzi $m2, count\n ld32 $m1, $m2, $mzero, 0\n add $m1, $m1, 1\n st32 $m1, $m2, 0
             1: st32 $m1, $m0, 0\n exitz $mzero\n.data\n.align 4\ncount: .long 0";
    let options = RunOptions { fp_control: FpControl::TRAP_INVALID, ..RunOptions::default() };
    let mut kernel = Kernel::new(&own_entry(code, "Output<unsigned> out;"), options).unwrap();
    for _ in 0..5 {
        assert_eq!(call(&mut kernel, &[]).unwrap(), [1]);
    }
}

#[test]
fn a_stray_store_is_refused_in_every_call_as_in_a_run() {
    let entry = clamp("st32 $m0, $m0, 0");
    let mut kernel = kernel(&entry);
    let arguments = |row| ["in1", "in2", "in3"].map(|name| (name, data::<'static>(row)));
    let (empty, full): (&[i32], &[i32]) = (&[], &[1]);
    let run = entry.run(&arguments(empty).into_iter().collect(), &RunOptions::default());
    let expected = run.unwrap_err().to_string();
    assert!(expected.contains("writes outside"), "{expected}");
    for _ in 0..2 {
        assert_refused(call(&mut kernel, &arguments(empty)), &[&expected]);
        assert_refused(call(&mut kernel, &arguments(empty)), &[&expected]);
        call(&mut kernel, &arguments(full)).unwrap();
    }
}

#[test]
fn a_vertex_refuses_a_tile_of_another_module() {
    let entry = own_entry("exitz $mzero", "InOut<int> x;");
    let (_, vertex) = entry.prepare(&Bindings::new().set("x", 1), &RunOptions::default()).unwrap();
    let other = &mut Tile::new(&module("main: exitz $mzero"));
    assert_refused(vertex.launch_on(other), &["another module"]);
    assert_refused(vertex.run(other, PLENTY), &["another module"]);
    assert_refused(vertex.verify(other, PLENTY), &["another module"]);
    assert_refused(vertex.write(other, "x", &[2]), &["another module"]);
    assert_refused(vertex.read(other, "x"), &["another module"]);
}
