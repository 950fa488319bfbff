//! A program that carries its own starting state, and running it in both engines.
//!
//! The entry is `main`. A line `// run: seed=1 budget=500 fp=esr workers=6` gives the
//! settings, each of which is optional. `workers=0` runs it on the supervisor, `eager=1`
//! specialises loops at the first chance and runs it again, `arch=ipu2` assembles it for that, and `banks=0` turns bank conflicts off. The seed fills
//! [`DATA`] and the end of memory, and picks the floating-point mode that the host is in.

use crate::float_modes::{UNUSUAL, during};
use fastrand::Rng;
use ipujit::machine::{Activity, CpuLevel, FpControl, Launch, VertexKind};
use ipujit::memory_map::END;
use ipujit::program::Arch;
use ipujit::{Assembler, Module, Stop, Tile};
use ipujit_host::FloatMode;
use std::cell::Cell;
use std::ops::Range;
use std::sync::Once;

/// Memory that starts with random contents, rich in special floating-point values.
pub const DATA: Range<u32> = 0x9_0000..0x9_8000;

/// What a run showed, given that the engines agreed.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// Why it stopped.
    pub stop: Stop,
    /// How the JIT ran it.
    pub activity: Activity,
    /// How it ran it again, starting in the interpreter.
    pub tiered: Activity,
    /// How it ran it once more, with what the first run had specialised.
    pub again: Activity,
}

/// Why a case did not give an outcome.
#[derive(Debug)]
pub enum Failure {
    /// It does not assemble.
    Invalid(String),
    /// The engines differ, or the JIT could not compile it.
    Wrong(String),
}

/// The value of a setting in the `// run:` line.
pub fn setting<T: std::str::FromStr>(source: &str, name: &str) -> Option<T> {
    let line = source.lines().find_map(|line| line.strip_prefix("// run:"))?;
    let value =
        line.split_whitespace().find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?;
    Some(value.parse().unwrap_or_else(|_| panic!("`{value}` is no value for `{name}`")))
}

/// A word that is often an edge case, as a float or as two halves.
pub fn interesting_word(rng: &mut Rng) -> u32 {
    const HALVES: [u32; 10] = [0, 1, 0x3FF, 0x400, 0x3800, 0x3C00, 0x7BFF, 0x7C00, 0x7C01, 0x7E00];
    const FLOATS: [u32; 10] = [
        0,
        1,
        0x80_0000,
        0x3300_0000,
        0x3F80_0000,
        0x477F_F000,
        0x4F00_0000,
        0x7F7F_FFFF,
        0x7F80_0000,
        0x7FA0_0000,
    ];
    let half = |rng: &mut Rng| HALVES[rng.usize(..10)] | rng.u32(..2) << 15;
    match rng.u8(..8) {
        0 => half(rng) | half(rng) << 16,
        1 => half(rng) | rng.u32(..) << 16,
        2 => FLOATS[rng.usize(..10)] | rng.u32(..2) << 31,
        3 => (rng.f32() * 8.0 - 4.0).to_bits(),
        4 => rng.u32(..) & 0x0101_0101,
        _ => rng.u32(..),
    }
}

/// Half of all cases are run by a host that is in an unusual mode.
fn host_mode(source: &str) -> FloatMode {
    let mut rng = Rng::with_seed(setting(source, "seed").unwrap_or(1));
    if rng.bool() { FloatMode::DEFAULT } else { UNUSUAL[rng.usize(..UNUSUAL.len())] }
}

/// After how many bundles the case goes over to compiled code: 1 to 1,024, and most often few.
fn threshold(source: &str) -> u64 {
    let mut rng = Rng::with_seed(!setting(source, "seed").unwrap_or(1));
    let most = 1 << rng.u8(1..=10);
    rng.u64(1..=most)
}

/// Whether this thread has panicked since the last call. The library outlives a panic in a compiler.
fn has_panicked() -> bool {
    thread_local!(static PANICKED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            PANICKED.set(true);
            report(panic);
        }));
    });
    PANICKED.take()
}

