//! Zero Touch Provisioning. A generator patches the source CRs and wraps them in policies. The
//! policies are enforced wave by wave, and each is retried until the cluster complies.
//!
//! Follows `ztp/policygenerator` in openshift-kni/cnf-features-deploy.

use std::collections::BTreeMap;

use super::{kubectl, skipped};
use crate::diagnostic::Severity;
use crate::kube::manifest::Object;
use crate::order::plan::{
    Advice, Behaviour, Duplicates, Member, Plan, Reordering, Sending, Step, UnknownKind,
};
use crate::set::{Input, Set, any_object};

/// The folder in which the generator looks for its sources.
pub const SOURCE_CRS: &str = "source-crs";
const WAVE: &str = "ran.openshift.io/ztp-deploy-wave";

/// The policies that the generator writes have waves too, and are applied to the hub like any other
/// object.
pub fn has_waves(inputs: &[Input]) -> bool {
    any_object(inputs, |object| {
        object.annotations().get(WAVE).is_some()
            && object.group != "policy.open-cluster-management.io"
    })
}

pub fn plan(set: &Set) -> Plan<'_> {
    let mut plan = Plan::new(Behaviour {
        actor: "ZTP",
        retries: true,
        unknown_fields: Severity::Warning,
        duplicates: Duplicates::Alternatives,
        advice: &WaveAdvice,
        sending: Sending::Plain,
        orders_by_file_name: false,
        placeholder: Some("$"),
        ..kubectl::behaviour(set)
    });
    plan.is_patched_later = true;
    let mut waves = BTreeMap::<DeployWave, Vec<_>>::new();
    for input in skipped::by_extension(&mut plan, set.inputs.iter()) {
        plan.read(input);
        for object in &input.file.objects {
            if is_only_compared(object) {
                plan.dropped.push(object);
                continue;
            }
            // The operators are installed by the Subscriptions of an earlier wave.
            let member = plan.add(Member {
                unknown_kind: UnknownKind::Expected,
                ..Member::new(object, input)
            });
            waves
                .entry(DeployWave::of(object))
                .or_default()
                .push(member);
        }
    }
    let mut steps = Vec::new();
    for (wave, mut members) in waves {
        members.sort_by_key(|&member| !is_foundation(plan.object(member)));
        let title = if let DeployWave::Number(number) = wave {
            format!("wave {number}")
        } else {
            "no wave".to_owned()
        };
        steps.push(Step {
            title: Some(title.into()),
            members,
            ..Step::default()
        });
    }
    plan.schedule_in_line(steps);
    plan
}

/// An object with no wave gets that of its policy, which is not seen here. To avoid false findings,
/// a Namespace or a CRD goes first and anything else last.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum DeployWave {
    First,
    Number(i64),
    Last,
}

impl DeployWave {
    fn of(object: &Object) -> Self {
        let unknown = if is_foundation(object) {
            Self::First
        } else {
            Self::Last
        };
        object.annotations()[WAVE]
            .text()
            .parse()
            .map_or(unknown, Self::Number)
    }
}

fn is_foundation(object: &Object) -> bool {
    object.is_namespace() || object.is_crd()
}

/// A source with no name matches any object of its kind, and one with only a status waits for that
/// status.
fn is_only_compared(object: &Object) -> bool {
    object.name.is_empty()
        || object.root.get("status").is_some() && object.root.get("spec").is_none()
}

struct WaveAdvice;

impl Advice for WaveAdvice {
    fn reorder(&self, change: &Reordering) -> String {
        format!(
            "give {} a `{WAVE}` no later than that of {}",
            change.first.object, change.second.object
        )
    }
}
