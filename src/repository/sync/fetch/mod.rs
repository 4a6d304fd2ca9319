//! Fetches one source into the cache, with the user's own programs, so that their credentials and proxies apply.

mod git;
mod helm;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io};

use super::address::Address;
use super::cache::Digest;
use super::lock::{FILE_NAME, Pin};
use super::remote::stored_name;
use super::source::Source;
use super::store::{self, Store};
use crate::base::limits;
use crate::repository::reason;
use crate::repository::render::program;
use git::Checkout;

const OPENSHIFT_API: &str = "https://github.com/openshift/api";
const CATALOG: &str = "https://github.com/datreeio/CRDs-catalog";

/// As patterns of a sparse checkout. A Route is served by OpenShift's own API server, which accepts more than the CRD
/// that the repository has for it.
const OPENSHIFT_CRDS: [&str; 3] = ["/*/*/zz_generated.crd-manifests/*.yaml", "!/example/**", "!/route/**"];

const TIMEOUT_VARIABLE: &str = "KUBEORDER_SYNC_TIMEOUT";
const DEFAULT_TIMEOUT_SECONDS: u64 = 300;

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("{0} is not on PATH")]
    NoProgram(String),
    #[error("{program} says: {said}")]
    Refused { program: String, said: String },
    #[error("{program} was stopped after {seconds} s; allow more seconds in {TIMEOUT_VARIABLE}")]
    TimedOut { program: String, seconds: u64 },
    #[error("{TIMEOUT_VARIABLE} is not a whole number of seconds")]
    BadTimeout,
    #[error("the archive holds no chart")]
    NoChart,
    #[error(
        "its digest is {found}, but {FILE_NAME} has {locked}; if you trust the change, run `kubeorder sync --update`"
    )]
    Changed { locked: Digest, found: Digest },
    #[error("{}", reason(.0))]
    Io(#[from] io::Error),
}

/// What the lock holds a fetch to.
#[derive(Clone, Copy, Default)]
pub struct Expected<'a> {
    /// The version or the commit to fetch, in place of whatever the source stands for today.
    pub resolved: Option<&'a str>,
    pub digest: Option<&'a Digest>,
}

/// Files in a scratch folder, and the version or the commit that they are of.
struct Fetched {
    folder: PathBuf,
    resolved: String,
}

pub struct Fetcher<'a> {
    store: &'a Store,
    helm: helm::Helm,
}

impl<'a> Fetcher<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, helm: helm::Helm::default() }
    }

    pub fn fetch(&self, source: &Source, expected: Expected) -> Result<Pin, FetchError> {
        let scratch = self.store.scratch()?;
        let Fetched { folder, resolved } = self.download(source, expected.resolved, &scratch.path().join("files"))?;
        store::clean(&folder)?;
        let digest = Digest::of(&folder)?;
        if let Some(locked) = expected.digest.filter(|locked| **locked != digest) {
            return Err(FetchError::Changed { locked: locked.clone(), found: digest });
        }
        self.store.add(&folder, &digest)?;
        Ok(Pin { resolved, digest })
    }

    fn download(&self, source: &Source, pinned: Option<&str>, folder: &Path) -> Result<Fetched, FetchError> {
        fs::create_dir(folder)?;
        let sparse = |url: &str, branch: &str, patterns: Vec<String>| {
            // The licence goes with the files, since a team may commit them.
            let only = patterns.into_iter().chain(["/LICENSE".to_owned()]).collect();
            let reference = pinned.unwrap_or(branch);
            Checkout { repository: &Address::new(url), reference, only, submodules: false }.fetch(folder)
        };
        match source {
            Source::Chart { repository, name, version } => self.helm.pull(repository, name, version, pinned, folder),
            Source::Git { repository, reference, submodules } => {
                let reference = pinned.unwrap_or(reference);
                Checkout { repository, reference, only: Vec::new(), submodules: *submodules }.fetch(folder)
            }
            Source::File { url } => download_file(url, folder),
            Source::OpenshiftApi { release } => {
                sparse(OPENSHIFT_API, &format!("release-{release}"), OPENSHIFT_CRDS.map(str::to_owned).into())
            }
            Source::Catalog { schemas } => sparse(CATALOG, "", schemas.iter().map(|path| format!("/{path}")).collect()),
        }
    }
}

fn download_file(url: &Address, folder: &Path) -> Result<Fetched, FetchError> {
    let mut curl = Command::new("curl");
    curl.args(["--fail", "--silent", "--show-error", "--location", "--globoff", "--proto", "=http,https"]);
    curl.args(["--max-filesize", &limits::FILE_BYTES.to_string()]).arg("--output").arg(folder.join(stored_name(url)));
    run(curl.args(["--url", url.for_program()]), url)?;
    Ok(Fetched { folder: folder.to_owned(), resolved: String::new() })
}

/// Gives the standard output. `address` is the one whose credentials the program may repeat.
fn run(command: &mut Command, address: &Address) -> Result<String, FetchError> {
    let program = command.get_program().display().to_string();
    let seconds = match env::var(TIMEOUT_VARIABLE) {
        Ok(text) => text.parse().map_err(|_| FetchError::BadTimeout)?,
        Err(_) => DEFAULT_TIMEOUT_SECONDS,
    };
    match program::capture(command, Duration::from_secs(seconds)) {
        Ok(output) if output.succeeded => Ok(output.stdout),
        Ok(output) => Err(FetchError::Refused { program, said: address.scrub(output.complaint().unmasked()) }),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(FetchError::NoProgram(program)),
        Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(FetchError::TimedOut { program, seconds }),
        Err(error) => Err(error.into()),
    }
}
