//! `run` and `cast` as whole processes, beside `cp` of the same file. The files go in the temporary
//! folder, so a `TMPDIR` that is in memory leaves the disk out.

use criterion::{BenchmarkId, SamplingMode};
use ipujit::Array;
use ipujit_benches::normal_floats;
use ipujit_poplibs::Library;
use std::path::{Path, PathBuf};
use std::process::Command;

const LENGTHS: [usize; 3] = [64, 32_768, 16_000_000];
const SELECT: &str =
    "--entry Select<float> --in in1=x.npy --in in2=x.npy --in in3=flags.npy --out out=y.npy";

/// Builds the command, and gives its path. A benchmark runs from the `deps` folder beside it.
fn binary() -> PathBuf {
    let build =
        Command::new(env!("CARGO")).args(["build", "--release", "-p", "ipujit-cli"]).status();
    assert!(build.unwrap().success(), "the command does not build");
    std::env::current_exe().unwrap().parent().unwrap().with_file_name("ipujit")
}

fn main() {
    let binary = binary();
    let (criterion, folder) = (&mut ipujit_benches::criterion(), tempfile::tempdir().unwrap());
    let theirs =
        Library::Popops.benchmark_folder().map(|codelets| codelets.join("select_int_float.S"));
    let command = |program: &Path, words: &str| {
        let mut command = Command::new(program);
        command.args(words.split(' ')).current_dir(&folder).env_remove("IPUJIT_COMPILE_AT_ONCE");
        command
    };
    let ipujit = |words: &str| command(&binary, words);
    for length in LENGTHS {
        let floats = normal_floats(length);
        let flags: Vec<_> = floats.iter().map(|&x| x > 0.0).collect();
        Array::from(flags).save(folder.path().join("flags.npy")).unwrap();
        Array::from(floats).save(folder.path().join("x.npy")).unwrap();
        let mut commands = vec![
            ("cp", command(Path::new("cp"), "x.npy y.npy")),
            ("cast rn", ipujit("cast x.npy y.npy --format 1-4-3 --threads 1")),
            ("cast sr", ipujit("cast x.npy y.npy --format 1-4-3 --threads 1 --round sr --seed 1")),
            ("run bundled Select", ipujit(&format!("run --threads 1 {SELECT}"))),
        ];
        // Only the bundled codelets cut an array up for several tiles.
        if let Some(source) = theirs.as_ref().filter(|_| length < LENGTHS[2]) {
            commands
                .push_mut(("run PopLibs' Select", ipujit(&format!("run {SELECT}"))))
                .1
                .arg(source);
        }
        let mut group = criterion.benchmark_group("processes");
        group.sampling_mode(SamplingMode::Flat);
        for (name, mut command) in commands {
            group.bench_function(BenchmarkId::new(name, length), |bencher| {
                bencher
                    .iter(|| assert!(command.output().unwrap().status.success(), "{name} failed"));
            });
        }
    }
    criterion.final_summary();
}
