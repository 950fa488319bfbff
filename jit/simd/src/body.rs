//! What a block of iterations computes, in a form that outlives the function it came from.

use crate::scalar::{Ramp, RandomSource, Scalar};
use ipujit_isa::Ty;
use ipujit_isa::op::{MAX_ARGS, Op};
use smallvec::{SmallVec, smallvec};

/// The index of a node.
pub type Id = usize;
/// The operands of a node.
pub type Ids = SmallVec<[Id; MAX_ARGS]>;

/// What a node computes.
#[derive(Clone, Debug)]
pub enum Kind {
    /// The same in every iteration.
    Fixed(Scalar),
    /// In a joint job, this input of each share in turn.
    InTurn(usize),
    /// The value of a ramp.
    Count(Ramp),
    /// The stream of this access.
    Load(usize),
    /// This many bytes of tile memory, at the address that a node gives.
    Gather(Id, u32),
    /// The generator's output after this many steps of the iteration, which may be negative.
    Random(i16),
    /// An operation on earlier nodes.
    Apply(Op, Ids),
    /// Each half of a node, looked up in the run's table.
    LookUp(Id),
}

/// A value of each iteration.
#[derive(Clone, Debug)]
pub struct Node {
    /// Its type.
    pub ty: Ty,
    /// What it is.
    pub kind: Kind,
}

/// Accumulators that go together, whose number is a power of two.
#[derive(Clone, Debug)]
pub struct Reduction {
    /// What combines each with its terms.
    pub op: Op,
    /// The first of their carries.
    pub carry: usize,
    /// For each term of an iteration in turn, that term of each of them.
    pub terms: Vec<Vec<Id>>,
}

/// The vector compiler's IR: the values of one iteration, and what becomes of them.
#[derive(Clone, Default)]
pub struct Body {
    /// Each comes after its operands.
    pub nodes: Vec<Node>,
    /// What each store writes. Stores are the first accesses.
    pub stores: Vec<Id>,
    /// Its accumulators.
    pub reductions: Vec<Reduction>,
    /// If it is a search, the word that ends it at the first iteration in which that is not zero.
    pub sought: Option<Id>,
    /// What its random numbers come from.
    pub generator: Option<RandomSource>,
}

impl Node {
    /// The nodes that it reads.
    pub fn operands(&self) -> Ids {
        match self.kind {
            Kind::Apply(_, ref args) => args.clone(),
            Kind::LookUp(source) | Kind::Gather(source, _) => smallvec![source],
            _ => Ids::new(),
        }
    }

    /// Whether it may differ from iteration to iteration.
    pub fn varies(&self) -> bool {
        !matches!(self.kind, Kind::Fixed(_))
    }
}

impl Body {
    /// Whether it loads from addresses that are not streams.
    pub fn gathers(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node.kind, Kind::Gather(..)))
    }

    /// How often each node is read.
    pub fn uses(&self) -> Vec<usize> {
        let mut uses = vec![0; self.nodes.len()];
        let terms = self.reductions.iter().flat_map(|it| it.terms.iter().flatten());
        self.stores.iter().chain(terms).chain(&self.sought).for_each(|&value| uses[value] += 1);
        for (id, node) in self.nodes.iter().enumerate().rev() {
            if uses[id] > 0 {
                node.operands().into_iter().for_each(|operand| uses[operand] += 1);
            }
        }
        uses
    }

    /// The inputs whose values would save work as constants. Those are bounds, whose signs are then
    /// known, and any that does nothing, such as a scale of 1.
    pub fn telling_inputs(&self, inputs: &[u64]) -> Vec<usize> {
        let mut telling = Vec::new();
        for node in &self.nodes {
            let Kind::Apply(op, ref args) = node.kind else { continue };
            let idle = op.idle_word().map(|word| u64::from(word) * 0x1_0000_0001);
            for Node { ty, kind } in args.iter().map(|&arg| &self.nodes[arg]) {
                if let Kind::Fixed(Scalar::Input(index)) = *kind
                    && (op.clamps() || idle.is_some_and(|idle| inputs[index] == idle & ty.mask()))
                {
                    telling.push(index);
                }
            }
        }
        telling
    }

    /// Lets an input differ among the shares of a joint job.
    pub fn take_in_turn(&mut self, index: usize) {
        self.replace_input(index, Kind::InTurn(index));
    }

    /// Makes a constant of an input.
    pub fn assume(&mut self, index: usize, bits: u64) {
        self.replace_input(index, Kind::Fixed(Scalar::Constant(bits)));
    }

    fn replace_input(&mut self, index: usize, new: Kind) {
        for Node { kind, .. } in &mut self.nodes {
            if matches!(*kind, Kind::Fixed(scalar) if scalar == Scalar::Input(index)) {
                *kind = new.clone();
            }
        }
    }
}
