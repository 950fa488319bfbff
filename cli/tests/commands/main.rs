//! Tests of the `ipujit` binary, as a user runs it.

mod cast;
mod debugging;
mod faulty;
#[cfg(unix)]
mod files;
mod functions;
mod host;
mod limits;
mod objects;
mod own_files;
mod poplibs;
mod tutorial;

use ipujit::Array;
use ipujit::array::Element;
use libtest_mimic::{Arguments, Trial};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

/// A folder to work in, which starts with the files of `tests/data`.
struct Folder(tempfile::TempDir);

struct Printed {
    out: String,
    err: String,
}

impl Folder {
    fn new() -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        for file in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").read_dir().unwrap() {
            let file = file.unwrap();
            std::fs::copy(file.path(), folder.path(file.file_name())).unwrap();
        }
        folder
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    fn save<'a>(&self, name: &str, array: impl Into<Array<'a>>) {
        array.into().save(self.path(name)).unwrap();
    }

    fn load<T: Element>(&self, name: &str) -> Vec<Vec<T>> {
        Array::load(self.path(name)).unwrap().to_rows().unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut words = std::env::var_os("IPUJIT_RUNNER")
            .into_iter()
            .chain([env!("CARGO_BIN_EXE_ipujit").into()]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words);
        command.current_dir(self.0.path()).args(line.split_whitespace()).env_remove("IPUJIT_CPU");
        command
    }

    /// The same, after `ulimit` with these arguments.
    fn limited(&self, limit: &str, line: &str) -> Command {
        let (ipujit, mut shell) = (self.command(line), Command::new("sh"));
        shell.args(["-c", &format!("ulimit {limit} && exec \"$@\""), "sh"]);
        shell.current_dir(self.0.path()).arg(ipujit.get_program()).args(ipujit.get_args());
        shell
    }

    #[track_caller]
    fn expect(&self, status: i32, mut command: Command) -> Printed {
        let output = command.output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{command:?}\n{out}{err}");
        Printed { out, err }
    }

    /// Runs a command line, which must end with this status.
    #[track_caller]
    fn run(&self, status: i32, line: &str) -> Printed {
        self.expect(status, self.command(line))
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected `{part}` in:\n{text}");
}

/// A trial for each of these functions of a [`Folder`].
macro_rules! trials {
    ($($test:path),* $(,)?) => {
        vec![$(crate::trial(stringify!($test), $test)),*]
    };
}
use trials;

fn trial(name: &str, test: fn(&Folder)) -> Trial {
    Trial::test(name, move || {
        test(&Folder::new());
        Ok(())
    })
}

fn main() -> ExitCode {
    let trials = own_files::trials()
        .into_iter()
        .chain(cast::trials())
        .chain(functions::trials())
        .chain(limits::trials())
        .chain(host::trials())
        .chain(objects::trials())
        .chain(poplibs::trials());
    let trials =
        trials.chain(debugging::trials()).chain(faulty::trials()).chain(tutorial::trials());
    #[cfg(unix)]
    let trials = trials.chain(files::trials());
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
