//! Keeping the compilers from harming the process, and the process from harming them.

use ipujit_host::{fork, in_default_float_mode};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs a compiler, whose constant folding needs the default floating-point mode and whose locks a
/// child must not inherit. A panic is a failure to compile, so the code runs in a slower way.
pub(crate) fn contained<T>(compile: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    let outcome = fork::delay(|| in_default_float_mode(|| catch_unwind(AssertUnwindSafe(compile))));
    outcome.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| panic.downcast_ref().copied()).unwrap_or("no message");
        Err(format!("a bug in ipujit stopped the compiler: {text}"))
    })
}

#[cfg(test)]
pub(crate) mod tests {
    use crate::{CodeCache, Local, Run};
    use ipujit_frontend::Assembler;
    use ipujit_isa::Cpu;
    use ipujit_tile::{ContextId, Interpreter, Stop, Tile};
    use std::cell::Cell;
    use std::sync::Arc;

    thread_local! {
        /// How many more functions this thread makes before each further one panics.
        static SOUND_FUNCTIONS: Cell<i64> = const { Cell::new(i64::MAX) };
    }

    pub fn panic_if_due() {
        SOUND_FUNCTIONS.set(SOUND_FUNCTIONS.get() - 1);
        assert!(SOUND_FUNCTIONS.get() >= 0, "planted");
    }

    /// A short vector loop whose stride is in a register. It starts often enough to be specialised.
    /// `$m7` depends on its own past, so the rows do not run side by side.
    const ROWS: &str = "
main:   setzi $m3, 5000
        ld32 $m5, $m12, $mzero, 0
        add $m5, $m5, 1
row:    setzi $m0, 0x90000
        setzi $m6, 0xA0000
        setzi $m1, 100
word:   ld32step $m2, $mzero, $m0+=, $m5
        shr $m4, $m2, 3
        add $m2, $m2, $m4
        add $m2, $m2, 1
        st32step $m2, $mzero, $m6+=, 1
        brnzdec $m1, word
        mul $m7, $m7, $m7
        add $m7, $m7, 3
        brnzdec $m3, row
        br $lr
";

    #[test]
    fn a_panic_in_any_compiler_only_costs_speed() {
        let program = Arc::new(Assembler::new().text("rows.S", ROWS).assemble().unwrap().program);
        let mut start = Tile::new(program.clone());
        start.call(ContextId::worker(0).unwrap(), program.symbol("main").unwrap().address);
        let mut expected = start.clone();
        assert_eq!(expected.run(&mut Interpreter::new(Cpu::detect()), u64::MAX), Stop::Exit(true));

        let specialised_iterations = || {
            let (cache, mut local) =
                (CodeCache::new(program.clone(), Cpu::detect(), false), Local::default());
            for mut tile in [start.clone(), start.clone()] {
                let interpreter = Interpreter::new(cache.cpu);
                let stop = cache.run(&mut tile, interpreter, &mut local, &Run::COMPILED, u64::MAX);
                assert_eq!((stop, tile.difference(&expected)), (Stop::Exit(true), None));
            }
            local.activity.specialised_iterations
        };
        assert!(specialised_iterations() > 0);
        for sound in 0..i64::MAX - SOUND_FUNCTIONS.get() {
            SOUND_FUNCTIONS.set(sound);
            assert_eq!(specialised_iterations(), 0);
        }
    }
}
