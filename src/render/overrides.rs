//! The edits that Flux and Argo CD make to a folder's kustomization before they build it.
//!
//! Follows `GenerateManifest` in fluxcd/pkg's `kustomize/kustomize_generator.go`, and `Build` in
//! Argo CD's `util/kustomize/kustomize.go`, which runs `kustomize edit`.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::argocd::ApplicationSource;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::set::Applier;
use crate::set::source_map::RecipeLayer;
use crate::system::Files;
use crate::yaml::{Entry, Node};

const KUSTOMIZATION_FIELDS: [&str; 34] = [
    "apiVersion",
    "kind",
    "metadata",
    "openapi",
    "namePrefix",
    "nameSuffix",
    "namespace",
    "commonLabels",
    "labels",
    "commonAnnotations",
    "patchesStrategicMerge",
    "patchesJson6902",
    "patches",
    "images",
    "imageTags",
    "replacements",
    "replicas",
    "vars",
    "sortOptions",
    "resources",
    "components",
    "crds",
    "bases",
    "configMapGenerator",
    "secretGenerator",
    "helmGlobals",
    "helmCharts",
    "helmChartInflationGenerator",
    "generatorOptions",
    "configurations",
    "generators",
    "transformers",
    "validators",
    "buildMetadata",
];

fn is_kustomization_field(key: &str) -> bool {
    KUSTOMIZATION_FIELDS
        .iter()
        .any(|field| field.eq_ignore_ascii_case(key))
}

/// Flux reads the folder's own kustomization less strictly than kustomize does, and rewrites it.
pub(super) fn reread_as_flux(kustomization: &mut Value, own: &RecipeLayer) -> Vec<Diagnostic> {
    let Some(fields) = kustomization.as_object_mut() else {
        return Vec::new();
    };
    fields.retain(|key, _| is_kustomization_field(key));
    // A kustomization that lists nothing is no fault to Flux.
    if !fields
        .keys()
        .any(|key| !["apiVersion", "kind"].contains(&key.as_str()) && !fields[key].is_null())
    {
        fields.insert("resources".to_owned(), json!([]));
    }
    for (key, value) in fields {
        match key.as_str() {
            "namePrefix" | "nameSuffix" | "commonLabels" | "commonAnnotations" | "images" => {
                quote_scalars(value);
            }
            "labels" => {
                for pairs in items(value).filter_map(|labels| labels.get_mut("pairs")) {
                    quote_scalars(pairs);
                }
            }
            _ => {}
        }
    }
    let dropped = own
        .root
        .entries()
        .iter()
        .filter(|entry| !is_kustomization_field(&entry.key));
    dropped.map(|entry| dropped_field(own, entry)).collect()
}

fn dropped_field(kustomization: &RecipeLayer, entry: &Entry) -> Diagnostic {
    let message = format!(
        "a kustomization has no field `{}`, and Flux drops it",
        entry.key
    );
    let help = wording::nearest(&entry.key, KUSTOMIZATION_FIELDS)
        .map_or("remove it".to_owned(), wording::did_you_mean);
    Diagnostic::new(
        Rule::UnknownField,
        Severity::Warning,
        kustomization.source.at(entry.key_span),
        message,
    )
    .help(help)
}

fn quote_scalars(value: &mut Value) {
    match value {
        Value::Bool(_) | Value::Number(_) => *value = value.to_string().into(),
        Value::Array(items) => {
            for item in items {
                quote_scalars(item);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                quote_scalars(field);
            }
        }
        Value::Null | Value::String(_) => {}
    }
}

/// `kustomization` is a mapping, and `folder` is its folder.
pub(super) fn edit_as_flux(
    kustomization: &mut Value,
    overrides: &Node,
    folder: &Path,
    files: &Files,
) {
    let spec = overrides.to_json();
    edit_shared_fields(kustomization, &spec, Applier::Flux, folder, files);
    for image in list(&spec["images"]) {
        let images = list_mut(kustomization, "images");
        let Some(own) = images
            .iter_mut()
            .find(|own| own.is_object() && own["name"] == image["name"])
        else {
            images.push(image.clone());
            continue;
        };
        if is_set(&image["newName"]) {
            own["newName"] = image["newName"].clone();
        }
        if is_set(&image["newTag"]) || is_set(&image["digest"]) {
            own["newTag"] = image["newTag"].clone();
            own["digest"] = image["digest"].clone();
        }
    }
}

