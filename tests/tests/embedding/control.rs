//! Stopping and resuming: breakpoints, interrupts, host calls and hooks.

use crate::{ENGINES, PLENTY, WORKER, assert_same_state, calling_main, module};
use ipujit::machine::{Access, AccessKind, Engine, Fault, Launch, VertexKind, Width};
use ipujit::{ContextId, Error, InterruptHandle, Pool, Slot, Stop, Tile};
use std::ops::ControlFlow;

const SPIN: &str = "main: add $m0, $m0, 1\nbri main\n";

const CALLS_HOST: &str = "
main:   mov $m7, $lr
        setzi $m0, 20
        call $lr, twice
back:   add $m0, $m0, 1
        setzi $m1, twice
        mov $lr, $m7
        br $m1
";

const COPIES: &str = "
main:   setzi $m0, 0x90000
load:   ld64 $a0:1, $m0, $mzero, 0
store:  st32 $a1, $m0, $mzero, 2
after:  st32 $a0, $m0, $mzero, 3
        br $lr
";

#[test]
fn code_that_cannot_reach_a_breakpoint_stays_compiled() {
    let module = module(
        "main: setzi $m0, 0x90000\nsetzi $m1, 4000\nsetzi $m2, last\n\
         loop: st32step $m1, $mzero, $m0+=, 1\nbrnzdec $m1, loop\nbr $m2\n\
         last: exitz $mzero\n",
    );
    let (mut tile, last) = (calling_main(&module, Engine::Jit), module.address("last").unwrap());
    tile.add_breakpoint(last).unwrap();
    assert_eq!((tile.run(PLENTY), tile.pc()), (Stop::Breakpoint, Some(last)));
    assert_eq!(tile.activity().native_calls, 1);
    assert!(tile.explain(Stop::Breakpoint).unwrap().to_string().contains("test.S:7"));

    let mut other = calling_main(&module, Engine::Jit);
    assert_eq!(other.run(PLENTY), Stop::Exit(true), "a breakpoint belongs to one tile");
    assert_eq!(tile.run(PLENTY), Stop::Exit(true));
    assert_same_state(&tile, &other, "after the breakpoint");
}

#[test]
fn breakpoints_come_and_go_in_code_that_has_run() {
    let module = module(SPIN);
    let main = module.address("main").unwrap();
    for engine in ENGINES {
        let mut tile = calling_main(&module, engine);
        assert_eq!(tile.run(1000), Stop::Budget);
        tile.add_breakpoint(main + 4).unwrap();
        assert_eq!((tile.run(1000), tile.instructions()), (Stop::Breakpoint, 1001));
        assert_eq!(tile.run(0), Stop::Budget);
        assert_eq!((tile.run(1000), tile.instructions()), (Stop::Breakpoint, 1003));
        assert_eq!(tile.breakpoints().collect::<Vec<_>>(), [main + 4]);
        assert!(tile.remove_breakpoint(main + 4) && !tile.remove_breakpoint(main + 4));
        assert_eq!(tile.run(1000), Stop::Budget);

        tile.add_breakpoint(main).unwrap();
        for _ in 0..2 {
            tile.call(WORKER, main, &[]);
            assert_eq!((tile.run(1000), tile.instructions()), (Stop::Breakpoint, 0));
        }
        assert!(matches!(tile.add_breakpoint(main + 2), Err(Error::NoBundle(_))));
    }
}

#[test]
fn another_thread_stops_an_endless_run_at_an_exact_state() {
    let module = module(SPIN);
    for engine in ENGINES {
        let mut tile = calling_main(&module, engine);
        let handle = tile.interrupt_handle();
        // An interrupt may come before the run has begun, so try until one comes during it.
        while tile.instructions() == 0 {
            std::thread::scope(|scope| {
                scope.spawn(|| handle.interrupt());
                assert_eq!(tile.run(u64::MAX), Stop::Interrupt);
            });
        }
        assert_eq!(tile.run(5), Stop::Budget, "an interrupt is answered once");
        let mut uncut = calling_main(&module, Engine::Jit);
        assert_eq!(uncut.run(tile.instructions()), Stop::Budget);
        assert_same_state(&tile, &uncut, "after the interrupt");
    }
}

