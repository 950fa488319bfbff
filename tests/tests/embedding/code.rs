//! Code is in memory, where the guest and the host can read it, write it and load more.

use crate::{ENGINES, PLENTY, WORKER, calling_main, module};
use ipujit::machine::{Engine, Fault};
use ipujit::memory_map::BASE;
use ipujit::{Assembler, ContextId, Module, Slot, Stop, Tile};
use std::ops::ControlFlow;

/// `add $m0, $m0, 0`, whose immediate is the low half.
const ADD: u32 = 0x2000_0000;
/// `br $lr`.
const RETURN: u32 = 0x43A0_0000;
const LOADED: u32 = 0x6_0000;

fn without_banks(source: &str) -> Module {
    let assembler = Assembler::new().bank_conflicts(false).text("test.S", source);
    Module::new(assembler.assemble().unwrap())
}

/// `$m0` after a call, for which it starts as 0.
fn call(tile: &mut Tile, address: u32) -> u64 {
    tile.call(WORKER, address, &[(Slot::m(0), 0)]);
    assert_eq!(tile.run(PLENTY), Stop::Exit(true));
    tile.register(WORKER, Slot::m(0))
}

/// The bytes of some code that is assembled to run at [`LOADED`].
fn loadable(code: &str) -> Vec<u8> {
    let module = module(&format!("nop\n.space {}\nstart:\n{code}\nend:", LOADED - BASE - 4));
    let [start, end] = ["start", "end"].map(|name| module.address(name).unwrap());
    Tile::new(&module).read(start, (end - start) as usize).unwrap().to_vec()
}

#[test]
fn code_can_be_read() {
    let module =
        without_banks("main: setzi $m1, it\n ld32 $m0, $m1, 0\n br $lr\n it: add $m0, $m0, 7");
    for engine in ENGINES {
        let mut tile = calling_main(&module.eager(), engine);
        assert_eq!(call(&mut tile, module.address("main").unwrap()), u64::from(ADD + 7));
        let it = module.address("it").unwrap();
        assert_eq!(tile.read_values::<u32>(it, 1).unwrap(), [ADD + 7]);
        assert_eq!(tile.bundle_at(it).unwrap().to_string(), "add $m0, $m0, 7");
    }
}

#[test]
fn the_host_patches_one_tile_and_no_other() {
    let module = module("main: add $m0, $m0, 1\n br $lr").eager();
    let main = module.address("main").unwrap();
    for engine in ENGINES {
        let [mut patched, mut other] = [(); 2].map(|()| calling_main(&module, engine));
        assert_eq!(call(&mut patched, main), 1);
        let before = patched.snapshot();
        // Enough calls for each version to be compiled.
        for amount in [5, 9, 5] {
            patched.write_values(main, &[ADD + amount]).unwrap();
            assert!((0..3000).all(|_| call(&mut patched, main) == amount.into()));
            assert_eq!(call(&mut other, main), 1);
        }
        other.restore(&patched.snapshot()).unwrap();
        patched.restore(&before).unwrap();
        assert_eq!([call(&mut patched, main), call(&mut other, main)], [1, 5]);
        let mut clone = other.clone();
        other.write_values(main, &[ADD + 2]).unwrap();
        assert_eq!([call(&mut clone, main), call(&mut other, main)], [5, 2]);
    }
}

