//! Which codelets come to run with no tile.

use super::*;
use crate::machine::Engine;
use crate::{Module, why_no_jit};

/// Whether a codelet has a map after one run.
fn is_mapped(entry: &Entry, options: RunOptions) -> bool {
    const LENGTH: usize = 16_384;
    let class = entry.class().unwrap();
    let fixed = match class.field("exponentBits") {
        Ok(_) => Bindings::new().set("exponentBits", 4).set("mantissaBits", 3),
        Err(_) => Bindings::new(),
    };
    let zeros = |name| {
        let element = class.field(name).unwrap().element;
        (name, Array::from_bytes(element, LENGTH, vec![0; LENGTH * element.size()]).unwrap())
    };
    let mut stream = Stream::new(entry, fixed, options).unwrap();
    stream.run(&entry.streamed_inputs().into_iter().map(zeros).collect::<Vec<_>>()).unwrap();
    matches!(stream.pipeline.phases.main.map.get(), Some(Some(_)))
}

#[test]
fn each_codelet_that_draws_and_checks_nothing_has_a_map() {
    for entry in Module::bundled().eager().entries() {
        let names = entry.streamed_inputs();
        if !names.is_empty() && !names.contains(&"q") && !names.contains(&"m") {
            let expected = why_no_jit().is_none() && !entry.symbol().contains("Sr_");
            assert_eq!(is_mapped(&entry, RunOptions::default()), expected, "{entry}");
        }
    }
}

#[test]
fn the_interpreter_and_verification_have_none() {
    let (entry, usual) = (Module::bundled().eager().entry("Doz").unwrap(), RunOptions::default());
    assert!(!is_mapped(&entry, RunOptions { engine: Engine::Interpreter, ..usual }));
    assert!(why_no_jit().is_some() || !is_mapped(&entry, RunOptions { verify: true, ..usual }));
}

#[test]
fn a_hot_stream_still_checks_its_preconditions_and_its_budget() {
    let module = Module::bundled().eager();
    let run = |stream: &mut Stream, names: [&str; 2], words: Vec<u32>| {
        stream.run(&names.map(|name| (name, Array::from(&words)))).map(drop)
    };
    let entry = module.entry("DivideRoundUp").unwrap();
    let mut stream = Stream::new(&entry, Bindings::new(), RunOptions::default()).unwrap();
    run(&mut stream, ["n", "q"], vec![1; 2000]).unwrap();
    assert!(matches!(run(&mut stream, ["n", "q"], vec![0; 2000]), Err(Error::Element { .. })));

    let options = RunOptions { budget: 50_000, ..RunOptions::default() };
    let mut stream = Stream::new(&module.entry("Doz").unwrap(), Bindings::new(), options).unwrap();
    run(&mut stream, ["a", "b"], vec![1; 2000]).unwrap();
    assert!(matches!(run(&mut stream, ["a", "b"], vec![1; 20_000]), Err(Error::Stopped { .. })));
}
