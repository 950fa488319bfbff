//! Finds and reads source files, each once.

use crate::builtin::{self, Builtin};
use crate::compiled::Format;
use crate::limits::FILE_BYTES;
use crate::preprocess::LogicalLines;
use crate::problem::{Problem, Result, bail, problem};
use crate::source_map::{FileId, SourceMap};
use rustc_hash::{FxHashMap, FxHashSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// A file that is ready to be preprocessed.
pub struct File {
    pub id: FileId,
    pub lines: LogicalLines,
}

/// A source, once it is known what kind it is.
pub enum Root {
    Text(Rc<File>),
    Compiled { id: FileId, format: Format, bytes: Vec<u8> },
}

impl Root {
    pub fn id(&self) -> FileId {
        match self {
            Root::Text(file) => file.id,
            Root::Compiled { id, .. } => *id,
        }
    }

    /// `None` if it is not machine code.
    fn compiled(map: &mut SourceMap, name: &str, bytes: &[u8]) -> Result<Option<Root>> {
        check_size(name, bytes)?;
        let root = |format| Root::Compiled {
            id: map.add_listing(name.into()),
            format,
            bytes: bytes.into(),
        };
        Ok(Format::of(name, bytes).map(root))
    }

    pub fn from_bytes(map: &mut SourceMap, name: &str, bytes: &[u8]) -> Result<Root> {
        match Root::compiled(map, name, bytes)? {
            Some(compiled) => Ok(compiled),
            None => File::new(map, name.into(), bytes).map(Root::Text),
        }
    }
}

/// A file as it was when a program was assembled.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct SavedFile {
    /// Each path that it was reached by.
    pub paths: Vec<PathBuf>,
    /// What it held.
    pub bytes: Vec<u8>,
}

/// Where a name is looked for, besides the headers in memory and the include folders.
#[derive(Clone, Copy)]
pub enum Search {
    /// `#include`, and the includer if the name is in quotes. Its folder comes first, and the
    /// stand-ins last.
    Preprocessor(Option<FileId>),
    /// `.include` or `.incbin` in this file. The working folder comes first, as it does for
    /// Graphcore's assembler, and the file's own last.
    Assembler(FileId),
}

enum Found<'a> {
    /// An index in `Files::contents`.
    Disk(usize),
    Header(&'a (String, String)),
    StandIn(&'static Builtin),
}

#[derive(Default)]
pub struct Files<'a> {
    /// Whether an `#include` that finds nothing is skipped.
    pub may_be_missing: bool,
    /// The files that have been included as source, since this was last emptied.
    pub included: FxHashSet<FileId>,
    /// The size of all that has been read from the disk.
    pub bytes_read: usize,
    /// What stands in for the disk, if anything does: each path, and the file there.
    saved: Option<FxHashMap<&'a Path, &'a SavedFile>>,
    headers: &'a [(String, String)],
    include_dirs: Vec<&'a Path>,
    /// Each file that was read from the disk.
    contents: Vec<SavedFile>,
    /// The index in `contents` for each canonical path.
    identities: FxHashMap<PathBuf, usize>,
    /// Paths that an include has tried, and the index of what was there.
    tried: FxHashMap<PathBuf, Option<usize>>,
    /// The index in `contents` of each source.
    roots: FxHashSet<usize>,
    on_disk: FxHashMap<usize, Rc<File>>,
    quoted: FxHashMap<usize, Option<FileId>>,
    in_memory: FxHashMap<&'a str, Rc<File>>,
    /// The folder of each source on disk.
    folders: FxHashMap<FileId, PathBuf>,
}

