//! The amounts that quantities stand for, and the names of resources.

use super::field::Field;
use super::format::{Format, QUALIFIED_NAME};
use crate::base::wording;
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

/// A quantity as it is written. The server takes one with no digit for zero.
struct Parts<'a> {
    whole: &'a str,
    fraction: Option<&'a str>,
    /// The powers of two and of ten that its suffix stands for.
    twos: usize,
    tens: i64,
}

impl<'a> Parts<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let digits = |text: &'a str| text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let (whole, rest) = digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map(digits).unzip();
        let suffix = suffix.unwrap_or(rest);
        let rank = |units: &[u8], unit| units.iter().position(|known| known == unit);
        let (twos, tens) = match suffix.as_bytes() {
            [] => (0, 0),
            [unit @ (b'n' | b'u' | b'm')] => (0, -3 * (rank(b"mun", unit)? as i64 + 1)),
            [unit] => (0, 3 * (rank(b"kMGTPE", unit)? as i64 + 1)),
            [unit, b'i'] => (10 * (rank(b"KMGTPE", unit)? + 1), 0),
            _ => (0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
        };
        Some(Self { whole, fraction, twos, tens })
    }
}

pub fn is_quantity(text: &str) -> bool {
    !text.is_empty() && Parts::of(text).is_some()
}

/// `None` for what is no quantity or has no number, or is too large to compare.
pub fn thousandths(text: &str) -> Option<i128> {
    let Parts { whole, fraction, twos, tens } = Parts::of(text)?;
    let fraction = fraction.or((!whole.is_empty()).then_some(""))?;
    let tens = i32::from(i16::try_from(tens).ok()?);
    let push_digit = |sum: i128, digit: u8| sum.checked_mul(10)?.checked_add((digit - b'0').into());
    let digits = whole.bytes().chain(fraction.bytes()).try_fold(0, push_digit)?;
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
            .did_you_mean(wording::nearest(name, standard.iter().copied()));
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
