//! Which clusters get an object of a release: by profile, feature set, gate and capability.
//!
//! Combinations of capabilities are never enumerated. Enabling one only adds objects, so if a consumer lacks its
//! provider anywhere, it does in the cluster that has just the capabilities that the consumer requires.
//!
//! Follows the filters of `pkg/manifest/manifest.go` in openshift/library-go.

use std::fmt;

use crate::base::wording;

pub const FEATURE_SETS: [&str; 5] =
    ["Default", "OKD", "TechPreviewNoUpgrade", "DevPreviewNoUpgrade", "CustomNoUpgrade"];

const MAJORS: [u8; 2] = [4, 5];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Condition<'a> {
    /// Empty stands for all, here and in `feature_sets`.
    pub profiles: Vec<&'a str>,
    pub feature_sets: Vec<&'a str>,
    /// Each gate, and whether it must be on.
    pub gates: Vec<(&'a str, bool)>,
    pub capabilities: Vec<&'a str>,
    /// Each major version, and whether it is asked for or ruled out.
    pub majors: Vec<(u8, bool)>,
}

/// A cluster that gets a given object, with no more capabilities than that object requires.
#[derive(Clone, Copy, Debug)]
pub struct ClusterVariant<'a> {
    of: &'a Condition<'a>,
    pub profile: Option<&'a str>,
    pub feature_set: &'a str,
    /// The state of the gates that the object does not name.
    other_gates: bool,
    major: u8,
}

/// The setting of a cluster that keeps an object out of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Obstacle<'a> {
    Profile(&'a str),
    FeatureSet(&'a str),
    MajorVersion(u8),
    FeatureGate { name: &'a str, is_on: bool },
    CapabilityOff(&'a str),
}

/// Worded to follow "clusters with".
impl fmt::Display for Obstacle<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Profile(name) => write!(f, "profile {name}"),
            Self::FeatureSet(name) => write!(f, "feature set {name}"),
            Self::MajorVersion(major) => write!(f, "major version {major}"),
            Self::FeatureGate { name, is_on } => write!(f, "feature gate {name} {}", if *is_on { "on" } else { "off" }),
            Self::CapabilityOff(name) => write!(f, "capability {name} off"),
        }
    }
}

impl<'a> Condition<'a> {
    pub fn variants(&'a self) -> Vec<ClusterVariant<'a>> {
        let profiles =
            if self.profiles.is_empty() { vec![None] } else { self.profiles.iter().copied().map(Some).collect() };
        let feature_sets = if self.feature_sets.is_empty() { &FEATURE_SETS[..] } else { &self.feature_sets };
        let mut variants = Vec::new();
        for profile in profiles {
            for &feature_set in feature_sets {
                // The manifests do not say which gates a feature set turns on. The previews turn on most.
                let other_gates = !self.gates.is_empty() || feature_set.ends_with("NoUpgrade");
                let majors = MAJORS.into_iter().filter(|&major| self.allows_major(major));
                variants.extend(majors.map(|major| ClusterVariant {
                    of: self,
                    profile,
                    feature_set,
                    other_gates,
                    major,
                }));
            }
        }
        variants
    }

    /// What keeps the object out of that cluster, if anything does.
    pub fn obstacle(&self, variant: &ClusterVariant<'a>) -> Option<Obstacle<'a>> {
        let gate_state = |gate: &str| {
            variant.of.gates.iter().find(|(own, _)| *own == gate).map_or(variant.other_gates, |(_, on)| *on)
        };
        if let Some(profile) = variant.profile.filter(|profile| !allows(&self.profiles, profile)) {
            Some(Obstacle::Profile(profile))
        } else if variant.of.gates.is_empty() && !allows(&self.feature_sets, variant.feature_set) {
            Some(Obstacle::FeatureSet(variant.feature_set))
        } else if !self.allows_major(variant.major) {
            Some(Obstacle::MajorVersion(variant.major))
        } else if let Some((gate, on)) = self.gates.iter().find(|(gate, on)| gate_state(gate) != *on) {
            Some(Obstacle::FeatureGate { name: gate, is_on: !on })
        } else {
            let missing = self.capabilities.iter().find(|capability| !variant.of.capabilities.contains(capability));
            missing.map(|capability| Obstacle::CapabilityOff(capability))
        }
    }

    /// Whether some cluster is sure to get both.
    pub fn overlaps(&self, other: &Condition) -> bool {
        let intersect = |a: &[&str], b: &[&str]| a.is_empty() || a.iter().any(|item| allows(b, item));
        let gates_clash = self.gates.iter().any(|&(gate, on)| other.gates.contains(&(gate, !on)));
        let gate_against_set = |a: &Condition, b: &Condition| !a.gates.is_empty() && !b.feature_sets.is_empty();
        intersect(&self.profiles, &other.profiles)
            && intersect(&self.feature_sets, &other.feature_sets)
            && !gates_clash
            && !gate_against_set(self, other)
            && !gate_against_set(other, self)
            && MAJORS.into_iter().any(|major| self.allows_major(major) && other.allows_major(major))
    }

    /// Words for the clusters that get both. None if neither names a profile or a feature set.
    pub fn describe_overlap(&self, other: &Condition) -> Option<String> {
        let shared = |noun: &str, a: &[&str], b: &[&str]| {
            let (a, b) = if a.is_empty() { (b, a) } else { (a, b) };
            (!a.is_empty()).then(|| format!("{noun} {}", wording::list(a.iter().filter(|item| allows(b, item)), "or")))
        };
        let parts = [
            shared("profile", &self.profiles, &other.profiles),
            shared("feature set", &self.feature_sets, &other.feature_sets),
        ];
        parts.iter().any(Option::is_some).then(|| wording::list(parts.into_iter().flatten(), "and"))
    }

    fn allows_major(&self, major: u8) -> bool {
        let asks_for_any = self.majors.iter().any(|(_, wanted)| *wanted);
        !self.majors.contains(&(major, false)) && (!asks_for_any || self.majors.contains(&(major, true)))
    }
}

impl ClusterVariant<'_> {
    /// Words that tell `some` from the rest of `all`, such as "profile hypershift". None if nothing does.
    pub fn describe(some: &[ClusterVariant], all: &[ClusterVariant]) -> Option<String> {
        fn narrowed<'a>(
            noun: &str,
            some: &[ClusterVariant<'a>],
            all: &[ClusterVariant<'a>],
            axis: fn(&ClusterVariant<'a>) -> &'a str,
        ) -> Option<String> {
            let values =
                |variants: &[ClusterVariant<'a>]| variants.iter().map(axis).collect::<std::collections::BTreeSet<_>>();
            (values(some) != values(all)).then(|| format!("{noun} {}", wording::list(values(some), "or")))
        }
        let parts = [
            narrowed("profile", some, all, |variant| variant.profile.unwrap_or_default()),
            narrowed("feature set", some, all, |variant| variant.feature_set),
        ];
        parts.iter().any(Option::is_some).then(|| wording::list(parts.into_iter().flatten(), "and"))
    }
}

fn allows(allowed: &[&str], item: &str) -> bool {
    allowed.is_empty() || allowed.contains(&item)
}
