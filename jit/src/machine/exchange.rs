//! Moving data between tiles.

use crate::error::MemoryError;
use crate::memory_map::{BASE, END, SIZE};
use crate::{Error, Pool, Result, Tile};
use rustc_hash::FxHashMap;
use std::borrow::BorrowMut;
use std::collections::BTreeMap;
use std::ops::Range;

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
    /// By the tile that sends.
    outboxes: BTreeMap<usize, Outbox>,
    /// By the tile that receives.
    deliveries: BTreeMap<usize, Vec<Delivery>>,
}

/// All that one tile sends, packed.
#[derive(Clone, Default, Debug)]
struct Outbox {
    /// Each with its place in `bytes`.
    sources: Vec<(Items, usize)>,
    bytes: Vec<u8>,
}

#[derive(Clone, Debug)]
struct Delivery {
    sender: usize,
    /// Its place in the sender's outbox.
    offset: usize,
    to: Items,
    /// Its index in the list of copies.
    copy: usize,
}

/// At least one item, all in tile memory.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
struct Items {
    /// From the lowest byte of any item to the highest.
    hull: Range<u32>,
    stride: i32,
    size: usize,
    count: usize,
}

impl Items {
    /// There may be no more bytes in them than a tile holds.
    fn new(end: Endpoint, size: u32, count: u32) -> Result<Items, MemoryError> {
        let (first, reach) = (i64::from(end.address), i64::from(end.stride) * i64::from(count - 1));
        let (start, stop) = (first + reach.min(0), first + reach.max(0) + i64::from(size));
        if start < BASE.into() || stop > END.into() {
            let address = u32::try_from(start).unwrap_or(end.address);
            return Err(MemoryError { address, length: (stop - start) as usize });
        }
        let is_dense = i64::from(end.stride) == i64::from(size);
        let (size, count) = if is_dense { (size * count, 1) } else { (size, count) };
        let (size, count) = (size as usize, count as usize);
        Ok(Items { hull: start as u32..stop as u32, stride: end.stride, size, count })
    }

    fn bytes(&self) -> usize {
        self.size * self.count
    }

    /// The distance of each item from the start of the hull, in order.
    #[inline(always)]
    fn offsets(&self) -> impl Iterator<Item = usize> + use<> {
        let first = if self.stride < 0 { self.hull.len() - self.size } else { 0 };
        let stride = self.stride as isize;
        (0..self.count as isize).map(move |index| first.wrapping_add_signed(index * stride))
    }

    /// Calls `copy` with each item's bytes within the hull, and within the packed items.
    #[inline(always)]
    fn for_each(&self, mut copy: impl FnMut(Range<usize>, Range<usize>)) {
        // With a constant size, each copy is one load and one store, and their misses overlap.
        macro_rules! with_size {
            ($size:expr) => {
                for (index, offset) in self.offsets().enumerate() {
                    copy(offset..offset + $size, index * $size..index * $size + $size);
                }
            };
        }
        match self.size {
            2 => with_size!(2),
            4 => with_size!(4),
            8 => with_size!(8),
            size => with_size!(size),
        }
    }
}

impl Exchange {
    /// Checks that every item is in tile memory, and that no byte is written twice.
    pub fn new(copies: &[StridedCopy]) -> Result<Exchange, CopyError> {
        let mut exchange = Exchange { outboxes: BTreeMap::new(), deliveries: BTreeMap::new() };
        // What goes to several tiles is packed once.
        let mut packed = FxHashMap::default();
        for (copy, &StridedCopy { from, to, size, count }) in copies.iter().enumerate() {
            match u64::from(size) * u64::from(count) {
                0 => continue,
                bytes if bytes > SIZE.into() => return Err(CopyError::TooLarge(copy, bytes)),
                _ => {}
            }
            let source =
                Items::new(from, size, count).map_err(|why| CopyError::Memory(copy, why))?;
            let target = Items::new(to, size, count).map_err(|why| CopyError::Memory(copy, why))?;
            let offset = *packed.entry((from.tile, source.clone())).or_insert_with(|| {
                let outbox = exchange.outboxes.entry(from.tile).or_default();
                let offset = outbox.size();
                outbox.sources.push((source, offset));
                offset
            });
            let delivery = Delivery { sender: from.tile, offset, to: target, copy };
            exchange.deliveries.entry(to.tile).or_default().push(delivery);
        }
        exchange.deliveries.values().try_for_each(|deliveries| refuse_overlaps(deliveries))?;
        for outbox in exchange.outboxes.values_mut() {
            outbox.bytes = vec![0; outbox.size()];
        }
        Ok(exchange)
    }

