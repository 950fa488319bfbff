//! Runs a vertex on both engines, and checks that it writes only its outputs and has no race.

use super::{Case, Run, digest, sanitizer};
use ipujit::machine::{FpControl, Launch};
use ipujit::memory_map::{BASE, END, SIZE};
use ipujit::vertex::{BoundVertex, Direction, Regions};
use ipujit::{ElementType, Module, Tile};
use std::ops::Range;
use std::sync::LazyLock;

/// Far more instructions than any case needs.
pub const BUDGET: u64 = 50_000_000;

/// A byte for each address. Zeros would hide stray writes and reads of what was never written.
static NOISE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut bytes = vec![0; SIZE as usize];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
});

fn offsets(addresses: &Range<u32>) -> Range<usize> {
    (addresses.start - BASE) as usize..(addresses.end - BASE) as usize
}

fn fill_with_noise(tile: &mut Tile, addresses: &Range<u32>) {
    tile.write(addresses.start, &NOISE[offsets(addresses)]).expect("the addresses are the tile's");
}

/// A tile with noise in all its free memory.
pub fn noisy_tile(module: &Module) -> Tile {
    let mut tile = Tile::new(module);
    let free = tile.free_memory();
    fill_with_noise(&mut tile, &free);
    tile
}

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub control: FpControl,
    pub seed: u64,
}

/// Where the elements of a field are.
pub struct Buffer {
    pub name: String,
    pub element: ElementType,
    pub direction: Direction,
    pub pieces: Vec<Range<u32>>,
}

/// A vertex that stands in its tile.
#[must_use]
pub struct Prepared<'a> {
    case: &'a Case<'a>,
    pub tile: Tile,
    pub launch: Launch,
    /// What the binder made of it, unless it was laid out by hand.
    pub bound: Option<BoundVertex>,
    buffers: Vec<Buffer>,
    writable: Vec<Range<u32>>,
    /// What has been placed besides the buffers, and may only be read.
    pub(crate) constants: Vec<Range<u32>>,
    /// The rows that each field has been moved to.
    moved: Vec<(String, Range<u32>)>,
}

impl<'a> Prepared<'a> {
    pub(crate) fn new(
        case: &'a Case,
        mut tile: Tile,
        launch: Launch,
        buffers: Vec<Buffer>,
        options: Options,
    ) -> Prepared<'a> {
        tile.seed(options.seed);
        tile.set_fp_control(options.control);
        let mut writable = vec![tile.stacks()];
        for buffer in buffers.iter().filter(|buffer| buffer.direction.is_written()) {
            writable.extend_from_slice(&buffer.pieces);
            if buffer.direction == Direction::Output {
                buffer.pieces.iter().for_each(|piece| fill_with_noise(&mut tile, piece));
            }
        }
        let (bound, constants, moved) = Default::default();
        Prepared { case, tile, launch, bound, buffers, writable, constants, moved }
    }

    /// The runs of addresses that hold a field.
    pub fn addresses(&self, field: &str) -> &[Range<u32>] {
        let found = self.buffers.iter().find(|buffer| buffer.name == field);
        &found.unwrap_or_else(|| self.case.fail(format!("there is no `{field}`"))).pieces
    }

    /// Lets the vertex write here too, as its contract says that it may.
    pub fn may_write(mut self, addresses: Range<u32>) -> Self {
        self.writable.push(addresses);
        self
    }

    /// Says that a field's next row has been moved here.
    pub fn moved(mut self, field: &str, row: Range<u32>) -> Self {
        let is_written = |buffer: &Buffer| buffer.name == field && buffer.direction.is_written();
        if self.buffers.iter().any(is_written) {
            self.writable.push(row.clone());
        }
        self.moved.push((field.into(), row));
        self
    }

    fn regions(&self) -> Regions {
        let mut regions = Regions::new(&self.tile);
        for Buffer { name, element, direction, pieces } in &self.buffers {
            let moved = self.moved.iter().filter(|(field, _)| field == name);
            let rows: Vec<_> = moved.map(|(_, row)| row.clone()).collect();
            regions.add_field(
                name,
                *element,
                *direction,
                if rows.is_empty() { pieces } else { &rows },
            );
        }
        self.constants.iter().for_each(|addresses| regions.add_structure(addresses.clone()));
        regions
    }

    /// Runs it to its exit.
    pub fn run(self) -> Run<'a> {
        let run = self.run_for(BUDGET);
        match run.tile.explain(run.stop) {
            Some(diagnostic) => run.case.fail(diagnostic),
            None => run,
        }
    }

    /// Runs it to any stop, within a budget of instructions.
    pub fn run_for(self, budget: u64) -> Run<'a> {
        let regions = sanitizer::is_wanted().then(|| self.regions());
        let Prepared { case, mut tile, launch, buffers, writable, .. } = self;
        tile.launch(launch);
        let before = tile.clone();
        case.launches.update(|count| count + 1);
        let stop = tile.verify(budget).unwrap_or_else(|mismatch| {
            case.engines_differ.set(true);
            case.fail(mismatch)
        });
        digest::record(case.entry().symbol(), &tile, stop);
        if let Some(address) = first_difference(&before, &tile, writable) {
            case.fail(format!("the byte at {address:#x} changed{}", beside(address, &buffers)));
        }
        if let Some(regions) = regions {
            sanitizer::check(case, &before, &regions, budget);
        }
        Run { case, launch, before, tile, stop, buffers }
    }
}

fn first_difference(before: &Tile, after: &Tile, mut exempt: Vec<Range<u32>>) -> Option<u32> {
    exempt.sort_by_key(|piece| piece.start);
    exempt.push(END..END);
    let mut start = BASE;
    exempt.into_iter().find_map(|piece| {
        let kept = start..piece.start.max(start);
        start = start.max(piece.end);
        let [old, new] = [before, after].map(|tile| tile.read(kept.start, kept.len()).unwrap());
        if old == new {
            return None;
        }
        kept.zip(old.iter().zip(new)).find(|(_, (old, new))| old != new).map(|(address, _)| address)
    })
}

/// Names the last buffer that starts at or before an address.
fn beside(address: u32, buffers: &[Buffer]) -> String {
    let pieces =
        buffers.iter().flat_map(|buffer| buffer.pieces.iter().map(move |piece| (buffer, piece)));
    let nearest =
        pieces.filter(|(_, piece)| piece.start <= address).max_by_key(|(_, piece)| piece.start);
    nearest
        .map_or(String::new(), |(buffer, piece)| format!("; `{}` is at {piece:#x?}", buffer.name))
}
