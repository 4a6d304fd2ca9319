//! Short texts that a large set repeats many thousands of times: keys, kinds, namespaces, labels
//! and so on.

use std::cell::RefCell;
use std::hash::BuildHasher;

pub use arcstr::ArcStr as Name;
use rustc_hash::FxBuildHasher;

/// Each text has one slot, and takes it from whatever was there. So the table never grows.
const SLOTS: usize = 4096;
/// A longer text is seldom repeated, and the table would keep it from being freed.
const MAX_LENGTH: usize = 128;

/// The text, most likely in the same allocation as the last time that this thread asked for it.
pub fn shared(text: &str) -> Name {
    if text.len() > MAX_LENGTH {
        return text.into();
    }
    thread_local!(static RECENT: RefCell<Vec<Name>> = RefCell::new(vec![Name::new(); SLOTS]));
    RECENT.with_borrow_mut(|recent| {
        let slot = &mut recent[FxBuildHasher.hash_one(text) as usize % SLOTS];
        if *slot != text {
            *slot = text.into();
        }
        slot.clone()
    })
}
