//! Running a case.

use crate::case::{Case, Place};
use ipujit::machine::{Launch, VertexKind};
use ipujit::program::Arch;
use ipujit::{Assembler, ContextId, Module, Slot, Tile, memory_map};
use libtest_mimic::Failed;

pub const BUDGET: u64 = 100_000;

/// Slots that change as a matter of course.
const BOOKKEEPING: [Slot; 9] = [
    Slot::PC,
    Slot::CLOCK,
    Slot::REPEAT_COUNT,
    Slot::REPEAT_FIRST,
    Slot::REPEAT_END,
    Slot::JUMPED_FROM,
    Slot::REQUEST_0,
    Slot::REQUEST_1,
    Slot::REQUEST_2,
];

/// A tile that is about to run the case, and the context that will.
pub fn launch(case: &Case) -> Result<(Tile, ContextId), Failed> {
    let (kind, mode, end) = match case.given.get("on") {
        None => (VertexKind::Vertex, ".worker", "exitz $mzero"),
        Some("supervisor") => (VertexKind::Supervisor, ".supervisor", "br $lr"),
        Some(other) => return Err(format!("a case cannot run on `{other}`").into()),
    };
    let head = format!("#include \"poplar/TileConstants.hpp\"\n{mode}\n.align 8\nentry:");
    let source = format!("{head}\n{}{end}\n", case.code);
    let assemble = |arch| Assembler::new().arch(arch).text("case.S", &source).assemble();
    let arch = case.given.get("arch").map_or(Ok(Arch::Ipu2), str::parse)?;
    if arch != Arch::Ipu2 && assemble(Arch::Ipu2).is_ok() {
        return Err("the case assembles for ipu2 as well".into());
    }
    let module = Module::new(assemble(arch)?);
    let entry = module.program().symbol("entry").unwrap().address;
    module.debug().reach(module.program(), entry)?;
    let mut tile = Tile::new(&module);
    tile.launch(Launch { entry, kind, state: 0 });
    let id = tile.current().unwrap();
    for (place, word) in case.given.words(module.program())? {
        write(&mut tile, id, place, word.ok_or("`given` cannot have `?`")?);
    }
    Ok((tile, id))
}

fn read(tile: &Tile, id: ContextId, place: Place) -> u32 {
    match place {
        Place::Slot(slot, word) => (tile.register(id, slot) >> (32 * word)) as u32,
        Place::Memory(address) => bytemuck::pod_read_unaligned(tile.read(address, 4).unwrap()),
    }
}

fn write(tile: &mut Tile, id: ContextId, place: Place, value: u32) {
    match place {
        Place::Slot(slot, word) => {
            let kept = tile.register(id, slot) & !(0xFFFF_FFFF << (32 * word));
            tile.set_register(id, slot, kept | u64::from(value) << (32 * word));
        }
        Place::Memory(address) => tile.write(address, &value.to_le_bytes()).unwrap(),
    }
}

/// The places that differ between two tiles.
fn differences(tiles: [&Tile; 2], id: ContextId) -> Vec<String> {
    let slots = Slot::all().filter(|slot| !BOOKKEEPING.contains(slot));
    let mut places: Vec<_> = slots.flat_map(|slot| [0, 1].map(|i| Place::Slot(slot, i))).collect();
    if let Some(ipujit::error::Difference::Memory(..)) = tiles[0].difference(tiles[1]) {
        places.extend((memory_map::BASE..memory_map::END).step_by(4).map(Place::Memory));
    }
    let describe = |place| {
        let [found, expected] = tiles.map(|tile| read(tile, id, place));
        (found != expected)
            .then(|| format!("{place:x?} is {found:#010x}, and not {expected:#010x}"))
    };
    places.into_iter().filter_map(describe).collect()
}

/// Meanings differ when exceptions are tracked, so the case runs both with and without.
pub fn check(case: &Case) -> Result<(), Failed> {
    let (start, id) = launch(case)?;
    for tracked in [false, true] {
        let (mut tile, mut expected) = (start.clone(), start.clone());
        if tracked {
            tile.track_fp_status();
        }
        let stop = format!("{:x?}", tile.verify(BUDGET)?);
        let mut words = case.then.words(start.module().program())?;
        if !tracked || case.then.get("fp_sts").is_none() {
            words.push((Place::Slot(Slot::FP_STS, 0), None));
        }
        for (place, word) in words {
            write(&mut expected, id, place, word.unwrap_or(read(&tile, id, place)));
        }
        let mut wrong = differences([&tile, &expected], id);
        if stop != case.then.get("stop").unwrap_or("Exit(true)") {
            wrong.push(format!("the stop is {stop}"));
        }
        if case.then.get("cycles").is_some_and(|cycles| cycles != tile.cycles().to_string()) {
            wrong.push(format!("it took {} cycles", tile.cycles()));
        }
        if !wrong.is_empty() {
            return Err(wrong.join("\n").into());
        }
    }
    Ok(())
}
