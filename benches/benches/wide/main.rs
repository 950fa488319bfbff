//! Kernels of every kind, each in the interpreter, in the JIT, in a native loop and on a real tile.

mod first;
mod job;
mod jobs;
mod kernels;
mod loops;
mod report;
mod timing;
mod unseen;

use clap::Parser;
use ipujit::machine::Stage;
use job::Size;
use kernels::Kernel;
use report::Row;
use std::error::Error;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use timing::{Launcher, Subject};

const SPIN: Duration = Duration::from_secs(2);

/// Times kernels of every kind. Those of PopLibs need POPLIBS_DIR.
#[derive(Parser)]
struct Arguments {
    /// Take only the kernels whose name or entry contains one of these. A whole name takes one
    filters: Vec<String>,
    /// Repeat the JIT's large launch for two seconds, for a profiler
    #[arg(long, group = "mode", requires = "filters")]
    spin: bool,
    /// Print the code at a stage: opt, vector or native
    #[arg(long, group = "mode", requires = "filters", value_name = "STAGE", value_parser = stage)]
    dump: Option<Stage>,
    /// Check the engines and the native loops against each other, for the unseen kernels too
    #[arg(long, group = "mode")]
    check: bool,
    /// Time the first launches, which start in the interpreter, over the interpreter's own
    #[arg(long, group = "mode")]
    first: bool,
    /// Time only the JIT and the native loop, on the large size
    #[arg(long, conflicts_with = "mode")]
    quick: bool,
    /// Add what the vectoriser made of each loop that ran
    #[arg(long, conflicts_with = "mode")]
    loops: bool,
    /// Also time the twenty kernels that the compiler is not tuned on
    #[arg(long, conflicts_with = "mode")]
    unseen: bool,
    /// Draw the main table in this file
    #[arg(long, value_name = "FILE.svg", conflicts_with = "mode")]
    chart: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn stage(name: &str) -> Result<Stage, &'static str> {
    match name {
        "opt" => Ok(Stage::Opt),
        "vector" => Ok(Stage::Vector),
        "native" => Ok(Stage::Native),
        _ => Err("it is not opt, vector or native"),
    }
}

impl Arguments {
    fn choose(&self, set: &'static [Kernel]) -> Vec<&'static Kernel> {
        let matches = |kernel: &Kernel, filter: &String| {
            if set.iter().any(|other| other.name.eq_ignore_ascii_case(filter)) {
                return kernel.name.eq_ignore_ascii_case(filter);
            }
            let contains = |text: &str| text.to_lowercase().contains(&filter.to_lowercase());
            contains(kernel.name) || contains(kernel.entry)
        };
        let is_wanted = |kernel: &&Kernel| {
            self.filters.is_empty() || self.filters.iter().any(|filter| matches(kernel, filter))
        };
        set.iter().filter(is_wanted).collect()
    }
}

/// Does some work on a kernel, and names the kernel if a check of it fails.
fn attempt<T>(kernel: &Kernel, work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let message = payload.downcast_ref::<String>().map_or("it panicked", String::as_str);
        format!("{}: {message}", kernel.name)
    })
}

/// Checks, dumps or spins one kernel.
fn inspect(kernel: &Kernel, arguments: &Arguments) {
    let Some(case) = kernel.case() else { return println!("{}: {}", kernel.name, report::IGNORED) };
    if arguments.check {
        return Size::BOTH
            .into_iter()
            .for_each(|size| drop(Launcher::warm(&kernel.job(&case, size).run)));
    }
    let job = kernel.job(&case, Size::Large);
    if let Some(stage) = arguments.dump {
        let launch = job.run.launch;
        let text = case.succeed(case.entry().module().dump(launch.entry, launch.kind, stage));
        return print!("; {}\n{text}", case.entry());
    }
    let (mut launcher, mut launches) = (Launcher::warm(&job.run), 0);
    let start = Instant::now();
    while start.elapsed() < SPIN {
        launcher.restore();
        launcher.run();
        launches += 1;
    }
    println!("{}: {launches} launches", kernel.name);
}

/// Prints the table of some kernels, and gives the rows that were not ignored.
fn table(kernels: &[&'static Kernel], arguments: &Arguments) -> Result<Vec<Row>, String> {
    let (mut rows, mut remarks) = (Vec::new(), String::new());
    println!("{}", report::HEADER);
    for kernel in kernels {
        let measure = || {
            let case = kernel.case()?;
            let mut large = kernel.job(&case, Size::Large);
            let small = (!arguments.quick).then(|| kernel.job(&case, Size::Small));
            let row = Row::measure(kernel.name, &mut large, small.as_ref());
            if arguments.loops {
                remarks += &format!("\n{}: {}", kernel.name, loops::remarks(&case, &large.run));
            }
            Some(row)
        };
        let row = attempt(kernel, measure)?;
        println!("{}", row.as_ref().map_or_else(|| report::ignored(kernel.name), Row::to_string));
        rows.extend(row);
    }
    println!("{remarks}");
    Ok(rows)
}

fn run(arguments: &Arguments) -> Result<(), Box<dyn Error>> {
    let tuned = arguments.choose(kernels::ALL);
    let with_unseen = arguments.unseen || arguments.check;
    let unseen = if with_unseen { arguments.choose(unseen::ALL) } else { Vec::new() };
    if tuned.is_empty() && unseen.is_empty() {
        let names: Vec<_> = kernels::ALL.iter().map(|kernel| kernel.name).collect();
        return Err(format!("no kernel matches; there are:\n  {}", names.join("\n  ")).into());
    }
    if arguments.check || arguments.dump.is_some() || arguments.spin {
        let all = tuned.iter().chain(&unseen);
        let failures: Vec<_> =
            all.filter_map(|kernel| attempt(kernel, || inspect(kernel, arguments)).err()).collect();
        return if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) };
    }
    if arguments.first {
        println!("{}", first::HEADER);
        for kernel in tuned {
            let row = attempt(kernel, || first::row(kernel))?;
            println!("{}", row.unwrap_or_else(|| report::ignored(kernel.name)));
        }
        return Ok(());
    }
    let rows = table(&tuned, arguments)?;
    let mut summary = report::summary("The main set", &rows);
    if arguments.unseen {
        summary += &report::summary("The unseen set", &table(&unseen, arguments)?);
    }
    print!("{summary}");
    if let Some(path) = &arguments.chart {
        std::fs::write(path, report::chart(&rows))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    Ok(())
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
