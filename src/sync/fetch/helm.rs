//! Pulls a chart from a chart repository or an OCI registry.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, OnceLock};

use serde::Deserialize;

use super::registry::Registry;
use super::{FetchError, Fetched, run};
use crate::base::mutex::lock;
use crate::lock::NO_CHART;
use crate::owners::remote::{Address, is_exact};
use crate::owners::version_text;
use crate::render::CHART;
use crate::system::Files;

#[derive(Default)]
pub struct Helm {
    added: OnceLock<Vec<AddedRepository>>,
}

/// A repository from `helm repo add`. Helm uses its stored credentials only when it is asked for by
/// name.
#[derive(Deserialize)]
struct AddedRepository {
    name: String,
    url: String,
    #[serde(skip)]
    is_updated: Mutex<bool>,
}

impl Helm {
    /// Pulls what Flux's OCIRepository or Argo CD's `oci://` source would. Helm sees only the tags
    /// that are strict versions, so the registry is asked which one is meant.
    pub(super) fn pull_artifact(
        &self,
        repository: &Address,
        name: &str,
        version: &str,
        pinned: Option<&str>,
        folder: &Path,
    ) -> Result<Fetched, FetchError> {
        let picked = match pinned {
            _ if names_one_version(version) => None,
            Some(pinned) => Some(pinned.to_owned()),
            None => match Registry::new(repository, name, folder).resolve(version) {
                Ok(picked) => Some(picked),
                // Helm has the user's credentials, and can pick from a range by itself.
                Err(FetchError::Status(401 | 403) | FetchError::NoProgram(_))
                    if version != "latest" =>
                {
                    None
                }
                Err(error) => return Err(error),
            },
        };
        match self.pull(
            repository,
            name,
            picked.as_deref().unwrap_or(version),
            None,
            folder,
        ) {
            Ok(fetched) => Ok(Fetched {
                resolved: picked.unwrap_or(fetched.resolved),
                ..fetched
            }),
            Err(FetchError::Refused { said, .. }) if is_about_other_content(&said) => {
                // This is pinned in its place, so that `check` does not ask for another `sync`.
                let note = folder.join(NO_CHART);
                fs::create_dir(&note)?;
                fs::write(note.join(NO_CHART), "The artifact holds no Helm chart.\n")?;
                Ok(Fetched {
                    folder: note,
                    resolved: picked.unwrap_or_else(|| version.to_owned()),
                })
            }
            Err(error) => Err(error),
        }
    }

    /// `pinned` is the version that the lock has for `version`. `folder` is empty, and lies within
    /// a scratch folder.
    pub(super) fn pull(
        &self,
        repository: &Address,
        name: &str,
        version: &str,
        pinned: Option<&str>,
        folder: &Path,
    ) -> Result<Fetched, FetchError> {
        let mut helm = Command::new("helm");
        // Helm refuses an archive with a path that leads out of the chart, makes no links, and
        // limits the size.
        helm.current_dir(folder).args(["pull", "--untar"]);
        // A registry's tag need not be the version that the chart gives itself.
        let version = if names_one_version(version) {
            version
        } else {
            pinned.unwrap_or(version)
        };
        // Helm knows no tag but a version, and takes the newest when it is given none.
        if !version.is_empty() && version != "latest" && !is_digest(version) {
            helm.arg(format!("--version={version}"));
        }
        let chart = if repository.is_oci() {
            if repository.is_insecure || repository.is_loopback() {
                helm.arg("--plain-http");
            }
            let chart = format!("{}/{name}", repository.for_program());
            if is_digest(version) {
                format!("{chart}@{version}")
            } else {
                chart
            }
        } else if let Some(added) = self.added_as(repository) {
            added.update_once(repository)?;
            format!("{}/{name}", added.name)
        } else {
            helm.arg(format!("--repo={}", repository.for_program()));
            name.to_owned()
        };
        run(helm.args(["--", &chart]), repository)?;

        // The folder has the name that the chart gives itself.
        let mut unpacked = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
        let folder = unpacked
            .find(|path| path.join(CHART).is_file())
            .ok_or(FetchError::NoChart)?;
        let chart = Files::default().mapping(&folder.join(CHART));
        Ok(Fetched {
            resolved: chart
                .map(|(_, root)| version_text(&root["version"]))
                .unwrap_or_default(),
            folder,
        })
    }

    fn added_as(&self, repository: &Address) -> Option<&AddedRepository> {
        let all = self
            .added
            .get_or_init(|| list_added(repository).unwrap_or_default());
        all.iter().find(|added| added.is_at(repository))
    }
}

/// The repositories that the user has added. None if there are none, since Helm 3 then fails.
fn list_added(address: &Address) -> Option<Vec<AddedRepository>> {
    let listing = run(
        Command::new("helm").args(["repo", "list", "--output=json"]),
        address,
    )
    .ok()?;
    serde_json::from_str(&listing).ok()
}

/// True for an exact version or a digest. A range, or a tag such as `stable`, has yet to be
/// resolved.
fn names_one_version(version: &str) -> bool {
    is_exact(version) || is_digest(version)
}

fn is_digest(version: &str) -> bool {
    version.starts_with("sha256:")
}

/// Whether Helm says that it got an artifact, and found no chart's media type in it.
fn is_about_other_content(said: &str) -> bool {
    ["mediatype", "minimum number of descriptors"]
        .iter()
        .any(|sign| said.to_lowercase().contains(sign))
}

impl AddedRepository {
    /// True if the address means this repository, by its `@alias` or by its URL.
    fn is_at(&self, address: &Address) -> bool {
        match address.for_program().strip_prefix('@') {
            Some(alias) => self.name == alias,
            None => Address::new(&self.url) == *address && !address.has_credentials(),
        }
    }

    fn update_once(&self, address: &Address) -> Result<(), FetchError> {
        let mut is_updated = lock(&self.is_updated);
        if !*is_updated {
            run(
                Command::new("helm").args(["repo", "update", "--", &self.name]),
                address,
            )?;
            *is_updated = true;
        }
        Ok(())
    }
}
