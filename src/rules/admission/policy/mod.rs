//! ValidatingAdmissionPolicies: which requests each binding puts to its policy, and what comes of the verdict.
//!
//! Follows `dispatcher.go` in k8s.io/apiserver's `pkg/admission/plugin/policy/validating`.

mod expressions;
mod params;
mod variables;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::context::{Context, Present, Refusal};
use super::matching::{self, Request, Requests};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind::GroupKind;
use crate::kube::manifest::{ADMISSION, is_secret_kind};
use crate::rules::group_by;
use crate::validate::schema::Catalog;
use expressions::{Expressions, Verdict};
use params::{Lookup, Params};
use variables::Variables;

const POLICY: GroupKind = GroupKind::new(ADMISSION, "ValidatingAdmissionPolicy");
const BINDING: GroupKind = GroupKind::new(ADMISSION, "ValidatingAdmissionPolicyBinding");

/// A policy with one of its bindings.
struct Bound<'a> {
    policy: Present<'a>,
    binding: Present<'a>,
    expressions: Expressions<'a>,
    params: Params<'a>,
}

enum Outcome {
    Refused(Refusal),
    /// The parameters are missing, which is one cause for all the requests of a binding.
    Unconfigured(usize, Refusal),
    Unchecked(usize, Refusal),
}

pub fn check(context: &Context, catalog: &Catalog) -> Vec<Refusal> {
    let model = context.model;
    let policies: FxHashMap<&str, Present> =
        Present::all(model, POLICY).into_iter().map(|it| (&*it.object.name, it)).collect();
    let bind = |binding| Bound::new(context, catalog, &policies, binding);
    let bound: Vec<Bound> = Present::all(model, BINDING).into_iter().filter_map(bind).collect();
    if bound.is_empty() {
        return Vec::new();
    }
    let requests = Requests::new(model).with_old_objects(model);
    let matched = bound.par_iter().enumerate().flat_map_iter(|(index, bound)| {
        bound.requests(context, &requests).into_iter().map(move |request| (index, request))
    });
    // An object is converted once, however many policies look at it.
    let by_request = group_by(matched.collect::<Vec<_>>(), |(_, it)| (it.member, it.is_for_pods, it.is_update));
    let judge = |group: &Vec<(usize, Request<'_>)>| {
        let Some(variables) = Variables::new(context, catalog, &group[0].1) else { return Vec::new() };
        group.iter().filter_map(|(index, request)| bound[*index].judge(context, *index, request, &variables)).collect()
    };
    gather(by_request.par_iter().flat_map_iter(judge).collect())
}

