//! The C preprocessor.

mod condition;
mod define;
mod expand;
mod lines;

pub use lines::LogicalLines;

use crate::conditionals::Conditionals;
use crate::cursor::{Cursor, is_word, run_end};
use crate::files::{File, Files, Search};
use crate::limits::{Budget, INCLUDE_DEPTH};
use crate::problem::{Result, bail, problem};
use crate::source_map::{Alias, FileId, LineId, SourceMap};
use define::{Define, identifier};
use expand::{Expander, Purpose};
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// A translation unit: lines of assembly with no comments.
#[derive(Default)]
pub struct Preprocessed {
    pub text: String,
    /// The source of each line of `text`.
    pub lines: Vec<LineId>,
}

pub struct Preprocessor<'a, 'f> {
    files: &'a mut Files<'f>,
    map: &'a mut SourceMap,
    budget: &'a mut Budget,
    expander: Expander,
    /// The files that said `#pragma once`.
    once: FxHashSet<FileId>,
    depth: usize,
    out: Preprocessed,
}

impl<'a, 'f> Preprocessor<'a, 'f> {
    pub fn new(files: &'a mut Files<'f>, map: &'a mut SourceMap, budget: &'a mut Budget) -> Self {
        Preprocessor {
            files,
            map,
            budget,
            expander: Expander::new(),
            once: FxHashSet::default(),
            depth: 0,
            out: Preprocessed::default(),
        }
    }

    /// Reads the files as if they were one.
    pub fn run(&mut self, files: &[&File]) -> Result<Preprocessed> {
        files.iter().try_for_each(|file| self.file(file, None))?;
        Ok(std::mem::take(&mut self.out))
    }

    fn file(&mut self, file: &File, included_by: Option<LineId>) -> Result<()> {
        let LogicalLines { text, lines } = &file.lines;
        let mut conditionals = Conditionals::new('#');
        let (name, mut read) = (Rc::<str>::from(self.map.name(file.id)), 0);
        for line in lines {
            let directive = text[line.range.clone()].strip_prefix('#');
            let paid = self.budget.expand(line.range.len());
            let passed_over = conditionals.is_skipping() && directive.is_none();
            if paid.is_ok() && (passed_over || line.range.start < read) {
                continue;
            }
            let id = self.map.add_line(file.id, line.number, included_by);
            (self.expander.file, self.expander.line) = (name.clone(), line.number);
            paid.and_then(|()| match directive {
                Some(directive) => self.directive(directive, file, id, &mut conditionals),
                None => self.assembly(text, line.range.start, id).map(|end| read = end),
            })
            .map_err(|problem| problem.at(id))?;
        }
        conditionals.check_closed(0)
    }

    /// Expands the line that starts at `start`, and returns where it ends.
    fn assembly(&mut self, text: &Rc<str>, start: usize, line: LineId) -> Result<usize> {
        let out = &mut self.out.text;
        let end = self.expander.expand(text.clone(), start, Purpose::Assembly, out, self.budget)?;
        out.push('\n');
        self.out.lines.push(line);
        for (name, run) in self.expander.aliases.drain(..) {
            self.map.add_alias(Alias { line, name, run });
        }
        Ok(end)
    }

    fn directive(
        &mut self,
        text: &str,
        file: &File,
        line: LineId,
        conditionals: &mut Conditionals,
    ) -> Result<()> {
        let mut cursor = Cursor::new(text);
        let name = cursor.take_while(is_word);
        match name {
            "if" | "ifdef" | "ifndef" => conditionals.begin(line.into()),
            "elif" | "elifdef" | "elifndef" => conditionals.next_branch(name)?,
            "else" => return conditionals.next_branch(name),
            "endif" => return conditionals.end(),
            // C takes these for comments, which they are hardly ever meant to be.
            "IF" | "IFDEF" | "IFNDEF" | "ELIF" | "ELSE" | "ENDIF" | "DEFINE" | "UNDEF"
            | "INCLUDE"
                if text.starts_with(name) =>
            {
                let directive = name.to_ascii_lowercase();
                let help = format!("write `#{directive}`, or start a comment with `//`");
                return Err(problem!("`#{name}` is not a directive").help(help));
            }
            _ if conditionals.is_skipping() => return Ok(()),
            _ => return self.command(name, cursor, file, line),
        }
        if conditionals.is_waiting() && self.test(name, cursor, file)? {
            conditionals.take_branch();
        }
        Ok(())
    }

