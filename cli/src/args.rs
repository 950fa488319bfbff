//! The commands and their options.

use crate::output::{Destinations, Outcome};
use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use clap_lex::OsStrExt;
use ipujit::array::Shape;
use ipujit::machine::{CpuLevel, FpControl};
use ipujit::program::Arch;
use ipujit::vertex::Number;
use ipujit::{Assembler, ClassFile, Entry, Module};
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

/// Run Graphcore IPU assembly codelets on this machine, with no IPU and no Poplar SDK.
#[derive(Parser)]
#[command(
    name = "ipujit",
    version,
    after_help = "\
Examples:
  ipujit demo
  ipujit list select.S
  ipujit run select.S --entry 'Select<int>' --in in1=a.npy --in in2=b.npy --in in3=mask.npy --out out=c.npy

Exit status: 0 success, 1 bad input or a guest fault, 2 bad usage, 3 the engines differ."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Use no CPU features beyond baseline, avx2 or avx512, or on ARM neon or neon-fp16. Results are the same [env: IPUJIT_CPU]
    #[arg(long, global = true, value_name = "LEVEL", display_order = 100)]
    pub cpu: Option<CpuLevel>,
}

/// The module, held to what `--cpu` allows.
pub fn limited(module: Module, cpu: Option<CpuLevel>) -> Module {
    cpu.map(|limit| module.limited_to(limit)).unwrap_or(module)
}

#[derive(Subcommand)]
pub enum Command {
    /// Verify and time the bundled Select and Gfloat16 cast
    Demo,
    /// List entry points, with their fields where these are known
    #[command(after_help = "Examples:\n  ipujit list\n  ipujit list scale.S --vertex scale.cpp")]
    List(List),
    /// Assemble, link and compile every entry point
    #[command(
        after_help = "Examples:\n  ipujit check scale.S\n  ipujit check -I include a.S b.S --json"
    )]
    Check(Check),
    /// Write an assembly file as a relocatable ELF object
    #[command(after_help = "Example:\n  ipujit assemble scale.S -o scale.o")]
    Assemble(crate::assemble::Assemble),
    /// Run a vertex or a function on arrays in .npy files
    #[command(after_help = "\
Examples:
  ipujit run scale.S --entry Scale --vertex scale.cpp --in in=x.npy --set factor=2.5 --out out=y.npy
  ipujit run --entry 'Select<int>' --in in1=a.npy --in in2=b.npy --in in3=mask.npy --engine verify
  ipujit run scale.S --entry Scale --vertex scale.cpp --in in=x.npy --set factor=2.5 --sanitize
  ipujit run dot.S --entry 'float dot(const float *a, const float *b, unsigned n)' --in a=x.npy --in b=y.npy --set n=3
  ipujit run conv.S --vertex conv.cpp --entry Load --in weights=w.npy --entry Conv --in in=x.npy

An output without --out is printed.")]
    Run(Run),
    /// Run one vertex, and show each instruction with the values that it wrote
    #[command(after_help = "\
Examples:
  ipujit trace scale.S --entry Scale --vertex scale.cpp --in in=x.npy --set factor=2.5
  ipujit trace scale.S --entry Scale --vertex scale.cpp --in in=x.npy --set factor=2.5 --worker 3 --count 20")]
    Trace(crate::debug::Trace),
    /// Run one vertex, and annotate its source with counts and IPU cycles
    #[command(after_help = "\
Examples:
  ipujit profile scale.S --entry Scale --vertex scale.cpp --in in=x.npy --set factor=2.5
  ipujit profile --entry 'FloatToHalf<RZ>' --in in=x.npy --html profile.html")]
    Profile(crate::debug::Profile),
    /// Time one vertex in the JIT and in the interpreter
    #[command(after_help = "\
Example:
  ipujit bench scale.S --entry Scale --vertex scale.cpp --in in=x.npy --set factor=2.5 --json")]
    Bench(Bench),
    /// Show an entry point's code at one stage of compiling
    #[command(after_help = "Example:\n  ipujit dump scale.S --entry Scale --stage opt")]
    Dump(Dump),
    /// Round an array of any size to a low-precision floating-point format
    #[command(after_help = "\
