//! Runs the linker's runtime in the interpreter, against the host's own arithmetic.

use half::f16;
use ipujit_frontend::{Assembler, Linked};
use ipujit_isa::{Cpu, Slot, memory_map};
use ipujit_tile::{ContextId, Interpreter, Stop, Tile};
use std::fs::{DirEntry, read_to_string};
use std::path::Path;
use std::sync::Arc;

const WORKER: ContextId = ContextId::worker(2).unwrap();
const BOTH: [ContextId; 2] = [WORKER, ContextId::SUPERVISOR];
const BUFFER: u32 = memory_map::INTERLEAVED;

/// One routine of the runtime, on a tile of its own.
struct Routine {
    tile: Tile,
    context: ContextId,
    entry: u32,
    /// The registers that it must leave as they were.
    preserved: Vec<Slot>,
}

const ACCURACY_CHECK: &str = "_ZN6popops32checkAccuracyWhenCastComputeImplIfDhEEbT_f";

/// The registers that Graphcore's routine of this name may change.
fn clobbers(name: &str) -> Vec<Slot> {
    let convention: (&[u8], &[u8]) = (&[0, 1, 2, 3, 4, 5, 6], &[0, 1, 2, 3, 4, 5]);
    let (main, aux): (&[u8], &[u8]) = match name {
        // These are assembly, so a caller can see what they leave alone.
        "__st8" | "__supervisor_st8" => (&[0, 1, 2, 3], &[]),
        "__st16" | "__supervisor_st16" => (&[0, 2, 3], &[]),
        "__st16f" => (&[0, 1], &[0, 1]),
        "__strict_f32cmp_ord" | "__strict_f32cmp_uno" => (&[0, 1, 2], &[2]),
        _ if name.starts_with("__strict_f32cmp") => (&[0, 1, 2], &[0, 2]),
        // This is not public. PopLibs' one caller needs none of these afterwards.
        "_Longmemcpy_entry" => (&[0, 1, 2, 3, 4, 5, 6, 7, 8], &[]),
        _ => convention,
    };
    let control = (name == ACCURACY_CHECK).then_some(Slot::FP_CTL);
    let registers = main.iter().copied().map(Slot::m).chain(aux.iter().copied().map(Slot::a));
    registers.chain(control).collect()
}

impl Routine {
    fn new(name: &str, context: ContextId) -> Routine {
        let caller = Assembler::new().text("caller.S", format!("bri {name}"));
        let Linked { program, debug } = caller.assemble().unwrap();
        let entry = program.symbol(name).unwrap_or_else(|| panic!("no `{name}`")).address;
        debug.reach(&program, entry).unwrap();
        let state = [Slot::FP_CTL, Slot::TAS, Slot::PRNG_0, Slot::accumulator(0)];
        let registers = (0..12).map(Slot::m).chain((0..8).map(Slot::a));
        let clobbers = clobbers(name);
        let preserved = registers.chain(state).filter(|slot| !clobbers.contains(slot));
        Routine {
            tile: Tile::new(Arc::new(program)),
            context,
            entry,
            preserved: preserved.collect(),
        }
    }

    /// The supervisor's compiler has its own names for most routines.
    fn for_context(name: &str, context: ContextId) -> Routine {
        let prefix = if context == WORKER { "__" } else { "__supervisor_" };
        Routine::new(&format!("{prefix}{name}"), context)
    }

    fn call(&mut self, arguments: impl IntoIterator<Item = (Slot, u32)>) {
        self.tile.call(self.context, self.entry);
        let context = self.tile.context_mut(self.context);
        let litter = (0..10).map(Slot::m).chain((0..8).map(Slot::a));
        for (slot, word) in litter.zip(0x1357_9BDF..).chain(arguments) {
            context.set(slot, word.into());
        }
        let before: Vec<_> = self.preserved.iter().map(|&slot| context.word(slot)).collect();
        assert_eq!(self.tile.run(&mut Interpreter::new(Cpu::detect()), 1 << 22), Stop::Exit(true));
        for (&slot, before) in self.preserved.iter().zip(before) {
            let name = &self.tile.program().symbol_before(self.entry).unwrap().name;
            assert_eq!(self.word(slot), before, "`{name}` changed ${slot}");
        }
    }

    fn word(&self, slot: Slot) -> u32 {
        self.tile.context(self.context).word(slot)
    }

