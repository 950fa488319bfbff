//! A vector of rows at a time in the host's own arithmetic, until a value is rare.
//!
//! That arithmetic differs from the IPU's only for denormals, infinities and NaNs. No denormal can
//! arise if each partial sum and each product is a multiple of the least normal float, which their
//! sizes show. Anything that is not finite leaves a result that is not.

use super::workspace::{BLOCK, Workspace};
use super::{Job, LANES, Multiplier, Pointer};
use crate::target::{BlockKernel, Body, KernelArgs, keep_chunks_whole};
use crate::tiny::{LEAST_FACTOR, LEAST_SUM, is_zero_or_at_least, rank};
use bytemuck::{Pod, cast};
use ipujit_isa::op::{Convert, HALF_OVERFLOW, each};
use ipujit_isa::{Cpu, Element, ProductShape};

type Vector = [f32; LANES];

pub fn kernel(cpu: Cpu, shape: &ProductShape) -> BlockKernel {
    fn for_inputs<const HALVES: bool>(cpu: Cpu, channels: usize) -> BlockKernel {
        match channels {
            2 => BlockKernel::of::<Fast<2, 8, HALVES>>(cpu),
            4 => BlockKernel::of::<Fast<4, 4, HALVES>>(cpu),
            8 => BlockKernel::of::<Fast<8, 2, HALVES>>(cpu),
            _ => BlockKernel::of::<Fast<16, 1, HALVES>>(cpu),
        }
    }
    match shape.inputs {
        Element::F16 => for_inputs::<true>(cpu, shape.channels),
        Element::F32 => for_inputs::<false>(cpu, shape.channels),
    }
}

/// The kernel whose vectors are `ROWS` rows of `CHANNELS` results.
struct Fast<const CHANNELS: usize, const ROWS: usize, const HALVES: bool>;

impl<const CHANNELS: usize, const ROWS: usize, const HALVES: bool> Body
    for Fast<CHANNELS, ROWS, HALVES>
{
    #[inline(always)]
    unsafe fn run(convert: impl Convert, call: KernelArgs) {
        // SAFETY: only a job calls this kernel.
        let job = unsafe { Job::of(call) };
        let Multiplier { ref shape, terms, .. } = *job.multiplier;
        let is_plain = terms == Self::TERMS && (ROWS <= 2 || job.origin.step == Self::TERM_BYTES);
        while job.done < call.count {
            let (count, mut generator) =
                ((BLOCK * ROWS).min(call.count - job.done), job.rows.generator);
            if let Some(per_draw) = shape.results_per_draw {
                job.workspace.noise.draw(&mut generator, count * CHANNELS, per_draw);
            }
            // SAFETY: the job's caller promised whole vectors of rows.
            let done = unsafe {
                match is_plain {
                    true if ROWS <= 2 && !Self::stage(convert, job, count) => 0,
                    true => Self::block::<true>(convert, job, count),
                    false => Self::block::<false>(convert, job, count),
                }
            };
            job.done += done;
            if done < count {
                let draws = shape.results_per_draw.map_or(0, |per_draw| done * CHANNELS / per_draw);
                job.rows.generator = crate::advanced(job.rows.generator, 2 * draws as i64);
                return;
            }
            if shape.results_per_draw.is_some() {
                job.rows.generator = generator;
            }
        }
    }
}

/// Most products are *plain*: they have every term, and if their rows are short then their inputs
/// are adjacent, as a filter's are. Those get a loop that is unrolled.
///
/// The unsafe functions need whole vectors of rows to be readable, and `count` to be writable.
impl<const CHANNELS: usize, const ROWS: usize, const HALVES: bool> Fast<CHANNELS, ROWS, HALVES> {
    const TERMS: usize = if HALVES { 4 } else { 8 };
    const TERM_BYTES: isize = if HALVES { 8 } else { 4 };

    /// Copies the inputs of some long rows to the workspace as floats, from where each can be
    /// broadcast as it is loaded. Returns whether none is tiny.
    #[inline(always)]
    unsafe fn stage(convert: impl Convert, job: &mut Job, count: usize) -> bool {
        let (origin, offsets) = (job.origin.from(job.done), job.rows.inputs);
        let mut are_adjacent = true;
        for term in 1..Self::TERMS {
            are_adjacent &=
                offsets[term] == offsets[term - 1].wrapping_add(Self::TERM_BYTES as u32);
        }
        let mut least = [u32::MAX; 8];
        for (row, staged) in job.workspace.inputs[..count].iter_mut().enumerate() {
            keep_chunks_whole();
            // SAFETY: this is the caller's promise.
            let words: [u32; 8] = unsafe {
                if are_adjacent {
                    origin.plus(offsets[0]).at(row).cast::<[u32; 8]>().read_unaligned()
                } else if HALVES {
                    cast(each::<f64, 4>(|term| read_short(origin.plus(offsets[term]).at(row))))
                } else {
                    cast(each::<f32, 8>(|term| read_short(origin.plus(offsets[term]).at(row))))
                }
            };
            if HALVES {
                *staged = convert.widen(cast(words));
            } else {
                staged[..8].copy_from_slice(&cast::<_, [f32; 8]>(words));
                least = each(|term| least[term].min(rank(words[term])));
            }
        }
        least.into_iter().fold(u32::MAX, u32::min) >= rank(LEAST_FACTOR.to_bits())
    }