Examples:
  ipujit cast x.npy y.npy --format bfloat16
  ipujit cast x.npy y.npy --format 1-5-2 --no-inf --round sr --seed 7
  ipujit cast x.npy y.npy --format 1-4-3 --noise truncated-normal --noise-scale 0.1")]
    Cast(crate::cast::Cast),
    /// Round an array as `cast` does, and write the format's codes
    #[command(after_help = "Example:\n  ipujit encode x.npy codes.npy --format e4m3fn")]
    Encode(crate::cast::Cast),
    /// Turn a format's codes into their values
    #[command(after_help = "Example:\n  ipujit decode codes.npy y.npy --format e4m3fn")]
    Decode(crate::cast::Decode),
    /// List the formats that have names, with their ranges
    Formats,
    /// Print a script that completes commands and options in a shell
    #[command(after_help = "\
Examples:
  source <(ipujit completions bash)
  ipujit completions fish > ~/.config/fish/completions/ipujit.fish")]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(Args, Clone)]
pub struct Sources {
    /// Assembly, ELF, archive or .gp files, or folders of them. With none, the bundled codelets are used
    #[arg(value_name = "SOURCE")]
    pub sources: Vec<PathBuf>,
    #[command(flatten)]
    preprocessing: Preprocessing,
    /// Let accesses share a memory bank, which faults on an IPU
    #[arg(long)]
    no_bank_conflicts: bool,
    #[arg(from_global)]
    cpu: Option<CpuLevel>,
}

/// What the preprocessor is told.
#[derive(Args, Clone)]
pub struct Preprocessing {
    /// Search this folder for include files
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Define a preprocessor macro, as 1 unless a value is given
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// The architecture: ipu2 or ipu21
    #[arg(long, default_value_t)]
    arch: Arch,
}

impl Preprocessing {
    pub fn applied_to(&self, assembler: Assembler) -> Assembler {
        let with_dirs =
            self.include_dirs.iter().fold(assembler.arch(self.arch), Assembler::include_dir);
        self.defines.iter().fold(with_dirs, |assembler, define| {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            assembler.define(name, value)
        })
    }
}

impl Sources {
    pub fn assembler(&self) -> Assembler {
        let start =
            if self.sources.is_empty() { Module::bundled_sources() } else { Assembler::new() };
        let start = start.bank_conflicts(!self.no_bank_conflicts);
        self.preprocessing.applied_to(self.sources.iter().fold(start, Assembler::file))
    }

    pub fn module(&self) -> Outcome<Module> {
        let module = match self.sources.is_empty() && self.preprocessing.defines.is_empty() {
            true => Module::bundled_for(self.preprocessing.arch, !self.no_bank_conflicts),
            false => Module::new(self.assembler().assemble()?),
        };
        Ok(limited(module, self.cpu))
    }

    pub fn classes(&self, paths: &[PathBuf]) -> Outcome<Option<ClassFile>> {
        let files = paths.iter().map(|path| ClassFile::read(path, &self.assembler()));
        Ok((!paths.is_empty()).then(|| files.collect()).transpose()?)
    }
}

/// A program, and the classes of its vertices.
#[derive(Args, Clone)]
pub struct Target {
    #[command(flatten)]
    pub sources: Sources,
    /// The C++ source of the vertex class, unless it is built in: a file or a folder. It may be repeated
    #[arg(long, value_name = "PATH")]
    vertex: Vec<PathBuf>,
}

impl Target {
    /// The entries of these names, unless one of `outputs` is a file that they come from.
    pub fn entries(&self, names: &[String], outputs: &Destinations) -> Outcome<Vec<Entry>> {
        let module = self.sources.module()?;
        let entries = names.iter().map(|name| module.entry(name));
        let entries = entries.collect::<Result<Vec<_>, _>>()?;
        let classes = self.sources.classes(&self.vertex)?;
        let class_files = classes.iter().flat_map(ClassFile::files);
        outputs.spare_sources(module.debug().paths().iter().chain(class_files))?;
        let describe = |entry: Entry| match &classes {
            // The files can only be meant for this entry, so it is a mistake if they lack its class.
            Some(classes) if names.len() == 1 && !entry.is_function() => entry.with_class(classes),
            classes => entry.described_by(classes.as_ref()),
        };
        Ok(entries.into_iter().map(describe).collect::<Result<_, _>>()?)
    }
}

