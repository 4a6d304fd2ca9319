//! The files of an earlier commit, in a temporary folder. Renderers need them on disk.
//!
//! git is given an index of its own for this, so that the work tree and the user's index stay as they are.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustc_hash::FxHashSet;

use crate::base::paths::path_text;
use crate::set::previous::Relocation;
use crate::system::cleanup::Scratch;
use crate::system::{Error, reason};

/// Other people's code can be larger than all the rest, and holds no manifest.
const LEFT_OUT: [&str; 2] = [":(glob,exclude)**/vendor/**/*.go", ":(glob,exclude)**/node_modules/**"];

/// The commit at which the work tree branched off a revision.
pub struct Base<'a> {
    /// Absolute: the root of the work tree.
    root: PathBuf,
    revision: &'a str,
    commit: String,
    is_submodule: bool,
}

pub struct Checkout {
    pub relocation: Relocation,
    /// In the work tree: the submodules that could not be written out, since the clone lacks their earlier commits.
    pub absent_submodules: Vec<PathBuf>,
    scratch: Scratch,
}

impl<'a> Base<'a> {
    /// None before the first commit, when there is nothing to compare with.
    pub fn find(root: &Path, revision: &'a str) -> Result<Option<Self>, Error> {
        let base = Self { root: root.to_owned(), revision, commit: String::new(), is_submodule: false };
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
        for submodule in self.submodules()? {
            files.extend(if submodule.has_commit() {
                submodule.touched_files()?
            } else {
                submodule.files(&["ls-files", "-z"])?
            });
        }
        Ok(files)
    }

    /// Those of the earlier commit that the work tree has checked out, each at the commit that it was at.
    fn submodules(&self) -> Result<Vec<Self>, Error> {
        if !self.root.join(".gitmodules").is_file() {
            return Ok(Vec::new());
        }
        let mut submodules = Vec::new();
        for entry in self.text(&["ls-tree", "-r", "-z", &self.commit])?.split_terminator('\0') {
            if let Some((commit, name)) = entry.strip_prefix("160000 commit ").and_then(|rest| rest.split_once('\t'))
                && self.root.join(name).join(".git").exists()
            {
                let (root, commit) = (self.root.join(name), commit.to_owned());
                submodules.push(Self { root, revision: self.revision, commit, is_submodule: true });
            }
        }
        Ok(submodules)
    }

    fn has_commit(&self) -> bool {
        self.text(&["cat-file", "-e", &self.commit]).is_ok()
    }

    /// The text that a file of the work tree had. None if it was not there.
    pub fn text_of(&self, file: &Path) -> Result<Option<String>, Error> {
        let name = path_text(file.strip_prefix(&self.root).unwrap_or(file));
        if self.text(&["ls-tree", "--name-only", &self.commit, "--", &name])?.is_empty() {
            return Ok(None);
        }
        self.text(&["cat-file", "blob", &format!("{}:{name}", self.commit)]).map(Some)
    }

    /// `given` are absolute paths that the earlier commit needs even if git ignores them.
    pub fn check_out(&self, given: &FxHashSet<PathBuf>) -> Result<Checkout, Error> {
        let scratch = Scratch::new().map_err(|error| self.unwritable(&error))?;
        let (tree, work_tree) = (scratch.path().join("tree"), self.root.clone());
        let relocation = Relocation { checkout: tree, work_tree, is_relative: false };
        let mut checkout = Checkout { relocation, absent_submodules: Vec::new(), scratch };
        self.write_out(&mut checkout)?;

        let ignored = ["ls-files", "--others", "--ignored", "--exclude-standard", "-z", "--"];
        // What `helm dependency build` has fetched is rarely committed, and a chart does not render without it.
        let mut kept = self.files(&[&ignored[..], &[":(glob)**/charts/*.tgz"]].concat())?;
        kept.retain(|archive| {
            archive.ancestors().nth(2).is_some_and(|chart| checkout.relocation.in_checkout(chart).is_dir())
        });
        for path in given.iter().filter_map(|path| path.strip_prefix(&self.root).ok()) {
            kept.extend(self.files(&[&ignored[..], &[&format!(":(literal){}", path_text(path))]].concat())?);
        }
        for file in kept {
            let copy = checkout.relocation.in_checkout(&file);
            let copied = fs::create_dir_all(copy.with_file_name("")).and_then(|()| fs::copy(&file, &copy));
            copied.map_err(|error| self.unwritable(&error))?;
        }
        Ok(checkout)
    }

    fn write_out(&self, checkout: &mut Checkout) -> Result<(), Error> {
        let unwritable = |error| self.unwritable(&error);
        let [index, list] = ["index", "list"].map(|name| checkout.scratch.path().join(name));
        let tree = checkout.relocation.in_checkout(&self.root);
        let with_own_index =
            |arguments: &[&str], input: Stdio| self.run(self.git(arguments).env("GIT_INDEX_FILE", &index).stdin(input));
        with_own_index(&["read-tree", &self.commit], Stdio::null())?;
        let names = with_own_index(&[&["ls-files", "-z", "--", "."][..], &LEFT_OUT].concat(), Stdio::null())?;
        let names = fs::write(&list, names).and_then(|()| fs::File::open(&list)).map_err(unwritable)?;
        let prefix = format!("--prefix={}/", tree.display());
        with_own_index(&["checkout-index", "-z", "--stdin", &prefix], names.into())?;
        fs::remove_file(&index).map_err(unwritable)?;
        // With this it is the root of a repository, whose remotes are the work tree's.
        let link = format!("gitdir: {}\n", self.text(&["rev-parse", "--absolute-git-dir"])?);
        fs::create_dir_all(&tree).and_then(|()| fs::write(tree.join(".git"), link)).map_err(unwritable)?;
        for submodule in self.submodules()? {
            if submodule.has_commit() {
                submodule.write_out(checkout)?;
            } else {
                checkout.absent_submodules.push(submodule.root);
            }
        }
        Ok(())
    }

    fn unwritable(&self, error: &io::Error) -> Error {
        self.failure(format!("cannot write to a temporary folder: {}", reason(error)))
    }

    fn git(&self, arguments: &[&str]) -> Command {
        let mut git = Command::new("git");
        git.args(["-c", "core.hooksPath=/dev/null", "-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"]);
        // Only `sync` and `snapshot` use the network.
        git.envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_LFS_SKIP_SMUDGE", "1"), ("GIT_OPTIONAL_LOCKS", "0")]);
        if self.is_submodule {
            // Within a hook these name the repository that is being committed to.
            git.env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE").env_remove("GIT_WORK_TREE");
        }
        git.args(arguments).current_dir(&self.root).stdin(Stdio::null());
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
