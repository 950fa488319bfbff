//! The SSA form.
//!
//! A function is entered with a context's state in its slots. It reads them with `get`, keeps the
//! live ones in SSA values, writes them back with `set`, and then leaves. Nothing in it faults:
//! `check` and `guard` take an [`Exit`], which restores the state from before some bundle and
//! hands over to the interpreter.

mod dominators;
pub mod loops;
mod parse;
mod plan;
mod print;
mod product;
mod values;
mod verify;

pub use dominators::Dominators;
pub use parse::ParseError;
pub use plan::{Plan, StreamStore, lane_arrays};
pub use print::{Annotate, Printer};
pub use product::Product;
pub use values::{Address, Args, Def, Span, Value, Values};
pub use verify::VerifyError;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use ipujit_isa::{Request, Slot, Width};

/// A basic block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// A way out to the interpreter: the slots to write first, the PC among them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Exit(u32);
entity_impl!(Exit, "x");

/// The code that is reachable from one address in one mode.
#[derive(Clone, Default, Debug)]
pub struct Function {
    /// The cycles that must be left before the deadline on entry. Only loops and products test it
    /// again.
    pub margin: u64,
    /// Whether its loads and stores are logged as well. This is not part of the text form.
    pub is_logged: bool,
    /// If so, the clock at which each load that was lifted issues. That value may have been removed.
    /// A pass that lets a load stand for later ones must make a new one.
    pub load_clocks: SecondaryMap<Value, Option<Value>>,
    /// Whether its entry is inside a loop, where a wrong guess of another function's may have led.
    /// This is a hint, and not part of the text form.
    pub starts_in_a_loop: bool,
    /// Every value.
    pub values: Values,
    /// The blocks. The first is the entry; those that it does not reach count for nothing.
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The state that each exit writes back.
    pub exits: PrimaryMap<Exit, Vec<(Slot, Value)>>,
    /// What the vectoriser made of each innermost loop, and of each nest that has a copy.
    pub remarks: Vec<Remark>,
    /// The headers of if-converted copies of loops. The first edge of each leads to the loop
    /// itself, and may be taken whatever the condition is. This is a hint, and not part of the text
    /// form.
    pub copies: Vec<Block>,
}

/// The fate of one loop.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Remark {
    /// The guest address of the loop's header.
    pub address: u32,
    /// Why it was not vectorised, if it was not.
    pub obstacle: Option<&'static str>,
}

/// The contents of a block.
#[derive(Clone, Debug)]
pub struct BlockData {
    /// The guest address that it starts at.
    pub address: u32,
    /// The values that its predecessors pass.
    pub params: Vec<Value>,
    /// The instructions, in order.
    pub insts: Vec<Inst>,
    /// How it ends.
    pub end: Terminator,
}

/// A step in a block.
#[derive(Clone, Debug)]
pub enum Inst {
    /// Computes a value from its [`Def`].
    Define(Value),
    /// Writes memory that a check has covered.
    Store(Address, Width, Value),
    /// Writes a slot.
    Set(Slot, Value),
    /// Exits unless the value is in the window.
    Check(Value, Window, Exit),
    /// Exits unless the value is zero.
    Guard(Value, Exit),
    /// Runs some iterations of a loop as vectors.
    Vector(Box<Plan>),
    /// Computes and stores rows of a matrix product.
    Product(Box<Product>),
}

/// The values `first`, `first + align`, and so on, that are less than `size` past `first`.
/// Arithmetic wraps.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Window {
    /// The least value.
    pub first: u32,
    /// The distance to the greatest value, plus one.
    pub size: u32,
    /// A power of two.
    pub align: u32,
}

impl Window {
    /// The bases from which an access at this offset is allowed.
    pub fn of_access(offset: u32, width: Width) -> Window {
        let (first, last) = width.bounds();
        Window { first: first.wrapping_sub(offset), size: last - first + 1, align: width.bytes() }
    }

    /// Those of them from which the access is at or above `floor`, a multiple of any width.
    pub fn of_access_above(floor: u32, offset: u32, width: Width) -> Window {
        let below = floor.saturating_sub(width.bounds().0);
        let Window { first, size, align } = Window::of_access(offset, width);
        Window { first: first.wrapping_add(below), size: size - below, align }
    }

    /// Whether the value is one of the window's.
    pub fn contains(self, value: u32) -> bool {
        let distance = value.wrapping_sub(self.first);
        distance < self.size && distance.is_multiple_of(self.align)
    }

    fn last(self) -> u32 {
        self.first.wrapping_add(self.size.saturating_sub(1) / self.align * self.align)
    }

    /// Whether every value of `other` is one of this window's.
    pub fn covers(self, other: Window) -> bool {
        self.align <= other.align && self.contains(other.first) && self.contains(other.last())
    }

    /// Whether all that it leaves out lies between two values of `other`.
    fn splits(self, other: Window) -> bool {
        let [before, after] = [self.first.wrapping_add(self.size).wrapping_sub(1), self.first]
            .map(|edge| edge.wrapping_sub(other.first));
        before < after && after < other.size
    }

