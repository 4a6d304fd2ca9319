//! An object that can be kept without borrowing its file.

use std::ops::Deref;
use std::sync::Arc;

use super::{File, Object};

#[derive(Clone, Debug)]
pub struct SharedObject {
    file: Arc<File>,
    index: usize,
}

impl SharedObject {
    pub fn all(file: &Arc<File>) -> impl Iterator<Item = Self> {
        (0..file.objects.len()).map(|index| Self {
            file: Arc::clone(file),
            index,
        })
    }

    pub fn file(&self) -> &File {
        &self.file
    }
}

impl Deref for SharedObject {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.file.objects[self.index]
    }
}
