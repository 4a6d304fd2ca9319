//! `sync --since`: what the lock of an earlier commit pins, and the present one does not.

use std::collections::BTreeMap;

use super::wanted::Want;
use crate::lock::format::{Lock, Pin};
use crate::owners::remote::source::Source;
use crate::project::{Project, since};
use crate::system::Error;

/// None if the commit at which the work tree branched off `revision` has no lock.
pub fn lock(repository: &Project, revision: &str) -> Result<Option<Lock>, Error> {
    let Some(text) = since::earlier_text(&repository.synced.lock_path, revision)? else { return Ok(None) };
    let damaged = |reason| Error::Since { revision: revision.to_owned(), reason: format!("its lock: {reason}") };
    Lock::parse(&text).map(Some).map_err(damaged)
}

/// The charts, bases and files of `earlier` that differ from those of `present`. Schemas are not compared.
pub fn pins(earlier: Lock, present: &Lock, wanted: &BTreeMap<Source, Want>) -> Vec<(Source, Pin)> {
    let mut wanted: Vec<Source> = wanted.keys().cloned().collect();
    let mut pins = Vec::new();
    for (mut source, pin) in earlier.pins {
        if present.pins.get(&source) == Some(&pin) {
            continue;
        }
        let Some(address) = source.address_mut() else { continue };
        // A lock holds no credential, so those come from the files that name the same address today.
        if let Some(written) = wanted.iter_mut().filter_map(Source::address_mut).find(|written| *written == address) {
            *address = written.clone();
        }
        pins.push((source, pin));
    }
    pins
}
