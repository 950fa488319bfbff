//! The verifier.
//!
//! It checks that:
//! - every use is dominated by its definition;
//! - the types of operations, slots, loads, stores, conditions and edges agree;
//! - a check or a branch on a span dominates and covers every load and store, and the latter each
//!   stream of a plan that is no lane array, so guest code cannot reach host memory;
//! - nothing jumps to the entry block, and every exit sets the PC;
//! - ramps, streams and the like stand only in plans, and in the places where a plan needs them.
//!
//! It does not check that the state written back is the guest's, that a plan's streams keep clear
//! of each other, or that every loop tests the deadline.
//! Comparing with the interpreter does that.

use super::*;
use cranelift_entity::SecondaryMap;
use ipujit_isa::Ty;
use rustc_hash::{FxHashMap, FxHashSet};

/// The function's text, with each error under the heading of its block.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct VerifyError(String);

impl Function {
    /// Checks the function's invariants.
    pub fn verify(&self) -> Result<(), VerifyError> {
        let dominators = Dominators::of(self);
        let mut verifier = Verifier {
            function: self,
            dominators: &dominators,
            block: Function::ENTRY,
            defined_in: SecondaryMap::new(),
            checks: FxHashMap::default(),
            spans: FxHashMap::default(),
            nodes: FxHashSet::default(),
            errors: Vec::new(),
            place: Place::Heading,
        };
        for &block in &dominators.order {
            verifier.block(block);
        }
        if verifier.errors.is_empty() {
            return Ok(());
        }
        Err(VerifyError(Printer::new(self, &verifier).to_string()))
    }
}

struct Verifier<'a> {
    function: &'a Function,
    dominators: &'a Dominators,
    block: Block,
    defined_in: SecondaryMap<Value, Option<Block>>,
    /// By their base.
    checks: FxHashMap<Value, Vec<(Block, Window)>>,
    /// By their start, step and last index, the windows of spans, and the blocks where they hold.
    spans: FxHashMap<[Value; 3], Vec<(Block, Window)>>,
    /// Those of the latest plan.
    nodes: FxHashSet<Value>,
    errors: Vec<(Block, String)>,
    place: Place,
}

/// A part of a block.
enum Place {
    Heading,
    Instruction(usize),
    Terminator,
}

impl Annotate for Verifier<'_> {
    fn under_heading(&self, block: Block) -> Vec<String> {
        self.errors.iter().filter(|error| error.0 == block).map(|error| error.1.clone()).collect()
    }
}

/// Whether a window is short enough that its two ends tell what lies between them.
fn can_cover(window: Window) -> bool {
    window.align.is_power_of_two() && (1..1 << 31).contains(&window.size)
}

