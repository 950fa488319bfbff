//! Which calls need not be run again to look for over-reads.
//!
//! That one call passed says nothing of the next. A call is spared only by a proof that any data
//! would pass with its shapes and its integer scalars, so no result depends on what is kept here.

use super::Arguments;
use crate::run::trial::Trial;
use crate::tools::Proof;
use crate::vertex::{Binding, Direction, Field, Number, VertexClass, Watcher};
use crate::{ElementType, Result};
use rustc_hash::FxHashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// All are forgotten when there are this many.
const REMEMBERED: usize = 1024;

// A proof is tried once the reruns that it would spare have cost as much. Costs are in the time
// of one compiled instruction.
const RERUNS_COST: u64 = 20_000;
const RERUNS_COST_PER_INSTRUCTION: u64 = 3;
const PROOF_COST_PER_INSTRUCTION: u64 = 300;

/// A hash of a call's shapes, and of the values of the fields that do not [vary](varies).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key(u64);

enum Standing {
    /// With what the reruns have cost so far.
    Untried(u64),
    Tried(Proof),
}

#[derive(Default)]
pub(super) struct Audits(FxHashMap<Key, Standing>);

impl Audits {
    pub fn proof(&self, key: Key) -> &Proof {
        match self.0.get(&key) {
            Some(Standing::Tried(proof)) => proof,
            _ => &Proof::Nothing,
        }
    }

    /// Notes a call that has passed its reruns.
    pub fn add(
        &mut self,
        key: Key,
        class: &VertexClass,
        trial: &mut Trial,
        watch: Watcher,
    ) -> Result<()> {
        if self.0.len() == REMEMBERED {
            self.0.clear();
        }
        let standing = self.0.entry(key).or_insert(Standing::Untried(0));
        let Standing::Untried(spent) = standing else { return Ok(()) };
        *spent += RERUNS_COST + RERUNS_COST_PER_INSTRUCTION * trial.instructions;
        if *spent >= PROOF_COST_PER_INSTRUCTION * trial.instructions {
            *standing = Standing::Tried(trial.prove(|field| varies(class, field), watch)?);
        }
        Ok(())
    }
}

/// Whether calls with one key may differ in a field's elements.
pub(super) fn varies(class: &VertexClass, field: &Field) -> bool {
    let is_scalar = field.direction == Direction::State || field.fixed_length().is_some();
    let is_float = matches!(field.element, ElementType::F16 | ElementType::F32 | ElementType::F64);
    // A built-in class may work out a count from any scalar.
    !is_scalar || is_float && class.description().is_none()
}

impl Key {
    pub fn of(class: &VertexClass, arguments: Arguments) -> Result<Key> {
        let state = &mut DefaultHasher::new();
        for (name, value) in arguments {
            (name, std::mem::discriminant(value)).hash(state);
            match (value, varies(class, class.field(name)?)) {
                (Binding::Shape(shape), _) => shape.hash(state),
                (Binding::Data(array), false) => (array.shape(), array.bytes()).hash(state),
                (Binding::Data(array), true) => array.shape().hash(state),
                (Binding::Number(Number::Integer(integer)), false) => integer.hash(state),
                (Binding::Number(Number::Float(float)), false) => float.to_bits().hash(state),
                (Binding::Number(_), true) => {}
            }
        }
        Ok(Key(state.finish()))
    }
}

#[cfg(test)]
mod tests {
    use super::{Proof, Standing};
    use crate::vertex::{Binding, Number};
    use crate::{Assembler, ClassFile, Kernel, Module};
    use std::ops::ControlFlow::Continue;

    #[test]
    fn a_call_is_spared_only_if_no_data_could_fail() {
        let class = "struct V : MultiVertex {
            Input<Vector<float, ONE_PTR>> in; Output<Vector<float, ONE_PTR>> out; unsigned n; float k; };";
        let class = ClassFile::parse("v.cpp", class, &Assembler::new()).unwrap();
        // The loop loads one element ahead, into `$a0`, and drops the last.
        for (after, expected) in [
            ("", "no memory is left"),
            ("f32mul $a0, $a0, $a0", "no memory is left"),
            ("st32 $m1, $mworker_base, 0\n ld32 $m1, $mworker_base, 0", "no memory is left"),
            ("ld32 $m1, $mworker_base, 0\n st32 $m1, $mworker_base, 0", "memory is left"),
            ("ld32 $m3, $m1, $mzero, 0\n st32 $m3, $m1, $mzero, 0", "loads"),
            ("and $a0, $a0, $azero\n add $m1, $m1, -4\n st32 $a0, $m1, $mzero, 0", "nothing"),
            ("atom $m3, $a1\n brz $m3, 2f\n2:", "nothing"),
            ("urand32 $a3\n atom $m3, $a3\n brz $m3, 2f\n2:", "nothing"),
        ] {
            let source = format!(
                ".globl V\nV: ld32 $m0, $mvertex_base, 0\n ld32 $m1, $mvertex_base, 1
                 ld32 $m2, $mvertex_base, 2\n ld32 $a2, $mvertex_base, 3
                 ld32step $a0, $mzero, $m0+=, 1\n add $m2, $m2, -1
              1: {{ ld32step $a0, $mzero, $m0+=, 1\n f32mul $a1, $a0, $a2 }}
                 st32step $a1, $mzero, $m1+=, 1\n brnzdec $m2, 1b\n {after}\n exitz $mzero"
            );
            let module = Module::new(Assembler::new().text("v.S", source).assemble().unwrap());
            let entry = module.entry("V").unwrap().with_class(&class).unwrap();
            let mut kernel = Kernel::new(&entry, Default::default()).unwrap();
            for k in 0..5 {
                let arguments = [
                    ("in", Binding::Data((&[1f32; 4]).into())),
                    ("n", Binding::Number(Number::Integer(4))),
                    ("k", Binding::Number(Number::Float(k.into()))),
                ];
                let call = kernel.call(&arguments).unwrap();
                call.finish(&mut [&mut [0; 16]], || Continue(())).unwrap();
            }
            let proofs = kernel.audits.0.values().map(|standing| match standing {
                Standing::Untried(_) => "untried",
                Standing::Tried(Proof::Nothing) => "nothing",
                Standing::Tried(Proof::Loads) => "loads",
                Standing::Tried(Proof::LoadsAndStores(it)) if it.memory.is_empty() => {
                    "no memory is left"
                }
                Standing::Tried(Proof::LoadsAndStores(_)) => "memory is left",
            });
            assert_eq!(proofs.collect::<Vec<_>>(), [expected], "{after}");
        }
    }
}
