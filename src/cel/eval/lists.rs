//! Equality and `+` on lists, which depend on a list's `x-kubernetes-list-type`.
//!
//! Follows k8s.io/apiserver's `pkg/cel/common/valuesunstructured.go`.

use std::sync::Arc;

use chrono::Duration;
use kube_cel::cel::Value;
use rustc_hash::FxHashMap;

use super::optional::as_optional;
use super::{EvalError, EvalResult, StepBudget, arithmetic_failure, unsupported};

pub type SharedList = Arc<Vec<Value>>;

/// The lists of type `set` or `map`. A `Value` has no room for that mark, so they are recognised by
/// their address. Each list is kept alive here, so that its address cannot be reused.
#[derive(Default)]
pub struct Unordered(FxHashMap<*const Vec<Value>, SharedList>);

impl Unordered {
    pub fn insert(&mut self, list: &SharedList) {
        self.0.insert(Arc::as_ptr(list), Arc::clone(list));
    }
}

/// The unordered lists of one evaluation: those in its variables, and the unions that it has built
/// from them.
pub struct Lists<'a> {
    declared: &'a Unordered,
    unions: Unordered,
}

impl<'a> Lists<'a> {
    pub fn new(declared: &'a Unordered) -> Self {
        Self {
            declared,
            unions: Unordered::default(),
        }
    }

    pub fn is_unordered(&self, list: &SharedList) -> bool {
        [self.declared, &self.unions]
            .iter()
            .any(|known| known.0.contains_key(&Arc::as_ptr(list)))
    }

    /// Order is ignored if the list on the left is unordered. The one on the right has no say.
    pub fn equal(
        &self,
        left: &Value,
        right: &Value,
        budget: &mut StepBudget,
    ) -> Result<bool, EvalError> {
        match (left, right) {
            (Value::List(ours), Value::List(theirs)) if ours.len() == theirs.len() => {
                let is_unordered = self.is_unordered(ours);
                all(ours.iter().zip(theirs.iter()), |(our, their)| {
                    Ok(self.equal(our, their, budget)?
                        || (is_unordered && self.contains(ours, their, budget)?))
                })
            }
            (Value::Map(ours), Value::Map(theirs)) if ours.map.len() == theirs.map.len() => {
                all(ours.map.iter(), |(key, our)| {
                    theirs
                        .get(key)
                        .map_or(Ok(false), |their| self.equal(our, their, budget))
                })
            }
            _ => match (as_optional(left), as_optional(right)) {
                (Some(Some(ours)), Some(Some(theirs))) => self.equal(ours, theirs, budget),
                _ => Ok(left == right),
            },
        }
    }

    pub fn contains(
        &self,
        items: &[Value],
        wanted: &Value,
        budget: &mut StepBudget,
    ) -> Result<bool, EvalError> {
        let is_absent = all(items, |item| {
            budget.read(item)?;
            Ok(!self.equal(wanted, item, budget)?)
        });
        Ok(!is_absent?)
    }

    pub fn union(
        &mut self,
        set: &SharedList,
        more: &[Value],
        budget: &mut StepBudget,
    ) -> EvalResult {
        let mut items = set.to_vec();
        for item in more {
            if !matches!(item, Value::String(_) | Value::Int(_)) {
                return Err(unsupported("a merge of lists by their keys"));
            }
            if !self.contains(&items, item, budget)? {
                items.push(item.clone());
            }
        }
        let items = Arc::new(items);
        self.unions.insert(&items);
        Ok(Value::List(items))
    }
}

fn all<T>(
    items: impl IntoIterator<Item = T>,
    test: impl FnMut(T) -> Result<bool, EvalError>,
) -> Result<bool, EvalError> {
    items
        .into_iter()
        .map(test)
        .find(|result| *result != Ok(true))
        .unwrap_or(Ok(true))
}

pub fn sum(items: &[Value]) -> EvalResult {
    let Some((first, rest)) = items.split_first() else {
        return Ok(Value::Int(0));
    };
    rest.iter()
        .try_fold(first.clone(), |sum, item| sum + item.clone())
        .map_err(|error| arithmetic_failure(&error))
}

/// The sum of an empty list is a zero of the items' type. That type is not known here, so take it
/// from the other operand.
pub fn retype_zero(operand: Value, other: &Value) -> Value {
    match (operand, other) {
        (Value::Int(0), Value::Duration(_) | Value::Timestamp(_)) => {
            Value::Duration(Duration::zero())
        }
        (Value::Int(0), Value::Float(_)) => Value::Float(0.0),
        (operand, _) => operand,
    }
}
