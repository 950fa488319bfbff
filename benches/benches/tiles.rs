//! What an embedder pays: one launch, a snapshot, and a whole IPU on one thread and on two.

use criterion::{Criterion, SamplingMode};
use ipujit::vertex::{BoundVertex, DEFAULT_BUDGET};
use ipujit::{Bindings, Module, Pool, RunOptions, Tile};

const IPU_TILES: usize = 1472;

fn prepare(name: &str, bindings: &Bindings) -> (Tile, BoundVertex) {
    let entry = Module::bundled().entry(name).unwrap();
    entry.prepare(bindings, &RunOptions::default()).unwrap()
}

fn one_tile(criterion: &mut Criterion) {
    let mut random = fastrand::Rng::with_seed(1);
    let [in1, in2] = [0; 2].map(|_| [0; 64].map(|_| random.i32(..)));
    let in3 = [0; 64].map(|_| random.bool());
    let bindings = Bindings::new().input("in1", &in1).input("in2", &in2).input("in3", &in3);
    let (mut tile, vertex) = prepare("Select<int>", &bindings);

    let mut group = criterion.benchmark_group("tile");
    group.bench_function("select 64", |bencher| {
        bencher.iter(|| vertex.run(&mut tile, DEFAULT_BUDGET).unwrap())
    });
    tile.interrupt_handle();
    group.bench_function("select 64, interruptible", |bencher| {
        bencher.iter(|| vertex.run(&mut tile, DEFAULT_BUDGET).unwrap())
    });
    let snapshot = tile.snapshot();
    group.bench_function("snapshot", |bencher| bencher.iter(|| tile.snapshot()));
    group.bench_function("restore", |bencher| bencher.iter(|| tile.restore(&snapshot).unwrap()));
}

fn whole_ipu(criterion: &mut Criterion) {
    let floats: Vec<f32> = (0..32_768).map(|index| index as f32 / 256.0).collect();
    let cast = Bindings::new().input("in", &floats).set("exponentBits", 4).set("mantissaBits", 3);
    let (tile, vertex) = prepare("CastToGfloat16Sr<float, float>", &cast);
    let mut tiles = vec![tile; IPU_TILES];

    let mut group = criterion.benchmark_group("ipu");
    group.sampling_mode(SamplingMode::Flat);
    for (name, threads) in [("1 thread", 1), ("2 threads", 2)] {
        let pool = Pool::new(threads).unwrap();
        let run = |_, tile: &mut Tile| vertex.run(tile, DEFAULT_BUDGET).unwrap();
        group.bench_function(name, |bencher| bencher.iter(|| pool.map(&mut tiles, run)));
    }
}

fn main() {
    let criterion = &mut ipujit_benches::criterion();
    one_tile(criterion);
    whole_ipu(criterion);
    criterion.final_summary();
}
