//! `kubectl apply`, once for each file or once for all. It neither waits nor retries, and it looks
//! up every kind of a run before it sends anything.
//!
//! Follows `pkg/resource/visitor.go` and `pkg/resource/builder.go` in k8s.io/cli-runtime, and
//! `pkg/cmd/apply/apply.go` in k8s.io/kubectl.

use super::{rename_advice, skipped};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::order::plan::{
    Advice, Behaviour, DefaultNamespace, Duplicates, Plan, Reordering, Sending, Step,
};
use crate::set::Set;

const BEHAVIOUR: Behaviour = Behaviour {
    actor: "kubectl",
    retries: false,
    default_namespace: DefaultNamespace::Unknown,
    unknown_fields: Severity::Error,
    duplicates: Duplicates::Update,
    advice: &KubectlAdvice::FileByFile,
    accepts_generate_name: false,
    sending: Sending::ClientSideApply,
    is_platform_component: false,
    awaits_crds: false,
    orders_by_file_name: true,
    placeholder: None,
};

pub fn behaviour(set: &Set) -> Behaviour<'_> {
    let default_namespace = set
        .namespace
        .as_deref()
        .map_or(DefaultNamespace::Unknown, DefaultNamespace::Named);
    Behaviour {
        default_namespace,
        ..BEHAVIOUR
    }
}

pub fn file_by_file(set: &Set) -> Plan<'_> {
    let mut plan = Plan::new(behaviour(set));
    plan.reserve_for(&set.inputs);
    let mut steps = Vec::with_capacity(set.inputs.len());
    for input in skipped::by_extension(&mut plan, set.inputs.iter()) {
        if input.file.is_empty() {
            let message = format!(
                "{} holds no object, and `kubectl apply -f` on it alone exits with an error",
                input.name()
            );
            let diagnostic = Diagnostic::new(
                Rule::InvalidManifest,
                Severity::Warning,
                input.file.source.whole(),
                message,
            );
            plan.diagnostics
                .push(diagnostic.help("delete the file, or give it another extension"));
        }
        let members = plan.add_file(input);
        if !members.is_empty() {
            steps.push(Step {
                members,
                kinds_resolved_at: Some(steps.len() as u32),
                ..Step::default()
            });
        }
    }
    plan.schedule_in_line(steps);
    plan
}

pub fn at_once(set: &Set) -> Plan<'_> {
    let mut plan = Plan::new(Behaviour {
        advice: &KubectlAdvice::AtOnce,
        ..behaviour(set)
    });
    plan.reserve_for(&set.inputs);
    let inputs = skipped::by_extension(&mut plan, set.inputs.iter());
    let members = inputs
        .into_iter()
        .flat_map(|input| plan.add_file(input))
        .collect();
    let title = Some("kubectl apply -R -f".into());
    plan.schedule_in_line(vec![Step {
        title,
        members,
        kinds_resolved_at: Some(0),
        ..Step::default()
    }]);
    plan
}

enum KubectlAdvice {
    FileByFile,
    AtOnce,
}

impl Advice for KubectlAdvice {
    fn reorder(&self, change: &Reordering) -> String {
        let (first, second) = (change.first.input, change.second.input);
        if std::ptr::eq(first, second) {
            rename_advice::within_file(change)
        } else if first.argument == second.argument {
            rename_advice::between_files(change)
        } else {
            let [first, second] =
                [first, second].map(|input| change.set.paths[input.argument].display());
            format!("give {first} before {second}")
        }
    }

    fn separate_crd(&self, Reordering { first, second, .. }: &Reordering) -> String {
        match self {
            Self::FileByFile => {
                format!(
                    "split {} off into a file of its own that sorts before {}",
                    first.object,
                    second.input.name()
                )
            }
            Self::AtOnce => {
                "no order of names fixes this: split the CRDs off into a folder of their own, \
                             and apply that in an earlier run"
                    .to_owned()
            }
        }
    }
}
