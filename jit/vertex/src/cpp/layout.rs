//! Lays out the data members of a class.

use super::expression::Parser;
use super::names::{Evaluator, Frame};
use super::tokens::Span;
use super::value::{Outcome, Problem, Value};
use crate::ElementType;
use crate::{Demands, Direction, Field, Layout, Storage};
use ipujit_isa::memory_map::SIZE;
use ipujit_tile::VertexKind;
use std::rc::Rc;

const UNKNOWN_METADATA: &str = "the place of a `quarter`'s metadata is known only in a ONE_PTR \
    vector; declare the data as `unsigned char`, and the metadata as an `Input<unsigned char>`";

/// What a class and its bases say.
#[derive(Default)]
pub struct Members {
    pub kind: Option<VertexKind>,
    pub fields: Vec<Field>,
}

impl<'a> Evaluator<'a> {
    /// Adds the fields of a class after those of its bases.
    pub fn lay_out(&self, frame: &Rc<Frame<'a>>, members: &mut Members) -> Outcome<()> {
        let Some(class) = frame.owner.class() else { return Ok(()) };
        for base in &class.bases {
            match self.evaluate(frame, base.clone()) {
                Value::Library("Vertex", _) => members.kind = Some(VertexKind::Vertex),
                Value::Library("MultiVertex", _) => members.kind = Some(VertexKind::MultiVertex),
                Value::Library("SupervisorVertex", _) => {
                    members.kind = Some(VertexKind::Supervisor)
                }
                Value::Class(inner) => self.step(base.start, || self.lay_out(&inner, members))?,
                other => return Err(other.is_not("a vertex class as the base", base.start)),
            }
        }
        for span in class.members.iter().flat_map(|scope| &scope.data) {
            self.add_fields(frame, span.clone(), &mut members.fields)?;
        }
        for at in class.attributes.clone() {
            let text = self.tokens.text(at);
            if text.contains("packed") && text.starts_with('@') {
                return Err(Problem::new(at, "cannot lay out a packed class"));
            }
            if let Some(constraint) = text.strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
                super::constraint::apply(constraint, &mut members.fields).map_err(|why| {
                    Problem::new(at, format!("cannot meet the constraint {text}: {why}"))
                })?;
            }
        }
        Ok(())
    }

    /// Adds the fields of one declaration, such as `const unsigned rows, sizes[2]`.
    fn add_fields(
        &self,
        frame: &Rc<Frame<'a>>,
        span: Span,
        fields: &mut Vec<Field>,
    ) -> Outcome<()> {
        let mut parser = Parser::new(self, frame, span);
        if let word @ ("virtual" | "union" | "struct" | "class" | "enum") = parser.peek() {
            let message = format!("cannot lay out a member that starts with `{word}`");
            return Err(Problem::new(parser.rest.start, message));
        }
        let mut least_alignment = 1;
        if parser.eat("alignas") {
            let at = parser.rest.start;
            least_alignment = alignment(parser.bracket()?.first(), at)?;
        }
        let at = parser.rest.start;
        let declared = parser.term()?;
        let (direction, element, storage) = interpret(&declared, at)?;
        let has_metadata = declared.holds_quarters() && direction != Direction::State;
        if has_metadata && !matches!(storage, Storage::Vector(Layout::OnePtr, _)) {
            return Err(Problem::new(at, UNKNOWN_METADATA));
        }
        loop {
            let name = parser.word()?;
            let mut storage = storage;
            while parser.peek() == "[" {
                let length = parser.bracket()?.pop().ok_or_else(|| parser.unexpected())?;
                storage = repeat(storage, &length, at)?;
            }
            let mut append = |name: &str, direction, storage, least_alignment: u32| {
                let mut field = Field::new(name, direction, element, storage);
                let end = fields.last().map_or(0, |last| last.offset + last.size());
                field.offset = end.next_multiple_of(field.alignment().max(least_alignment));
                if field.offset + field.size() > SIZE {
                    return Err(Problem::new(at, "the vertex is larger than a tile"));
                }
                fields.push(field);
                Ok(())
            };
            append(name, direction, storage, least_alignment)?;
            if has_metadata {
                append(&format!("{name}.metadata"), Direction::Input, Storage::Scalar, 1)?;
            }
            // Poplar runs no constructor, so an initialiser sets nothing.
            if matches!(parser.peek(), "=" | "{") {
                parser.rest.start =
                    self.tokens.find(parser.rest.clone(), &[","]).unwrap_or(parser.rest.end);
            }
            if !parser.eat(",") {
                let next = parser.peek().trim_start_matches('@');
                let unended =
                    |_| Problem::new(at, format!("expected `;` after `{name}`, found `{next}`"));
                return parser.expect("").map_err(unended);
            }
        }
    }
}

