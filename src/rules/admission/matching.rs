//! Which of the set's requests a webhook or a policy is called for, decided as the API server
//! decides it.
//!
//! Follows `rules/rules.go` and `namespace/matcher.go` in Kubernetes'
//! `staging/src/k8s.io/apiserver/pkg/admission/plugin/webhook/predicates`.

use super::requests::{AdmissionRequest, ByNamespace, Requests};
use super::webhook::Webhook;
use crate::kube::cluster::Scope;
use crate::kube::keys::NAME_LABEL;
use crate::kube::manifest::Object;
use crate::kube::needs::{Key, selects};
use crate::order::links::{Model, crd_versions};
use crate::yaml::Node;

impl<'a> Requests<'a> {
    /// The requests that the webhook is called for, in plan order.
    pub fn matching(&self, model: &Model<'a>, webhook: &Webhook<'a>) -> Vec<AdmissionRequest<'a>> {
        let mut found = match webhook.admission {
            Some(entry) => {
                let mut found = self.selected(model, entry, &entry["rules"]);
                for request in &mut found {
                    request.is_certain &= entry["matchConditions"].items().is_empty();
                }
                found
            }
            None => self.converted(webhook),
        };
        found.retain(|request| {
            webhook
                .member
                .is_none_or(|id| model.plan.coexist(id, request.member))
        });
        // A later copy of the configuration replaces this one.
        let key = model.kinds.as_applied(webhook.object, "").key();
        found.retain(|request| {
            model
                .manifest_at(key, request.member)
                .is_none_or(|copy| std::ptr::eq(copy, webhook.object))
        });
        found.sort_by_key(|request| {
            (
                model.plan.install().place(request.member),
                request.is_for_pods,
            )
        });
        found.dedup_by_key(|request| (request.member, request.is_for_pods));
        found
    }

    /// A custom resource is converted when it is not written in the version that is stored.
    fn converted(&self, webhook: &Webhook<'a>) -> Vec<AdmissionRequest<'a>> {
        let spec = webhook.object.spec();
        let Some(stored) = spec["versions"]
            .items()
            .iter()
            .find(|version| version["storage"].is_true())
        else {
            return Vec::new();
        };
        let Some(by_namespace) = self
            .all
            .get(&(spec["group"].text(), spec["names"]["plural"].text()))
        else {
            return Vec::new();
        };
        let stored = stored["name"].text();
        by_namespace
            .values()
            .flatten()
            .filter(|request| request.version != stored)
            .copied()
            .collect()
    }

    /// The requests that one of the `rules` and the selectors of `entry` match. One may come more
    /// than once.
    pub fn selected(
        &self,
        model: &Model<'a>,
        entry: &'a Node,
        rules: &Node,
    ) -> Vec<AdmissionRequest<'a>> {
        let mut found = Vec::new();
        for rule in rules.items() {
            let resources = self.all.iter().filter(|((group, resource), _)| {
                rule["apiGroups"].admits(group) && lists_resource(rule, resource)
            });
            for (&namespace, requests) in resources
                .flat_map(|(_, by_namespace)| candidates(by_namespace, &entry["namespaceSelector"]))
            {
                let Some(is_certain) =
                    selects_namespace(model, &entry["namespaceSelector"], namespace)
                else {
                    continue;
                };
                for request in requests
                    .iter()
                    .filter(|request| matches_rule(model, entry, rule, request))
                {
                    let Some(is_sure) =
                        selects_by_scope(model, &entry["namespaceSelector"], namespace, request)
                    else {
                        continue;
                    };
                    let is_certain = is_certain && is_sure && request.is_certain;
                    found.push(AdmissionRequest {
                        is_certain,
                        ..*request
                    });
                }
            }
        }
        found
    }
}

/// Whether the request gets past a `MatchResources` of a policy or a binding, and if so, whether
/// that is certain.
pub fn passes<'a>(
    model: &Model<'a>,
    filter: &Node,
    request: &AdmissionRequest<'a>,
) -> Option<bool> {
    let included = filter["resourceRules"].items();
    let excluded = filter["excludeResourceRules"].items();
    if is_listed(model, filter, excluded, request)
        || !included.is_empty() && !is_listed(model, filter, included, request)
        || !selects_object(filter, request)
    {
        return None;
    }
    let selector = &filter["namespaceSelector"];
    let namespace = model.namespace(request.member);
    Some(
        selects_namespace(model, selector, namespace)?
            & selects_by_scope(model, selector, namespace, request)?,
    )
}

/// Whether one of the `rules` of `filter` matches the request.
fn is_listed(model: &Model, filter: &Node, rules: &[Node], request: &AdmissionRequest) -> bool {
    rules.iter().any(|rule| {
        rule["apiGroups"].admits(request.group)
            && lists_resource(rule, request.resource)
            && matches_rule(model, filter, rule, request)
    })
}

