//! The items of a sequence, or the entries of a mapping.

use std::ops::{Deref, DerefMut};

use small_fixed_array::FixedArray;

/// A boxed slice with a 32-bit length. That leaves room for the tag of a `Value`, and takes a sixth
/// off every tree.
#[derive(Clone, Debug)]
pub struct Children<T>(FixedArray<T, u32>);

impl<T> Children<T> {
    pub fn into_vec(self) -> Vec<T> {
        self.0.into_vec()
    }
}

impl<T> Default for Children<T> {
    fn default() -> Self {
        Self(FixedArray::empty())
    }
}

impl<T> From<Vec<T>> for Children<T> {
    fn from(children: Vec<T>) -> Self {
        // Nothing is cut off: `limits::NODES` keeps every length within a u32.
        Self(FixedArray::from_vec_trunc(children))
    }
}

impl<T> FromIterator<T> for Children<T> {
    fn from_iter<I: IntoIterator<Item = T>>(children: I) -> Self {
        Vec::from_iter(children).into()
    }
}

impl<T> Deref for Children<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for Children<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}
