//! For how long two streams stay in different memory banks.

use super::Routine;
use ipujit_isa::memory_map::{INTERLEAVED, banks_around, same_bank};
use ipujit_simd::streams::Stream;

/// Within a pair of interleaved banks, the banks of any stream repeat after this many rounds.
const PERIOD: i64 = 16;

impl Routine {
    /// How many rounds, up to `wanted`, leave every pair apart for one round more.
    ///
    /// The other bounds must allow `wanted` rounds, so that the addresses are in tile memory.
    #[inline]
    pub(super) fn rounds_apart(&self, inputs: &[u64], wanted: i64) -> i64 {
        let mut rounds = wanted;
        for pair in &self.apart {
            let streams = pair.map(|ramp| Stream {
                start: i64::from(ramp.start.get(inputs) as u32),
                step: i64::from(ramp.step.get(inputs) as i32),
            });
            if !are_plainly_apart(streams, rounds) {
                rounds = first_conflict(streams, rounds).map_or(rounds, |round| (round - 1).max(0));
            }
        }
        rounds
    }
}

/// A quick test for the usual ways of being apart in rounds `0..=last`: in banks of their own, or
/// in step and an odd number of pairs apart in interleaved memory, as a loop that works in place is.
#[inline(always)]
fn are_plainly_apart([a, b]: [Stream; 2], last: i64) -> bool {
    let ([a_low, a_end], [b_low, b_end]) = (a.hull(1, [0, last]), b.hull(1, [0, last]));
    let (lower_end, higher_low) = if a_low < b_low { (a_end, b_low) } else { (b_end, a_low) };
    lower_end <= banks_around(higher_low as u32).start.into()
        || a_low.min(b_low) >= INTERLEAVED.into()
            && (a.start - b.start) & 15 == 8
            && (a.step - b.step) & 15 == 0
}

/// The first of rounds `0..=last` in which both are in one bank. It takes a stretch at a time in
/// which neither moves on to other banks.
#[inline(never)]
fn first_conflict(streams: [Stream; 2], last: i64) -> Option<i64> {
    let addresses = |round: i64| streams.map(|stream| stream.address(round as usize) as u32);
    let mut first = 0;
    while first <= last {
        let [a, b] = addresses(first);
        let stretch = rounds_within(a, streams[0].step).min(rounds_within(b, streams[1].step));
        if banks_around(a) == banks_around(b) {
            let mut rounds = first..(first + stretch.min(PERIOD)).min(last + 1);
            let conflicts = |&round: &i64| matches!(addresses(round), [a, b] if same_bank(a, b));
            if let Some(round) = rounds.find(conflicts) {
                return Some(round);
            }
        }
        first = first.saturating_add(stretch);
    }
    None
}

/// For how many rounds, this one included, a stream stays among the banks around its address.
fn rounds_within(address: u32, step: i64) -> i64 {
    let banks = banks_around(address);
    let room =
        if step < 0 { address - banks.start } else { (banks.end - 1).saturating_sub(address) };
    i64::from(room).checked_div(step.abs()).map_or(i64::MAX, |steps| steps + 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use ipujit_isa::memory_map::{BANK, BASE, END};

    #[test]
    fn both_tests_agree_with_trying_each_round() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut late, mut plain) = (0, 0);
        for _ in 0..20_000 {
            let edge = i64::from(INTERLEAVED) + i64::from(BANK) * rng.i64(-3..4);
            let step = [0, 2, 4, 8, 8, 16, 24, 48, 2000][rng.usize(..9)] * [1, -1][rng.usize(..2)];
            let streams = [(); 2].map(|()| {
                let reach = [8, 200, 3000][rng.usize(..3)];
                let start = edge + [2, 8][rng.usize(..2)] * rng.i64(-reach..reach);
                Stream { start, step: if rng.bool() { step } else { 2 * rng.i64(-20..20) } }
            });
            let last = rng.i64(0..60);
            let at = |round: i64| streams.map(|stream| stream.address(round as usize) as u32);
            assert!(at(last).iter().all(|address| (BASE..END).contains(address)));
            let expected = (0..=last).find(|&round| same_bank(at(round)[0], at(round)[1]));
            assert_eq!(first_conflict(streams, last), expected, "{:x?}", [at(0), at(1)]);
            assert!(!are_plainly_apart(streams, last) || expected.is_none(), "{:x?}", at(0));
            late += usize::from(expected > Some(PERIOD));
            plain += usize::from(are_plainly_apart(streams, last));
        }
        assert!(late > 200 && plain > 2000, "{late} conflict late, and {plain} are plainly apart");
    }
}
