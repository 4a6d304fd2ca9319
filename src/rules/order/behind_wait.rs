//! A workload can need an object without naming it, as it needs its RBAC. If the applier gets to
//! that object only after it has waited for the workload, the wait never ends. The rules about such
//! objects share this file.

use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::needs;
use crate::order::links::Model;
use crate::order::plan::{MemberId, Order, Place, WhichToMove};
use crate::rules::reorder_help;

/// A point in the install at which the applier waits for a workload.
pub struct Wait {
    pub workload: MemberId,
    /// The workload itself, or a later object on which the workload reports its status.
    pub waiter: MemberId,
    pub place: Place,
}

/// Leaves out a wait that comes before its own workload, which is reported by itself.
pub fn waits<'m>(model: &'m Model) -> impl Iterator<Item = Wait> + 'm {
    let install = model.plan.install();
    model.workloads().filter_map(move |(workload, object)| {
        let place = install
            .wait_for(workload)
            .filter(|wait| !wait.precedes(install.place(workload)))?;
        needs::pod_template(object)?;
        let waiter = install.waiter(workload).unwrap_or(workload);
        Some(Wait {
            workload,
            waiter,
            place,
        })
    })
}

impl Wait {
    /// Whether the applier waits for a status that the workload has to write, rather than for its
    /// Pods.
    pub fn is_for_reported_status(&self) -> bool {
        self.waiter != self.workload
    }

    /// Whether `member` is applied only once the wait is over.
    pub fn holds_up(&self, model: &Model, member: MemberId) -> bool {
        model.plan.install().before_gate(member, self.place) == Order::Fails
            && model.plan.coexist(member, self.workload)
    }

    /// One finding for all the `late` members. `problem` is worded to follow the name of each.
    pub fn report(
        &self,
        model: &Model,
        rule: Rule,
        severity: Severity,
        problem: &str,
        late: &[MemberId],
    ) -> Option<Diagnostic> {
        let waiter = model.object(self.waiter);
        let last = *late.last()?;
        let mut findings = Vec::with_capacity(late.len());
        for &id in late {
            let object = model.object(id);
            // If the applier waits at a separate status object, such as a ClusterOperator, advise
            // moving that object. Nothing depends on it, so that is the smallest change.
            let help = if self.is_for_reported_status() {
                reorder_help(model, last, self.waiter, WhichToMove::Second)
            } else {
                reorder_help(model, id, self.waiter, WhichToMove::First)
            };
            let diagnostic = (object.diagnostic(
                rule,
                severity,
                object.name_span(),
                format!("{object} {problem}"),
            ))
            .label("applied too late")
            .related(
                waiter.at_name(),
                format!("{} waits here", model.plan.behaviour.actor),
            )
            .fixed_by_order(object.at_name(), waiter.at_name())
            .help(help);
            findings.push((diagnostic, format!("so is {object}")));
        }
        Diagnostic::merge(findings)
    }
}
