//! `missing-reference`, for a claim's StorageClass. Every cluster has classes of its own, so this
//! takes an `existing` that lists them.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::kind::{self, PERSISTENT_VOLUME, STORAGE_CLASS};
use crate::kube::manifest::Object;
use crate::kube::needs::Key;
use crate::order::links::Model;
use crate::rules::group_by;
use crate::yaml::Node;

/// The class that each claim names, and its object. Empty where the cluster's classes are not
/// known.
fn named<'a>(model: &Model<'a>) -> Vec<(&'a Object, &'a Node)> {
    let position = &model.set.position;
    if !position
        .earlier_of_kind(STORAGE_CLASS)
        .any(|class| position.is_existing(class))
    {
        return Vec::new();
    }
    let mut named = Vec::new();
    for (_, object) in model.plan.created() {
        let own = if object.is(kind::PERSISTENT_VOLUME_CLAIM) {
            std::slice::from_ref(&object.root)
        } else {
            &[]
        };
        for claim in own
            .iter()
            .chain(object.spec()["volumeClaimTemplates"].items())
        {
            let spec = &claim["spec"];
            let class = &spec["storageClassName"];
            if spec["volumeName"].text().is_empty() && !class.text().is_empty() {
                named.push((object, class));
            }
        }
    }
    named
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let by_class = group_by(named(model), |(_, name)| name.text());
    by_class
        .iter()
        .filter_map(|claims| report(model, claims))
        .collect()
}

/// One finding for all the claims that name one class, if it is missing.
fn report(model: &Model, claims: &[(&Object, &Node)]) -> Option<Diagnostic> {
    let (object, name) = claims[0];
    let key = Key::new(STORAGE_CLASS, "", name.text());
    let known = model.provided(STORAGE_CLASS).map(|class| class.name);
    let meant = wording::nearest(key.name, known.clone());
    // A claim binds to a volume of its class even if the class does not exist.
    if model.cluster_has(key)
        || model.may_be_provided(key)
        || model.is_unknown(object, name.span)
        || meant.is_none() && !model.set.position.unseen_in("").is_empty()
        || model
            .anywhere(PERSISTENT_VOLUME)
            .any(|volume| volume.object.spec()["storageClassName"] == *name)
    {
        return None;
    }
    let message = format!(
        "{object} gets no volume without {key}, which neither the cluster nor these files have"
    );
    let help = match meant {
        Some(meant) => wording::did_you_mean(meant),
        None => format!("the cluster has {}", wording::list(known, "and")),
    };
    let others = claims[1..]
        .iter()
        .map(|(other, name)| (other.at(name.span), format!("the same for {other}")));
    Some(
        object
            .warning(Rule::MissingReference, name.span, message)
            .help(help)
            .related_all(others),
    )
}
