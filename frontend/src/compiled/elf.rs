//! Reads a relocatable ELF file, or a linked image.
//!
//! Sections and symbols keep their indices, so the object has a placeholder for each that is of no
//! use on a tile.

use super::lines::is_needed;
use super::{MACHINE, Reader, arch_flags, damaged};
use crate::object::{
    Binding, Contents, Definition, Object, Section, SectionId, Symbol, SymbolId, Value,
};
use crate::problem::{Result, bail};
use crate::relocation::{Kind, Relocation};
use crate::source_map::Origin;
use ipujit_isa::memory_map::{BANK, BASE, END, INSTRUCTION};
use ipujit_isa::{Arch, Role};
use object::LittleEndian as LE;
use object::elf;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable, Sym};
use std::sync::Arc;

type Header = elf::FileHeader32<LE>;

struct Elf<'a> {
    bytes: &'a [u8],
    sections: SectionTable<'a, Header>,
    is_image: bool,
    /// Where everything is said to be, until it is disassembled.
    origin: Origin,
}

fn check_machine(bytes: &[u8]) -> Result<()> {
    if !bytes.starts_with(&elf::ELFMAG) {
        bail!("it is not an ELF file");
    }
    // This much is laid out alike for every machine.
    let Some(&[_, _, _, _, _, order, .., first, second]) = bytes.first_chunk::<20>() else {
        return Err(damaged("it ends within its header"));
    };
    let read = if order == elf::ELFDATA2MSB { u16::from_be_bytes } else { u16::from_le_bytes };
    let machine = match read([first, second]) {
        MACHINE => return Ok(()),
        elf::EM_386 | elf::EM_X86_64 => "x86".into(),
        elf::EM_ARM | elf::EM_AARCH64 => "Arm".into(),
        number => format!("machine {number}"),
    };
    bail!("its code is for {machine}, and not for an IPU")
}

fn check_arch(flags: u8, arch: Arch) -> Result<()> {
    let made_for = [Arch::Ipu2, Arch::Ipu21].into_iter().find(|&it| arch_flags(it) == flags);
    match (flags, made_for) {
        // Older compilers do not say.
        (0, _) => Ok(()),
        (1, _) => bail!("its code is for Mk1 (ipu1), and ipujit runs only ipu2 and ipu21"),
        (_, None) => bail!("its code is for an unknown IPU, with the flags {flags:#x}"),
        (_, Some(other)) if other != arch => bail!("its code needs --arch {other}"),
        _ => Ok(()),
    }
}

fn alignment(given: u32) -> Result<u32> {
    if given > BANK || !given.max(1).is_power_of_two() {
        bail!("an alignment must be a power of two up to {BANK} bytes, not {given}");
    }
    Ok(given.max(1))
}

/// Fixes a section of an image at its address.
fn pin(section: &mut Section, address: u32) -> Result<()> {
    let (name, end) = (&section.name, u64::from(address) + u64::from(section.size()));
    if address < BASE || end > END.into() {
        bail!(
            "`{name}` is linked at {address:#x} to {end:#x}, and the memory of a Mk2 tile is at \
             {BASE:#x} to {END:#x}"
        );
    }
    if section.contents == Contents::Code && !address.is_multiple_of(INSTRUCTION) {
        bail!("the code of `{name}` is linked at {address:#x}, which is not a multiple of 4");
    }
    section.address = Some(address);
    Ok(())
}

impl Reader<'_, '_> {
    pub(super) fn elf(&mut self, bytes: &[u8], origin: Origin) -> Result<Object> {
        check_machine(bytes)?;
        let header = Header::parse(bytes)?;
        header.endian()?;
        check_arch(header.e_flags(LE) as u8, self.arch)?;
        let is_image = match header.e_type(LE) {
            elf::ET_REL => false,
            elf::ET_EXEC => true,
            other => bail!("it is of ELF type {other}, and neither an object nor a linked image"),
        };
        let file = Elf { bytes, sections: header.sections(LE, bytes)?, is_image, origin };
        let mut object = Object::default();
        self.sections(&file, &mut object)?;
        if is_image && file.sections.is_empty() {
            self.segments(header.program_headers(LE, bytes)?, bytes, &mut object)?;
        }
        self.symbols(&file, &mut object)?;
        if is_image {
            name_the_start(&mut object, header.e_entry(LE), origin);
            return Ok(object);
        }
        for section in file.sections.iter() {
            self.group(&file, section, &mut object)?;
            self.relocations(&file, section, &mut object)?;
        }
        Ok(object)
    }

