//! Which clusters get an object of a release: by profile, feature set, gate and capability.
//!
//! Combinations of capabilities are never enumerated. Enabling one only adds objects, so if a
//! consumer lacks its provider anywhere, it does in the cluster that has just the capabilities that
//! the consumer requires.
//!
//! Follows the filters of `pkg/manifest/manifest.go` in openshift/library-go.

use std::collections::BTreeSet;
use std::fmt;

use crate::base::wording;
use crate::diagnostic::Diagnostic;
use crate::kube::manifest::Object;

pub const FEATURE_SETS: [&str; 5] = [
    "Default",
    "OKD",
    "TechPreviewNoUpgrade",
    "DevPreviewNoUpgrade",
    "CustomNoUpgrade",
];

const MAJORS: [u8; 2] = [4, 5];

const DEFAULT_PROFILE: &str = "self-managed-high-availability";

pub struct AnnotationFault<'a> {
    pub object: &'a Object,
    pub finding: Diagnostic,
    /// The message without the object's name. Faults with the same one are merged.
    pub problem: String,
    /// Whether this is why no cluster gets the object.
    pub keeps_out: bool,
}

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
pub enum ClusterObstacle<'a> {
    Profile(&'a str),
    FeatureSet(&'a str),
    MajorVersion(u8),
    FeatureGate { name: &'a str, is_on: bool },
    CapabilityOff(&'a str),
}

/// Worded to follow "clusters with".
impl fmt::Display for ClusterObstacle<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Profile(name) => write!(f, "profile {name}"),
            Self::FeatureSet(name) => write!(f, "feature set {name}"),
            Self::MajorVersion(major) => write!(f, "major version {major}"),
            Self::FeatureGate { name, is_on } => write!(
                f,
                "feature gate {name} {}",
                if *is_on { "on" } else { "off" }
            ),
            Self::CapabilityOff(name) => write!(f, "capability {name} off"),
        }
    }
}

