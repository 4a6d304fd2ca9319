//! The one way to read files: from disk, or from the editor's buffers where there are any.
//!
//! A `Files` reads and parses each file once, and so is a snapshot. To see a change on disk, start with a new one.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::hash::{Hash, Hasher};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Error;
use super::git::Uncommitted;
use crate::base::limits;
use crate::base::source::Source;
use crate::kube::manifest::File;
use crate::order::applier::render_cvo_template;
use crate::set::Applier;

/// The PATH that stands for standard input.
pub const STDIN: &str = "-";

/// Paths are as the user sees them, and each source is named by the path that it was asked for.
#[derive(Default)]
pub struct Files {
    buffers: BTreeMap<PathBuf, Arc<Source>>,
    /// An `IndexSet` keeps its hashes, so it grows without a visit to every path while other threads wait.
    read: Mutex<IndexSet<Stored, FxBuildHasher>>,
    pub view: View,
}

/// What the files on disk stand for.
#[derive(Default)]
pub enum View {
    #[default]
    WorkTree,
    /// The commit that a hook is asked about. A folder's listing leaves out the files that were never added.
    Commit(Uncommitted),
    /// An earlier commit, written out. git tracked every file in it.
    Checkout,
}

/// What is in a folder. A link is not followed until it is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    Folder,
    File,
    /// A link, a pipe or a device.
    Other,
}

impl Files {
    /// The disk, with these texts in place of the files of their names, or beside them.
    pub fn with_buffers(buffers: impl IntoIterator<Item = Arc<Source>>) -> Self {
        Self { buffers: buffers.into_iter().map(|source| (source.path.clone(), source)).collect(), ..Self::default() }
    }

    pub fn with_view(view: View) -> Self {
        Self { view, ..Self::default() }
    }

    /// Whether a commit is being checked, and this file or folder was never added to it.
    pub fn is_untracked(&self, path: &Path) -> bool {
        matches!(&self.view, View::Commit(uncommitted) if uncommitted.is_untracked(path))
    }

    pub fn buffers(&self) -> impl Iterator<Item = &Path> {
        self.buffers.keys().map(PathBuf::as_path)
    }

    pub fn buffer(&self, path: &Path) -> Option<&Arc<Source>> {
        self.buffers.get(path)
    }

    /// How many files have been read so far.
    pub fn count(&self) -> usize {
        self.lock().len()
    }

    /// The entries of a folder, in byte order. The empty path is the current folder.
    pub fn list(&self, folder: &Path) -> io::Result<Vec<(PathBuf, EntryKind)>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(if folder.as_os_str().is_empty() { Path::new(".") } else { folder })? {
            let entry = entry?;
            entries.push((folder.join(entry.file_name()), entry.file_type()?.into()));
        }
        entries.retain(|(path, _)| !self.is_untracked(path));
        let buffers = self.buffers().filter(|path| path.parent() == Some(folder));
        entries.extend(buffers.map(|path| (path.to_owned(), EntryKind::File)));
        entries.sort_unstable_by(|(a, _), (b, _)| a.as_os_str().cmp(b.as_os_str()));
        entries.dedup_by(|(a, _), (b, _)| a.as_os_str() == b.as_os_str());
        Ok(entries)
    }

    /// The text of a regular file. A pipe is refused, since it may never end.
    pub fn source(&self, path: &Path) -> Result<Arc<Source>, Error> {
        Ok(Arc::clone(&self.stored(path, EntryKind::Other)?.source))
    }

    /// The objects of a file, as `applier` reads it. `kind` is what its folder's listing says, or else `Other`.
    pub fn manifest(&self, path: &Path, kind: EntryKind, applier: Option<Applier>) -> Result<Arc<File>, Error> {
        let stored = self.stored(path, kind)?;
        let parse = |applier| Arc::new(parse(Arc::clone(&stored.source), applier));
        if !may_be_cvo(applier) && render_cvo_template(&stored.source).is_some() {
            return Ok(parse(applier));
        }
        Ok(Arc::clone(stored.file.get_or_init(|| parse(None))))
    }

    /// Standard input, or a shell's `<(command)`. None for any other path.
    pub fn stream(&self, path: &Path) -> Option<Result<Source, Error>> {
        let (name, bytes) = if path == Path::new(STDIN) {
            (Path::new("<stdin>"), read_to_limit(io::stdin().lock()))
        } else if ["/dev/fd", "/dev/stdin", "/proc/self/fd"].iter().any(|prefix| path.starts_with(prefix)) {
            (path, fs::File::open(path).and_then(read_to_limit))
        } else {
            return None;
        };
        Some(bytes.map(|bytes| Source::decode(name, bytes)).map_err(|error| Error::unreadable(path, &error)))
    }

    /// The first lines of a file that is too large to be read whole.
    pub fn head(&self, path: &Path) -> Option<Source> {
        const BYTES: u64 = 16 << 10;
        fs::metadata(path).ok().filter(|metadata| metadata.is_file() && metadata.len() > limits::FILE_BYTES)?;
        Some(Source::decode(path, read_to_limit(fs::File::open(path).ok()?.take(BYTES)).ok()?))
    }

    fn stored(&self, path: &Path, kind: EntryKind) -> Result<Arc<Contents>, Error> {
        let path = path.strip_prefix(".").unwrap_or(path);
        if let Some(Stored(known)) = self.lock().get(path.as_os_str()) {
            return Ok(Arc::clone(known));
        }
        let source = match self.buffers.get(path) {
            Some(buffer) => Arc::clone(buffer),
            None => {
                Arc::new(Source::decode(path, read_bytes(path, kind).map_err(|error| Error::unreadable(path, &error))?))
            }
        };
        let contents = Arc::new(Contents { source, file: OnceLock::new() });
        self.lock().insert(Stored(Arc::clone(&contents)));
        Ok(contents)
    }

    fn lock(&self) -> MutexGuard<'_, IndexSet<Stored, FxBuildHasher>> {
        self.read.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Parses a file as `applier` would see it. Without one, the file's name tells whether it is a template of the CVO.
