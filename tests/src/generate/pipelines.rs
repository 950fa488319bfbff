//! Software pipelines of AMP and SLIC instructions, most of which are matrix products.

use super::instruction::Line;
use super::repeat;
use crate::case::interesting_word;
use fastrand::Rng;
use ipujit_isa::memory_map::{END, INTERLEAVED};

/// Where the supervisor copies a table of numbers to, for the inputs and the partial sums.
const INPUTS: u32 = 0x7_0000;
const PARTIALS: u32 = 0xA_0000;
const RESULTS: u32 = 0xC_0000;
const TABLE_WORDS: usize = 256;

/// A mnemonic's start, and the bytes that one instruction takes of inputs and of partial sums, and
/// gives of results.
const FORMS: [(&str, [i32; 3]); 7] = [
    ("f16v4siso", [8, 8, 8]),
    ("f16v4siho", [8, 8, 4]),
    ("f16v4hiho", [8, 4, 4]),
    ("f16v4hihov4", [8, 8, 8]),
    ("f32siso", [4, 8, 8]),
    ("f32sisov2", [4, 8, 8]),
    ("f8v8hihov4", [8, 8, 8]),
];

/// The accesses to the inputs, the partial sums or the results.
#[derive(Clone, Copy)]
struct Stream {
    bytes: i32,
    /// The step of the first access, and the one after the last if the loop has no iterations.
    first: i32,
    end: i32,
    /// The steps from one access to the next.
    period: i32,
}

#[derive(Clone)]
struct Pipeline {
    mnemonic: String,
    sizes: [i32; 3],
    engines: i32,
    /// The steps in a row, and the phase of the first.
    row: i32,
    first_phase: i32,
    streams: [Stream; 3],
    /// If its accesses are paced, by how many steps a store follows its result.
    store_lag: Option<i32>,
    /// Whether an operand that has not been loaded is zero, or stale.
    drains_zeros: bool,
    has_partials: bool,
    /// Whether float results are narrowed by another instruction.
    narrows: bool,
}

impl Pipeline {
    fn is_due(&self, stream: usize, step: i32) -> bool {
        let Stream { first, end, period, .. } = self.streams[stream];
        (first..end).contains(&step) && step % period == 0 && (stream != 1 || self.has_partials)
    }

    fn ends_row(&self, stream: usize, step: i32) -> bool {
        (step + self.streams[stream].period) % self.row == 0
    }

    fn instruction(&self, step: i32) -> String {
        let operand = |stream: usize, first: i32| {
            let Stream { first: start, end, .. } = self.streams[stream];
            let is_zero = stream == 1 && !self.has_partials
                || self.drains_zeros && !(start..end).contains(&step);
            register(if is_zero { 14 } else { first }, self.sizes[stream])
        };
        let flags = (self.engines - 1) << 4 | (self.first_phase + step % self.row);
        let result = register(self.result_register(step), self.sizes[2]);
        format!("{} {result}, {}, {}, {flags}", self.mnemonic, operand(0, 0), operand(1, 2))
    }

    fn result_register(&self, step: i32) -> i32 {
        if self.store_lag == Some(2) { 4 + step.rem_euclid(2) * 2 } else { 4 }
    }

    /// One step, with an instruction for each access. `$m3` to `$m5` have the strides that end rows.
    fn plain_step(&self, step: i32) -> Vec<Line> {
        let access = |stream: usize| {
            let (bytes, verb) = (self.streams[stream].bytes, ["ld", "ld", "st"][stream]);
            let stride =
                if self.ends_row(stream, step) { format!("$m{}", 3 + stream) } else { "1".into() };
            let data = register(2 * stream as i32, bytes);
            let text = format!("{verb}{}step {data}, $mzero, $m{stream}+=, {stride}", 8 * bytes);
            self.is_due(stream, step).then(|| Line::main(text))
        };
        let aux = |text: String| Line { main: None, aux: Some(text) };
        let narrowing =
            (self.narrows && self.is_due(2, step)).then(|| aux("f32v2tof16 $a4, $a4:5".into()));
        let lines = [access(0), access(1), Some(aux(self.instruction(step))), narrowing, access(2)];
        lines.into_iter().flatten().collect()
    }

