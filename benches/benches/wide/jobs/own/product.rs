//! A tiled matrix product, whose loops are short.

use crate::job::Agreement::Within;
use crate::job::{Job, Size};
use crate::jobs::{Real, normals, typed};
use ipujit::WORKERS;
use ipujit::machine::{FpControl, VertexKind};
use ipujit_benches::native::Aligned;
use ipujit_benches::native::matrices::{Weights, add_product};
use ipujit_poplibs::{Case, Launchable, State, array};

const INTERLEAVED: u32 = 0x8_0000;
const PANEL: usize = 16;

/// Each worker has twelve rows. A tile of weights takes `DEPTH` inputs. The native loop sums in
/// floats and rounds once, so it has no use for stochastic rounding.
pub fn tiled<'a, T: Real, const DEPTH: usize>(
    case: &'a Case,
    size: Size,
    control: FpControl,
) -> Job<'a> {
    let [share, depth, columns] = size.pick([3, DEPTH, PANEL], [12, 128, 128]);
    let (rows, steps) = (WORKERS * share, depth / DEPTH);
    let scaled = normals(case, depth * columns).into_iter().map(|x| x / (depth as f64).sqrt());
    let [a, w, c] = [normals(case, rows * depth), scaled.collect(), normals(case, rows * columns)];
    let mut hand = case.by_hand(VertexKind::Supervisor);
    let [a_address, w_address] = [&a, &w].map(|numbers| hand.input(array(T::TYPE, numbers)));
    let c_address = hand.skip_to(INTERLEAVED).in_out("out", array(T::TYPE, &c));
    let state = State::new().words(&[a_address, c_address, w_address]);
    let run = hand.fp(control).run(state.add(4, &[steps, columns / PANEL, share]));

    let offsets = (0..steps).map(|step| step * rows).collect();
    let weights = Weights::<DEPTH>::new(offsets, columns, |step, input, column| {
        let tile = column / PANEL * steps + step;
        ipujit_poplibs::round(T::TYPE, w[(tile * PANEL + column % PANEL) * DEPTH + input])
    });
    let (a, mut room) = (typed::<T>(&a), Aligned::zeros(a.len()));
    // The tile rounds its partial sums after each tile of weights.
    Job::new(case, run, "out", Within(4.0 * T::CLOSE), move |c| {
        add_product(c, &a, &weights, &mut room)
    })
}
