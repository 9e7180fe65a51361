//! Finds a project's runs by id, by folder or as `latest`.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use super::reader::read_manifest;
use super::{Manifest, StoredRun, is_live, is_run_folder};
use crate::diagnostic::Diagnostic;

/// The folder, in a project's root, that holds all that redfirst writes there.
pub const STATE_FOLDER: &str = ".redfirst";

/// A run made with `--out` leaves a file of this extension that holds its path.
const POINTER: &str = "elsewhere";

/// The runs of one project.
pub struct Runs {
    folder: PathBuf,
}

impl Runs {
    pub fn of(root: &Path) -> Self {
        Self { folder: root.join(STATE_FOLDER).join("runs") }
    }

    /// The folder and manifest of each run that can still be read, newest first.
    pub fn newest_first(&self) -> impl Iterator<Item = (PathBuf, Manifest)> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut ids: Vec<_> = entries
            .filter_map(|entry| Some(entry.path().file_stem()?.to_str()?.to_owned()))
            .collect();
        ids.sort_unstable_by(|a, b| b.cmp(a));
        ids.into_iter().filter_map(|id| {
            let dir = self.folder_of(&id)?;
            let manifest = read_manifest(&dir).ok().filter(|manifest| manifest.id == id)?;
            Some((dir, manifest))
        })
    }

    /// The newest run that is wanted, and is not live.
    pub fn newest(&self, wanted: impl Fn(&Manifest) -> bool) -> Result<StoredRun, Diagnostic> {
        let found = self.newest_first().find(|(dir, manifest)| wanted(manifest) && !is_live(dir));
        let (dir, _) = found.ok_or_else(|| {
            Diagnostic::new("this project has no stored run to use")
                .remedy("`redfirst run` makes one, and `redfirst list --runs` shows them all")
        })?;
        StoredRun::open(&dir)
    }

    /// Opens what a user calls `RUN`. No name, or `latest`, is the newest run that is wanted and is
    /// neither a control's nor live.
    pub fn open(
        &self,
        name: Option<&str>,
        wanted: impl Fn(&Manifest) -> bool,
    ) -> Result<StoredRun, Diagnostic> {
        match name {
            None | Some("latest") => self.newest(|run| run.control.is_none() && wanted(run)),
            Some(name) => StoredRun::open(&self.find(name).ok_or_else(|| {
                Diagnostic::new(format!("`{name}` is neither a run's id nor a run's folder"))
                    .remedy("`redfirst list --runs` shows the stored runs")
            })?),
        }
    }

    /// The folder of the run with this id or path. A path is tried from here, then from the root.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        let from_root = self.folder.ancestors().nth(2).map(|root| root.join(name));
        let candidates = [Some(PathBuf::from(name)), from_root, self.folder_of(name)];
        candidates.into_iter().flatten().find(|dir| is_run_folder(dir))
    }

    fn folder_of(&self, id: &str) -> Option<PathBuf> {
        let own = self.folder.join(id);
        if own.is_dir() {
            return Some(own);
        }
        let dir = PathBuf::from(OsString::from_vec(fs::read(own.with_extension(POINTER)).ok()?));
        // The folder may since have been emptied and used for another run.
        read_manifest(&dir).is_ok_and(|manifest| manifest.id == id).then_some(dir)
    }

    /// Where a new run goes by default.
    pub(super) fn make_room(&self, id: &str) -> io::Result<PathBuf> {
        fs::create_dir_all(&self.folder)?;
        let ignore = self.folder.with_file_name(".gitignore");
        if !ignore.exists() {
            fs::write(ignore, "*\n")?;
        }
        Ok(self.folder.join(id))
    }

    pub(super) fn point_to(&self, id: &str, dir: &Path) -> io::Result<()> {
        fs::write(self.make_room(id)?.with_extension(POINTER), dir.as_os_str().as_encoded_bytes())
    }
}
