//! The order in which contexts issue, by default and in lockstep.

use ipujit::machine::{Engine, Launch, VertexKind};
use ipujit::{Assembler, Module, Stop, Tile};
use libtest_mimic::Failed;

/// Each worker adds 1 to a word with no lock, and the supervisor copies that word before its `sync`.
const RACE: &str = "
    .supervisor
    main: setzi $m1, worker
          runall $m1, $m0, 0
          ld32 $m2, $m0, 0
          st32 $m2, $m0, 1
          sync 2
          ld32 $m2, $m0, 0
          st32 $m2, $m0, 2
          br $lr
    .worker
    worker: ld32 $m0, $mvertex_base, 0
            add $m0, $m0, 1
            st32 $m0, $mvertex_base, 0
            exitz $mzero";

/// On an IPU all six load before any stores, and the supervisor runs beside them until its `sync`.
pub fn check() -> Result<(), Failed> {
    let module = Module::new(Assembler::new().text("race.S", RACE).assemble()?);
    let entry = module.program().symbol("main").ok_or("there is no `main`")?.address;
    for engine in [Engine::Jit, Engine::Interpreter] {
        for (lockstep, expected) in [(false, [6_u32, 6, 6]), (true, [1, 0, 1])] {
            let mut tile = Tile::new(&module);
            tile.set_engine(engine);
            if lockstep {
                tile.keep_lockstep();
            }
            let state = tile.free_memory().start;
            tile.launch(Launch { entry, kind: VertexKind::Supervisor, state });
            assert_eq!(tile.run(1000), Stop::Exit(true));
            assert_eq!(tile.read(state, 12)?, bytemuck::bytes_of(&expected), "{engine:?}");
        }
    }
    Ok(())
}

/// All workers store their number after as many bundles. Worker 2 spends longer on the way, either
/// in a long instruction or in a branch to a misaligned bundle, and so its store is the last.
pub fn slow_worker() -> Result<(), Failed> {
    let ways = [
        ("2: nop\nbri 1b", 5),
        ("2: f32div $a0, $a0, $a0\nbri 1b", 2),
        ("nop\n2: { nop; fnop }\nbri 1b", 2),
    ];
    for (way, last) in ways {
        let source = format!(
            ".align 8
            main: get $m0, $WSR; cmpeq $m1, $m0, 2; brnz $m1, 2f; nop; nop
            1: st32 $m0, $mvertex_base, 0; exitz $mzero
            .align 8
            {way}"
        );
        let module = Module::new(Assembler::new().text("slow.S", source).assemble()?);
        for engine in [Engine::Jit, Engine::Interpreter] {
            let mut tile = Tile::new(&module);
            tile.set_engine(engine);
            tile.keep_lockstep();
            let (entry, state) = (module.locate("main")?, tile.free_memory().start);
            tile.launch(Launch { entry, kind: VertexKind::MultiVertex, state });
            assert_eq!(tile.run(1000), Stop::Exit(true));
            assert_eq!(tile.read_values::<u32>(state, 1)?, [last], "{way}, {engine:?}");
        }
    }
    Ok(())
}
