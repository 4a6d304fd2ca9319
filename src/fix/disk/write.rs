//! Makes changes on disk, so that every object is in some whole file at every moment.
//!
//! All new text is first written to temporary files, which no applier reads: a full disk stops the
//! run before anything has changed. What follows are renames, which are taken back if one fails.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::folder_of;
use crate::base::source::Source;
use crate::fix::{Action, Change};
use crate::system;

#[derive(Debug, thiserror::Error)]
#[error("cannot change {}: {reason}; {}", path.display(), match made {
    0 => "nothing was changed".to_owned(),
    _ => format!("{} could not be taken back, and nothing is lost", crate::base::wording::count(*made, "earlier change")),
})]
pub struct WriteError {
    path: PathBuf,
    reason: String,
    /// How many of the changes were made and could not be taken back.
    made: usize,
}

impl WriteError {
    fn new(change: &Change, error: &io::Error, made: usize) -> Self {
        Self {
            path: change.action.path().to_owned(),
            reason: system::reason(error),
            made,
        }
    }
}

pub fn write(changes: &[Change]) -> Result<(), WriteError> {
    DiskWriter {
        before_operation: &mut || Ok(()),
    }
    .write(changes)
}

struct DiskWriter<'a> {
    /// Called ahead of each operation, so that a test can fail it.
    before_operation: &'a mut dyn FnMut() -> io::Result<()>,
}

impl DiskWriter<'_> {
    fn write(&mut self, changes: &[Change]) -> Result<(), WriteError> {
        let mut staged = Vec::new();
        for change in changes {
            staged.push(
                self.prepare(&change.action)
                    .map_err(|error| WriteError::new(change, &error, 0))?,
            );
        }
        let mut staged = staged.into_iter();
        for (done, change) in changes.iter().enumerate() {
            let mut made = done;
            let result = self
                .commit(&change.action, staged.next().flatten())
                .and_then(|()| {
                    made += 1;
                    // A new file must be on the disk before the old one gives up its documents.
                    match &change.action {
                        Action::Create { new, .. } => self.sync_folder(&new.path),
                        _ => Ok(()),
                    }
                });
            if let Err(error) = result {
                // On a full disk, writing the old texts back may need the space of the temporary
                // files.
                drop(staged);
                while made > 0 && self.undo(&changes[made - 1].action).is_ok() {
                    made -= 1;
                }
                return Err(WriteError::new(change, &error, made));
            }
        }
        Ok(())
    }

    fn prepare(&mut self, action: &Action) -> io::Result<Option<TempPath>> {
        match action {
            Action::Create { new, like } => self.stage(new, like).map(Some),
            Action::Edit { old, new } => self.stage(new, &old.path).map(Some),
            Action::Rename { .. } => Ok(None),
        }
    }

    fn commit(&mut self, action: &Action, staged: Option<TempPath>) -> io::Result<()> {
        match (action, staged) {
            (Action::Create { new, .. }, Some(staged)) => self.rename(&staged, &new.path),
            (Action::Edit { old, .. }, Some(staged)) => self.replace(old, staged),
            (Action::Rename { from, to, .. }, _) => self.rename(from, to),
            (_, None) => Err(io::Error::other("its new text was not written")),
        }
    }

    fn undo(&mut self, action: &Action) -> io::Result<()> {
        match action {
            Action::Create { new, .. } => {
                self.require_unchanged(new)?;
                (self.before_operation)()?;
                fs::remove_file(&new.path)
            }
            Action::Edit { old, new } => {
                let staged = self.stage(old, &old.path)?;
                self.replace(new, staged)?;
                self.sync_folder(&old.path)
            }
            Action::Rename { from, to, .. } => self.rename(to, from),
        }
    }

    /// Writes the text beside its place, with the mode and, where that is allowed, the owner of
    /// `like`.
    fn stage(&mut self, source: &Source, like: &Path) -> io::Result<TempPath> {
        (self.before_operation)()?;
        let model = fs::metadata(like)?;
        let mut file = tempfile::Builder::new()
            .prefix(".kubeorder-")
            .suffix(".tmp")
            .tempfile_in(folder_of(&source.path))?;
        (self.before_operation)()?;
        file.as_file_mut()
            .write_all(&source.encoding.encode(&source.text))?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            let _ = fchown(file.as_file(), Some(model.uid()), Some(model.gid()))
                .or_else(|_| fchown(file.as_file(), None, Some(model.gid())));
        }
        file.as_file().set_permissions(model.permissions())?;
        (self.before_operation)()?;
        file.as_file().sync_all()?;
        Ok(file.into_temp_path())
    }

    fn require_unchanged(&mut self, source: &Source) -> io::Result<()> {
        (self.before_operation)()?;
        let is_same = fs::symlink_metadata(&source.path)?.is_file()
            && fs::read(&source.path)? == source.encoding.encode(&source.text);
        if is_same {
            Ok(())
        } else {
            Err(io::Error::other("it has changed since it was read"))
        }
    }

    fn replace(&mut self, old: &Source, staged: TempPath) -> io::Result<()> {
        self.require_unchanged(old)?;
        (self.before_operation)()?;
        staged.persist(&old.path).map_err(|failure| failure.error)
    }

    fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        (self.before_operation)()?;
        rename_new(from, to).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => {
                io::Error::other(format!("there is now a file {}", to.display()))
            }
            _ => error,
        })
    }

    /// Not every system lets a folder be synced.
    fn sync_folder(&mut self, file: &Path) -> io::Result<()> {
        use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
        (self.before_operation)()?;
        match fs::File::open(folder_of(file)).and_then(|folder| folder.sync_all()) {
            Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => {
                Ok(())
            }
            result => result,
        }
    }
}

