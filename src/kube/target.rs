//! The cluster that a set is checked against.

use std::fmt;
use std::str::FromStr;

use crate::base::wording;

/// A Kubernetes release that has bundled schemas, by its minor number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    pub minor: u8,
}

impl Version {
    pub const OLDEST: Version = Version { minor: 29 };
    pub const NEWEST: Version = Version { minor: 37 };

    fn bundled() -> impl Iterator<Item = Version> {
        (Self::OLDEST.minor..=Self::NEWEST.minor).map(|minor| Version { minor })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.minor)
    }
}

/// Takes `1.34`, `v1.34` and `1.34.3`.
impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let minor = text
            .trim_start_matches('v')
            .strip_prefix("1.")
            .and_then(|rest| rest.split('.').next()?.parse().ok());
        if let Some(version) = Self::bundled().find(|version| Some(version.minor) == minor) {
            return Ok(version);
        }
        let bundled = wording::list(Self::bundled(), "and");
        Err(format!(
            "Kubernetes {text} is not bundled; the bundled versions are {bundled}"
        ))
    }
}

/// An OpenShift release whose Kubernetes version is bundled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenShiftVersion {
    name: &'static str,
    pub kubernetes: Version,
}

/// Each with the minor version of `k8s.io/api` that its branch of openshift/api builds on.
const OPENSHIFT_RELEASES: [(&str, u8); 9] = [
    ("4.16", 29),
    ("4.17", 30),
    ("4.18", 31),
    ("4.19", 32),
    ("4.20", 33),
    ("4.21", 34),
    ("4.22", 35),
    ("4.23", 36),
    ("5.0", 36),
];

impl fmt::Display for OpenShiftVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// Takes `4.20`, `v4.20` and `4.20.3`.
impl FromStr for OpenShiftVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        for (name, minor) in OPENSHIFT_RELEASES {
            if name
                .split('.')
                .eq(text.trim_start_matches('v').split('.').take(2))
            {
                return Ok(Self {
                    name,
                    kubernetes: Version { minor },
                });
            }
        }
        let known = wording::list(OPENSHIFT_RELEASES.map(|(name, _)| name), "and");
        Err(format!(
            "OpenShift {text} is not known; the known versions are {known}"
        ))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Platform {
    Kubernetes,
    OpenShift,
}

impl Platform {
    pub const ALL: &[Platform] = &[Self::Kubernetes, Self::OpenShift];

    pub fn name(self) -> &'static str {
        match self {
            Self::Kubernetes => "kubernetes",
            Self::OpenShift => "openshift",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub version: Version,
    pub platform: Platform,
}
