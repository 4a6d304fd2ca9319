//! Finds the sources that a repository names, as far as what is in the cache lets it see.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::Severity;
use crate::kube::kind::{GroupKind, HELM_RELEASE};
use crate::kube::manifest::Object;
use crate::lock::remote::Remote;
use crate::owners::remote::ChartReference;
use crate::owners::remote::chart::{FLUX_SOURCES, SourceName, scalar};
use crate::owners::remote::source::{Source, Use};
use crate::project::{Entry, Project, deploy};
use crate::render::helm::dependencies::{self, Dependency, read};
use crate::render::{CHART, flux, kustomization};
use crate::set::graph::SetId;
use crate::set::{Applier, Set};
use crate::system::folder::Folder;
use crate::system::git;
use crate::validate::schema::{Catalog, Request};
use crate::yaml::Node;

const APPLICATION: GroupKind = GroupKind::new("argoproj.io", "Application");
const APPLICATION_SET: GroupKind = GroupKind::new("argoproj.io", "ApplicationSet");

/// Flux's source objects by kind and name, each with its set.
type FluxSources<'a> = FxHashMap<(&'a str, &'a str), Vec<(&'a Set, &'a Object)>>;

#[derive(Default)]
pub struct Want {
    /// The first file that names the source, if a file does.
    pub named_in: Option<PathBuf>,
    pub usage: Use,
}

pub struct Wanted<'r> {
    repository: &'r Project,
    pub sources: BTreeMap<Source, Want>,
    /// The HelmReleases whose chart the files do not name in full.
    pub unresolved: BTreeSet<String>,
    visited: FxHashSet<PathBuf>,
}

impl<'r> Wanted<'r> {
    /// What can be found with no set rendered: remote bases, `helmCharts`, chart dependencies and OpenShift releases.
    pub fn in_files(repository: &'r Project) -> Self {
        let mut wanted = Self::nothing(repository);
        for entry in &repository.sets {
            wanted.add_entry(entry);
        }
        wanted
    }

    fn nothing(repository: &'r Project) -> Self {
        let (sources, unresolved, visited) = Default::default();
        Self { repository, sources, unresolved, visited }
    }

    fn add_entry(&mut self, entry: &Entry) {
        for renderer in entry.renderers.iter().flatten() {
            self.add_folder(&renderer.folder.real);
        }
        if let Some(owner) = entry.owner.as_deref().filter(|owner| owner.applier == Applier::Flux) {
            for folder in entry.plain_paths().filter_map(|(_, path)| Folder::new(path)) {
                for nested in flux::collect(&folder, Some(owner), &self.repository.files).kustomizations {
                    self.add_folder(&nested);
                }
            }
        }
        if let Some(release) = entry.settings.openshift_version {
            self.sources.insert(Source::OpenshiftApi { release: release.to_string() }, Want::default());
        }
    }

    /// Adds what the rendered sets name. A patch may have changed a chart's version, so the files alone cannot tell.
    pub fn add_sets(&mut self, sets: &[&Set]) {
        let mut flux_sources = FluxSources::default();
        for &set in sets {
            for source in set.objects().filter(|object| object.group == FLUX_SOURCES) {
                flux_sources.entry((&source.kind, &source.name)).or_default().push((set, source));
            }
        }
        for &set in sets {
            // These include the kustomizations that Flux collects from a plain folder, and an owner's components.
            for layer in set.rendering.iter().flat_map(|rendering| &rendering.recipe.layers) {
                self.add_folder(&layer.source.path.with_file_name(""));
                self.add_remotes(&layer.root, &layer.source.path);
            }
            // Whatever `check` would ask a `sync` for must come with this one.
            for (chart, named_in) in deploy::charts_not_fetched(set, &self.repository.loader()) {
                self.add_chart(chart, &named_in);
            }
            for object in set.objects() {
                if object.is(HELM_RELEASE) {
                    self.add_helm_release(object, set, &flux_sources);
                } else if object.is(APPLICATION) {
                    self.add_application(object, object.spec());
                } else if object.is(APPLICATION_SET) {
                    self.add_application(object, &object.spec()["template"]["spec"]);
                }
            }
        }
    }

    fn add_helm_release(&mut self, release: &Object, set: &Set, flux_sources: &FluxSources) {
        // Each cluster of a repository may have its own source of one name, and then the chart of each is wanted.
        let (mut choice, choices) = (0, Cell::new(1));
        let mut charts = Vec::new();
        while choice < choices.get() {
            charts.extend(ChartReference::of_helm_release(release, |name| {
                let candidates = candidates(name, set, flux_sources);
                choices.set(choices.get().max(candidates.len()));
                candidates.get(choice).or(candidates.last()).copied()
            }));
            choice += 1;
        }
        if charts.is_empty() {
            self.unresolved.insert(release.to_string());
        }
        for chart in charts {
            // A GitRepository is most often this very repository.
            let root = git::repository_root(&release.source.path).unwrap_or(Path::new(""));
            let local = root.join(&chart.path);
            if matches!(chart.source, Source::Git { .. }) && local.join(CHART).is_file() {
                self.add_folder(&local);
            } else {
                self.add_chart(chart, &release.source.path);
            }
        }
    }

    fn add_application(&mut self, object: &Object, spec: &Node) {
        // Argo CD ignores `source` where there are `sources`.
        let single = spec.get("source").filter(|_| spec["sources"].items().is_empty());
        for chart in spec["sources"].items().iter().chain(single).filter_map(ChartReference::of_argo_source) {
            self.add_chart(chart, &object.source.path);
        }
    }

