//! Which calls are so like earlier ones that they need not be run again to look for over-reads.
//!
//! Where a vertex reads follows from its shapes, from its integer scalars, and from indices. A call
//! is covered if the first two are those of calls that passed, and each array of integers keeps
//! within the least and the greatest value that it had in them.

use super::Arguments;
use crate::array::Element;
use crate::vertex::{Binding, Direction, Field, Number, VertexClass};
use crate::{Array, ElementType, Result};
use rustc_hash::FxHashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// All are forgotten when there are this many.
const REMEMBERED: usize = 1024;

/// For each [`key`] that has passed, the values of each argument that have.
#[derive(Default)]
pub(super) struct Audits(FxHashMap<u64, Vec<Span>>);

impl Audits {
    pub fn covers(&self, class: &VertexClass, arguments: Arguments) -> Result<bool> {
        let Some(passed) = self.0.get(&key(class, arguments)?) else { return Ok(false) };
        let is_within = |(passed, (_, value)): (&Span, &(_, Binding))| {
            *passed == Span::ANY || passed.joined(Span::of(value)) == *passed
        };
        Ok(passed.iter().zip(arguments).all(is_within))
    }

    pub fn add(&mut self, class: &VertexClass, arguments: Arguments) -> Result<()> {
        if self.0.len() == REMEMBERED {
            self.0.clear();
        }
        let passed = self.0.entry(key(class, arguments)?).or_default();
        passed.resize(arguments.len(), Span::NONE);
        for (passed, (_, value)) in passed.iter_mut().zip(arguments) {
            *passed = passed.joined(Span::of(value));
        }
        Ok(())
    }
}

/// A hash of the shapes and the integer scalars.
fn key(class: &VertexClass, arguments: Arguments) -> Result<u64> {
    let may_be_count = |field: &Field| {
        !matches!(field.element, ElementType::F16 | ElementType::F32 | ElementType::F64)
            && (field.direction == Direction::State || field.fixed_length().is_some())
    };
    let state = &mut DefaultHasher::new();
    for (name, value) in arguments {
        name.hash(state);
        match (value, may_be_count(class.field(name)?)) {
            (Binding::Shape(shape), _) => shape.hash(state),
            (Binding::Data(array), true) => (array.shape(), array.bytes()).hash(state),
            (Binding::Data(array), false) => array.shape().hash(state),
            (Binding::Number(Number::Integer(integer)), true) => integer.hash(state),
            (Binding::Number(Number::Float(float)), true) => float.to_bits().hash(state),
            (Binding::Number(_), false) => {}
        }
    }
    Ok(state.finish())
}

/// The least and the greatest of some integers.
#[derive(Clone, Copy, PartialEq)]
struct Span(i64, i64);

impl Span {
    const NONE: Span = Span(i64::MAX, i64::MIN);
    /// It holds every value, so an argument that has it need not be looked at.
    const ANY: Span = Span(i64::MIN, i64::MAX);

    fn of(value: &Binding) -> Span {
        let Binding::Data(array) = value else { return Span::ANY };
        match array.element() {
            ElementType::I8 => Span::of_integers(array, i8::MIN, i8::MAX),
            ElementType::U8 => Span::of_integers(array, u8::MIN, u8::MAX),
            ElementType::I16 => Span::of_integers(array, i16::MIN, i16::MAX),
            ElementType::U16 => Span::of_integers(array, u16::MIN, u16::MAX),
            ElementType::I32 => Span::of_integers(array, i32::MIN, i32::MAX),
            ElementType::U32 => Span::of_integers(array, u32::MIN, u32::MAX),
            ElementType::I64 => Span::of_integers(array, i64::MIN, i64::MAX),
            // The same bytes, signed, have the same order among those that can be indices.
            ElementType::U64 => Span::of_integers(array, i64::MIN, i64::MAX),
            ElementType::Bool | ElementType::F16 | ElementType::F32 | ElementType::F64 => Span::ANY,
        }
    }

    fn of_integers<T: Element + Ord + Into<i64>>(array: &Array, min: T, max: T) -> Span {
        let (mut least, mut greatest) = (max, min);
        for value in array.bytes().chunks_exact(size_of::<T>()).map(T::from_bytes) {
            (least, greatest) = (least.min(value), greatest.max(value));
        }
        let is_whole_type = (least, greatest) == (min, max);
        if is_whole_type { Span::ANY } else { Span(least.into(), greatest.into()) }
    }

    fn joined(self, other: Span) -> Span {
        Span(self.0.min(other.0), self.1.max(other.1))
    }
}
