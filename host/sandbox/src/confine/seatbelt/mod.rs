//! Seatbelt's rules, as text. They need nothing of macOS, so their test runs on Linux too.

mod profile;

#[cfg(target_os = "macos")]
pub use profile::Profile;
