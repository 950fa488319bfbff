//! One launch with its data in the tile: the interpreter, the JIT and plain Rust side by side.
//! The front end and compiling are timed apart.

use criterion::measurement::WallTime;
use criterion::{BatchSize, BenchmarkGroup, BenchmarkId, Criterion, Throughput};
use ipujit::{
    Assembler, Bindings, CpuLevel, DEFAULT_BUDGET, Engine, Entry, Module, RunOptions, f16,
};
use ipujit_benches::{native, normal_floats, poplibs};
use ipujit_poplibs::Library::{self, Popfloat, Popops};
use std::hint::black_box;

const LENGTHS: [usize; 3] = [64, 4096, 32_768];
/// 1-4-3 with bias 7, denormals and infinities, as PopLibs packs it.
const FORMAT_WORD: i32 = 0x0307_0403;

type Group<'a> = BenchmarkGroup<'a, WallTime>;

fn engines(group: &mut Group, whose: &str, entry: &Entry, bindings: &Bindings, length: usize) {
    for (name, engine) in [("interpreter", Engine::Interpreter), ("jit", Engine::Jit)] {
        let (mut tile, vertex) =
            entry.prepare(bindings, &RunOptions { engine, ..RunOptions::default() }).unwrap();
        group.bench_function(BenchmarkId::new(format!("{whose} {name}"), length), |bencher| {
            bencher.iter(|| vertex.run(&mut tile, DEFAULT_BUDGET).unwrap());
        });
    }
}

fn compiling(criterion: &mut Criterion, name: &str, entry: &Entry) {
    criterion.bench_function(&format!("compile/{name}"), |bencher| {
        let fresh = || entry.module().limited_to(CpuLevel::Avx512);
        let compile = |module: &mut Module| module.compile(entry.address(), entry.kind()).unwrap();
        bencher.iter_batched_ref(fresh, compile, BatchSize::PerIteration);
    });
}

fn assembled(criterion: &mut Criterion, name: &str, assembler: &Assembler) -> Module {
    let id = format!("front end/{name}");
    criterion.bench_function(&id, |bencher| bencher.iter(|| assembler.assemble().unwrap()));
    Module::new(assembler.assemble().unwrap())
}

fn poplibs_file(criterion: &mut Criterion, library: Library, file: &str) -> Option<Module> {
    Some(assembled(criterion, file, &Assembler::new().file(poplibs(library)?.join(file))))
}

/// A slice that starts on a cache line, as a tile's buffers do.
fn aligned<T: Copy + 'static>(
    values: impl ExactSizeIterator<Item = T>,
    filler: T,
) -> &'static mut [T] {
    let (length, padded) = (values.len(), vec![filler; values.len() + 64].leak());
    let start = padded.as_ptr().align_offset(64);
    padded[start..].iter_mut().zip(values).for_each(|(place, value)| *place = value);
    &mut padded[start..start + length]
}

fn select(criterion: &mut Criterion, bundled: &Module) {
    let theirs = poplibs_file(criterion, Popops, "select_int_float.S");
    let modules = [("bundled", Some(bundled)), ("PopLibs", theirs.as_ref())];
    let entries: Vec<_> = modules
        .iter()
        .filter_map(|&(whose, module)| Some((whose, module?.entry("Select<int>").unwrap())))
        .collect();
    entries
        .iter()
        .for_each(|(whose, entry)| compiling(criterion, &format!("{whose} select"), entry));
    let (mut group, mut random) =
        (criterion.benchmark_group("select"), fastrand::Rng::with_seed(1));
    for length in LENGTHS {
        group.throughput(Throughput::Elements(length as u64));
        let [a, b, out] = [(); 3].map(|()| aligned((0..length).map(|_| random.i32(..)), 0));
        let selector = aligned((0..length).map(|_| random.bool()), false);
        let bindings = Bindings::new().input("in1", &*a).input("in2", &*b).input("in3", &*selector);
        entries
            .iter()
            .for_each(|(whose, entry)| engines(&mut group, whose, entry, &bindings, length));
        for (name, select) in
            [("plain Rust", native::select as native::Select), ("SIMD Rust", native::simd_select())]
        {
            group.bench_function(BenchmarkId::new(name, length), |bencher| {
                bencher.iter(|| select(black_box(out), a, b, selector));
            });
        }
    }
}

fn casts(criterion: &mut Criterion, bundled: &Module) {
    let theirs = poplibs_file(criterion, Popfloat, "CastToGfloat16.S").zip(poplibs_file(
        criterion,
        Popfloat,
        "CastToGfloat16Param.S",
    ));
    poplibs_file(criterion, Popfloat, "CastToGfloat16Sr.S");
    for (mode, ours) in
        [("RN", "CastToGfloat16<half, half, RN>"), ("SR", "CastToGfloat16Sr<half, half>")]
    {
        let format = Bindings::new().set("exponentBits", 4).set("mantissaBits", 3);
        let mut entries = vec![("bundled", bundled.entry(ours).unwrap(), format)];
        if let Some((casts, parameters)) = &theirs {
            let word = Bindings::new().input("gfStruct", &[FORMAT_WORD]);
            let block = parameters.entries()[0].run(&word, &RunOptions::default()).unwrap();
            let name =
                format!("16Supervisor___half_half_false_popfloat__experimental__RoundType__{mode}");
            let format = Bindings::new().input("param", block.get("param").unwrap().clone());
            entries.push(("PopLibs", casts.entry(&name).unwrap(), format));
        }
        entries.iter().for_each(|(whose, entry, _)| {
            compiling(criterion, &format!("{whose} cast {mode}"), entry)
        });
        let (mut group, mut random) =
            (criterion.benchmark_group(format!("cast {mode}")), fastrand::Rng::with_seed(1));
        for length in LENGTHS {
            group.throughput(Throughput::Elements(length as u64));
            let halves: Vec<_> = normal_floats(length).into_iter().map(f16::from_f32).collect();
            for (whose, entry, format) in &entries {
                engines(&mut group, whose, entry, &format.clone().input("in", &halves), length);
            }
            let mut out = halves.clone();
            group.bench_function(BenchmarkId::new("plain Rust", length), |bencher| match mode {
                "RN" => bencher.iter(|| native::cast_nearest(black_box(&mut out), &halves)),
                _ => bencher
                    .iter(|| native::cast_stochastic(black_box(&mut out), &halves, &mut random)),
            });
        }
    }
}

fn main() {
    let criterion = &mut ipujit_benches::criterion();
    let bundled = assembled(criterion, "bundled", &Module::bundled_sources());
    select(criterion, &bundled);
    casts(criterion, &bundled);
    criterion.final_summary();
}
