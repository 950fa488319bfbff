//! What a C++ type or constant expression comes to.

use super::names::Frame;
use crate::ElementType;
use std::{fmt, rc::Rc};

/// The most parts that two types are compared in. Aliases can double a type at each step.
const MAX_COMPARED: u32 = 100;

/// Why something cannot be worked out, and the token that is to blame.
#[derive(Clone, Debug)]
pub struct Problem {
    pub at: usize,
    pub message: Rc<str>,
}

impl Problem {
    pub fn new(at: usize, message: impl Into<Rc<str>>) -> Problem {
        Problem { at, message: message.into() }
    }
}

pub type Outcome<T> = Result<T, Problem>;

#[derive(Clone)]
pub enum Value<'a> {
    Integer(i64),
    /// A fundamental type, in its one canonical spelling.
    Fundamental(&'static str),
    /// A type of Poplar or the standard library, with its template arguments.
    Library(&'a str, Rc<[Value<'a>]>),
    /// A class of the source, as the frame that holds its arguments and members.
    Class(Rc<Frame<'a>>),
    /// An `enum` of the source, with the type that stores it.
    Enum(&'a str, ElementType),
    /// `scope::name` that is known only by its spelling, as enumerators are.
    Named {
        scope: &'a str,
        name: &'a str,
    },
    /// A type trait, with its `value` or `type`.
    Trait(Rc<Value<'a>>),
    Tuple(Rc<[Value<'a>]>),
    /// It is an error only if the layout comes to depend on it.
    Unknown(Problem),
}

impl<'a> Value<'a> {
    /// The fundamental type that these keywords, or this one well-known name, spell.
    pub fn fundamental(words: &[&str]) -> Option<Value<'a>> {
        let count = |word| words.iter().filter(|&&other| other == word).count();
        let [signed, unsigned] = match words {
            ["bool" | "_Bool"] => ["bool"; 2],
            ["half" | "_Float16" | "__fp16"] => ["half"; 2],
            ["float"] => ["float"; 2],
            ["double"] => ["double"; 2],
            ["quarter"] => ["quarter"; 2],
            ["void"] => ["void"; 2],
            ["char"] => ["char"; 2],
            ["size_t" | "uintptr_t"] => ["unsigned int"; 2],
            ["ptrdiff_t" | "intptr_t"] => ["int"; 2],
            [name] if name.ends_with("_t") => {
                let named =
                    |element: &&ElementType| name.strip_suffix("_t") == Some(element.numpy_name());
                [ElementType::ALL.iter().find(named)?.cpp_name(); 2]
            }
            _ if words.is_empty() || !words.iter().all(|word| is_integer_keyword(word)) => {
                return None;
            }
            _ if count("char") > 0 => ["signed char", "unsigned char"],
            _ if count("short") > 0 => ["short", "unsigned short"],
            _ if count("long") > 1 => ["long long", "unsigned long long"],
            _ if count("long") > 0 => ["long", "unsigned long"],
            _ => ["int", "unsigned int"],
        };
        Some(Value::Fundamental(if count("unsigned") > 0 { unsigned } else { signed }))
    }

    /// How an element of this type is stored on a tile.
    pub fn element(&self, at: usize) -> Outcome<ElementType> {
        let element = match self {
            Value::Enum(_, underlying) => Some(*underlying),
            Value::Fundamental("char") => Some(ElementType::I8),
            Value::Fundamental("quarter") => Some(ElementType::U8),
            Value::Fundamental("long") => Some(ElementType::I32),
            Value::Fundamental("unsigned long") => Some(ElementType::U32),
            Value::Fundamental(name) => {
                ElementType::ALL.iter().copied().find(|element| element.cpp_name() == *name)
            }
            _ => None,
        };
        element.ok_or_else(|| self.is_not("a bool, integer, half or float type", at))
    }

    /// Whether this is `quarter`, or one of Poplar's containers of it.
    pub fn holds_quarters(&self) -> bool {
        let mut innermost = self;
        while let Value::Library(_, arguments) = innermost
            && let Some(item) = arguments.first()
        {
            innermost = item;
        }
        matches!(innermost, Value::Fundamental("quarter"))
    }

    pub fn integer(&self, at: usize) -> Outcome<i64> {
        match self {
            Value::Integer(number) => Ok(*number),
            _ => Err(self.is_not("an integer constant", at)),
        }
    }

    /// Whether two types or constants are the same.
    pub fn same(&self, other: &Value<'a>, at: usize) -> Outcome<bool> {
        self.compare(other, at, &mut { MAX_COMPARED })
    }

    fn compare(&self, other: &Value<'a>, at: usize, budget: &mut u32) -> Outcome<bool> {
        *budget =
            budget.checked_sub(1).ok_or_else(|| Problem::new(at, "these types are too large"))?;
        let mut all_same = |ours: &[Value<'a>], theirs: &[Value<'a>]| {
            let mut pairs = ours.iter().zip(theirs);
            pairs.try_fold(ours.len() == theirs.len(), |all, (a, b)| {
                Ok(all && a.compare(b, at, budget)?)
            })
        };
        match (self, other) {
            (Value::Unknown(problem), _) | (_, Value::Unknown(problem)) => Err(problem.clone()),
            (Value::Named { scope, name }, Value::Named { scope: scope2, name: name2 })
                if scope == scope2 =>
            {
                Ok(name == name2)
            }
            (Value::Named { .. }, _) | (_, Value::Named { .. }) => {
                Err(Problem::new(at, format!("cannot tell whether `{self}` is `{other}`")))
            }
            (Value::Integer(a), Value::Integer(b)) => Ok(a == b),
            (Value::Fundamental(a), Value::Fundamental(b)) => Ok(a == b),
            (Value::Enum(a, _), Value::Enum(b, _)) => Ok(a == b),
            (Value::Library(a, ours), Value::Library(b, theirs)) => {
                Ok(a == b && all_same(ours, theirs)?)
            }
            (Value::Class(a), Value::Class(b)) => {
                Ok(std::ptr::eq(a.owner, b.owner) && all_same(&a.values(), &b.values())?)
            }
            _ => Ok(false),
        }
    }

    /// The problem of finding this where something else is needed.
    pub fn is_not(&self, expected: &str, at: usize) -> Problem {
        match self {
            Value::Unknown(problem) => problem.clone(),
            _ => Problem::new(at, format!("expected {expected}, found `{self}`")),
        }
    }
}

pub fn is_integer_keyword(word: &str) -> bool {
    matches!(word, "signed" | "unsigned" | "char" | "short" | "int" | "long")
}

impl<'a> From<Outcome<Value<'a>>> for Value<'a> {
    fn from(outcome: Outcome<Value<'a>>) -> Value<'a> {
        outcome.unwrap_or_else(Value::Unknown)
    }
}

impl From<bool> for Value<'_> {
    fn from(truth: bool) -> Self {
        Value::Integer(truth.into())
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Integer(number) => number.fmt(f),
            Value::Fundamental(name) | Value::Enum(name, _) | Value::Named { scope: "", name } => {
                name.fmt(f)
            }
            Value::Library(name, arguments) if arguments.is_empty() => name.fmt(f),
            Value::Library(name, _) => write!(f, "{name}<...>"),
            Value::Class(frame) => frame.owner.name.fmt(f),
            Value::Named { scope, name } => write!(f, "{scope}::{name}"),
            Value::Trait(_) | Value::Tuple(_) | Value::Unknown(_) => f.write_str("..."),
        }
    }
}
