//! Whole calls on arrays in memory.

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use ipujit::array::f16;
use ipujit::library::Density;
use ipujit::run::Progress;
use ipujit::{Array, Bindings, CastOptions, Caster, Format, Module, Rounding, RunOptions, Stream};
use ipujit_benches::normal_floats;

const LENGTHS: [usize; 3] = [64, 32_768, 16_000_000];

fn measure(criterion: &mut Criterion, name: &str, length: usize, mut call: impl FnMut()) {
    let mut group = criterion.benchmark_group("arrays");
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(length as u64));
    group.bench_function(BenchmarkId::new(name, length), |bencher| bencher.iter(&mut call));
}

fn main() {
    let criterion = &mut ipujit_benches::criterion();
    let nearest = CastOptions { threads: 1, seed: Some(1), ..CastOptions::new(Format::new(4, 3)) };
    let stochastic = CastOptions { rounding: Rounding::Stochastic, ..nearest.clone() };
    for length in LENGTHS {
        let floats = normal_floats(length);
        let halves = Array::from(floats.iter().map(|&x| f16::from_f32(x)).collect::<Vec<_>>());
        let (floats, mut output) = (Array::from(floats), vec![0; 4 * length]);
        let casts = [
            ("rn", &floats, nearest.clone()),
            ("sr", &floats, stochastic.clone()),
            ("rn, 2 threads", &floats, CastOptions { threads: 2, ..nearest.clone() }),
            ("sr, 2 threads", &floats, CastOptions { threads: 2, ..stochastic.clone() }),
            ("rz", &floats, CastOptions { rounding: Rounding::TowardZero, ..nearest.clone() }),
            ("rn, half", &halves, nearest.clone()),
            ("sr, half", &halves, stochastic.clone()),
            (
                "normal noise",
                &floats,
                CastOptions { noise: Some(Density::Normal.into()), ..stochastic.clone() },
            ),
        ];
        for (name, input, options) in casts {
            let (mut caster, output) =
                (Caster::new(&options).unwrap(), &mut output[..input.bytes().len()]);
            measure(criterion, name, length, || {
                caster.cast_into(input, output, Progress::ignore).unwrap();
            });
        }
        for (name, options) in [("rn, one call", &nearest), ("sr, one call", &stochastic)] {
            measure(criterion, name, length, || drop(ipujit::cast(&floats, options).unwrap()));
        }
        for (name, input) in
            [("FloatToHalf<RN>", &floats), ("FloatToHalf<RZ>", &floats), ("HalfToFloat", &halves)]
        {
            let entry = Module::bundled().entry(name).unwrap();
            let mut stream = Stream::new(&entry, Bindings::new(), RunOptions::default()).unwrap();
            stream.set_threads(1);
            measure(criterion, name, length, || drop(stream.run(&[("in", input.view())]).unwrap()));
        }
    }
    criterion.final_summary();
}
