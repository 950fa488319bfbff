//! Reading vertex classes from C++ source.

#[cfg(test)]
mod tests;

use super::{VertexClass, builtin};
use crate::{Error, Result};
use ipujit_frontend::{Assembler, Source};
use std::path::Path;

/// C++ source that declares vertex classes.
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
pub struct ClassFile(ipujit_vertex::ClassFile);

impl ClassFile {
    /// Reads a file with an assembler's architecture, macros and include folders. Includes that
    /// cannot be found are skipped.
    pub fn read(path: impl AsRef<Path>, options: &Assembler) -> Result<ClassFile> {
        let path = path.as_ref();
        ClassFile::of(&path.display().to_string(), &Source::Path(path.into()), options)
    }

    /// The same, for source that is held in memory. `name` appears in messages.
    pub fn parse(name: impl AsRef<Path>, source: &str, options: &Assembler) -> Result<ClassFile> {
        let name = name.as_ref().display().to_string();
        ClassFile::of(&name, &Source::Text { name: name.clone(), source: source.into() }, options)
    }

    /// The preprocessed lines of a source, each with its file and number. From these,
    /// [`ClassFile::from_lines`] reads the same classes without any file.
    pub fn portable(source: &Source, options: &Assembler) -> Result<Vec<(String, String, u32)>> {
        let preprocessed = options.preprocess_cpp(source)?;
        Ok(preprocessed
            .lines()
            .map(|(text, from)| (text.into(), from.file.into(), from.line))
            .collect())
    }

    /// Reads what [`ClassFile::portable`] gave. `name` appears in messages.
    pub fn from_lines(name: &str, lines: &[(String, String, u32)]) -> Result<ClassFile> {
        let lines = lines.iter().map(|(text, file, line)| (text.as_str(), file.as_str(), *line));
        ipujit_vertex::ClassFile::from_lines(name, lines).map(ClassFile).map_err(Error::of_vertex)
    }

    fn of(name: &str, source: &Source, options: &Assembler) -> Result<ClassFile> {
        ipujit_vertex::ClassFile::read(name, source, options)
            .map(ClassFile)
            .map_err(Error::of_vertex)
    }

    /// Whether it declares the class that a symbol names.
    pub fn declares(&self, symbol: &str) -> bool {
        self.0.declares(symbol)
    }

    /// The class of an entry point, with the template arguments that its symbol gives. A symbol
    /// that does not start with `__runCodelet_` names no class, and gets the file's only one.
    pub fn class_for(&self, symbol: &str) -> Result<VertexClass> {
        let class = self.0.class_for(symbol).map_err(Error::of_vertex)?;
        Ok(builtin::recognise(VertexClass::new(class)))
    }
}
