//! Keeps what kustomize and Helm printed, by the program's version, its arguments and the contents
//! of all that it read.
//!
//! An entry holds no Secret's value. Whatever a finding would mask is left out of it, and is noted
//! as a place in the inputs, which are available whenever the entry is found. An output with a
//! value that is in no input is not kept.
//!
//! An entry gets its name in one rename, so runs need no lock. Whatever goes wrong here is a miss.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::SystemTime;

use regex::Regex;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::RenderFailure;
use super::mirror::Mirror;
use super::program::Output;
use crate::base::wording::hex;
use crate::secrets::{Secrets, masked_text};

/// A part of every key. Raising it retires the entries of an earlier build that may have kept a
/// wrong answer.
const GENERATION: u32 = 2;
const MAX_BYTES: u64 = 256 << 20;
/// Each masked part of an output is searched for in all the inputs.
const MAX_GAPS: usize = 2000;

/// The default keeps nothing on disk.
#[derive(Default)]
pub struct RenderCache {
    folder: Option<PathBuf>,
    /// How much this run may still add. It is measured when the first entry is written.
    room: OnceLock<AtomicU64>,
    /// What this run has rendered, by the digest of the arguments and the inputs. It lives in
    /// memory, and so needs no mask.
    this_run: Mutex<FxHashMap<String, Output>>,
}

#[derive(Serialize, Deserialize)]
struct CacheEntry {
    masked: String,
    gaps: Vec<MaskedPart>,
}

/// A masked part of the output, and where the inputs have its text.
#[derive(Serialize, Deserialize)]
struct MaskedPart {
    at: usize,
    length: usize,
    input: usize,
    from: usize,
}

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
        secrets: &Secrets,
        run: impl FnOnce() -> Result<Output, RenderFailure>,
    ) -> Result<Output, RenderFailure> {
        let digest = digest(arguments, inputs);
        if let Some(output) = self.this_run().get(&digest) {
            return Ok(output.clone());
        }
        let output = if let Some(folder) = &self.folder
            && !inputs.has_outside_inputs
            && let Some(version) = version()
        {
            let name = Sha256::digest(format!(
                "{} {GENERATION} {version} {digest}",
                env!("CARGO_PKG_VERSION")
            ));
            self.output_at(&folder.join(hex(&name)), inputs, secrets, run)?
        } else {
            run()?
        };
        // The message of a failure names the folder, which the digest leaves out.
        if output.succeeded {
            self.this_run().insert(digest, output.clone());
        }
        Ok(output)
    }

    fn this_run(&self) -> MutexGuard<'_, FxHashMap<String, Output>> {
        self.this_run.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn output_at(
        &self,
        path: &Path,
        inputs: &Mirror,
        secrets: &Secrets,
        run: impl FnOnce() -> Result<Output, RenderFailure>,
    ) -> Result<Output, RenderFailure> {
        let texts: Vec<&[u8]> = inputs
            .entries()
            .filter_map(|(_, contents)| contents)
            .collect();
        if let Some(stdout) = read(path).and_then(|entry| entry.filled(&texts)) {
            return Ok(Output::of_success(stdout));
        }
        let output = run()?;
        // Two outputs are not cached. Helm's "unknown hook" warning becomes a finding, and the
        // cache keeps no stderr. Output from an unsaved buffer is unlikely to be needed again.
        if output.succeeded
            && !output.logged("unknown hook")
            && !inputs.has_buffers
            && let Some(entry) = CacheEntry::new(&output.stdout, &texts, secrets)
        {
            let _ = self.write(path, &entry);
        }
        Ok(output)
    }

    fn write(&self, path: &Path, entry: &CacheEntry) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        let json = serde_json::to_string(entry)?;
        let text = format!("{}\n{json}", hex(&Sha256::digest(&json)));
        let room = self
            .room
            .get_or_init(|| make_room(folder, MAX_BYTES).into());
        if room
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| {
                left.checked_sub(text.len() as u64)
            })
            .is_ok()
        {
            fs::create_dir_all(folder)?;
            // Only its owner can read such a file.
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(text.as_bytes())?;
            file.persist(path)?;
        }
        Ok(())
    }
}

