//! The casts, in every rounding mode and with every density of noise.

use crate::harness::Library::Popfloat;
use crate::harness::{ByClass, Case, Family, Launchable, Name, array, values};
use ipujit::ElementType::F16;
use ipujit::array::f16;
use ipujit::machine::{CpuLevel, FpControl};
use ipujit::{Array, Bindings, RunOptions, Stop};
use ipujit_poplibs::gfloat::format::{E4M3, E5M2, Format};
use ipujit_poplibs::gfloat::model::{Bug, Cast, Origin};

const LARGE: usize = 32_768;
/// The elements after an input that some kernels round by mistake.
const OVER_READ: usize = 32;
const NO_DENORMALS: Format = Format { denormals: false, infinities: false, bias: 8, ..E4M3 };

const HALF_FORMATS: &[Format] =
    &[E4M3, E5M2, NO_DENORMALS, Format::ieee(2, 5), Format { infinities: false, bias: 16, ..E5M2 }];
const FLOAT_FORMATS: &[Format] = &[
    E4M3,
    Format::ieee(6, 9),
    NO_DENORMALS,
    Format::ieee(5, 10),
    Format { denormals: false, ..Format::ieee(8, 7) },
];

pub fn families() -> Vec<Family> {
    let family = |name: &str, stem: &str, case: fn(&Case)| {
        let classes = ["", "InPlace"].map(|place| format!("CastToGfloat{stem}{place}Supervisor"));
        Family::new(Popfloat, name, &[&classes[0], &classes[1]], case)
    };
    let is_half =
        |name: &Name| name.arguments.starts_with(&["half", "half", "false"].map(String::from));
    let retries = |name: &Name| name.has("TRUNCATED_NORMAL") && name.has("false");
    vec![
        family("gfloat16", "16", conforms),
        family("gfloat16_sr", "16Sr", conforms),
        family("gfloat32", "32", conforms),
        family("gfloat32_sr", "32Sr", conforms),
        family("gfloat16_on_older_cpus", "16", on_older_cpus).only(|name| {
            name.arguments.len() == 4 && name.has("false") && (name.has("RN") || name.has("SR"))
        }),
        family("gfloat16_sr_on_older_cpus", "16Sr", on_older_cpus).only(is_half),
        family("gfloat32_on_older_cpus", "32", on_older_cpus)
            .only(|name| name.arguments == ["true", "RN"]),
        family("nearest_even_on_all_halves", "16", all_halves)
            .only(move |name| is_half(name) && name.has("RN")),
        family("worked_examples", "16", examples)
            .only(move |name| is_half(name) && !Cast::of(name).is_stochastic()),
        family("gfloat16_retries_for_ever", "16Sr", retries_for_ever).only(retries),
        family("gfloat32_retries_for_ever", "32Sr", retries_for_ever).only(retries),
    ]
}

/// A cast to one format.
struct Subject<'a> {
    case: &'a Case<'a>,
    cast: Cast,
    format: Format,
    param: Array<'static>,
}

impl<'a> Subject<'a> {
    fn new(case: &'a Case, format: Format) -> Subject<'a> {
        let cast = Cast::of(case);
        Subject {
            case,
            format,
            param: format.param(case, if cast.in_half { 16 } else { 32 }),
            cast,
        }
    }

    fn fields(&self) -> [&'static str; 2] {
        if self.cast.in_place { ["inOut"; 2] } else { ["in", "out"] }
    }

    fn vertex(&self, input: Array, noise: Vec<u32>) -> ByClass<'a> {
        self.case
            .vertex()
            .array(self.fields()[0], input)
            .array("param", &self.param)
            .array("castParam", noise)
    }

