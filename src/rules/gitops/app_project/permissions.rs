//! What an AppProject permits. Each answer is a refusal only where the files prove it.
//!
//! Follows `pkg/apis/application/v1alpha1/app_project_types.go` and `NormalizeGitURL` in
//! `util/git/git.go` of argoproj/argo-cd.

use globset::GlobBuilder;

use crate::kube::cluster::Scope;
use crate::kube::kind::GroupKind;
use crate::owners::Destination;
use crate::owners::argocd::{IN_CLUSTER_NAME, IN_CLUSTER_SERVER, RegisteredCluster};
use crate::yaml::Node;

/// The list in the project's `spec` that stands in the way.
pub type Refusal = Option<List>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum List {
    SourceRepos,
    Destinations,
    AllowedKinds(Scope),
    DeniedKinds(Scope),
}

impl List {
    pub fn field(self) -> &'static str {
        match self {
            Self::SourceRepos => "sourceRepos",
            Self::Destinations => "destinations",
            Self::AllowedKinds(Scope::Cluster) => "clusterResourceWhitelist",
            Self::AllowedKinds(Scope::Namespaced) => "namespaceResourceWhitelist",
            Self::DeniedKinds(Scope::Cluster) => "clusterResourceBlacklist",
            Self::DeniedKinds(Scope::Namespaced) => "namespaceResourceBlacklist",
        }
    }
}

pub fn refuses_kind(spec: &Node, kind: GroupKind, name: &str, scope: Scope) -> Refusal {
    let (allowed, denied) = (List::AllowedKinds(scope), List::DeniedKinds(scope));
    let allows_all = scope == Scope::Namespaced && spec[allowed.field()].items().is_empty();
    if lists(&spec[denied.field()], kind, name) {
        Some(denied)
    } else if allows_all || lists(&spec[allowed.field()], kind, name) {
        None
    } else {
        Some(allowed)
    }
}

fn lists(list: &Node, kind: GroupKind, name: &str) -> bool {
    list.items().iter().any(|item| {
        matches(item["kind"].text(), kind.kind)
            && matches(item["group"].text(), kind.group)
            && (item["name"].text().is_empty() || matches(item["name"].text(), name))
    })
}

pub fn refuses_repository(spec: &Node, url: &str) -> Refusal {
    let (url, mut is_allowed) = (normalized(url), false);
    for pattern in spec["sourceRepos"].items().iter().map(Node::text) {
        let denied = pattern.strip_prefix('!');
        let is_match = matches_url(&normalized(denied.unwrap_or(pattern)), &url);
        if denied.is_some() && is_match {
            return Some(List::SourceRepos);
        }
        // A pattern that denies something else allows this.
        is_allowed |= denied.is_some() || is_match;
    }
    if is_allowed {
        None
    } else {
        Some(List::SourceRepos)
    }
}

/// An Application names its cluster by URL or by name. Mostly, only Argo CD knows the other.
#[derive(Clone, Copy, Default)]
pub struct ClusterNames<'a> {
    server: Option<&'a str>,
    name: Option<&'a str>,
}

impl<'a> ClusterNames<'a> {
    pub fn of(destination: &'a Destination) -> Self {
        let (server, name) = match destination {
            Destination::Server(server) => (Some(server.as_str()), None),
            Destination::Name(name) if name == IN_CLUSTER_NAME => {
                (Some(IN_CLUSTER_SERVER), Some(name.as_str()))
            }
            Destination::Name(name) => (None, Some(name.as_str())),
            Destination::Own | Destination::KubeConfig(..) | Destination::Unknown => (None, None),
        };
        Self { server, name }
    }

    pub fn of_registered(cluster: &'a RegisteredCluster) -> Self {
        Self {
            server: cluster.server.known().map(|it| it.trim_end_matches('/')),
            name: cluster.name.known(),
        }
    }
}

pub fn refuses_destination(spec: &Node, cluster: ClusterNames, namespace: &str) -> Refusal {
    let ClusterNames { server, name } = cluster;
    let mut may_be_allowed = false;
    for item in spec["destinations"].items() {
        let by_server = possible_matches(item["server"].text(), server);
        let by_name = possible_matches(item["name"].text(), name);
        let namespace_matches = matches_or_negates(item["namespace"].text(), namespace);
        let negates = |key: &str| item[key].text().starts_with('!');
        let mut is_denied = true;
        for (&server_matches, &name_matches) in by_server
            .iter()
            .flat_map(|a| by_name.iter().map(move |b| (a, b)))
        {
            let allows = (server_matches || name_matches) && namespace_matches;
            let denies = !name_matches && negates("name")
                || !server_matches && negates("server") && namespace_matches
                || !namespace_matches && negates("namespace") && server_matches;
            may_be_allowed |= allows;
            is_denied &= !allows && denies;
        }
        if is_denied {
            return Some(List::Destinations);
        }
    }
    if may_be_allowed {
        None
    } else {
        Some(List::Destinations)
    }
}

