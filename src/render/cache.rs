//! Keeps what kustomize and Helm printed, by the program's version, its arguments and the contents
//! of all that it read.
//!
//! An output may hold a Secret's value, in any spelling. So an entry is encrypted, with a key that
//! is made of those same inputs and is stored nowhere: whoever can read an entry has the files that
//! it came from.
//!
//! An entry gets its name in one rename, so runs need no lock. Whatever goes wrong here is a miss.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::SystemTime;

use chacha20poly1305::aead::Aead;
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use rustc_hash::{FxHashMap, FxHashSet};
use sha2::{Digest, Sha256};

use super::RenderFailure;
use super::mirror::Mirror;
use super::program::Output;
use crate::base::mutex::lock;
use crate::base::wording::hex;

/// A part of every key. Raising it retires the entries of an earlier build that may have kept a
/// wrong answer.
const GENERATION: u32 = 3;
const MAX_BYTES: u64 = 256 << 20;
const NONCE_BYTES: usize = 24;

/// The default keeps nothing on disk.
#[derive(Default)]
pub struct RenderCache {
    folder: Option<PathBuf>,
    /// How much this run may still add. It is measured when the first entry is written.
    room: OnceLock<AtomicU64>,
    /// What this run has rendered, by the digest of the arguments and the inputs.
    this_run: Mutex<FxHashMap<CacheKey, Output>>,
    /// How programs have failed to reach a host in this run, as in "Could not resolve host: a.test".
    network_faults: Mutex<FxHashSet<String>>,
    /// Whether a build that once found no network has been tried again. The first such build holds
    /// the lock, so that the others wait for its answer.
    has_tried_network: Mutex<bool>,
}

/// A digest of all that decides an output.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct CacheKey([u8; 32]);

impl RenderCache {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self {
            folder,
            ..Self::default()
        }
    }

    /// What `run` gives. `version` is that of the program. Where it is not known, the output is not
    /// kept on disk.
    pub(super) fn output<'v>(
        &self,
        arguments: &[String],
        version: impl FnOnce() -> Option<&'v String>,
        inputs: &Mirror,
        run: impl FnOnce() -> Result<Output, RenderFailure>,
    ) -> Result<Output, RenderFailure> {
        let key = CacheKey::of(arguments, inputs);
        if let Some(output) = lock(&self.this_run).get(&key) {
            return Ok(output.clone());
        }
        let output = if let Some(folder) = &self.folder
            && !inputs.has_outside_inputs
            && let Some(version) = version()
        {
            let own_version = env!("CARGO_PKG_VERSION");
            let key = key.with(format!("{own_version} {GENERATION} {version}"));
            self.output_in(folder, key, inputs, run)?
        } else {
            run()?
        };
        if output.succeeded() {
            lock(&self.this_run).insert(key, output.clone());
        }
        Ok(output)
    }

    fn output_in(
        &self,
        folder: &Path,
        key: CacheKey,
        inputs: &Mirror,
        run: impl FnOnce() -> Result<Output, RenderFailure>,
    ) -> Result<Output, RenderFailure> {
        // The message of a failure names the set's folder, which the key leaves out.
        let key_of_failure = key.with(inputs.folder().as_os_str().as_encoded_bytes());
        let mut first_trial = None;
        if let Some(output) = key.read(folder).or_else(|| key_of_failure.read(folder)) {
            if !inputs.has_remotes {
                return Ok(output);
            }
            let mut has_tried = lock(&self.has_tried_network);
            if self.is_still_unreachable(&output) {
                return Ok(output);
            }
            if !std::mem::replace(&mut *has_tried, true) {
                first_trial = Some(has_tried);
            }
        }
        let output = run()?;
        let is_repeatable = if inputs.has_remotes {
            self.note_network_fault(&output)
        } else {
            output.succeeded() || output.is_refusal_of_input()
        };
        drop(first_trial);
        // Output from an unsaved buffer is unlikely to be needed again.
        if is_repeatable && !inputs.has_buffers {
            let key = if output.succeeded() {
                key
            } else {
                key_of_failure
            };
            let _ = self.write(folder, key, &output);
        }
        Ok(output)
    }

    /// True if the build failed for a host that is out of reach.
    fn note_network_fault(&self, output: &Output) -> bool {
        let Some(fault) = output.network_fault() else {
            return false;
        };
        lock(&self.network_faults).insert(fault);
        true
    }

    /// A build that could not reach a host would fail again, if another has just failed in the same
    /// way. So a run with no network asks for each host once, and not once for each set.
    fn is_still_unreachable(&self, earlier: &Output) -> bool {
        earlier
            .network_fault()
            .is_some_and(|fault| lock(&self.network_faults).contains(&fault))
    }

    fn write(&self, folder: &Path, key: CacheKey, output: &Output) -> io::Result<()> {
        let sealed = key
            .seal(&serde_json::to_vec(output)?)
            .ok_or(io::ErrorKind::InvalidData)?;
        let room = self
            .room
            .get_or_init(|| make_room(folder, MAX_BYTES).into());
        if room
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| {
                left.checked_sub(sealed.len() as u64)
            })
            .is_ok()
        {
            fs::create_dir_all(folder)?;
            // Only its owner can read such a file.
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&sealed)?;
            file.persist(key.path_in(folder))?;
        }
        Ok(())
    }
}

