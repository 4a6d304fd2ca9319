//! Unsaved buffers that kustomize or Helm reads.
//!
//! A build takes too long to run at each key. So such a buffer is checked by itself at once, and
//! after a pause the repository is reopened with it laid over the disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::buffers::{Buffer, Buffers};
use crate::base::source::Source;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::File;
use crate::set::{Input, Set};
use crate::validate::{self, schema::Catalog};

/// The text that the builds are given for each file.
#[derive(Default)]
pub struct Drafts(BTreeMap<PathBuf, Arc<Source>>);

impl Drafts {
    pub fn sources(&self) -> impl Iterator<Item = Arc<Source>> {
        self.0.values().cloned()
    }

    /// Whether the builds have yet to be given this text.
    pub fn lack(&self, buffer: &Buffer) -> bool {
        buffer.is_unsaved
            && self
                .0
                .get(&buffer.source.path)
                .is_none_or(|given| !Arc::ptr_eq(given, &buffer.source))
    }

    pub fn add(&mut self, buffer: &Buffer) {
        self.0
            .insert(buffer.source.path.clone(), Arc::clone(&buffer.source));
    }

    /// Forgets the drafts that were saved or closed, and returns their paths.
    pub fn drop_finished(&mut self, buffers: &Buffers) -> Vec<PathBuf> {
        let finished = self.0.extract_if(.., |path, _| {
            buffers.get(path).is_none_or(|buffer| !buffer.is_unsaved)
        });
        finished.map(|(path, _)| path).collect()
    }
}

/// Whether the set was built from another text of the buffer's file.
pub fn is_behind(set: &Set, buffer: &Buffer) -> bool {
    let settings = set
        .rendering
        .iter()
        .flat_map(|rendering| &rendering.chart_settings);
    set.written()
        .chain(settings)
        .any(|source| source.path == buffer.source.path && !buffer.shows(source))
}

/// The faults that a file of a rendered set has by itself. None for a template, and for a file that
/// is not YAML.
pub fn check_alone(set: &Set, catalog: &Catalog, buffer: &Buffer) -> Option<Vec<Diagnostic>> {
    let (mut file, is_manifest) = read(set, buffer)?;
    if is_manifest {
        for object in &file.objects {
            file.problems
                .extend(validate::before_build(object, catalog));
        }
    }
    Some(file.problems)
}

/// The buffer as a set of its own, in which its ignore comments are found.
pub fn as_set(rendered: &Set, buffer: &Buffer) -> Set {
    let input = Input {
        file: Arc::new(File::read(Arc::clone(&buffer.source))),
        argument: 0,
        depth: 0,
    };
    Set {
        inputs: [input].into(),
        ..Set::new(rendered.paths.clone(), rendered.applier, rendered.target)
    }
}

/// Whether a build with this buffer would only fail, and take the findings of the set's other files
/// away.
pub fn is_half_typed(set: &Set, buffer: &Buffer) -> bool {
    read(set, buffer).is_some_and(|(file, is_manifest)| {
        file.problems
            .iter()
            .any(|problem| problem.severity == Severity::Error)
            || is_manifest && file.objects.iter().any(|object| object.name.is_empty())
    })
}

pub fn is_yaml(buffer: &Buffer) -> bool {
    crate::yaml::read(&buffer.source.text)
        .iter()
        .all(|document| document.root.is_ok())
}

/// Parses the buffer, and tells whether it holds whole objects, as opposed to patches, values or a
/// kustomization.
fn read(set: &Set, buffer: &Buffer) -> Option<(File, bool)> {
    let rendering = set.rendering.as_ref()?;
    let path: &Path = &buffer.source.path;
    if !crate::set::has_manifest_extension(path)
        || rendering.has_chart && buffer.source.text.contains("{{")
    {
        return None;
    }
    let mut file = File::read(Arc::clone(&buffer.source));
    let is_manifest = rendering
        .recipe
        .resources
        .iter()
        .any(|resource| resource.source.path == path);
    file.problems.retain(|problem| {
        is_manifest || matches!(problem.rule, Rule::YamlSyntax | Rule::DuplicateKey)
    });
    Some((file, is_manifest))
}
