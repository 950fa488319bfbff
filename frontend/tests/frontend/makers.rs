//! Makes the kinds of file that only other tools write: archives, images, DWARF and .gp files.

use capnp::{Word, message, serialize, serialize_packed};
use gimli::write::{
    Address, DebugLine, EndianVec, LineProgram, LineString, LineStringTable, StringTable,
};
use ipujit_frontend::Assembler;
use object::elf::{self, FileHeader32, SectionHeader32, Sym32};
use object::write::elf::{FileHeader, ProgramHeader, Writer};
use object::write::{Object, Relocation, StandardSection, Symbol, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, LittleEndian as LE, pod};
use object::{RelocationFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope};

const IPU: u16 = 248;

pub fn object(source: &str) -> Vec<u8> {
    Assembler::new().text("a.S", source).object_files().unwrap().remove(0).bytes
}

pub fn header(file: &mut [u8]) -> &mut FileHeader32<LE> {
    pod::from_bytes_mut(file).unwrap().0
}

pub fn section_headers(file: &mut [u8]) -> &mut [SectionHeader32<LE>] {
    let (offset, count) = (header(file).e_shoff.get(LE), header(file).e_shnum.get(LE));
    pod::slice_from_bytes_mut(&mut file[offset as usize..], count.into()).unwrap().0
}

/// The bytes of the first section of a type.
pub fn section_of_type(file: &mut [u8], kind: u32) -> &mut [u8] {
    let found = *section_headers(file).iter().find(|it| it.sh_type.get(LE) == kind).unwrap();
    &mut file[found.sh_offset.get(LE) as usize..][..found.sh_size.get(LE) as usize]
}

pub fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut file = b"!<arch>\n".to_vec();
    for (name, bytes) in members {
        let name = format!("{name}/");
        file.extend(
            format!("{name:16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", 0, 0, 0, 644, bytes.len()).bytes(),
        );
        file.extend(*bytes);
        file.resize(file.len().next_multiple_of(2), b'\n');
    }
    file
}

/// An image of a source that needs no relocation, with its sections at these addresses.
pub fn image(source: &str, addresses: &[u32]) -> Vec<u8> {
    let mut file = object(source);
    header(&mut file).e_type.set(LE, elf::ET_EXEC);
    header(&mut file).e_entry.set(LE, addresses[0]);
    for (section, &address) in section_headers(&mut file)[1..].iter_mut().zip(addresses) {
        section.sh_addr.set(LE, address);
    }
    let symbols = section_of_type(&mut file, elf::SHT_SYMTAB);
    for symbol in pod::slice_from_all_bytes_mut::<Sym32<LE>>(symbols).unwrap() {
        if let Some(start) = addresses.get(usize::from(symbol.st_shndx.get(LE)).wrapping_sub(1)) {
            symbol.st_value.set(LE, start + symbol.st_value.get(LE));
        }
    }
    file
}

/// An image with no sections and no symbols, and one segment of code that ends in 16 zeros.
pub fn stripped_image(address: u64, code: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, false, &mut file);
    writer.reserve_file_header();
    writer.reserve_program_headers(1);
    let (p_offset, p_filesz) = (writer.reserve(code.len(), 4) as u64, code.len() as u64);
    let (e_type, e_machine, e_entry) = (elf::ET_EXEC, IPU, address);
    let header = FileHeader { os_abi: 255, abi_version: 0, e_type, e_machine, e_entry, e_flags: 2 };
    writer.write_file_header(&header).unwrap();
    writer.write_program_header(&ProgramHeader {
        p_type: elf::PT_LOAD,
        p_flags: elf::PF_R | elf::PF_X,
        p_offset,
        p_vaddr: address,
        p_paddr: address,
        p_filesz,
        p_memsz: p_filesz + 16,
        p_align: 4,
    });
    writer.write(code);
    file
}

