//! Loops that run on the caller's arrays touch nothing beyond them.

use crate::guard_pages::guard_the_end;
use ipujit::machine::{CpuLevel, Engine};
use ipujit::memory_map::SIZE;
use ipujit::run::Progress;
use ipujit::{Array, Bindings, Entry, Module, RunOptions, Stream};
use libtest_mimic::{Failed, Trial};

pub fn trials() -> Vec<Trial> {
    let trial = |level: CpuLevel| {
        Trial::test(format!("maps/{level:?}"), move || {
            let mut random = fastrand::Rng::with_seed(level as u64);
            let entries = Module::bundled().limited_to(level).eager().entries();
            entries.iter().try_for_each(|entry| agrees_between_guards(entry, &mut random))
        })
    };
    CpuLevel::ALL.map(trial).into()
}

/// Memory with a guard page at one end, and the part of it that lies next to that.
struct Guarded(Vec<u8>, std::ops::Range<usize>);

impl Guarded {
    fn new(length: usize, is_at_end: bool, random: &mut fastrand::Rng) -> Guarded {
        guard_the_end(is_at_end);
        let mut bytes = vec![0; SIZE as usize];
        let start = if is_at_end { bytes.len() - length } else { 0 };
        random.fill(&mut bytes[start..][..length]);
        Guarded(bytes, start..start + length)
    }
}

fn agrees_between_guards(entry: &Entry, random: &mut fastrand::Rng) -> Result<(), Failed> {
    let (class, names) = (entry.class().ok_or("it has no class")?, entry.streamed_inputs());
    // Random data would break a precondition.
    if names.is_empty() || ["q", "m"].iter().any(|name| names.contains(name)) {
        return Ok(());
    }
    let fixed = match class.field("exponentBits") {
        Ok(_) => Bindings::new().set("exponentBits", 4).set("mantissaBits", 3),
        Err(_) => Bindings::new(),
    };
    let stream = |engine| {
        let options = RunOptions { engine, seed: Some(1), ..RunOptions::default() };
        Stream::new(entry, fixed.clone(), options)
    };
    let (mut stream, mut reference) = (stream(Engine::Jit)?, stream(Engine::Interpreter)?);
    let element = |name| class.field(name).map(|field| field.element);
    // The first run is recorded. The others end at every kind of place within a turn and a word.
    for length in [2000, 0, 1, random.usize(..300), 4 * random.usize(..600), random.usize(..5000)] {
        let mut guarded = |name| -> Result<_, Failed> {
            Ok(Guarded::new(length * element(name)?.size(), random.u8(..4) > 0, random))
        };
        let data = names.iter().map(|&name| guarded(name)).collect::<Result<Vec<_>, _>>()?;
        let Guarded(mut room, place) = guarded(Stream::OUTPUT)?;
        let mut inputs = Vec::new();
        for (&name, Guarded(bytes, place)) in names.iter().zip(&data) {
            inputs.push((name, Array::from_bytes(element(name)?, length, &bytes[place.clone()])?));
        }
        stream.run_into(&inputs, &mut room[place.clone()], Progress::ignore)?;
        assert!(room[place.clone()] == *reference.run(&inputs)?.bytes(), "{entry} of {length}");
        let before = &room[place.start.saturating_sub(512)..place.start];
        let mut beside = before.iter().chain(room[place.end..].iter().take(512));
        assert!(beside.all(|&byte| byte == 0), "{entry} of {length}");
    }
    Ok(())
}
