//! Moving data between tiles.
//!
//! The batch is cut into groups of neighbouring tiles, and a thread takes a group at a time. A copy
//! between two tiles of a group is made directly, unless another overwrites its source. Any other is
//! staged: its source is packed before its group is written to, and is delivered in a second pass.

use crate::error::MemoryError;
use crate::memory_map::{BASE, END, SIZE};
use crate::{Error, Pool, Result, Tile};
use rustc_hash::FxHashMap;
use std::borrow::BorrowMut;
use std::collections::BTreeMap;
use std::ops::Range;

/// More groups suit more threads, and fewer leave less to be staged.
const GROUPS: usize = 32;

/// One end of a [`StridedCopy`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Endpoint {
    /// The tile's place in the batch.
    pub tile: usize,
    /// The address of the first item.
    pub address: u32,
    /// The bytes from the start of each item to the start of the next.
    pub stride: i32,
}

/// A copy of equal items from one tile to another, or within one.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct StridedCopy {
    /// Where they are read.
    pub from: Endpoint,
    /// Where they are written.
    pub to: Endpoint,
    /// The bytes in each item.
    pub size: u32,
    /// The number of items.
    pub count: u32,
}

/// Why a list of copies is refused. A copy is named by its index.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CopyError {
    /// It has more bytes than a tile.
    #[error("copy {0}: {1} bytes are more than a tile holds")]
    TooLarge(usize, u64),
    /// Its items reach outside tile memory.
    #[error("copy {0}: {1}")]
    Memory(usize, MemoryError),
    /// Two of its own items write the byte at this address.
    #[error("two items of copy {0} write to {1:#x}")]
    OverlapsItself(usize, u32),
    /// Two copies write the byte at this address.
    #[error("copies {0} and {1} both write to {2:#x}")]
    Overlap(usize, usize, u32),
}

impl From<CopyError> for Error {
    fn from(error: CopyError) -> Error {
        Error::Value(error.to_string())
    }
}

/// A list of copies that has been checked, and can be done any number of times.
///
/// All of them read before any writes, and no two write the same byte. So their order does not
/// matter, and nor does the number of threads.
///
/// ```
/// use ipujit::machine::{Endpoint, Exchange, StridedCopy};
/// use ipujit::{Module, Pool, Tile};
///
/// let mut tiles = vec![Tile::new(&Module::bundled()); 2];
/// let address = tiles[0].free_memory().start;
/// tiles[0].write_values(address, &[1, 2, 3, 4])?;
/// let (from, to) = (Endpoint { tile: 0, address, stride: 8 }, Endpoint { tile: 1, address, stride: 4 });
/// let mut exchange = Exchange::new(&[StridedCopy { from, to, size: 4, count: 2 }])?;
/// exchange.run(&Pool::new(0)?, &mut tiles)?;
/// assert_eq!(tiles[1].read_values::<i32>(address, 2)?, [1, 3]);
/// # Ok::<(), ipujit::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Exchange {
    /// The last tile that a copy names.
    last_tile: Option<usize>,
    group_size: usize,
    groups: Vec<Group>,
}

/// The work on some neighbouring tiles.
#[derive(Clone, Default, Debug)]
struct Group {
    /// The sources that are staged, each with its place in `outbox`.
    packed: Vec<(Items, usize)>,
    outbox: Vec<u8>,
    /// Sources and destinations.
    direct: Vec<[Items; 2]>,
    deliveries: Vec<Delivery>,
}

/// The second half of a copy that is staged.
#[derive(Clone, Debug)]
struct Delivery {
    /// The group whose outbox holds it.
    sender: usize,
    offset: usize,
    to: Items,
}

/// At least one item, all in the memory of one tile.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
struct Items {
    tile: usize,
    /// From the lowest byte of any item to the highest.
    hull: Range<u32>,
    spacing: Spacing,
}

/// How items lie within their hull.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
struct Spacing {
    /// The offset of the first.
    first: usize,
    stride: isize,
    size: usize,
    count: usize,
}

