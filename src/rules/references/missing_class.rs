//! `missing-reference`, for a claim's StorageClass. Every cluster has classes of its own, so this takes an `existing`
//! that lists them.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::kind::{self, PERSISTENT_VOLUME, STORAGE_CLASS};
use crate::kube::manifest::Object;
use crate::kube::needs::Key;
use crate::order::links::Model;
use crate::rules::group_by;
use crate::yaml::Node;

/// The class that each claim names, and its object. Empty where the cluster's classes are not known.
fn named<'a>(model: &Model<'a>) -> Vec<(&'a Object, &'a Node)> {
    let position = &model.set.position;
    if !position.earlier_of_kind(STORAGE_CLASS).any(|class| position.is_existing(class)) {
        return Vec::new();
    }
    let claims = model.plan.created().flat_map(|(_, object)| {
        let own = object.is(kind::PERSISTENT_VOLUME_CLAIM).then_some(&object.root);
        own.into_iter().chain(object.spec()["volumeClaimTemplates"].items()).map(move |claim| (object, &claim["spec"]))
    });
    let unbound = claims.filter(|(_, spec)| spec["volumeName"].text().is_empty());
    unbound
        .map(|(object, spec)| (object, &spec["storageClassName"]))
        .filter(|(_, name)| !name.text().is_empty())
        .collect()
}

pub fn classes<'a>(model: &Model<'a>) -> impl Iterator<Item = Key<'a>> + use<'a> {
    named(model).into_iter().map(|(_, name)| Key::new(STORAGE_CLASS, "", name.text()))
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let report = |claims: Vec<(&Object, &Node)>| {
        let (object, name) = claims[0];
        let key = Key::new(STORAGE_CLASS, "", name.text());
        let meant = wording::nearest(key.name, model.provided(STORAGE_CLASS).map(|class| class.name));
        // A claim binds to a volume of its class even if the class does not exist.
        if model.cluster_has(key)
            || model.may_be_provided(key)
            || model.is_unknown(object, name.span)
            || meant.is_none() && model.set.position.may_be_unseen(key)
            || model.anywhere(PERSISTENT_VOLUME).any(|volume| volume.object.spec()["storageClassName"] == *name)
        {
            return None;
        }
        let known =
            || format!("the cluster has {}", wording::list(model.provided(STORAGE_CLASS).map(|it| it.name), "and"));
        let message = format!("{object} gets no volume without {key}, which neither the cluster nor these files have");
        let diagnostic = object
            .warning(Rule::MissingReference, name.span, message)
            .help(meant.map_or_else(known, wording::did_you_mean));
        Some(diagnostic.related_all(
            claims[1..].iter().map(|(other, name)| (other.at(name.span), format!("the same for {other}"))),
        ))
    };
    group_by(named(model), |(_, name)| name.text()).into_iter().filter_map(report).collect()
}