#[expect(
    clippy::unnecessary_debug_formatting,
    reason = "`Display` is lossy, and would give two paths one key"
)]
fn digest(arguments: &[String], inputs: &Mirror) -> String {
    let mut hash = Sha256::new();
    hash.update(format!("{arguments:?}"));
    for (path, contents) in inputs.entries() {
        hash.update(format!("{path:?} {:?}", contents.map(<[u8]>::len)));
        hash.update(contents.unwrap_or_default());
    }
    hex(&hash.finalize())
}

fn read(path: &Path) -> Option<CacheEntry> {
    let file = File::open(path).ok()?;
    let text = io::read_to_string(&file).ok()?;
    let (_, json) = text
        .split_once('\n')
        .filter(|(checksum, json)| *checksum == hex(&Sha256::digest(json)))?;
    // The time tells which entries are in use.
    let _ = file.set_modified(SystemTime::now());
    serde_json::from_str(json).ok()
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

/// The offsets of the bytes of `output` that a finding would mask. None if masking would move any
/// byte.
fn hidden_offsets(output: &str, secrets: &Secrets) -> Option<Vec<usize>> {
    // The mask also covers the annotation that kustomize was asked to add, which holds only a
    // file's name.
    static ORIGIN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^    config\.kubernetes\.io/origin: \|\n      path: .*$")
            .expect("the pattern is valid")
    });
    let by_shape = masked_text(output).unwrap_or_else(|| output.to_owned());
    let by_value = secrets.scrub(output);
    if by_shape.len() != output.len() || by_value.len() != output.len() {
        return None;
    }
    let origins: Vec<_> = ORIGIN
        .find_iter(output)
        .map(|found| found.range())
        .collect();
    let mut hidden = Vec::new();
    for (at, byte) in output.bytes().enumerate() {
        if by_shape.as_bytes()[at] == byte && by_value.as_bytes()[at] == byte {
            continue;
        }
        let next_origin = origins.get(origins.partition_point(|origin| origin.end <= at));
        if next_origin.is_none_or(|origin| !origin.contains(&at)) {
            hidden.push(at);
        }
    }
    Some(hidden)
}

impl CacheEntry {
    fn new(output: &str, inputs: &[&[u8]], secrets: &Secrets) -> Option<Self> {
        let hidden = hidden_offsets(output, secrets)?;
        let mut masked = output.as_bytes().to_vec();
        let mut gaps = Vec::new();
        for run in hidden.chunk_by(|a, b| a + 1 == *b) {
            if gaps.len() >= MAX_GAPS {
                return None;
            }
            let at = run[0];
            let length = run.len();
            let finder = memchr::memmem::Finder::new(&output.as_bytes()[at..at + length]);
            let (input, from) = inputs
                .iter()
                .enumerate()
                .find_map(|(input, text)| Some((input, finder.find(text)?)))?;
            masked[at..at + length].fill(b'*');
            gaps.push(MaskedPart {
                at,
                length,
                input,
                from,
            });
        }
        Some(Self {
            masked: String::from_utf8(masked).ok()?,
            gaps,
        })
    }

    fn filled(self, inputs: &[&[u8]]) -> Option<String> {
        let mut output = self.masked.into_bytes();
        for MaskedPart {
            at,
            length,
            input,
            from,
        } in self.gaps
        {
            output
                .get_mut(at..)?
                .get_mut(..length)?
                .copy_from_slice(inputs.get(input)?.get(from..)?.get(..length)?);
        }
        String::from_utf8(output).ok()
    }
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
    fn a_secrets_value_comes_back_from_the_inputs() {
        let output =
            "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\nstringData:\n  key: hüntér2\n";
        let inputs: [&[u8]; 2] = [b"resources: []", "stringData: {key: hüntér2}".as_bytes()];
        let entry = CacheEntry::new(output, &inputs, &Secrets::default()).unwrap();
        assert!(!entry.masked.contains("nt"), "{}", entry.masked);
        assert_eq!(entry.filled(&inputs).unwrap(), output);
        assert!(CacheEntry::new(output, &inputs[..1], &Secrets::default()).is_none());
    }
}
