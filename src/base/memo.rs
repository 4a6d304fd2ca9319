//! A cache of values that are compiled from text, such as patterns. It is emptied when it reaches
//! its capacity.

use std::sync::{Arc, PoisonError, RwLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

pub struct Memo<T> {
    entries: RwLock<FxHashMap<Box<str>, Arc<T>>>,
    capacity: usize,
}

impl<T> Memo<T> {
    pub const fn new(capacity: usize) -> Self {
        Self {
            entries: RwLock::new(FxHashMap::with_hasher(FxBuildHasher)),
            capacity,
        }
    }

    pub fn get(&self, text: &str, compile: impl FnOnce(&str) -> T) -> Arc<T> {
        if let Some(known) = self
            .entries
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(text)
        {
            return Arc::clone(known);
        }
        let compiled = Arc::new(compile(text));
        let mut entries = self.entries.write().unwrap_or_else(PoisonError::into_inner);
        if entries.len() >= self.capacity {
            entries.clear();
        }
        entries.insert(text.into(), Arc::clone(&compiled));
        compiled
    }
}
