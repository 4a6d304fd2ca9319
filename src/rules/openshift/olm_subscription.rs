//! `olm-subscription`: every object is accepted, and the operator never installs.
//!
//! Follows `pkg/controller/registry/resolver/step_resolver.go` (which catalogs are visible) and
//! `pkg/lib/scoped/querier.go` (exactly one OperatorGroup) in
//! operator-framework/operator-lifecycle-manager.

use super::{install_mode, olm_package};
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::openshift;
use crate::kube::keys::EXCLUDE_GLOBAL;
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::Object;
use crate::kube::needs::Key;
use crate::kube::target::Platform;
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::rules::group_by;
use crate::set::Applier;

/// What an upstream OLM comes with.
const UPSTREAM: [Key; 3] = [
    Key::new(kind::OPERATOR_GROUP, "operators", "global-operators"),
    Key::new(kind::OPERATOR_GROUP, "olm", "olm-operators"),
    Key::new(kind::CATALOG_SOURCE, "olm", "operatorhubio-catalog"),
];

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let kinds = [
        kind::SUBSCRIPTION,
        kind::OPERATOR_GROUP,
        kind::CLUSTER_SERVICE_VERSION,
    ];
    // A bundle's objects go to the namespace of whoever subscribes to it.
    let is_placed = model.set.applier != Applier::Olm;
    let of_olm = model.of_kinds(|kind| is_placed && kinds.contains(&kind));
    let applied = of_olm
        .map(|(id, _)| id)
        .filter(|&id| !model.is_unknown(model.object(id), model.object(id).metadata().span));
    let mut diagnostics = Vec::new();
    for members in group_by(applied, |&id| model.namespace(id)) {
        let namespace = model.applied(members[0]).namespace;
        let operator_groups = known(model, kind::OPERATOR_GROUP, namespace);
        let subscriptions: Vec<&Object> = members
            .iter()
            .map(|&id| model.object(id))
            .filter(|object| object.is(kind::SUBSCRIPTION))
            .collect();
        diagnostics.extend(match operator_groups.as_slice() {
            [] => no_group(model, namespace, &subscriptions),
            [_] => None,
            // ZTP's sources are alternatives.
            _ if model.set.applier == Applier::Ztp => None,
            _ => two_groups(model, &members, &operator_groups, &subscriptions),
        });
        if let [group] = operator_groups.as_slice() {
            let operators = members
                .iter()
                .map(|&id| model.object(id))
                .filter(|object| !object.is(kind::OPERATOR_GROUP));
            diagnostics.extend(
                operators.filter_map(|operator| install_mode::check(model, operator, *group)),
            );
        }
        let sees_global = !operator_groups
            .iter()
            .filter_map(|key| model.manifest(*key))
            .any(|group| group.annotations()[EXCLUDE_GLOBAL].text() == "true");
        for subscription in subscriptions {
            diagnostics.extend(catalog(model, subscription, namespace, sees_global));
            diagnostics.extend(olm_package::check(model, subscription));
        }
    }
    diagnostics
}

/// The objects of an OLM kind in one namespace: the set's, the cluster's and OLM's own.
fn known<'a>(model: &Model<'a>, kind: GroupKind<'a>, namespace: &'a str) -> Vec<Key<'a>> {
    let shipped: Vec<Key> = match model.set.target.platform {
        Platform::OpenShift => openshift::objects().collect(),
        Platform::Kubernetes => UPSTREAM.to_vec(),
    };
    let shipped = shipped.into_iter().filter(|key| key.is(kind));
    let mut keys: Vec<Key> = shipped
        .chain(model.provided(kind))
        .filter(|key| key.namespace == namespace)
        .collect();
    keys.sort_unstable();
    keys.dedup();
    keys
}

fn no_group<'a>(
    model: &Model<'a>,
    namespace: &'a str,
    subscriptions: &[&Object],
) -> Option<Diagnostic> {
    let may_have_one = model.may_be_in_unread_part("OperatorGroup")
        || model
            .provided(kind::OPERATOR_GROUP)
            .any(|key| key.namespace.is_empty());
    if may_have_one || namespace.is_empty() {
        return None;
    }
    let first = subscriptions.first()?;
    let message = format!(
        "{first} installs nothing without an OperatorGroup in its namespace, and there is none here"
    );
    Some(
        first
            .warning(Rule::OlmSubscription, first.name_span(), message)
            .help(format!("add one OperatorGroup to namespace {namespace}")),
    )
}

