//! Vertex classes in a form that pickles: the lines of each file after the preprocessor.

use ipujit::program::Source;
use ipujit::{Assembler, ClassFile, Entry, Error, Result};
use pyo3::prelude::*;

/// A file's name, and the text, file and number of each of its lines.
pub type Unit = (String, Vec<(String, String, u32)>);

/// The first format of pickles has one file, and not a list.
#[derive(FromPyObject, IntoPyObject)]
pub enum Units {
    One(Unit),
    Several(Vec<Unit>),
}

/// Reads files, folders and texts.
pub fn preprocess(sources: Vec<Source>, options: &Assembler) -> Result<Vec<Unit>> {
    let mut named = Vec::new();
    for source in sources {
        match &source {
            Source::Path(path) => {
                let files = ClassFile::sources(path)?.into_iter();
                named.extend(files.map(|file| (file.display().to_string(), Source::Path(file))));
            }
            Source::Text { name, .. } | Source::Bytes { name, .. } => {
                named.push((name.clone(), source))
            }
        }
    }
    let unit = |(name, source)| {
        let preprocessed = options.preprocess_cpp(&source)?;
        let lines = preprocessed.lines().map(|(text, at)| (text.into(), at.file.into(), at.line));
        Ok((name, lines.collect()))
    };
    named.into_iter().map(unit).collect()
}

pub struct Classes {
    units: Vec<Unit>,
    files: ClassFile,
}

impl Classes {
    pub fn new(units: Units) -> Result<Classes> {
        let units = match units {
            Units::One(unit) => vec![unit],
            Units::Several(units) => units,
        };
        let parse = |(name, lines): &Unit| {
            let text: Vec<&str> = lines.iter().map(|(text, ..)| &**text).collect();
            ClassFile::parse(name, &text.join("\n"), &Assembler::new())
        };
        let files = units.iter().map(parse).collect::<Result<_>>();
        Ok(Classes { files: files.map_err(|error| at_source(error, &units))?, units })
    }

    pub fn describe(&self, entry: Entry) -> Result<Entry> {
        entry.described_by(Some(&self.files)).map_err(|error| at_source(error, &self.units))
    }
}

/// Moves an error from a preprocessed line to the line that it came from.
fn at_source(mut error: Error, units: &[Unit]) -> Error {
    if let Error::Class { file, line, .. } = &mut error
        && let Some((_, lines)) = units.iter().find(|(name, _)| name == file)
        && let Some((_, source, number)) = lines.get((*line as usize).wrapping_sub(1))
    {
        (*file, *line) = (source.clone(), *number);
    }
    error
}
