//! Reading vertex classes from C++ source.

pub(super) mod compiled;
#[cfg(test)]
mod tests;

use super::{VertexClass, builtin};
use crate::{Error, Result};
use ipujit_frontend::{Assembler, Source, files_in};
use ipujit_vertex::Declarations;
use std::io;
use std::path::{Path, PathBuf};

/// C++ source that declares vertex classes: one file, or several that are collected into one.
///
/// ```
/// use ipujit::{Assembler, ClassFile, ElementType};
///
/// let source = "
///     template <typename T> class Scale : public MultiVertex {
///     public:
///       InOut<Vector<T, SPAN, 8>> data;
///       const float factor;
///     };";
/// let file = ClassFile::parse("scale.cpp", source, &Assembler::new())?;
/// let class = file.class_for("__runCodelet_Scale___half")?;
/// assert_eq!(class.field("data")?.element, ElementType::F16);
/// assert_eq!(class.field("factor")?.offset, 8);
/// # Ok::<(), ipujit::Error>(())
/// ```
pub struct ClassFile(Vec<Declarations>);

impl ClassFile {
    /// Reads a file, or every `.cpp`, `.cc` and `.cxx` file in a folder and below it, with an
    /// assembler's architecture, macros and include folders. Includes that cannot be found are skipped.
    pub fn read(path: impl AsRef<Path>, options: &Assembler) -> Result<ClassFile> {
        let read = |path: PathBuf| {
            ClassFile::of(&path.display().to_string(), &Source::Path(path), options)
        };
        ClassFile::sources(path)?.into_iter().map(read).collect()
    }

    /// The files that [`ClassFile::read`] reads for a path, in order.
    pub fn sources(path: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let path = path.as_ref();
        if !path.is_dir() {
            return Ok(vec![path.to_owned()]);
        }
        let sources = files_in(path, &["cpp", "cc", "cxx"])
            .map_err(|(path, source)| Error::File { path, source })?;
        if sources.is_empty() {
            return Err(Error::file(path)(io::Error::other("it holds no .cpp, .cc or .cxx file")));
        }
        Ok(sources)
    }

    /// Reads source that is held in memory. `name` appears in messages.
    pub fn parse(name: impl AsRef<Path>, source: &str, options: &Assembler) -> Result<ClassFile> {
        let name = name.as_ref().display().to_string();
        ClassFile::of(&name, &Source::Text { name: name.clone(), source: source.into() }, options)
    }

    fn of(name: &str, source: &Source, options: &Assembler) -> Result<ClassFile> {
        Ok(ClassFile(vec![Declarations::read(name, source, options).map_err(Error::of_vertex)?]))
    }

    /// The files that were read for it, with those that they include.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.iter().flat_map(Declarations::files)
    }

    /// Whether it declares the class that a symbol names.
    pub fn declares(&self, symbol: &str) -> bool {
        self.0.iter().any(|file| file.declares(symbol))
    }

    /// The class of an entry point, with the template arguments that its symbol gives. A symbol
    /// that does not start with `__runCodelet_` names no class, and gets the only one that there is.
    /// Files that declare one class must agree on it.
    pub fn class_for(&self, symbol: &str) -> Result<VertexClass> {
        let class = Declarations::class_among(&self.0, symbol).map_err(Error::of_vertex)?;
        Ok(builtin::recognise(VertexClass::new(class)))
    }
}

/// The classes of several files. Each file is read by itself, as a compiler reads it.
impl FromIterator<ClassFile> for ClassFile {
    fn from_iter<I: IntoIterator<Item = ClassFile>>(files: I) -> ClassFile {
        ClassFile(files.into_iter().flat_map(|file| file.0).collect())
    }
}
