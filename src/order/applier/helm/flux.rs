//! Where a Flux HelmRelease differs from `helm install`.
//!
//! Follows `install.go`, `wait.go` and `crds.go` in fluxcd/helm-controller's `internal/action/`, and
//! its `internal/postrender/build.go`.

use super::is_in_crds;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::Object;
use crate::kube::{kind, needs};
use crate::order::plan::{Duplicates, MemberId, Plan};
use crate::owners::Deployed;
use crate::owners::flux::HelmRelease;
use crate::set::Set;

#[derive(Clone, Copy)]
pub struct FluxRelease<'a> {
    set: &'a Set,
    owner: &'a Deployed,
    release: &'a HelmRelease,
}

impl<'a> FluxRelease<'a> {
    pub fn of(set: &'a Set) -> Option<Self> {
        let owner = set.owner.as_deref()?;
        Some(Self {
            set,
            owner,
            release: owner.helm_release()?,
        })
    }

    /// Whether a patch that is not applied here may set this field of the HelmRelease.
    fn may_be_patched(self, field: &str) -> bool {
        !self.owner.is_built && self.set.owners.may_set(&self.owner.object.kind, field)
    }

    /// Whether the release's namespace is there with no manifest. Flux stores the release beside the
    /// HelmRelease, so a target namespace is a need like any other, which the chart itself may meet.
    pub fn has_namespace(self, namespace: Option<&str>) -> bool {
        self.owner.creates_namespace
            || self.may_be_patched("createNamespace")
            || self.owner.known_namespace().is_none()
            || namespace == Some(&self.owner.object.namespace)
    }

    pub fn runs(self, event: &str) -> bool {
        !self.release.skipped_events.contains(&event)
    }

    /// Those of the `ordinary` members that an install waits for. None if that is not known.
    pub fn awaited(self, plan: &Plan, ordinary: &[MemberId]) -> Option<Box<[MemberId]>> {
        if self.may_be_patched("disableWait") {
            return None;
        }
        let mut awaited = ordinary.to_vec();
        awaited.retain(|&member| self.release.waits && self.waits_for(plan.object(member)));
        Some(awaited.into())
    }

    fn waits_for(self, object: &Object) -> bool {
        let spec = object.spec();
        let has_no_pods = spec["replicas"].as_int() == Some(0)
            || spec["paused"].is_true()
            || spec["suspend"].is_true();
        match object.group_kind() {
            _ if has_no_pods => false,
            kind::JOB => self.release.waits_for_jobs,
            kind::CRON_JOB => false,
            other => needs::is_workload(other) && !object.built_in_versions.is_empty(),
        }
    }

    /// Flux labels each object through kustomize's library, which is stricter than Helm: it refuses a
    /// repeated key, and a repeated object.
    pub fn post_render(self, plan: &mut Plan) {
        plan.behaviour.duplicates = Duplicates::Refuse;
        let takes_hooks = self.release.post_renders_hooks == Some(true);
        let mut documents = Vec::new();
        for member in &plan.members {
            if !is_in_crds(None, member.input) && (!member.is_hook || takes_hooks) {
                documents.push((member.input.path(), member.object.document));
            }
        }
        for found in plan
            .diagnostics
            .iter_mut()
            .filter(|it| it.rule == Rule::DuplicateKey)
        {
            let place = &found.location;
            // After a post-renderer of the release's own, the objects are in a new text.
            let is_refused = documents.iter().any(|(path, document)| {
                *path == place.path()
                    && (document.contains(place.span) || !self.release.post_renderers.is_empty())
            });
            if is_refused {
                found
                    .message
                    .push_str("; the post-renderer that Flux always runs refuses that");
                found.severity = Severity::Error;
                found.label = Some("set again here".to_owned());
            }
        }
    }
}

pub fn not_a_crd(object: &Object) -> Diagnostic {
    let message = format!("{object} is never applied: Flux takes only CRDs from a chart's crds/");
    object
        .warning(Rule::NeverApplied, object.kind_span(), message)
        .help("move it to templates/")
}
