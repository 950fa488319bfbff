//! `run --sanitize`, `trace`, `profile` and `completions`.

use crate::args::{Cli, Engine, Vertex};
use crate::output::{Outcome, Output, message};
use crate::progress;
use crate::steps::{Ended, Results, Step};
use clap::{Args, CommandFactory};
use clap_complete::Shell;
use ipujit::ContextId;
use ipujit::tools::TraceFilter;
use std::ops::ControlFlow;
use std::path::PathBuf;

#[derive(Args)]
pub struct Trace {
    #[command(flatten)]
    vertex: Vertex,
    /// Show only these workers, 0 to 5, or `supervisor`
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = context)]
    worker: Vec<ContextId>,
    /// Pass over this many of their instructions first
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: u64,
    /// Show at most this many
    #[arg(long, value_name = "N")]
    count: Option<u64>,
}

fn context(text: &str) -> Result<ContextId, &'static str> {
    let supervisor =
        text.trim().eq_ignore_ascii_case("supervisor").then_some(ContextId::SUPERVISOR);
    let worker = text.trim().parse().ok().and_then(ContextId::worker);
    supervisor.or(worker).ok_or("expected a number from 0 to 5, or `supervisor`")
}

#[derive(Args)]
pub struct Profile {
    #[command(flatten)]
    vertex: Vertex,
    /// Write one self-contained web page instead
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub fn sanitize(vertex: &Vertex, output: &mut Output) -> Outcome {
    let check = |Step { vertex, entry }: &Step| -> Outcome<Ended> {
        let (bindings, options) = vertex.load_watched()?;
        let outputs = progress::show_time(|_| entry.sanitize(&bindings, &options))?;
        vertex.deliver(&outputs)?;
        Ok(Ended { bindings, options, outputs })
    };
    let last = vertex.last_step(Results::Unsaved, |step| {
        let ended = check(step)?;
        step.vertex.print_unsaved(&ended.outputs.arrays, output).map(|()| ended)
    })?;
    let outputs = check(&last)?.outputs;
    message("the sanitizer found nothing");
    last.vertex.print_unsaved(&outputs.arrays, output)
}

pub fn trace(args: &Trace, output: &mut Output) -> Outcome {
    let Step { vertex, entry } =
        args.vertex.last_step(Results::Report, |it| it.run(Engine::Jit))?;
    let (bindings, options) = vertex.load_watched()?;
    let filter = TraceFilter { contexts: args.worker.clone(), skip: args.skip, count: args.count };
    let mut written = Ok(());
    let outputs = entry.trace(&bindings, &options, &filter, |line| {
        written = output.line(line);
        let goes_on = written.is_ok() && output.has_reader;
        if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    written?;
    vertex.deliver(&outputs)?;
    vertex.print_unsaved(&outputs.arrays, output)
}

pub fn profile(args: &Profile, output: &mut Output) -> Outcome {
    let results = args.html.as_ref().map_or(Results::Report, Results::Page);
    let Step { vertex, entry } = args.vertex.last_step(results, |it| it.run(Engine::Jit))?;
    let (bindings, options) = vertex.load_watched()?;
    let profile = progress::show_time(|_| entry.profile(&bindings, &options))?;
    vertex.deliver(&profile.outputs)?;
    match &args.html {
        Some(path) => Ok(profile.save_html(path)?),
        None => output.line(profile),
    }
}

pub fn completions(shell: Shell, output: &mut Output) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "ipujit", &mut script);
    output.line(String::from_utf8_lossy(&script).trim_end())
}