/// Entry points, with values for their fields.
#[derive(Args, Clone)]
pub struct Vertex {
    // It comes first, since the other fields take their values out of the matches.
    #[command(flatten)]
    pub owners: crate::steps::Owners,
    #[command(flatten)]
    pub target: Target,
    /// A symbol, its C++ spelling, an unambiguous part of either, or a function's C prototype.
    /// Several run in turn on one tile, each with the --in, --out, --shape and --set that follow it
    #[arg(long = "entry", value_name = "NAME", required = true)]
    pub entries: Vec<String>,
    /// Fill a field from a .npy file. A 2-D array fills a vector of vectors row by row
    #[arg(long = "in", value_name = "FIELD=FILE", value_parser = path_assignment())]
    pub inputs: Vec<(String, PathBuf)>,
    /// Save an Output or InOut field as a .npy file
    #[arg(long = "out", value_name = "FIELD=FILE", value_parser = path_assignment())]
    pub outputs: Vec<(String, PathBuf)>,
    /// The shape of an output, if it is not that of the first --in
    #[arg(long = "shape", value_name = "FIELD=ROWS,COLS", value_parser = assignment::<Shape>)]
    pub shapes: Vec<(String, Shape)>,
    /// Give a field one number, such as 7, -1.5, 0x1F or true
    #[arg(long = "set", value_name = "FIELD=NUMBER", value_parser = assignment::<Number>)]
    pub numbers: Vec<(String, Number)>,
    /// Seed the workers' random streams [default: a fresh seed, which is reported if it is used]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Floating-point flags to turn on: nanoo, esr, and the traps inv, div0, oflo
    #[arg(long, value_name = "FLAG,...")]
    pub fp: Vec<FpControl>,
    /// Stop with an error after this many instructions [default: 2000000000, or 50000000 to
    /// sanitize, trace or profile]
    #[arg(long, value_name = "N")]
    pub budget: Option<u64>,
}

fn field_and_value(text: &OsStr) -> Result<(String, &OsStr), &'static str> {
    let parts =
        text.split_once("=").filter(|(field, value)| !field.is_empty() && !value.is_empty());
    let (field, value) = parts.ok_or("expected a field's name, `=` and a value")?;
    Ok((field.to_string_lossy().trim().to_owned(), value))
}

fn assignment<T: FromStr<Err: Display>>(text: &str) -> Result<(String, T), String> {
    let (field, value) = field_and_value(text.as_ref())?;
    Ok((field, value.to_string_lossy().parse().map_err(|error: T::Err| error.to_string())?))
}

/// A path need not be UTF-8.
fn path_assignment() -> impl TypedValueParser<Value = (String, PathBuf)> {
    let parse = |text: OsString| field_and_value(&text).map(|(field, path)| (field, path.into()));
    OsStringValueParser::new().try_map(parse)
}

#[derive(Args)]
pub struct List {
    #[command(flatten)]
    pub sources: Sources,
    /// C++ source that declares vertex classes: a file or a folder. It may be repeated
    #[arg(long, value_name = "PATH")]
    pub vertex: Vec<PathBuf>,
}

#[derive(Args)]
#[command(mut_arg("sources", |arg| arg.required(true).help("Assembly, ELF, archive or .gp files, or folders of them")))]
pub struct Check {
    #[command(flatten)]
    pub sources: Sources,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub vertex: Vertex,
    /// What runs the code
    #[arg(long, value_enum, ignore_case = true, default_value_t = Engine::Jit)]
    pub engine: Engine,
    /// Report what passes by luck: uninitialised values, stray stores, races, bank clashes, stack
    /// overflow and the first NaN
    #[arg(long, conflicts_with = "engine")]
    pub sanitize: bool,
    /// The most threads for a bundled element-wise codelet; 0 is one for each core
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub threads: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Engine {
    /// Compiled code, once compiling pays
    Jit,
    /// The interpreter
    Interp,
    /// Both, naming the first difference
    Verify,
}

#[derive(Args)]
pub struct Bench {
    #[command(flatten)]
    pub vertex: Vertex,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Dump {
    #[command(flatten)]
    pub target: Target,
    /// A symbol, its C++ spelling, or an unambiguous part of either
    #[arg(long, value_name = "NAME")]
    pub entry: String,
    /// The stage to show
    #[arg(long, value_enum, ignore_case = true)]
    pub stage: Stage,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Stage {
    /// The sources after the C preprocessor
    Source,
    /// The instructions, assembled and linked
    Asm,
    /// SSA form, as lifted
    Ssa,
    /// SSA form, optimised
    Opt,
    /// Vector loops, with their steps and host instructions
    Vector,
    /// Cranelift IR
    Clif,
    /// Host instructions
    Native,
}
