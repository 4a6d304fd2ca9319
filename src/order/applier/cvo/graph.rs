//! The CVO's task graph. Adjacent files with the same run level and component form a node, which is applied in order
//! and stops at its first failure. An install runs all nodes at once, and an upgrade one run level at a time. In both,
//! a Job waits for all that sorts before it, and holds up all that sorts after it.
//!
//! Follows `pkg/payload/task_graph.go` in openshift/cluster-version-operator.

use super::names::{self, OWN_IMAGE};
use crate::kube::kind;
use crate::order::plan::{Lane, MemberId, Phase, Plan, Step};
use crate::set::naming::PayloadName;

#[derive(Clone)]
struct Node {
    /// The run level and the component. None for a name that the CVO cannot parse.
    key: Option<(String, String)>,
    members: Vec<MemberId>,
    is_job: bool,
}

impl Node {
    fn level(&self) -> Option<&str> {
        self.key.as_ref().map(|(level, _)| level.as_str())
    }
}

pub fn schedule(plan: &mut Plan) {
    let nodes = nodes(plan);
    let side_by_side = |a: &Node, b: &Node| !a.is_job && !b.is_job;
    let same_level = |a: &Node, b: &Node| side_by_side(a, b) && a.level().is_some() && a.level() == b.level();
    let install = nodes.chunk_by(side_by_side).map(|chunk| phase(plan, &nodes, chunk, false)).collect();
    let upgrade = nodes.chunk_by(same_level).map(|chunk| phase(plan, &nodes, chunk, true)).collect();
    plan.schedule_install(install);
    plan.schedule_upgrade(upgrade);
}

fn nodes(plan: &Plan) -> Vec<Node> {
    let mut nodes: Vec<Node> = Vec::new();
    for (id, member) in plan.members.iter().enumerate() {
        let name = names::in_payload(member.input);
        let key = PayloadName::parse(&name).map(|name| (name.level.to_owned(), name.component.to_owned()));
        let is_job = member.object.is(kind::JOB);
        match nodes.last_mut() {
            Some(last) if key.is_some() && last.key == key && !is_job && !last.is_job => last.members.push(id),
            _ => nodes.push(Node { key, members: vec![id], is_job }),
        }
    }
    nodes
}

fn phase(plan: &Plan, all: &[Node], nodes: &[Node], is_upgrade: bool) -> Phase {
    let title = match nodes[0].level() {
        _ if nodes[0].is_job => format!("{}, alone", plan.object(nodes[0].members[0])),
        Some(level) if is_upgrade => format!("run level {level}"),
        None if is_upgrade => "a file with no run level, alone".to_owned(),
        _ => "all components".to_owned(),
    };
    Phase { title, lanes: nodes.iter().map(|node| lane(plan, all, node, is_upgrade)).collect() }
}

fn lane(plan: &Plan, all: &[Node], node: &Node, is_upgrade: bool) -> Lane {
    let title = match &node.key {
        Some((_, component)) if component.starts_with(OWN_IMAGE) => {
            "the files with no 0000_ prefix (run level 50)".to_owned()
        }
        Some((level, component)) => format!("component {component} (run level {level})"),
        None => plan.members[node.members[0]].input.name().to_owned(),
    };
    let step = |&member: &MemberId| Step {
        members: vec![member],
        awaits: if plan.object(member).is_cluster_operator() { operators(plan, all, node, member) } else { Vec::new() },
        stops_on_refused_pods: is_upgrade && plan.object(member).is(kind::DEPLOYMENT),
        ..Step::default()
    };
    Lane { title, steps: node.members.iter().map(step).collect() }
}

/// The Deployments that report to a stub. This is a heuristic, since nothing records which they are. It takes the
/// nearest: those of the stub's node, or else of its component, or else of its folder.
fn operators(plan: &Plan, all: &[Node], node: &Node, stub: MemberId) -> Vec<MemberId> {
    let own = &plan.members[stub];
    let deployments = |nodes: &mut dyn Iterator<Item = &Node>| -> Vec<MemberId> {
        let is_candidate = |&id: &MemberId| {
            let member = &plan.members[id];
            member.object.is(kind::DEPLOYMENT) && !member.is_tombstone && plan.coexist(id, stub)
        };
        nodes.flat_map(|node| node.members.iter().copied()).filter(is_candidate).collect()
    };
    let component = |node: &Node| node.key.as_ref().map(|(_, component)| component.clone());
    let mut found = deployments(&mut std::iter::once(node));
    if found.is_empty() {
        found = deployments(&mut all.iter().filter(|other| component(other) == component(node)));
    }
    if found.is_empty() {
        found = deployments(&mut all.iter());
        // In a whole release most are other operators.
        found.retain(|&id| !plan.is_whole_platform || plan.object(id).name.contains(own.object.name.as_str()));
    }
    // A component may also ship its operands. OpenShift names an operator after its stub, as in `cluster-dns-operator`
    // for `dns`, so prefer those with the name of the stub, and then those with `operator` in theirs.
    let narrowings: [&dyn Fn(&str) -> bool; 2] =
        [&|name| name.contains(own.object.name.as_str()), &|name| name.contains("operator")];
    for fits in narrowings {
        if found.iter().any(|&id| fits(&plan.object(id).name)) {
            found.retain(|&id| fits(&plan.object(id).name));
        }
    }
    found
}
