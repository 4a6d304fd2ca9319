//! `rbac-resource`: a rule of a role names a resource that none of its API groups has.
//!
//! Follows `RuleAllows` in Kubernetes' `plugin/pkg/auth/authorizer/rbac/rbac.go`.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::cluster::kubernetes::{self, Api};
use crate::kube::kind::{CLUSTER_ROLE, ROLE};
use crate::kube::manifest::Object;
use crate::order::links::Model;
use crate::rules::group_by;
use crate::yaml::Node;

/// What the authorizer is asked about, although no API lists it.
const VIRTUAL_RESOURCES: [&str; 6] = ["users", "groups", "userextras", "uids", "signers", "nodes"];

/// The subresources that the server lists, and `finalizers`, which its admission of owner references asks about.
const SUBRESOURCES: [&str; 16] = [
    "approval",
    "attach",
    "binding",
    "ephemeralcontainers",
    "eviction",
    "exec",
    "finalizers",
    "finalize",
    "log",
    "portforward",
    "proxy",
    "resize",
    "scale",
    "status",
    // The kubelet asks about this one, which is a letter away from `status`.
    "stats",
    "token",
];

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for (_, role) in model.of_kinds(|kind| matches!(kind, ROLE | CLUSTER_ROLE)) {
        let mut of_role = Vec::new();
        for rule in role.root["rules"].items() {
            for resource in rule["resources"].items() {
                of_role.extend(of_resource(model, role, rule, resource));
            }
        }
        for group in group_by(of_role, |found| found.help.clone()) {
            let notes = group.into_iter().map(|it| (it, "nor is this".to_owned()));
            findings.extend(Diagnostic::merge(notes));
        }
    }
    findings
}

fn of_resource(model: &Model, role: &Object, rule: &Node, resource: &Node) -> Option<Diagnostic> {
    let groups = rule["apiGroups"].items();
    // What a CRD's group holds is not known here.
    if groups.is_empty() || !groups.iter().all(|group| cannot_be_custom(group.text())) {
        return None;
    }
    let text = resource.text();
    let (plural, suffix) = text.split_at(text.find('/').unwrap_or(text.len()));
    let own = kubernetes::apis().find(|api| api.plural == plural && is_listed(rule, api));
    let slip = match own {
        Some(api) => subresource_slip(api, text, suffix)?,
        None => resource_slip(model, rule, plural, suffix)?,
    };
    // Another rule makes up for it, so this one does no harm.
    let mut rules = role.root["rules"].items().iter();
    if rules.any(|it| it["apiGroups"].admits(slip.group) && it["resources"].admits(&slip.meant)) {
        return None;
    }
    let listed = groups.iter().map(|it| format!("`{}`", shown(it.text())));
    let message = format!(
        "{role} grants nothing on `{}`, which is no resource of the group {}",
        slip.written,
        wording::list(listed, "or")
    );
    Some(
        role.warning(Rule::RbacResource, resource.span, message)
            .help(slip.help)
            .shared_cause(format!("{} {}", role.name, slip.written)),
    )
}

/// A name that grants nothing, with the resource that was likely meant.
struct Slip<'a> {
    written: &'a str,
    group: &'static str,
    /// With its subresource, as a rule would list it.
    meant: String,
    help: String,
}

/// `suffix` is empty, or a slash and a subresource.
fn resource_slip<'a>(
    model: &Model,
    rule: &Node,
    plural: &'a str,
    suffix: &str,
) -> Option<Slip<'a>> {
    if VIRTUAL_RESOURCES.contains(&plural) {
        return None;
    }
    let served = || kubernetes::apis().filter(|api| api.is_served_in(model.set.target.version));
    let (api, help) = if let Some(api) = served().find(|api| api.plural == plural) {
        let group = shown(api.group);
        let help = format!("they are in the group `{group}`: give them a rule with that");
        (api, help)
    } else {
        let api = served()
            .filter(|api| is_listed(rule, api))
            .find(|api| is_near(plural, api.plural) || api.kind.eq_ignore_ascii_case(plural))?;
        (api, wording::did_you_mean(api.plural))
    };
    Some(Slip {
        written: plural,
        group: api.group,
        meant: format!("{}{suffix}", api.plural),
        help,
    })
}

/// Programs ask the authorizer about subresources of their own, so only a near miss counts.
fn subresource_slip<'a>(api: &Api, written: &'a str, suffix: &str) -> Option<Slip<'a>> {
    let name = suffix.strip_prefix('/')?;
    if SUBRESOURCES.contains(&name) {
        return None;
    }
    let near = SUBRESOURCES.iter().find(|known| is_near(name, known))?;
    let meant = format!("{}/{near}", api.plural);
    Some(Slip {
        written,
        group: api.group,
        help: wording::did_you_mean(&meant),
        meant,
    })
}

fn is_listed(rule: &Node, api: &Api) -> bool {
    rule["apiGroups"].admits(api.group)
}

fn is_near(written: &str, known: &str) -> bool {
    strsim::osa_distance(known, &written.to_lowercase()) <= 1
}

/// A CRD's group has a dot and no slash, unlike `core` and `apps/v1`.
fn cannot_be_custom(group: &str) -> bool {
    let is_name = !group.contains(['*', '$', '{']);
    is_name && (!group.contains('.') || group.contains('/'))
        || kubernetes::apis().any(|api| api.group == group)
}

fn shown(group: &str) -> &str {
    if group.is_empty() { "\"\"" } else { group }
}