    /// Values that both have, unless there are none or one splits the other. That is all of them
    /// if both are below 2^31.
    pub fn intersection(self, other: Window) -> Option<Window> {
        if self.splits(other) || other.splits(self) {
            return None;
        }
        let (coarse, fine) = if self.align >= other.align { (self, other) } else { (other, self) };
        let shift = i64::from(fine.first.wrapping_sub(coarse.first).cast_signed());
        let start = (shift.max(0) as u64).next_multiple_of(coarse.align.into()) as i64;
        let end = (shift + i64::from(fine.size)).min(coarse.size.into());
        (start < end && shift % i64::from(fine.align) == 0).then(|| Window {
            first: coarse.first.wrapping_add(start as u32),
            size: (end - start) as u32,
            align: coarse.align,
        })
    }
}

/// A jump, with a value for each parameter of its target.
#[derive(Clone, Debug)]
pub struct Edge {
    /// The target.
    pub to: Block,
    /// The values.
    pub args: Vec<Value>,
}

/// How a block ends.
#[derive(Clone, Debug)]
pub enum Terminator {
    /// Goes on to another block.
    Jump(Edge),
    /// Takes the first edge if the value is not zero, else the second.
    Branch(Value, [Edge; 2]),
    /// Returns, with all state in the slots.
    Leave(Reason),
}

/// Why a function returns.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Reason {
    /// The code at the PC belongs to another function.
    Jump,
    /// The same, after a branch through a register, which may yet have to wait for its target.
    Branch,
    /// A fault or the deadline is near, and the interpreter must find it.
    Interpret,
    /// The last bundle asked something of the tile.
    Request(Request),
}

impl Reason {
    /// The number that native code returns.
    pub fn code(self) -> u32 {
        match self {
            Reason::Jump => 0,
            Reason::Branch => 1,
            Reason::Interpret => 2,
            Reason::Request(request) => 3 + request as u32,
        }
    }

    /// The reason with this number.
    #[inline]
    pub fn from_code(code: u32) -> Option<Reason> {
        match code {
            0 => Some(Reason::Jump),
            1 => Some(Reason::Branch),
            2 => Some(Reason::Interpret),
            _ => Request::ALL.get(code as usize - 3).copied().map(Reason::Request),
        }
    }
}

impl Terminator {
    /// The outgoing edges.
    pub fn edges(&self) -> &[Edge] {
        match self {
            Terminator::Jump(edge) => std::slice::from_ref(edge),
            Terminator::Branch(_, edges) => edges,
            Terminator::Leave(_) => &[],
        }
    }

    /// The outgoing edges, for changing.
    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Terminator::Jump(edge) => std::slice::from_mut(edge),
            Terminator::Branch(_, edges) => edges,
            Terminator::Leave(_) => &mut [],
        }
    }

    /// The value that a branch tests.
    pub fn condition(&self) -> Option<Value> {
        if let Terminator::Branch(condition, _) = self { Some(*condition) } else { None }
    }
}

impl Inst {
    /// Whether it stands for no more than a part of one bundle.
    pub fn is_scalar(&self) -> bool {
        matches!(
            self,
            Inst::Define(_) | Inst::Store(..) | Inst::Set(..) | Inst::Check(..) | Inst::Guard(..)
        )
    }

    /// The exit that it may take.
    pub fn exit(&self) -> Option<Exit> {
        match *self {
            Inst::Check(_, _, exit) | Inst::Guard(_, exit) => Some(exit),
            _ => None,
        }
    }
}

impl Function {
    /// The block that is entered first.
    pub const ENTRY: Block = Block(0);

    /// Adds a block that has no parameters or instructions yet.
    pub fn add_block(&mut self, address: u32, end: Terminator) -> Block {
        self.blocks.push(BlockData { address, params: Vec::new(), insts: Vec::new(), end })
    }

    /// An exit for checks that are there only for the verifier, since earlier tests imply them.
    pub fn exit_never_taken(&mut self, address: u32) -> Exit {
        self.exits.push(vec![(Slot::PC, self.values.constant(ipujit_isa::Ty::I32, address.into()))])
    }

    /// Calls `each` on every value that an instruction uses, those of its exit included.
    pub fn for_each_use(&self, inst: &Inst, mut each: impl FnMut(Value)) {
        match *inst {
            Inst::Define(value) => self.values.def(value).operands().into_iter().for_each(each),
            Inst::Store(address, _, value) => [address.base, value].into_iter().for_each(each),
            Inst::Set(_, value) => each(value),
            Inst::Check(value, _, exit) | Inst::Guard(value, exit) => {
                each(value);
                self.exits[exit].iter().for_each(|&(_, value)| each(value));
            }
            Inst::Product(ref product) => product.args.iter().copied().for_each(each),
            Inst::Vector(ref plan) => plan.inputs(&self.values).into_iter().for_each(each),
        }
    }
}