    /// One step as one bundle, which loads for the next. `$m3` has the strides that end rows.
    fn paced_step(&self, step: i32, lag: i32) -> Line {
        let times = [step + 1, step + 1, step - lag];
        let is_due = [0, 1, 2].map(|stream| self.is_due(stream, times[stream]));
        // A pointer that is not due stays where it is, by the third field.
        let [inputs, partials, results] = [0, 1, 2].map(|stream| match is_due[stream] {
            true if self.ends_row(stream, times[stream]) => [1, 2, 2][stream],
            true => 0,
            false => 3,
        });
        let stored = register(self.result_register(step - lag), 8);
        let main = match is_due {
            [_, true, true] => format!(
                "ld2xst64pace $a0:3, {stored}, $m8:9+=, $m3, {}",
                inputs | partials << 2 | results << 4
            ),
            [true, false, true] => {
                format!("ldst64pace $a0:1, {stored}, $m8:9+=, $m3, {}", inputs | results << 2)
            }
            [false, false, true] => format!("st64pace {stored}, $m8:9+=, $m3, {results}"),
            _ => format!("ld2x64pace $a0:1, $a2:3, $m8:9+=, $m3, {}", inputs | partials << 2),
        };
        Line { main: Some(main), aux: (step >= 0).then(|| self.instruction(step)) }
    }

    fn steps(&self, steps: std::ops::Range<i32>) -> Vec<Line> {
        let lines = |step| match self.store_lag {
            Some(lag) => vec![self.paced_step(step, lag)],
            None => self.plain_step(step),
        };
        steps.flat_map(lines).collect()
    }
}

fn register(first: i32, bytes: i32) -> String {
    if bytes == 8 { format!("$a{first}:{}", first + 1) } else { format!("$a{first}") }
}

/// Words of ordinary numbers, of which one in `rarity` is an edge case.
fn numbers(rng: &mut Rng, count: usize, are_floats: bool, rarity: u32) -> String {
    let mut word = || match rng.u32(..rarity) {
        0 => interesting_word(rng),
        // These are the least floats for which the host's own arithmetic is trusted.
        1 if are_floats => {
            rng.u32(..) & 0x807F_FFFF | [23, 24, 63, 64, 75, 76][rng.usize(..6)] << 23
        }
        _ if rng.u8(..8) == 0 => rng.u32(..) & 0x8000_0000,
        _ if are_floats => (rng.f32() * 4.0 - 2.0).to_bits(),
        _ => rng.u32(..) & 0xBFFF_BFFF,
    };
    (0..count).map(|_| format!("{:#x}", word())).collect::<Vec<_>>().join(", ")
}

