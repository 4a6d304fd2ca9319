//! The formats of names, keys and paths, each with the wording for a value that does not match.
//!
//! Follows k8s.io/apimachinery's `pkg/util/validation/validation.go`.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

pub struct StringFormat {
    /// Completes the message "... is not", as in "a valid DNS label".
    noun: &'static str,
    max_bytes: usize,
    test: fn(&str) -> bool,
    rule: &'static str,
}

impl StringFormat {
    pub const fn new(noun: &'static str, test: fn(&str) -> bool, rule: &'static str) -> Self {
        Self {
            noun,
            max_bytes: usize::MAX,
            test,
            rule,
        }
    }

    pub const fn up_to(self, max_bytes: usize) -> Self {
        Self { max_bytes, ..self }
    }

    pub fn accepts(&self, text: &str) -> bool {
        text.len() <= self.max_bytes && (self.test)(text)
    }

    pub fn problem(&self, text: &str) -> String {
        if (self.test)(text) {
            format!(
                "is {} characters long, and the limit is {}",
                text.len(),
                self.max_bytes
            )
        } else {
            format!("is not {}", self.noun)
        }
    }

    pub fn help(&self, text: &str) -> String {
        let tidied = text.trim().to_lowercase().replace(['_', ' '], "-");
        if (self.test)(text) {
            "shorten it".to_owned()
        } else if !tidied.is_empty() && self.accepts(&tidied) {
            format!("{}; `{tidied}` would do", self.rule)
        } else {
            self.rule.to_owned()
        }
    }
}

pub const DNS_LABEL: StringFormat = StringFormat::new(
    "a valid DNS label",
    is_label,
    "use lower-case letters, digits and `-`, with a letter or digit at each end",
)
.up_to(63);

pub const DNS_1035_LABEL: StringFormat = StringFormat::new(
    "a valid DNS label that starts with a letter",
    |text| is_label(text) && text.starts_with(|first: char| first.is_ascii_lowercase()),
    "use lower-case letters, digits and `-`, with a letter first and a letter or digit last",
)
.up_to(63);

const SUBDOMAIN_RULE: &str =
    "use lower-case letters, digits, `-` and `.`, with a letter or digit at each end of a part";

pub const DNS_SUBDOMAIN: StringFormat =
    StringFormat::new("a valid DNS name", is_subdomain, SUBDOMAIN_RULE).up_to(253);

pub const HOST_PATTERN: StringFormat = StringFormat::new(
    "a valid host name",
    |text| is_subdomain(text.strip_prefix("*.").unwrap_or(text)),
    "use a lower-case DNS name, which may start with `*.`, with no scheme, port or path",
)
.up_to(253);

/// A DNS name that may have a trailing dot.
pub const DNS_SUBDOMAIN_WITH_DOT: StringFormat = StringFormat::new(
    "a valid DNS name",
    |text| is_subdomain(text.strip_suffix('.').unwrap_or(text)),
    SUBDOMAIN_RULE,
)
.up_to(254);

pub const CSI_DRIVER: StringFormat = StringFormat::new(
    "a valid driver name",
    |text| is_subdomain(&text.to_ascii_lowercase()),
    "use letters, digits, `-` and `.`, with a letter or digit at each end of a part",
)
.up_to(63);

pub const PATH_SEGMENT: StringFormat = StringFormat::new(
    "usable in a URL",
    |text| !matches!(text, "." | "..") && !text.contains(['/', '%']),
    "it cannot hold `/` or `%`, nor be `.` or `..`",
);

const QUALIFIED_RULE: &str = "use an optional lower-case DNS name and `/`, then up to 63 letters, digits, `-`, `_` \
    and `.`, with a letter or digit at each end";

pub const QUALIFIED_NAME: StringFormat =
    StringFormat::new("a valid qualified name", is_qualified, QUALIFIED_RULE);

/// Annotation keys and provisioners may have capitals in their prefix too.
pub const QUALIFIED_ANY_CASE: StringFormat = StringFormat::new(
    "a valid qualified name",
    |text| is_qualified(text) || is_qualified(&text.to_lowercase()),
    QUALIFIED_RULE,
);

pub const LABEL_VALUE: StringFormat = StringFormat::new(
    "a valid label value",
    |text| text.is_empty() || is_word(text),
    "use letters, digits, `-`, `_` and `.`, with a letter or digit at each end",
)
.up_to(63);

pub const PORT_NAME: StringFormat = StringFormat::new(
    "a valid port name",
    |text| is_label(text) && !text.contains("--") && text.bytes().any(|byte| byte.is_ascii_lowercase()),
    "use lower-case letters, digits and single inner `-`, with at least one letter; write a number without quotes",
)
.up_to(15);

