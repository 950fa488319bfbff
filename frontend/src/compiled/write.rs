//! Writes an object as a relocatable ELF file.

use super::{MACHINE, arch_flags, roles};
use crate::object::{
    Binding, Contents, Definition, Object, Section, SectionId, SymbolId, Terms, Value,
};
use crate::problem::{Result, problem};
use ipujit_isa::Arch;
use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, SymbolIndex, Writer};
use object::{Endianness, elf};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

const NEEDS_A_LINKER: &str = "an object file can hold only a number, or one symbol plus a number";

/// Where a symbol of the file is.
#[derive(Clone, Copy)]
enum Place {
    Undefined,
    Absolute,
    Common,
    In(SectionId),
}

struct Entry<'a> {
    name: Option<&'a str>,
    binding: u8,
    kind: u8,
    place: Place,
    value: u32,
    size: u32,
}

/// The file's symbols, after the null one: each section's own, other locals, and then the rest.
struct Symbols<'a> {
    entries: Vec<Entry<'a>>,
    by_name: FxHashMap<&'a str, u32>,
}

impl<'a> Symbols<'a> {
    fn of(object: &'a Object, groups: impl Iterator<Item = (&'a str, SectionId)>) -> Result<Self> {
        let local = |name, kind, section| Entry {
            name,
            binding: elf::STB_LOCAL,
            kind,
            place: Place::In(section),
            value: 0,
            size: 0,
        };
        let sections = (0..object.sections.len() as u32).map(SectionId);
        let mut entries: Vec<_> = sections.map(|id| local(None, elf::STT_SECTION, id)).collect();
        for id in (0..object.symbols.len() as u32).map(SymbolId) {
            entries.extend(Symbols::entry(object, id).map_err(|it| it.at(object[id].origin))?);
        }
        let named = |entries: &[Entry<'a>]| -> FxHashMap<_, _> {
            entries
                .iter()
                .zip(1..)
                .filter_map(|(entry, index)| Some((entry.name?, index)))
                .collect()
        };
        let taken = named(&entries);
        let unnamed = groups.filter(|(name, _)| !taken.contains_key(name));
        entries.extend(unnamed.map(|(name, member)| local(Some(name), elf::STT_NOTYPE, member)));
        entries.extend(roles::marks(object).map(|(name, section, run)| Entry {
            value: run.start,
            size: run.end - run.start,
            ..local(Some(name), elf::STT_NOTYPE, section)
        }));
        entries.sort_by_key(|entry| entry.binding != elf::STB_LOCAL);
        Ok(Symbols { by_name: named(&entries), entries })
    }

    /// What the file says of a symbol, if anything.
    fn entry(object: &'a Object, id: SymbolId) -> Result<Option<Entry<'a>>> {
        let symbol = &object[id];
        let is_local = symbol.binding == Binding::Local;
        let Some(name) =
            symbol.name.as_deref().filter(|name| !(is_local && name.starts_with(".L")))
        else {
            return Ok(None);
        };
        let mut size = symbol.size;
        let (place, value) = match (symbol.definition, symbol.binding) {
            (None, Binding::Local) if !symbol.used => return Ok(None),
            (None, _) => (Place::Undefined, 0),
            (Some(Definition::Label { section, .. }), Binding::Common(bytes)) => {
                size = bytes as u32;
                (Place::Common, object[section].alignment)
            }
            (Some(Definition::Label { section, offset, .. }), _) => (Place::In(section), offset),
            (Some(Definition::Equate(_)), Binding::Local) => return Ok(None),
            (Some(Definition::Equate(value)), _) => {
                match object.simplify(value, &mut Terms::default())? {
                    Value::Number(number)
                        if u32::try_from(number).is_ok() || i32::try_from(number).is_ok() =>
                    {
                        (Place::Absolute, number as u32)
                    }
                    Value::Offset(base, addend)
                        if let Some(Definition::Label { section, offset, .. }) =
                            object[base].definition =>
                    {
                        (Place::In(section), offset.wrapping_add(addend as u32))
                    }
                    _ => {
                        return Err(problem!("an object file cannot hold the value of `{name}`")
                            .help(
                                "a global is a number of 32 bits, or an address in its own source",
                            ));
                    }
                }
            }
        };
        let binding = match symbol.binding {
            Binding::Local if symbol.definition.is_some() => elf::STB_LOCAL,
            Binding::Weak => elf::STB_WEAK,
            _ => elf::STB_GLOBAL,
        };
        Ok(Some(Entry { name: Some(name), binding, kind: symbol.elf_type, place, value, size }))
    }

    /// A section's relocations. As the vendor's do, they name a local label by way of its section.
    fn relocations(&self, object: &Object, section: &Section) -> Result<Vec<Rel>> {
        let relocations = section.relocations.iter().map(|relocation| {
            let refuse = |message| problem!("{message}").at(relocation.origin);
            let Value::Offset(id, addend) = relocation.value else {
                return Err(refuse(NEEDS_A_LINKER));
            };
            let symbol = &object[id];
            let (r_sym, r_addend) = match (symbol.definition, symbol.binding) {
                (Some(Definition::Label { section, offset, .. }), Binding::Local) => {
                    (section.0 + 1, addend.wrapping_add(offset.into()))
                }
                _ => {
                    let index = symbol.name.as_deref().and_then(|name| self.by_name.get(name));
                    (*index.ok_or_else(|| refuse(NEEDS_A_LINKER))?, addend)
                }
            };
            if i32::try_from(r_addend).is_err() {
                return Err(refuse("an object file cannot add more than 32 bits to a symbol"));
            }
            let r_type = relocation.kind.number();
            let r_type = r_type
                .ok_or_else(|| refuse("an object file has no relocation for this operand"))?;
            Ok(Rel { r_offset: relocation.offset.into(), r_sym, r_type, r_addend })
        });
        relocations.collect()
    }
}

