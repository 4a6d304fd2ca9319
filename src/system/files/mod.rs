//! The one way to read files: from disk, from the editor's buffers where there are any, or from an
//! earlier commit.
//!
//! A `Files` reads and parses each file once, and so is a snapshot. To see a change on disk, start
//! with a new one.

mod disk;
mod resolve;

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::hash::{Hash, Hasher};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, RwLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::git::{Revision, Uncommitted, Was};
use super::{Error, Reads};
use crate::base::limits;
use crate::base::mutex::lock;
use crate::base::paths::{absolute, tidy};
use crate::base::source::Source;
use crate::kube::manifest::File;
use crate::order::applier::render_cvo_template;
use crate::set::Applier;
use crate::yaml::{self, Node};
use disk::{read_bytes, read_to_limit};
use resolve::Resolved;

/// The PATH that stands for standard input.
pub const STDIN: &str = "-";

/// A handle, which shares all that was read with its clones. Paths are as the user sees them, and
/// each source is named by the path that it was asked for.
#[derive(Clone, Default)]
pub struct Files {
    store: Arc<FileStore>,
    /// Where a handle from [`Files::recording`] notes what it is asked for.
    reads: Option<Arc<Mutex<Reads>>>,
}

#[derive(Default)]
struct FileStore {
    view: View,
    buffers: BTreeMap<PathBuf, Arc<Source>>,
    contents: Mutex<FxHashSet<ByPath>>,
    resolved: RwLock<FxHashMap<OsString, Arc<Resolved>>>,
    current_folder: OnceLock<PathBuf>,
}

/// What the files stand for.
#[derive(Default)]
pub enum View {
    #[default]
    WorkTree,
    /// The commit that a hook is asked about. A folder's listing leaves out the files that were
    /// never added.
    Commit(Uncommitted),
    Earlier(EarlierView),
}