    /// Computes the job's next rows, and gives how many came before one that is rare.
    #[inline(always)]
    unsafe fn block<const IS_PLAIN: bool>(convert: impl Convert, job: &Job, count: usize) -> usize {
        let &ProductShape { partials, results, results_per_draw, .. } = &job.multiplier.shape;
        let Workspace { weights, inputs: staged, noise } = &*job.workspace;
        // No store can change a copy, so it may stay in registers.
        let copy = weights.vectors;
        let weights = if IS_PLAIN && ROWS <= 2 { &copy } else { &weights.vectors };
        let (offsets, terms) =
            (job.rows.inputs, if IS_PLAIN { Self::TERMS } else { job.multiplier.terms });
        let limit = if results == Element::F32 { f32::INFINITY } else { HALF_OVERFLOW };
        let [mut origin, mut from, mut to] =
            [job.origin.from(job.done), job.partials.from(job.done), job.results.from(job.done)];
        for vector in 0..count.div_ceil(ROWS).min(BLOCK) {
            keep_chunks_whole();
            let left = count - vector * ROWS;
            // SAFETY: this is the caller's promise.
            unsafe {
                let (mut sums, mut is_usual) = Self::partials(convert, from, partials);
                for term in 0..terms {
                    let from = origin.plus(offsets[term]);
                    sums = if IS_PLAIN && ROWS <= 2 {
                        Self::plus_staged(
                            convert,
                            sums,
                            &staged[vector * ROWS..][..ROWS],
                            term,
                            weights,
                        )
                    } else if HALVES {
                        Self::plus_halves::<IS_PLAIN>(
                            convert,
                            sums,
                            from,
                            &weights.as_chunks().0[term],
                        )
                    } else {
                        Self::plus_floats::<IS_PLAIN>(
                            convert,
                            sums,
                            from,
                            &weights[term],
                            &mut is_usual,
                        )
                    };
                }
                if results_per_draw.is_some() {
                    sums = cast(noise.add_to(convert, vector, cast(sums)));
                }
                if !(is_usual && all(sums, |sum| sum.abs() < limit)) {
                    return vector * ROWS;
                }
                match results {
                    Element::F32 => scatter::<[f32; CHANNELS], ROWS>(cast(sums), to, left),
                    Element::F16 => {
                        scatter::<[u16; CHANNELS], ROWS>(cast(convert.narrow(sums)), to, left)
                    }
                }
            }
            [origin, from, to] = [origin.from(ROWS), from.from(ROWS), to.from(ROWS)];
        }
        count
    }

    /// Adds one term to each sum, from the staged inputs of its rows.
    #[inline(always)]
    fn plus_staged(
        convert: impl Convert,
        sums: Vector,
        rows: &[Vector],
        term: usize,
        weights: &[Vector; 16],
    ) -> Vector {
        if HALVES {
            let (input, first) = (Self::staged, 4 * term);
            let inputs = [
                input(rows, first),
                input(rows, first + 1),
                input(rows, first + 2),
                input(rows, first + 3),
            ];
            plus_dot(convert, sums, inputs, &weights.as_chunks().0[term])
        } else {
            let input = Self::staged(rows, term);
            each(|lane| sums[lane] + input[lane] * weights[term][lane])
        }
    }

    /// For each lane, one float of its row.
    #[inline(always)]
    fn staged(rows: &[Vector], place: usize) -> Vector {
        let (first, last) = (rows[0][place], rows[ROWS - 1][place]);
        each(|lane| if lane < CHANNELS { first } else { last })
    }

    /// The partial sums, and whether none is tiny.
    #[inline(always)]
    unsafe fn partials(
        convert: impl Convert,
        from: Pointer,
        element: Option<Element>,
    ) -> (Vector, bool) {
        // SAFETY: this is the caller's promise. Where there are none, it reads zeros.
        unsafe {
            if element == Some(Element::F32) {
                let floats = cast(gather::<[f32; CHANNELS], ROWS>(from));
                (floats, all(floats, |float| is_zero_or_at_least(float, LEAST_SUM)))
            } else {
                (convert.widen(cast(gather::<[u16; CHANNELS], ROWS>(from))), true)
            }
        }
    }

    /// One term's input for each row, and then zeros.
    #[inline(always)]
    unsafe fn inputs<T: Pod, const IS_PLAIN: bool>(from: Pointer) -> [T; 8] {
        // SAFETY: this is the caller's promise.
        let items: [T; ROWS] = unsafe {
            if IS_PLAIN && ROWS > 2 {
                from.first.cast::<[T; ROWS]>().read_unaligned()
            } else {
                gather(from)
            }
        };
        let mut padded = [T::zeroed(); 8];
        padded[..ROWS].copy_from_slice(&items);
        padded
    }

