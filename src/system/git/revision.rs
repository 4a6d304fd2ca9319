//! An earlier commit, as the list of what was different in it. Nothing is written out, and a file's
//! earlier text is taken from git only when it is asked for.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashSet;

use super::{Git, repository_root};
use crate::system::Error;

const DEEPEN: &str = "`git fetch --unshallow`";
/// So many paths fit on any system's command line.
const MAX_ARGUMENTS: usize = 200;

/// All paths in it are absolute and real.
pub struct Revision {
    /// As the user named it.
    name: String,
    /// What each path that differs in the work tree was.
    differences: BTreeMap<PathBuf, Was>,
    /// The submodules whose earlier commit this clone lacks.
    pub absent_submodules: Vec<PathBuf>,
    /// The first file that git could not give, with what it said.
    unreadable: OnceLock<String>,
}

pub enum Was {
    Absent,
    Folder,
    File(Blob),
    Link(Blob),
}

pub struct Blob {
    repository: Arc<Path>,
    id: String,
    /// The path in its repository, by which git picks its filters. None for a link.
    name: Option<String>,
}

impl Revision {
    /// The commit at which the work tree around `path` branched off the revision `name`. None
    /// before the first commit.
    pub fn merge_base(path: &Path, name: &str) -> Result<Option<Self>, Error> {
        let mut revision = Self::named(name);
        let Some(root) = repository_root(path).and_then(|root| root.canonicalize().ok()) else {
            return Err(revision.error(
                "the manifests are in no git repository; pass their earlier state with --previous",
            ));
        };
        let Some(commit) =
            find_merge_base(Git::new(&root), name).map_err(|error| revision.error(error))?
        else {
            return Ok(None);
        };
        revision
            .add_repository(&root, &commit)
            .map_err(|error| revision.error(error))?;
        Ok(Some(revision))
    }

    /// The work tree as it would be without the change to these `files`, which was made on top of
    /// the revision `name`. A file with no change that git can tell, such as one that is committed
    /// already, counts as new.
    pub fn before_change(root: &Path, name: &str, files: &[PathBuf]) -> Self {
        let mut whole = Self::merge_base(root, name)
            .ok()
            .flatten()
            .unwrap_or_else(|| Self::named(name));
        let mut revision = Self::named(name);
        let named: FxHashSet<&Path> = files.iter().map(PathBuf::as_path).collect();
        let is_named =
            |path: &PathBuf, _: &mut Was| path.ancestors().any(|above| named.contains(above));
        revision
            .differences
            .extend(whole.differences.extract_if(.., is_named));
        for file in files {
            if !matches!(
                revision
                    .differences
                    .entry(file.clone())
                    .or_insert(Was::Absent),
                Was::Absent
            ) {
                for folder in file.ancestors().skip(1).take_while(|above| !above.is_dir()) {
                    revision.differences.insert(folder.to_owned(), Was::Folder);
                }
            }
        }
        revision
    }

    fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            differences: BTreeMap::new(),
            absent_submodules: Vec::new(),
            unreadable: OnceLock::new(),
        }
    }

    /// Takes the files that were added, and that `is_kept` picks, to have been there all along.
    pub fn keep_added(&mut self, is_kept: impl Fn(&Path) -> bool) {
        self.differences
            .retain(|path, was| !(matches!(was, Was::Absent) && is_kept(path)));
    }

    /// None if the path is as it is in the work tree.
    pub fn was(&self, path: &Path) -> Option<&Was> {
        self.differences.get(path)
    }

    /// Whether anything differs at the path, above it or below it.
    pub fn differs_around(&self, path: &Path) -> bool {
        let mut from_path = self
            .differences
            .range::<Path, _>((Bound::Included(path), Bound::Unbounded));
        from_path
            .next()
            .is_some_and(|(next, _)| next.starts_with(path))
            || path.ancestors().any(|above| self.was(above).is_some())
            || self
                .absent_submodules
                .iter()
                .any(|top| path.starts_with(top))
    }

    pub fn had_folder(&self, path: &Path) -> bool {
        matches!(self.was(path), Some(Was::Folder))
    }

    pub fn differences(&self) -> impl Iterator<Item = (&Path, &Was)> {
        self.differences
            .iter()
            .map(|(path, was)| (path.as_path(), was))
    }

    /// The names directly in a folder that differ.
    pub fn differences_in<'a>(
        &'a self,
        folder: &'a Path,
    ) -> impl Iterator<Item = (&'a OsStr, &'a Was)> {
        let after = self
            .differences
            .range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        let below = after.take_while(move |(path, _)| path.starts_with(folder));
        let within = below.filter(move |(path, _)| path.parent() == Some(folder));
        within.filter_map(|(path, was)| Some((path.file_name()?, was)))
    }

    /// The files and links that were edited, added or deleted since, and the submodules that cannot
    /// be compared.
    pub fn changed_files(&self) -> Vec<PathBuf> {
        let mut changed = self.absent_submodules.clone();
        for (path, was) in &self.differences {
            let is_folder = match was {
                Was::Folder => true,
                Was::Absent => path.is_dir() && !path.is_symlink() && !path.join(".git").exists(),
                Was::File(_) | Was::Link(_) => false,
            };
            if !is_folder {
                changed.push(path.clone());
            }
        }
        changed
    }

    /// The contents, as a checkout would have them.
    pub fn read(&self, blob: &Blob) -> io::Result<Vec<u8>> {
        let git = Git::new(&blob.repository);
        let contents = match &blob.name {
            Some(name) => {
                git.bytes(&["cat-file", "--filters", &format!("--path={name}"), &blob.id])
            }
            None => git.bytes(&["cat-file", "blob", &blob.id]),
        };
        contents.inspect_err(|error| {
            let name = blob.name.as_deref().unwrap_or("a link");
            self.unreadable
                .get_or_init(|| format!("{name} cannot be read as it was: {error}"));
        })
    }

    /// Fails if any [`Revision::read`] has, since the file then looked as if it had not been there.
    pub fn require_readable(&self) -> Result<(), Error> {
        let Some(failure) = self.unreadable.get() else {
            return Ok(());
        };
        let name = &self.name;
        Err(self.error(format!(
            "{failure}; in a partial clone, `git diff --stat {name}...` fetches what is missing"
        )))
    }

    #[expect(
        clippy::needless_pass_by_value,
        reason = "it takes errors and texts alike"
    )]
    fn error(&self, reason: impl ToString) -> Error {
        Error::Since {
            revision: self.name.clone(),
            reason: reason.to_string(),
        }
    }

    /// Adds how the work tree at `root` differs from one of its commits.
    fn add_repository(&mut self, root: &Path, commit: &str) -> io::Result<()> {
        let git = Git::new(root);
        let mut differences = BTreeMap::new();
        for path in git.paths(&["ls-files", "--others", "--exclude-standard", "-z"])? {
            // What `helm dependency build` has fetched is rarely committed, and a chart does not
            // render without it.
            if !is_packed_dependency(&path) {
                differences.insert(path, Was::Absent);
            }
        }
        let repository: Arc<Path> = root.into();
        let listing = git.text(&[
            "diff-index",
            "--raw",
            "--no-renames",
            "--ignore-submodules=none",
            "-z",
            commit,
            "--",
        ])?;
        let mut fields = listing.split_terminator('\0');
        let mut touched = Vec::new();
        while let Some((header, name)) = fields.next().zip(fields.next()) {
            let &[old_mode, new_mode, old_id, new_id, _] =
                header.split(' ').collect::<Vec<_>>().as_slice()
            else {
                continue;
            };
            let path = root.join(name);
            let blob = Blob {
                repository: Arc::clone(&repository),
                id: old_id.to_owned(),
                name: None,
            };
            let was = match old_mode {
                ":000000" => Was::Absent,
                ":120000" => Was::Link(blob),
                ":160000" => {
                    self.add_submodule(&path, old_id)?;
                    Was::Folder
                }
                _ => Was::File(Blob {
                    name: Some(name.to_owned()),
                    ..blob
                }),
            };
            // git knows only that the time or the size of such a file is not that in its index.
            let is_unhashed =
                new_mode.starts_with("100") && new_id.bytes().all(|digit| digit == b'0');
            if is_unhashed && matches!(was, Was::File(_)) {
                touched.push((name, old_id));
            }
            differences.insert(path, was);
        }
        for name in with_same_contents(git, &touched) {
            differences.remove(&root.join(name));
        }
        add_folders(git, root, commit, &mut differences)?;
        self.differences.append(&mut differences);
        Ok(())
    }

    fn add_submodule(&mut self, root: &Path, commit: &str) -> io::Result<()> {
        if !root.join(".git").exists() {
            return Ok(());
        }
        if Git::new(root).text(&["cat-file", "-e", commit]).is_ok() {
            return self.add_repository(root, commit);
        }
        self.absent_submodules.push(root.to_owned());
        Ok(())
    }
}