/// An update matches by its old labels too.
fn selects_object(entry: &Node, request: &AdmissionRequest) -> bool {
    let mut labels = std::iter::once(request.labels).chain(request.old.map(Object::labels));
    labels.any(|labels| selects(&entry["objectSelector"], |key| labels[key].as_str()))
}

/// The namespaces that the selector might match. If it lists names, the others need not be looked
/// at.
fn candidates<'r, 'a>(
    all: &'r ByNamespace<'a>,
    selector: &Node,
) -> Vec<(&'r &'a str, &'r Vec<AdmissionRequest<'a>>)> {
    let listed = selector["matchExpressions"]
        .items()
        .iter()
        .find(|expression| {
            expression["key"].text() == NAME_LABEL && expression["operator"].text() == "In"
        })
        .map(|expression| expression["values"].items());
    match selector["matchLabels"]
        .get(NAME_LABEL)
        .map(std::slice::from_ref)
        .or(listed)
    {
        Some(names) => names
            .iter()
            .map(Node::text)
            .chain([""])
            .filter_map(|name| all.get_key_value(name))
            .collect(),
        None => all.iter().collect(),
    }
}

fn lists_resource(rule: &Node, resource: &str) -> bool {
    rule["resources"].items().iter().any(|listed| {
        let main = listed.text().strip_suffix("/*").unwrap_or(listed.text());
        main == "*" || main == resource
    })
}

fn matches_rule(model: &Model, entry: &Node, rule: &Node, request: &AdmissionRequest) -> bool {
    let object = model.object(request.member);
    let scope = if request.is_for_pods {
        Some(Scope::Namespaced)
    } else {
        model.scope(request.member)
    };
    rule["operations"].admits(if request.is_update {
        "UPDATE"
    } else {
        "CREATE"
    }) && Scope::named(rule["scope"].text()).is_none_or(|wanted| scope == Some(wanted))
        && (rule["apiVersions"].admits(request.version)
            || lists_equivalent_version(model, entry, rule, object))
        && (rule["resourceNames"].items().is_empty()
            || !request.is_for_pods && rule["resourceNames"].admits(&object.name))
        && selects_object(entry, request)
}

/// Whether the rule names any served version of the object's kind, which is enough unless
/// `matchPolicy` is `Exact`.
fn lists_equivalent_version(model: &Model, entry: &Node, rule: &Node, object: &Object) -> bool {
    let served = model
        .kinds
        .crds(&object.group, &object.kind)
        .iter()
        .flat_map(|crd| crd_versions(crd.object));
    let built_in = object
        .built_in_versions
        .iter()
        .filter(|api| api.is_served_in(model.set.target.version));
    entry["matchPolicy"].text() != "Exact"
        && served
            .chain(built_in.map(|api| api.version))
            .any(|version| rule["apiVersions"].admits(version))
}

/// None if the selector does not match the namespace. Otherwise, whether the match is certain.
fn selects_namespace<'a>(model: &Model<'a>, selector: &Node, namespace: &'a str) -> Option<bool> {
    if namespace.is_empty() || selector_keys(selector).next().is_none() {
        return Some(true);
    }
    let manifest = model.manifest(Key::of_namespace(namespace));
    let has_one_copy = model
        .providers(Key::of_namespace(namespace))
        .filter(|copy| !copy.is_generator)
        .nth(1)
        .is_none();
    let is_certain =
        manifest.is_some() && has_one_copy || selector_keys(selector).all(|key| key == NAME_LABEL);
    let is_selected = selects(selector, |key| {
        if key == NAME_LABEL {
            Some(namespace)
        } else {
            manifest?.labels()[key].as_str()
        }
    });
    if is_selected { Some(is_certain) } else { None }
}

/// Like [`selects_namespace`], for a request with no namespace. A Namespace is matched by its own
/// labels, and any other cluster-scoped object always matches. A namespaced object is assumed to
/// land in `default`, which is not certain.
fn selects_by_scope(
    model: &Model,
    selector: &Node,
    namespace: &str,
    request: &AdmissionRequest,
) -> Option<bool> {
    let object = model.object(request.member);
    if !namespace.is_empty() || selector_keys(selector).next().is_none() {
        Some(true)
    } else if object.is_namespace() {
        let is_selected = selects(selector, |key| {
            if key == NAME_LABEL {
                Some(&object.name)
            } else {
                object.labels()[key].as_str()
            }
        });
        if is_selected { Some(true) } else { None }
    } else if model.scope(request.member) == Some(Scope::Cluster) {
        Some(true)
    } else if selects(selector, |key| {
        if key == NAME_LABEL {
            Some("default")
        } else {
            None
        }
    }) {
        Some(false)
    } else {
        None
    }
}

fn selector_keys(selector: &Node) -> impl Iterator<Item = &str> {
    let expressions = selector["matchExpressions"]
        .items()
        .iter()
        .map(|expression| expression["key"].text());
    selector["matchLabels"]
        .entries()
        .iter()
        .map(|entry| entry.key.as_str())
        .chain(expressions)
}
