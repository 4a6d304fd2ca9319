//! Which API groups a chart, an OLM package or a remote base brings, going by its name. Its CRDs
//! are not fetched.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::kube::cluster::rows;

/// A name with one of these words is that of an operator, or of its CRDs, rather than of an
/// application.
const OPERATOR_WORDS: [&str; 4] = ["operator", "controller", "crd", "crds"];
/// Words that say nothing of which project a name belongs to.
const COMMON_WORDS: [&str; 6] = ["chart", "charts", "helm", "k8s", "kube", "kubernetes"];
/// A shorter word matches a part of some API group by chance.
const SHORTEST_SIGN: usize = 4;
const INSTALLERS: &str = include_str!("../../schemas/installers.tsv");

static GROUPS_BY_NAME: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
    let table = rows(INSTALLERS);
    table
        .flat_map(|[names, groups]| names.split(' ').map(move |name| (name, groups)))
        .collect()
});

static LISTED_GROUPS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    GROUPS_BY_NAME
        .values()
        .flat_map(|groups| groups.split_whitespace())
        .collect()
});

/// A package brings a group if they have a sign in common. A sign is a domain from the table, or a
/// project's name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sign(String);

/// The name of a chart, of an OLM package, or of the repository of a remote base.
#[derive(Clone, Copy)]
pub struct Package<'a>(pub &'a str);

impl Package<'_> {
    /// The groups that the table lists for this package. Failing that, its first word, its first
    /// two words, and so on: `dragonfly-operator` brings `dragonflydb.io`, and
    /// `open-feature-operator` brings `core.openfeature.dev`.
    pub fn signs(self) -> Vec<Sign> {
        if let Some(groups) = GROUPS_BY_NAME.get(self.0) {
            return groups
                .split_whitespace()
                .map(|group| Sign(group.to_owned()))
                .collect();
        }
        let words = self
            .0
            .split('-')
            .filter(|word| !OPERATOR_WORDS.contains(word) && !COMMON_WORDS.contains(word));
        let mut signs = Vec::new();
        let mut start = String::new();
        for word in words {
            start.push_str(word);
            // A label of a group has at most 63 characters, so no longer name can match one.
            if start.len() > 63 {
                break;
            }
            if start.len() >= SHORTEST_SIGN {
                signs.push(Sign(start.clone()));
            }
        }
        signs
    }

    pub fn brings(self, group: &str) -> bool {
        let own = self.signs();
        signs_of(group).any(|sign| own.contains(&sign))
    }

    /// True if the table lists the groups of this package. Any other package may bring groups that
    /// the table lacks.
    pub fn is_listed(self) -> bool {
        GROUPS_BY_NAME.contains_key(self.0)
    }

    pub fn is_operator(self) -> bool {
        match GROUPS_BY_NAME.get(self.0) {
            Some(groups) => !groups.is_empty(),
            None => self.0.split('-').any(|word| OPERATOR_WORDS.contains(&word)),
        }
    }
}

/// The group and each domain above it, and each of its labels but the last.
pub fn signs_of(group: &str) -> impl Iterator<Item = Sign> {
    let labels = group
        .rsplit('.')
        .skip(1)
        .map(|label| label.replace('-', ""));
    let projects = labels
        .flat_map(|label| [label.strip_suffix("db").map(str::to_owned), Some(label)])
        .flatten();
    domains(group).map(str::to_owned).chain(projects).map(Sign)
}

/// Whether the table names a package that brings the group.
pub fn is_listed_group(group: &str) -> bool {
    domains(group).any(|domain| LISTED_GROUPS.contains(domain))
}

/// What to call the operator that serves a group. None if it is not a well-known one.
pub fn operator_name(group: &str) -> Option<&'static str> {
    for domain in domains(group) {
        let mut named = rows(include_str!("../../schemas/operator_names.tsv"));
        if let Some([_, name]) = named.find(|[listed, _]| *listed == domain) {
            return Some(name);
        }
        let mut installers = rows(INSTALLERS);
        if let Some([names, _]) =
            installers.find(|[_, groups]| groups.split(' ').any(|it| it == domain))
        {
            return names.split(' ').next();
        }
    }
    None
}

/// `a.example.com` and `example.com`. Groups of more labels than any real one has are cut short.
fn domains(group: &str) -> impl Iterator<Item = &str> {
    let above = std::iter::successors(Some(group), |domain| Some(domain.split_once('.')?.1));
    above.filter(|domain| domain.contains('.')).take(8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_brings_the_groups_of_the_table_or_of_its_name() {
        for (name, group, is_brought) in [
            ("cert-manager", "acme.cert-manager.io", true),
            ("kube-prometheus-stack", "monitoring.coreos.com", true),
            ("kube-prometheus-stack", "operators.coreos.com", false),
            ("grafana", "grafana.integreatly.org", false),
            ("dragonfly-operator", "dragonflydb.io", true),
            ("open-feature-operator", "core.openfeature.dev", true),
            ("temporal-worker-controller-crds", "temporal.io", true),
            ("open-webui", "opentelemetry.io", false),
            ("kube-operator", "operator.tigera.io", false),
        ] {
            assert_eq!(Package(name).brings(group), is_brought, "{name} {group}");
        }
    }

    #[test]
    fn no_name_is_listed_twice() {
        let names = rows(INSTALLERS).flat_map(|[names]| names.split(' '));
        assert_eq!(names.count(), GROUPS_BY_NAME.len());
    }
}
