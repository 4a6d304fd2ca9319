//! ValidatingAdmissionPolicies: which requests each binding puts to its policy, and what comes of
//! the verdict.
//!
//! Follows `dispatcher.go` in k8s.io/apiserver's `pkg/admission/plugin/policy/validating`.

mod expressions;
mod params;
mod variables;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::context::{AdmissionRefusal, Context, Present};
use super::matching;
use super::requests::{AdmissionRequest, Requests};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind::GroupKind;
use crate::kube::manifest::{ADMISSION, is_secret_kind};
use crate::order::links::Model;
use crate::rules::group_by;
use crate::validate::schema::Catalog;
use crate::yaml::Node;
use expressions::{Expressions, PolicyVerdict};
use params::{Params, ParamsLookup};
use variables::RequestVariables;

const POLICY: GroupKind = GroupKind::new(ADMISSION, "ValidatingAdmissionPolicy");
const BINDING: GroupKind = GroupKind::new(ADMISSION, "ValidatingAdmissionPolicyBinding");

/// A policy with one of its bindings.
struct Bound<'a> {
    policy: Present<'a>,
    binding: Present<'a>,
    expressions: Expressions<'a>,
    params: Params<'a>,
}

enum PolicyOutcome {
    Refused(AdmissionRefusal),
    /// The parameters are missing, which is one cause for all the requests of a binding.
    Unconfigured(usize, AdmissionRefusal),
    Unchecked(usize, AdmissionRefusal),
}

pub fn check(context: &Context, catalog: &Catalog) -> Vec<AdmissionRefusal> {
    let model = context.model;
    let policies: FxHashMap<&str, Present> = Present::all(model, POLICY)
        .into_iter()
        .map(|it| (&*it.object.name, it))
        .collect();
    let bound: Vec<Bound> = Present::all(model, BINDING)
        .into_iter()
        .filter_map(|binding| Bound::new(context, catalog, &policies, binding))
        .collect();
    if bound.is_empty() {
        return Vec::new();
    }
    let requests = Requests::new(model).with_old_objects(model);
    let matched = bound
        .par_iter()
        .enumerate()
        .flat_map_iter(|(index, bound)| {
            bound
                .requests(context, &requests)
                .into_iter()
                .map(move |request| (index, request))
        });
    // An object is converted once, however many policies look at it.
    let by_request = group_by(matched.collect::<Vec<_>>(), |(_, it)| {
        (it.member, it.is_for_pods, it.is_update)
    });
    gather(
        by_request
            .par_iter()
            .flat_map_iter(|group| judge_request(context, catalog, &bound, group))
            .collect(),
    )
}