    /// Passes words in `$m0` and up, and returns `$m0:1`.
    fn integers(&mut self, words: &[u32]) -> u64 {
        self.call((0..).map(Slot::m).zip(words.iter().copied()));
        u64::from(self.word(Slot::m(1))) << 32 | u64::from(self.word(Slot::m(0)))
    }

    fn floats(&mut self, floats: &[f32]) -> f32 {
        self.call((0..).map(Slot::a).zip(floats.iter().map(|float| float.to_bits())));
        f32::from_bits(self.word(Slot::a(0)))
    }

    /// Fills the buffer with random bytes, and returns a copy of them.
    fn scramble(&mut self, length: usize, rng: &mut fastrand::Rng) -> Vec<u8> {
        let bytes = self.tile.memory_mut().bytes_mut(BUFFER, length).unwrap();
        rng.fill(bytes);
        bytes.to_vec()
    }

    fn holds(&self, expected: &[u8]) -> bool {
        self.tile.memory().bytes(BUFFER, expected.len()).unwrap() == expected
    }
}

fn at(offset: usize) -> u32 {
    BUFFER + offset as u32
}

/// [`Routine::call`] makes the check, so the other tests add paths to these.
#[test]
fn every_routine_changes_only_the_registers_that_it_may() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../frontend/runtime");
    let read = |entry: std::io::Result<DirEntry>| read_to_string(entry.unwrap().path()).unwrap();
    let source: String = folder.read_dir().unwrap().map(read).collect();
    let exports = source.lines().filter_map(|line| line.strip_prefix(".weak "));
    let returns = |name: &&str| !name.contains("stack") && *name != "abort";
    let names: Vec<_> = exports.filter(returns).collect();
    assert!(names.len() > 70, "{names:?}");
    for name in names {
        let mut routine = Routine::new(name, WORKER);
        for (offset, float) in (0..4).zip([0.5, -1e9, 0.0, f32::NAN]) {
            let main = [(0, at(offset)), (1, at(64)), (2, 9), (8, 9)].map(|(n, x)| (Slot::m(n), x));
            routine.call(main.into_iter().chain([(Slot::a(0), f32::to_bits(float))]));
        }
    }
}

#[test]
fn poplars_copy_takes_any_alignment_and_needs_no_stack() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut copy = Routine::new("_Longmemcpy_entry", WORKER);
    let short = (0..64).flat_map(|n| (0..40).map(move |length| (n % 8, 64 + n / 8, length)));
    // These are longer than one `rpt` can count, and so must overlap to fit.
    for (from, to, length) in short.chain([(8, 0, 270_001), (7, 0, 270_002)]) {
        let mut expected = copy.scramble(length + 96, &mut rng);
        expected.copy_within(from..from + length, to);
        let arguments = [(0, at(from)), (1, at(to)), (8, length as u32), (11, 0)];
        copy.call(arguments.map(|(number, word)| (Slot::m(number), word)));
        assert!(copy.holds(&expected), "{length} bytes from {from} to {to}");
    }
    let stacks = copy.tile.stacks();
    assert!(copy.tile.memory().bytes(stacks.start, stacks.len()).unwrap().iter().all(|&b| b == 0));
}

#[test]
fn copies_may_overlap_either_way() {
    let mut rng = fastrand::Rng::with_seed(2);
    for (name, context) in [("memcpy", WORKER), ("memmove", WORKER), ("memmove", BOTH[1])] {
        let mut copy = Routine::new(name, context);
        for (from, to) in (0..13).flat_map(|from| (0..13).map(move |to| (from, to))) {
            for length in 0..26 {
                let mut expected = copy.scramble(48, &mut rng);
                expected.copy_within(from..from + length, to);
                assert_eq!(copy.integers(&[at(to), at(from), length as u32]) as u32, at(to));
                assert!(copy.holds(&expected), "{name}: {length} bytes from {from} to {to}");
            }
        }
    }
}

#[test]
fn memset_fills_only_its_range() {
    let mut rng = fastrand::Rng::with_seed(3);
    for mut memset in BOTH.map(|context| Routine::new("memset", context)) {
        for (start, length) in (0..8).flat_map(|start| (0..24).map(move |length| (start, length))) {
            let (mut expected, word) = (memset.scramble(40, &mut rng), rng.u32(..));
            expected[start..start + length].fill(word as u8);
            assert_eq!(memset.integers(&[at(start), word, length as u32]) as u32, at(start));
            assert!(memset.holds(&expected), "{length} bytes at {start}");
        }
    }
}

