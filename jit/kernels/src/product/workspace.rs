//! What each thread keeps for its products.

use super::LANES;
use super::weights::Weights;
use crate::target::keep_chunks_whole;
use ipujit_isa::op::{self, Convert, Prng, each};
use std::cell::Cell;

/// The vectors of results whose inputs and noise are made ready at once.
pub const BLOCK: usize = 32;
/// A worker may take turns at several products that have the same weights.
const WORKSPACES: usize = 4;

#[repr(C, align(64))]
pub struct Workspace {
    /// The inputs of each row, as floats.
    pub inputs: [[f32; LANES]; 2 * BLOCK],
    pub weights: Weights,
    pub noise: Noise,
}

impl Workspace {
    #[cold]
    #[inline(never)]
    fn new() -> Box<Workspace> {
        let noise = Noise { halves: [0; _], bytes: [0; _] };
        Box::new(Workspace { inputs: [[0.0; _]; _], weights: Weights::NONE, noise })
    }

    /// Lends the one that may have this multiplier's weights.
    #[inline(always)]
    pub fn with<T>(id: u64, work: impl FnOnce(&mut Workspace) -> T) -> T {
        thread_local! {
            static KEPT: [Cell<Option<Box<Workspace>>>; WORKSPACES] = const { [const { Cell::new(None) }; _] };
        }
        // A thread that is ending has none, and a destructor may still run a tile.
        let index = id as usize % WORKSPACES;
        let kept = KEPT.try_with(|all| all[index].take()).ok().flatten();
        let mut workspace = kept.unwrap_or_else(Workspace::new);
        let result = work(&mut workspace);
        let _ = KEPT.try_with(|all| all[index].set(Some(workspace)));
        result
    }
}

/// The noise for rounding a block of results, as [`ipujit_isa::noise_for_halves`] defines it.
pub struct Noise {
    /// The low 16 bits for each, and the 8 above those. Each has room for a draw past its end.
    halves: [u16; BLOCK * LANES + 4],
    bytes: [u8; BLOCK * LANES + 4],
}

impl Noise {
    /// Draws for the first `count` results, of which each `per_draw` share a draw.
    #[inline(always)]
    pub fn draw(&mut self, generator: &mut Prng, count: usize, per_draw: usize) {
        let mut lane = 0;
        while lane < count.min(BLOCK * LANES) {
            keep_chunks_whole();
            let (halves, second): ([u16; 4], _) =
                (bytemuck::cast(generator.output()), generator.stepped());
            self.halves[lane..][..4].copy_from_slice(&halves);
            self.bytes[lane..][..4].copy_from_slice(&(second.output() as u32).to_le_bytes());
            (*generator, lane) = (second.stepped(), lane + per_draw);
        }
    }

    /// Dithers one vector of the block.
    #[inline(always)]
    pub fn add_to(
        &self,
        convert: impl Convert,
        vector: usize,
        floats: [u32; LANES],
    ) -> [u32; LANES] {
        let halves: [u16; LANES] = self.halves.as_chunks().0[vector];
        let bytes: [u8; LANES] = self.bytes.as_chunks().0[vector];
        let noise = each(|lane| u32::from(halves[lane]) | u32::from(bytes[lane]) << 16);
        op::apply::<op::Dither, LANES>(convert, floats, noise, [(); _])
    }
}
