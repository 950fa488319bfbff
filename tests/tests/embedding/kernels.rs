//! One call, through a kernel or a run: its noise is its own, and nothing stray decides its result.

use crate::{PLENTY, entry_of, module, own_entry};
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
                let parts = ["`out[0]` depends on a load", "test.S:8", "just past the end of `in`"];
                assert_refused(call(&mut kernel, &arguments(4)), &parts);
                assert_refused(entry.run(&arguments(4).into_iter().collect(), &options), &parts);
            }
        }
    }
}

#[test]
fn an_index_beyond_those_that_passed_is_checked() {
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

/// Code under the name of one of PopLibs' Select family, with `$m0` at its output's first row.
fn clamp(code: &str) -> Entry {
    let start = "ld32 $m0, $mvertex_base, 3\n ld32 $m0, $m0, $mzero, 0";
    entry_of("popops__Clamp___int", &format!("{start}\n{code}\nexitz $mzero"))
}

#[test]
fn a_kept_tile_remembers_nothing() {
    let counts = [
        "add $m1, $m1, 1",
        "ld32 $m1, $m0, $mzero, 0\n add $m1, $m1, 1",
        "ld32 $m1, $mworker_base, $mzero, 0\n add $m1, $m1, 1\n st32 $m1, $mworker_base, 0",
        "setzi $m2, count\n ld32 $m1, $m2, $mzero, 0\n add $m1, $m1, 1\n st32 $m1, $m2, 0
         .data\n.align 4\ncount: .long 0\n.text",
    ];
    for count in counts {
        let mut kernel = kernel(&clamp(&format!("{count}\n st32 $m1, $m0, 0")));
        for row in [&[0][..], &[0], &[0], &[0, 0], &[0]] {
            let arguments = ["in1", "in2", "in3"].map(|name| (name, data(row)));
            assert_eq!(call(&mut kernel, &arguments).unwrap()[0], 1, "{count}");
        }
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
