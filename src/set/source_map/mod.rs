//! What is known of a set that a program rendered, and the way back from its output to the files.

mod line;
mod recipe;
mod trace;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

pub use recipe::{DataFile, Patch, Recipe, RecipeLayer, is_remote};

use crate::base::source::{Location, Source};
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Edit, Related, Role, Rule, Severity};
use crate::kube::manifest::hooks::HELM_EVENTS;
use crate::kube::manifest::{File, Object};
use crate::secrets::{Gate, RendererInput, Secrets};
use crate::set::AvoidableFailure;
use crate::set::installations::Installation;
use crate::set::steady::{SteadyObjects, Variation};
use crate::set::values::{UnrenderedValues, WrittenValues};
use crate::yaml::Node;
use trace::{Setter, Trace};

/// What Helm writes above each document of its output, before the template's name.
pub const SOURCE_COMMENT: &str = "# Source: ";

#[derive(Debug, Default)]
pub struct Rendering {
    /// The positions of the PATHs that a program renders. The others are plain folders.
    pub arguments: Vec<usize>,
    /// The files that the program read.
    pub files: Vec<PathBuf>,
    /// Why the build failed, or what it left out.
    pub problems: Vec<Diagnostic>,
    pub secrets: Secrets,
    /// What kustomize built from.
    pub recipe: Recipe,
    /// Whether kustomize was told to leave the objects in the order listed.
    pub keeps_listing: bool,
    pub has_chart: bool,
    /// The charts that a `Chart.yaml` names, fetched or not.
    pub dependencies: Vec<Installation>,
    /// Whether a chart was given dependencies from outside its folder, which `files` does not list.
    pub has_staged_dependencies: bool,
    /// A chart's `Chart.yaml` and values files, with those that the user gave last.
    pub chart_settings: Vec<Arc<Source>>,
    /// The values that the user gives a chart, from the weakest to the strongest.
    pub values: Vec<WrittenValues>,
    /// The values of the charts that could not be rendered.
    pub unrendered_values: Vec<UnrenderedValues>,
    /// The `name` in the `Chart.yaml` of the set's chart.
    pub chart_name: Option<Location>,
    /// The namespace that a chart was rendered for.
    pub namespace: Option<String>,
    /// The name of the release, if it was given and not assumed.
    pub release_name: Option<String>,
    pub is_by_helm_3: bool,
    /// Whether the chart gets more values in a cluster, such as those of an encrypted Secret.
    pub lacks_values: bool,
    /// Whether the chart fails for a value that is known here, whatever those others are.
    pub fails_for_known_value: bool,
    /// The API versions that a chart tests with `.Capabilities`. Without a cluster, Helm says yes
    /// even to removed ones.
    pub probed_versions: Vec<String>,
    /// The build's `helmCharts` that could not be rendered. The output lacks their objects.
    pub unrendered_charts: Vec<UnrenderedChart>,
    /// Whether the output is that of a build without the remote bases and files that are out of
    /// reach.
    pub lacks_remotes: bool,
    /// Whether one of those is a component, which may patch any object.
    pub lacks_component: bool,
    /// The schemas for a chart's values that refer to another one out of reach, and so were used in
    /// part or not at all.
    pub partial_schemas: Vec<PathBuf>,
    /// Why there is no output, where that is no fault of the files.
    pub unchecked_cause: Option<String>,
    /// Set where the build failed in a way that other settings may avoid.
    pub avoidable_failure: Option<AvoidableFailure>,
    pub variation: Variation,
    /// Known once the set has been rendered a second time, in order to compare it with another.
    pub steady: OnceLock<SteadyObjects>,
}

#[derive(Debug)]
pub struct UnrenderedChart {
    pub name: String,
    /// The chart's item of `helmCharts`.
    pub settings: Node,
    pub cause: String,
    pub finding: Diagnostic,
}

