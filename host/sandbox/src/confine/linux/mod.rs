//! Linux: bubblewrap, and Landlock with or without namespaces.

mod bubblewrap;
mod method;
mod namespaces;
mod network;
mod ruleset;
mod seccomp;
mod system;
mod tree;
mod watch;

pub use method::{BACKENDS, Method, methods, remedy};
pub use network::{join_network, listening_ports, own_network};
pub use system::{OPEN_DESCRIPTORS, RECEIVE_FLAGS, SYSTEM_FOLDERS};
pub use tree::{become_supervisor, descendants, end_descendants};
pub use watch::{Watcher, can_read_undumpable, watch_command, why_unwatched};
