//! The annotations that decide which clusters get an object. The CVO drops an object whose
//! annotations are wrong with no more than a log line.
//!
//! Follows `pkg/manifest/manifest.go` in openshift/library-go. The capabilities are those of
//! `config/v1/types_cluster_version.go` in openshift/api.

use crate::base::source::Span;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Edit, Rule, Severity};
use crate::kube::keys::{CREATE_ONLY, FEATURE_SET};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::order::plan::{AnnotationFault, Condition, FEATURE_SETS, Member, MemberId, Plan};
use crate::set::Input;
use crate::yaml::{Entry, Node};

const INCLUDE: &str = "include.release.openshift.io/";
const EXCLUDE_HOSTED: &str = "exclude.release.openshift.io/internal-openshift-hosted";
const FEATURE_GATE: &str = "release.openshift.io/feature-gate";
const MAJOR_VERSION: &str = "release.openshift.io/major-version";
const CAPABILITY: &str = "capability.openshift.io/name";
const DELETE: &str = "release.openshift.io/delete";
const BOOTSTRAP_REQUIRED: &str = "release.openshift.io/bootstrap-required";

const KEYS: [&str; 12] = [
    "include.release.openshift.io/self-managed-high-availability",
    "include.release.openshift.io/ibm-cloud-managed",
    "include.release.openshift.io/hypershift",
    "include.release.openshift.io/single-node-developer",
    CREATE_ONLY,
    EXCLUDE_HOSTED,
    FEATURE_SET,
    FEATURE_GATE,
    MAJOR_VERSION,
    CAPABILITY,
    DELETE,
    BOOTSTRAP_REQUIRED,
];

const CAPABILITIES: [&str; 19] = [
    "baremetal",
    "marketplace",
    "openshift-samples",
    "Build",
    "CloudControllerManager",
    "CloudCredential",
    "ClusterAPI",
    "CompatibilityRequirements",
    "Console",
    "CSISnapshot",
    "DeploymentConfig",
    "ImageRegistry",
    "Ingress",
    "Insights",
    "MachineAPI",
    "NodeTuning",
    "OperatorLifecycleManager",
    "OperatorLifecycleManagerV1",
    "Storage",
];

struct Mistake {
    severity: Severity,
    span: Span,
    /// Worded to follow the object's name. Mistakes with the same wording are merged into one
    /// finding.
    problem: String,
    help: String,
    edit: Option<Edit>,
    /// Whether the CVO leaves the object out only after it has laid out its task graph.
    is_filtered_late: bool,
}

fn excluded(span: Span, cause: impl AsRef<str>, help: impl Into<String>) -> Mistake {
    let problem = format!("reaches no cluster: {}", cause.as_ref());
    Mistake {
        severity: Severity::Warning,
        span,
        problem,
        help: help.into(),
        edit: None,
        is_filtered_late: false,
    }
}

/// Adds the objects that some cluster gets to the plan, and reports those that a mistake keeps out
/// of every cluster. Returns the members that directly follow a Job which is never applied, and
/// splits the payload all the same.
pub fn select<'a>(plan: &mut Plan<'a>, objects: &[(&'a Object, &'a Input)]) -> Vec<MemberId> {
    let unprofiled: Vec<&Object> = objects
        .iter()
        .map(|(object, _)| *object)
        .filter(|object| profile_entries(object).next().is_none())
        .collect();
    // A heuristic. If most objects name no profile, the folder most likely predates profiles, or
    // gets them as it is built. Leaving those objects out would leave little to check.
    let requires_profile = unprofiled.len() * 2 <= objects.len();
    let mut after_skipped_job = Vec::new();
    for &(object, input) in objects {
        let annotations = object.annotations();
        for entry in annotations.entries() {
            if let Some(mistake) = misspelt_key(entry) {
                let keeps_out = is_misspelt_profile(entry);
                plan.annotation_faults.push(mistake.of(object, keeps_out));
            }
        }
        if let Some(mistake) = misused_delete(object) {
            plan.annotation_faults.push(mistake.of(object, false));
        }
        // A heuristic. Some operators keep the manifests that HyperShift applies beside their own,
        // and give them no profile so that the CVO skips them. Only the file's name shows that this
        // is on purpose.
        let is_hosted = requires_profile
            && input.name().contains("hypershift")
            && profile_entries(object).next().is_none();
        if is_hosted {
            plan.dropped.push(object);
            continue;
        }
        match condition(object, requires_profile) {
            Ok(Some(condition)) => {
                plan.add(Member {
                    condition: Some(Box::new(condition)),
                    // The code that handles a ClusterOperator never looks at this annotation.
                    is_tombstone: annotations.get(DELETE).is_some()
                        && !object.is_cluster_operator(),
                    is_preinstalled: annotations[BOOTSTRAP_REQUIRED].text() == "true",
                    ..Member::new(object, input)
                });
            }
            Ok(None) => plan.dropped.push(object),
            Err(mistake) => {
                // A typo in the profile's key has been reported already, and says more.
                if !annotations.entries().iter().any(is_misspelt_profile) {
                    if mistake.is_filtered_late && object.is(kind::JOB) {
                        after_skipped_job.push(plan.members.len());
                    }
                    plan.annotation_faults.push(mistake.of(object, true));
                }
                plan.dropped.push(object);
            }
        }
    }
    if !requires_profile {
        plan.diagnostics
            .push(mostly_unprofiled(&unprofiled, objects.len()));
    }
    after_skipped_job
}

