//! Returns freed memory to the system, which glibc's allocator does only when asked.

/// A scan frees tens of megabytes at once, spread over the arenas of all the threads that took part.
#[allow(unsafe_code)]
pub fn release() {
    // SAFETY: it takes no pointer, and any thread may call it.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
