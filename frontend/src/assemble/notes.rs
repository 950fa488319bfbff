//! What `.type` and `.size` tell other tools. Only an object file keeps it.

use super::{Purpose, Unit};
use crate::cursor::{Cursor, is_word};
use crate::expression::Evaluator;
use crate::object::Value;
use crate::problem::Result;
use object::elf::{STT_FUNC, STT_NOTYPE, STT_OBJECT};

impl Unit<'_, '_> {
    /// `.type name, @function`.
    pub(super) fn note_type(&mut self, mut cursor: Cursor<'_>) -> Result<()> {
        if self.purpose == Purpose::Save
            && let Ok(name) = cursor.symbol()
        {
            let id = self.symbol(name)?;
            cursor.take_while(|byte| !is_word(byte));
            self.object[id].elf_type = match cursor.take_while(is_word) {
                "function" | "STT_FUNC" => STT_FUNC,
                "object" | "STT_OBJECT" => STT_OBJECT,
                _ => STT_NOTYPE,
            };
        }
        Ok(())
    }

    /// `.size name, bytes`. A size that is not known yet is left out.
    pub(super) fn note_size(&mut self, mut cursor: Cursor<'_>) -> Result<()> {
        let name = cursor.symbol()?;
        cursor.expect(",")?;
        if self.purpose == Purpose::Save
            && let Value::Number(size) = self.expression(&mut cursor)?
        {
            let id = self.symbol(name)?;
            self.object[id].size = size.try_into().unwrap_or(0);
        }
        Ok(())
    }
}
