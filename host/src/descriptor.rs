//! The files that the process has open.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;

/// Another handle on an open file descriptor, which shares its position and its mode.
#[cfg(unix)]
pub fn duplicate_descriptor(number: i32) -> io::Result<File> {
    use std::os::fd::FromRawFd;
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
