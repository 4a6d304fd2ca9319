//! Checks out one commit of a git repository, with no history.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::{FetchError, Fetched, run};
use crate::owners::remote::Address;

use crate::system::git::Git;

/// The files must be the same on every machine, whatever its git config.
const SETTINGS: [&str; 6] = [
    "-c",
    "core.autocrlf=false",
    "-c",
    "core.eol=lf",
    "-c",
    "maintenance.auto=false",
];

pub struct GitCheckout<'a> {
    pub repository: &'a Address,
    /// Empty for the default branch.
    pub reference: &'a str,
    /// The patterns of a sparse checkout. With none, every file is taken.
    pub only: Vec<String>,
    pub submodules: bool,
}

impl GitCheckout<'_> {
    /// `folder` is empty.
    pub(super) fn fetch(&self, folder: &Path) -> Result<Fetched, FetchError> {
        // The credentials stay out of `.git/config`, which a run that is killed would leave in the
        // cache.
        let mut address = self.repository.for_program().to_owned();
        if let Some((public, private)) = self.repository.origins() {
            address = address.replacen(&private, &public, 1);
        }
        self.git(folder, &["init", "--quiet", "--template="])?;
        self.git(folder, &["remote", "add", "--", "origin", &address])?;
        let mut fetch = vec!["fetch", "--quiet", "--depth=1", "--no-tags"];
        if !self.only.is_empty() {
            self.git(folder, &["config", "core.sparseCheckout", "true"])?;
            self.git(folder, &["config", "core.sparseCheckoutCone", "false"])?;
            fs::create_dir_all(folder.join(".git/info"))?;
            fs::write(
                folder.join(".git/info/sparse-checkout"),
                self.only.join("\n") + "\n",
            )?;
            // The checkout then downloads just the files that it writes.
            fetch.push("--filter=blob:none");
        }
        fetch.extend([
            "--",
            "origin",
            if self.reference.is_empty() {
                "HEAD"
            } else {
                self.reference
            },
        ]);
        self.git(folder, &fetch)?;
        self.git(folder, &["checkout", "--quiet", "--detach", "FETCH_HEAD"])?;
        if self.submodules && folder.join(".gitmodules").exists() {
            self.git(
                folder,
                &["submodule", "--quiet", "update", "--init", "--recursive"],
            )?;
        }
        Ok(Fetched {
            folder: folder.to_owned(),
            resolved: self.git(folder, &["rev-parse", "HEAD"])?.trim().to_owned(),
        })
    }

    fn git(&self, folder: &Path, arguments: &[&str]) -> Result<String, FetchError> {
        let mut git = Git::new(folder).with_network().command(&SETTINGS);
        if let Some((public, private)) = self.repository.origins() {
            add_setting(&mut git, &format!("url.{private}.insteadOf"), &public);
        }
        run(git.args(arguments), self.repository)
    }
}

/// Through the environment, after the user's own: `-c` would cut a key at the `=` that a token may
/// end in.
fn add_setting(git: &mut Command, key: &str, value: &str) {
    let count: usize = std::env::var("GIT_CONFIG_COUNT")
        .ok()
        .and_then(|count| count.parse().ok())
        .unwrap_or(0);
    git.env(format!("GIT_CONFIG_KEY_{count}"), key)
        .env(format!("GIT_CONFIG_VALUE_{count}"), value);
    git.env("GIT_CONFIG_COUNT", (count + 1).to_string());
}
