//! When compiling has come to pay, and how much of it a module may do.
//!
//! One counter decides: a module's credit. Each bundle that runs before its code is compiled adds
//! one, and compiling a function takes its price off. A price takes the interpreter about twice as
//! long as compiling takes, so at no moment has compiling added much over half to a run. The function
//! that is bought is the one at the PC, which favours code as much as time is spent in it.

use ipujit_host::sync::OnceLock;
use ipujit_isa::Program;
use ipujit_lowering::Extent;
use ipujit_lowering::ir::{Dominators, Function, loops};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The price of compiling one bundle. That takes about as long as interpreting it 6,000 times, whether
/// it is cheap or dear, since both times grow with the operations that it stands for.
const PRICE_OF_A_BUNDLE: u64 = 12_288;
/// Planning a loop and making its kernels costs as much as this many bundles.
const BUNDLES_PER_LOOP: u64 = 32;
/// And so does the fixed part of a function, such as mapping its memory.
const BUNDLES_PER_FUNCTION: u64 = 32;
/// Lifting a function to learn its price costs about this part of compiling it.
const LIFTING_SHARE: u64 = 8;
/// No more is saved up, so a run that starts with much credit is not deaf to interrupts for long.
/// No function costs more.
const MAX_CREDIT: u64 = 1 << 27;
/// The interpreter runs this many bundles before the dispatcher looks again. Few workers run for
/// longer, so most functions start where a launch does, and a long loop is still entered early.
const STINT: u64 = 1 << 17;

/// The most SSA values that a module compiles, which take about a minute.
const MAX_VALUES: u64 = 1 << 24;
/// The most executable memory that a module's functions take.
const MAX_CODE_BYTES: u64 = 128 << 20;

/// The price of a function that has been lifted.
pub fn price(function: &Function, extent: &Extent) -> u64 {
    let loops = loops::find(&Dominators::of(function)).len() as u64;
    let bundles = extent.bundles.len() as u64 + loops * BUNDLES_PER_LOOP + BUNDLES_PER_FUNCTION;
    (bundles * PRICE_OF_A_BUNDLE).min(MAX_CREDIT)
}

/// What a module has earned and spent. Compiled code never touches it.
#[derive(Default)]
pub struct Account {
    credit: AtomicU64,
    /// For each instruction word, the price of the function there, or 0 until that is known.
    prices: OnceLock<Box<[AtomicU64]>>,
    values: AtomicU64,
    code_bytes: AtomicU64,
}

/// How many bundles to interpret at a time, given [`Run::threshold`](crate::Run::threshold).
pub fn stint(threshold: Option<u64>) -> u64 {
    threshold.map_or(STINT, |bundles| bundles.clamp(1, STINT))
}

impl Account {
    pub fn earn(&self, bundles: u64) {
        self.credit.update(Relaxed, Relaxed, |credit| credit.saturating_add(bundles));
    }

    /// Takes a price off the credit, if that is enough.
    pub fn pay(&self, price: u64) -> bool {
        let rest = |credit: u64| credit.min(MAX_CREDIT.max(price)).checked_sub(price);
        self.credit.try_update(Relaxed, Relaxed, rest).is_ok()
    }

    /// Pays for the function at an address, if the credit is enough. `quote` gives its price.
    pub fn buy(&self, program: &Program, address: u32, quote: impl FnOnce() -> u64) -> bool {
        if self.credit.load(Relaxed) < BUNDLES_PER_FUNCTION * PRICE_OF_A_BUNDLE {
            return false;
        }
        let unknown = || (0..program.code_words()).map(|_| AtomicU64::new(0)).collect();
        let index = Program::index(address).expect("an instruction is there");
        let known = &self.prices.get_or_init(unknown)[index];
        let mut price = known.load(Relaxed);
        if price == 0 {
            price = quote();
            known.store(price, Relaxed);
            let fee = price / LIFTING_SHARE;
            self.credit.update(Relaxed, Relaxed, |credit| credit.saturating_sub(fee));
        }
        self.pay(price)
    }

    /// Counts a compilation towards the limits.
    pub fn record(&self, values: u64, code_bytes: u64) {
        self.values.fetch_add(values, Relaxed);
        self.code_bytes.fetch_add(code_bytes, Relaxed);
    }

