//! The host and the program see the same registers.

use crate::{ENGINES, PLENTY, WORKER, calling_main, module};
use ipujit::error::CsrError;
use ipujit::machine::{Csr, Engine};
use ipujit::memory_map::END;
use ipujit::{ContextId, Error, Slot, Stop, Tile};

fn finish(tile: &mut Tile) {
    assert_eq!(tile.run(PLENTY), Stop::Exit(true));
}

#[test]
fn csrs_pass_both_ways() {
    let module = module("main: uget $a0, $TAS\nuput $PRNG_SEED, $a0\nput $DBG_DATA, $m1\nbr $lr\n");
    for engine in ENGINES {
        let mut tile = calling_main(&module, engine);
        tile.set_csr(WORKER, Csr::Tas, 123).unwrap();
        tile.set_register(WORKER, Slot::m(1), 77);
        let mut seeded_by_host = tile.clone();
        seeded_by_host.set_csr(WORKER, "$prng_seed".parse().unwrap(), 123).unwrap();
        assert_ne!(tile.prng(WORKER), seeded_by_host.prng(WORKER));
        finish(&mut tile);
        assert_eq!(tile.prng(WORKER), seeded_by_host.prng(WORKER));
        assert_eq!(tile.csr(ContextId::SUPERVISOR, Csr::DebugData), Ok(77));
        tile.set_csr(ContextId::SUPERVISOR, Csr::DebugData, 78).unwrap();
        assert_eq!(tile.csr(WORKER, Csr::DebugData), Ok(78));
        assert_eq!(tile.csr(WORKER, Csr::Prng11), Ok((tile.prng(WORKER)[1] >> 32) as u32));
    }
}

#[test]
fn floating_point_status_is_kept_when_the_host_asks() {
    let module = module("main: f32div $a0, $a1, $azero\nbr $lr\n");
    for engine in ENGINES {
        let mut tile = calling_main(&module, engine);
        tile.track_fp_status();
        tile.set_register(WORKER, Slot::a(1), 1f32.to_bits().into());
        finish(&mut tile);
        assert_eq!(tile.csr(WORKER, Csr::FpStatus), Ok(ipujit_isa::op::status::DIVIDE_BY_ZERO));
    }
}

#[test]
fn accumulators_weights_and_the_generator_pass_both_ways() {
    let module = module(
        "main: f32v2gina $a0:1, $azeros, 0\nurand64 $a2:3\nbr $lr\n\
         .supervisor\nload: put $CCCSLOAD, $m0\nld64putcs 5\nbr $lr\n",
    );
    for engine in ENGINES {
        let mut tile = calling_main(&module, engine);
        tile.set_accumulators(WORKER, &std::array::from_fn(|index| index as f32 + 0.5));
        tile.set_prng(WORKER, [3, 4]);
        finish(&mut tile);
        assert_eq!(tile.register(WORKER, Slot::a(0)), 0.5f32.to_bits().into());
        assert_eq!(tile.accumulators(WORKER)[0], 4.5);
        assert_eq!(tile.register(WORKER, Slot::a(2)), 3 + 4);

        let mut weights = std::array::from_fn(|index| index as u64);
        tile.set_weights(&weights);
        assert_eq!(tile.register(WORKER, Slot::weight(9)), 9);
        weights[5] = u64::MAX - 1;
        tile.write_values(0x90000, &weights[5..6]).unwrap();
        let load = module.address("load").unwrap();
        tile.call(ContextId::SUPERVISOR, load, &[(Slot::m(0), 0x90000)]);
        finish(&mut tile);
        assert_eq!(tile.weights(), weights);
    }
}

#[test]
fn what_cannot_be_done_is_refused() {
    let source = "main: br $lr\n";
    let mut tile = calling_main(&module(source), Engine::Jit);
    let absent = tile.csr(ContextId::SUPERVISOR, Csr::Tas).unwrap_err();
    assert_eq!(absent.to_string(), "the supervisor has no $TAS");
    assert_eq!(tile.set_csr(WORKER, Csr::Wsr, 1), Err(CsrError::ReadOnly(Csr::Wsr)));
    assert_eq!(tile.csr(WORKER, Csr::FpScale), Err(CsrError::Absent(WORKER, Csr::FpScale)));
    assert!(tile.read_values::<u64>(END - 8, usize::MAX / 4).is_err());
    assert!(tile.write_values(END - 2, &[1u32]).is_err());
    let foreign = Tile::new(&module(source)).snapshot();
    assert!(matches!(tile.restore(&foreign), Err(Error::OtherProgram)));
}

#[test]
fn a_status_that_nothing_kept_is_refused() {
    let mut tile = calling_main(&module("main: f32div $a0, $azero, $azero\nbr $lr"), ENGINES[0]);
    assert_eq!(tile.run(PLENTY), Stop::Exit(true));
    assert_eq!(tile.csr(WORKER, Csr::FpStatus), Err(CsrError::Untracked(Csr::FpStatus)));
}
