//! What is known of a set that a program rendered, and the way back from its output to the files.

mod line;
mod recipe;
mod secrets;
mod trace;

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use recipe::{Layer, Patch, Recipe};
pub use secrets::Secrets;

use crate::base::source::{Location, Source};
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Edit, Related, Role, Rule, Severity};
use crate::kube::manifest::File;
use crate::kube::manifest::hooks::HELM_EVENTS;
use trace::{Setter, Trace};

/// What Helm writes above each document of its output, before the template's name.
pub const SOURCE_COMMENT: &str = "# Source: ";

#[derive(Debug, Default)]
pub struct Rendering {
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
    /// The namespace that a chart was rendered for.
    pub namespace: Option<String>,
    pub is_by_helm_3: bool,
    /// The API versions that a chart asks about. Without a cluster, Helm affirms even removed ones.
    pub probed_versions: Vec<String>,
    /// The `helmCharts` of the build that are not at hand. The output lacks their objects.
    pub unrendered_charts: Vec<UnrenderedChart>,
}

/// A chart that is neither in the repository nor synced.
#[derive(Clone, Debug)]
pub struct UnrenderedChart {
    pub name: String,
    /// The address that it is pulled from.
    pub repository: String,
    /// Where it is named.
    pub location: Location,
}

impl Rendering {
    /// Moves each finding from the program's output to the file that its author wrote, where there is a way.
    pub fn map_to_sources<'a>(&'a self, files: impl Iterator<Item = &'a File>, diagnostics: &mut [Diagnostic]) {
        let mut mapper = self.mapper(files);
        diagnostics.iter_mut().for_each(|diagnostic| mapper.map(diagnostic));
    }

    /// Where the author wrote what is at this place of the output, if that can be told.
    pub fn source_of<'a>(&'a self, files: impl Iterator<Item = &'a File>, location: &Location) -> Option<Location> {
        self.mapper(files).trace(location).map(|trace| trace.location)
    }

    fn mapper<'a>(&'a self, files: impl Iterator<Item = &'a File>) -> Mapper<'a> {
        let rendered = files.filter(|file| file.source.is_rendered);
        let outputs = rendered.map(|file| (Arc::as_ptr(&file.source), file)).collect();
        Mapper { rendering: self, outputs, scrubbed: FxHashMap::default() }
    }

    fn doubt_probed_version(&self, diagnostic: &mut Diagnostic) {
        let is_probed =
            diagnostic.object.as_ref().is_some_and(|object| self.probed_versions.contains(&object.api_version));
        if diagnostic.rule == Rule::RemovedApi && diagnostic.location.source.is_rendered && is_probed {
            diagnostic.severity = diagnostic.severity.min(Severity::Warning);
            diagnostic.message.push_str("; but the chart asks the cluster for this version, and may then leave it out");
        }
    }
}

struct Mapper<'a> {
    rendering: &'a Rendering,
    outputs: FxHashMap<*const Source, &'a File>,
    scrubbed: FxHashMap<*const Source, Arc<Source>>,
}

impl Mapper<'_> {
    fn map(&mut self, diagnostic: &mut Diagnostic) {
        for related in &mut diagnostic.related {
            if let Role::Peer(peer) = &mut related.role {
                self.map(peer);
            }
        }
        self.rendering.doubt_probed_version(diagnostic);
        self.relocate(diagnostic);
        self.rendering.secrets.scrub_words(diagnostic);
    }

    fn relocate(&mut self, diagnostic: &mut Diagnostic) {
        // No file's name or place decides the order of rendered objects.
        diagnostic.cure.clear();
        for related in &mut diagnostic.related {
            related.location = match self.trace(&related.location) {
                // One `namespace:` line stands for many objects, and would not tell them apart.
                Some(Trace { setter: Setter::Kustomization, object, .. }) => object,
                Some(trace) => trace.location,
                None => self.scrub(&related.location),
            };
        }
        let output = diagnostic.location.clone();
        if !output.source.is_rendered {
            return;
        }
        let edit = diagnostic.edit.take();
        let Some(trace) = self.trace(&output) else {
            diagnostic.location = self.scrub(&output);
            return;
        };
        diagnostic.edit = edit.and_then(|edit| {
            let before = output.source.at(edit.span);
            let after = self.trace(&before).filter(|after| after.is_exact)?.location;
            let is_same = Arc::ptr_eq(&after.source, &trace.location.source) && after.text() == before.text();
            is_same.then_some(Edit { span: after.span, ..edit })
        });
        diagnostic.location = trace.location;
        if trace.setter != Setter::Resource {
            diagnostic.related.push(Related::new(trace.object, "the object that this changes"));
        }
    }

    fn trace(&self, location: &Location) -> Option<Trace> {
        let file = self.outputs.get(&Arc::as_ptr(&location.source))?;
        let object = file.objects.iter().find(|object| object.document.contains(location.span))?;
        trace::follow(&self.rendering.recipe, object, location.span)
    }

    /// The same place in rendered text that shows no secret.
    fn scrub(&mut self, location: &Location) -> Location {
        let source = &location.source;
        if !source.is_rendered {
            return location.clone();
        }
        let scrubbed = self.scrubbed.entry(Arc::as_ptr(source)).or_insert_with(|| {
            let text = self.rendering.secrets.scrub(&source.text);
            Arc::new(Source::rendered(&source.path, text, source.template().cloned()))
        });
        scrubbed.at(location.span)
    }
}

/// Helm drops an object whose hook it does not know, so this is found either in the output or in the template.
pub fn unknown_hook(location: Location, name: &str) -> Diagnostic {
    let help = match wording::nearest(name, HELM_EVENTS) {
        Some(meant) => wording::did_you_mean(meant),
        None if name == "crd-install" => "that hook went with Helm 2: move the CRD to crds/".to_owned(),
        None => "use an event such as `pre-install` or `post-upgrade`".to_owned(),
    };
    let message = format!("this object is never applied: Helm has no hook `{name}`");
    Diagnostic::new(Rule::NeverApplied, Severity::Warning, location, message).help(help)
}
