//! The bounds of a LimitRange. Its defaults are filled in first, by `validate/defaults/admitted.rs`.
//!
//! Follows Kubernetes' `plugin/pkg/admission/limitranger/admission.go`.

use rayon::prelude::*;

use super::context::{Context, Limits, Refusal};
use super::usage;
use crate::base::source::Span;
use crate::kube::formats::quantity::{self, UNIT};
use crate::kube::kind;
use crate::kube::needs;
use crate::order::plan::MemberId;
use crate::yaml::{Entry, Node};

/// Gives the amount of a resource under `requests` or `limits`, and where that is written.
type Amounts<'n> = &'n dyn Fn(&str, &str) -> Option<(i128, Span)>;

/// What a bound is put to: a container, a Pod or a claim.
struct Subject<'n> {
    title: String,
    span: Span,
    amount: Amounts<'n>,
    is_claim: bool,
}

struct Breach {
    problem: String,
    span: Span,
    bound: Span,
}

pub fn check(context: &Context) -> Vec<Refusal> {
    if !context.has_limits() {
        return Vec::new();
    }
    let members: Vec<MemberId> = context.model.plan.created().map(|(member, _)| member).collect();
    members.into_par_iter().filter_map(|member| judge(context, member)).collect()
}

fn judge(context: &Context, member: MemberId) -> Option<Refusal> {
    let (model, object) = (context.model, context.model.object(member));
    let ranges: Vec<&Limits> = context.limits_for(member).collect();
    let pod = ranges.first().and_then(|_| context.pod(member));
    let claims = usage::claims(object);
    let breaches = |limits: &Limits| {
        let of_pod = pod.iter().flat_map(|pod| limits.items().iter().filter_map(|item| in_pod(&pod["spec"], item)));
        let of_claims = claims.iter().flat_map(|claim| limits.items().iter().filter_map(|item| in_claim(claim, item)));
        of_pod.chain(of_claims).next()
    };
    let (limits, Breach { problem, span, bound }) =
        ranges.iter().find_map(|limits| Some((limits, breaches(limits)?)))?;
    if needs::pod_template(object).is_some_and(|template| usage::has_unknown_amounts(&template["spec"])) {
        return None;
    }
    // Which of several LimitRanges gives a default is not defined, and an object that exists is not made again.
    let is_certain = ranges.len() == 1 && !model.cluster_has(model.key(member));
    let why = format!(" by {}: {problem}", limits.present.object);
    let refusal = context.refusal(member, !object.is(kind::PERSISTENT_VOLUME_CLAIM), is_certain, span, &why);
    Some(refusal.with(|found| {
        found.citing(limits.present.at(model, bound), "the LimitRange").help("change the resources, or the LimitRange")
    }))
}

fn written<'n>(resources: &'n Node) -> impl Fn(&str, &str) -> Option<(i128, Span)> + use<'n> {
    |list, name| Some((quantity::of(&resources[list][name])?, resources[list][name].span))
}

fn in_pod(spec: &Node, item: &Node) -> Option<Breach> {
    match item["type"].text() {
        "Container" => needs::containers(spec).find_map(|container| {
            let (title, amount) = (format!("container {}", container["name"].text()), written(&container["resources"]));
            let subject = Subject { title, span: container["name"].span, amount: &amount, is_claim: false };
            default_below_request(&subject, item).or_else(|| out_of_bounds(&subject, item))
        }),
        "Pod" => {
            let amount = |list: &str, name: &str| Some((usage::of_pod(spec, list, name)?, Span::default()));
            out_of_bounds(
                &Subject { title: "the Pod".to_owned(), span: Span::default(), amount: &amount, is_claim: false },
                item,
            )
        }
        _ => None,
    }
}

fn in_claim(claim: &Node, item: &Node) -> Option<Breach> {
    let amount = written(&claim["spec"]["resources"]);
    amount("requests", "storage").filter(|_| item["type"].text() == "PersistentVolumeClaim")?;
    out_of_bounds(
        &Subject { title: "the claim".to_owned(), span: Span::default(), amount: &amount, is_claim: true },
        item,
    )
}

/// Finds a container that sets no limit, and requests more than the default limit. The server fills that limit in and
/// then refuses the Pod.
fn default_below_request(subject: &Subject, item: &Node) -> Option<Breach> {
    item["default"].entries().iter().find_map(|Entry { key: name, value, .. }| {
        let ((request, span), (limit, at)) = ((subject.amount)("requests", name)?, (subject.amount)("limits", name)?);
        let [asked, given] = [request, limit].map(quantity::text);
        let problem =
            format!("{} requests {asked} of {name}, which is above the default limit of {given}", subject.title);
        (request > limit && at == Span::default()).then_some(Breach { problem, span, bound: value.span })
    })
}

fn out_of_bounds(subject: &Subject, item: &Node) -> Option<Breach> {
    let bounds = ["min", "max", "maxLimitRequestRatio"].into_iter();
    bounds.flat_map(|side| item[side].entries().iter().map(move |bound| (side, bound))).find_map(|(side, bound)| {
        let (name, edge) = (bound.key.as_str(), quantity::of(&bound.value)?);
        let (request, limit) = ((subject.amount)("requests", name), (subject.amount)("limits", name));
        let beyond = |is_beyond: fn(i128, i128) -> bool, noun: &str| {
            let mut amounts = [("limit", limit.filter(|_| !subject.is_claim)), ("request", request)].into_iter();
            let (what, (amount, span)) =
                amounts.find_map(|(what, it)| Some((what, it.filter(|it| is_beyond(it.0, edge))?)))?;
            Some((
                format!(
                    "has a {name} {what} of {}, and the {noun} is {}",
                    quantity::text(amount),
                    quantity::text(edge)
                ),
                span,
            ))
        };
        let lacks = |what: &str| {
            Some((format!("sets no {name} {what}, which the LimitRange's {side} calls for"), subject.span))
        };
        let (problem, span) = match (side, request, limit) {
            ("min", None, _) => lacks("request"),
            ("min", ..) => beyond(|amount, edge| amount < edge, "minimum"),
            ("max", _, None) if !subject.is_claim => lacks("limit"),
            ("max", ..) => beyond(|amount, edge| amount > edge, "maximum"),
            _ if subject.is_claim => None,
            (_, None | Some((0, _)), _) => lacks("request"),
            (_, _, None | Some((0, _))) => lacks("limit"),
            (_, Some((request, _)), Some((limit, span))) => (limit.saturating_mul(UNIT) > edge.saturating_mul(request))
                .then(|| {
                    (format!("has a {name} limit of more than {} times its request", edge as f64 / UNIT as f64), span)
                }),
        }?;
        let span = if span == Span::default() { subject.span } else { span };
        Some(Breach { problem: format!("{} {problem}", subject.title), span, bound: bound.value.span })
    })
}