    /// Casts all the inputs but the last [`OVER_READ`], which follow the others in memory.
    fn run(&self, inputs: &[f64], options: impl FnOnce(ByClass<'a>) -> ByClass<'a>) -> Vec<f64> {
        let [inside, beyond] = <[_; 2]>::from(inputs.split_at(inputs.len() - OVER_READ));
        let [input, output] = self.fields();
        let vertex = self.vertex(array(self.cast.input, inside), self.cast.noise_words());
        let mut prepared = options(vertex.seed(self.case.rng().u64(..))).prepare();
        let end = prepared.addresses(input)[0].end;
        self.case.succeed(prepared.tile.write(end, array(self.cast.input, beyond).bytes()));
        values(&self.case.succeed(prepared.run().array(output).reinterpret(self.cast.output)))
    }

    /// Demands that the model finds no fault, and notes which bugs it needs for that.
    fn judge(&self, fault: impl Fn(&Cast) -> Option<String>) {
        let found = fault(&self.cast);
        self.case
            .check(found.is_none(), || format!("{:?}: {}", self.format, found.unwrap_or_default()));
        // Only the statistics of many inputs that are not yet rounded show these.
        let is_hidden =
            |bug| self.cast.races() && matches!(bug, Bug::LogisticScale | Bug::LogitScale);
        for &bug in self
            .cast
            .bugs
            .iter()
            .filter(|&&bug| !is_hidden(bug) && !self.case.has_shown(bug.name()))
        {
            self.case.upstream_bug(bug.name(), fault(&self.cast.without(bug)).is_some());
        }
    }

    fn rounds(&self, length: usize, options: impl FnOnce(ByClass<'a>) -> ByClass<'a>) {
        let inputs = self.format.samples(self.case, self.cast.input, length + OVER_READ);
        let outputs = self.run(&inputs, options);
        self.judge(|cast| cast.fault(self.format, &inputs, &outputs));
    }

    /// Whether it gives the very bits of the entry for truncated normal noise.
    fn is_truncated_normal(&self) -> bool {
        let (entry, [input, output]) = (self.case.entry(), self.fields());
        let sibling =
            entry.module().entry(&entry.to_string().replace(&self.cast.mode, "TRUNCATED_NORMAL"));
        let bindings = Bindings::new()
            .input(input, array(self.cast.input, &self.normals(500)))
            .input("param", &self.param)
            .input("castParam", self.cast.noise_words());
        let options = RunOptions { seed: Some(0), ..RunOptions::default() };
        let [ours, theirs] = [entry, &self.case.succeed(sibling)].map(|entry| {
            let outputs = self.case.succeed(entry.run(&bindings, &options));
            self.case.succeed(outputs.get(output)).clone()
        });
        ours == theirs
    }

    /// Normal numbers, which both input types hold and which scale exactly.
    fn normals(&self, length: usize) -> Vec<f64> {
        let magnitudes = self.case.random(F16, length + OVER_READ, 0.5..8.0);
        let mut rng = self.case.rng();
        magnitudes
            .into_iter()
            .map(|magnitude| if rng.bool() { magnitude } else { -magnitude })
            .collect()
    }
}

fn formats(cast: &Cast) -> &'static [Format] {
    match (cast.in_half, cast.shaped) {
        // The last needs the mask that `gf16sr-denormal-mask` loses, in every lane.
        (true, true) => &HALF_FORMATS[..4],
        (true, false) => HALF_FORMATS,
        (false, _) => FLOAT_FORMATS,
    }
}

fn conforms(case: &Case) {
    let cast = Cast::of(case);
    let subjects: Vec<_> =
        formats(&cast).iter().map(|&format| Subject::new(case, format)).collect();
    let lengths: Vec<usize> =
        if cast.in_half { (0..=50).collect() } else { (0..=14).chain([25]).collect() };
    for length in case.each(lengths) {
        subjects[length % subjects.len()].rounds(length, |vertex| vertex);
    }
    for (subject, length) in subjects.iter().zip(case.each(1001..)) {
        subject.rounds(length, |vertex| vertex);
    }

    if cast.has(Bug::DenormalMask) {
        case.describe("denormals in the last group of each worker");
        for _ in 0..6 {
            let inputs = case.random(F16, 24 + OVER_READ, E5M2.least()..E5M2.least_normal());
            let outputs = subjects[1].run(&inputs, |vertex| vertex);
            subjects[1].judge(|cast| cast.fault(E5M2, &inputs, &outputs));
        }
    }
    if cast.has(Bug::TruncatedDensity) {
        case.upstream_bug(Bug::TruncatedDensity.name(), subjects[0].is_truncated_normal());
    }
    if case.has("short") {
        case.upstream_bug("gf32sr-short", true);
    }

    case.describe("a large length");
    let subject = &subjects[0];
    let inputs = subject.normals(LARGE);
    let outputs = subject.run(&inputs, |vertex| vertex);
    let fault = cast.fault(subject.format, &inputs, &outputs);
    case.check(fault.is_none(), || fault.unwrap_or_default());
    if cast.is_stochastic() && !cast.races() {
        let tosses = tosses(&cast, subject.format, &inputs, &outputs);
        subject.judge(|cast| bias(cast, &tosses));
    }
    if cast.shaped {
        case.describe("stochastic rounding in FP_CTL, as PopLibs' own tests have it");
        let inputs = subject.normals(391);
        let outputs = subject.run(&inputs, |vertex| vertex.fp(FpControl::STOCHASTIC_ROUNDING));
        subject.judge(|cast| cast.fault(subject.format, &inputs, &outputs));
    }

    // No reference says what becomes of infinities and NaNs, but the engines must agree.
    case.describe("random bits");
    let mut bytes = vec![0; 2003 * cast.input.size()];
    case.rng().fill(&mut bytes);
    let input = case.succeed(Array::from_bytes(cast.input, 2003, bytes));
    let _ = subject.vertex(input, cast.noise_words()).prepare().run();
}

/// The places within a step that a half can take in 1-4-3.
const FRACTIONS: usize = 128;

/// For each such place, how many inputs were there and how many of them were rounded up.
fn tosses(cast: &Cast, format: Format, inputs: &[f64], outputs: &[f64]) -> [[f64; 2]; FRACTIONS] {
    let mut tosses = [[0.0; 2]; FRACTIONS];
    for (index, output) in outputs.iter().enumerate() {
        if let Origin::Rounded(input) = cast.origin(index, inputs, outputs) {
            let fraction = (input.abs() / format.step(input.abs())).fract();
            let [count, ups] = &mut tosses[(fraction * FRACTIONS as f64) as usize];
            *count += 1.0;
            *ups += f64::from(output.abs() > input.abs());
        }
    }
    tosses
}

/// Describes a part of a step from which inputs round up more or less often than they should.
fn bias(cast: &Cast, tosses: &[[f64; 2]; FRACTIONS]) -> Option<String> {
    // Shaped noise is itself rounded, and `grand` is only close to normal.
    let slack = if cast.shaped { 0.01 } else { 0.0 };
    let eighths =
        (0..8).map(|eighth| (eighth * FRACTIONS / 8).max(1)..(eighth + 1) * FRACTIONS / 8);
    eighths.chain(std::iter::once(1..FRACTIONS)).find_map(|part| {
        let (mut total, mut found, mut mean, mut variance) = (0.0, 0.0, 0.0, 0.0);
        for place in part.clone() {
            let chance = cast.chance_of_rounding_up(place as f64 / FRACTIONS as f64);
            let [count, ups] = tosses[place];
            (total, found, mean) = (total + count, found + ups, mean + count * chance);
            variance += count * chance * (1.0 - chance);
        }
        let is_fair = total > 0.0 && (found - mean).abs() <= 4.5 * variance.sqrt() + slack * total;
        (!is_fair).then(|| format!("{found} of {total} at {part:?} 128ths round up, not {mean:.0}"))
    })
}

fn on_older_cpus(case: &Case) {
    let subject = Subject::new(case, E4M3);
    let inputs = E4M3.samples(case, subject.cast.input, 5001 + OVER_READ);
    for level in case.each([CpuLevel::Baseline, CpuLevel::Avx2]) {
        let outputs = subject.run(&inputs, |vertex| vertex.limited_to(level));
        let fault = subject.cast.fault(E4M3, &inputs, &outputs);
        case.check(fault.is_none(), || fault.unwrap_or_default());
    }
}

/// Against ideal rounding, with no model of the kernel in between.
fn all_halves(case: &Case) {
    let finite = (0..=u16::MAX).map(f16::from_bits).filter(|half| half.is_finite());
    let inputs = values(&finite.collect::<Vec<_>>().into());
    for (format, count) in case.each([(E5M2, 0), (E4M3, 40)]) {
        let outputs = Subject::new(case, format)
            .run(&[&inputs[..], &[0.0; OVER_READ]].concat(), |vertex| vertex);
        let ideal = |input: f64| {
            let step = format.step(input.abs());
            ((input / step).round_ties_even() * step).clamp(-format.largest(), format.largest())
        };
        let differing: Vec<_> = inputs
            .iter()
            .zip(outputs)
            .filter(|(input, output)| ideal(**input) != *output)
            .collect();
        // Scaling makes these denormal halves, so they are rounded twice.
        let all_subnormal = differing.iter().all(|(input, _)| input.abs() < format.least_normal());
        case.check(differing.len() == count && all_subnormal, || {
            format!("these differ: {differing:?}")
        });
    }
}

/// The examples of docs/poplibs.md, for 1-4-3.
fn examples(case: &Case) {
    let (input, expected) = match case.argument(3) {
        "RZ" => (0.0, [1.0 / 512.0; 4]),
        "RA" => (1.1, [1.0, 1.0, 1.125, 1.125]),
        "RU" => (1.1, [144.0; 4]),
        "RD" => (-1.1, [-144.0; 4]),
        _ => (1.1, [1.125; 4]),
    };
    let outputs = Subject::new(case, E4M3).run(&[input; 4 + OVER_READ], |vertex| vertex);
    case.check(outputs == expected, || format!("{input} gives {outputs:?}, not {expected:?}"));
}

fn retries_for_ever(case: &Case) {
    let subject = Subject::new(case, E4M3);
    let out_of_reach = subject.cast.words_of([[0.0, 1.0], [0.5, 0.25], [7.0, 8.0]]);
    let input = array(subject.cast.input, &[1.1; 8]);
    let stop = subject.vertex(input, out_of_reach).prepare().run_for(100_000).stop;
    case.check(stop == Stop::Budget, || format!("it stopped with {stop:?}"));
    case.upstream_bug("sr-retries", true);
}
