//! The bounds of a LimitRange. Its defaults are filled in first, by
//! `validate/defaults/admitted.rs`.
//!
//! Follows Kubernetes' `plugin/pkg/admission/limitranger/admission.go`.

use std::cmp::Ordering;

use rayon::prelude::*;

use super::context::{AdmissionRefusal, Context, Limits};
use super::usage;
use crate::base::source::Span;
use crate::kube::formats::quantity::{self, UNIT};
use crate::kube::kind;
use crate::kube::needs;
use crate::order::plan::MemberId;
use crate::yaml::{Entry, Node};

/// Where the amounts of resources come from.
#[derive(Clone, Copy)]
enum Amounts<'n> {
    /// The `resources` of a container or a claim.
    Written(&'n Node),
    /// A Pod's spec, whose containers are added up.
    OfPod(&'n Node),
}

impl Amounts<'_> {
    /// The amount of a resource under `requests` or `limits`, and where that is written.
    fn get(self, list: &str, name: &str) -> Option<(i128, Span)> {
        match self {
            Self::Written(resources) => {
                let amount = &resources[list][name];
                Some((quantity::of(amount)?, amount.span))
            }
            Self::OfPod(spec) => Some((usage::of_pod(spec, list, name)?, Span::default())),
        }
    }
}

/// What a bound is put to: a container, a Pod or a claim.
struct Subject<'n> {
    title: String,
    span: Span,
    amounts: Amounts<'n>,
    is_claim: bool,
}

struct Breach {
    problem: String,
    span: Span,
    bound: Span,
}

pub fn check(context: &Context) -> Vec<AdmissionRefusal> {
    if !context.has_limits() {
        return Vec::new();
    }
    let members: Vec<MemberId> = context
        .model
        .plan
        .created()
        .map(|(member, _)| member)
        .collect();
    members
        .into_par_iter()
        .filter_map(|member| judge(context, member))
        .collect()
}

fn judge(context: &Context, member: MemberId) -> Option<AdmissionRefusal> {
    let model = context.model;
    let object = model.object(member);
    let ranges: Vec<&Limits> = context.limits_for(member).collect();
    if ranges.is_empty() {
        return None;
    }
    let pod = context.pod(member);
    let claims = usage::claims(object);
    let (
        limits,
        Breach {
            problem,
            span,
            bound,
        },
    ) = ranges
        .iter()
        .find_map(|limits| Some((limits, first_breach(limits, pod.as_ref(), claims)?)))?;
    if needs::pod_template(object)
        .is_some_and(|template| usage::has_unknown_amounts(&template["spec"]))
    {
        return None;
    }
    // Which of several LimitRanges gives a default is not defined, and an object that exists is not
    // made again.
    let is_certain = ranges.len() == 1 && !model.cluster_has(model.key(member));
    let why = format!(" by {}: {problem}", limits.present.object);
    let refusal = context.refusal(
        member,
        !object.is(kind::PERSISTENT_VOLUME_CLAIM),
        is_certain,
        span,
        &why,
    );
    Some(refusal.with(|found| {
        found
            .citing(limits.present.at(model, bound), "the LimitRange")
            .help("change the resources, or the LimitRange")
    }))
}

fn first_breach(limits: &Limits, pod: Option<&Node>, claims: &[Node]) -> Option<Breach> {
    if let Some(pod) = pod
        && let Some(breach) = limits
            .items()
            .iter()
            .find_map(|item| in_pod(&pod["spec"], item))
    {
        return Some(breach);
    }
    claims
        .iter()
        .find_map(|claim| limits.items().iter().find_map(|item| in_claim(claim, item)))
}

fn in_pod(spec: &Node, item: &Node) -> Option<Breach> {
    match item["type"].text() {
        "Container" => needs::containers(spec).find_map(|container| {
            let subject = Subject {
                title: format!("container {}", container["name"].text()),
                span: container["name"].span,
                amounts: Amounts::Written(&container["resources"]),
                is_claim: false,
            };
            default_below_request(&subject, item).or_else(|| out_of_bounds(&subject, item))
        }),
        "Pod" => {
            let amounts = Amounts::OfPod(spec);
            let subject = Subject {
                title: "the Pod".to_owned(),
                span: Span::default(),
                amounts,
                is_claim: false,
            };
            out_of_bounds(&subject, item)
        }
        _ => None,
    }
}

