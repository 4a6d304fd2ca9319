//! Which of the set's requests a webhook or a policy is called for, decided as the API server
//! decides it.
//!
//! Follows `rules/rules.go` and `namespace/matcher.go` in Kubernetes'
//! `staging/src/k8s.io/apiserver/pkg/admission/plugin/webhook/predicates`.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::context::pod_count;
use super::webhook::Webhook;
use crate::kube::cluster::Scope;
use crate::kube::kind;
use crate::kube::manifest::{ADMISSION, CORE, Object};
use crate::kube::needs::{self, Key, selects};
use crate::order::links::{Model, crd_versions};
use crate::order::plan::MemberId;
use crate::validate::update::Old;
use crate::yaml::Node;

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

#[derive(Clone, Copy)]
pub struct AdmissionRequest<'a> {
    pub member: MemberId,
    /// Whether this is a controller's request for the member's Pods, rather than the applier's own.
    pub is_for_pods: bool,
    /// False where the match depends on something that the files do not show.
    pub is_certain: bool,
    pub is_update: bool,
    /// For an update, the object that it replaces, if that is known.
    pub old: Option<&'a Object>,
    pub group: &'a str,
    pub resource: &'a str,
    pub version: &'a str,
    pub labels: &'a Node,
}

impl AdmissionRequest<'_> {
    pub fn subject(&self, model: &Model) -> String {
        format!(
            "{}{}",
            if self.is_for_pods { "the Pods of " } else { "" },
            model.object(self.member)
        )
    }

    pub fn is_for_pod_itself(&self) -> bool {
        (self.group, self.resource) == (CORE, "pods")
    }
}

type ByNamespace<'a> = BTreeMap<&'a str, Vec<AdmissionRequest<'a>>>;

pub struct Requests<'a> {
    /// By group and resource.
    all: BTreeMap<(&'a str, &'a str), ByNamespace<'a>>,
    workloads: FxHashMap<&'a str, Vec<MemberId>>,
}

impl<'a> Requests<'a> {
    pub fn new(model: &Model<'a>) -> Self {
        let mut requests = Self {
            all: BTreeMap::new(),
            workloads: FxHashMap::default(),
        };
        // So that a bad webhook can be removed, the server calls none for this group.
        for (member, object) in model
            .plan
            .created()
            .filter(|(_, object)| object.group != ADMISSION)
        {
            let applied = model.applied(member);
            let earlier = model.earlier_copy(member).map(|copy| model.object(copy));
            if earlier.is_some_and(|earlier| earlier.root == object.root) {
                // Nothing changes, so nothing is sent.
                continue;
            }
            let is_update = earlier.is_some() || model.cluster_has(applied.key());
            let own = AdmissionRequest {
                member,
                is_for_pods: false,
                is_certain: earlier.is_some() || !is_update,
                is_update,
                old: earlier,
                group: "",
                resource: "",
                version: &object.version,
                labels: object.labels(),
            };
            if let Some(plural) = model.kinds.plural(&object.group, &object.kind) {
                requests.add(
                    applied.namespace,
                    AdmissionRequest {
                        group: &object.group,
                        resource: plural,
                        ..own
                    },
                );
            }
            let Some(template) = needs::pod_template(object) else {
                continue;
            };
            let pods = AdmissionRequest {
                is_for_pods: true,
                is_certain: true,
                is_update: false,
                old: None,
                version: "v1",
                labels: &template["metadata"]["labels"],
                ..own
            };
            if !object.is(kind::POD) && pod_count(object) > 0 {
                requests.add(
                    applied.namespace,
                    AdmissionRequest {
                        group: CORE,
                        resource: "pods",
                        ..pods
                    },
                );
            }
            if object.is_deployment() {
                requests.add(
                    applied.namespace,
                    AdmissionRequest {
                        group: "apps",
                        resource: "replicasets",
                        ..pods
                    },
                );
            }
            requests
                .workloads
                .entry(applied.namespace)
                .or_default()
                .push(member);
        }
        requests
    }

    fn add(&mut self, namespace: &'a str, request: AdmissionRequest<'a>) {
        self.all
            .entry((request.group, request.resource))
            .or_default()
            .entry(namespace)
            .or_default()
            .push(request);
    }

    /// Adds an UPDATE request for each object that the change modifies, and sets `old` on the other
    /// requests where the cluster's copy is known. Drops a request whose old and new objects are
    /// equal.
    pub fn with_old_objects(mut self, model: &Model<'a>) -> Self {
        for requests in self.all.values_mut().flat_map(BTreeMap::values_mut) {
            let mut changes = Vec::new();
            for request in requests
                .iter_mut()
                .filter(|request| !request.is_for_pods && request.old.is_none())
            {
                let member = request.member;
                if let Some(old) = Old::previous(model, member)
                    && model.updating(member, old.object).is_some()
                {
                    changes.push(AdmissionRequest {
                        is_update: true,
                        is_certain: true,
                        old: Some(old.object),
                        ..*request
                    });
                }
                if let Some(old) =
                    Old::existing(model, member).or_else(|| Old::in_earlier_set(model, member))
                {
                    request.old = Some(old.object);
                }
            }
            requests.extend(changes);
            requests.retain(|request| {
                request
                    .old
                    .is_none_or(|old| old.root != model.object(request.member).root)
            });
        }
        self
    }

    pub fn workloads_in(&self, namespace: &str) -> &[MemberId] {
        self.workloads.get(namespace).map_or(&[], Vec::as_slice)
    }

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
