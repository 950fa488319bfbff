//! Where output goes, and writing it there without losing anything.

use crate::{Error, Result};
use ipujit_host::OpenFile;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// The place that an output's path leads to. Two are equal if one would replace or join the other.
#[derive(Clone, Debug)]
pub struct Destination {
    /// With every link followed.
    path: PathBuf,
    kind: Kind,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    /// A regular file, which may not be there yet. It is replaced.
    File,
    /// One that the process has open, as `/dev/stdout` names. Output goes where it has got to.
    Descriptor(i32),
    /// A pipe, a device, or a file that another process has open. Output is added to it.
    Stream,
}

impl PartialEq for Destination {
    fn eq(&self, other: &Destination) -> bool {
        self.path == other.path
    }
}

impl Destination {
    /// Follows a path, and refuses what cannot be written, such as a folder, a write-protected file
    /// or a closed descriptor. It changes nothing.
    pub fn of(path: impl AsRef<Path>) -> Result<Destination> {
        let found = Destination::find(path.as_ref());
        found.and_then(|it| it.probe().map(|()| it)).map_err(Error::file(path.as_ref()))
    }

    /// Whether writing it would replace the file that `other` leads to.
    pub fn replaces(&self, other: &Destination) -> bool {
        matches!(self.kind, Kind::File) && self == other
    }

    /// Writes it. A file is replaced whole, or else left as it was.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        write_to(self.clone(), |file| file.write_all(bytes)).map_err(Error::file(&self.path))
    }

    fn probe(&self) -> io::Result<()> {
        match self.kind {
            Kind::File => temporary_beside(&self.path).map(drop),
            Kind::Descriptor(number) => ipujit_host::duplicate_descriptor(number).map(drop),
            // To open a pipe would wait for its reader, and then end its input.
            Kind::Stream => fs::metadata(&self.path).map(drop),
        }
    }

    fn find(path: &Path) -> io::Result<Destination> {
        let mut path = std::path::absolute(path)?;
        for _ in 0..MAX_LINKS {
            let names_folder = path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
            let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), names_folder)
            else {
                return Err(ErrorKind::IsADirectory.into());
            };
            let folder = folder.canonicalize()?;
            path = folder.join(name);
            if let Some(file) = OpenFile::at(&path) {
                let kind = match file {
                    OpenFile::Own(number) => Kind::Descriptor(number),
                    OpenFile::Foreign => Kind::Stream,
                };
                return Ok(Destination { path: path.canonicalize().unwrap_or(path), kind });
            }
            match path.read_link() {
                Ok(target) => path = folder.join(target),
                Err(_) => return Ok(Destination { kind: kind_of(&path)?, path }),
            }
        }
        Err(io::Error::other("there are too many levels of symbolic links"))
    }
}

fn kind_of(path: &Path) -> io::Result<Kind> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Kind::File),
        Err(error) => Err(error),
        Ok(metadata) if !metadata.is_file() => Ok(Kind::Stream),
        Ok(metadata) if metadata.permissions().readonly() => {
            Err(io::Error::new(ErrorKind::PermissionDenied, "the file is write-protected"))
        }
        // To replace a file takes only the right to write its folder, so ask for the file's own.
        Ok(_) => File::options().append(true).open(path).map(|_| Kind::File),
    }
}

fn temporary_beside(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    // Opening the file here gives it the usual permissions, and errors that do not name it.
    let folder = path.parent().unwrap_or(path);
    tempfile::Builder::new().prefix(".ipujit").make_in(folder, |path| File::create_new(path))
}

/// Writes an output. A regular file appears whole or not at all.
pub(crate) fn write_whole(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> io::Result<()> {
    write_to(Destination::find(path)?, write)
}

fn write_to(
    Destination { path, kind }: Destination,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> io::Result<()> {
    let fill = |file: &File| {
        let mut writer = BufWriter::new(file);
        write(&mut writer).and_then(|()| writer.flush())
    };
    match kind {
        Kind::Descriptor(number) => fill(&ipujit_host::duplicate_descriptor(number)?),
        Kind::Stream => fill(&File::options().append(true).open(path)?),
        Kind::File => {
            let temporary = temporary_beside(&path)?;
            if let Ok(metadata) = fs::metadata(&path) {
                temporary.as_file().set_permissions(metadata.permissions())?;
            }
            fill(temporary.as_file())?;
            temporary.persist(path).map(drop).map_err(|failure| failure.error)
        }
    }
}