impl<'a> Files<'a> {
    pub fn new(headers: &'a [(String, String)], include_dirs: Vec<&'a Path>) -> Files<'a> {
        Files { headers, include_dirs, ..Files::default() }
    }

    /// Reads these files in place of the disk.
    pub fn replace_disk(&mut self, files: &'a [SavedFile]) {
        let paths = |file: &'a SavedFile| file.paths.iter().map(move |path| (path.as_path(), file));
        self.saved = Some(files.iter().flat_map(paths).collect());
    }

    /// Every file that was read from the disk.
    pub fn into_saved(self) -> Vec<SavedFile> {
        self.contents
    }

    /// A path to each of those.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.contents.iter().map(|file| file.paths[0].clone()).collect()
    }

    pub fn read(&mut self, map: &mut SourceMap, path: &Path) -> Result<Rc<File>> {
        let index = self.load(path)?;
        self.source(map, index)
    }

    /// A source of any kind, or `None` if it has been one before.
    pub fn root(&mut self, map: &mut SourceMap, path: &Path) -> Result<Option<Root>> {
        let index = self.load(path)?;
        if !self.roots.insert(index) {
            return Ok(None);
        }
        match Root::compiled(map, &path.display().to_string(), &self.contents[index].bytes)? {
            None => self.source(map, index).map(|file| Some(Root::Text(file))),
            compiled => Ok(compiled),
        }
    }

    /// The text of a file that messages may quote, if there is such a file.
    pub fn quoted(&mut self, map: &mut SourceMap, path: PathBuf) -> Option<FileId> {
        let index = self.try_path(path).ok()??;
        *self.quoted.entry(index).or_insert_with(|| {
            let SavedFile { paths, bytes } = &self.contents[index];
            let name = paths[0].display().to_string();
            text_of(&name, bytes).ok().map(|text| map.add_file(name, text))
        })
    }

    /// Reads a file unless another path has led to it, and gives its index in `contents`.
    fn load(&mut self, path: &Path) -> Result<usize> {
        let absent = || unreadable(path, &io::ErrorKind::NotFound.into());
        let saved = self.saved.as_ref().map(|saved| saved.get(path).ok_or_else(absent));
        let saved = saved.transpose()?;
        let identity = match saved {
            Some(file) => file.paths[0].clone(),
            // A pipe has no canonical path.
            None => path.canonicalize().unwrap_or_else(|_| path.into()),
        };
        if let Some(&index) = self.identities.get(&identity) {
            self.contents[index].paths.push(path.into());
            return Ok(index);
        }
        let mut bytes = Vec::new();
        if let Some(file) = saved {
            bytes.clone_from(&file.bytes);
        } else {
            std::fs::File::open(path)
                .and_then(|file| file.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
                .map_err(|error| unreadable(path, &error))?;
        }
        self.bytes_read += bytes.len();
        self.identities.insert(identity, self.contents.len());
        self.contents.push(SavedFile { paths: vec![path.into()], bytes });
        Ok(self.contents.len() - 1)
    }

    /// A file from the disk, as source.
    fn source(&mut self, map: &mut SourceMap, index: usize) -> Result<Rc<File>> {
        if let Some(file) = self.on_disk.get(&index) {
            return Ok(file.clone());
        }
        let SavedFile { paths, bytes } = &self.contents[index];
        let name = paths[0].display().to_string();
        let file = File::new(map, name, bytes)?;
        self.folders.extend(paths[0].parent().map(|folder| (file.id, folder.to_owned())));
        self.on_disk.insert(index, file.clone());
        Ok(file)
    }

    /// The source that an include names.
    pub fn include(
        &mut self,
        map: &mut SourceMap,
        name: &str,
        search: Search,
    ) -> Result<Option<Rc<File>>> {
        let found = self.find(name, search)?;
        let open = |found| match found {
            Found::Disk(index) => self.source(map, index),
            Found::Header((name, text)) => {
                self.memorised(name, || File::from_text(map, name.clone(), text))
            }
            Found::StandIn(file) => self.memorised(file.name, || File::builtin(map, file)),
        };
        found.map(open).transpose()
    }

    /// The bytes that an `.incbin` in the file `includer` names.
    pub fn data(&mut self, name: &str, includer: FileId) -> Result<&[u8]> {
        let bytes = match self.find(name, Search::Assembler(includer))? {
            Some(Found::Disk(index)) => &self.contents[index].bytes,
            Some(Found::Header((_, text))) => text.as_bytes(),
            Some(Found::StandIn(_)) | None => return Err(self.missing(name, includer)),
        };
        check_size(name, bytes).map(|()| bytes)
    }

    fn find(&mut self, name: &str, search: Search) -> Result<Option<Found<'a>>> {
        let beside = |file: FileId| self.folders.get(&file).map(|folder| folder.join(name));
        let as_it_is = Some(PathBuf::from(name));
        let (first, last) = match search {
            Search::Preprocessor(_) if Path::new(name).is_absolute() => (as_it_is, None),
            Search::Preprocessor(includer) => (includer.and_then(beside), None),
            Search::Assembler(includer) => (as_it_is, beside(includer)),
        };
        if let Some(index) = self.first_at(first)? {
            return Ok(Some(Found::Disk(index)));
        }
        if let Some(header) = self.headers.iter().rfind(|header| header.0 == name) {
            return Ok(Some(Found::Header(header)));
        }
        let paths: Vec<_> = self.include_dirs.iter().map(|folder| folder.join(name)).collect();
        if let Some(index) = self.first_at(paths.into_iter().chain(last))? {
            return Ok(Some(Found::Disk(index)));
        }
        let stand_in = builtin::HEADERS.iter().find(|header| header.name == name);
        Ok(stand_in.filter(|_| matches!(search, Search::Preprocessor(_))).map(Found::StandIn))
    }

    /// The error for an include that finds nothing.
    pub fn missing(&self, name: &str, includer: FileId) -> Box<Problem> {
        let folders = self.folders.get(&includer).map(PathBuf::as_path).into_iter();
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

    /// The file at the first of these paths that has one.
    fn first_at(&mut self, paths: impl IntoIterator<Item = PathBuf>) -> Result<Option<usize>> {
        paths.into_iter().find_map(|path| self.try_path(path).transpose()).transpose()
    }

    fn try_path(&mut self, path: PathBuf) -> Result<Option<usize>> {
        if let Some(&found) = self.tried.get(&path) {
            return Ok(found);
        }
        // The fuzzer must not name its way to the files of its host.
        let on_disk = || !cfg!(fuzzing) && path.is_file();
        let saved = self.saved.as_ref();
        let exists = saved.map_or_else(on_disk, |saved| saved.contains_key(&*path));
        let found = exists.then(|| self.load(&path)).transpose()?;
        self.tried.insert(path, found);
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
        File::new(map, name, text.as_bytes())
    }

    pub fn new(map: &mut SourceMap, name: String, bytes: &[u8]) -> Result<Rc<File>> {
        let text = text_of(&name, bytes)?;
        let lines = LogicalLines::new(&text);
        let id = map.add_file(name, text);
        let lines = lines.map_err(|number| {
            problem!("the comment has no closing `*/`").at(map.add_line(id, number, None))
        })?;
        Ok(Rc::new(File { id, lines }))
    }
}

