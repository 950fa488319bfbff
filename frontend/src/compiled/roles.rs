//! Keeps `.worker` and `.supervisor` in an object file, where the vendor's format has no place for
//! them. Each run of code gets a local symbol, whose size is that of the run.

use crate::object::{Binding, Definition, Object, SectionId};
use ipujit_isa::Role;
use std::collections::BTreeMap;
use std::ops::Range;

fn name(role: Role) -> &'static str {
    match role {
        Role::Worker => "$worker",
        Role::Supervisor => "$supervisor",
    }
}

/// The name, section and offsets of each symbol that is to be written.
pub fn marks(object: &Object) -> impl Iterator<Item = (&'static str, SectionId, Range<u32>)> {
    (0..).map(SectionId).zip(&object.sections).flat_map(|(id, section)| {
        section.code.chunk_by(|a, b| a.role == b.role).filter_map(move |run| {
            let (first, last) = (run.first()?, run.last()?);
            Some((name(first.role?), id, first.offset..last.offset + u32::from(last.size)))
        })
    })
}

/// The size and role of each run, by its section and offset.
pub struct Roles(BTreeMap<(u32, u32), (u32, Role)>);

impl Roles {
    /// Reads an object's marks, and takes their names away so that they are not taken for labels.
    pub fn take(object: &mut Object) -> Roles {
        let mut runs = BTreeMap::new();
        for symbol in object.symbols.iter_mut().filter(|it| it.binding == Binding::Local) {
            let is_named = |&role: &Role| symbol.name.as_deref() == Some(name(role));
            if let Some(role) = [Role::Worker, Role::Supervisor].into_iter().find(is_named)
                && let Some(Definition::Label { section, offset, .. }) = symbol.definition
            {
                runs.insert((section.0, offset), (symbol.size, role));
                symbol.name = None;
            }
        }
        Roles(runs)
    }

    pub fn at(&self, section: SectionId, offset: u32) -> Option<Role> {
        let mut before = self.0.range((section.0, 0)..=(section.0, offset));
        let (&(_, start), &(size, role)) = before.next_back()?;
        (offset - start < size).then_some(role)
    }
}
