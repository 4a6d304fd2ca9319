//! Renders the chart of a Flux HelmRelease, with its values and its post-renderers.
//!
//! Follows `ChartValuesFromReferences` in fluxcd/pkg's `chartutil/values.go`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::boundary::leads_out;
use super::helm::{self, ReleaseOptions};
use super::{Job, RenderFailure, RenderedFile, post_render};
use crate::kube::kind;
use crate::owners::flux::{DataReference, HelmRelease};
use crate::owners::{Deployed, Setting};
use crate::set::source_map::Rendering;
use crate::system::folder::Folder;

pub(super) fn render(
    job: &Job,
    owner: &Deployed,
    settings: &HelmRelease,
    folder: &Folder,
    rendering: &mut Rendering,
) -> Result<Vec<RenderedFile>, RenderFailure> {
    let own_namespace = Setting::of_optional_name(&owner.object.namespace);
    let namespace = job
        .settings
        .namespace
        .as_deref()
        .or(owner.known_namespace());
    let namespace = namespace
        .or(own_namespace.as_ref().and_then(Setting::known))
        .unwrap_or("default");
    let mut release = ReleaseOptions::new(
        settings.release_name.known().unwrap_or("release"),
        namespace,
    );
    release.skips_crds = settings.skips_crds;
    if settings.skips_schema_validation {
        release.flags.push("--skip-schema-validation".to_owned());
    }
    if let Some(part) = job.part() {
        let boundary = job.boundary(folder);
        let root = if part.is_synced {
            &folder.real
        } else {
            folder.root()
        };
        for name in &part.pointer.values_files {
            let path = root.join(name);
            if boundary.excludes(&path) {
                return Err(leads_out(owner.object.at_name(), name).into());
            } else if job.files.is_file(&path) {
                release.add_values_file(folder.show(&path));
            }
        }
    }
    add_values(job, settings, &mut release, rendering);
    for path in &job.settings.values {
        release.add_values_file(path.clone());
    }
    let mut outputs = helm::template(job, folder, &release, rendering)?;
    for post_renderer in &settings.post_renderers {
        outputs = post_render::kustomize(outputs, post_renderer)?;
    }
    Ok(outputs)
}

/// `values` win over `valuesFrom`, unless that has a `targetPath`.
fn add_values(
    job: &Job,
    settings: &HelmRelease,
    release: &mut ReleaseOptions,
    rendering: &mut Rendering,
) {
    let mut targeted = Vec::new();
    for reference in &settings.values_from {
        let Some(text) = referenced_values(job, reference) else {
            rendering.lacks_values |= !reference.is_optional;
            continue;
        };
        let values = match &reference.target_path {
            Some(path) => at_path(path, &text),
            None => text,
        };
        if reference.object.kind == kind::SECRET.kind {
            rendering.secrets.add_secret_values_file(&values);
        }
        match &reference.target_path {
            None => release.add_values(values),
            // A values file cannot set one item of a list.
            Some(path) if path.contains('[') => rendering.lacks_values = true,
            Some(_) => targeted.push(values),
        }
    }
    if let Some(values) = settings
        .values
        .as_ref()
        .map(|values| values.to_json().to_string())
    {
        // Flux has yet to fill in the variables that are left.
        rendering.lacks_values |= values.contains("${");
        release.add_values(values);
    }
    for values in targeted {
        release.add_values(values);
    }
}

/// The text under one key of a ConfigMap or a Secret. None where that is absent or encrypted.
fn referenced_values(job: &Job, reference: &DataReference) -> Option<String> {
    let holder = job
        .data_object(reference, &[])
        .filter(|found| !found.is_signed_by_sops())?;
    let key = reference.values_key.as_str();
    let stored = holder.root["data"][key].as_str();
    if !holder.is(kind::SECRET) {
        return stored.map(str::to_owned);
    }
    match holder.root["stringData"][key].as_str() {
        Some(plain) => Some(plain.to_owned()),
        None => String::from_utf8(STANDARD.decode(stored?).ok()?).ok(),
    }
}

/// Values that hold `value` at a path of keys joined by dots. Flux reads it as Helm's `--set` does.
fn at_path(path: &str, value: &str) -> String {
    let typed = serde_json::from_str(value)
        .ok()
        .filter(|json: &serde_json::Value| json.is_boolean() || json.is_i64());
    let unquoted = ['"', '\'']
        .into_iter()
        .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    let value = unquoted.unwrap_or(value);
    let keys = path.replace("\\.", "\0");
    let nested = keys.rsplit('.').fold(
        typed.unwrap_or(value.into()),
        |inner, key| serde_json::json!({key.replace('\0', "."): inner}),
    );
    nested.to_string()
}
