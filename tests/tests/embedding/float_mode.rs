//! The caller's floating-point mode changes no result, and is left as it was.

use crate::{ENGINES, PLENTY, WORKER, alone, calling_main, module, own_entry};
use ipujit::library::Density;
use ipujit::tools::TraceFilter;
use ipujit::vertex::Number;
use ipujit::{
    Array, Bindings, CastOptions, Format, Module, Pool, Rounding, RunOptions, Slot, Stop,
};
use ipujit_host::FloatMode;
use ipujit_tests::float_modes::{UNUSUAL, during};
use std::fmt::Debug;
use std::ops::ControlFlow::Continue;

/// The unusual modes come first, so that one of them makes whatever is only made once.
#[track_caller]
fn assert_same_in_every_mode<T: PartialEq + Debug>(call: impl Fn() -> T) -> T {
    let results: Vec<_> = UNUSUAL.iter().rev().map(|&mode| (mode, during(mode, &call))).collect();
    let expected = call();
    for (mode, result) in results {
        assert_eq!(result, expected, "in {mode:x?}");
    }
    expected
}

/// Sums that are inexact, of registers and of constants; a denormal half; a table; and literals.
const ARITHMETIC: &str = "
main:   f32add $a2, $a0, $a1
        or $a3, $azero, 0x3F800000
        or $a4, $azero, 0x30800000
        f32sub $a3, $a3, $a4
        setzi $a4, 1
        f16v2add $a4, $a4, $a4
        setzi $a5, 0x3C00
        f16v2exp $a5, $a5
        setzi $m0, literals
        ld64 $a6:7, $m0, $mzero, 0
        br $lr
.data
.align 8
literals: .float 0.1, 0.7
";

#[test]
fn tiles_folding_tables_and_literals_ignore_it() {
    alone(|| {
        for engine in ENGINES {
            let registers = assert_same_in_every_mode(|| {
                let mut tile = calling_main(&module(ARITHMETIC), engine);
                tile.set_register(WORKER, Slot::a(0), 0x3F80_0000);
                tile.set_register(WORKER, Slot::a(1), 0x3080_0000);
                let sum = tile.preview().unwrap().writes()[0].1;
                let stops = Pool::new(2).unwrap().run(std::slice::from_mut(&mut tile), PLENTY);
                assert_eq!(stops, [Stop::Exit(true)]);
                (sum, [2, 3, 4, 5, 6, 7].map(|number| tile.register(WORKER, Slot::a(number))))
            });
            let one = 0x3F80_0000;
            assert_eq!(registers, (one, [one, one, 2, 0x3C00_4170, 0x3DCC_CCCD, 0x3F33_3333]));
        }
    });
}

#[test]
fn a_hook_runs_in_the_callers_mode() {
    for &mode in UNUSUAL {
        let (mut tile, mut seen) = (calling_main(&module(ARITHMETIC), ENGINES[0]), Vec::new());
        let stop = during(mode, || {
            tile.run_hooked(PLENTY, 0..u32::MAX, |_| {
                seen.push(FloatMode::current());
                Continue(())
            })
        });
        assert_eq!((stop, seen), (Stop::Exit(true), vec![mode]));
    }
}

#[test]
fn casts_and_their_parameters_ignore_it() {
    let values: Vec<f32> = (0..600_000).map(|index| (index % 977) as f32 / 97.0 - 5.0).collect();
    let nearest = CastOptions { threads: 2, ..CastOptions::new(Format::new(4, 3)) };
    let noisy = CastOptions {
        rounding: Rounding::Stochastic,
        noise: Some(Density::TruncatedLogistic.into()),
        seed: Some(1),
        ..nearest.clone()
    };
    for (options, length) in [(nearest, values.len()), (noisy, 5000)] {
        let cast = || ipujit::cast(&values[..length], &options).unwrap().array;
        let expected = cast();
        assert!(UNUSUAL.iter().all(|&mode| during(mode, cast) == expected));
    }
}

#[test]
fn numbers_are_read_converted_and_printed_alike() {
    let (denormal, tiny) = (f32::from_bits(1), Array::from(vec![f64::from_bits(1)]));
    let entry = own_entry("exitz $mzero", "InOut<float> a, b; InOut<half> c;");
    let texts = assert_same_in_every_mode(|| {
        let read: Number = "0.7".parse().unwrap();
        let bindings = Bindings::new().set("a", read).set("b", denormal).set("c", read);
        let outputs = entry.run(&bindings, &RunOptions::default()).unwrap().arrays;
        format!("{read} {} {} {} {tiny}", outputs[0].1, outputs[1].1, outputs[2].1)
    });
    assert_eq!(texts, "0.7 0.7 1e-45 0.7001953 [5e-324]");
}

#[test]
fn the_debugging_tools_ignore_it() {
    let entry = Module::bundled().entry("CastToGfloat16<float, float, RN>").unwrap();
    let values = [1.01f32, 1e-40, -1.12];
    let bindings = Bindings::new().input("in", &values).set("exponentBits", 4);
    let (bindings, options) = (bindings.set("mantissaBits", 3), RunOptions::default());
    assert_same_in_every_mode(|| {
        let mut trace = String::new();
        let show = |line: &str| {
            trace += line;
            Continue(())
        };
        entry.trace(&bindings, &options, &TraceFilter::default(), show).unwrap();
        let profile = entry.profile(&bindings, &options).unwrap();
        let sanitized = entry.sanitize(&bindings, &options).unwrap().arrays;
        (trace, profile.to_string(), profile.html(), sanitized)
    });
}