    /// For each lane, the place of its row's float, where rows are `length` floats apart.
    const fn places(length: usize, first: usize) -> [u32; LANES] {
        let (mut places, mut lane) = ([0; LANES], 0);
        while lane < LANES {
            places[lane] = (lane / CHANNELS * length + first) as u32;
            lane += 1;
        }
        places
    }

    /// Adds a dot product to each sum.
    #[inline(always)]
    unsafe fn plus_halves<const IS_PLAIN: bool>(
        convert: impl Convert,
        sums: Vector,
        from: Pointer,
        weights: &[Vector; 4],
    ) -> Vector {
        // SAFETY: this is the caller's promise.
        let halves: [[u16; LANES]; 2] = cast(unsafe { Self::inputs::<u64, IS_PLAIN>(from) });
        let floats = [convert.widen(halves[0]), convert.widen(halves[1])];
        let inputs = [
            Self::picked::<0>(convert, floats),
            Self::picked::<1>(convert, floats),
            Self::picked::<2>(convert, floats),
            Self::picked::<3>(convert, floats),
        ];
        plus_dot(convert, sums, inputs, weights)
    }

    /// For each lane, one of its row's four floats.
    #[inline(always)]
    fn picked<const PLACE: usize>(convert: impl Convert, floats: [Vector; 2]) -> Vector {
        let places = const { Self::places(4, PLACE) };
        if ROWS > 4 {
            convert.pick::<32>(cast(floats), places)
        } else {
            convert.pick(floats[0], places)
        }
    }

    /// Adds a rounded product to each sum, and notes any tiny input.
    #[inline(always)]
    unsafe fn plus_floats<const IS_PLAIN: bool>(
        convert: impl Convert,
        sums: Vector,
        from: Pointer,
        weights: &Vector,
        is_usual: &mut bool,
    ) -> Vector {
        // SAFETY: this is the caller's promise.
        let floats = unsafe { Self::inputs::<f32, IS_PLAIN>(from) };
        *is_usual &=
            all::<ROWS>(each(|row| floats[row]), |float| is_zero_or_at_least(float, LEAST_FACTOR));
        let inputs = match ROWS {
            1 => [floats[0]; LANES],
            _ => convert.pick::<LANES>(cast([floats, [0.0; 8]]), const { Self::places(1, 0) }),
        };
        each(|lane| sums[lane] + inputs[lane] * weights[lane])
    }
}

#[inline(always)]
fn plus_dot<C: Convert>(_: C, sums: Vector, inputs: [Vector; 4], weights: &[Vector; 4]) -> Vector {
    let ([a, b, c, d], [wa, wb, wc, wd]) = (inputs, weights);
    let (low, high) = (two_products::<C>([a, b], [wa, wb]), two_products::<C>([c, d], [wc, wd]));
    each(|lane| sums[lane] + (low[lane] + high[lane]))
}

/// Products of halves are exact, so fusing changes nothing.
#[inline(always)]
fn two_products<C: Convert>([a, b]: [Vector; 2], [wa, wb]: [&Vector; 2]) -> Vector {
    let first: Vector = each(|lane| a[lane] * wa[lane]);
    match C::FUSES {
        true => each(
            #[inline(always)]
            |lane| b[lane].mul_add(wb[lane], first[lane]),
        ),
        false => each(|lane| b[lane] * wb[lane] + first[lane]),
    }
}

#[inline(always)]
fn all<const N: usize>(floats: [f32; N], holds: impl Fn(f32) -> bool) -> bool {
    let mut all = true;
    for float in floats {
        all &= holds(float);
    }
    all
}

/// Reads a float or a double. As it is volatile, the compiler does not choose a gather instruction,
/// which is slower.
///
/// # Safety
/// It can be read.
#[inline(always)]
unsafe fn read_short<T: Pod>(from: *const u8) -> T {
    #[repr(C, packed)]
    struct Unaligned<T>(T);
    // SAFETY: this is the caller's promise.
    unsafe { from.cast::<Unaligned<T>>().read_volatile().0 }
}

/// # Safety
/// That many rows can be read.
#[inline(always)]
unsafe fn gather<T: Pod, const ROWS: usize>(from: Pointer) -> [T; ROWS] {
    let mut items = [T::zeroed(); ROWS];
    for (row, item) in items.iter_mut().enumerate() {
        // SAFETY: this is the caller's promise.
        *item = unsafe {
            match (size_of::<T>(), from.at(row)) {
                (4, at) if ROWS > 2 => cast(read_short::<f32>(at)),
                (8, at) if ROWS > 2 => cast(read_short::<f64>(at)),
                (_, at) => at.cast::<T>().read_unaligned(),
            }
        };
    }
    items
}

/// # Safety
/// `count` rows can be written, or all of them if that is fewer.
#[inline(always)]
unsafe fn scatter<T: Pod, const ROWS: usize>(items: [T; ROWS], to: Pointer, count: usize) {
    for (row, &item) in items.iter().enumerate() {
        if row == count {
            return;
        }
        // SAFETY: this is the caller's promise.
        unsafe { to.at(row).cast::<T>().write_unaligned(item) };
    }
}
