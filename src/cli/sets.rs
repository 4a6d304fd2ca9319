//! What `check`, `plan` and `fix` share: they go on past a set that cannot be done, and fail at the end.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Error, progress};
use crate::repository::load::{self, Settings};
use crate::repository::{Entry, Project};
use crate::set::Set;
use crate::validate::schema::Catalog;

/// Why some sets could not be done.
#[derive(Default)]
pub struct Failures(Vec<String>);

impl Failures {
    /// The value, if there is one. An error is kept for the end.
    pub fn note<T>(&mut self, result: Result<T, impl ToString>) -> Option<T> {
        result.map_err(|error| self.0.push(error.to_string())).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A set that could not be done is never a pass.
    pub fn require_none(mut self) -> Result<(), Error> {
        self.0.dedup();
        if self.is_empty() { Ok(()) } else { Err(Error::Other(self.0.join("\nkubeorder: "))) }
    }
}

/// The selected sets that can be read. Only a hook, which runs on any commit, may find nothing to do.
pub fn read<'p>(project: &'p Project, failures: &mut Failures) -> Result<Vec<(&'p Settings, Set)>, Error> {
    let sets = progress::during("Reading", || project.load());
    if sets.is_empty() && !project.is_narrowed {
        let reason = match project.sets.len() {
            0 => "found no set; `kubeorder --list-sets` shows what was passed over",
            _ => "every set renders to nothing",
        };
        return Err(load::Error::NoManifests(".".to_owned(), reason).into());
    }
    let ignores_values = |(entry, set): &(&Entry, Result<Set, _>)| {
        !entry.settings.values.is_empty() && set.as_ref().is_ok_and(|set| !set.has_chart())
    };
    if !project.is_narrowed && sets.iter().all(ignores_values) {
        return Err(Error::Other(
            "values files are for a Helm chart, and there is no Chart.yaml to use them".to_owned(),
        ));
    }
    Ok(sets.into_iter().filter_map(|(entry, set)| Some((&entry.settings, failures.note(set)?))).collect())
}

/// The same, each with its schemas. Sets with the same settings share them.
pub fn with_catalogs(project: &Project, failures: &mut Failures) -> Result<Vec<(Set, Arc<Catalog>)>, Error> {
    let mut catalogs = FxHashMap::default();
    let sets = read(project, failures)?.into_iter().filter_map(|(settings, set)| {
        let load = || failures.note(Catalog::load(set.target, &settings.schemas)).map(Arc::new);
        let catalog = catalogs.entry((set.target, &settings.schemas)).or_insert_with(load).clone()?;
        Some((set, catalog))
    });
    Ok(sets.collect())
}
