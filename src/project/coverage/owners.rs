//! The owners and the charts within the loaded sets that lead to no set of the run.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::{CoverageItem, CoverageStatus, CoveredSet, Extent, Reason};
use crate::base::paths::absolute;
use crate::project::Project;
use crate::set::lead::{End, Lead};
use crate::set::owner_title;
use crate::set::source_map::Rendering;

/// For each folder and each file of an owner that points at it, whether the run has selected such a
/// set.
type Followed = FxHashMap<(PathBuf, PathBuf), bool>;

pub fn not_followed(project: &Project, loaded: &[CoveredSet]) -> Vec<CoverageItem> {
    let mut followed = Followed::default();
    for entry in &project.sets {
        let Some(owner) = &entry.owner else { continue };
        for path in &entry.settings.paths {
            *followed
                .entry((absolute(path), absolute(&owner.object.source.path)))
                .or_default() |= entry.is_selected;
        }
    }
    let mut items = Vec::new();
    for CoveredSet { set, .. } in loaded {
        for lead in &set.leads {
            let Some(status) = status(lead, &followed, &project.extent) else {
                continue;
            };
            let place = lead.owner.at_name();
            let owner = Some(owner_title(&lead.owner, &lead.title));
            items.push(CoverageItem {
                path: place.path().to_owned(),
                owner,
                status,
                finding: Some(place),
            });
        }
        if let Some(rendering) = &set.rendering {
            let owner = set.owner.as_deref();
            add_charts(rendering, &mut items);
            for path in &rendering.partial_schemas {
                let path = match owner {
                    Some(owner) if owner.is_synced_at(path) => owner.object.source.path.clone(),
                    _ => path.clone(),
                };
                let owner = owner.map(|owner| {
                    format!("the values of {}", owner_title(&owner.object, &owner.title))
                });
                let status = CoverageStatus::Unchecked(
                    "the chart's schema refers to one that is out of reach".to_owned(),
                );
                items.push(CoverageItem {
                    path,
                    owner,
                    status,
                    finding: None,
                });
            }
        }
    }
    items
}

/// The status of a lead's owner. None where a set stands for that owner in the account.
fn status(lead: &Lead, followed: &Followed, extent: &Extent) -> Option<CoverageStatus> {
    let cause = match &lead.end {
        End::Folder(folder) => match (
            followed.get(&(folder.clone(), absolute(&lead.owner.source.path))),
            extent,
        ) {
            (Some(true), _) | (Some(false), Extent::Narrowed) => return None,
            (None, Extent::Discovered(_)) => "it is not followed to its folder or chart",
            _ => return Some(CoverageStatus::PassedOver(Reason::OutsideRun)),
        },
        End::Missing => "its folder is missing",
        End::NotFetched(_) => "its chart is not fetched",
        End::UnnamedChart => "`sync` cannot tell which chart it means",
        End::OutOfReach(cause) => cause,
    };
    Some(CoverageStatus::Unchecked(cause.to_owned()))
}

fn add_charts(rendering: &Rendering, items: &mut Vec<CoverageItem>) {
    for chart in &rendering.unrendered_charts {
        let place = chart.finding.location.clone();
        let owner = Some(format!("chart {}", chart.name));
        let status = CoverageStatus::Unchecked(chart.cause.clone());
        items.push(CoverageItem {
            path: place.path().to_owned(),
            owner,
            status,
            finding: Some(place),
        });
    }
}