impl<'a> Condition<'a> {
    pub fn variants(&'a self) -> Vec<ClusterVariant<'a>> {
        let profiles = if self.profiles.is_empty() {
            vec![None]
        } else {
            self.profiles.iter().copied().map(Some).collect()
        };
        let feature_sets = if self.feature_sets.is_empty() {
            &FEATURE_SETS[..]
        } else {
            &self.feature_sets
        };
        let mut variants = Vec::new();
        for profile in profiles {
            for &feature_set in feature_sets {
                // The manifests do not say which gates a feature set turns on. The previews turn on
                // most.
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

    /// Whether a cluster that is installed with no options gets the object. It has every
    /// capability. None where that depends on a feature gate, whose state the manifests do not show.
    pub fn reaches_default_cluster(&self) -> Option<bool> {
        let is_allowed =
            allows(&self.profiles, DEFAULT_PROFILE) && allows(&self.feature_sets, FEATURE_SETS[0]);
        if is_allowed && !self.gates.is_empty() {
            return None;
        }
        Some(is_allowed)
    }

    /// What keeps the object out of that cluster, if anything does.
    pub fn obstacle(&self, variant: &ClusterVariant<'a>) -> Option<ClusterObstacle<'a>> {
        if let Some(profile) = variant
            .profile
            .filter(|profile| !allows(&self.profiles, profile))
        {
            Some(ClusterObstacle::Profile(profile))
        } else if variant.of.gates.is_empty() && !allows(&self.feature_sets, variant.feature_set) {
            Some(ClusterObstacle::FeatureSet(variant.feature_set))
        } else if !self.allows_major(variant.major) {
            Some(ClusterObstacle::MajorVersion(variant.major))
        } else if let Some((gate, on)) = self
            .gates
            .iter()
            .find(|(gate, on)| variant.is_gate_on(gate) != *on)
        {
            Some(ClusterObstacle::FeatureGate {
                name: gate,
                is_on: !on,
            })
        } else {
            let missing = self
                .capabilities
                .iter()
                .find(|capability| !variant.of.capabilities.contains(capability));
            missing.map(|capability| ClusterObstacle::CapabilityOff(capability))
        }
    }

    /// Whether some cluster is sure to get both.
    pub fn overlaps(&self, other: &Condition) -> bool {
        let gates_clash = self
            .gates
            .iter()
            .any(|&(gate, on)| other.gates.contains(&(gate, !on)));
        intersect(&self.profiles, &other.profiles)
            && intersect(&self.feature_sets, &other.feature_sets)
            && !gates_clash
            && !self.has_gate_against_feature_set(other)
            && !other.has_gate_against_feature_set(self)
            && MAJORS
                .into_iter()
                .any(|major| self.allows_major(major) && other.allows_major(major))
    }

    /// Words for the clusters that get both. None if neither names a profile or a feature set.
    pub fn describe_overlap(&self, other: &Condition) -> Option<String> {
        join_parts([
            describe_shared("profile", &self.profiles, &other.profiles),
            describe_shared("feature set", &self.feature_sets, &other.feature_sets),
        ])
    }

    /// True if this names a gate and `other` a feature set. The manifests do not say whether the
    /// two go together.
    fn has_gate_against_feature_set(&self, other: &Condition) -> bool {
        !self.gates.is_empty() && !other.feature_sets.is_empty()
    }

    fn allows_major(&self, major: u8) -> bool {
        let asks_for_any = self.majors.iter().any(|(_, wanted)| *wanted);
        !self.majors.contains(&(major, false))
            && (!asks_for_any || self.majors.contains(&(major, true)))
    }
}

impl ClusterVariant<'_> {
    /// Words that tell `some` from the rest of `all`, such as "profile hypershift". None if nothing
    /// does.
    pub fn describe(some: &[ClusterVariant], all: &[ClusterVariant]) -> Option<String> {
        join_parts([
            describe_narrowed("profile", some, all, |variant| {
                variant.profile.unwrap_or_default()
            }),
            describe_narrowed("feature set", some, all, |variant| variant.feature_set),
        ])
    }

    fn is_gate_on(&self, gate: &str) -> bool {
        self.of
            .gates
            .iter()
            .find(|(own, _)| *own == gate)
            .map_or(self.other_gates, |(_, on)| *on)
    }
}

/// Words for the values that both lists allow, such as "profile a or b". None if both allow all.
fn describe_shared(noun: &str, a: &[&str], b: &[&str]) -> Option<String> {
    let (a, b) = if a.is_empty() { (b, a) } else { (a, b) };
    if a.is_empty() {
        return None;
    }
    Some(format!(
        "{noun} {}",
        wording::list(a.iter().filter(|item| allows(b, item)), "or")
    ))
}

/// Words for the values that `some` have on one axis. None if `all` have the same ones.
fn describe_narrowed<'a>(
    noun: &str,
    some: &[ClusterVariant<'a>],
    all: &[ClusterVariant<'a>],
    axis: fn(&ClusterVariant<'a>) -> &'a str,
) -> Option<String> {
    let of_some: BTreeSet<&str> = some.iter().map(axis).collect();
    let of_all: BTreeSet<&str> = all.iter().map(axis).collect();
    if of_some == of_all {
        return None;
    }
    Some(format!("{noun} {}", wording::list(of_some, "or")))
}

/// Joins the parts that are there with "and". None if neither is.
fn join_parts(parts: [Option<String>; 2]) -> Option<String> {
    if parts.iter().all(Option::is_none) {
        return None;
    }
    Some(wording::list(parts.into_iter().flatten(), "and"))
}

/// True if two lists allow a value in common. An empty list allows all.
fn intersect(a: &[&str], b: &[&str]) -> bool {
    a.is_empty() || a.iter().any(|item| allows(b, item))
}

fn allows(allowed: &[&str], item: &str) -> bool {
    allowed.is_empty() || allowed.contains(&item)
}
