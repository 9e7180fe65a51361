//! The sandbox configurations to test under, and a mock server for an agent to call.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};

use crate::support::{Project, User};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Bubblewrap,
    Landlock {
        abi: u8,
    },
    /// As in Docker and on GitHub's runners.
    LandlockAlone {
        abi: u8,
    },
    Seatbelt,
    Unconfined,
}

impl Setting {
    const NEWEST: u8 = u8::MAX;
    pub const ALONE: Self = Self::LandlockAlone { abi: Self::NEWEST };
    /// ABI 4 is Ubuntu 24.04's, and 2 is Debian 12's.
    #[cfg(target_os = "linux")]
    pub const CONFINED: [Self; 6] = [
        Self::Bubblewrap,
        Self::Landlock { abi: Self::NEWEST },
        Self::Landlock { abi: 2 },
        Self::ALONE,
        Self::LandlockAlone { abi: 4 },
        Self::LandlockAlone { abi: 2 },
    ];
    #[cfg(target_os = "macos")]
    pub const CONFINED: [Self; 1] = [Self::Seatbelt];
    /// One for each way in which a program reaches the proxy.
    pub const PROXIED: &[Self] = if cfg!(target_os = "macos") {
        &[Self::Seatbelt]
    } else {
        &[Self::Bubblewrap, Self::ALONE]
    };

    pub fn with_each_user(settings: &[Self]) -> impl Iterator<Item = (Self, User)> {
        settings.iter().flat_map(|setting| User::all().iter().map(|user| (*setting, *user)))
    }

    pub fn has_namespaces(self) -> bool {
        matches!(self, Self::Bubblewrap | Self::Landlock { .. })
    }

    pub fn has_namespaces_or_abi(self, needed: u8) -> bool {
        self.has_namespaces() || matches!(self, Self::LandlockAlone { abi } if abi >= needed)
    }

    /// `redfirst run --json`
    pub fn run(self, user: User, project: &Project) -> Command {
        let backend = match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock { .. } | Self::LandlockAlone { .. } => "landlock",
            Self::Seatbelt => "seatbelt",
            Self::Unconfined => "none",
        };
        let mut command = user.command(project, &["run", "--json", "--sandbox", backend]);
        if let Self::Landlock { abi } | Self::LandlockAlone { abi } = self {
            command.env("REDFIRST_LANDLOCK_ABI", abi.to_string());
        }
        #[cfg(target_os = "linux")]
        if let Self::LandlockAlone { .. } = self {
            crate::support::without_user_namespaces(&mut command);
        }
        command
    }
}

/// Lets every user do anything in a tree, so that only the sandbox can be what stops an agent.
pub fn open_up(path: &Path) {
    if !path.is_symlink() {
        fs::set_permissions(path, Permissions::from_mode(0o777)).unwrap();
        fs::read_dir(path).into_iter().flatten().for_each(|entry| open_up(&entry.unwrap().path()));
    }
}

/// Answers every request on loopback with `served`, through a tunnel if it is asked for one.
pub struct Server {
    pub port: u16,
    heard: Arc<Mutex<String>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), heard: Arc::default() };
        let heard = server.heard.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let mut is_tunnel = false;
                for line in BufReader::new(&stream).lines().map_while(Result::ok) {
                    *heard.lock().unwrap() += &format!("{line}\n");
                    is_tunnel |= line.starts_with("CONNECT");
                    if line.is_empty() {
                        let _ = (&stream).write_all(b"HTTP/1.0 200 OK\r\n\r\n");
                        if !std::mem::take(&mut is_tunnel) {
                            let _ = (&stream).write_all(b"served\n");
                            break;
                        }
                    }
                }
            }
        });
        server
    }

    pub fn heard(&self) -> String {
        self.heard.lock().unwrap().clone()
    }
}
