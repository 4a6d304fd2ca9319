//! `update-refused`, for a list item with no merge key. The server takes it, and from then on no
//! three-way patch can be made of the list.
//!
//! Follows `diffListsOfMaps` in k8s.io/apimachinery's `pkg/util/strategicpatch/patch.go`.

use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind::SERVICE_ACCOUNT;
use crate::kube::manifest::Object;
use crate::kube::needs;
use crate::order::links::Model;
use crate::order::plan::{MemberId, Merge};
use crate::validate::update::Old;
use crate::yaml::Node;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let holders = model.of_kinds(|kind| kind == SERVICE_ACCOUNT || needs::is_workload(kind));
    holders
        .filter_map(|(member, _)| of_member(model, member))
        .collect()
}

fn of_member(model: &Model, member: MemberId) -> Option<Diagnostic> {
    let object = model.object(member);
    let (list, item) = nameless_item(object)?;
    if model.updating(member, object)?.merge != Merge::ThreeWay {
        return None;
    }
    let is_in_cluster = Old::all(model, member).any(|old| nameless_item(old.object).is_some());
    let (severity, outcome) = if is_in_cluster {
        (Severity::Error, "the update fails")
    } else {
        (
            Severity::Warning,
            "it applies once, and every later update fails",
        )
    };
    let message = format!("an item of `{list}` in {object} has no name to be merged by: {outcome}");
    let help = if is_in_cluster {
        format!("drop all of `{list}` and apply that, before you add any item again")
    } else {
        "name the Secret, or drop the item".to_owned()
    };
    Some(
        object
            .diagnostic(Rule::UpdateRefused, severity, item.span, message)
            .help(help),
    )
}

/// In every other list that is merged by a key, the server refuses an item without it.
fn nameless_item(object: &Object) -> Option<(&'static str, &Node)> {
    // A custom resource gets a JSON merge patch, which replaces each list.
    object.built_in_versions.first()?;
    let (list, holder) = match needs::pod_template(object) {
        Some(template) => ("imagePullSecrets", &template["spec"]),
        None => ("secrets", &object.root),
    };
    let mut items = holder[list].items().iter();
    let item = items.find(|it| {
        it.is_null() || it.is_mapping() && (it["name"].is_null() || it["name"].as_str() == Some(""))
    })?;
    Some((list, item))
}