#[test]
fn one_handle_stops_a_whole_batch() {
    let (module, handle) = (module(SPIN), InterruptHandle::default());
    handle.interrupt();
    let mut tiles = vec![calling_main(&module, Engine::Jit); 5];
    tiles.iter_mut().for_each(|tile| tile.set_interrupt_handle(&handle));
    let pool = Pool::new(2).unwrap();
    assert_eq!(pool.run(&mut tiles, 10), [Stop::Budget; 5], "an earlier interrupt is not theirs");
    handle.interrupt();
    assert_eq!(pool.run(&mut tiles, u64::MAX), [Stop::Interrupt; 5]);
    assert!(matches!(Pool::new(Pool::MAX_THREADS + 1), Err(Error::Threads(_))));
}

#[test]
fn the_host_serves_direct_calls_and_tail_calls() {
    let module = module(CALLS_HOST).with_host_functions(["unused", "twice"]).unwrap();
    for (engine, slice, breakpoint) in ENGINES.into_iter().flat_map(|engine| {
        [1, 3, PLENTY].into_iter().flat_map(move |n| [false, true].map(|set| (engine, n, set)))
    }) {
        let (mut tile, mut stops) = (calling_main(&module, engine), Vec::new());
        if breakpoint {
            tile.add_breakpoint(module.address("back").unwrap()).unwrap();
        }
        while tile.current().is_some() {
            let stop = tile.run(slice);
            if let Stop::HostCall(_) = stop {
                tile.set_register(WORKER, Slot::m(0), 2 * tile.register(WORKER, Slot::m(0)));
            }
            stops.extend((stop != Stop::Budget).then_some(stop));
        }
        let mut expected =
            vec![Stop::HostCall(1), Stop::Breakpoint, Stop::HostCall(1), Stop::Exit(true)];
        expected.retain(|&stop| breakpoint || stop != Stop::Breakpoint);
        assert_eq!((stops, tile.register(WORKER, Slot::m(0))), (expected, 82));
    }
    let mut tile = calling_main(&module, Engine::Jit);
    let stop = tile.verify(PLENTY).unwrap();
    let text = tile.explain(stop).unwrap().to_string();
    assert!(text.contains("host function `twice`") && text.contains("test.S:4"), "{text}");
}

#[test]
fn a_stop_names_its_own_worker_while_workers_take_turns() {
    let source = "
        main:   get $m0, $WSR
                cmpeq $m1, $m0, 5
                brz $m1, wait
                call $lr, ask
                trap 1
                st32 $m1, $mvertex_base, 0
        wait:   ld32 $m2, $mvertex_base, 0
                brz $m2, wait
                exitz $mzero
    ";
    let module = module(source).with_host_functions(["ask"]).unwrap();
    let (entry, last) = (module.address("main").unwrap(), ContextId::worker(5));
    let mut ends = Vec::new();
    for (engine, slice) in ENGINES.into_iter().flat_map(|engine| [(engine, 1), (engine, 1000)]) {
        let (mut tile, mut stops) = (Tile::new(&module), Vec::new());
        tile.set_engine(engine);
        tile.launch(Launch { entry, kind: VertexKind::MultiVertex, state: 0x90000 });
        while stops.len() < 3 && tile.instructions() < 1000 {
            let stop = tile.run(slice);
            stops.extend((stop != Stop::Budget).then_some((stop, tile.current())));
        }
        assert_eq!(
            stops,
            [(Stop::HostCall(0), last), (Stop::Trap(1), last), (Stop::Exit(true), None)]
        );
        ends.push(tile);
    }
    ends.iter().for_each(|tile| assert_same_state(tile, &ends[0], "at the end"));
}

