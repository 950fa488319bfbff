//! The names that Poplar's, PopLibs' and the standard headers would have declared.

use super::value::{Outcome, Problem, Value};
use crate::Layout;
use std::rc::Rc;

const TYPES: [&str; 10] = [
    "Vertex",
    "MultiVertex",
    "SupervisorVertex",
    "Input",
    "Output",
    "InOut",
    "Vector",
    "VectorList",
    "array",
    "tuple",
];

/// Whether a name is one of the IPU's register-sized vectors, such as `half4`.
pub fn is_short_vector(name: &str) -> bool {
    let lanes = ["half", "float", "char", "short", "int", "long", "longlong"];
    name.strip_suffix(['2', '4', '8'])
        .is_some_and(|lane| lanes.contains(&lane.trim_start_matches('u')))
}

/// The meaning of a name with these template arguments and, if it is called, these operands.
pub fn lookup<'a>(
    name: &'a str,
    arguments: &[Value<'a>],
    operands: Option<&[Value<'a>]>,
    at: usize,
) -> Outcome<Option<Value<'a>>> {
    let choose =
        |condition: &Value, yes, no| Ok(if condition.integer(at)? != 0 { yes } else { no });
    Ok(Some(match (name, arguments, operands) {
        ("true" | "ASM_CODELETS_ENABLED" | "EXTERNAL_CODELET", [], None) => true.into(),
        ("false", [], None) => false.into(),
        ("true_type" | "false_type", [], _) => Value::Trait(Rc::new((name == "true_type").into())),
        ("DELTAN" | "DELTANELEMENTS" | "COMPACT_DELTAN", [], None) => {
            Value::Named { scope: "VectorListLayout", name }
        }
        _ if name == "COMPACT_PTR" || Layout::ALL.iter().any(|layout| layout.name() == name) => {
            Value::Named { scope: "VectorLayout", name }
        }
        ("SupervisorVertexIf", [condition], None) => {
            Value::Library(choose(condition, "SupervisorVertex", "Vertex")?, Rc::new([]))
        }
        (_, _, None) if TYPES.contains(&name) || is_short_vector(name) => {
            Value::Library(name, arguments.into())
        }
        ("make_tuple" | "make_pair" | "tuple", _, Some(items)) => Value::Tuple(items.into()),
        ("get", [index], Some([tuple])) => {
            let Value::Tuple(items) = tuple else { return Err(tuple.is_not("a tuple", at)) };
            let item = usize::try_from(index.integer(at)?).ok().and_then(|index| items.get(index));
            item.cloned().ok_or_else(|| Problem::new(at, "the tuple has no such item"))?
        }
        ("max", _, Some([a, b])) => Value::Integer(a.integer(at)?.max(b.integer(at)?)),
        ("min", _, Some([a, b])) => Value::Integer(a.integer(at)?.min(b.integer(at)?)),
        ("sizeof" | "alignof", [], Some([of])) => Value::Integer(of.element(at)?.size() as i64),
        ("static_cast", [to], Some([value])) => convert(to, value, at)?,
        _ => {
            let stem = name.strip_suffix("_v").or(name.strip_suffix("_t"));
            return Ok(match type_trait(stem.unwrap_or(name), arguments, at)? {
                Some(value) if stem.is_none() && operands.is_none() => {
                    Some(Value::Trait(value.into()))
                }
                Some(value) => Some(value),
                None => Value::fundamental(&[name]),
            });
        }
    }))
}

fn type_trait<'a>(name: &str, arguments: &[Value<'a>], at: usize) -> Outcome<Option<Value<'a>>> {
    let is_float = |of: &Value| Ok(of.element(at)?.numpy_code().starts_with('f'));
    Ok(Some(match (name, arguments) {
        ("conditional", [condition, yes, no]) => {
            if condition.integer(at)? != 0 { yes } else { no }.clone()
        }
        ("enable_if", [condition, ..]) if condition.integer(at)? == 0 => {
            Value::Fundamental("no type")
        }
        ("enable_if", [_, rest @ ..]) => {
            rest.first().cloned().unwrap_or(Value::Fundamental("void"))
        }
        ("is_same", [a, b]) => a.same(b, at)?.into(),
        ("is_integral" | "is_unsigned", [Value::Fundamental("quarter")]) => false.into(),
        ("is_integral", [of]) => (!is_float(of)?).into(),
        // Poplar's `half` is not one of the language's own floating-point types.
        ("is_floating_point", [of]) => (of.same(&Value::Fundamental("float"), at)?
            || of.same(&Value::Fundamental("double"), at)?)
        .into(),
        ("is_unsigned", [of]) => of.element(at)?.numpy_code().starts_with(['u', 'b']).into(),
        ("remove_const" | "remove_cv" | "decay", [of]) => of.clone(),
        _ => return Ok(None),
    }))
}

/// `to(value)`, for an integer type.
pub fn convert<'a>(to: &Value<'a>, value: &Value<'a>, at: usize) -> Outcome<Value<'a>> {
    let (element, number) = (to.element(at)?, value.integer(at)?);
    let spare = 64 - 8 * element.size() as u32;
    Ok(Value::Integer(match element.numpy_code().as_bytes()[0] {
        b'b' => (number != 0).into(),
        b'u' => ((number as u64) << spare >> spare) as i64,
        b'i' => number << spare >> spare,
        _ => return Err(to.is_not("an integer type", at)),
    }))
}