/// A section, with its place in the file.
struct Part<'a> {
    section: &'a Section,
    index: SectionIndex,
    offset: usize,
    relocations: Vec<Rel>,
    relocations_index: Option<SectionIndex>,
    relocations_offset: usize,
}

impl Part<'_> {
    /// Whether the file holds its bytes.
    fn is_stored(&self) -> bool {
        let Section { name, bytes, relocations, .. } = self.section;
        !(name.starts_with(".bss") && relocations.is_empty() && bytes.iter().all(|&byte| byte == 0))
    }

    fn flags(&self) -> u32 {
        let section = self.section;
        let flags = [
            (section.contents != Contents::Unloaded, elf::SHF_ALLOC),
            (section.contents == Contents::Code, elf::SHF_EXECINSTR),
            (section.is_writable, elf::SHF_WRITE),
            (section.group.is_some(), elf::SHF_GROUP),
            (section.describes.is_some(), elf::SHF_LINK_ORDER),
        ];
        flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1).sum()
    }
}

pub fn write_elf(arch: Arch, object: &Object) -> Result<Vec<u8>> {
    let mut groups = BTreeMap::<&str, Vec<SectionId>>::new();
    for (id, section) in (0..).map(SectionId).zip(&object.sections) {
        if let Some(group) = &section.group {
            groups.entry(group).or_default().push(id);
        }
    }
    let symbols = Symbols::of(object, groups.iter().map(|(&name, members)| (name, members[0])))?;
    let relocation_names: Vec<_> =
        object.sections.iter().map(|it| format!(".rela{}", it.name)).collect();
    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, false, &mut file);

    // The writer wants everything reserved first, and then written in the same order.
    writer.reserve_file_header();
    writer.reserve_null_section_index();
    for _ in &groups {
        writer.reserve_section_index();
    }
    let (mut parts, mut names) = (Vec::new(), Vec::new());
    for (section, relocations_name) in object.sections.iter().zip(&relocation_names) {
        let relocations = symbols.relocations(object, section)?;
        let index = writer.reserve_section_index();
        let relocations_index = (!relocations.is_empty()).then(|| writer.reserve_section_index());
        let mut part = Part {
            section,
            index,
            offset: 0,
            relocations,
            relocations_index,
            relocations_offset: 0,
        };
        part.offset = writer.reserve(if part.is_stored() { section.bytes.len() } else { 0 }, 4);
        part.relocations_offset = writer.reserve_relocations(part.relocations.len(), true);
        let relocations_name =
            relocations_index.map(|_| writer.add_section_name(relocations_name.as_bytes()));
        names.push((writer.add_section_name(section.name.as_bytes()), relocations_name));
        parts.push(part);
    }
    let index_of = |id: SectionId| parts[id.0 as usize].index;
    let group_name = (!groups.is_empty()).then(|| writer.add_section_name(b".group"));
    let groups: Vec<_> = (groups.iter())
        .map(|(name, members)| {
            let members = members.iter().map(|id| &parts[id.0 as usize]);
            let indices: Vec<_> =
                members.flat_map(|it| [Some(it.index), it.relocations_index]).flatten().collect();
            (SymbolIndex(symbols.by_name[name]), writer.reserve_comdat(indices.len()), indices)
        })
        .collect();
    writer.reserve_null_symbol_index();
    let entries: Vec<_> = (symbols.entries.iter())
        .map(|entry| {
            let (section, st_shndx) = match entry.place {
                Place::Undefined => (None, elf::SHN_UNDEF),
                Place::Absolute => (None, elf::SHN_ABS),
                Place::Common => (None, elf::SHN_COMMON),
                Place::In(id) => (Some(index_of(id)), 0),
            };
            writer.reserve_symbol_index(section);
            Sym {
                name: entry.name.map(|name| writer.add_string(name.as_bytes())),
                section,
                st_info: entry.binding << 4 | entry.kind,
                st_other: 0,
                st_shndx,
                st_value: entry.value.into(),
                st_size: entry.size.into(),
            }
        })
        .collect();
    let symbol_table = writer.reserve_symtab_section_index();
    if writer.symtab_shndx_needed() {
        writer.reserve_symtab_shndx_section_index();
    }
    writer.reserve_strtab_section_index();
    writer.reserve_shstrtab_section_index();
    writer.reserve_symtab();
    writer.reserve_symtab_shndx();
    writer.reserve_strtab();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let header = FileHeader {
        os_abi: elf::ELFOSABI_STANDALONE,
        abi_version: 0,
        e_type: elf::ET_REL,
        e_machine: MACHINE,
        e_entry: 0,
        e_flags: arch_flags(arch).into(),
    };
    writer.write_file_header(&header).map_err(|error| problem!("{error}"))?;
    for part in &parts {
        writer.write_align(4);
        writer.write(if part.is_stored() { &part.section.bytes } else { &[] });
        writer.write_align_relocation();
        part.relocations.iter().for_each(|relocation| writer.write_relocation(true, relocation));
    }
    for (_, _, members) in &groups {
        writer.write_comdat_header();
        members.iter().for_each(|&member| writer.write_comdat_entry(member));
    }
    writer.write_null_symbol();
    entries.iter().for_each(|entry| writer.write_symbol(entry));
    writer.write_symtab_shndx();
    writer.write_strtab();
    writer.write_shstrtab();

    writer.write_null_section_header();
    for (&(signature, offset, ref members), name) in
        groups.iter().zip(group_name.into_iter().cycle())
    {
        writer.write_comdat_section_header(name, symbol_table, signature, offset, members.len());
    }
    for (part, (name, relocations_name)) in parts.iter().zip(names) {
        let header = SectionHeader {
            name: Some(name),
            sh_type: if part.is_stored() { elf::SHT_PROGBITS } else { elf::SHT_NOBITS },
            sh_flags: part.flags().into(),
            sh_addr: 0,
            sh_offset: part.offset as u64,
            sh_size: part.section.size().into(),
            sh_link: part.section.describes.map_or(0, |id| index_of(id).0),
            sh_info: 0,
            sh_addralign: part.section.alignment.into(),
            sh_entsize: 0,
        };
        writer.write_section_header(&header);
        if relocations_name.is_some() {
            let entry_size = size_of::<elf::Rela32<Endianness>>() as u64;
            writer.write_section_header(&SectionHeader {
                name: relocations_name,
                sh_type: elf::SHT_RELA,
                sh_flags: (elf::SHF_INFO_LINK | part.flags() & elf::SHF_GROUP).into(),
                sh_offset: part.relocations_offset as u64,
                sh_size: part.relocations.len() as u64 * entry_size,
                sh_link: symbol_table.0,
                sh_info: part.index.0,
                sh_addralign: 4,
                sh_entsize: entry_size,
                ..header
            });
        }
    }
    let locals = symbols.entries.iter().filter(|entry| entry.binding == elf::STB_LOCAL);
    writer.write_symtab_section_header(1 + locals.count() as u32);
    writer.write_symtab_shndx_section_header();
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(file)
}