impl Rendering {
    /// Moves each finding from the program's output to the file that its author wrote, where there
    /// is a way.
    pub fn map_to_sources<'a>(
        &'a self,
        files: impl Iterator<Item = &'a File>,
        diagnostics: &mut [Diagnostic],
    ) {
        let mut mapper = self.mapper(files);
        for diagnostic in diagnostics {
            mapper.map(diagnostic);
        }
    }

    /// Where the author wrote what is at this place of the output, if that can be told.
    pub fn source_of<'a>(
        &'a self,
        files: impl Iterator<Item = &'a File>,
        location: &Location,
    ) -> Option<Location> {
        self.mapper(files)
            .trace(location)
            .map(|trace| trace.location)
    }

    /// Where the author wrote the text under a key of a ConfigMap in `file`: a string, or a whole
    /// file.
    pub fn data_place(&self, file: &File, holder: &Object, key: &str) -> Location {
        if let Some(source) = self.recipe.data_file(holder, key) {
            return source.whole();
        }
        let place = holder.at_data(key);
        self.source_of([file].into_iter(), &place).unwrap_or(place)
    }

    /// What the program read. `chart` has the files of a chart, which are known here only by name.
    pub fn input<'a>(&'a self, chart: impl IntoIterator<Item = &'a Source>) -> RendererInput<'a> {
        let Recipe {
            resources,
            layers,
            patches,
            ..
        } = &self.recipe;
        let mut manifests: Vec<&Source> = resources.iter().map(|file| &*file.source).collect();
        manifests.extend(layers.iter().map(|layer| &*layer.source));
        manifests.extend(patches.iter().map(|patch| &*patch.source));
        let mut values = Vec::new();
        for source in chart {
            let is_template = source
                .path
                .iter()
                .any(|part| part == "templates" || part == "crds");
            if is_template || matches!(source.file_name(), "Chart.yaml" | "values.schema.json") {
                manifests.push(source);
            } else {
                values.push(source.text.as_str());
            }
        }
        // A file with many patches comes once for each.
        manifests.dedup_by_key(|source| std::ptr::from_ref(*source));
        // What a packed chart or the config of a generator holds is not known here.
        let has_unread = self.has_staged_dependencies
            || self
                .files
                .iter()
                .any(|path| path.extension().is_some_and(|end| end == "tgz"))
            || layers.iter().any(|layer| {
                layer
                    .root
                    .get("generators")
                    .or(layer.root.get("transformers"))
                    .is_some()
            });
        RendererInput {
            secrets: &self.secrets,
            manifests,
            values,
            paths: &self.files,
            has_unread,
        }
    }

    fn mapper<'a>(&'a self, files: impl Iterator<Item = &'a File>) -> Mapper<'a> {
        let rendered = files.filter(|file| file.source.is_rendered);
        let outputs = rendered
            .map(|file| (Arc::as_ptr(&file.source), file))
            .collect();
        Mapper {
            rendering: self,
            outputs,
            gate: Gate::default(),
            scrubbed: FxHashMap::default(),
        }
    }

    /// A chart that asks whether the cluster serves a version may leave the object out where it
    /// does not.
    fn soften_if_probed(&self, diagnostic: &mut Diagnostic) {
        let is_probed = diagnostic
            .object
            .as_ref()
            .is_some_and(|object| self.probed_versions.contains(&object.api_version));
        if diagnostic.rule == Rule::RemovedApi
            && diagnostic.location.source.is_rendered
            && is_probed
        {
            diagnostic.severity = diagnostic.severity.min(Severity::Warning);
            diagnostic.message.push_str(
                "; but the chart asks the cluster for this version, and may then leave it out",
            );
        }
    }
}

struct Mapper<'a> {
    rendering: &'a Rendering,
    outputs: FxHashMap<*const Source, &'a File>,
    gate: Gate<'static>,
    scrubbed: FxHashMap<*const Source, Scrubbed>,
}

/// A file of the output without the values that the renderer was given.
struct Scrubbed {
    /// Keeps the address that this is looked up by from being used again.
    _output: Arc<Source>,
    shown: Arc<Source>,
}