/// An object from another writer, with `code` as the function `f`, and DWARF that gives its words
/// these lines of `source`.
pub fn with_lines(code: &[u8], version: u16, source: &str, lines: &[u64]) -> Vec<u8> {
    // This is the nearest machine: 32 bits, with addends in its relocations.
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64_X32, Endianness::Little);
    let text = object.section_id(StandardSection::Text);
    object.append_section_data(text, code, 4);
    let symbol = object.add_symbol(Symbol {
        name: "f".into(),
        value: 0,
        size: 0,
        kind: SymbolKind::Text,
        scope: SymbolScope::Dynamic,
        weak: false,
        section: SymbolSection::Section(text),
        flags: SymbolFlags::None,
    });

    const PLACEHOLDER: u32 = 0x1234_5678;
    let encoding = gimli::Encoding { address_size: 4, format: gimli::Format::Dwarf32, version };
    let (mut strings, mut others) = (LineStringTable::default(), StringTable::default());
    let [folder, name] = ["/nowhere", source].map(|it| LineString::new(it, encoding, &mut strings));
    let mut program =
        LineProgram::new(encoding, Default::default(), folder, None, name.clone(), None);
    let file = program.add_file(name, program.default_directory(), None);
    program.begin_sequence(Some(Address::Constant(PLACEHOLDER.into())));
    for (&line, offset) in lines.iter().zip((0..).step_by(4)) {
        let row = program.row();
        (row.file, row.line, row.address_offset) = (file, line, offset);
        program.generate_row();
    }
    program.end_sequence(4 * lines.len() as u64);
    let mut table = DebugLine(EndianVec::new(gimli::LittleEndian));
    program.write(&mut table, encoding, &mut strings, &mut others).unwrap();
    let mut names = gimli::write::DebugLineStr(EndianVec::new(gimli::LittleEndian));
    strings.write(&mut names).unwrap();

    let [table_id, _] = [(".debug_line", table.slice()), (".debug_line_str", names.slice())].map(
        |(name, bytes)| {
            let id = object.add_section(Vec::new(), name.into(), SectionKind::Debug);
            object.append_section_data(id, bytes, 1);
            id
        },
    );
    let offset =
        table.slice().windows(4).position(|it| it == PLACEHOLDER.to_le_bytes()).unwrap() as u64;
    let flags = RelocationFlags::Elf { r_type: 4 };
    object.add_relocation(table_id, Relocation { offset, symbol, addend: 0, flags }).unwrap();
    let mut file = object.write().unwrap();
    header(&mut file).e_machine.set(LE, IPU);
    file
}

/// A part of a Cap'n Proto message.
#[derive(Clone)]
enum Node {
    Struct(Vec<u64>, Vec<Node>),
    /// Of structs that have one shape.
    Structs(Vec<Node>),
    Pointers(Vec<Node>),
    Bytes(Vec<u8>),
}

fn text(text: &str) -> Node {
    Node::Bytes([text.as_bytes(), b"\0"].concat())
}

impl Node {
    /// The upper half of a pointer to a struct.
    fn shape(&self) -> u64 {
        let Node::Struct(data, pointers) = self else { unreachable!() };
        data.len() as u64 | (pointers.len() as u64) << 16
    }

    /// Appends a struct's own words, and gives the place of each of its pointers.
    fn lay<'a>(&'a self, words: &mut Vec<u64>) -> Vec<(usize, &'a Node)> {
        let Node::Struct(data, pointers) = self else { unreachable!() };
        words.extend(data);
        let first = words.len();
        words.resize(first + pointers.len(), 0);
        (first..).zip(pointers).collect()
    }

    /// Appends it, and writes the pointer to it at `at`.
    fn write(&self, at: usize, words: &mut Vec<u64>) {
        let start = words.len();
        let list = |size: u64, count: usize| 1 | size << 32 | (count as u64) << 35;
        let (pointer, children) = match self {
            Node::Struct(..) => (self.shape() << 32, self.lay(words)),
            Node::Structs(items) => {
                words.push((items.len() as u64) << 2 | items.first().map_or(0, Node::shape) << 32);
                let children = items.iter().flat_map(|item| item.lay(words)).collect();
                (list(7, words.len() - start - 1), children)
            }
            Node::Pointers(items) => {
                words.resize(start + items.len(), 0);
                (list(6, items.len()), (start..).zip(items).collect())
            }
            Node::Bytes(bytes) => {
                let word = |chunk: &[u8]| {
                    chunk.iter().rev().fold(0, |word, &it| word << 8 | u64::from(it))
                };
                words.extend(bytes.chunks(8).map(word));
                (list(2, bytes.len()), Vec::new())
            }
        };
        words[at] = pointer | ((start - at - 1) as u64) << 2;
        children.into_iter().for_each(|(at, child)| child.write(at, words));
    }
}

