//! A slot's files at one moment, to go back to. Only what cannot be had elsewhere is copied.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::time::SystemTime;

use redfirst_core::files::{Scratch, Then, create_file, walk};

use super::image::{Form, Shape, Shapes};
use super::marks::{Mark, Marks};
use super::mend::Mending;
use super::{Image, Slot};

type ReadFile<'a> = dyn Fn(&str) -> io::Result<Vec<u8>> + 'a;

/// Where a slot's files came from.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// What the slot was last reset to.
    Image(&'a Image),
    /// Gives each file as it was at `Slot::mark_all`.
    Store(&'a ReadFile<'a>),
}

pub struct Frozen<'a> {
    origin: Origin<'a>,
    shapes: Shapes,
    marks: Marks,
    folder: Scratch,
    /// The name in `folder` of each file that is not as the origin has it.
    copies: HashMap<String, PathBuf>,
}

impl<'a> Frozen<'a> {
    pub fn of(slot: &Slot, origin: Origin<'a>) -> io::Result<Self> {
        let image = match origin {
            Origin::Image(image) => Some(image.id),
            Origin::Store(_) => None,
        };
        let (mut shapes, mut marks, mut copies) = (Shapes::new(), Marks::default(), HashMap::new());
        let (folder, now, mut by_inode) = (Scratch::new()?, slot.now()?, HashMap::new());
        walk(&slot.trial, &mut |found| {
            let shape = Shape::of(found)?;
            let pristine = slot.pristine.marks.intact(found);
            let pristine = pristine.filter(|_| slot.pristine.image == image);
            if shape.form == Form::File && pristine.is_none() {
                let own = copies.len();
                let number = shape.inode.map_or(own, |it| *by_inode.entry(it).or_insert(own));
                let name = PathBuf::from(number.to_string());
                if number == own {
                    let mut file = found.open()?.into_std();
                    create_file(folder.dir(), &name, &mut file, 0o600, SystemTime::UNIX_EPOCH)?;
                }
                copies.insert(found.path.to_owned(), name);
            }
            marks.set(found.path, pristine.or_else(|| Mark::of_found(found)), now);
            shapes.insert(found.path.to_owned(), shape);
            Ok(Then::Descend)
        })?;
        Ok(Self { origin, shapes, marks, folder, copies })
    }

    /// Undoes all that was done to the slot's workspace and origin since.
    pub fn put_back(&mut self, slot: &Slot) -> io::Result<()> {
        let dir = &slot.trial;
        let write_file = |path: &str, shape: &Shape| match (self.copies.get(path), self.origin) {
            (Some(name), _) => shape.copy(&self.folder, name, dir),
            (None, Origin::Image(image)) => shape.copy(&image.folder, &shape.path, dir),
            (None, Origin::Store(read)) => shape.write(&mut &read(path)?[..], dir),
        };
        Mending { target: slot.target(dir), shapes: &self.shapes, write_file: &write_file }
            .run(&mut self.marks)
    }
}