/// `kustomization` is a mapping, and `folder` is its folder. The error says why `kustomize edit`
/// refuses.
pub(super) fn edit_as_argocd(
    kustomization: &mut Value,
    application: &ApplicationSource,
    folder: &Path,
    files: &Files,
) -> Result<(), String> {
    let options = &application.options["kustomize"];
    edit_shared_fields(kustomization, options, Applier::ArgoCd, folder, files);
    for image in list(&options["images"]).iter().filter_map(Value::as_str) {
        set_image(
            list_mut(kustomization, "images"),
            &application.expand(image),
        );
    }
    for replicas in list(&options["replicas"]) {
        let count = replicas["count"]
            .as_str()
            .and_then(|count| count.parse::<i64>().ok())
            .map(Value::from);
        // Any other text is left over from a template, and not known.
        if let Some(count) = count.or(replicas["count"].as_i64().map(Value::from)) {
            let own = list_mut(kustomization, "replicas");
            own.retain(|own| own["name"] != replicas["name"]);
            own.push(json!({"name": replicas["name"], "count": count}));
        }
    }

    let mut labels = options["commonLabels"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    expand_values(&mut labels, application);
    if !labels.is_empty() && options["labelWithoutSelector"] == true {
        let in_templates = options["labelIncludeTemplates"] == true;
        list_mut(kustomization, "labels")
            .push(json!({"pairs": labels, "includeTemplates": in_templates}));
    } else {
        add_pairs(
            kustomization,
            "commonLabels",
            labels,
            options,
            "forceCommonLabels",
        )?;
    }
    let mut annotations = options["commonAnnotations"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    if options["commonAnnotationsEnvsubst"] == true {
        expand_values(&mut annotations, application);
    }
    add_pairs(
        kustomization,
        "commonAnnotations",
        annotations,
        options,
        "forceCommonAnnotations",
    )
}

/// Fills Argo CD's build environment into the values of labels or annotations.
fn expand_values(pairs: &mut Map<String, Value>, application: &ApplicationSource) {
    for value in pairs.values_mut() {
        if let Value::String(text) = value {
            *text = application.expand(text);
        }
    }
}

/// A prefix, a suffix and a namespace replace the folder's own. Patches and components come after
/// its own.
fn edit_shared_fields(
    kustomization: &mut Value,
    options: &Value,
    applier: Applier,
    folder: &Path,
    files: &Files,
) {
    let namespace_key = if applier == Applier::Flux {
        "targetNamespace"
    } else {
        "namespace"
    };
    for (from, to) in [
        (namespace_key, "namespace"),
        ("namePrefix", "namePrefix"),
        ("nameSuffix", "nameSuffix"),
    ] {
        if is_set(&options[from]) {
            kustomization[to] = options[from].clone();
        }
    }
    for patch in list(&options["patches"]) {
        list_mut(kustomization, "patches").push(patch.clone());
    }
    for component in list(&options["components"]) {
        let is_missing = component
            .as_str()
            .is_some_and(|path| !files.exists(&folder.join(path)));
        // `kustomize edit` passes over one that is listed already, and Flux does not.
        let is_listed =
            applier == Applier::ArgoCd && list(&kustomization["components"]).contains(component);
        if !(is_listed || options["ignoreMissingComponents"] == true && is_missing) {
            list_mut(kustomization, "components").push(component.clone());
        }
    }
}

fn add_pairs(
    kustomization: &mut Value,
    field: &str,
    pairs: Map<String, Value>,
    options: &Value,
    force: &str,
) -> Result<(), String> {
    for (name, value) in pairs {
        if kustomization[field].get(&name).is_some() && options[force] != true {
            return Err(format!(
                "the kustomization has `{name}` in its `{field}` already, and `{force}` is not set"
            ));
        } else if kustomization[field].is_object() || kustomization[field].is_null() {
            kustomization[field][name] = value;
        }
    }
    Ok(())
}

/// Takes `[name=]image[:tag][@digest]`, in which `*` keeps what the kustomization has.
fn set_image(images: &mut Vec<Value>, argument: &str) {
    let (name, image) = argument
        .split_once('=')
        .map_or((None, argument), |(name, image)| (Some(name), image));
    let (image, digest) = image.split_once('@').unwrap_or((image, ""));
    let (image, tag) = image
        .rsplit_once(':')
        .filter(|(_, tag)| !tag.contains('/'))
        .unwrap_or((image, ""));
    let (name, new_name) = name.map_or((image, ""), |name| (name, image));
    let own = images
        .extract_if(.., |own| own["name"] == name)
        .last()
        .unwrap_or_default();
    let mut entry = json!({"name": name});
    for (key, value) in [("newName", new_name), ("newTag", tag), ("digest", digest)] {
        entry[key] = if value == "*" {
            own[key].clone()
        } else {
            value.into()
        };
    }
    images.push(entry);
}

fn is_set(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.is_empty())
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn items(value: &mut Value) -> impl Iterator<Item = &mut Value> {
    value.as_array_mut().into_iter().flatten()
}

/// A list of a kustomization, to add to. A value that is no list becomes its first item.
pub(super) fn list_mut<'a>(kustomization: &'a mut Value, key: &str) -> &'a mut Vec<Value> {
    let field = &mut kustomization[key];
    if field.is_null() {
        *field = Value::Array(Vec::new());
    } else if !field.is_array() {
        *field = Value::Array(vec![field.take()]);
    }
    field.as_array_mut().expect("it was made a list")
}

pub(super) fn remove(kustomization: &mut Value, keys: &[&str]) {
    if let Some(fields) = kustomization.as_object_mut() {
        fields.retain(|key, _| !keys.contains(&key.as_str()));
    }
    // kustomize refuses a kustomization that has nothing left.
    list_mut(kustomization, "resources");
}
