//! Roles and their bindings.
//!
//! Follows Kubernetes' `pkg/apis/rbac/validation/validation.go`.

use super::field::FieldCursor;
use super::selector::label_selector;
use crate::kube::formats::{DNS_SUBDOMAIN, PATH_SEGMENT};
use crate::kube::manifest::RBAC;

/// Follows `ValidateRole`.
pub fn role(root: FieldCursor) {
    for rule in root.list("rules") {
        rule.at("nonResourceURLs")
            .must_be_empty("in a Role: only a ClusterRole can grant them");
        policy_rule(rule);
    }
}

/// Follows `ValidateClusterRole`.
pub fn cluster_role(root: FieldCursor) {
    for rule in root.list("rules") {
        policy_rule(rule);
    }
    if let Some(rule) = root.get("aggregationRule") {
        for selector in rule.at("clusterRoleSelectors").required().items() {
            label_selector(selector);
        }
    }
}

/// Follows `ValidatePolicyRule`.
fn policy_rule(rule: FieldCursor) {
    rule.at("verbs").required();
    let urls = rule.at("nonResourceURLs");
    if urls.is_empty() {
        let groups = rule.at("apiGroups");
        groups
            .fail_if(groups.is_empty(), "is required")
            .help("for the core group write apiGroups: [\"\"]");
        rule.at("resources").required();
    } else if rule
        .among(&["apiGroups", "resources", "resourceNames"])
        .any(|(_, list)| list.is_filled())
    {
        urls.fail_if(urls.count() > 0, "cannot share a rule with resources")
            .help("make it a rule of its own");
    }
}

/// Follows `ValidateRoleBinding`.
pub fn role_binding(root: FieldCursor) {
    binding(root, &["Role", "ClusterRole"]);
}

/// Follows `ValidateClusterRoleBinding`.
pub fn cluster_role_binding(root: FieldCursor) {
    binding(root, &["ClusterRole"]);
    for subject in root
        .list("subjects")
        .filter(|subject| subject.at("kind").is("ServiceAccount"))
    {
        let namespace = subject.at("namespace");
        namespace.fail_if(
            namespace.is_empty(),
            "is required for a ServiceAccount in a ClusterRoleBinding",
        );
    }
}

fn binding(root: FieldCursor, role_kinds: &[&str]) {
    let role = root.at("roleRef").present();
    role.at("apiGroup").one_of(&[RBAC]);
    role.at("kind").required_one_of(role_kinds);
    role.at("name").required().matches(&PATH_SEGMENT);
    for subject in root.list("subjects") {
        let name = subject.at("name").required();
        let group = subject.at("apiGroup");
        match subject
            .at("kind")
            .required_one_of(&["ServiceAccount", "User", "Group"])
            .non_empty_text()
        {
            Some("ServiceAccount") => {
                name.matches(&DNS_SUBDOMAIN);
                group.must_be_empty("for a ServiceAccount");
            }
            Some("User" | "Group") => {
                group.one_of(&[RBAC]);
            }
            _ => {}
        }
    }
}
