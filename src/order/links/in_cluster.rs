//! What the cluster may have although no manifest shows it.

use super::Model;
use crate::kube::cluster::kubernetes;
use crate::kube::cluster::openshift::{self, Presence};
use crate::kube::kind::{self};
use crate::kube::needs::{self, Key, Requirement};
use crate::kube::target::Platform;

impl<'a> Model<'a> {
    /// When and where the platform serves this version of a kind, if it does.
    pub(super) fn platform_kind(
        &self,
        group: &'a str,
        kind: &'a str,
        version: &str,
    ) -> Option<Presence> {
        let known = self.kinds.of_platform(group, kind)?;
        if !known.versions().any(|served| served == version) {
            return None;
        }
        // An operator may copy its CRD in from a vendored module as its image is built.
        let maker = if self.kinds.schema_only_crds(group, kind).is_empty() {
            known.presence.maker
        } else {
            ""
        };
        Some(Presence {
            maker,
            ..known.presence
        })
    }

    /// True if the cluster may serve the kinds of an API group although no CRD for them was found.
    pub(super) fn may_serve_group(&self, group: &str) -> bool {
        self.plan.own_groups.contains(&group)
            || self.kinds.is_aggregated(group)
            || self.may_be_in_unread_part(&format!(".{group}"))
    }

    /// Whether the object is there without this set.
    pub fn cluster_has(&self, key: Key<'a>) -> bool {
        self.is_of_platform(key) || self.set.position.earlier(key).next().is_some()
    }

    /// Whether every new cluster has the object. That is not so of one that the set itself adds to
    /// the platform.
    pub fn is_of_platform(&self, key: Key<'a>) -> bool {
        self.is_built_in(key) || self.platform_object(key).is_some() && !self.adds_to_platform(key)
    }

    /// True if the set is a component of the platform, and provides the object.
    pub(super) fn adds_to_platform(&self, key: Key<'a>) -> bool {
        self.plan.behaviour.is_platform_component && self.providers(key).next().is_some()
    }

    /// Whether the object may exist although no member is that object, so that it must not be
    /// reported as missing.
    pub fn may_be_provided(&self, key: Key<'a>) -> bool {
        self.may_be_in_cluster(key) || self.set.position.find(Requirement::Object(key)).is_some()
    }

    /// True if the object may exist, going only by this set and what comes before it.
    pub(super) fn may_be_in_cluster(&self, key: Key<'a>) -> bool {
        self.providers(key).next().is_some()
            || self.may_be_in_unread_part(key.name)
            || self.may_share_namespace(key)
            || self.is_claimed_by_template(key)
            || key.is_namespace() && self.set.position.is_bootstrapped(key.name)
    }

    pub(super) fn is_built_in(&self, key: Key) -> bool {
        kubernetes::has_object(key)
            || self.set.existing_names.has(key)
            || needs::installed_names(key.group_kind()).any(|name| name == key.name)
            || key.is_namespace() && self.plan.own_namespaces.contains(&key.name)
    }

    pub fn platform_object(&self, key: Key) -> Option<Presence> {
        if self.set.target.platform == Platform::OpenShift {
            openshift::object(key)
        } else {
            None
        }
    }

    /// An object with no namespace lands in one that is not known here, which may be the right one.
    pub(super) fn may_share_namespace(&self, key: Key<'a>) -> bool {
        self.namesakes(key)
            .next()
            .is_some_and(|other| other.namespace.is_empty() || key.namespace.is_empty())
    }

    /// A StatefulSet makes claims named `<template>-<set>-<ordinal>`.
    pub(super) fn is_claimed_by_template(&self, key: Key<'a>) -> bool {
        if !key.is(kind::PERSISTENT_VOLUME_CLAIM) {
            return false;
        }
        let Some((stem, _)) = key.name.rsplit_once('-') else {
            return false;
        };
        for (at, _) in stem.match_indices('-') {
            let Some(set) =
                self.manifest(Key::new(kind::STATEFUL_SET, key.namespace, &stem[at + 1..]))
            else {
                continue;
            };
            let templates = set.spec()["volumeClaimTemplates"].items();
            if templates
                .iter()
                .any(|claim| claim["metadata"]["name"].text() == &stem[..at])
            {
                return true;
            }
        }
        false
    }
}