pub const DATA_KEY: StringFormat = StringFormat::new(
    "a valid key for a ConfigMap or Secret",
    is_file_name,
    "use letters, digits, `-`, `_` and `.`, and do not start with `..`",
)
.up_to(253);

pub const DOMAIN_PATH: StringFormat = StringFormat::new(
    "a domain followed by a path",
    is_domain_path,
    "write it like example.com/controller",
);

pub const WEBHOOK_PATH: StringFormat = StringFormat::new(
    "a valid path for a webhook",
    is_webhook_path,
    "start it with `/`, and use only lower-case letters, digits, `-` and `.` in each part",
);

pub const NO_BACKSTEPS: StringFormat = StringFormat::new(
    "a path free of `..`",
    has_no_backsteps,
    "leave out the `..` parts",
);

pub const RELATIVE_PATH: StringFormat = StringFormat::new(
    "a path inside the volume",
    |text| !text.starts_with('/') && has_no_backsteps(text),
    "use a relative path with no `..` part",
);

pub const ABSOLUTE_PATH: StringFormat = StringFormat::new(
    "an absolute path",
    |text| text.starts_with('/'),
    "start it with `/`",
);

pub const TRIMMED: StringFormat = StringFormat::new(
    "free of outer white space",
    |text| text.trim() == text,
    "remove the white space at its ends",
);

/// One or more ASCII digits, with no sign.
pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Digits with no leading zero, as in a version.
pub fn is_unpadded_number(text: &str) -> bool {
    is_number(text) && (text == "0" || !text.starts_with('0'))
}

/// Not empty, and only ASCII letters, digits and `others`.
pub fn is_made_of(text: &str, others: &[u8]) -> bool {
    !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || others.contains(&byte))
}

pub fn is_file_name(text: &str) -> bool {
    is_made_of(text, b"-_.") && text != "." && !text.starts_with("..")
}

/// Letters, digits and `_`, with no digit first.
pub fn is_identifier(text: &str) -> bool {
    is_made_of(text, b"_") && !text.as_bytes()[0].is_ascii_digit()
}

fn has_alphanumeric_ends(text: &str) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(u8::is_ascii_alphanumeric)
        && bytes.last().is_some_and(u8::is_ascii_alphanumeric)
}

pub fn is_label(text: &str) -> bool {
    !text.contains('.') && is_subdomain(text)
}

/// Makes a single pass, because most names and label keys come through here.
fn is_subdomain(text: &str) -> bool {
    let mut previous = b'.';
    for byte in text.bytes() {
        let is_misplaced = matches!((previous, byte), (b'.' | b'-', b'.') | (b'.', b'-'));
        if is_misplaced || !matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.') {
            return false;
        }
        previous = byte;
    }
    has_alphanumeric_ends(text)
}

fn is_word(text: &str) -> bool {
    has_alphanumeric_ends(text)
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() | matches!(byte, b'-' | b'_' | b'.'))
}

fn is_qualified(text: &str) -> bool {
    let (prefix, name) = text
        .split_once('/')
        .map_or((None, text), |(prefix, name)| (Some(prefix), name));
    name.len() <= 63 && is_word(name) && prefix.is_none_or(|prefix| DNS_SUBDOMAIN.accepts(prefix))
}

fn is_domain_path(text: &str) -> bool {
    let Some((domain, path)) = text.split_once('/') else {
        return false;
    };
    DNS_SUBDOMAIN.accepts(domain) && is_made_of(path, b"/-._~%!$&'()*+,;=:")
}

fn is_webhook_path(text: &str) -> bool {
    let Some(rest) = text.strip_prefix('/') else {
        return false;
    };
    rest.is_empty()
        || rest
            .strip_suffix('/')
            .unwrap_or(rest)
            .split('/')
            .all(|part| DNS_SUBDOMAIN.accepts(part))
}

fn has_no_backsteps(path: &str) -> bool {
    path.split('/').all(|part| part != "..")
}

/// Decodes as Go does, which ignores the unused bits of the last digit.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    const LIKE_GO: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    LIKE_GO.decode(text).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subdomain_is_labels_joined_by_dots() {
        let pattern = regex::Regex::new(r"^[a0]([-a0]*[a0])?(\.[a0]([-a0]*[a0])?)*$").unwrap();
        let mut texts = vec![String::new()];
        for _length in 0..6 {
            for text in &texts {
                assert_eq!(is_subdomain(text), pattern.is_match(text), "{text}");
            }
            texts = texts
                .iter()
                .flat_map(|text| "a0-.A".chars().map(move |next| format!("{text}{next}")))
                .collect();
        }
    }
}
