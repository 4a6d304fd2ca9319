//! A change that has Flux uninstall a release and install it afresh, where it would otherwise upgrade.

use super::Set;
use crate::base::source::Location;
use crate::kube::manifest::Object;
use crate::owners::flux::changed_target;
use crate::owners::{Owner, Pointer};

pub struct Reinstall {
    /// What has changed: "release name".
    pub changed: &'static str,
    pub place: Location,
}

impl Reinstall {
    /// For the set of a HelmRelease.
    pub fn of_set(set: &Set) -> Option<Self> {
        let previous = set.previous.as_ref()?;
        let new = set.owner.as_deref()?;
        let release = new.helm_release().filter(|it| !it.is_suspended)?;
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

    /// For a HelmRelease whose chart is not rendered. Only one from a Helm repository has the name
    /// that the HelmRelease gives.
    pub fn of_owner(old: &Object, new: &Object) -> Option<Self> {
        let (before, after) = (Owner::read(old)?, Owner::read(new)?);
        let release = after.helm_release().filter(|it| !it.is_suspended)?;
        if let Some(found) = Self::for_target(old, new) {
            return Some(found);
        }
        let (before, after) = (before.pointers.first()?, after.pointers.first()?);
        if packaged_name(before)? == packaged_name(after)? || !release.reinstalls_other_chart {
            return None;
        }
        Some(Self {
            changed: "chart name",
            place: new.at(after.span),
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

fn packaged_name(pointer: &Pointer) -> Option<&str> {
    pointer
        .source_object()
        .filter(|it| it.kind == "HelmRepository")?;
    pointer.literal_path()?.rsplit('/').next()
}
