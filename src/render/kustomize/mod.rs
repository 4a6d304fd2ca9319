//! Builds with kustomize, and asks it for the origin of each object. No file of the user's is
//! touched: the build runs in a mirror, where their kustomization is edited as its controller
//! would, or else wrapped in one of ours.

mod after_failure;
mod failure;
mod merge_keys;
mod origin;
mod wrapped;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use self::failure::failure;
use self::origin::without_origin;
use super::argocd::ApplicationSource;
use super::boundary::{Boundary, leads_out};
use super::helm_charts::{Inflater, Kustomizations, Origins};
use super::kustomization::{self, FaultNature, KustomizationTree, ListingFault, UNFETCHABLE};
use super::leniency::{self, Leniency};
use super::mirror::{Edited, Mirror};
use super::program::{self, Network};
use super::{
    Job, RenderFailure, RenderedFile, build_failed, no_scratch, overrides, post_build, remotes,
    unrendered,
};
use crate::base::paths;
use crate::base::source::{Location, Source};
use crate::config::Settings;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::File;
use crate::owners::argocd::{BuildOptions, SourceType};
use crate::owners::flux::is_flux_kustomization;
use crate::set::source_map::{RecipeLayer, Rendering};
use crate::set::{Applier, AvoidableFailure};
use crate::system::files::EntryKind;
use crate::system::folder::Folder;
use crate::yaml;

/// Builds `resources`, which are canonical: the folder itself, or what Flux collects from it.
pub(super) fn build(
    job: &Job,
    folder: &Folder,
    resources: &[PathBuf],
    application: Option<&ApplicationSource>,
    rendering: &mut Rendering,
) -> Result<Vec<RenderedFile>, RenderFailure> {
    let is_collected = resources != [folder.real.clone()];
    let boundary = if is_collected {
        Boundary::around(folder, job)
    } else {
        job.boundary(folder)
    };
    let mut tree = KustomizationTree::read(
        job,
        folder,
        &boundary,
        resources,
        owners_layers(job, application),
    );
    if job.owner.is_none()
        && job.settings.applier.is_none()
        && lists_flux_kustomization(&tree, folder, job)
    {
        let settings = &Settings {
            applier: Some(Applier::Flux),
            ..job.settings.clone()
        };
        return build(
            &Job { settings, ..*job },
            folder,
            resources,
            application,
            rendering,
        );
    }
    kustomization::add_recipe(&tree, folder, &boundary, job.files, rendering);
    rendering
        .files
        .extend(kustomization::list_files(&tree, folder, job));

    let mut kustomizations = Vec::new();
    let mut own = None;
    for branch in tree.of_repository().filter(|branch| !branch.is_of_owner) {
        if branch.folder == folder.real {
            own = Some(branch.layer.clone());
        } else {
            kustomizations.push((branch.folder.clone(), branch.layer.clone()));
        }
    }
    let own = own.unwrap_or_else(|| generated(job, folder, resources, is_collected));
    // The owner's components are read after the folder's own kustomization, which is to list them.
    kustomizations.push((folder.real.clone(), own.clone()));
    rendering.keeps_listing |= own.root["sortOptions"]["order"].text() == "fifo";

    let remote_failure = tree.failure.take();
    let build = KustomizeBuild {
        job,
        folder,
        tree: &tree,
        own: &own,
        kustomizations: &kustomizations,
        application,
        is_collected,
        boundary: &boundary,
    };
    let mut faults = None;
    let built = build
        .whole(resources, remote_failure, rendering, &mut faults)
        .or_else(|failure| build.go_on_after(failure, faults, rendering))?;
    let documents = built
        .output
        .stdout
        .split_inclusive("\n---\n")
        .filter(|text| !text.trim().is_empty());
    let files = documents
        .map(|text| build.read_document(&built, text))
        .collect();
    Ok(post_build::apply(job, files, rendering)
        .into_iter()
        .map(|file| (file, 0))
        .collect())
}

fn build_options<'a>(job: &Job<'a>) -> Option<&'a BuildOptions> {
    job.part()?.build_options.as_ref()
}

fn for_want_of(flag: &str, finding: Diagnostic, options: &BuildOptions) -> Diagnostic {
    finding
        .citing(options.settings.clone(), "Argo CD's settings are here")
        .help(format!(
            "add `{flag}` to `kustomize.buildOptions` in argocd-cm"
        ))
}

