//! Directives that lay down data or padding.

use super::sections::Words;
use super::{Unit, reals};
use crate::cursor::{Cursor, unescape};
use crate::expression::{Evaluator, Operator, wide_integer};
use crate::object::{Binding, Contents, Value, store};
use crate::problem::{Result, bail};
use crate::relocation::{Kind, Relocation};
use ipujit_isa::memory_map::{BANK, INSTRUCTION};

/// What a directive lays down.
#[derive(Clone, Copy)]
pub enum Data {
    /// Numbers of this many bytes.
    Integers(usize),
    /// Literals of 16 bytes.
    WideIntegers,
    /// Floating-point numbers of this many bytes.
    Reals(usize),
    Leb128 {
        signed: bool,
    },
    Strings {
        terminated: bool,
    },
    /// A count, and one item to lay down that often.
    Copies(&'static Data),
    /// A count of zeroed items of this many bytes.
    Zeros(usize),
    Space,
    Fill,
    /// Padding, in items of `width` bytes.
    Align {
        as_power: bool,
        width: usize,
    },
    File,
}

impl Data {
    fn is_list(self) -> bool {
        use Data::*;
        matches!(self, Integers(_) | WideIntegers | Reals(_) | Leb128 { .. } | Strings { .. })
    }
}

impl Unit<'_, '_> {
    pub(super) fn data(&mut self, data: Data, mut cursor: Cursor<'_>) -> Result<()> {
        if !self.keeps_data() {
            return Ok(());
        }
        let is_list = data.is_list();
        if is_list && cursor.is_empty() {
            return Ok(());
        }
        let start = self.section().size();
        self.item(data, &mut cursor)?;
        while is_list && cursor.eat(",") {
            self.item(data, &mut cursor)?;
        }
        if self.section().contents == Contents::Code && !matches!(data, Data::Align { .. }) {
            let (offsets, origin, role) = (start..self.section().size(), self.origin, self.role);
            self.draft().words.extend((!offsets.is_empty()).then_some(Words {
                offsets,
                origin,
                role,
            }));
        }
        cursor.finish()
    }

    fn item(&mut self, data: Data, cursor: &mut Cursor<'_>) -> Result<()> {
        match data {
            Data::Integers(width) => {
                let (value, origin) = (self.immediate(cursor)?, self.origin);
                let offset = self.section().size();
                let bytes = self.reserve(width)?;
                if let Value::Number(number) = value {
                    return store(bytes, number);
                }
                let relocation = self.relocation(Kind::Integer(width as u8), value, origin);
                self.section().relocations.push(Relocation { offset, ..relocation });
                Ok(())
            }
            Data::WideIntegers => self.bytes(&wide_integer(cursor)?.to_le_bytes()),
            Data::Reals(width) => self.bytes(&reals::bits(cursor, width)?.to_le_bytes()[..width]),
            Data::Leb128 { signed } => {
                let number = self.constant(cursor)?;
                self.bytes(&leb128(number, signed))
            }
            Data::Strings { terminated } => {
                let mut bytes = unescape(cursor.quoted()?)?;
                while !terminated && cursor.peek() == Some(b'"') {
                    bytes.extend(unescape(cursor.quoted()?)?);
                }
                bytes.extend(terminated.then_some(0));
                self.bytes(&bytes)
            }
            Data::Copies(&item) => {
                let count = self.count(cursor)?;
                cursor.expect(",")?;
                let text = cursor.take(cursor.rest().len());
                (0..count).try_for_each(|_| {
                    self.budget.expand(text.len())?;
                    let mut cursor = Cursor::new(text);
                    self.item(item, &mut cursor).and_then(|()| cursor.finish())
                })
            }
            Data::Zeros(width) => {
                let count = self.count(cursor)?;
                self.reserve(count.saturating_mul(width)).map(drop)
            }
            Data::Space => {
                let count = self.size(cursor)?;
                let byte = self.optional(cursor)?;
                self.fill(count, 1, byte.unwrap_or(0))
            }
            Data::Fill => {
                let count = self.count(cursor)?;
                let width = self.optional(cursor)?.unwrap_or(1).clamp(0, 8);
                // Only 4 bytes of the number count, however wide the items are.
                let number = self.optional(cursor)?.unwrap_or(0) & 0xFFFF_FFFF;
                self.fill(count, width as usize, number)
            }
            Data::File => self.include_bytes(cursor),
            Data::Align { as_power, width } => {
                let number = self.constant(cursor)?;
                let alignment = if as_power { 1 << number.clamp(0, 32) } else { number.max(1) };
                if number < 0 {
                    bail!("an alignment cannot be negative");
                }
                let (filler, most) = (self.optional(cursor)?, self.optional(cursor)?);
                self.align(alignment, width, filler.unwrap_or(0), most)
            }
        }
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.reserve(bytes.len()).map(|room| room.copy_from_slice(bytes))
    }

