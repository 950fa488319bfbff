//! `demo`.

use crate::args::limited;
use crate::output::{Outcome, Output, duration, warn_if_interpreted};
use ipujit::array::f16;
use ipujit::machine::CpuLevel;
use ipujit::{Bindings, Module, RunOptions};

const ELEMENTS: usize = 32_768;

fn row(
    output: &mut Output,
    [name, engines, compile, jit, interpreter, gain]: [&str; 6],
) -> Outcome {
    output.line(format!("{name:<27}{engines:<8}{compile:>9}{jit:>10}{interpreter:>13}{gain:>10}"))
}

pub fn demo(cpu: Option<CpuLevel>, output: &mut Output) -> Outcome {
    let mut random = fastrand::Rng::with_seed(0);
    let mut integers = || -> Vec<i32> { (0..ELEMENTS).map(|_| random.i32(..)).collect() };
    let select = Bindings::new().input("in1", integers()).input("in2", integers());
    let select = select.input("in3", (0..ELEMENTS).map(|_| random.bool()).collect::<Vec<_>>());
    let halves: Vec<f16> =
        (0..ELEMENTS).map(|_| f16::from_f32(16.0 * random.f32() - 8.0)).collect();
    let cast = Bindings::new().input("in", &halves).set("exponentBits", 4).set("mantissaBits", 3);

    let module = limited(Module::bundled(), cpu);
    let options = RunOptions { verify: true, ..RunOptions::default() };
    output.line(format!("Bundled IPU codelets on {ELEMENTS} elements, in one thread\n"))?;
    row(output, ["codelet", "engines", "compile", "JIT", "interpreter", "speed-up"])?;
    for (title, name, bindings) in [
        ("Select int", "Select<int>", &select),
        ("Cast to 1-4-3, nearest", "CastToGfloat16<half, half, RN>", &cast),
        ("Cast to 1-4-3, stochastic", "CastToGfloat16Sr<half, half>", &cast),
    ] {
        let entry = module.entry(name)?;
        warn_if_interpreted(&entry, &entry.run(bindings, &options)?.interpreted);
        let timings = entry.bench(bindings, &options)?;
        let compile = duration(timings.compile.as_nanos() as f64);
        let [jit, interpreter] =
            [timings.jit_ns, timings.interpreter_ns].map(|time| duration(time / ELEMENTS as f64));
        let gain = format!("{:.1}x", timings.interpreter_ns / timings.jit_ns);
        row(output, [title, "agree", &compile, &jit, &interpreter, &gain])?;
    }
    output.line("\nThe engines' times are for each element, and are the best of many launches.")
}