fn mostly_unprofiled(unprofiled: &[&Object], total: usize) -> Diagnostic {
    let first = unprofiled[0];
    let (message, others) = match unprofiled.len() {
        count if count == total => (
            "no object here names a cluster profile, so a current CVO applies none of them"
                .to_owned(),
            &[][..],
        ),
        count => (
            format!(
                "{count} of {total} objects name no cluster profile, so a current CVO skips them"
            ),
            &unprofiled[1..],
        ),
    };
    let help = format!(
        "annotate each with `{}: \"true\"`; meanwhile they are checked as if included",
        KEYS[0]
    );
    let diagnostic = first
        .warning(Rule::ReleaseAnnotation, annotations_span(first), message)
        .help(help);
    diagnostic.related_all(others.iter().map(|other| {
        (
            other.at(annotations_span(other)),
            format!("nor does {other}"),
        )
    }))
}

impl Mistake {
    fn of(self, object: &Object, keeps_out: bool) -> AnnotationFault<'_> {
        let message = format!("{object} {}", self.problem);
        let finding = object.diagnostic(Rule::ReleaseAnnotation, self.severity, self.span, message);
        AnnotationFault {
            object,
            finding: Diagnostic {
                edit: self.edit,
                ..finding.help(self.help)
            },
            problem: self.problem,
            keeps_out,
        }
    }
}

fn annotations_span(object: &Object) -> Span {
    object
        .metadata()
        .entry("annotations")
        .map_or(object.name_span(), |entry| entry.key_span)
}

fn profile_entries(object: &Object) -> impl Iterator<Item = (&str, &Node)> {
    object
        .annotations()
        .entries()
        .iter()
        .filter_map(|entry| Some((entry.key.strip_prefix(INCLUDE)?, &entry.value)))
}

/// The clusters that get the object. None if it is left out of all of them on purpose.
fn condition(object: &Object, requires_profile: bool) -> Result<Option<Condition<'_>>, Mistake> {
    let annotations = object.annotations();
    if let Some(entry) = annotations
        .entries()
        .iter()
        .find(|entry| entry.value.as_str().is_none() && !entry.value.is_null())
    {
        let span = entry.value.span;
        let mistake = excluded(
            span,
            "one annotation that is not a string voids them all",
            "quote the value",
        );
        let is_scalar = !entry.value.is_mapping() && !entry.value.is_sequence();
        let edit = if is_scalar {
            Edit::quoting(&object.source, span)
        } else {
            None
        };
        return Err(Mistake { edit, ..mistake });
    }
    let profiles: Vec<&str> = profile_entries(object)
        .filter(|(_, value)| value.text() == "true")
        .map(|(name, _)| name)
        .collect();
    if profiles.is_empty() && (requires_profile || profile_entries(object).next().is_some()) {
        return match profile_entries(object).find(|(_, value)| !value.text().starts_with("false")) {
            Some((_, value)) => Err(excluded(
                value.span,
                "a profile's value must be exactly \"true\"",
                "write \"true\"",
            )),
            None if profile_entries(object).next().is_some() => Ok(None),
            None => Err(excluded(
                annotations_span(object),
                "it names no cluster profile",
                format!("add the annotation `{}: \"true\"`", KEYS[0]),
            )),
        };
    }
    if let (Some(_), Some(gate)) = (annotations.get(FEATURE_SET), annotations.get(FEATURE_GATE)) {
        return Err(excluded(
            gate.span,
            "it names both a feature set and a feature gate",
            "keep one of the two annotations",
        ));
    }
    Ok(Some(Condition {
        profiles,
        feature_sets: known_names(
            annotations.get(FEATURE_SET),
            ',',
            "feature set",
            &FEATURE_SETS,
        )?,
        capabilities: known_names(
            annotations
                .get(CAPABILITY)
                .filter(|value| value.text() != ""),
            '+',
            "capability",
            &CAPABILITIES,
        )
        .map_err(|mistake| Mistake {
            is_filtered_late: true,
            ..mistake
        })?,
        gates: signed_items(&annotations[FEATURE_GATE]).collect(),
        majors: majors(object)?,
    }))
}