    /// Does the copies on a pool's threads. The items may be tiles, or references to them.
    pub fn run<T: BorrowMut<Tile> + Send>(&mut self, pool: &Pool, tiles: &mut [T]) -> Result<()> {
        let last = self.outboxes.keys().next_back().max(self.deliveries.keys().next_back());
        if let Some(last) = last.filter(|&&last| last >= tiles.len()) {
            let count = tiles.len();
            return Err(Error::Value(format!(
                "a copy names tile {last}, and the batch has {count}"
            )));
        }
        let senders = tiles.iter_mut().enumerate().filter(|it| self.outboxes.contains_key(&it.0));
        let senders: Vec<&mut T> = senders.map(|(_, tile)| tile).collect();
        let mut senders: Vec<_> = senders.into_iter().zip(self.outboxes.values_mut()).collect();
        let sent = pool.map(&mut senders, |_, (tile, outbox)| outbox.fill(T::borrow(tile)));
        sent.into_iter().collect::<Result<(), _>>()?;
        let received = pool.map(tiles, |index, tile| self.deliver(index, tile.borrow_mut()));
        Ok(received.into_iter().collect::<Result<(), _>>()?)
    }

    fn deliver(&self, index: usize, tile: &mut Tile) -> Result<(), MemoryError> {
        for Delivery { sender, offset, to, .. } in self.deliveries.get(&index).into_iter().flatten()
        {
            let packed = &self.outboxes[sender].bytes[*offset..];
            let memory = tile.bytes_mut(to.hull.start, to.hull.len())?;
            to.for_each(|item, place| memory[item].copy_from_slice(&packed[place]));
        }
        Ok(())
    }
}

impl Outbox {
    fn size(&self) -> usize {
        self.sources.last().map_or(0, |(items, offset)| offset + items.bytes())
    }

    fn fill(&mut self, tile: &Tile) -> Result<(), MemoryError> {
        for (items, offset) in &self.sources {
            let memory = tile.read(items.hull.start, items.hull.len())?;
            let packed = &mut self.bytes[*offset..];
            items.for_each(|item, place| packed[place].copy_from_slice(&memory[item]));
        }
        Ok(())
    }
}

/// Fails if two items that go to one tile share a byte.
fn refuse_overlaps(deliveries: &[Delivery]) -> Result<(), CopyError> {
    let (mut items, mut bytes) = (Vec::new(), 0);
    for Delivery { to, copy, .. } in deliveries {
        let start = to.hull.start as usize;
        items.extend(to.offsets().map(|at| (start + at, start + at + to.size, *copy)));
        bytes += to.bytes();
        // Some of these must overlap, however many more there are.
        if bytes > SIZE as usize {
            break;
        }
    }
    items.sort_unstable();
    let overlap = items.array_windows().find(|[lower, upper]| lower.1 > upper.0);
    let Some(&[(.., lower), (address, _, upper)]) = overlap else { return Ok(()) };
    Err(match lower == upper {
        true => CopyError::OverlapsItself(lower, address as u32),
        false => CopyError::Overlap(lower.min(upper), lower.max(upper), address as u32),
    })
}
