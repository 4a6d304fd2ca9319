//! The values that a rendering gives Helm, and what it can tell about them.
//!
//! | File | Job |
//! |---|---|
//! | `known`, `templates` | Which values a chart has a default for, and which its templates read |
//! | `suspects` | The given values that it seems not to read |
//! | `unread` | Proves that of them, by rendering without them |
//! | `refusals`, `culprit` | The value that the chart's schema refuses, or that makes a template fail |

pub(super) mod culprit;
pub(super) mod known;
pub(super) mod refusals;
pub(super) mod suspects;
mod templates;
pub(super) mod unread;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{CHART, ReleaseOptions, VALUES};
use crate::base::source::{Location, Source};
use crate::diagnostic::Diagnostic;
use crate::render::Job;
use crate::set::source_map::Rendering;
use crate::set::values::{ValuePath, WrittenValues, first_document, no_values};
use crate::system::Error;
use crate::system::folder::Folder;
use crate::yaml::Node;

/// What messages call the values that are written within an owner or a kustomization.
const INLINE_VALUES: &str = "inline values";

/// A values file with one of these in its name is for many charts.
const SHARED_WORDS: [&str; 4] = ["common", "global", "globals", "shared"];

/// Values as an applier hands them to Helm.
pub(in crate::render) enum GivenValues {
    File(PathBuf),
    /// A file that takes the place of the chart's `values.yaml`. Several are merged.
    Defaults(PathBuf),
    /// YAML or JSON that is in no file of its own.
    Text {
        text: String,
        written: WrittenValues,
        is_secret: bool,
    },
    /// Such as `--set=a=b`.
    Flag {
        flag: String,
        written: WrittenValues,
    },
}

impl GivenValues {
    pub fn inline(written: WrittenValues) -> Self {
        Self::Text {
            text: written.root.to_json().to_string(),
            written,
            is_secret: false,
        }
    }
}

/// [`GivenValues`] once they are read.
#[derive(Clone)]
pub(super) struct ValuesLayer {
    pub form: LayerForm,
    pub written: WrittenValues,
    pub author: LayerAuthor,
    /// Whether other charts may get the same values, and read the ones that this does not.
    pub may_be_shared: bool,
    /// Why the file cannot be read. `written` is then empty.
    pub fault: Option<Box<Diagnostic>>,
}

