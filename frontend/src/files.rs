//! Finds and reads source files, each once.

use crate::builtin::{self, Builtin};
use crate::limits::FILE_BYTES;
use crate::preprocess::LogicalLines;
use crate::problem::{Problem, Result, bail, problem};
use crate::source_map::{FileId, SourceMap};
use rustc_hash::FxHashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// A file that is ready to be preprocessed.
pub struct File {
    pub id: FileId,
    pub lines: LogicalLines,
    /// Where its quoted includes are looked for first, if it is on disk.
    folder: Option<PathBuf>,
}

/// A file as it was when a program was assembled.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct SavedFile {
    /// Each path that it was reached by.
    pub paths: Vec<PathBuf>,
    /// What it held.
    pub text: String,
}

pub struct Files<'a> {
    /// Whether an `#include` that finds nothing is skipped.
    pub may_be_missing: bool,
    /// What stands in for the disk, if anything does: each path, and the file there.
    saved: Option<FxHashMap<&'a Path, &'a SavedFile>>,
    /// Each path that was read, and the file there.
    pub reached: Vec<(PathBuf, FileId)>,
    headers: &'a [(String, String)],
    include_dirs: Vec<&'a Path>,
    /// Files on disk, under their canonical paths.
    on_disk: FxHashMap<PathBuf, Rc<File>>,
    /// Paths that an include has tried, and what was there.
    tried: FxHashMap<PathBuf, Option<Rc<File>>>,
    in_memory: FxHashMap<&'a str, Rc<File>>,
}

impl<'a> Files<'a> {
    pub fn new(headers: &'a [(String, String)], include_dirs: Vec<&'a Path>) -> Files<'a> {
        let (on_disk, tried, in_memory) = Default::default();
        Files {
            may_be_missing: false,
            saved: None,
            reached: Vec::new(),
            headers,
            include_dirs,
            on_disk,
            tried,
            in_memory,
        }
    }

    /// Reads these files in place of the disk.
    pub fn replace_disk(&mut self, files: &'a [SavedFile]) {
        let paths = |file: &'a SavedFile| file.paths.iter().map(move |path| (path.as_path(), file));
        self.saved = Some(files.iter().flat_map(paths).collect());
    }

    pub fn read(&mut self, map: &mut SourceMap, path: &Path) -> Result<Rc<File>> {
        let file = self.read_once(map, path)?;
        self.reached.push((path.into(), file.id));
        Ok(file)
    }

    fn read_once(&mut self, map: &mut SourceMap, path: &Path) -> Result<Rc<File>> {
        let absent = || unreadable(path, &io::ErrorKind::NotFound.into());
        let saved = self.saved.as_ref().map(|saved| saved.get(path).ok_or_else(absent));
        let saved = saved.transpose()?;
        let identity = match saved {
            Some(file) => file.paths[0].clone(),
            // A pipe has no canonical path.
            None => path.canonicalize().unwrap_or_else(|_| path.into()),
        };
        if let Some(file) = self.on_disk.get(&identity) {
            return Ok(file.clone());
        }
        let name = path.display().to_string();
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gp")) {
            return Err(compiled(&name));
        }
        let mut bytes = Vec::new();
        if let Some(file) = saved {
            bytes.extend(file.text.bytes());
        } else {
            std::fs::File::open(path)
                .and_then(|file| file.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
                .map_err(|error| unreadable(path, &error))?;
        }
        let file = File::new(map, name, &bytes, path.parent().map(Path::to_owned))?;
        self.on_disk.insert(identity, file.clone());
        Ok(file)
    }

    /// The file that an `#include` names. `beside` is the includer, if the name is in quotes.
    pub fn include(
        &mut self,
        map: &mut SourceMap,
        name: &str,
        beside: Option<&File>,
    ) -> Result<Option<Rc<File>>> {
        let folder = beside.and_then(|file| file.folder.as_deref());
        if let Some(folder) = folder.or(Path::new(name).is_absolute().then_some(Path::new("")))
            && let Some(file) = self.try_path(map, folder.join(name))?
        {
            return Ok(Some(file));
        }
        if let Some((name, text)) = self.headers.iter().rfind(|header| header.0 == name) {
            return self.memorised(name, || File::from_text(map, name.clone(), text)).map(Some);
        }
        for index in 0..self.include_dirs.len() {
            if let Some(file) = self.try_path(map, self.include_dirs[index].join(name))? {
                return Ok(Some(file));
            }
        }
        let stand_in = builtin::HEADERS.iter().find(|header| header.name == name);
        stand_in.map(|file| self.memorised(file.name, || File::builtin(map, file))).transpose()
    }

    /// The error for an `#include` that finds nothing.
    pub fn missing(&self, name: &str, includer: &File) -> Box<Problem> {
        let folders = includer.folder.as_deref().into_iter();
        let folders = folders.chain(self.include_dirs.iter().copied());
        let subfolder = Path::new(name).parent().unwrap_or(Path::new(""));
        let neighbours = folders
            .filter_map(|folder| Path::new(".").join(folder).join(subfolder).read_dir().ok())
            .flat_map(|entries| entries.flatten())
            .map(|entry| subfolder.join(entry.file_name()).display().to_string());
        let headers = self.headers.iter().map(|header| header.0.clone());
        let stand_ins = builtin::HEADERS.iter().map(|header| header.name.to_owned());
        problem!("cannot find the include file `{name}`")
            .help("name the folder that holds it with -I")
            .misspelt(name, neighbours.chain(headers).chain(stand_ins))
    }

    fn try_path(&mut self, map: &mut SourceMap, path: PathBuf) -> Result<Option<Rc<File>>> {
        if let Some(found) = self.tried.get(&path) {
            return Ok(found.clone());
        }
        // The fuzzer must not name its way to the files of its host.
        let on_disk = || !cfg!(fuzzing) && path.is_file();
        let saved = self.saved.as_ref();
        let exists = saved.map_or_else(on_disk, |saved| saved.contains_key(&*path));
        let found = exists.then(|| self.read(map, &path)).transpose()?;
        self.tried.insert(path, found.clone());
        Ok(found)
    }

    fn memorised(
        &mut self,
        name: &'a str,
        load: impl FnOnce() -> Result<Rc<File>>,
    ) -> Result<Rc<File>> {
        if let Some(file) = self.in_memory.get(name) {
            return Ok(file.clone());
        }
        let file = load()?;
        self.in_memory.insert(name, file.clone());
        Ok(file)
    }
}

