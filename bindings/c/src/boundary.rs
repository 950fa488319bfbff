//! Errors, panics and raw pointers, which all stop here.

use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::str::FromStr;

/// Why a call failed.
pub struct ipujit_error(CString);

/// cbindgen:ignore
pub(crate) type Result<T = (), E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// The whole diagnostic, which lasts as long as the error. NULL gives an empty string.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_error_message(error: Option<&ipujit_error>) -> *const c_char {
    error.map_or(c"", |error| &error.0).as_ptr()
}

/// Frees an error.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_error_free(error: Option<Box<ipujit_error>>) {
    drop(error);
}

/// NULL if this process can run compiled code. Otherwise it says why all code is interpreted.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_why_no_jit() -> Option<Box<ipujit_error>> {
    guard(|| ipujit::why_no_jit().map_or(Ok(()), |why| Err(why.into())))
}

/// Does the work of a call, and turns an error or a panic into what C is given.
#[inline]
pub(crate) fn guard(work: impl FnOnce() -> Result) -> Option<Box<ipujit_error>> {
    let message = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => return None,
        Ok(Err(error)) => error.to_string(),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or_else(|| panic.downcast_ref().copied()).unwrap_or("no message");
            format!("a bug in ipujit stopped the call: {text}")
        }
    };
    Some(Box::new(ipujit_error(CString::new(message.replace('\0', " ")).unwrap_or_default())))
}

/// The same, for a call that gives a value. On an error, `place` is left as it was.
#[inline]
pub(crate) fn give<T>(
    place: Option<&mut MaybeUninit<T>>,
    work: impl FnOnce() -> Result<T>,
) -> Option<Box<ipujit_error>> {
    guard(|| {
        need(place, "the place for the result")?.write(work()?);
        Ok(())
    })
}

#[inline]
pub(crate) fn need<T>(pointer: Option<T>, what: &str) -> Result<T> {
    pointer.ok_or_else(|| format!("{what} is NULL").into())
}

/// A C string, or null. Only C makes one, and it is valid for the whole call.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct ipujit_string(*const c_char);

impl ipujit_string {
    fn bytes(&self) -> Option<&CStr> {
        // SAFETY: C promises a string that ends in a zero.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }

    pub(crate) fn optional(&self, what: &str) -> Result<Option<&str>> {
        let text = self.bytes().map(CStr::to_str);
        text.transpose().map_err(|error| format!("{what} is not UTF-8: {error}").into())
    }

    /// A path is any bytes.
    #[cfg(unix)]
    pub(crate) fn path(&self) -> Result<Option<&Path>> {
        use std::{ffi::OsStr, os::unix::ffi::OsStrExt};
        Ok(self.bytes().map(|path| OsStr::from_bytes(path.to_bytes()).as_ref()))
    }

    #[cfg(not(unix))]
    pub(crate) fn path(&self) -> Result<Option<&Path>> {
        Ok(self.optional("a path")?.map(Path::new))
    }

    pub(crate) fn text(&self, what: &str) -> Result<&str> {
        need(self.optional(what)?, what)
    }

    /// An option that is spelt as on the command line.
    pub(crate) fn parse<T: FromStr<Err: ToString>>(&self, what: &str) -> Result<Option<T>> {
        let parsed = self.optional(what)?.map(str::parse).transpose();
        parsed.map_err(|error: T::Err| error.to_string().into())
    }
}

/// Strings, of which the last is NULL. The list itself may be NULL.
#[repr(transparent)]
pub struct ipujit_strings(*const ipujit_string);

impl ipujit_strings {
    fn items(&self) -> impl Iterator<Item = &ipujit_string> {
        // SAFETY: C promises that the list is valid up to its null, which ends the reading.
        let item = |index| unsafe { self.0.wrapping_add(index).as_ref() };
        (0..).map_while(item).take_while(|item| !item.0.is_null())
    }

    pub(crate) fn texts(&self, what: &str) -> Result<Vec<&str>> {
        self.items().map(|item| item.text(what)).collect()
    }

    pub(crate) fn paths(&self) -> Result<Vec<&Path>> {
        self.items().filter_map(|item| item.path().transpose()).collect()
    }
}

/// Checks what can be checked of `count` values at `start`. With none, it may be null.
pub(crate) fn span<T>(start: *const T, count: usize, what: &str) -> Result<*mut [T]> {
    if count.saturating_mul(size_of::<T>()) > isize::MAX as usize {
        return Err(format!("{what} is longer than any array can be").into());
    }
    let start = if count == 0 { std::ptr::dangling() } else { start };
    need(
        (!start.is_null()).then(|| std::ptr::slice_from_raw_parts_mut(start.cast_mut(), count)),
        what,
    )
}

#[test]
fn a_panic_becomes_an_error() {
    let number = 7;
    let errors = [guard(|| panic!("plain")), guard(|| panic!("number {number}\0"))];
    let messages = errors.map(|error| error.unwrap().0.into_string().unwrap());
    let prefix = "a bug in ipujit stopped the call:";
    assert_eq!(messages, [format!("{prefix} plain"), format!("{prefix} number 7 ")]);
}
