//! Runs kustomize on a mirror of what the build reads.

use super::failure::failure;
use super::origin::without_origin;
use super::{
    Built, KustomizeBuild, Remotes, advise_build_option, build_options, first_chart, merge_keys,
    require_none_included,
};
use crate::base::paths;
use crate::base::source::Source;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::File;
use crate::owners::argocd::SourceType;
use crate::render::boundary::leads_out;
use crate::render::helm_charts::Inflater;
use crate::render::kustomization::{self, FaultNature, ListingFault, UNFETCHABLE};
use crate::render::leniency::{self, Leniency};
use crate::render::mirror::{Edited, Mirror};
use crate::render::program::{self, Network};
use crate::render::{RenderFailure, build_failed, no_scratch, overrides, remotes, unrendered};
use crate::set::AvoidableFailure;
use crate::set::source_map::Rendering;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::Arc;

impl KustomizeBuild<'_> {
    /// If kustomize fails, `other_faults` gets those that its finding is not about.
    pub(super) fn whole(
        &self,
        resources: &[PathBuf],
        remote_failure: Option<RenderFailure>,
        rendering: &mut Rendering,
        other_faults: &mut Option<Vec<ListingFault>>,
    ) -> Result<Built, RenderFailure> {
        let Self { job, tree, own, .. } = *self;
        let edited = self.edited(&mut rendering.problems)?;
        let is_edited = edited != own.root.to_json();
        // A survey goes on, since the charts that it would inflate may need a `sync` too.
        if job.may_run_program() {
            if let Some(failure) = remote_failure {
                return Err(failure);
            }
            require_none_included(job, tree)?;
        }
        let has_chart = own.root.is_mapping() && first_chart(self.kustomizations, job).is_some();
        let has_stand_ins = tree.has_synced_copies() || !tree.ignored_inputs.is_empty();
        let built = if is_edited || has_chart || has_stand_ins {
            self.in_mirror(edited, Remotes::Kept, rendering)?
        } else {
            self.wrapped(resources, rendering)?
        };
        let output = &built.output;
        if output.succeeded() {
            // What changes the objects of such a chart may have been dropped, with its faults.
            if !rendering.unrendered_charts.is_empty() && job.may_run_program() {
                let faults = self.listing_faults(rendering);
                self.report(faults, rendering);
            }
            return Ok(built);
        }
        let is_restricted = output.complaint().unmasked().contains("is not in or below");
        if is_restricted {
            rendering.avoidable_failure = Some(AvoidableFailure::LoadRestriction);
        } else if !job.is_for_controller() && kustomization::are_made_by_script(tree, job) {
            rendering.avoidable_failure = Some(AvoidableFailure::MadeByScript);
        }
        let faults = other_faults.insert(self.listing_faults(rendering));
        let mut finding = failure(self.folder, output, &own.source, tree, rendering, faults)?;
        if is_restricted {
            // Whether the build fails at all depends on the applier.
            faults.clear();
            if let Some(options) = build_options(job) {
                finding =
                    advise_build_option("--load-restrictor LoadRestrictionsNone", finding, options);
            }
        }
        if rendering.avoidable_failure == Some(AvoidableFailure::MadeByScript) {
            faults.retain(|fault| fault.nature != FaultNature::MissingManifest);
        }
        if is_edited && let Some(owner) = job.owner {
            finding = finding.related(
                owner.object.at_name(),
                "this adds to the kustomization before the build",
            );
        }
        Err(finding.into())
    }

    /// The folder's kustomization as its controller builds it. One that does not parse is for
    /// kustomize to report.
    pub(super) fn edited(&self, problems: &mut Vec<Diagnostic>) -> Result<Value, RenderFailure> {
        let mut kustomization = self.own.root.to_json();
        if !kustomization.is_object() {
            return Ok(kustomization);
        }
        let folder = &self.folder.real;
        let files = self.job.files;
        if let Some(flux) = self.job.flux_kustomization() {
            problems.extend(overrides::reread_as_flux(&mut kustomization, self.own));
            if let Some(added) = &flux.overrides {
                overrides::edit_as_flux(&mut kustomization, added, folder, files);
            }
        } else if let Some(application) = self.application {
            overrides::edit_as_argocd(&mut kustomization, application, folder, files).map_err(
                |reason| {
                    let location = application.at_section(SourceType::Kustomize);
                    build_failed(
                        location,
                        format!("the build fails: {reason}"),
                        "set that, or drop one of the two",
                    )
                },
            )?;
        }
        Ok(kustomization)
    }

    pub(super) fn in_mirror(
        &self,
        mut own: Value,
        remotes: Remotes,
        rendering: &mut Rendering,
    ) -> Result<Built, RenderFailure> {
        let Self {
            kustomizations: all,
            job,
            folder,
            boundary,
            ..
        } = *self;
        if job.flux_kustomization().is_some()
            && let Some(location) = first_chart(all, job)
        {
            let message = "the build fails: Flux does not inflate `helmCharts`";
            return Err(build_failed(
                location,
                message,
                "install the chart with a HelmRelease",
            ));
        }
        if let Some(options) = build_options(job).filter(|it| !it.enables_helm)
            && let Some(location) = first_chart(all, job)
            && job.may_run_program()
        {
            let message = "the build fails: Argo CD is not told to inflate charts";
            let finding = Diagnostic::new(Rule::BuildFailed, Severity::Error, location, message);
            return Err(advise_build_option("--enable-helm", finding, options).into());
        }
        overrides::list_mut(&mut own, "buildMetadata").push("originAnnotations".into());
        let mut mirror = Mirror::new(job, folder);
        let mut edited = Edited::from([(folder.real.clone(), own)]);
        let inflated = Inflater {
            job,
            folder,
            boundary,
            mirror: &mut mirror,
            edited: &mut edited,
        }
        .inflate(all, rendering)?;
        remotes::redirect(job, self.tree, &mut mirror, &mut edited)?;
        self.require_within_reach(remotes, rendering)?;
        mirror.add_tree(self.tree, boundary);
        for (path, text) in &self.tree.ignored_inputs {
            mirror.write(path, text.as_str());
        }
        let mut leniencies: &[Leniency] = &[];
        if remotes == Remotes::LeftOut {
            remotes::leave_out(self.tree, &mut mirror, &mut edited);
            leniencies = Leniency::EXACT;
        } else if !rendering.unrendered_charts.is_empty() {
            leniencies = Leniency::ALL;
        }
        if let Some(own) = edited.get_mut(&folder.real) {
            merge_keys::add(job, self.tree, &mut mirror, &folder.real, own);
        }
        mirror.replace_kustomizations(&edited);
        let mut output = self.run_in(&mirror, &folder.real)?;
        for leniency in leniencies {
            if output.succeeded() {
                break;
            }
            let local = leniency::local_names(&rendering.recipe);
            for (base, layer) in all.iter().filter(|(_, layer)| layer.root.is_mapping()) {
                let kustomization = edited
                    .entry(base.clone())
                    .or_insert_with(|| layer.root.to_json());
                leniency.apply(kustomization, &local, &|name| {
                    job.files.source(&folder.show(&base.join(name))).ok()
                });
            }
            mirror.replace_kustomizations(&edited);
            output = self.run_in(&mirror, &folder.real)?;
        }
        Ok(Built {
            output,
            folder: folder.real.clone(),
            inflated,
        })
    }

    /// One document of the output, under the name of the file that it comes from.
    pub(super) fn read_document(&self, built: &Built, text: &str) -> File {
        let (text, origin) = without_origin(text.strip_suffix("---\n").unwrap_or(text));
        let origin = origin.map(|origin| paths::tidy(&built.folder.join(origin)));
        if let Some(template) = origin
            .as_ref()
            .and_then(|origin| built.inflated.get(origin))
        {
            return File::read(Source::rendered(
                &template.path,
                text,
                Some(Arc::clone(template)),
            ));
        }
        let path = match origin.and_then(|origin| self.job.files.real(&origin)) {
            // A path in the cache differs between machines, and is nothing that the user can edit.
            Some(real) if self.job.synced.folder_holding(&real).is_none() => {
                self.folder.show(&real)
            }
            _ => self.own.source.path.clone(),
        };
        File::read(Source::rendered(path, text, None))
    }

    /// Stops a build that would read outside its boundary or, where there is a lock, fetch
    /// something.
    pub(super) fn require_within_reach(
        &self,
        remotes: Remotes,
        rendering: &Rendering,
    ) -> Result<(), RenderFailure> {
        if let Some(name) = self.tree.out_of_bounds.first() {
            let place = rendering
                .recipe
                .place_of(name)
                .unwrap_or_else(|| self.own.source.whole());
            return Err(leads_out(place, name).into());
        }
        match self.tree.remotes.first() {
            Some(address) if self.job.synced.has_lock() && remotes == Remotes::Kept => {
                Err(unrendered(
                    UNFETCHABLE,
                    format!(
                        "`kubeorder sync` cannot pin {address}: keep a copy in the repository, or list it in the kustomization itself, with no variable"
                    ),
                ))
            }
            _ => Ok(()),
        }
    }

    /// Builds the mirror's copy of the folder `target`, unless the cache has the output.
    pub(super) fn run_in(
        &self,
        mirror: &Mirror,
        target: &Path,
    ) -> Result<program::Output, RenderFailure> {
        if !self.job.may_run_program() {
            return Ok(program::Output::of_success(String::new()));
        }
        let arguments = [
            "kustomize".to_owned(),
            paths::path_text(&paths::relative(target, &self.folder.real)).into_owned(),
            self.restrictor().unwrap_or_default().to_owned(),
        ];
        self.job.cache.output(
            &arguments,
            || self.job.versions.kustomize(),
            mirror,
            || {
                let written = mirror.to_disk().map_err(no_scratch)?;
                let mut output = self.run(&written.path(target))?;
                // Without the temporary folder's prefix, the paths in the log are those of the
                // user's files.
                output.rename_in_log(written.root(), "");
                Ok(output)
            },
        )
    }

    /// Flux lifts the restriction on reading files outside a kustomization's folder, and Argo CD
    /// is taken to have been told to, unless its settings are in sight.
    fn restrictor(&self) -> Option<&'static str> {
        let is_kept = build_options(self.job).is_some_and(|it| !it.lifts_load_restriction);
        if self.job.is_for_controller() && !is_kept || self.is_collected {
            Some("--load-restrictor=LoadRestrictionsNone")
        } else {
            None
        }
    }

    pub(super) fn run(&self, target: &Path) -> Result<program::Output, RenderFailure> {
        let network = if self.job.synced.has_lock() {
            Network::Closed
        } else {
            Network::Open
        };
        program::kustomize(target, self.restrictor(), network)
    }
}
