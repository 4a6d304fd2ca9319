//! The values of a schema's `format` that the API server checks. It ignores any other.
//!
//! Follows k8s.io/apiextensions-apiserver's `pkg/apiserver/validation/formats.go`, and
//! k8s.io/kube-openapi's `pkg/validation/strfmt/default.go`.

use std::net::Ipv6Addr;

use chrono::{DateTime, NaiveDate};

use super::quantity::is_quantity;
use super::url::Url;
use super::{address, decode_base64, duration, pattern};

pub struct SchemaFormat {
    pub name: &'static str,
    description: &'static str,
    pub accepts: fn(&str) -> bool,
}

const fn format(
    name: &'static str,
    description: &'static str,
    accepts: fn(&str) -> bool,
) -> SchemaFormat {
    SchemaFormat {
        name,
        description,
        accepts,
    }
}

/// This many of `FORMATS`, from the start, describe how the Go types of built-in kinds are decoded.
/// The rest are the formats that a CRD can use.
const GO_FORMATS: usize = 4;
pub static FORMATS: &[SchemaFormat] = &[
    format("base64", "base64", |text| {
        decode_base64(&text.replace(['\r', '\n'], "")).is_some()
    }),
    format("quantity", "a quantity such as 500m or 2Gi", |text| {
        is_quantity(text.trim_matches(|c: char| c.is_whitespace() && !c.is_ascii_control()))
    }),
    format("rfc3339", "a time such as 2025-01-31T12:00:00Z", is_go_time),
    format(
        "rfc3339-micro",
        "a time such as 2025-01-31T12:00:00.000000Z",
        |text| is_go_time(text) && fits(r"[.,]\d{6}[Z+-]", text),
    ),
    format("bsonobjectid", "24 hexadecimal digits", |text| {
        fits("^[[:xdigit:]]{24}$", text)
    }),
    format("byte", "base64", |text| {
        !text.is_empty() && decode_base64(text).is_some()
    }),
    format("cidr", "a CIDR block such as 10.0.0.0/8", |text| {
        address::Cidr::parse(text).is_some()
    }),
    format("creditcard", "a card number", is_card_number),
    format("date", "a date such as 2025-01-31", is_date),
    format(
        "datetime",
        "a time such as 2025-01-31T12:00:00Z",
        is_date_time,
    ),
    format("duration", "a duration such as 1h30m", |text| {
        duration::parse_openapi(text).is_some()
    }),
    format("email", "an email address", |text| {
        let address = r#"(?:[^\s"(),:;<>@\[\]\\.]+(?:\.[^\s"(),:;<>@\[\]\\.]+)*|".+")@\s*[^\s"(),;<>@\\.]+(?:\.[^\s"(),;<>@\\.]+)*"#;
        fits(
            &format!(r"^\s*(?:{address}|.*<\s*{address}>|.+:\s*{address}\s*;)\s*(?:\(.*\)\s*)?$"),
            text,
        )
    }),
    format("hexcolor", "a colour such as #ff8800", |text| {
        fits("^#?(?:[[:xdigit:]]{3}){1,2}$", text)
    }),
    format("hostname", "a host name", is_hostname),
    format("ipv4", "an IPv4 address", |text| {
        text.contains('.') && address::ip(text).is_some()
    }),
    format("ipv6", "an IPv6 address", |text| {
        text.parse::<Ipv6Addr>().is_ok()
    }),
    format("isbn", "an ISBN", |text| is_isbn10(text) || is_isbn13(text)),
    format("isbn10", "an ISBN of 10 digits", is_isbn10),
    format("isbn13", "an ISBN of 13 digits", is_isbn13),
    format("mac", "a MAC address", is_mac),
    format("rgbcolor", "a colour such as rgb(255,136,0)", |text| {
        let channel = r"\s*(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\s*";
        fits(&format!(r"^rgb\({channel},{channel},{channel}\)$"), text)
    }),
    format("ssn", "a social security number", |text| {
        fits(r"^\d{3}[- ]\d{2}[- ]\d{4}$", text)
    }),
    format("uri", "an absolute URI or path", |text| {
        Url::parse(text).is_some()
    }),
    format("uuid", "a UUID", |text| {
        is_uuid(text, "[[:xdigit:]]", "[[:xdigit:]]")
    }),
    format("uuid3", "a version 3 UUID", |text| {
        is_uuid(text, "3", "[[:xdigit:]]")
    }),
    format("uuid4", "a version 4 UUID", |text| {
        is_uuid(text, "4", "[89abAB]")
    }),
    format("uuid5", "a version 5 UUID", |text| {
        is_uuid(text, "5", "[89abAB]")
    }),
];

