//! Looks names up, and instantiates templates.

use super::declarations::{ClassBody, Declaration, Meaning, Parameter, Scope};
use super::tokens::{Span, Tokens};
use super::value::{Outcome, Problem, Value};
use crate::ElementType;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// How deep expressions, aliases and calls may nest, all told.
const MAX_DEPTH: u32 = 100;
/// How many terms may be evaluated for one class.
const MAX_STEPS: u32 = 200_000;

/// The template arguments and variables of one use of a declaration.
pub struct Frame<'a> {
    pub owner: &'a Declaration,
    /// The class or function that the declaration stands in.
    parent: Option<Rc<Frame<'a>>>,
    variables: RefCell<Vec<(&'a str, Value<'a>)>>,
}

impl<'a> Frame<'a> {
    pub fn new(owner: &'a Declaration, parent: Option<&Rc<Frame<'a>>>) -> Rc<Frame<'a>> {
        Rc::new(Frame { owner, parent: parent.cloned(), variables: RefCell::default() })
    }

    pub fn get(&self, name: &str) -> Option<Value<'a>> {
        let variables = self.variables.borrow();
        variables.iter().rfind(|(other, _)| *other == name).map(|(_, value)| value.clone())
    }

    pub fn declare(&self, name: &'a str, value: Value<'a>) {
        self.variables.borrow_mut().push((name, value));
    }

    /// Changes a variable, and says whether there is one.
    pub fn assign(&self, name: &str, value: Value<'a>) -> bool {
        let mut variables = self.variables.borrow_mut();
        variables.iter_mut().rfind(|(other, _)| *other == name).map(|slot| slot.1 = value).is_some()
    }

    /// Runs a block, and forgets the variables that it declares.
    pub fn block<T>(&self, run: impl FnOnce() -> T) -> T {
        let count = self.variables.borrow().len();
        let result = run();
        self.variables.borrow_mut().truncate(count);
        result
    }

    pub fn values(&self) -> Vec<Value<'a>> {
        self.variables.borrow().iter().map(|(_, value)| value.clone()).collect()
    }
}

/// What a name refers to.
pub enum Found<'a> {
    Value(Value<'a>),
    /// Overloads or specialisations, with the class that they are members of.
    Declared(Vec<&'a Declaration>, Option<Rc<Frame<'a>>>),
}

/// Works out types and constants on demand.
pub struct Evaluator<'a> {
    pub tokens: &'a Tokens,
    globals: &'a Scope,
    depth: Cell<u32>,
    steps: Cell<u32>,
}

