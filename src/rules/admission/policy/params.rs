//! The parameters that a binding gives its policy.
//!
//! Follows `CollectParams` in k8s.io/apiserver's
//! `pkg/admission/plugin/policy/generic/policy_dispatcher.go`.

use kube_cel::cel::Value;
use rustc_hash::FxHashMap;

use super::variables::as_stored;
use crate::base::source::Span;
use crate::cel::eval::untyped_value;
use crate::kube::cluster::{Scope, kubernetes};
use crate::kube::kind::GroupKind;
use crate::kube::manifest::{Object, is_secret_kind, split_api_version};
use crate::kube::needs::{Key, selects};
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::rules::admission::context::{Context, Present};
use crate::validate::schema::Catalog;
use crate::yaml::Node;

pub struct Params<'a> {
    kind: GroupKind<'a>,
    /// The binding's `paramRef`.
    reference: &'a Node,
    /// The objects that `reference` picks, by namespace. One with a placeholder in it has no value.
    picked: FxHashMap<&'a str, Vec<(Present<'a>, Option<Value>)>>,
    /// Whether the cluster may have unlisted parameters: a snapshot holds a binding, and no object
    /// of a custom kind.
    may_be_unlisted: bool,
}

pub enum ParamsLookup<'a> {
    /// The policy runs once for each value.
    Found(Vec<Value>),
    Missing {
        is_certain: bool,
        late: Option<Present<'a>>,
    },
    Unknown,
}

/// Whether a `paramRef` picks the object, by its name or by its labels.
fn picks(reference: &Node, object: &Object) -> bool {
    match reference["name"].as_str() {
        Some(name) => object.name == name,
        None => reference
            .get("selector")
            .is_some_and(|selector| selects(selector, |key| object.labels()[key].as_str())),
    }
}

impl<'a> Params<'a> {
    pub fn new(
        context: &Context<'_, 'a>,
        catalog: &Catalog,
        policy: &'a Node,
        binding: Present<'a>,
    ) -> Self {
        let wanted = &policy["paramKind"];
        let reference = &binding.object.spec()["paramRef"];
        let kind = GroupKind::new(
            split_api_version(wanted["apiVersion"].text()).0,
            wanted["kind"].text(),
        );
        let mut picked = FxHashMap::<_, Vec<_>>::default();
        for present in Present::all(context.model, kind)
            .into_iter()
            .filter(|it| picks(reference, it.object))
        {
            let value = if context.has_unknown_values(present.object, &present.object.root) {
                None
            } else {
                Some(untyped_value(
                    &as_stored(context.model, catalog, present.object).0,
                ))
            };
            picked
                .entry(present.namespace)
                .or_default()
                .push((present, value));
        }
        let may_be_unlisted =
            binding.member.is_none() && kubernetes::versions(kind.group, kind.kind).is_empty();
        Self {
            kind,
            reference,
            picked,
            may_be_unlisted,
        }
    }

    /// Whether each request gets the parameters in its own namespace.
    pub fn follow_namespace(&self, model: &Model<'a>) -> bool {
        self.reference.get("namespace").is_none()
            && model.kinds.scope(self.kind.group, self.kind.kind) == Some(Scope::Namespaced)
    }

    pub fn span(&self) -> Span {
        self.reference.get("name").unwrap_or(self.reference).span
    }

    pub fn are_secret(&self) -> bool {
        is_secret_kind(self.kind.kind)
    }

    pub fn lookup(&self, model: &Model<'a>, member: MemberId) -> ParamsLookup<'a> {
        if self.kind.kind.is_empty() || self.reference.is_null() {
            return ParamsLookup::Found(vec![Value::Null]);
        }
        let namespace = match model.kinds.scope(self.kind.group, self.kind.kind) {
            Some(Scope::Cluster) => "",
            Some(Scope::Namespaced) => self.reference["namespace"]
                .as_str()
                .unwrap_or(model.namespace(member)),
            None => return ParamsLookup::Unknown,
        };
        let picked = self.picked.get(namespace).map_or(&[][..], Vec::as_slice);
        let in_time = picked
            .iter()
            .filter(|(present, _)| present.precedes(model, member));
        let Some(values) = in_time
            .map(|(_, value)| value.clone())
            .collect::<Option<Vec<Value>>>()
        else {
            return ParamsLookup::Unknown;
        };
        if !values.is_empty() || self.reference["parameterNotFoundAction"].text() == "Allow" {
            return ParamsLookup::Found(values);
        }
        let key = Key::new(self.kind, namespace, self.reference["name"].text());
        match picked.first() {
            _ if model.cluster_has(key) => ParamsLookup::Unknown,
            // An applier that tries again gets through once they are there.
            Some((late, _)) => ParamsLookup::Missing {
                is_certain: !model.plan.behaviour.retries,
                late: Some(*late),
            },
            None if self.may_be_unlisted => ParamsLookup::Unknown,
            None if model.may_be_provided(key) || self.picked.contains_key("") => {
                ParamsLookup::Unknown
            }
            None => ParamsLookup::Missing {
                is_certain: model.creates_namespace(namespace) && !model.plan.behaviour.retries,
                late: None,
            },
        }
    }
}
