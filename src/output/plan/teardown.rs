//! An order of deletion that leaves the cluster working.

use super::{LaneOutline, Outline, PhaseOutline, StepOutline, item};
use crate::kube::cluster::kubernetes;
use crate::kube::kind::SECURITY_CONTEXT_CONSTRAINTS;
use crate::kube::kind::{self};
use crate::kube::manifest::{ADMISSION, OLM, Object};
use crate::kube::needs;
use crate::order::links::Model;
use crate::order::plan::MemberId;

/// In the order of deletion.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    WebhooksAndApiServices,
    CustomResources,
    Workloads,
    Rest,
    Crds,
    Namespaces,
}

impl Stage {
    fn of(object: &Object) -> Self {
        if object.group == ADMISSION || object.is(kind::API_SERVICE) {
            Self::WebhooksAndApiServices
        } else if object.is_crd() {
            Self::Crds
        } else if object.is(kind::NAMESPACE) || object.group == "project.openshift.io" {
            Self::Namespaces
        } else if object.is(kind::OPERATOR_GROUP)
            || object.is(kind::CATALOG_SOURCE)
            || object.is(SECURITY_CONTEXT_CONSTRAINTS)
        {
            Self::Rest
        } else if object.group == OLM || object.is(kind::HELM_RELEASE) {
            // Deleting these uninstalls an operator, which must first run the finalizers of its
            // custom resources.
            Self::Workloads
        } else if !kubernetes::apis().any(|api| api.group == object.group) {
            Self::CustomResources
        } else if needs::pod_template(object).is_some() {
            Self::Workloads
        } else {
            Self::Rest
        }
    }

    fn title_and_wait(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::WebhooksAndApiServices => (
                "webhooks and APIServices, which would block requests once their backend is gone",
                None,
            ),
            Self::CustomResources => (
                "custom resources, while their operator can still finalize them",
                Some("they are gone"),
            ),
            Self::Workloads => ("workloads and operators", Some("their Pods are gone")),
            Self::Rest => ("configuration, storage, networking and access", None),
            Self::Crds => (
                "CRDs, with every resource of their kinds that is left",
                Some("they are gone"),
            ),
            Self::Namespaces => ("Namespaces, with everything that is left in them", None),
        }
    }
}

/// An object that the set holds several times is deleted once.
fn is_first_copy(model: &Model, member: MemberId) -> bool {
    model
        .members_named(model.key(member))
        .next()
        .is_none_or(|first| first == member)
}

impl Outline {
    pub fn of_teardown(model: &Model) -> Self {
        let members = model
            .plan
            .created()
            .map(|(id, _)| id)
            .filter(|&id| is_first_copy(model, id));
        let (kept, deleted): (Vec<_>, Vec<_>) =
            members.partition(|&id| model.is_of_platform(model.key(id)));
        let mut deleted: Vec<(Stage, MemberId)> = deleted
            .into_iter()
            .map(|id| (Stage::of(model.object(id)), id))
            .collect();
        deleted
            .sort_by_key(|&(stage, id)| (stage, std::cmp::Reverse(model.plan.install().place(id))));
        let mut gate = model.set.gate();
        let mut steps = Vec::new();
        for (members, number) in deleted.chunk_by(|a, b| a.0 == b.0).zip(1..) {
            let (title, wait) = members[0].0.title_and_wait();
            let objects = members
                .iter()
                .map(|&(_, id)| item(model, &mut gate, id, "delete"))
                .collect();
            let waits = Vec::from_iter(wait.map(str::to_owned));
            steps.push(StepOutline {
                number,
                title: title.to_owned(),
                objects,
                waits,
            });
        }
        let phases = vec![PhaseOutline {
            title: String::new(),
            lanes: vec![LaneOutline {
                title: String::new(),
                steps,
            }],
        }];
        Self {
            kept: kept
                .into_iter()
                .map(|id| item(model, &mut gate, id, "keep"))
                .collect(),
            ..Self::new(model, "delete", phases)
        }
    }
}
