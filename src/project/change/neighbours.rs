//! The sets whose own objects a change leaves alone, and whose findings it alters all the same: one
//! that needs a Namespace which is gone, say, or whose AppProject no longer permits it.
//!
//! Only a check can tell. So the sets that may notice the change are checked, and those with any
//! finding are checked as they were before it too.

use aho_corasick::AhoCorasick;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::comparison::{Comparison, SetDifference};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::{Rule, Severity};
use crate::engine;
use crate::kube::cluster::Scope;
use crate::kube::kind::{self, GroupKind};
use crate::owners::flux::FluxKustomization;
use crate::owners::is_owner;
use crate::project::Project;
use crate::set::Set;
use crate::set::graph::SetId;
use crate::set::installations::{self, ChartSources};
use crate::set::source_map::Recipe;

/// Another set looks an object of these kinds up by its name. Any other kind it may also list as a
/// whole.
const NAMED_KINDS: [GroupKind; 4] = [
    kind::CONFIG_MAP,
    kind::SECRET,
    kind::SERVICE,
    kind::SERVICE_ACCOUNT,
];

/// Those of the `others` that have a finding which they did not have before the change.
pub fn with_new_findings(comparison: &Comparison, others: Vec<SetId>) -> Vec<SetId> {
    let signs = Signs::of(&comparison.differences());
    let present = comparison.present;
    let candidates: Vec<SetId> = others
        .into_par_iter()
        .filter(|&id| signs.may_be_noticed_by(present, id))
        .collect();
    let mut with_findings: Vec<_> = candidates
        .iter()
        .copied()
        .zip(findings(present, &candidates))
        .collect();
    with_findings.retain(|(id, found)| !found.is_empty() && comparison.predecessors[*id].is_some());
    let predecessors: Vec<SetId> = with_findings
        .iter()
        .filter_map(|(id, _)| comparison.predecessors[*id])
        .collect();
    let before = findings(comparison.previous, &predecessors);
    with_findings
        .into_iter()
        .zip(before)
        .filter(|((_, now), then)| !now.is_subset(then))
        .map(|((id, _), _)| id)
        .collect()
}

/// For each of the sets, what tells its findings apart.
fn findings(project: &Project, ids: &[SetId]) -> Vec<FxHashSet<(Rule, Severity, String)>> {
    if ids.is_empty() {
        return Vec::new();
    }
    let each = project
        .load_some(ids)
        .into_par_iter()
        .zip(ids)
        .map(|(set, &id)| {
            let set = set?;
            let outcome = engine::check(&set, &*project.catalog(&project.sets[id], &set).ok()?);
            let all = outcome.diagnostics.iter().flat_map(Diagnostic::with_peers);
            Some(
                all.map(|found| (found.rule, found.severity, found.message.clone()))
                    .collect(),
            )
        });
    each.map(Option::unwrap_or_default).collect()
}

/// What a set would have to mention in order to look up one of the objects that differ. It errs
/// towards yes.
struct Signs {
    /// Whether any set may be affected, as by a CRD, a default class or an operator that is gone.
    is_cluster_wide: bool,
    names: Words,
    /// The namespaces in which an object differs that may be found without its name.
    listed_namespaces: Words,
    /// The namespaces in which any object differs. A template can make a name that none of its
    /// files spells out.
    all_namespaces: Words,
    /// The namespaces in which something differs that may be a controller's settings.
    settings_namespaces: FxHashSet<String>,
    /// The namespaces that the change stays within. None if one is not known, or if a custom kind
    /// differs, which may be seen from anywhere.
    confined_to: Option<Words>,
}

struct Words(Option<AhoCorasick>);

impl Words {
    fn new(words: FxHashSet<&str>) -> Self {
        Self(AhoCorasick::new(words).ok())
    }

    fn are_in(&self, text: &str) -> bool {
        self.0.as_ref().is_none_or(|words| words.is_match(text))
    }

    /// Unlike [`Words::are_in`], this does not find `shop` in `shop-2`.
    fn are_whole_in(&self, text: &str) -> bool {
        let is_of_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '-';
        self.0.as_ref().is_none_or(|words| {
            words.find_overlapping_iter(text).any(|found| {
                !text[..found.start()].ends_with(is_of_name)
                    && !text[found.end()..].starts_with(is_of_name)
            })
        })
    }
}

