//! Finding the integer operations that only exits need, so that the main path can leave them out.

use super::register_classes::RegisterClasses;
use crate::fold::as_same_bank;
use crate::ir::*;
use crate::unit::Unit;
use cranelift_entity::SecondaryMap;
use ipujit_isa::Ty;

/// Each exit has its own copy of such operations, so their chains are kept short.
const MAX_DEPTH: u8 = 5;

/// The whole test of two banks counts as off the path too.
pub fn values_off_the_path(
    function: &Function,
    dominators: &Dominators,
    classes: &RegisterClasses,
) -> SecondaryMap<Value, bool> {
    let values = &function.values;
    let is_integer_word = |value| {
        matches!(values.def(value), Def::Apply(..))
            && matches!(classes.unit(values, value), Unit::Integer | Unit::Either)
            && values.ty(value) == Ty::I32
            && !classes.is_vector(value)
    };
    // The longest chain of sunk operations that waits for each value. The path's own have the most.
    let mut depths = SecondaryMap::<Value, u8>::new();
    let mut sunk = SecondaryMap::new();
    for &block in dominators.order.iter().rev() {
        let BlockData { insts, end, .. } = &function.blocks[block];
        let args = end.edges().iter().flat_map(|edge| edge.args.iter().copied());
        for value in args.chain(end.condition()) {
            depths[value] = MAX_DEPTH;
        }
        for inst in insts.iter().rev() {
            match *inst {
                Inst::Define(value) if depths[value] < MAX_DEPTH && is_integer_word(value) => {
                    sunk[value] = true;
                    for operand in values.def(value).operands() {
                        depths[operand] = depths[operand].max(depths[value] + 1);
                    }
                }
                Inst::Guard(condition, _) if let Some([a, b]) = as_same_bank(values, condition) => {
                    (depths[a], depths[b]) = (MAX_DEPTH, MAX_DEPTH);
                }
                Inst::Check(tested, ..) | Inst::Guard(tested, _) => depths[tested] = MAX_DEPTH,
                _ => function.for_each_use(inst, |value| depths[value] = MAX_DEPTH),
            }
        }
    }
    sunk
}
