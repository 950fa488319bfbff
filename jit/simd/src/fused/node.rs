//! The instructions of a fused kernel, before they have registers.

use ipujit_isa::Ty;
use smallvec::{SmallVec, smallvec};

/// The index of a node.
pub type Vector = usize;

/// Where a kernel finds an array.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Array {
    /// At this offset in the workspace.
    Workspace(usize),
    /// At the pointer of this access.
    Stream(usize),
}

/// One vector of an array that has `step` bytes for each iteration, at an offset within the turn.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Span {
    pub array: Array,
    pub step: u32,
    pub offset: u32,
}

/// The size of a lane.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lane {
    Half,
    Word,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shift {
    Left,
    Right,
    Signed,
}

/// Each is numbered as x86 numbers it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rounding {
    Nearest = 0,
    Down = 1,
    Up = 2,
    TowardZero = 3,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Unary {
    Shift(Shift, u8),
    Sqrt,
    FloatFromInt,
    /// Toward zero. What is out of range gives the least integer, unless the host saturates.
    FloatToInt,
    /// To a whole number.
    Round(Rounding),
    /// The upper half of a vector, as a short vector.
    Upper,
    /// A short vector of halves, or the lower half of a whole one, as floats.
    Widen,
    /// The same as integers.
    ZeroExtend,
    /// The nearest IEEE halves, as a short vector.
    Narrow,
    /// Exchanges the two middle pairs of a vector that has four.
    SwapMiddle,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub(Lane),
    /// Unsigned halves, stopping at zero.
    Excess,
    Mul,
    Min(Lane),
    Max(Lane),
    UnsignedMin(Lane),
    UnsignedMax(Lane),
    And,
    /// The complement of the first, AND the second.
    NotAnd,
    Or,
    Xor,
    /// By a count for each word, which is less than 32.
    Shift(Shift),
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
    // IEEE arithmetic, for a host that has it.
    HalfAdd,
    HalfSub,
    HalfMul,
    /// Two short vectors as one.
    Join,
    // These work within each 128 bits. The flag picks the odd or high ones.
    DealWords(bool),
    InterleaveWords(bool),
    InterleavePairs(bool),
}

/// These overwrite their first argument.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ternary {
    /// The first plus the product of the others, rounded once.
    MulAdd,
    /// For a host that picks words: those of the first and third that the second gives the indices of.
    Pick,
    /// For a host that has it: this truth table of their bits, in whose index the first is the highest.
    Logic(u8),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Test {
    Equal(Lane),
    Less(Lane),
    /// Unsigned.
    Below(Lane),
    /// They have no bit in common.
    Disjoint(Lane),
    Float(Relation),
}

/// Each is numbered as x86 numbers it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Relation {
    Equal = 0,
    Less = 1,
    AtMost = 2,
    /// One is a NaN.
    Unordered = 3,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Node {
    /// Items of an array whose step is less than a word are zero-extended.
    Load(Span),
    Store(Span, Vector),
    /// Copies of the word, or the pair, at this offset among the inputs.
    Input(u32, Ty),
    Literal([u32; 16]),
    Unary(Unary, Vector),
    Binary(Binary, Vector, Vector),
    Ternary(Ternary, [Vector; 3]),
    /// Tests the first two, and takes the third where the test holds and the fourth elsewhere.
    Blend(Test, [Vector; 4]),
    /// Leaves this turn and the rest to the next loop, unless every bit is zero.
    Bail(Vector),
}

impl Node {
    pub fn operands(&self) -> SmallVec<[Vector; 4]> {
        match *self {
            Node::Load(_) | Node::Input(..) | Node::Literal(_) => SmallVec::new(),
            Node::Store(_, a) | Node::Unary(_, a) | Node::Bail(a) => smallvec![a],
            Node::Binary(_, a, b) => smallvec![a, b],
            Node::Ternary(_, three) => SmallVec::from_slice(&three),
            Node::Blend(_, four) => four.into(),
        }
    }

    /// The same, of other operands.
    pub fn renamed(self, new: impl Fn(Vector) -> Vector) -> Node {
        match self {
            Node::Load(_) | Node::Input(..) | Node::Literal(_) => self,
            Node::Store(span, a) => Node::Store(span, new(a)),
            Node::Unary(op, a) => Node::Unary(op, new(a)),
            Node::Bail(a) => Node::Bail(new(a)),
            Node::Binary(op, a, b) => Node::Binary(op, new(a), new(b)),
            Node::Ternary(op, three) => Node::Ternary(op, three.map(new)),
            Node::Blend(test, four) => Node::Blend(test, four.map(new)),
        }
    }

    /// Roughly, in cycles.
    fn latency(&self) -> usize {
        match self {
            Node::Blend(..) | Node::Unary(Unary::Widen | Unary::Narrow, _) => 6,
            Node::Unary(Unary::Upper, _) | Node::Binary(Binary::Join, ..) | Node::Ternary(..) => 3,
            _ => 2,
        }
    }

    /// Whether it is done for its effect, and gives no value.
    pub fn is_effect(&self) -> bool {
        matches!(self, Node::Store(..) | Node::Bail(_))
    }

    /// Whether its result is finite only if its operands are.
    pub fn is_half_arithmetic(&self) -> bool {
        matches!(self, Node::Binary(Binary::HalfAdd | Binary::HalfSub | Binary::HalfMul, ..))
    }

    /// Whether one load gives it at any time.
    pub fn is_leaf(&self) -> bool {
        matches!(self, Node::Input(..) | Node::Literal(_))
    }
}

/// The nodes of one loop, each after its operands.
pub struct Body {
    pub nodes: Vec<Node>,
    /// For each node, whether it is the same in every turn.
    pub is_fixed: Vec<bool>,
    /// The iterations in a turn.
    pub iterations: usize,
    /// Whether it must run in the mode in which denormal operands are zeros.
    pub zeroes_denormals: bool,
}

impl Body {
    /// How often each node is used by those that are needed. An effect counts as used.
    pub fn uses(&self) -> Vec<usize> {
        let mut uses: Vec<usize> = self.nodes.iter().map(|node| node.is_effect().into()).collect();
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if uses[index] > 0 {
                node.operands().into_iter().for_each(|operand| uses[operand] += 1);
            }
        }
        uses
    }

    /// How many nodes a turn computes, and the cycles that the longest chain of them takes.
    pub fn work_and_chain(&self) -> (usize, usize) {
        let (uses, mut ready) = (self.uses(), vec![0; self.nodes.len()]);
        let turn = (0..self.nodes.len()).filter(|&index| uses[index] > 0 && !self.is_fixed[index]);
        for index in turn.clone() {
            let start = self.nodes[index].operands().into_iter().map(|it| ready[it]).max();
            ready[index] = start.unwrap_or(0) + self.nodes[index].latency();
        }
        (turn.count(), ready.into_iter().max().unwrap_or(0))
    }

    pub fn can_bail(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node, Node::Bail(_)))
    }
}
