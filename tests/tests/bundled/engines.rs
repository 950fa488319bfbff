//! What holds for every bundled codelet.

use crate::elementwise::random_array;
use ipujit::vertex::{DEFAULT_BUDGET, Direction};
use ipujit::{Array, Bindings, Entry, Module, RunOptions};

/// Valid values for any bundled vertex. `general` picks the casts' other loop.
fn bindings(entry: &Entry, length: usize, general: bool) -> Bindings<'static> {
    let mut random = fastrand::Rng::with_seed(length as u64);
    let fields = entry.class().unwrap().fields().iter();
    fields.fold(Bindings::new(), |bindings, field| match (field.name.as_str(), field.direction) {
        (name @ "q", _) => {
            bindings.input(name, (0..length).map(|_| 1u32 << random.u32(..32)).collect::<Vec<_>>())
        }
        (name @ "m", _) => bindings.input(name, Array::from(vec![u32::MAX; length])),
        (name, Direction::Input) => {
            bindings.input(name, random_array(&mut random, field.element, length.into()))
        }
        (name, Direction::Output) => bindings.shape(name, length),
        (name @ "exponentBits", _) => bindings.set(name, 4),
        (name @ "mantissaBits", _) => bindings.set(name, 3),
        (name @ ("offset" | "scale"), _) => bindings.set(name, 0.25),
        (name @ "bias", _) if general && !entry.symbol().contains("half_half") => {
            bindings.set(name, 120)
        }
        (name @ "denormals", _) => bindings.set(name, !general),
        _ => bindings,
    })
}

#[test]
fn both_engines_agree_and_write_only_the_output() {
    const MARK: u8 = 0xA5;
    for entry in Module::bundled().entries() {
        assert!(
            entry.class().and_then(|class| class.description()).is_some(),
            "{entry} is not described"
        );
        for (length, general) in
            [(0, false), (1, false), (2, true), (7, false), (67, true), (2501, false), (2502, true)]
        {
            let (mut tile, vertex) =
                entry.prepare(&bindings(&entry, length, general), &RunOptions::default()).unwrap();
            let end = vertex.addresses("out").unwrap()[0].end;
            tile.bytes_mut(end, 16).unwrap().fill(MARK);
            vertex
                .verify(&mut tile, DEFAULT_BUDGET)
                .unwrap_or_else(|error| panic!("{entry} of {length}: {error}"));
            assert_eq!(tile.read(end, 16).unwrap(), [MARK; 16], "{entry} of {length}");
        }
    }
}

#[test]
fn the_sanitizer_finds_nothing() {
    for entry in Module::bundled().entries() {
        for (length, general) in
            [(0, false), (1, false), (2, true), (7, false), (67, true), (391, false)]
        {
            let outcome =
                entry.sanitize(&bindings(&entry, length, general), &RunOptions::default());
            outcome.unwrap_or_else(|error| panic!("{entry} of {length}: {error}"));
        }
    }
}

#[test]
fn every_loop_runs_as_vectors() {
    const LENGTH: usize = 12_288;
    let scalar = |entry: &Entry| {
        [false, true].into_iter().any(|general| {
            let (mut tile, vertex) =
                entry.prepare(&bindings(entry, LENGTH, general), &RunOptions::default()).unwrap();
            vertex.run(&mut tile, DEFAULT_BUDGET).unwrap();
            let out = vertex.class().field("out").unwrap();
            let words = (LENGTH * out.element.size().min(4) / 4) as u64;
            // A round of drawing noise serves four elements.
            let noise = if entry.symbol().contains("Sr_") { LENGTH as u64 / 4 } else { 0 };
            tile.activity().fallbacks > 0
                || tile.activity().vector_iterations < (words + noise) * 95 / 100
        })
    };
    let entries = Module::bundled().entries();
    let left: Vec<String> =
        entries.iter().filter(|entry| scalar(entry)).map(Entry::to_string).collect();
    assert!(left.is_empty(), "{left:#?}");
}