    fn add_chart(&mut self, chart: ChartReference, named_in: &Path) {
        // Unlike a package, a chart in git comes without its dependencies.
        if let (Source::Git { .. }, Ok(folder)) = (&chart.source, self.repository.synced.chart(&chart)) {
            self.add_folder(&folder);
        }
        self.add(chart.source, if chart.is_artifact { Use::Artifact } else { Use::Plain }, named_in);
    }

    fn add(&mut self, source: Source, usage: Use, named_in: &Path) {
        self.sources.entry(source).or_insert_with(|| Want { named_in: Some(named_in.to_owned()), usage });
    }

    fn add_remotes(&mut self, kustomization: &Node, named_in: &Path) {
        for (_, remote) in Remote::all_in(kustomization) {
            if let Ok(cached) = self.repository.synced.remote(&remote) {
                self.add_folder(&cached);
            }
            self.add(remote.source, if remote.holds_objects { Use::Manifests } else { Use::Plain }, named_in);
        }
    }

    /// Adds what the chart or the kustomization in a folder needs, and what those need in turn.
    fn add_folder(&mut self, folder: &Path) {
        let Some(folder) = folder.canonicalize().ok().filter(|real| real.is_dir()) else { return };
        if !self.visited.insert(folder.clone()) {
            return;
        }
        for dependency in dependencies::missing(&folder, &self.repository.files) {
            match dependency {
                Dependency::Remote(chart) => self.add_chart(chart, &folder.join(CHART)),
                Dependency::Local(chart) => self.add_folder(&chart),
            }
        }
        let Some(file) = kustomization::file_in(&folder) else { return };
        let root = read(&file, &self.repository.files);
        kustomization::paths_in(&root).into_iter().for_each(|path| self.add_folder(&folder.join(path)));
        self.add_remotes(&root, &file);
        let home = folder.join(root["helmGlobals"]["chartHome"].as_str().unwrap_or("charts"));
        for item in root["helmCharts"].items() {
            // kustomize pulls no chart that it finds in its place.
            let (name, version) = (item["name"].text(), scalar(&item["version"]));
            let is_versioned = item.get("repo").is_some() && !version.is_empty();
            let local = if is_versioned { home.join(format!("{name}-{version}")) } else { home.clone() }.join(name);
            match ChartReference::of_helm_charts_item(item) {
                Some(chart) if !local.is_dir() => self.add_chart(chart, &file),
                _ => self.add_folder(&local),
            }
        }
    }
}

/// The sets whose files name a source that the two repositories' locks pin to different contents.
pub fn sets_with_new_pins(present: &Project, earlier: &Project) -> Vec<SetId> {
    let (Some(new), Some(old)) = (&present.synced.lock, &earlier.synced.lock) else { return Vec::new() };
    let has_moved =
        |source: &Source| new.pins.get(source).zip(old.pins.get(source)).is_some_and(|(new, old)| new != old);
    if !new.pins.keys().any(has_moved) {
        return Vec::new();
    }
    let mut sets = Vec::new();
    for (id, entry) in present.sets.iter().enumerate() {
        let mut wanted = Wanted::nothing(present);
        wanted.add_entry(entry);
        if wanted.sources.keys().any(has_moved) {
            sets.push(id);
        }
    }
    sets
}

/// The sources that a reference in `set` may mean: the set's own, or else those of the other sets.
fn candidates<'a>(name: SourceName, set: &Set, flux_sources: &FluxSources<'a>) -> Vec<&'a Object> {
    let wanted = if name.namespace.is_empty() { set.default_namespace() } else { name.namespace };
    let fits = |(holder, source): &&(&Set, &Object)| {
        let namespace = if source.namespace.is_empty() { holder.default_namespace() } else { &source.namespace };
        namespace == wanted || namespace.is_empty() || wanted.is_empty()
    };
    let all = flux_sources.get(&(name.kind, name.name)).map_or(&[][..], Vec::as_slice);
    let (own, others): (Vec<_>, Vec<_>) = all.iter().filter(fits).partition(|(holder, _)| std::ptr::eq(*holder, set));
    if own.is_empty() { others } else { own }.into_iter().map(|(_, source)| source).collect()
}

/// The public catalog's files for the kinds that nothing else has a schema for. Each catalog is without that one.
pub fn unknown_kinds(sets: &[(&Set, Catalog)]) -> BTreeSet<String> {
    let mut known: FxHashSet<(&str, &str)> = FxHashSet::default();
    for (set, _) in sets {
        let at_hand = set.vendored.iter().chain(&set.openshift_api).chain(set.existing_files());
        let objects = set.objects().chain(at_hand.flat_map(|file| &file.objects));
        known.extend(objects.filter(|object| object.is_crd()).map(Object::defined_kind));
    }
    let mut unknown = BTreeSet::new();
    for (set, catalog) in sets {
        let mut seen = FxHashSet::default();
        for object in set.objects().filter(|object| object.built_in_versions.is_empty() && !object.is_tool_config()) {
            let Object { group, kind, version, .. } = object;
            // The path becomes a pattern for git, so it must hold nothing but a name.
            let is_name =
                |text: &str| text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-.".contains(letter));
            if group.contains('.')
                && [group, kind, version].iter().all(|text| is_name(text))
                && !known.contains(&(group.as_str(), kind.as_str()))
                && seen.insert((group, kind, version))
                && !catalog.check(&Request::new(object, Severity::Error)).checked
            {
                unknown.insert(format!("{group}/{kind}_{version}.json").to_lowercase());
            }
        }
    }
    unknown
}
