//! The files that the process has open.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::path::Path;

/// A file that a process has open.
#[derive(Clone, Copy, Debug)]
pub enum OpenFile {
    /// This process has, with this descriptor.
    Own(i32),
    /// Another one has.
    Foreign,
}

impl OpenFile {
    /// What a path stands for, if its folder lists descriptors and has had its links followed.
    /// That is `/proc/PID/fd` on Linux, and `/dev/fd` on macOS and the BSDs.
    pub fn at(path: &Path) -> Option<OpenFile> {
        let (folder, number) = (path.parent()?, path.file_name()?.to_str()?.parse().ok()?);
        if folder.starts_with("/proc") && folder.ends_with("fd") {
            let own = Path::new("/proc/self").canonicalize();
            let is_own = own.is_ok_and(|own| folder.starts_with(own));
            return Some(if is_own { OpenFile::Own(number) } else { OpenFile::Foreign });
        }
        (folder == Path::new("/dev/fd")).then_some(OpenFile::Own(number))
    }
}

/// Another handle on a file descriptor that is open for writing, which shares its position.
#[cfg(unix)]
pub fn duplicate_descriptor(number: i32) -> io::Result<File> {
    use std::os::fd::FromRawFd;
    // SAFETY: the call takes no pointers. If the descriptor is not open, the next one fails too.
    if unsafe { libc::fcntl(number, libc::F_GETFL) } & libc::O_ACCMODE == libc::O_RDONLY {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is open only for reading"));
    }
    // SAFETY: the call takes no pointers, and fails if the descriptor is not open.
    match unsafe { libc::fcntl(number, libc::F_DUPFD_CLOEXEC, 0) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, so nothing else owns it.
        copy => Ok(unsafe { File::from_raw_fd(copy) }),
    }
}

/// This system has no file descriptors.
#[cfg(not(unix))]
pub fn duplicate_descriptor(_: i32) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}