#[test]
fn only_undefined_symbols_that_the_host_names_are_its_own() {
    let bare = module(CALLS_HOST);
    let main = bare.address("main").unwrap();
    let stop = calling_main(&bare, Engine::Jit).run(PLENTY);
    assert!(matches!(stop, Stop::Fault(Fault::NoInstruction(_))), "{stop:?}");
    let error = bare.compile(main, VertexKind::Vertex).unwrap_err().to_string();
    assert!(error.contains("undefined symbol `twice`"), "{error}");

    let hosted = bare.with_host_functions(["twice"]).unwrap();
    assert!(hosted.compile(main, VertexKind::Vertex).unwrap().interpreted.is_empty());
    assert!(matches!(bare.with_host_functions(["back"]), Err(Error::AlreadyDefined(_))));
}

#[test]
fn a_hook_hears_of_accesses_that_touch_its_range_and_can_stop_the_run() {
    let module = module(COPIES);
    let at = |label| module.address(label).unwrap();
    let mut tile = calling_main(&module, Engine::Jit);
    tile.write_values(0x90000, &[7u32, 9]).unwrap();
    let mut heard = Vec::new();
    let mut hook = |access: &Access| {
        heard.push(*access);
        match access.kind {
            AccessKind::Load => ControlFlow::Continue(()),
            AccessKind::Store => ControlFlow::Break(()),
        }
    };
    let range = 0x90007..0x9000C;
    assert_eq!(tile.run_hooked(PLENTY, range.clone(), &mut hook), Stop::Interrupt);
    assert_eq!(tile.pc(), Some(at("after")));
    assert_eq!(tile.run_hooked(PLENTY, range, &mut hook), Stop::Exit(true));
    let access = |pc, kind, address, width, value| Access {
        context: WORKER,
        pc,
        kind,
        address,
        width,
        value,
    };
    let load = access(at("load"), AccessKind::Load, 0x90000, Width::Pair, 9 << 32 | 7);
    assert_eq!(heard, [load, access(at("store"), AccessKind::Store, 0x90008, Width::Word, 9)]);
}

#[test]
fn a_preview_changes_nothing_and_a_fault_can_be_mended() {
    let module = module(COPIES);
    for engine in ENGINES {
        let mut tile = Tile::new(&module);
        tile.set_engine(engine);
        tile.call(WORKER, module.address("store").unwrap(), &[(Slot::a(1), 5)]);
        assert_eq!(tile.preview(), None);
        assert!(matches!(tile.run(PLENTY), Stop::Fault(Fault::OutOfRange { address: 8, .. })));

        tile.set_register(WORKER, Slot::m(0), 0x90000);
        let footprint = tile.preview().unwrap();
        assert_eq!(footprint.reads().collect::<Vec<_>>(), [Slot::m(0), Slot::a(1)]);
        assert_eq!(tile.read_values::<u32>(0x90008, 1).unwrap(), [0]);
        assert_eq!(tile.run(PLENTY), Stop::Exit(true));
        assert_eq!(tile.read_values::<u32>(0x90008, 1).unwrap(), [5]);
    }
}

#[test]
fn a_sync_with_other_tiles_and_a_trap_return_to_the_host() {
    let module = module(".supervisor\nmain: sync 3\ntrap 4\nadd $m0, $m0, $m1\nbr $lr\n");
    for engine in ENGINES {
        let (mut tile, id) = (Tile::new(&module), ContextId::SUPERVISOR);
        tile.set_engine(engine);
        tile.call(id, module.address("main").unwrap(), &[(Slot::m(0), 40), (Slot::m(1), 2)]);
        let stops = [0; 3].map(|_| tile.run(PLENTY));
        assert_eq!(stops, [Stop::Sync(3), Stop::Trap(4), Stop::Exit(true)]);
        assert_eq!(tile.register(id, Slot::m(0)), 42);
    }
}
