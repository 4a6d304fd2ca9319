//! What a set installs without showing the objects, and which objects that could plausibly be.
//!
//! A chart names what it makes after its release, after itself, or as its values say. That is a
//! heuristic, so it decides only whether a warning is given.

use rustc_hash::FxHashSet;

use super::installations::chart_name;
use super::values::ValueReference;
use crate::kube::installers::Package;
use crate::kube::kind::SERVICE;
use crate::kube::needs::Key;
use crate::yaml::Node;

/// A shorter word, such as `db`, is in too many names by chance.
const MIN_WORD: usize = 3;

/// The longest name of an object.
const MAX_NAME: usize = 253;

/// The start of too many charts' names to say anything of their objects.
const GENERIC_WORDS: [&str; 6] = ["app", "chart", "helm", "k8s", "kube", "kubernetes"];

/// A chart that is not fetched, a path in another repository, or a set that could not be built.
#[derive(Clone, Debug)]
pub struct Unseen {
    /// Whose it is: "HelmRelease shop/till". Empty for a part of the set's own build.
    pub title: String,
    /// Where its objects land. None for the namespaces of the set itself.
    pub namespace: Option<String>,
    pub is_chart: bool,
    /// None where nothing tells what it holds.
    pub naming: Option<ObjectNaming>,
}

/// What the objects of a chart or of a remote base may be named after.
#[derive(Clone, Debug, Default)]
pub struct ObjectNaming {
    releases: Vec<String>,
    /// The names of charts and of projects.
    packages: Vec<String>,
    /// In lower case, and without those that refer to an object.
    keys: FxHashSet<String>,
    strings: FxHashSet<String>,
    /// The kinds of the manifests that the values hold.
    kinds: FxHashSet<String>,
}

impl Unseen {
    pub fn may_make(&self, key: Key) -> bool {
        let Some(naming) = &self.naming else {
            // It would excuse every store and every issuer of the cluster.
            return !key.namespace.is_empty() || !key.is_custom();
        };
        // An operator makes Services for the resources that its own chart holds.
        if key.is(SERVICE) && naming.packages.iter().any(|it| Package(it).is_listed()) {
            return true;
        }
        naming.fits(key.name) && (!key.is_custom() || naming.speaks_of(key.kind))
    }

    pub fn is_release_named(&self, name: &str) -> bool {
        let mut releases = self.naming.iter().flat_map(|it| &it.releases);
        releases.any(|release| release == name)
    }

    /// As [`Self::may_make`], for an object that the chart's own values refer to. People name such an
    /// object after the release as well, so that alone is no sign.
    pub fn may_make_for_itself(&self, name: &str) -> bool {
        let Some(naming) = &self.naming else {
            return true;
        };
        let last_word = name.rsplit('-').next().unwrap_or(name);
        naming.strings.contains(name)
            || naming.keys.contains(name)
            || naming.releases.iter().any(|release| release == name)
            || naming.fits(name) && naming.keys.contains(last_word)
    }
}

impl ObjectNaming {
    pub fn add_release(&mut self, name: &str) {
        self.releases.push(name.to_lowercase());
    }

    /// `written` is a name, or a path or an address that ends in one.
    pub fn add_package(&mut self, written: &str) {
        self.packages.push(chart_name(written).to_lowercase());
    }

    pub fn add_values(&mut self, values: &Node) {
        if let Some(text) = values.as_str() {
            self.add_string(text);
        }
        for item in values.items() {
            self.add_values(item);
        }
        for entry in values.entries() {
            if ValueReference::read(entry).is_some() {
                continue;
            }
            match entry.key.as_str() {
                "fullnameOverride" | "nameOverride" => self.add_release(entry.value.text()),
                "kind" if values.get("apiVersion").is_some() => {
                    self.kinds.insert(entry.value.text().to_owned());
                }
                _ => {}
            }
            self.keys.insert(entry.key.to_lowercase());
            self.add_values(&entry.value);
        }
    }

    /// A string of many lines may be a manifest, as in `extraObjects`.
    fn add_string(&mut self, text: &str) {
        if text.len() <= MAX_NAME && !text.contains('\n') {
            self.strings.insert(text.to_owned());
            return;
        }
        for (key, value) in text.lines().filter_map(|line| line.split_once(": ")) {
            let value = value.trim().trim_matches(['"', '\'']).to_owned();
            match key.trim_start_matches([' ', '-']) {
                "kind" => _ = self.kinds.insert(value),
                "name" => _ = self.strings.insert(value),
                _ => {}
            }
        }
    }

    fn fits(&self, name: &str) -> bool {
        let first = first_word(name);
        let mut prefixes = (name.match_indices('-').map(|(end, _)| &name[..end])).chain([name]);
        let mut own_names = self.releases.iter().chain(&self.packages);
        own_names.any(|own| is_named_after(name, own))
            || self.packages.iter().any(|it| is_of_project(first, it))
            || prefixes.any(|prefix| self.keys.contains(prefix) || self.strings.contains(prefix))
    }

    /// An operator's chart brings its kinds, and leaves their objects to its users. So a chart makes
    /// a ClusterIssuer only if its name or its values speak of issuers.
    fn speaks_of(&self, kind: &str) -> bool {
        let start = kind.rfind(char::is_uppercase).unwrap_or_default();
        let word = kind[start..].to_lowercase();
        let mut texts = (self.releases.iter().chain(&self.packages)).chain(&self.keys);
        self.kinds.contains(kind) || texts.any(|text| text.trim_end_matches('s').ends_with(&word))
    }
}

pub fn first_word(name: &str) -> &str {
    name.split(['-', '.', ':', '_']).next().unwrap_or(name)
}

/// As `ledger-primary` and `vmsingle-ledger` are after `ledger`.
pub fn is_named_after(name: &str, other: &str) -> bool {
    other.len() >= MIN_WORD && name.contains(other) || first_word(name) == other
}

/// As `argocd` is of argo-cd, `istiod` of istio, and `prometheus` of kube-prometheus-stack.
fn is_of_project(word: &str, package: &str) -> bool {
    let mut words = package.split('-');
    words.any(|it| it.len() >= MIN_WORD && !GENERIC_WORDS.contains(&it) && word.starts_with(it))
}
