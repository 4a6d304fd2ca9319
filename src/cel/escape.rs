//! How the name of a schema's property is escaped in an expression.
//!
//! Follows `Escape` and `Unescape` in k8s.io/apiserver's `pkg/cel/escaping.go`.

use std::borrow::Cow;

const ESCAPES: [(&str, &str); 4] = [
    ("__dash__", "-"),
    ("__dot__", "."),
    ("__slash__", "/"),
    ("__underscores__", "__"),
];

/// The name by which a rule selects a property. The keys of a map are not escaped.
pub fn field_name(property: &str) -> String {
    let escapes = ESCAPES
        .iter()
        .rev()
        .filter(|(_, text)| property.contains(text));
    escapes.fold(property.to_owned(), |name, (escape, text)| {
        name.replace(text, escape)
    })
}

/// The keyword in a field such as `__if__`.
pub fn escaped_keyword(field: &str) -> Option<&str> {
    field.strip_prefix("__")?.strip_suffix("__")
}

/// The property that a rule means by `field`: `max__dash__age` is `max-age`, and `__if__` is `if`.
pub fn property_name(field: &str) -> Cow<'_, str> {
    if !field.contains("__") {
        return field.into();
    }
    let name = ESCAPES
        .iter()
        .fold(field.to_owned(), |name, (escape, text)| {
            name.replace(escape, text)
        });
    match escaped_keyword(field) {
        Some(keyword) if name == field => keyword.into(),
        _ => name.into(),
    }
}
