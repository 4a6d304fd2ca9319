//! A HelmRelease's post-renderer: kustomize, run on what Helm printed.
//!
//! Follows `internal/postrender/kustomize.go` in fluxcd/helm-controller.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;

use super::program::{self, Network};
use super::{RenderFailure, RenderedFile, no_scratch, unrendered};
use crate::base::source::Source;
use crate::kube::manifest::hooks::HELM_HOOK;
use crate::kube::manifest::{File, Object};
use crate::system::cleanup::Scratch;
use crate::yaml::Node;

/// Says which template each object came from, on its way through kustomize.
const TEMPLATE: &str = "internal.kubeorder/template";

/// The files of `crds/` pass unchanged, and so do hooks unless it `takes_hooks`.
pub(super) fn kustomize(
    outputs: Vec<RenderedFile>,
    settings: &Node,
    takes_hooks: bool,
) -> Result<Vec<RenderedFile>, RenderFailure> {
    let (given, mut kept): (Vec<RenderedFile>, Vec<RenderedFile>) =
        outputs.into_iter().partition(is_template);
    let mut all = Vec::new();
    for (at, (file, _)) in given.iter().enumerate() {
        all.extend(file.objects.iter().map(|object| (at, object)));
    }
    all.sort_by_key(|(_, object)| is_hook(object));
    // kustomize refuses two objects of one name, and any with none. A hook may well be either.
    let mut seen = FxHashSet::default();
    let (objects, withheld): (Vec<_>, Vec<_>) = all.into_iter().partition(|(_, object)| {
        let is_first = seen.insert((object.group_kind(), &object.namespace, &object.name));
        is_first && !object.name.is_empty() && (takes_hooks || !is_hook(object))
    });
    if objects.is_empty() {
        kept.extend(given);
        return Ok(kept);
    }
    let marked: String = objects
        .into_iter()
        .map(|(at, object)| with_mark(object, at))
        .collect();
    let mut texts = FxHashMap::<usize, String>::default();
    for document in build(&marked, settings)?.split("\n---\n") {
        let (at, text) = without_mark(document);
        texts.entry(at).or_default().extend(["---\n", &text]);
    }
    for (at, object) in withheld {
        texts
            .entry(at)
            .or_default()
            .extend(["---\n", object.source.slice(object.document), "\n"]);
    }
    for (at, (file, depth)) in given.into_iter().enumerate() {
        let template = file.source.template().unwrap_or(&file.source).clone();
        let text = texts.remove(&at).unwrap_or_default();
        let mut built = File::read(Source::rendered(&file.source.path, text, Some(template)));
        // What kustomize is given here has lost the faults of the text, such as a repeated key.
        built.problems = file.problems;
        kept.push((built, depth));
    }
    Ok(kept)
}

fn is_hook(object: &Object) -> bool {
    object.annotations().get(HELM_HOOK).is_some()
}

fn is_template((file, depth): &RenderedFile) -> bool {
    let mut below = file.source.path.iter().rev().take(*depth);
    below.any(|part| part == "templates")
}

/// The object as a document, annotated with the index of its template.
fn with_mark(object: &Object, template: usize) -> String {
    let mut json = object.root.to_json();
    if json["metadata"].is_object()
        && (json["metadata"]["annotations"].is_object() || object.annotations().is_null())
    {
        json["metadata"]["annotations"][TEMPLATE] = template.to_string().into();
    }
    format!("---\n{json}\n")
}

/// The index of the template that a built document came from, and its text without that annotation.
fn without_mark(document: &str) -> (usize, String) {
    let template = document
        .lines()
        .find(|line| is_mark(line))
        .and_then(|line| line.rsplit(' ').next()?.trim_matches('"').parse().ok());
    let lines: String = document
        .lines()
        .filter(|line| !is_mark(line))
        .flat_map(|line| [line, "\n"])
        .collect();
    let text = lines.replacen("\nmetadata:\n  annotations:\n  l", "\nmetadata:\n  l", 1);
    let text = text.replacen("\nmetadata:\n  annotations:\n  n", "\nmetadata:\n  n", 1);
    (template.unwrap_or(0), text)
}

fn is_mark(line: &str) -> bool {
    line.trim_start().starts_with(TEMPLATE)
}

fn build(objects: &str, settings: &Node) -> Result<String, RenderFailure> {
    let scratch = Scratch::new().map_err(no_scratch)?;
    // Flux's type for a patch has no `path`, so no file or address is read.
    let mut patches = Vec::new();
    for patch in settings["patches"].items() {
        patches
            .push(json!({"patch": patch["patch"].to_json(), "target": patch["target"].to_json()}));
    }
    let kustomization = json!({"resources": ["helm.yaml"], "patches": patches, "images": settings["images"].to_json()});
    std::fs::write(scratch.path().join("helm.yaml"), objects).map_err(no_scratch)?;
    std::fs::write(
        scratch.path().join("kustomization.yaml"),
        kustomization.to_string(),
    )
    .map_err(no_scratch)?;
    let output = program::kustomize(scratch.path(), None, Network::Closed)?;
    if !output.succeeded() {
        // The message is not shown, since it may quote any of the chart's objects.
        return Err(unrendered(
            "its post-renderer fails",
            "check that each patch fits the objects of the chart",
        ));
    }
    Ok(output.stdout)
}
