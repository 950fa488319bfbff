//! `run` and `bench`.

use crate::args::{Bench, Engine, Run, Vertex};
use crate::output::{Outcome, Output, duration, message, warn_if_interpreted, warn_if_no_jit};
use crate::progress::{self, Report};
use crate::steps::{Ended, Results, Step};
use ipujit::machine::FpControl;
use ipujit::tools::WATCHED_BUDGET;
use ipujit::vertex::{DEFAULT_BUDGET, Outputs};
use ipujit::{Array, Bindings, Module, RunOptions, Stream, memory_map};
use serde_json::json;

impl Vertex {
    pub fn is_saved(&self, name: &str) -> bool {
        self.outputs.iter().any(|(field, _)| field == name)
    }

    /// The values of all fields but those that are `streamed`.
    fn load(&self, streamed: &[&str]) -> Outcome<(Bindings<'static>, RunOptions)> {
        let mut bindings = Bindings::new();
        for (field, path) in
            self.inputs.iter().filter(|(field, _)| !streamed.contains(&field.as_str()))
        {
            bindings = bindings.input(field, Array::load_at_most(path, memory_map::SIZE as usize)?);
        }
        for (field, shape) in &self.shapes {
            bindings = bindings.shape(field, shape.clone());
        }
        for (field, number) in &self.numbers {
            bindings = bindings.set(field, *number);
        }
        let fp_control = self.fp.iter().fold(FpControl::default(), |all, &flags| all | flags);
        let options = RunOptions {
            seed: self.seed,
            fp_control,
            budget: self.budget.unwrap_or(DEFAULT_BUDGET),
            ..RunOptions::default()
        };
        Ok((bindings, options))
    }

    /// The values of all fields, for a run that is watched bundle by bundle.
    pub fn load_watched(&self) -> Outcome<(Bindings<'static>, RunOptions)> {
        let (bindings, options) = self.load(&[])?;
        Ok((bindings, RunOptions { budget: self.budget.unwrap_or(WATCHED_BUDGET), ..options }))
    }

    /// Says how to repeat a run that drew its own seed and used it.
    fn report_seed(&self, seed: Option<u64>) {
        if let (Some(seed), None) = (seed, self.seed) {
            message(format!("the seed was {seed}; --seed {seed} repeats this run"));
        }
    }

    /// Reports the seed, and saves what `--out` asks for.
    pub fn deliver(&self, outputs: &Outputs) -> Outcome {
        self.report_seed(outputs.seed);
        self.outputs.iter().try_for_each(|(field, path)| Ok(outputs.get(field)?.save(path)?))
    }

    pub fn print_unsaved(&self, arrays: &[(String, Array)], output: &mut Output) -> Outcome {
        let mut unsaved = arrays.iter().filter(|(name, _)| !self.is_saved(name));
        unsaved.try_for_each(|(name, array)| output.line(format!("{name} = {array}")))
    }
}

impl Engine {
    fn apply(self, options: &mut RunOptions) {
        match self {
            Engine::Jit => {}
            Engine::Interp => options.engine = ipujit::machine::Engine::Interpreter,
            Engine::Verify => options.verify = true,
        }
    }
}

impl Step {
    /// Runs it on one tile, and saves what `--out` asks for.
    pub fn run(&self, engine: Engine) -> Outcome<Ended> {
        let (bindings, mut options) = self.vertex.load(&[])?;
        engine.apply(&mut options);
        let run = |report: Report| self.entry.run_watched(&bindings, &options, report);
        let outputs = progress::show_time(run)?;
        warn_if_interpreted(&self.entry, &outputs.interpreted);
        self.vertex.deliver(&outputs)?;
        Ok(Ended { bindings, options, outputs })
    }
}

pub fn run(args: &Run, output: &mut Output) -> Outcome {
    if args.sanitize {
        return crate::debug::sanitize(&args.vertex, output);
    }
    let step = args.vertex.last_step(Results::Unsaved, |step| {
        let ended = step.run(args.engine)?;
        step.vertex.print_unsaved(&ended.outputs.arrays, output).map(|()| ended)
    })?;
    let Step { vertex, entry } = &step;
    // Binding on one tile deals with shapes, and with an array that is not given as a file.
    let mut streamed = entry.streamed_inputs();
    let has_file = |name: &&str| vertex.inputs.iter().any(|(field, _)| field == name);
    if !vertex.shapes.is_empty() || !streamed.iter().all(has_file) {
        streamed.clear();
    }
    let arrays = if streamed.is_empty() {
        step.run(args.engine)?.outputs.arrays
    } else {
        let (bindings, mut options) = vertex.load(&streamed)?;
        args.engine.apply(&mut options);
        if options.engine == ipujit::machine::Engine::Jit {
            warn_if_no_jit(entry);
        }
        let mut chunks = Stream::new(entry, bindings, options)?;
        let arrays = stream(args, &streamed, &mut chunks)?;
        vertex.report_seed(chunks.last_seed());
        arrays
    };
    if args.engine == Engine::Verify {
        message("the JIT and the interpreter agree");
    }
    vertex.print_unsaved(&arrays, output)
}

/// Runs an element-wise codelet from file to file if it can, and else gives the output to print.
fn stream(
    args: &Run,
    fields: &[&str],
    stream: &mut Stream,
) -> Outcome<Vec<(String, Array<'static>)>> {
    stream.set_threads(args.threads);
    let given = args.vertex.inputs.iter().map(|(field, path)| (field.as_str(), path.as_path()));
    let files: Vec<_> = given.filter(|(field, _)| fields.contains(field)).collect();
    if let [(_, path)] = &args.vertex.outputs[..] {
        progress::watch(|progress| stream.run_files(&files, path, progress))?;
        return Ok(Vec::new());
    }
    let load = |&(field, path)| Ok((field, Array::load(path)?));
    let array = stream.run(&files.iter().map(load).collect::<Outcome<Vec<_>>>()?)?;
    args.vertex.outputs.iter().try_for_each(|(_, path)| array.save(path))?;
    Ok(vec![(Stream::OUTPUT.to_owned(), array)])
}

pub fn bench(args: &Bench, output: &mut Output) -> Outcome {
    let step = args.vertex.last_step(Results::Report, |step| step.run(Engine::Jit))?;
    let (entry, Ended { bindings, options, .. }) = (&step.entry, step.run(Engine::Jit)?);
    let timings = progress::show_time(|_| entry.bench(&bindings, &options))?;
    let frontend = Module::bench_frontend(&args.vertex.target.sources.assembler())?;
    let [frontend_ns, compile_ns] = [frontend, timings.compile].map(|time| time.as_nanos() as f64);
    let (jit_ns, interpreter_ns) = (timings.jit_ns, timings.interpreter_ns);
    if args.json {
        let tenths = |time: f64| (time * 10.0).round() / 10.0;
        return output.line(json!({
            "frontend_us": tenths(frontend_ns / 1e3),
            "compile_us": tenths(compile_ns / 1e3),
            "jit_ns": tenths(jit_ns),
            "interp_ns": tenths(interpreter_ns),
            "ipu_cycles": timings.cycles,
        }));
    }
    output.line(entry)?;
    output.line(format!("  front end    {:>10}", duration(frontend_ns)))?;
    output.line(format!("  compile      {:>10}", duration(compile_ns)))?;
    output.line(format!("  JIT          {:>10}", duration(jit_ns)))?;
    output.line(format!(
        "  interpreter  {:>10}  {:.1}x the JIT",
        duration(interpreter_ns),
        interpreter_ns / jit_ns
    ))?;
    output.line(format!("  IPU cycles   {:>10}", timings.cycles))
}
