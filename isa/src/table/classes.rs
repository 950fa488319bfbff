//! The operand classes that the table is written in.

use crate::{Class, Part, Suffix};

pub const M: Class = Class { main: 1, ..Class::NOTHING };
pub const M_STEP: Class = Class { suffix: Suffix::Step, ..M };
pub const M_INCREMENT: Class = Class { suffix: Suffix::Increment, ..M };
pub const M_REPLACE: Class = Class { suffix: Suffix::Replace, ..M };
pub const M_SHIFT: Class = Class { suffix: Suffix::Shift, ..M };
pub const MM: Class = Class { main: 2, ..Class::NOTHING };
pub const MM_STEP: Class = Class { suffix: Suffix::Step, ..MM };
pub const A: Class = Class { aux: 1, ..Class::NOTHING };
pub const AA: Class = Class { aux: 2, ..Class::NOTHING };
pub const AAAA: Class = Class { aux: 4, ..Class::NOTHING };

pub const B: Class = Class { broadcasts: &[Part::Whole], ..Class::NOTHING };
pub const BL: Class = Class { broadcasts: &[Part::Lower], ..Class::NOTHING };
pub const BU: Class = Class { broadcasts: &[Part::Upper], ..Class::NOTHING };

pub const U4: Class = Class::between(0, 0xF);
pub const U6: Class = Class::between(0, 0x3F);
pub const U8: Class = Class::between(0, 0xFF);
pub const U12: Class = Class::between(0, 0xFFF);
pub const U16: Class = Class::between(0, 0xFFFF);
pub const U20: Class = Class::between(0, 0xF_FFFF);
pub const S8: Class = Class::between(-0x80, 0x7F);
pub const S16: Class = Class::between(-0x8000, 0x7FFF);
pub const TOP12: Class = Class { top_bits: true, ..Class::NOTHING };
pub const CODE19: Class = Class { code: true, ..Class::between(0, 0x1F_FFFF) };
pub const CODE20: Class = Class { code: true, ..Class::between(0, 0x3F_FFFF) };
pub const WORD: Class = Class::between(i32::MIN, i32::MAX);
