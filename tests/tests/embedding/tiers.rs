//! From the interpreter to compiled code.

use crate::{PLENTY, WORKER, assert_same_state, calling_main, module};
use ipujit::machine::Engine;
use ipujit::{Array, Bindings, Entry, Module, RunOptions, Stop, Stream, Tile};
use std::ops::ControlFlow;

/// Adds one to 1,000 words, `rows` times over.
fn rows(rows: u32) -> String {
    format!(
        "main: setzi $m3, {rows} - 1\n\
         1: setzi $m0, 0x90000\nsetzi $m1, 999\n\
         2: ld32 $m2, $m0, $mzero, 0\nadd $m2, $m2, 1\nst32step $m2, $mzero, $m0+=, 1\n\
         brnzdec $m1, 2b\nbrnzdec $m3, 1b\nexitz $mzero\n"
    )
}

/// A tile that is about to call `main`, as it would be outside the tests.
fn tiered(module: &Module) -> Tile {
    let mut tile = calling_main(module, Engine::Jit);
    tile.set_compile_threshold(None);
    tile
}

/// Runs a tile to the same end as the interpreter.
fn finished(mut tile: Tile) -> Tile {
    let mut reference = calling_main(tile.module(), Engine::Interpreter);
    assert_eq!([tile.run(PLENTY), reference.run(PLENTY)], [Stop::Exit(true); 2]);
    assert_same_state(&tile, &reference, "the tiers");
    tile
}

#[test]
fn every_test_runs_compiled_code_unless_it_asks_otherwise() {
    let activity = finished(calling_main(&module(&rows(1)), Engine::Jit)).activity();
    assert_eq!((activity.cold_bundles, activity.native_calls), (0, 1), "see .cargo/config.toml");
}

#[test]
fn a_short_run_compiles_nothing() {
    let module = module(&rows(10));
    let tile = finished(tiered(&module));
    assert_eq!(module.compiled_functions(), 0);
    assert_eq!((tile.activity().cold_bundles, tile.activity().fallbacks), (tile.instructions(), 0));
}

#[test]
fn a_long_first_run_reaches_vectors_inside_a_nest() {
    let tile = finished(tiered(&module(&rows(3000))));
    let activity = tile.activity();
    assert!(activity.cold_bundles > 0 && activity.cold_bundles < 2_250_000, "{activity:?}");
    assert!(activity.vector_iterations > 2_400_000, "{activity:?}");
}

#[test]
fn short_launches_add_up_until_none_is_interpreted() {
    let module = module(&rows(1));
    let mut tile = tiered(&module);
    let mut cold_bundles_of_a_launch = || {
        let before = tile.activity().cold_bundles;
        tile.call(WORKER, module.address("main").unwrap(), &[]);
        assert_eq!(tile.run(PLENTY), Stop::Exit(true));
        tile.activity().cold_bundles - before
    };
    let cold_launches = (0..1000).take_while(|_| cold_bundles_of_a_launch() > 0).count();
    assert!((15..450).contains(&cold_launches), "{cold_launches}");
    assert_eq!((cold_bundles_of_a_launch(), module.compiled_functions()), (0, 1));
}

#[test]
fn code_that_is_entered_at_many_places_once_each_is_not_compiled() {
    let module = module(
        "main: setzi $m1, body\nsetzi $m2, 499\nsetzi $m6, back\nnext: br $m1\n\
         back: add $m1, $m1, 4\nbrnzdec $m2, next\nexitz $mzero\n\
         body:\n.rept 1500\nmul $m3, $m3, $m1\n.endr\nbr $m6\n",
    );
    assert!(finished(tiered(&module)).instructions() > 600_000);
    assert!(module.compiled_functions() <= 2, "{}", module.compiled_functions());
}

#[test]
fn verifying_compiles_at_once() {
    let mut tile = tiered(&module(&rows(1)));
    assert_eq!(tile.verify(PLENTY).unwrap(), Stop::Exit(true));
    assert_eq!((tile.activity().cold_bundles, tile.activity().native_calls), (0, 1));
}

#[test]
fn outside_the_tests_only_tools_and_large_arrays_compile_at_once() {
    const NAME: &str = "tiers::outside_the_tests_only_tools_and_large_arrays_compile_at_once";
    if std::env::var_os("IPUJIT_COMPILE_AT_ONCE").is_some() {
        let mut command = crate::this_program();
        let output = command.args(["--exact", NAME]).env_remove("IPUJIT_COMPILE_AT_ONCE").output();
        let text = String::from_utf8(output.unwrap().stdout).unwrap();
        return assert!(text.contains(" 1 passed"), "{text}");
    }
    let code = rows(1).replace("setzi $m0, 0x90000", "ld32 $m0, $mvertex_base, 0");
    let entry = || crate::own_entry(&code, "InOut<Vector<int, ONE_PTR>> data;");
    let (bindings, options) = (Bindings::new().input("data", &[0; 1000]), RunOptions::default());
    let compiles = |work: &dyn Fn(&Entry)| {
        let entry = entry();
        work(&entry);
        entry.module().compiled_functions() > 0
    };
    let verifying = RunOptions { verify: true, ..options };
    assert!(!compiles(&|entry| drop(entry.run(&bindings, &options).unwrap())));
    assert!(compiles(&|entry| drop(entry.run(&bindings, &verifying).unwrap())));
    assert!(compiles(&|entry| drop(entry.compile().unwrap())));
    assert!(entry().profile(&bindings, &options).unwrap().vector_iterations > 900);
    let eager = finished(calling_main(&module(&rows(1)).eager(), Engine::Jit));
    assert_eq!((eager.activity().cold_bundles, eager.activity().native_calls), (0, 1));

    for (length, is_compiled) in [(1000, false), (200_000, true)] {
        let entry = Module::bundled().entry("Select<int>").unwrap().uncompiled();
        let (numbers, flags) = (Array::from(vec![1; length]), Array::from(vec![true; length]));
        let inputs = [("in1", numbers.clone()), ("in2", numbers), ("in3", flags)];
        let mut output = vec![0; 4 * length];
        let progress = |_| {
            assert_eq!(entry.module().compiled_functions() > 0, is_compiled);
            ControlFlow::Continue(())
        };
        let mut stream = Stream::new(&entry, Bindings::new(), options).unwrap();
        stream.run_into(&inputs, &mut output, progress).unwrap();
    }
}
