//! What is laid over the common template: a generator's own template, and the `templatePatch`.
//!
//! Follows `mergeGeneratorTemplate` in Argo CD's `applicationset/generators`, and
//! `applyTemplatePatch` in `applicationset/controllers/template/patch.go`.

use super::Draft;
use super::expander::Expander;
use crate::owners::STAND_IN;
use crate::owners::argocd::ApplicationFault;
use crate::owners::template::from_yaml;
use crate::yaml::{Node, Value};

/// The fields that a patch most often gives the wrong type, by the keys that end their paths. `*`
/// is any key, and the items of a list have the path of the list.
const STRINGS: [[&str; 2]; 12] = [
    ["metadata", "name"],
    ["labels", "*"],
    ["annotations", "*"],
    ["destination", "*"],
    ["*", "repoURL"],
    ["*", "path"],
    ["*", "targetRevision"],
    ["helm", "releaseName"],
    ["helm", "values"],
    ["helm", "valueFiles"],
    ["parameters", "value"],
    ["syncPolicy", "syncOptions"],
];
const BOOLEANS: [[&str; 2]; 2] = [["automated", "*"], ["directory", "recurse"]];
const LISTS: [&str; 5] = [
    "sources",
    "valueFiles",
    "parameters",
    "syncOptions",
    "finalizers",
];
/// Their content is the user's own.
const FREE_FORM: [&str; 2] = ["valuesObject", "plugin"];

/// Each field that `own` leaves empty gets the value of `common`. Lists are not merged.
pub fn fill_gaps(own: &mut Node, common: &Node) {
    if own.is_mapping() && common.is_mapping() {
        for entry in common.entries() {
            match own.get_mut(&entry.key) {
                // Argo CD holds it as bytes.
                Some(values) if entry.key == "valuesObject" && !values.is_null() => {}
                Some(value) => fill_gaps(value, &entry.value),
                None => own.edit_entries(|entries| entries.push(entry.clone())),
            }
        }
    } else if is_zero(own) && !common.is_null() {
        *own = common.clone();
    }
}

fn is_zero(node: &Node) -> bool {
    match &node.value {
        Value::Null | Value::Bool(false) | Value::Int(0) => true,
        Value::String(text) => text.is_empty(),
        Value::Sequence(items) => items.is_empty(),
        _ => false,
    }
}

pub fn apply_patch(expander: &mut Expander, written: &Node, draft: &mut Draft) {
    draft.may_be_patched = true;
    let Some(text) = expander.fill_text(written, &draft.element) else {
        return;
    };
    expander.budget.spend(text.len());
    let patch = match parse_patch(&text) {
        Ok(patch) => patch.moved_to(written.span),
        Err(_) if text.contains(STAND_IN) || text.contains("${") => return,
        Err(problem) => {
            let problem = format!("once it is filled in, its `templatePatch` {problem}");
            let help = "check its indentation, and pipe each string through `quote`";
            let fault = ApplicationFault::new(written.span, problem, help);
            return expander.fail_for(&draft.element, &fault);
        }
    };
    let project = draft.manifest["spec"]["project"].clone();
    draft.may_be_patched = !merge(&mut draft.manifest, &patch);
    // A patch must not move an Application to a project with other rights.
    let spec = draft.manifest.or_insert_mapping("spec");
    spec.set("project", project);
}

/// The error goes on from the patch: "is not valid YAML".
fn parse_patch(text: &str) -> Result<Node, String> {
    let patch = from_yaml(text).map_err(|_| "is not valid YAML")?;
    if !patch.is_mapping() && !patch.is_null() {
        return Err(format!("is {}, and must be a mapping", patch.type_name()));
    }
    require_types(&patch, "")?;
    Ok(patch)
}

fn require_types(mapping: &Node, parent: &str) -> Result<(), String> {
    for entry in mapping.entries() {
        let (key, value) = (entry.key.as_str(), &entry.value);
        if FREE_FORM.contains(&key) || value.is_null() || key.starts_with('$') {
            continue;
        }
        let is_list = LISTS.contains(&key) && !matches!(parent, "labels" | "annotations");
        if is_list && !value.is_sequence() {
            return Err(wrong_type(key, value, "a list"));
        }
        let is_this =
            |path: &[&str; 2]| [parent, "*"].contains(&path[0]) && [key, "*"].contains(&path[1]);
        let values = if is_list {
            value.items()
        } else {
            std::slice::from_ref(value)
        };
        for value in values.iter().filter(|value| !value.is_null()) {
            if STRINGS.iter().any(is_this) && value.as_str().is_none() {
                return Err(wrong_type(key, value, "a string"));
            }
            if BOOLEANS.iter().any(is_this) && value.as_bool().is_none() {
                return Err(wrong_type(key, value, "a boolean"));
            }
            require_types(value, key)?;
        }
    }
    Ok(())
}

fn wrong_type(key: &str, value: &Node, wanted: &str) -> String {
    format!(
        "gives `{key}` {}, where {wanted} belongs",
        value.type_name()
    )
}

/// A strategic merge. Of an Application's lists, only `finalizers` is merged. False if the patch has
/// a directive such as `$patch`, or an unknown block, which are not followed.
fn merge(target: &mut Node, patch: &Node) -> bool {
    let mut is_exact = true;
    for entry in patch.entries() {
        let present = target.get_mut(&entry.key);
        let is_unknown_block = present.as_ref().is_some_and(|it| it.is_mapping())
            && entry.value.text().contains(STAND_IN);
        match (present, &entry.value.value) {
            _ if entry.key.starts_with('$') || is_unknown_block => is_exact = false,
            (_, Value::Null) => _ = target.remove(&entry.key),
            (Some(present), Value::Mapping(_)) if present.is_mapping() => {
                is_exact &= merge(present, &entry.value);
            }
            (Some(present), Value::Sequence(items)) if entry.key == "finalizers" => {
                present.value = [items, present.items()].concat().into();
            }
            (Some(present), _) => *present = entry.value.clone(),
            (None, _) => target.edit_entries(|entries| entries.push(entry.clone())),
        }
    }
    is_exact
}
