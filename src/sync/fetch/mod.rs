//! Fetches one source into the cache, with the user's own programs, so that their credentials and
//! proxies apply.

mod git;
mod helm;
mod registry;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io};

use super::store::{self, Store};
use crate::base::{limits, source};
use crate::kube::manifest::File;
use crate::lock::cache::Digest;
use crate::lock::format::{FILE_NAME, Pin};
use crate::lock::remote::stored_name;
use crate::owners::remote::{Address, RemoteSource, Usage};
use crate::render::program;
use crate::system::reason;
use git::GitCheckout;

const OPENSHIFT_API: &str = "https://github.com/openshift/api";
const CATALOG: &str = "https://github.com/datreeio/CRDs-catalog";

/// As patterns of a sparse checkout. A Route is served by OpenShift's own API server, which accepts
/// more than the CRD that the repository has for it.
const OPENSHIFT_CRDS: [&str; 3] = [
    "/*/*/zz_generated.crd-manifests/*.yaml",
    "!/example/**",
    "!/route/**",
];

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
    #[error("the answer is {0}; check the address, and whether it asks you to sign in")]
    WrongAnswer(&'static str),
    #[error("the registry answers with status {0}")]
    Status(u16),
    #[error("no tag of the registry is that, or fits it")]
    NoTag,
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
        Self {
            store,
            helm: helm::Helm::default(),
        }
    }

    pub fn fetch(
        &self,
        source: &RemoteSource,
        usage: Usage,
        expected: Expected,
    ) -> Result<Pin, FetchError> {
        let scratch = self.store.scratch()?;
        let folder = scratch.path().join("files");
        let Fetched { folder, resolved } =
            self.download(source, usage, expected.resolved, &folder)?;
        store::clean(&folder)?;
        let digest = Digest::of(&folder)?;
        if let Some(locked) = expected.digest.filter(|locked| **locked != digest) {
            return Err(FetchError::Changed {
                locked: locked.clone(),
                found: digest,
            });
        }
        self.store.add(&folder, &digest)?;
        Ok(Pin { resolved, digest })
    }

    fn download(
        &self,
        source: &RemoteSource,
        usage: Usage,
        pinned: Option<&str>,
        folder: &Path,
    ) -> Result<Fetched, FetchError> {
        fs::create_dir(folder)?;
        match source {
            RemoteSource::Chart {
                repository,
                name,
                version,
            } if usage == Usage::Artifact && repository.is_oci() => self
                .helm
                .pull_artifact(repository, name, version, pinned, folder),
            RemoteSource::Chart {
                repository,
                name,
                version,
            } => self.helm.pull(repository, name, version, pinned, folder),
            RemoteSource::Git {
                repository,
                reference,
                submodules,
            } => {
                let reference = pinned.unwrap_or(reference);
                GitCheckout {
                    repository,
                    reference,
                    only: Vec::new(),
                    submodules: *submodules,
                }
                .fetch(folder)
            }
            RemoteSource::File { url } => download_file(url, usage, folder),
            RemoteSource::OpenshiftApi { release } => {
                let branch = format!("release-{release}");
                sparse_checkout(
                    OPENSHIFT_API,
                    pinned.unwrap_or(&branch),
                    OPENSHIFT_CRDS.map(str::to_owned).into(),
                    folder,
                )
            }
            RemoteSource::Catalog { schemas } => {
                let patterns = schemas.iter().map(|path| format!("/{path}")).collect();
                sparse_checkout(CATALOG, pinned.unwrap_or_default(), patterns, folder)
            }
        }
    }
}

/// Checks out only the files that match `patterns`. An empty `reference` is the default branch.
fn sparse_checkout(
    url: &str,
    reference: &str,
    mut patterns: Vec<String>,
    folder: &Path,
) -> Result<Fetched, FetchError> {
    // The licence goes with the files, since a team may commit them.
    patterns.push("/LICENSE".to_owned());
    GitCheckout {
        repository: &Address::new(url),
        reference,
        only: patterns,
        submodules: false,
    }
    .fetch(folder)
}

fn curl() -> Command {
    let mut curl = Command::new("curl");
    curl.args([
        "--silent",
        "--show-error",
        "--location",
        "--globoff",
        "--proto",
        "=http,https",
    ]);
    curl.args(["--max-filesize", &limits::FILE_BYTES.to_string()]);
    curl
}

fn download_file(url: &Address, usage: Usage, folder: &Path) -> Result<Fetched, FetchError> {
    let path = folder.join(stored_name(url));
    run(
        curl()
            .arg("--fail")
            .arg("--output")
            .arg(&path)
            .args(["--url", url.for_program()]),
        url,
    )?;
    // A server may answer with success and a page to sign in on. Once pinned, that would stand for
    // the file for good.
    let answer = source::Source::decode(&path, fs::read(&path).unwrap_or_default());
    let start = answer
        .text
        .trim_start()
        .chars()
        .take(20)
        .collect::<String>()
        .to_lowercase();
    if ["<!doctype html", "<html"]
        .iter()
        .any(|sign| start.starts_with(sign))
        && !stored_name(url).contains(".htm")
    {
        return Err(FetchError::WrongAnswer("a web page"));
    } else if start.is_empty() {
        return Err(FetchError::WrongAnswer("empty"));
    } else if usage == Usage::Manifests && !File::read(answer).has_manifest() {
        return Err(FetchError::WrongAnswer("no manifest"));
    }
    Ok(Fetched {
        folder: folder.to_owned(),
        resolved: String::new(),
    })
}

/// Gives the standard output. `address` is the one whose credentials the program may repeat.
fn run(command: &mut Command, address: &Address) -> Result<String, FetchError> {
    let program = command.get_program().display().to_string();
    let seconds = match env::var(TIMEOUT_VARIABLE) {
        Ok(text) => text.parse().map_err(|_| FetchError::BadTimeout)?,
        Err(_) => DEFAULT_TIMEOUT_SECONDS,
    };
    match program::capture(command, Duration::from_secs(seconds)) {
        Ok(output) if output.succeeded() => Ok(output.stdout),
        Ok(output) => Err(FetchError::Refused {
            program,
            said: address.scrub(output.complaint().unmasked()),
        }),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(FetchError::NoProgram(program))
        }
        Err(error) if error.kind() == io::ErrorKind::TimedOut => {
            Err(FetchError::TimedOut { program, seconds })
        }
        Err(error) => Err(error.into()),
    }
}
