//! Paths that are not plain files, and outputs that could cost the user a file.

use crate::{Folder, assert_has};
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

const SCALE: &str = "scale.S --entry Scale --vertex scale.cpp --set factor=2";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![
        standard_output_is_written_where_it_has_got_to,
        two_paths_to_one_file_are_refused,
        a_file_that_is_printed_to_is_not_replaced,
        a_descriptor_that_cannot_be_written_is_refused_first,
        a_write_protected_file_is_kept,
        a_link_is_written_through,
        a_pipe_in_a_source_folder_is_passed_over,
        a_path_need_not_be_utf_8,
    ]
}

fn standard_output_is_written_where_it_has_got_to(folder: &Folder) {
    folder.save("x.npy", &[1f32, 2.0]);
    let array = fs::read(folder.path("x.npy")).unwrap();
    symlink("/dev/stdout", folder.path("link")).unwrap();
    for (name, appends) in [("/dev/stdout", true), ("/dev/fd/1", false), ("link", false)] {
        let log = folder.path("log");
        let mut file =
            File::options().write(true).append(appends).create_new(true).open(&log).unwrap();
        file.write_all(b"before").unwrap();
        let mut command = folder.command(&format!("cast x.npy {name} --format 1-4-3"));
        command.stdout(file.try_clone().unwrap());
        folder.expect(0, command);
        file.write_all(b"after").unwrap();
        assert_eq!(fs::read(&log).unwrap(), [b"before", &array[..], b"after"].concat());
        fs::remove_file(log).unwrap();
    }
}

fn two_paths_to_one_file_are_refused(folder: &Folder) {
    folder.save("x.npy", &[1f32]);
    fs::create_dir(folder.path("d")).unwrap();
    symlink("t.npy", folder.path("link")).unwrap();
    symlink(".", folder.path("here")).unwrap();
    for other in ["d/../t.npy", "link", "here/t.npy"] {
        for (command, option) in [("run", "--out out="), ("profile", "--html ")] {
            let line = format!("{command} {SCALE} --in in=x.npy --out out=t.npy {option}{other}");
            assert_has(&folder.run(2, &line).err, "two outputs are to be saved as");
        }
    }
    assert!(!folder.path("t.npy").exists());
}

/// Writes a vertex with the outputs `a` and `b`, and gives the arguments that run it.
fn two_outputs(folder: &Folder) -> &'static str {
    folder.write("two.S", ".globl T\nT: exitz $mzero");
    folder.write("two.cpp", "struct T : Vertex { Output<int> a, b; };");
    "two.S --vertex two.cpp --entry T"
}

fn a_file_that_is_printed_to_is_not_replaced(folder: &Folder) {
    let two = two_outputs(folder);
    let log = || File::options().append(true).open(folder.path("log")).unwrap();
    for (status, line) in [
        (2, format!("run {two} --out a=log")),
        (2, format!("trace {two} --out a=log --out b=b.npy")),
        (2, format!("profile {two} --out a=log --out b=b.npy")),
        (0, format!("run {two} --out a=log --out b=b.npy")),
    ] {
        folder.write("log", "old");
        let mut command = folder.command(&line);
        command.stdout(log());
        folder.expect(status, command);
        assert_eq!(fs::read(folder.path("log")).unwrap() == b"old", status == 2, "{line}");
    }
    folder.save("x.npy", &[1f32]);
    for line in [format!("run {two} --out a=log"), "cast x.npy log --format 1-4-3".to_owned()] {
        let mut command = folder.command(&line);
        command.stderr(log());
        folder.expect(2, command);
    }
}

fn a_descriptor_that_cannot_be_written_is_refused_first(folder: &Folder) {
    let two = two_outputs(folder);
    for path in ["/dev/fd/987", "/dev/stdin"] {
        let mut command = folder.command(&format!("run {two} --out a=a.npy --out b={path}"));
        command.stdin(File::open(folder.path("two.S")).unwrap());
        assert_has(&folder.expect(1, command).err, path);
        assert!(!folder.path("a.npy").exists());
    }
}

fn a_write_protected_file_is_kept(folder: &Folder) {
    folder.save("x.npy", &[1f32]);
    folder.write("kept", "old");
    fs::set_permissions(folder.path("kept"), Permissions::from_mode(0o444)).unwrap();
    for line in [
        "cast x.npy kept --format 1-4-3".to_owned(),
        format!("run {SCALE} --in in=x.npy --out out=kept"),
        format!("profile {SCALE} --in in=x.npy --out out=y.npy --html kept"),
    ] {
        assert_has(&folder.run(1, &line).err, "kept: the file is write-protected");
    }
    assert_eq!(fs::read(folder.path("kept")).unwrap(), b"old");
    assert!(!folder.path("y.npy").exists());
}

fn a_link_is_written_through(folder: &Folder) {
    folder.save("x.npy", &[1f32]);
    symlink("y.npy", folder.path("link")).unwrap();
    folder.run(0, "cast x.npy link --format 1-4-3");
    assert!(folder.path("link").is_symlink());
    assert_eq!(folder.load::<f32>("y.npy"), [[1.0]]);
}

fn a_pipe_in_a_source_folder_is_passed_over(folder: &Folder) {
    fs::create_dir(folder.path("d")).unwrap();
    fs::copy(folder.path("scale.S"), folder.path("d/scale.S")).unwrap();
    assert!(Command::new("mkfifo").arg(folder.path("d/p.S")).status().unwrap().success());
    assert_has(&folder.run(0, "list d").out, "Scale");
}

fn a_path_need_not_be_utf_8(folder: &Folder) {
    let [input, output] = [b"in=\xff.npy".as_slice(), b"out=\xfe=.npy"].map(OsStr::from_bytes);
    ipujit::Array::from(&[3f32]).save(folder.path(OsStr::from_bytes(b"\xff.npy"))).unwrap();
    let mut command = folder.command(&format!("run {SCALE}"));
    command.arg("--in").arg(input).arg("--out").arg(output);
    folder.expect(0, command);
    let saved = ipujit::Array::load(folder.path(OsStr::from_bytes(b"\xfe=.npy"))).unwrap();
    assert_eq!(saved.to_vec::<f32>().unwrap(), [6.0]);
}
