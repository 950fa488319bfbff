//! Removes parameters that have one value, folds and numbers values, decides constant branches,
//! and joins blocks that follow each other, until nothing changes. It runs before vectorising.

use crate::fold::Builder;
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use ipujit_isa::Ty;
use rustc_hash::FxHashMap;

/// Each iteration exposes less, and any number of iterations is correct.
const MAX_ITERATIONS: usize = 8;

pub fn run(function: &mut Function) {
    let mut aliases = Aliases::default();
    for iteration in 0..MAX_ITERATIONS {
        let dominators = Dominators::of(function);
        if !remove_trivial_params(function, &dominators, &mut aliases) && iteration > 0 {
            break;
        }
        let mut rebuilder = Rebuilder {
            function,
            dominators: &dominators,
            aliases: &mut aliases,
            known: FxHashMap::default(),
            block: Function::ENTRY,
            insts: Vec::new(),
            spare: None,
        };
        dominators.order.iter().for_each(|&block| rebuilder.block(block));
        for state in function.exits.values_mut() {
            state.iter_mut().for_each(|(_, value)| *value = aliases.resolve(*value));
        }
    }
    join_blocks(function);
}

/// Values that have been replaced by others.
#[derive(Default)]
struct Aliases(SecondaryMap<Value, Option<Value>>);

impl Aliases {
    fn resolve(&mut self, mut value: Value) -> Value {
        let mut last = value;
        while let Some(other) = self.0[last] {
            last = other;
        }
        // The next search from any of these takes one step.
        while let Some(other) = self.0[value] {
            self.0[value] = Some(last);
            value = other;
        }
        last
    }

    fn replace(&mut self, values: &mut Values, old: Value, new: Value) {
        if old != new {
            values.suggest_origin(new, values.origin(old));
            self.0[old] = Some(new);
        }
    }
}

fn remove_trivial_params(
    function: &mut Function,
    dominators: &Dominators,
    aliases: &mut Aliases,
) -> bool {
    let (mut any, mut changed) = (false, true);
    let mut order = dominators.order.clone();
    while std::mem::take(&mut changed) {
        for &block in &order {
            let sources = &dominators.predecessors[block];
            for index in (0..function.blocks[block].params.len()).rev() {
                let param = function.blocks[block].params[index];
                let passed = |&(from, edge): &(Block, usize)| {
                    aliases.resolve(function.blocks[from].end.edges()[edge].args[index])
                };
                let mut others = sources.iter().map(passed).filter(|&arg| arg != param);
                let Some(only) = others.next().filter(|&first| others.all(|arg| arg == first))
                else {
                    continue;
                };
                aliases.replace(&mut function.values, param, only);
                function.blocks[block].params.remove(index);
                for &(from, edge) in sources {
                    function.blocks[from].end.edges_mut()[edge].args.remove(index);
                }
                (any, changed) = (true, true);
            }
        }
        // A sequence of loops gives way from the first to the last, but a nest from the inside out.
        order.reverse();
    }
    any
}

/// Makes each instruction again from the current names of its operands.
struct Rebuilder<'a> {
    function: &'a mut Function,
    dominators: &'a Dominators,
    aliases: &'a mut Aliases,
    known: FxHashMap<(Ty, Def), (Value, Block)>,
    block: Block,
    insts: Vec<Inst>,
    /// The value that is being remade, which keeps its name if its definition has not changed.
    spare: Option<Value>,
}

impl Builder for Rebuilder<'_> {
    fn values(&mut self) -> &mut Values {
        &mut self.function.values
    }

    fn intern(&mut self, ty: Ty, def: Def) -> Value {
        let key = (ty, def);
        match self.known.get(&key) {
            Some(&(value, home)) if self.dominators.dominates(home, self.block) => value,
            _ => {
                let values = &mut self.function.values;
                let same =
                    self.spare.take_if(|old| values.ty(*old) == ty && *values.def(*old) == key.1);
                let value = same.unwrap_or_else(|| values.add(ty, key.1.clone()));
                self.insts.push(Inst::Define(value));
                self.known.insert(key, (value, self.block));
                value
            }
        }
    }
}