    /// Lays down the low `width` bytes of a number, `count` times.
    fn fill(&mut self, count: usize, width: usize, number: i64) -> Result<()> {
        let pattern = number.to_le_bytes().into_iter().take(width).cycle();
        let room = self.reserve(count.saturating_mul(width))?;
        room.iter_mut().zip(pattern).for_each(|(place, byte)| *place = byte);
        Ok(())
    }

    /// Reads a number of items. A negative one means none.
    fn count(&mut self, cursor: &mut Cursor<'_>) -> Result<usize> {
        Ok(usize::try_from(self.constant(cursor)?.max(0)).unwrap_or(usize::MAX))
    }

    fn size(&mut self, cursor: &mut Cursor<'_>) -> Result<usize> {
        match self.constant(cursor)? {
            size @ ..0 => bail!("a size cannot be negative, and this is {size}"),
            size => Ok(usize::try_from(size).unwrap_or(usize::MAX)),
        }
    }

    /// Reads `, constant`, of which both parts or the second may be missing.
    pub(super) fn optional(&mut self, cursor: &mut Cursor<'_>) -> Result<Option<i64>> {
        let present = cursor.eat(",") && cursor.peek() != Some(b',');
        present.then(|| self.constant(cursor)).transpose()
    }

    /// Pads with `filler`, unless that takes more than `most` bytes. In code a zero byte means `nop`.
    fn align(
        &mut self,
        alignment: i64,
        width: usize,
        filler: i64,
        most: Option<i64>,
    ) -> Result<()> {
        let valid = |alignment: &u32| alignment.is_power_of_two() && *alignment <= BANK;
        let Some(alignment) = u32::try_from(alignment).ok().filter(valid) else {
            bail!("an alignment must be a power of two up to {BANK} bytes, not {alignment}");
        };
        let section = self.section();
        section.alignment = section.alignment.max(alignment);
        let padding = section.size().next_multiple_of(alignment) - section.size();
        if padding == 0 || most.is_some_and(|most| i64::from(padding) > most) {
            return Ok(());
        }
        if !(padding as usize).is_multiple_of(width) {
            bail!("items of {width} bytes cannot fill {padding} bytes of padding");
        }
        if section.contents != Contents::Code || (width, filler) != (1, 0) {
            return self.fill(padding as usize / width, width, filler);
        }
        self.reserve((padding % INSTRUCTION) as usize)?;
        let had_instructions = self.draft().has_instructions;
        for _ in 0..padding / INSTRUCTION {
            self.instruction("nop", "nop", Cursor::new(""))?;
        }
        self.draft().has_instructions = had_instructions;
        Ok(())
    }

    /// `.org`, whose operand is an offset in this section or an address in it.
    pub(super) fn advance_to(&mut self, mut cursor: Cursor<'_>) -> Result<()> {
        let target = self.expression(&mut cursor)?;
        let here = match target {
            Value::Number(_) => Value::Number(self.section().size().into()),
            _ => self.expression(&mut Cursor::new("."))?,
        };
        let distance = self.combine(Operator::Sub, target, here)?;
        let Ok(distance) = usize::try_from(self.known(distance)?) else {
            bail!("the place of assembly cannot move backwards");
        };
        let byte = self.optional(&mut cursor)?;
        cursor.finish()?;
        self.fill(distance, 1, byte.unwrap_or(0))
    }

    /// `.comm name, size[, alignment]`, which reserves zeroed data that sources may share.
    pub(super) fn common(&mut self, mut cursor: Cursor<'_>, shared: bool) -> Result<()> {
        let name = cursor.symbol()?;
        cursor.expect(",")?;
        let size = self.size(&mut cursor)?;
        let alignment = self.optional(&mut cursor)?;
        cursor.finish()?;
        let id = self.symbol(name)?;
        if shared && !self.options.locals.contains(&id.0) {
            self.object[id].binding = Binding::Common(size);
        }
        self.push_section();
        self.enter_section(".bss", Default::default())?;
        self.align(alignment.unwrap_or(8), 1, 0, None)?;
        self.label(name)?;
        self.reserve(size)?;
        self.pop_section()
    }
}

fn leb128(number: i64, signed: bool) -> Vec<u8> {
    let mut rest = if signed { i128::from(number) } else { number.cast_unsigned().into() };
    let mut bytes = Vec::new();
    loop {
        let is_last = if signed { (-64..64).contains(&rest) } else { rest < 128 };
        bytes.push((rest & 0x7F) as u8 | if is_last { 0 } else { 0x80 });
        if is_last {
            return bytes;
        }
        rest >>= 7;
    }
}
