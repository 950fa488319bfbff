//! Values and their definitions.

use super::Window;
use cranelift_entity::{PrimaryMap, entity_impl};
use ipujit_isa::op::{MAX_ARGS, Op};
use ipujit_isa::{Slot, Ty, Width};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// An SSA value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// The arguments of an operation.
pub type Args = SmallVec<[Value; MAX_ARGS]>;

/// A tile address: a value plus a constant, wrapping.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Address {
    /// The value.
    pub base: Value,
    /// The constant.
    pub offset: u32,
}

/// The claim that `start + i * step` is in a window for each `i` from 0 to `last`, and that `step`
/// keeps the window's alignment. The step is signed, and the sum does not wrap.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Span {
    /// The first value.
    pub start: Value,
    /// What each adds to the one before.
    pub step: Value,
    /// The number of steps.
    pub last: Value,
    /// Where they must be.
    pub window: Window,
}

/// Where a value comes from.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Def {
    /// A constant. It belongs to no block.
    Const(u64),
    /// A block's parameter, or a result of a plan or a product.
    Param,
    /// What a slot holds at that point.
    Get(Slot),
    /// A primitive operation.
    Apply(Op, Args),
    /// Memory that a check has covered. In a plan the base is a ramp, and this is a stream.
    Load(Address, Width),
    /// 1 if the claim is true, else 0.
    Span(Span),
    /// Starts a nest, with no steps. It is 0 if the nest has lately come to nothing, and else 1.
    BeginNest,
    /// Runs the steps of a nest and is 1, or runs none and is 0. The values are the clock before
    /// them and a time after them.
    EndNest([Value; 2]),
    /// In a plan: memory at an address that varies in any way. Outside tile memory it is any value.
    Gather(Value, Width),
    /// In a plan: the first iteration in which the value is not zero, or else the count. It can only
    /// be the one result of a plan that stores nothing.
    Find(Value),
    /// In a plan: the first value plus, for each iteration, the second.
    Ramp(Value, Value),
    /// In a plan: the random generator's state word `word`, which starts as `state` and is stepped
    /// `steps` times an iteration. It can only be a result.
    Generator {
        /// Which of the two words.
        word: u8,
        /// Both words before iteration 0.
        state: [Value; 2],
        /// Steps per iteration.
        steps: u8,
    },
    /// In a plan: the output of a generator, after this many steps of the iteration. A negative
    /// number reaches back into earlier iterations.
    Random(Value, i16),
    /// In a plan: the first word, combined in each iteration with the rest in turn. The operation
    /// is one that [reduces](Op::reduces). It can only be a result.
    Reduce(Op, Args),
}

impl Def {
    /// The values that it is computed from.
    pub fn operands(&self) -> Args {
        match *self {
            Def::Const(_) | Def::Param | Def::Get(_) | Def::BeginNest => Args::new(),
            Def::Apply(_, ref args) | Def::Reduce(_, ref args) => args.clone(),
            Def::Load(Address { base: a, .. }, _)
            | Def::Gather(a, _)
            | Def::Find(a)
            | Def::Random(a, _) => smallvec![a],
            Def::Span(Span { start, step, last, .. }) => smallvec![start, step, last],
            Def::Ramp(a, b) | Def::EndNest([a, b]) | Def::Generator { state: [a, b], .. } => {
                smallvec![a, b]
            }
        }
    }

    /// The same, computed from other values.
    pub fn renamed(&self, new: impl Fn(Value) -> Value) -> Def {
        let all = |args: &Args| args.iter().map(|&arg| new(arg)).collect();
        match *self {
            Def::Const(_) | Def::Param | Def::Get(_) | Def::BeginNest => self.clone(),
            Def::EndNest(clocks) => Def::EndNest(clocks.map(new)),
            Def::Apply(op, ref args) => Def::Apply(op, all(args)),
            Def::Reduce(op, ref args) => Def::Reduce(op, all(args)),
            Def::Load(Address { base, offset }, width) => {
                Def::Load(Address { base: new(base), offset }, width)
            }
            Def::Gather(address, width) => Def::Gather(new(address), width),
            Def::Find(value) => Def::Find(new(value)),
            Def::Random(generator, step) => Def::Random(new(generator), step),
            Def::Span(Span { start, step, last, window }) => {
                Def::Span(Span { start: new(start), step: new(step), last: new(last), window })
            }
            Def::Ramp(start, step) => Def::Ramp(new(start), new(step)),
            Def::Generator { word, state, steps } => {
                Def::Generator { word, state: state.map(new), steps }
            }
        }
    }
}

#[derive(Clone, Debug)]
struct ValueData {
    ty: Ty,
    def: Def,
    origin: Option<(u32, Slot)>,
}

/// The table of a function's values. Equal constants are one value.
#[derive(Clone, Default, Debug)]
pub struct Values {
    data: PrimaryMap<Value, ValueData>,
    constants: FxHashMap<(Ty, u64), Value>,
}

impl Values {
    /// Makes a value, which the caller then places.
    pub fn add(&mut self, ty: Ty, def: Def) -> Value {
        self.data.push(ValueData { ty, def, origin: None })
    }

    /// A constant. Bits beyond the type are dropped.
    pub fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        let bits = bits & ty.mask();
        let data = &mut self.data;
        let make = || data.push(ValueData { ty, def: Def::Const(bits), origin: None });
        *self.constants.entry((ty, bits)).or_insert_with(make)
    }

    /// How many values there are, dead ones included.
    pub fn count(&self) -> usize {
        self.data.len()
    }

    /// A value's type.
    pub fn ty(&self, value: Value) -> Ty {
        self.data[value].ty
    }

    /// A value's definition.
    pub fn def(&self, value: Value) -> &Def {
        &self.data[value].def
    }

    /// Changes a value's type and definition.
    pub fn redefine(&mut self, value: Value, ty: Ty, def: Def) {
        (self.data[value].ty, self.data[value].def) = (ty, def);
    }

    /// The bits of a constant.
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        if let Def::Const(bits) = *self.def(value) { Some(bits) } else { None }
    }

    /// The arguments, if the value is an application of `op` to `N` of them.
    pub fn as_apply<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        match self.def(value) {
            Def::Apply(found, args) if *found == op => args.as_slice().try_into().ok(),
            _ => None,
        }
    }

    /// The first argument and the constant, if the value is `op` applied to such a pair.
    pub fn as_apply_constant(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let [a, b] = self.as_apply(value, op)?;
        Some((a, self.as_constant(b)?))
    }

    /// The address of the bundle that first put the value in a slot, and that slot.
    pub fn origin(&self, value: Value) -> Option<(u32, Slot)> {
        self.data[value].origin
    }

    /// Records an origin, unless the value has one.
    pub fn suggest_origin(&mut self, value: Value, origin: Option<(u32, Slot)>) {
        let known = &mut self.data[value].origin;
        *known = known.or(origin);
    }
}
