//! Renders the chart of a Flux HelmRelease, with its values and its post-renderers.
//!
//! Follows `ChartValuesFromReferences` in fluxcd/pkg's `chartutil/values.go`, and `mergeFileValues` in
//! fluxcd/source-controller's `internal/helm/chart/builder_local.go`.

use super::boundary::leads_out;
use super::helm::{self, GivenValues, ReleaseOptions};
use super::{Job, RenderFailure, RenderedFile, build_failed, post_render};
use crate::base::paths::tidy;
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::owners::flux::{DataReference, HelmRelease};
use crate::owners::{Deployed, Part, Setting, has_unknown_part};
use crate::set::source_map::Rendering;
use crate::set::values::{WrittenValues, assign_at_target, first_document, no_values};
use crate::system::folder::Folder;
use crate::yaml::Node;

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
    release.values_home = Some(format!("under `spec.values` of {}", *owner.object));
    if let Some(part) = job.part() {
        add_values_files(job, owner, part, folder, &mut release, rendering)?;
    }
    add_values(job, owner, settings, &mut release, rendering);
    for path in &job.settings.values {
        release.add_values_file(path.clone());
    }
    let mut outputs = helm::template(job, folder, &release, rendering)?;
    for post_renderer in &settings.post_renderers {
        let takes_hooks = settings.post_renders_hooks != Some(false);
        outputs = post_render::kustomize(outputs, post_renderer, takes_hooks)?;
    }
    Ok(outputs)
}

/// `valuesFiles` take the place of the chart's `values.yaml`.
fn add_values_files(
    job: &Job,
    owner: &Deployed,
    part: &Part,
    folder: &Folder,
    release: &mut ReleaseOptions,
    rendering: &mut Rendering,
) -> Result<(), RenderFailure> {
    let boundary = job.boundary(folder);
    // A package has the files within it, and a git repository has them from its root.
    let root = job
        .synced
        .folder_holding(&folder.real)
        .unwrap_or(folder.root());
    for name in &part.pointer.values_files {
        let path = tidy(&root.join(name.trim_start_matches('/')));
        if boundary.excludes(&path) {
            return Err(leads_out(owner.object.at_name(), name).into());
        } else if job.files.is_file(&path) {
            release.add(GivenValues::Defaults(folder.show(&path)));
        } else if has_unknown_part(name) || !part.included.is_empty() {
            rendering.lacks_values = true;
        } else if !part.pointer.ignores_missing_values_files {
            rendering.fails_for_known_value = true;
            let mut place = owner.object.at_name();
            owner.object.root.walk(&mut |node| {
                if node.text() == name {
                    place = owner.object.at(node.span);
                }
            });
            let start = if root == folder.real {
                "the chart's folder"
            } else {
                "the root of the repository"
            };
            let message = format!("Flux cannot build the chart: there is no values file {name}");
            let help =
                format!("give its path from {start}, or set `ignoreMissingValuesFiles: true`");
            return Err(build_failed(place, message, help));
        }
    }
    if !part.pointer.values_files.is_empty() && !job.files.is_file(&folder.real.join(helm::VALUES))
    {
        rendering.fails_for_known_value = true;
        let message =
            "Flux cannot build the chart: it has no values.yaml for `valuesFiles` to replace";
        return Err(build_failed(
            owner.object.at(part.pointer.span),
            message,
            "add an empty values.yaml to the chart",
        ));
    }
    Ok(())
}

/// `values` win over `valuesFrom`, unless that has a `targetPath`. A reference that Flux cannot use is
/// reported in the set of the HelmRelease.
fn add_values(
    job: &Job,
    owner: &Deployed,
    settings: &HelmRelease,
    release: &mut ReleaseOptions,
    rendering: &mut Rendering,
) {
    let mut merged = no_values();
    // The text for a `targetPath` repeats a part of `merged`, and is secret if that may be.
    let mut has_merged_secret = false;
    let mut targeted = Vec::new();
    for reference in &settings.values_from {
        let is_secret = reference.object.kind == kind::SECRET.kind;
        let holder = job.data_object(reference, &[]);
        let Some((holder, text)) = holder.and_then(|it| Some((it, reference.text_in(it)?))) else {
            // Few repositories hold their Secrets, so an optional one may be in the cluster still.
            let may_exist = is_secret && holder.is_none_or(Object::is_signed_by_sops);
            rendering.lacks_values |= !reference.is_optional || may_exist;
            continue;
        };
        if reference.target_path.is_some() {
            targeted.push((reference, text, is_secret));
            continue;
        }
        let place = if is_secret {
            rendering.secrets.add_secret_values_file(&text);
            owner.object.at(reference.object.span)
        } else {
            job.data_place(holder, &reference.values_key)
        };
        let text = first_document(&text).to_owned();
        rendering.lacks_values |= text.contains("${");
        match WrittenValues::read(&text, &place) {
            Ok(written) => {
                merged.merge(&written.root);
                has_merged_secret |= is_secret;
                release.add(GivenValues::Text {
                    text,
                    written,
                    is_secret,
                });
            }
            Err(_) => rendering.lacks_values = true,
        }
    }
    if let Some(values) = &settings.values {
        // Flux has yet to fill in the variables that are left.
        values.walk(&mut |node| rendering.lacks_values |= node.text().contains("${"));
        merged.merge(values);
        let mut written = WrittenValues::new(&owner.object.source, values);
        for patch in &owner.values_patches {
            written
                .patches
                .push(WrittenValues::new(&patch.source, &patch.values));
        }
        release.add_values(written);
    }
    for (reference, assigned, is_secret) in targeted {
        let Some((text, own)) = at_target(reference, &assigned, &mut merged) else {
            rendering.lacks_values = true;
            continue;
        };
        if is_secret {
            rendering
                .secrets
                .add_secret_values_file(&own.to_json().to_string());
            // What follows a comma becomes a key of its own.
            for part in assigned.split([',', '=']) {
                rendering.secrets.add(part);
            }
        }
        has_merged_secret |= is_secret;
        let written =
            WrittenValues::new(&owner.object.source, &own.moved_to(reference.target_span));
        release.add(GivenValues::Text {
            text,
            written,
            is_secret: has_merged_secret,
        });
    }
}

/// Sets the value of a `targetPath` in `merged`. Returns a values file that does the same, and a tree
/// of that value alone. A file cannot set one item of a list, so it has the whole list.
fn at_target(reference: &DataReference, text: &str, merged: &mut Node) -> Option<(String, Node)> {
    let path = reference.target_path.as_deref()?;
    let mut own = no_values();
    assign_at_target(&mut own, path, text, reference.is_literal).ok()?;
    assign_at_target(merged, path, text, reference.is_literal).ok()?;
    let mut file = no_values();
    for entry in own.entries() {
        file.set(&entry.key, merged[&entry.key].clone());
    }
    Some((file.to_json().to_string(), own))
}