fn is_packed_dependency(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "tgz")
        && path.parent().is_some_and(|it| it.ends_with("charts"))
}

/// `touched` has the name of each file, and the id of its earlier contents.
fn with_same_contents<'a>(git: Git, touched: &[(&'a str, &str)]) -> Vec<&'a str> {
    let mut same = Vec::new();
    for batch in touched.chunks(MAX_ARGUMENTS) {
        let mut arguments = vec!["hash-object", "--"];
        arguments.extend(batch.iter().map(|(name, _)| name));
        // A file that cannot be hashed counts as changed.
        let ids = git.text(&arguments).unwrap_or_default();
        for (&(name, old_id), id) in batch.iter().zip(ids.lines()) {
            if id == old_id {
                same.push(name);
            }
        }
    }
    same
}

/// git tells only of files. This adds the folders above them that are new, or gone.
fn add_folders(
    git: Git,
    root: &Path,
    commit: &str,
    differences: &mut BTreeMap<PathBuf, Was>,
) -> io::Result<()> {
    let mut above_changes = FxHashSet::default();
    for path in differences.keys() {
        above_changes.extend(
            path.ancestors()
                .skip(1)
                .take_while(|above| *above != root)
                .map(Path::to_owned),
        );
    }
    if above_changes.is_empty() {
        return Ok(());
    }
    let earlier: FxHashSet<PathBuf> = git
        .paths(&["ls-tree", "-d", "-r", "--name-only", "-z", commit])?
        .into_iter()
        .collect();
    for folder in above_changes {
        if !earlier.contains(&folder) {
            differences.entry(folder).or_insert(Was::Absent);
        } else if !folder.is_dir() || folder.is_symlink() {
            differences.insert(folder, Was::Folder);
        }
    }
    Ok(())
}

/// None before the first commit, when there is nothing to compare with.
fn find_merge_base(git: Git, name: &str) -> io::Result<Option<String>> {
    let is_shallow = git.text(&["rev-parse", "--is-shallow-repository"])? == "true";
    let Some(head) = commit_of(git, "HEAD") else {
        return Ok(None);
    };
    let Some(commit) = commit_of(git, name) else {
        return Err(no_such_revision(git, name, is_shallow));
    };
    if commit == head {
        return Ok(Some(head));
    }
    // While a merge is being committed, the work tree has what the other branches bring too.
    let merged = merge_heads(git).unwrap_or_default();
    let mut arguments = vec!["merge-base", &commit, &head];
    arguments.extend(merged.lines());
    match git.text(&arguments) {
        Ok(base) => Ok(Some(base)),
        Err(_) if is_shallow => Err(io::Error::other(format!(
            "this clone is too shallow to show where HEAD branched off; run {DEEPEN}"
        ))),
        Err(_) => Err(io::Error::other("it has no commit in common with HEAD")),
    }
}

/// One line for each branch. `git rev-parse MERGE_HEAD` would give only the first.
fn merge_heads(git: Git) -> io::Result<String> {
    std::fs::read_to_string(git.folder.join(git.text(&[
        "rev-parse",
        "--git-path",
        "MERGE_HEAD",
    ])?))
}

fn commit_of(git: Git, name: &str) -> Option<String> {
    git.text(&[
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        &format!("{name}^{{commit}}"),
    ])
    .ok()
}

fn no_such_revision(git: Git, name: &str, is_shallow: bool) -> io::Error {
    let mut commands = Vec::new();
    if is_shallow {
        commands.push(DEEPEN.to_owned());
    }
    if !is_shallow || !name.starts_with("HEAD") {
        commands.extend(how_to_fetch(git, name));
    }
    if commands.is_empty() {
        return io::Error::other("this clone has no such revision");
    }
    io::Error::other(format!(
        "this clone has no such revision; if the name is right, run {}",
        commands.join(" and ")
    ))
}

fn how_to_fetch(git: Git, revision: &str) -> Option<String> {
    let remotes = git.text(&["remote"]).ok()?;
    let first_remote = remotes.lines().next()?;
    let name = revision.split(['~', '^']).next()?;
    Some(
        match name
            .split_once('/')
            .filter(|(remote, _)| remotes.lines().any(|known| known == *remote))
        {
            Some((remote, branch)) => {
                format!("`git fetch {remote} {branch}:refs/remotes/{remote}/{branch}`")
            }
            None => format!("`git fetch {first_remote} {name}`"),
        },
    )
}
