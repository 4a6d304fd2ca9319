//! Checks out one commit of a git repository, with no history.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::{FetchError, Fetched, run};
use crate::owners::remote::address::Address;

/// The files must be the same on every machine, whatever its git config, and no hook is to run on them.
const SETTINGS: [&str; 4] =
    ["core.autocrlf=false", "core.eol=lf", "core.hooksPath=/dev/null", "maintenance.auto=false"];

pub struct Checkout<'a> {
    pub repository: &'a Address,
    /// Empty for the default branch.
    pub reference: &'a str,
    /// The patterns of a sparse checkout. With none, every file is taken.
    pub only: Vec<String>,
    pub submodules: bool,
}

impl Checkout<'_> {
    /// `folder` is empty.
    pub(super) fn fetch(&self, folder: &Path) -> Result<Fetched, FetchError> {
        // The credentials stay out of `.git/config`, which a run that is killed would leave in the cache.
        let origins = self.repository.origins();
        let mut address = self.repository.for_program().to_owned();
        if let Some((public, private)) = &origins {
            address = address.replacen(private, public, 1);
        }
        let git = |arguments: &[&str]| {
            let mut git = Command::new("git");
            if let Some((public, private)) = &origins {
                add_setting(&mut git, &format!("url.{private}.insteadOf"), public);
            }
            git.current_dir(folder).env("GIT_LFS_SKIP_SMUDGE", "1");
            run(git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments), self.repository)
        };
        git(&["init", "--quiet", "--template="])?;
        git(&["remote", "add", "--", "origin", &address])?;
        let mut fetch = vec!["fetch", "--quiet", "--depth=1", "--no-tags"];
        if !self.only.is_empty() {
            git(&["config", "core.sparseCheckout", "true"])?;
            git(&["config", "core.sparseCheckoutCone", "false"])?;
            fs::create_dir_all(folder.join(".git/info"))?;
            fs::write(folder.join(".git/info/sparse-checkout"), self.only.join("\n") + "\n")?;
            // The checkout then downloads just the files that it writes.
            fetch.push("--filter=blob:none");
        }
        fetch.extend(["--", "origin", if self.reference.is_empty() { "HEAD" } else { self.reference }]);
        git(&fetch)?;
        git(&["checkout", "--quiet", "--detach", "FETCH_HEAD"])?;
        if self.submodules && folder.join(".gitmodules").exists() {
            git(&["submodule", "--quiet", "update", "--init", "--recursive"])?;
        }
        Ok(Fetched { folder: folder.to_owned(), resolved: git(&["rev-parse", "HEAD"])?.trim().to_owned() })
    }
}

/// Through the environment, after the user's own: `-c` would cut a key at the `=` that a token may end in.
fn add_setting(git: &mut Command, key: &str, value: &str) {
    let count: usize = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
    git.env(format!("GIT_CONFIG_KEY_{count}"), key).env(format!("GIT_CONFIG_VALUE_{count}"), value);
    git.env("GIT_CONFIG_COUNT", (count + 1).to_string());
}
