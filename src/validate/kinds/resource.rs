//! The names of compute resources, and checks on their amounts.
//!
//! Follows Kubernetes' `pkg/apis/core/validation/validation.go`.

use super::field::FieldCursor;
use crate::base::wording;
use crate::kube::formats::quantity::{UNIT, thousandths};
use crate::kube::formats::{QUALIFIED_NAME, StringFormat};
use crate::yaml::Value;

const COMPUTE: &[&str] = &["cpu", "memory", "ephemeral-storage"];

impl FieldCursor<'_> {
    /// A quantity in thousandths, rounded away from zero as the server does. A null is zero.
    pub fn amount(self) -> Option<i128> {
        match self.node().map(|node| &node.value) {
            Some(Value::Int(number)) => Some(i128::from(*number) * UNIT),
            Some(Value::Float(number)) => thousandths(&format!("{number:e}")),
            Some(Value::String(text)) => thousandths(text.trim()),
            _ if self.is_absent() => Some(0),
            _ => None,
        }
    }

    pub fn amount_not_negative(self) -> Self {
        self.fail_if(
            self.amount().is_some_and(|amount| amount < 0),
            "must not be negative",
        );
        self
    }

    pub fn amount_positive(self) -> Self {
        self.fail_if(
            self.is_set() && self.amount().is_some_and(|amount| amount <= 0),
            "must be above zero",
        );
        self
    }

    pub fn amount_whole(self) -> Self {
        self.fail_if(
            self.amount().is_some_and(|amount| amount % UNIT != 0),
            "must be a whole number",
        );
        self
    }
}

pub fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

/// Whether `name` is an extended resource, such as `example.com/gpu`. Those are counted in whole
/// units.
pub fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/") && !name.starts_with("requests.")
}

pub fn can_overcommit(name: &str) -> bool {
    !is_huge_pages(name) && (!name.contains('/') || name.contains("kubernetes.io/"))
}

/// Without a domain, a resource must be one of `standard` or start with one of `prefixes`.
/// Follows `validateResourceName`.
pub fn resource_name(name: &str, entry: FieldCursor, standard: &[&str], prefixes: &[&str]) {
    if standard.contains(&name) {
        return;
    }
    entry.key_matches(name, &QUALIFIED_NAME);
    if !name.contains('/') && !prefixes.iter().any(|prefix| name.starts_with(prefix)) {
        entry
            .fail_key("is not a known resource")
            .help(format_args!(
                "use {}, or a name with a domain such as example.com/gpu",
                standard.join(", ")
            ))
            .did_you_mean(wording::nearest(name, standard.iter().copied()));
    }
}

/// Follows `validateContainerResourceName`.
pub fn container_resource_name(name: &str, entry: FieldCursor) {
    resource_name(name, entry, COMPUTE, &["hugepages-"]);
    if name.starts_with("requests.") && name.contains('/') && !name.contains("kubernetes.io/") {
        entry.fail_key("cannot start with `requests.`");
    }
}

pub const CONTAINER_RESOURCE: StringFormat = StringFormat::new(
    "a resource of a container",
    |name| {
        COMPUTE.contains(&name)
            || (QUALIFIED_NAME.accepts(name) && (name.contains('/') || is_huge_pages(name)))
    },
    "use cpu, memory, ephemeral-storage, or a name with a domain",
);