impl Items {
    fn new(end: Endpoint, size: u32, count: u32) -> Result<Items, MemoryError> {
        let (first, reach) = (i64::from(end.address), i64::from(end.stride) * i64::from(count - 1));
        let (start, stop) = (first + reach.min(0), first + reach.max(0) + i64::from(size));
        if start < BASE.into() || stop > END.into() {
            let address = u32::try_from(start).unwrap_or(end.address);
            return Err(MemoryError { address, length: (stop - start) as usize });
        }
        let (first, stride) = ((first - start) as usize, end.stride as isize);
        let spacing = Spacing { first, stride, size: size as usize, count: count as usize };
        Ok(Items { tile: end.tile, hull: start as u32..stop as u32, spacing })
    }

    /// The addresses of each item.
    fn ranges(&self) -> impl Iterator<Item = Range<u32>> {
        let starts = self.spacing.offsets().map(|offset| self.hull.start + offset as u32);
        starts.map(|start| start..start + self.spacing.size as u32)
    }

    fn bytes<'t>(&self, tile: &'t Tile) -> Result<&'t [u8], MemoryError> {
        tile.read(self.hull.start, self.hull.len())
    }

    fn bytes_mut<'t>(&self, tile: &'t mut Tile) -> Result<&'t mut [u8], MemoryError> {
        tile.bytes_mut(self.hull.start, self.hull.len())
    }
}

impl Spacing {
    fn bytes(self) -> usize {
        self.size * self.count
    }

    /// The same items side by side, from an offset on.
    fn packed_at(self, first: usize) -> Spacing {
        Spacing { first, stride: self.size as isize, ..self }
    }

    #[inline(always)]
    fn offsets(self) -> impl Iterator<Item = usize> {
        let indices = 0..self.count as isize;
        indices.map(move |index| self.first.wrapping_add_signed(index * self.stride))
    }
}

/// Copies items that have one size and count, and any two spacings.
fn copy((source, from): (&[u8], Spacing), (target, to): (&mut [u8], Spacing)) {
    #[inline(always)]
    fn each(size: usize, source: &[u8], from: Spacing, target: &mut [u8], to: Spacing) {
        for (from, to) in from.offsets().zip(to.offsets()) {
            target[to..to + size].copy_from_slice(&source[from..from + size]);
        }
    }
    // With a constant size, an item is one load and one store, and their cache misses overlap.
    match from.size {
        2 => each(2, source, from, target, to),
        4 => each(4, source, from, target, to),
        8 => each(8, source, from, target, to),
        size => each(size, source, from, target, to),
    }
}

impl StridedCopy {
    /// Its source and its destination, unless it is empty. `index` is for errors.
    fn ends(&self, index: usize) -> Result<Option<[Items; 2]>, CopyError> {
        let StridedCopy { from, to, size, count } = *self;
        let is_dense = [from, to].iter().all(|end| i64::from(end.stride) == i64::from(size));
        let (size, count) = match u64::from(size) * u64::from(count) {
            0 => return Ok(None),
            bytes if bytes > SIZE.into() => return Err(CopyError::TooLarge(index, bytes)),
            bytes if is_dense => (bytes as u32, 1),
            _ => (size, count),
        };
        let items = |end| Items::new(end, size, count).map_err(|why| CopyError::Memory(index, why));
        Ok(Some([items(from)?, items(to)?]))
    }
}

/// The items that are written to one tile, each with the index of its copy.
#[derive(Default)]
struct Written {
    items: Vec<(Range<u32>, usize)>,
    bytes: usize,
}

impl Written {
    fn add(&mut self, items: &Items, copy: usize) {
        // Once they are more than a tile holds, some overlap, and no more are needed to show it.
        if self.bytes <= SIZE as usize {
            self.items.extend(items.ranges().map(|range| (range, copy)));
            self.bytes += items.spacing.bytes();
        }
    }

    /// Puts them in order, and fails if two share a byte.
    fn sort(&mut self) -> Result<(), CopyError> {
        self.items.sort_by_key(|(range, _)| range.start);
        let overlap = self.items.array_windows().find(|[lower, upper]| lower.0.end > upper.0.start);
        match overlap {
            None => Ok(()),
            Some([(_, a), (upper, b)]) if a == b => Err(CopyError::OverlapsItself(*a, upper.start)),
            Some([(_, a), (upper, b)]) => {
                Err(CopyError::Overlap(*a.min(b), *a.max(b), upper.start))
            }
        }
    }