fn in_claim(claim: &Node, item: &Node) -> Option<Breach> {
    let amounts = Amounts::Written(&claim["spec"]["resources"]);
    if item["type"].text() != "PersistentVolumeClaim"
        || amounts.get("requests", "storage").is_none()
    {
        return None;
    }
    let subject = Subject {
        title: "the claim".to_owned(),
        span: Span::default(),
        amounts,
        is_claim: true,
    };
    out_of_bounds(&subject, item)
}

/// Finds a container that sets no limit, and requests more than the default limit. The server fills
/// that limit in and then refuses the Pod.
fn default_below_request(subject: &Subject, item: &Node) -> Option<Breach> {
    for Entry {
        key: name, value, ..
    } in item["default"].entries()
    {
        if let Some((request, span)) = subject.amounts.get("requests", name)
            && let Some((limit, limit_span)) = subject.amounts.get("limits", name)
            && request > limit
            && limit_span == Span::default()
        {
            let [asked, given] = [request, limit].map(quantity::text);
            let problem = format!(
                "{} requests {asked} of {name}, which is above the default limit of {given}",
                subject.title
            );
            return Some(Breach {
                problem,
                span,
                bound: value.span,
            });
        }
    }
    None
}

fn out_of_bounds(subject: &Subject, item: &Node) -> Option<Breach> {
    for side in ["min", "max", "maxLimitRequestRatio"] {
        for bound in item[side].entries() {
            if let Some((problem, span)) = check_bound(subject, side, bound) {
                let span = if span == Span::default() {
                    subject.span
                } else {
                    span
                };
                return Some(Breach {
                    problem: format!("{} {problem}", subject.title),
                    span,
                    bound: bound.value.span,
                });
            }
        }
    }
    None
}

/// How the subject breaks one bound, worded to follow its title, and where. `side` is the key that
/// holds the bound.
fn check_bound(subject: &Subject, side: &str, bound: &Entry) -> Option<(String, Span)> {
    let name = bound.key.as_str();
    let edge = quantity::of(&bound.value)?;
    let request = subject.amounts.get("requests", name);
    // Only the request of a claim is bounded.
    let limit = if subject.is_claim {
        None
    } else {
        subject.amounts.get("limits", name)
    };
    let amounts = [("limit", limit), ("request", request)];
    let lacking = match (side, request, limit) {
        ("min", None, _) => "request",
        ("min", ..) => return beyond(name, amounts, edge, Ordering::Less),
        ("max", _, None) if !subject.is_claim => "limit",
        ("max", ..) => return beyond(name, amounts, edge, Ordering::Greater),
        _ if subject.is_claim => return None,
        (_, None | Some((0, _)), _) => "request",
        (_, _, None | Some((0, _))) => "limit",
        (_, Some((request, _)), Some((limit, span))) => {
            if limit.saturating_mul(UNIT) <= edge.saturating_mul(request) {
                return None;
            }
            let ratio = edge as f64 / UNIT as f64;
            return Some((
                format!("has a {name} limit of more than {ratio} times its request"),
                span,
            ));
        }
    };
    Some((
        format!("sets no {name} {lacking}, which the LimitRange's {side} calls for"),
        subject.span,
    ))
}

/// Describes the first of the amounts that is on the `forbidden` side of `edge`.
fn beyond(
    name: &str,
    amounts: [(&str, Option<(i128, Span)>); 2],
    edge: i128,
    forbidden: Ordering,
) -> Option<(String, Span)> {
    for (what, amount) in amounts {
        if let Some((amount, span)) = amount
            && amount.cmp(&edge) == forbidden
        {
            let noun = if forbidden == Ordering::Less {
                "minimum"
            } else {
                "maximum"
            };
            let [amount, edge] = [amount, edge].map(quantity::text);
            return Some((
                format!("has a {name} {what} of {amount}, and the {noun} is {edge}"),
                span,
            ));
        }
    }
    None
}