/// Whether the pattern matches: both answers, if that depends on a value that is not known.
fn possible_matches(pattern: &str, value: Option<&str>) -> Vec<bool> {
    match (pattern, value) {
        ("", _) => vec![false],
        ("*", _) => vec![true],
        (_, Some(value)) => vec![matches_or_negates(pattern, value)],
        (_, None) => vec![false, true],
    }
}

fn matches_or_negates(pattern: &str, text: &str) -> bool {
    pattern
        .strip_prefix('!')
        .map_or_else(|| matches(pattern, text), |negated| !matches(negated, text))
}

fn matches(pattern: &str, text: &str) -> bool {
    glob_matches(pattern, text, false)
}

/// In a URL, `*` stays within one part of the path, and `**` does not.
fn matches_url(pattern: &str, url: &str) -> bool {
    glob_matches(
        &pattern.replace("**", "*"),
        url,
        !pattern.contains("**") && pattern != "*",
    )
}

fn glob_matches(pattern: &str, text: &str, stops_at_slash: bool) -> bool {
    // Nearly every pattern is a name or `*`, and compiling a glob is slow.
    if !pattern.contains(['*', '?', '[', '{']) {
        return pattern == text;
    }
    let glob = || {
        GlobBuilder::new(pattern)
            .literal_separator(stops_at_slash)
            .build()
    };
    pattern == "*" && !stops_at_slash
        || glob().is_ok_and(|glob| glob.compile_matcher().is_match(text))
}

fn normalized(url: &str) -> String {
    let url = url.trim().to_lowercase();
    let is_scp_style = !url.contains("://")
        && url
            .split_once(':')
            .is_some_and(|(host, _)| host.contains('@'));
    let url = if is_scp_style {
        url.replacen(':', "/", 1)
    } else {
        url
    };
    let url = url.strip_prefix("ssh://").unwrap_or(&url);
    url.strip_suffix(".git").unwrap_or(url).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml;

    fn spec(text: &str) -> Node {
        yaml::roots(text).next().unwrap()
    }

    #[test]
    fn repositories_are_compared_in_their_normal_form() {
        for (patterns, url, is_permitted) in [
            ("'*'", "https://a.test/team/fleet", true),
            (
                "'https://a.test/team/fleet.git'",
                "https://A.test/team/fleet",
                true,
            ),
            (
                "'git@a.test:team/*'",
                "ssh://git@a.test/team/fleet.git",
                true,
            ),
            ("'https://a.test/*'", "https://a.test/team/fleet", false),
            ("'https://a.test/**'", "https://a.test/team/fleet", true),
            (
                "'*', '!https://a.test/team/*'",
                "https://a.test/team/fleet",
                false,
            ),
            (
                "'!https://a.test/other/*'",
                "https://a.test/team/fleet",
                true,
            ),
            ("", "https://a.test/team/fleet", false),
        ] {
            let refusal = refuses_repository(&spec(&format!("sourceRepos: [{patterns}]")), url);
            assert_eq!(refusal.is_none(), is_permitted, "{patterns}");
        }
    }

    #[test]
    fn a_destination_is_refused_only_whatever_the_cluster_is_called() {
        let destination = Destination::Server("https://one.test".to_owned());
        let cluster = ClusterNames::of(&destination);
        for (items, is_permitted) in [
            ("{server: '*', namespace: 'sh*'}", true),
            ("{server: 'https://two.test', namespace: '*'}", false),
            ("{name: staging, namespace: shop}", true),
            ("{name: staging, namespace: other}", false),
            (
                "{server: '*', namespace: '*'}, {server: '*', namespace: '!shop'}",
                false,
            ),
            ("{server: '*', namespace: '!other'}", true),
            (
                "{server: '*', namespace: '*'}, {name: '!staging', namespace: '*'}",
                true,
            ),
        ] {
            let refusal =
                refuses_destination(&spec(&format!("destinations: [{items}]")), cluster, "shop");
            assert_eq!(refusal.is_none(), is_permitted, "{items}");
        }
    }
}