#[test]
fn memcmp_orders_unsigned_bytes() {
    let mut rng = fastrand::Rng::with_seed(4);
    let mut memcmp = Routine::new("memcmp", WORKER);
    for _ in 0..300 {
        let bytes = memcmp.tile.memory_mut().bytes_mut(BUFFER, 16).unwrap();
        bytes.fill_with(|| if rng.u8(..4) == 0 { 200 } else { 3 });
        let (left, right, length) = (rng.usize(..8), rng.usize(..8), rng.usize(..8));
        let expected = bytes[left..][..length].cmp(&bytes[right..][..length]);
        let result = memcmp.integers(&[at(left), at(right), length as u32]) as i32;
        assert_eq!(result.cmp(&0), expected);
    }
}

#[test]
fn narrow_and_misaligned_stores_keep_their_neighbours() {
    let mut rng = fastrand::Rng::with_seed(5);
    let stores = [
        ("st8", 1, 1),
        ("st16", 2, 2),
        ("st16_misaligned", 2, 1),
        ("st32_align1", 4, 1),
        ("st32_align2", 4, 2),
    ];
    let cases = stores.into_iter().flat_map(|store| BOTH.map(|context| (store, context)));
    let floats = [
        ("st16f", 2, 2),
        ("st16f_misaligned", 2, 1),
        ("st32f_align1", 4, 1),
        ("st32f_align2", 4, 2),
    ];
    for ((name, width, alignment), context) in cases.chain(floats.map(|store| (store, WORKER))) {
        let mut store = Routine::for_context(name, context);
        let data = if name.contains('f') { Slot::a(0) } else { Slot::m(1) };
        for offset in (0..8).step_by(alignment) {
            let (mut expected, word) = (store.scramble(16, &mut rng), rng.u32(..));
            expected[offset..][..width].copy_from_slice(&word.to_le_bytes()[..width]);
            store.call([(Slot::m(0), at(offset)), (data, word)]);
            assert!(store.holds(&expected), "{name} at {offset}");
        }
    }
}

/// Numbers of every size and sign, and the extremes of `bits` bits.
fn awkward_integers(bits: u32, rng: &mut fastrand::Rng) -> Vec<u64> {
    let top = 1 << (bits - 1);
    let mut numbers = vec![0, 1, 2, 3, top - 1, top, top + 1, u64::MAX, 1 << 32, u64::MAX << 32];
    numbers.extend((0..30).map(|_| (rng.i64(..) >> rng.u32(64 - bits..64)).cast_unsigned()));
    numbers
}

fn pairs<T: Copy>(items: &[T]) -> impl Iterator<Item = (T, T)> {
    items.iter().flat_map(move |&left| items.iter().map(move |&right| (left, right)))
}

