//! A PersistentVolumeClaim is healthy once it is bound.
//!
//! Follows `pkg/controller/volume/persistentvolume/pv_controller.go` in Kubernetes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Stall, Waves};
use crate::diagnostic::{Rule, Severity};
use crate::kube::kind::{self, PERSISTENT_VOLUME, STORAGE_CLASS};
use crate::kube::manifest::Object;
use crate::kube::needs::{Key, Requirement};
use crate::order::applier::argocd::HealthCheck;
use crate::order::plan::MemberId;

pub struct Claims<'s, 'm, 'a> {
    waves: &'s Waves<'m, 'a>,
    /// For each claim, the earliest member whose Pods use it.
    first_users: FxHashMap<Key<'a>, MemberId>,
    /// For each string in a custom resource, the earliest that holds it. An operator may make Pods for a claim so named.
    first_mentions: FxHashMap<&'a str, MemberId>,
    /// The names of the claims that a volume is reserved for. Such a claim binds whatever its class says.
    reserved: FxHashSet<&'a str>,
    /// The classes of the volumes that are written out. A claim binds to one even if the class does not exist.
    classes_with_volumes: FxHashSet<&'a str>,
    default_class: Option<&'a Object>,
}

impl<'s, 'm, 'a> Claims<'s, 'm, 'a> {
    pub fn new(waves: &'s Waves<'m, 'a>) -> Self {
        let model = waves.model;
        let (mut first_users, mut first_mentions) = (FxHashMap::default(), FxHashMap::default());
        for &member in model.plan.install().steps().flat_map(|(_, step)| &step.members) {
            for link in model.links_of(member) {
                if let Requirement::Object(key) = link.need.requirement
                    && key.is(kind::PERSISTENT_VOLUME_CLAIM)
                {
                    first_users.entry(key).or_insert(member);
                }
            }
            let object = model.object(member);
            if object.built_in_versions.is_empty() {
                object.spec().walk(&mut |node| _ = first_mentions.entry(node.text()).or_insert(member));
            }
        }
        let all = |kind| model.provided(kind).filter_map(|key| model.manifest(key));
        let volumes = || all(PERSISTENT_VOLUME).map(Object::spec);
        let is_default =
            |class: &&Object| class.annotations()["storageclass.kubernetes.io/is-default-class"].text() == "true";
        let defaults: Vec<&Object> = all(STORAGE_CLASS).filter(is_default).collect();
        Self {
            waves,
            first_users,
            first_mentions,
            reserved: volumes().map(|spec| spec["claimRef"]["name"].text()).collect(),
            classes_with_volumes: volumes().map(|spec| spec["storageClassName"].text()).collect(),
            // Of several, the server picks the newest, which the files do not show.
            default_class: defaults.first().copied().filter(|_| defaults.len() == 1),
        }
    }

    pub fn stall(&self, member: MemberId, check: &HealthCheck) -> Option<Stall> {
        let (waves, model) = (self.waves, self.waves.model);
        let claim = model.object(member);
        let (volume, class) = (&claim.spec()["volumeName"], &claim.spec()["storageClassName"]);
        if model.cluster_has(model.key(member)) || self.reserved.contains(&*claim.name) {
            return None;
        }
        if !volume.text().is_empty() {
            return waves.late_named(member, check, PERSISTENT_VOLUME, volume);
        }
        let late_class = || waves.late_named(member, check, STORAGE_CLASS, class);
        let late_class = (!self.classes_with_volumes.contains(class.text())).then(late_class).flatten();
        late_class.or_else(|| self.without_first_consumer(member))
    }

    fn without_first_consumer(&self, member: MemberId) -> Option<Stall> {
        let (waves, model) = (self.waves, self.waves.model);
        let claim = model.object(member);
        let named = &claim.spec()["storageClassName"];
        let class = match named.as_str() {
            Some(name) => self.class(name)?,
            None => self.default_class?,
        };
        let mode = class.root.get("volumeBindingMode").filter(|mode| mode.text() == "WaitForFirstConsumer")?;
        let user = self.first_users.get(&model.key(member)).copied();
        let mut possible_users = user.into_iter().chain(self.first_mentions.get(&*claim.name).copied());
        if possible_users.any(|user| !waves.is_later(user, member))
            || claim.annotations().get("volume.kubernetes.io/selected-node").is_some()
        {
            return None;
        }
        let (severity, cause, help) = match user.map(|user| model.object(user)) {
            Some(user) => (Severity::Error, format!("{user} is in a later wave"), format!("the wave of {user}")),
            // A workload of another Application may use it.
            None => (Severity::Warning, "nothing here does".to_owned(), "the last wave".to_owned()),
        };
        let message = format!("{claim} stays Pending until a Pod uses it, and {cause}: the sync hangs");
        let finding = (claim.diagnostic(Rule::NeverHealthy, severity, claim.name_span(), message))
            .label("Argo CD waits for this to be bound")
            .related_all(user.map(|user| (model.object(user).at_name(), "its first user")))
            .help(format!("move the claim to {help}: {class} has `volumeBindingMode: {}`", mode.text()));
        Some(Stall { awaited: member, lacked: user, finding })
    }

    /// A class in a set that nothing orders counts too, since the claim waits for it either way.
    fn class(&self, name: &'a str) -> Option<&'a Object> {
        let (model, key) = (self.waves.model, Key::new(STORAGE_CLASS, "", name));
        model.manifest(key).or_else(|| {
            let copies: Vec<&Object> = model.set.position.other_copies(key).map(|copy| &*copy.object).collect();
            let agree =
                copies.windows(2).all(|pair| pair[0].root["volumeBindingMode"] == pair[1].root["volumeBindingMode"]);
            copies.first().copied().filter(|_| agree)
        })
    }
}
