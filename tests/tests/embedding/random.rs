//! However a run of a random program is cut up or watched, it ends as an uncut one does.

use crate::{ENGINES, assert_same_state};
use fastrand::Rng;
use ipujit::machine::{AccessKind, CpuLevel, Engine};
use ipujit::{ContextId, Slot, Stop, Tile};
use ipujit_tests::case;
use ipujit_tests::generate::{loop_case, soup_case};
use std::ops::ControlFlow;

const BUDGET: u64 = 20_000;

/// A launched program, and how the interpreter ends it in one run.
struct Case {
    name: String,
    rng: Rng,
    start: Tile,
    end: Tile,
    stop: Stop,
}

/// Random programs, and the written ones, which have supervisors, calls and jump tables.
fn cases(count: u64) -> impl Iterator<Item = Case> {
    let generated = (0..count).flat_map(|seed| {
        [(format!("soup {seed}"), soup_case(seed)), (format!("loop {seed}"), loop_case(seed))]
    });
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/programs")).unwrap();
    let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read = |path| (format!("{path:?}"), std::fs::read_to_string(path).unwrap());
    generated.chain(paths.into_iter().map(read)).zip(0..).map(|((name, source), seed)| {
        let start = case::launch(&source, CpuLevel::ALL[seed as usize % 3]).unwrap();
        let mut end = start.clone();
        end.set_engine(Engine::Interpreter);
        let stop = end.run(BUDGET);
        Case { name, rng: Rng::with_seed(seed), start, end, stop }
    })
}

impl Case {
    fn tile(&self, engine: Engine) -> Tile {
        let mut tile = self.start.clone();
        tile.set_engine(engine);
        tile
    }

    /// Runs part of what is left, and gives the stop if that was the end.
    fn run_slice(&mut self, tile: &mut Tile) -> Option<Stop> {
        let longest = 1 + (self.end.instructions() >> self.rng.u32(..6));
        let stop = tile.run(self.rng.u64(..=longest).min(BUDGET - tile.instructions()));
        (stop != Stop::Budget || tile.instructions() == BUDGET).then_some(stop)
    }

    #[track_caller]
    fn assert_ends(&self, tile: &Tile, stop: Stop) {
        assert_eq!(stop, self.stop, "{}", self.name);
        assert_same_state(tile, &self.end, &self.name);
    }
}

#[test]
fn slices_and_snapshots_change_nothing() {
    let (mut cuts, mut restores, mut vector_iterations) = (0, 0, 0);
    for mut case in cases(150) {
        for engine in ENGINES {
            let (mut tile, mut spare) = (case.tile(engine), Tile::new(case.start.module()));
            spare.set_engine(ENGINES[case.rng.usize(..2)]);
            let stop = loop {
                if let Some(stop) = case.run_slice(&mut tile) {
                    break stop;
                }
                cuts += 1;
                if case.rng.u8(..4) == 0 {
                    // Another tile takes over, and this one is left to be overwritten in turn.
                    let snapshot = tile.snapshot();
                    case.run_slice(&mut tile);
                    tile.seed(case.rng.u64(..));
                    if case.rng.bool() {
                        std::mem::swap(&mut tile, &mut spare);
                    }
                    tile.restore(&snapshot).unwrap();
                    restores += 1;
                }
            };
            case.assert_ends(&tile, stop);
            vector_iterations += tile.activity().vector_iterations;
        }
    }
    assert!(cuts > 3000 && restores > 700, "{cuts} cuts and {restores} restores");
    assert!(vector_iterations > 1000, "{vector_iterations} iterations ran as vectors");
}

