//! Copies of the subject and of the scenarios' files, for confined programs to read.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::Dir;
use redfirst_core::files::{FIXTURE_TIME, Owner, Scratch, system_time};

use super::permissions::make_world_readable;
use super::{Image, Listing, Slot};

/// The files go in a subfolder of the image, so that their root is restored like any other entry.
const ROOT: &str = "files";

pub struct Staged {
    path: PathBuf,
    _image: Arc<Image>,
}

impl Staged {
    /// Builds the image to stage. `amend` may edit the files first.
    pub fn image(
        listing: &Listing,
        amend: impl FnOnce(&Dir) -> io::Result<()>,
        owner: Owner,
    ) -> io::Result<Image> {
        let folder = Scratch::new()?;
        folder.dir().create_dir(ROOT)?;
        let files = folder.dir().open_dir(ROOT)?;
        listing.copy_into(&files, system_time(FIXTURE_TIME))?;
        amend(&files)?;
        if owner.is_some() {
            make_world_readable(folder.dir())?;
        }
        Image::of(folder)
    }

    /// Uses the image directly. This is only for programs that cannot change anything about it.
    pub fn shared(image: Arc<Image>) -> Self {
        Self { path: image.folder.path().join(ROOT), _image: image }
    }

    /// Uses a copy that is private to the slot. Any changes since its last use are undone.
    pub fn in_slot(slot: &Slot, name: &'static str, image: Arc<Image>) -> io::Result<Self> {
        Ok(Self { path: slot.side_copy(name, &image)?.join(ROOT), _image: image })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}
