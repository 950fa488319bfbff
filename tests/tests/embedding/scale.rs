//! The memory that many tiles and many compiles take.

use crate::{PLENTY, WORKER, alone, assert_same_state, calling_main, module};
use ipujit::machine::Engine;
use ipujit::{Pool, Slot, Stop, Tile};

/// Fills `$m1` words from `$m0` on with random bits.
const FILL: &str = "
.align 8
main:   urand32 $a0
        nop
        { rpt $m1, 0; fnop }
        { st32step $a0, $mzero, $m0+=, 1; urand32 $a0 }
        br $lr
";

/// A vector loop, which on some CPUs has a second piece of executable memory.
const SCRAMBLE: &str = "
main:   setzi $m0, 0x90000
        setzi $m1, 100
word:   ld32 $m2, $m0, $mzero, 0
        shr $m3, $m2, 3
        xor $m2, $m2, $m3
        st32step $m2, $mzero, $m0+=, 1
        brnzdec $m1, word
        br $lr
";

/// One of the kernel's figures for this process, in bytes.
fn memory(figure: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(figure)).unwrap();
    1024 * line.trim_matches(|c: char| !c.is_ascii_digit()).parse::<u64>().unwrap()
}

fn fill(index: usize, tile: &mut Tile) -> Stop {
    let (main, free) = (tile.module().address("main").unwrap(), tile.free_memory());
    tile.bytes_mut(free.start, free.len()).unwrap().fill(0xFF);
    tile.seed(index as u64);
    tile.call(WORKER, main, &[(Slot::m(0), free.start.into()), (Slot::m(1), 2000)]);
    tile.run(PLENTY)
}

#[test]
fn a_whole_ipu_with_full_tiles_takes_one_compile_and_under_1200_mb() {
    alone(|| {
        let module = module(FILL);
        let mut tiles: Vec<_> = (0..1472).map(|_| Tile::new(&module)).collect();
        assert_eq!(Pool::new(4).unwrap().map(&mut tiles, fill), [Stop::Exit(true); 1472]);
        assert_eq!(module.compiled_functions(), 1);
        for (index, tile) in tiles.iter().enumerate().step_by(23) {
            let mut reference = calling_main(&module, Engine::Interpreter);
            assert_eq!(fill(index, &mut reference), Stop::Exit(true));
            assert_same_state(tile, &reference, &format!("tile {index}"));
        }
        assert!(tiles.iter().all(|tile| tile.activity().native_calls == 1));
        let peak = memory("VmHWM");
        println!("the peak is {peak} bytes");
        assert!((900_000_000..1_200_000_000).contains(&peak));
    });
}

#[test]
fn many_compiles_leave_memory_flat() {
    alone(|| {
        let rounds = std::env::var("IPUJIT_ROUNDS").map_or(1000, |text| text.parse().unwrap());
        let source = module(SCRAMBLE);
        let after = |rounds| {
            for _ in 0..rounds {
                let module = source.limited_to(source.cpu_level());
                let mut tile = calling_main(&module, Engine::Jit);
                assert_eq!(tile.run(PLENTY), Stop::Exit(true));
                assert!(tile.activity().vector_iterations > 0);
            }
            ["VmRSS", "VmSize"].map(memory)
        };
        let (early, late) = (after(100), after(rounds));
        println!("resident and mapped bytes: {early:?}, and then {late:?}");
        // A leak of a page in each round would show, or of 100 bytes in each of 10,000.
        assert!(early.into_iter().zip(late).all(|(early, late)| late < early + 1_000_000));
    });
}
