//! Works out every value that had to wait for addresses, and builds the program.

use super::layout::Layout;
use super::{Linker, Owned};
use crate::debug::{DebugInfo, Reference, Target};
use crate::expression::{Dialect, Operator};
use crate::limits::OBJECT_ENTRIES;
use crate::object::{Argument, Binding, CodeFixup, Definition, Formula, Section, SymbolId};
use crate::object::{Terms, Value, store};
use crate::problem::{Result, bail, problem};
use crate::source_map::Origin;
use ipujit_isa::memory_map::{BASE, END, HOST_RETURN};
use ipujit_isa::{Bundle, FormError, Instruction, MAX_OPERANDS, Program, Role, Symbol, Written};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::Arc;

/// The distance between the addresses of undefined symbols, which lie just above tile memory.
const UNDEFINED_STRIDE: u32 = 8;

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

pub fn relocate(linker: &Linker, layout: &Layout) -> Result<(Program, DebugInfo)> {
    let (undefined, mentions) = Default::default();
    let mut relocator = Relocator { linker, layout, debug: DebugInfo::new(), undefined, mentions };
    let mut image = vec![0; layout.size];
    let mut bundles = Vec::with_capacity(layout.sections(linker).map(|it| it.1.code.len()).sum());
    for (object, section, range) in layout.sections(linker) {
        let bytes = &mut image[(range.start - BASE) as usize..(range.end - BASE) as usize];
        relocator.data(object, section, range.start, bytes)?;
        if section.is_code() {
            relocator.code(object, section, range.start, &mut bundles)?;
        }
    }
    let symbols = relocator.symbols()?;
    let debug = relocator.debug;
    for (address, bundle) in &bundles {
        bundle.write_to(&mut image[(address - BASE) as usize..]);
    }
    let program =
        Program::decode(linker.arch, layout.segments, image, symbols).and_then(|program| {
            bundles.iter().try_for_each(|&(address, _)| program.check_repeat(address))?;
            Ok(program)
        });
    match program {
        Ok(program) => Ok((program, debug)),
        Err(error) => Err(debug.problem_at(error.address, error.message)),
    }
}

impl Relocator<'_> {
    fn data(&mut self, object: usize, section: &Section, start: u32, out: &mut [u8]) -> Result<()> {
        out.copy_from_slice(&section.bytes);
        for fixup in &section.data_fixups {
            let bytes = &mut out[fixup.offset as usize..][..fixup.width];
            let number = self.evaluate(object, fixup.value, &mut Terms::default());
            let stored = number.and_then(|number| store(bytes, number));
            self.settle(stored, start, fixup.origin, Use::Data)?;
        }
        Ok(())
    }

    fn code(
        &mut self,
        object: usize,
        section: &Section,
        start: u32,
        bundles: &mut Vec<(u32, Bundle)>,
    ) -> Result<()> {
        let first = bundles.len();
        for code in &section.code {
            bundles.push((start + code.offset, code.bundle));
            self.debug.add_bundle(start + code.offset, &code.bundle, code.origins, code.role);
        }
        for fixup in &section.code_fixups {
            let (address, bundle) = &mut bundles[first + fixup.code];
            let row = bundle.instructions().nth(fixup.half).map(|half| half.opcode().row());
            let branches = row.is_some_and(|row| row.operands.iter().any(|class| class.code));
            let patched = self.patch(object, fixup, bundle);
            let origin = section.code[fixup.code].origins[fixup.half];
            self.settle(
                patched,
                *address,
                origin,
                if branches { Use::Branch } else { Use::Operand },
            )?;
        }
        Ok(())
    }

    fn patch(&mut self, object: usize, fixup: &CodeFixup, bundle: &mut Bundle) -> Result<()> {
        let mut written = SmallVec::<[Written; MAX_OPERANDS]>::new();
        for &argument in &fixup.arguments {
            written.push(match argument {
                Argument::Known(known) => known,
                Argument::Later(value) => {
                    Written::Immediate(self.evaluate(object, value, &mut Terms::default())?)
                }
            });
        }
        let mnemonic = fixup.mnemonic;
        let patched = Instruction::assemble(self.linker.arch, mnemonic, &written).and_then(|new| {
            match (bundle.main().zip(bundle.aux()), fixup.half) {
                (None, _) => Ok(Bundle::solo(new)),
                (Some((_, &aux)), 0) => Bundle::pair(new, aux),
                (Some((&main, _)), _) => Bundle::pair(main, new),
            }
        });
        *bundle = match patched {
            Ok(patched) => patched,
            Err(FormError::Operand { index, expected })
                if let Written::Immediate(number) = written[index] =>
            {
                bail!("`{mnemonic}` needs {expected} here, and the value is {number}")
            }
            Err(error) => bail!("`{mnemonic}`: {error}"),
        };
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
                Ok((start + offset).into())
            }
            None if symbol.binding == Binding::Weak => Ok(0),
            None => self.placeholder(symbol.name.clone().unwrap_or_default()),
        }
    }

    /// The address that stands for an undefined symbol.
    fn placeholder(&mut self, name: Arc<str>) -> Result<i64> {
        let list = &mut self.debug.undefined;
        let address = END + UNDEFINED_STRIDE * list.len() as u32;
        if address >= HOST_RETURN {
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
        // Compilers write `.supervisor` after the label, so the instruction there knows better.
        let code = self.linker.objects[owned.object][section].code_at(offset);
        let start = self.layout.address(owned.object, section)?;
        Some((start + offset, code.map_or(role, |code| code.role)))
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