    /// `bytes`, and zeros after them up to `size`.
    fn filled(&mut self, bytes: &[u8], size: u32) -> Result<Vec<u8>> {
        self.budget.emit(bytes.len().max(size as usize))?;
        let mut all = bytes.to_vec();
        all.resize(size as usize, 0);
        Ok(all)
    }

    fn sections(&mut self, file: &Elf<'_>, object: &mut Object) -> Result<()> {
        self.count(file.sections.len())?;
        for header in file.sections.iter() {
            let has = |flag| header.sh_flags(LE) & flag != 0;
            let size = header.sh_size(LE);
            let contents = match has(elf::SHF_EXECINSTR) {
                _ if !has(elf::SHF_ALLOC) || file.is_image && size == 0 => Contents::Unloaded,
                true => Contents::Code,
                false => Contents::Data,
            };
            let name = self.text(file.sections.section_name(LE, header)?)?;
            let mut section = Section::new(name, contents);
            if contents != Contents::Unloaded {
                section.bytes = self.filled(header.data(LE, file.bytes)?, size)?;
                if file.is_image {
                    pin(&mut section, header.sh_addr(LE))?;
                } else {
                    let least = if contents == Contents::Code { INSTRUCTION } else { 1 };
                    section.alignment = alignment(header.sh_addralign(LE))?.max(least);
                }
            } else if is_needed(&section.name) && !has(elf::SHF_COMPRESSED) {
                let bytes = header.data(LE, file.bytes)?;
                self.budget.expand(bytes.len())?;
                section.bytes = bytes.to_vec();
            }
            object.sections.push(section);
        }
        Ok(())
    }

    /// Makes a section of each segment, for an image that has been stripped of its own.
    fn segments(
        &mut self,
        headers: &[elf::ProgramHeader32<LE>],
        bytes: &[u8],
        object: &mut Object,
    ) -> Result<()> {
        self.count(headers.len())?;
        for (number, header) in headers.iter().enumerate() {
            if header.p_type(LE) != elf::PT_LOAD || header.p_memsz(LE) == 0 {
                continue;
            }
            let is_code = header.p_flags(LE) & elf::PF_X != 0;
            let contents = if is_code { Contents::Code } else { Contents::Data };
            let mut section = Section::new(format!("segment{number}").into(), contents);
            let stored = header.data(LE, bytes).map_err(|()| damaged("a segment is cut short"))?;
            section.bytes = self.filled(stored, header.p_memsz(LE))?;
            pin(&mut section, header.p_vaddr(LE))?;
            object.sections.push(section);
        }
        Ok(())
    }

    fn symbols(&mut self, file: &Elf<'_>, object: &mut Object) -> Result<()> {
        let table = file.sections.symbols(LE, file.bytes, elf::SHT_SYMTAB)?;
        self.count(table.len())?;
        for (index, entry) in table.enumerate() {
            let name = self.text(table.symbol_name(LE, entry)?)?;
            let is_named =
                !name.is_empty() && ![elf::STT_SECTION, elf::STT_FILE].contains(&entry.st_type());
            let mut symbol = Symbol::new(is_named.then_some(name), file.origin);
            symbol.binding = match entry.st_bind() {
                _ if !is_named => Binding::Local,
                elf::STB_LOCAL => Binding::Local,
                elf::STB_WEAK => Binding::Weak,
                _ => Binding::Global,
            };
            symbol.size = entry.st_size(LE);
            let value = entry.st_value(LE);
            let absolute = Definition::Equate(Value::Number(value.into()));
            symbol.definition = if let Some(section) = table.symbol_section(LE, entry, index)? {
                let header = file.sections.section(section)?;
                let start = if file.is_image { header.sh_addr(LE) } else { 0 };
                let (id, offset) = (SectionId(section.0 as u32), value.wrapping_sub(start));
                // A linker puts the symbols that it makes in whichever section is near.
                let is_within = offset <= object[id].size() && object[id].address.is_some();
                Some(if is_within || !file.is_image { label(id, offset) } else { absolute })
            } else if entry.is_common(LE) {
                let mut section = Section::new(".bss".into(), Contents::Data);
                section.bytes = self.filled(&[], entry.st_size(LE))?;
                section.alignment = alignment(value)?;
                symbol.binding = Binding::Common(section.bytes.len());
                object.sections.push(section);
                Some(label(SectionId(object.sections.len() as u32 - 1), 0))
            } else {
                // A relocation that names no symbol names the first, which stands for zero.
                (entry.is_absolute(LE) || index.0 == 0).then_some(absolute)
            };
            object.symbols.push(symbol);
        }
        Ok(())
    }

