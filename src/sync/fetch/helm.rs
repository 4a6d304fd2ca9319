//! Pulls a chart from a chart repository or an OCI registry.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, OnceLock, PoisonError};

use serde::Deserialize;

use super::registry::Registry;
use super::{FetchError, Fetched, run};
use crate::lock::NO_CHART;
use crate::owners::remote::Address;
use crate::owners::remote::is_exact;
use crate::owners::version_text;
use crate::render::CHART;
use crate::system::Files;

#[derive(Default)]
pub struct Helm {
    added: OnceLock<Vec<AddedRepository>>,
}

/// One from `helm repo add`. Helm uses its stored credentials only when it is asked for by name.
#[derive(Deserialize)]
struct AddedRepository {
    name: String,
    url: String,
    #[serde(skip)]
    is_updated: Mutex<bool>,
}

impl Helm {
    /// Pulls what Flux's OCIRepository or Argo CD's `oci://` source would. Helm sees only the tags that are strict
    /// versions, so the registry is asked which one is meant.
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
                Err(FetchError::Status(401 | 403) | FetchError::NoProgram(_)) if version != "latest" => None,
                Err(error) => return Err(error),
            },
        };
        match self.pull(repository, name, picked.as_deref().unwrap_or(version), None, folder) {
            Ok(fetched) => Ok(Fetched { resolved: picked.unwrap_or(fetched.resolved), ..fetched }),
            Err(FetchError::Refused { said, .. }) if is_about_other_content(&said) => {
                // This is pinned in its place, so that `check` does not ask for another `sync`.
                let note = folder.join(NO_CHART);
                fs::create_dir(&note)?;
                fs::write(note.join(NO_CHART), "The artifact holds no Helm chart.\n")?;
                Ok(Fetched { folder: note, resolved: picked.unwrap_or_else(|| version.to_owned()) })
            }
            Err(error) => Err(error),
        }
    }

    /// `pinned` is the version that the lock has for `version`. `folder` is empty, and lies within a scratch folder.
    pub(super) fn pull(
        &self,
        repository: &Address,
        name: &str,
        version: &str,
        pinned: Option<&str>,
        folder: &Path,
    ) -> Result<Fetched, FetchError> {
        let mut helm = Command::new("helm");
        // Helm refuses an archive with a path that leads out of the chart, makes no links, and limits the size.
        helm.current_dir(folder).args(["pull", "--untar"]);
        // A registry's tag need not be the version that the chart gives itself.
        let version = pinned.filter(|_| !names_one_version(version)).unwrap_or(version);
        let digest = Some(version).filter(|version| is_digest(version));
        // Helm knows no tag but a version, and takes the newest when it is given none.
        let version = if digest.is_some() || version == "latest" { "" } else { version };
        helm.args((!version.is_empty()).then(|| format!("--version={version}")));
        let chart = if repository.is_oci() {
            helm.args((repository.is_insecure || repository.is_loopback()).then_some("--plain-http"));
            format!(
                "{}/{name}{}",
                repository.for_program(),
                digest.map(|digest| format!("@{digest}")).unwrap_or_default()
            )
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
        let folder = unpacked.find(|path| path.join(CHART).is_file()).ok_or(FetchError::NoChart)?;
        let chart = Files::default().mapping(&folder.join(CHART));
        Ok(Fetched { resolved: chart.map(|(_, root)| version_text(&root["version"])).unwrap_or_default(), folder })
    }

    fn added_as(&self, repository: &Address) -> Option<&AddedRepository> {
        let list = || {
            // Helm 3 fails when there are none.
            let listing = run(Command::new("helm").args(["repo", "list", "--output=json"]), repository).ok()?;
            serde_json::from_str(&listing).ok()
        };
        let is_meant = |added: &&AddedRepository| match repository.for_program().strip_prefix('@') {
            Some(alias) => added.name == alias,
            None => Address::new(&added.url) == *repository && !repository.has_credentials(),
        };
        self.added.get_or_init(|| list().unwrap_or_default()).iter().find(is_meant)
    }
}

/// Whether there is nothing left to resolve, as there is in a range or in a tag such as `stable`.
fn names_one_version(version: &str) -> bool {
    is_exact(version) || is_digest(version)
}

fn is_digest(version: &str) -> bool {
    version.starts_with("sha256:")
}

/// Whether Helm says that it got an artifact, and found no chart's media type in it.
fn is_about_other_content(said: &str) -> bool {
    ["mediatype", "minimum number of descriptors"].iter().any(|sign| said.to_lowercase().contains(sign))
}

impl AddedRepository {
    fn update_once(&self, address: &Address) -> Result<(), FetchError> {
        let mut is_updated = self.is_updated.lock().unwrap_or_else(PoisonError::into_inner);
        if !*is_updated {
            run(Command::new("helm").args(["repo", "update", "--", &self.name]), address)?;
            *is_updated = true;
        }
        Ok(())
    }
}
