//! macOS: Seatbelt. This code is type-checked, but has not been run on a Mac.

mod method;
mod network;
mod system;
mod user_folders;
mod watch;

pub use method::{BACKENDS, Method, methods, remedy};
pub use network::{join_network, listening_ports, own_network};
pub use system::{
    OPEN_DESCRIPTORS, RECEIVE_FLAGS, SYSTEM_FOLDERS, become_supervisor, end_descendants,
};
pub use watch::{Watcher, can_read_undumpable, watch_command, why_unwatched};
