//! A change that has Flux uninstall a release and install it afresh, where it would otherwise upgrade.
//!
//! A release that is suspended counts too: the commit that resumes it shows no such change.

use super::Set;
use crate::base::source::Location;
use crate::kube::manifest::Object;
use crate::owners::Owner;
use crate::owners::flux::changed_target;
use crate::owners::remote::RemoteSource;

pub struct Reinstall {
    /// What has changed: "release name".
    pub changed: &'static str,
    pub place: Location,
}

impl Reinstall {
    /// For [`Self::place`].
    pub const LABEL: &str = "Flux uninstalls the release first";

    /// For the set of a HelmRelease.
    pub fn of_set(set: &Set) -> Option<Self> {
        let previous = set.previous.as_ref()?;
        let new = set.owner.as_deref()?;
        let release = new.helm_release()?;
        let old_set = previous.state.set(previous.own()?);
        if let Some(found) = Self::for_target(&old_set.owner.as_ref()?.object, &new.object) {
            return Some(found);
        }
        let [before, after] = [old_set, set].map(|set| set.rendering.as_ref()?.chart_name.as_ref());
        let [before, after] = [before?, after?];
        let [old_name, new_name] = [before, after].map(|it| it.text().trim_matches(['"', '\'']));
        if old_name == new_name || !release.reinstalls_other_chart {
            return None;
        }
        Some(Self {
            changed: "chart name",
            place: after.clone(),
        })
    }

    /// For a HelmRelease whose chart is not rendered. Each version of it comes with the set that has it.
    pub fn of_owner(
        (old_set, old): (&Set, &Object),
        (new_set, new): (&Set, &Object),
    ) -> Option<Self> {
        if let Some(found) = Self::for_target(old, new) {
            return Some(found);
        }
        let (before, after) = (Owner::read(old)?, Owner::read(new)?);
        if packaged_name(old_set, &before)? == packaged_name(new_set, &after)?
            || !after.helm_release()?.reinstalls_other_chart
        {
            return None;
        }
        let span = new
            .spec()
            .get("chartRef")
            .map_or(after.pointers.first()?.span, |it| it.span);
        Some(Self {
            changed: "chart name",
            place: new.at(span),
        })
    }

    fn for_target(old: &Object, new: &Object) -> Option<Self> {
        let (changed, span) = changed_target(old, new)?;
        Some(Self {
            changed,
            place: new.at(span),
        })
    }
}

/// A chart from a Helm repository or a registry has the name that it is fetched by.
fn packaged_name<'a>(set: &'a Set, release: &'a Owner) -> Option<&'a str> {
    let pointer = release.pointers.first()?;
    if pointer.source_object()?.kind == "HelmRepository" {
        return pointer.literal_path()?.rsplit('/').next();
    }
    let lead = set.leads.iter().find(|it| it.title == release.title)?;
    match &lead.chart.as_ref()?.source {
        RemoteSource::Chart { name, .. } => Some(name),
        _ => None,
    }
}
