//! The files that one program can see.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

/// As many symlinks as Linux follows in one path.
const MAX_LINKS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Hidden,
    Read,
    Write,
}

/// Symlinks and their targets.
pub type Links = BTreeMap<PathBuf, PathBuf>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct View {
    /// Real paths. The nearest rule at or above a path decides, and parents sort first.
    pub rules: BTreeMap<PathBuf, Access>,
    /// The symlinks through which granted paths were named.
    pub links: Links,
    pub project: PathBuf,
}

impl View {
    pub fn access(&self, real: &Path) -> Access {
        real.ancestors().find_map(|path| self.rules.get(path).copied()).unwrap_or(Access::Hidden)
    }

    /// Whether this folder, or anything directly in it, is granted.
    pub fn reaches_into(&self, real: &Path) -> bool {
        let granted = self.rules.iter().filter(|(_, access)| **access != Access::Hidden);
        let mut named = granted.map(|(path, _)| path).chain(self.links.keys());
        self.access(real) != Access::Hidden || named.any(|path| path.parent() == Some(real))
    }

    /// Drops each rule and link that changes nothing, since each costs time at every launch.
    pub fn simplified(self) -> Self {
        let mut simple = Self { project: self.project, ..Self::default() };
        for (path, access) in self.rules {
            if simple.access(&path) != access {
                simple.rules.insert(path, access);
            }
        }
        let links = self.links.into_iter();
        simple.links = links.filter(|(link, _)| simple.access(link) == Access::Hidden).collect();
        simple
    }
}

/// The real path, if it exists. The symlinks on the way are added to `links`.
pub fn resolve(path: &Path, links: &mut Links) -> Option<PathBuf> {
    let mut followed = Vec::new();
    let real = walk(PathBuf::new(), &std::path::absolute(path).ok()?, &mut followed)?;
    links.extend(followed);
    Some(real)
}

fn walk(mut real: PathBuf, rest: &Path, followed: &mut Vec<(PathBuf, PathBuf)>) -> Option<PathBuf> {
    for component in rest.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            Component::RootDir | Component::Prefix(_) => real = "/".into(),
            Component::Normal(name) => {
                let next = real.join(name);
                if !next.symlink_metadata().ok()?.is_symlink() {
                    real = next;
                } else if followed.len() < MAX_LINKS {
                    let target = fs::read_link(&next).ok()?;
                    followed.push((next, target.clone()));
                    real = walk(real, &target, followed)?;
                } else {
                    return None;
                }
            }
        }
    }
    Some(real)
}
