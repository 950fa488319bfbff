//! Copies between tiles, against a model that moves one byte at a time.

use crate::module;
use ipujit::machine::{CopyError, Endpoint, Exchange, StridedCopy};
use ipujit::memory_map::{BASE, END};
use ipujit::{ContextId, Pool, Slot, Stop, Tile};

/// Enough that a thread takes several at once.
const TILES: usize = 70;
/// The test keeps to the last bytes of memory, so that some copies run off its end.
const WINDOW: u32 = 400;

/// The tile and the address of each byte, in order.
fn bytes(end: Endpoint, copy: &StridedCopy) -> Vec<(usize, i64)> {
    let starts = (0..copy.count).map(|item| i64::from(item) * i64::from(end.stride));
    let offsets = starts.flat_map(|start| start..start + i64::from(copy.size));
    offsets.map(|offset| (end.tile, i64::from(end.address) + offset)).collect()
}

#[test]
fn copies_read_old_bytes_and_are_refused_only_if_they_clash_or_stray() {
    let (mut random, pool) = (fastrand::Rng::with_seed(1), Pool::new(2).unwrap());
    let mut tiles = vec![Tile::new(&module("nop")); TILES];
    let (start, mut outcomes) = (END - WINDOW, [0; 3]);
    for _ in 0..3000 {
        let (mut copies, lowest) = (Vec::new(), random.usize(..TILES - 2));
        for _ in 0..random.usize(..5) {
            let (size, count) = (random.u32(..10), random.u32(..5));
            let [from, to] = [(); 2].map(|()| Endpoint {
                tile: lowest + random.usize(..3),
                address: random.u32(start + 100..END),
                stride: if random.bool() { size as i32 } else { random.i32(-20..20) },
            });
            copies.push(StridedCopy { from, to, size, count });
        }
        let moves =
            copies.iter().flat_map(|it| bytes(it.from, it).into_iter().zip(bytes(it.to, it)));
        let moves: Vec<_> = moves.collect();
        let strays = moves.iter().any(|(from, to)| from.1.max(to.1) >= END.into());
        let clashes = (0..moves.len()).any(|at| moves[..at].iter().any(|it| it.1 == moves[at].1));
        let mut exchange = match Exchange::new(&copies) {
            Ok(exchange) => exchange,
            Err(error) => {
                let is_stray = matches!(error, CopyError::Memory(..));
                assert!(if is_stray { strays } else { clashes }, "{error}: {copies:x?}");
                outcomes[usize::from(is_stray)] += 1;
                continue;
            }
        };
        assert!(!strays && !clashes, "{copies:x?}");
        outcomes[2] += 1;

        let mut old = [[0; WINDOW as usize]; TILES];
        for (tile, bytes) in tiles.iter_mut().zip(&mut old) {
            random.fill(bytes);
            tile.write(start, bytes).unwrap();
        }
        let (mut expected, offset) = (old, |address: i64| (address - i64::from(start)) as usize);
        for (from, to) in moves {
            expected[to.0][offset(to.1)] = old[from.0][offset(from.1)];
        }
        exchange.run(&pool, &mut tiles).unwrap();
        for (tile, expected) in tiles.iter().zip(expected) {
            assert_eq!(tile.read(start, WINDOW as usize).unwrap(), expected, "{copies:x?}");
        }
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}

#[test]
fn extreme_copies_are_refused() {
    let end = Endpoint { tile: 0, address: BASE, stride: 0 };
    for (from, size, count, expected) in [
        (end, u32::MAX, u32::MAX, "more than a tile holds"),
        (Endpoint { stride: i32::MIN, ..end }, 1, 600_000, "not within tile memory"),
        (Endpoint { address: u32::MAX, stride: i32::MAX, ..end }, 4, 3, "not within tile memory"),
        (end, 1, 600_000, "two items of copy 0 write to 0x4c000"),
    ] {
        let error = Exchange::new(&[StridedCopy { from, to: end, size, count }; 1000]).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
    let to = Endpoint { tile: usize::MAX, ..end };
    let mut exchange = Exchange::new(&[StridedCopy { from: end, to, size: 4, count: 1 }]).unwrap();
    let error = exchange.run(&Pool::new(1).unwrap(), &mut [Tile::new(&module("nop"))]).unwrap_err();
    assert!(error.to_string().ends_with("and the batch has 1"), "{error}");
}

#[test]
fn code_that_is_copied_runs() {
    let module = module("one: setzi $m0, 1\n br $lr\n two: setzi $m0, 2\n br $lr");
    let [one, two] = ["one", "two"].map(|name| module.address(name).unwrap());
    let mut tiles = vec![Tile::new(&module); 2];
    let result = |tile: &mut Tile| {
        let worker = ContextId::worker(0).unwrap();
        tile.call(worker, one, &[]);
        assert_eq!(tile.run(10), Stop::Exit(true));
        tile.register(worker, Slot::m(0))
    };
    assert_eq!(result(&mut tiles[1]), 1);
    let [from, to] =
        [(0, two), (1, one)].map(|(tile, address)| Endpoint { tile, address, stride: 0 });
    let mut exchange = Exchange::new(&[StridedCopy { from, to, size: 4, count: 1 }]).unwrap();
    exchange.run(&Pool::new(1).unwrap(), &mut tiles).unwrap();
    assert_eq!(tiles.iter_mut().map(result).collect::<Vec<_>>(), [1, 2]);
}