fn two_groups<'a>(
    model: &Model<'a>,
    members: &[MemberId],
    keys: &[Key<'a>],
    subscriptions: &[&Object],
) -> Option<Diagnostic> {
    let id = *members
        .iter()
        .rfind(|&&id| model.object(id).is(kind::OPERATOR_GROUP))
        .or(members.first())?;
    // Count only the groups that are sure to be in the same cluster. Another set's may be an
    // alternative, as may a variant for other clusters.
    let keys: Vec<&Key> = keys
        .iter()
        .filter(|&&key| {
            model.cluster_has(key)
                || model.providers(key).next().is_none()
                || model
                    .members_named(key)
                    .any(|other| model.plan.coexist(other, id))
        })
        .collect();
    let object = model.object(id);
    let namespace = keys.get(1)?.namespace;
    let severity = if subscriptions.is_empty() || namespace.is_empty() {
        Severity::Warning
    } else {
        Severity::Error
    };
    let names = wording::list(keys.iter().map(|key| key.name), "and");
    let message = format!(
        "namespace {namespace} has the OperatorGroups {names}, and OLM installs nothing where there is more than one"
    );
    let help = match keys
        .iter()
        .find(|key| model.providers(***key).next().is_none())
    {
        Some(shipped) => format!(
            "OLM ships {} there: delete yours, or use a namespace of your own",
            shipped.name
        ),
        None => "keep one".to_owned(),
    };
    let diagnostic = object
        .diagnostic(Rule::OlmSubscription, severity, object.name_span(), message)
        .help(help);
    let others = keys
        .iter()
        .filter_map(|key| model.manifest(**key))
        .chain(subscriptions.iter().copied())
        .filter(|other| !std::ptr::eq(*other, object));
    Some(diagnostic.related_all(others.map(|other| {
        let note = if other.is(kind::SUBSCRIPTION) {
            "never installed"
        } else {
            "another one"
        };
        (other.at_name(), note)
    })))
}

fn catalog<'a>(
    model: &Model<'a>,
    subscription: &'a Object,
    namespace: &'a str,
    sees_global: bool,
) -> Option<Diagnostic> {
    let name = subscription.spec().get("source")?;
    let place = subscription.spec().get("sourceNamespace")?;
    if model.is_unknown(subscription, name.span) || model.is_unknown(subscription, place.span) {
        return None;
    }
    let key = Key::new(kind::CATALOG_SOURCE, place.text(), name.text());
    let is_openshift = model.set.target.platform == Platform::OpenShift;
    let global = if is_openshift {
        "openshift-marketplace"
    } else {
        "olm"
    };
    if key.namespace != namespace
        && !namespace.is_empty()
        && !(sees_global && key.namespace == global)
    {
        // Upstream, the global namespace is a setting of OLM's.
        let manifest = model.manifest(key);
        let is_proven = is_openshift || !sees_global || model.creates_namespace(key.namespace);
        let sight = if sees_global {
            format!("{namespace} and {global}")
        } else {
            namespace.to_owned()
        };
        let message =
            format!("{subscription} cannot see {key}: it sees only the catalogs in {sight}");
        let diagnostic = subscription.diagnostic(
            Rule::OlmSubscription,
            if is_proven {
                Severity::Error
            } else {
                Severity::Warning
            },
            place.span,
            message,
        );
        let diagnostic =
            diagnostic.related_all(manifest.map(|catalog| (catalog.at_name(), "out of sight")));
        return Some(diagnostic.help(format!(
            "move the CatalogSource to {}, and name that here",
            if sees_global { global } else { namespace }
        )));
    }
    let catalogs = known(model, kind::CATALOG_SOURCE, key.namespace);
    if catalogs.contains(&key) || model.may_be_provided(key) {
        return None;
    }
    let help = match (
        model.namesakes(key).next(),
        wording::nearest(key.name, catalogs.iter().map(|known| known.name)),
    ) {
        (Some(other), _) => format!("that CatalogSource is in namespace {}", other.namespace),
        (None, Some(meant)) => wording::did_you_mean(meant),
        (None, None) => {
            "add the CatalogSource or, if the cluster has it, list it as existing".to_owned()
        }
    };
    Some(
        subscription
            .warning(
                Rule::OlmSubscription,
                name.span,
                format!("{subscription} names {key}, which nothing here creates"),
            )
            .help(help),
    )
}
