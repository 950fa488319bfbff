//! Arrays larger than a tile: threads, seeds, files and failures.

use crate::{floats, stream};
use ipujit::library::Density;
use ipujit::run::Progress;
use ipujit::{Array, CastOptions, Caster, Error, Format, Rounding, cast};
use std::collections::HashSet;
use std::fs;
use std::ops::ControlFlow;

const LENGTH: usize = 3_200_003;

fn stochastic(seed: Option<u64>, threads: usize) -> CastOptions {
    CastOptions {
        rounding: Rounding::Stochastic,
        seed,
        threads,
        ..CastOptions::new(Format::new(4, 3))
    }
}

/// Values that are as likely to go either way.
fn ties() -> Array<'static> {
    vec![1.0625f32; LENGTH].into()
}

#[test]
fn a_seed_gives_one_result_on_any_number_of_threads() {
    for noise in [None, Some(Density::Uniform.into())] {
        let run = |threads| {
            cast(ties(), &CastOptions { noise, ..stochastic(Some(5), threads) }).unwrap().array
        };
        let alone = run(1);
        assert!([0, 2, 3].into_iter().all(|threads| run(threads) == alone));
    }
}

#[test]
fn no_stretch_of_noise_comes_twice() {
    let mut seen = HashSet::new();
    for seed in [0, 1, 2] {
        let results = floats(&cast(ties(), &stochastic(Some(seed), 2)).unwrap().array);
        let bits = |run: &[f32]| run.iter().fold(0u64, |bits, &x| bits << 1 | u64::from(x > 1.0));
        assert!(results.chunks_exact(64).all(|run| seen.insert(bits(run))));
    }
}

#[test]
fn a_fresh_seed_is_reported_and_repeats_the_cast() {
    let input = [1.0625f32; 500];
    let mut caster = Caster::new(&stochastic(None, 1)).unwrap();
    let (first, second) = (caster.cast(&input).unwrap(), caster.cast(&input).unwrap());
    assert!(first.seed != second.seed && first.array != second.array);
    caster.set_seed(first.seed);
    assert_eq!(caster.cast(&input).unwrap().array, first.array);
    assert_eq!(cast(&input, &CastOptions::new(Format::new(4, 3))).unwrap().seed, None);
}

#[test]
fn a_file_may_be_cast_onto_itself() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.npy");
    for input in [ties(), Array::scalar(1.1f32), Array::from(&[0f32; 0]).reshape([3, 0]).unwrap()] {
        input.save(&path).unwrap();
        let mut last = None;
        let watch = |progress| {
            last = Some(progress);
            ControlFlow::Continue(())
        };
        Caster::new(&stochastic(Some(5), 1)).unwrap().cast_file(&path, &path, watch).unwrap();
        assert!(
            Array::load(&path).unwrap() == cast(&input, &stochastic(Some(5), 3)).unwrap().array
        );
        assert_eq!(last, Some(Progress { done: input.len(), total: input.len() }));
    }
}

/// A 2 x 2 matrix in Fortran order, with big-endian words.
fn foreign_file(code: &str, words: [u32; 4]) -> Vec<u8> {
    let header = format!("{{'descr': '>{code}', 'fortran_order': True, 'shape': (2, 2), }}\n");
    let data = words.map(u32::to_be_bytes).concat();
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &data]
        .concat()
}

#[test]
fn byte_order_and_layout_do_not_change_results() {
    let folder = tempfile::tempdir().unwrap();
    let [a, b, out] = ["a", "b", "out"].map(|name| folder.path().join(name));
    fs::write(&a, foreign_file("f4", [1.1f32, 3.3, 2.2, 4.4].map(f32::to_bits))).unwrap();
    Caster::new(&CastOptions::new(Format::new(4, 3)))
        .unwrap()
        .cast_file(&a, &out, Progress::ignore)
        .unwrap();
    assert_eq!(Array::load(&out).unwrap().to_rows::<f32>().unwrap(), [[1.125, 2.25], [3.25, 4.5]]);

    fs::write(&a, foreign_file("u4", [10, 30, 20, 40])).unwrap();
    Array::from_rows(&[[1u32, 2], [3, 4]]).save(&b).unwrap();
    stream("Doz").run_files(&[("b", &b), ("a", &a)], &out, Progress::ignore).unwrap();
    assert_eq!(Array::load(&out).unwrap().to_rows::<u32>().unwrap(), [[9, 18], [27, 36]]);
}

#[test]
fn a_cast_that_fails_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["in.npy", "out.npy"].map(|name| folder.path().join(name));
    ties().save(&input).unwrap();
    fs::write(&output, "old").unwrap();
    let whole = fs::read(&input).unwrap();
    let mut caster = Caster::new(&stochastic(None, 3)).unwrap();

    let cancelled = Caster::new(&stochastic(None, 1))
        .unwrap()
        .cast_file(&input, &output, |_| ControlFlow::Break(()));
    assert!(matches!(cancelled, Err(Error::Cancelled)));
    let longer = [&whole[..], b"!"].concat();
    for (bytes, expected) in
        [(&whole[..whole.len() / 2], "but the file ends after"), (&longer, "holds more")]
    {
        fs::write(&input, bytes).unwrap();
        let message = caster.cast_file(&input, &output, Progress::ignore).unwrap_err().to_string();
        assert!(message.contains("in.npy") && message.contains(expected), "{message}");
    }
    assert_eq!(fs::read(&output).unwrap(), b"old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);

    fs::write(&input, &whole).unwrap();
    caster.cast_file(&input, &output, Progress::ignore).unwrap();
    assert_eq!(Array::load(&output).unwrap().len(), LENGTH);
}

#[test]
fn arrays_that_do_not_suit_the_codelet_are_refused() {
    let (two, three, signed) =
        (Array::from(&[1u32, 2]), Array::from(&[1u32, 2, 3]), Array::from(&[1i32, 2]));
    let cases = [
        (vec![("a", two.view())], "`b` is missing"),
        (vec![("a", two.view()), ("a", two.view())], "`a` is given twice"),
        (vec![("a", two.view()), ("c", two.view())], "`c` is not an input"),
        (vec![("a", two.view()), ("b", three)], "`b` has the shape (3,); expected (2,)"),
        (vec![("a", two.view()), ("b", signed)], "`b` holds int32; expected uint32"),
    ];
    for (inputs, expected) in cases {
        let message = stream("Doz").run(&inputs).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    let short = stream("Doz").run_into(
        &[("a", two.view()), ("b", two.view())],
        &mut [0; 7],
        Progress::ignore,
    );
    assert!(short.unwrap_err().to_string().contains("7 bytes; expected 8"));
}
