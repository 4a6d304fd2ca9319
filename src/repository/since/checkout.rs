//! The files of an earlier commit, in a temporary folder. Renderers need them on disk.
//!
//! git is given an index of its own for this, so that the work tree and the user's index stay as they are.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::base::paths::path_text;
use crate::repository::render::Scratch;
use crate::repository::{Error, reason};
use crate::set::previous::Relocation;

/// Other people's code can be larger than all the rest, and holds no manifest.
const LEFT_OUT: [&str; 2] = [":(glob,exclude)**/vendor/**/*.go", ":(glob,exclude)**/node_modules/**"];

/// The commit at which the work tree branched off a revision.
pub struct Base<'a> {
    /// Absolute: the root of the work tree.
    root: &'a Path,
    revision: &'a str,
    commit: String,
}

pub struct Checkout {
    pub relocation: Relocation,
    _scratch: Scratch,
}

impl<'a> Base<'a> {
    /// None before the first commit, when there is nothing to compare with.
    pub fn find(root: &'a Path, revision: &'a str) -> Result<Option<Self>, Error> {
        let base = Self { root, revision, commit: String::new() };
        let is_shallow = base.text(&["rev-parse", "--is-shallow-repository"])? == "true";
        let resolve = |name: &str| {
            base.text(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")])
        };
        if resolve("HEAD").is_err() {
            return Ok(None);
        }
        let deepen = "`git fetch --unshallow`";
        let Ok(commit) = resolve(revision) else {
            let mut commands = Vec::from_iter(is_shallow.then(|| deepen.to_owned()));
            commands.extend(base.how_to_fetch().filter(|_| !is_shallow || !revision.starts_with("HEAD")));
            let advice = if commands.is_empty() {
                String::new()
            } else {
                format!("; if the name is right, run {}", commands.join(" and "))
            };
            return Err(base.failure(format!("this clone has no such revision{advice}")));
        };
        match base.text(&["merge-base", &commit, "HEAD"]) {
            Ok(commit) => Ok(Some(Self { commit, ..base })),
            Err(_) if is_shallow => {
                Err(base.failure(format!("this clone is too shallow to show where HEAD branched off; run {deepen}")))
            }
            Err(_) => Err(base.failure("it has no commit in common with HEAD".to_owned())),
        }
    }

    fn how_to_fetch(&self) -> Option<String> {
        let remotes = self.text(&["remote"]).ok()?;
        let name = self.revision.split(['~', '^']).next()?;
        Some(match name.split_once('/').filter(|(remote, _)| remotes.lines().any(|known| known == *remote)) {
            Some((remote, branch)) => format!("`git fetch {remote} {branch}:refs/remotes/{remote}/{branch}`"),
            None => format!("`git fetch {} {name}`", remotes.lines().next().unwrap_or("origin")),
        })
    }

    /// The files that may differ in the work tree, as absolute paths. Some have only been touched.
    pub fn touched_files(&self) -> Result<Vec<PathBuf>, Error> {
        let mut files = self.files(&["diff-index", "--name-only", "--no-renames", "-z", &self.commit, "--"])?;
        files.extend(self.files(&["ls-files", "--others", "--exclude-standard", "-z"])?);
        Ok(files)
    }

    /// The text that a file of the work tree had. None if it was not there.
    pub fn text_of(&self, file: &Path) -> Result<Option<String>, Error> {
        let name = path_text(file.strip_prefix(self.root).unwrap_or(file));
        if self.text(&["ls-tree", "--name-only", &self.commit, "--", &name])?.is_empty() {
            return Ok(None);
        }
        self.text(&["cat-file", "blob", &format!("{}:{name}", self.commit)]).map(Some)
    }

    pub fn check_out(&self) -> Result<Checkout, Error> {
        let unwritable =
            |error: io::Error| self.failure(format!("cannot write to a temporary folder: {}", reason(&error)));
        let scratch = Scratch::new().map_err(unwritable)?;
        let [index, list, tree] = ["index", "list", "tree"].map(|name| scratch.path().join(name));
        let with_own_index =
            |arguments: &[&str], input: Stdio| self.run(self.git(arguments).env("GIT_INDEX_FILE", &index).stdin(input));
        with_own_index(&["read-tree", &self.commit], Stdio::null())?;
        let names = with_own_index(&[&["ls-files", "-z", "--", "."][..], &LEFT_OUT].concat(), Stdio::null())?;
        let names = fs::write(&list, names).and_then(|()| fs::File::open(&list)).map_err(unwritable)?;
        let prefix = format!("--prefix={}/", tree.display());
        with_own_index(&["checkout-index", "-z", "--stdin", &prefix], names.into())?;
        // With this it is the root of a repository, whose remotes are the work tree's.
        let link = format!("gitdir: {}\n", self.text(&["rev-parse", "--absolute-git-dir"])?);
        fs::create_dir_all(&tree).and_then(|()| fs::write(tree.join(".git"), link)).map_err(unwritable)?;

        let relocation = Relocation { checkout: tree, work_tree: self.root.to_owned(), is_relative: false };
        // What `helm dependency build` has fetched is rarely committed, and a chart does not render without it.
        for archive in
            self.files(&["ls-files", "--others", "--ignored", "--exclude-standard", "-z", ":(glob)**/charts/*.tgz"])?
        {
            let copy = relocation.in_checkout(&archive);
            if let Some(charts) = copy.parent().filter(|charts| charts.parent().is_some_and(Path::is_dir)) {
                fs::create_dir_all(charts).and_then(|()| fs::copy(&archive, &copy)).map_err(unwritable)?;
            }
        }
        Ok(Checkout { relocation, _scratch: scratch })
    }

    fn git(&self, arguments: &[&str]) -> Command {
        let mut git = Command::new("git");
        git.args(["-c", "core.hooksPath=/dev/null", "-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"]);
        // Only `sync` and `snapshot` use the network.
        git.envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_LFS_SKIP_SMUDGE", "1"), ("GIT_OPTIONAL_LOCKS", "0")]);
        git.args(arguments).current_dir(self.root).stdin(Stdio::null());
        git
    }

    fn run(&self, git: &mut Command) -> Result<Vec<u8>, Error> {
        let output = git.output().map_err(|error| self.failure(format!("cannot run git: {}", reason(&error))))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let said = String::from_utf8_lossy(&output.stderr);
        Err(self.failure(format!("git says: {}", said.lines().next().unwrap_or("nothing"))))
    }

    fn text(&self, arguments: &[&str]) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.run(&mut self.git(arguments))?).trim_end().to_owned())
    }

    fn files(&self, arguments: &[&str]) -> Result<Vec<PathBuf>, Error> {
        Ok(self.text(arguments)?.split_terminator('\0').map(|name| self.root.join(name)).collect())
    }

    fn failure(&self, reason: String) -> Error {
        Error::Since { revision: self.revision.to_owned(), reason }
    }
}

impl Checkout {
    /// Whether a file of the work tree is not as it was.
    pub fn differs(&self, file: &Path) -> bool {
        let contents = |path: &Path| path.is_file().then(|| fs::read(path).ok()).flatten();
        contents(file) != contents(&self.relocation.in_checkout(file))
    }
}