/// The type of a field, by the numbers that the file has.
#[derive(Clone)]
pub enum Type {
    Scalar(u16),
    Edge(u16, Box<Type>),
    /// With its layout and its alignment.
    Vector(u16, u32, Box<Type>),
}

impl Type {
    pub fn within(self, kind: u16) -> Type {
        Type::Edge(kind, self.into())
    }

    pub fn vector(self, layout: u16, alignment: u32) -> Type {
        Type::Vector(layout, alignment, self.into())
    }

    fn add_to(&self, table: &mut Vec<Node>) -> u64 {
        let (kind, scalar, inner, alignment, layout) = match *self {
            Type::Scalar(number) => (0, number, u32::MAX.into(), u32::MAX, 0),
            Type::Edge(kind, ref inner) => (kind, 0, inner.add_to(table), u32::MAX, 0),
            Type::Vector(layout, alignment, ref inner) => {
                (2, 0, inner.add_to(table), alignment, layout)
            }
        };
        let first = u64::from(kind) | u64::from(scalar) << 16 | inner << 32;
        table.push(Node::Struct(
            vec![first, u64::from(alignment) | u64::from(layout) << 48, 0],
            vec![],
        ));
        table.len() as u64 - 1
    }
}

pub struct Class {
    pub name: &'static str,
    pub kind: u64,
    pub size: u64,
    pub fields: Vec<(&'static str, u64, Type)>,
}

fn classes(all: &[Class]) -> Node {
    let [mut fields, mut vertices, mut types, mut names, mut symbols] = [const { Vec::new() }; 5];
    for (Class { name, kind, size, fields: own }, vertex) in all.iter().zip(0..) {
        for (name, offset, of) in own {
            let place = Node::Struct(vec![of.add_to(&mut types) | offset << 32], vec![]);
            fields.push(Node::Struct(vec![vertex | (names.len() as u64) << 32], vec![place]));
            names.push(text(name));
        }
        vertices.push(Node::Struct(
            vec![*kind],
            vec![text(name), Node::Struct(vec![size | 4 << 32], vec![])],
        ));
        symbols.push(Node::Struct(vec![], vec![text(&format!("__runCodelet_{name}"))]));
    }
    let [fields, vertices, types, symbols, constraints] =
        [fields, vertices, types, symbols, vec![]].map(Node::Structs);
    let tables =
        Node::Struct(vec![], vec![fields, vertices, types, Node::Pointers(names), constraints]);
    Node::Struct(vec![], vec![tables, symbols])
}

/// A .gp with an object for each target. That of a newer SDK is packed here, and the other plain.
pub fn graph_program(is_newer: bool, targets: &[(&str, &[u8])], all: &[Class]) -> Vec<u8> {
    let target = |&(name, object): &(&str, &[u8])| {
        let names = vec![text(name); 1 + usize::from(is_newer)];
        let objects = Node::Pointers(vec![Node::Bytes(object.into())]);
        Node::Struct(vec![], [names, vec![classes(all), objects]].concat())
    };
    let mut words = vec![0];
    Node::Struct(vec![], vec![Node::Structs(targets.iter().map(target).collect())])
        .write(0, &mut words);
    let mut aligned = Word::allocate_zeroed_vec(words.len());
    Word::words_to_bytes_mut(&mut aligned).copy_from_slice(pod::bytes_of_slice(&words));
    let segments = [Word::words_to_bytes(&aligned)];
    let segments = message::SegmentArray::new(&segments);
    if !is_newer {
        return serialize::write_message_segments_to_words(&segments);
    }
    let (reader, mut copy) =
        (message::Reader::new(segments, Default::default()), message::Builder::new_default());
    copy.set_root(reader.get_root::<capnp::any_pointer::Reader<'_>>().unwrap()).unwrap();
    let mut file = Vec::new();
    serialize_packed::write_message(&mut file, &copy).unwrap();
    file
}
