//! Reading the text form.

use super::print::REQUESTS;
use super::product::ELEMENTS;
use super::*;
use ipujit_isa::op::Op;
use ipujit_isa::{ProductShape, Ty};
use rustc_hash::{FxHashMap, FxHashSet};

/// Why text is not a function.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    /// The line, from 1.
    pub line: usize,
    /// What is wrong.
    pub message: String,
}

type Result<T> = std::result::Result<T, ParseError>;

impl std::str::FromStr for Function {
    type Err = ParseError;

    /// The result has yet to be verified.
    fn from_str(text: &str) -> Result<Function> {
        let mut parser = Parser { tokens: tokens(text), ..Parser::default() };
        parser.function()?;
        Ok(parser.function)
    }
}

/// Words and brackets with their lines. Other punctuation is only there for the reader.
fn tokens(text: &str) -> Vec<(usize, &str)> {
    let mut tokens = Vec::new();
    for (line, text) in (1..).zip(text.lines()) {
        let code = text.split(';').next().unwrap_or("");
        for word in code.split(|c: char| c.is_whitespace() || ",:=[]".contains(c)) {
            for piece in word.split_inclusive(['(', ')', '{', '}']) {
                let (name, bracket) =
                    piece.split_at(piece.trim_end_matches(['(', ')', '{', '}']).len());
                tokens.extend(
                    [name, bracket].into_iter().filter(|t| !t.is_empty()).map(|t| (line, t)),
                );
            }
        }
    }
    tokens
}

