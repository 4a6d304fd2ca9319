//! Argo CD's own settings, in the ConfigMap `argocd-cm`, where the repository or `existing` shows
//! it.

use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::needs::Key;
use crate::order::links::Model;

pub const ARGOCD_CM: Key = Key::new(kind::CONFIG_MAP, "", "argocd-cm");

/// Every manifest with this kind and name, in any namespace: in the set, in `existing` and in other
/// sets.
pub fn manifests_named<'a>(model: &Model<'a>, key: Key<'a>) -> Vec<&'a Object> {
    let (key, position) = (
        Key {
            namespace: "",
            ..key
        },
        &model.set.position,
    );
    let at_hand = model
        .namesakes(key)
        .filter_map(|namesake| model.manifest(namesake));
    at_hand
        .chain(
            position
                .copies_for_controller(key)
                .map(|provision| &*provision.object),
        )
        .collect()
}

/// Whether the user has replaced the health check of the object's kind, so that nothing is known of
/// its health.
pub fn has_own_health_check(settings: &[&Object], object: &Object) -> bool {
    let mut entries = settings
        .iter()
        .flat_map(|settings| settings.root["data"].entries());
    entries.any(
        |entry| match entry.key.strip_prefix("resource.customizations") {
            // The old form is one YAML text, whose keys may be wildcards.
            Some("") => [&*object.kind, "*"]
                .iter()
                .any(|key| entry.value.text().contains(key)),
            Some(rest) => {
                rest.strip_prefix(".health.")
                    .and_then(|name| name.rsplit('_').next())
                    == Some(&*object.kind)
            }
            None => false,
        },
    )
}
