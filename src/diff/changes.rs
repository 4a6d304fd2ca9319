//! The objects that a change creates, alters and takes away.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::fields::{self, Field, View};
use super::pair::{OldSide, Pair};
use super::{Action, ObjectChange, hooks, renames, versions};
use crate::diagnostic::ObjectName;
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::stored_data::lost_with;
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::rules::effects::{self, EffectAction};
use crate::secrets::{Gate, Secrets, masked_tree};
use crate::set::Set;
use crate::set::name::SetName;
use crate::validate::{self, schema::Catalog, schema::SchemaShape};
use crate::yaml::Node;

pub fn of_set(
    model: &Model,
    catalog: &Catalog,
    name: &Arc<SetName>,
    everywhere: &Secrets,
) -> Vec<ObjectChange> {
    let Some(previous) = &model.set.previous else {
        return Vec::new();
    };
    let state = &*previous.state;
    let mut pairs = Vec::new();
    for effect in effects::of(model).unwrap_or_default() {
        pairs.push(Pair {
            action: match effect.action {
                EffectAction::Create => Action::Create,
                EffectAction::Change => Action::Change,
                EffectAction::Recreate => Action::Recreate,
                EffectAction::Delete => Action::Delete,
            },
            old: effect.old.map(|old| OldSide::of(state, old)),
            new: effect.member,
        });
    }
    pairs.extend(effects::left_in_cluster(model).into_iter().map(|old| Pair {
        action: Action::Orphan,
        old: Some(OldSide::of(state, old)),
        new: None,
    }));
    if let Some(own) = previous
        .own()
        .filter(|_| model.plan.reading_fault(model.set).is_none())
    {
        renames::join_generated(model, state.set(own), &mut pairs);
        pairs.extend(hooks::pairs(model, state, own));
    }

    let mut differ = Differ {
        model,
        catalog,
        everywhere,
        name,
        gate: model.set.gate(),
    };
    let mut changes = Vec::new();
    for Pair { action, old, new } in pairs {
        match (old, new) {
            (_, Some(member)) => changes.push(differ.sent(action, old, member)),
            (Some(old), None) => changes.push(removed(action, old, everywhere, &mut differ.gate)),
            (None, None) => {}
        }
    }
    changes
}

/// The objects of the folders that are gone, and that no owner applied. One that has moved to a set
/// of `present` is left out.
pub fn of_abandoned_sets(present: &[&Set], everywhere: &Secrets) -> Vec<ObjectChange> {
    let Some(previous) = present.iter().find_map(|set| set.previous.as_ref()) else {
        return Vec::new();
    };
    let state = &*previous.state;
    let reported: FxHashSet<&usize> = present
        .iter()
        .flat_map(|set| &set.previous)
        .flat_map(|previous| &previous.orphans)
        .collect();
    let abandoned = state.abandoned_sets().filter(|it| !reported.contains(it));
    let abandoned: Vec<usize> = abandoned.collect();
    if abandoned.is_empty() {
        return Vec::new();
    }
    let mut kept = FxHashSet::default();
    for set in present {
        let cluster = set.cluster.as_ref().map(|it| &it.name);
        kept.extend(set.objects().map(|it| (cluster, it.identity())));
    }
    let mut gate = Gate::default();
    let mut changes = Vec::new();
    for set in abandoned {
        let cluster = state.set(set).cluster.as_ref().map(|it| &it.name);
        for old in state.objects_of(set) {
            if !kept.contains(&(cluster, old.object.identity())) {
                changes.push(removed(
                    Action::Orphan,
                    OldSide::of(state, old),
                    everywhere,
                    &mut gate,
                ));
            }
        }
    }
    changes
}

/// One that the server names goes by the start of its name: `migrate-*`.
fn name_of(object: &Object, gate: &mut Gate) -> ObjectName {
    let mut name = object.identity();
    if let Some(prefix) = object.metadata()["generateName"]
        .as_str()
        .filter(|_| name.name.is_empty())
    {
        name.name = format!("{prefix}*");
    }
    gate.object(name, &object.at_name())
}