impl Verifier<'_> {
    fn require(&mut self, holds: bool, message: &str) {
        if !holds {
            let place = match self.place {
                Place::Heading => "heading".into(),
                Place::Instruction(number) => format!("instruction {number}"),
                Place::Terminator => "terminator".into(),
            };
            self.errors.push((self.block, format!("error: {place}: {message}")));
        }
    }

    fn uses(&mut self, value: Value, wanted: Ty, what: &str) {
        let values = &self.function.values;
        let home = self.defined_in[value];
        let available = values.as_constant(value).is_some()
            || home.is_some_and(|home| self.dominators.dominates(home, self.block));
        let found = values.ty(value);
        if !available || found != wanted {
            self.require(available, &format!("{what} is not defined on every path to here"));
            self.require(found == wanted, &format!("{what} is {found}, and must be {wanted}"));
        }
    }

    fn defines(&mut self, value: Value) {
        let earlier = self.defined_in[value].replace(self.block);
        self.require(earlier.is_none(), "a value is defined twice");
    }

    fn block(&mut self, block: Block) {
        let function = self.function;
        let data = &function.blocks[block];
        self.block = block;
        self.place = Place::Heading;
        self.require(
            block != Function::ENTRY || data.params.is_empty(),
            "the entry has parameters",
        );
        data.params.iter().for_each(|&param| self.defines(param));
        if let [(from, 0)] = self.dominators.predecessors[block][..]
            && let Some(condition) = function.blocks[from].end.condition()
            && let Def::Span(Span { start, step, last, window }) = *function.values.def(condition)
            && can_cover(window)
        {
            self.spans.entry([start, step, last]).or_default().push((block, window));
            self.checks.entry(start).or_default().push((block, window));
        }
        for (number, inst) in (1..).zip(&data.insts) {
            self.place = Place::Instruction(number);
            self.inst(inst);
        }
        self.place = Place::Terminator;
        if let Some(condition) = data.end.condition() {
            self.uses(condition, Ty::I32, "the condition");
        }
        for edge in data.end.edges() {
            let params = &function.blocks[edge.to].params;
            self.require(edge.to != Function::ENTRY, "it jumps to the entry");
            self.require(edge.args.len() == params.len(), "the number of arguments is wrong");
            for (&arg, &param) in edge.args.iter().zip(params) {
                self.uses(arg, function.values.ty(param), "an argument");
            }
        }
    }

    fn inst(&mut self, inst: &Inst) {
        match *inst {
            Inst::Define(value) => self.definition(value, false),
            Inst::Store(address, width, value) => {
                self.access(address, width);
                self.stored(width, value);
            }
            Inst::Set(slot, value) => self.uses(value, slot.ty(), "the value"),
            Inst::Guard(value, _) => self.uses(value, Ty::I32, "the condition"),
            Inst::Check(value, window, _) => {
                self.uses(value, Ty::I32, "the base");
                let sound = can_cover(window);
                self.require(sound, "the window is malformed");
                self.checks.entry(value).or_default().extend(sound.then_some((self.block, window)));
            }
            Inst::Product(ref product) => self.product(product),
            Inst::Vector(ref plan) => self.plan(plan),
        }
        if let Some(exit) = inst.exit() {
            let state = &self.function.exits[exit];
            self.require(state.iter().any(|entry| entry.0 == Slot::PC), "the exit sets no PC");
            state.iter().for_each(|&(slot, value)| self.uses(value, slot.ty(), "the exit's state"));
        }
    }

    fn stored(&mut self, width: Width, value: Value) {
        self.require(width.bytes() >= 4, "no store is narrower than a word");
        self.uses(value, width.ty(), "the value");
    }

    fn access(&mut self, address: Address, width: Width) {
        self.uses(address.base, Ty::I32, "the base");
        let needed = Window::of_access(address.offset, width);
        let constant = self.function.values.as_constant(address.base);
        let covered = constant.is_some_and(|base| needed.contains(base as u32))
            || self.covers(self.checks.get(&address.base), needed);
        self.require(covered, "no check covers the access");
    }

    fn stream(&mut self, Address { base, offset }: Address, width: Width, count: Value) {
        self.uses(base, Ty::I32, "the base");
        let spans = match *self.function.values.def(base) {
            Def::Ramp(start, step) => self.spans.get(&[start, step, count]),
            _ => None,
        };
        let is_covered = self.covers(spans, Window::of_access(offset, width));
        self.require(is_covered, "no span covers a stream");
    }

    /// Whether one of the windows that have been tested holds here, and is within the one needed.
    fn covers(&self, tested: Option<&Vec<(Block, Window)>>, needed: Window) -> bool {
        let mut latest_first = tested.into_iter().flatten().rev();
        latest_first.any(|&(home, window)| {
            needed.covers(window) && self.dominators.dominates(home, self.block)
        })
    }

    fn fixed(&mut self, value: Value, ty: Ty) {
        self.uses(value, ty, "an operand");
        self.require(!self.nodes.contains(&value), "an operand varies where it must not");
    }

    fn definition(&mut self, value: Value, is_in_plan: bool) {
        let values = &self.function.values;
        let ty = values.ty(value);
        let gives = match (values.def(value), is_in_plan) {
            (Def::Apply(op, args), _) => {
                for (index, &arg) in args.iter().enumerate() {
                    match op.signature().arg_ty(index, ty) {
                        Some(wanted) => self.uses(arg, wanted, &format!("argument {}", index + 1)),
                        None => self.require(false, "the operation cannot give this type"),
                    }
                }
                ty
            }
            (&Def::Get(slot), false) => slot.ty(),
            (&Def::Load(address, width), false) => {
                self.access(address, width);
                width.ty()
            }
            (&Def::Span(Span { start, step, last, window }), false) => {
                [start, step, last].into_iter().for_each(|it| self.uses(it, Ty::I32, "an operand"));
                self.require(window.align.is_power_of_two(), "the window is malformed");
                Ty::I32
            }
            (Def::BeginNest, false) => Ty::I32,
            (&Def::EndNest(clocks), false) => {
                clocks.into_iter().for_each(|clock| self.uses(clock, Ty::I64, "a clock"));
                Ty::I32
            }
            (&Def::Load(_, width), true) => width.ty(),
            (&Def::Gather(address, width), true) => {
                self.uses(address, Ty::I32, "the address");
                width.ty()
            }
            (&Def::Find(condition), true) => {
                self.uses(condition, Ty::I32, "the condition");
                Ty::I32
            }
            (&Def::Ramp(start, step), true) => {
                [start, step].into_iter().for_each(|value| self.fixed(value, ty));
                ty
            }
            (&Def::Generator { state, word, .. }, true) => {
                state.into_iter().for_each(|value| self.fixed(value, Ty::I64));
                self.require(word < 2, "a generator has two words");
                Ty::I64
            }
            (Def::Reduce(op, args), true) if args.len() > 1 => {
                self.require(op.reduces(), "the operation cannot reduce");
                self.fixed(args[0], Ty::I32);
                args[1..].iter().for_each(|&term| self.uses(term, Ty::I32, "a term"));
                Ty::I32
            }
            (&Def::Random(from, step), true) => {
                self.uses(from, Ty::I64, "the generator");
                let sound = matches!(*values.def(from), Def::Generator { steps, .. } if step < steps.into());
                self.require(sound, "the generator has no such step");
                Ty::I64
            }
            _ => {
                self.require(false, "this kind of value cannot be defined here");
                ty
            }
        };
        self.require(gives == ty, &format!("it gives {gives}, not {ty}"));
        self.defines(value);
    }

    /// A product tests its own accesses.
    fn product(&mut self, Product { shape, args, results }: &Product) {
        let is_whole = shape.is_supported() && args.len() == Product::ARGS.len() + shape.terms();
        self.require(is_whole, "the product is malformed");
        for (&arg, ty) in
            args.iter().zip(Product::ARGS.into_iter().chain(std::iter::repeat(Ty::I32)))
        {
            self.uses(arg, ty, "an argument");
        }
        for (&result, ty) in results.iter().zip(Product::RESULTS) {
            self.defines(result);
            self.uses(result, ty, "a result");
        }
    }

    fn plan(&mut self, plan: &Plan) {
        let values = &self.function.values;
        self.nodes = plan.nodes.iter().copied().collect();
        plan.nodes.iter().for_each(|&node| self.definition(node, true));
        self.fixed(plan.count, Ty::I32);
        let logs = plan.clocks.is_some();
        let is_step = plan.is_step();
        self.require(
            logs == (self.function.is_logged && !is_step),
            "a plan has clocks exactly if it is logged",
        );
        plan.watched.iter().flatten().for_each(|load| self.fixed(load.0.base, Ty::I32));
        let is_plain = |&node: &Value| {
            matches!(values.def(node), Def::Apply(..) | Def::Ramp(..) | Def::Load(..))
        };
        let suits_step = plan.results.is_empty() && plan.nodes.iter().all(is_plain);
        self.require(!is_step || suits_step, "a step has only streams, ramps and operations");
        plan.clocks.iter().flatten().for_each(|&clock| self.fixed(clock, Ty::I64));
        for (address, width) in plan.streams(values) {
            if !(is_step && address.is_lane_array(width, values)) {
                self.stream(address, width, plan.count);
            }
        }
        plan.stores.iter().for_each(|store| self.stored(store.width, store.value));
        for &[result, last] in &plan.results {
            self.uses(last, values.ty(result), "a result");
            let is_computed =
                matches!(values.def(last), Def::Apply(..) | Def::Ramp(..) | Def::Gather(..));
            let is_given = self.nodes.contains(&last) && !is_computed;
            self.require(is_given, "a result must be a node that is no operation, ramp or gather");
        }
        if let Some(&find) =
            plan.nodes.iter().find(|&&node| matches!(values.def(node), Def::Find(_)))
        {
            let is_alone =
                plan.stores.is_empty() && matches!(plan.results[..], [[_, only]] if only == find);
            self.require(is_alone, "a search has one result and no store");
        }
        plan.nodes.iter().for_each(|&node| self.defined_in[node] = None);
        plan.results.iter().for_each(|&[result, ..]| self.defines(result));
    }
}
