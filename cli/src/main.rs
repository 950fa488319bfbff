//! The `ipujit` command.

mod args;
mod assemble;
mod cast;
mod check;
mod debug;
mod demo;
mod list;
mod output;
mod progress;
mod run;
mod steps;

use args::{Cli, Command};
use clap::Parser;
use ipujit::library::Conversion;
use output::{Failure, Output};
use std::process::ExitCode;

fn main() -> ExitCode {
    let Cli { command, cpu } = Cli::parse();
    if let (None, Err(error)) = (cpu, ipujit::machine::cpu_limit()) {
        return Failure::Usage(error.to_string()).report();
    }
    let mut output = Output::new();
    let outcome = match command {
        Command::Demo => demo::demo(cpu, &mut output),
        Command::List(args) => list::list(&args, &mut output),
        Command::Check(args) => check::check(&args, &mut output),
        Command::Assemble(args) => assemble::assemble(&args),
        Command::Run(args) => run::run(&args, &mut output),
        Command::Trace(args) => debug::trace(&args, &mut output),
        Command::Profile(args) => debug::profile(&args, &mut output),
        Command::Completions { shell } => debug::completions(shell, &mut output),
        Command::Bench(args) => run::bench(&args, &mut output),
        Command::Cast(args) => cast::cast(&args, Conversion::Round, cpu),
        Command::Encode(args) => cast::cast(&args, Conversion::Encode, cpu),
        Command::Decode(args) => cast::decode(&args, cpu),
        Command::Formats => cast::formats(&mut output),
        Command::Dump(args) => list::dump(&args, &mut output),
    };
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
