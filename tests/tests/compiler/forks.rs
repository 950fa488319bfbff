//! Both engines run the same forks, so here they meet a tile that fetches every bundle from memory.

use ipujit::machine::{CpuLevel, Launch, VertexKind};
use ipujit::memory_map::{BASE, SIZE};
use ipujit::{ContextId, Slot};
use ipujit_isa::Cpu;
use ipujit_tests::case::{self, setting};
use ipujit_tests::generate::patch_case;
use ipujit_tile::Interpreter;
use libtest_mimic::Failed;
use std::ops::Range;
use std::sync::Arc;

pub fn compare(seeds: Range<u64>) -> Result<(), Failed> {
    for seed in seeds {
        let source = patch_case(seed);
        let mut tile = case::launch(&source, CpuLevel::Avx2).map_err(|why| format!("{why:?}"))?;
        tile.set_compile_threshold(Some(0));
        let module = tile.module();
        let empty = module.program().fork(&[], [], &Default::default());
        let mut plain = ipujit_tile::Tile::new(Arc::new(empty));
        let (entry, state) =
            module.address("main").zip(module.address("state")).ok_or("no main")?;
        let has_six = setting(&source, "workers") == Some(6);
        let kind = if has_six { VertexKind::MultiVertex } else { VertexKind::Vertex };
        plain.memory_mut().all_mut().copy_from_slice(tile.read(BASE, SIZE as usize)?);
        plain.seed(setting(&source, "seed").ok_or("no seed")?);
        plain.set_fp_control(setting(&source, "fp").unwrap_or_default());
        plain.launch(Launch { entry, kind, state });

        let budget = setting(&source, "budget").ok_or("no budget")?;
        let ours = (tile.run(budget), tile.instructions(), tile.cycles());
        let stop = plain.run(&mut Interpreter::new(Cpu::detect()), budget);
        let theirs = (stop, plain.instructions(), plain.cycles());
        let mut slots = ContextId::all().flat_map(|id| Slot::all().map(move |slot| (id, slot)));
        let slot = slots.find(|&(id, slot)| tile.register(id, slot) != plain.context(id).get(slot));
        let has_same_memory = tile.read(BASE, SIZE as usize)? == plain.memory().all();
        if ours != theirs || slot.is_some() || !has_same_memory {
            let what = format!("{ours:x?} against {theirs:x?}, {slot:?}, {has_same_memory}");
            return Err(format!("seed {seed}: {what}\n{source}").into());
        }
    }
    Ok(())
}
