//! Words that share a vector register.
//!
//! The words of a pair do. So do the results of four like steps of a matrix unit, which are computed
//! as one, and parameters that are made or used together. A group is named by a [`Value`] beyond the
//! function's own, and so has forms like any other.

use super::register_classes::RegisterClasses;
use crate::ir::*;
use crate::unit::{Unit, is_matrix_step};
use cranelift_entity::{EntityRef, SecondaryMap};
use ipujit_isa::Ty;
use ipujit_isa::op::Op;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub type Words = SmallVec<[Value; 4]>;

#[derive(Default)]
pub struct Groups {
    /// The index of the first group's name.
    first: usize,
    words: Vec<Words>,
    names: FxHashMap<Words, Value>,
    /// The pair or group that a word is made in, and its lane there.
    lanes: SecondaryMap<Value, Option<(Value, u8)>>,
}

impl Groups {
    pub fn of(function: &Function, dominators: &Dominators, classes: &RegisterClasses) -> Groups {
        let mut groups = Groups { first: function.values.count(), ..Groups::default() };
        let mut wanted = Vec::new();
        for &block in &dominators.order {
            groups.find_in(&function.values, &function.blocks[block].insts, classes, &mut wanted);
        }
        let mut block_of = SecondaryMap::<Value, Option<Block>>::new();
        for &block in &dominators.order {
            let is_word = |&&param: &&Value| function.values.ty(param) == Ty::I32;
            for &param in function.blocks[block].params.iter().filter(is_word) {
                block_of[param] = classes.is_vector(param).then_some(block);
            }
        }
        wanted.sort_by_key(|words| std::cmp::Reverse(words.len()));
        for words in wanted {
            if words
                .iter()
                .all(|&word| block_of[word].is_some_and(|b| block_of[words[0]] == Some(b)))
            {
                groups.try_to_make(words);
            }
        }
        for &block in &dominators.order {
            // Back edges come last, and are taken most.
            for &(from, edge) in dominators.predecessors[block].iter().rev() {
                let args = &function.blocks[from].end.edges()[edge].args;
                let passed = args.iter().zip(&function.blocks[block].params);
                let mut lanes: Vec<_> = passed
                    .filter(|&(_, &param)| {
                        block_of[param].is_some() && groups.lane(param).is_none()
                    })
                    .filter_map(|(&arg, &param)| Some((groups.lane(arg)?, param)))
                    .collect();
                lanes.sort_unstable();
                lanes.dedup_by_key(|&mut (lane, _)| lane);
                for together in lanes.chunk_by(|a, b| a.0.0 == b.0.0) {
                    groups.try_to_make(together.iter().map(|&(_, param)| param).collect());
                }
            }
        }
        groups
    }

    /// Finds the lanes that instructions make, and the lists of words that they want together.
    fn find_in(
        &mut self,
        values: &Values,
        insts: &[Inst],
        classes: &RegisterClasses,
        wanted: &mut Vec<Words>,
    ) {
        let (mut run, mut run_op) = (Words::new(), None);
        for inst in insts {
            let (value, op, args) = match *inst {
                Inst::Define(value) if let Def::Apply(op, args) = values.def(value) => {
                    (value, *op, args)
                }
                _ => {
                    run.clear();
                    continue;
                }
            };
            let (is_word, unit) = (values.ty(value) == Ty::I32, classes.unit(values, value));
            match op {
                Op::Low | Op::High if is_word => {
                    let lane = (args[0], u8::from(op == Op::High));
                    self.lanes[value] = classes.is_vector(value).then_some(lane);
                }
                _ if is_matrix_step(op, values.ty(value)) && unit != Unit::Helper => {
                    if run_op.replace(op) != Some(op) || args.iter().any(|arg| run.contains(arg)) {
                        run.clear();
                    }
                    run.push(value);
                    if run.len() == 4 {
                        wanted.push(arguments(values, &run, 0));
                        self.try_to_make(std::mem::take(&mut run));
                    }
                }
                _ => {
                    wanted.extend((op == Op::Pack).then(|| Words::from_slice(args)));
                    run.clear();
                }
            }
        }
    }

    fn try_to_make(&mut self, words: Words) {
        let is_free = |(index, &word): (usize, &Value)| {
            self.lane(word).is_none() && !words[..index].contains(&word)
        };
        if words.len() > 1 && words.iter().enumerate().all(is_free) {
            let group = self.name(words.clone());
            words
                .into_iter()
                .zip(0..)
                .for_each(|(word, lane)| self.lanes[word] = Some((group, lane)));
        }
    }

    /// The group of these words. Unless they are made in it, it is gathered when it is needed.
    pub fn name(&mut self, words: Words) -> Value {
        *self.names.entry(words).or_insert_with_key(|words| {
            self.words.push(words.clone());
            Value::new(self.first + self.words.len() - 1)
        })
    }

    /// The words, if the value is a group.
    pub fn words(&self, value: Value) -> Option<&Words> {
        self.words.get(value.index().checked_sub(self.first)?)
    }

    pub fn words_or_self<'a>(&'a self, value: &'a Value) -> &'a [Value] {
        self.words(*value).map_or(std::slice::from_ref(value), |words| words)
    }

    pub fn lane(&self, word: Value) -> Option<(Value, u8)> {
        self.lanes[word]
    }

    /// What stands for a parameter or a result where it is made: itself, or its group, or nothing
    /// if an earlier word stands for that.
    pub fn leader(&self, value: Value) -> Option<Value> {
        self.lane(value).map_or(Some(value), |(group, lane)| (lane == 0).then_some(group))
    }
}

/// One argument of each of some operations.
pub fn arguments(values: &Values, results: &[Value], index: usize) -> Words {
    results.iter().map(|&result| values.def(result).operands()[index]).collect()
}
