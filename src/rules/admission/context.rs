//! What the parts of the `admission` rule share: which policies, limits and quotas are in force for
//! a request, what a workload's Pods look like, and how severe a refusal is.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::requests::Requests;
use crate::base::source::{Location, Span};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::{ADMISSION, Object};
use crate::kube::needs::Key;
use crate::order::links::{Model, ProviderOrigin};
use crate::order::plan::MemberId;
use crate::validate::defaults::admitted;
use crate::validate::update::Old;
use crate::yaml::Node;

/// An object that the cluster has by the end of the set.
#[derive(Clone, Copy)]
pub struct Present<'a> {
    pub object: &'a Object,
    pub namespace: &'a str,
    /// None if it is there before the set starts.
    pub member: Option<MemberId>,
}

impl<'a> Present<'a> {
    /// Every object of a kind. Of several copies, the one that is applied last counts.
    pub fn all(model: &Model<'a>, kind: GroupKind<'a>) -> Vec<Self> {
        Self::of_keys(model, model.provided(kind))
    }

    /// Like [`Self::all`], for a kind that acts only on its own namespace.
    pub fn nearby(model: &Model<'a>, kind: GroupKind<'a>) -> Vec<Self> {
        Self::of_keys(model, model.provided_nearby(kind))
    }

    fn of_keys(model: &Model<'a>, keys: impl Iterator<Item = Key<'a>>) -> Vec<Self> {
        let mut seen = FxHashSet::default();
        keys.filter(|key| seen.insert(*key))
            .filter_map(|key| Self::of_key(model, key))
            .collect()
    }

    fn of_key(model: &Model<'a>, key: Key<'a>) -> Option<Self> {
        let mut copies = model.providers(key).filter(|copy| !copy.is_generator);
        let own = copies.clone().filter(|copy| copy.member().is_some()).last();
        // A namespaced object with no namespace in an earlier set may have landed in another
        // namespace than this set's objects, so it does not count.
        let has_place = !key.namespace.is_empty()
            || model.kinds.scoped(Key {
                namespace: "?",
                ..key
            }) == key;
        let copy = own
            .or_else(|| copies.find(|copy| copy.origin == ProviderOrigin::Earlier && has_place))?;
        Some(Self {
            object: copy.object,
            namespace: key.namespace,
            member: copy.member(),
        })
    }

    /// Whether this object is in the cluster when `member` is sent: on an install, or in the change
    /// that is checked.
    pub fn precedes(&self, model: &Model, member: MemberId) -> bool {
        let Some(own) = self.member else { return true };
        model.plan.coexist(own, member)
            && (model.plan.install().precedes(own, member)
                || own != member && is_unchanged(model, own) && !is_unchanged(model, member))
    }

    pub fn at(&self, model: &Model, span: Span) -> Location {
        model.set.position.written_place(self.object, span)
    }
}

/// Whether the member was there before the change, exactly as it is now.
fn is_unchanged(model: &Model, member: MemberId) -> bool {
    Old::previous(model, member).is_some_and(|old| old.object.root == model.object(member).root)
}

/// A LimitRange, with the defaults that the server gives it.
pub struct Limits<'a> {
    pub present: Present<'a>,
    root: Node,
}

impl Limits<'_> {
    pub fn items(&self) -> &[Node] {
        self.root["spec"]["limits"].items()
    }
}

pub struct AdmissionRefusal {
    pub member: MemberId,
    pub finding: Diagnostic,
    /// False where the request gets through all the same, as with a policy that only warns.
    pub is_final: bool,
    /// Whether the workload itself is created, and only its Pods are refused.
    pub is_of_pods: bool,
}

pub struct Context<'m, 'a> {
    pub model: &'m Model<'a>,
    limits: FxHashMap<&'a str, Vec<Limits<'a>>>,
    /// The members that a webhook or a policy may change before they are judged.
    mutated: OnceLock<FxHashSet<MemberId>>,
}

impl<'m, 'a> Context<'m, 'a> {
    pub fn new(model: &'m Model<'a>) -> Self {
        let mut limits = FxHashMap::<_, Vec<_>>::default();
        for present in Present::nearby(model, kind::LIMIT_RANGE) {
            let root = admitted::built_in(present.object, model.set.target.version);
            limits
                .entry(present.namespace)
                .or_default()
                .extend(root.map(|root| Limits { present, root }));
        }
        Self {
            model,
            limits,
            mutated: OnceLock::new(),
        }
    }

