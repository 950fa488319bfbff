//! The order in which contexts issue. Each expected value is worked out by hand from the manual's
//! slots, and must come from plain lockstep and from both engines.

use ipujit::machine::{Csr, Engine, Fault, Launch, VertexKind};
use ipujit::{Assembler, ContextId, Module, Slot, Stop, Tile};
use libtest_mimic::{Failed, Trial};

/// The start of each worker: `$m0` points to twelve words, and `$m1` is its number.
const WORKER: &str = ".worker; .align 8
    worker: mov $m0, $mvertex_base; get $m1, $WSR; and $m1, $m1, 7; nop";
/// The start of a supervisor, with `$m0` as for a worker. `run` adds the base of memory to `$m2`.
const SUPERVISOR: &str = ".supervisor
    main: setzi $m1, worker; setzi $m2, 0x4C000; sub $m2, $m0, $m2";
const BEFORE: [u32; 12] = [10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21];

/// A name, the code of each worker, and the words afterwards.
const WORKERS_ALONE: &[(&str, &str, [u32; 12])] = &[
    (
        "all load before any stores",
        "ld32 $m2, $m0, 0; add $m2, $m2, 1; st32 $m2, $m0, 0",
        [11, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21],
    ),
    (
        "five of each six additions are lost",
        "setzi $m3, 19999; 1: ld32 $m2, $m0, 0; add $m2, $m2, 1; st32 $m2, $m0, 0; brnzdec $m3, 1b",
        [20_010, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21],
    ),
    (
        "words move up one place",
        "ld32 $m2, $m0, $mzero, $m1; add $m1, $m1, 1; stm32 $m2, $m0, $m1",
        [10, 10, 11, 12, 13, 14, 15, 17, 18, 19, 20, 21],
    ),
    (
        "of two updates to one word the first is lost",
        "shr $m2, $m1, 1; setzi $m3, 256; shl $m3, $m3, $m1
         ld32 $m4, $m0, $mzero, $m2; or $m4, $m4, $m3; stm32 $m4, $m0, $m2",
        [512 + 10, 2048 + 11, 8192 + 12, 13, 14, 15, 16, 17, 18, 19, 20, 21],
    ),
    (
        "a load sees the stores of lower workers in its rotation",
        "and $m2, $m1, 1; brnz $m2, 1f; st32 $m1, $m0, 11; exitz $mzero
         1: ld32 $m2, $m0, 11; stm32 $m2, $m0, $m1",
        [10, 0, 12, 2, 14, 4, 16, 17, 18, 19, 20, 4],
    ),
    (
        "one worker gathers",
        "stm32 $m1, $m0, $m1; cmpeq $m2, $m1, 1; brz $m2, 1f
         ld32 $m2, $m0, 0; ld32 $m3, $m0, 5; add $m2, $m2, $m3; st32 $m2, $m0, 11; 1:",
        [0, 1, 2, 3, 4, 5, 16, 17, 18, 19, 20, 5],
    ),
    (
        "worker 0 prepares a word for the rest",
        "brnz $m1, 1f; st32 $mzero, $m0, 11; 1: nop; nop; ld32 $m2, $m0, 11; stm32 $m2, $m0, $m1",
        [0, 0, 0, 0, 0, 0, 16, 17, 18, 19, 20, 0],
    ),
    (
        "all clear and then each adds",
        "mov $m2, $m1; setzi $m3, 1; 1: stm32 $mzero, $m0, $m2; add $m2, $m2, 6; brnzdec $m3, 1b
         shl $m2, $m1, 3; ld32 $m3, $m0, $m2, 1; add $m3, $m3, $m1; st32 $m3, $m0, $m2, 1",
        [0, 0, 0, 1, 0, 2, 0, 3, 0, 4, 0, 5],
    ),
    (
        "a barrier",
        "mul $m2, $m1, 40; 1: brnzdec $m2, 1b; stm32 $mzero, $m0, $m1
         2: zero $m2; setzi $m4, 5
         3: ld32 $m3, $m0, $mzero, $m4; or $m2, $m2, $m3; brnzdec $m4, 3b; brnz $m2, 2b
         add $m1, $m1, 6; stm32 $m1, $m0, $m1",
        [0, 0, 0, 0, 0, 0, 6, 7, 8, 9, 10, 11],
    ),
    (
        // The store is worker 5's 104th bundle, and the loads are worker 0's 3rd, 6th and so on.
        "a wait counts its polls",
        "brz $m1, 2f; cmpeq $m2, $m1, 5; brz $m2, 3f; setzi $m2, 98; 1: brnzdec $m2, 1b
         st32 $mzero, $m0, 11; bri 3f
         2: add $m1, $m1, 1; ld32 $m2, $m0, 11; brnz $m2, 2b; st32 $m1, $m0, 0; 3:",
        [35, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 0],
    ),
    (
        "a long instruction makes a worker the last",
        "cmpeq $m2, $m1, 2; brnz $m2, 2f; nop; bri 1f; 2: f32div $a0, $a0, $a0; bri 1f
         1: st32 $m1, $m0, 0",
        [2, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21],
    ),
    (
        "a branch to a misaligned bundle makes a worker the last",
        "cmpeq $m2, $m1, 2; brnz $m2, 2f; nop; bri 1f; nop; 2: { nop; fnop }; bri 1f
         1: st32 $m1, $m0, 0",
        [2, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21],
    ),
    (
        "each cycle is one worker's",
        "get $m2, $COUNT_L; stm32 $m2, $m0, $m1",
        [24, 25, 26, 27, 28, 29, 16, 17, 18, 19, 20, 21],
    ),
    (
        "the debugger's word is shared",
        "and $m2, $m1, 1; brnz $m2, 1f; put $DBG_DATA, $m1; exitz $mzero
         1: get $m2, $DBG_DATA; stm32 $m2, $m0, $m1",
        [10, 0, 12, 2, 14, 4, 16, 17, 18, 19, 20, 21],
    ),
];

