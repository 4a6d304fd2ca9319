//! Asks the `git` program how it treats a path, which need not exist.
//!
//! The planner tries names one at a time, so `check-ignore` and `check-attr` stay running and
//! answer over pipes.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use rustc_hash::FxHashSet;

use crate::system::git::Git;

/// The attributes that change what git stores, shows or exports. git-crypt and LFS work through
/// `filter`.
pub const ATTRIBUTES: [&str; 9] = [
    "filter",
    "diff",
    "merge",
    "text",
    "eol",
    "working-tree-encoding",
    "ident",
    "export-ignore",
    "export-subst",
];

/// One repository. Paths are relative to its root.
pub struct GitRules {
    tracked: FxHashSet<Vec<u8>>,
    check_ignore: Batch,
    check_attr: Batch,
}

impl GitRules {
    pub fn open(root: &Path) -> io::Result<Self> {
        let git = Git::new(root);
        let tracked = git.bytes(&["ls-files", "-z"])?;
        // Without `--no-index`, git searches its whole index for every path.
        let check_ignore = [
            "check-ignore",
            "--stdin",
            "-z",
            "--no-index",
            "--verbose",
            "--non-matching",
        ];
        Ok(Self {
            tracked: tracked
                .split(|&byte| byte == 0)
                .map(<[u8]>::to_vec)
                .collect(),
            check_ignore: Batch::start(&mut git.command(&check_ignore))?,
            check_attr: Batch::start(
                git.command(&["check-attr", "--stdin", "-z"])
                    .args(ATTRIBUTES),
            )?,
        })
    }

    /// Whether `git add -A` would leave the file out. It takes a tracked file whatever the patterns
    /// say.
    pub fn ignores(&mut self, path: &Path) -> io::Result<bool> {
        let name = name_in_git(path);
        if self.tracked.contains(&name) {
            return Ok(false);
        }
        self.check_ignore.ask(&name)?;
        let [_source, _line, pattern, _path] = self.check_ignore.record()?;
        Ok(!pattern.is_empty() && !pattern.starts_with(b"!"))
    }

    /// The value of each of [`ATTRIBUTES`].
    pub fn attributes(&mut self, path: &Path) -> io::Result<Vec<Vec<u8>>> {
        self.check_attr.ask(&name_in_git(path))?;
        ATTRIBUTES
            .iter()
            .map(|_| {
                self.check_attr
                    .record()
                    .map(|[_path, _attribute, value]| value)
            })
            .collect()
    }
}

fn name_in_git(path: &Path) -> Vec<u8> {
    path.iter()
        .map(std::ffi::OsStr::as_encoded_bytes)
        .collect::<Vec<_>>()
        .join(&b'/')
}

/// A git command that reads paths, and answers each with fields that end in NUL.
struct Batch {
    child: Child,
    questions: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Batch {
    fn start(command: &mut Command) -> io::Result<Self> {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let (questions, answers) = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .expect("both are piped");
        Ok(Self {
            child,
            questions,
            answers: BufReader::new(answers),
        })
    }

    fn ask(&mut self, name: &[u8]) -> io::Result<()> {
        // The `./` keeps git from reading a leading `:` as pathspec magic.
        self.questions.write_all(&[b"./", name, b"\0"].concat())
    }

    fn record<const FIELDS: usize>(&mut self) -> io::Result<[Vec<u8>; FIELDS]> {
        let mut fields = [const { Vec::new() }; FIELDS];
        for field in &mut fields {
            self.answers.read_until(0, field)?;
            if field.pop() != Some(0) {
                return Err(io::Error::other("it ended without an answer"));
            }
        }
        Ok(fields)
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
