//! What the values in a pipeline are, in terms of the state at its start and the iteration's number.
//!
//! Each has a normal form, so a pointer does not grow as it is stepped, even if it is packed into
//! fields of registers. A load is named by its address, and the generator by its steps.

use super::linear::{Affine, Linear, Term};
use crate::fold::shifted;
use cranelift_entity::PrimaryMap;
use ipujit_isa::op::{MAX_ARGS, Op};
use ipujit_isa::{Cpu, Slot, Ty, Width, memory_map};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// Past these a word is left as the operations that made it, so that tracing takes linear time.
const MAX_FIELDS: usize = 8;
const MAX_ADDS: u32 = 6;

pub type Operands = SmallVec<[Term; MAX_ARGS]>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Node {
    /// What a slot holds at the start.
    Entry(Slot),
    /// A word, which may be a constant.
    Sum(Affine),
    /// A constant pair.
    Pair(u64),
    /// The OR of some bits of other words, in order of mask.
    Fields(SmallVec<[Field; 2]>),
    /// `stored` is how many results had been stored before it.
    Load {
        address: Affine,
        width: Width,
        stored: Affine,
    },
    /// A word of the generator's state, after some steps.
    Generator {
        word: usize,
        steps: Affine,
    },
    Apply(Op, Ty, Operands),
}

/// A word that is shifted left, or right by a negative count, and then masked.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Field {
    pub mask: u32,
    pub shift: i32,
    pub source: Term,
}

impl Node {
    pub fn operands(&self) -> Operands {
        match self {
            Node::Fields(fields) => fields.iter().map(|field| field.source).collect(),
            Node::Apply(_, _, args) => args.clone(),
            _ => Operands::new(),
        }
    }
}

struct Facts {
    node: Node,
    /// Whether it comes from memory or the generator.
    is_data: bool,
    /// Whether it depends on the iteration's number.
    varies: bool,
    depth: usize,
}

#[derive(Default)]
pub struct Terms {
    facts: PrimaryMap<Term, Facts>,
    known: FxHashMap<Node, Term>,
}

/// What [`Terms::zip`] makes of two sums, if it can make anything.
pub type Join<'a> = &'a dyn Fn(&Affine, &Affine) -> Option<Affine>;

impl Terms {
    pub fn node(&self, term: Term) -> &Node {
        &self.facts[term].node
    }

    pub fn depth(&self, term: Term) -> usize {
        self.facts[term].depth
    }

    pub fn is_data(&self, term: Term) -> bool {
        self.facts[term].is_data
    }

    /// Whether it can be worked out before the pipeline starts.
    pub fn is_known(&self, term: Term) -> bool {
        !self.facts[term].is_data && !self.facts[term].varies
    }

    pub fn intern(&mut self, mut node: Node) -> Term {
        // Going back from the steady state can give a count that is less than none.
        if let Node::Load { stored, .. } = &mut node
            && let Some([..0, 0]) = stored.as_constants()
        {
            *stored = Affine::default();
        }
        if let Some(&term) = self.known.get(&node) {
            return term;
        }
        let moves = |sum: &Affine| !sum.step.is_zero();
        let (mut is_data, mut varies, mut depth) = match &node {
            Node::Sum(sum) => {
                let atoms = sum.first.multiples.iter().chain(&sum.step.multiples);
                (false, moves(sum), atoms.map(|it| self.depth(it.0) + 1).max().unwrap_or(0))
            }
            Node::Load { address, stored, .. } => (true, moves(address) || moves(stored), 0),
            Node::Generator { steps, .. } => (true, moves(steps), 0),
            _ => (false, false, 0),
        };
        for operand in node.operands() {
            let facts = &self.facts[operand];
            (is_data, varies) = (is_data || facts.is_data, varies || facts.varies);
            depth = depth.max(facts.depth + 1);
        }
        let term = self.facts.push(Facts { node: node.clone(), is_data, varies, depth });
        self.known.insert(node, term);
        term
    }

    pub fn entry(&mut self, slot: Slot) -> Term {
        match [Slot::PRNG_0, Slot::PRNG_1].iter().position(|&word| word == slot) {
            Some(word) => self.intern(Node::Generator { word, steps: Affine::default() }),
            None if slot.is_zero() => self.constant(Ty::I32, 0),
            None => self.intern(Node::Entry(slot)),
        }
    }

    pub fn constant(&mut self, ty: Ty, bits: u64) -> Term {
        match ty {
            Ty::I32 => self.sum(Affine::constants(bits as i32, 0)),
            Ty::I64 => self.intern(Node::Pair(bits)),
        }
    }

    pub fn as_constant(&self, term: Term) -> Option<u64> {
        match self.node(term) {
            Node::Sum(sum) if let Some([bits, 0]) = sum.as_constants() => {
                Some(bits.cast_unsigned().into())
            }
            Node::Pair(bits) => Some(*bits),
            _ => None,
        }
    }

