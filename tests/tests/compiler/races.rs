//! Random racy programs, in both engines against plain lockstep, however a run is cut up.

use crate::differential::seeds;
use fastrand::Rng;
use ipujit::machine::{AccessKind, CpuLevel, Engine, Launch, Role, VertexKind};
use ipujit::{Stop, Tile};
use ipujit_isa::Opcode;
use ipujit_tests::case::{self, DATA};
use ipujit_tests::generate::{frame_case, racy_case};
use libtest_mimic::{Failed, Trial};
use std::collections::HashMap;
use std::ops::{ControlFlow, Range};

/// The most bundles of one launch. Some waits never end.
const BUDGET: u64 = 30_000;
/// Later launches rely on what was learnt from earlier ones.
const LAUNCHES: usize = 5;

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::test("differential/races", || compare(racy_case, seeds(400), [34, 20])),
        // These run long enough for lines to be given owners, and later launches may trespass.
        Trial::test("differential/owned-lines", || {
            compare(|seed| frame_case(seed, 6), seeds(200), [3, 0])
        }),
    ]
}

/// At least these shares of the programs must have a conflict, and use vectors.
fn compare(
    generate: fn(u64) -> String,
    seeds: Range<u64>,
    percent: [u64; 2],
) -> Result<(), Failed> {
    let (mut racy, mut exited, mut vectorised, mut joined) = (0, 0, 0, 0);
    for seed in seeds.clone() {
        let (source, cpu) = (generate(seed), CpuLevel::ALL[seed as usize % 3]);
        let start = case::launch(&source, cpu).map_err(|why| format!("seed {seed}: {why:?}"))?;
        racy += u64::from(has_conflict(start.clone()));
        for engine in [Engine::Interpreter, Engine::Jit] {
            let mut tile = start.clone();
            tile.set_engine(engine);
            tile.set_compile_threshold(Some(if seed % 8 == 0 { seed % 500 } else { 0 }));
            let stop = launch_repeatedly(&mut tile, start.clone(), &mut Rng::with_seed(seed))
                .map_err(|why| format!("seed {seed}, {engine:?}, {cpu}: {why}\n{source}"))?;
            if engine == Engine::Jit {
                let activity = tile.activity();
                if activity.fallbacks > 0 {
                    return Err(format!("seed {seed}: some code was not compiled\n{source}").into());
                }
                exited += u64::from(matches!(stop, Stop::Exit(_)));
                vectorised += u64::from(activity.vector_iterations > 0);
                joined += u64::from(activity.joint_iterations > 0);
            }
        }
    }
    let count = seeds.end - seeds.start;
    let summary = format!(
        "{count} programs: {racy} have a conflict, {exited} ran to the end, {vectorised} used \
         vectors, {joined} joined their workers' loops"
    );
    println!("{summary}");
    let has_teeth = 3 * exited >= count
        && 100 * racy >= percent[0] * count
        && 100 * vectorised >= percent[1] * count;
    if has_teeth { Ok(()) } else { Err(summary.into()) }
}

/// Whether two workers of one launch access a word that either of them stores to.
fn has_conflict(mut tile: Tile) -> bool {
    // For each word, the workers that have accessed it, and whether any has stored.
    let (mut words, mut found) = (HashMap::<u32, (u8, bool)>::new(), false);
    let _ = tile.run_traced(BUDGET / 10, |tile, footprint| {
        if footprint.context.role() == Role::Supervisor {
            let main = tile.module().program().fetch(footprint.pc).and_then(|it| it.bundle.main());
            if main.is_some_and(|main| matches!(main.opcode(), Opcode::Run | Opcode::Runall)) {
                words.clear();
            }
            return ControlFlow::Continue(());
        }
        for access in footprint.accesses() {
            for address in access.bytes().step_by(4) {
                let (workers, is_stored) = words.entry(address / 4).or_default();
                *workers |= 1 << access.context.index();
                *is_stored |= access.kind == AccessKind::Store;
                found |= *is_stored && workers.count_ones() > 1;
            }
        }
        if found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    found
}

/// Gives how the first launch ended.
fn launch_repeatedly(tile: &mut Tile, mut reference: Tile, rng: &mut Rng) -> Result<Stop, String> {
    let is_supervised = tile.current().is_some_and(|id| id.role() == Role::Supervisor);
    let kind = if is_supervised { VertexKind::Supervisor } else { VertexKind::MultiVertex };
    let launch =
        Launch { entry: tile.pc().ok_or("nothing was launched")?, kind, state: DATA.start };
    reference.set_engine(Engine::Lockstep);
    let first = run(tile, &mut reference, || BUDGET)?;
    for number in 1..LAUNCHES {
        let argument = rng.bool().then(|| rng.u32(..));
        for tile in [&mut *tile, &mut reference] {
            tile.write_values(DATA.start, argument.as_slice()).map_err(|why| why.to_string())?;
            tile.launch(launch);
        }
        let is_last = number + 1 == LAUNCHES;
        let outcome = if is_last && rng.bool() {
            run_to_breakpoints(tile, &mut reference, rng)
        } else {
            let most = if is_last { 1 << rng.u8(3..12) } else { 0 };
            run(tile, &mut reference, || if is_last { rng.u64(..most) } else { BUDGET })
        };
        let _ = outcome.map_err(|why| format!("launch {number}: {why}"))?;
    }
    Ok(first)
}

/// Runs both tiles in pieces, and compares them after each.
fn run(
    tile: &mut Tile,
    reference: &mut Tile,
    mut budget: impl FnMut() -> u64,
) -> Result<Stop, String> {
    let mut stop = Stop::Budget;
    for _ in 0..12 {
        let budget = budget().min(BUDGET - tile.instructions());
        stop = tile.run(budget);
        let expected = reference.run(budget);
        agree(tile, reference, [stop, expected])?;
        if matches!(stop, Stop::Exit(_) | Stop::Fault(_)) || tile.instructions() == BUDGET {
            break;
        }
    }
    Ok(stop)
}

/// The reference steps until it is at the breakpoint.
fn run_to_breakpoints(
    tile: &mut Tile,
    reference: &mut Tile,
    rng: &mut Rng,
) -> Result<Stop, String> {
    let address = tile.pc().unwrap_or(0) + 4 * rng.u32(..80);
    if tile.add_breakpoint(address).is_err() {
        return Ok(Stop::Budget);
    }
    let mut stop = Stop::Budget;
    for hit in 0..8 {
        let end = tile.instructions() + BUDGET / 10;
        stop = tile.run(BUDGET / 10);
        let mut expected = reference.run((hit > 0).into());
        while expected == Stop::Budget && reference.instructions() < end {
            let is_there = reference.pc() == Some(address);
            expected = if is_there { Stop::Breakpoint } else { reference.run(1) };
        }
        agree(tile, reference, [stop, expected])?;
        if stop != Stop::Breakpoint {
            break;
        }
    }
    Ok(stop)
}

fn agree(tile: &Tile, reference: &Tile, [stop, expected]: [Stop; 2]) -> Result<(), String> {
    match tile.difference(reference) {
        None if stop == expected => Ok(()),
        difference => {
            let at = [tile, reference].map(Tile::instructions);
            Err(format!("{stop:?} against {expected:?}, after {at:?} bundles: {difference:x?}"))
        }
    }
}