impl<'a> Evaluator<'a> {
    pub fn new(tokens: &'a Tokens, globals: &'a Scope) -> Evaluator<'a> {
        Evaluator { tokens, globals, depth: Cell::new(0), steps: Cell::new(0) }
    }

    /// Does one step of work that may lead to more, within the limits.
    pub fn step<T>(&self, at: usize, work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
        if self.depth.get() == MAX_DEPTH {
            return Err(Problem::new(at, format!("definitions nest over {MAX_DEPTH} deep")));
        }
        if self.steps.get() == MAX_STEPS {
            return Err(Problem::new(
                at,
                format!("the class takes over {MAX_STEPS} steps to work out"),
            ));
        }
        self.steps.update(|steps| steps + 1);
        self.depth.update(|depth| depth + 1);
        let outcome = work();
        self.depth.update(|depth| depth - 1);
        outcome
    }

    /// Finds a name as the token `at` sees it from within a frame.
    pub fn find(&self, frame: &Rc<Frame<'a>>, name: &str, at: usize) -> Option<Found<'a>> {
        let mut frames = std::iter::successors(Some(frame), |frame| frame.parent.as_ref());
        frames
            .find_map(|frame| {
                frame.get(name).map(Found::Value).or_else(|| self.member(frame, name, at))
            })
            .or_else(|| self.global(&frame.owner.namespace, "", name))
    }

    /// Finds a member of a class or of its bases.
    pub fn member(&self, frame: &Rc<Frame<'a>>, name: &str, at: usize) -> Option<Found<'a>> {
        let class = frame.owner.class()?;
        if class.bases.iter().any(|base| base.contains(&at)) {
            return None;
        }
        // `using T = T<U>;` means the `T` outside the class.
        let defines_itself = |member: &Declaration| {
            matches!(member.meaning, Meaning::Equals(_)) && member.span.contains(&at)
        };
        let members = class.members.as_ref()?.named(name).iter();
        let members: Vec<_> = members.filter(|member| !defines_itself(member)).collect();
        if !members.is_empty() {
            return Some(Found::Declared(members, Some(frame.clone())));
        }
        class.bases.iter().find_map(|base| match self.evaluate(frame, base.clone()) {
            Value::Class(base) => self.step(at, || Ok(self.member(&base, name, at))).ok()?,
            Value::Trait(value) if name == "value" => Some(Found::Value((*value).clone())),
            _ => None,
        })
    }

    /// Finds `qualifier name` in the namespace that is closest to `from`.
    pub fn global(&self, from: &str, qualifier: &str, name: &str) -> Option<Found<'a>> {
        let candidates =
            || self.globals.named(name).iter().filter(|d| d.namespace.ends_with(qualifier));
        let encloses =
            |d: &&Declaration| from.starts_with(&d.namespace).then_some(d.namespace.len());
        let namespace = &candidates().max_by_key(encloses)?.namespace;
        Some(Found::Declared(candidates().filter(|d| d.namespace == *namespace).collect(), None))
    }

    /// The value of declarations with these template arguments and, for a function, operands.
    pub fn apply(
        &self,
        declarations: &[&'a Declaration],
        parent: Option<&Rc<Frame<'a>>>,
        arguments: &[Value<'a>],
        operands: &[Value<'a>],
        at: usize,
    ) -> Outcome<Value<'a>> {
        let first = declarations[0];
        let frame = Frame::new(first, parent);
        self.bind(&frame, first.template.as_deref().unwrap_or_default(), arguments, at)?;
        match &first.meaning {
            Meaning::Class(_) => {
                self.specialise(declarations, parent, &frame.values(), at).map(Value::Class)
            }
            Meaning::Equals(value) => Ok(self.evaluate(&frame, value.clone())),
            Meaning::Enum { underlying: None } => Ok(Value::Enum(&first.name, ElementType::I32)),
            Meaning::Enum { underlying: Some(underlying) } => {
                Ok(Value::Enum(&first.name, self.evaluate(&frame, underlying.clone()).element(at)?))
            }
            Meaning::Function { .. } if declarations.len() > 1 => Err(Problem::new(
                at,
                format!("cannot choose among the overloads of `{}`", first.name),
            )),
            Meaning::Function { parameters, body } => {
                self.bind(&frame, parameters, operands, at)?;
                let returned = self.execute(&frame, body.clone())?;
                returned
                    .ok_or_else(|| Problem::new(at, format!("`{}` returns nothing", first.name)))
            }
        }
    }

    fn bind(
        &self,
        frame: &Rc<Frame<'a>>,
        parameters: &'a [Parameter],
        given: &[Value<'a>],
        at: usize,
    ) -> Outcome<()> {
        let mismatch = || {
            let (name, expected) = (&frame.owner.name, parameters.len());
            Problem::new(at, format!("`{name}` takes {expected} arguments, not {}", given.len()))
        };
        if given.len() > parameters.len() {
            return Err(mismatch());
        }
        for (index, parameter) in parameters.iter().enumerate() {
            let default = || Some(self.evaluate(frame, parameter.default.clone()?));
            let value = given.get(index).cloned().or_else(default).ok_or_else(mismatch)?;
            frame.declare(&parameter.name, value);
        }
        Ok(())
    }

    /// Picks the definition of a class that fixes the most of these arguments.
    fn specialise(
        &self,
        declarations: &[&'a Declaration],
        parent: Option<&Rc<Frame<'a>>>,
        arguments: &[Value<'a>],
        at: usize,
    ) -> Outcome<Rc<Frame<'a>>> {
        let mut matches = Vec::new();
        for &declaration in declarations {
            let Some(ClassBody { pattern, members: Some(_), .. }) = declaration.class() else {
                continue;
            };
            let parameters = declaration.template.as_deref().unwrap_or_default();
            let frame = Frame::new(declaration, parent);
            match pattern {
                None => self.bind(&frame, parameters, arguments, at)?,
                Some(pattern) if self.deduce(&frame, parameters, pattern, arguments)? => {}
                Some(_) => continue,
            }
            matches.push(((pattern.is_none(), parameters.len()), frame));
        }
        matches.sort_by_key(|(generality, _)| *generality);
        let name = &declarations[0].name;
        match &matches[..] {
            [] => Err(Problem::new(at, format!("`{name}` is not defined for these arguments"))),
            [(a, _), (b, second), ..] if a == b => Err(Problem::new(
                second.owner.span.start,
                format!("two definitions of `{name}` fit"),
            )),
            [(_, frame), ..] => Ok(frame.clone()),
        }
    }

    /// Binds a specialisation's own parameters, and says whether the arguments fit its pattern.
    fn deduce(
        &self,
        frame: &Rc<Frame<'a>>,
        parameters: &[Parameter],
        pattern: &[Span],
        arguments: &[Value<'a>],
    ) -> Outcome<bool> {
        let mut fixed = Vec::new();
        for (span, argument) in pattern.iter().zip(arguments) {
            let name = self.tokens.text(span.start);
            let is_parameter = span.len() == 1 && parameters.iter().any(|p| p.name == name);
            if is_parameter && frame.get(name).is_none() {
                frame.declare(name, argument.clone());
            } else {
                fixed.push((span, argument));
            }
        }
        // One certain mismatch settles it, whatever else is unknown.
        let mut fits = Ok(true);
        for (span, argument) in fixed {
            match self.evaluate(frame, span.clone()).same(argument, span.start) {
                Ok(false) => return Ok(false),
                other => fits = fits.and(other),
            }
        }
        fits
    }
}
