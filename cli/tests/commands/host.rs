//! Hosts that have fewer CPU features, or that refuse executable memory.

use crate::{Folder, assert_has, trial, trials};
use ipujit::Module;
use ipujit::machine::CpuLevel;
use libtest_mimic::Trial;
use std::process::Command;

const SCALE: &str =
    "run scale.S --entry Scale --vertex scale.cpp --in in=x.npy --set factor=2.5 --out out=y.npy";
const STREAM: &str = "run --entry FloatToHalf<RZ> --in in=x.npy --out out=y.npy";
const CAST: &str = "cast x.npy y.npy --format 1-4-3 --noise normal --seed 1";

pub fn trials() -> Vec<Trial> {
    let mut trials = trials![every_cpu_level_gives_the_same_file];
    let has_avx2 = Module::bundled().cpu_level() >= CpuLevel::Avx2;
    trials
        .push(trial("host::cpu_limits_the_code", cpu_limits_the_code).with_ignored_flag(!has_avx2));
    let is_x86 = cfg!(target_arch = "x86_64");
    trials.push(
        trial("host::large_frames_are_probed", large_frames_are_probed).with_ignored_flag(!is_x86),
    );
    #[cfg(target_os = "linux")]
    trials.extend(trials![a_long_run_shows_progress_on_a_terminal]);
    let can_refuse = hardened(Folder::new().command("--version"))
        .is_some_and(|mut command| command.output().is_ok());
    trials.push(
        trial("host::refusal_is_reported", refusal_is_reported).with_ignored_flag(!can_refuse),
    );
    trials
}

/// The command, in a process that may make no memory executable. That needs Linux 6.3.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn hardened(mut command: Command) -> Option<Command> {
    use libc::{PR_MDWE_REFUSE_EXEC_GAIN, PR_SET_MDWE, c_ulong};
    let refuse = || {
        let (flags, unused) = (c_ulong::from(PR_MDWE_REFUSE_EXEC_GAIN), 0 as c_ulong);
        // SAFETY: the call takes no pointers.
        match unsafe { libc::prctl(PR_SET_MDWE, flags, unused, unused, unused) } {
            0 => Ok(()),
            _ => Err(std::io::Error::last_os_error()),
        }
    };
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe { std::os::unix::process::CommandExt::pre_exec(&mut command, refuse) };
    Some(command)
}

#[cfg(not(target_os = "linux"))]
fn hardened(_: Command) -> Option<Command> {
    None
}

/// What a command saves as y.npy, and its messages.
fn outcome(folder: &Folder, command: Command) -> (Vec<u8>, String) {
    folder.save("x.npy", (0..1000).map(|index| index as f32 / 7.0).collect::<Vec<_>>());
    let messages = folder.expect(0, command).err;
    let saved = std::fs::read(folder.path("y.npy")).unwrap();
    std::fs::remove_file(folder.path("y.npy")).unwrap();
    (saved, messages)
}

fn every_cpu_level_gives_the_same_file(folder: &Folder) {
    for line in [SCALE, STREAM, CAST] {
        let expected = outcome(folder, folder.command(line));
        for level in CpuLevel::ALL {
            assert!(outcome(folder, folder.command(&format!("{line} --cpu {level}"))) == expected);
        }
    }
    let is_arm = cfg!(target_arch = "aarch64");
    let levels = if is_arm { "baseline, neon and neon-fp16" } else { "baseline, avx2 and avx512" };
    assert_has(&folder.run(2, "demo --cpu sse").err, &format!("not one of {levels}"));
    let mut command = folder.command("demo");
    command.env("IPUJIT_CPU", "sse");
    assert_has(&folder.expect(2, command).err, "IPUJIT_CPU: `sse` is not one of");
}

fn cpu_limits_the_code(folder: &Folder) {
    folder.write("f.S", "f: shl $m0, $m1, $m2\nexitz $m0\n");
    let uses_bmi2 = |before: &str, after: &str, variable: Option<&str>| {
        let mut command =
            folder.command(&format!("{before} dump f.S --entry f --stage native {after}"));
        command.envs(variable.map(|level| ("IPUJIT_CPU", level)));
        folder.expect(0, command).out.contains("shlx")
    };
    assert!(uses_bmi2("", "", None));
    assert!(!uses_bmi2("--cpu baseline", "", None));
    assert!(!uses_bmi2("", "--cpu baseline", None));
    assert!(!uses_bmi2("", "", Some("Baseline")));
    assert!(uses_bmi2("", "--cpu avx2", Some("baseline")));
    assert!(uses_bmi2("--cpu avx2", "", Some("baseline")));
}

fn large_frames_are_probed(folder: &Folder) {
    let sum = ".align 8\nnop\nrpt $m3, 0\n{ ld64step $a0:1, $mzero, $m0+=, 1; f32v2add $a2:3, $a0:1, $a2:3 }";
    folder.write("f.S", &format!("f:\n.rept 499\n{sum}\n.endr\nexitz $mzero\n"));
    assert_has(&folder.run(0, "dump f.S --entry f --stage native").out, "stack_probe_loop");
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn a_long_run_shows_progress_on_a_terminal(folder: &Folder) {
    use std::io::Read;
    use std::os::fd::FromRawFd;
    use std::ptr::{null, null_mut};
    let (mut screen, mut terminal) = (0, 0);
    // SAFETY: the call fills in two new descriptors, which nothing else owns.
    let [mut screen, terminal] = unsafe {
        assert_eq!(libc::openpty(&mut screen, &mut terminal, null_mut(), null(), null()), 0);
        [screen, terminal].map(|descriptor| std::fs::File::from_raw_fd(descriptor))
    };
    let mut command = folder.command("run endless.S --vertex endless.cpp --entry Jumping");
    let mut child = command.env("TERM", "xterm").stderr(terminal).spawn().unwrap();
    drop(command);
    let (mut shown, mut bytes) = (String::new(), [0; 256]);
    while !shown.contains(", at instruction ")
        && let Ok(count @ 1..) = screen.read(&mut bytes)
    {
        shown += &String::from_utf8_lossy(&bytes[..count]);
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_has(&shown, ", at instruction ");
}

fn refusal_is_reported(folder: &Folder) {
    // A run that is too short to compile anything must warn too.
    for (line, at_once) in [(SCALE, "0"), (SCALE, "1"), (STREAM, "0"), (CAST, "0")] {
        let mut refused = hardened(folder.command(line)).unwrap();
        refused.env("IPUJIT_COMPILE_AT_ONCE", at_once);
        let (expected, quiet) = outcome(folder, folder.command(line));
        assert_eq!(quiet, "");
        let (saved, warning) = outcome(folder, refused);
        assert!(saved == expected, "{line}");
        assert_eq!(warning.lines().count(), 1, "{warning}");
        for part in ["warning: ", "runs in the interpreter", "refuses executable memory"] {
            assert_has(&warning, part);
        }
    }
    let verified = hardened(folder.command(&format!("{SCALE} --engine verify"))).unwrap().output();
    let verified = verified.unwrap();
    assert!(!verified.status.success());
    assert_has(&String::from_utf8_lossy(&verified.stderr), "there is no JIT to verify");
    let chosen = hardened(folder.command(&format!("{STREAM} --engine interp"))).unwrap();
    assert_eq!(outcome(folder, chosen).1, "");
}
