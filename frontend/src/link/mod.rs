//! The linker: chooses among definitions, gives sections their addresses, and fills in operands.

mod layout;
mod relocate;

use crate::DebugInfo;
use crate::object::{Binding, Contents, Definition, Object, SectionId, Symbol, SymbolId};
use crate::problem::{Result, problem};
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

pub struct Linker {
    arch: Arch,
    bank_conflicts: bool,
    objects: Vec<Object>,
    /// The definition that each global name stands for.
    globals: FxHashMap<Arc<str>, Owned>,
    /// The object whose copy of each comdat group is kept.
    groups: FxHashMap<Arc<str>, usize>,
    /// The names that objects use and do not define.
    imports: Vec<Arc<str>>,
}

impl Linker {
    pub fn new(arch: Arch, bank_conflicts: bool) -> Linker {
        let (objects, globals, groups, imports) = Default::default();
        Linker { arch, bank_conflicts, objects, globals, groups, imports }
    }

    pub fn add(&mut self, object: Object) -> Result<()> {
        let index = self.objects.len();
        for group in object.sections.iter().filter_map(|section| section.group.clone()) {
            self.groups.entry(group).or_insert(index);
        }
        self.objects.push(object);
        for (id, symbol) in (0..).map(SymbolId).zip(&self.objects[index].symbols) {
            let Some(name) = &symbol.name else { continue };
            match symbol.definition {
                None if symbol.used => self.imports.push(name.clone()),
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

    /// The first thing that `find` offers for a name that is used, and that no object defines.
    pub fn find_wanted<T>(&self, find: impl Fn(&str) -> Option<T>) -> Option<T> {
        let wanted = self.imports.iter().filter(|&name| !self.globals.contains_key(name));
        wanted.map(|name| &**name).find_map(find)
    }

    pub fn finish(self) -> Result<(Program, DebugInfo)> {
        relocate::relocate(&self, &layout::Layout::new(&self)?)
    }

    /// Whether a section is part of the program.
    fn keeps(&self, object: usize, section: SectionId) -> bool {
        let section = &self.objects[object][section];
        section.contents != Contents::Unloaded
            && section.group.as_ref().is_none_or(|group| self.groups[group] == object)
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