type Binary<T> = (&'static str, fn(T, T) -> T);

#[test]
fn words_divide() {
    let numbers = awkward_integers(32, &mut fastrand::Rng::with_seed(6));
    let routines: [Binary<u32>; 4] = [
        ("udivsi3", |a, b| a / b),
        ("umodsi3", |a, b| a % b),
        ("divsi3", |a, b| (a as i32).wrapping_div(b as i32) as u32),
        ("modsi3", |a, b| (a as i32).wrapping_rem(b as i32) as u32),
    ];
    for (name, host) in routines {
        for mut routine in BOTH.map(|context| Routine::for_context(name, context)) {
            for (a, b) in pairs(&numbers).map(|(a, b)| (a as u32, b as u32)) {
                let result = routine.integers(&[a, b]) as u32;
                let by_zero = if name.contains("mod") { a } else { 0 };
                let expected = if b == 0 { by_zero } else { host(a, b) };
                assert_eq!(result, expected, "{name}({a:#x}, {b:#x})");
            }
        }
    }
}

#[test]
fn pairs_divide_and_shift() {
    let numbers = awkward_integers(64, &mut fastrand::Rng::with_seed(7));
    let routines: [Binary<u64>; 7] = [
        ("__udivdi3", |a, b| a / b),
        ("__umoddi3", |a, b| a % b),
        ("__divdi3", |a, b| (a as i64).wrapping_div(b as i64) as u64),
        ("__moddi3", |a, b| (a as i64).wrapping_rem(b as i64) as u64),
        ("__ashldi3", |a, b| a << b),
        ("__lshrdi3", |a, b| a >> b),
        ("__ashrdi3", |a, b| (a as i64 >> b) as u64),
    ];
    for (name, host) in routines {
        let mut routine = Routine::new(name, WORKER);
        let seconds: Vec<_> = if name.contains("sh") {
            (0..64).collect()
        } else {
            numbers.iter().copied().filter(|&divisor| divisor != 0).collect()
        };
        for (&a, &b) in numbers.iter().flat_map(|a| seconds.iter().map(move |b| (a, b))) {
            let words = [a, a >> 32, b, b >> 32].map(|word| word as u32);
            assert_eq!(routine.integers(&words), host(a, b), "{name}({a:#x}, {b:#x})");
        }
    }
}

/// Special values, floats of every size, and many of an everyday size. None is a denormal.
fn awkward_floats(count: usize, rng: &mut fastrand::Rng) -> Vec<f32> {
    let special = [0.0, 0.5, 1.0, 2.0, 3.0, 10.0, f32::MIN_POSITIVE, f32::MAX, f32::INFINITY];
    let mut floats: Vec<_> = special.into_iter().flat_map(|x| [x, -x]).chain([f32::NAN]).collect();
    for _ in 0..count {
        floats.extend([f32::from_bits(rng.u32(..))].into_iter().filter(|x| x.is_normal()));
        floats.extend([2.0, 20.0].map(|width| (rng.f32() - 0.5) * width));
    }
    floats
}

/// Asserts that a result is within `tolerance` units in the last place, and has the right sign.
fn assert_close(call: std::fmt::Arguments<'_>, result: f32, exact: f64, tolerance: f64) {
    let rounded = exact as f32;
    let is_close = if rounded.is_normal() {
        let unit = f32::from_bits(rounded.to_bits() & 0x7F80_0000) as f64 * f64::from(f32::EPSILON);
        result == rounded || (f64::from(result) - exact).abs() <= tolerance * unit
    } else if rounded.is_nan() {
        result.is_nan()
    } else {
        let flushed = if rounded.is_finite() { 0_f32.copysign(rounded) } else { rounded };
        result.to_bits() == flushed.to_bits()
    };
    assert!(is_close, "{call} is {result:e}, not {exact:e}");
}

#[test]
fn functions_of_one_float_are_within_their_stated_error() {
    type Unary = (&'static str, fn(f64) -> f64, f64);
    let functions: [Unary; 21] = [
        ("fabsf", f64::abs, 0.0),
        ("rintf", f64::round_ties_even, 0.0),
        ("ceilf", f64::ceil, 0.0),
        ("floorf", f64::floor, 0.0),
        ("truncf", f64::trunc, 0.0),
        ("roundf", f64::round, 0.0),
        ("sqrtf", f64::sqrt, 0.0),
        ("expf", f64::exp, 1.0),
        ("exp2f", f64::exp2, 1.0),
        ("logf", f64::ln, 1.0),
        ("log2f", f64::log2, 1.0),
        ("tanhf", f64::tanh, 1.0),
        ("log10f", f64::log10, 4.0),
        ("log1pf", f64::ln_1p, 4.0),
        ("expm1f", f64::exp_m1, 4.0),
        ("sinf", f64::sin, 4.0),
        ("cosf", f64::cos, 4.0),
        ("asinf", f64::asin, 4.0),
        ("acosf", f64::acos, 4.0),
        ("atanf", f64::atan, 4.0),
        ("tanf", f64::tan, 6.0),
    ];
    let mut floats = awkward_floats(1000, &mut fastrand::Rng::with_seed(8));
    // The reduction of an angle cancels most near a multiple of a quarter turn.
    floats.extend((1..200).map(|turns| (f64::from(turns) * std::f64::consts::FRAC_PI_2) as f32));
    floats.push(16_367_173.0 * 2_f32.powi(72));
    for (name, host, tolerance) in functions {
        let mut routine = Routine::new(name, WORKER);
        for &x in &floats {
            let result = routine.floats(&[x]);
            assert_close(format_args!("{name}({x:e})"), result, host(x.into()), tolerance);
        }
    }
}

#[test]
fn functions_of_two_floats_are_within_their_stated_error() {
    let floats = awkward_floats(25, &mut fastrand::Rng::with_seed(9));
    let functions: [Binary<f64>; 5] = [
        ("fminf", f64::min),
        ("fmaxf", f64::max),
        ("fmodf", |x, y| x % y),
        ("atan2f", f64::atan2),
        ("powf", f64::powf),
    ];
    for (name, host) in functions {
        let mut routine = Routine::new(name, WORKER);
        for (x, y) in pairs(&floats) {
            let exact = host(x.into(), y.into());
            let tolerance = match name {
                "atan2f" => 4.0,
                // At the very ends of the range, that much error overflows or underflows.
                "powf" if (125.99..128.01).contains(&exact.abs().log2().abs()) => continue,
                "powf" => 1.0 + 2.0 * exact.abs().log2().abs(),
                // C leaves the order of the two zeros open.
                "fminf" | "fmaxf" if x == y => continue,
                _ => 0.0,
            };
            let result = routine.floats(&[x, y]);
            assert_close(format_args!("{name}({x:e}, {y:e})"), result, exact, tolerance);
        }
    }
}

#[test]
fn strict_comparisons_raise_nothing_for_a_quiet_nan() {
    type Relation = (&'static str, &'static str, fn(f32, f32) -> bool);
    let relations: [Relation; 7] = [
        ("oeq", "une", |x, y| x == y),
        ("one", "ueq", |x, y| x.partial_cmp(&y).is_some_and(|order| order.is_ne())),
        ("ogt", "ule", |x, y| x > y),
        ("oge", "ult", |x, y| x >= y),
        ("olt", "uge", |x, y| x < y),
        ("ole", "ugt", |x, y| x <= y),
        ("ord", "uno", |x, y| x.partial_cmp(&y).is_some()),
    ];
    let floats = [f32::NEG_INFINITY, -0.0, 0.0, 1.5, f32::NAN];
    for (ordered, opposite, holds) in relations {
        for (name, wanted) in [(ordered, true), (opposite, false)] {
            let mut compare = Routine::new(&format!("__strict_f32cmp_{name}"), WORKER);
            compare.tile.track_fp_status();
            for (x, y) in pairs(&floats) {
                compare.floats(&[x, y]);
                let expected = if holds(x, y) == wanted { u32::MAX } else { 0 };
                assert_eq!(compare.word(Slot::m(0)), expected, "{name}({x}, {y})");
                assert_eq!(compare.word(Slot::FP_STS), 0, "{name}({x}, {y})");
            }
            compare.floats(&[1.0, f32::from_bits(0x7F80_0001)]);
            assert_eq!(compare.word(Slot::FP_STS), ipujit_isa::op::status::INVALID, "{name}");
        }
    }
}

#[test]
fn poplibs_accuracy_check_compares_the_relative_error() {
    let mut check = Routine::new(ACCURACY_CHECK, WORKER);
    let cases = [
        (0.5, 1e-6, true),
        (0.5, 0.0, false),
        (0.0, 1.0, false),
        (-0.1, 1e-3, true),
        (-0.1, 1e-4, false),
        (1e-7, 1e-2, false),
        // A cast that overflows saturates, as NANOO is off.
        (65_600.0, 1e-2, true),
        (1e6, 1e-2, false),
        (f32::NAN, 1.0, false),
    ];
    assert_eq!(f16::from_f32(0.1).to_f32(), 0.099_975_586, "an error of 2.4e-4");
    for (number, tolerance, accurate) in cases {
        let every_trap_and_nanoo = (Slot::FP_CTL, 0x10_0007);
        let floats = [(Slot::a(0), number.to_bits()), (Slot::a(1), f32::to_bits(tolerance))];
        check.call(floats.into_iter().chain([every_trap_and_nanoo]));
        assert_eq!(check.word(Slot::m(0)), u32::from(accurate), "{number} within {tolerance}");
    }
}

#[test]
fn a_frame_larger_than_the_stack_traps_on_a_line_that_says_so() {
    for (frame, overflows) in [(memory_map::STACK, false), (memory_map::STACK + 8, true)] {
        let source = "
            start: setzi $m6, FRAME
            cmpult $m6, $m6, __worker_stack_max_growth_plus_one
            brz $m6, _stackoverflow
            exitz $mzero";
        let assembler = Assembler::new().define("FRAME", frame.to_string()).text("a.S", source);
        let Linked { program, debug } = assembler.assemble().unwrap();
        let start = program.symbol("start").unwrap().address;
        let mut tile = Tile::new(Arc::new(program));
        tile.call(WORKER, start);
        let stop = tile.run(&mut Interpreter::new(Cpu::detect()), 100);
        assert_eq!(stop, if overflows { Stop::Trap(0) } else { Stop::Exit(true) });
        if overflows {
            let line = debug.location(tile.context(WORKER).pc() - 4).unwrap().text;
            assert!(line.contains("stack has overflowed"), "{line}");
        }
    }
}
