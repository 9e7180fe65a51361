//! Workarounds for a binary that links glibc statically.

use std::ffi::{c_char, c_int};

unsafe extern "C" {
    fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
}

/// The standard library refers to this function weakly, so a static link would leave it out.
/// Without it, starting a program in another folder forks this whole process instead of using
/// `posix_spawn`.
#[cfg(target_feature = "crt-static")]
#[used]
static CHANGE_FOLDER_ON_SPAWN: unsafe extern "C" fn(
    *mut libc::posix_spawn_file_actions_t,
    *const c_char,
) -> c_int = libc::posix_spawn_file_actions_addchdir_np;

/// Limits name lookups to the services that are built into glibc. For any other service in
/// `/etc/nsswitch.conf`, such as `mdns4` or `systemd`, glibc would load the machine's module, which
/// was built for another glibc and can crash this one.
pub fn use_only_built_in_lookups() {
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        // SAFETY: both strings end in NUL, and no other thread has started.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}
