//! The CVO's task graph. Adjacent files with the same run level and component form a node, which is
//! applied in order and stops at its first failure. An install runs all nodes at once, and an
//! upgrade one run level at a time. In both, a Job waits for all that sorts before it, and holds up
//! all that sorts after it.
//!
//! Follows `pkg/payload/task_graph.go` in openshift/cluster-version-operator.

use super::names::{self, OWN_IMAGE};
use super::operators;
use crate::kube::kind;
use crate::order::plan::{Lane, MemberId, Phase, Plan, Step};
use crate::set::naming::PayloadName;

#[derive(Clone)]
pub(super) struct TaskNode {
    /// The run level and the component. None for a name that the CVO cannot parse.
    key: Option<(String, String)>,
    pub members: Vec<MemberId>,
    is_job: bool,
    /// Whether a Job that is in the graph, and is never applied, lies directly before it.
    follows_skipped_job: bool,
}

impl TaskNode {
    fn level(&self) -> Option<&str> {
        self.key.as_ref().map(|(level, _)| level.as_str())
    }

    pub fn component(&self) -> Option<&str> {
        self.key.as_ref().map(|(_, component)| component.as_str())
    }

    /// True if an install runs this node and the next one side by side.
    fn installs_beside(&self, next: &Self) -> bool {
        !self.is_job && !next.is_job && !next.follows_skipped_job
    }

    /// True if an upgrade runs this node and the next one side by side.
    fn upgrades_beside(&self, next: &Self) -> bool {
        self.installs_beside(next) && self.level().is_some() && self.level() == next.level()
    }
}

/// `after_skipped_job` is sorted.
pub fn schedule(plan: &mut Plan, after_skipped_job: &[MemberId]) {
    let nodes = nodes(plan, after_skipped_job);
    let install = nodes
        .chunk_by(TaskNode::installs_beside)
        .map(|chunk| phase(plan, &nodes, chunk, false))
        .collect();
    let upgrade = nodes
        .chunk_by(TaskNode::upgrades_beside)
        .map(|chunk| phase(plan, &nodes, chunk, true))
        .collect();
    plan.schedule_install(install);
    plan.schedule_upgrade(upgrade);
}

fn nodes(plan: &Plan, after_skipped_job: &[MemberId]) -> Vec<TaskNode> {
    let mut nodes: Vec<TaskNode> = Vec::new();
    for (id, member) in plan.members.iter().enumerate() {
        let name = names::in_payload(member.input);
        let key = PayloadName::parse(&name)
            .map(|name| (name.level.to_owned(), name.component.to_owned()));
        let node = TaskNode {
            key,
            members: vec![id],
            is_job: member.object.is(kind::JOB),
            follows_skipped_job: after_skipped_job.binary_search(&id).is_ok(),
        };
        match nodes.last_mut() {
            Some(last)
                if node.key.is_some() && last.key == node.key && last.installs_beside(&node) =>
            {
                last.members.push(id);
            }
            _ => nodes.push(node),
        }
    }
    nodes
}

fn phase(plan: &Plan, all: &[TaskNode], nodes: &[TaskNode], is_upgrade: bool) -> Phase {
    let title = match nodes[0].level() {
        _ if nodes[0].is_job => format!("{}, alone", plan.object(nodes[0].members[0])),
        Some(level) if is_upgrade => format!("run level {level}"),
        None if is_upgrade => "a file with no run level, alone".to_owned(),
        _ => "all components".to_owned(),
    };
    Phase {
        title,
        lanes: nodes
            .iter()
            .map(|node| lane(plan, all, node, is_upgrade))
            .collect(),
    }
}

fn lane(plan: &Plan, all: &[TaskNode], node: &TaskNode, is_upgrade: bool) -> Lane {
    let title = match &node.key {
        Some((_, component)) if component.starts_with(OWN_IMAGE) => {
            "the files with no 0000_ prefix (run level 50)".to_owned()
        }
        Some((level, component)) => format!("component {component} (run level {level})"),
        None => plan.members[node.members[0]].input.name().to_owned(),
    };
    let mut steps = Vec::with_capacity(node.members.len());
    for &member in &node.members {
        let object = plan.object(member);
        steps.push(Step {
            members: vec![member],
            awaits: if object.is_cluster_operator() {
                operators::of_stub(plan, all, node, member).into()
            } else {
                Box::default()
            },
            stops_on_refused_pods: is_upgrade && object.is(kind::DEPLOYMENT),
            ..Step::default()
        });
    }
    Lane { title, steps }
}
