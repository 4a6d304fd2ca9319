//! Optional values, as `?.` and `optional.of` make them.

use std::sync::Arc;

use kube_cel::cel::Value;
use kube_cel::cel::objects::OptionalValue;

pub fn optional(value: Option<Value>) -> Value {
    Value::Opaque(Arc::new(
        value.map_or_else(OptionalValue::none, OptionalValue::of),
    ))
}

/// The content of an optional, or `None` for any other value.
#[expect(
    clippy::option_option,
    reason = "the inner option is CEL's own optional, and the outer one a failed cast"
)]
pub fn as_optional(value: &Value) -> Option<Option<&Value>> {
    let Value::Opaque(opaque) = value else {
        return None;
    };
    opaque
        .downcast_ref::<OptionalValue>()
        .map(OptionalValue::value)
}