/// A tile on which the case is launched.
pub fn launch(source: &str, cpu: CpuLevel) -> Result<Tile, Failure> {
    let assembler = Assembler::new().bank_conflicts(setting(source, "banks") != Some(0));
    let assembler =
        assembler.arch(setting(source, "arch").unwrap_or(Arch::Ipu21)).text("case.S", source);
    let linked = during(host_mode(source), || assembler.assemble());
    let module = Module::new(linked.map_err(|error| Failure::Invalid(error.to_string()))?);
    let address = |name| module.program().symbol(name).map(|symbol| symbol.address);
    let entry = address("main").ok_or(Failure::Invalid("there is no `main`".into()))?;
    let module = if setting(source, "eager") == Some(1) { module.eager() } else { module.clone() };
    let mut tile = Tile::new(&module.limited_to(cpu));
    let seed = setting(source, "seed").unwrap_or(1);
    let mut rng = Rng::with_seed(seed);
    for range in [DATA, END - 0x400..END] {
        let words: Vec<_> = (0..range.len() / 4).map(|_| interesting_word(&mut rng)).collect();
        tile.write_values(range.start, &words).expect("it is tile memory");
    }
    tile.seed(seed);
    tile.set_fp_control(setting::<FpControl>(source, "fp").unwrap_or_default());
    let kind = match setting(source, "workers") {
        Some(0) => VertexKind::Supervisor,
        Some(6) => VertexKind::MultiVertex,
        _ => VertexKind::Vertex,
    };
    tile.launch(Launch { entry, kind, state: address("state").unwrap_or(DATA.start) });
    Ok(tile)
}

/// Runs the case in both engines, and from one into the other. After a stop for the budget it goes
/// on, up to a few times.
pub fn run(source: &str, cpu: CpuLevel) -> Result<Outcome, Failure> {
    let mut tile = launch(source, cpu)?;
    let budget = setting(source, "budget").unwrap_or(100_000);
    let (mode, mut stop) = (host_mode(source), Stop::Budget);
    // Lockstep runs no chains, so the interpreter makes a run too. That is in the default mode, since
    // all engines could follow the host's alike.
    let mut interpreted = tile.clone();
    interpreted.set_engine(ipujit::machine::Engine::Interpreter);
    let (mut again, mut runs) = (tile.clone(), 0);
    let mut tiered = launch(source, cpu)?;
    tiered.set_compile_threshold(Some(threshold(source)));
    has_panicked();
    for _ in 0..3 {
        if matches!(stop, Stop::Budget | Stop::Trap(_)) {
            let outcome = during(mode, || tile.verify(budget));
            stop = outcome.map_err(|mismatch| Failure::Wrong(mismatch.to_string()))?;
            runs += 1;
            let tiered_stop = during(mode, || tiered.run(budget));
            let difference = tiered.difference(&tile);
            if tiered_stop != stop || difference.is_some() {
                let what = format!("{tiered_stop:?} against {stop:?}, {difference:?}");
                return Err(Failure::Wrong(format!("changing tiers changes the run: {what}")));
            }
            let ends = (interpreted.run(budget), interpreted.difference(&tile));
            if ends != (stop, None) {
                let what = format!("{ends:?} against {stop:?}, which ran in {mode:x?}");
                return Err(Failure::Wrong(format!("the interpreter differs: {what}")));
            }
        }
    }
    if setting(source, "eager") == Some(1) {
        let last_stop = (0..runs).fold(stop, |_, _| during(mode, || again.run(budget)));
        if last_stop != stop || again.difference(&tile).is_some() {
            return Err(Failure::Wrong("specialising changes the run".into()));
        }
    }
    if has_panicked() {
        return Err(Failure::Wrong("a compiler panicked".into()));
    }
    ipujit_poplibs::digest::record(source.lines().next().unwrap_or_default(), &tile, stop);
    match tile.activity() {
        activity if activity.fallbacks > 0 => {
            Err(Failure::Wrong("some code was not compiled".into()))
        }
        activity => {
            Ok(Outcome { stop, activity, tiered: tiered.activity(), again: again.activity() })
        }
    }
}

/// The case with every line removed that its failure does not need.
pub fn shrink(source: &str, cpu: CpuLevel) -> String {
    let mut lines: Vec<_> = source.lines().collect();
    for index in (0..lines.len()).rev() {
        let line = lines.remove(index);
        if !matches!(run(&lines.join("\n"), cpu), Err(Failure::Wrong(_))) {
            lines.insert(index, line);
        }
    }
    lines.join("\n")
}
