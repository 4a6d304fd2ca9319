//! The cache, for writing. Several runs may write to it at once, and any of them may be killed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::base::source::file_name;
use crate::lock::cache::{Cache, Digest, walk};
use crate::lock::format::Lock;

/// Git's own files. `.git` may hold a credential, and the others would change what a commit of the
/// cache holds.
const LEFT_OUT: [&str; 3] = [".git", ".gitignore", ".gitattributes"];

pub struct Store {
    cache: Cache,
    /// Holds what is being fetched. It is within the cache, since a rename cannot cross file
    /// systems.
    unfinished: PathBuf,
    /// Every run holds a shared lock on it, so one that can lock it alone knows that no other is
    /// running.
    in_use: File,
}

impl Store {
    pub fn open(cache: &Cache) -> io::Result<Self> {
        let unfinished = cache.root.join("unfinished");
        fs::create_dir_all(&unfinished)?;
        if cache.is_vendored() {
            // Whatever the repository ignores or converts elsewhere, these files must be committed
            // as they are.
            fs::write(cache.root.join(".gitignore"), "!*\n/unfinished/\n")?;
            fs::write(
                cache.root.join(".gitattributes"),
                "* -text linguist-vendored\n",
            )?;
        }
        let in_use = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(unfinished.join("in-use"))?;
        in_use.lock_shared()?;
        Ok(Self {
            cache: cache.clone(),
            unfinished,
            in_use,
        })
    }

    /// Whether the cache has these very files. A folder that was edited, or restored in part, does
    /// not count.
    pub fn has(&self, digest: &Digest) -> bool {
        Digest::of(&self.cache.folder(digest)).is_ok_and(|found| found == *digest)
    }

    pub fn scratch(&self) -> io::Result<TempDir> {
        tempfile::tempdir_in(&self.unfinished)
    }

    /// Moves a folder from a scratch into the cache.
    pub fn add(&self, folder: &Path, digest: &Digest) -> io::Result<()> {
        let target = self.cache.folder(digest);
        if target.exists() && !self.has(digest) {
            // Another run may be repairing it too, and have moved it first.
            let _ = fs::rename(&target, self.scratch()?.path().join("damaged"));
        }
        fs::rename(folder, &target)
            .or_else(|error| if self.has(digest) { Ok(()) } else { Err(error) })
    }

    /// Removes what killed runs have left and, from a vendored cache, what `lock` no longer names.
    pub fn tidy(self, lock: &Lock) -> io::Result<()> {
        self.in_use.unlock()?;
        if self.in_use.try_lock().is_err() {
            return Ok(());
        }
        if self.cache.is_vendored() {
            for folder in subfolders(&self.cache.root)? {
                let name = file_name(&folder);
                let digest = Digest::try_from(format!("sha256:{name}"));
                if digest.is_ok_and(|digest| lock.pins.values().all(|pin| pin.digest != digest)) {
                    fs::rename(&folder, self.unfinished.join(name))?;
                }
            }
        }
        for folder in subfolders(&self.unfinished)? {
            fs::remove_dir_all(folder)?;
        }
        Ok(())
    }
}

fn subfolders(folder: &Path) -> io::Result<Vec<PathBuf>> {
    Ok(fs::read_dir(folder)?
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.is_dir())
        .collect())
}

/// Takes out of fetched files what must not be kept: git's own files, and links that lead out of
/// the folder.
pub fn clean(folder: &Path) -> io::Result<()> {
    let folder = folder.canonicalize()?;
    let paths: Vec<PathBuf> = walk(&folder)
        .flatten()
        .map(ignore::DirEntry::into_path)
        .collect();
    for path in paths
        .iter()
        .filter(|path| LEFT_OUT.contains(&file_name(path)))
    {
        match path.symlink_metadata() {
            Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path)?,
            Ok(_) => fs::remove_file(path)?,
            // It went with its folder.
            Err(_) => {}
        }
    }
    // All links are judged before any is removed, since one may lead through another.
    let escaping: Vec<&PathBuf> = paths
        .iter()
        .filter(|path| path.is_symlink() && !leads_into(path, &folder))
        .collect();
    for link in escaping {
        fs::remove_file(link)?;
    }
    Ok(())
}

fn leads_into(link: &Path, folder: &Path) -> bool {
    link.canonicalize()
        .is_ok_and(|real| real.starts_with(folder))
}