pub fn named(name: &str, of_go_type: bool) -> Option<&'static SchemaFormat> {
    let (go, custom) = FORMATS.split_at(GO_FORMATS);
    match name {
        "" => None,
        "byte" if of_go_type => go.first(),
        _ if of_go_type => go.iter().find(|format| format.name == name),
        _ => custom
            .iter()
            .find(|format| format.name.chars().eq(name.chars().filter(|c| *c != '-'))),
    }
}

pub fn description(name: &str) -> &str {
    FORMATS
        .iter()
        .find(|format| format.name == name)
        .map_or(name, |format| format.description)
}

fn fits(pattern: &str, text: &str) -> bool {
    pattern::is_match(&pattern::compile(pattern), text).unwrap_or(true)
}

fn is_go_time(text: &str) -> bool {
    !text.contains([' ', 't', 'z']) && DateTime::parse_from_rfc3339(&text.replace(',', ".")).is_ok()
}

fn is_date(text: &str) -> bool {
    fits(r"^\d{4}-\d\d-\d\d$", text) && text.parse::<NaiveDate>().is_ok()
}

fn is_date_time(text: &str) -> bool {
    let mut parts = text.split(['T', 't']);
    let clock = r"^(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:.\d+)?(?:[Zz]|[+-]\d\d:\d\d)$";
    parts.next().is_some_and(is_date) && parts.next().is_some_and(|time| fits(clock, time))
}

fn is_hostname(text: &str) -> bool {
    let edge = r"[a-zA-Z0-9\pS\pL]";
    let shape = format!(
        r"^(?:{edge}(?:-?{edge}*)?|(?:{edge}(?:-*{edge})*\.)+[a-zA-Z\pL]{{2}}[a-zA-Z\pL]*)$"
    );
    text.len() <= 255 && text.split('.').all(|label| label.len() <= 63) && fits(&shape, text)
}

fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)]
        .into_iter()
        .any(|(separator, width)| {
            text.split(separator)
                .all(|group| group.len() == width && group.bytes().all(|c| c.is_ascii_hexdigit()))
                && [12, 16, 40].contains(&(text.split(separator).count() * width))
        })
}

fn is_uuid(text: &str, version: &str, variant: &str) -> bool {
    let hex = "[[:xdigit:]]";
    fits(
        &format!("^{hex}{{8}}-?{hex}{{4}}-?{version}{hex}{{3}}-?{variant}{hex}{{3}}-?{hex}{{12}}$"),
        text,
    )
}

fn isbn_digits(text: &str) -> Option<Vec<u32>> {
    let marks = text.chars().filter(|c| *c != '-' && !c.is_whitespace());
    marks
        .map(|c| if c == 'X' { Some(10) } else { c.to_digit(10) })
        .collect()
}

fn is_isbn10(text: &str) -> bool {
    let Some(digits) = isbn_digits(text) else {
        return false;
    };
    digits.len() == 10 && weighted_sum(&digits, 1..).is_multiple_of(11)
}

fn is_isbn13(text: &str) -> bool {
    let Some(digits) = isbn_digits(text) else {
        return false;
    };
    digits.len() == 13 && weighted_sum(&digits, [1, 3].into_iter().cycle()).is_multiple_of(10)
}

fn weighted_sum(digits: &[u32], weights: impl Iterator<Item = u32>) -> u32 {
    digits
        .iter()
        .zip(weights)
        .map(|(digit, weight)| digit * weight)
        .sum()
}

fn is_card_number(text: &str) -> bool {
    let digits: Vec<u32> = text.chars().rev().filter_map(|c| c.to_digit(10)).collect();
    let doubled = digits
        .iter()
        .zip([1, 2].iter().cycle())
        .map(|(digit, factor)| digit * factor);
    (13..=16).contains(&digits.len())
        && doubled
            .map(|term| term / 10 + term % 10)
            .sum::<u32>()
            .is_multiple_of(10)
}
