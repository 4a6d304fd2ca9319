//! Notes what a set installs without showing the objects, and what those may be named after.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::discover::resolve::Route;
use crate::kube::kind::CONFIG_MAP;
use crate::kube::manifest::{Object, SharedObject};
use crate::owners::Owner;
use crate::set::Set;
use crate::set::installations::by_rendering;
use crate::set::source_map::Rendering;
use crate::set::unseen::{ObjectNaming, Unseen};
use crate::set::values::UnrenderedValues;
use crate::yaml;

/// The ConfigMaps of a set, by their names.
pub type ConfigMaps<'a> = FxHashMap<&'a str, Vec<&'a Object>>;

pub fn config_maps(objects: &[SharedObject]) -> ConfigMaps<'_> {
    let mut by_name = ConfigMaps::default();
    for object in objects.iter().filter(|it| it.is(CONFIG_MAP)) {
        by_name.entry(&object.name).or_default().push(object);
    }
    by_name
}

/// What the set's own build leaves out.
pub fn of_build(set: &Set) -> Vec<Arc<Unseen>> {
    let mut all = Vec::new();
    let mut add = |is_chart, naming| {
        all.push(Arc::new(Unseen {
            title: String::new(),
            namespace: None,
            is_chart,
            naming,
        }));
    };
    let rendering = set.rendering.as_deref();
    if let Some(rendering) = rendering {
        for chart in &rendering.unrendered_charts {
            let mut naming = of_values(&rendering.unrendered_values);
            naming.add_package(&chart.name);
            naming.add_release(chart.settings["releaseName"].text());
            add(true, Some(naming));
        }
    }
    if set.is_unbuilt() {
        add(false, rendering.and_then(of_unbuilt));
    }
    all
}

/// The manifests of a kustomization that does not build are known as they are written. That leaves
/// what it renames, generates and fetches. A chart or a plugin may make anything.
fn of_unbuilt(rendering: &Rendering) -> Option<ObjectNaming> {
    let layers = &rendering.recipe.layers;
    if rendering.has_chart || layers.is_empty() {
        return None;
    }
    let mut naming = ObjectNaming::default();
    for layer in layers {
        if ["namePrefix", "nameSuffix", "generators", "transformers"]
            .iter()
            .any(|key| layer.root.get(key).is_some())
        {
            return None;
        }
        for key in ["configMapGenerator", "secretGenerator", "helmCharts"] {
            naming.add_values(&layer.root[key]);
        }
    }
    // A patch may name an object of a remote base.
    for patch in &rendering.recipe.patches {
        naming.add_values(&patch.root["metadata"]["name"]);
        naming.add_values(&patch.target["name"]);
    }
    for installation in by_rendering(rendering) {
        naming.add_package(installation.package().0);
    }
    Some(naming)
}

/// `values` are those that the owner gives in files and within itself.
pub fn of_owner(
    config_maps: &ConfigMaps,
    owner: &Owner,
    route: &Route,
    values: &[UnrenderedValues],
) -> Unseen {
    let pointer = &route.pointer;
    let is_chart = pointer.is_chart || !values.is_empty();
    let mut naming = of_values(values);
    naming.add_package(&pointer.written_path);
    if let Some(url) = route.url().filter(|url| url.starts_with("oci://")) {
        naming.add_package(url);
    }
    let mut name = owner.name.known();
    if let Some(release) = owner.helm_release() {
        naming.add_release(release.release_name.known().unwrap_or_default());
        for reference in &release.values_from {
            let name = reference.object.name.known().unwrap_or_default();
            let holders = config_maps.get(name).into_iter().flatten();
            for holder in holders.filter(|it| reference.object.may_name(it)) {
                for root in yaml::roots(&reference.text_in(holder).unwrap_or_default()) {
                    naming.add_values(&root);
                }
            }
        }
    } else {
        let helm = &pointer.options["helm"];
        name = helm["releaseName"].as_str().or(name);
        naming.add_values(&helm["parameters"]);
    }
    naming.add_release(name.unwrap_or_default());
    Unseen {
        title: owner.title.clone(),
        namespace: owner.known_namespace().map(str::to_owned),
        is_chart: pointer.is_chart,
        naming: if is_chart && name.is_some() {
            Some(naming)
        } else {
            None
        },
    }
}

fn of_values(all: &[UnrenderedValues]) -> ObjectNaming {
    let mut naming = ObjectNaming::default();
    for values in all.iter().flat_map(|it| &it.values) {
        naming.add_values(&values.root);
    }
    naming
}
