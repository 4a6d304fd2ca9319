//! URLs as Go's `net/url` reads them, which is laxer than a browser in some ways and stricter in others.

use super::Format;

/// Follows `ValidateWebhookURL` in k8s.io/apiserver's `pkg/util/webhook/validation.go`.
pub const WEBHOOK_URL: Format = Format::new(
    "a plain https URL",
    |text| {
        let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
        let is_plain =
            |url: Url| url.scheme == "https" && !url.has_user && !url.host.is_empty() && url.query.is_empty();
        fragment.is_empty() && Url::parse(text).is_some_and(is_plain)
    },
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
        let is_scheme = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.bytes().all(|c| c.is_ascii_alphanumeric() || b"+-.".contains(&c))
        };
        let (scheme, rest) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) if !scheme.is_empty() => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            _ if rest.starts_with('/') || text == "*" => ("", rest),
            _ if !scheme.is_empty() => ("", ""),
            _ => return None,
        };
        let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        let is_user = user.bytes().all(|c| c.is_ascii_alphanumeric() || b"-._:~!$&'()*+,;=%@".contains(&c));
        let is_valid = is_user && is_host(host) && unescape(user).and(unescape(path)).is_some();
        let (path, query) = match path.split_once('#') {
            Some((path, _)) => (path, ""),
            None => (path, query.split('#').next().unwrap_or_default()),
        };
        is_valid.then(|| Self {
            scheme: scheme.to_lowercase(),
            has_user: authority.contains('@'),
            host: host.into(),
            path: path.into(),
            query: query.into(),
        })
    }

    pub fn hostname_and_port(&self) -> (&str, &str) {
        let (name, port) = split_port(&self.host);
        (name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name), port)
    }

    pub fn escaped_path(&self) -> String {
        let is_kept = |c: u8| c.is_ascii_alphanumeric() || b"-_.~!$&'()*+,;=:@[]%/".contains(&c);
        self.path.bytes().map(|c| if is_kept(c) { char::from(c).to_string() } else { format!("%{c:02X}") }).collect()
    }

    pub fn query_pairs(&self) -> impl Iterator<Item = (String, String)> {
        self.query.split('&').filter(|pair| !pair.is_empty() && !pair.contains(';')).filter_map(|pair| {
            let pair = pair.replace('+', " ");
            let (key, value) = pair.split_once('=').unwrap_or((&pair, ""));
            unescape(key).zip(unescape(value))
        })
    }
}

fn split_port(host: &str) -> (&str, &str) {
    host.rsplit_once(':').filter(|(name, _)| !host.starts_with('[') || name.contains(']')).unwrap_or((host, ""))
}

fn is_host(host: &str) -> bool {
    let (name, port) = split_port(host);
    let is_allowed = |c: u8| !c.is_ascii() || c.is_ascii_alphanumeric() || b"-_.~!$&'()*+,;=:[]<>\"%".contains(&c);
    port.bytes().all(|c| c.is_ascii_digit())
        && name.bytes().all(is_allowed)
        && (!name.starts_with('[') || name.ends_with(']'))
        && unescape(name).is_some()
}

fn unescape(text: &str) -> Option<String> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (code, rest) = piece.split_at_checked(2).filter(|(code, _)| !code.starts_with('+'))?;
        bytes.push(u8::from_str_radix(code, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
