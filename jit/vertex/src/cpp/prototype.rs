//! Reads the C prototype of a plain function, as a class whose fields are its results and arguments.

use super::Class;
use super::tokens::{is_word, words};
use super::value::Value;
use crate::convention::{Allocator, Convention, Home, PRESERVED};
use crate::{Demands, Direction, ElementType, Error, Field, Layout, Result, Storage};
use ipujit_isa::memory_map::BANK;
use ipujit_isa::{Role, Slot};
use ipujit_tile::VertexKind;

/// The most arguments and results. So many leave three quarters of the stack to the function.
const MAX_VALUES: usize = 60;
/// The field of a result that has no name.
const RESULT: &str = "return";

/// A function's name, results and arguments.
pub struct Prototype<'a> {
    text: &'a str,
    name: &'a str,
    kind: Option<VertexKind>,
    /// The results and then the arguments, each with the first register that is named for it.
    values: Vec<(Field, Option<Slot>)>,
    link: Option<Slot>,
}

impl<'a> Prototype<'a> {
    /// Reads one such as `float dot(const float *a, const float *b, unsigned n)`.
    pub fn parse(text: &'a str) -> Result<Prototype<'a>> {
        let tokens = words(text).collect();
        Reader { text, tokens, next: 0 }.prototype().map_err(|why| refusal(text, why))
    }

    /// The function's symbol.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Its fields and their homes. It runs on a context of this role unless it names another.
    pub fn class(self, role: Role) -> Result<(Class, Convention)> {
        let usual = if role == Role::Worker { VertexKind::Vertex } else { VertexKind::Supervisor };
        let (kind, link) = (self.kind.unwrap_or(usual), self.link.unwrap_or(Slot::LINK));
        let [mut results, mut arguments] = [(); 2].map(|()| Allocator::new(kind.role()));
        let refuse = |why| refusal(self.text, format!("for the return address, {why}"));
        arguments.reserve(link, 1).map_err(refuse)?;

        let mut order: Vec<usize> = (0..self.values.len()).collect();
        order.sort_by_key(|&index| self.values[index].1.is_none());
        let mut homes = vec![Vec::new(); order.len()];
        for index in order {
            let (field, register) = &self.values[index];
            let is_result = matches!(field.storage, Storage::Returned(_));
            let allocator = if is_result { &mut results } else { &mut arguments };
            let found = match *register {
                Some(first) => allocator.reserve(first, field.words()),
                None => allocator.allocate(field),
            };
            let found = found.and_then(|homes| match homes[0] {
                Home::Stack(_) if is_result => Err("no result register is left".into()),
                _ => Ok(homes),
            });
            homes[index] =
                found.map_err(|why| refusal(self.text, format!("for `{}`, {why}", field.name)))?;
        }

        let is_standard = self.link.is_none() && self.values.iter().all(|it| it.1.is_none());
        let convention = Convention {
            prototype: self.text.to_owned(),
            homes,
            link,
            stack_size: arguments.stack_size(),
            preserved: if is_standard { PRESERVED } else { &[] },
        };
        let mut fields: Vec<Field> = self.values.into_iter().map(|(field, _)| field).collect();
        let mut end = 0u32;
        for field in &mut fields {
            field.offset = end.next_multiple_of(field.alignment());
            end = field.offset + field.size();
        }
        Ok((Class { name: self.name.to_owned(), arguments: Vec::new(), kind, fields }, convention))
    }
}

fn refusal(text: &str, why: String) -> Error {
    let shown: String = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let shown: String = shown.chars().filter(|it| !it.is_control()).take(300).collect();
    Error::Undeclared(format!("cannot call `{shown}`: {why}"))
}

/// A type, without any `*` or `&`.
#[derive(Default)]
struct Type {
    /// With the number of lanes. `void` has none.
    element: Option<(ElementType, u32)>,
    is_const: bool,
    is_inout: bool,
    is_interleaved: bool,
    alignment: u32,
}

struct Reader<'a> {
    text: &'a str,
    /// Each with its offset.
    tokens: Vec<(usize, &'a str)>,
    next: usize,
}

impl<'a> Reader<'a> {
    fn peek(&self) -> &'a str {
        self.tokens.get(self.next).map_or("", |token| token.1)
    }