    /// The arguments, if the term is an application of `op` to `N` of them.
    pub fn as_apply<const N: usize>(&self, term: Term, op: Op) -> Option<[Term; N]> {
        match self.node(term) {
            Node::Apply(found, _, args) if *found == op => args.as_slice().try_into().ok(),
            _ => None,
        }
    }

    pub fn ty(&self, term: Term) -> Ty {
        match *self.node(term) {
            Node::Entry(slot) => slot.ty(),
            Node::Sum(_) | Node::Fields(_) => Ty::I32,
            Node::Pair(_) | Node::Generator { .. } => Ty::I64,
            Node::Load { width, .. } => width.ty(),
            Node::Apply(_, ty, _) => ty,
        }
    }

    fn sum(&mut self, sum: Affine) -> Term {
        match sum.first.multiples[..] {
            [(term, 1)] if sum.first.constant == 0 && sum.step.is_zero() => term,
            _ => self.intern(Node::Sum(sum)),
        }
    }

    /// A word as a sum. Some bits of a sum are none, since they may yet be stepped.
    pub fn as_sum(&self, term: Term) -> Option<Affine> {
        let is_of_sum = |field: &Field| matches!(self.node(field.source), Node::Sum(_));
        match self.node(term) {
            Node::Sum(sum) => Some(sum.clone()),
            Node::Fields(fields)
                if let [Field { mask, shift: shift @ 1.., source }] = fields[..]
                    && mask == u32::MAX << shift =>
            {
                Some(Affine::default().plus(1 << shift, &self.as_sum(source)?))
            }
            Node::Fields(fields) if fields.iter().any(is_of_sum) => None,
            _ => (self.is_known(term) && self.ty(term) == Ty::I32).then(|| Linear::of(term).into()),
        }
    }

    /// A sum that has the same bits as a word under a mask of low bits. It looks through `depth` adds.
    fn low_bits(&self, term: Term, low: u32, depth: u32) -> Option<Affine> {
        match self.node(term) {
            Node::Apply(op @ (Op::Add | Op::Sub), Ty::I32, args) => {
                let (sign, depth) = (if *op == Op::Add { 1 } else { -1 }, depth.checked_sub(1)?);
                let first = self.low_bits(args[0], low, depth)?;
                Some(first.plus(sign, &self.low_bits(args[1], low, depth)?))
            }
            _ => self.masked_sum(term, low).or_else(|| self.as_sum(term)),
        }
    }

    /// The sum, if a word is some of its bits in place, and those include `low`.
    fn masked_sum(&self, term: Term, low: u32) -> Option<Affine> {
        let Node::Fields(fields) = self.node(term) else { return None };
        match fields[..] {
            [Field { mask, shift: 0, source }] if let Node::Sum(sum) = self.node(source) => {
                (mask & low == low).then(|| sum.clone())
            }
            _ => None,
        }
    }

    /// A sum that equals a word, provided that the sum is in tile memory.
    pub fn as_address(&self, term: Term) -> Option<Affine> {
        let address_bits = memory_map::END.next_power_of_two() - 1;
        self.masked_sum(term, address_bits).or_else(|| self.as_sum(term))
    }

    fn field_count(&self, term: Term) -> usize {
        if let Node::Fields(fields) = self.node(term) { fields.len() } else { 1 }
    }

    /// The OR of some fields, any of whose sources may be made of fields too.
    fn fields(&mut self, outer: impl IntoIterator<Item = Field>) -> Term {
        let mut fields = SmallVec::<[Field; 2]>::new();
        for Field { mask, shift, source } in outer {
            let inner = match self.node(source) {
                Node::Fields(inner) => inner.clone(),
                _ => smallvec![Field { mask: u32::MAX, shift: 0, source }],
            };
            for field in inner {
                let (mask, shift) = (mask & shifted(field.mask, shift), shift + field.shift);
                match fields.iter_mut().find(|it| (it.source, it.shift) == (field.source, shift)) {
                    Some(known) => known.mask |= mask,
                    None => fields.extend((mask != 0).then_some(Field { mask, shift, ..field })),
                }
            }
        }
        fields.sort_unstable();
        match fields[..] {
            [] => self.constant(Ty::I32, 0),
            [Field { mask: u32::MAX, shift: 0, source }] => source,
            _ => self.intern(Node::Fields(fields)),
        }
    }

    pub fn masked(&mut self, mut source: Term, mask: u32) -> Term {
        if mask.wrapping_add(1).is_power_of_two()
            && matches!(self.node(source), Node::Apply(Op::Add | Op::Sub, ..))
            && let Some(sum) = self.low_bits(source, mask, MAX_ADDS)
        {
            source = self.sum(sum);
        }
        self.fields([Field { mask, shift: 0, source }])
    }

