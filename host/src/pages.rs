//! The system's pages of memory.

/// The bytes in a page.
#[cfg(unix)]
#[expect(unsafe_code)]
pub fn page_size() -> usize {
    // SAFETY: the call takes no pointers.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) }.try_into().expect("every system has a page size")
}

/// The bytes in a page.
#[cfg(not(unix))]
pub fn page_size() -> usize {
    4096
}

/// Asks for a buffer to be backed by huge pages, where the system has them.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
pub fn prefer_huge_pages(bytes: &mut [u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = bytes.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    let aligned = bytes.get_mut(start..);
    if let Some(aligned) = aligned.filter(|aligned| aligned.len() >= HUGE_PAGE) {
        // SAFETY: the range is within `bytes`, and this advice changes neither contents nor access.
        unsafe {
            libc::madvise(
                aligned.as_mut_ptr().cast(),
                aligned.len() / HUGE_PAGE * HUGE_PAGE,
                libc::MADV_HUGEPAGE,
            )
        };
    }
}

/// Does nothing, since only Linux takes this advice.
#[cfg(not(target_os = "linux"))]
pub fn prefer_huge_pages(_: &mut [u8]) {}
