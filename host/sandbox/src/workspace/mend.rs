//! Makes a folder what it once was, and touches only what differs.

#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use cap_std::fs::{Dir, Metadata};
use redfirst_core::files::{
    Owner, Then, clock_in, give, give_with_mode, make_node, remove, set_mode, set_time, walk,
};

use super::image::{Form, Image, Shape, Shapes};
use super::marks::{Mark, Marks};
use super::permissions::require_no_attributes;

/// A folder to be mended.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub dir: &'a Dir,
    pub owner: Owner,
    /// A folder of ours on the same file system, where its clock can be read.
    pub beside: &'a Dir,
    /// The `chattr` flags that a new folder inherits.
    pub flags: u32,
}

/// Which image a folder was last made from, and what in it is still as the image has it.
#[derive(Default)]
pub(super) struct Pristine {
    pub image: Option<u64>,
    pub marks: Marks,
}

impl Pristine {
    pub fn reset(&mut self, target: Target<'_>, image: &Image) -> io::Result<()> {
        if self.image.replace(image.id) != Some(image.id) {
            self.marks = Marks::default();
        }
        let write_file =
            |_: &str, shape: &Shape| shape.copy(&image.folder, &shape.path, target.dir);
        Mending { target, shapes: &image.shapes, write_file: &write_file }.run(&mut self.marks)
    }
}

type WriteFile<'a> = dyn Fn(&str, &Shape) -> io::Result<()> + 'a;

pub(super) struct Mending<'a> {
    pub target: Target<'a>,
    pub shapes: &'a Shapes,
    pub write_file: &'a WriteFile<'a>,
}

impl<'a> Mending<'a> {
    /// `marks` are of the entries that have their shapes. What cannot be mended is made anew.
    pub fn run(&self, marks: &mut Marks) -> io::Result<()> {
        if !marks.is_empty() && self.mend(marks).is_ok() {
            return Ok(());
        }
        *marks = Marks::default();
        let dir = self.target.dir;
        let names = dir.entries()?.map(|entry| Ok(entry?.file_name()));
        names.collect::<io::Result<Vec<_>>>()?.iter().try_for_each(|name| remove(dir, name))?;
        self.mend(marks)
    }

    fn mend(&self, marks: &mut Marks) -> io::Result<()> {
        let dir = self.target.dir;
        let (kept, mut touched_folders) = self.remove_what_differs(marks)?;
        let (mut made, mut first_names) = (Vec::new(), HashMap::<u64, &Path>::new());
        for (path, shape) in self.shapes.iter().filter(|(path, _)| !kept.contains(path.as_str())) {
            match shape.inode.map(|inode| *first_names.entry(inode).or_insert(&shape.path)) {
                Some(first) if first != shape.path => dir.hard_link(first, dir, &shape.path)?,
                _ => self.make(path, shape)?,
            }
            touched_folders.extend(path.rsplit_once('/').map(|(parent, _)| parent));
            match shape.form {
                Form::Folder => drop(touched_folders.insert(path)),
                _ => made.push((path.as_str(), &shape.path)),
            }
        }
        // Only now, since each new name of a file changes its stamp.
        let mut new_marks = Vec::with_capacity(made.len() + touched_folders.len());
        // A bare name takes one system call to look at, and a longer path three.
        for siblings in made.chunk_by(|(_, one), (_, next)| one.parent() == next.parent()) {
            let parent = siblings[0].1.parent().unwrap_or(Path::new(""));
            let parent = dir.open_dir(Path::new(".").join(parent))?;
            for (path, real) in siblings {
                let name = Path::new(real.file_name().unwrap_or_default());
                new_marks.push((*path, Mark::of(&parent, name, &parent.symlink_metadata(name)?)));
            }
        }
        // Deepest first, since a parent's mode may shut us out.
        for path in touched_folders.into_iter().rev() {
            let shape = &self.shapes[path];
            let meta = self.settle_folder(shape, kept.contains(path))?;
            new_marks.push((path, Mark::of(dir, &shape.path, &meta)));
        }
        if !new_marks.is_empty() {
            let now = clock_in(self.target.beside)?;
            new_marks.into_iter().for_each(|(path, mark)| marks.set(path, mark, now));
        }
        Ok(())
    }

    /// Returns what is left, and those of its folders that are open to us and yet to be settled.
    fn remove_what_differs(
        &self,
        marks: &Marks,
    ) -> io::Result<(HashSet<&'a str>, BTreeSet<&'a str>)> {
        let (dir, shapes) = (self.target.dir, self.shapes);
        let mut kept = HashSet::with_capacity(shapes.len());
        let mut touched_folders = BTreeSet::new();
        walk(dir, &mut |found| {
            let is_intact = marks.intact(found).is_some();
            match shapes.get_key_value(found.path) {
                Some((path, shape))
                    if is_intact || (shape.form == Form::Folder && found.meta.is_dir()) =>
                {
                    kept.insert(path.as_str());
                    if !is_intact || (found.meta.is_dir() && shape.mode & 0o700 != 0o700) {
                        touched_folders.insert(path.as_str());
                    }
                    Ok(Then::Descend)
                }
                _ => remove(found.parent, found.name).map(|()| Then::Skip),
            }
        })?;
        for folder in &touched_folders {
            set_mode(dir, &shapes[*folder].path, 0o700)?;
        }
        // The names of one file are made again together, or they would part.
        let linked = shapes.iter().filter_map(|(path, it)| Some((path.as_str(), it, it.inode?)));
        let lost = linked.clone().filter(|(path, ..)| !kept.contains(path));
        let parted: HashSet<_> = lost.map(|(.., inode)| inode).collect();
        for (path, shape, inode) in linked {
            if parted.contains(&inode) && kept.remove(path) {
                remove(dir, &shape.path)?;
            }
        }
        Ok((kept, touched_folders))
    }

    /// Makes one entry, where its parent is and it is not. A folder gets its mode later.
    fn make(&self, path: &str, shape: &Shape) -> io::Result<()> {
        let Target { dir, owner, .. } = self.target;
        match &shape.form {
            Form::File => {
                (self.write_file)(path, shape)?;
                return give_with_mode(dir, &shape.path, owner, shape.mode);
            }
            Form::Folder => dir.create_dir(&shape.path)?,
            Form::Symlink(target) => {
                dir.symlink_contents(target, &shape.path)?;
                set_time(dir, &shape.path, shape.modified_seconds())?;
            }
            Form::Special(node) => make_node(dir, &shape.path, *node, shape.mode)?,
        }
        give(dir, &shape.path, owner)
    }

    /// Fails if a program left something on an old folder that only a new folder is free of.
    fn settle_folder(&self, shape: &Shape, is_old: bool) -> io::Result<Metadata> {
        let folder = self.target.dir.open(&shape.path)?.into_std();
        if is_old {
            require_no_attributes(&folder, self.target.flags)?;
        }
        folder.set_modified(shape.modified)?;
        folder.set_permissions(PermissionsExt::from_mode(shape.mode))?;
        Metadata::from_file(&folder)
    }
}