    pub fn apply(&mut self, op: Op, ty: Ty, args: &[Term]) -> Term {
        let constants: Option<Vec<_>> = args.iter().map(|&arg| self.as_constant(arg)).collect();
        if let Some(constants) = constants {
            let bits = std::array::from_fn(|index| constants.get(index).copied().unwrap_or(0));
            return self.constant(ty, Cpu::BASELINE.evaluator().evaluate(op, ty, bits));
        }
        let simpler = self.simplified(op, ty, args);
        simpler.unwrap_or_else(|| self.intern(Node::Apply(op, ty, args.into())))
    }

    fn simplified(&mut self, op: Op, ty: Ty, args: &[Term]) -> Option<Term> {
        match (op, ty, args) {
            (Op::Low | Op::High, Ty::I32, &[pair]) => {
                Some(self.as_apply::<2>(pair, Op::Pack)?[usize::from(op == Op::High)])
            }
            (Op::Pack, _, &[low, high]) => {
                let [pair] = self.as_apply(low, Op::Low)?;
                (self.as_apply(high, Op::High) == Some([pair])).then_some(pair)
            }
            (Op::PrngNext0 | Op::PrngNext1, _, &[first, second]) => {
                let steps = match (self.node(first), self.node(second)) {
                    (
                        Node::Generator { word: 0, steps },
                        Node::Generator { word: 1, steps: same },
                    ) if steps == same => steps.offset(1),
                    _ => return None,
                };
                Some(self.intern(Node::Generator { word: usize::from(op == Op::PrngNext1), steps }))
            }
            (_, Ty::I32, &[a, b]) => self.simplified_words(op, a, b),
            _ => None,
        }
    }

    fn simplified_words(&mut self, op: Op, a: Term, b: Term) -> Option<Term> {
        let whole = |source| Field { mask: u32::MAX, shift: 0, source };
        Some(match (op, self.as_constant(b).map(|bits| bits as u32)) {
            (Op::Add | Op::Sub | Op::Or, Some(0)) => a,
            (Op::Add, _) => self.sum(self.as_sum(a)?.plus(1, &self.as_sum(b)?)),
            (Op::Sub, _) => self.sum(self.as_sum(a)?.plus(-1, &self.as_sum(b)?)),
            (Op::Mul, Some(factor)) => {
                self.sum(Affine::default().plus(factor.cast_signed(), &self.as_sum(a)?))
            }
            (Op::And, Some(mask)) => self.masked(a, mask),
            (Op::Shl, Some(count @ ..32)) => {
                self.fields([Field { shift: count as i32, ..whole(a) }])
            }
            (Op::Shr, Some(count @ ..32)) => {
                self.fields([Field { shift: -(count as i32), ..whole(a) }])
            }
            (Op::Or, None) if self.as_constant(a) == Some(0) => b,
            (Op::Or, None) if self.field_count(a) + self.field_count(b) <= MAX_FIELDS => {
                self.fields([whole(a), whole(b)])
            }
            _ => return None,
        })
    }

    /// If two terms differ only in their sums, the one like them that has what `join` makes of those.
    /// `done` has the pairs that the same function has been through.
    pub fn zip(
        &mut self,
        [a, b]: [Term; 2],
        join: Join,
        done: &mut FxHashMap<[Term; 2], Term>,
    ) -> Option<Term> {
        if a == b && !self.facts[a].varies {
            return Some(a);
        } else if let Some(&term) = done.get(&[a, b]) {
            return Some(term);
        }
        let term = match (self.node(a).clone(), self.node(b).clone()) {
            _ if let (Some(a), Some(b)) = (self.as_sum(a), self.as_sum(b)) => {
                self.sum(join(&a, &b)?)
            }
            (Node::Fields(ours), Node::Fields(theirs)) if ours.len() == theirs.len() => {
                let mut fields = Vec::new();
                for (ours, theirs) in ours.into_iter().zip(theirs) {
                    let source = self.zip([ours.source, theirs.source], join, done)?;
                    let is_alike = (ours.mask, ours.shift) == (theirs.mask, theirs.shift);
                    fields.push(is_alike.then_some(Field { source, ..ours })?);
                }
                self.fields(fields)
            }
            (
                Node::Load { address, width, stored },
                Node::Load { address: theirs, width: their_width, stored: their_count },
            ) if width == their_width => {
                let (address, stored) = (join(&address, &theirs)?, join(&stored, &their_count)?);
                self.intern(Node::Load { address, width, stored })
            }
            (Node::Generator { word, steps }, Node::Generator { word: same, steps: theirs })
                if word == same =>
            {
                self.intern(Node::Generator { word, steps: join(&steps, &theirs)? })
            }
            (Node::Apply(op, ty, ours), Node::Apply(their_op, their_ty, theirs))
                if (op, ty) == (their_op, their_ty) =>
            {
                let args = ours.into_iter().zip(theirs).map(|(a, b)| self.zip([a, b], join, done));
                let args = args.collect::<Option<Operands>>()?;
                self.apply(op, ty, &args)
            }
            _ => return None,
        };
        done.insert([a, b], term);
        Some(term)
    }
}
