//! The ways to confine a program, by the names that users know.

use serde::{Deserialize, Serialize};
use strum::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Backend {
    /// Linux namespaces, through the bwrap program
    Bubblewrap,
    /// Landlock and seccomp, built into Linux
    Landlock,
    /// The sandbox built into macOS
    Seatbelt,
    /// No confinement: the agent can do whatever you can
    None,
}

/// What a back end enforces on this machine, as one sentence for each topic.
pub(super) struct Enforced {
    pub files: String,
    pub processes: String,
    pub network: String,
    pub user: String,
}

impl Enforced {
    pub const CALLER: &str = "The agent runs as the user who started redfirst.";

    pub fn nothing() -> Self {
        Self {
            files: "Nothing is enforced: the agent can read and write whatever you can.".into(),
            processes: "The agent's process group is ended with it, unless it resists.".into(),
            network: "Nothing is enforced: the agent can reach whatever you can.".into(),
            user: Self::CALLER.into(),
        }
    }
}
