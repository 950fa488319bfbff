//! The steps of CTC beam search that are written in assembly.

use crate::harness::Library::Popnn;
use crate::harness::Tolerance::Exact;
use crate::harness::{ByClass, Case, Family};
use ipujit::ElementType::{F32, U32};

/// The fields of a candidate, after a prefix.
const PARTS: [&str; 5] = ["Parent", "Addend", "BeamProbNonBlank", "BeamProbBlank", "BeamProbTotal"];
/// The addends of a candidate that adds no symbol, and of one that has been merged away.
const VOID: f64 = u32::MAX as f64;
const INVALID: f64 = VOID - 1.0;
const LOG_OF_ZERO: f64 = -65504.0;

pub fn families() -> Vec<Family> {
    vec![
        Family::new(Popnn, "ctc_rank", &["CTCRankCandidates"], rank),
        Family::new(Popnn, "ctc_reduce", &["CTCReduceCandidates"], reduce),
        Family::new(Popnn, "ctc_update", &["CTCUpdate"], update),
    ]
}

/// A list for each of [`PARTS`]. The totals have ties.
fn candidates(case: &Case, count: usize) -> [Vec<f64>; 5] {
    let whole = |top: usize| case.random(U32, count, 0.0..top as f64);
    let logs = || case.random(F32, count, -50.0..-1.0);
    [
        whole(count),
        whole(30),
        logs(),
        logs(),
        whole(count).iter().map(|whole| -1.0 - whole / 8.0).collect(),
    ]
}

fn vertex<'a>(case: &'a Case, candidates: &[Vec<f64>; 5]) -> ByClass<'a> {
    let give = |vertex: ByClass<'a>, (part, list): (&&str, &Vec<f64>)| {
        vertex.input(&format!("candidate{part}"), list)
    };
    PARTS.iter().zip(candidates).fold(case.vertex(), give)
}

fn rank(case: &Case) {
    for count in case.lengths(1000) {
        let (candidates, width) = (candidates(case, count), count.div_ceil(2));
        let (ranked, complete) = (count / 5..count - count / 7, count == 9);
        let vertex = PARTS.iter().fold(vertex(case, &candidates), |vertex, part| {
            vertex.shape(&format!("rankedCandidate{part}"), width)
        });
        let vertex = vertex
            .set("totalCandidates", count)
            .set("complete", u32::from(complete))
            .set("beamwidth", width);
        let run = vertex
            .set("firstCandidateToRank", ranked.start)
            .set("lastCandidateToRank", ranked.end)
            .run();

        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by(|&a, &b| candidates[4][b].total_cmp(&candidates[4][a]));
        for (part, list) in PARTS.iter().zip(&candidates) {
            let ours = |index: &usize| {
                if ranked.contains(index) && !complete { list[*index] } else { 0.0 }
            };
            run.expect(
                &format!("rankedCandidate{part}"),
                &order[..width].iter().map(ours).collect::<Vec<_>>(),
                Exact,
            );
        }
    }
}

/// Adds up the results of several ranking vertices, of which only one is not zero.
fn reduce(case: &Case) {
    for count in case.lengths(20_000) {
        let (mut candidates, chosen) = (candidates(case, count), case.rng().usize(..count));
        for list in &mut candidates {
            list.iter_mut()
                .enumerate()
                .filter(|(index, _)| *index != chosen)
                .for_each(|(_, other)| *other = 0.0);
        }
        let run = vertex(case, &candidates).set("totalCandidates", count).run();
        for (part, list) in PARTS.iter().zip(&candidates) {
            run.expect(&format!("reducedCandidate{part}"), &[list.iter().sum()], Exact);
        }
    }
}

fn update(case: &Case) {
    let steps = 3;
    for width in case.lengths(4000) {
        let (mut candidates, step, mut rng) =
            (candidates(case, width), 1 + width % steps, case.rng());
        for addend in &mut candidates[1] {
            *addend = [VOID, INVALID, *addend, *addend][rng.usize(..4)];
        }
        let [mut addends, mut parents, mut lengths] =
            [steps + 1, steps + 1, 2].map(|rows| case.random(U32, rows * width, 0.0..99.0));
        let probabilities = ["beamProbNonBlank", "beamProbBlank", "beamProbTotal"];
        let vertex = probabilities.iter().fold(vertex(case, &candidates), |vertex, field| {
            vertex.input(field, &vec![1.0; width])
        });
        let vertex = vertex
            .input("beamAddend", &addends)
            .input("beamParent", &parents)
            .input("beamLength", &lengths);
        let vertex = vertex
            .set("currentTimestep", step)
            .set("dataLength", steps)
            .set("complete", 0)
            .set("beamwidth", width);
        let run = vertex.run();

        // The lengths of this step and the last take turns in two rows.
        let (now, before) = (step * width, (step - 1) * width);
        for (beam, (&parent, &addend)) in candidates[0].iter().zip(&candidates[1]).enumerate() {
            let (parent, grows) = (before + parent as usize, addend != VOID);
            addends[now + beam] = if grows { addend } else { addends[parent] };
            parents[now + beam] = if grows { parent as f64 } else { parents[parent] };
            lengths[(now + beam) % (2 * width)] = lengths[parent % (2 * width)] + f64::from(grows);
        }
        run.expect("beamAddend", &addends, Exact);
        run.expect("beamParent", &parents, Exact);
        run.expect("beamLength", &lengths, Exact);
        run.expect("lastBeamOutputs", &addends[now..][..width], Exact);
        run.expect("complete", &[f64::from(step == steps)], Exact);
        for (field, list) in probabilities.iter().zip(&candidates[2..]) {
            let kept = list
                .iter()
                .zip(&candidates[1])
                .map(|(&log, &addend)| if addend == INVALID { LOG_OF_ZERO } else { log });
            run.expect(field, &kept.collect::<Vec<_>>(), Exact);
        }
    }
}
