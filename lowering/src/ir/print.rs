//! The text form, which `parse` reads back. `docs/ir.md` describes it.

use super::product::ELEMENTS;
use super::*;
use ipujit_isa::Ty;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::fmt::{self, Write};

/// Comments for the text form.
pub trait Annotate {
    /// A comment on a value's definition.
    fn beside_value(&self, _: Value) -> Option<String> {
        None
    }

    /// Lines of comment under a block's heading.
    fn under_heading(&self, _: Block) -> Vec<String> {
        Vec::new()
    }
}

impl Annotate for () {}

/// Prints a function. Values, blocks and exits are numbered in order of appearance.
pub struct Printer<'a> {
    function: &'a Function,
    annotate: &'a dyn Annotate,
    numbers: RefCell<FxHashMap<Value, usize>>,
    order: Vec<Block>,
    exits: Vec<Exit>,
}

pub(super) const REQUESTS: [&str; Request::ALL.len()] =
    ["exit", "run", "runall", "sync", "trap", "exchange", "read_csr", "write_csr", "share"];

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printer::new(self, &()).fmt(f)
    }
}

fn list<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}

fn number(bits: u32) -> String {
    match bits.cast_signed() {
        small @ -1024..1024 => small.to_string(),
        _ => format!("{bits:#x}"),
    }
}

fn window(Window { first, size, align }: Window) -> String {
    format!("from {first:#x} size {size:#x} align {align}")
}

