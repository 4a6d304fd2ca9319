//! `sync --since`: what the lock of an earlier commit pins, and the present one does not.

use std::collections::BTreeMap;

use crate::lock::format::{Lock, Pin};
use crate::owners::remote::RemoteSource;
use crate::project::{Project, earlier_text};
use crate::system::Error;
use crate::system::reads::Want;

/// None if the commit at which the work tree branched off `revision` has no lock.
pub fn lock(repository: &Project, revision: &str) -> Result<Option<Lock>, Error> {
    let Some(text) = earlier_text(&repository.synced.lock_path, revision)? else {
        return Ok(None);
    };
    match Lock::parse(&text) {
        Ok(lock) => Ok(Some(lock)),
        Err(reason) => Err(Error::Since {
            revision: revision.to_owned(),
            reason: format!("its lock: {reason}"),
        }),
    }
}

/// The charts, bases and files of `earlier` that differ from those of `present`. Schemas are not
/// compared.
pub fn pins(
    earlier: Lock,
    present: &Lock,
    wanted: &BTreeMap<RemoteSource, Want>,
) -> Vec<(RemoteSource, Pin)> {
    let mut wanted: Vec<RemoteSource> = wanted.keys().cloned().collect();
    let mut pins = Vec::new();
    for (mut source, pin) in earlier.pins {
        if present.pins.get(&source) == Some(&pin) {
            continue;
        }
        let Some(address) = source.address_mut() else {
            continue;
        };
        // A lock holds no credential, so those come from the files that name the same address
        // today.
        if let Some(written) = wanted
            .iter_mut()
            .filter_map(RemoteSource::address_mut)
            .find(|written| *written == address)
        {
            *address = written.clone();
        }
        pins.push((source, pin));
    }
    pins
}
