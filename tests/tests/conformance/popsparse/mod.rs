//! popsparse's products of a sparse matrix R and a dense one, and their gradients.

mod embedding;

use crate::harness::Library::Popsparse;
use crate::harness::{Family, State};
use ipujit::machine::VertexKind::{MultiVertex, Supervisor};
use ipujit_poplibs::rig::{Rig, rounds};
use ipujit_poplibs::sparse::{blocks, elements, rearrange};

pub fn families() -> Vec<Family> {
    let family =
        |name, class, kind, prepare| Family::new(Popsparse, name, &[class], rounds(kind, prepare));
    vec![
        family("elements", "SparseDenseMatMulElementWise", Supervisor, elements::product),
        family(
            "elements_grad_a",
            "SparseDenseMatMulGradAElementWise",
            Supervisor,
            elements::product,
        ),
        family(
            "elements_transposed",
            "SparseDenseMatMulElementWiseTranspose",
            Supervisor,
            elements::transposed,
        ),
        family(
            "elements_grad_w",
            "SparseDenseMatMulGradWElementWise",
            Supervisor,
            elements::gradient,
        ),
        family("elements_static", "StaticSparseDenseElementWise", MultiVertex, elements::fixed),
        family("blocks", "SparseDenseMatMulBlock", Supervisor, blocks::product),
        family("blocks_grad_a", "SparseDenseMatMulBlockGradA", Supervisor, blocks::product),
        family("blocks_grad_w", "SparseDenseMatMulBlockGradW", Supervisor, blocks::gradient),
        family(
            "blocks_amp_grad_w",
            "SparseDenseMatMulBlockAmpGradW",
            Supervisor,
            blocks::amp_gradient,
        ),
        family("blocks_static", "StaticSparseDenseMatMulBlock", Supervisor, blocks::fixed),
        family("elements_slice", "SparseDenseMultiSliceElementWise", Supervisor, embedding::slice),
        family("blocks_slice", "SparseDenseMultiSliceBlock", Supervisor, embedding::slice),
        family(
            "elements_update",
            "SparseDenseMultiUpdateAddElementWise",
            Supervisor,
            embedding::update,
        ),
        family("blocks_update", "SparseDenseMultiUpdateAddBlock", Supervisor, embedding::update),
        family("transpose", "BlockTransposeGradW", MultiVertex, transpose),
        family("gather", "SparseGatherElementWise", MultiVertex, gather),
    ]
}

fn transpose(rig: &mut Rig) -> State {
    let (blocks, x_block) = ([rig.pick(&[1, 5, 8]), rig.pick(&[1, 2])], rig.pick(&[4, 8, 16]));
    rearrange::transpose(rig, blocks, x_block)
}

fn gather(rig: &mut Rig) -> State {
    let indices: Vec<_> = (0..rig.rng.usize(1..100)).map(|_| rig.rng.usize(..40)).collect();
    rearrange::gather(rig, 40, &indices)
}
