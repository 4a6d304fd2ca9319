//! `reference-order`: an object is applied before one that it refers to. [`super::late_provider`]
//! finds the cases, and [`super::late_rbac`] adds those where the late object gives a workload its
//! permissions.

use super::late_provider::LateProvider;
use crate::kube::needs::When;
use crate::order::links::Model;
use crate::order::plan::{MemberId, Order};

/// The member at which the applier waits for the consumer's Pods, if that wait keeps it from
/// reaching the provider.
pub fn waiter(model: &Model, late: &LateProvider) -> Option<MemberId> {
    if !matches!(late.link.need.when, When::PodAdmission | When::Start) {
        return None;
    }
    let failing = match (late.timing.install, late.timing.upgrade) {
        (Order::Fails, _) => model.plan.install(),
        (_, Some(Order::Fails)) => model.plan.upgrade()?,
        _ => return None,
    };
    failing.waiter(late.link.consumer)
}

pub fn problem(model: &Model, late: &LateProvider) -> String {
    let consumer = late.link.consumer;
    let requirement = late.link.need.requirement;
    let object = model.object(consumer);
    let actor = model.plan.behaviour.actor;
    if let Some(waiter) = waiter(model, late) {
        let wait = if waiter == consumer {
            "it to be healthy".to_owned()
        } else {
            model.object(waiter).to_string()
        };
        return format!(
            "{object} cannot start without {requirement}, which {actor} applies only after it has waited for {wait}"
        );
    }
    let install = model.plan.install();
    match late.link.need.when {
        When::PodAdmission | When::Start if install.step(install.place(consumer)).may_wait => {
            format!(
                "{object} cannot start without {requirement}, which {actor} applies later: with `--wait`, the install hangs"
            )
        }
        When::Request => format!("{object} is refused, since it is applied before {requirement}"),
        When::Mount => format!(
            "{object} has a volume from {requirement}, which comes after {actor} has waited for it: \
             that hangs as soon as a container mounts the volume"
        ),
        When::Survival => {
            format!(
                "{object} is applied before {requirement}, and is deleted if that is absent when it is first seen"
            )
        }
        _ => format!("{object} is applied before {requirement}, so its first Pods are refused"),
    }
}

/// What a container needs in order to start only has to precede the wait. Anything else should
/// precede the consumer.
pub fn help(model: &Model, late: &LateProvider) -> String {
    let waiter = if late.link.need.when == When::Start {
        waiter(model, late)
    } else {
        None
    };
    late.move_before(model, waiter.unwrap_or(late.link.consumer))
}