fn gather(outcomes: Vec<Outcome>) -> Vec<Refusal> {
    let (mut refusals, mut unconfigured, mut unchecked) = (Vec::new(), Vec::new(), Vec::new());
    for outcome in outcomes {
        match outcome {
            Outcome::Refused(refusal) => refusals.push(refusal),
            Outcome::Unconfigured(index, refusal) => unconfigured.push((index, refusal)),
            Outcome::Unchecked(index, note) => unchecked.push((index, note)),
        }
    }
    // The install and the change may both send the object.
    let mut refusals: Vec<Refusal> = group_by(refusals, |it| (it.member, it.finding.message.clone()))
        .into_iter()
        .flat_map(|same| same.into_iter().next())
        .collect();
    for group in group_by(unconfigured, |(index, _)| *index) {
        let Refusal { member, is_of_pods, .. } = group[0].1;
        let findings = group.into_iter().map(|(_, refusal)| (refusal.finding, "refused too".to_owned()));
        refusals.extend(Diagnostic::merge(findings).map(|finding| Refusal {
            member,
            finding,
            is_final: true,
            is_of_pods,
        }));
    }
    refusals.extend(
        group_by(unchecked, |(index, _)| *index).into_iter().flat_map(|same| same.into_iter().next()).map(|(_, it)| it),
    );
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
        let denies_or_warns = ["Deny", "Warn"].iter().any(|action| spec["validationActions"].admits(action));
        let is_known = [policy, binding].iter().all(|it| !context.has_unknown_values(it.object, it.object.spec()));
        (denies_or_warns && is_known).then(|| Self {
            policy,
            binding,
            expressions: Expressions::new(policy.object.spec()),
            params: Params::new(context, catalog, policy.object.spec(), binding),
        })
    }

    fn requests(&self, context: &Context<'_, 'a>, all: &Requests<'a>) -> Vec<Request<'a>> {
        let (model, constraints) = (context.model, &self.policy.object.spec()["matchConstraints"]);
        let mut found = all.selected(model, constraints, &constraints["resourceRules"]);
        found.sort_by_key(|request| (request.member, request.is_for_pods, request.is_update, request.resource));
        found.dedup_by_key(|request| (request.member, request.is_for_pods, request.is_update, request.resource));
        let admit = |request: Request<'a>| {
            // The ReplicaSet between a Deployment and its Pods is not made here.
            let is_seen = !request.is_for_pods || request.is_for_pod_itself();
            let is_in_force = [self.policy, self.binding].iter().all(|it| it.precedes(model, request.member));
            matching::passes(model, constraints, &request).filter(|_| is_seen && is_in_force)?;
            let is_certain = matching::passes(model, &self.binding.object.spec()["matchResources"], &request)?;
            Some(Request { is_certain: is_certain && request.is_certain, ..request })
        };
        found.into_iter().filter_map(admit).collect()
    }

    fn judge(
        &self,
        context: &Context<'_, 'a>,
        index: usize,
        request: &Request,
        variables: &Variables,
    ) -> Option<Outcome> {
        let (model, member) = (context.model, request.member);
        let (policy, object) = (self.policy.object, model.object(member));
        let fails_closed = policy.spec()["failurePolicy"].text() != "Ignore";
        let refusal = |is_certain: bool, why: &str| {
            let why = format!(" by the policy {}: {why}", policy.name);
            context.refusal(member, request.is_for_pods, is_certain && request.is_certain, object.name_span(), &why)
        };
        let params = match self.params.lookup(model, member) {
            Lookup::Found(params) => params,
            Lookup::Unknown => return None,
            Lookup::Missing { is_certain, late } => {
                let refusal =
                    refusal(is_certain, "the binding's `paramRef` names nothing that exists by then, so it denies")
                        .with(|found| {
                            (found.related(self.binding.at(model, self.params.span()), "the parameters that it names"))
                                .related_all(late.map(|late| (late.object.at_name(), "created later")))
                                .help(
                                    "apply the parameters before the binding, or set `parameterNotFoundAction: Allow`",
                                )
                        });
                return fails_closed.then_some(Outcome::Unconfigured(index, refusal));
            }
        };
        let hides_values = is_secret_kind(&object.kind) || self.params.are_secret();
        let verdicts =
            params.into_iter().map(|params| self.expressions.run(variables, params, fails_closed, hides_values));
        match verdicts.min_by_key(Verdict::rank)? {
            Verdict::Admitted => None,
            Verdict::Unknown { span, cause } => {
                let message = format!("{policy} is not checked in full: {cause}");
                let finding = policy.diagnostic(Rule::Admission, Severity::Note, span, message);
                // Only a policy of this set gets the note. For one that the cluster has already, every set would repeat
                // it.
                let note = Refusal { member, finding, is_final: false, is_of_pods: false };
                self.policy.member.map(|_| Outcome::Unchecked(index, note))
            }
            Verdict::Denied { span, message } => {
                let needs_namespace = self.expressions.may_read_namespace() || self.params.follow_namespace(model);
                let is_certain = variables.are_exact && !(variables.lacks_namespace && needs_namespace);
                let mut refusal = refusal(is_certain, &message);
                if !self.binding.object.spec()["validationActions"].admits("Deny") {
                    let subject = request.subject(model);
                    refusal.finding.message = format!("the policy {} warns of {subject}: {message}", policy.name);
                    (refusal.finding.severity, refusal.is_final) = (Severity::Warning, false);
                }
                Some(Outcome::Refused(
                    refusal.with(|found| found.citing(self.policy.at(model, span), "this does not hold")),
                ))
            }
        }
    }
}