/// A supervisor that loads the weights, and workers that each take a few runs of rows through them.
pub fn pipeline_case(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let (form, sizes) = FORMS[rng.usize(..4 * FORMS.len() - 3) / 4];
    let (is_amp, is_float) = (rng.u8(..3) != 0, sizes[0] == 4);
    let engines = [1, 2, 3, 4, 4, 4, 4][rng.usize(..7)];
    let steps_per_move = if is_float { 2 } else { 1 };
    let row = if is_amp { engines * steps_per_move } else { steps_per_move };
    let first_phase = if is_amp { 0 } else { steps_per_move * rng.i32(0..4) };
    let period = if form == "f32siso" { 2 } else { 1 };

    // Inputs follow their partial sums, and results follow both.
    let (inputs, results) = if is_amp { (row, 2 * row) } else { (0, engines * row) };
    let store_lag = (sizes == [8; 3] && rng.bool()).then_some(2 - results % 2);
    let narrows = form.ends_with("siso") && store_lag.is_none() && rng.u8(..4) == 0;
    let before_loop = results + store_lag.unwrap_or(0) + rng.i32(0..row);
    let rows = (before_loop + 1) / row + 1;
    let unrolled = if store_lag == Some(2) && row % 2 == 1 { 2 } else { [1, 1, 2][rng.usize(..3)] };
    let taps = if is_amp { 0 } else { (engines - 1) * row };
    let mut past_the_end = || if rng.u8(..4) == 0 { rng.i32(1..=row) } else { 0 };
    let streams = [
        Stream {
            bytes: sizes[0],
            first: inputs,
            end: inputs + rows * row + taps + past_the_end(),
            period: 1,
        },
        Stream { bytes: sizes[1], first: 0, end: rows * row + past_the_end(), period },
        Stream {
            bytes: if narrows { 4 } else { sizes[2] },
            first: results,
            end: results + rows * row,
            period,
        },
    ];
    let pipeline = Pipeline {
        mnemonic: form.to_owned() + if is_amp { "amp" } else { "slic" },
        sizes,
        engines,
        row,
        first_phase,
        streams,
        store_lag,
        drains_zeros: rng.bool(),
        has_partials: rng.u8(..5) != 0,
        narrows,
    };

    let straight = |steps| pipeline.steps(steps).iter().map(Line::text).collect::<String>();
    let mut code = String::new();
    if store_lag.is_some() {
        code += "tapack $m8:9, $m0, $m1, $m2\n";
    }
    let mut first_step = if store_lag.is_some() { -1 } else { 0 };
    if rng.u8(..8) == 0 {
        // A store that changes nothing, if it is in place.
        code += &format!("ld32 $a6, $m1, $mzero, 0\nst32 $a6, $m{}, $mzero, 0\n", rng.u8(1..3));
    } else if !pipeline.has_partials && is_amp && rng.bool() {
        // The first row starts from the accumulators, which may not have been cleared.
        code += &format!(
            "setzi $a0, {}\nuput $FP_CLR, $a0\n",
            ["CSR_W_FP_CLR__ZAACC__MASK << CSR_W_FP_CLR__ZAACC__SHIFT", "0"][rng.usize(..4) / 3]
        );
        first_step += row;
    }
    code += &straight(first_step..before_loop);
    code += "brneg $m6, 4f\n";
    let endless =
        Pipeline { streams: streams.map(|it| Stream { end: i32::MAX, ..it }), ..pipeline.clone() };
    code += &repeat("$m6", &endless.steps(before_loop..before_loop + unrolled * row));
    let end = streams[2].end + store_lag.unwrap_or(0);
    let last = if rng.u8(..8) == 0 { rng.i32(before_loop..end) } else { end };
    code += &straight(before_loop..last);

    let runs = rng.u32(1..4);
    let table: String = (0..runs).map(|_| run(rng, &pipeline, rows, unrolled)).collect();
    let launch = if rng.bool() { "runall $m1, $m0, 0" } else { "run $m1, $mzero, 0" };
    let weights: String = (0..64).map(|word| format!("ld64putcs {word}\n")).collect();
    let [weight_rarity, rarity] =
        [[100, 100_000, 100_000, 100_000], [6, 60, 600, 100_000]].map(|it| it[rng.usize(..4)]);
    let has_float_partials = form.contains("si");
    format!(
        "{settings}\n#include \"poplar/TileConstants.hpp\"\n\
         .section .data\n.align 8\nweights: .int {weight_numbers}\n\
         inputs: .int {input_numbers}\npartials: .int {partial_numbers}\nstate:\n{table}\
         .section .text\n.supervisor\n.align 8\n.globl main\nmain:\n\
         setzi $m1, weights\nput $CCCSLOAD, $m1\n{weights}\
         setzi $m1, inputs\nsetzi $m2, {INPUTS}\nsetzi $m3, {PARTIALS}\nsetzi $m4, 2047\n\
         1:\nand $m5, $m4, {last_word}\nld32 $m6, $m1, $mzero, $m5\nst32step $m6, $mzero, $m2+=, 1\n\
         add $m5, $m5, {TABLE_WORDS}\nld32 $m6, $m1, $mzero, $m5\nst32step $m6, $mzero, $m3+=, 1\nbrnzdec $m4, 1b\n\
         setzi $m1, worker\n{launch}\nsync TEXCH_SYNCZONE_LOCAL\nbr $lr\n\
         .worker\n.align 8\nworker:\nsetzi $m7, {last_run}\nsetzi $m10, state\n\
         2:\nget $m11, $WSR\nand $m11, $m11, 7\n{pointers}{parameters}{code}\
         4:\nbrnzdec $m7, 2b\nexitz $mzero\n",
        settings = settings(rng, form),
        weight_numbers = numbers(rng, 128, is_float, weight_rarity),
        input_numbers = numbers(rng, TABLE_WORDS, is_float, rarity),
        partial_numbers = numbers(rng, TABLE_WORDS, has_float_partials, rarity),
        last_word = TABLE_WORDS - 1,
        last_run = runs - 1,
        pointers = [0, 1, 2].map(pointer).concat(),
        parameters = [3, 4, 5, 6].map(|m| format!("ld32step $m{m}, $mzero, $m10+=, 1\n")).concat(),
    )
}

