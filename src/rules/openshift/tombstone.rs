//! A tombstone that crashes the CVO, or that deletes what another manifest needs.
//!
//! Follows `Do` in openshift/cluster-version-operator's `lib/resourcebuilder/resourcebuilder.go`, which
//! decodes a manifest before it looks at its annotations.

use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::needs::{Key, Requirement, When};
use crate::order::links::{Link, Model, Resolution};
use crate::order::plan::MemberId;
use crate::rules::{group_by, with_other_consumers};
use crate::validate::schema::SchemaShape;
use crate::validate::update::is_typed_by_cvo;
use crate::yaml::Node;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let tombstones = model.plan.tombstones();
    tombstones.filter_map(|it| wrong_type(model, it)).collect()
}

fn wrong_type(model: &Model, tombstone: &Object) -> Option<Diagnostic> {
    let shape = SchemaShape::of_built_in(tombstone, model.set.target.version)
        .filter(|_| is_typed_by_cvo(tombstone))?;
    let value = first_of_wrong_type(&tombstone.root, shape)?;
    let message = format!(
        "the tombstone of {tombstone} has {} where that type does not fit, which crashes the CVO",
        value.type_name()
    );
    let found = tombstone.error(Rule::Schema, value.span, message);
    Some(found.help("keep only `apiVersion`, `kind` and `metadata`: a tombstone needs no more"))
}

fn first_of_wrong_type<'a>(value: &'a Node, shape: SchemaShape) -> Option<&'a Node> {
    if !shape.takes_type_of(value) {
        return Some(value);
    }
    let mut fields = value.entries().iter();
    let mut items = value.items().iter();
    fields
        .find_map(|entry| first_of_wrong_type(&entry.value, shape.field(&entry.key)))
        .or_else(|| items.find_map(|item| first_of_wrong_type(item, shape.item())))
}

/// The findings about needs that a tombstone leaves unmet. Each takes the place of the one that says
/// that nothing creates the object, since here it is known to be gone.
pub fn deleted_needs(model: &Model) -> Vec<Diagnostic> {
    let mut unmet = Vec::new();
    for link in model.unsettled_links() {
        if matches!(link.resolution, Resolution::Absent)
            && link.need.when <= When::Start
            && let Requirement::Object(key) = link.need.requirement
            && let Some(tombstone) = that_deletes(model, key, link.consumer)
        {
            unmet.push((tombstone, link));
        }
    }
    let groups = group_by(unmet, |(tombstone, _)| *tombstone);
    groups.into_iter().map(|it| report(model, it)).collect()
}

fn report(model: &Model, mut group: Vec<(MemberId, &Link)>) -> Diagnostic {
    group.sort_by_key(|(_, link)| link.need.when);
    let (tombstone, link) = group[0];
    let (object, deleted) = (model.object(link.consumer), model.object(tombstone));
    let rule = if deleted.is_namespace() {
        Rule::MissingNamespace
    } else {
        Rule::MissingReference
    };
    let severities = group
        .iter()
        .map(|(_, link)| severity(model, link.consumer, link.need.when));
    let severity = severities.max().unwrap_or(Severity::Warning);
    let message = format!("{object} needs {deleted}, which a tombstone deletes");
    let found = object
        .diagnostic(rule, severity, link.need.span, message)
        .label("needed here")
        .related(deleted.at_name(), "deleted here")
        .help("remove the tombstone, or remove what needs the object too");
    with_other_consumers(model, found, group[1..].iter().map(|(_, link)| *link))
}

/// The tombstone of an object that no manifest creates again, in a cluster that gets `consumer`.
pub fn that_deletes<'a>(model: &Model<'a>, key: Key<'a>, consumer: MemberId) -> Option<MemberId> {
    let tombstone = model.plan.tombstones_of(key, consumer).next()?;
    if model.members_named(key).next().is_some() {
        return None;
    }
    Some(tombstone)
}

/// An error where the CVO stops without what `consumer` needs: the server refuses the object, or the
/// Pods of a Deployment.
pub fn severity(model: &Model, consumer: MemberId, when: When) -> Severity {
    let stops = match when {
        When::Lookup | When::Request => model.scope(consumer).is_some(),
        When::PodAdmission => model.object(consumer).is(kind::DEPLOYMENT),
        When::Survival | When::Start | When::Mount | When::Eventually => false,
    };
    if stops {
        Severity::Error
    } else {
        Severity::Warning
    }
}
