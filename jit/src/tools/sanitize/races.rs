//! Which accesses only timing puts in order.
//!
//! A load may race with a store that comes after it, so the stores are found in a run of their own.

use crate::machine::{AccessKind, Engine, Role};
use crate::{ContextId, Stop, Tile, WORKERS};
use ipujit_isa::{Issue, Opcode};
use rustc_hash::FxHashMap;

/// Where an access stands among the supervisor's launches and `sync`s.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub by: ContextId,
    syncs: u64,
    /// How many launches the supervisor had made, or for a worker how many up to its own.
    launches: u64,
}

impl Stamp {
    /// Whether nothing but timing says which of two accesses is first.
    pub fn races_with(self, other: Stamp) -> bool {
        let launches = |it: Stamp, later: Stamp| {
            it.by.role() == Role::Supervisor && it.launches < later.launches
        };
        self.by != other.by
            && self.syncs == other.syncs
            && !launches(self, other)
            && !launches(other, self)
    }
}

/// Follows a run, and stamps each bundle.
#[derive(Default)]
pub struct Stamper {
    syncs: u64,
    launches: u64,
    /// Whether the supervisor's last instruction was a `sync`, which is over when its next issues.
    is_syncing: bool,
    /// The launch of each active worker.
    workers: [Option<u64>; WORKERS],
}

impl Stamper {
    /// The stamp of the bundle that a context is about to run.
    pub fn stamp(&mut self, tile: &Tile, by: ContextId, pc: u32) -> Stamp {
        let opcode = tile.state.fetch(pc).and_then(|placed| Some(placed.bundle.main()?.opcode()));
        let launches = if let Some(launch) = self.workers.get_mut(by.index()) {
            let own = *launch.get_or_insert(self.launches);
            launch.take_if(|_| opcode.is_some_and(|opcode| opcode.row().issue == Issue::Exit));
            own
        } else {
            self.syncs += u64::from(self.is_syncing);
            self.is_syncing = opcode == Some(Opcode::Sync);
            self.launches += u64::from(matches!(opcode, Some(Opcode::Run | Opcode::Runall)));
            self.launches
        };
        Stamp { by, syncs: self.syncs, launches }
    }
}

/// One context's stores to a word, between two launches or `sync`s.
#[derive(Clone, Copy)]
pub struct Change {
    pub stamp: Stamp,
    /// The address of the first one's bundle.
    pub at: u32,
    /// The bits that any of them changed.
    pub bits: u32,
}

/// Every change that a run makes to memory, by word and number of `sync`s.
#[derive(Default)]
pub struct Changes(FxHashMap<(u32, u64), Vec<Change>>);

impl Changes {
    /// Those of a tile that has just been launched.
    pub fn of(launched: &Tile, budget: u64) -> Changes {
        let mut changes = Changes::default();
        if launched.state.has_one_worker() {
            return changes;
        }
        let (mut tile, mut stamper) = (launched.clone(), Stamper::default());
        let mut stop = tile.run_on(Engine::Interpreter, 0);
        while stop == Stop::Budget && tile.instructions() < budget {
            let Some(footprint) = tile.preview() else { break };
            let (stamp, at) = (stamper.stamp(&tile, footprint.context, footprint.pc), footprint.pc);
            for store in footprint.accesses().iter().filter(|it| it.kind == AccessKind::Store) {
                let words = [store.value as u32, (store.value >> 32) as u32];
                for (address, new) in store.bytes().step_by(4).zip(words) {
                    let old = tile.read_values::<u32>(address, 1).map_or(new, |old| old[0]);
                    changes.add(address, Change { stamp, at, bits: old ^ new });
                }
            }
            stop = if tile.take_interrupt() { Stop::Interrupt } else { tile.step() };
        }
        changes
    }

    fn add(&mut self, address: u32, change: Change) {
        if change.bits == 0 {
            return;
        }
        let known = self.0.entry((address, change.stamp.syncs)).or_default();
        match known.iter_mut().rfind(|known| known.stamp == change.stamp) {
            Some(known) => known.bits |= change.bits,
            None => known.push(change),
        }
    }

    /// The changes to a word that a load of it races with.
    pub fn racing(&self, address: u32, load: Stamp) -> impl Iterator<Item = &Change> {
        let all = self.0.get(&(address, load.syncs)).into_iter().flatten();
        all.filter(move |change| change.stamp.races_with(load))
    }
}