#[derive(Default)]
struct Parser<'a> {
    tokens: Vec<(usize, &'a str)>,
    at: usize,
    function: Function,
    values: FxHashMap<&'a str, Value>,
    blocks: FxHashMap<&'a str, Block>,
    exits: FxHashMap<&'a str, Exit>,
    defined: FxHashSet<&'a str>,
    /// Each name that was used, with the token after it.
    used: Vec<(usize, &'a str)>,
}

impl<'a> Parser<'a> {
    fn error<T>(&self, message: String) -> Result<T> {
        let line = self.tokens.get(self.at.saturating_sub(1)).map_or(1, |token| token.0);
        Err(ParseError { line, message })
    }

    fn peek(&self) -> &'a str {
        self.tokens.get(self.at).map_or("", |token| token.1)
    }

    fn next(&mut self) -> Result<&'a str> {
        let token = self.peek();
        if token.is_empty() {
            return self.error("the text ends too soon".into());
        }
        self.at += 1;
        Ok(token)
    }

    fn take(&mut self, wanted: &str) -> bool {
        let found = self.peek() == wanted;
        self.at += usize::from(found);
        found
    }

    fn read<T>(&mut self, what: &str, convert: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        let token = self.next()?;
        convert(token).map_or_else(|| self.error(format!("expected {what}, found `{token}`")), Ok)
    }

    fn word(&mut self, wanted: &str) -> Result<()> {
        self.read(&format!("`{wanted}`"), |token| (token == wanted).then_some(()))
    }

    fn number(&mut self) -> Result<u32> {
        self.read("a number", |token| literal(token).map(|bits| bits as u32))
    }

    fn labelled(&mut self, label: &str) -> Result<u32> {
        self.word(label)?;
        self.number()
    }

    fn small(&mut self) -> Result<u8> {
        self.read("a small number", |token| token.parse().ok())
    }

    fn slot(&mut self) -> Result<Slot> {
        self.read("a slot", |token| token.parse().ok())
    }

    fn width(&mut self) -> Result<Width> {
        let mut widths = [Width::Byte, Width::Half, Width::Word, Width::Pair].into_iter();
        self.read("1, 2, 4 or 8", |token| widths.find(|w| w.bytes().to_string() == token))
    }

    fn name(&mut self, prefix: char, what: &str) -> Result<&'a str> {
        let name = self.read(what, |token| is_name(token, prefix).then_some(token))?;
        self.used.push((self.at, name));
        Ok(name)
    }

    /// Marks the name that was just read as defined.
    fn define(&mut self) -> Result<()> {
        let name = self.tokens[self.at - 1].1;
        if self.defined.insert(name) {
            Ok(())
        } else {
            self.error(format!("`{name}` is defined twice"))
        }
    }

    fn value(&mut self) -> Result<Value> {
        let token = self.peek();
        let (digits, ty) = token.strip_suffix('L').map_or((token, Ty::I32), |d| (d, Ty::I64));
        if let Some(bits) = literal(digits) {
            self.at += 1;
            return Ok(self.function.values.constant(ty, bits));
        }
        self.named_value()
    }

    fn named_value(&mut self) -> Result<Value> {
        let name = self.name('v', "a value")?;
        let values = &mut self.function.values;
        Ok(*self.values.entry(name).or_insert_with(|| values.add(Ty::I32, Def::Param)))
    }

    fn block(&mut self) -> Result<Block> {
        let name = self.name('b', "a block")?;
        let make = || self.function.add_block(0, Terminator::Leave(Reason::Jump));
        Ok(*self.blocks.entry(name).or_insert_with(make))
    }

    fn exit(&mut self) -> Result<Exit> {
        let name = self.name('x', "an exit")?;
        Ok(*self.exits.entry(name).or_insert_with(|| self.function.exits.push(Vec::new())))
    }

    fn otherwise(&mut self) -> Result<Exit> {
        self.word("else")?;
        self.exit()
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.word("(")?;
        std::iter::from_fn(|| (!self.take(")")).then(|| item(self))).collect()
    }

    fn address(&mut self) -> Result<Address> {
        Ok(Address { base: self.value()?, offset: self.number()? })
    }

    fn window(&mut self) -> Result<Window> {
        let first = self.labelled("from")?;
        Ok(Window { first, size: self.labelled("size")?, align: self.labelled("align")? })
    }

    fn edge(&mut self) -> Result<Edge> {
        Ok(Edge { to: self.block()?, args: self.list(Self::value)? })
    }

    fn param(&mut self) -> Result<Value> {
        let value = self.named_value()?;
        self.define()?;
        let ty =
            self.read("a type", |t| [Ty::I32, Ty::I64].into_iter().find(|ty| ty.to_string() == t))?;
        self.function.values.redefine(value, ty, Def::Param);
        Ok(value)
    }

    fn definition(&mut self) -> Result<Value> {
        let value = self.param()?;
        let def = match self.next()? {
            "get" => Def::Get(self.slot()?),
            "load" => {
                let width = self.width()?;
                Def::Load(self.address()?, width)
            }
            "reduce" => {
                let op =
                    self.read("an operation", |name| Op::ALL.iter().find(|op| op.name() == name))?;
                Def::Reduce(*op, self.list(Self::value)?.into())
            }
            "gather" => {
                let width = self.width()?;
                Def::Gather(self.value()?, width)
            }
            "begin_nest" => Def::BeginNest,
            "end_nest" => Def::EndNest([self.value()?, self.value()?]),
            "find" => Def::Find(self.value()?),
            "ramp" => Def::Ramp(self.value()?, self.value()?),
            "span" => {
                let [start, step, last] = [self.value()?, self.value()?, self.value()?];
                Def::Span(Span { start, step, last, window: self.window()? })
            }
            "random" => Def::Random(self.value()?, self.read("a step", |step| step.parse().ok())?),
            "generator" => {
                let state = [self.value()?, self.value()?];
                Def::Generator { state, word: self.small()?, steps: self.small()? }
            }
            name => match Op::ALL.iter().find(|op| op.name() == name) {
                Some(&op) => {
                    let args = op.signature().args.iter().map(|_| self.value());
                    Def::Apply(op, args.collect::<Result<_>>()?)
                }
                None => return self.error(format!("`{name}` is not an operation")),
            },
        };
        self.function.values.redefine(value, self.function.values.ty(value), def);
        Ok(value)
    }

    fn store(&mut self) -> Result<StreamStore> {
        Ok(StreamStore { width: self.width()?, address: self.address()?, value: self.value()? })
    }

    fn plan(&mut self, is_step: bool) -> Result<Plan> {
        let mut plan = Plan { watched: is_step.then(Vec::new), ..Plan::empty(self.value()?) };
        self.word("{")?;
        loop {
            if is_name(self.peek(), 'v') {
                plan.nodes.push(self.definition()?);
                continue;
            }
            match self.next()? {
                "}" => return Ok(plan),
                "store" => plan.stores.push(self.store()?),
                "clocks" => {
                    self.function.is_logged = true;
                    plan.clocks = Some([self.value()?, self.value()?]);
                }
                "watch" if let Some(watched) = &mut plan.watched => {
                    let width = self.width()?;
                    watched.push((self.address()?, width));
                }
                "result" => plan.results.push([self.param()?, self.value()?]),
                other => return self.error(format!("`{other}` is not part of a plan")),
            }
        }
    }

    fn product(&mut self) -> Result<Product> {
        let Ok(results) = self.list(Self::param)?.try_into() else {
            return self.error("a product has three results".into());
        };
        let named = |name| Some(ELEMENTS.iter().find(|element| element.0 == name)?.1);
        let shape = ProductShape {
            inputs: self.read("half or float", |name| named(name)?)?,
            partials: self.read("half, float or zero", named)?,
            results: self.read("half or float", |name| named(name)?)?,
            channels: self.labelled("channels")? as usize,
            saturates: self.labelled("saturates")? != 0,
            results_per_draw: Some(self.labelled("draws")? as usize).filter(|&count| count > 0),
            weights: self.word("weights").and_then(|()| self.list(Self::small))?,
        };
        self.word("args")?;
        Ok(Product { shape, args: self.list(Self::value)?, results })
    }

    fn reason(&mut self) -> Result<Reason> {
        let mut names = ["jump", "branch", "interpret"].into_iter().chain(REQUESTS);
        self.read("a reason to leave", |t| Reason::from_code(names.position(|n| n == t)? as u32))
    }

    fn body(&mut self) -> Result<(Vec<Inst>, Terminator)> {
        let mut insts = Vec::new();
        loop {
            if is_name(self.peek(), 'v') {
                insts.push(Inst::Define(self.definition()?));
                continue;
            }
            insts.push(match self.next()? {
                "store" => self.store().map(|s| Inst::Store(s.address, s.width, s.value))?,
                "set" => Inst::Set(self.slot()?, self.value()?),
                "guard" => Inst::Guard(self.value()?, self.otherwise()?),
                "check" => Inst::Check(self.value()?, self.window()?, self.otherwise()?),
                "product" => Inst::Product(Box::new(self.product()?)),
                name @ ("vector" | "step") => Inst::Vector(Box::new(self.plan(name == "step")?)),
                "jump" => return Ok((insts, Terminator::Jump(self.edge()?))),
                "leave" => return Ok((insts, Terminator::Leave(self.reason()?))),
                "branch" => {
                    let end = Terminator::Branch(self.value()?, [self.edge()?, self.edge()?]);
                    return Ok((insts, end));
                }
                other => return self.error(format!("`{other}` is not an instruction")),
            });
        }
    }

    fn function(&mut self) -> Result<()> {
        self.word("function")?;
        self.function.margin = self.labelled("margin")?.into();
        self.word("{")?;
        while self.blocks.is_empty() || is_name(self.peek(), 'b') {
            let block = self.block()?;
            self.define()?;
            let (params, address) = (self.list(Self::param)?, self.labelled("at")?);
            let (insts, end) = self.body()?;
            self.function.blocks[block] = BlockData { address, params, insts, end };
        }
        while !self.take("}") {
            let exit = self.exit()?;
            self.define()?;
            self.function.exits[exit] =
                self.list(|parser| Ok((parser.slot()?, parser.value()?)))?;
        }
        if let Ok(extra) = self.next() {
            return self.error(format!("`{extra}` follows the end of the function"));
        }
        if let Some(&(at, name)) = self.used.iter().find(|used| !self.defined.contains(used.1)) {
            self.at = at;
            return self.error(format!("`{name}` is never defined"));
        }
        Ok(())
    }
}

fn is_name(token: &str, prefix: char) -> bool {
    token.strip_prefix(prefix).is_some_and(|number| number.parse::<u32>().is_ok())
}

fn literal(token: &str) -> Option<u64> {
    match token.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => token.parse().ok().map(i64::cast_unsigned),
    }
}
