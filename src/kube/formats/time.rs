//! Durations and timestamps as Go reads them.

use chrono::{DateTime, Duration, FixedOffset, Timelike};

const SECOND: u64 = 1_000_000_000;
/// The seconds from 1970 to the ends of the years 1 to 9999.
const TIMESTAMPS: std::ops::RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;

pub fn duration(text: &str) -> Option<Duration> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(Duration::zero());
    }
    let in_number = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0_i128;
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !in_number(c))?);
        let (unit, after) = after.split_at(after.find(in_number).unwrap_or(after.len()));
        total += i128::from(nanoseconds(number, unit)?);
        rest = after;
        if rest.is_empty() {
            return i64::try_from(if text.starts_with('-') { -total } else { total }).ok().map(Duration::nanoseconds);
        }
    }
}

fn nanoseconds(number: &str, unit: &str) -> Option<u64> {
    let unit = match unit {
        "ns" => 1,
        "us" | "µs" | "μs" => 1000,
        "ms" => 1_000_000,
        "s" => SECOND,
        "m" => 60 * SECOND,
        "h" => 3600 * SECOND,
        _ => return None,
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') || (whole.is_empty() && fraction.is_empty()) {
        return None;
    }
    let value = |digits: &str| if digits.is_empty() { Some(0) } else { digits.parse::<u64>().ok() };
    let fraction = &fraction[..fraction.len().min(18)];
    // Go scales the fraction in floating point, and drops what is left of a nanosecond.
    let part = value(fraction)? as f64 * (unit as f64 / 10_u64.pow(fraction.len() as u32) as f64);
    value(whole)?.checked_mul(unit)?.checked_add(part as u64)
}

#[derive(PartialEq, Eq)]
pub enum Unread {
    Invalid,
    /// Outside RFC 3339 in a way that Go lets pass.
    Lax,
}

pub fn timestamp(text: &str) -> Result<DateTime<FixedOffset>, Unread> {
    let has_short_hour = text.get(12..13) == Some(":");
    let has_full_offset = text.ends_with(":60") || text.contains("+24:") || text.contains("-24:");
    if text.get(10..11) != Some("T") || text.ends_with('z') {
        Err(Unread::Invalid)
    } else if has_short_hour || has_full_offset || text.contains(',') {
        Err(Unread::Lax)
    } else {
        let is_leap_second = |time: &DateTime<_>| u64::from(time.nanosecond()) >= SECOND;
        let time = DateTime::parse_from_rfc3339(text).ok();
        time.filter(|time| !is_leap_second(time) && TIMESTAMPS.contains(&time.timestamp())).ok_or(Unread::Invalid)
    }
}
