//! Points a build at the synced copies of its remote bases and files, so that kustomize fetches nothing.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::helm_charts::Kustomizations;
use super::kustomization::{RESOURCE_LISTS, after_key, file_in};
use super::mirror::{Edited, Mirror};
use super::{Failure, Job, build_failed, no_scratch, not_fetched};
use crate::base::paths::{path_text, relative};
use crate::base::source::{Location, file_name};
use crate::lock::remote::Remote;
use crate::yaml::{self, Node};

/// One cause with a lock and without.
pub(super) const UNFETCHABLE: &str = "a remote base cannot be fetched";

/// The kustomizations that list something which is synced.
#[derive(Default)]
pub(super) struct Redirects(Vec<Redirected>);

struct Redirected {
    /// Canonical.
    folder: PathBuf,
    kustomization: Value,
    /// Each URL as written, and its copy in the cache.
    copies: Vec<(String, PathBuf)>,
}

impl Redirects {
    /// `own` stands for the last of `kustomizations`, as its controller edits it. `top` is the place for a finding.
    pub fn find(job: &Job, kustomizations: &Kustomizations, own: &Value, top: &Location) -> Result<Self, Failure> {
        let mut search = Search { job, top, seen: FxHashSet::default(), found: Self::default() };
        if let Some(((own_folder, _), listed)) = kustomizations.split_last().filter(|_| job.synced.has_lock()) {
            listed.iter().try_for_each(|(folder, layer)| search.kustomization(folder, &layer.root))?;
            yaml::roots(&own.to_string()).try_for_each(|root| search.kustomization(own_folder, &root))?;
        }
        Ok(search.found)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn apply(&self, mirror: &mut Mirror, edited: &mut Edited) -> Result<(), Failure> {
        for Redirected { folder, kustomization, copies } in &self.0 {
            let kustomization = edited.entry(folder.clone()).or_insert_with(|| kustomization.clone());
            for (index, (url, copy)) in copies.iter().enumerate() {
                let path = if copy.is_dir() {
                    relative(copy, folder)
                } else {
                    // kustomize reads no file outside the folder of the kustomization that lists it.
                    let path = Path::new(&format!(".remote-{index}")).join(file_name(copy));
                    mirror.write(&folder.join(&path), std::fs::read(copy).map_err(no_scratch)?);
                    path
                };
                replace(kustomization, url, &path_text(&path));
            }
        }
        Ok(())
    }
}

struct Search<'a> {
    job: &'a Job<'a>,
    top: &'a Location,
    seen: FxHashSet<PathBuf>,
    found: Redirects,
}

impl Search<'_> {
    fn kustomization(&mut self, folder: &Path, root: &Node) -> Result<(), Failure> {
        let mut copies = Vec::new();
        for (url, remote) in Remote::all_in(root) {
            let copy =
                self.job.synced.remote(&remote).map_err(|why| not_fetched(UNFETCHABLE, format!("{remote} {why}")))?;
            self.job.require_undamaged(&copy)?;
            let Ok(copy) = copy.canonicalize() else {
                let message = format!("the build fails: {remote} has no folder {}", remote.path.display());
                return Err(build_failed(self.top.clone(), message, "correct the path, or the `ref`"));
            };
            self.cached_base(&copy)?;
            copies.push((url.to_owned(), copy));
        }
        if !copies.is_empty() {
            self.found.0.push(Redirected { folder: folder.to_owned(), kustomization: root.to_json(), copies });
        }
        Ok(())
    }

    /// A remote base may list further ones, itself or through its neighbours. `folder` is canonical.
    fn cached_base(&mut self, folder: &Path) -> Result<(), Failure> {
        let source = file_in(folder).and_then(|file| self.job.files.source(&file).ok());
        let root = source.and_then(|source| yaml::roots(&source.text).find(Node::is_mapping));
        let Some(root) = root.filter(|_| self.seen.insert(folder.to_owned())) else { return Ok(()) };
        let synced = self.job.synced;
        let listed = RESOURCE_LISTS.into_iter().flat_map(|key| root[key].items());
        for path in listed.filter_map(|item| folder.join(item.text()).canonicalize().ok()) {
            // kustomize holds a base that it has cloned to the same rule.
            if synced.folder_holding(&path) != synced.folder_holding(folder) {
                let message = "the build fails: a remote base lists a path outside its repository";
                return Err(build_failed(self.top.clone(), message, "use a version of the base that stands alone"));
            }
            self.cached_base(&path)?;
        }
        self.kustomization(folder, &root)
    }
}

/// Replaces the URL wherever it is a whole value, or the value of a generator's `key=value`.
fn replace(value: &mut Value, url: &str, path: &str) {
    match value {
        Value::String(text) if text == url => *text = path.to_owned(),
        Value::Array(items) => items.iter_mut().for_each(|item| replace(item, url, path)),
        Value::Object(fields) => {
            for (key, field) in fields {
                let files = field.as_array_mut().filter(|_| key == "files").into_iter().flatten();
                for file in files {
                    if let Some(text) = file.as_str().filter(|text| after_key(text) == url) {
                        *file = text.replace(url, path).into();
                    }
                }
                replace(field, url, path);
            }
        }
        _ => {}
    }
}
