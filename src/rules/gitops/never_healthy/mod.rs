//! `never-healthy`: an Argo CD sync waits for an object that cannot become healthy before the sync
//! moves on.
//!
//! A workload whose Pods lack something is left to `reference-order`.

mod claim;

use self::claim::Claims;
use super::argocd_settings::{ARGOCD_CM, has_own_health_check, manifests_named};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::hooks;
use crate::kube::needs::{self, Key, Need, Requirement, When};
use crate::order::applier::argocd::{self, HealthCheck, Unhealthy};
use crate::order::links::Model;
use crate::order::plan::{MemberId, WhichToMove};
use crate::rules::{group_by, reorder_help};
use crate::set::Applier;
use crate::yaml::Node;

const INGRESS_CLASS: GroupKind = GroupKind::new("networking.k8s.io", "IngressClass");

/// A finding, with the member that is waited for and the late member that it lacks.
struct Stall {
    awaited: MemberId,
    lacked: Option<MemberId>,
    finding: Diagnostic,
}

/// The waves of one sync.
struct Waves<'m, 'a> {
    model: &'m Model<'a>,
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let mut stalls = stalls(model);
    if !stalls.is_empty() {
        let settings = manifests_named(model, ARGOCD_CM);
        stalls.retain(|stall| !has_own_health_check(&settings, model.object(stall.awaited)));
    }

    let groups = group_by(stalls, |stall| {
        (stall.lacked.ok_or(stall.awaited), stall.finding.severity)
    });
    groups
        .into_iter()
        .filter_map(|group| merge(model, group))
        .collect()
}

/// One finding for the stalls that have one cause.
fn merge(model: &Model, stalls: Vec<Stall>) -> Option<Diagnostic> {
    Diagnostic::merge(stalls.into_iter().map(|stall| {
        (
            stall.finding,
            format!("the same for {}", model.object(stall.awaited)),
        )
    }))
}

fn stalls(model: &Model) -> Vec<Stall> {
    if model.set.applier != Applier::ArgoCd {
        return Vec::new();
    }
    let waves = Waves { model };
    let awaited = waves.awaited();
    let awaits_claim = awaited
        .iter()
        .any(|&member| model.object(member).is(kind::PERSISTENT_VOLUME_CLAIM));
    let claims = if awaits_claim {
        Some(Claims::new(&waves))
    } else {
        None
    };
    awaited
        .into_iter()
        .filter_map(|member| waves.stall(member, claims.as_ref()))
        .collect()
}

