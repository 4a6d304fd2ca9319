//! Quantities such as `500m` and `2Gi`.
//!
//! Follows `ParseQuantity` in k8s.io/apimachinery's `pkg/api/resource/quantity.go`.

use crate::yaml::{Node, Value};

/// Amounts are counted in thousandths, so this is the quantity `1`.
pub const UNIT: i128 = 1000;

/// The parts of a quantity's text. The server reads a quantity with no digits as zero.
struct QuantityParts<'a> {
    whole: &'a str,
    fraction: Option<&'a str>,
    /// The powers of two and of ten that its suffix stands for.
    twos: usize,
    tens: i64,
}

impl<'a> QuantityParts<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let (whole, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map(split_digits).unzip();
        let suffix = suffix.unwrap_or(rest);
        let (twos, tens) = match suffix.as_bytes() {
            [] => (0, 0),
            [unit @ (b'n' | b'u' | b'm')] => (0, -3 * (rank(b"mun", *unit)? as i64 + 1)),
            [unit] => (0, 3 * (rank(b"kMGTPE", *unit)? as i64 + 1)),
            [unit, b'i'] => (10 * (rank(b"KMGTPE", *unit)? + 1), 0),
            _ => (0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
        };
        Some(Self {
            whole,
            fraction,
            twos,
            tens,
        })
    }
}

/// The digits that the text starts with, and the rest.
fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The index of a suffix's letter among `units`, which are listed by growing power.
fn rank(units: &[u8], unit: u8) -> Option<usize> {
    units.iter().position(|known| *known == unit)
}

pub fn is_quantity(text: &str) -> bool {
    !text.is_empty() && QuantityParts::of(text).is_some()
}

/// The amount in thousandths. `None` if the text is not a quantity, has no digits, or is too large
/// to compare.
pub fn thousandths(text: &str) -> Option<i128> {
    let QuantityParts {
        whole,
        fraction,
        twos,
        tens,
    } = QuantityParts::of(text)?;
    if whole.is_empty() && fraction.is_none() {
        return None;
    }
    let fraction = fraction.unwrap_or_default();
    let tens = i32::from(i16::try_from(tens).ok()?);
    let mut digits = 0_i128;
    for digit in whole.bytes().chain(fraction.bytes()) {
        digits = digits.checked_mul(10)?.checked_add((digit - b'0').into())?;
    }
    let scaled = digits.checked_mul(1 << twos)?;
    let tens = tens + 3 - fraction.len() as i32;
    let power = 10_i128.checked_pow(tens.unsigned_abs())?;
    let size = if tens >= 0 {
        scaled.checked_mul(power)?
    } else {
        scaled / power + i128::from(scaled % power != 0)
    };
    Some(if text.starts_with('-') { -size } else { size })
}

/// The amount in thousandths of a value in a manifest, which may be a bare number.
pub fn of(value: &Node) -> Option<i128> {
    match &value.value {
        Value::Int(number) => Some(i128::from(*number) * UNIT),
        Value::Float(number) => thousandths(&number.to_string()),
        _ => thousandths(value.as_str()?),
    }
}

/// An amount in thousandths as a quantity, with the largest suffix that keeps it whole.
pub fn text(amount: i128) -> String {
    let binary = ["Ti", "Gi", "Mi", "Ki"]
        .into_iter()
        .zip([40, 30, 20, 10].map(|twos| UNIT << twos));
    let decimal = ["T", "G", "M"]
        .into_iter()
        .zip([12, 9, 6].map(|tens| UNIT * 10_i128.pow(tens)));
    let mut units = decimal.chain(binary).chain([("", UNIT)]);
    match units.find(|(suffix, size)| amount % size == 0 && (amount != 0 || suffix.is_empty())) {
        Some((suffix, size)) => format!("{}{suffix}", amount / size),
        None => format!("{amount}m"),
    }
}
