//! Tells, without rendering a set, whether it may provide what other sets lack.
//!
//! It errs towards yes. A wrong yes costs one build, and a wrong no would give a false warning.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::needs::{AppliedObject, Declaration, Key, Requirement};
use crate::order::applier;
use crate::order::links::Model;
use crate::project::Entry;
use crate::project::deploy::is_owner;
use crate::render::boundary::Boundary;
use crate::render::flux;
use crate::render::recipe::Reader;
use crate::rules;
use crate::set::installations::{self, ChartSources};
use crate::set::owner::Owner;
use crate::set::source_map::{Recipe, Rendering};
use crate::set::{Applier, Set};
use crate::system::Files;
use crate::system::folder::Folder;

/// The passes of the search, in order. The second looks only for what the first did not find.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Search {
    #[default]
    ByName,
    /// Looks for sets that decide whether a missing object is reported: those with a chart in its namespace, or with a
    /// custom resource of its kind, whose name may be a near miss.
    Around,
}

/// What some sets need, and neither they nor the sets before them provide.
#[derive(Default)]
pub struct Unmet {
    search: Search,
    /// The namespaces of the missing objects. The empty string stands for a cluster-scoped one.
    namespaces: FxHashSet<String>,
    api_groups: FxHashSet<String>,
    /// By group and kind.
    names: FxHashMap<(String, String), FxHashSet<String>>,
}

impl Unmet {
    pub fn of(sets: Vec<&Set>, search: Search) -> Self {
        let of_set = |set: &Set| {
            let (plan, mut unmet) = (applier::plan(set), Self { search, ..Self::default() });
            let is_open = |wanted: &Requirement| match wanted {
                Requirement::Object(_) => search == Search::ByName || set.position.find(*wanted).is_none(),
                Requirement::Kind { .. } => search == Search::ByName,
            };
            rules::outside_requirements(&Model::new(set, &plan))
                .into_iter()
                .filter(is_open)
                .for_each(|found| unmet.add(found));
            unmet
        };
        sets.into_par_iter().map(of_set).reduce(
            || Self { search, ..Self::default() },
            |mut all, one| {
                all.namespaces.extend(one.namespaces);
                all.api_groups.extend(one.api_groups);
                one.names.into_iter().for_each(|(kind, names)| all.names.entry(kind).or_default().extend(names));
                all
            },
        )
    }

    fn add(&mut self, requirement: Requirement) {
        match requirement {
            Requirement::Kind { group, .. } => self.api_groups.insert(group.to_owned()),
            Requirement::Object(Key { group, kind, namespace, name }) => {
                self.namespaces.insert(namespace.to_owned());
                self.names.entry((group.to_owned(), kind.to_owned())).or_default().insert(name.to_owned())
            }
        };
    }

    pub fn may_be_met_by(&self, entry: &Entry, files: &Files) -> bool {
        if self.api_groups.is_empty() && self.names.is_empty() {
            return false;
        }
        // Nothing tells what a chart holds, short of rendering it.
        if entry.has_chart() {
            return entry.owner.as_ref().is_none_or(|owner| self.may_be_in_chart(owner));
        }
        let mut written = Rendering::default();
        let mut has_remote_base = false;
        let mut read = |folder: &Folder| {
            let boundary = Boundary::none();
            let mut reader = Reader::new(folder, files, &boundary, &mut written);
            flux::collect(folder, entry.owner.as_deref(), files)
                .resources(folder)
                .iter()
                .for_each(|resource| reader.resource(resource));
            has_remote_base |= reader.has_remote_base();
        };
        entry.renderers.iter().flatten().for_each(|renderer| read(&renderer.folder));
        if entry.owner.as_ref().is_some_and(|owner| owner.applier == Applier::Flux) {
            entry.plain_paths().filter_map(|(_, path)| Folder::new(path)).for_each(|folder| read(&folder));
        } else if entry.plain_paths().next().is_some() {
            // Loading plain files is as cheap as searching them here, so let the set be loaded.
            return true;
        }
        if self.search == Search::Around {
            return self.is_around(&written.recipe, entry);
        }
        let adds_components = entry.owner.as_ref().is_some_and(|owner| owner.overrides().get("components").is_some());
        let texts = entry.owner.iter().map(|owner| owner.object.source.slice(owner.object.document));
        let build = Build { recipe: &written.recipe, declarations: &entry.settings.declarations };
        has_remote_base
            || adds_components
            || self.may_be_installed_by(&written)
            || self.may_be_met_by_build(&build, texts)
    }