impl<'a> Waves<'_, 'a> {
    /// Why an awaited member never becomes healthy. `claims` is given if the sync waits for any
    /// claim.
    fn stall(&self, member: MemberId, claims: Option<&Claims>) -> Option<Stall> {
        let object = self.model.object(member);
        let check = HealthCheck::of(object)?;
        if let Some(stall) = self.suspended(member, check) {
            return Some(stall);
        }
        check.while_lacking?;
        match object.group_kind() {
            kind::PERSISTENT_VOLUME_CLAIM => claims?.stall(member, check),
            kind::API_SERVICE => self
                .late_reference(member, check)
                .or_else(|| self.late_backend(member, check)),
            // Its address comes from the controller of its class, whether or not its Services
            // exist.
            kind::INGRESS => self.late_named(
                member,
                check,
                INGRESS_CLASS,
                &object.spec()["ingressClassName"],
            ),
            _ => self.late_reference(member, check),
        }
    }

    /// The members whose health the sync waits for. It does not wait for its last wave, unless that
    /// has a hook.
    fn awaited(&self) -> Vec<MemberId> {
        let plan = self.model.plan;
        let steps = plan.install().steps().map(|(_, step)| &step.members);
        let waves: Vec<_> = steps
            .filter(|members| hooks::is_part_of_sync(plan.object(members[0])))
            .collect();
        let Some((last, earlier)) = waves.split_last() else {
            return Vec::new();
        };
        let waits_for_all =
            !earlier.is_empty() && last.iter().any(|&member| plan.members[member].is_hook);
        let of_last = last
            .iter()
            .filter(|&&member| waits_for_all || plan.members[member].is_hook);
        earlier
            .iter()
            .copied()
            .flatten()
            .chain(of_last)
            .copied()
            .collect()
    }

    fn is_later(&self, member: MemberId, than: MemberId) -> bool {
        let install = self.model.plan.install();
        install.place(member).step > install.place(than).step
    }

    fn suspended(&self, member: MemberId, check: &HealthCheck) -> Option<Stall> {
        let object = self.model.object(member);
        let field = check.suspension(object)?;
        // A queue such as Kueue takes a Job that is suspended, and resumes it.
        if object.labels().get("kueue.x-k8s.io/queue-name").is_some()
            || object.spec().get("managedBy").is_some()
        {
            return None;
        }
        let message = format!(
            "{object} is suspended, and Argo CD waits for it to be healthy: the sync hangs"
        );
        let finding = (object.error(Rule::NeverHealthy, field.key_span, message)).help(format!(
            "drop `{}`, or move the object to the last wave, with no hook beside it",
            field.key
        ));
        Some(Stall {
            awaited: member,
            lacked: None,
            finding,
        })
    }

    fn late_reference(&self, member: MemberId, check: &HealthCheck) -> Option<Stall> {
        let mut references = self
            .model
            .links_of(member)
            .filter(|link| link.need.when == When::Eventually);
        references.find_map(|link| self.late(member, check, link.need, link.member()?.0))
    }

    /// As [`Self::late`], where the provider is the cluster-scoped object that `name` names.
    fn late_named(
        &self,
        member: MemberId,
        check: &HealthCheck,
        kind: GroupKind<'a>,
        name: &'a Node,
    ) -> Option<Stall> {
        let requirement = Requirement::Object(Key::new(kind, "", name.as_str()?));
        let link = self.model.resolve(
            member,
            Need {
                requirement,
                when: When::Eventually,
                span: name.span,
            },
        );
        self.late(member, check, link.need, link.member()?.0)
    }

    /// An APIService is available only once its Service has a Pod behind it.
    fn late_backend(&self, member: MemberId, check: &HealthCheck) -> Option<Stall> {
        let model = self.model;
        let link = model
            .links_of(member)
            .find(|link| link.need.when == When::Eventually)?;
        let (service, _) = link.member()?;
        let selector = &model.object(service).spec()["selector"];
        let mut earlier = kind::LONG_RUNNING
            .into_iter()
            .flat_map(|kind| model.earlier(kind));
        if earlier.any(|object| needs::selects_pods_of(selector, object)) {
            return None;
        }
        let beside = model
            .workloads()
            .filter(|&(id, _)| model.namespace(id) == model.namespace(service));
        let backends = beside
            .filter(|(_, object)| needs::selects_pods_of(selector, object))
            .map(|(id, _)| id);
        let first = backends.min_by_key(|&id| model.plan.install().place(id))?;
        self.late(
            member,
            check,
            Need {
                requirement: Requirement::Object(model.key(first)),
                ..link.need
            },
            first,
        )
    }

    /// The finding for a member that is not healthy without `provider`, if that is in a later wave.
    fn late(
        &self,
        member: MemberId,
        check: &HealthCheck,
        need: Need,
        provider: MemberId,
    ) -> Option<Stall> {
        if !self.is_later(provider, member) {
            return None;
        }
        let model = self.model;
        let object = model.object(member);
        let (severity, outcome) = match check.while_lacking? {
            Unhealthy::Progressing => (check.severity, "the sync hangs"),
            Unhealthy::Degraded if self.retry_skips(member) => {
                (Severity::Warning, "the sync fails, and a retry succeeds")
            }
            Unhealthy::Degraded => (check.severity, "the sync fails"),
        };
        let message = format!(
            "{object} is not healthy without {}, which is in a later wave: {outcome}",
            need.requirement
        );
        let finding = (object.diagnostic(Rule::NeverHealthy, severity, need.span, message))
            .label("needed here")
            .related(
                model.object(provider).at_name(),
                "applied only once the wait is over",
            )
            .help(reorder_help(model, provider, member, WhichToMove::First));
        Some(Stall {
            awaited: member,
            lacked: Some(provider),
            finding,
        })
    }

    /// Whether the sync is tried again, and then passes over the member because it is in sync by
    /// then.
    fn retry_skips(&self, member: MemberId) -> bool {
        let set = self.model.set;
        !self.model.plan.members[member].is_hook
            && argocd::application_has(set, "ApplyOutOfSyncOnly=true")
            && set
                .owner
                .as_ref()
                .and_then(|owner| owner.application())
                .is_some_and(|it| it.retries)
    }
}