#[test]
fn breakpoints_stop_at_every_visit_and_change_nothing() {
    let (mut hits, mut native_calls) = (0, 0);
    for mut case in cases(60) {
        let mut stepper = case.tile(Engine::Interpreter);
        let mut visits = Vec::new();
        while let Some(pc) = stepper.pc().filter(|_| stepper.instructions() < BUDGET) {
            visits.push((stepper.instructions(), pc));
            if stepper.step() != Stop::Budget {
                break;
            }
        }
        assert_same_state(&stepper, &case.end, &case.name);
        let chosen = [0; 2].map(|_| visits[case.rng.usize(..visits.len())].1);
        visits.retain(|(_, pc)| chosen.contains(pc));

        for engine in ENGINES {
            let (mut tile, mut stops) = (case.tile(engine), Vec::new());
            chosen.into_iter().for_each(|address| tile.add_breakpoint(address).unwrap());
            let stop = loop {
                match case.run_slice(&mut tile) {
                    Some(Stop::Breakpoint) => stops.push((tile.instructions(), tile.pc().unwrap())),
                    Some(stop) => break stop,
                    None => {}
                }
            };
            assert_eq!(stops, visits, "{}", case.name);
            case.assert_ends(&tile, stop);
            hits += stops.len();
            native_calls += tile.activity().native_calls;
        }
    }
    assert!(hits > 1000 && native_calls > 20, "{hits} hits and {native_calls} native calls");
}

/// Replaying only the footprints on the first state must give the last.
#[test]
fn a_trace_tells_all_that_happens_and_changes_nothing() {
    let mut accesses = 0;
    for case in cases(100) {
        let (mut tile, mut replica) = (case.tile(Engine::Jit), case.start.clone());
        let mut bundles = 0;
        let stop = tile.run_traced(BUDGET, |_, footprint| {
            for access in footprint.accesses() {
                let bytes = &access.value.to_le_bytes()[..access.bytes().len()];
                let place = replica.bytes_mut(access.address, bytes.len()).unwrap();
                match access.kind {
                    AccessKind::Load => assert_eq!(place, bytes, "{}", case.name),
                    AccessKind::Store => place.copy_from_slice(bytes),
                }
            }
            for &(slot, value) in footprint.writes() {
                replica.set_register(footprint.context, slot, value);
            }
            accesses += footprint.accesses().len();
            bundles += 1;
            ControlFlow::Continue(())
        });
        case.assert_ends(&tile, stop);
        assert_eq!(bundles, tile.instructions(), "{}", case.name);
        let difference = replica.difference(&tile);
        assert!(
            !matches!(difference, Some(ipujit::error::Difference::Memory(..))),
            "{}",
            case.name
        );
        // The scheduler writes registers too, when a supervisor launches workers.
        if case.start.current() != Some(ContextId::SUPERVISOR) {
            let mut untold = vec![Slot::PC, Slot::CLOCK];
            if let Stop::Fault(_) = stop {
                // A bundle that traps has no footprint, and yet leaves these changed.
                untold.extend([Slot::FP_STS, Slot::PRNG_0, Slot::PRNG_1]);
            }
            let slots = || Slot::all().filter(|slot| !untold.contains(slot));
            for (id, slot) in ContextId::all().flat_map(|id| slots().map(move |slot| (id, slot))) {
                let [replayed, real] = [&replica, &tile].map(|tile| tile.register(id, slot));
                assert_eq!(replayed, real, "${slot} in {}", case.name);
            }
        }
    }
    assert!(accesses > 10_000, "{accesses} accesses");
}

#[test]
fn the_engines_agree_whatever_the_host_puts_in_registers() {
    for mut case in cases(100) {
        let mut tile = case.tile(Engine::Jit);
        case.run_slice(&mut tile);
        let Some(id) = tile.current() else { continue };
        for slot in Slot::all().filter(|&slot| slot != Slot::PC) {
            if case.rng.u8(..8) == 0 {
                let value = case.rng.u64(..) >> case.rng.u32(..64);
                tile.set_register(id, slot, value);
            }
        }
        if let Err(mismatch) = tile.verify(BUDGET) {
            panic!("{}: {mismatch}", case.name);
        }
    }
}

#[test]
fn the_host_cannot_make_workers_seem_active() {
    let source = "// run: workers=0\n.supervisor\nmain:\nget $m0, $CTXT_STS\nbr $lr\n";
    for engine in ENGINES {
        let mut tile = case::launch(source, CpuLevel::Baseline).unwrap();
        tile.set_engine(engine);
        let mut untouched = tile.clone();
        tile.set_register(ContextId::SUPERVISOR, Slot::WORKER_STATUS, u64::MAX);
        assert_eq!(tile.run(BUDGET), untouched.run(BUDGET));
        assert_same_state(&tile, &untouched, "CTXT_STS");
    }
}