/// An earlier commit, at the paths of the work tree. Only the files that differ are read from git.
pub struct EarlierView {
    pub revision: Revision,
    /// Has parsed most of the other files already.
    pub present: Files,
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
        let buffers = buffers
            .into_iter()
            .map(|source| (source.path.clone(), source))
            .collect();
        Self {
            store: Arc::new(FileStore {
                buffers,
                ..FileStore::default()
            }),
            reads: None,
        }
    }

    pub fn with_view(view: View) -> Self {
        Self {
            store: Arc::new(FileStore {
                view,
                ..FileStore::default()
            }),
            reads: None,
        }
    }

    pub fn view(&self) -> &View {
        &self.store.view
    }

    /// The commit that the files are those of, if that is an earlier one.
    pub fn revision(&self) -> Option<&Revision> {
        match self.view() {
            View::Earlier(earlier) => Some(&earlier.revision),
            View::WorkTree | View::Commit(_) => None,
        }
    }

    /// A handle that notes all that it is asked for, until [`Files::take_reads`].
    pub fn recording(&self) -> Self {
        Self {
            store: Arc::clone(&self.store),
            reads: Some(Arc::default()),
        }
    }

    pub fn take_reads(&self) -> Reads {
        let mut taken = Reads::default();
        self.record(|reads| taken = std::mem::take(reads));
        taken
    }

    /// Notes what was read from somewhere else than a file, if this handle records.
    pub fn record(&self, note: impl FnOnce(&mut Reads)) {
        if let Some(reads) = &self.reads {
            note(&mut lock(reads));
        }
    }

    /// Notes a file or a whole folder that another handle has read, for many sets at once.
    pub fn record_shared(&self, path: &Path) {
        let resolved = self.follow(path);
        self.record(|reads| _ = reads.paths.insert(resolved.real.clone()));
    }

    /// As `paths::absolute`, with no call to the system.
    pub fn absolute(&self, path: &Path) -> PathBuf {
        tidy(&self.current_folder().join(path))
    }

    /// The path with its links followed. None if it leads nowhere.
    pub fn real(&self, path: &Path) -> Option<PathBuf> {
        let resolved = self.follow(path);
        resolved.kind.map(|_| resolved.real.clone())
    }

    /// The path under which [`Reads`] would have this one: its folder is real, as far as it exists.
    pub fn as_recorded(&self, path: &Path) -> PathBuf {
        let path = self.absolute(path);
        for folder in path.ancestors().skip(1) {
            if let (Some(real), Ok(below)) = (self.real(folder), path.strip_prefix(folder)) {
                return real.join(below);
            }
        }
        path
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.follow(path).kind.is_some()
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.follow(path).kind == Some(EntryKind::File)
    }

    pub fn is_dir(&self, path: &Path) -> bool {
        self.follow(path).kind == Some(EntryKind::Folder)
    }

    /// Whether a commit is being checked, and this file or folder was never added to it.
    pub fn is_untracked(&self, path: &Path) -> bool {
        match self.view() {
            View::WorkTree => false,
            View::Commit(uncommitted) => uncommitted.is_untracked(path),
            View::Earlier(earlier) => earlier.present.is_untracked(path),
        }
    }

    pub fn buffers(&self) -> impl Iterator<Item = &Path> {
        self.store.buffers.keys().map(PathBuf::as_path)
    }

    pub fn buffer(&self, path: &Path) -> Option<&Arc<Source>> {
        self.store.buffers.get(path)
    }

    /// How many files have been read so far.
    pub fn count(&self) -> usize {
        self.contents().len()
    }

    /// The entries of a folder, in byte order. The empty path is the current folder.
    pub fn list(&self, folder: &Path) -> io::Result<Vec<(PathBuf, EntryKind)>> {
        let resolved = self.follow(folder);
        self.record(|reads| _ = reads.listings.insert(resolved.real.clone()));
        let mut entries = Vec::new();
        let on_disk = match fs::read_dir(self.current_folder().join(folder)) {
            Err(_)
                if self
                    .revision()
                    .is_some_and(|revision| revision.had_folder(&resolved.real)) =>
            {
                None
            }
            listing => Some(listing?),
        };
        for entry in on_disk.into_iter().flatten() {
            let entry = entry?;
            let name = entry.file_name();
            if self
                .revision()
                .is_none_or(|revision| revision.was(&resolved.real.join(&name)).is_none())
            {
                entries.push((folder.join(name), entry.file_type()?.into()));
            }
        }
        entries.retain(|(path, _)| !self.is_untracked(path));
        if let Some(revision) = self.revision() {
            for (name, was) in revision.differences_in(&resolved.real) {
                match was {
                    Was::Absent => {}
                    Was::Folder => entries.push((folder.join(name), EntryKind::Folder)),
                    Was::File(_) => entries.push((folder.join(name), EntryKind::File)),
                    Was::Link(_) => entries.push((folder.join(name), EntryKind::Other)),
                }
            }
        }
        let buffers = self.buffers().filter(|path| path.parent() == Some(folder));
        entries.extend(buffers.map(|path| (path.to_owned(), EntryKind::File)));
        entries.sort_unstable_by(|(a, _), (b, _)| a.as_os_str().cmp(b.as_os_str()));
        entries.dedup_by(|(a, _), (b, _)| a.as_os_str() == b.as_os_str());
        Ok(entries)
    }

    /// The contents of a regular file, as they are saved. Nothing keeps them.
    pub fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.record_file(path);
        self.read(path, EntryKind::Other)
    }

    /// The text of a regular file. A pipe is refused, since it may never end.
    pub fn source(&self, path: &Path) -> Result<Arc<Source>, Error> {
        Ok(Arc::clone(&self.stored(path, EntryKind::Other)?.source))
    }

    /// A file that holds the settings of a program, such as a kustomization, with its first
    /// mapping. That is null if the file has none.
    pub fn mapping(&self, path: &Path) -> Result<(Arc<Source>, Arc<Node>), Error> {
        let stored = self.stored(path, EntryKind::Other)?;
        let root = stored.mapping.get_or_init(|| {
            Arc::new(
                yaml::roots(&stored.source.text)
                    .find(Node::is_mapping)
                    .unwrap_or_else(|| yaml::ABSENT.clone()),
            )
        });
        Ok((Arc::clone(&stored.source), Arc::clone(root)))
    }

    /// The objects of a file, as `applier` reads it. `kind` is what its folder's listing says, or
    /// else `Other`.
    pub fn manifest(
        &self,
        path: &Path,
        kind: EntryKind,
        applier: Option<Applier>,
    ) -> Result<Arc<File>, Error> {
        let stored = self.stored(path, kind)?;
        if !may_be_cvo(applier) && render_cvo_template(&stored.source).is_some() {
            return Ok(Arc::new(parse(Arc::clone(&stored.source), applier)));
        }
        Ok(Arc::clone(stored.file.get_or_init(|| {
            Arc::new(parse(Arc::clone(&stored.source), None))
        })))
    }

    /// The first lines of a file that is too large to be read whole.
    pub fn head(path: &Path) -> Option<Source> {
        const BYTES: u64 = 16 << 10;
        fs::metadata(path)
            .ok()
            .filter(|metadata| metadata.is_file() && metadata.len() > limits::FILE_BYTES)?;
        Some(Source::decode(
            path,
            read_to_limit(fs::File::open(path).ok()?.take(BYTES)).ok()?,
        ))
    }

    /// Standard input, or a shell's `<(command)`. None for any other path.
    pub fn stream(path: &Path) -> Option<Result<Source, Error>> {
        let (name, bytes) = if path == Path::new(STDIN) {
            (Path::new("<stdin>"), read_to_limit(io::stdin().lock()))
        } else if ["/dev/fd", "/dev/stdin", "/proc/self/fd"]
            .iter()
            .any(|prefix| path.starts_with(prefix))
        {
            (path, fs::File::open(path).and_then(read_to_limit))
        } else {
            return None;
        };
        Some(
            bytes
                .map(|bytes| Source::decode(name, bytes))
                .map_err(|error| Error::unreadable(path, &error)),
        )
    }

    fn current_folder(&self) -> &Path {
        self.store
            .current_folder
            .get_or_init(|| absolute(Path::new(".")))
    }

    /// Resolves the path, and notes all that decides where it leads.
    fn follow(&self, path: &Path) -> Arc<Resolved> {
        let resolved = self.resolve(&self.current_folder().join(path));
        self.record(|reads| {
            reads.paths.extend(resolved.links.iter().cloned());
            if resolved.kind != Some(EntryKind::Folder) && !reads.paths.contains(&resolved.real) {
                reads.paths.insert(resolved.real.clone());
            }
        });
        resolved
    }

    /// Notes a file as if it were read.
    pub fn record_file(&self, path: &Path) {
        if self.reads.is_some() {
            self.follow(path);
        }
    }

    fn stored(&self, path: &Path, kind: EntryKind) -> Result<Arc<FileContents>, Error> {
        // The record of a listing stands for the regular files in it.
        if kind != EntryKind::File {
            self.record_file(path);
        }
        let path = path.strip_prefix(".").unwrap_or(path);
        if let Some(ByPath(known)) = self.contents().get(path.as_os_str()) {
            return Ok(Arc::clone(known));
        }
        let contents = if let Some(present) = self.present_with_same(path) {
            present.stored(path, kind)?
        } else {
            let source = if let Some(buffer) = self.buffer(path) {
                Arc::clone(buffer)
            } else if let Some(buffer) = self.buffer_behind_link(path) {
                Arc::new(Source::new(path, &buffer.text))
            } else {
                let bytes = self
                    .read(path, kind)
                    .map_err(|error| Error::unreadable(path, &error))?;
                Arc::new(Source::decode(path, bytes))
            };
            Arc::new(FileContents {
                source,
                file: OnceLock::new(),
                mapping: OnceLock::new(),
            })
        };
        self.contents().insert(ByPath(Arc::clone(&contents)));
        Ok(contents)
    }

    /// The buffer of the same file, where the editor has it open under another path.
    fn buffer_behind_link(&self, path: &Path) -> Option<&Arc<Source>> {
        self.store
            .buffers
            .values()
            .find(|buffer| self.follow(path).real == self.resolve(&buffer.path).real)
    }

    /// The files of the work tree, if these are an earlier commit's and the path leads to the same
    /// text in both.
    fn present_with_same(&self, path: &Path) -> Option<&Self> {
        let View::Earlier(EarlierView { revision, present }) = self.view() else {
            return None;
        };
        let resolved = self.follow(path);
        let is_same = resolved
            .links
            .iter()
            .chain([&resolved.real])
            .all(|part| revision.was(part).is_none());
        if is_same && resolved.kind.is_some() && present.buffer(path).is_none() {
            Some(present)
        } else {
            None
        }
    }

    fn read(&self, path: &Path, kind: EntryKind) -> io::Result<Vec<u8>> {
        let Some(revision) = self.revision() else {
            return read_bytes(path, kind);
        };
        let resolved = self.follow(path);
        match revision.was(&resolved.real) {
            _ if resolved.kind.is_none() => Err(io::ErrorKind::NotFound.into()),
            Some(Was::File(blob)) => read_to_limit(revision.read(blob)?.as_slice()),
            _ => read_bytes(&resolved.real, kind),
        }
    }

    fn contents(&self) -> MutexGuard<'_, FxHashSet<ByPath>> {
        lock(&self.store.contents)
    }
}

