//! URLs as Go's `net/url` reads them, which is laxer than a browser in some ways and stricter in
//! others.

use std::fmt::Write;

use super::{StringFormat, is_made_of};

/// Follows `ValidateWebhookURL` in k8s.io/apiserver's `pkg/util/webhook/validation.go`.
pub const WEBHOOK_URL: StringFormat = StringFormat::new(
    "a plain https URL",
    is_plain_https,
    "write it like https://example.com/path, with no user, query or fragment",
);

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Url {
    pub scheme: String,
    has_user: bool,
    /// Includes the port, and the brackets of an IPv6 address.
    pub host: String,
    pub path: String,
    pub query: String,
}

impl Url {
    /// Takes an absolute URL or an absolute path.
    pub fn parse(text: &str) -> Option<Self> {
        if text.contains(|c: char| c.is_ascii_control()) {
            return None;
        }
        let (scheme, rest) = text
            .split_once(':')
            .filter(|(scheme, _)| is_scheme(scheme))
            .unwrap_or(("", text));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) if !scheme.is_empty() => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            _ if rest.starts_with('/') || text == "*" => ("", rest),
            _ if !scheme.is_empty() => ("", ""),
            _ => return None,
        };
        let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        let is_user = user
            .bytes()
            .all(|c| c.is_ascii_alphanumeric() || b"-._:~!$&'()*+,;=%@".contains(&c));
        let is_valid = is_user && is_host(host) && unescape(user).and(unescape(path)).is_some();
        if !is_valid {
            return None;
        }
        let (path, query) = match path.split_once('#') {
            Some((path, _)) => (path, ""),
            None => (path, query.split('#').next().unwrap_or_default()),
        };
        Some(Self {
            scheme: scheme.to_lowercase(),
            has_user: authority.contains('@'),
            host: host.into(),
            path: path.into(),
            query: query.into(),
        })
    }

    pub fn hostname_and_port(&self) -> (&str, &str) {
        let (name, port) = split_port(&self.host);
        (
            name.strip_prefix('[')
                .and_then(|name| name.strip_suffix(']'))
                .unwrap_or(name),
            port,
        )
    }

    pub fn escaped_path(&self) -> String {
        let mut escaped = String::new();
        for byte in self.path.bytes() {
            if byte.is_ascii_alphanumeric() || b"-_.~!$&'()*+,;=:@[]%/".contains(&byte) {
                escaped.push(char::from(byte));
            } else {
                let _ = write!(escaped, "%{byte:02X}");
            }
        }
        escaped
    }

    pub fn query_pairs(&self) -> impl Iterator<Item = (String, String)> {
        self.query
            .split('&')
            .filter(|pair| !pair.is_empty() && !pair.contains(';'))
            .filter_map(|pair| {
                let pair = pair.replace('+', " ");
                let (key, value) = pair.split_once('=').unwrap_or((&pair, ""));
                unescape(key).zip(unescape(value))
            })
    }
}

fn is_plain_https(text: &str) -> bool {
    let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
    fragment.is_empty()
        && Url::parse(text).is_some_and(|url| {
            url.scheme == "https" && !url.has_user && !url.host.is_empty() && url.query.is_empty()
        })
}

fn is_scheme(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic()) && is_made_of(name, b"+-.")
}

fn split_port(host: &str) -> (&str, &str) {
    host.rsplit_once(':')
        .filter(|(name, _)| !host.starts_with('[') || name.contains(']'))
        .unwrap_or((host, ""))
}

fn is_host(host: &str) -> bool {
    let (name, port) = split_port(host);
    port.bytes().all(|c| c.is_ascii_digit())
        && name.bytes().all(is_allowed_in_host)
        && (!name.starts_with('[') || name.ends_with(']'))
        && unescape(name).is_some()
}

fn is_allowed_in_host(byte: u8) -> bool {
    !byte.is_ascii() || byte.is_ascii_alphanumeric() || b"-_.~!$&'()*+,;=:[]<>\"%".contains(&byte)
}

fn unescape(text: &str) -> Option<String> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (code, rest) = piece
            .split_at_checked(2)
            .filter(|(code, _)| !code.starts_with('+'))?;
        bytes.push(u8::from_str_radix(code, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