#[derive(Clone)]
pub(super) enum LayerForm {
    Defaults(Arc<Source>),
    File(Arc<Source>),
    Flag(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LayerAuthor {
    /// Whoever installs the chart.
    User,
    /// Whoever installs the chart, through a Secret. Not even its keys are to be named.
    Secret,
    /// The `values.yaml` of a chart in the repository, whose author uses its subcharts.
    OwnChart,
    /// A file of a chart that `kubeorder sync` fetched.
    SyncedChart,
}

/// The chart's defaults and all that it is given, from the weakest to the strongest.
pub(super) fn read(
    job: &Job,
    folder: &Folder,
    release: &ReleaseOptions,
    rendering: &mut Rendering,
) -> Result<Vec<ValuesLayer>, Error> {
    let own_defaults = folder.given.join(VALUES);
    let author_of = |path: &Path| match job.files.real(path) {
        Some(real) if job.synced.folder_holding(&real).is_some() => LayerAuthor::SyncedChart,
        Some(real) if real == folder.real.join(VALUES) => LayerAuthor::OwnChart,
        _ => LayerAuthor::User,
    };
    let mut layers = Vec::new();
    if !release
        .values
        .iter()
        .any(|it| matches!(it, GivenValues::Defaults(_)))
    {
        let defaults = job.files.source(&own_defaults).ok();
        layers
            .extend(defaults.map(|it| {
                ValuesLayer::of_file(&it, LayerForm::Defaults, author_of(&own_defaults))
            }));
    }
    for values in &release.values {
        layers.push(match values {
            GivenValues::File(path) => {
                ValuesLayer::of_file(&job.files.source(path)?, LayerForm::File, author_of(path))
            }
            GivenValues::Defaults(path) => {
                let whole = job.files.source(path)?;
                let first = Arc::new(Source::new(&whole.path, first_document(&whole.text)));
                ValuesLayer::of_file(&first, LayerForm::Defaults, author_of(path))
            }
            GivenValues::Text {
                text,
                written,
                is_secret,
            } => {
                // The build of an earlier set may have copied a Secret's value into the owner.
                for earlier in job.earlier_secrets() {
                    rendering.secrets.add_those_in(earlier, text);
                }
                let author = if *is_secret {
                    LayerAuthor::Secret
                } else {
                    LayerAuthor::User
                };
                let form = LayerForm::File(Arc::new(Source::new(INLINE_VALUES, text)));
                ValuesLayer::new(form, written, author)
            }
            GivenValues::Flag { flag, written } => {
                ValuesLayer::new(LayerForm::Flag(flag.clone()), written, LayerAuthor::User)
            }
        });
        if let GivenValues::File(path) | GivenValues::Defaults(path) = values {
            rendering.files.push(path.clone());
        }
    }
    for layer in layers
        .iter_mut()
        .filter(|it| it.author == LayerAuthor::User)
    {
        layer.may_be_shared = may_be_shared(job, folder, release, &layer.written.source);
    }
    // A flag wins over every file.
    layers.sort_by_key(|layer| matches!(layer.form, LayerForm::Flag(_)));
    Ok(layers)
}

/// Whether other charts may get these values too. They do not if a person wrote them within the owner,
/// in a file beside that or the chart, or at a path that has the name of the release or the chart.
fn may_be_shared(job: &Job, folder: &Folder, release: &ReleaseOptions, source: &Source) -> bool {
    let owner = job.owner.filter(|owner| owner.kustomization().is_none());
    if let Some(owner) = owner
        && owner.object.source.path == source.path
    {
        return source.is_rendered || owner.generation().is_some();
    }
    let mut words = source.file_name().split(['-', '.', '_']);
    if words.any(|word| SHARED_WORDS.contains(&word)) {
        return true;
    }
    let path = job.files.absolute(&source.path);
    let named_in = release
        .named_in
        .as_ref()
        .or(owner.map(|it| &it.object.source.path));
    let Some(home) = named_in.map(|it| job.files.absolute(it)) else {
        return false;
    };
    let in_repository = job
        .files
        .repository_root(&path)
        .and_then(|root| path.strip_prefix(root).ok());
    let names = [
        Some(release.name.as_str()),
        owner.and_then(|it| it.name.known()),
    ];
    let has_name = names.into_iter().flatten().any(|name| {
        in_repository
            .unwrap_or(&path)
            .to_string_lossy()
            .contains(name)
    });
    let metadata = job.files.mapping(&folder.given.join(CHART)).ok();
    let mut parts = in_repository
        .unwrap_or(&path)
        .iter()
        .filter_map(|part| Path::new(part).file_stem());
    let has_chart_name =
        metadata.is_some_and(|(_, chart)| parts.any(|part| part == chart["name"].text()));
    !has_name
        && !has_chart_name
        && path.parent() != home.parent()
        && !path.starts_with(job.files.absolute(&folder.given))
}

impl ValuesLayer {
    fn new(form: LayerForm, written: &WrittenValues, author: LayerAuthor) -> Self {
        Self {
            form,
            written: written.clone(),
            author,
            may_be_shared: false,
            fault: None,
        }
    }

    fn of_file(
        source: &Arc<Source>,
        form: fn(Arc<Source>) -> LayerForm,
        author: LayerAuthor,
    ) -> Self {
        let (written, fault) = match WrittenValues::of_file(source) {
            Ok(written) => (written, None),
            Err(fault) => (WrittenValues::new(source, &no_values()), Some(fault)),
        };
        Self {
            form: form(Arc::clone(source)),
            written,
            author,
            may_be_shared: false,
            fault,
        }
    }

    pub fn text(&self) -> Option<&Arc<Source>> {
        match &self.form {
            LayerForm::Defaults(source) | LayerForm::File(source) => Some(source),
            LayerForm::Flag(_) => None,
        }
    }

    /// Whether it is given to the chart, rather than a part of it.
    pub fn is_given(&self) -> bool {
        matches!(self.author, LayerAuthor::User | LayerAuthor::Secret)
    }
}

/// The layers after `edit` was made at each of these paths. A flag that has one of them is dropped.
pub(super) fn edited(
    layers: &[ValuesLayer],
    paths: &[&ValuePath],
    edit: impl Fn(&ValuePath, &mut Node),
) -> Vec<ValuesLayer> {
    let mut all = Vec::new();
    for layer in layers {
        let has_any = paths
            .iter()
            .any(|path| path.find(&layer.written.root).is_some());
        let form = match &layer.form {
            LayerForm::Flag(_) if has_any => continue,
            LayerForm::Flag(_) => layer.form.clone(),
            LayerForm::Defaults(source) => LayerForm::Defaults(edited_text(
                source,
                if has_any { paths } else { &[] },
                &edit,
            )),
            LayerForm::File(source) => LayerForm::File(edited_text(source, paths, &edit)),
        };
        all.push(ValuesLayer {
            form,
            ..layer.clone()
        });
    }
    all
}

fn edited_text(
    source: &Arc<Source>,
    paths: &[&ValuePath],
    edit: impl Fn(&ValuePath, &mut Node),
) -> Arc<Source> {
    let text = match WrittenValues::of_file(source) {
        Ok(WrittenValues { mut root, .. }) if !paths.is_empty() => {
            for path in paths {
                edit(path, &mut root);
            }
            root.to_json().to_string()
        }
        // A rendering with no edit shows which lines are random, so the cache must not take it for
        // the first one.
        _ => format!("{}\n# once more\n", source.text),
    };
    Arc::new(Source::new(&source.path, text))
}

pub(super) fn merged<'a>(layers: impl IntoIterator<Item = &'a ValuesLayer>) -> Node {
    let mut merged = no_values();
    for layer in layers {
        merged.merge(&layer.written.root);
    }
    merged
}

/// Where the user sets a value: its key in the strongest layer that has it.
pub(super) fn place_of(layers: &[ValuesLayer], path: &ValuePath) -> Option<Location> {
    if path.0.is_empty() {
        return None;
    }
    let mut editable = layers
        .iter()
        .rev()
        .filter(|it| it.author != LayerAuthor::SyncedChart);
    editable.find_map(|layer| layer.written.place_of(path))
}
