//! poplin's convolutions, outer products and sums.

use crate::harness::Library::Poplin;
use crate::harness::{Case, Family};
use ipujit::machine::VertexKind::{MultiVertex, Supervisor, Vertex};
use ipujit_poplibs::convolution::Convolution;
use ipujit_poplibs::rig::{Rig, rounds};
use ipujit_poplibs::{amp, mac};

pub fn families() -> Vec<Family> {
    let family =
        |name, class, kind, prepare| Family::new(Poplin, name, &[class], rounds(kind, prepare));
    vec![
        family("amp_1x1", "ConvPartial1x1Out", Supervisor, amp::one_by_one),
        family("amp_nx1", "ConvPartialnx1", Supervisor, amp::n_by_one),
        family("slic", "ConvPartial1xNSLIC", Supervisor, amp::slic),
        family("horizontal", "ConvPartialHorizontalMac", Supervisor, mac::horizontal),
        family("horizontal_1x1", "ConvPartialHorizontalMac1x1", Supervisor, mac::horizontal),
        family("vertical", "ConvPartialVerticalMac", Supervisor, mac::vertical),
        family("outer_product", "OuterProduct", Vertex, mac::outer_product),
        family("reduce_add", "ReduceAdd", MultiVertex, mac::reduce_add),
        Family::new(Poplin, "amp_1x1_cycles", &["ConvPartial1x1Out"], cycles)
            .only(|name| name.arguments == ["half", "half", "true", "false", "16", "4", "false"]),
        Family::helpers(Poplin, &["ConvPartial1x4SLIC"]),
    ]
}

/// The cycles of an N x 16 by 16 x 16 product of halves, against those that an IPU took in the
/// notebook "IPU Peak Flops" of graphcore-research/tessellate-ipu.
fn cycles(case: &Case) {
    const MEASURED: [(usize, u64); 4] = [(16, 402), (48, 524), (64, 584), (2048, 8525)];
    /// Four bundles for each row of a worker's share, and six cycles for each bundle.
    const PER_ROW: u64 = 24;
    /// An IPU's figure also holds the launch, and the stalls of its supervisor.
    const UNCOUNTED: std::ops::RangeInclusive<u64> = 20..=35;
    /// It is more if no worker ends early, since the supervisor then has no slot until all have.
    const FIXED: std::ops::RangeInclusive<u64> = 297..=305;
    for (rows, measured) in case.each(MEASURED) {
        let mut rig = Rig::new(case, Supervisor, true);
        let mut conv = Convolution::new(&mut rig);
        (conv.groups, conv.in_groups, conv.out_groups, conv.rows, conv.in_stride) = (1, 1, 1, 1, 1);
        (conv.in_chans, conv.out_chans) = (16, 16);
        conv.shares = std::array::from_fn(|worker| (rows + worker) / 6);
        let state = amp::one_by_one_state(&mut rig, &conv);
        let cycles = rig.run(state);
        let fixed = cycles - PER_ROW * rows.div_ceil(6) as u64;
        let agrees = FIXED.contains(&fixed) && UNCOUNTED.contains(&(measured - cycles));
        case.check(agrees, || format!("it took {cycles} cycles"));
    }
}
