//! Children that are forked at awkward moments.
#![allow(unsafe_code)]

use crate::{PLENTY, alone, calling_main, module};
use ipujit::machine::Engine;
use ipujit::{CastOptions, Format, Pool, Rounding, Stop};
use std::io::{Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

/// What some work gives in a forked child. It must neither panic nor hang.
fn in_child(work: impl FnOnce() -> Vec<u8>) -> Vec<u8> {
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    // SAFETY: the child calls only the library, which allows for that, and never returns.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: neither call takes a pointer.
        unsafe {
            libc::alarm(30);
            let outcome = catch_unwind(AssertUnwindSafe(|| writer.write_all(&work()).unwrap()));
            libc::_exit(outcome.is_err().into());
        }
    }
    drop(writer);
    let (mut bytes, mut status) = (Vec::new(), 0);
    reader.read_to_end(&mut bytes).unwrap();
    // SAFETY: the pointer is to a local.
    assert_eq!((unsafe { libc::waitpid(child, &mut status, 0) }, status), (child, 0));
    bytes
}

fn noisy_cast() -> Vec<u8> {
    let nearest = CastOptions::new(Format::new(4, 3));
    let options = CastOptions { rounding: Rounding::Stochastic, ..nearest };
    ipujit::cast(&[1.0625f32; 1000], &options).unwrap().array.into_bytes()
}

#[test]
fn children_draw_their_own_noise() {
    alone(|| {
        noisy_cast();
        let [first, second, parent] = [in_child(noisy_cast), in_child(noisy_cast), noisy_cast()];
        assert!(first != second && first != parent && second != parent);
    });
}

#[test]
fn a_fork_during_a_first_call_does_not_hang() {
    alone(|| {
        let first = std::thread::spawn(noisy_cast);
        let mut children = Vec::new();
        while !first.is_finished() && children.len() < 8 {
            std::thread::sleep(Duration::from_millis(1 << children.len()));
            children.push(std::thread::spawn(|| in_child(noisy_cast)));
        }
        first.join().unwrap();
        for child in children {
            assert_eq!(child.join().unwrap().len(), 4000);
        }
    });
}

#[test]
fn a_child_can_use_or_drop_its_parents_pool() {
    alone(|| {
        let (pool, unused) = (Pool::new(3).unwrap(), Pool::new(3).unwrap());
        let run = || {
            let mut tiles = vec![calling_main(&module("main: br $lr"), Engine::Jit); 5];
            assert_eq!(pool.run(&mut tiles, PLENTY), [Stop::Exit(true); 5]);
            Vec::new()
        };
        run();
        in_child(run);
        in_child(|| {
            drop(unused);
            in_child(run)
        });
        run();
    });
}
