//! `run` and `bench`.

use crate::args::{Bench, Engine, Run, Vertex};
use crate::output::{
    Destinations, Outcome, Output, duration, message, warn_if_interpreted, warn_if_no_jit,
};
use crate::progress::{self, Report};
use ipujit::machine::FpControl;
use ipujit::tools::WATCHED_BUDGET;
use ipujit::vertex::{DEFAULT_BUDGET, Outputs};
use ipujit::{Array, Bindings, Entry, Module, RunOptions, Stream, memory_map};
use serde_json::json;
use std::path::PathBuf;

/// What a command gives besides the files of `--out`.
pub enum Results<'a> {
    /// It prints the other outputs.
    Unsaved,
    /// It always prints.
    Report,
    /// It writes this file, and prints nothing.
    Page(&'a PathBuf),
}

impl Vertex {
    /// The entry point, if the outputs that are asked for suit it and can be saved.
    pub fn entry(&self, results: Results) -> Outcome<Entry> {
        let page = if let Results::Page(path) = results { Some(path) } else { None };
        let destinations =
            Destinations::check(self.outputs.iter().map(|(_, path)| path).chain(page))?;
        let entry = self.target.entry()?;
        if let Some(class) = entry.class() {
            self.outputs.iter().try_for_each(|(field, _)| class.output(field).map(drop))?;
        }
        let mut fields = entry.class().into_iter().flat_map(|class| class.fields());
        let prints = match results {
            Results::Unsaved => {
                fields.any(|it| it.direction.is_written() && !self.is_saved(&it.name))
            }
            Results::Report => true,
            Results::Page(_) => false,
        };
        if prints {
            destinations.spare_standard_output()?;
        }
        Ok(entry)
    }

    fn is_saved(&self, name: &str) -> bool {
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

    /// Runs the vertex once, and saves what `--out` asks for.
    fn run(&self, entry: &Entry, bindings: &Bindings, options: &RunOptions) -> Outcome<Outputs> {
        let run = |report: Report| entry.run_watched(bindings, options, report);
        let outputs = progress::show_time(run)?;
        warn_if_interpreted(entry, &outputs.interpreted);
        self.deliver(&outputs)?;
        Ok(outputs)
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

pub fn run(args: &Run, output: &mut Output) -> Outcome {
    if args.sanitize {
        return crate::debug::sanitize(&args.vertex, output);
    }
    let (vertex, entry) = (&args.vertex, args.vertex.entry(Results::Unsaved)?);
    // Binding on one tile deals with shapes, and with an array that is not given as a file.
    let mut streamed = entry.streamed_inputs();
    let has_file = |name: &&str| vertex.inputs.iter().any(|(field, _)| field == name);
    if !vertex.shapes.is_empty() || !streamed.iter().all(has_file) {
        streamed.clear();
    }
    let (bindings, mut options) = vertex.load(&streamed)?;
    match args.engine {
        Engine::Jit => {}
        Engine::Interp => options.engine = ipujit::machine::Engine::Interpreter,
        Engine::Verify => options.verify = true,
    }
    let arrays = if streamed.is_empty() {
        vertex.run(&entry, &bindings, &options)?.arrays
    } else {
        if options.engine == ipujit::machine::Engine::Jit {
            warn_if_no_jit(&entry);
        }
        let mut chunks = Stream::new(&entry, bindings, options)?;
        let arrays = stream(args, &streamed, &mut chunks)?;
        vertex.report_seed(chunks.last_seed());
        arrays
    };
    if options.verify {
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
    let entry = args.vertex.entry(Results::Report)?;
    let (bindings, options) = args.vertex.load(&[])?;
    args.vertex.run(&entry, &bindings, &options)?;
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
    output.line(&entry)?;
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
