//! The ways to confine a program, by the names that users know.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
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

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock => "landlock",
            Self::Seatbelt => "seatbelt",
            Self::None => "none",
        })
    }
}

/// What a back end enforces on this machine, in a sentence each.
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

    pub fn by_topic(self) -> BTreeMap<String, String> {
        let Self { files, processes, network, user } = self;
        [("files", files), ("processes", processes), ("network", network), ("user", user)]
            .map(|(topic, sentence)| (topic.to_owned(), sentence))
            .into()
    }
}
