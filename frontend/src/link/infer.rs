//! Works out from compiled code what its source would have said.

use crate::debug::{DebugInfo, Reference, Target};
use ipujit_isa::memory_map::BASE;
use ipujit_isa::{Arch, Bundle, Csr, Flow, Opcode, Operand, Role};
use std::collections::VecDeque;
use std::ops::Range;

fn bundle_at(arch: Arch, image: &[u8], address: u32) -> Option<Bundle> {
    Bundle::decode(arch, image.get(address.checked_sub(BASE)? as usize..)?).ok()
}

/// Gives each bundle that has no role that of the nearest instruction which only one kind of context
/// can execute: one that it leads to, or failing that one that leads to it.
pub fn roles(arch: Arch, image: &[u8], debug: &mut DebugInfo) {
    let places = &mut debug.places;
    if places.iter().all(|place| place.role.is_some()) {
        return;
    }
    // Declared roles are no evidence, as both kinds of context branch to the runtime's routines.
    let mut roles = vec![None; places.len()];
    let (mut forward, mut backward) = (Vec::new(), Vec::new());
    for (from, address) in places.iter().map(|place| place.offset).enumerate() {
        let Some(bundle) = bundle_at(arch, image, address) else { continue };
        roles[from] = bundle.role().or_else(|| role_of_csr(&bundle));
        let next = Some(address + bundle.size());
        let successors = match bundle.effects(address).flow {
            Flow::Next => [next, None],
            Flow::Jump(target) => [Some(target), None],
            Flow::Branch(target) | Flow::Call(target) => [next, Some(target)],
            Flow::Indirect | Flow::Exit => [None, None],
        };
        for successor in successors.into_iter().flatten() {
            if let Ok(to) = places.binary_search_by_key(&successor, |place| place.offset) {
                forward.push((from, to));
                backward.push((to, from));
            }
        }
    }
    backward.sort_unstable();
    spread(&mut roles, &backward);
    spread(&mut roles, &forward);
    for (place, role) in places.iter_mut().zip(roles) {
        place.role = place.role.or(role);
    }
}

/// The supervisor, if a bundle names a CSR that no worker has. A worker's CSR is no evidence, as the
/// supervisor may have one of its own at that index.
fn role_of_csr(bundle: &Bundle) -> Option<Role> {
    let main = bundle.main().filter(|main| matches!(main.opcode(), Opcode::Get | Opcode::Put))?;
    let index = main.operands().find(|it| matches!(it, Operand::Immediate(_)))?.immediate();
    let has = |role| Csr::ALL.iter().any(|it| it.row().address == index && it.belongs_to(role));
    let supervisor_has = has(Role::Supervisor) || Csr::is_unmodelled(index);
    (supervisor_has && !has(Role::Worker)).then_some(Role::Supervisor)
}

/// Carries roles along edges, which are in order of their starts, to the nearest first.
fn spread(roles: &mut [Option<Role>], edges: &[(usize, usize)]) {
    let mut queue: VecDeque<_> = (0..roles.len()).filter(|&index| roles[index].is_some()).collect();
    while let Some(from) = queue.pop_front() {
        let first = edges.partition_point(|edge| edge.0 < from);
        for &(_, to) in edges[first..].iter().take_while(|edge| edge.0 == from) {
            if roles[to].is_none() {
                roles[to] = roles[from];
                queue.push_back(to);
            }
        }
    }
}

/// Finds the addresses of code that a linked image takes, since it has no relocations to show them.
pub fn taken_addresses(arch: Arch, image: &[u8], addresses: Range<u32>, debug: &mut DebugInfo) {
    let first = debug.places.partition_point(|place| place.offset < addresses.start);
    for place in debug.places[first..].iter().take_while(|place| place.offset < addresses.end) {
        let bundle = bundle_at(arch, image, place.offset);
        let main =
            bundle.as_ref().and_then(Bundle::main).filter(|main| main.opcode() == Opcode::Setzi);
        let address =
            main.and_then(|main| main.operands().last()).map(|operand| operand.immediate());
        if let Some(address) = address.filter(|&address| debug.place(address).is_some()) {
            let (from, origin) = (place.offset, place.origins[0]);
            debug.code_references.push(Reference { from, target: Target::Code(address), origin });
        }
    }
}