/// Parses a file as `applier` would see it. Without one, the file's name tells whether it is a
/// template of the CVO.
pub fn parse(source: impl Into<Arc<Source>>, applier: Option<Applier>) -> File {
    let source = source.into();
    let rendered = if may_be_cvo(applier) {
        render_cvo_template(&source)
    } else {
        None
    };
    File::read_rendered(source, rendered.as_deref())
}

fn may_be_cvo(applier: Option<Applier>) -> bool {
    applier.is_none_or(|applier| applier == Applier::Cvo)
}

impl From<fs::FileType> for EntryKind {
    fn from(kind: fs::FileType) -> Self {
        if kind.is_dir() {
            Self::Folder
        } else if kind.is_file() {
            Self::File
        } else {
            Self::Other
        }
    }
}

struct FileContents {
    source: Arc<Source>,
    file: OnceLock<Arc<File>>,
    mapping: OnceLock<Arc<Node>>,
}

/// Looked up by the path that its source holds, so that no path is stored twice.
struct ByPath(Arc<FileContents>);

impl Borrow<OsStr> for ByPath {
    fn borrow(&self) -> &OsStr {
        self.0.source.path.as_os_str()
    }
}

impl Hash for ByPath {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.source.path.as_os_str().hash(state);
    }
}

impl PartialEq for ByPath {
    fn eq(&self, other: &Self) -> bool {
        self.0.source.path.as_os_str() == other.0.source.path.as_os_str()
    }
}

