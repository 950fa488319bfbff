//! The clock of an iteration whose length depends on its data.
//!
//! It has the form `add64 (add64 start, (pack uneven, 0)), even`, where `even` is a constant and
//! `uneven` is made of constants, sums and selects, so that its greatest value is known.

use crate::ir::{Def, Value, Values};
use ipujit_isa::op::Op;
use rustc_hash::FxHashMap;

/// No iteration is this long, and sums of such lengths are far from overflow.
const MAX_CYCLES: u64 = 1 << 20;
/// How many sums and selects are looked through.
const MAX_DEPTH: u32 = 200;

/// A time, as cycles after some other.
pub struct Elapsed {
    pub start: Value,
    pub even: u64,
    pub uneven: Option<Value>,
    /// The most that both parts can come to.
    pub most: u64,
}

impl Elapsed {
    /// Takes any 64-bit value apart. One of another form is its own start.
    pub fn of(values: &Values, time: Value) -> Elapsed {
        let even = values.as_apply_constant(time, Op::Add64).filter(|sum| sum.1 < MAX_CYCLES);
        let (rest, even) = even.unwrap_or((time, 0));
        let uneven = values.as_apply(rest, Op::Add64).and_then(|[a, b]| {
            [[a, b], [b, a]].into_iter().find_map(|[start, pair]| {
                let (uneven, _) = values.as_apply_constant(pair, Op::Pack).filter(|p| p.1 == 0)?;
                Some((start, uneven, greatest(values, uneven, MAX_DEPTH, &mut Default::default())?))
            })
        });
        match uneven {
            Some((start, uneven, most)) => {
                Elapsed { start, even, uneven: Some(uneven), most: even + most }
            }
            None => Elapsed { start: rest, even, uneven: None, most: even },
        }
    }
}

fn greatest(
    values: &Values,
    value: Value,
    depth: u32,
    known: &mut FxHashMap<Value, u64>,
) -> Option<u64> {
    if let Some(&most) = known.get(&value) {
        return Some(most);
    }
    let mut of = |arg| greatest(values, arg, depth.checked_sub(1)?, known);
    let most = match values.def(value) {
        Def::Const(bits) => *bits,
        Def::Apply(Op::Add, args) => of(args[0])? + of(args[1])?,
        Def::Apply(Op::Select, args) => of(args[1])?.max(of(args[2])?),
        _ => return None,
    };
    known.insert(value, most);
    (most < MAX_CYCLES).then_some(most)
}
