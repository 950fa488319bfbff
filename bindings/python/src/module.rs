//! What `ipujit.Program` wraps: a module, and the classes of its vertices.

use crate::classes::{self, Classes, Units};
use crate::errors::{OrRaise, parse};
use ipujit::program::Source;
use ipujit::{Assembler, Entry};
use ipujit_frontend::SavedFile;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use std::ffi::OsString;

/// A file's path, or a name and the contents themselves.
type Named = (OsString, Option<Contents>);

/// What a file held: a `str` if it is UTF-8, and otherwise `bytes`.
#[derive(FromPyObject, IntoPyObject)]
pub enum Contents {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<Vec<u8>> for Contents {
    fn from(bytes: Vec<u8>) -> Contents {
        String::from_utf8(bytes)
            .map_or_else(|error| Contents::Bytes(error.into_bytes()), Contents::Text)
    }
}

impl From<Contents> for Vec<u8> {
    fn from(contents: Contents) -> Vec<u8> {
        match contents {
            Contents::Text(text) => text.into_bytes(),
            Contents::Bytes(bytes) => bytes,
        }
    }
}

/// A program's sources as plain values, which pickle and need no file.
type Sources = (
    String,
    Vec<OsString>,
    Vec<(String, String)>,
    Vec<Named>,
    Vec<(Vec<OsString>, Contents)>,
    Option<Units>,
);

fn converted<A: Into<B>, B>(paths: Vec<A>) -> Vec<B> {
    paths.into_iter().map(Into::into).collect()
}

fn source((name, text): Named) -> Source {
    match text {
        Some(Contents::Text(source)) => Source::Text { name: name.display().to_string(), source },
        Some(Contents::Bytes(bytes)) => Source::Bytes { name: name.display().to_string(), bytes },
        None => Source::Path(name.into()),
    }
}

fn assembler(
    arch: &str,
    include_dirs: Vec<OsString>,
    defines: Vec<(String, String)>,
    sources: Vec<Named>,
) -> PyResult<Assembler> {
    Ok(Assembler {
        arch: parse(arch)?,
        include_dirs: converted(include_dirs),
        defines,
        sources: sources.into_iter().map(source).collect(),
        ..Assembler::new()
    })
}

/// Reads every file that a program needs.
#[pyfunction]
pub fn gather(
    py: Python<'_>,
    arch: String,
    include_dirs: Vec<OsString>,
    defines: Vec<(String, String)>,
    sources: Vec<Named>,
    vertex: Vec<Named>,
) -> PyResult<Sources> {
    let assembler = assembler(&arch, include_dirs, defines, sources)?;
    py.detach(|| {
        let Assembler { include_dirs, defines, sources, saved, .. } =
            assembler.portable().or_raise()?;
        let units = classes::preprocess(vertex.into_iter().map(source).collect(), &assembler);
        let sources = sources.into_iter().map(|source| match source {
            Source::Path(path) => (path.into(), None),
            Source::Text { name, source } => (name.into(), Some(Contents::Text(source))),
            Source::Bytes { name, bytes } => (name.into(), Some(Contents::Bytes(bytes))),
        });
        let saved =
            saved.into_iter().flatten().map(|file| (converted(file.paths), file.bytes.into()));
        let classes = Some(units.or_raise()?).filter(|it| !it.is_empty()).map(Units::Several);
        Ok((arch, converted(include_dirs), defines, sources.collect(), saved.collect(), classes))
    })
}

#[pyclass(frozen, module = "ipujit._native")]
pub struct Module {
    pub module: ipujit::Module,
    classes: Option<Classes>,
}

#[pymethods]
impl Module {
    /// Assembles what `gather` gave. With `None`, it is the bundled codelets.
    #[new]
    fn new(
        py: Python<'_>,
        sources: Option<Sources>,
        host_functions: Vec<String>,
        bank_conflicts: bool,
    ) -> PyResult<Module> {
        let Some((arch, include_dirs, defines, sources, saved, classes)) = sources else {
            return Ok(Module { module: py.detach(ipujit::Module::bundled), classes: None });
        };
        let file = |(paths, bytes): (_, Contents)| SavedFile {
            paths: converted(paths),
            bytes: bytes.into(),
        };
        let saved = Some(saved.into_iter().map(file).collect());
        let assembler = Assembler { saved, ..assembler(&arch, include_dirs, defines, sources)? };
        let assembler = assembler.bank_conflicts(bank_conflicts);
        py.detach(|| {
            let module = ipujit::Module::new(assembler.assemble().or_raise()?);
            let module = module.with_host_functions(host_functions).or_raise()?;
            let classes = classes.map(Classes::new);
            Ok(Module { module, classes: classes.transpose().or_raise()? })
        })
    }

    /// The C++ name of each entry point.
    fn entries(&self) -> Vec<String> {
        self.module.entries().iter().map(Entry::to_string).collect()
    }

    /// The address of a symbol, or of the entry point that a name picks.
    fn address(&self, name: &str) -> PyResult<u32> {
        self.module.locate(name).or_raise()
    }
}

impl Module {
    /// The module of an `ipujit.Program`.
    pub fn of<'py>(program: &Bound<'py, PyAny>) -> PyResult<Bound<'py, Module>> {
        let not_one = |_| PyTypeError::new_err("expected an ipujit.Program");
        Ok(program.getattr("_module").map_err(not_one)?.cast_into()?)
    }

    pub fn entry(&self, name: &str) -> ipujit::Result<Entry> {
        let entry = self.module.entry(name)?;
        match &self.classes {
            Some(classes) => classes.describe(entry),
            None => Ok(entry),
        }
    }
}
