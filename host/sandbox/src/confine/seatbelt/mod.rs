//! Builds Seatbelt's rules as text. This needs nothing from macOS, so its tests run on Linux too.

mod profile;

#[cfg(target_os = "macos")]
pub use profile::Profile;
