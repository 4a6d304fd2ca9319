//! A lower bound of the cost that the API server estimates for a call.
//!
//! For the functions that Kubernetes adds to CEL, follows `EstimateCallCost` in k8s.io/apiserver's
//! `pkg/cel/library/cost.go`.

use kube_cel::cel::common::ast::{CallExpr, operators as op};

use super::Typed;
use crate::cel::Type;
use crate::kube::target::Version;

/// The size that the server assumes for the result of `string()`, since it has no estimate of it.
pub const UNBOUNDED: u64 = u64::MAX;
/// Before this release, the server counts nothing for parsing a quantity, an address or the like.
const PARSING_COSTS_SINCE: Version = Version { minor: 30 };

/// The cost of reading through a string of this size.
pub fn of_scan(size: u64) -> u64 {
    size / 10
}

/// Includes the cost of the arguments. For a method, the first argument is its receiver.
pub fn of_call<D>(
    call: &CallExpr,
    arguments: &[Typed<D>],
    result: &Typed<D>,
    version: Version,
) -> u64 {
    let own = match (call.func_name.as_str(), arguments) {
        (op::CONDITIONAL, [condition, yes, no]) => {
            return condition
                .min_cost
                .saturating_add(yes.min_cost.max(no.min_cost));
        }
        // Only the method form counts: most releases count nothing for `matches(text, pattern)`.
        ("matches" | "find" | "findAll", [text, pattern, ..]) if call.target.is_some() => {
            scan(text).saturating_mul(pattern.max_size.div_ceil(4))
        }
        ("contains", [text, part]) => scan(text).saturating_mul(part.max_size.div_ceil(10)),
        ("startsWith" | "endsWith", [_, part]) => scan(part),
        (
            "lowerAscii" | "upperAscii" | "trim" | "substring" | "split" | "replace" | "url",
            [text, ..],
        ) => scan(text),
        (
            "cidr" | "ip" | "isCIDR" | "isIP" | "isQuantity" | "isSemver" | "quantity" | "semver",
            [text, ..],
        )
        | ("isCanonical" | "validate", [_, text])
            if version >= PARSING_COSTS_SINCE =>
        {
            scan(text)
        }
        (op::ADD, _) => scan(result),
        (op::IN, [_, list]) if list.cel_type == Type::List => list.max_size,
        (op::EQUALS | op::NOT_EQUALS, [left, right]) if left.cel_type == Type::String => {
            scan(left).min(scan(right))
        }
        (op::NOT_STRICTLY_FALSE, _) => 1,
        _ => 0,
    };
    total(arguments).saturating_add(own)
}

/// The cost of reading through a value at its largest.
fn scan<D>(value: &Typed<D>) -> u64 {
    of_scan(value.max_size)
}

pub fn total<D>(parts: &[Typed<D>]) -> u64 {
    parts
        .iter()
        .fold(0, |sum, part| sum.saturating_add(part.min_cost))
}
