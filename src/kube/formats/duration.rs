//! Durations. Kubernetes has two grammars for them, and the second extends the first.
//!
//! CEL's `duration()` and a CronJob's `@every` take Go's grammar. `format: duration` in a CRD tries
//! Go's grammar first, and then accepts looser text such as `3 days`.

use crate::base::pattern::pattern;
use std::sync::LazyLock;

use chrono::Duration;
use regex::Regex;

const MICROSECOND: u64 = 1000;
const MILLISECOND: u64 = 1000 * MICROSECOND;
const SECOND: u64 = 1000 * MILLISECOND;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;

/// Reads text such as `1h30m` or `-1.5s`, as Go's `time.ParseDuration` does.
pub fn parse_go(text: &str) -> Option<Duration> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(Duration::zero());
    }
    let mut total = 0_i128;
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_part_of_number(c))?);
        let (unit, after) = after.split_at(after.find(is_part_of_number).unwrap_or(after.len()));
        total += i128::from(nanoseconds(number, unit)?);
        rest = after;
        if rest.is_empty() {
            return i64::try_from(if text.starts_with('-') { -total } else { total })
                .ok()
                .map(Duration::nanoseconds);
        }
    }
}

fn is_part_of_number(c: char) -> bool {
    c.is_ascii_digit() || c == '.'
}

/// The digits on one side of a decimal point, which may be left out.
fn digits_or_zero(digits: &str) -> Option<u64> {
    if digits.is_empty() {
        Some(0)
    } else {
        digits.parse().ok()
    }
}

/// The length of one term of a Go duration, such as `1.5` and `h`.
fn nanoseconds(number: &str, unit: &str) -> Option<u64> {
    let unit = go_unit(unit)?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') || (whole.is_empty() && fraction.is_empty()) {
        return None;
    }
    let fraction = &fraction[..fraction.len().min(18)];
    // Go scales the fraction in floating point, and drops what is left of a nanosecond.
    let part =
        digits_or_zero(fraction)? as f64 * (unit as f64 / 10_u64.pow(fraction.len() as u32) as f64);
    #[expect(clippy::cast_sign_loss, reason = "every factor of `part` is unsigned")]
    let part = part as u64;
    digits_or_zero(whole)?.checked_mul(unit)?.checked_add(part)
}

/// Follows `ParseDuration` in k8s.io/kube-openapi's `pkg/validation/strfmt/duration.go`.
///
/// What is not a Go duration is searched for whole numbers with a unit, and the rest is ignored. So
/// `-1.5d` is five days, and `P1D` is one.
pub fn parse_openapi(text: &str) -> Option<Duration> {
    static TERM: LazyLock<Regex> = LazyLock::new(|| pattern(r"([0-9]+)[\t\n\f\r ]*([A-Za-zµ]+)"));
    if let Some(duration) = parse_go(text) {
        return Some(duration);
    }
    let mut total: Option<i64> = None;
    for (_, [number, unit]) in TERM.captures_iter(text).map(|term| term.extract()) {
        let number: i64 = number.parse().ok()?;
        if let Some(unit) = openapi_unit(&unit.to_lowercase()) {
            // The server does not check this arithmetic for overflow.
            total = Some(
                total
                    .unwrap_or(0)
                    .wrapping_add(number.wrapping_mul(unit as i64)),
            );
        }
    }
    total.map(Duration::nanoseconds)
}

/// The nanoseconds in a unit.
fn go_unit(name: &str) -> Option<u64> {
    Some(match name {
        "ns" => 1,
        // The micro sign and the Greek letter mu look the same, and Go takes both.
        "us" | "µs" | "μs" => MICROSECOND,
        "ms" => MILLISECOND,
        "s" => SECOND,
        "m" => MINUTE,
        "h" => HOUR,
        _ => return None,
    })
}

/// Go's units, days and weeks, and any word that starts like the name of one.
fn openapi_unit(name: &str) -> Option<u64> {
    const DAY: u64 = 24 * HOUR;
    const WEEK: u64 = 7 * DAY;
    const PREFIXES: [(&str, u64); 8] = [
        ("nano", 1),
        ("micro", MICROSECOND),
        ("milli", MILLISECOND),
        ("sec", SECOND),
        ("min", MINUTE),
        ("hour", HOUR),
        ("day", DAY),
        ("week", WEEK),
    ];
    match name {
        "hr" => Some(HOUR),
        "d" => Some(DAY),
        "w" | "wk" => Some(WEEK),
        _ => go_unit(name).or_else(|| {
            Some(
                PREFIXES
                    .iter()
                    .find(|(prefix, _)| name.starts_with(prefix))?
                    .1,
            )
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_openapi_grammar_extends_gos() {
        for (text, go_minutes, openapi_minutes) in [
            ("0", Some(0), Some(0)),
            ("1h30m", Some(90), Some(90)),
            ("-.5h", Some(-30), Some(-30)),
            ("1.h", Some(60), Some(60)),
            ("5 Minutes", None, Some(5)),
            ("P1D", None, Some(24 * 60)),
            ("-1.5d", None, Some(5 * 24 * 60)),
            ("1.d", None, None),
            ("1 μs", None, None),
            ("1x", None, None),
            ("", None, None),
            ("99999999999999999999d", None, None),
        ] {
            assert_eq!(parse_go(text), go_minutes.map(Duration::minutes), "{text}");
            assert_eq!(
                parse_openapi(text),
                openapi_minutes.map(Duration::minutes),
                "{text}"
            );
        }
    }

    #[test]
    fn go_refuses_a_duration_that_overflows() {
        assert_eq!(parse_go("9999999h"), None);
    }
}