impl Eq for ByPath {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_once_and_a_buffer_lies_over_the_disk() {
        let folder = tempfile::tempdir().unwrap();
        let [saved, edited, new] =
            ["a.yaml", "b.yaml", "c.yaml"].map(|name| folder.path().join(name));
        fs::write(&saved, "disk").unwrap();
        fs::write(&edited, "disk").unwrap();
        let files =
            Files::with_buffers([&edited, &new].map(|path| Arc::new(Source::new(path, "buffer"))));
        let texts = || {
            let listed = files.list(folder.path()).unwrap();
            listed
                .iter()
                .map(|(path, _)| files.source(path).unwrap().text.clone())
                .collect::<Vec<_>>()
        };
        assert_eq!(texts(), ["disk", "buffer", "buffer"]);
        fs::write(&saved, "changed").unwrap();
        assert_eq!(texts(), ["disk", "buffer", "buffer"]);
    }

    #[cfg(unix)]
    #[test]
    fn a_recording_has_the_links_on_the_way_and_what_was_not_found() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("real/sub")).unwrap();
        fs::write(root.join("real/a.yaml"), "").unwrap();
        std::os::unix::fs::symlink("real/sub", root.join("link")).unwrap();
        std::os::unix::fs::symlink("loop", root.join("loop")).unwrap();
        let files = Files::default().recording();
        assert_eq!(
            files.real(&root.join("link/../a.yaml")),
            Some(root.join("real/a.yaml"))
        );
        assert!(!files.exists(&root.join("gone/b.yaml")) && !files.exists(&root.join("loop")));
        let expected = ["link", "real/a.yaml", "gone", "loop"].map(|name| root.join(name));
        assert_eq!(files.take_reads().paths, expected.into_iter().collect());
    }
}
