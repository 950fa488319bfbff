//! Random numbers: exactly, from a host copy of the workers' streams, and by their distributions.

use crate::harness::Library::Poprand;
use crate::harness::Tolerance::Exact;
use crate::harness::{Case, Family, Launchable, Run, round};
use ipujit::ElementType::{F16, I32};
use ipujit::{ContextId, Tile};

const LARGE: usize = 65_533;

pub fn families() -> Vec<Family> {
    vec![
        Family::new(Poprand, "set_seed", &["SetSeed"], set_seed),
        Family::new(Poprand, "bernoulli", &["Bernoulli"], bernoulli),
        Family::new(Poprand, "dropout", &["Dropout"], dropout),
        Family::new(Poprand, "uniform", &["Uniform"], uniform).only(|name| !name.has("int")),
        Family::new(Poprand, "uniform_integers", &["Uniform"], integers)
            .only(|name| name.has("int")),
        Family::new(Poprand, "normal", &["Normal"], normal),
        Family::new(Poprand, "truncated_normal", &["TruncatedNormal"], truncated_normal),
    ]
}

/// xoroshiro128aox, stepped twice for each instruction.
#[derive(PartialEq, Debug)]
struct Stream([u64; 2]);

impl Stream {
    fn of(tile: &Tile, worker: ContextId) -> Stream {
        Stream(tile.prng(worker))
    }

    fn draw(&mut self) -> u64 {
        let outputs = [(); 2].map(|()| {
            let (sum, carries) = (self.0[0] ^ self.0[1], self.0[0] & self.0[1]);
            self.0 = [self.0[0].rotate_left(55) ^ sum ^ (sum << 14), sum.rotate_left(36)];
            sum ^ (carries.rotate_left(1) | carries.rotate_left(2))
        });
        outputs[0]
    }
}

/// This many random bits for each output, from its own lane of a draw. Workers take 64-bit groups
/// of outputs in turn.
fn bits(case: &Case, run: &Run, length: usize, width: usize) -> Vec<f64> {
    let mut streams: Vec<Stream> =
        ContextId::workers().map(|id| Stream::of(&run.before, id)).collect();
    let lanes = 8 / case.element(0).size();
    let groups = (0..streams.len()).cycle().map(|worker| streams[worker].draw());
    let each = groups
        .flat_map(|draw| (0..lanes).map(move |lane| (draw >> (lane * 64 / lanes)) % (1 << width)));
    each.take(length).map(|bits| bits as f64).collect()
}

fn lengths<'a>(case: &'a Case) -> impl Iterator<Item = usize> + 'a {
    case.each((0..=50).chain([391, LARGE]))
}

/// Demands that the share of samples below each point is what the distribution function says.
fn expect_distribution(
    case: &Case,
    samples: &[f64],
    points: impl Iterator<Item = f64>,
    function: impl Fn(f64) -> f64,
) {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    // Kolmogorov's bound for one false alarm in 10,000, and the gap between `grand` and a normal.
    let bound = 2.2 / (samples.len() as f64).sqrt() + 0.003;
    for point in points {
        let (found, expected) =
            (sorted.partition_point(|&x| x < point) as f64 / sorted.len() as f64, function(point));
        case.check((found - expected).abs() <= bound, || {
            format!("{found} are below {point}, not {expected}")
        });
    }
}

fn set_seed(case: &Case) {
    let [low, high, user, tile] = [(); 4].map(|()| case.rng().u32(..));
    let vertex = case.vertex().array("seed", &[low, high]).set("seedModifierUser", user);
    let run = vertex.set("seedModifierHw", tile << 4).run();
    for worker in case.each(ContextId::workers()) {
        let mut expected =
            Stream(bytemuck::cast([low, high, tile << 4 | worker.index() as u32, user]));
        (0..15).for_each(|_| _ = expected.draw());
        let found = Stream::of(&run.tile, worker);
        case.check(found == expected, || format!("the state is {found:x?}, not {expected:x?}"));
    }
}

fn bernoulli(case: &Case) {
    for length in lengths(case) {
        let threshold = [20_000, 0, 65_536, 50_001][length % 4];
        let vertex = case.vertex().shape("out", length).set("prob", threshold).seed(length as u64);
        let run = vertex.run();
        let ones = bits(case, &run, length, 16)
            .into_iter()
            .map(|bits| f64::from(bits < f64::from(threshold)));
        run.expect("out", &ones.collect::<Vec<_>>(), Exact);
        if length == LARGE {
            expect_distribution(case, &run.values("out"), [0.5].into_iter(), |_| {
                1.0 - f64::from(threshold) / 65_536.0
            });
        }
    }
}

fn dropout(case: &Case) {
    let (threshold, scale) = (45_000, round(F16, 1.456));
    for length in case.each((0..=50).chain([391, LARGE / 2])) {
        let inputs = case.random(case.element(0), length, -100.0..100.0);
        let vertex =
            case.vertex().input("in", &inputs).set("numElems", length).set("prob", threshold);
        let run = vertex.set("scale", scale).seed(length as u64).run();
        let kept = |(input, bits): (&f64, f64)| {
            if bits < f64::from(threshold) { input * scale } else { 0.0 }
        };
        run.expect(
            "out",
            &inputs.iter().zip(bits(case, &run, length, 16)).map(kept).collect::<Vec<_>>(),
            Exact,
        );
    }
}

