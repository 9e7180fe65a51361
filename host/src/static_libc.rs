//! What a binary that carries its own glibc must do before it looks up a name.

use std::ffi::{c_char, c_int};

unsafe extern "C" {
    fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
}

/// For any other service in `/etc/nsswitch.conf`, such as `mdns4` or `systemd`, glibc would load the
/// machine's module, which was built for another glibc and can crash this one.
pub fn use_only_built_in_lookups() {
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        // SAFETY: both strings end in NUL, and no other thread has started.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}
