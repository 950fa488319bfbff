//! Four like steps of a matrix unit at once.

use super::Lowering;
use super::forms::Form;
use super::groups::arguments;
use crate::ir::Value;
use cranelift_codegen::ir::types::F32X4;
use cranelift_codegen::ir::{self as clif, InstBuilder};
use ipujit_isa::op::Op;

impl Lowering<'_> {
    pub(super) fn four_steps(&mut self, op: Op, results: &[Value]) -> clif::Value {
        let [sums, a, b] = [0, 1, 2].map(|index| arguments(&self.function.values, results, index));
        let sums = self.group(sums);
        if op == Op::FloatMulAdd {
            let args = [sums, self.group(a), self.group(b)];
            return self.float(op, &args).1;
        }
        let mut two_steps = |steps: [usize; 2]| {
            let products = steps.map(|step| {
                let [a, b] = [a[step], b[step]].map(|it| self.vector(it, Form::Widened, F32X4));
                self.b.ins().fmul(a, b)
            });
            self.add_neighbours(products)
        };
        let pairs = [two_steps([0, 1]), two_steps([2, 3])];
        let totals = self.add_neighbours(pairs);
        self.accumulate(sums, totals)
    }

    /// The sums of each two floats in a row, of the eight in two vectors.
    fn add_neighbours(&mut self, [a, b]: [clif::Value; 2]) -> clif::Value {
        let [even, odd] = [[0, 2, 4, 6], [1, 3, 5, 7]].map(|words| {
            let picked = self.shuffle_words(a, b, words);
            self.cast(picked, F32X4)
        });
        self.b.ins().fadd(even, odd)
    }
}
