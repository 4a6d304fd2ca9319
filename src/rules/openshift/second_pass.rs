//! What stops the CVO when it applies a manifest to the object that the same manifest made: on its next
//! pass, or in the next release. So a payload is checked as an update of itself, even when no change is checked.

use super::image_references;
use super::stub::RELEASE_VERSION;
use crate::base::source::Span;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::needs::{self, Key};
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::validate::update::{
    Old, OldOrigin, RefusalCause, UpdateRefusal, Updates, is_typed_by_cvo,
};
use crate::yaml::Node;

/// What the release build replaces in a manifest.
struct Replaced {
    /// The texts that it looks for.
    texts: Vec<String>,
    noun: &'static str,
    /// A clause that, if it holds, lets the upgrade through.
    doubt: Option<&'static str>,
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let replaced = [
        Replaced {
            texts: vec![RELEASE_VERSION.to_owned()],
            noun: "the release's version",
            doubt: None,
        },
        Replaced {
            texts: image_references::replaced_images(model),
            noun: "an image of the release",
            doubt: Some("both releases have the same build of it"),
        },
    ];
    let updates = Updates::new(model);
    let mut diagnostics = Vec::new();
    for (member, object) in model.plan.created() {
        diagnostics.extend(with_resource_version(object));
        if model.updating(member, object).is_none() {
            continue;
        }
        let found = job_selector(object)
            .or_else(|| projected_volume(object))
            .or_else(|| completed_by_cluster(model, member))
            .or_else(|| refused_over_itself(model, &updates, member))
            .or_else(|| {
                replaced
                    .iter()
                    .find_map(|it| refused_over_last_release(model, member, it))
            });
        diagnostics.extend(found);
    }
    diagnostics
}

/// A manifest that was copied from a cluster. kubectl clears the field, and the CVO does not.
fn with_resource_version(object: &Object) -> Option<Diagnostic> {
    let entry = object.metadata().entry("resourceVersion")?;
    entry
        .value
        .text()
        .parse::<u64>()
        .ok()
        .filter(|it| *it > 0)?;
    // The CVO goes on if it cannot create a stub.
    if object.is_cluster_operator() {
        return None;
    }
    let message = format!(
        "{object} has a resourceVersion, which the CVO sends as it is, and the server refuses in a new object"
    );
    let found = object.error(Rule::InvalidValue, entry.key_span, message);
    Some(found.field("metadata.resourceVersion").help("remove it"))
}

/// Follows `ensureJobSpec` in `lib/resourcemerge/batch.go`.
fn job_selector(object: &Object) -> Option<Diagnostic> {
    let selector = object.spec().entry("selector")?;
    if !object.is(kind::JOB) || selector.value.is_null() {
        return None;
    }
    let message = format!("{object} has a selector, which crashes the CVO");
    let found = object.error(Rule::InvalidValue, selector.key_span, message);
    Some(found.help("remove `spec.selector`: the server sets one"))
}

/// Follows `ensureVolumeSourceDefaults` in `lib/resourcemerge/core.go`, which takes each source of
/// such a volume for a token.
fn projected_volume(object: &Object) -> Option<Diagnostic> {
    let template = needs::pod_template(object).filter(|_| is_typed_by_cvo(object))?;
    for volume in template["spec"]["volumes"].items() {
        let Some(projected) = volume.entry("projected") else {
            continue;
        };
        let mut sources = projected.value["sources"].items().iter();
        if projected.value.get("defaultMode").is_none()
            && sources.any(|source| source.get("serviceAccountToken").is_none())
        {
            let message = format!(
                "{object} has a projected volume with no `defaultMode` and a source that is no token, \
                 which crashes the CVO on its second pass"
            );
            let found = object.error(Rule::InvalidValue, projected.key_span, message);
            return Some(found.help("add `defaultMode: 420`, which is the server's own default"));
        }
    }
    None
}