/// Loads a stream's address, and adds the shares of the workers before this one.
fn pointer(stream: usize) -> String {
    format!(
        "ld32step $m3, $mzero, $m10+=, 1\nmul $m3, $m3, $m11\n\
         ld32step $m{stream}, $mzero, $m10+=, 1\nadd $m{stream}, $m{stream}, $m3\n"
    )
}

fn settings(rng: &mut Rng, form: &str) -> String {
    let mut flags = Vec::new();
    for (flag, odds) in [("nanoo", 4), ("esr", 3), ("inv", 40), ("oflo", 40)] {
        flags.extend((rng.u8(..odds) == 0).then_some(flag));
    }
    // Filling the arrays takes most of this budget, so it may end in a pipeline.
    let budget = if rng.u8(..4) == 0 { rng.u32(4_900..6_000) } else { 200_000 };
    let arch = if form.starts_with("f8") || rng.u8(..4) == 0 { "ipu21" } else { "ipu2" };
    let (seed, banks) = (rng.u32(..), u8::from(rng.u8(..8) != 0));
    format!(
        "// run: seed={seed} budget={budget} workers=0 arch={arch} banks={banks} fp={}",
        flags.join(",")
    )
}

/// The table's entry for one run: each stream's share and address, its stride, and the loop's count.
fn run(rng: &mut Rng, pipeline: &Pipeline, rows: i32, unrolled: i32) -> String {
    let iterations =
        [rng.i32(-1..3), rng.i32(1..12), rng.i32(1..12), rng.i32(12..80)][rng.usize(..4)];
    let lengths = pipeline.streams.map(|stream| pipeline.row / stream.period);
    let mut gap = |length: i32| [0, 0, 0, 0, 2, 80, -2 * length, -2][rng.usize(..30) / 4];
    let mut gaps = lengths.map(&mut gap);
    let is_in_place = pipeline.streams[1].bytes == pipeline.streams[2].bytes && rng.bool();
    if pipeline.store_lag.is_some() || is_in_place && rng.u8(..8) != 0 {
        gaps[2] = gaps[1];
    }
    let steps = [0, 1, 2].map(|it| (lengths[it] + gaps[it]) * pipeline.streams[it].bytes);
    let count = rows + iterations * unrolled;
    let shares = steps.map(|step| (step * count).clamp(-0x1800, 0x1800));
    let mut starts = [INPUTS, PARTIALS, if is_in_place { PARTIALS } else { RESULTS }];
    for (start, step) in starts.iter_mut().zip(steps) {
        *start += if step < 0 { 0x1F00 } else { 0 };
    }
    // A run may meet another stream, its bank, or the edge of memory.
    if rng.u8(..4) == 0 {
        let (stream, other) = (rng.usize(..3), starts[rng.usize(..3)]);
        let travel = steps[stream] * count;
        let place = match rng.u8(..6) {
            0 => END.wrapping_add_signed(-travel),
            1 => INTERLEAVED,
            2 => (other & !0x7FFF).wrapping_add_signed(-travel),
            3 => other.wrapping_add_signed(-travel),
            _ => other,
        };
        starts[stream] = place.wrapping_add_signed(rng.i32(-8..8) * [4, 8, 8, 8][rng.usize(..4)]);
    }
    let mut strides = gaps.map(|gap| gap + 1);
    if pipeline.store_lag.is_some() {
        strides[0] =
            strides[0] & 0x3FF | (strides[1] & 0x3FF) << 10 | i32::from(rng.u8(..12) == 0) << 20;
    }
    let streams = [0, 1, 2].map(|it| format!("{}, {:#x}, ", shares[it], starts[it])).concat();
    format!(".int {streams}{}, {}, {}, {iterations}\n", strides[0], strides[1], strides[2])
}
