//! What a change does to each object, field by field. `docs/diff.md` states the rules.
//!
//! Objects are compared with their real values, and all that leaves this module is masked.

mod changes;
mod fields;
mod findings;
mod gaps;
mod hooks;
mod lines;
mod lists;
mod pair;
mod renames;
mod versions;

use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

pub use fields::Field;
pub use findings::ShownFindings;
pub use gaps::NotCompared;
pub use lines::{Line, Sign};
pub use versions::VersionChange;

use crate::diagnostic::ObjectName;
use crate::order::applier;
use crate::order::links::Model;
use crate::secrets::{Masked, Secrets};
use crate::set::Set;
use crate::set::name::SetName;
use crate::validate::schema::Catalog;
use findings::FindingsByObject;

/// In the order in which a reviewer wants to hear of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Delete,
    Recreate,
    /// The object leaves the files, and stays in the cluster.
    Orphan,
    Change,
    Create,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Delete => "delete",
            Self::Recreate => "recreate",
            Self::Orphan => "orphan",
            Self::Change => "change",
            Self::Create => "create",
        }
    }
}

pub struct ObjectChange {
    pub action: Action,
    pub set: Arc<SetName>,
    pub object: ObjectName,
    /// Empty unless the object is there both before and after.
    pub fields: Vec<Field>,
    /// The whole object, if it is there only before or only after.
    pub manifest: Option<serde_json::Value>,
    /// What is lost as it is deleted or recreated: "the data on its volume".
    pub loss: Option<&'static str>,
    pub is_hook: bool,
    /// Whether its Pods are replaced.
    pub restarts: bool,
    pub versions: Vec<VersionChange>,
    pub findings: Vec<Masked>,
}

#[derive(Default)]
pub struct Diff {
    pub changes: Vec<ObjectChange>,
    /// The charts that sets are rendered from, where the change is to their version.
    pub charts: Vec<(Arc<SetName>, VersionChange)>,
    pub not_compared: Vec<NotCompared>,
    /// The findings that stand with a change.
    pub shown: ShownFindings,
}

impl Diff {
    /// `findings` are those of all the sets.
    pub fn of(sets: &[(&Set, &Catalog)], findings: &[Masked]) -> Self {
        let findings = FindingsByObject::new(findings);
        let present: Vec<&Set> = sets.iter().map(|(set, _)| *set).collect();
        let everywhere = secrets_of_both_sides(&present);
        let of_sets: Vec<Self> = sets
            .par_iter()
            .map(|(set, catalog)| Self::of_set(set, catalog, &findings, &everywhere))
            .collect();
        let mut diff = Self::default();
        for other in of_sets {
            diff.changes.extend(other.changes);
            diff.charts.extend(other.charts);
            diff.not_compared.extend(other.not_compared);
            diff.shown.extend(other.shown);
        }
        diff.changes
            .extend(changes::of_abandoned_sets(&present, &everywhere));
        diff
    }

    fn of_set(
        set: &Set,
        catalog: &Catalog,
        findings: &FindingsByObject,
        everywhere: &Secrets,
    ) -> Self {
        let name = Arc::new(set.name());
        let plan = applier::plan(set);
        let mut changes = changes::of_set(&Model::new(set, &plan), catalog, &name, everywhere);
        versions::drop_known(set, &mut changes);
        let charts = versions::of_set(set).into_iter();
        Self {
            shown: findings.attach(&set.label(), &mut changes),
            not_compared: gaps::of_set(set, &plan, &name),
            charts: charts.map(|chart| (Arc::clone(&name), chart)).collect(),
            changes,
        }
    }
}

fn secrets_of_both_sides(present: &[&Set]) -> Secrets {
    let previous = present.iter().find_map(|set| set.previous.as_ref());
    let earlier = previous.iter().flat_map(|previous| previous.state.sets());
    let sets = present.iter().copied().chain(earlier);
    Secrets::hidden_in(&sets.flat_map(Set::objects_and_owner).collect::<Vec<_>>())
}