    fn may_be_installed_by(&self, written: &Rendering) -> bool {
        let objects = || written.recipe.resources.iter().flat_map(|file| &file.objects);
        let sources = ChartSources::new(objects());
        let of_objects = objects().flat_map(|object| installations::by_object(object, &sources));
        let mut installed = of_objects.chain(installations::by_rendering(written));
        installed.any(|found| self.api_groups.iter().any(|group| found.package().brings(group)))
    }

    /// Rendering every synced chart would be slow. So a chart is assumed to create only CRDs, other cluster-scoped
    /// objects, and objects in its own namespace.
    fn may_be_in_chart(&self, owner: &Owner) -> bool {
        let is_in_reach = |namespace: &String| self.namespaces.contains("") || self.namespaces.contains(namespace);
        !self.api_groups.is_empty() || owner.namespace.as_ref().is_none_or(is_in_reach)
    }

    fn is_around(&self, recipe: &Recipe, entry: &Entry) -> bool {
        let objects = || recipe.resources.iter().flat_map(|file| &file.objects);
        let is_same_kind = |object: &Object| {
            object.built_in_versions.is_empty()
                && self.names.contains_key(&(object.group.to_string(), object.kind.to_string()))
        };
        let has_chart =
            objects().any(is_owner) || recipe.layers.iter().any(|layer| layer.root.get("helmCharts").is_some());
        let of_objects = objects().flat_map(|object| [&object.namespace, object.spec()["targetNamespace"].text()]);
        let of_owner = entry.owner.iter().filter_map(|owner| owner.namespace.as_deref());
        let mut namespaces =
            recipe.layers.iter().filter_map(|layer| layer.namespace()).chain(of_objects).chain(of_owner);
        let is_in_reach = |namespace: &str| self.namespaces.contains("") || self.namespaces.contains(namespace);
        objects().any(is_same_kind) || has_chart && namespaces.any(is_in_reach)
    }

    fn may_be_met_by_build<'a>(&self, build: &Build<'a>, more_texts: impl Iterator<Item = &'a str>) -> bool {
        if build.objects().any(|object| object.is_crd() && self.api_groups.contains(object.defined_kind().0)) {
            return true;
        }
        let layers = build.recipe.layers.iter().map(|layer| &layer.source);
        let sources = layers.chain(build.recipe.patches.iter().map(|patch| &patch.source));
        let transformers: Vec<&str> = sources.map(|source| source.text.as_str()).chain(more_texts).collect();
        build.keys().any(|written| {
            let names = self.names.get(&(written.group.to_owned(), written.kind.to_owned())).into_iter().flatten();
            // A build may add a prefix or a suffix, fill in a variable, or set a name that one of its files spells out.
            let fixed_part = written.name.split("${").next().unwrap_or_default();
            // The empty name asks for any object of the kind.
            names.into_iter().any(|name| {
                name.is_empty() || name.contains(fixed_part) || transformers.iter().any(|text| text.contains(name))
            })
        })
    }
}

struct Build<'a> {
    recipe: &'a Recipe,
    declarations: &'a [Declaration],
}

impl<'a> Build<'a> {
    fn objects(&self) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.recipe.resources.iter().flat_map(|file| &file.objects)
    }

    /// What it provides, under the names that are written.
    fn keys(&self) -> impl Iterator<Item = Key<'a>> {
        let of_object = |object| {
            let applied = AppliedObject { object, namespace: "" };
            applied.generates(self.declarations).into_iter().map(|generated| generated.key).chain([applied.key()])
        };
        let generators = [("configMapGenerator", kind::CONFIG_MAP), ("secretGenerator", kind::SECRET)];
        let generated = self.recipe.layers.iter().flat_map(move |layer| {
            generators.into_iter().flat_map(|(field, kind)| {
                layer.root[field].items().iter().map(move |generator| Key::new(kind, "", generator["name"].text()))
            })
        });
        self.objects().flat_map(of_object).chain(generated)
    }
}