#[test]
fn loaded_code_is_vectorised_on_either_side_of_itself() {
    let fill =
        loadable("setzi $m2, 1000\n 1: st32step $m2, $mzero, $m1+=, 1\n brnzdec $m2, 1b\n br $lr");
    let mut tile = calling_main(&module("main: br $lr").eager(), Engine::Jit);
    tile.write(LOADED, &fill).unwrap();
    for data in [0x5_8000, 0x9_0000, 0x5_8000] {
        let before = tile.activity().vector_iterations;
        for _ in 0..10 {
            tile.call(WORKER, LOADED, &[(Slot::m(1), data)]);
            assert_eq!(tile.verify(PLENTY).unwrap(), Stop::Exit(true));
        }
        assert!(
            tile.read_values::<u32>(data as u32, 1001).unwrap().into_iter().eq((0..=1000).rev())
        );
        assert!(
            tile.activity().vector_iterations - before > 3000,
            "{data:#x}: {:?}",
            tile.activity()
        );
    }
    // The stream runs into the bank that the loop is fetched from.
    tile.call(WORKER, LOADED, &[(Slot::m(1), u64::from(LOADED) - 2000)]);
    let stop = tile.verify(PLENTY).unwrap();
    assert!(matches!(stop, Stop::Fault(Fault::FetchConflict { .. })), "{stop:?}");
    assert_eq!(tile.register(WORKER, Slot::m(1)), LOADED.into());
    let text = tile.explain(stop).unwrap().to_string();
    assert!(text.contains("0x60004 holds `st32step $m2, $m15, $m1+=, 1`"), "{text}");
}

#[test]
fn code_that_is_fetched_from_memory_cannot_store_to_its_own_bank() {
    for engine in ENGINES {
        let mut tile = calling_main(&module("main: br $lr"), engine);
        tile.write(LOADED, &loadable("st32 $m0, $m1, 0\n br $lr")).unwrap();
        tile.call(WORKER, LOADED, &[(Slot::m(1), u64::from(LOADED) + 1000)]);
        let stop = tile.run(PLENTY);
        assert!(matches!(stop, Stop::Fault(Fault::FetchConflict { .. })), "{stop:?}");
    }
}

#[test]
fn a_supervisor_loads_code_for_its_workers() {
    let worker = loadable("get $m0, $WSR\n and $m0, $m0, 7\n add $m0, $m0, 10\n exitz $mzero");
    let source = format!(
        ".supervisor
         main: setzi $m0, 0x90000\n setzi $m1, {LOADED}\n setzi $m2, 3
            1: ld32step $m3, $mzero, $m0+=, 1\n st32step $m3, $mzero, $m1+=, 1\n brnzdec $m2, 1b
               setzi $m1, {LOADED}\n runall $m1, $m0, 0\n sync 2\n br $lr"
    );
    let module = module(&source);
    let mut tile = Tile::new(&module);
    tile.write(0x9_0000, &worker).unwrap();
    tile.call(ContextId::SUPERVISOR, module.address("main").unwrap(), &[]);
    assert_eq!(tile.verify(PLENTY).unwrap(), Stop::Exit(true));
    assert!(ContextId::workers().map(|id| tile.register(id, Slot::m(0))).eq(10..16));
}

/// Adds 0 to 19,999 to `$m0` through the immediate of one instruction, with an inner loop of stores.
const PATCHES_ITSELF: &str = "
main: setzi $m1, site\n setzi $m2, 19999
   1: setzi $m4, 0x90000\n setzi $m5, 199
   2: st32step $m5, $mzero, $m4+=, 1\n brnzdec $m5, 2b
site: add $m0, $m0, 0
      ld32 $m3, $m1, 0\n add $m3, $m3, 1\n st32 $m3, $m1, 0
      brnzdec $m2, 1b\n br $lr";

#[test]
fn a_loop_that_patches_itself_stays_compiled() {
    let module = without_banks(PATCHES_ITSELF).eager();
    let mut tile = calling_main(&module, Engine::Jit);
    assert_eq!(tile.verify(PLENTY).unwrap(), Stop::Exit(true));
    assert_eq!(tile.register(WORKER, Slot::m(0)), (0..20_000).sum());
    assert!(tile.activity().vector_iterations > 3_500_000, "{:?}", tile.activity());
    let site = module.address("site").unwrap();
    assert_eq!(Tile::new(&module).read_values::<u32>(site, 1).unwrap(), [ADD]);
}

