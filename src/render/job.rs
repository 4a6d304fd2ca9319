//! What the rendering of one PATH draws on. All of it is recorded as it is read.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;

use super::boundary::Boundary;
use super::cache::RenderCache;
use super::program::Versions;
use super::{CHART, RenderFailure, RenderedFile, kustomization, not_fetched, unchecked};
use crate::base::source::{Location, Source};
use crate::config::{Programs, Settings};
use crate::kube::manifest::{File, Object};
use crate::lock::Synced;
use crate::owners::flux::{DataReference, FluxKustomization};
use crate::owners::{Deployed, Part};
use crate::secrets::Secrets;
use crate::set::existing::ExistingManifests;
use crate::set::source_map::Rendering;
use crate::set::{Applier, Input, Set};
use crate::system::folder::Folder;
use crate::system::{Error, Files};

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub settings: &'a Settings,
    pub owner: Option<&'a Deployed>,
    /// The position of the PATH.
    pub argument: usize,
    pub in_cluster: InCluster<'a>,
    /// The handle that records.
    pub files: &'a Files,
    pub synced: &'a Synced,
    pub versions: &'a Versions,
    pub cache: &'a RenderCache,
    pub programs: Programs,
    /// Set once a survey has passed over a program.
    pub has_skipped_program: &'a Cell<bool>,
}

/// What the cluster has by the time that the set is applied. Only [`Job`] can look into it, and
/// records what it seeks.
#[derive(Clone, Copy)]
pub struct InCluster<'a> {
    existing: &'a [Arc<ExistingManifests>],
    earlier: &'a [&'a Set],
}

impl<'a> InCluster<'a> {
    pub fn new(existing: &'a [Arc<ExistingManifests>], earlier: &'a [&'a Set]) -> Self {
        Self { existing, earlier }
    }

    fn files(self) -> impl Iterator<Item = &'a File> {
        let existing = self
            .existing
            .iter()
            .flat_map(|manifests| &manifests.files)
            .map(Arc::as_ref);
        existing.chain(self.earlier.iter().flat_map(|set| set.files()))
    }
}