/// An array of what stands in the state.
fn repeat(storage: Storage, length: &Value, at: usize) -> Outcome<Storage> {
    let Storage::Inline(count) = storage else {
        return Err(Problem::new(at, "only numbers can form an array in a vertex; use a Vector"));
    };
    match length.integer(at)?.checked_mul(count.into()).and_then(|total| u32::try_from(total).ok())
    {
        Some(total @ 1..=SIZE) => Ok(Storage::Inline(total)),
        _ => Err(length.is_not("the length of an array that fits a tile", at)),
    }
}

/// Takes `Input`, `Output` or `InOut` off a type.
fn edge<'v, 'a>(of: &'v Value<'a>) -> (Direction, &'v Value<'a>) {
    let Value::Library(name, arguments) = of else { return (Direction::State, of) };
    match (*name, &arguments[..]) {
        ("Input", [inner]) => (Direction::Input, inner),
        ("Output", [inner]) => (Direction::Output, inner),
        ("InOut", [inner]) => (Direction::InOut, inner),
        _ => (Direction::State, of),
    }
}

/// The element type and the other arguments, if a type is an instance of this template.
fn instance<'v, 'a>(of: &'v Value<'a>, template: &str) -> Option<(&'v Value<'a>, &'v [Value<'a>])> {
    match of {
        Value::Library(name, arguments) if *name == template => arguments.split_first(),
        _ => None,
    }
}

fn interpret(declared: &Value, at: usize) -> Outcome<(Direction, ElementType, Storage)> {
    let (direction, inner) = edge(declared);
    if let Some((element, options)) = instance(inner, "VectorList") {
        let element = element.element(at)?;
        match options.first() {
            Some(Value::Named { name: "DELTANELEMENTS" | "COMPACT_DELTAN", .. }) => {}
            other => {
                return Err(other.unwrap_or(inner).is_not("DELTANELEMENTS, Mk2's list layout", at));
            }
        }
        return Ok((
            direction,
            element,
            Storage::List(demands(options, element.size() as u32, at)?),
        ));
    }
    if let (Direction::State, Some((element, [length]))) = (direction, instance(inner, "array")) {
        return Ok((direction, element.element(at)?, repeat(Storage::Inline(1), length, at)?));
    }
    let Some((item, options)) = instance(inner, "Vector") else {
        let storage =
            if direction == Direction::State { Storage::Inline(1) } else { Storage::Scalar };
        return Ok((direction, inner.element(at)?, storage));
    };
    let (item_direction, item) = edge(item);
    let outer_direction = direction;
    let direction = if item_direction == Direction::State { direction } else { item_direction };
    if let Some((element, row_options)) = instance(item, "Vector") {
        let element = element.element(at)?;
        let row = vector(row_options, element.size() as u32, at)?;
        let table = vector(options, row.0.alignment(), at)?;
        return Ok((direction, element, Storage::Rows { table, row }));
    }
    let element = item.element(at)?;
    let storage = if direction == outer_direction {
        let (layout, demands) = vector(options, element.size() as u32, at)?;
        Storage::Vector(layout, demands)
    } else {
        let (layout, demands) = vector(options, Layout::OnePtr.alignment(), at)?;
        Storage::Scalars(layout, demands)
    };
    Ok((direction, element, storage))
}

/// Reads a `Vector`'s layout, alignment and interleaving. `natural` is the alignment of its items.
fn vector(options: &[Value], natural: u32, at: usize) -> Outcome<(Layout, Demands)> {
    let mut demands = demands(options, natural, at)?;
    let layout = match options.first() {
        None => Layout::Span,
        Some(Value::Named { name: "COMPACT_PTR", .. }) => Layout::OnePtr,
        Some(given) => {
            let named = |layout: &Layout| matches!(given, Value::Named { name, .. } if *name == layout.name());
            Layout::ALL.into_iter().find(named).ok_or_else(|| given.is_not("a VectorLayout", at))?
        }
    };
    demands.alignment = demands.alignment.max(layout.scale());
    Ok((layout, demands))
}

fn demands(options: &[Value], natural: u32, at: usize) -> Outcome<Demands> {
    let interleaved = options.get(2).map_or(Ok(0), |flag| flag.integer(at))? != 0;
    Ok(Demands { alignment: alignment(options.get(1), at)?.max(natural), interleaved })
}

fn alignment(given: Option<&Value>, at: usize) -> Outcome<u32> {
    let Some(given) = given else { return Ok(1) };
    let bytes = u32::try_from(given.integer(at)?).ok();
    let bytes = bytes.filter(|bytes| bytes.is_power_of_two() && *bytes <= SIZE);
    bytes.ok_or_else(|| given.is_not("a power of two as the alignment", at))
}
