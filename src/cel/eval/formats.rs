//! Kubernetes' `format` library, and the string checks in which `kube-cel` is laxer or stricter
//! than the API server.
//!
//! Follows k8s.io/apiserver's `pkg/cel/library/format.go`.

use std::net::IpAddr;
use std::sync::Arc;

use kube_cel::cel::Value;
use kube_cel::cel::objects::Opaque;

use super::optional::optional;
use crate::kube::formats::openapi;
use crate::kube::formats::quantity::{UNIT, thousandths};
use crate::kube::formats::{DNS_1035_LABEL, DNS_LABEL, DNS_SUBDOMAIN, LABEL_VALUE, QUALIFIED_NAME};

#[derive(Debug, PartialEq, Eq)]
pub struct NamedFormat(String);

impl Opaque for NamedFormat {
    fn runtime_type_name(&self) -> &'static str {
        "kubernetes.NamedFormat"
    }
}

impl NamedFormat {
    pub fn named(name: &str) -> Option<Value> {
        accepts(name, "").map(|_| Value::Opaque(Arc::new(Self(name.into()))))
    }

    /// Returns an optional, which is empty for valid text and otherwise holds a list of messages.
    pub fn validate(&self, text: &str) -> Value {
        if accepts(&self.0, text) == Some(false) {
            optional(Some(
                vec![format!("must have the format {}", self.0)].into(),
            ))
        } else {
            optional(None)
        }
    }
}

fn accepts(name: &str, text: &str) -> Option<bool> {
    Some(match name {
        "dns1123Label" => DNS_LABEL.accepts(text),
        "dns1035Label" => DNS_1035_LABEL.accepts(text),
        "dns1123Subdomain" => DNS_SUBDOMAIN.accepts(text),
        "dns1123LabelPrefix" | "dns1035LabelPrefix" | "dns1123SubdomainPrefix" => {
            let stem = text.strip_suffix('-').filter(|stem| !stem.is_empty());
            accepts(
                name.trim_end_matches("Prefix"),
                &stem.map_or(text.into(), |stem| format!("{stem}a")),
            )?
        }
        "labelValue" => LABEL_VALUE.accepts(text),
        "qualifiedName" => QUALIFIED_NAME.accepts(text),
        "byte" | "date" | "datetime" | "uri" | "uuid" => {
            (openapi::named(name, false)?.accepts)(text)
        }
        _ => return None,
    })
}

/// CEL is stricter than an object's fields: it allows no leading zeros, and no IPv4-mapped IPv6
/// address.
pub fn is_strict_cidr(text: &str) -> bool {
    let Some((address, bits)) = text.split_once('/') else {
        return false;
    };
    let address = address
        .parse::<IpAddr>()
        .ok()
        .filter(|address| address.to_canonical() == *address);
    let length = bits
        .parse::<u8>()
        .ok()
        .filter(|length| length.to_string() == bits);
    address
        .zip(length)
        .is_some_and(|(address, length)| length <= if address.is_ipv4() { 32 } else { 128 })
}

/// Whether the server stores this quantity without loss. It rounds to billionths, and caps some at
/// the largest integer.
pub fn is_kept_exactly(quantity: &str) -> bool {
    let decimals = quantity.split_once('.').map_or(0, |(_, rest)| {
        rest.bytes().take_while(u8::is_ascii_digit).count()
    });
    let shift = match quantity.split_once("e-").or(quantity.split_once("E-")) {
        Some((_, exponent)) => exponent.parse().unwrap_or(usize::MAX),
        None => ['m', 'u', 'n']
            .iter()
            .position(|unit| quantity.ends_with(*unit))
            .map_or(0, |rank| 3 * (rank + 1)),
    };
    let is_in_range =
        thousandths(quantity).is_some_and(|amount| i64::try_from(amount / UNIT).is_ok());
    is_in_range && shift.saturating_add(decimals) <= 9
}
