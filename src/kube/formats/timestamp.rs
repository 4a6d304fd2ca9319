//! RFC 3339 timestamps, as CEL's `timestamp()` reads them.

use chrono::{DateTime, FixedOffset, Timelike};

const NANOS_PER_SECOND: u32 = 1_000_000_000;
/// The years 1 to 9999, in Unix time.
const TIMESTAMPS: std::ops::RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;

#[derive(PartialEq, Eq)]
pub enum TimestampError {
    Invalid,
    /// Not RFC 3339, but Go may accept it: a one-digit hour, an offset of 24 hours, or a comma
    /// before the fraction.
    Lax,
}

pub fn parse(text: &str) -> Result<DateTime<FixedOffset>, TimestampError> {
    let has_short_hour = text.get(12..13) == Some(":");
    let has_full_offset = text.ends_with(":60") || text.contains("+24:") || text.contains("-24:");
    if text.get(10..11) != Some("T") || text.ends_with('z') {
        Err(TimestampError::Invalid)
    } else if has_short_hour || has_full_offset || text.contains(',') {
        Err(TimestampError::Lax)
    } else {
        let Ok(time) = DateTime::parse_from_rfc3339(text) else {
            return Err(TimestampError::Invalid);
        };
        let is_leap_second = time.nanosecond() >= NANOS_PER_SECOND;
        if is_leap_second || !TIMESTAMPS.contains(&time.timestamp()) {
            return Err(TimestampError::Invalid);
        }
        Ok(time)
    }
}
