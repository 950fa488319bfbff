//! What ties a program to its source.

mod listing;
mod reach;

pub use reach::Reach;

use crate::compiled::PLACE;
use crate::object::{Code, register_bit};
use crate::problem::Problem;
use crate::source_map::{Location, Origin, SourceMap};
use crate::{CompiledClass, Diagnostic};
use ipujit_isa::{Operand, Role, Slot};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What a use of a symbol makes reachable.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Target {
    /// The bundle at this address.
    Code(u32),
    /// The data in the section at this address.
    Data(u32),
    /// An undefined symbol, and whether the address that stands for it fitted the operand.
    Undefined { index: usize, fits: bool },
}

#[derive(Debug)]
pub(crate) struct Reference {
    /// The address of the bundle, or of the section that holds the data.
    pub from: u32,
    pub target: Target,
    pub origin: Origin,
}

/// The author's name for a register, or for a pair or quad.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct RegisterName<'a> {
    /// The name of the `#define`, without a `$`.
    pub name: &'a str,
    /// The first register.
    pub first: Slot,
    /// How many registers.
    pub count: u8,
}

impl RegisterName<'_> {
    /// The registers, which display as `$m0` or `$a0:1`.
    pub fn registers(&self) -> Operand {
        Operand::Registers(self.first, self.count)
    }
}

/// The source lines, register names and references of a linked program.
#[derive(Debug)]
pub struct DebugInfo {
    map: SourceMap,
    /// In order of address, as are the references.
    pub(crate) places: Vec<Code>,
    pub(crate) code_references: Vec<Reference>,
    pub(crate) data_references: Vec<Reference>,
    pub(crate) undefined: Vec<(Arc<str>, u32)>,
    pub(crate) local_labels: Vec<(Arc<str>, u32)>,
    pub(crate) unlinked: Vec<Arc<str>>,
    pub(crate) paths: Vec<PathBuf>,
    /// In order of symbol.
    classes: Vec<CompiledClass>,
}

impl DebugInfo {
    pub(crate) fn new(mut classes: Vec<CompiledClass>) -> DebugInfo {
        classes.sort_by(|a, b| a.symbol.cmp(&b.symbol));
        DebugInfo {
            map: SourceMap::default(),
            places: Vec::new(),
            code_references: Vec::new(),
            data_references: Vec::new(),
            undefined: Vec::new(),
            local_labels: Vec::new(),
            unlinked: Vec::new(),
            paths: Vec::new(),
            classes,
        }
    }

    pub(crate) fn with_sources(self, map: SourceMap) -> DebugInfo {
        DebugInfo { map, ..self }
    }

    pub(crate) fn place(&self, address: u32) -> Option<&Code> {
        let index = self.places.binary_search_by_key(&address, |place| place.offset).ok()?;
        Some(&self.places[index])
    }

    pub(crate) fn problem_at(&self, address: u32, message: String) -> Box<Problem> {
        let problem = Problem::new(message);
        match self.place(address).map(|place| place.origins) {
            Some([main, aux]) if main.line != aux.line => {
                problem.at(main).related("the other half of the bundle is here", aux)
            }
            Some([only, _]) => problem.at(only),
            None => problem,
        }
    }

    /// The files that were read for the program, with those that they include.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// Whether a name is defined only by a member of an archive that was left out.
    pub fn is_unlinked(&self, name: &str) -> bool {
        self.unlinked.iter().any(|it| **it == *name)
    }

    /// An error about the bundle at `address`, with its source line and its chain of macros.
    pub fn diagnostic_at(&self, address: u32, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(&self.problem_at(address, message.into()), &self.map)
    }

    /// The source line of the bundle at `address`, or of its main half if they have a line each.
    pub fn location(&self, address: u32) -> Option<Location<'_>> {
        self.locations(address).next()
    }

    /// The one or two source lines of the bundle at `address`, main half first. The lines of an
    /// object file are those of its disassembly.
    pub fn locations(&self, address: u32) -> impl Iterator<Item = Location<'_>> {
        let lines = self.place(address).map(|Code { origins: [main, aux], .. }| {
            std::iter::once(main.line).chain((aux.line != main.line).then_some(aux.line))
        });
        lines.into_iter().flatten().map(|line| self.map.location(line))
    }

    /// Where the bundle at `address` is, in short: `file:line` without the folder. In an object
    /// file it is the symbol and offset, and then any line that it was compiled from.
    pub fn short_place(&self, address: u32) -> Option<String> {
        let line = self.place(address)?.origins[0].line;
        let at = self.map.location(line);
        Some(match at.text.split_once(PLACE) {
            Some((_, place)) if self.map.is_listing(self.map.file_of(line)) => place.into(),
            _ => format!(
                "{}:{}",
                Path::new(at.file).file_name().unwrap_or_default().display(),
                at.line
            ),
        })
    }

    /// Whether the byte at `address` is part of a bundle of the sources, and not data.
    pub fn is_code(&self, address: u32) -> bool {
        Code::around(&self.places, address).is_some()
    }

    /// The class that a .gp file records for an entry point.
    pub fn class(&self, symbol: &str) -> Option<&CompiledClass> {
        let first = self.classes.partition_point(|class| &*class.symbol < symbol);
        self.classes.get(first).filter(|class| &*class.symbol == symbol)
    }

    /// The lines of the macro calls that led to either half of the bundle at `address`, or the line
    /// that it was compiled from, if that file is at hand.
    pub fn callers(&self, address: u32) -> impl Iterator<Item = Location<'_>> {
        let origins = self.place(address).into_iter().flat_map(|place| place.origins);
        let calls = origins.flat_map(|origin| self.map.calls(origin));
        calls.map(|call| self.map.location(call.origin.line))
    }

    /// Whether the bundle at `address` was assembled under `.worker` or `.supervisor`. For an object
    /// file, it is what the instructions around it show.
    pub fn role(&self, address: u32) -> Option<Role> {
        self.place(address)?.role
    }

    /// The name and text of every file that was read.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.map.files()
    }

    /// The `#define` names by which the bundle at `address` refers to its registers.
    ///
    /// A name that was passed to an assembler macro counts, if the line itself has none.
    pub fn register_names(&self, address: u32) -> Vec<RegisterName<'_>> {
        let mut names = Vec::new();
        let Some(place) = self.place(address) else { return names };
        for (origin, mut unnamed) in place.origins.into_iter().zip(place.named) {
            let callers = self.map.calls(origin).map(|call| call.origin.line);
            for line in std::iter::once(origin.line).chain(callers) {
                let wanted = unnamed;
                for alias in self.map.aliases(line) {
                    let (first, count) = (alias.run.slot(), alias.run.count);
                    let name = RegisterName { name: &alias.name, first, count };
                    if wanted & register_bit(first) != 0 && !names.contains(&name) {
                        names.push(name);
                    }
                    unnamed &= !register_bit(first);
                }
            }
        }
        names
    }

    /// Each `.L` label with its address. Those are not among the program's symbols.
    pub fn local_labels(&self) -> impl Iterator<Item = (&str, u32)> {
        self.local_labels.iter().map(|(name, address)| (&**name, *address))
    }

    /// Each symbol that is used and not defined, with the address that stands for it.
    ///
    /// The addresses are distinct, lie outside tile memory, and fit `setzi` and every branch.
    pub fn undefined(&self) -> impl Iterator<Item = (&str, u32)> {
        self.undefined.iter().map(|(name, address)| (&**name, *address))
    }
}