impl Signs {
    fn of(differences: &[SetDifference]) -> Self {
        let mut is_cluster_wide = false;
        let mut names = FxHashSet::default();
        let mut listed_namespaces = FxHashSet::default();
        let mut all_namespaces = FxHashSet::default();
        let mut settings_namespaces = FxHashSet::default();
        for &SetDifference {
            object,
            namespace,
            is_removed,
        } in differences
        {
            names.insert(object.name.as_str());
            if object.is_namespace() {
                continue;
            }
            let is_cluster_scoped =
                object.built_in_versions.first().and_then(|api| api.scope) == Some(Scope::Cluster);
            let was_installer = is_removed
                && !installations::by_object(object, &ChartSources::default()).is_empty();
            all_namespaces.insert(namespace);
            if !is_owner(object) {
                settings_namespaces.insert(namespace.to_owned());
            }
            if !NAMED_KINDS.contains(&object.group_kind()) {
                listed_namespaces.insert(namespace);
                is_cluster_wide |= is_cluster_scoped || was_installer || namespace.is_empty();
            }
        }
        Self {
            is_cluster_wide,
            names: Words::new(names),
            listed_namespaces: Words::new(listed_namespaces),
            all_namespaces: Words::new(all_namespaces),
            settings_namespaces,
            confined_to: confinement(differences),
        }
    }

    fn may_be_noticed_by(&self, project: &Project, id: SetId) -> bool {
        let entry = &project.sets[id];
        let survey = project.loader().survey(entry);
        let Ok(set) = &survey.set else { return false };
        if self.is_cluster_wide {
            return true;
        }
        let substitutes = entry
            .owner
            .as_ref()
            .and_then(|owner| owner.kustomization())
            .is_some_and(FluxKustomization::may_substitute);
        let is_templated =
            substitutes || survey.reads.lists_crds || !survey.reads.sources.is_empty();
        let namespaces = if is_templated {
            &self.all_namespaces
        } else {
            &self.listed_namespaces
        };
        if let Some(owner) = &entry.owner {
            let is_noticed = namespaces.are_in(set.default_namespace())
                || self.names.are_in(set.default_namespace())
                || self
                    .settings_namespaces
                    .contains(owner.object.namespace.as_str())
                || owner.mentions(&|text| self.names.are_in(text));
            if is_noticed {
                return true;
            }
        }
        let mut sources = set
            .own_files()
            .filter_map(|path| project.files.source(path).ok());
        // The overlays of one base share all their names, and differ in their namespace.
        if let Some(changed) = &self.confined_to
            && !is_templated
            && spells_out_namespaces(set)
        {
            return sources.any(|source| changed.are_whole_in(&source.text));
        }
        sources.any(|source| self.names.are_in(&source.text) || namespaces.are_in(&source.text))
    }
}

fn confinement(differences: &[SetDifference]) -> Option<Words> {
    let mut namespaces = FxHashSet::default();
    for difference in differences {
        let object = difference.object;
        let namespace = if object.is_namespace() {
            object.name.as_str()
        } else {
            difference.namespace
        };
        if namespace.is_empty() || object.built_in_versions.is_empty() {
            return None;
        }
        namespaces.insert(namespace);
    }
    Some(Words::new(namespaces))
}

/// Whether the set's files name each namespace that it can reach: its kustomization gives the
/// objects theirs, and a built-in kind refers to no other without naming it.
fn spells_out_namespaces(set: &Set) -> bool {
    let (Some(rendering), [folder]) = (&set.rendering, &set.paths[..]) else {
        return false;
    };
    let Recipe {
        layers, resources, ..
    } = &rendering.recipe;
    let mut objects = resources.iter().flat_map(|file| &file.objects);
    layers
        .iter()
        .any(|layer| layer.source.path.parent() == Some(folder) && layer.namespace().is_some())
        && layers.iter().all(|it| !it.may_inflate_chart())
        && objects.all(|object| !object.built_in_versions.is_empty())
}