    /// Whether they share a byte with other items. They must be in order.
    fn reach(&self, other: &Items) -> bool {
        other.ranges().any(|other| {
            let next = self.items.partition_point(|(range, _)| range.end <= other.start);
            self.items.get(next).is_some_and(|(range, _)| range.start < other.end)
        })
    }
}

impl Exchange {
    /// Checks that every item is in tile memory, and that no byte is written twice.
    pub fn new(copies: &[StridedCopy]) -> Result<Exchange, CopyError> {
        let (mut ends, mut written) = (Vec::new(), BTreeMap::<usize, Written>::new());
        for (index, copy) in copies.iter().enumerate() {
            if let Some([from, to]) = copy.ends(index)? {
                written.entry(to.tile).or_default().add(&to, index);
                ends.push([from, to]);
            }
        }
        written.values_mut().try_for_each(Written::sort)?;

        let last_tile = ends.iter().flatten().map(|items| items.tile).max();
        let group_size = last_tile.unwrap_or(0) / GROUPS + 1;
        let mut groups = vec![Group::default(); GROUPS];
        // What goes to several tiles is packed once.
        let mut offsets = FxHashMap::default();
        for [from, to] in ends {
            let [sender, receiver] = [from.tile, to.tile].map(|tile| tile / group_size);
            let is_overwritten = || written.get(&from.tile).is_some_and(|it| it.reach(&from));
            if sender == receiver && from.tile != to.tile && !is_overwritten() {
                groups[sender].direct.push([from, to]);
                continue;
            }
            let offset = *offsets.entry(from.clone()).or_insert_with(|| groups[sender].stage(from));
            groups[receiver].deliveries.push(Delivery { sender, offset, to });
        }
        Ok(Exchange { last_tile, group_size, groups })
    }

    /// Does the copies on a pool's threads. The items may be tiles, or references to them.
    pub fn run<T: BorrowMut<Tile> + Send>(&mut self, pool: &Pool, tiles: &mut [T]) -> Result<()> {
        let (size, count) = (self.group_size, tiles.len());
        if let Some(last) = self.last_tile.filter(|&last| last >= count) {
            return Err(Error::Value(format!(
                "a copy names tile {last}, and the batch has {count}"
            )));
        }
        let mut work: Vec<_> = self.groups.iter_mut().zip(tiles.chunks_mut(size)).collect();
        let sent = pool.map(&mut work, |_, (group, tiles)| group.send(tiles, size));
        let mut work: Vec<_> = self.groups.iter().zip(tiles.chunks_mut(size)).collect();
        let received = pool.map(&mut work, |_, (group, tiles)| {
            for Delivery { sender, offset, to } in &group.deliveries {
                let target = to.bytes_mut(tiles[to.tile % size].borrow_mut())?;
                let outbox = &self.groups[*sender].outbox;
                copy((outbox, to.spacing.packed_at(*offset)), (target, to.spacing));
            }
            Ok(())
        });
        sent.into_iter().chain(received).collect()
    }
}

impl Group {
    /// Makes room in the outbox for a source, and gives its offset.
    fn stage(&mut self, source: Items) -> usize {
        let offset = self.outbox.len();
        self.outbox.resize(offset + source.spacing.bytes(), 0);
        self.packed.push((source, offset));
        offset
    }

    /// Fills the outbox, and then makes the direct copies. A whole group has `size` tiles.
    fn send<T: BorrowMut<Tile>>(&mut self, tiles: &mut [T], size: usize) -> Result<()> {
        for (from, offset) in &self.packed {
            let source = from.bytes(tiles[from.tile % size].borrow())?;
            copy((source, from.spacing), (&mut self.outbox, from.spacing.packed_at(*offset)));
        }
        for [from, to] in &self.direct {
            let pair = tiles.get_disjoint_mut([from.tile % size, to.tile % size]);
            let [sender, receiver] = pair.expect("they are two tiles of the group");
            let (source, target) =
                (from.bytes(T::borrow(sender))?, to.bytes_mut(receiver.borrow_mut())?);
            copy((source, from.spacing), (target, to.spacing));
        }
        Ok(())
    }
}