impl Mapper<'_> {
    fn map(&mut self, diagnostic: &mut Diagnostic) {
        for related in &mut diagnostic.related {
            if let Role::Peer(peer) = &mut related.role {
                self.map(peer);
            }
        }
        self.rendering.soften_if_probed(diagnostic);
        let in_output: Vec<Location> = diagnostic.locations().cloned().collect();
        self.relocate(diagnostic);
        self.mask(diagnostic, &in_output);
    }

    /// Masks what only the rendering knows to be secret. The files on disk are masked when they are
    /// shown.
    fn mask(&mut self, diagnostic: &mut Diagnostic, in_output: &[Location]) {
        self.gate.scrub_rendered(diagnostic, in_output);
        // A renderer's own message was masked as it entered the finding, and nothing else brings a
        // value into one that is about no object.
        if diagnostic.object.is_some() || in_output.iter().any(|place| place.source.is_rendered) {
            let documents: Vec<&str> = in_output
                .iter()
                .map(|place| self.document_at(place))
                .collect();
            self.rendering.secrets.scrub_finding(diagnostic, &documents);
        }
        let related = diagnostic
            .related
            .iter_mut()
            .map(|related| &mut related.location);
        for location in related
            .chain([&mut diagnostic.location])
            .filter(|location| location.source.is_rendered)
        {
            location.source = Arc::clone(&self.scrubbed(&location.source).shown);
        }
    }

    fn document_at<'l>(&self, place: &'l Location) -> &'l str {
        let objects = self
            .outputs
            .get(&Arc::as_ptr(&place.source))
            .map_or(&[][..], |file| &file.objects);
        let object = objects
            .iter()
            .find(|object| object.document.contains(place.span));
        object.map_or(&place.source.text, |object| {
            place.source.slice(object.document)
        })
    }

    fn relocate(&mut self, diagnostic: &mut Diagnostic) {
        // The renderer orders the objects, so moving or renaming a file would fix nothing.
        diagnostic.precedences.clear();
        for related in &mut diagnostic.related {
            related.location = match self.trace(&related.location) {
                // One `namespace:` line stands for many objects, and would not tell them apart.
                Some(Trace {
                    setter: Setter::Kustomization,
                    object,
                    ..
                }) => object,
                Some(trace) => trace.location,
                None => continue,
            };
        }
        let output = diagnostic.location.clone();
        if !output.source.is_rendered {
            return;
        }
        let edit = diagnostic.edit.take();
        let Some(trace) = self.trace(&output) else {
            return;
        };
        diagnostic.edit =
            edit.and_then(|edit| self.trace_edit(edit, &output.source, &trace.location.source));
        diagnostic.location = trace.location;
        if trace.setter != Setter::Resource {
            diagnostic
                .related
                .push(Related::new(trace.object, "the object that this changes"));
        }
    }

    /// Moves an edit of `output` to the file `written`. None unless that file has the very text
    /// that is replaced.
    fn trace_edit(&self, edit: Edit, output: &Arc<Source>, written: &Arc<Source>) -> Option<Edit> {
        let before = output.at(edit.span);
        let after = self.trace(&before).filter(|after| after.is_exact)?.location;
        if Arc::ptr_eq(&after.source, written) && after.text() == before.text() {
            Some(Edit {
                span: after.span,
                ..edit
            })
        } else {
            None
        }
    }

    fn trace(&self, location: &Location) -> Option<Trace> {
        let file = self.outputs.get(&Arc::as_ptr(&location.source))?;
        let object = file
            .objects
            .iter()
            .find(|object| object.document.contains(location.span))?;
        trace::follow(&self.rendering.recipe, object, location.span)
    }

    fn scrubbed(&mut self, output: &Arc<Source>) -> &Scrubbed {
        let secrets = &self.rendering.secrets;
        self.scrubbed
            .entry(Arc::as_ptr(output))
            .or_insert_with(|| Scrubbed {
                _output: Arc::clone(output),
                shown: Arc::new(output.with_text(secrets.scrub(&output.text))),
            })
    }
}

/// The finding for a hook that Helm does not know. Helm drops such an object, so `location` may be
/// in its template.
pub fn unknown_hook(location: Location, name: &str) -> Diagnostic {
    let help = match wording::nearest(name, HELM_EVENTS) {
        Some(meant) => wording::did_you_mean(meant),
        None if name == "crd-install" => {
            "that hook went with Helm 2: move the CRD to crds/".to_owned()
        }
        None => "use an event such as `pre-install` or `post-upgrade`".to_owned(),
    };
    let message = format!("this object is never applied: Helm has no hook `{name}`");
    Diagnostic::new(Rule::NeverApplied, Severity::Warning, location, message).help(help)
}