pub fn parse(source: impl Into<Arc<Source>>, applier: Option<Applier>) -> File {
    let source = source.into();
    let rendered = may_be_cvo(applier).then(|| render_cvo_template(&source)).flatten();
    File::read_rendered(source, rendered.as_deref())
}

fn may_be_cvo(applier: Option<Applier>) -> bool {
    applier.is_none_or(|applier| applier == Applier::Cvo)
}

impl From<fs::FileType> for EntryKind {
    fn from(kind: fs::FileType) -> Self {
        match (kind.is_dir(), kind.is_file()) {
            (true, _) => Self::Folder,
            (_, true) => Self::File,
            _ => Self::Other,
        }
    }
}

/// The contents of a regular file within the limit. Nothing keeps them.
pub fn read_bytes(path: &Path, kind: EntryKind) -> io::Result<Vec<u8>> {
    if kind != EntryKind::File && !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut file = fs::File::open(path)?;
    match file.metadata()?.len() {
        // Files under /proc have text, and report no size.
        0 => read_to_limit(file),
        size if size > limits::FILE_BYTES => Err(too_large()),
        size => {
            // Knowing the size spares a last read to find the end.
            let mut bytes = vec![0; size as usize];
            file.read_exact(&mut bytes)?;
            Ok(bytes)
        }
    }
}

fn read_to_limit(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limits::FILE_BYTES { Err(too_large()) } else { Ok(bytes) }
}

fn too_large() -> io::Error {
    io::Error::other(format!("it is {}", limits::too_large()))
}

struct Contents {
    source: Arc<Source>,
    file: OnceLock<Arc<File>>,
}

/// Looked up by the path that its source holds, so that no path is stored twice.
struct Stored(Arc<Contents>);

impl Borrow<OsStr> for Stored {
    fn borrow(&self) -> &OsStr {
        self.0.source.path.as_os_str()
    }
}

impl Hash for Stored {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.source.path.as_os_str().hash(state);
    }
}

impl PartialEq for Stored {
    fn eq(&self, other: &Self) -> bool {
        self.0.source.path.as_os_str() == other.0.source.path.as_os_str()
    }
}

impl Eq for Stored {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_once_and_a_buffer_lies_over_the_disk() {
        let folder = tempfile::tempdir().unwrap();
        let [saved, edited, new] = ["a.yaml", "b.yaml", "c.yaml"].map(|name| folder.path().join(name));
        [&saved, &edited].iter().for_each(|path| fs::write(path, "disk").unwrap());
        let files = Files::with_buffers([&edited, &new].map(|path| Arc::new(Source::new(path, "buffer"))));
        let texts = || {
            let listed = files.list(folder.path()).unwrap();
            listed.iter().map(|(path, _)| files.source(path).unwrap().text.clone()).collect::<Vec<_>>()
        };
        assert_eq!(texts(), ["disk", "buffer", "buffer"]);
        fs::write(&saved, "changed").unwrap();
        assert_eq!(texts(), ["disk", "buffer", "buffer"]);
    }
}