impl<'a> Printer<'a> {
    /// A printer that adds these comments.
    pub fn new(function: &'a Function, annotate: &'a dyn Annotate) -> Printer<'a> {
        let order = Dominators::of(function).order;
        let mut exits = Vec::new();
        for exit in order.iter().flat_map(|&b| &function.blocks[b].insts).filter_map(Inst::exit) {
            if !exits.contains(&exit) {
                exits.push(exit);
            }
        }
        Printer { function, annotate, numbers: RefCell::default(), order, exits }
    }

    fn value(&self, value: Value) -> String {
        let values = &self.function.values;
        match (values.as_constant(value), values.ty(value)) {
            (Some(bits), Ty::I32) => number(bits as u32),
            (Some(bits), Ty::I64) if bits.cast_signed().unsigned_abs() < 1 << 20 => {
                format!("{}L", bits.cast_signed())
            }
            (Some(bits), Ty::I64) => format!("{bits:#x}L"),
            (None, _) => {
                let mut numbers = self.numbers.borrow_mut();
                let next = numbers.len();
                format!("v{}", numbers.entry(value).or_insert(next))
            }
        }
    }

    fn values(&self, values: &[Value]) -> String {
        list(values, |&value| self.value(value))
    }

    fn typed(&self, value: Value) -> String {
        format!("{}: {}", self.value(value), self.function.values.ty(value))
    }

    fn address(&self, address: Address) -> String {
        format!("[{}, {}]", self.value(address.base), number(address.offset))
    }

    fn block(&self, block: Block) -> String {
        format!("b{}", self.order.iter().position(|&b| b == block).expect("it is reachable"))
    }

    fn exit(&self, exit: Exit) -> String {
        format!("x{}", self.exits.iter().position(|&x| x == exit).expect("it is used"))
    }

    fn edge(&self, edge: &Edge) -> String {
        format!("{}({})", self.block(edge.to), self.values(&edge.args))
    }

    fn definition(&self, value: Value) -> String {
        let name = self.typed(value);
        let def = self.function.values.def(value);
        let operands = self.values(&def.operands());
        let text = match *def {
            Def::Const(_) | Def::Param => "?".into(),
            Def::Get(slot) => format!("get {slot}"),
            Def::Apply(op, _) => format!("{} {operands}", op.name()),
            Def::Load(address, width) => {
                format!("load {} {}", width.bytes(), self.address(address))
            }
            Def::Reduce(op, _) => format!("reduce {}({operands})", op.name()),
            Def::Gather(_, width) => format!("gather {} [{operands}]", width.bytes()),
            Def::BeginNest => "begin_nest".into(),
            Def::EndNest(_) => format!("end_nest {operands}"),
            Def::Find(_) => format!("find {operands}"),
            Def::Ramp(..) => format!("ramp {operands}"),
            Def::Span(span) => format!("span {operands} {}", window(span.window)),
            Def::Generator { word, steps, .. } => format!("generator {operands}, {word}, {steps}"),
            Def::Random(_, step) => format!("random {operands}, {step}"),
        };
        let line = format!("{name} = {text}");
        match self.annotate.beside_value(value) {
            Some(comment) => format!("{line:44} ; {comment}"),
            None => line,
        }
    }

    fn store(&self, address: Address, width: Width, value: Value) -> String {
        format!("store {} {}, {}", width.bytes(), self.address(address), self.value(value))
    }

    fn plan(&self, plan: &Plan) -> String {
        let count = self.value(plan.count);
        let mut lines: Vec<_> = plan.nodes.iter().map(|&node| self.definition(node)).collect();
        lines.extend(plan.clocks.map(|clocks| format!("clocks {}", self.values(&clocks))));
        lines.extend(plan.stores.iter().map(|s| self.store(s.address, s.width, s.value)));
        let result = |&[result, last]: &[Value; 2]| {
            format!("result {} = {}", self.typed(result), self.value(last))
        };
        lines.extend(plan.results.iter().map(result));
        let watch = |&(address, width): &(Address, Width)| {
            format!("watch {} {}", width.bytes(), self.address(address))
        };
        lines.extend(plan.watched.iter().flatten().map(watch));
        let name = if plan.is_step() { "step" } else { "vector" };
        format!("{name} {count} {{\n        {}\n    }}", lines.join("\n        "))
    }

    fn product(&self, Product { shape, args, results }: &Product) -> String {
        let [inputs, partials, stored] = [Some(shape.inputs), shape.partials, Some(shape.results)]
            .map(|element| ELEMENTS.iter().find(|it| it.1 == element).expect("each has a name").0);
        format!(
            "product ({}) = {inputs}, {partials}, {stored} channels {} saturates {} draws {}\n        \
             weights({})\n        args({})",
            list(results, |&result| self.typed(result)),
            shape.channels,
            u8::from(shape.saturates),
            shape.results_per_draw.unwrap_or(0),
            list(&shape.weights, u8::to_string),
            self.values(args),
        )
    }

    fn inst(&self, inst: &Inst) -> String {
        match *inst {
            Inst::Define(value) => self.definition(value),
            Inst::Store(address, width, value) => self.store(address, width, value),
            Inst::Set(slot, value) => format!("set {slot}, {}", self.value(value)),
            Inst::Check(value, allowed, exit) => {
                format!("check {} {} else {}", self.value(value), window(allowed), self.exit(exit))
            }
            Inst::Guard(value, exit) => {
                format!("guard {} else {}", self.value(value), self.exit(exit))
            }
            Inst::Product(ref product) => self.product(product),
            Inst::Vector(ref plan) => self.plan(plan),
        }
    }

    fn terminator(&self, end: &Terminator) -> String {
        match end {
            Terminator::Jump(edge) => format!("jump {}", self.edge(edge)),
            Terminator::Branch(condition, edges) => {
                format!("branch {}, {}", self.value(*condition), list(edges, |e| self.edge(e)))
            }
            Terminator::Leave(Reason::Jump) => "leave jump".into(),
            Terminator::Leave(Reason::Branch) => "leave branch".into(),
            Terminator::Leave(Reason::Interpret) => "leave interpret".into(),
            Terminator::Leave(Reason::Request(request)) => {
                format!("leave {}", REQUESTS[*request as usize])
            }
        }
    }
}

impl fmt::Display for Printer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Remark { address, obstacle } in &self.function.remarks {
            match obstacle {
                None => writeln!(f, "; the loop at {address:#x} is vectorised")?,
                Some(why) => writeln!(f, "; the loop at {address:#x} is not vectorised: {why}")?,
            }
        }
        writeln!(f, "function margin {} {{", self.function.margin)?;
        for &block in &self.order {
            let data = &self.function.blocks[block];
            let params = list(&data.params, |&param| self.typed(param));
            writeln!(f, "{}({params}) at {:#x}:", self.block(block), data.address)?;
            for comment in self.annotate.under_heading(block) {
                writeln!(f, "    ; {comment}")?;
            }
            for inst in &data.insts {
                writeln!(f, "    {}", self.inst(inst))?;
            }
            writeln!(f, "    {}", self.terminator(&data.end))?;
        }
        for &exit in &self.exits {
            let state = &self.function.exits[exit];
            let state = list(state, |&(slot, value)| format!("{slot} = {}", self.value(value)));
            writeln!(f, "{}({state})", self.exit(exit))?;
        }
        f.write_char('}')
    }
}
