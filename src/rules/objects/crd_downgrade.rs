//! `crd-downgrade`: a stale copy of a CRD takes versions or fields away from the cluster's.

use crate::base::source::Span;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest;
use crate::kube::manifest::Object;
use crate::order::links::{Model, Origin, crd_versions};
use crate::yaml::Node;

const MOST_NAMED: usize = 3;
const HELP: &str = "update this copy to the CRD that the cluster has, or stop shipping it";

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let crds = model.plan.created().filter(|(_, object)| object.is_crd());
    let compare = |(id, new): (_, &Object)| {
        let old = model.providers(model.key(id)).find(|provider| provider.origin == Origin::Earlier)?.object;
        lost_version(old, new).or_else(|| lost_fields(old, new))
    };
    crds.filter_map(compare).collect()
}

fn version<'a>(crd: &'a Object, name: &str) -> Option<&'a Node> {
    crd.spec()["versions"].items().iter().find(|version| version["name"].text() == name)
}

fn lost_version(old: &Object, new: &Object) -> Option<Diagnostic> {
    let span = new.spec().entry("versions")?.key_span;
    let stored =
        old.root["status"]["storedVersions"].items().iter().find(|stored| version(new, stored.text()).is_none());
    let (severity, lost, outcome) = match stored {
        Some(stored) => (Severity::Error, stored, "in which the cluster has stored objects, so the server refuses it"),
        None => {
            let name = crd_versions(old).find(|name| !crd_versions(new).any(|own| own == *name))?;
            (Severity::Warning, &version(old, name)?["name"], "which the cluster serves now")
        }
    };
    let message = format!("this copy of {new} drops version {}, {outcome}", lost.text());
    Some(
        new.diagnostic(Rule::CrdDowngrade, severity, span, message)
            .related(old.at(lost.span), "in the cluster")
            .help(HELP),
    )
}

fn lost_fields(old: &Object, new: &Object) -> Option<Diagnostic> {
    new.spec()["versions"].items().iter().find_map(|own| {
        let mut lost = Vec::new();
        let theirs = version(old, own["name"].text())?;
        collect_lost(&theirs["schema"]["openAPIV3Schema"], own["schema"].get("openAPIV3Schema")?, "", &mut lost);
        let (_, first) = lost.first()?;
        let more = lost.len().checked_sub(MOST_NAMED).filter(|more| *more > 0).map(|more| format!("{more} more"));
        let names = wording::list(lost.iter().take(MOST_NAMED).map(|(path, _)| format!("`{path}`")).chain(more), "and");
        let message = format!("this copy of {new} drops {names}, and the server will prune what objects hold there");
        Some(
            new.warning(Rule::CrdDowngrade, own["name"].span, message)
                .related(old.at(*first), "in the cluster")
                .help(HELP),
        )
    })
}

fn collect_lost(old: &Node, new: &Node, path: &str, lost: &mut Vec<(String, Span)>) {
    let keeps_unknown =
        new["x-kubernetes-preserve-unknown-fields"].is_true() || new.get("additionalProperties").is_some();
    for field in old["properties"].entries() {
        let path = if path.is_empty() { field.key.to_string() } else { format!("{path}.{}", field.key) };
        match new["properties"].get(&field.key) {
            Some(kept) => collect_lost(&field.value, kept, &path, lost),
            None if keeps_unknown || manifest::is_envelope(path.as_str()) => {}
            None => lost.push((path, field.key_span)),
        }
    }
    for key in ["items", "additionalProperties"] {
        if let Some((old, new)) = old.get(key).zip(new.get(key)) {
            collect_lost(old, new, &format!("{path}[]"), lost);
        }
    }
}