#[test]
fn a_trace_and_a_breakpoint_see_patched_code() {
    let module = without_banks(PATCHES_ITSELF);
    let (mut tile, site) = (calling_main(&module, Engine::Jit), module.address("site").unwrap());
    let mut seen = Vec::new();
    let stop = tile.run_traced(1500, |_, footprint| {
        seen.extend((footprint.pc == site).then(|| footprint.bundle().to_string()));
        ControlFlow::Continue(())
    });
    assert_eq!(stop, Stop::Budget);
    assert_eq!(seen, [0, 1, 2].map(|amount| format!("add $m0, $m0, {amount}")));
    tile.add_breakpoint(site).unwrap();
    for rounds in 3..40 {
        assert_eq!((tile.run(PLENTY), tile.pc()), (Stop::Breakpoint, Some(site)));
        assert_eq!(tile.register(WORKER, Slot::m(0)), (0..rounds).sum());
    }
}

#[test]
fn a_rpt_goes_on_when_it_is_written_over() {
    let module =
        module(".align 8\n main: { rpt $m1, 0; fnop }\n { add $m0, $m0, 1; fnop }\n br $lr");
    let main = module.address("main").unwrap();
    for engine in ENGINES {
        let mut tile = calling_main(&module.eager(), engine);
        tile.set_register(WORKER, Slot::m(1), 60_000);
        assert_eq!(tile.run(10), Stop::Budget);
        tile.write_values(main, &[ADD, ADD]).unwrap();
        assert_eq!(tile.run(PLENTY), Stop::Exit(true));
        assert_eq!(tile.register(WORKER, Slot::m(0)), 60_000);
    }
}

#[test]
fn a_rpt_that_is_written_before_decoded_bundles_repeats_them() {
    let mut tile = calling_main(&module("main: br $lr").eager(), Engine::Jit);
    let code = loadable(".align 8\n { rpt 9, 0; fnop }\n { add $m0, $m0, 1; fnop }\n br $lr");
    tile.write(LOADED + 8, &code[8..]).unwrap();
    assert!((0..3000).all(|_| call(&mut tile, LOADED + 8) == 1));
    tile.write(LOADED, &code[..8]).unwrap();
    assert!((0..3000).all(|_| call(&mut tile, LOADED) == 9));
}

#[test]
fn a_branch_waits_for_a_misaligned_bundle_that_was_loaded() {
    let module = module(&format!("main: bri {}", LOADED / 4 + 1)).eager();
    let [lone, bundled] = ["nop", "{ nop; fnop }"].map(|first| {
        let mut tile = calling_main(&module, Engine::Jit);
        tile.write(LOADED, &loadable(&format!("nop\n {first}\n br $lr"))).unwrap();
        assert_eq!(tile.verify(PLENTY).unwrap(), Stop::Exit(true));
        tile.cycles()
    });
    assert_eq!(bundled, lone + 6);
}

#[test]
fn a_word_that_is_no_instruction_faults_when_it_is_reached() {
    for (word, why) in [
        (0x5300_0600, "no instruction has this encoding"),
        (0x5F20_F010, "misaligned pair or quad"),
        (0x5200_6C00, "needs --arch ipu21"),
        (0xA000_0001_u32, "half of a bundle"),
    ] {
        let module = module(&format!("main: brz $m0, 1f\n .long {word}\n 1: br $lr")).eager();
        let main = module.address("main").unwrap();
        for (engine, entry) in ENGINES.into_iter().flat_map(|it| [(it, main), (it, LOADED)]) {
            let mut tile = calling_main(&module, engine);
            assert_eq!(call(&mut tile, main), 0);
            tile.write_values(LOADED, &[ADD, word, RETURN]).unwrap();
            tile.call(WORKER, entry, &[(Slot::m(0), 1)]);
            let stop = tile.run(PLENTY);
            assert_eq!(tile.pc(), Some(entry + 4));
            let text = tile.explain(stop).unwrap().to_string();
            assert!(text.contains(why) && text.contains(&format!("{word:#010x}")), "{text}");
        }
    }
}

#[test]
fn interleaved_memory_cannot_be_executed() {
    let mut tile = calling_main(&module("main: br $lr"), Engine::Jit);
    tile.write_values(0x7_FFFC, &[ADD + 1, RETURN]).unwrap();
    tile.call(WORKER, 0x7_FFFC, &[]);
    assert_eq!(tile.run(PLENTY), Stop::Fault(Fault::NoInstruction(0x8_0000)));
    assert_eq!(tile.register(WORKER, Slot::m(0)), 1);
}