fn whole(set: &Set, object: &Object, known: &[&Secrets]) -> Node {
    masked_tree(
        set.with_random_marked(object).unwrap_or(&object.root),
        known,
    )
}

fn removed(action: Action, old: OldSide, everywhere: &Secrets, gate: &mut Gate) -> ObjectChange {
    let OldSide { set, object, .. } = old;
    let known: Vec<&Secrets> = set.secrets().into_iter().chain([everywhere]).collect();
    let shown = whole(set, object, &known);
    ObjectChange {
        action,
        set: Arc::new(set.name()),
        object: name_of(object, gate),
        fields: Vec::new(),
        manifest: Some(shown.to_json()),
        loss: lost_with(object).filter(|_| action == Action::Delete),
        is_hook: old.is_hook,
        restarts: false,
        versions: Vec::new(),
        findings: Vec::new(),
    }
}

struct Differ<'m, 'a> {
    model: &'m Model<'a>,
    catalog: &'m Catalog,
    everywhere: &'m Secrets,
    name: &'m Arc<SetName>,
    gate: Gate<'a>,
}

impl Differ<'_, '_> {
    fn sent(&mut self, action: Action, old: Option<OldSide>, member: MemberId) -> ObjectChange {
        let (set, object) = (self.model.set, self.model.object(member));
        let old = old.map(|old| (old.set, old.object));
        // A value that is secret on one side must not show on the other.
        let old_secrets = old.and_then(|(set, _)| set.secrets());
        let known: Vec<&Secrets> = set
            .secrets()
            .into_iter()
            .chain(old_secrets)
            .chain([self.everywhere])
            .collect();
        let mut change = ObjectChange {
            action,
            set: Arc::clone(self.name),
            object: name_of(object, &mut self.gate),
            fields: Vec::new(),
            manifest: None,
            loss: None,
            is_hook: self.model.plan.members[member].is_hook,
            restarts: false,
            versions: Vec::new(),
            findings: Vec::new(),
        };
        let Some((old_set, old_object)) = old else {
            let shown = whole(set, object, &known);
            change.manifest = Some(shown.to_json());
            change.versions = versions::of_object(None, &shown);
            return change;
        };
        let real = set.steady(object);
        let shown = masked_tree(&real, &known);
        let old_real = old_set.steady(old_object);
        let old_shown = masked_tree(&old_real, &known);
        let views = [View::new(&old_real, &old_shown), View::new(&real, &shown)];
        change.fields = self.fields(member, views);
        change.versions = versions::of_object(Some(&old_shown), &shown);
        change.loss = lost_with(old_object).filter(|_| action == Action::Recreate);
        change.restarts = restarts(action, object, &old_real, &real);
        change
    }

    fn fields(&self, member: MemberId, [old, new]: [View; 2]) -> Vec<Field> {
        let object = self.model.object(member);
        let (crds, _) = validate::crds(self.model, member);
        let by_crd = crds.last().and_then(|crd| {
            self.catalog
                .with_shape(object, crd, |shape| fields::compare(old, new, Some(shape)))
        });
        by_crd.unwrap_or_else(|| {
            let shape = SchemaShape::of_built_in(object, self.model.set.target.version);
            fields::compare(old, new, shape)
        })
    }
}

/// Whether a controller replaces running Pods because of the change.
fn restarts(action: Action, object: &Object, old: &Node, new: &Node) -> bool {
    let (old, new) = (&old["spec"], &new["spec"]);
    let has_pods = kind::LONG_RUNNING.contains(&object.group_kind())
        && [old, new]
            .iter()
            .all(|it| it["replicas"].as_int() != Some(0));
    let rolls_out = !new["paused"].is_true() && new["updateStrategy"]["type"].text() != "OnDelete";
    has_pods && (action == Action::Recreate || rolls_out && old["template"] != new["template"])
}
