//! The objects that a set sends, as a stream of YAML documents.

use std::fmt::Write;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::findings::{printable, printable_path};
use crate::kube::cluster::Scope;
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::secrets::{Secrets, masked_tree, title};
use crate::yaml::{self, Node};

pub struct RenderedSet {
    pub text: String,
    /// How many of the objects have a value that is hidden.
    pub masked_objects: usize,
}

/// In the order of an install. `everywhere` are the values that other objects hide.
pub fn of(model: &Model, everywhere: &Secrets) -> RenderedSet {
    let set = model.set;
    let lanes = model.plan.install().phases.iter().flat_map(|it| &it.lanes);
    let scheduled = lanes.flat_map(|it| &it.steps).flat_map(|it| &it.members);
    // An applier may send an object twice, and an install may leave out what an upgrade sends.
    let mut seen = FxHashSet::default();
    let members = scheduled.copied().chain(0..model.plan.members.len());
    let members: Vec<MemberId> = members.filter(|member| seen.insert(*member)).collect();

    let set_title = printable(&set.name().title()).into_owned();
    let known: Vec<&Secrets> = set.secrets().into_iter().chain([everywhere]).collect();
    let documents: Vec<(String, bool)> = members
        .par_iter()
        .map(|&member| document(model, member, &set_title, &known))
        .collect();
    RenderedSet {
        masked_objects: documents.iter().filter(|(_, is_masked)| *is_masked).count(),
        text: documents.into_iter().map(|(text, _)| text).collect(),
    }
}

/// The member's document, and whether anything in it is hidden.
fn document(
    model: &Model,
    member: MemberId,
    set_title: &str,
    known: &[&Secrets],
) -> (String, bool) {
    let (set, object) = (model.set, model.object(member));
    let mut parts = set.owner.iter().flat_map(|owner| &owner.parts);
    let in_chart = parts.find_map(|part| part.shown_path(&object.source.path));
    let file = printable_path(in_chart.as_ref().unwrap_or(&object.source.path));
    let mut text = format!("---\n# Set: {set_title}\n# File: {file}\n");
    if model.plan.members[member].is_tombstone {
        _ = writeln!(text, "# Deleted: {}", printable(&title(object)));
        return (text, false);
    }
    let mut root = object.root.clone();
    let namespace = model.namespace(member);
    // kubectl would take another namespace than an owner, or the user, has named.
    let is_given = set.owner.is_some() || set.namespace.is_some();
    if is_given
        && object.namespace.is_empty()
        && !namespace.is_empty()
        && model.scope(member) == Some(Scope::Namespaced)
    {
        let metadata = root.or_insert_mapping("metadata");
        metadata.set("namespace", Node::unwritten(namespace));
    }
    let shown = masked_tree(&root, known);
    yaml::write_block(&mut text, &shown.to_json(), 0);
    (text, shown != root)
}
