//! Checks a custom resource against the bundled catalog, which `schemas/generate_catalog.py`
//! writes.

mod pack;

use rustc_hash::FxHashSet;

use super::findings::Findings;
use super::{ObjectVerdict, Request, custom};
use crate::base::source::Span;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::catalog::{self, CatalogKind};
use crate::kube::manifest::Object;
use crate::kube::target::Version;
use crate::yaml::Node;

/// How the text that some tool replaces before an apply begins: Flux and envsubst, Go and Jinja
/// templates, kustomize's vars, the Argo CD Vault Plugin, and SOPS.
const PLACEHOLDERS: [&str; 5] = ["${", "{{", "$(", "<path:", "ENC["];

pub fn check(request: &Request, version: Version) -> Option<ObjectVerdict> {
    let object = request.object;
    let kind = catalog::kind(&object.group, &object.kind)?;
    let schema = pack::schema(&object.group, &object.version, &object.kind)?;
    let mut findings = Findings::new(request, version);
    // The catalog does not know which fields are nullable.
    findings.keeps_nulls = false;
    findings.schema_is_behind = kind.is_behind;
    custom::check(schema, None, &mut findings);

    let mut diagnostics = findings.diagnostics;
    if !diagnostics.is_empty() {
        let placeholders = placeholders(object);
        diagnostics.retain(|found| {
            let is_about_key = found.rule == Rule::UnknownField;
            if is_about_key {
                !is_placeholder(found.location.text())
            } else {
                !placeholders.contains(&found.location.span)
            }
        });
    }
    Some(ObjectVerdict {
        diagnostics: diagnostics
            .into_iter()
            .map(|found| credited(found, kind))
            .collect(),
        checked: true,
    })
}

fn is_placeholder(text: &str) -> bool {
    PLACEHOLDERS.iter().any(|start| text.contains(start))
}

/// The spans of the values that hold a placeholder.
fn placeholders(object: &Object) -> FxHashSet<Span> {
    let mut spans = FxHashSet::default();
    object.root.walk(&mut |node: &Node| {
        if node.as_str().is_some_and(is_placeholder) {
            spans.insert(node.span);
        }
    });
    spans
}

/// Says where the finding comes from, since its reader has no CRD to look at.
fn credited(found: Diagnostic, kind: &CatalogKind) -> Diagnostic {
    let source = format!("by the bundled schema of {}", kind.month);
    let label = found
        .label
        .as_ref()
        .map_or_else(|| source.clone(), |label| format!("{label}, {source}"));
    let help = match &found.help {
        Some(help) if found.severity > Severity::Note => help.clone(),
        _ => "if the cluster runs another release, pass its CRD with --existing".to_owned(),
    };
    found.label(label).help(help)
}
