//! Reads a graph program: one Cap'n Proto message, packed or plain, whose schema is not public.
//!
//! ```text
//! root    pointer 0: the targets
//! target  pointer 0: its name; the last but one: its classes; the last: its ELF objects
//! ```
//!
//! A target has three pointers in older SDKs, and four in newer ones.

use super::{Reader, damaged};
use crate::limits::UNPACKED_BYTES;
use crate::problem::{Result, bail, problem};
use capnp::message::{self, ReaderOptions};
use capnp::serialize::OwnedSegments;
use capnp::traits::FromPointerReader;
use capnp::{data_list, raw, serialize, serialize_packed, struct_list, text};

/// With no schema of our own, any generated type serves to reach a struct's raw sections.
use capnp::schema_capnp::annotation as any_struct;

const WORD: usize = 8;
/// Two packed bytes stand for at most 256 words.
const MOST_WORDS_PER_BYTE: usize = 128;

/// A struct of the message.
#[derive(Clone, Copy)]
pub struct Record<'a>(any_struct::Reader<'a>);

impl<'a> Record<'a> {
    pub fn data(self) -> &'a [u8] {
        raw::get_struct_data_section(self.0)
    }

    /// The bytes at an offset of its data. Those that it lacks are zero.
    fn bytes<const N: usize>(self, offset: usize) -> [u8; N] {
        self.data().get(offset..).and_then(<[u8]>::first_chunk).map_or([0; N], |bytes| *bytes)
    }

    pub fn u16(self, offset: usize) -> u16 {
        u16::from_le_bytes(self.bytes(offset))
    }

    pub fn u32(self, offset: usize) -> u32 {
        u32::from_le_bytes(self.bytes(offset))
    }

    pub fn pointers(self) -> u32 {
        raw::get_struct_pointer_section(self.0).len()
    }

    pub fn get<T: FromPointerReader<'a>>(self, index: u32) -> Result<T> {
        let pointer = raw::get_struct_pointer_section(self.0).try_get(index);
        Ok(pointer.ok_or_else(|| damaged("a record is cut short"))?.get_as()?)
    }

    pub fn text(self, index: u32) -> Result<&'a [u8]> {
        self.get(index).map(text::Reader::as_bytes)
    }

    pub fn record(self, index: u32) -> Result<Record<'a>> {
        self.get(index).map(Record)
    }

    pub fn records(self, index: u32) -> Result<impl ExactSizeIterator<Item = Record<'a>>> {
        Ok(self.get::<struct_list::Reader<'a, any_struct::Owned>>(index)?.iter().map(Record))
    }
}

fn message(bytes: &[u8]) -> Result<message::Reader<OwnedSegments>> {
    // The limit bounds both what is allocated and what is walked.
    let within = |words| *ReaderOptions::new().traversal_limit_in_words(Some(words));
    let mut rest = bytes;
    let plain = serialize::read_message(&mut rest, within(2 * bytes.len() / WORD));
    if let Some(message) = plain.ok().filter(|_| rest.is_empty()) {
        return Ok(message);
    }
    let words = (bytes.len() * MOST_WORDS_PER_BYTE).min(UNPACKED_BYTES / WORD);
    serialize_packed::read_message(bytes, within(words)).map_err(|_| {
        let limit = UNPACKED_BYTES >> 20;
        problem!("it is damaged, is not a .gp file, or unpacks to more than {limit} MiB")
    })
}

fn targets(
    message: &message::Reader<OwnedSegments>,
) -> Result<impl ExactSizeIterator<Item = Record<'_>>> {
    Record(message.get_root()?).records(0)
}

/// Whether it starts as a graph program does.
pub fn has_targets(bytes: &[u8]) -> bool {
    let is_target = |name: &[u8]| name.starts_with(b"ipu") || name == b"cpu";
    message(bytes).is_ok_and(|message| {
        let first = targets(&message).ok().and_then(|mut targets| targets.next());
        first.is_some_and(|target| target.text(0).is_ok_and(is_target))
    })
}

impl Reader<'_, '_> {
    pub(super) fn graph_program(&mut self, bytes: &[u8]) -> Result<()> {
        let message = message(bytes)?;
        let target = self.target(targets(&message)?)?;
        let pointers = target.pointers();
        if !(3..=4).contains(&pointers) {
            bail!("its layout is not that of any SDK that ipujit knows");
        }
        self.classes(target.record(pointers - 2)?, pointers == 3)?;
        let objects: data_list::Reader<'_> = target.get(pointers - 1)?;
        let outer = self.name.clone();
        for (object, number) in objects.iter().zip(1..) {
            if objects.len() > 1 {
                self.name = format!("{outer}({number})");
            }
            self.object(object?)?;
        }
        Ok(())
    }

    fn target<'a>(&mut self, all: impl ExactSizeIterator<Item = Record<'a>>) -> Result<Record<'a>> {
        self.count(all.len())?;
        let (wanted, mut others) = (self.arch.to_string(), Vec::new());
        for target in all {
            let name = self.text(target.text(0)?)?;
            if *name == wanted {
                return Ok(target);
            }
            others.push(name);
        }
        let help = match others.iter().find(|name| name.parse::<ipujit_isa::Arch>().is_ok()) {
            Some(arch) => format!("pass --arch {arch}"),
            None => format!("compile it with `popc --target {wanted}`"),
        };
        let others = if others.is_empty() { "no target".into() } else { others.join(", ") };
        Err(problem!("it has no code for {wanted}, and is compiled for {others}").help(help))
    }
}
