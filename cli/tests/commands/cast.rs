//! `cast`, and `run` on arrays that are larger than a tile.

use crate::{Folder, assert_has};
use ipujit::Array;
use ipujit::array::f16;
use ipujit::library::Density;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = crate::trials![
        cast_options_reach_the_result,
        codes_go_to_a_file_and_back,
        formats_are_listed_with_their_ranges,
        a_reported_seed_repeats_the_cast,
        a_bad_cast_says_why_and_writes_nothing,
        run_streams_a_bundled_codelet,
        list_describes_the_bundled_codelets,
    ];
    #[cfg(unix)]
    trials.extend(crate::trials![
        unfinished::a_write_that_fails_keeps_the_old_file,
        unfinished::an_interrupt_keeps_the_old_file
    ]);
    let absent = std::env::var_os("POPLIBS_DIR").is_none();
    let poplibs = crate::trials![
        poplibs_casts_depart_as_the_manual_says,
        poplibs_draws_every_density,
        poplibs_serves_wide_formats
    ];
    trials.extend(poplibs.into_iter().map(|trial| trial.with_ignored_flag(absent)));
    trials
}

fn cast_options_reach_the_result(folder: &Folder) {
    folder.save("x.npy", &[1.0625f32, -1.1, 0.003, 300.0]);
    for (options, wanted) in [
        ("", "[1.0, -1.125, 0.00390625, 240.0]"),
        ("--round RA --no-inf", "[1.125, -1.125, 0.00390625, 288.0]"),
        ("--round rz --overflow nan", "[1.0, -1.0, 0.001953125, NaN]"),
        ("--overflow inf", "[1.0, -1.125, 0.00390625, inf]"),
        ("--round ru --no-denormals", "[1.125, -1.0, 0.015625, 240.0]"),
        ("--round rd --bias -1", "[1.0, -1.5, 0.0, 288.0]"),
        ("--noise bernoulli --noise-probability 0", "[1.125, -1.125, 0.00390625, 240.0]"),
        ("--noise normal --noise-min -0.5 --noise-max -0.4", "[1.0, -1.0, 0.001953125, 240.0]"),
    ] {
        folder.run(0, &format!("cast x.npy y.npy --format 1-4-3 {options}"));
        assert_eq!(format!("{:?}", folder.load::<f32>("y.npy")[0]), wanted, "{options}");
    }
}

fn codes_go_to_a_file_and_back(folder: &Folder) {
    folder.save("x.npy", &[1.0625 + 1e-12, -448.0, 1e3]);
    folder.run(0, "encode x.npy codes.npy --format float8_e4m3fn");
    assert_eq!(folder.load::<u8>("codes.npy"), [[0x39, 0xFE, 0x7F]]);
    folder.run(0, "decode codes.npy y.npy --format E4M3FN");
    assert_eq!(format!("{:?}", folder.load::<f32>("y.npy")[0]), "[1.125, -448.0, NaN]");
    let refusal = folder.run(1, "decode x.npy y.npy --format e4m3fn").err;
    assert_has(&refusal, "x.npy: the array holds float64; expected uint8");
}

fn formats_are_listed_with_their_ranges(folder: &Folder) {
    let listed = folder.run(0, "formats").out.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&listed, "float8_e4m3fn 1-4-3 7 0.001953125 0.015625 448 -0, NaN nan");
    assert_has(&listed, "bfloat16 1-8-7 127 9.1835e-41 1.1755e-38 3.3895e38 -0, inf, NaN inf");
}

fn a_reported_seed_repeats_the_cast(folder: &Folder) {
    folder.save("x.npy", vec![f16::from_f32(1.0625); 500]);
    let cast = |options: &str| {
        let printed =
            folder.run(0, &format!("cast x.npy y.npy --format 1-4-3 --round sr {options}"));
        (folder.load::<f16>("y.npy"), printed.err)
    };
    let (first, report) = cast("");
    let seed = report.split(' ').skip_while(|&word| word != "--seed").nth(1).unwrap();
    assert_eq!(cast(&format!("--seed {seed}")), (first.clone(), String::new()));
    assert_ne!(cast("").0, first);
}

