//! The requests that applying a set makes of the server, which admission then sees.

use super::context::pod_count;
use crate::kube::kind;
use crate::kube::manifest::{ADMISSION, CORE, Object};
use crate::kube::needs::{self};
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::validate::update::Old;
use crate::yaml::Node;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub struct AdmissionRequest<'a> {
    pub member: MemberId,
    /// Whether this is a controller's request for the member's Pods, rather than the applier's own.
    pub is_for_pods: bool,
    /// False where the match depends on something that the files do not show.
    pub is_certain: bool,
    pub is_update: bool,
    /// For an update, the object that it replaces, if that is known.
    pub old: Option<&'a Object>,
    pub group: &'a str,
    pub resource: &'a str,
    pub version: &'a str,
    pub labels: &'a Node,
}

impl AdmissionRequest<'_> {
    pub fn subject(&self, model: &Model) -> String {
        format!(
            "{}{}",
            if self.is_for_pods { "the Pods of " } else { "" },
            model.object(self.member)
        )
    }

    pub fn is_for_pod_itself(&self) -> bool {
        (self.group, self.resource) == (CORE, "pods")
    }
}

pub(super) type ByNamespace<'a> = BTreeMap<&'a str, Vec<AdmissionRequest<'a>>>;

pub struct Requests<'a> {
    /// By group and resource.
    pub(super) all: BTreeMap<(&'a str, &'a str), ByNamespace<'a>>,
    pub(super) workloads: FxHashMap<&'a str, Vec<MemberId>>,
}

impl<'a> Requests<'a> {
    pub fn new(model: &Model<'a>) -> Self {
        let mut requests = Self {
            all: BTreeMap::new(),
            workloads: FxHashMap::default(),
        };
        // So that a bad webhook can be removed, the server calls none for this group.
        for (member, object) in model
            .plan
            .created()
            .filter(|(_, object)| object.group != ADMISSION)
        {
            let applied = model.applied(member);
            let earlier = model.earlier_copy(member).map(|copy| model.object(copy));
            if earlier.is_some_and(|earlier| earlier.root == object.root) {
                // Nothing changes, so nothing is sent.
                continue;
            }
            let is_update = earlier.is_some() || model.cluster_has(applied.key());
            let own = AdmissionRequest {
                member,
                is_for_pods: false,
                is_certain: earlier.is_some() || !is_update,
                is_update,
                old: earlier,
                group: "",
                resource: "",
                version: &object.version,
                labels: object.labels(),
            };
            if let Some(plural) = model.kinds.plural(&object.group, &object.kind) {
                requests.add(
                    applied.namespace,
                    AdmissionRequest {
                        group: &object.group,
                        resource: plural,
                        ..own
                    },
                );
            }
            let Some(template) = needs::pod_template(object) else {
                continue;
            };
            let pods = AdmissionRequest {
                is_for_pods: true,
                is_certain: true,
                is_update: false,
                old: None,
                version: "v1",
                labels: &template["metadata"]["labels"],
                ..own
            };
            if !object.is(kind::POD) && pod_count(object) > 0 {
                requests.add(
                    applied.namespace,
                    AdmissionRequest {
                        group: CORE,
                        resource: "pods",
                        ..pods
                    },
                );
            }
            if object.is_deployment() {
                requests.add(
                    applied.namespace,
                    AdmissionRequest {
                        group: "apps",
                        resource: "replicasets",
                        ..pods
                    },
                );
            }
            requests
                .workloads
                .entry(applied.namespace)
                .or_default()
                .push(member);
        }
        requests
    }

    fn add(&mut self, namespace: &'a str, request: AdmissionRequest<'a>) {
        self.all
            .entry((request.group, request.resource))
            .or_default()
            .entry(namespace)
            .or_default()
            .push(request);
    }

    /// Adds an UPDATE request for each object that the change modifies, and sets `old` on the other
    /// requests where the cluster's copy is known. Drops a request whose old and new objects are
    /// equal.
    pub fn with_old_objects(mut self, model: &Model<'a>) -> Self {
        for requests in self.all.values_mut().flat_map(BTreeMap::values_mut) {
            let mut changes = Vec::new();
            for request in requests
                .iter_mut()
                .filter(|request| !request.is_for_pods && request.old.is_none())
            {
                let member = request.member;
                if let Some(old) = Old::previous(model, member)
                    && model.updating(member, old.object).is_some()
                {
                    changes.push(AdmissionRequest {
                        is_update: true,
                        is_certain: true,
                        old: Some(old.object),
                        ..*request
                    });
                }
                if let Some(old) =
                    Old::existing(model, member).or_else(|| Old::in_earlier_set(model, member))
                {
                    request.old = Some(old.object);
                }
            }
            requests.extend(changes);
            requests.retain(|request| {
                request
                    .old
                    .is_none_or(|old| old.root != model.object(request.member).root)
            });
        }
        self
    }

    pub fn workloads_in(&self, namespace: &str) -> &[MemberId] {
        self.workloads.get(namespace).map_or(&[], Vec::as_slice)
    }
}