/// Puts one request to each binding that matches it. `matches` pairs the request with their indices
/// in `bound`.
fn judge_request<'a>(
    context: &Context<'_, 'a>,
    catalog: &Catalog,
    bound: &[Bound<'a>],
    matches: &[(usize, AdmissionRequest<'a>)],
) -> Vec<PolicyOutcome> {
    let Some(variables) = RequestVariables::new(context, catalog, &matches[0].1) else {
        return Vec::new();
    };
    matches
        .iter()
        .filter_map(|(index, request)| bound[*index].judge(context, *index, request, &variables))
        .collect()
}

/// Keeps one refusal for each cause.
fn gather(outcomes: Vec<PolicyOutcome>) -> Vec<AdmissionRefusal> {
    let mut refusals = Vec::new();
    let mut unconfigured = Vec::new();
    let mut unchecked = Vec::new();
    for outcome in outcomes {
        match outcome {
            PolicyOutcome::Refused(refusal) => refusals.push(refusal),
            PolicyOutcome::Unconfigured(index, refusal) => unconfigured.push((index, refusal)),
            PolicyOutcome::Unchecked(index, note) => unchecked.push((index, note)),
        }
    }
    // The install and the change may both send the object.
    let mut seen = FxHashSet::default();
    refusals.retain(|refusal| seen.insert((refusal.member, refusal.finding.message.clone())));
    for group in group_by(unconfigured, |(index, _)| *index) {
        let AdmissionRefusal {
            member, is_of_pods, ..
        } = group[0].1;
        let findings = group
            .into_iter()
            .map(|(_, refusal)| (refusal.finding, "refused too".to_owned()));
        if let Some(finding) = Diagnostic::merge(findings) {
            refusals.push(AdmissionRefusal {
                member,
                finding,
                is_final: true,
                is_of_pods,
            });
        }
    }
    let mut noted = FxHashSet::default();
    for (index, note) in unchecked {
        if noted.insert(index) {
            refusals.push(note);
        }
    }
    refusals
}

impl<'a> Bound<'a> {
    fn new(
        context: &Context<'_, 'a>,
        catalog: &Catalog,
        policies: &FxHashMap<&str, Present<'a>>,
        binding: Present<'a>,
    ) -> Option<Self> {
        let spec = binding.object.spec();
        let policy = *policies.get(spec["policyName"].text())?;
        let denies_or_warns = ["Deny", "Warn"]
            .iter()
            .any(|action| spec["validationActions"].admits(action));
        let is_known = [policy, binding]
            .iter()
            .all(|it| !context.has_unknown_values(it.object, it.object.spec()));
        if !denies_or_warns || !is_known {
            return None;
        }
        Some(Self {
            policy,
            binding,
            expressions: Expressions::new(policy.object.spec()),
            params: Params::new(context, catalog, policy.object.spec(), binding),
        })
    }

    fn requests(&self, context: &Context<'_, 'a>, all: &Requests<'a>) -> Vec<AdmissionRequest<'a>> {
        let model = context.model;
        let constraints = &self.policy.object.spec()["matchConstraints"];
        let mut found = all.selected(model, constraints, &constraints["resourceRules"]);
        found.sort_by_key(|request| {
            (
                request.member,
                request.is_for_pods,
                request.is_update,
                request.resource,
            )
        });
        found.dedup_by_key(|request| {
            (
                request.member,
                request.is_for_pods,
                request.is_update,
                request.resource,
            )
        });
        found
            .into_iter()
            .filter_map(|request| self.narrow(model, constraints, request))
            .collect()
    }

    /// The request, if the policy is in force for it and both the policy's `constraints` and the
    /// binding match it.
    fn narrow(
        &self,
        model: &Model<'a>,
        constraints: &Node,
        request: AdmissionRequest<'a>,
    ) -> Option<AdmissionRequest<'a>> {
        // The ReplicaSet between a Deployment and its Pods is not made here.
        let is_seen = !request.is_for_pods || request.is_for_pod_itself();
        let is_in_force = [self.policy, self.binding]
            .iter()
            .all(|it| it.precedes(model, request.member));
        if !is_seen || !is_in_force || matching::passes(model, constraints, &request).is_none() {
            return None;
        }
        let is_certain = matching::passes(
            model,
            &self.binding.object.spec()["matchResources"],
            &request,
        )?;
        Some(AdmissionRequest {
            is_certain: is_certain && request.is_certain,
            ..request
        })
    }

    fn refusal(
        &self,
        context: &Context,
        request: &AdmissionRequest,
        is_certain: bool,
        why: &str,
    ) -> AdmissionRefusal {
        let why = format!(" by the policy {}: {why}", self.policy.object.name);
        let span = context.model.object(request.member).name_span();
        context.refusal(
            request.member,
            request.is_for_pods,
            is_certain && request.is_certain,
            span,
            &why,
        )
    }

    fn judge(
        &self,
        context: &Context<'_, 'a>,
        index: usize,
        request: &AdmissionRequest,
        variables: &RequestVariables,
    ) -> Option<PolicyOutcome> {
        let model = context.model;
        let member = request.member;
        let policy = self.policy.object;
        let object = model.object(member);
        let fails_closed = policy.spec()["failurePolicy"].text() != "Ignore";
        let params = match self.params.lookup(model, member) {
            ParamsLookup::Found(params) => params,
            ParamsLookup::Unknown => return None,
            ParamsLookup::Missing { .. } if !fails_closed => return None,
            ParamsLookup::Missing { is_certain, late } => {
                let why =
                    "the binding's `paramRef` names nothing that exists by then, so it denies";
                let refusal = self.refusal(context, request, is_certain, why).with(|found| {
                    found
                        .related(self.binding.at(model, self.params.span()), "the parameters that it names")
                        .related_all(late.map(|late| (late.object.at_name(), "created later")))
                        .help("apply the parameters before the binding, or set `parameterNotFoundAction: Allow`")
                });
                return Some(PolicyOutcome::Unconfigured(index, refusal));
            }
        };
        let hides_values = is_secret_kind(&object.kind) || self.params.are_secret();
        let verdicts = params.into_iter().map(|params| {
            self.expressions
                .run(variables, params, fails_closed, hides_values)
        });
        match verdicts.min_by_key(PolicyVerdict::rank)? {
            PolicyVerdict::Admitted => None,
            // Only a policy of this set gets the note. For one that the cluster has already, every
            // set would repeat it.
            PolicyVerdict::Unknown { .. } if self.policy.member.is_none() => None,
            PolicyVerdict::Unknown { span, cause } => {
                let message = format!("{policy} is not checked in full: {cause}");
                let finding = policy.diagnostic(Rule::Admission, Severity::Note, span, message);
                let note = AdmissionRefusal {
                    member,
                    finding,
                    is_final: false,
                    is_of_pods: false,
                };
                Some(PolicyOutcome::Unchecked(index, note))
            }
            PolicyVerdict::Denied { span, message } => {
                let needs_namespace =
                    self.expressions.may_read_namespace() || self.params.follow_namespace(model);
                let is_certain =
                    variables.are_exact && !(variables.lacks_namespace && needs_namespace);
                let mut refusal = self.refusal(context, request, is_certain, &message);
                if !self.binding.object.spec()["validationActions"].admits("Deny") {
                    let subject = request.subject(model);
                    refusal.finding.message =
                        format!("the policy {} warns of {subject}: {message}", policy.name);
                    refusal.finding.severity = Severity::Warning;
                    refusal.is_final = false;
                }
                Some(PolicyOutcome::Refused(refusal.with(|found| {
                    found.citing(self.policy.at(model, span), "this does not hold")
                })))
            }
        }
    }
}
