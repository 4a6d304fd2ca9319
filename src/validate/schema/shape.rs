//! What defaulting and merging need to know of a schema: the type of each value, and what
//! identifies a list's items.

use super::bundle;
use super::document::{Dialect, Schema};
use crate::kube::keys::{LIST_TYPE, MAP_KEYS, MAP_TYPE};
use crate::kube::manifest::Object;
use crate::kube::target::Version;
use crate::yaml::{self, Node};

#[derive(Clone, Copy)]
pub struct SchemaShape<'a>(pub(super) Schema<'a>);

impl SchemaShape<'static> {
    /// None for a custom kind, and for a version that the release does not have.
    pub fn of_built_in(object: &Object, version: Version) -> Option<Self> {
        if object.built_in_versions.is_empty() {
            return None;
        }
        bundle::kind(version, &object.api_version, &object.kind).map(Self)
    }
}

impl<'a> SchemaShape<'a> {
    /// The shape of a field, or of a value in a map.
    pub fn field(self, name: &str) -> Self {
        Self(
            self.0
                .property(name)
                .or_else(|| self.0.values())
                .unwrap_or_else(|| self.0.within(&yaml::ABSENT)),
        )
    }

    pub fn item(self) -> Self {
        Self(self.0.items())
    }

    pub fn is_built_in(self) -> bool {
        self.0.dialect() == Dialect::Go
    }

    pub fn is_declared(self) -> bool {
        !self.0.node.is_null()
    }

    /// Whether this is a mapping whose keys are the user's, as those of `labels` are.
    pub fn is_map(self) -> bool {
        self.0.values().is_some()
    }

    pub fn format(self) -> &'a str {
        self.0.node["format"].text()
    }

    /// Whether Go can read the value into this field, going by its type alone.
    pub fn takes_type_of(self, value: &Node) -> bool {
        // These are written in more than one way.
        if value.is_null() || matches!(self.format(), "int-or-string" | "quantity" | "byte") {
            return true;
        }
        match self.0.node["type"].text() {
            "string" => value.as_str().is_some(),
            "integer" => value.as_int().is_some(),
            "boolean" => value.as_bool().is_some(),
            "array" => value.is_sequence(),
            "object" => value.is_mapping(),
            _ => true,
        }
    }

    /// The name of the Go struct that holds the value, such as `Container`.
    pub fn go_struct(self) -> Option<&'a str> {
        let is_struct = self.is_built_in() && self.0.node["properties"].is_mapping();
        if !is_struct {
            return None;
        }
        self.0.definition.name.split('~').next()?.rsplit('.').next()
    }

    /// Whether server-side apply replaces this mapping whole.
    pub fn is_atomic(self) -> bool {
        match self.go_struct() {
            Some(name) => ATOMIC_STRUCTS.contains(&name),
            None => self.0.node[MAP_TYPE].text() == "atomic",
        }
    }

    pub fn is_set(self) -> bool {
        self.0.node[LIST_TYPE].text() == "set"
    }

    /// Whether the items of this list are told apart by some of their fields, and not by their
    /// position.
    pub fn has_keys(self) -> bool {
        !self.keys().is_empty()
    }

    /// What identifies an item of such a list.
    pub fn key_of(self, item: &Node) -> String {
        self.keys()
            .into_iter()
            .map(|key| self.key_value(item, key))
            .collect::<serde_json::Value>()
            .to_string()
    }

    /// The value of one of an item's key fields, after defaulting.
    fn key_value(self, item: &Node, key: &str) -> serde_json::Value {
        match item
            .get(key)
            .or(self.item().field(key).0.node.get("default"))
        {
            None if self.is_built_in() && key == "protocol" => "TCP".into(),
            value => value.map(Node::to_json).unwrap_or_default(),
        }
    }

    /// The fields that identify an item of this list. The bundled schemas have no list types, so those of built-in kinds are from the server's
    /// OpenAPI document.
    pub fn keys(self) -> Vec<&'a str> {
        if !self.is_built_in() {
            return self.0.node[MAP_KEYS]
                .items()
                .iter()
                .map(Node::text)
                .collect();
        }
        match self.item().go_struct().unwrap_or_default() {
            "Container"
            | "EnvVar"
            | "Volume"
            | "LocalObjectReference"
            | "PodResourceClaim"
            | "PodSchedulingGate"
            | "MutatingWebhook"
            | "ValidatingWebhook"
            | "CSINodeDriver" => vec!["name"],
            "ContainerPort" => vec!["containerPort", "protocol"],
            "ServicePort" => vec!["port", "protocol"],
            "VolumeMount" => vec!["mountPath"],
            "VolumeDevice" => vec!["devicePath"],
            "HostAlias" => vec!["ip"],
            "TopologySpreadConstraint" => vec!["topologyKey", "whenUnsatisfiable"],
            _ => Vec::new(),
        }
    }
}

/// The Go structs with `x-kubernetes-map-type: atomic` that lie within an immutable field.
const ATOMIC_STRUCTS: [&str; 9] = [
    "ConfigMapKeySelector",
    "LabelSelector",
    "NodeSelector",
    "ObjectFieldSelector",
    "ResourceFieldSelector",
    "RoleRef",
    "SecretKeySelector",
    "SecretReference",
    "TypedLocalObjectReference",
];
