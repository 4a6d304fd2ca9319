//! Renders the chart of a Flux HelmRelease, with its values and its post-renderers.
//!
//! Follows `ChartValuesFromReferences` in fluxcd/pkg's `chartutil/values.go`, and `GetReleaseName` in helm-controller's
//! `api/v2/helmrelease_types.go`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::boundary::leads_out;
use super::helm::{self, Release};
use super::{Failure, Job, Output, post_render};
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::{CORE, Object};
use crate::project::deploy::written_twin;
use crate::set::owner::Owner;
use crate::set::source_map::Rendering;
use crate::system::Error;
use crate::system::folder::Folder;
use crate::yaml::Node;

/// Helm's limit on the name of a release. A longer name is only cut here, whereas Flux also ends it with a hash.
const LONGEST_NAME: usize = 53;

pub(super) fn render(
    job: &Job,
    owner: &Owner,
    folder: &Folder,
    rendering: &mut Rendering,
) -> Result<Vec<Output>, Failure> {
    let object = as_built(job, owner).ok_or_else(|| Error::RendersNothing {
        path: folder.name(),
        reason: "the build of its HelmRelease's folder leaves the HelmRelease out",
    })?;
    let (spec, target) = (object.spec(), object.spec()["targetNamespace"].text());
    let composed = if target.is_empty() { object.name.to_string() } else { format!("{target}-{}", object.name) };
    let name = spec["releaseName"].as_str().unwrap_or(&composed);
    let namespaces = [job.settings.namespace.as_deref().unwrap_or_default(), target, &object.namespace, "default"];
    let namespace = namespaces.into_iter().find(|name| !name.is_empty() && !name.contains("${")).unwrap_or_default();
    let name = if name.contains("${") {
        "release"
    } else {
        name[..name.floor_char_boundary(LONGEST_NAME)].trim_end_matches('-')
    };
    let mut release = Release::new(name, namespace);
    release.skips_crds = spec["install"]["crds"].text() == "Skip" || spec["install"]["skipCRDs"].is_true();
    if spec["install"]["disableSchemaValidation"].is_true() {
        release.flags.push("--skip-schema-validation".to_owned());
    }
    let boundary = job.boundary(folder);
    for file in spec["chart"]["spec"]["valuesFiles"].items() {
        let path = if owner.is_synced { folder.real.join(file.text()) } else { folder.root().join(file.text()) };
        if boundary.excludes(&path) {
            return Err(leads_out(owner.object.at_name(), file.text()).into());
        } else if path.is_file() {
            release.add_values_file(folder.show(&path));
        }
    }
    add_values(job, object, &mut release, rendering);
    job.settings.values.iter().for_each(|path| release.add_values_file(path.clone()));
    let mut outputs = helm::template(job, folder, &release, rendering)?;
    for post_renderer in spec["postRenderers"].items().iter().filter_map(|item| item.get("kustomize")) {
        outputs = post_render::kustomize(outputs, post_renderer)?;
    }
    Ok(outputs)
}

/// Follows `ChartValuesFromReferences` in fluxcd/pkg: `values` win over `valuesFrom`, unless that has a `targetPath`.
fn add_values(job: &Job, object: &Object, release: &mut Release, rendering: &mut Rendering) {
    let mut targeted = Vec::new();
    for reference in object.spec()["valuesFrom"].items() {
        let Some(text) = referenced_values(job, object, reference) else {
            rendering.lacks_values |= !reference["optional"].is_true();
            continue;
        };
        let path = reference["targetPath"].text();
        let values = if path.is_empty() { text } else { at_path(path, &text) };
        if reference["kind"].text() == kind::SECRET.kind {
            rendering.secrets.add_secret_values_file(&values);
        }
        if path.is_empty() {
            release.add_values(values);
        } else if path.contains('[') {
            // A values file cannot set one item of a list.
            rendering.lacks_values = true;
        } else {
            targeted.push(values);
        }
    }
    if let Some(values) = object.spec().get("values").map(|values| values.to_json().to_string()) {
        // Flux has yet to fill in the variables that are left.
        rendering.lacks_values |= values.contains("${");
        release.add_values(values);
    }
    for values in targeted {
        release.add_values(values);
    }
}

/// The HelmRelease in the output of the set that holds it. None if that was built and has no such object.
fn as_built<'a>(job: &Job<'a>, owner: &'a Owner) -> Option<&'a Object> {
    let written: &Object = &owner.object;
    let from_its_file = job.in_cluster.iter().filter(|file| file.source.path == written.source.path);
    let is_twin = |built: &&Object| {
        written_twin(built, &owner.object.file().objects).is_some_and(|twin| twin.place() == written.place())
    };
    let mut outputs = from_its_file.flat_map(|file| &file.objects).peekable();
    if outputs.peek().is_none() { Some(written) } else { outputs.find(is_twin) }
}

/// The text under one key of a ConfigMap or a Secret. None where that is absent or encrypted.
fn referenced_values(job: &Job, release: &Object, reference: &Node) -> Option<String> {
    let is_named = |object: &&Object| {
        object.is(GroupKind::new(CORE, reference["kind"].text()))
            && object.name == reference["name"].text()
            && (object.namespace == release.namespace || object.namespace.is_empty() || release.namespace.is_empty())
    };
    let holder = job
        .in_cluster
        .iter()
        .flat_map(|file| &file.objects)
        .rfind(is_named)
        .filter(|found| !found.is_signed_by_sops())?;
    let key = reference["valuesKey"].as_str().unwrap_or("values.yaml");
    let (stored, plain) = (holder.root["data"][key].as_str(), holder.root["stringData"][key].as_str());
    match holder.is(kind::SECRET) {
        true => plain.map(str::to_owned).or_else(|| String::from_utf8(STANDARD.decode(stored?).ok()?).ok()),
        false => stored.map(str::to_owned),
    }
}

/// Values that hold `value` at a path of keys joined by dots. Flux reads it as Helm's `--set` does.
fn at_path(path: &str, value: &str) -> String {
    let typed = serde_json::from_str(value).ok().filter(|json: &serde_json::Value| json.is_boolean() || json.is_i64());
    let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    let (value, keys) = (unquoted.unwrap_or(value), path.replace("\\.", "\0"));
    let nested = keys
        .rsplit('.')
        .fold(typed.unwrap_or(value.into()), |inner, key| serde_json::json!({key.replace('\0', "."): inner}));
    nested.to_string()
}
