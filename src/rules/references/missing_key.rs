//! `missing-reference`, for a key that a workload reads from a ConfigMap or a Secret which lacks
//! it.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::manifest::Object;
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::owners::STAND_IN;

pub fn check(model: &Model, member: MemberId) -> Vec<Diagnostic> {
    let object = model.object(member);
    let mut diagnostics = Vec::new();
    for (holder, entry) in model.applied(member).entries_read() {
        let Some(first) = model.providers(holder).next() else {
            continue;
        };
        if model
            .providers(holder)
            .all(|provider| !provider.is_generator && lacks_key(provider.object, entry.text()))
            && !model.is_unknown(object, entry.span)
        {
            let help = match wording::nearest(entry.text(), keys(first.object)) {
                Some(meant) => wording::did_you_mean(meant),
                None => "add the key, or mark the reference `optional: true`".to_owned(),
            };
            let message = format!(
                "{object} cannot start: {holder} has no key `{}`",
                entry.text()
            );
            diagnostics.push(
                object
                    .warning(Rule::MissingReference, entry.span, message)
                    .related(first.location(), "defined here")
                    .help(help),
            );
        }
    }
    diagnostics
}

/// Whether the ConfigMap or Secret shows all the keys that it will have, and `wanted` is not among
/// them.
pub fn lacks_key(holder: &Object, wanted: &str) -> bool {
    keys(holder).next().is_some()
        && !is_filled_later(holder)
        && !keys(holder).any(|key| key == wanted || key == STAND_IN)
}

pub fn keys(holder: &Object) -> impl Iterator<Item = &str> {
    ["data", "stringData", "binaryData"]
        .into_iter()
        .flat_map(|field| holder.root[field].entries())
        .map(|entry| entry.key.as_str())
}

/// Whether a controller may add keys to the ConfigMap or Secret. This is a heuristic: such
/// controllers are asked by a label or an annotation, and there are too many to list. Examples are
/// OpenShift's `service.beta.openshift.io/inject-cabundle` and
/// `secret-generator.v1.mittwald.de/autogenerate`.
fn is_filled_later(holder: &Object) -> bool {
    let mut metadata = holder
        .annotations()
        .entries()
        .iter()
        .chain(holder.labels().entries());
    holder.is_token_secret()
        || metadata.any(|entry| entry.key.contains("inject") || entry.key.contains("generator"))
}