impl CacheKey {
    #[expect(
        clippy::unnecessary_debug_formatting,
        reason = "`Display` is lossy, and would give two paths one key"
    )]
    fn of(arguments: &[String], inputs: &Mirror) -> Self {
        let mut hash = Sha256::new();
        hash.update(format!("{arguments:?}"));
        for (path, contents) in inputs.entries() {
            hash.update(format!("{path:?} {:?}", contents.map(<[u8]>::len)));
            hash.update(contents.unwrap_or_default());
        }
        Self(hash.finalize().into())
    }

    /// Another key, from which this one cannot be had.
    fn with(self, more: impl AsRef<[u8]>) -> Self {
        let hash = Sha256::new().chain_update(self.0).chain_update(more);
        Self(hash.finalize().into())
    }

    fn path_in(self, folder: &Path) -> PathBuf {
        folder.join(hex(&self.with("name").0))
    }

    fn cipher(self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(&self.with("cipher").0.into())
    }

    /// The nonce, and then the encrypted text. The nonce is made of the text, since a chart with a
    /// random value gives many texts for one key.
    fn seal(self, text: &[u8]) -> Option<Vec<u8>> {
        let nonce: [u8; NONCE_BYTES] = *self.with("nonce").with(text).0.first_chunk()?;
        let encrypted = self.cipher().encrypt(&nonce.into(), text).ok()?;
        Some([&nonce[..], &encrypted].concat())
    }

    /// None also for an entry that is damaged.
    fn open(self, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, encrypted) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        self.cipher().decrypt(nonce.into(), encrypted).ok()
    }

    fn read(self, folder: &Path) -> Option<Output> {
        let mut file = File::open(self.path_in(folder)).ok()?;
        let mut sealed = Vec::new();
        file.read_to_end(&mut sealed).ok()?;
        let text = self.open(&sealed)?;
        // The time tells which entries are in use.
        let _ = file.set_modified(SystemTime::now());
        serde_json::from_slice(&text).ok()
    }
}

/// Deletes the entries that were used longest ago, down to half of `bound`, and returns how much is
/// then free.
fn make_room(folder: &Path, bound: u64) -> u64 {
    let mut entries: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| time_size_and_path(&entry))
        .collect();
    entries.sort_unstable();
    let mut used: u64 = entries.iter().map(|(_, size, _)| size).sum();
    for (_, size, path) in entries {
        if used > bound / 2 && fs::remove_file(path).is_ok() {
            used -= size;
        }
    }
    bound.saturating_sub(used)
}

fn time_size_and_path(entry: &fs::DirEntry) -> Option<(SystemTime, u64, PathBuf)> {
    let metadata = entry.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len(), entry.path()))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_entries_used_longest_ago_go_first() {
        let folder = tempfile::tempdir().unwrap();
        for (name, seconds) in [("a", 3), ("b", 1), ("c", 2)] {
            let file = File::create(folder.path().join(name)).unwrap();
            file.set_len(10).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds))
                .unwrap();
        }
        assert_eq!(make_room(folder.path(), 40), 20);
        assert_eq!(
            ["a", "b", "c"].map(|name| folder.path().join(name).exists()),
            [true, false, true]
        );
    }

    #[test]
    fn an_entry_opens_only_whole_and_with_the_key_of_its_inputs() {
        let key = CacheKey([7; 32]);
        let mut sealed = key.seal(b"password: hunter2").unwrap();
        assert!(memchr::memmem::find(&sealed, b"hunter2").is_none());
        assert_eq!(key.open(&sealed).unwrap(), b"password: hunter2");
        assert_eq!(key.with("name").open(&sealed), None);
        sealed[NONCE_BYTES] ^= 1;
        assert_eq!(key.open(&sealed), None);
    }
}
