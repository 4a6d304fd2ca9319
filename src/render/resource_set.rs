//! The objects that a ResourceSet makes of its templates.

use std::sync::Arc;

use super::{Job, RenderFailure, RenderedFile, build_failed, post_build, unchecked};
use crate::base::source::Source;
use crate::diagnostic::{Diagnostic, Severity};
use crate::kube::manifest::File;
use crate::owners::Deployed;
use crate::owners::flux::{ResourceTemplates, Unexpanded};
use crate::set::source_map::Rendering;

const NOT_EVALUATED: &str = "its templates cannot be evaluated here";

pub(super) fn render(
    job: &Job,
    owner: &Deployed,
    templates: &ResourceTemplates,
    rendering: &mut Rendering,
) -> Result<Vec<RenderedFile>, RenderFailure> {
    let objects = templates
        .expand()
        .map_err(|why| failure(owner, why, rendering))?;
    let holder = &owner.object.source;
    let template = holder.template().unwrap_or(holder);
    let mut files = Vec::new();
    for object in objects {
        let text = format!("{object:#}\n");
        files.push(File::read(Source::rendered(
            &holder.path,
            text,
            Some(Arc::clone(template)),
        )));
    }
    let files = post_build::apply(job, files, rendering);
    Ok(files.into_iter().map(|file| (file, 0)).collect())
}

fn failure(owner: &Deployed, why: Unexpanded, rendering: &mut Rendering) -> RenderFailure {
    let title = &owner.title;
    match why {
        Unexpanded::Fails(span, failure) => build_failed(
            owner.object.at(span),
            format!("{title} makes no objects: {}", failure.message),
            failure
                .help
                .unwrap_or_else(|| "correct the template, or its inputs".to_owned()),
        ),
        Unexpanded::BadOutput(span) => build_failed(
            owner.object.at(span),
            format!("{title} makes no objects: with its inputs filled in, this is no YAML"),
            "pass the input through `quote`, or correct the indentation",
        ),
        Unexpanded::Unknown => {
            rendering.unchecked_cause = Some(NOT_EVALUATED.to_owned());
            let message = format!("{title} is not checked: {NOT_EVALUATED}");
            let help =
                "pipe the output of `flux-operator build rset` to `kubeorder --applier flux -`";
            RenderFailure::from(Diagnostic {
                severity: Severity::Note,
                ..unchecked(owner.object.at_name(), message, help.to_owned(), None)
            })
        }
    }
}
