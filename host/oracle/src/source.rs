//! Where a component's bytes come from, and how they become native code.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use redfirst_core::diagnostic::{Diagnostic, mistake};
use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component;

use super::builtin::Family;
use super::inspect;
use super::runtime::{cache, precompiled};

const SLOW_COMPILE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    BuiltIn,
    ThirdParty,
}

pub enum PluginSource {
    BuiltIn(&'static Family),
    File(PluginFile),
}

pub struct PluginFile {
    path: PathBuf,
    /// The path to show in messages.
    shown: String,
    size_limit: u64,
    sha256: OnceLock<Result<String, Diagnostic>>,
}

impl PluginFile {
    pub fn new(path: PathBuf, shown: String, size_limit: u64) -> Self {
        Self { path, shown, size_limit, sha256: OnceLock::new() }
    }

    pub fn sha256(&self) -> Result<&str, Diagnostic> {
        self.sha256.get_or_init(|| self.hash()).as_deref().map_err(Clone::clone)
    }

    /// Reads the file, and makes sure that it still has the hash that its pin was checked against.
    fn read(&self) -> Result<Vec<u8>, Diagnostic> {
        let wasm = fs::read(&self.path).map_err(|error| self.unreadable(&error))?;
        if format!("{:x}", Sha256::digest(&wasm)) != self.sha256()? {
            return Err(mistake!("{} changed while it was being loaded", self.shown)
                .remedy("try again when its build has finished"));
        }
        Ok(wasm)
    }

    fn hash(&self) -> Result<String, Diagnostic> {
        let metadata = fs::metadata(&self.path).map_err(|error| self.unreadable(&error))?;
        if !metadata.is_file() {
            return Err(self.unreadable(&io::Error::other("it is not a regular file")));
        }
        if metadata.len() > self.size_limit {
            let (shown, size, limit) = (&self.shown, metadata.len(), self.size_limit);
            return Err(mistake!("{shown} is too large: {size} bytes, and the limit is {limit}")
                .remedy("raise `plugin-bytes` in [limits]"));
        }
        let mut hasher = Sha256::new();
        let copied = fs::File::open(&self.path).and_then(|mut it| io::copy(&mut it, &mut hasher));
        copied.map_err(|error| self.unreadable(&error))?;
        Ok(format!("{:x}", hasher.finalize()))
    }

    fn unreadable(&self, error: &io::Error) -> Diagnostic {
        mistake!("cannot read {}: {error}", self.shown).remedy("a plugin is a readable .wasm file")
    }
}

impl PluginSource {
    pub fn label(&self) -> String {
        match self {
            Self::BuiltIn(family) => format!("the built-in {}.wasm", family.name),
            Self::File(file) => file.shown.clone(),
        }
    }

    /// Puts the component's label in front of a message that has no subject.
    pub fn with_label(&self, mistake: Diagnostic) -> Diagnostic {
        Diagnostic { message: format!("{} {}", self.label(), mistake.message), ..mistake }
    }

    /// For a file, this is its sha256.
    pub fn digest(&self) -> Result<&str, Diagnostic> {
        match self {
            Self::BuiltIn(family) => Ok(family.digest),
            Self::File(file) => file.sha256(),
        }
    }

    pub fn component(&self, engine: &'static Engine) -> Result<Component, Diagnostic> {
        let entry = cache::CacheEntry::find(engine, self.digest()?);
        let cached = || entry.as_ref().and_then(cache::CacheEntry::load);
        if let Some(component) = cached() {
            return Ok(component);
        }

        let keep = |component: Component| {
            entry.iter().for_each(|entry| drop(entry.store(&component)));
            Ok(component)
        };
        let wasm = match self {
            Self::BuiltIn(family) => match precompiled::load(engine, family) {
                Some(component) => return keep(component),
                None => Cow::Borrowed(family.wasm),
            },
            Self::File(file) => Cow::Owned(file.read()?),
        };
        inspect::inspect(&wasm).map_err(|mistake| self.with_label(mistake))?;
        let _notice = self.notice_if_slow(wasm.len());
        let _lock = entry.as_ref().map(cache::CacheEntry::lock);
        if let Some(component) = cached() {
            return Ok(component);
        }
        let compiled = Component::from_binary(engine, &wasm);
        keep(compiled.map_err(|error| self.with_label(inspect::malformed(&error)))?)
    }

    /// Prints a notice that a compile is under way, unless the returned value is dropped soon.
    fn notice_if_slow(&self, bytes: usize) -> mpsc::Sender<()> {
        let (working, done) = mpsc::channel();
        let notice = format!("compiling {} ({:.1} MB)", self.label(), bytes as f64 / 1e6);
        std::thread::spawn(move || {
            if done.recv_timeout(SLOW_COMPILE) == Err(mpsc::RecvTimeoutError::Timeout) {
                writeln!(anstream::stderr(), "{notice}; later runs load it from the cache").ok();
            }
        });
        working
    }
}
