//! Picks the CRDs that a custom resource is checked against.

use super::schema::CrdOrigin;
use crate::kube::manifest::Object;
use crate::order::links::{Model, crd_versions};
use crate::order::plan::MemberId;

/// The CRDs that the server may hold when the object arrives.
pub fn crds<'a>(model: &Model<'a>, member: MemberId) -> (Vec<&'a Object>, CrdOrigin) {
    let object = model.object(member);
    if !object.built_in_versions.is_empty() {
        return (Vec::new(), CrdOrigin::Set);
    }
    let known = model.kinds.crds(&object.group, &object.kind);
    if known.is_empty() {
        let of_release = crds_of_release(model, object);
        if !of_release.is_empty() {
            return (of_release, CrdOrigin::Release);
        }
        let vendored = model.kinds.schema_only_crds(&object.group, &object.kind);
        if !vendored.is_empty() {
            return (
                vendored
                    .iter()
                    .copied()
                    .filter(|crd| serves(crd, object))
                    .collect(),
                CrdOrigin::Vendored,
            );
        }
    }
    let serving = known.iter().filter(|crd| serves(crd.object, object));
    let earlier: Vec<&Object> = serving
        .clone()
        .filter(|crd| {
            crd.member().is_some_and(|id| {
                model.plan.coexist(id, member) && model.plan.install().precedes(id, member)
            })
        })
        .map(|crd| crd.object)
        .collect();
    if !earlier.is_empty() {
        return (earlier, CrdOrigin::Set);
    }
    let origin = if serving.clone().any(|crd| crd.member().is_some()) {
        CrdOrigin::Set
    } else {
        CrdOrigin::Cluster
    };
    (serving.map(|crd| crd.object).collect(), origin)
}

/// The CRDs for the object among those of the OpenShift release.
fn crds_of_release<'a>(model: &Model<'a>, object: &Object) -> Vec<&'a Object> {
    let crds = model
        .set
        .openshift_api
        .iter()
        .flat_map(|file| &file.objects);
    crds.filter(|crd| crd.defined_kind() == (&*object.group, &*object.kind) && serves(crd, object))
        .collect()
}

/// Whether the CRD serves the object's version.
fn serves(crd: &Object, object: &Object) -> bool {
    crd_versions(crd).any(|version| version == object.version)
}
