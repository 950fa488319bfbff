//! The three blocks that stand for a pipeline: its tests, its product, and its tail.

use super::Pipeline;
use super::linear::{Affine, Linear, Term};
use super::rows::Stream;
use super::tail::{Fetch, nearest_state};
use super::terms::Node;
use crate::fold::Builder;
use crate::ir::{Args, Def, Inst, Product, Value};
use crate::lift::block::BlockLifter;
use ipujit_isa::Ty::{I32, I64};
use ipujit_isa::op::Op;
use ipujit_isa::{Machine, Slot};
use rustc_hash::FxHashMap;

/// What the earlier blocks have made, for the later ones to use.
#[derive(Default)]
pub struct Made {
    terms: FxHashMap<Term, Value>,
    /// The generator's state after the product.
    generator: Option<[Value; 2]>,
    /// The address of each of the tail's fetches, which has been checked.
    addresses: Vec<Value>,
}

/// Writes the instructions of one block.
pub struct Emitter<'e, 'f> {
    pub(super) pipeline: &'e Pipeline,
    pub(super) block: &'e mut BlockLifter<'f>,
    made: &'e mut Made,
}

impl<'e, 'f> Emitter<'e, 'f> {
    pub fn new(pipeline: &'e Pipeline, block: &'e mut BlockLifter<'f>, made: &'e mut Made) -> Self {
        block.start_bundle(pipeline.head);
        Emitter { pipeline, block, made }
    }

    /// Runs the product, and gives whether it was accepted.
    pub fn product(&mut self) -> Value {
        let Pipeline { rows, tail, .. } = self.pipeline;
        // These pass, but the verifier needs them.
        for fetch in &tail.fetches {
            let address = self.affine(&fetch.address);
            self.block.check(address, fetch.width).expect("the lifter leaves faults to exits");
            self.made.addresses.push(address);
        }
        self.fetch(true);
        let zero = self.word(0);
        let count = self.affine(&Affine::constants(rows.count, rows.results.pace));
        let clocks = [self.block.get(Slot::CLOCK), self.clock_after()];
        let generator = match rows.shape.results_per_draw {
            Some(_) => self.generator_after(None, rows.first_draw),
            None => [self.block.constant(I64, 0); 2],
        };
        let mut stream = |stream: &Stream| [self.linear(&stream.start), self.linear(&stream.step)];
        let (results, partials) = (stream(&rows.results), rows.partials.as_ref().map(&mut stream));
        let inputs: Vec<_> = rows.inputs.iter().map(stream).collect();
        let mut args = [&[count], &clocks[..], &generator, &results].concat();
        args.extend(partials.unwrap_or([zero; 2]));
        args.push(inputs[0][1]);
        args.extend(inputs.iter().map(|&[start, _]| start));
        let results = Product::RESULTS.map(|ty| self.block.values().add(ty, Def::Param));
        let product = Product { shape: rows.shape.clone(), args, results };
        self.block.push(Inst::Product(Box::new(product)));
        self.made.generator = Some([results[1], results[2]]);
        results[0]
    }

    /// Gives the slots the values that the pipeline leaves in them.
    pub fn tail(&mut self) {
        let Pipeline { tail, stall, .. } = self.pipeline;
        self.fetch(false);
        for &term in &tail.terms {
            self.term(term);
        }
        let mut writes = vec![(Slot::CLOCK, self.clock_after())];
        if *stall != Affine::default() {
            writes.push((Slot::STALL, self.gaining(Slot::STALL, stall)));
        }
        writes.extend(tail.slots.iter().map(|&(slot, term)| (slot, self.term(term))));
        for (slot, value) in writes {
            self.block.write_at_once(slot, value);
        }
    }

    fn fetch(&mut self, early: bool) {
        for (index, Fetch { width, is_early, terms, .. }) in
            self.pipeline.tail.fetches.iter().enumerate()
        {
            if *is_early == early {
                let address = Builder::address(self.block, self.made.addresses[index], 0);
                let value = self.block.intern(width.ty(), Def::Load(address, *width));
                let parts = if terms.len() == 2 { self.block.unpack(value) } else { [value; 2] };
                self.made.terms.extend(terms.iter().copied().zip(parts));
            }
        }
    }

