//! A PersistentVolumeClaim is healthy once it is bound.
//!
//! Follows `pkg/controller/volume/persistentvolume/pv_controller.go` in Kubernetes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Stall, Waves};
use crate::diagnostic::{Rule, Severity};
use crate::kube::keys::DEFAULT_STORAGE_CLASS;
use crate::kube::kind::{self, GroupKind, PERSISTENT_VOLUME, STORAGE_CLASS};
use crate::kube::manifest::Object;
use crate::kube::needs::{Key, Requirement};
use crate::order::applier::argocd::HealthCheck;
use crate::order::links::Model;
use crate::order::plan::MemberId;

pub struct Claims<'s, 'm, 'a> {
    waves: &'s Waves<'m, 'a>,
    /// For each claim, the earliest member whose Pods use it.
    first_users: FxHashMap<Key<'a>, MemberId>,
    /// For each string in a custom resource, the earliest that holds it. An operator may make Pods
    /// for a claim so named.
    first_mentions: FxHashMap<&'a str, MemberId>,
    /// The names of the claims that a volume is reserved for. Such a claim binds whatever its class
    /// says.
    reserved: FxHashSet<&'a str>,
    /// The classes of the volumes that are written out. A claim binds to one even if the class does
    /// not exist.
    classes_with_volumes: FxHashSet<&'a str>,
    default_class: Option<&'a Object>,
}

impl<'s, 'm, 'a> Claims<'s, 'm, 'a> {
    pub fn new(waves: &'s Waves<'m, 'a>) -> Self {
        let model = waves.model;
        let mut first_users = FxHashMap::default();
        let mut first_mentions = FxHashMap::default();
        for &member in model
            .plan
            .install()
            .steps()
            .flat_map(|(_, step)| &step.members)
        {
            for link in model.links_of(member) {
                if let Requirement::Object(key) = link.need.requirement
                    && key.is(kind::PERSISTENT_VOLUME_CLAIM)
                {
                    first_users.entry(key).or_insert(member);
                }
            }
            let object = model.object(member);
            if object.built_in_versions.is_empty() {
                object
                    .spec()
                    .walk(&mut |node| _ = first_mentions.entry(node.text()).or_insert(member));
            }
        }
        let defaults: Vec<&Object> = manifests_of(model, STORAGE_CLASS)
            .filter(|class| is_default_class(class))
            .collect();
        let mut reserved = FxHashSet::default();
        let mut classes_with_volumes = FxHashSet::default();
        for volume in manifests_of(model, PERSISTENT_VOLUME) {
            reserved.insert(volume.spec()["claimRef"]["name"].text());
            classes_with_volumes.insert(volume.spec()["storageClassName"].text());
        }
        Self {
            waves,
            first_users,
            first_mentions,
            reserved,
            classes_with_volumes,
            // Of several, the server picks the newest, which the files do not show.
            default_class: if let [only] = defaults[..] {
                Some(only)
            } else {
                None
            },
        }
    }

    pub fn stall(&self, member: MemberId, check: &HealthCheck) -> Option<Stall> {
        let waves = self.waves;
        let model = waves.model;
        let claim = model.object(member);
        let volume = &claim.spec()["volumeName"];
        let class = &claim.spec()["storageClassName"];
        if model.cluster_has(model.key(member)) || self.reserved.contains(&*claim.name) {
            return None;
        }
        if !volume.text().is_empty() {
            return waves.late_named(member, check, PERSISTENT_VOLUME, volume);
        }
        if !self.classes_with_volumes.contains(class.text())
            && let Some(stall) = waves.late_named(member, check, STORAGE_CLASS, class)
        {
            return Some(stall);
        }
        self.without_first_consumer(member)
    }

    fn without_first_consumer(&self, member: MemberId) -> Option<Stall> {
        let waves = self.waves;
        let model = waves.model;
        let claim = model.object(member);
        let named = &claim.spec()["storageClassName"];
        let class = match named.as_str() {
            Some(name) => self.class(name)?,
            None => self.default_class?,
        };
        let mode = class
            .root
            .get("volumeBindingMode")
            .filter(|mode| mode.text() == "WaitForFirstConsumer")?;
        let user = self.first_users.get(&model.key(member)).copied();
        let mut possible_users = user
            .into_iter()
            .chain(self.first_mentions.get(&*claim.name).copied());
        if possible_users.any(|user| !waves.is_later(user, member))
            || claim
                .annotations()
                .get("volume.kubernetes.io/selected-node")
                .is_some()
        {
            return None;
        }
        let (severity, cause, help) = match user.map(|user| model.object(user)) {
            Some(user) => (
                Severity::Error,
                format!("{user} is in a later wave"),
                format!("the wave of {user}"),
            ),
            // A workload of another Application may use it.
            None => (
                Severity::Warning,
                "nothing here does".to_owned(),
                "the last wave".to_owned(),
            ),
        };
        let message =
            format!("{claim} stays Pending until a Pod uses it, and {cause}: the sync hangs");
        let finding = (claim.diagnostic(Rule::NeverHealthy, severity, claim.name_span(), message))
            .label("Argo CD waits for this to be bound")
            .related_all(user.map(|user| (model.object(user).at_name(), "its first user")))
            .help(format!(
                "move the claim to {help}: {class} has `volumeBindingMode: {}`",
                mode.text()
            ));
        Some(Stall {
            awaited: member,
            lacked: user,
            finding,
        })
    }

    /// A class in a set that nothing orders counts too, since the claim waits for it either way.
    fn class(&self, name: &'a str) -> Option<&'a Object> {
        let model = self.waves.model;
        let key = Key::new(STORAGE_CLASS, "", name);
        if let Some(class) = model.manifest(key) {
            return Some(class);
        }
        let copies: Vec<&Object> = model
            .set
            .position
            .other_copies(key)
            .map(|copy| &*copy.object)
            .collect();
        let agree = copies
            .windows(2)
            .all(|pair| pair[0].root["volumeBindingMode"] == pair[1].root["volumeBindingMode"]);
        if agree { copies.first().copied() } else { None }
    }
}

/// The manifests of this kind that the set or the cluster has.
fn manifests_of<'a>(
    model: &Model<'a>,
    kind: GroupKind<'static>,
) -> impl Iterator<Item = &'a Object> {
    model.provided(kind).filter_map(|key| model.manifest(key))
}

fn is_default_class(class: &Object) -> bool {
    class.annotations()[DEFAULT_STORAGE_CLASS].text() == "true"
}