    pub fn has_limits(&self) -> bool {
        !self.limits.is_empty()
    }

    pub fn limits_for(&self, member: MemberId) -> impl Iterator<Item = &Limits<'a>> {
        let all = self
            .limits
            .get(self.model.namespace(member))
            .into_iter()
            .flatten();
        all.filter(move |limits| limits.present.precedes(self.model, member))
    }

    /// The member itself or one of its Pods, as validating admission sees it. None if it makes
    /// none.
    pub fn pod(&self, member: MemberId) -> Option<Node> {
        let object = self.model.object(member);
        if pod_count(object) <= 0 {
            return None;
        }
        let limits = self.limits_for(member).flat_map(Limits::items);
        admitted::pod(object, limits, self.model.set.target.version)
    }

    /// Whether some value under `within` is filled in later, so that no verdict on the object would
    /// hold.
    pub fn has_unknown_values(&self, object: &Object, within: &Node) -> bool {
        let mut is_unknown = false;
        within.walk(&mut |node| {
            is_unknown |= node.as_str().is_some() && self.model.is_unknown(object, node.span);
        });
        is_unknown
    }

    /// Builds the finding that a member, or its Pods, are refused. When a workload's Pods are
    /// refused, its controller retries and the applier carries on, so that is an error only if the
    /// applier waits for the workload.
    pub fn refusal(
        &self,
        member: MemberId,
        is_of_pods: bool,
        is_certain: bool,
        span: Span,
        why: &str,
    ) -> AdmissionRefusal {
        let object = self.model.object(member);
        let is_of_pods = is_of_pods && !object.is(kind::POD);
        let stops_applier = !is_of_pods || self.model.plan.install().wait_for(member).is_some();
        let is_proven = is_certain && stops_applier && !self.mutated().contains(&member);
        let message = if is_of_pods {
            format!("the Pods of {object} are refused{why}")
        } else {
            format!("{object} is refused{why}")
        };
        let severity = if is_proven {
            Severity::Error
        } else {
            Severity::Warning
        };
        let span = if span == Span::default() {
            object.name_span()
        } else {
            span
        };
        AdmissionRefusal {
            member,
            finding: object.diagnostic(Rule::Admission, severity, span, message),
            is_final: true,
            is_of_pods,
        }
    }

    fn mutated(&self) -> &FxHashSet<MemberId> {
        self.mutated.get_or_init(|| {
            // Each filter is a node with selectors, and its rules.
            let mut filters = Vec::new();
            for present in Present::all(
                self.model,
                GroupKind::new(ADMISSION, "MutatingWebhookConfiguration"),
            ) {
                for webhook in present.object.root["webhooks"].items() {
                    filters.push((webhook, &webhook["rules"]));
                }
            }
            for present in Present::all(
                self.model,
                GroupKind::new(ADMISSION, "MutatingAdmissionPolicy"),
            ) {
                let constraints = &present.object.spec()["matchConstraints"];
                filters.push((constraints, &constraints["resourceRules"]));
            }
            if filters.is_empty() {
                return FxHashSet::default();
            }
            let requests = Requests::new(self.model);
            let matched = filters
                .into_iter()
                .flat_map(|(entry, rules)| requests.selected(self.model, entry, rules));
            matched.map(|request| request.member).collect()
        })
    }
}

impl AdmissionRefusal {
    pub fn with(self, change: impl FnOnce(Diagnostic) -> Diagnostic) -> Self {
        Self {
            finding: change(self.finding),
            ..self
        }
    }
}

/// How many Pods a workload runs at once. A DaemonSet is taken to have one node.
pub fn pod_count(workload: &Object) -> i64 {
    let spec = workload.spec();
    let job = if workload.is(kind::CRON_JOB) {
        &spec["jobTemplate"]["spec"]
    } else {
        spec
    };
    match workload.group_kind() {
        _ if spec["suspend"].is_true() => 0,
        kind::JOB | kind::CRON_JOB => job["parallelism"]
            .as_int()
            .unwrap_or(1)
            .min(job["completions"].as_int().unwrap_or(i64::MAX)),
        _ => spec["replicas"].as_int().unwrap_or(1),
    }
}
