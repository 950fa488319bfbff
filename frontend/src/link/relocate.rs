//! Works out every value that had to wait for addresses, and builds the program.

use super::layout::Layout;
use super::{Linker, Owned, infer};
use crate::VERTEX_PREFIX;
use crate::debug::{DebugInfo, Reference, Target};
use crate::expression::{Dialect, Operator};
use crate::limits::OBJECT_ENTRIES;
use crate::object::{Binding, Code, Definition, Formula, Section, SymbolId, Terms, Value};
use crate::problem::{Result, bail, problem};
use crate::source_map::Origin;
use ipujit_isa::memory_map::{BASE, END, HOST_RETURN, SCRATCH};
use ipujit_isa::{Program, ProgramError, Role, Symbol};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The distance between the addresses of undefined symbols, which lie just above tile memory.
const UNDEFINED_STRIDE: u32 = 8;

/// The top of the supervisor's stack, which compiled code measures its depth from.
const SUPERVISOR_BASE: &str = "__supervisor_base";

/// A symbol that an expression names.
struct Mention {
    target: Target,
    /// The address of its section, if it has one.
    section: Option<u32>,
}

struct Relocator<'a> {
    linker: &'a Linker,
    layout: &'a Layout,
    debug: DebugInfo,
    /// The index of each undefined symbol in `debug`.
    undefined: FxHashMap<Arc<str>, usize>,
    /// The symbols that the statement in hand depends on.
    mentions: Vec<Mention>,
}

pub fn relocate(
    linker: &Linker,
    layout: &Layout,
    debug: DebugInfo,
) -> Result<(Program, DebugInfo)> {
    let (undefined, mentions) = (FxHashMap::default(), Vec::new());
    let mut relocator = Relocator { linker, layout, debug, undefined, mentions };
    let (sections, mut image) = (layout.sections(linker), vec![0; layout.size]);
    relocator.debug.places.reserve(sections.iter().map(|it| it.1.code.len()).sum());
    for &(object, section, ref range) in &sections {
        let bytes = &mut image[(range.start - BASE) as usize..(range.end - BASE) as usize];
        relocator.section(object, section, range.start, bytes)?;
    }
    for (_, _, range) in sections.into_iter().filter(|(_, section, _)| section.address.is_some()) {
        infer::taken_addresses(linker.arch, &image, range, &mut relocator.debug);
    }
    infer::roles(linker.arch, &image, &mut relocator.debug);
    let symbols = relocator.symbols()?;
    let mut debug = relocator.debug;
    debug.code_references.sort_by_key(|reference| reference.from);

    let blame = |error: ProgramError| debug.problem_at(error.address, error.message);
    let program = Program::decode(linker.arch, layout.segments, image, symbols).map_err(blame)?;
    for rpt in debug.places.iter().filter(|place| place.is_written_repeat) {
        program.check_repeat(rpt.offset).map_err(blame)?;
    }
    Ok((program, debug))
}