    fn group(
        &mut self,
        file: &Elf<'_>,
        header: &elf::SectionHeader32<LE>,
        object: &mut Object,
    ) -> Result<()> {
        let Some((elf::GRP_COMDAT, members)) = header.group(LE, file.bytes)? else { return Ok(()) };
        self.count(members.len())?;
        let signature: Arc<str> = match object.symbols.get(header.sh_info(LE) as usize) {
            Some(Symbol { name: Some(name), .. }) => name.clone(),
            Some(&Symbol { definition: Some(Definition::Label { section, .. }), .. }) => {
                object[section].name.clone()
            }
            _ => return Err(damaged("a group of sections has no name")),
        };
        for member in members {
            self.budget.expand(signature.len())?;
            let section = object.sections.get_mut(member.get(LE) as usize);
            let section = section.ok_or_else(|| damaged("a group's section is missing"))?;
            section.group = Some(signature.clone());
        }
        Ok(())
    }

    fn relocations(
        &mut self,
        file: &Elf<'_>,
        header: &elf::SectionHeader32<LE>,
        object: &mut Object,
    ) -> Result<()> {
        if header.sh_type(LE) == elf::SHT_REL {
            bail!("its relocations have no addends, as an IPU's must");
        }
        let Some((entries, _)) = header.rela(LE, file.bytes)? else { return Ok(()) };
        let section = object.sections.get_mut(header.sh_info(LE) as usize);
        let section = section.ok_or_else(|| damaged("relocations are for a missing section"))?;
        let is_loaded = section.contents != Contents::Unloaded;
        if !is_loaded && section.bytes.is_empty() {
            return Ok(());
        }
        self.count(entries.len())?;
        for entry in entries {
            let (offset, number, id) = (entry.r_offset.get(LE), entry.r_type(LE), entry.r_sym(LE));
            let name = &section.name;
            let kind = match Kind::numbered(number) {
                Some(kind) => kind,
                None if number == 0 || !is_loaded => continue,
                None => bail!("`{name}` has a relocation of the unknown type {number}"),
            };
            if offset as usize + kind.size() > section.bytes.len() {
                return Err(damaged(format_args!("a relocation lies outside `{name}`")));
            }
            let symbol = object.symbols.get_mut(id as usize);
            let symbol = symbol.ok_or_else(|| damaged("a relocation's symbol is missing"))?;
            symbol.used |= is_loaded;
            // The linker looks the name up for each.
            self.budget.expand(symbol.name.as_deref().map_or(0, str::len))?;
            let value = Value::Offset(SymbolId(id), entry.r_addend.get(LE).into());
            section.relocations.push(Relocation { offset, kind, value, origin: file.origin });
        }
        Ok(())
    }
}

fn label(section: SectionId, offset: u32) -> Definition {
    Definition::Label { section, offset, role: Role::Worker }
}

/// Calls an image's entry point `_start`, unless that name is taken.
fn name_the_start(object: &mut Object, address: u32, origin: Origin) {
    const START: &str = "_start";
    let holder = (0..).map(SectionId).zip(&object.sections).find_map(|(id, section)| {
        let offset = address.checked_sub(section.address?)?;
        (offset < section.size() && section.contents == Contents::Code).then(|| label(id, offset))
    });
    if holder.is_some() && object.symbols.iter().all(|it| it.name.as_deref() != Some(START)) {
        let symbol = Symbol::new(Some(START.into()), origin);
        object.symbols.push(Symbol { binding: Binding::Weak, definition: holder, ..symbol });
    }
}
