//! Guessing where branches through registers go, from the addresses of code that `setzi` puts there.
//!
//! Assembly has no indirect call, so function pointers and return addresses are often set that way.
//! Each guess is tested when the branch runs.

use super::MAX_BUNDLES;
use ipujit_isa::{Flow, Opcode, Operand, Placed, Program, Slot};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// No more pointers are followed through one bundle, which bounds the visits to it.
const MAX_POINTERS: usize = 8;

/// A register, and an address that it may hold.
type Pointer = (Slot, u32);

/// The likely targets of each branch through a register.
#[derive(Default)]
pub struct Targets(FxHashMap<u32, SmallVec<[u32; 2]>>);

impl Targets {
    /// Those in the code that is reachable from `entry`, or none if that is too much for one function.
    pub fn guess(program: &Program, entry: u32) -> Targets {
        let mut reaching = FxHashMap::from_iter([(entry, Vec::<Pointer>::new())]);
        let (mut targets, mut work) = (Targets::default(), vec![entry]);
        while let Some(address) = work.pop() {
            let Some(placed) = program.fetch(address) else { continue };
            if reaching.len() > MAX_BUNDLES {
                return Targets::default();
            }
            let (effects, mut pointers) =
                (placed.bundle.effects(address), reaching[&address].clone());
            if let Some(register) = branch_register(placed) {
                let held = pointers.iter().filter(|pointer| pointer.0 == register);
                targets.0.insert(address, held.map(|pointer| pointer.1).collect());
            }
            pointers.retain(|pointer| !effects.writes.contains(pointer.0));
            pointers.extend(pointer_set_by(program, placed));
            let (jump, next) = successors(placed, effects.flow);
            for &to in jump.iter().chain(&next).chain(targets.of(address)) {
                let mut has_changed = !reaching.contains_key(&to);
                let known = reaching.entry(to).or_default();
                for pointer in &pointers {
                    if known.len() < MAX_POINTERS && !known.contains(pointer) {
                        known.push(*pointer);
                        has_changed = true;
                    }
                }
                work.extend(has_changed.then_some(to));
            }
        }
        targets.0.retain(|_, all| !all.is_empty());
        targets
    }

    /// Those of the bundle at an address.
    pub fn of(&self, address: u32) -> &[u32] {
        self.0.get(&address).map_or(&[], |all| all)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Where a bundle may jump directly, and the bundle after it if that may come next or after a call.
pub fn successors(placed: &Placed, flow: Flow) -> (Option<u32>, Option<u32>) {
    match flow {
        Flow::Next => (placed.repeats_from, Some(placed.next)),
        Flow::Jump(target) => (Some(target), None),
        Flow::Branch(target) | Flow::Call(target) => (Some(target), Some(placed.next)),
        Flow::Indirect | Flow::Exit => (None, None),
    }
}

fn branch_register(placed: &Placed) -> Option<Slot> {
    let branch = placed.bundle.main().filter(|main| main.opcode() == Opcode::Br)?;
    match branch.operands().next()? {
        Operand::Registers(register, _) => Some(register),
        _ => None,
    }
}

fn pointer_set_by(program: &Program, placed: &Placed) -> Option<Pointer> {
    let set = placed.bundle.main().filter(|main| main.opcode() == Opcode::Setzi)?;
    let mut operands = set.operands();
    match (operands.next()?, operands.next()?) {
        (Operand::Registers(register, _), Operand::Immediate(address)) => {
            program.fetch(address).map(|_| (register, address))
        }
        _ => None,
    }
}
