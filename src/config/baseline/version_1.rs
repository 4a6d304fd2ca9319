//! Matches today's findings to the entries of a version 1 baseline. No other file knows what
//! earlier releases reported.
//!
//! An entry holds a hash, which cannot be converted without the finding. So it stays as it was
//! written, marked with its version, until `--write-baseline` checks its file.
//! `tests/integration/stored_files.rs` opens baselines that those releases wrote.
//!
//! | Version 1 | Matched by |
//! |---|---|
//! | Hashed the message of a finding without an object | That hash, or else the file and the rule |
//! | Hashed text that is now masked in a renderer's output | The file, the rule and the object |
//! | At first reported a refused update as `duplicate-object`, at a coarser field | The hash of that finding |
//! | At first warned of a dropped storage version, if the cluster's CRD had no `status` | The hash, as a warning |

use std::path::MAIN_SEPARATOR;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::{Accepted, Baseline, Claim, EntryKey, object_title};
use crate::base::paths::path_text;
use crate::base::source::Location;
use crate::base::wording::hex;
use crate::diagnostic::{Diagnostic, Fingerprint, Rule, Severity};
use crate::kube::manifest::{File, Object};
use crate::secrets::Gate;
use crate::yaml;

pub const VERSION: u32 = 1;

/// The fields that the first release compared between two copies of an object. It named one of
/// these as the finding's field, and pointed at its value or at one within it.
const COMPARED_FIELDS: [&str; 28] = [
    "binaryData",
    "data",
    "handler",
    "immutable",
    "parameters",
    "preemptionPolicy",
    "provisioner",
    "reclaimPolicy",
    "roleRef.kind",
    "roleRef.name",
    "spec",
    "spec.accessModes",
    "spec.clusterIP",
    "spec.completionMode",
    "spec.controller",
    "spec.names.kind",
    "spec.podManagementPolicy",
    "spec.scope",
    "spec.selector",
    "spec.serviceName",
    "spec.storageClassName",
    "spec.template.spec",
    "spec.volumeMode",
    "spec.volumeName",
    "stringData",
    "type",
    "value",
    "volumeBindingMode",
];

/// The kinds and fields of which the first release missed no change, since both copies must have
/// the field.
const ALWAYS_COMPARED: [(&[&str], &[&str]); 2] = [
    (
        &["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"],
        &["spec.selector"],
    ),
    (
        &["ClusterRoleBinding", "RoleBinding"],
        &["roleRef.kind", "roleRef.name"],
    ),
];

/// Version 1 accepted these messages, though they are faults of one machine. Such an entry must not
/// stand for another cause.
const MISSING_PROGRAMS: [&str; 2] = [
    "this set is not checked: helm is not on PATH",
    "this set is not checked: neither kustomize nor kubectl is on PATH",
];

/// What an entry says apart from its hash.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Description {
    file: String,
    rule: String,
    object: Option<String>,
}

/// The keys under which an entry can be claimed.
pub fn keys(entry: &Accepted) -> Vec<EntryKey> {
    if MISSING_PROGRAMS
        .iter()
        .any(|message| message_hash(&entry.rule, &entry.file, message) == entry.fingerprint)
    {
        return Vec::new();
    }
    let description = Description {
        file: entry.file.clone(),
        rule: entry.rule.clone(),
        object: entry.object.clone(),
    };
    vec![
        EntryKey::Version1Hash(entry.fingerprint.clone()),
        EntryKey::Version1Description(description),
    ]
}

/// The entry that version 1 would have written for this very finding.
pub fn exact_claim(baseline: &Baseline, found: &Diagnostic, least: Severity) -> Claim {
    let file = baseline.name(found.location.path());
    let hash = if found.object.is_some() {
        Fingerprint::new(found, found.subject().text()).in_file(&file)
    } else {
        message_hash(
            found.rule.name(),
            &path_text(&file),
            &message_as_hashed(found),
        )
    };
    Claim {
        key: EntryKey::Version1Hash(hash),
        least,
    }
}

/// The entries that may stand for the finding, though their hash or their severity is not its own.
pub fn loose_claims(
    baseline: &Baseline,
    gate: &mut Gate,
    found: &Diagnostic,
    least: Severity,
) -> Vec<Claim> {
    let at_most_warning = least.min(Severity::Warning);
    let mut claims = Vec::new();
    match found.rule {
        Rule::DuplicateObject if found.field.is_some() => {
            claims.extend(refusal_claims(baseline, found, least));
            claims.extend(repeat_claims(baseline, found, at_most_warning));
        }
        // The first release compared with `--existing`, and not with an earlier revision.
        Rule::UpdateRefused if !found.locations().any(|place| place.is_previous) => {
            claims.extend(refusal_claims(baseline, found, at_most_warning));
        }
        Rule::CrdDowngrade if !found.locations().any(is_in_stored_versions) => {
            claims.push(exact_claim(baseline, found, at_most_warning));
        }
        _ => {}
    }
    if found.object.is_none() || was_masked_by_renderer(found) {
        let description = Description {
            file: path_text(&baseline.name(found.location.path())).into_owned(),
            rule: found.rule.name().to_owned(),
            object: object_title(gate, found),
        };
        claims.push(Claim {
            key: EntryKey::Version1Description(description),
            least,
        });
    }
    claims
}

