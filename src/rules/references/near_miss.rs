//! Finds the object that a `missing-reference` was probably meant to name.

use super::missing_namespace::similar_namespace;
use crate::base::source::Location;
use crate::base::wording;
use crate::kube::needs::{self, Key};
use crate::order::links::Model;
use crate::set::graph::Provision;

/// How many objects of a repository are compared with one missing name.
const MAX_CANDIDATES: usize = 5000;

pub struct NearMiss {
    pub help: String,
    pub location: Option<Location>,
}

/// Looks for the missing object in another namespace, under a similar name, or in a namespace with
/// a similar name.
pub fn find<'a>(model: &Model<'a>, key: Key<'a>) -> Option<NearMiss> {
    if key.is_custom() {
        return find_in_repository(model, key);
    }
    if let Some(other) = model
        .namesakes(key)
        .find(|other| other.namespace != key.namespace && !model.is_needed(*other))
    {
        let help = format!(
            "{} {} is in namespace {}: put both in the same one",
            key.kind, key.name, other.namespace
        );
        return Some(NearMiss {
            help,
            location: provided_at(model, other),
        });
    }
    let unused_beside = model
        .provided(key.group_kind())
        .filter(|other| other.namespace == key.namespace && !model.is_needed(*other));
    if let Some(name) = wording::nearest(key.name, unused_beside.map(|other| other.name)) {
        return Some(NearMiss {
            help: wording::did_you_mean(name),
            location: provided_at(model, Key { name, ..key }),
        });
    }
    let namespace = Key::of_namespace(key.namespace);
    if !key.namespace.is_empty()
        && !model.cluster_has(namespace)
        && model.providers(namespace).next().is_none()
    {
        let meant = similar_namespace(model, key.namespace)?;
        return Some(NearMiss {
            help: format!("did you mean the namespace `{meant}`?"),
            location: provided_at(model, Key::of_namespace(meant)),
        });
    }
    None
}

/// A source, an issuer or a Gateway serves many sets, so the one that is meant may be in any of
/// them, and in use.
fn find_in_repository<'a>(model: &Model<'a>, key: Key<'a>) -> Option<NearMiss> {
    let kind = key.group_kind();
    let others = model
        .set
        .position
        .others_of_kind(kind)
        .map(|provision| (provision.key(), Some(provision)));
    let candidates = model
        .provided(kind)
        .map(|key| (key, None))
        .chain(others)
        .take(MAX_CANDIDATES);
    if let Some((other, provision)) = candidates.clone().find(|(other, _)| other.name == key.name) {
        let help = format!(
            "{} {} is in namespace {}",
            key.kind, key.name, other.namespace
        );
        return Some(NearMiss {
            help,
            location: candidate_at(model, other, provision),
        });
    }
    let mut in_reach = candidates.filter(|(other, _)| {
        ["", key.namespace].contains(&other.namespace) || key.namespace.is_empty()
    });
    let names = in_reach.clone().map(|(other, _)| other.name);
    let meant = wording::nearest(
        key.name,
        names.chain(needs::installed_names(kind).map(|name| -> &'a str { name })),
    )?;
    let location = in_reach
        .find(|(other, _)| other.name == meant)
        .and_then(|(other, provision)| candidate_at(model, other, provision));
    Some(NearMiss {
        help: wording::did_you_mean(meant),
        location,
    })
}

/// Where a candidate is written. One that comes with a `provision` is in another set.
fn candidate_at<'a>(
    model: &Model<'a>,
    key: Key<'a>,
    provision: Option<&Provision>,
) -> Option<Location> {
    match provision {
        Some(provision) => Some(model.set.position.location(provision)),
        None => provided_at(model, key),
    }
}

fn provided_at<'a>(model: &Model<'a>, key: Key<'a>) -> Option<Location> {
    Some(model.providers(key).next()?.location())
}