/// Renames, unless something has the new name.
fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        use rustix::io::Errno;
        match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            result => return Ok(result?),
        }
    }
    // Without an atomic way, a file that appears between the check and the rename is overwritten.
    if fs::symlink_metadata(to).is_ok() {
        Err(io::ErrorKind::AlreadyExists.into())
    } else {
        fs::rename(from, to)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::sync::Arc;

    use super::*;

    type FileTexts = BTreeMap<String, String>;

    fn files(root: &Path) -> FileTexts {
        let mut files = FileTexts::new();
        for entry in ignore::WalkBuilder::new(root)
            .standard_filters(false)
            .build()
            .flatten()
        {
            if let Ok(text) = fs::read_to_string(entry.path()) {
                let name = crate::base::paths::path_text(entry.path().strip_prefix(root).unwrap());
                files.insert(name.into_owned(), text);
            }
        }
        files
    }

    /// Splits `x` off, edits another file, and renames a file and then its folder.
    fn scene() -> (tempfile::TempDir, Vec<Change>) {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        let source = |name, text| Arc::new(Source::new(at(name), text));
        fs::create_dir(at("d")).unwrap();
        fs::write(at("d/a"), "xy").unwrap();
        fs::write(at("b"), "wz").unwrap();
        let actions = [
            Action::Create {
                new: source("d/0", "x"),
                like: at("d/a"),
            },
            Action::Edit {
                old: source("d/a", "xy"),
                new: source("d/a", "y"),
            },
            Action::Edit {
                old: source("b", "wz"),
                new: source("b", "zw"),
            },
            Action::Rename {
                from: at("d/a"),
                to: at("d/c"),
                is_folder: false,
            },
            Action::Rename {
                from: at("d"),
                to: at("e"),
                is_folder: true,
            },
        ];
        (
            folder,
            actions
                .map(|action| Change {
                    action,
                    reasons: Vec::new(),
                })
                .into(),
        )
    }

    fn assert_nothing_lost(files: &FileTexts) {
        let texts: Vec<&str> = files
            .iter()
            .filter(|(name, _)| !name.ends_with(".tmp"))
            .map(|(_, text)| text.as_str())
            .collect();
        assert!(
            "wxyz".chars().all(|object| texts.concat().contains(object)),
            "{files:?}"
        );
    }

    /// Fails the operations that `fails` picks. Each moment between two is a place where the
    /// process may be killed.
    fn run(fails: impl Fn(usize) -> bool) -> (FileTexts, Result<(), WriteError>, FileTexts) {
        let (folder, changes) = scene();
        let mut count = 0;
        let before = files(folder.path());
        let before_operation = &mut || {
            assert_nothing_lost(&files(folder.path()));
            count += 1;
            if fails(count) {
                Err(io::ErrorKind::StorageFull.into())
            } else {
                Ok(())
            }
        };
        let result = DiskWriter { before_operation }.write(&changes);
        (before, result, files(folder.path()))
    }

    #[test]
    fn a_failure_at_any_operation_changes_nothing() {
        for operation in 1.. {
            let (before, result, after) = run(|count| count == operation);
            let Err(error) = result else {
                assert!(operation > 15);
                assert_eq!(
                    after,
                    [("b", "zw"), ("e/0", "x"), ("e/c", "y")]
                        .map(|(a, b)| (a.into(), b.into()))
                        .into()
                );
                break;
            };
            assert!(
                error.to_string().ends_with("nothing was changed"),
                "{error}"
            );
            assert_eq!(before, after, "operation {operation}");
        }
    }

    #[test]
    fn a_second_failure_while_taking_back_loses_nothing() {
        for (first, second) in
            (9..18).flat_map(|first| (first + 1..first + 17).map(move |second| (first, second)))
        {
            let (before, result, after) = run(|count| count == first || count == second);
            assert_nothing_lost(&after);
            assert!(
                after.keys().all(|name| !name.ends_with(".tmp")),
                "{after:?}"
            );
            assert!(result.unwrap_err().made > 0 || before == after);
        }
    }

    #[test]
    fn what_came_since_the_files_were_read_is_kept() {
        for (name, reason) in [
            ("b", "has changed"),
            ("d/0", "there is now"),
            ("d/c", "there is now"),
            ("e", "there is now"),
        ] {
            let (folder, changes) = scene();
            fs::write(folder.path().join(name), "someone's work").unwrap();
            let before = files(folder.path());
            assert!(
                write(&changes).unwrap_err().to_string().contains(reason),
                "{name}"
            );
            assert_eq!(files(folder.path()), before);
        }
    }
}