impl<'a> Job<'a> {
    /// The source of the owner that is being rendered.
    pub fn part(&self) -> Option<&'a Part> {
        let parts = &self.owner?.parts;
        parts.get(self.argument).or(parts.first())
    }

    pub(super) fn flux_kustomization(&self) -> Option<&'a FluxKustomization> {
        self.owner?.kustomization()
    }

    pub fn is_for_application(&self) -> bool {
        self.owner
            .is_some_and(|owner| owner.application().is_some())
    }

    pub(super) fn is_for_controller(&self) -> bool {
        self.owner.is_some() || self.settings.applier.is_some_and(Applier::is_controller)
    }

    /// Whether the job is only to find out what the rendering reads. It then takes every step but
    /// running the programs.
    pub(super) fn is_survey(&self) -> bool {
        self.programs == Programs::Skip
    }

    /// Asked just before a program is run. If it says no, the rendering goes on as if the program
    /// had printed nothing.
    pub(super) fn may_run_program(&self) -> bool {
        self.has_skipped_program.set(self.is_survey());
        !self.is_survey()
    }

    /// What the build of `folder` may read.
    pub fn boundary(&self, folder: &Folder) -> Boundary {
        if self.is_for_controller() {
            Boundary::around(folder, self)
        } else {
            Boundary::none()
        }
    }

    /// The ConfigMap or the Secret that an owner takes values from, in the cluster or among the
    /// set's `own` files. Of several it is the last that is sure to be in the right namespace.
    pub(super) fn data_object<'f>(
        &self,
        reference: &DataReference,
        own: &[&'f File],
    ) -> Option<&'f Object>
    where
        'a: 'f,
    {
        let wanted = &reference.object;
        let name = wanted.name.known()?;
        self.files
            .record(|reads| _ = reads.objects.insert((wanted.kind.clone(), name.to_owned())));
        let mut found: Option<&Object> = None;
        for object in self
            .in_cluster
            .files()
            .map(|file| file as &'f File)
            .chain(own.iter().copied())
            .flat_map(|file| &file.objects)
        {
            if object.group.is_empty() && object.kind == *wanted.kind && wanted.may_name(object) {
                let has_surer = found.is_some_and(|found| wanted.namespace.is(&found.namespace));
                if wanted.namespace.is(&object.namespace) || !has_surer {
                    found = Some(object);
                }
            }
        }
        found
    }

    /// Where the text under a key is written, for a ConfigMap that [`Job::data_object`] has found.
    pub(super) fn data_place(&self, holder: &Object, key: &str) -> Location {
        let mut places = self
            .in_cluster
            .earlier
            .iter()
            .filter_map(|set| set.data_place(holder, key));
        places.next().unwrap_or_else(|| holder.at_data(key))
    }

    /// Where the name is written, for an object that [`Job::data_object`] has found in an earlier set.
    pub(super) fn written_name(&self, holder: &Object) -> Location {
        let place = holder.at_name();
        let mut traced = self
            .in_cluster
            .earlier
            .iter()
            .filter_map(|set| set.rendering.as_ref()?.source_of(set.files(), &place));
        traced.next().unwrap_or_else(|| place.clone())
    }

    pub(super) fn crds_in_cluster(&self) -> impl Iterator<Item = &'a Object> {
        self.files.record(|reads| reads.lists_crds = true);
        self.in_cluster
            .files()
            .flat_map(|file| &file.objects)
            .filter(|object| object.is_crd())
    }

    /// The values that the renderers of earlier sets know to be secret. They decide only what is
    /// masked.
    pub(super) fn earlier_secrets(&self) -> impl Iterator<Item = &'a Secrets> {
        self.in_cluster
            .earlier
            .iter()
            .filter_map(|set| Some(&set.rendering.as_ref()?.secrets))
    }

    /// A copy in the cache that has lost a file would still build, and pass. `real` may be any real
    /// path.
    pub(super) fn require_undamaged(&self, real: &Path) -> Result<(), RenderFailure> {
        if !self.is_survey() && self.synced.is_damaged(real) {
            let missing = "a copy in the cache is not what the lock pins";
            return Err(not_fetched("its copy in the cache is damaged", missing));
        }
        Ok(())
    }

    /// Makes the set's inputs of what a renderer gave. Where that could not render, its reason
    /// becomes a finding.
    pub(super) fn finish(
        &self,
        folder: &Folder,
        outcome: Result<Vec<RenderedFile>, RenderFailure>,
        rendering: &mut Rendering,
    ) -> Result<Vec<Input>, Error> {
        let argument = self.argument;
        rendering.arguments.push(argument);
        let outputs = match outcome {
            Ok(outputs) => outputs,
            Err(failure) => {
                self.report(folder, failure, rendering)?;
                Vec::new()
            }
        };
        let inputs = outputs.into_iter().map(|(file, depth)| Input {
            file: Arc::new(file),
            argument,
            depth,
        });
        Ok(inputs.collect())
    }

    pub(super) fn report(
        &self,
        folder: &Folder,
        failure: RenderFailure,
        rendering: &mut Rendering,
    ) -> Result<(), Error> {
        match failure {
            RenderFailure::Unrendered {
                cause,
                help,
                hindrance,
            } => {
                let message = if rendering.lacks_remotes {
                    format!("this set is not checked in full: {cause}")
                } else {
                    format!("this set is not checked: {cause}")
                };
                rendering
                    .problems
                    .push(unchecked(self.top_file(folder), message, help, hindrance));
                rendering.unchecked_cause = Some(cause);
            }
            RenderFailure::Broken(finding) => rendering.problems.push(*finding),
            RenderFailure::Error(error) => return Err(error),
        }
        Ok(())
    }

    /// The place for a finding about the rendering as a whole: the chart's or the kustomization's
    /// own file.
    pub(super) fn top_file(&self, folder: &Folder) -> Location {
        let mut names = [CHART].into_iter().chain(kustomization::FILE_NAMES);
        let own = names.find_map(|name| self.files.source(&folder.given.join(name)).ok());
        own.unwrap_or_else(|| Arc::new(Source::new(folder.name(), "")))
            .whole()
    }
}