    fn offset(&self) -> usize {
        self.tokens.get(self.next).map_or(self.text.len(), |token| token.0)
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        self.next += usize::from(is_next);
        is_next
    }

    fn unexpected(&self, expected: &str) -> String {
        match self.peek() {
            "" => format!("expected {expected} at its end"),
            found => format!("expected {expected}, found `{}`", found.escape_debug()),
        }
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    fn word(&mut self, what: &str) -> Result<&'a str, String> {
        let word =
            Some(self.peek()).filter(|it| is_word(it)).ok_or_else(|| self.unexpected(what))?;
        self.next += 1;
        Ok(word)
    }

    fn prototype(mut self) -> Result<Prototype<'a>, String> {
        let kinds = [
            ("worker", VertexKind::Vertex),
            ("workers", VertexKind::MultiVertex),
            ("supervisor", VertexKind::Supervisor),
        ];
        let kind = kinds.into_iter().find(|(word, _)| self.eat(word)).map(|(_, kind)| kind);
        let mut values = Vec::new();
        if self.eat("(") {
            self.list(&mut values, |reader| reader.result(true))?;
        } else if self.tokens.get(self.next + 1).is_some_and(|next| next.1 == "*")
            || !self.eat("void")
        {
            values.push(self.result(false)?);
        }
        let name = self.word("the function's name")?;
        self.expect("(")?;
        if self.tokens.get(self.next + 1).is_some_and(|next| next.1 == ")") {
            self.eat("void");
        }
        self.list(&mut values, Reader::argument)?;
        let link = self.register(1)?;
        self.eat(";");
        if !self.peek().is_empty() {
            return Err(self.unexpected("nothing more"));
        }
        Ok(Prototype { text: self.text, name, kind, values, link })
    }

    /// Reads values and commas, as far as the closing bracket.
    fn list(
        &mut self,
        values: &mut Vec<(Field, Option<Slot>)>,
        read: impl Fn(&mut Self) -> Result<(Field, Option<Slot>), String>,
    ) -> Result<(), String> {
        if self.eat(")") {
            return Ok(());
        }
        loop {
            let value = read(self)?;
            if values.iter().any(|(field, _)| field.name == value.0.name) {
                return Err(format!("two values are named `{}`", value.0.name));
            } else if values.len() == MAX_VALUES {
                return Err(format!("it has over {MAX_VALUES} arguments and results"));
            }
            values.push(value);
            if self.eat(")") {
                return Ok(());
            } else if !self.eat(",") {
                return Err(self.unexpected("`,` or `)`"));
            }
        }
    }

    /// A pointer that is returned is given as its address.
    fn result(&mut self, is_named: bool) -> Result<(Field, Option<Slot>), String> {
        let (start, declared) = (self.offset(), self.type_name()?);
        let (element, lanes) = match self.eat("*") {
            true => (ElementType::U32, 1),
            false => declared.by_value()?,
        };
        let name = if is_named { self.word("the result's name")? } else { RESULT };
        self.finish(start, Field::new(name, Direction::Output, element, Storage::Returned(lanes)))
    }

    fn argument(&mut self) -> Result<(Field, Option<Slot>), String> {
        let (start, declared) = (self.offset(), self.type_name()?);
        let is_reference = self.eat("&");
        let mut is_pointer = !is_reference && self.eat("*");
        while ["const", "restrict", "__restrict", "__restrict__"].iter().any(|it| self.eat(it)) {}
        let name = self.word("the argument's name")?;
        if !is_pointer && !is_reference && self.eat("[") {
            self.expect("]")?;
            is_pointer = true;
        }
        if !is_pointer && !is_reference {
            let (element, lanes) = declared.by_value()?;
            let field = Field::new(name, Direction::State, element, Storage::Inline(lanes));
            return self.finish(start, field);
        }
        let direction = match (declared.is_const, declared.is_inout) {
            (true, true) => return Err(format!("`{name}` is both `const` and `inout`")),
            (true, false) => Direction::Input,
            (false, true) => Direction::InOut,
            (false, false) => Direction::Output,
        };
        let untyped = || format!("`{name}` needs the type of its elements in place of `void`");
        let (element, lanes) = declared.element.ok_or_else(untyped)?;
        let Type { is_interleaved: interleaved, alignment, .. } = declared;
        let storage = if is_pointer {
            let alignment = alignment.max(if interleaved { 16 } else { 8 });
            Storage::Vector(Layout::OnePtr, Demands { alignment, interleaved })
        } else if lanes == 1 && !interleaved && alignment == 0 {
            Storage::Scalar
        } else {
            return Err(format!("a reference is to one plain number; make `{name}` a pointer"));
        };
        self.finish(start, Field::new(name, direction, element, storage))
    }

    /// Keeps the text of a declaration, and reads any register after it.
    fn finish(&mut self, start: usize, mut field: Field) -> Result<(Field, Option<Slot>), String> {
        let words: Vec<&str> = self.text[start..self.offset()].split_whitespace().collect();
        field.declaration = Some(words.join(" "));
        let register = self.register(field.words())?;
        Ok((field, register))
    }

    /// Reads `@m4`, `@$m4` or for two words also `@m4:5`, if that is next.
    fn register(&mut self, words: u8) -> Result<Option<Slot>, String> {
        if !self.eat("@") {
            return Ok(None);
        }
        self.eat("$");
        let first = Slot::named(self.word("a register")?)?;
        if words == 2 && self.eat(":") {
            self.expect(&((first.index() + 1) % 16).to_string())?;
        }
        Ok(Some(first))
    }

    fn type_name(&mut self) -> Result<Type, String> {
        let (mut declared, mut words, mut lanes) = (Type::default(), Vec::new(), 1);
        loop {
            if self.eat("const") {
                declared.is_const = true;
            } else if self.eat("inout") {
                declared.is_inout = true;
            } else if self.eat("interleaved") {
                declared.is_interleaved = true;
            } else if self.eat("alignas") {
                declared.alignment = self.alignment()?;
            } else if let Some(vector) = short_vector(self.peek()).filter(|_| words.is_empty()) {
                (words, lanes) = vector;
                self.next += 1;
            } else if lanes == 1
                && let longer = [&words[..], &[self.peek()]].concat()
                && Value::fundamental(&longer).is_some()
            {
                words = longer;
                self.next += 1;
            } else if !self.eat("volatile") {
                break;
            }
        }
        let unknown = || self.unexpected("a type such as `void`, `unsigned`, `float` or `half4`");
        let element = Value::fundamental(&words).ok_or_else(unknown)?.element(0).ok();
        Ok(Type { element: element.map(|element| (element, lanes)), ..declared })
    }

    fn alignment(&mut self) -> Result<u32, String> {
        self.expect("(")?;
        let alignment =
            self.peek().parse().ok().filter(|&it: &u32| it.is_power_of_two() && it <= BANK);
        let alignment =
            alignment.ok_or_else(|| self.unexpected(&format!("a power of two up to {BANK}")))?;
        self.next += 1;
        self.expect(")").map(|()| alignment)
    }
}

