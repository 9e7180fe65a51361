//! Git objects, read by gix from a private copy that holds nothing but object files.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::Path;

use gix_hash::ObjectId;
use gix_object::{Find, Kind, compute_hash};

use crate::files::{Scratch, clear_path, create_file, system_time};

pub const SHA1: gix_hash::Kind = gix_hash::Kind::Sha1;
/// A few compressed bytes can claim to be an object of any size.
pub const MAX_OBJECT_BYTES: usize = 1 << 30;

/// Splits the path of a loose object or a pack into its repository and its path below `objects/`.
pub fn split_object_path(path: &str) -> Option<(&str, &str)> {
    let (repository, inside) = path.rsplit_once("/objects/")?;
    let (folder, name) = inside.split_once('/')?;
    let hex =
        |text: &str, length| text.len() == length && text.bytes().all(|b| b.is_ascii_hexdigit());
    let packed = folder == "pack" && name.starts_with("pack-") && !name.contains('/');
    let is_object = packed || (hex(folder, 2) && hex(name, 38));
    (is_object && repository.contains(".git")).then_some((repository, inside))
}

pub fn is_object_file(path: &str) -> bool {
    split_object_path(path).is_some()
}

pub struct Objects {
    pub folder: Scratch,
    /// Maps each object that held a secret to its redacted replacement.
    pub replaced: HashMap<ObjectId, ObjectId>,
}

impl Objects {
    pub fn new() -> io::Result<Self> {
        Ok(Self { folder: Scratch::new()?, replaced: HashMap::new() })
    }

    pub fn add_file(&self, inside: &str, mut content: impl Read) -> io::Result<()> {
        clear_path(self.folder.dir(), Path::new(inside))?;
        create_file(self.folder.dir(), Path::new(inside), &mut content, 0o600, system_time(0))
            .map(drop)
    }

    /// A gix handle cannot be shared between threads, so each query opens its own.
    pub fn reader(&self) -> io::Result<ObjectReader<'_>> {
        let options = gix_odb::store::init::Options {
            alloc_limit_bytes: Some(MAX_OBJECT_BYTES),
            use_multi_pack_index: false,
            ..Default::default()
        };
        let handle = gix_odb::at_opts(self.folder.path(), SHA1, None, options)?;
        Ok(ObjectReader { handle, of: self })
    }
}

pub struct ObjectReader<'a> {
    pub handle: gix_odb::Handle,
    of: &'a Objects,
}

impl ObjectReader<'_> {
    /// Refuses an object that does not match its id, so none can be forged or contain itself.
    pub fn read(&self, id: ObjectId) -> io::Result<(Kind, Vec<u8>)> {
        let mut buffer = Vec::new();
        let replacement = self.of.replaced.get(&id).copied();
        for id in std::iter::once(id).chain(replacement) {
            if let Some(object) = self.handle.try_find(&id, &mut buffer).map_err(damaged)? {
                if compute_hash(SHA1, object.kind, object.data).map_err(damaged)? != id {
                    return Err(damaged(format!("object {id} does not match its id")));
                }
                return Ok((object.kind, object.data.to_vec()));
            }
        }
        Err(damaged(format!("object {id} is missing")))
    }
}

pub fn damaged(cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("the trial's git repository cannot be read: {cause}"))
}
