//! The amounts that quantities stand for, and the names of resources.

use super::field::Field;
use super::format::{Format, QUALIFIED_NAME, is_digits};
use crate::words;
use crate::yaml::Value;

/// One whole unit, in the thousandths that amounts are counted in.
pub const UNIT: i128 = 1000;

const COMPUTE: &[&str] = &["cpu", "memory", "ephemeral-storage"];

impl Field<'_> {
    /// A quantity in thousandths, rounded away from zero as the server does. A null is zero.
    pub fn amount(self) -> Option<i128> {
        match self.node().map(|node| &node.value) {
            Some(Value::Int(number)) => Some(i128::from(*number) * UNIT),
            Some(Value::Float(number)) => thousandths(&format!("{number:e}")),
            Some(Value::String(text)) => thousandths(text.trim()),
            _ => self.is_absent().then_some(0),
        }
    }

    pub fn amount_not_negative(self) -> Self {
        self.fail_if(self.amount().is_some_and(|amount| amount < 0), "must not be negative");
        self
    }

    pub fn amount_positive(self) -> Self {
        self.fail_if(self.is_set() && self.amount().is_some_and(|amount| amount <= 0), "must be above zero");
        self
    }

    pub fn amount_whole(self) -> Self {
        self.fail_if(self.amount().is_some_and(|amount| amount % UNIT != 0), "must be a whole number");
        self
    }
}

/// `None` for what is no quantity, or is too large to compare.
pub fn thousandths(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let end = unsigned.find(|next: char| !next.is_ascii_digit() && next != '.').unwrap_or(unsigned.len());
    let (number, suffix) = unsigned.split_at(end);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if number.is_empty() || !(fraction.is_empty() || is_digits(fraction)) {
        return None;
    }
    let push_digit = |sum: i128, digit: u8| sum.checked_mul(10)?.checked_add((digit - b'0').into());
    let digits = whole.bytes().chain(fraction.bytes()).try_fold(0, push_digit)?;
    let position = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix).map(|at| at as i32);
    let (twos, tens) = if let Some(at) = position(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        (10 * (at + 1), 0)
    } else if let Some(at) = position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
        (0, 3 * (at - 3))
    } else {
        (0, suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?.into())
    };
    let scaled = digits.checked_mul(1 << twos)?;
    let tens = tens + 3 - fraction.len() as i32;
    let power = 10_i128.checked_pow(tens.unsigned_abs())?;
    let size = if tens >= 0 { scaled.checked_mul(power)? } else { scaled / power + i128::from(scaled % power != 0) };
    Some(if text.starts_with('-') { -size } else { size })
}

pub fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

/// A device or the like, which is counted in whole units.
pub fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/") && !name.starts_with("requests.")
}

pub fn can_overcommit(name: &str) -> bool {
    !is_huge_pages(name) && (!name.contains('/') || name.contains("kubernetes.io/"))
}

/// Without a domain, a resource must be one of `standard` or start with one of `prefixes`.
pub fn resource_name(name: &str, entry: Field, standard: &[&str], prefixes: &[&str]) {
    if standard.contains(&name) {
        return;
    }
    entry.key_matches(name, &QUALIFIED_NAME);
    if !name.contains('/') && !prefixes.iter().any(|prefix| name.starts_with(prefix)) {
        entry
            .fail_key("is not a known resource")
            .help(format_args!("use {}, or a name with a domain such as example.com/gpu", standard.join(", ")))
            .did_you_mean(words::nearest(name, standard.iter().copied()));
    }
}

pub fn container_resource_name(name: &str, entry: Field) {
    resource_name(name, entry, COMPUTE, &["hugepages-"]);
    if name.starts_with("requests.") && name.contains('/') && !name.contains("kubernetes.io/") {
        entry.fail_key("cannot start with `requests.`");
    }
}

pub const CONTAINER_RESOURCE: Format = Format::new(
    "a resource of a container",
    |name| COMPUTE.contains(&name) || (QUALIFIED_NAME.accepts(name) && (name.contains('/') || is_huge_pages(name))),
    "use cpu, memory, ephemeral-storage, or a name with a domain",
);
