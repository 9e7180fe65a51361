//! Finding a change in a file, a folder or a listing. Each method returns a changed path, if any.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};

use redfirst_core::evidence::EntryKind;
use redfirst_sandbox::workspace::Listing;

use super::Changes;

/// The most symlinks that the kernel follows in one path.
const MAX_SYMLINKS: usize = 40;

pub struct Lookup<'a> {
    root: &'a Path,
    pub git_root: &'a Path,
    changed: BTreeSet<&'a Path>,
    /// Maps a folder to a path that was removed below it. A listing lacks removed paths, so their
    /// parents, up to the nearest that still exists, count as changed.
    removed_under: HashMap<&'a Path, &'a Path>,
}

impl<'a> Lookup<'a> {
    pub fn new(changes: &'a Changes, root: &'a Path) -> Self {
        let mut removed_under = HashMap::new();
        for path in &changes.differing {
            let gone = path.ancestors().take_while(|it| it.symlink_metadata().is_err());
            removed_under.extend(gone.filter_map(Path::parent).map(|folder| (folder, &**path)));
        }
        let changed = changes.differing.iter().chain(&changes.ignored).map(|it| &**it).collect();
        Self { root, git_root: &changes.git_root, changed, removed_under }
    }

    pub fn in_listing(&self, listing: &Listing) -> Option<PathBuf> {
        listing.0.values().find_map(|listed| match listed.kind {
            // The link's target is listed too, if it is staged at all.
            EntryKind::Symlink => {
                let (links, target) = resolve_symlinks(&listed.source);
                let removed_target = self.below(&target).find(|_| !target.exists()).map(Into::into);
                links.iter().find_map(|link| self.above(link)).or(removed_target)
            }
            _ => self.change_at(&listed.source),
        })
    }

    /// Looks at a path from the project's root, and at everything below it.
    pub fn in_tree(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        let real = resolve_symlinks(&self.root.join(&path)).1;
        self.at_path(path).or_else(|| self.below(&real).next().map(Into::into))
    }

    /// Looks at a path from the project's root, and at each symlink on the way to it.
    pub fn at_path(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        let (links, real) = resolve_symlinks(&self.root.join(path));
        (links.iter().find_map(|link| self.above(link)))
            .or_else(|| real.symlink_metadata().is_ok().then(|| self.change_at(&real)).flatten())
            .or_else(|| self.changed.get(&*real).map(Into::into))
            .or_else(|| (!real.starts_with(self.git_root)).then_some(real))
    }

    fn change_at(&self, real: &Path) -> Option<PathBuf> {
        self.above(real).or_else(|| self.removed_under.get(real).map(Into::into))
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

/// Returns each symlink along a path, and the resolved path, whether or not that exists.
pub fn resolve_symlinks(path: &Path) -> (Vec<PathBuf>, PathBuf) {
    fn walk(path: &Path, links: &mut Vec<PathBuf>, real: &mut PathBuf) {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(real.pop()),
                _ => real.push(part),
            }
            if links.len() < MAX_SYMLINKS
                && let Ok(target) = real.read_link()
            {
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
