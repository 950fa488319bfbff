//! Vector loops of minima, maxima and clamps, on the data and bounds that make their order matter.

use fastrand::Rng;
use ipujit::Stop;
use ipujit::machine::CpuLevel;
use ipujit_tests::case::{self, DATA, interesting_word};
use libtest_mimic::{Failed, Trial};

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::test("extremes/a signalling NaN restarts a running extreme", running_extremes),
        Trial::test("extremes/bounds that cross or are zeros", odd_bounds),
    ]
}

/// Runs a loop over some words in both engines, and checks that it used vectors.
fn verify(setup: &str, body: &str, iterations: usize, words: &[u32]) -> Result<(), Failed> {
    let (start, end) = (DATA.start, DATA.end);
    let source = format!(
        "// run: eager=1\nmain:\nsetzi $m0, {start}\nsetzi $m1, {end}\nsetzi $m2, {iterations}\n\
         {setup}\n1:\n{body}\nbrnzdec $m2, 1b\nexitz $mzero\n"
    );
    for cpu in CpuLevel::ALL {
        let mut tile = case::launch(&source, cpu).map_err(|failure| format!("{failure:?}"))?;
        tile.write(start, bytemuck::cast_slice(words))?;
        let stop = tile.verify(100_000).map_err(|mismatch| format!("{mismatch}\n{source}"))?;
        if stop != Stop::Exit(true) || tile.activity().vector_iterations == 0 {
            return Err(format!("{stop:?}, or no vectors were used, in\n{source}").into());
        }
    }
    Ok(())
}

fn running_extremes() -> Result<(), Failed> {
    // As floats and as halves, these make any NaN quiet, and are signalling.
    const QUIET: u32 = 0x0240_0200;
    const SIGNALLING: [u32; 2] = [0x7FA0_7D00, 0x7C01_0000];
    let mut rng = Rng::with_seed(1);
    for op in ["f32v2min", "f32v2max", "f16v4min", "f16v4max"] {
        let take = format!("ld64step $a0:1, $mzero, $m0+=, 1\n{op} $a6:7, $a6:7, $a0:1\n");
        let sometimes = format!(
            "ld64step $a0:1, $mzero, $m0+=, 1\natom $m3, $a0\nand $m3, $m3, 1\nbrz $m3, 2f\n\
             {op} $a6:7, $a0:1, $a6:7\n2:"
        );
        for body in [take.clone(), take.repeat(3), sometimes] {
            for signals in 0..4 {
                let iterations = rng.usize(200..1200);
                let mut words: Vec<_> =
                    (0..6 * iterations).map(|_| interesting_word(&mut rng) | QUIET).collect();
                for _ in 0..signals {
                    words[rng.usize(..2 * iterations)] = SIGNALLING[rng.usize(..2)] | 1;
                }
                verify("", &body, iterations, &words)?;
            }
        }
    }
    Ok(())
}

fn odd_bounds() -> Result<(), Failed> {
    let mut rng = Rng::with_seed(2);
    let zeros = [0, 0x8000, 0x8000_0000].into_iter().cycle().take(30);
    let words: Vec<_> = zeros.chain((0..500).map(|_| interesting_word(&mut rng))).collect();
    // -1.875, -0, +0 and 1.875 as halves, and -1, -0, +0 and 1 as the upper halves of floats.
    let bounds = [0xBF80u32, 0x8000, 0, 0x3F80];
    for (low, high) in bounds.into_iter().flat_map(|low| bounds.map(|high| (low, high))) {
        let halves = (format!("ldconst $a4, {}", low | high << 16), "f16v4clamp", "$a4");
        let floats = format!("ldconst $a4, {}\nldconst $a5, {}", low << 16, high << 16);
        for (setup, op, operand) in [halves, (floats, "f32v2clamp", "$a4:5")] {
            let body = format!(
                "ld64step $a0:1, $mzero, $m0+=, 1\n{op} $a0:1, $a0:1, {operand}\n\
                 st64step $a0:1, $mzero, $m1+=, 1"
            );
            verify(&setup, &body, 250, &words)?;
        }
    }
    Ok(())
}
