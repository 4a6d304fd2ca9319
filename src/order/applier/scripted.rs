//! What the config and the repository's own scripts say of how kubectl is run on a set.

use std::path::{Path, PathBuf};

use crate::base::paths::{absolute, tidy};
use crate::kube::manifest::Object;
use crate::order::plan::{MemberId, Plan, Sending};
use crate::set::Set;
use crate::set::commands::{ApplyCommand, ApplyVerb};

pub fn follow(set: &Set, plan: &mut Plan) {
    if set.owner.is_some() || plan.behaviour.sending != Sending::ClientSideApply {
        return;
    }
    if set.is_server_side == Some(true) {
        plan.behaviour.sending = Sending::ServerSideApply;
    }
    if set.commands.is_empty() {
        return;
    }
    let folders: Vec<PathBuf> = set.paths.iter().map(|path| absolute(path)).collect();
    let here = absolute(Path::new("."));
    let members = plan.members.iter();
    let files: Vec<PathBuf> = members
        .map(|it| tidy(&here.join(it.input.path())))
        .collect();
    let mut verbs = vec![None; files.len()];
    for commands in set.commands.chunk_by(|a, b| a.script == b.script) {
        // What the script applies before it gets to anything but setup. None once it has.
        let mut setup = Some(Vec::<MemberId>::new());
        for command in commands {
            let mut taken: Vec<MemberId> = (0..files.len()).collect();
            taken.retain(|&id| {
                command.takes(&files[id], &folders) && selects(command, plan.object(id))
            });
            for &id in &taken {
                // An object must get through each command that takes it.
                verbs[id] = verbs[id].max(Some(command.verb));
            }
            if taken.iter().any(|&id| !is_setup(plan.object(id))) {
                for id in setup.take().unwrap_or_default() {
                    plan.members[id].is_preinstalled = true;
                }
            } else if let Some(setup) = &mut setup {
                setup.extend(taken);
            }
        }
    }
    if set.is_server_side.is_none() {
        for (member, verb) in plan.members.iter_mut().zip(verbs) {
            member.sending = member.sending.or(verb.map(sending));
        }
    }
}

fn selects(command: &ApplyCommand, object: &Object) -> bool {
    let selector = command.selector.as_ref();
    selector.is_none_or(|(label, value)| object.labels()[label.as_str()].text() == value)
}

/// What an install often applies in a run of its own, before the rest.
fn is_setup(object: &Object) -> bool {
    object.is_crd() || object.is_namespace()
}

fn sending(verb: ApplyVerb) -> Sending {
    match verb {
        ApplyVerb::Create => Sending::Plain,
        ApplyVerb::ServerSideApply => Sending::ServerSideApply,
        ApplyVerb::ClientSideApply => Sending::ClientSideApply,
    }
}
