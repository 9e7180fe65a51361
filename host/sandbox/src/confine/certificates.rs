//! Passes on the CA certificates that the caller's environment names, such as those of a company's
//! proxy.
//!
//! Programs get copies, because the originals may be in the project, next to private keys, or in a
//! folder that the agent's uid cannot access.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::files::Scratch;
use regex::bytes::Regex;
use rustix::fs::{Access, access};

use super::grants::{UserFolders, closed_to_others};
use super::platform::SYSTEM_FOLDERS;
use super::toolchains::Toolchains;

pub const CA_VARIABLES: [&str; 15] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "CODEX_CA_CERTIFICATE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "AWS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
    "DENO_CERT",
    "NIX_SSL_CERT_FILE",
    "NPM_CONFIG_CAFILE",
    "npm_config_cafile",
];
/// A larger file in a folder of certificates is assumed not to be a certificate.
const BUNDLE_BYTES: u64 = 4 << 20;
/// Without this, Codex asks the keychain service for root certificates, which Seatbelt blocks.
const MACOS_BUNDLE: &str = "/etc/ssl/cert.pem";

impl Toolchains {
    /// Sets each variable to a path that confined programs can read. Paths that the caller cannot
    /// read are omitted.
    pub fn add_callers_certificates(&mut self, user: &UserFolders) -> Result<(), Diagnostic> {
        let mut shared = BTreeMap::<PathBuf, PathBuf>::new();
        for name in CA_VARIABLES {
            let value = std::env::var_os(name).unwrap_or_default();
            let written = match name {
                "SSL_CERT_DIR" => std::env::split_paths(&value).collect(),
                _ => vec![PathBuf::from(value)],
            };
            let mut paths = Vec::new();
            let readable = written.iter().filter(|path| access(*path, Access::READ_OK).is_ok());
            for real in readable.filter_map(|path| path.canonicalize().ok()) {
                if !shared.contains_key(&real) {
                    let path = self.share(&real, shared.len(), user).map_err(|error| {
                        let real = real.display();
                        mistake!("cannot copy {real} for {name}: {error}")
                            .remedy(format!("make room in the temp folder, or unset {name}"))
                    })?;
                    shared.insert(real.clone(), path);
                }
                paths.push(shared[&real].display().to_string());
            }
            if !paths.is_empty() {
                self.env.insert(name.into(), paths.join(":"));
            }
        }
        if cfg!(target_os = "macos") {
            self.env.entry("SSL_CERT_FILE".into()).or_insert_with(|| MACOS_BUNDLE.into());
        }
        Ok(())
    }

    /// Returns a path at which every program can read these certificates, copying them if
    /// necessary.
    fn share(&mut self, real: &Path, number: usize, user: &UserFolders) -> io::Result<PathBuf> {
        let metadata = real.metadata()?;
        let is_public = SYSTEM_FOLDERS.iter().any(|folder| real.starts_with(folder))
            && !user.is_private(real)
            && user.home.as_ref().is_none_or(|home| !real.starts_with(home))
            && real.parent().and_then(closed_to_others).is_none()
            && metadata.permissions().mode() & 0o004 != 0;
        if is_public || !(metadata.is_dir() || metadata.is_file()) {
            return Ok(real.into());
        }
        let copies = match &self.copies {
            Some(copies) => copies,
            None => self.copies.insert(Arc::new(Scratch::new()?)),
        };
        let root = copies.path().canonicalize()?;
        fs::set_permissions(&root, Permissions::from_mode(0o755))?;
        let copy = root.join(number.to_string());
        self.read.insert(root);
        if metadata.is_file() {
            return write_without_keys(&copy, &fs::read(real)?).map(|()| copy);
        }
        fs::create_dir(&copy)?;
        fs::set_permissions(&copy, Permissions::from_mode(0o755))?;
        for entry in fs::read_dir(real)?.flatten() {
            if entry.path().metadata().is_ok_and(|it| it.is_file() && it.len() <= BUNDLE_BYTES)
                && let Ok(content) = fs::read(entry.path())
                && memchr::memmem::find(&content, b"CERTIFICATE-----").is_some()
            {
                write_without_keys(&copy.join(entry.file_name()), &content)?;
            }
        }
        Ok(copy)
    }
}

fn write_without_keys(path: &Path, content: &[u8]) -> io::Result<()> {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        let block = r"(?s-u)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----";
        Regex::new(block).expect("a valid regex")
    });
    fs::write(path, KEY.replace_all(content, regex::bytes::NoExpand(b"")))?;
    fs::set_permissions(path, Permissions::from_mode(0o644))
}
