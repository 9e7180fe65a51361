//! Whether a file, a folder or a listing holds a change. Each answer is a path that has changed.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};

use redfirst_core::evidence::EntryKind;
use redfirst_sandbox::workspace::Listing;

use super::Changes;

/// As many as the kernel follows.
const MOST_LINKS: usize = 40;

pub struct Lookup<'a> {
    root: &'a Path,
    top: &'a Path,
    changed: BTreeSet<&'a Path>,
    /// No listing has what was removed, so each folder up to the nearest that is left stands for it.
    bereft: HashMap<&'a Path, &'a Path>,
}

impl<'a> Lookup<'a> {
    pub fn new(changes: &'a Changes, root: &'a Path) -> Self {
        let mut bereft = HashMap::new();
        for path in &changes.differing {
            let gone = path.ancestors().take_while(|it| it.symlink_metadata().is_err());
            bereft.extend(gone.filter_map(Path::parent).map(|folder| (folder, &**path)));
        }
        let changed = changes.differing.iter().chain(&changes.ignored).map(|it| &**it).collect();
        Self { root, top: &changes.top, changed, bereft }
    }

    pub fn listing(&self, listing: &Listing) -> Option<PathBuf> {
        listing.0.values().find_map(|listed| match listed.kind {
            // What it leads to is listed too, if it is staged at all.
            EntryKind::Symlink => {
                let (links, target) = followed(&listed.source);
                let lost = self.below(&target).find(|_| !target.exists()).map(Into::into);
                links.iter().find_map(|link| self.above(link)).or(lost)
            }
            _ => self.at(&listed.source),
        })
    }

    /// A path from the project's root, with all that is in it.
    pub fn whole(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        let real = followed(&self.root.join(&path)).1;
        self.entry(path).or_else(|| self.below(&real).next().map(Into::into))
    }

    /// A path from the project's root, and each symlink on the way there.
    pub fn entry(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        let (links, real) = followed(&self.root.join(path));
        (links.iter().find_map(|link| self.above(link)))
            .or_else(|| real.symlink_metadata().is_ok().then(|| self.at(&real)).flatten())
            .or_else(|| self.changed.get(&*real).map(Into::into))
            .or_else(|| (!real.starts_with(self.top)).then_some(real))
    }

    fn at(&self, real: &Path) -> Option<PathBuf> {
        self.above(real).or_else(|| self.bereft.get(real).map(Into::into))
    }

    pub fn above(&self, real: &Path) -> Option<PathBuf> {
        real.ancestors().find(|path| self.changed.contains(path)).map(Into::into)
    }

    pub fn below<'b>(&'b self, real: &'b Path) -> impl Iterator<Item = &'b Path> {
        use std::ops::Bound::{Included, Unbounded};
        let from_there = self.changed.range::<Path, _>((Included(real), Unbounded));
        from_there.copied().take_while(move |path| path.starts_with(real))
    }
}

/// Each symlink on the way along a path, and where it ends, whether or not anything is there.
pub fn followed(path: &Path) -> (Vec<PathBuf>, PathBuf) {
    fn walk(path: &Path, links: &mut Vec<PathBuf>, real: &mut PathBuf) {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(real.pop()),
                _ => real.push(part),
            }
            if let Some(target) = real.read_link().ok().filter(|_| links.len() < MOST_LINKS) {
                links.push(real.clone());
                real.pop();
                walk(&target, links, real);
            }
        }
    }
    let (mut links, mut real) = Default::default();
    walk(path, &mut links, &mut real);
    (links, real)
}