impl Relocator<'_> {
    fn section(
        &mut self,
        object: usize,
        section: &Section,
        start: u32,
        out: &mut [u8],
    ) -> Result<()> {
        out.copy_from_slice(&section.bytes);
        let placed = section.code.iter().map(|&code| Code { offset: start + code.offset, ..code });
        self.debug.places.extend(placed);
        for relocation in &section.relocations {
            let offset = relocation.offset;
            let number = self.evaluate(object, relocation.value, &mut Terms::default());
            let applied =
                number.and_then(|it| relocation.kind.apply(&mut out[offset as usize..], it));
            let (from, how) = match Code::around(&section.code, offset) {
                Some(code) if code.branches && code.offset == offset => (code.offset, Use::Branch),
                Some(code) => (code.offset, Use::Operand),
                None => (0, Use::Data),
            };
            self.settle(applied, start + from, relocation.origin, how)?;
        }
        Ok(())
    }

    /// Records what a statement refers to. If it failed for want of a symbol, it keeps its
    /// provisional value, and the error waits for an entry that reaches it.
    fn settle(&mut self, outcome: Result<()>, from: u32, origin: Origin, how: Use) -> Result<()> {
        let is_undefined = |mention: &Mention| matches!(mention.target, Target::Undefined { .. });
        let fits = outcome.is_ok();
        if !self.mentions.iter().any(is_undefined) {
            outcome.map_err(|problem| problem.at(origin))?;
        }
        if self.debug.code_references.len() + self.debug.data_references.len() > OBJECT_ENTRIES {
            let problem = problem!("the program refers to addresses over {OBJECT_ENTRIES} times");
            return Err(problem.at(origin));
        }
        for Mention { target, .. } in self.mentions.drain(..) {
            let target = match target {
                Target::Undefined { index, .. } => Target::Undefined { index, fits },
                _ if how == Use::Branch => continue,
                target => target,
            };
            let reference = Reference { from, target, origin };
            match how {
                Use::Data => self.debug.data_references.push(reference),
                Use::Branch | Use::Operand => self.debug.code_references.push(reference),
            }
        }
        Ok(())
    }

    fn evaluate(&mut self, object: usize, value: Value, terms: &mut Terms) -> Result<i64> {
        terms.count()?;
        match value {
            Value::Number(number) => Ok(number),
            Value::Offset(id, addend) => {
                Ok(self.address(Owned { object, id }, addend, terms)?.wrapping_add(addend))
            }
            Value::Formula(id) => {
                let Formula { op, left, right } = self.linker.objects[object][id];
                let earlier = self.mentions.len();
                let left = self.evaluate(object, left, terms)?;
                let right = self.evaluate(object, right, terms)?;
                // The distance between two labels of a section is a size, and refers to neither.
                if let (Operator::Sub, [to, from]) = (op, &self.mentions[earlier..])
                    && to.section.is_some()
                    && to.section == from.section
                {
                    self.mentions.truncate(earlier);
                }
                op.apply(Dialect::Gnu, left, right)
            }
        }
    }

    /// The value of a symbol, which is used with `addend` added.
    fn address(&mut self, used: Owned, addend: i64, terms: &mut Terms) -> Result<i64> {
        let owned = self.linker.resolve(used);
        let symbol = self.linker.symbol(owned);
        match symbol.definition {
            Some(Definition::Equate(value)) => self.evaluate(owned.object, value, terms),
            Some(Definition::Label { section: id, offset, .. }) => {
                let section = &self.linker.objects[owned.object][id];
                let Some(start) = self.layout.address(owned.object, id) else {
                    let name = &section.name;
                    return Err(problem!("the section `{name}` is not part of the program")
                        .related("the label is defined in it here", symbol.origin));
                };
                let pointed = offset.wrapping_add(addend as u32);
                let code = section.code_at(pointed).or_else(|| section.code_at(offset));
                let target = code.map_or(Target::Data(start), |it| Target::Code(start + it.offset));
                self.mentions.push(Mention { target, section: Some(start) });
                Ok(i64::from(start) + i64::from(offset))
            }
            None if symbol.name.as_deref() == Some(SUPERVISOR_BASE) => {
                Ok((self.layout.segments.stacks().end - SCRATCH).into())
            }
            None if symbol.binding == Binding::Weak => Ok(0),
            None => self.placeholder(symbol.name.clone().unwrap_or_default()),
        }
    }

    /// The address that stands for an undefined symbol.
    fn placeholder(&mut self, name: Arc<str>) -> Result<i64> {
        let list = &mut self.debug.undefined;
        let address = END + UNDEFINED_STRIDE * list.len() as u32;
        if address >= HOST_RETURN && !self.undefined.contains_key(&name) {
            self.mentions.clear();
            bail!("more than {} symbols are undefined, `{name}` among them", list.len());
        }
        let index = *self.undefined.entry(name).or_insert_with_key(|name| {
            list.push((name.clone(), address));
            list.len() - 1
        });
        self.mentions
            .push(Mention { target: Target::Undefined { index, fits: true }, section: None });
        Ok(list[index].1.into())
    }

    /// The program's symbols. Labels that start with `.L` go to the debug information instead.
    fn symbols(&mut self) -> Result<Vec<Symbol>> {
        let linker = self.linker;
        let mut symbols = Vec::new();
        for (index, object) in linker.objects.iter().enumerate() {
            for (id, symbol) in (0..).map(SymbolId).zip(&object.symbols) {
                let (Some(name), owned) = (&symbol.name, Owned { object: index, id }) else {
                    continue;
                };
                let global = symbol.binding != Binding::Local;
                let place = match symbol.definition {
                    _ if linker.resolve(owned) != owned => None,
                    Some(Definition::Label { .. }) => self.label(owned),
                    Some(Definition::Equate(value)) if global => {
                        self.exported(index, value).map_err(|it| it.at(symbol.origin))?
                    }
                    _ => None,
                };
                match place {
                    Some((address, _)) if name.starts_with(".L") && !global => {
                        self.debug.local_labels.push((name.clone(), address));
                    }
                    Some((address, role)) => {
                        symbols.push(Symbol { name: name.to_string(), address, global, role });
                    }
                    None => {}
                }
            }
        }
        Ok(symbols)
    }

    /// The address and role of a label that is part of the program.
    fn label(&self, owned: Owned) -> Option<(u32, Role)> {
        let Definition::Label { section, offset, role } = self.linker.symbol(owned).definition?
        else {
            return None;
        };
        let address = self.layout.address(owned.object, section)?.wrapping_add(offset);
        // Compilers write `.supervisor` after the label, so the instruction there knows better.
        let is_code = self.linker.objects[owned.object][section].code_at(offset).is_some();
        let role = match self.debug.role(address) {
            _ if !is_code => role,
            Some(known) => known,
            // A worker's vertex would lead to an exit.
            None if self.linker.symbol(owned).name.as_ref()?.starts_with(VERTEX_PREFIX) => {
                Role::Supervisor
            }
            None => role,
        };
        Some((address, role))
    }

    /// The value and role of a global equate, unless it depends on an undefined symbol.
    fn exported(&mut self, object: usize, value: Value) -> Result<Option<(u32, Role)>> {
        let number = self.evaluate(object, value, &mut Terms::default())?;
        let label = match self.linker.objects[object].simplify(value, &mut Terms::default())? {
            Value::Offset(id, _) => self.label(self.linker.resolve(Owned { object, id })),
            _ => None,
        };
        let is_defined = self.mentions.drain(..).all(|mention| mention.section.is_some());
        Ok(is_defined.then_some((number as u32, label.map_or(Role::Worker, |label| label.1))))
    }
}

/// What a statement does with the symbols that it names.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Branch,
    Operand,
    Data,
}

#[cfg(test)]
mod tests {
    use crate::Assembler;

    #[test]
    fn only_a_new_undefined_symbol_counts_toward_the_limit() {
        let most: String = (0..12_288).map(|number| format!(".long u{number}\n")).collect();
        let with = |last| Assembler::new().text("a.S", format!(".data\n{most}{last}")).assemble();
        assert_eq!(with(".long u0").unwrap().debug.undefined().count(), 12_288);
        let error = with(".long another").unwrap_err();
        assert_eq!(error.message(), "more than 12288 symbols are undefined, `another` among them");
    }
}