    pub(super) fn clock_after(&mut self) -> Value {
        self.gaining(Slot::CLOCK, &self.pipeline.cycles)
    }

    /// A count of cycles, plus some more.
    fn gaining(&mut self, slot: Slot, cycles: &Affine) -> Value {
        let (low, high) = (self.affine(cycles), self.word(0));
        let args = [self.block.get(slot), self.block.pack(low, high)];
        Builder::apply(self.block, Op::Add64, I64, &args)
    }

    /// The state some steps after another, or after the one at the start.
    fn generator_after(&mut self, state: Option<[Value; 2]>, steps: i32) -> [Value; 2] {
        let mut state =
            state.unwrap_or_else(|| [Slot::PRNG_0, Slot::PRNG_1].map(|slot| self.block.get(slot)));
        for _ in 0..steps {
            state = [Op::PrngNext0, Op::PrngNext1]
                .map(|op| Builder::apply(self.block, op, I64, &state));
        }
        state
    }

    pub(super) fn word(&mut self, bits: i32) -> Value {
        self.block.word(bits.cast_unsigned())
    }

    pub(super) fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        Builder::apply(self.block, op, I32, &[a, b])
    }

    pub(super) fn with(&mut self, op: Op, a: Value, bits: i32) -> Value {
        let b = self.word(bits);
        self.binary(op, a, b)
    }

    pub(super) fn linear(&mut self, sum: &Linear) -> Value {
        let mut total = self.word(0);
        for &(term, factor) in &sum.multiples {
            let (term, size) = (self.term(term), factor.wrapping_abs());
            let multiple = match size.cast_unsigned().is_power_of_two() {
                true => self.with(Op::Shl, term, size.trailing_zeros() as i32),
                false => self.with(Op::Mul, term, size),
            };
            total = self.binary(if factor < 0 { Op::Sub } else { Op::Add }, total, multiple);
        }
        self.with(Op::Add, total, sum.constant)
    }

    /// Its value after the loop.
    pub(super) fn affine(&mut self, sum: &Affine) -> Value {
        let first = self.linear(&sum.first);
        if sum.step.is_zero() {
            return first;
        }
        let (step, iterations) = (self.linear(&sum.step), self.term(self.pipeline.iterations));
        let travel = self.binary(Op::Mul, iterations, step);
        self.binary(Op::Add, first, travel)
    }

    pub(super) fn term(&mut self, term: Term) -> Value {
        if let Some(&value) = self.made.terms.get(&term) {
            return value;
        }
        let Pipeline { terms, rows, tail, .. } = self.pipeline;
        let value = match terms.node(term) {
            Node::Entry(slot) => self.block.get(*slot),
            // The equations themselves are made of terms that do not move.
            Node::Sum(sum) if sum.step.is_zero() => self.linear(&sum.first),
            Node::Sum(sum) => self.affine(&rows.equations.reduce_affine(sum)),
            Node::Pair(bits) => self.block.constant(I64, *bits),
            Node::Fields(fields) => {
                let mut word = self.word(0);
                for field in fields {
                    let (source, op) =
                        (self.term(field.source), if field.shift < 0 { Op::Shr } else { Op::Shl });
                    let shifted = self.with(op, source, field.shift.abs());
                    let masked = self.with(Op::And, shifted, field.mask.cast_signed());
                    word = self.binary(Op::Or, word, masked);
                }
                word
            }
            Node::Load { .. } => unreachable!("the tail has fetched it"),
            Node::Generator { word, steps } => {
                let (is_after, steps) = nearest_state(rows, steps).expect("the tail has found it");
                self.generator_after(self.made.generator.filter(|_| is_after), steps)[*word]
            }
            Node::Apply(op, ty, args) => {
                let args: Args = args.iter().map(|&arg| self.term(arg)).collect();
                let values = self.block.values();
                // This is what a pipeline that is drained with zeros comes to.
                if matches!(op, Op::HalfDot4 | Op::FloatMulAdd)
                    && *ty == I32
                    && tail.finite_steps.contains(&term)
                    && args[..2].iter().all(|&arg| values.as_constant(arg) == Some(0))
                {
                    args[0]
                } else {
                    Builder::apply(self.block, *op, *ty, &args)
                }
            }
        };
        self.made.terms.insert(term, value);
        value
    }
}
