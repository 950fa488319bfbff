//! Giving a kernel's nodes registers.
//!
//! A body is straight code, so every later use is known, and the value that is needed last is the
//! one to give up its register. Fixed values are computed before the loop. Those that are used most
//! stay in the registers that the loop can spare.

use super::node::{Body, Node, Vector};
use smallvec::SmallVec;

pub type Register = u32;

/// The registers that are left for fetching operands, beyond those that the loop's values need.
const FOR_FETCHING: usize = 3;

pub enum Action {
    /// A node, the register for its value, and those of its operands.
    Compute(Node, Register, SmallVec<[Register; 4]>),
    /// Writes a register to this slot of the scratch.
    Spill(Register, usize),
    Reload(Register, usize),
}

pub struct Allocation {
    pub before: Vec<Action>,
    pub each_turn: Vec<Action>,
    /// How many slots of scratch it needs.
    pub slots: usize,
}

impl Allocation {
    /// A turn up to its first store, and from there on.
    pub fn work_and_stores(&self) -> (&[Action], &[Action]) {
        let is_store = |action: &Action| matches!(action, Action::Compute(Node::Store(..), ..));
        self.each_turn.split_at(self.each_turn.iter().position(is_store).expect("it has an output"))
    }
}

pub fn allocate(body: &Body, registers: usize) -> Allocation {
    let Body { nodes, is_fixed, .. } = body;
    let mut is_live: Vec<_> = nodes.iter().map(Node::is_effect).collect();
    let mut uses_in_loop = vec![0; nodes.len()];
    let (mut alive, mut peak) = (0, 0);
    for (index, node) in nodes.iter().enumerate().rev() {
        if !is_live[index] {
            continue;
        }
        for operand in node.operands() {
            let is_last_use = !std::mem::replace(&mut is_live[operand], true);
            alive += usize::from(is_last_use && !is_fixed[operand]);
            uses_in_loop[operand] += usize::from(!is_fixed[index]);
        }
        peak = peak.max(alive);
        alive -= usize::from(!is_fixed[index] && !node.is_effect());
    }
    let (fixed, varying): (Vec<_>, Vec<_>) =
        (0..nodes.len()).filter(|&index| is_live[index]).partition(|&index| is_fixed[index]);

    let mut allocator = Allocator {
        body,
        uses: vec![Vec::new(); nodes.len()],
        held: vec![None; registers],
        slot_of: vec![None; nodes.len()],
        free_slots: Vec::new(),
        slots: 0,
        residents: 0,
        actions: Vec::new(),
    };
    let computed: Vec<_> = fixed.iter().copied().filter(|&index| !nodes[index].is_leaf()).collect();
    allocator.run(&computed, |index| uses_in_loop[index] > 0);
    let mut wanted: Vec<_> = fixed.into_iter().filter(|&index| uses_in_loop[index] > 0).collect();
    wanted.sort_by_key(|&index| std::cmp::Reverse(uses_in_loop[index]));
    for index in wanted.into_iter().take(registers.saturating_sub(peak + FOR_FETCHING + 2)) {
        allocator.fetch(index, &[]);
        allocator.residents += 1;
    }
    let before = std::mem::take(&mut allocator.actions);
    allocator.run(&varying, |_| false);
    Allocation { before, each_turn: allocator.actions, slots: allocator.slots }
}

struct Allocator<'a> {
    body: &'a Body,
    /// For each value, the nodes that are yet to use it, the next one last.
    uses: Vec<Vec<Vector>>,
    /// What each register holds.
    held: Vec<Option<Vector>>,
    slot_of: Vec<Option<usize>>,
    free_slots: Vec<usize>,
    slots: usize,
    /// This many of the first registers keep their values for good.
    residents: usize,
    actions: Vec<Action>,
}

impl Allocator<'_> {
    /// Computes these nodes. It leaves no value in a register, and those that are `kept` in slots.
    fn run(&mut self, order: &[Vector], is_kept: impl Fn(Vector) -> bool) {
        let nodes = &self.body.nodes;
        for &index in order.iter().rev() {
            nodes[index].operands().into_iter().for_each(|operand| self.uses[operand].push(index));
        }
        for &index in order {
            let operands = nodes[index].operands();
            let args: SmallVec<_> = operands.iter().map(|&it| self.fetch(it, &operands)).collect();
            operands.iter().for_each(|&operand| _ = self.uses[operand].pop());
            // Otherwise the result has a register of its own, which a blend can use for its mask.
            let out = match nodes[index] {
                Node::Ternary(..) if self.is_spent(args[0]) => args[0],
                _ => self.vacate(&operands),
            };
            for (&operand, &register) in operands.iter().zip(&args) {
                if self.is_spent(register) {
                    self.held[register as usize] = None;
                    let slot = self.slot_of[operand].take_if(|_| !self.body.is_fixed[operand]);
                    self.free_slots.extend(slot);
                }
            }
            self.actions.push(Action::Compute(nodes[index], out, args));
            if is_kept(index) {
                self.spill(index, out);
            }
            self.held[out as usize] = Some(index).filter(|_| !self.uses[index].is_empty());
        }
    }

    /// Whether a register holds what is no longer needed.
    fn is_spent(&self, register: Register) -> bool {
        register as usize >= self.residents
            && self.held[register as usize].is_some_and(|value| self.uses[value].is_empty())
    }

    fn fetch(&mut self, value: Vector, needed: &[Vector]) -> Register {
        if let Some(register) = self.held.iter().position(|&held| held == Some(value)) {
            return register as Register;
        }
        let register = self.vacate(needed);
        self.held[register as usize] = Some(value);
        self.actions.push(match self.slot_of[value] {
            Some(slot) => Action::Reload(register, slot),
            None => Action::Compute(self.body.nodes[value], register, SmallVec::new()),
        });
        register
    }

    /// Frees a register that holds none of the `needed` values.
    fn vacate(&mut self, needed: &[Vector]) -> Register {
        if let Some(free) = self.held.iter().position(Option::is_none) {
            return free as Register;
        }
        let held = self.held.iter().flatten().copied().enumerate().skip(self.residents);
        let next_use = |&(_, value): &(usize, Vector)| self.uses[value].last().copied();
        let victim = held.filter(|(_, value)| !needed.contains(value)).max_by_key(next_use);
        let (register, value) = victim.expect("residents leave room for any one node");
        if self.slot_of[value].is_none() && !self.body.nodes[value].is_leaf() {
            self.spill(value, register as Register);
        }
        register as Register
    }

    fn spill(&mut self, value: Vector, register: Register) {
        let slot = self.free_slots.pop().unwrap_or(self.slots);
        self.slots = self.slots.max(slot + 1);
        self.slot_of[value] = Some(slot);
        self.actions.push(Action::Spill(register, slot));
    }
}
