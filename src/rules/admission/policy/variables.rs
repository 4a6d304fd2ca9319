//! What a policy's expressions can read of one request. What is left unbound, such as
//! `request.userInfo` and `authorizer`, makes an expression that needs it unknown.

use std::collections::HashMap;

use kube_cel::cel::Value;

use crate::cel::eval::{Activation, untyped_value};
use crate::kube::cluster::Scope;
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::needs::Key;
use crate::kube::target::Platform;
use crate::order::links::Model;
use crate::rules::admission::context::Context;
use crate::rules::admission::requests::AdmissionRequest;
use crate::validate::defaults::admitted;
use crate::validate::schema::Catalog;
use crate::yaml::Node;

pub struct RequestVariables {
    values: Vec<(&'static str, Value)>,
    /// The object as YAML, before its conversion to a CEL value. `has_key` searches it.
    object: Node,
    /// Whether OpenShift fills in the object's security context.
    pub is_constrained: bool,
    /// False where the object may have defaults that are not known here.
    pub are_exact: bool,
    /// Whether the object's namespace is not known. It then lacks one here, and has one on the
    /// server.
    pub lacks_namespace: bool,
}

/// The object with its defaults, and whether those are known.
pub fn as_stored<'a>(model: &Model<'a>, catalog: &Catalog, object: &'a Object) -> (Node, bool) {
    let stored = admitted::built_in(object, model.set.target.version)
        .or_else(|| catalog.as_stored(object, model.kinds.any_crd(&object.group, &object.kind)?));
    match stored {
        Some(stored) => (stored, true),
        None => (object.root.clone(), false),
    }
}

/// Adds the metadata that the object gains between its manifest and admission.
fn complete_metadata(model: &Model, request: &AdmissionRequest, object: &mut Node) {
    let namespace = model.namespace(request.member);
    let metadata = object.or_insert_mapping("metadata");
    if !namespace.is_empty() {
        metadata.set("namespace", Node::unwritten(namespace));
    }
    // Most appliers add an annotation of their own, and those that keep track of their objects add
    // a label.
    if !request.is_for_pods {
        metadata.or_insert_mapping("annotations");
        if model.set.owner.is_some() || model.set.has_chart() {
            metadata.or_insert_mapping("labels");
        }
    }
}

/// A map of the request's group and version, and of `name` under `key`, which is `kind` or
/// `resource`.
fn with_group_version(request: &AdmissionRequest, key: &str, name: &str) -> Value {
    let fields = [
        ("group", request.group),
        ("version", request.version),
        (key, name),
    ];
    fields
        .into_iter()
        .map(|(key, text)| (key.to_owned(), Value::from(text)))
        .collect::<HashMap<_, _>>()
        .into()
}

impl RequestVariables {
    /// None where nothing is sent, or where some of what is sent is not known.
    pub fn new<'a>(
        context: &Context<'_, 'a>,
        catalog: &Catalog,
        request: &AdmissionRequest<'a>,
    ) -> Option<Self> {
        let model = context.model;
        let member = request.member;
        let written = model.object(member);
        let namespace = model.namespace(member);
        if context.has_unknown_values(written, &written.root) {
            return None;
        }
        let is_new_pod = request.is_for_pod_itself() && !request.is_update;
        let (mut object, are_exact) = if is_new_pod {
            (context.pod(member)?, true)
        } else {
            as_stored(model, catalog, written)
        };
        let is_namespaced = request.is_for_pods || model.scope(member) != Some(Scope::Cluster);
        complete_metadata(model, request, &mut object);

        let kind = if request.is_for_pods {
            kind::POD.kind
        } else {
            &written.kind
        };
        let mut values = vec![
            ("object", untyped_value(&object)),
            (
                "request.operation",
                if request.is_update {
                    "UPDATE"
                } else {
                    "CREATE"
                }
                .into(),
            ),
            ("request.kind", with_group_version(request, "kind", kind)),
            (
                "request.requestKind",
                with_group_version(request, "kind", kind),
            ),
            (
                "request.resource",
                with_group_version(request, "resource", request.resource),
            ),
            (
                "request.requestResource",
                with_group_version(request, "resource", request.resource),
            ),
        ];
        if !request.is_for_pods {
            values.push(("request.name", written.name.as_str().into()));
        }
        if let Some(old) = request.old {
            let mut old = as_stored(model, catalog, old).0;
            complete_metadata(model, request, &mut old);
            values.push(("oldObject", untyped_value(&old)));
        } else if !request.is_update {
            values.push(("oldObject", Value::Null));
        }
        if !is_namespaced {
            values.push(("namespaceObject", Value::Null));
        } else if !namespace.is_empty() {
            values.extend(
                ["request.namespace", "request.__namespace__"].map(|name| (name, namespace.into())),
            );
            if let Some(manifest) = model.manifest_at(Key::of_namespace(namespace), member) {
                values.push((
                    "namespaceObject",
                    untyped_value(&as_stored(model, catalog, manifest).0),
                ));
            }
        }
        let is_constrained = is_new_pod && model.set.target.platform == Platform::OpenShift;
        let lacks_namespace = is_namespaced && namespace.is_empty();
        Some(Self {
            values,
            object,
            is_constrained,
            are_exact,
            lacks_namespace,
        })
    }

    pub fn activation(&self, params: Value) -> Activation {
        let mut activation = Activation::default();
        for (name, value) in &self.values {
            activation.bind(*name, Ok(value.clone()));
        }
        activation.bind("params", Ok(params));
        activation
    }

    /// Whether the object has a value under this key, at any depth.
    pub fn has_key(&self, key: &str) -> bool {
        let mut is_found = false;
        self.object
            .walk(&mut |node| is_found |= node.get(key).is_some());
        is_found
    }
}