/// The same, with the supervisor's code before the workers'.
const SUPERVISED: &[(&str, &str, &str, [u32; 12])] = &[
    (
        "six workers suspend the supervisor",
        "runall $m1, $m0, 0; ld32 $m3, $m0, 5; st32 $m3, $m0, 6; sync 2",
        "stm32 $m1, $m0, $m1",
        [0, 1, 2, 3, 4, 5, 5, 17, 18, 19, 20, 21],
    ),
    (
        "the supervisor runs in the slot of a worker that has ended",
        "runall $m1, $m0, 0; get $m3, $CTXT_STS; ld32 $m4, $m0, 0; st32 $m3, $m0, 6
         st32 $m4, $m0, 7; sync 2; get $m3, $CTXT_STS; st32 $m3, $m0, 8",
        "cmpeq $m2, $m1, 3; brnz $m2, 2f; setzi $m2, 50; 1: brnzdec $m2, 1b; stm32 $m1, $m0, $m1; 2:",
        [0, 1, 2, 13, 4, 5, 0b01_01_00_01_01_01_01, 10, 1, 19, 20, 21],
    ),
    (
        // The worker has the first of each six cycles, and its load is in the 25th.
        "the supervisor has five slots beside one worker",
        "zero $m3; run $m1, $m2, 0; 1: add $m3, $m3, 1; st32 $m3, $m0, 1; cmpeq $m4, $m3, 40
         brz $m4, 1b; sync 2",
        "ld32 $m2, $m0, 1; st32 $m2, $m0, 0",
        [5, 40, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21],
    ),
    (
        "run waits for a free worker",
        ".rept 7; run $m1, $m2, 0; .endr; sync 2",
        "cmpeq $m2, $m1, 4; setzi $m3, 90; brz $m2, 1f; setzi $m3, 30; 1: brnzdec $m3, 1b
         ld32 $m2, $m0, $mzero, $m1; add $m2, $m2, 100; stm32 $m2, $m0, $m1",
        [110, 111, 112, 113, 214, 115, 16, 17, 18, 19, 20, 21],
    ),
    (
        "runall needs no sync once the workers have ended",
        "runall $m1, $m0, 0; 1: get $m3, $CTXT_STS; shr $m3, $m3, 2; brnz $m3, 1b
         runall $m1, $m0, 0; sync 2",
        "ld32 $m2, $m0, $mzero, $m1; add $m2, $m2, 1; stm32 $m2, $m0, $m1; 1: brnzdec $m1, 1b",
        [12, 13, 14, 15, 16, 17, 16, 17, 18, 19, 20, 21],
    ),
    (
        // The first weight becomes 1.0 while the worker waits, and it multiplies 1.0 by that.
        "a worker sees weights that are loaded after its launch",
        "run $m1, $m2, 0; or $m3, $mzero, 0x3F800000; st32 $m3, $m0, 0; st32 $m3, $m0, 1
         put $CCCSLOAD, $m0; ld64putcs 0; sync 2",
        "setzi $m2, 20; 1: brnzdec $m2, 1b; ld32 $a0, $m0, 0; setzi $a2, 8; uput $FP_CLR, $a2
         f32sisoamp $a2:3, $a0, $azeros, TAMP_F32_E4_P0; f32v2gina $a2:3, $azeros, 0
         f32add $a2, $a2, $a3; st32 $a2, $m0, 2",
        [ONE, ONE, ONE, 13, 14, 15, 16, 17, 18, 19, 20, 21],
    ),
];
const ONE: u32 = 1.0_f32.to_bits();

