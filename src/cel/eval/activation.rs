//! The values of an expression's variables. CEL calls that an activation.

use std::borrow::Cow;
use std::collections::HashMap;

use kube_cel::cel::Value;
use rustc_hash::FxHashMap;

use super::EvalResult;
use super::lists::{SharedList, Unordered};
use crate::yaml::{self, Node};

#[derive(Default)]
pub struct Activation {
    variables: FxHashMap<Cow<'static, str>, EvalResult>,
    pub(super) unordered: Unordered,
}

impl Activation {
    /// Sets a variable. Its name may have a dot in it, as `variables.replicas` has.
    ///
    /// An error only reaches the expressions that read the variable. So an admission policy's
    /// `variables` can be evaluated and bound one after another, with the same outcome as the
    /// server's lazy evaluation.
    pub fn bind(&mut self, name: impl Into<Cow<'static, str>>, value: EvalResult) {
        self.variables.insert(name.into(), value);
    }

    /// Marks a list within a variable as `x-kubernetes-list-type: set` or `map`, which changes `==`
    /// and `+` on it.
    pub fn mark_unordered(&mut self, list: &SharedList) {
        self.unordered.insert(list);
    }

    pub(super) fn get(&self, name: &str) -> Option<&EvalResult> {
        self.variables.get(name)
    }
}

/// Converts a value without the help of a schema, as admission does with `object` and `params`.
pub fn untyped_value(node: &Node) -> Value {
    match &node.value {
        yaml::Value::Null => Value::Null,
        yaml::Value::Bool(flag) => Value::Bool(*flag),
        yaml::Value::Int(number) => Value::Int(*number),
        yaml::Value::Float(number) => Value::Float(*number),
        yaml::Value::String(text) => text.as_str().into(),
        yaml::Value::Sequence(items) => items.iter().map(untyped_value).collect::<Vec<_>>().into(),
        yaml::Value::Mapping(entries) => {
            let members = entries
                .iter()
                .map(|entry| (entry.key.to_string(), untyped_value(&entry.value)));
            members.collect::<HashMap<_, _>>().into()
        }
    }
}
