//! Keeps glibc's allocator from holding on to freed memory. With any other allocator it does nothing.
#![allow(unsafe_code)]

/// Call it before any thread starts. A scan or a plan passes tens of megabytes between threads, and with an arena
/// for each, none can use what another has freed. `MALLOC_ARENA_MAX` still decides where it is set.
pub fn tune() {
    // SAFETY: it takes no pointer, and no other thread is allocating yet.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        if std::env::var_os("MALLOC_ARENA_MAX").is_none() {
            libc::mallopt(libc::M_ARENA_MAX, 1);
        }
        // Merging the fast bins again costs more than they save, on librdkafka's many small strings.
        libc::mallopt(libc::M_MXFAST, 0);
    }
}

/// Returns freed memory to the system, which glibc does only when asked.
pub fn release() {
    // SAFETY: it takes no pointer, and any thread may call it.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