impl Type {
    fn by_value(&self) -> Result<(ElementType, u32), String> {
        if self.is_inout || self.is_interleaved || self.alignment > 0 {
            return Err("`inout`, `interleaved` and `alignas` are for pointers".into());
        }
        let (element, lanes) = self.element.ok_or("a value cannot be `void`")?;
        match (element.size(), element.size() as u32 * lanes) {
            _ if lanes == 1 => Ok((element, lanes)),
            (2.., 4 | 8) => Ok((element, lanes)),
            _ => {
                Err("a vector that is passed by value must have 32 or 64 bits, in lanes of 16 or \
                      32; pass a pointer"
                    .into())
            }
        }
    }
}

/// The type of a lane and the number of lanes, for a name such as `half4` or `uint2`.
fn short_vector(name: &str) -> Option<(Vec<&str>, u32)> {
    if !super::library::is_short_vector(name) {
        return None;
    }
    let (lane, count) = name.split_at(name.len() - 1);
    let mut words = match lane.trim_start_matches('u') {
        "longlong" => vec!["long"; 2],
        signed => vec![signed],
    };
    words.extend(lane.starts_with('u').then_some("unsigned"));
    Some((words, count.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The homes of each value, as `m0 a2,a3 +4`.
    fn homes(text: &str) -> Result<String, String> {
        let described = Prototype::parse(text).and_then(|it| it.class(Role::Worker));
        let (_, convention) = described.map_err(|error| format!("{error:?}"))?;
        let home = |home: &Home| match home {
            Home::Register(slot) => slot.to_string(),
            Home::Stack(offset) => format!("+{offset}"),
        };
        let value = |homes: &Vec<Home>| homes.iter().map(home).collect::<Vec<_>>().join(",");
        Ok(convention.homes.iter().map(value).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn values_go_where_the_convention_puts_them() {
        for (text, expected) in [
            ("void f(void);", ""),
            ("float f(const float *a, half b, float &c, unsigned short d)", "a0 m0 a0 m1 m2"),
            (
                "void *f(int a, char b, bool c, int d[], int e, float f, short g)",
                "m0 m0 m1 m2 m3 +0 a0 +4",
            ),
            ("half4 f(float a, float2 b, half2 c, half4 d, float e)", "a0,a1 a0 a2,a3 a1 a4,a5 +0"),
            ("void f(int a, uint2 b, int c, int d, short4 e, int g)", "m0 m2,m3 m1 +0 +8,+12 +16"),
            ("uint64_t f(long long a, double b, long long c)", "m0,m1 m0,m1 m2,m3 +0,+4"),
            ("(int q, float x, int r) f()", "m0 a0 m1"),
            ("int @m3 f(int a, int b @$m0, float2 c @a6:7) @m1", "m3 m2 m0 a6,a7"),
            ("supervisor void f(float x @m1, float *y)", "m1 m0"),
        ] {
            assert_eq!(homes(text).as_deref(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn mistakes_are_named() {
        let many: Vec<String> = (0..61).map(|index| format!("int a{index}")).collect();
        for (text, expected) in [
            (
                "f(int a)",
                "expected a type such as `void`, `unsigned`, `float` or `half4`, found `f`",
            ),
            ("void f(int)", "expected the argument's name, found `)`"),
            ("void f(int a", "expected `,` or `)` at its end"),
            ("void f(int **a)", "found `*`"),
            ("void f(int a) const", "expected nothing more"),
            ("void f(int a, float a)", "two values are named `a`"),
            ("void f(void *a)", "`a` needs the type of its elements"),
            ("void f(inout const int *a)", "both `const` and `inout`"),
            ("void f(inout int a)", "are for pointers"),
            ("void f(alignas(3) int *a)", "a power of two"),
            ("void f(float4 a)", "pass a pointer"),
            ("void f(half2 &a)", "make `a` a pointer"),
            ("void f(int a, long long b)", "for `b`, it is not known"),
            ("void f(int a @m1, int b @m1)", "for `b`, $m1 holds something else"),
            ("void f(int a @lr)", "$m10 holds something else"),
            ("void f(int a @sp)", "$m11 cannot hold it"),
            ("void f(float2 a @a7)", "$a8 cannot hold it"),
            ("void f(float2 a @a2:4)", "expected `3`"),
            ("void f(int a @r1)", "`r1` is not a register"),
            ("supervisor float f()", "the supervisor has no float registers"),
            ("(int2 a, int2 b, int c) f()", "for `c`, no result register is left"),
            (&format!("void f({})", many.join(",")), "over 60 arguments"),
        ] {
            let error = homes(text).unwrap_err();
            assert!(error.contains(expected), "{text}: {error}");
        }
    }

    #[test]
    fn no_part_of_a_prototype_panics() {
        let text =
            "workers (half2 é @a1, int *p) f(alignas(16) const uint2 *a @$m1, 'x\" R\"( ) @cwei63";
        let cuts = || text.char_indices().map(|(at, _)| at);
        let parts = cuts().flat_map(|end| cuts().map(move |start| (end, start)));
        let joined = parts.map(|(end, start)| text[..end].to_owned() + &text[start..]);
        assert!(joined.filter(|text| homes(text).is_err()).count() > 1000);
    }
}