fn known_names<'a>(
    value: Option<&'a Node>,
    separator: char,
    noun: &str,
    known: &[&str],
) -> Result<Vec<&'a str>, Mistake> {
    let Some(value) = value else {
        return Ok(Vec::new());
    };
    let names: Vec<&str> = value.text().split(separator).collect();
    let Some(unknown) = names.iter().find(|name| !known.contains(name)) else {
        return Ok(names);
    };
    let help = if unknown.contains([' ', ',', '+']) {
        format!("join the names with `{separator}`, and no spaces")
    } else if let Some(meant) = wording::nearest(unknown, known.iter().copied()) {
        wording::did_you_mean(meant)
    } else {
        format!("the known ones are {}", wording::list(known, "and"))
    };
    Err(excluded(
        value.span,
        format!("`{unknown}` is not a known {noun}"),
        help,
    ))
}

/// The items of a comma-separated list, each with `false` if it is negated by a leading `-`.
fn signed_items(value: &Node) -> impl Iterator<Item = (&str, bool)> {
    let items = value
        .text()
        .split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty());
    items.map(|item| {
        item.strip_prefix('-')
            .map_or((item, true), |name| (name, false))
    })
}

fn majors(object: &Object) -> Result<Vec<(u8, bool)>, Mistake> {
    let Some(value) = object.annotations().get(MAJOR_VERSION) else {
        return Ok(Vec::new());
    };
    if !object.is_crd() && !object.is(kind::FEATURE_GATE) {
        return Err(excluded(
            value.span,
            "only a CRD or a FeatureGate may name a major version",
            "remove the annotation",
        ));
    }
    let majors: Option<Vec<(u8, bool)>> = signed_items(value)
        .map(|(major, wanted)| Some((major.parse().ok()?, wanted)))
        .collect();
    majors
        .filter(|majors| {
            !majors
                .iter()
                .any(|&(major, wanted)| majors.contains(&(major, !wanted)))
        })
        .ok_or_else(|| {
            excluded(
                value.span,
                "its major versions are malformed or contradict each other",
                "write a list such as `4` or `-5`",
            )
        })
}

/// The known annotation that this one is a typo of.
fn intended_key(entry: &Entry) -> Option<&'static str> {
    if KEYS.contains(&entry.key.as_str()) {
        return None;
    }
    wording::nearest(&entry.key, KEYS)
}

fn is_misspelt_profile(entry: &Entry) -> bool {
    intended_key(entry).is_some_and(|key| key.starts_with(INCLUDE))
}

fn misspelt_key(entry: &Entry) -> Option<Mistake> {
    let meant = intended_key(entry)?;
    let problem = format!(
        "has the annotation `{}`, which the CVO does not know",
        entry.key
    );
    Some(Mistake {
        problem,
        ..excluded(entry.key_span, "", wording::did_you_mean(meant))
    })
}

fn misused_delete(object: &Object) -> Option<Mistake> {
    let value = object.annotations().get(DELETE)?;
    let (severity, problem, help) = if object.is_cluster_operator() {
        (
            Severity::Warning,
            "is marked for deletion, which the CVO ignores on a ClusterOperator",
            "remove the manifest instead",
        )
    } else if value.as_str()? != "true" {
        (
            Severity::Error,
            "stops the CVO: the delete annotation takes only \"true\"",
            "write \"true\", or remove the annotation",
        )
    } else {
        return None;
    };
    Some(Mistake {
        severity,
        span: value.span,
        problem: problem.to_owned(),
        help: help.to_owned(),
        edit: None,
        is_filtered_late: false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kube::manifest::object;

    /// The text that the finding's edit puts in place of an annotation's value.
    fn edit(value: &str) -> Option<String> {
        let head = "apiVersion: v1\nkind: Namespace\nshared: &flag true\nmetadata:\n  annotations:\n    a: ";
        condition(&object(&format!("{head}{value}\n")), false)
            .err()
            .unwrap()
            .edit
            .map(|edit| edit.text)
    }

    #[test]
    fn only_a_bare_value_gets_quotes() {
        assert_eq!(edit("true").unwrap(), "\"true\"");
        assert_eq!(edit("-1.50").unwrap(), "\"-1.50\"");
        for value in ["*flag", "&other true", "!!bool true", "[b]"] {
            assert_eq!(edit(value), None, "{value}");
        }
    }
}
