//! The linker: chooses among definitions, gives sections their addresses, and applies relocations.

mod infer;
mod layout;
mod relocate;

use crate::object::{Binding, Contents, Definition, Object, SectionId, Symbol, SymbolId};
use crate::problem::{Result, problem};
use crate::{CompiledClass, DebugInfo, VERTEX_PREFIX};
use ipujit_isa::{Arch, Program};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

/// A symbol of one of the objects.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Owned {
    object: usize,
    id: SymbolId,
}

#[derive(Default)]
pub struct Linker {
    arch: Arch,
    bank_conflicts: bool,
    objects: Vec<Object>,
    /// The definition that each global name stands for.
    globals: FxHashMap<Arc<str>, Owned>,
    /// The object whose copy of each comdat group is kept.
    groups: FxHashMap<Arc<str>, usize>,
    /// The names that objects use and do not define, and how they bind them.
    imports: Vec<(Arc<str>, Binding)>,
    /// The names that archives define.
    offered: Vec<Arc<str>>,
    pub classes: Vec<CompiledClass>,
}

impl Linker {
    pub fn new(arch: Arch, bank_conflicts: bool) -> Linker {
        Linker { arch, bank_conflicts, ..Linker::default() }
    }

    pub fn add(&mut self, mut object: Object) -> Result<()> {
        let index = self.objects.len();
        for section in &mut object.sections {
            if let Some(group) = section.group.clone()
                && *self.groups.entry(group).or_insert(index) != index
            {
                section.contents = Contents::Unloaded;
            }
        }
        self.objects.push(object);
        for (id, symbol) in (0..).map(SymbolId).zip(&self.objects[index].symbols) {
            let Some(name) = &symbol.name else { continue };
            match symbol.definition {
                None if symbol.used => self.imports.push((name.clone(), symbol.binding)),
                None => {}
                Some(_) if symbol.binding == Binding::Local => {}
                Some(Definition::Label { section, .. }) if !self.keeps(index, section) => {}
                Some(_) => match self.globals.entry(name.clone()) {
                    Entry::Vacant(entry) => drop(entry.insert(Owned { object: index, id })),
                    Entry::Occupied(mut entry) => {
                        let earlier = &self.objects[entry.get().object][entry.get().id];
                        if overrides(name, symbol, earlier)? {
                            entry.insert(Owned { object: index, id });
                        }
                    }
                },
            }
        }
        Ok(())
    }

    /// Adds what `supply` offers for each name that is used and that no object defines, and then
    /// for the names that those use.
    pub fn add_wanted(
        &mut self,
        mut supply: impl FnMut(&str, Binding) -> Result<Option<Object>>,
    ) -> Result<()> {
        let mut next = 0;
        while let Some((name, binding)) = self.imports.get(next) {
            next += 1;
            if !self.globals.contains_key(name)
                && let Some(object) = supply(name, *binding)?
            {
                self.add(object)?;
            }
        }
        Ok(())
    }

    /// Adds those members of archives that are needed: each that defines a vertex, or a name that
    /// is used and is not weak. With nothing else to link, all are.
    pub fn add_members(&mut self, members: Vec<Object>) -> Result<()> {
        if self.objects.is_empty() {
            return members.into_iter().try_for_each(|member| self.add(member));
        }
        let mut exporters = FxHashMap::default();
        for (index, member) in members.iter().enumerate() {
            let exports = member
                .symbols
                .iter()
                .filter(|it| it.definition.is_some() && it.binding != Binding::Local);
            for name in exports.filter_map(|symbol| symbol.name.as_ref()) {
                exporters.entry(name.clone()).or_insert(index);
                self.imports.extend(
                    name.starts_with(VERTEX_PREFIX).then(|| (name.clone(), Binding::Global)),
                );
            }
        }
        self.offered.extend(exporters.keys().cloned());
        let mut members: Vec<_> = members.into_iter().map(Some).collect();
        self.add_wanted(|name, binding| {
            let exporter = exporters.get(name).filter(|_| binding != Binding::Weak);
            Ok(exporter.and_then(|&index| members[index].take()))
        })
    }

    pub fn finish(mut self) -> Result<(Program, DebugInfo)> {
        let mut debug = DebugInfo::new(std::mem::take(&mut self.classes));
        debug.unlinked = std::mem::take(&mut self.offered);
        debug.unlinked.retain(|name| !self.globals.contains_key(name));
        relocate::relocate(&self, &layout::Layout::new(&self)?, debug)
    }

    /// Whether a section is part of the program.
    fn keeps(&self, object: usize, section: SectionId) -> bool {
        self.objects[object][section].contents != Contents::Unloaded
    }

    fn symbol(&self, owned: Owned) -> &Symbol {
        &self.objects[owned.object][owned.id]
    }

    /// The symbol that a use of `used` means, which is `used` itself if nothing defines it.
    fn resolve(&self, used: Owned) -> Owned {
        match self.symbol(used) {
            Symbol { definition: Some(_), binding: Binding::Local, .. } => used,
            Symbol { name, .. } => {
                name.as_ref().and_then(|name| self.globals.get(name)).copied().unwrap_or(used)
            }
        }
    }
}

/// Whether a definition takes the place of an earlier one of the same name.
fn overrides(name: &str, later: &Symbol, earlier: &Symbol) -> Result<bool> {
    let strength = |symbol: &Symbol| match symbol.binding {
        Binding::Local | Binding::Weak => (0, 0),
        Binding::Common(size) => (1, size),
        Binding::Global => (2, 0),
    };
    if later.binding == Binding::Global && earlier.binding == Binding::Global {
        return Err(problem!("two sources define `{name}`")
            .blaming(name)
            .at(later.origin)
            .related("the first definition is here", earlier.origin));
    }
    Ok(strength(later) > strength(earlier))
}
