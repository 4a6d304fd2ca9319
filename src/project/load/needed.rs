//! Tells from its survey whether a set that is not rendered may hold what the rules have looked up.
//!
//! It errs towards yes. A wrong yes costs one build, and a wrong no would give a finding that a
//! whole run does not.

use super::Loader;
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::needs::{AppliedObject, Key};
use crate::owners::is_owner;
use crate::project::SetEntry;
use crate::render::kustomization::listed_in;
use crate::set::Set;
use crate::set::graph::Lookup;
use crate::set::installations::{self, ChartSources};
use crate::set::source_map::is_remote;

pub struct Questions<'a>(pub Vec<&'a Lookup>);

impl Questions<'_> {
    pub fn may_be_answered_by(&self, entry: &SetEntry, loader: &Loader) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let survey = loader.survey(entry);
        match &survey.set {
            // To load it costs nothing more.
            _ if survey.is_complete => true,
            Ok(set) => {
                let written = WrittenSet::of(entry, set, loader);
                self.0.iter().any(|lookup| written.may_answer(lookup))
            }
            Err(_) => false,
        }
    }
}

/// A set as its authors wrote it, before a program has had its say.
struct WrittenSet<'a> {
    set: &'a Set,
    loader: &'a Loader<'a>,
    objects: Vec<&'a Object>,
    /// What it provides, under the names that are written.
    keys: Vec<Key<'a>>,
    /// The texts that may rename an object or move it: kustomizations, patches and the owner.
    transformers: Vec<&'a str>,
    has_chart: bool,
    has_remote_base: bool,
}

impl<'a> WrittenSet<'a> {
    fn of(entry: &SetEntry, set: &'a Set, loader: &'a Loader<'a>) -> Self {
        let mut written = Self {
            set,
            loader,
            objects: set.objects().collect(),
            keys: Vec::new(),
            transformers: set
                .owner
                .iter()
                .map(|owner| owner.object.source.slice(owner.object.document))
                .collect(),
            has_chart: entry.has_chart(),
            has_remote_base: false,
        };
        for recipe in set.rendering.iter().map(|rendering| &rendering.recipe) {
            written
                .objects
                .extend(recipe.resources.iter().flat_map(|file| &file.objects));
            written.transformers.extend(
                recipe
                    .patches
                    .iter()
                    .map(|patch| patch.source.text.as_str()),
            );
            for layer in &recipe.layers {
                written.transformers.push(&layer.source.text);
                written.has_chart |= layer.may_inflate_chart();
                written.has_remote_base |= listed_in(&layer.root)
                    .iter()
                    .any(|listed| is_remote(listed.text));
                for (field, kind) in [
                    ("configMapGenerator", kind::CONFIG_MAP),
                    ("secretGenerator", kind::SECRET),
                ] {
                    let generators = layer.root[field].items().iter();
                    written.keys.extend(
                        generators.map(|generator| Key::new(kind, "", generator["name"].text())),
                    );
                }
            }
        }
        for &object in &written.objects {
            let applied = AppliedObject {
                object,
                namespace: "",
            };
            written.keys.push(applied.key());
            written.keys.extend(
                applied
                    .generates(&set.declarations)
                    .into_iter()
                    .map(|generated| generated.key),
            );
        }
        written
    }

    fn may_answer(&self, lookup: &Lookup) -> bool {
        if self.has_remote_base {
            return true;
        }
        match lookup {
            Lookup::Object {
                group,
                kind,
                namespace,
                name,
                ..
            } => {
                self.keys_of(group, kind)
                    .any(|written| self.may_rename(written.name, name))
                    || kind == kind::NAMESPACE.kind && self.may_create_namespace(name)
                    || self.has_chart
                        && (self.may_install_into(namespace) || self.has_file_with(namespace))
            }
            Lookup::Kind { group, kind } => {
                self.has_chart || self.keys_of(group, kind).next().is_some()
            }
            Lookup::Crds { group } => {
                self.has_chart
                    || self
                        .objects
                        .iter()
                        .any(|object| object.is_crd() && object.defined_kind().0 == group)
            }
            Lookup::Installer { group } => self.has_chart || self.installs(group),
            Lookup::Resources { namespace } => {
                let mut objects = self.objects.iter();
                self.may_install_into(namespace)
                    || objects.any(|it| it.namespace == *namespace || it.namespace.contains('$'))
            }
            Lookup::Unseen { namespace } => {
                (self.has_chart || self.objects.iter().any(|object| is_owner(object)))
                    && self.may_install_into(namespace)
            }
        }
    }

    fn keys_of(&self, group: &str, kind: &str) -> impl Iterator<Item = &Key<'a>> {
        self.keys
            .iter()
            .filter(move |key| key.group == group && key.kind == kind)
    }

    /// A build may add a prefix or a suffix, fill in a variable, or set a name that one of its
    /// files spells out.
    fn may_rename(&self, written: &str, name: &str) -> bool {
        let fixed_part = written.split("${").next().unwrap_or_default();
        name.contains(fixed_part) || self.transformers.iter().any(|text| text.contains(name))
    }

    /// A controller creates the Namespace of an owner that asks for it.
    fn may_create_namespace(&self, name: &str) -> bool {
        self.set
            .owner
            .as_ref()
            .is_some_and(|owner| owner.created_namespace() == Some(name))
            || self.objects.iter().any(|object| is_owner(object)) && self.may_install_into(name)
    }

    /// Whether it names the namespace anywhere, or leaves its own open. The empty name asks for a
    /// cluster-scoped object.
    fn may_install_into(&self, namespace: &str) -> bool {
        let of_owners = self.objects.iter().filter(|object| is_owner(object));
        let mut texts = self
            .transformers
            .iter()
            .copied()
            .chain(of_owners.map(|it| it.source.slice(it.document)));
        self.has_chart
            && self
                .set
                .owner
                .as_ref()
                .is_none_or(|owner| owner.known_namespace().is_none())
            || self.set.default_namespace() == namespace
            || namespace.is_empty()
            || texts.any(|text| text.contains(namespace))
    }

    fn has_file_with(&self, word: &str) -> bool {
        self.set.own_files().any(|path| {
            self.loader
                .files
                .source(path)
                .is_ok_and(|source| source.text.contains(word))
        })
    }

    fn installs(&self, group: &str) -> bool {
        let sources = ChartSources::new(self.objects.iter().copied());
        let of_objects = self
            .objects
            .iter()
            .flat_map(|object| installations::by_object(object, &sources));
        let of_build = self
            .set
            .rendering
            .iter()
            .flat_map(|rendering| installations::by_rendering(rendering));
        of_objects
            .chain(of_build)
            .any(|installation| installation.package().brings(group))
    }
}