    fn test(&mut self, directive: &str, mut cursor: Cursor<'_>, file: &File) -> Result<bool> {
        if directive.ends_with("if") {
            let text = self.answer_has_include(cursor.rest(), file)?;
            return condition::holds(&self.expanded(&text)?);
        }
        let name = identifier(&mut cursor, "a macro's name")?;
        let is_defined = self.expander.defines.contains_key(name);
        Ok(is_defined != directive.ends_with("ndef"))
    }

    /// Replaces each `__has_include(FILE)` by 1 or 0.
    fn answer_has_include(&mut self, mut text: &str, file: &File) -> Result<String> {
        let mut answered = String::new();
        while let Some((before, after)) = text.split_once("__has_include(") {
            self.budget.search()?;
            let mut cursor = Cursor::new(after);
            let (name, quoted) = header_name(&mut cursor)?;
            cursor.expect(")")?;
            let search = Search::Preprocessor(quoted.then_some(file.id));
            let found = self.files.include(self.map, name, search)?;
            answered.extend([before, if found.is_some() { "1 " } else { "0 " }]);
            text = cursor.rest();
        }
        Ok(answered + text)
    }

    /// Obeys a directive that is not a conditional.
    fn command(
        &mut self,
        name: &str,
        mut cursor: Cursor<'_>,
        file: &File,
        line: LineId,
    ) -> Result<()> {
        match name {
            "define" => {
                let text = cursor.rest();
                let name = self.map.add_define(identifier(&mut cursor, "a macro's name")?);
                let define = Define::new(name.clone(), &text[name.len()..])?;
                self.expander.defines.insert(name, Rc::new(define));
            }
            "undef" => {
                self.expander.defines.remove(identifier(&mut cursor, "a macro's name")?);
            }
            "include" => self.include(cursor.rest(), file, line)?,
            "error" => bail!("#error {}", cursor.rest()),
            "pragma" if cursor.rest() == "once" => {
                self.once.insert(file.id);
            }
            // Any other line that starts with `#` is a comment to the assembler.
            _ => {}
        }
        Ok(())
    }

    fn include(&mut self, text: &str, includer: &File, line: LineId) -> Result<()> {
        let text = if text.starts_with(['"', '<']) { text.into() } else { self.expanded(text)? };
        let (name, quoted) = header_name(&mut Cursor::new(&text))?;
        self.budget.search()?;
        let search = Search::Preprocessor(quoted.then_some(includer.id));
        let Some(file) = self.files.include(self.map, name, search)? else {
            return if self.files.may_be_missing {
                Ok(())
            } else {
                Err(self.files.missing(name, includer.id))
            };
        };
        if self.depth == INCLUDE_DEPTH {
            bail!("includes nest more than {INCLUDE_DEPTH} deep");
        }
        self.files.included.insert(file.id);
        if !self.once.contains(&file.id) {
            self.depth += 1;
            self.file(&file, Some(line))?;
            self.depth -= 1;
        }
        Ok(())
    }

    fn expanded(&mut self, text: &str) -> Result<String> {
        let mut out = String::new();
        self.expander.expand(text.into(), 0, Purpose::Directive, &mut out, self.budget)?;
        self.expander.aliases.clear();
        Ok(out)
    }
}

/// Reads `"name"` or `<name>`, and says whether it was the first.
fn header_name<'a>(cursor: &mut Cursor<'a>) -> Result<(&'a str, bool)> {
    if cursor.peek() == Some(b'"') {
        return Ok((cursor.quoted()?, true));
    }
    if !cursor.eat("<") {
        return Err(cursor.expected("a file's name in quotes or angle brackets"));
    }
    let name = cursor.take(run_end(cursor.rest(), 0, |byte| byte != b'>'));
    cursor.expect(">")?;
    Ok((name, false))
}
