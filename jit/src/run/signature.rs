//! Telling whether a call is like the last.

use crate::array::Shape;
use crate::vertex::{Binding, Direction, Field, Number, VertexClass};
use crate::{ElementType, Result};

pub(super) type Arguments<'a> = &'a [(&'a str, Binding<'a>)];

/// All that binding depends on: each argument's field, by index, and its value or form.
pub(super) struct Signature(Vec<(usize, Seen)>);

enum Seen {
    Form(ElementType, Shape),
    AnyNumber,
    Value(Binding<'static>),
}

impl Signature {
    /// For calls that differ only in the elements of inputs.
    pub fn of<'a>(
        class: &VertexClass,
        arguments: impl Iterator<Item = &'a (&'a str, Binding<'a>)>,
    ) -> Result<Signature> {
        Signature::where_any(class, arguments, |field, value| {
            matches!(value, Binding::Data(_)) && field.direction != Direction::State
        })
    }

    /// For calls that differ only in the elements of the arguments that may vary.
    pub fn where_any<'a>(
        class: &VertexClass,
        arguments: impl Iterator<Item = &'a (&'a str, Binding<'a>)>,
        may_vary: impl Fn(&Field, &Binding) -> bool,
    ) -> Result<Signature> {
        let seen = arguments.map(|(name, value)| {
            let index = class.index_of(name)?;
            let seen = match (value, may_vary(&class.fields()[index], value)) {
                (Binding::Data(array), true) => Seen::Form(array.element(), array.shape().clone()),
                (Binding::Number(_), true) => Seen::AnyNumber,
                _ => Seen::Value(value.clone().into_owned()),
            };
            Ok((index, seen))
        });
        seen.collect::<Result<_>>().map(Signature)
    }

    /// The index of each argument's field, and whether its value may differ from the last.
    #[inline]
    pub fn fields(&self) -> impl Iterator<Item = (usize, bool)> {
        self.0.iter().map(|(index, seen)| (*index, !matches!(seen, Seen::Value(_))))
    }

    /// Whether a run overwrites a field that was given as a number.
    pub fn has_written_number(&self, class: &VertexClass) -> bool {
        self.0.iter().any(|(index, seen)| {
            matches!(seen, Seen::Value(Binding::Number(_)))
                && class.fields()[*index].direction.is_written()
        })
    }

    #[inline]
    pub fn fits<'a>(
        &self,
        class: &VertexClass,
        mut arguments: impl Iterator<Item = &'a (&'a str, Binding<'a>)>,
    ) -> bool {
        let all_fit = self.0.iter().all(|(index, seen)| {
            let named = arguments.next().filter(|(name, _)| *name == class.fields()[*index].name);
            named.is_some_and(|(_, value)| seen.fits(value))
        });
        all_fit && arguments.next().is_none()
    }
}

impl Seen {
    #[inline]
    fn fits(&self, value: &Binding) -> bool {
        use Binding::{Data, Number as Plain};
        match (self, value) {
            (Seen::Form(element, shape), Data(array)) => {
                *element == array.element() && shape == array.shape()
            }
            (Seen::AnyNumber, Plain(_)) => true,
            // The two zeros are equal, but are not the same.
            (Seen::Value(Plain(Number::Float(old))), Plain(Number::Float(new))) => {
                old.to_bits() == new.to_bits()
            }
            (Seen::Value(Plain(old)), Plain(new)) => old == new,
            (Seen::Value(Data(old)), Data(new)) => old == new,
            (Seen::Value(Binding::Shape(old)), Binding::Shape(new)) => old == new,
            _ => false,
        }
    }
}