pub fn trials() -> Vec<Trial> {
    let alone = WORKERS_ALONE.iter().map(|&(name, worker, words)| (name, "", worker, words));
    let mut trials = Vec::new();
    for (name, supervisor, worker, words) in alone.chain(SUPERVISED.iter().copied()) {
        trials.push(Trial::test(format!("order: {name}"), move || {
            each_way(supervisor, worker, 1_000_000, |tile, stop| {
                assert_eq!(stop, Stop::Exit(true));
                assert_eq!(tile.read_values::<u32>(tile.free_memory().start, 12).unwrap(), words);
            })
        }));
    }
    trials.push(Trial::test("order: a budget ends in mid-rotation", budget));
    trials.push(Trial::test("order: a fault stops every worker", fault));
    trials.push(Trial::test("order: a full log changes nothing", full_log));
    trials
}

/// Launches some code a few times in each way, and checks where it stops.
fn each_way(
    supervisor: &str,
    worker: &str,
    budget: u64,
    check: impl Fn(&Tile, Stop),
) -> Result<(), Failed> {
    let source = format!(
        "#include \"poplar/TileConstants.hpp\"\n{SUPERVISOR}\n{supervisor}\nbr $lr\n{WORKER}\n{worker}\nexitz $mzero"
    );
    let module = Module::new(Assembler::new().text("order.S", source).assemble()?);
    let (entry, kind) = match supervisor {
        "" => (module.locate("worker")?, VertexKind::MultiVertex),
        _ => (module.locate("main")?, VertexKind::Supervisor),
    };
    for engine in [Engine::Lockstep, Engine::Interpreter, Engine::Jit] {
        for _ in 0..3 {
            let mut tile = Tile::new(&module);
            tile.set_compile_threshold(Some(0));
            let state = tile.free_memory().start;
            tile.write_values(state, &BEFORE)?;
            tile.launch(Launch { entry, kind, state });
            tile.set_engine(engine);
            let stop = tile.run(budget);
            check(&tile, stop);
        }
    }
    Ok(())
}

fn counts(tile: &Tile) -> Vec<u64> {
    ContextId::workers().map(|id| tile.register(id, Slot::m(2))).collect()
}

/// After four bundles each, every other is an `add`. Two workers have had 2,005 turns.
fn budget() -> Result<(), Failed> {
    each_way("", "1: add $m2, $m2, 1; bri 1b", 6 * 2004 + 2, |tile, stop| {
        assert_eq!((stop, tile.current()), (Stop::Budget, ContextId::worker(2)));
        assert_eq!(counts(tile), [1001, 1001, 1000, 1000, 1000, 1000]);
    })
}

/// Worker 3 faults in the rotation in which the others add for the 501st time.
fn fault() -> Result<(), Failed> {
    let worker = "cmpeq $m3, $m1, 3; brnz $m3, 2f; 1: add $m2, $m2, 1; bri 1b
        2: setzi $m3, 998; 3: brnzdec $m3, 3b; ld32 $m3, $mzero, 0";
    each_way("runall $m1, $m0, 0; sync 2", worker, 100_000, |tile, stop| {
        assert!(matches!(stop, Stop::Fault(Fault::OutOfRange { .. })), "{stop:?}");
        assert_eq!(tile.current(), ContextId::worker(3));
        assert_eq!(counts(tile), [501, 501, 501, 0, 500, 500]);
        let status = tile.csr(ContextId::SUPERVISOR, Csr::ContextStatus);
        assert_eq!(status, Ok(0b01_01_01_01_01_01_01));
    })
}

/// The workers make more stores in one window than a log holds. Their values keep the loop scalar.
fn full_log() -> Result<(), Failed> {
    let worker = "setzi $m3, 59999; setzi $m4, 1
        1: add $m2, $m2, 1; mul $m4, $m4, $m4; add $m4, $m4, 1
        stm32 $m4, $m0, $m1; stm32 $m4, $m0, $m1; stm32 $m2, $m0, $m1; brnzdec $m3, 1b";
    each_way("", worker, 3_000_000, |tile, stop| {
        assert_eq!(stop, Stop::Exit(true));
        assert_eq!(tile.read_values::<u32>(tile.free_memory().start, 6).unwrap(), [60_000; 6]);
    })
}
