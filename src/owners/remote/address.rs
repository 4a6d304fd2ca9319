//! A URL that may hold a credential, in a type that cannot print or store it.
//!
//! The text is kept as it is written, since the lock stores it. A parsed URL would be normalised,
//! and an address such as `git@host:team/repository` or `@alias` is no URL at all.

use std::cmp::Ordering;
use std::fmt;
use std::net::IpAddr;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::Url;

use crate::base::pattern::pattern;
use crate::base::wording::hex;

/// A URL that is compared, shown and stored without its credentials. Only [`Address::for_program`]
/// has them.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Address {
    written: String,
    public: String,
    /// Whether the object that names this registry says that it has no TLS.
    pub is_insecure: bool,
}

impl Address {
    pub fn new(url: &str) -> Self {
        let written = url.trim().trim_end_matches('/');
        let (before_query, query) = written.split_once('?').unwrap_or((written, ""));
        let mut public = match user_info(before_query) {
            Some(credentials) => before_query.replacen(&format!("{credentials}@"), "", 1),
            None => before_query.to_owned(),
        };
        // A query may be a token or a version. Its hash tells two addresses apart, and shows
        // neither.
        if !query.is_empty() {
            public = format!("{public}?{}", hex(&Sha256::digest(query)[..4]));
        }
        Self {
            written: written.to_owned(),
            public,
            is_insecure: false,
        }
    }

    pub fn for_program(&self) -> &str {
        &self.written
    }

    /// The start of the address, up to its path: without its credentials, and with them. None if it
    /// has none there.
    pub fn origins(&self) -> Option<(String, String)> {
        let credentials = user_info(&self.written)?;
        let (scheme, rest) = self.written.split_once(&format!("{credentials}@"))?;
        let host = rest.split('/').next()?;
        Some((
            format!("{scheme}{host}/"),
            format!("{scheme}{credentials}@{host}/"),
        ))
    }

    pub fn is_oci(&self) -> bool {
        self.public.starts_with("oci://")
    }

    pub fn has_credentials(&self) -> bool {
        self.written != self.public
    }

    /// True if the address names this machine, where a registry seldom has TLS.
    pub fn is_loopback(&self) -> bool {
        let Ok(url) = Url::parse(&self.public) else {
            return false;
        };
        // Under a scheme such as `oci`, the parser leaves an IPv4 address as text.
        let host = url.host_str().unwrap_or_default();
        host == "localhost"
            || host
                .trim_matches(['[', ']'])
                .parse::<IpAddr>()
                .is_ok_and(|address| address.is_loopback())
    }

    /// The last part of its path, if that is safe as the name of a file.
    pub fn file_name(&self) -> Option<&str> {
        let name = self.public.split('?').next()?.rsplit('/').next()?;
        let is_plain = name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter));
        if is_plain && !name.is_empty() && !name.starts_with('.') {
            Some(name)
        } else {
            None
        }
    }

    /// What a program said, without the credentials of this address, or of any other that the
    /// program was led to.
    pub fn scrub(&self, said: &str) -> String {
        static IN_URL: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(://)(?:[^/\s]*@)?([^\s?"']*)(?:\?[^\s"']*)?"#));
        let said = IN_URL.replace_all(said, "$1$2");
        match user_info(&self.written).and_then(|user| user.rsplit(':').next()) {
            Some(password) if !password.is_empty() => said.replace(password, "***"),
            _ => said.into_owned(),
        }
    }
}

/// What stands before the `@` of the host. An SSH user, such as `git`, is part of the address and
/// no credential.
fn user_info(url: &str) -> Option<&str> {
    let (scheme, rest) = url.split_once("://")?;
    let (user, _) = rest.split('/').next()?.rsplit_once('@')?;
    if scheme == "ssh" && !user.contains(':') {
        None
    } else {
        Some(user)
    }
}

/// As the lock has it, which is already without credentials.
impl From<String> for Address {
    fn from(public: String) -> Self {
        Self {
            written: public.clone(),
            public,
            is_insecure: false,
        }
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.public
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.public)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.public.fmt(f)
    }
}

impl Ord for Address {
    fn cmp(&self, other: &Self) -> Ordering {
        self.public.cmp(&other.public)
    }
}

impl PartialOrd for Address {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Address {
    fn eq(&self, other: &Self) -> bool {
        self.public == other.public
    }
}

impl Eq for Address {}
