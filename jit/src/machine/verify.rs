//! Running both engines from one state, and naming the first difference.

use crate::Tile;
use crate::error::Mismatch;
use crate::machine::Engine;
use ipujit_engine::Run;
use ipujit_tile::{Difference, Stop};

impl Tile {
    /// Runs the JIT, as [`Tile::run`] does, and checks its stop and all state against
    /// [lockstep](Engine::Lockstep). It compiles all that it can, and passes over breakpoints and interrupts.
    pub fn verify(&mut self, budget: u64) -> Result<Stop, Box<Mismatch>> {
        self.verify_with(budget, |tile, budget| tile.run_with(Engine::Jit, &Run::COMPILED, budget))
    }

    fn verify_with(
        &mut self,
        budget: u64,
        subject: impl Fn(&mut Tile, u64) -> Stop,
    ) -> Result<Stop, Box<Mismatch>> {
        let start = self.clone();
        let compare = |tile: &mut Tile, budget| {
            let mut reference = start.clone();
            let stops = [subject(tile, budget), reference.run_on(Engine::Lockstep, budget)];
            let difference = tile.state.difference(&reference.state);
            let agree = difference.is_none() && stops[0] == stops[1];
            if agree { Ok(stops[0]) } else { Err((difference, stops)) }
        };
        let mut found = match compare(self, budget) {
            Ok(stop) => return Ok(stop),
            Err(found) => found,
        };
        // A difference spreads, so look for the shortest run that shows one.
        let (mut agreeing, mut differing) = (0, budget);
        while differing - agreeing > 1 {
            let middle = agreeing + (differing - agreeing) / 2;
            match compare(&mut start.clone(), middle) {
                Ok(_) => agreeing = middle,
                Err(earlier) => (differing, found) = (middle, earlier),
            }
        }
        let (difference, [ours, reference]) = found;
        let what = match difference {
            Some(difference) => difference.to_string(),
            None => format!("the stop is {ours:?} against {reference:?}"),
        };
        let message = format!("the JIT and the interpreter differ: {what}");
        let address = start.clone().last_change(difference, differing);
        Err(Box::new(Mismatch {
            difference,
            diagnostic: self.module.debug().diagnostic_at(address, message),
        }))
    }

    /// The address of the last bundle to change the place that differs, or else of the last to run.
    fn last_change(mut self, difference: Option<Difference>, budget: u64) -> u32 {
        let watched = |tile: &Tile| match difference? {
            Difference::Memory(address, _) => {
                Some(u32::from_le_bytes(tile.read(address, 4).ok()?.try_into().ok()?).into())
            }
            Difference::Slot(id, slot, _) => Some(tile.register(id, slot)),
            Difference::Schedule => None,
        };
        self.state.move_on();
        let (mut changed_at, mut last) = (None, 0);
        for _ in 0..budget {
            let Some(id) = self.state.current() else { break };
            let before = watched(&self);
            last = self.state.context(id).pc();
            let stop = self.run_on(Engine::Interpreter, 1);
            if watched(&self) != before {
                changed_at = Some(last);
            }
            if stop != Stop::Budget {
                break;
            }
        }
        changed_at.unwrap_or(last)
    }
}

#[cfg(test)]
mod tests {
    use crate::machine::{Engine, Launch, VertexKind};
    use crate::{Assembler, Module, Stop, Tile};

    const SOURCE: &str =
        "f: setzi $m0, 0x90000\nsetzi $m1, 7\nst32 $m1, $m0, 0\nnop\nexitz $mzero\n";

    fn launched() -> Tile {
        let module = Module::new(Assembler::new().text("f.S", SOURCE).assemble().unwrap());
        let mut tile = Tile::new(&module);
        let entry = module.program().symbol("f").unwrap().address;
        tile.launch(Launch { entry, kind: VertexKind::Vertex, state: 0 });
        tile
    }

    #[test]
    fn a_wrong_store_is_named_at_its_line() {
        let mismatch = launched().verify_with(100, |tile, budget| {
            let stop = tile.run_on(Engine::Jit, budget);
            let byte = &mut tile.bytes_mut(0x90000, 1).unwrap()[0];
            *byte *= 2;
            stop
        });
        let text = mismatch.unwrap_err().to_string();
        assert!(text.contains("the word at 0x90000 is 0x0000000e against 0x00000007"), "{text}");
        assert!(text.contains("f.S:3"), "{text}");
    }

    #[test]
    fn a_wrong_stop_is_named() {
        let mismatch =
            launched().verify_with(100, |tile, budget| match tile.run_on(Engine::Jit, budget) {
                Stop::Exit(status) => Stop::Exit(!status),
                other => other,
            });
        let text = mismatch.unwrap_err().to_string();
        assert!(
            text.contains("Exit(false) against Exit(true)") && text.contains("f.S:5"),
            "{text}"
        );
    }
}