/// The entry for a `duplicate-object` finding about the object of `found`, with this field and at
/// this place.
fn duplicate_claim(
    baseline: &Baseline,
    found: &Diagnostic,
    field: &str,
    place: &Location,
    least: Severity,
) -> Claim {
    let bare = Diagnostic::new(Rule::DuplicateObject, least, place.clone(), "").field(field);
    exact_claim(
        baseline,
        &Diagnostic {
            object: found.object.clone(),
            ..bare
        },
        least,
    )
}

/// The message without its digits, and without the folders above the finding's file.
fn message_as_hashed(found: &Diagnostic) -> String {
    let mut message = found.message.clone();
    for folder in found
        .location
        .path()
        .ancestors()
        .skip(1)
        .filter(|folder| folder.parent().is_some())
    {
        message = message.replace(&format!("{}{MAIN_SEPARATOR}", folder.display()), "");
    }
    message.retain(|character| !character.is_ascii_digit());
    message
}

/// The hash of a finding without an object.
fn message_hash(rule: &str, file: &str, message: &str) -> String {
    let mut hash = Sha256::new();
    for part in [rule, file, "", "", "", "", message] {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    hex(&hash.finalize()[..16])
}

/// True if the source map has put stars in place of a part that version 1 hashed. The hash cannot
/// then be recomputed.
fn was_masked_by_renderer(found: &Diagnostic) -> bool {
    let subject = found.subject();
    let mut parts = vec![found.field.as_deref().unwrap_or_default()];
    if let Some(object) = &found.object {
        parts.extend([
            &object.kind,
            object.namespace.as_deref().unwrap_or_default(),
            &object.name,
        ]);
    }
    if subject.source.is_rendered {
        parts.push(subject.text());
    }
    parts.iter().any(|part| part.contains("***"))
}

/// The first release's findings for a refused update. It may have named another refused field than
/// today's finding does, so an entry counts as long as the value that it accepted is still written
/// in its field.
fn refusal_claims(baseline: &Baseline, found: &Diagnostic, least: Severity) -> Vec<Claim> {
    let mut values = Vec::new();
    for field in COMPARED_FIELDS {
        // The value may be in a JSON patch, which is no object.
        if is_within(found, field) {
            values.push((field, found.location.clone()));
        }
    }
    for object in found.locations().filter_map(object_at) {
        for field in COMPARED_FIELDS {
            if let Some(value) = field
                .split('.')
                .try_fold(&object.root, |node, key| node.get(key))
            {
                value.walk(&mut |node| values.push((field, object.at(node.span))));
            }
        }
    }
    values
        .iter()
        .map(|(field, value)| duplicate_claim(baseline, found, field, value, least))
        .collect()
}

/// Where the first release did not see that a second copy is refused, it warned of the repeated
/// name.
fn repeat_claims(baseline: &Baseline, found: &Diagnostic, least: Severity) -> Vec<Claim> {
    let kind = found.object.as_ref().map_or("", |object| &object.kind);
    for (kinds, fields) in ALWAYS_COMPARED {
        if kinds.contains(&kind) && fields.iter().any(|field| is_within(found, field)) {
            return Vec::new();
        }
    }
    match object_at(&found.location) {
        Some(object) => vec![duplicate_claim(
            baseline,
            found,
            "",
            &object.at_name(),
            least,
        )],
        None => Vec::new(),
    }
}

/// True if the finding's field is `field`, or lies below it.
fn is_within(found: &Diagnostic, field: &str) -> bool {
    let rest = found
        .field
        .as_deref()
        .and_then(|own| own.strip_prefix(field));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

fn object_at(place: &Location) -> Option<Object> {
    // The stars of a masked value would be read as an alias.
    let readable = place.source.text.replace("**", "xx");
    let file = File::read_rendered(Arc::clone(&place.source), Some(&readable));
    file.objects
        .into_iter()
        .find(|object| object.root.span.contains(place.span))
}

fn is_in_stored_versions(place: &Location) -> bool {
    let mut is_within = false;
    for root in yaml::roots(&place.source.text).filter(|root| root.span.contains(place.span)) {
        root.walk(&mut |node| {
            is_within |= node
                .get("storedVersions")
                .is_some_and(|list| list.span.contains(place.span));
        });
    }
    is_within
}
