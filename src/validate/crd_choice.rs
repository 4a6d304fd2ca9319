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
    let serves = |crd: &Object| crd_versions(crd).any(|version| version == object.version);
    let known = || model.kinds.crds(&object.group, &object.kind).iter().filter(|crd| serves(crd.object));
    let meets = |id: MemberId| model.plan.coexist(id, member);
    let earlier: Vec<&Object> = known()
        .filter(|crd| crd.member().is_some_and(|id| meets(id) && model.plan.install().precedes(id, member)))
        .map(|crd| crd.object)
        .collect();
    if !earlier.is_empty() {
        return (earlier, CrdOrigin::Set);
    }
    let defines = |crd: &&Object| crd.defined_kind() == (&*object.group, &*object.kind) && serves(crd);
    let of_release: Vec<&Object> =
        model.set.openshift_api.iter().flat_map(|file| &file.objects).filter(defines).collect();
    if model.kinds.crds(&object.group, &object.kind).is_empty() && !of_release.is_empty() {
        return (of_release, CrdOrigin::Release);
    }
    let vendored = model.kinds.vendored(&object.group, &object.kind);
    if model.kinds.crds(&object.group, &object.kind).is_empty() && !vendored.is_empty() {
        return (vendored.iter().copied().filter(|crd| serves(crd)).collect(), CrdOrigin::Vendored);
    }
    let origin = if known().any(|crd| crd.member().is_some()) { CrdOrigin::Set } else { CrdOrigin::Cluster };
    (known().map(|crd| crd.object).collect(), origin)
}