#[test]
fn loaded_code_never_reads_a_status_that_was_not_kept() {
    let module = module(&format!("main: f32div $a0, $a0, $a0\n bri {}", LOADED / 4));
    let code = loadable("uget $a1, $FP_STS\n br $lr");
    let mut tile = calling_main(&module, Engine::Jit);
    tile.write(LOADED, &code).unwrap();
    let mut tracking = tile.clone();
    assert_eq!(tile.run(PLENTY), Stop::Fault(Fault::UntrackedStatus));
    tracking.track_fp_status();
    assert_eq!(tracking.run(PLENTY), Stop::Exit(true));
    assert_eq!(tracking.register(WORKER, Slot::a(1)), 1);
}

#[test]
fn loaded_code_sees_the_weights() {
    let module = module(&format!("main: bri {}", LOADED / 4));
    let mut tile = Tile::new(&module);
    tile.set_register(ContextId::SUPERVISOR, Slot::weight(3), 77);
    tile.write_values(LOADED, &[RETURN]).unwrap();
    call(&mut tile, module.address("main").unwrap());
    assert_eq!(tile.register(WORKER, Slot::weight(3)), 77);
}

#[test]
fn what_belongs_to_the_chip_stops_the_run() {
    let module = module(
        ".supervisor
         main: .long 0x41800003, 0x78012345, 0xF0000001, 0x12345678, 0x40A00007
               setzi $m1, 9\n get $m1, 3\n get $m2, 0xA0\n get $m15, 4
               add $m1, $m1, 1\n put 0xA5, $m1\n strap",
    );
    for engine in ENGINES {
        let mut tile = Tile::new(&module.eager());
        tile.set_engine(engine);
        tile.call(ContextId::SUPERVISOR, module.address("main").unwrap(), &[(Slot::m(2), 5)]);
        assert_eq!(tile.run(PLENTY), Stop::Sync(3));
        for word in [0x7801_2345, 0xF000_0001, 0x40A0_0007] {
            assert_eq!(tile.run(PLENTY), Stop::Exchange(word));
            assert!(tile.answer(1).is_err());
        }
        assert_eq!(tile.run(PLENTY), Stop::CsrRead(3));
        let text = tile.explain(Stop::CsrRead(3)).unwrap().to_string();
        assert!(text.contains("read CSR 0x03") && text.contains("test.S:4"), "{text}");
        tile.answer(1471).unwrap();
        assert_eq!([tile.run(PLENTY), tile.run(PLENTY)], [Stop::CsrRead(0xA0), Stop::CsrRead(4)]);
        tile.answer(1).unwrap();
        assert_eq!(tile.run(PLENTY), Stop::CsrWrite { csr: 0xA5, value: 1472 });
        assert_eq!([2, 15].map(|it| tile.register(ContextId::SUPERVISOR, Slot::m(it))), [0, 0]);
        assert_eq!(tile.run(PLENTY), Stop::Fault(Fault::Csr(255)));
    }
    let mut tile = calling_main(&module, Engine::Jit);
    tile.set_register(WORKER, Slot::PC, u64::from(module.address("main").unwrap()) + 4);
    assert!(matches!(tile.run(PLENTY), Stop::Fault(Fault::WrongRole(_))));
}

#[test]
fn a_function_that_starts_with_a_word_is_an_entry() {
    let module =
        module(".globl a, b\n.supervisor\n a: .long 0x41800003\n br $lr\n b: .long 1\n br $lr");
    let entries = module.entries();
    assert_eq!(entries.iter().map(|entry| entry.symbol()).collect::<Vec<_>>(), ["a", "b"]);
    assert!(entries[0].compile().unwrap().interpreted.is_empty());
    let refused = entries[1].compile().unwrap().interpreted;
    assert!(refused[0].message().contains("0x00000001 cannot be executed"), "{refused:?}");
}