    /// Fails once the module may compile no more.
    pub fn check_limits(&self) -> Result<(), &'static str> {
        if self.values.load(Relaxed) >= MAX_VALUES {
            Err("the module has reached its limit of compiling")
        } else if self.code_bytes.load(Relaxed) >= MAX_CODE_BYTES {
            Err("the module has reached its limit of compiled code")
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Activity, CodeCache, Local, Run};
    use ipujit_frontend::Assembler;
    use ipujit_isa::{Cpu, Mode, Role};
    use ipujit_tile::{ContextId, Interpreter, Stop, Tile};
    use std::sync::Arc;

    /// Enters a run of additions at each of its first ten addresses.
    const TARGETS: &str = "
main:   setzi $m1, body
        setzi $m2, 9
        setzi $m6, back
next:   br $m1
back:   add $m1, $m1, 4
        brnzdec $m2, next
        br $lr
body:
.rept 20
        add $m3, $m3, 1
.endr
        br $m6
";

    /// The activity of a run that agrees with the interpreter's, unless it was interrupted.
    fn run(
        prepare: impl FnOnce(&Account),
        is_interrupted: impl Fn(&CodeCache) -> bool,
    ) -> (CodeCache, Stop, Activity) {
        let program = Arc::new(Assembler::new().text("t.S", TARGETS).assemble().unwrap().program);
        let mut tile = Tile::new(program.clone());
        tile.call(ContextId::worker(0).unwrap(), program.symbol("main").unwrap().address);
        let (mut expected, mut interpreter) = (tile.clone(), Interpreter::new(Cpu::detect()));
        let cache = CodeCache::new(program, Cpu::detect(), false);
        prepare(&cache.account);
        let (mut local, is_interrupted) = (Local::default(), || is_interrupted(&cache));
        let how = Run { is_interrupted: Some(&is_interrupted), ..Run::COMPILED };
        let stop = cache.run(&mut tile, interpreter, &mut local, &how, u64::MAX);
        let budget = if stop == Stop::Budget { tile.instructions() } else { u64::MAX };
        assert_eq!(expected.run(&mut interpreter, budget), stop);
        assert_eq!(tile.difference(&expected), None);
        (cache, stop, local.activity)
    }

    #[test]
    fn past_either_limit_the_interpreter_runs() {
        let (cache, _, activity) = run(|_| {}, |_| false);
        assert_eq!((cache.compiled(), activity.fallbacks), (11, 0));
        for (values, code_bytes) in [(MAX_VALUES - 1, 0), (0, MAX_CODE_BYTES - 1)] {
            let (cache, stop, activity) = run(|it| it.record(values, code_bytes), |_| false);
            assert_eq!((stop, cache.compiled()), (Stop::Exit(true), 1));
            assert_eq!((activity.native_calls, activity.fallbacks), (1, 1));
        }
    }

    #[test]
    fn an_interrupt_is_heard_before_the_next_compilation() {
        let (cache, stop, _) = run(|_| {}, |cache| cache.compiled() >= 3);
        assert_eq!((stop, cache.compiled()), (Stop::Budget, 3));
    }

    #[test]
    fn an_interrupt_during_a_compilation_leaves_nothing_behind() {
        for heard_at in 1..=ipujit_lowering::passes::PIPELINE.len() + 1 {
            let polls = std::cell::Cell::new(0);
            let (cache, stop, _) = run(|_| {}, |_| polls.replace(polls.get() + 1) >= heard_at);
            assert_eq!((stop, cache.compiled()), (Stop::Budget, 0));
            let (program, control) = (&cache.program, Default::default());
            let mode = Mode {
                arch: program.arch(),
                role: Role::Worker,
                control,
                status_is_read: false,
                is_logged: false,
            };
            let region = cache.get(program.symbol("main").unwrap().address, mode).unwrap();
            assert_eq!(region.failure(), None);
        }
    }

    #[test]
    fn credit_is_not_saved_up_without_end() {
        let account = Account::default();
        account.earn(u64::MAX);
        assert_eq!((0..100).filter(|_| account.pay(MAX_CREDIT / 4)).count(), 4);
    }
}
