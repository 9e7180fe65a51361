//! Confinement: what an agent's processes may read, write and reach, and that none outlives it.
//!
//! Each program is started by a supervisor, which is this binary in another mode. The host sends
//! it an order over a socket, and it ends the program's whole tree when the program exits or that
//! socket closes, as it does when the host dies.

mod authorities;
mod backend;
mod control;
mod grants;
mod launch;
mod locate;
mod loopback;
#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod platform;
#[cfg(target_os = "macos")]
#[path = "macos/mod.rs"]
mod platform;
mod probe;
mod proxy;
mod running;
mod sandbox;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
mod supervisor;
mod toolchains;
mod view;

pub use authorities::AUTHORITY_VARIABLES;
pub use backend::Backend;
pub use launch::{Bounds, Ending, Finished, Launch, Next, Part, Policy};
pub use loopback::{Loopback, next_port};
pub use platform::BACKENDS;
#[cfg(target_os = "linux")]
pub(super) use platform::descendants;
pub use running::Running;
pub use sandbox::Sandbox;
pub use supervisor::run_if_helper;
pub use toolchains::{is_program, parts_of_codex};
