//! Compiling all of an entry ahead of time, and showing each stage of that.

use crate::Module;
use crate::machine::Coverage;
use ipujit_engine::{Region, Stage};
use ipujit_frontend::{Diagnostic, Reach};
use ipujit_isa::{FpControl, Mode, Role, Slot};
use ipujit_tile::VertexKind;
use rustc_hash::FxHashSet;

/// A function covers all that follows its start, so many ways into one stretch of code would compile
/// it many times. Past this many copies of what an entry reaches, only new code is compiled ahead.
const MAX_COPIES: usize = 8;

impl Module {
    /// Compiles all that an entry can reach, for the default floating-point mode. Running does
    /// this by itself, a piece at a time. It fails if the entry can reach an undefined symbol.
    pub fn compile(&self, entry: u32, kind: VertexKind) -> Result<Coverage, Diagnostic> {
        let reach = self.reach(entry)?;
        let mut coverage = Coverage::default();
        for (address, _, region) in self.regions(entry, kind, &reach) {
            let failure = region.failure().map(|why| (address, why.to_owned()));
            let refused = region.extent.refused.iter().map(|(at, fault)| (*at, fault.to_string()));
            let describe = |(at, why): (u32, String)| self.debug().diagnostic_at(at, why);
            coverage.interpreted.extend(failure.into_iter().chain(refused).map(describe));
            coverage.loops.extend(&region.remarks);
        }
        Ok(coverage)
    }

    /// The text of an entry's code at one stage.
    pub fn dump(&self, entry: u32, kind: VertexKind, stage: Stage) -> Result<String, Diagnostic> {
        let reach = self.reach(entry)?;
        if stage == Stage::Asm {
            return Ok(self.debug().listing(self.program(), &reach));
        }
        let mut text = String::new();
        for (address, mode, _) in self.regions(entry, kind, &reach) {
            let body =
                self.cache().dump(address, mode, stage, &|at, slot| self.slot_name(at, slot));
            let body = body.map_err(|why| self.debug().diagnostic_at(address, why))?;
            text += &format!("; {}\n{}\n\n", self.cache().name(address), body.trim_end());
        }
        Ok(text)
    }

    /// What the source calls a slot at an address.
    fn slot_name(&self, address: u32, slot: Slot) -> String {
        let names = self.debug().register_names(address);
        let name =
            names.iter().find(|name| (name.first..name.first.plus(name.count)).contains(&slot));
        name.map_or_else(|| format!("${slot}"), |name| format!("${}", name.name))
    }

    /// Compiles regions until they cover what the entry can reach.
    fn regions(&self, entry: u32, kind: VertexKind, reach: &Reach) -> Vec<(u32, Mode, &Region)> {
        let program = self.program();
        let role_at = |address| match (kind.role(), self.debug().role(address)) {
            (Role::Supervisor, Some(role)) => role,
            (role, _) => role,
        };
        let mut regions = Vec::new();
        let (mut started, mut covered) = (FxHashSet::default(), FxHashSet::<u32>::default());
        let mut work = vec![(entry, kind.role())];
        let (mut taken, mut rest) = (reach.taken.iter(), reach.bundles.iter());
        let mut room = MAX_COPIES * reach.bundles.len();
        while let Some((address, role)) = work.pop().or_else(|| {
            let next = taken.next().or_else(|| rest.find(|at| !covered.contains(at)));
            next.map(|&address| (address, role_at(address)))
        }) {
            if room == 0 && covered.contains(&address) {
                continue;
            }
            let status_is_read = program.reads_fp_status();
            let mode = Mode {
                arch: program.arch(),
                role,
                control: FpControl::default(),
                status_is_read,
                is_logged: role == Role::Worker && kind != VertexKind::Vertex,
            };
            let region =
                self.cache().get(address, mode).filter(|_| started.insert((address, role)));
            let Some(region) = region else { continue };
            room = room.saturating_sub(region.extent.bundles.len());
            covered.extend(&region.extent.bundles);
            work.extend(region.extent.onward.iter().map(|&address| (address, role)));
            regions.push((address, mode, region));
        }
        regions
    }
}