fn a_bad_cast_says_why_and_writes_nothing(folder: &Folder) {
    folder.save("x.npy", &[1f32]);
    for (status, line, expected) in [
        (2, "x.npy y.npy --format e4m4", "such as 1-4-3"),
        (2, "x.npy y.npy --format 1-9-7", "at most 8 exponent bits"),
        (2, "x.npy y.npy --format 1-4-3 --round rz --noise normal", "but the mode is rz"),
        (2, "x.npy y.npy --format 1-4-3 --noise cauchy", "expected one of uniform, normal"),
        (2, "x.npy y.npy --format e4m3fn --overflow inf", "has no infinity"),
        (1, "x.npy y.npy --format bfloat16 --poplibs .", "choose saturate or nan"),
        (1, "absent.npy y.npy --format 1-4-3", "absent.npy"),
        (1, "x.npy absent/y.npy --format 1-4-3", "absent/y.npy"),
        (1, "x.npy y.npy --format 1-4-3 --poplibs .", "is not the top of a copy of PopLibs"),
    ] {
        assert_has(&folder.run(status, &format!("cast {line}")).err, expected);
        assert!(!folder.path("y.npy").exists());
    }
}

fn run_streams_a_bundled_codelet(folder: &Folder) {
    const LINE: &str = "run --entry DivideRoundUp --in n=n.npy --in q=q.npy";
    let mut words: Vec<u32> = (1..=600_000).collect();
    folder.save("n.npy", Array::from(vec![600_000u32; 600_000]).reshape([2, 300_000]).unwrap());
    folder.save("q.npy", Array::from(&words).reshape([2, 300_000]).unwrap());
    folder.run(0, &format!("{LINE} --out out=out.npy --threads 2"));
    assert!(
        folder
            .load::<u32>("out.npy")
            .concat()
            .into_iter()
            .eq(words.iter().map(|&q| 600_000u32.div_ceil(q)))
    );
    assert_has(&folder.run(0, LINE).out, "600000, 300000, 200000");

    words[400_000] = 0;
    folder.save("q.npy", Array::from(&words).reshape([2, 300_000]).unwrap());
    assert_has(
        &folder.run(1, &format!("{LINE} --out out=bad.npy")).err,
        "element 400000 of `q` is 0",
    );
    assert!(!folder.path("bad.npy").exists());
}

fn list_describes_the_bundled_codelets(folder: &Folder) {
    let listed = folder.run(0, "list").out;
    for entry in ipujit::Module::bundled().entries() {
        let class = entry.class().unwrap();
        assert_has(&listed, &entry.to_string());
        assert_has(&listed, class.description().unwrap());
        class.fields().iter().for_each(|field| assert_has(&listed, &field.to_string()));
    }
}

#[cfg(unix)]
mod unfinished {
    use super::*;
    use std::io::Write;
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    /// Runs something that must leave y.npy as it was, and no new file.
    fn keeps_files(folder: &Folder, attempt: impl FnOnce()) {
        folder.save("x.npy", vec![1.1f32; 1_000_000]);
        folder.write("y.npy", "old");
        let count = || folder.path(".").read_dir().unwrap().count();
        let before = count();
        attempt();
        assert_eq!(
            (std::fs::read(folder.path("y.npy")).unwrap(), count()),
            (b"old".to_vec(), before)
        );
    }

    pub fn a_write_that_fails_keeps_the_old_file(folder: &Folder) {
        keeps_files(folder, || {
            let limited = folder.limited("-f 1000", "cast x.npy y.npy --format 1-4-3");
            assert_has(&folder.expect(1, limited).err, "y.npy: File too large");
        });
    }

    pub fn an_interrupt_keeps_the_old_file(folder: &Folder) {
        keeps_files(folder, || {
            let mut command = folder.command("cast /dev/stdin y.npy --format 1-4-3 --threads 1");
            let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
            let (mut pipe, bytes) =
                (child.stdin.take().unwrap(), std::fs::read(folder.path("x.npy")).unwrap());
            // No pipe holds this much, so the cast is under way when the write returns.
            let (first, rest) = bytes.split_at(bytes.len() / 2);
            pipe.write_all(first).unwrap();
            // `timeout` sends its signal twice, and so do impatient people.
            assert!(
                Command::new("sh")
                    .args(["-c", &format!("kill -INT {0}; kill -INT {0}", child.id())])
                    .status()
                    .unwrap()
                    .success()
            );
            assert!(pipe.write_all(rest).is_err());
            assert_eq!(child.wait().unwrap().signal(), Some(signal_hook::consts::SIGINT));
        });
    }
}

