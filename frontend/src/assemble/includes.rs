//! `.include` and `.incbin`, which read files after the preprocessor has run.

use super::Unit;
use crate::cursor::{Cursor, quoted_end, run_end, unescape};
use crate::files::Search;
use crate::limits::INCLUDE_DEPTH;
use crate::problem::{Result, bail};
use crate::source_map::{FileId, Origin};

impl Unit<'_, '_> {
    /// Reads a file's name, and gives it with the file that holds the statement.
    fn file_name(&mut self, cursor: &mut Cursor<'_>) -> Result<(String, FileId)> {
        self.budget.search()?;
        let name = String::from_utf8_lossy(&unescape(cursor.quoted()?)?).into_owned();
        Ok((name, self.map.file_of(self.origin.line)))
    }

    /// `.include "name"`. The file is not preprocessed, so its `#` lines are comments.
    pub(super) fn include(&mut self, mut cursor: Cursor<'_>) -> Result<()> {
        let (name, includer) = self.file_name(&mut cursor)?;
        cursor.finish()?;
        let Some(file) = self.files.include(self.map, &name, Search::Assembler(includer))? else {
            return Err(self.files.missing(&name, includer));
        };
        if self.include_depth == INCLUDE_DEPTH {
            bail!("includes nest more than {INCLUDE_DEPTH} deep");
        }
        self.files.included.insert(file.id);
        self.include_depth += 1;
        let Origin { line: included_by, call } = self.origin;
        for line in &file.lines.lines {
            self.budget.expand(line.range.len())?;
            let id = self.map.add_line(file.id, line.number, Some(included_by));
            let text = without_comment(&file.lines.text[line.range.clone()]);
            self.line(text, Origin { line: id, call })?;
        }
        self.include_depth -= 1;
        Ok(())
    }

    /// `.incbin "name"[, bytes to skip[, most bytes to take]]`.
    pub(super) fn include_bytes(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let (name, includer) = self.file_name(cursor)?;
        let (skip, most) = (self.optional(cursor)?.unwrap_or(0), self.optional(cursor)?);
        let read_before = self.files.bytes_read;
        let bytes = self.files.data(&name, includer)?;
        let length = bytes.len();
        let Some(rest) = usize::try_from(skip).ok().and_then(|skip| bytes.get(skip..)) else {
            bail!("cannot skip {skip} bytes of `{name}`, which has {length}");
        };
        let taken = most.map_or(rest.len(), |most| most.clamp(0, rest.len() as i64) as usize);
        let bytes = rest[..taken].to_vec();
        // All that is read is kept, so it is paid for even if little of it is used.
        self.budget.expand(self.files.bytes_read - read_before)?;
        self.bytes(&bytes)
    }
}

fn without_comment(line: &str) -> &str {
    let mut end = 0;
    loop {
        end = run_end(line, end, |byte| !matches!(byte, b'#' | b'"' | b'\''));
        match line.as_bytes().get(end) {
            Some(b'"' | b'\'') => end = quoted_end(line, end),
            _ => return &line[..end],
        }
    }
}
