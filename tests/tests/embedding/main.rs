//! Tests of the interface that a host drives tiles through.

mod code;
mod control;
mod exchange;
mod float_mode;
#[cfg(unix)]
mod fork;
mod kernels;
mod random;
#[cfg(target_os = "linux")]
mod scale;
mod state;
mod tiers;

use ipujit::machine::Engine;
use ipujit::{Assembler, ClassFile, ContextId, Entry, Module, Tile};
use std::process::Command;

const ENGINES: [Engine; 2] = [Engine::Jit, Engine::Interpreter];
const WORKER: ContextId = ContextId::worker(0).unwrap();
const PLENTY: u64 = 1 << 30;

fn module(source: &str) -> Module {
    Module::new(Assembler::new().text("test.S", source).assemble().unwrap())
}

/// The entry point of some code, which starts on line 3.
fn entry_of(name: &str, code: &str) -> Entry {
    let symbol = format!("__runCodelet_{name}");
    module(&format!(".globl {symbol}\n{symbol}:\n{code}")).entry(&symbol).unwrap()
}

/// The same, as a vertex of one worker with these fields.
fn own_entry(code: &str, fields: &str) -> Entry {
    let source = format!("struct Own : Vertex {{ {fields} }};");
    let file = ClassFile::parse("test.cpp", &source, &Assembler::new()).unwrap();
    entry_of("Own", code).with_class(&file).unwrap()
}

/// These tests again, under the emulator that they run in, if any.
fn this_program() -> Command {
    let program = std::env::current_exe().unwrap();
    let Some(runner) = std::env::var_os("IPUJIT_RUNNER") else { return Command::new(program) };
    let mut command = Command::new(runner);
    command.arg(program);
    command
}

/// Runs the calling test again alone in a process, where nothing else takes memory or has run before.
fn alone(test: fn()) {
    const MARK: &str = "IPUJIT_TEST_IS_ALONE";
    if std::env::var_os(MARK).is_some() {
        return test();
    }
    let mut command = this_program();
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]).env(MARK, "1");
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    println!("{text}");
    assert!(output.status.success() && text.contains(" 1 passed"));
}

/// A tile whose first worker is about to call `main`.
fn calling_main(module: &Module, engine: Engine) -> Tile {
    let mut tile = Tile::new(module);
    tile.set_engine(engine);
    tile.call(WORKER, module.address("main").unwrap(), &[]);
    tile
}

#[track_caller]
fn assert_same_state(ours: &Tile, theirs: &Tile, what: &str) {
    if let Some(difference) = ours.difference(theirs) {
        panic!("{what}: {difference}");
    }
}

#[test]
fn the_environment_limits_the_cpu_level() {
    if std::env::var_os("IPUJIT_CPU").is_some_and(|level| level == "baseline") {
        return assert_eq!(Module::bundled().cpu_level(), ipujit::machine::CpuLevel::Baseline);
    }
    let mut command = this_program();
    command.args(["--exact", "the_environment_limits_the_cpu_level"]).env("IPUJIT_CPU", "baseline");
    assert!(String::from_utf8_lossy(&command.output().unwrap().stdout).contains(" 1 passed"));
}

#[test]
fn a_thread_that_is_ending_can_still_call() {
    fn cast() {
        let options = ipujit::CastOptions::new(ipujit::Format::new(4, 3));
        let rounded = ipujit::cast(&[1.1f32; 5000], &options).unwrap().array;
        assert_eq!(rounded.to_vec::<f32>().unwrap(), [1.125; 5000]);
    }
    struct CastsAtTheEnd;
    impl Drop for CastsAtTheEnd {
        fn drop(&mut self) {
            cast();
        }
    }
    thread_local!(static LAST_TO_GO: CastsAtTheEnd = const { CastsAtTheEnd });
    // A thread's variables are dropped in the reverse of the order of their first use.
    std::thread::spawn(|| LAST_TO_GO.with(|_| cast())).join().unwrap();
}