/// What the source includes from another repository is not missing, but it is not here either.
fn require_none_included(job: &Job, tree: &KustomizationTree) -> Result<(), RenderFailure> {
    let included = job
        .part()
        .map(|part| &part.included[..])
        .unwrap_or_default();
    for (name, listing) in &tree.absent {
        let path = paths::absolute(&listing.path().with_file_name(name));
        if included.iter().any(|folder| path.starts_with(folder)) {
            return Err(unrendered(
                "it builds on a folder that its source includes from another repository",
                format!("put a copy at {name} before the check, as with a git submodule"),
            ));
        }
    }
    Ok(())
}

/// Such a folder is a root of Flux's, which builds it with no restriction on the files that it may
/// read.
fn lists_flux_kustomization(tree: &KustomizationTree, folder: &Folder, job: &Job) -> bool {
    tree.resources.iter().any(|(path, _)| {
        let file = job
            .files
            .manifest(&folder.show(path), EntryKind::Other, None);
        file.is_ok_and(|file| file.objects.iter().any(is_flux_kustomization))
    })
}

/// The parts of the set's owner that act as a kustomization.
fn owners_layers(job: &Job, application: Option<&ApplicationSource>) -> Vec<RecipeLayer> {
    let mut layers = Vec::new();
    for layer in application
        .iter()
        .flat_map(|application| &application.layers)
    {
        if let Some(options) = layer.root.get("kustomize") {
            layers.push(RecipeLayer {
                source: Arc::clone(&layer.source),
                root: Arc::new(options.clone()),
            });
        }
    }
    if let Some(owner) = job.owner
        && let Some(overrides) = owner
            .kustomization()
            .and_then(|kustomization| kustomization.overrides.clone())
    {
        layers.push(RecipeLayer {
            source: Arc::clone(&owner.object.source),
            root: Arc::new(overrides),
        });
    }
    layers
}

/// The kustomization that Flux writes for a folder that has none. It is empty for one that cannot
/// be read.
fn generated(job: &Job, folder: &Folder, resources: &[PathBuf], is_collected: bool) -> RecipeLayer {
    let path = kustomization::file_in(&folder.real, job.files)
        .map_or_else(|| folder.name(), |file| folder.show(&file));
    let listed: Value = resources
        .iter()
        .map(|path| format!("./{}", paths::relative(path, &folder.real).display()))
        .collect();
    let root = if is_collected {
        yaml::roots(&json!({"resources": listed}).to_string()).next()
    } else {
        None
    };
    RecipeLayer {
        source: Arc::new(Source::new(path, "")),
        root: Arc::new(root.unwrap_or_else(|| yaml::ABSENT.clone())),
    }
}

/// The key that lists the first chart of a build.
fn first_chart(kustomizations: &Kustomizations, job: &Job) -> Option<Location> {
    for (_, layer) in kustomizations {
        if let Some(chart) = kustomization::inflated_charts(layer, job.files).first() {
            let key = if chart.listed_as.is_some() {
                "generators"
            } else {
                "helmCharts"
            };
            return Some(layer.source.at(layer.root.entry(key)?.key_span));
        }
    }
    None
}

struct KustomizeBuild<'a> {
    job: &'a Job<'a>,
    folder: &'a Folder,
    tree: &'a KustomizationTree,
    /// The folder's own kustomization.
    own: &'a RecipeLayer,
    /// Those of the repository, with `own` as the last.
    kustomizations: &'a Kustomizations,
    application: Option<&'a ApplicationSource<'a>>,
    is_collected: bool,
    boundary: &'a Boundary,
}

/// What a build does with the remote bases and files that have no synced copy.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Remotes {
    Kept,
    LeftOut,
}

struct Built {
    output: program::Output,
    /// Where the origins in the output start.
    folder: PathBuf,
    inflated: Origins,
}

impl KustomizeBuild<'_> {
    /// If kustomize fails, `other_faults` gets those that its finding is not about.
    fn whole(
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
                finding = for_want_of("--load-restrictor LoadRestrictionsNone", finding, options);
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
    fn edited(&self, problems: &mut Vec<Diagnostic>) -> Result<Value, RenderFailure> {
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

    fn in_mirror(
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
            return Err(for_want_of("--enable-helm", finding, options).into());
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
    fn read_document(&self, built: &Built, text: &str) -> File {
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
    fn require_within_reach(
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
    fn run_in(&self, mirror: &Mirror, target: &Path) -> Result<program::Output, RenderFailure> {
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

    fn run(&self, target: &Path) -> Result<program::Output, RenderFailure> {
        let network = if self.job.synced.has_lock() {
            Network::Closed
        } else {
            Network::Open
        };
        program::kustomize(target, self.restrictor(), network)
    }
}
