//! What a repository wants from elsewhere: all that its renderings and its owners have looked for
//! in the lock.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::diagnostic::Severity;
use crate::kube::kind::HELM_RELEASE;
use crate::kube::manifest::Object;
use crate::owners::remote::RemoteSource;
use crate::project::Project;
use crate::set::Set;
use crate::set::lead::End;
use crate::system::Reads;
use crate::system::reads::Want;
use crate::validate::schema::{Catalog, Request};

#[derive(Default)]
pub struct Wanted {
    pub sources: BTreeMap<RemoteSource, Want>,
    /// The HelmReleases whose chart the files do not name in full.
    pub unresolved: BTreeSet<String>,
}

impl Wanted {
    /// What can be found with no set rendered: remote bases, `helmCharts`, chart dependencies and
    /// OpenShift releases.
    pub fn by_renderings(project: &Project) -> Self {
        let sets = project.order.with_earlier(project.selected());
        let reads: Vec<&Reads> = sets.into_par_iter().map(|id| project.reads(id)).collect();
        let mut wanted = Self::default();
        for (source, want) in reads.into_iter().flat_map(|reads| &reads.sources) {
            wanted
                .sources
                .entry(source.clone())
                .or_insert_with(|| want.clone());
        }
        wanted
    }

    /// Adds the charts of the owners in the rendered sets. A patch may have changed a version, so
    /// the files alone cannot tell.
    pub fn add_leads(&mut self, sets: &[&Set]) {
        for lead in sets.iter().flat_map(|set| &set.leads) {
            if let Some(chart) = &lead.chart {
                let want = Want {
                    named_in: Some(lead.owner.source.path.clone()),
                    usage: chart.usage(),
                };
                self.sources.entry(chart.source.clone()).or_insert(want);
            } else if lead.end == End::UnnamedChart && lead.owner.is(HELM_RELEASE) {
                self.unresolved.insert(lead.title.clone());
            }
        }
    }
}

/// The public catalog's files for the kinds that nothing else has a schema for. The given catalogs
/// do not include it.
pub fn unknown_kinds(sets: &[(&Set, Catalog)]) -> BTreeSet<String> {
    let mut known: FxHashSet<(&str, &str)> = FxHashSet::default();
    for (set, _) in sets {
        let other_files = set
            .vendored
            .iter()
            .chain(&set.openshift_api)
            .chain(set.existing_files());
        let objects = set
            .objects()
            .chain(other_files.flat_map(|file| &file.objects));
        known.extend(
            objects
                .filter(|object| object.is_crd())
                .map(Object::defined_kind),
        );
    }
    let mut unknown = BTreeSet::new();
    for (set, catalog) in sets {
        let mut seen = FxHashSet::default();
        for object in set
            .objects()
            .filter(|object| object.built_in_versions.is_empty() && !object.is_tool_config())
        {
            let Object {
                group,
                kind,
                version,
                ..
            } = object;
            if group.contains('.')
                && [group, kind, version]
                    .iter()
                    .all(|text| is_plain_name(text))
                && !known.contains(&(group.as_str(), kind.as_str()))
                && seen.insert((group, kind, version))
                && !catalog
                    .check(&Request::new(object, Severity::Error))
                    .checked
            {
                unknown.insert(format!("{group}/{kind}_{version}.json").to_lowercase());
            }
        }
    }
    unknown
}

/// A schema's path becomes a pattern for git, so each of its parts must hold nothing but a name.
fn is_plain_name(text: &str) -> bool {
    text.chars()
        .all(|letter| letter.is_ascii_alphanumeric() || "-.".contains(letter))
}
