//! The subject and the scenarios' files, as copies for confined programs to read.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::Dir;
use redfirst_core::files::{FIXTURE_TIME, Owner, Scratch, time_of};

use super::permissions::make_world_readable;
use super::{Image, Listing, Slot};

/// The root is an entry of the image like any other, so that it is put back like any other.
const ROOT: &str = "files";

pub struct Staged {
    path: PathBuf,
    _image: Arc<Image>,
}

impl Staged {
    /// `amend` may change the copy before anything sees it.
    pub fn image(
        listing: &Listing,
        amend: impl FnOnce(&Dir) -> io::Result<()>,
        owner: Owner,
    ) -> io::Result<Image> {
        let folder = Scratch::new()?;
        folder.dir().create_dir(ROOT)?;
        let files = folder.dir().open_dir(ROOT)?;
        listing.copy_into(&files, time_of(FIXTURE_TIME))?;
        amend(&files)?;
        if owner.is_some() {
            make_world_readable(folder.dir())?;
        }
        Image::of(folder)
    }

    /// The image itself, for programs that can change nothing about it.
    pub fn shared(image: Arc<Image>) -> Self {
        Self { path: image.folder.path().join(ROOT), _image: image }
    }

    /// A copy that is the slot's alone, rid of all that was done to it since it was last asked for.
    pub fn in_slot(slot: &Slot, name: &'static str, image: Arc<Image>) -> io::Result<Self> {
        Ok(Self { path: slot.side_copy(name, &image)?.join(ROOT), _image: image })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}
