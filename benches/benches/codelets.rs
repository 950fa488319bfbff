//! One launch with its data in the tile: the interpreter, the JIT and a native loop side by side.
//! The front end and compiling are timed apart.

use criterion::measurement::WallTime;
use criterion::{BatchSize, BenchmarkGroup, BenchmarkId, Criterion, Throughput};
use ipujit::array::{Element, f16};
use ipujit::machine::{CpuLevel, Engine};
use ipujit::vertex::DEFAULT_BUDGET;
use ipujit::{Array, Assembler, Bindings, Entry, Module, RunOptions};
use ipujit_benches::native::random::{CoarseUniform, Random, Uniform};
use ipujit_benches::native::{Aligned, casts, moves};
use ipujit_benches::normal_floats;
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
    Some(assembled(criterion, file, &Assembler::new().file(library.benchmark_folder()?.join(file))))
}

/// `name` is the element's in C++, and `file` has PopLibs' codelet for it.
fn select<T: Element + bytemuck::Pod>(
    criterion: &mut Criterion,
    bundled: Option<&Module>,
    [name, file]: [&str; 2],
    draw: fn(&mut fastrand::Rng) -> T,
) {
    let theirs = poplibs_file(criterion, Popops, file);
    let entry = |module: &Module| module.entry(&format!("Select<{name}>")).unwrap();
    let modules = [("bundled", bundled), ("PopLibs", theirs.as_ref())];
    let entries: Vec<_> =
        modules.iter().filter_map(|&(whose, it)| Some((whose, entry(it?)))).collect();
    for (whose, entry) in &entries {
        compiling(criterion, &format!("{whose} select {name}"), entry);
    }
    let (mut group, mut random) =
        (criterion.benchmark_group(format!("select {name}")), fastrand::Rng::with_seed(1));
    for length in LENGTHS {
        group.throughput(Throughput::Elements(length as u64));
        let [a, b, mut out] =
            [(); 3].map(|()| Aligned::from_iter((0..length).map(|_| draw(&mut random))));
        let selector: Vec<bool> = (0..length).map(|_| random.bool()).collect();
        for (whose, entry) in &entries {
            let element = entry.class().unwrap().field("in1").unwrap().element;
            let [a, b] = [&a, &b].map(|it| Array::from(&**it).reinterpret(element).unwrap());
            let bindings = Bindings::new().input("in1", a).input("in2", b).input("in3", &selector);
            engines(&mut group, whose, entry, &bindings, length);
        }
        let flags = Aligned::from_iter(selector.into_iter().map(u8::from));
        let (out, a, b, flags) = (&mut *out, &*a, &*b, &*flags);
        group.bench_function(BenchmarkId::new("native", length), |bencher| {
            bencher.iter(|| moves::select(black_box(out), a, b, flags));
        });
    }
}

/// The name of each cast, its bundled entry if there is one, and PopLibs' entry.
const CASTS: [(&str, Option<&str>, &str); 5] = [
    (
        "RN half",
        Some("CastToGfloat16<half, half, RN>"),
        "CastToGfloat16Supervisor<half, half, false, RN>",
    ),
    (
        "SR half",
        Some("CastToGfloat16Sr<half, half>"),
        "CastToGfloat16Supervisor<half, half, false, SR>",
    ),
    ("RN float", None, "CastToGfloat16Supervisor<float, float, false, RN>"),
    ("SR float", None, "CastToGfloat16Supervisor<float, float, false, SR>"),
    ("uniform half", None, "CastToGfloat16SrSupervisor<half, half, false, UNIFORM>"),
];

fn casts(criterion: &mut Criterion, bundled: &Module) {
    let files = ["CastToGfloat16Param.S", "CastToGfloat16.S", "CastToGfloat16Sr.S"];
    let theirs: Vec<_> =
        files.iter().filter_map(|file| poplibs_file(criterion, Popfloat, file)).collect();
    for (name, ours, their_name) in CASTS {
        let format = Bindings::new().set("exponentBits", 4).set("mantissaBits", 3);
        let mut entries =
            Vec::from_iter(ours.map(|it| ("bundled", bundled.entry(it).unwrap(), format)));
        if let [parameters, casts @ ..] = &theirs[..] {
            let word = Bindings::new().input("gfStruct", &[FORMAT_WORD]);
            let block = parameters.entries()[0].run(&word, &RunOptions::default()).unwrap();
            let format = Bindings::new().input("param", block.get("param").unwrap().clone());
            let entry = casts.iter().find_map(|module| module.entry(their_name).ok());
            entries.push(("PopLibs", entry.unwrap(), format));
        }
        for (whose, entry, _) in &entries {
            compiling(criterion, &format!("{whose} cast {name}"), entry);
        }
        let mut group = criterion.benchmark_group(format!("cast {name}"));
        let random = &mut Random::new(fastrand::Rng::with_seed(1));
        for length in LENGTHS {
            group.throughput(Throughput::Elements(length as u64));
            let floats = normal_floats(length);
            let halves: Vec<_> = floats.iter().copied().map(f16::from_f32).collect();
            let input =
                if name.ends_with("half") { Array::from(&halves) } else { Array::from(&floats) };
            for (whose, entry, format) in &entries {
                engines(&mut group, whose, entry, &format.clone().input("in", &input), length);
            }
            let (floats, halves) = (Aligned::from_iter(floats), Aligned::from_iter(halves));
            let (wide, narrow) = (&mut *floats.clone(), &mut *halves.clone());
            let (floats, halves) = (&*floats, &*halves);
            let (is_half, is_nearest) = (name.ends_with("half"), name.starts_with("RN"));
            group.bench_function(BenchmarkId::new("native", length), |bencher| {
                bencher.iter(|| match (is_half, is_nearest) {
                    (true, true) => casts::nearest(black_box(narrow), halves),
                    (false, true) => casts::nearest(black_box(wide), floats),
                    (true, false) => {
                        casts::stochastic(black_box(narrow), halves, random, CoarseUniform)
                    }
                    (false, false) => casts::stochastic(black_box(wide), floats, random, Uniform),
                })
            });
        }
    }
}

fn main() {
    let criterion = &mut ipujit_benches::criterion();
    let bundled = assembled(criterion, "bundled", &Module::bundled_sources());
    select(criterion, Some(&bundled), ["int", "select_int_float.S"], |random| random.i32(..));
    select(criterion, None, ["half", "select_half.S"], |random| f16::from_f32(random.f32()));
    select(criterion, None, ["bool", "select_bool.S"], |random| u8::from(random.bool()));
    casts(criterion, &bundled);
    criterion.final_summary();
}