fn uniform(case: &Case) {
    let (element, offset, scale) = (case.element(0), 1.25, 3.0);
    let width = 8 * element.size();
    for length in lengths(case) {
        let vertex = case.vertex().shape("out", length).set("offset", offset).set("scale", scale);
        let run = vertex.seed(length as u64).run();
        let centred = |bits: f64| round(element, (bits + 0.5) / (1u64 << width) as f64 - 0.5);
        let numbers = bits(case, &run, length, width)
            .into_iter()
            .map(|bits| round(element, centred(bits) * scale) + offset);
        run.expect("out", &numbers.collect::<Vec<_>>(), Exact);
        if length == LARGE {
            let points = (-12..=12).map(|step| offset + f64::from(step) / 8.0);
            expect_distribution(case, &run.values("out"), points, |x| (x - offset) / scale + 0.5);
        }
    }
}

/// The kernel has a path for ranges under 2^24, one for those above, and one for all integers.
fn integers(case: &Case) {
    for length in lengths(case) {
        let launch = |offset: i32, range: u32| {
            let vertex =
                case.vertex().shape("out", length).set("offset", offset).set("scale", range);
            vertex.seed(length as u64).run()
        };
        let run = launch(0, 0);
        run.expect(
            "out",
            &bits(case, &run, length, 32)
                .into_iter()
                .map(|bits| round(I32, bits))
                .collect::<Vec<_>>(),
            Exact,
        );
        for (offset, range) in [(-7, 20), (-1000, 20 << 20)] {
            let numbers = launch(offset, range).values("out");
            let (offset, range) = (f64::from(offset), f64::from(range));
            let stray = numbers.iter().find(|&number| !(offset..offset + range).contains(number));
            case.check(stray.is_none(), || format!("{stray:?} is out of range"));
            if length == LARGE {
                let points = (0..=20).map(|step| offset + range * f64::from(step) / 20.0);
                expect_distribution(case, &numbers, points, |x| (x - offset) / range);
            }
        }
    }
}

fn standard_normal(x: f64) -> f64 {
    libm::erfc(-x / std::f64::consts::SQRT_2) / 2.0
}

/// `grand` gives multiples of 1/32; these lie between them.
fn between_samples() -> impl Iterator<Item = f64> {
    (-100..100).map(|step| (f64::from(step) + 0.5) / 32.0)
}

/// Standard samples within a bound, after checking that a mean and a deviation move them exactly.
fn standard_samples(case: &Case, length: usize, alpha: Option<f64>, bound: f64) -> Vec<f64> {
    let launch = |mean: f64, deviation: f64| {
        let vertex = case
            .vertex()
            .shape("out", length)
            .set("mean", mean)
            .set("stdDev", deviation)
            .seed(length as u64);
        let vertex = alpha
            .into_iter()
            .fold(vertex, |vertex, alpha| vertex.set("alpha", alpha).set("iterations", 12));
        vertex.run()
    };
    let samples = launch(0.0, 1.0).values("out");
    let stray =
        samples.iter().find(|sample| !(sample.abs() <= bound && (*sample * 32.0).fract() == 0.0));
    case.check(stray.is_none(), || format!("{stray:?} is not a sample"));
    let moved = samples.iter().map(|sample| round(case.element(0), sample * 0.8125) + 3.5);
    launch(3.5, 0.8125).expect("out", &moved.collect::<Vec<_>>(), Exact);
    samples
}

fn normal(case: &Case) {
    for length in lengths(case) {
        let samples = standard_samples(case, length, None, 5.8125);
        if length == LARGE {
            expect_distribution(case, &samples, between_samples(), standard_normal);
        }
    }
}

fn truncated_normal(case: &Case) {
    let alpha = 1.5f32;
    let bound = match case.element(0) {
        F16 => ipujit::array::f16::from_bits((alpha.to_bits() >> 16) as u16).into(),
        _ => f64::from(alpha),
    };
    for length in lengths(case) {
        let samples = standard_samples(case, length, Some(alpha.into()), bound);
        if length == LARGE {
            let outside = standard_normal(-bound - 1.0 / 64.0);
            let function =
                |x| ((standard_normal(x) - outside) / (1.0 - 2.0 * outside)).clamp(0.0, 1.0);
            expect_distribution(case, &samples, between_samples(), function);
        }
        if case.element(0) == F16 {
            case.upstream_bug(
                "truncated-normal-alpha",
                samples.iter().any(|sample| sample.abs() > alpha.into()),
            );
        }
    }
    if case.element(0) != F16 {
        // With retries, about one sample in 26 would be 0 at this bound. Without, two in three are.
        let lone = |seed| {
            let vertex =
                case.vertex().shape("out", 1).set("mean", 0).set("stdDev", 1).set("alpha", 0.4);
            vertex.set("iterations", 100).seed(seed).run().values("out")[0]
        };
        case.upstream_bug(
            "truncated-normal-tail",
            (0..40).filter(|&seed| lone(seed) == 0.0).count() > 15,
        );
    }
}
