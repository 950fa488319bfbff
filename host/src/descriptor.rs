//! The files that the process has open.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;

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