impl Rebuilder<'_> {
    fn block(&mut self, block: Block) {
        self.block = block;
        for inst in std::mem::take(&mut self.function.blocks[block].insts) {
            let inst = self.inst(inst);
            self.insts.extend(inst);
        }
        let data = &mut self.function.blocks[block];
        data.insts = std::mem::take(&mut self.insts);
        for arg in data.end.edges_mut().iter_mut().flat_map(|edge| &mut edge.args) {
            *arg = self.aliases.resolve(*arg);
        }
        if let Terminator::Branch(condition, edges) = &mut data.end {
            *condition = self.aliases.resolve(*condition);
            if let Some(bits) = self.function.values.as_constant(*condition) {
                data.end = Terminator::Jump(edges[usize::from(bits == 0)].clone());
            }
        }
    }

    fn resolve_address(&mut self, address: Address) -> Address {
        let base = self.aliases.resolve(address.base);
        self.address(base, address.offset)
    }

    fn inst(&mut self, inst: Inst) -> Option<Inst> {
        match inst {
            Inst::Define(value) => self.definition(value).then_some(inst),
            Inst::Store(address, width, value) => {
                Some(Inst::Store(self.resolve_address(address), width, self.aliases.resolve(value)))
            }
            Inst::Set(slot, value) => Some(Inst::Set(slot, self.aliases.resolve(value))),
            Inst::Check(base, window, exit) => {
                let Address { base, offset } = self.resolve_address(Address { base, offset: 0 });
                let window = Window { first: window.first.wrapping_sub(offset), ..window };
                let constant = self.function.values.as_constant(base);
                let passes = constant.is_some_and(|base| window.contains(base as u32));
                (!passes).then_some(Inst::Check(base, window, exit))
            }
            Inst::Guard(value, exit) => {
                let value = self.aliases.resolve(value);
                let passes = self.function.values.as_constant(value) == Some(0);
                (!passes).then_some(Inst::Guard(value, exit))
            }
            Inst::Product(mut product) => {
                product.args.iter_mut().for_each(|arg| *arg = self.aliases.resolve(*arg));
                Some(Inst::Product(product))
            }
            Inst::Vector(_) => unreachable!("plans are made after simplifying"),
        }
    }

    /// Returns whether the instruction stays where it is.
    fn definition(&mut self, value: Value) -> bool {
        let ty = self.function.values.ty(value);
        match self.function.values.def(value).clone() {
            Def::Apply(op, mut args) => {
                args.iter_mut().for_each(|arg| *arg = self.aliases.resolve(*arg));
                self.spare = Some(value);
                let new = self.apply(op, ty, &args);
                self.aliases.replace(&mut self.function.values, value, new);
                false
            }
            Def::Load(address, width) => {
                let def = Def::Load(self.resolve_address(address), width);
                self.function.values.redefine(value, ty, def);
                if let Some(clock) = self.function.load_clocks[value] {
                    self.function.load_clocks[value] = Some(self.aliases.resolve(clock));
                }
                true
            }
            _ => true,
        }
    }
}

fn join_blocks(function: &mut Function) {
    let dominators = Dominators::of(function);
    let mut absorbed = SecondaryMap::<Block, bool>::new();
    for &block in &dominators.order {
        while let Terminator::Jump(Edge { to, ref args }) = function.blocks[block].end
            && !absorbed[block]
            && args.is_empty()
            && dominators.predecessors[to].len() == 1
        {
            absorbed[to] = true;
            let follower = &mut function.blocks[to];
            let mut insts = std::mem::take(&mut follower.insts);
            let end = std::mem::replace(&mut follower.end, Terminator::Leave(Reason::Jump));
            function.blocks[block].insts.append(&mut insts);
            function.blocks[block].end = end;
        }
    }
}