/// The CVO replaces the whole spec of a Pod or a claim. That takes out what the cluster has set
/// since, which the server refuses.
fn completed_by_cluster(model: &Model, member: MemberId) -> Option<Diagnostic> {
    let object = model.object(member);
    let spec = object.spec();
    let (lost, doubt) = match object.group_kind() {
        kind::POD if needs::service_account(spec).is_null() => ("its ServiceAccount", None),
        kind::POD if mounts_token(model, member) => ("the volume of its token", None),
        kind::POD if spec.get("nodeName").is_none() => ("its node", Some("it is never scheduled")),
        kind::PERSISTENT_VOLUME_CLAIM if spec.get("volumeName").is_none() => {
            ("its volume", Some("it is never bound"))
        }
        _ => return None,
    };
    let problem = format!(
        "the CVO's second pass replaces its spec, which takes out {lost}, and the server refuses that"
    );
    Some(finding(object, object.name_span(), doubt, &problem).help(CREATE_ONLY))
}

const CREATE_ONLY: &str = "annotate it with `release.openshift.io/create-only: \"true\"`";

fn mounts_token(model: &Model, pod: MemberId) -> bool {
    const FIELD: &str = "automountServiceAccountToken";
    let spec = model.object(pod).spec();
    let name = needs::service_account(spec).text();
    let account = model.manifest(Key::new(kind::SERVICE_ACCOUNT, model.namespace(pod), name));
    let of_account = account.and_then(|account| account.root[FIELD].as_bool());
    spec[FIELD].as_bool().or(of_account).unwrap_or(true)
}

fn refused_over_itself<'a>(
    model: &Model<'a>,
    updates: &Updates<'_, 'a>,
    member: MemberId,
) -> Option<Diagnostic> {
    let object = model.object(member);
    // Only a Pod template can come out of the merge other than it went in.
    needs::pod_template(object)?;
    let refused = updates.refused(member, itself(object))?;
    let refusal = &refused.refusals[0];
    let problem = format!(
        "the CVO's second pass changes {}, and {}",
        refusal.field, refusal.reason
    );
    let help = match refusal.cause {
        RefusalCause::LeftBehind(_) => {
            "give each port a name: the CVO pairs them by name, and turns each that has none into a copy of the first"
        }
        _ => CREATE_ONLY,
    };
    let found = finding(object, refusal.new.place, refusal.doubt, &problem);
    Some(found.field(&refusal.field).help(help))
}

fn refused_over_last_release(
    model: &Model,
    member: MemberId,
    replaced: &Replaced,
) -> Option<Diagnostic> {
    let object = model.object(member);
    let written = object.source.slice(object.document);
    let texts = replaced.texts.iter().map(String::as_str);
    let texts: Vec<&str> = texts.filter(|text| written.contains(text)).collect();
    // With the version in its name, each release has an object of its own.
    if texts.is_empty() || object.name.contains(RELEASE_VERSION) {
        return None;
    }
    let mut root = object.root.clone();
    alter(&mut root, &texts);
    let last = object.with_root(root);
    let refused = Updates::new(model).refused(member, itself(&last))?;
    let UpdateRefusal {
        field,
        reason,
        new,
        doubt,
        ..
    } = &refused.refusals[0];
    let problem = format!(
        "{field} holds {}, so every upgrade changes it, and {reason}",
        replaced.noun
    );
    let found = finding(object, new.place, doubt.or(replaced.doubt), &problem).field(field);
    Some(found.help(format!(
        "take it out of that field, put `{RELEASE_VERSION}` into the object's name too, or {CREATE_ONLY}"
    )))
}

/// Makes each of the texts differ, wherever it stands in a value, and leaves it as valid as it was.
fn alter(node: &mut Node, texts: &[&str]) {
    for text in texts {
        if node.text().contains(text) {
            let altered = node.text().replace(text, &format!("{text}0"));
            node.value = altered.as_str().into();
        }
    }
    for entry in node.entries_mut() {
        alter(&mut entry.value, texts);
    }
    for item in node.items_mut() {
        alter(item, texts);
    }
}

fn itself(object: &Object) -> Old<'_> {
    Old {
        object,
        origin: OldOrigin::Itself,
    }
}

fn finding(object: &Object, span: Span, doubt: Option<&str>, problem: &str) -> Diagnostic {
    let (severity, unless) = match doubt {
        Some(doubt) => (Severity::Warning, format!(", unless {doubt}")),
        None => (Severity::Error, String::new()),
    };
    let message = format!("{object} cannot be updated{unless}: {problem}");
    object
        .diagnostic(Rule::UpdateRefused, severity, span, message)
        .label("refused")
}