fn poplibs_cast(folder: &Folder, options: &str) {
    let mut command = folder.command(&format!("cast x.npy y.npy {options} --poplibs"));
    command.arg(std::env::var_os("POPLIBS_DIR").unwrap());
    folder.expect(0, command);
}

fn poplibs_casts_depart_as_the_manual_says(folder: &Folder) {
    folder.save(
        "x.npy",
        (0..=u16::MAX).map(f16::from_bits).filter(|half| half.is_finite()).collect::<Vec<_>>(),
    );
    for (format, expected) in [("1-5-2", 0), ("1-4-3", 40)] {
        folder.run(0, &format!("cast x.npy ideal.npy --format {format}"));
        poplibs_cast(folder, &format!("--format {format}"));
        let [ideal, found] = ["ideal.npy", "y.npy"].map(|name| folder.load::<f16>(name).concat());
        assert_eq!(
            ideal.iter().zip(&found).filter(|(ideal, found)| ideal != found).count(),
            expected
        );
    }
    for (mode, inputs, wanted) in [
        ("rn", [-0.0, f32::NAN, f32::INFINITY, 1.1], "[0.0, 0.0, 240.0, 1.125]"),
        ("rz", [0.0; 4], "[0.001953125, 0.001953125, 0.001953125, 0.001953125]"),
        ("ra", [1.1; 4], "[1.0, 1.0, 1.125, 1.125]"),
        ("ru", [1.1; 4], "[144.0, 144.0, 144.0, 144.0]"),
    ] {
        folder.save("x.npy", &inputs.map(f16::from_f32));
        poplibs_cast(folder, &format!("--format 1-4-3 --round {mode}"));
        assert_eq!(format!("{:?}", folder.load::<f16>("y.npy")[0]), wanted, "{mode}");
    }
}

fn poplibs_draws_every_density(folder: &Folder) {
    // Every density is symmetric by default, so half of the ties go each way.
    folder.save("x.npy", vec![f16::from_f32(1.0625); 40_000]);
    let noises = Density::ALL.map(|density| format!("--noise {density}"));
    for noise in noises.iter().map(String::as_str).chain(["", "--random-bits 2"]) {
        poplibs_cast(folder, &format!("--format 1-4-3 --round sr --seed 1 {noise}"));
        let results = folder.load::<f16>("y.npy").concat();
        let [down, up] =
            [1.0, 1.125].map(|value| results.iter().filter(|half| half.to_f32() == value).count());
        assert!(
            down + up == 40_000 && down.abs_diff(up) < 1_500,
            "{noise}: {down} down and {up} up"
        );
    }
}

fn poplibs_serves_wide_formats(folder: &Folder) {
    let values: Vec<f32> = (1..40_000).map(|n| (n as f32).sqrt() - 100.001).collect();
    folder.save("x.npy", values);
    for format in ["1-8-7", "1-6-9", "1-5-10", "1-5-20"] {
        for mode in ["rn", "ra", "ru", "rd"] {
            let options = format!("--format {format} --round {mode}");
            folder.run(0, &format!("cast x.npy ideal.npy {options}"));
            poplibs_cast(folder, &options);
            assert!(folder.load::<f32>("ideal.npy") == folder.load::<f32>("y.npy"), "{options}");
        }
    }
    folder.save("x.npy", vec![1.0 + 1f32 / 256.0; 40_000]);
    let noises = Density::ALL.map(|density| format!("--noise {density}"));
    for noise in noises.iter().map(String::as_str).chain(["", "--random-bits 2"]) {
        poplibs_cast(folder, &format!("--format 1-8-7 --round sr --seed 1 {noise}"));
        let results = folder.load::<f32>("y.npy").concat();
        let [down, up] =
            [1.0, 1.0078125].map(|value| results.iter().filter(|&&it| it == value).count());
        assert!(down + up == 40_000 && down.abs_diff(up) < 1_500, "{noise}: {down} and {up}");
    }
}