impl File {
    pub fn builtin(map: &mut SourceMap, file: &Builtin) -> Result<Rc<File>> {
        File::from_text(map, file.title(), &file.text())
    }

    pub fn from_text(map: &mut SourceMap, name: String, text: &str) -> Result<Rc<File>> {
        File::new(map, name, text.as_bytes(), None)
    }

    fn new(
        map: &mut SourceMap,
        name: String,
        bytes: &[u8],
        folder: Option<PathBuf>,
    ) -> Result<Rc<File>> {
        if bytes.starts_with(b"\x7fELF") {
            return Err(compiled(&name));
        }
        if bytes.len() > FILE_BYTES {
            bail!("`{name}` is larger than {} MiB", FILE_BYTES >> 20);
        }
        if bytes.contains(&0) {
            return Err(problem!("`{name}` is not source text: it holds NUL bytes")
                .help("if it is text in UTF-16, save it as UTF-8"));
        }
        let text = String::from_utf8_lossy(bytes);
        let mut text = text.trim_start_matches('\u{feff}').to_owned();
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        let lines = LogicalLines::new(&text);
        let id = map.add_file(name, text);
        let lines = lines.map_err(|number| {
            problem!("the comment has no closing `*/`").at(map.add_line(id, number, None))
        })?;
        Ok(Rc::new(File { id, lines, folder }))
    }
}

/// The `.S` and `.s` files in a folder and below it, in order of name.
pub fn sources_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut sources = Vec::new();
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        let failed = |error| unreadable(&folder, &error);
        for entry in folder.read_dir().map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let path = entry.path();
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            }
            // Links to folders are not followed, as they can form a loop.
            if entry.file_type().map_err(failed)?.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("s")) {
                // To open a pipe is to wait for its writer. A broken link is reported when it is read.
                let is_special = path.metadata().is_ok_and(|metadata| !metadata.is_file());
                sources.extend((!is_special).then_some(path));
            }
        }
    }
    if sources.is_empty() {
        bail!("the folder `{}` holds no .S or .s file", folder.display());
    }
    sources.sort();
    Ok(sources)
}

fn unreadable(path: &Path, error: &io::Error) -> Box<Problem> {
    problem!("cannot read `{}`: {error}", path.display())
}

fn compiled(name: &str) -> Box<Problem> {
    problem!("`{name}` is a compiled object, and ipujit takes assembly source")
        .help("pass the .S file, or get assembly from a C++ codelet with `popc -S`")
}