/// A file's text, with its lines ending in LF.
fn text_of(name: &str, bytes: &[u8]) -> Result<String> {
    check_size(name, bytes)?;
    if bytes.contains(&0) {
        return Err(match Format::of(name, bytes) {
            Some(_) => problem!("`{name}` is machine code, where text is needed"),
            None => problem!("`{name}` is not source text: it holds NUL bytes")
                .help("if it is text in UTF-16, save it as UTF-8"),
        });
    }
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}');
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into()
    })
}

/// The assembly in a folder and below it, or if there is none the machine code, in order of name.
/// Where there are both, the one has most likely been made from the other.
pub fn sources_in(folder: &Path) -> Result<Vec<PathBuf>> {
    for extensions in [&["s"][..], &["o", "a", "gp"]] {
        let sources =
            files_in(folder, extensions).map_err(|(path, error)| unreadable(&path, &error))?;
        if !sources.is_empty() {
            return Ok(sources);
        }
    }
    bail!("the folder `{}` holds no .S, .s, .o, .a or .gp file", folder.display())
}

/// The files in a folder and below it that have one of these extensions, in order of name. Hidden
/// files and pipes are passed over. An error comes with the folder that could not be read.
pub fn files_in(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>, (PathBuf, io::Error)> {
    let mut sources = Vec::new();
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        let failed = |error| (folder.clone(), error);
        for entry in folder.read_dir().map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let path = entry.path();
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            }
            // Links to folders are not followed, as they can form a loop.
            if entry.file_type().map_err(failed)?.is_dir() {
                folders.push(path);
            } else if path
                .extension()
                .is_some_and(|it| extensions.iter().any(|known| it.eq_ignore_ascii_case(known)))
            {
                // To open a pipe is to wait for its writer. A broken link is reported when it is read.
                let is_special = path.metadata().is_ok_and(|metadata| !metadata.is_file());
                sources.extend((!is_special).then_some(path));
            }
        }
    }
    sources.sort();
    Ok(sources)
}

fn check_size(name: &str, bytes: &[u8]) -> Result<()> {
    if bytes.len() > FILE_BYTES {
        bail!("`{name}` is larger than {} MiB", FILE_BYTES >> 20);
    }
    Ok(())
}

fn unreadable(path: &Path, error: &io::Error) -> Box<Problem> {
    problem!("cannot read `{}`: {error}", path.display())
}
