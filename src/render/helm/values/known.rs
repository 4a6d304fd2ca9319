//! The values that a chart knows: those with a default, those that a template reads, and those of
//! its subcharts.
//!
//! Follows `coalesceDeps` and `coalesceGlobals` in Helm's `pkg/chart/common/util/coalesce.go`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{LayerAuthor, ValuesLayer, templates};
use crate::base::source::file_name;
use crate::render::helm::archive::each_file;
use crate::render::helm::dependencies::{is_stand_in, values_key};
use crate::render::helm::{CHART, VALUES, VALUES_SCHEMA};
use crate::render::mirror::Mirror;
use crate::yaml::{self, Node};

/// No chart reads values that lie deeper, and subcharts lie no deeper within each other.
pub const MAX_DEPTH: usize = 32;
pub const QUOTES: [char; 2] = ['"', '`'];
pub const GLOBAL: &str = "global";

#[derive(Clone)]
pub enum KnownStep {
    Key(String),
    /// Each item of a list, or each value of a mapping.
    Each,
}

/// How much of a value the templates may read, from least to most.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ValueUse {
    /// It only has a default, or is in the schema.
    #[default]
    None,
    /// Only those of its keys that they are seen to name.
    Named,
    /// It is handed on, so also any key that is among the chart's loose words.
    Passed,
    /// Perhaps all of it, as `toYaml` does.
    Whole,
}

#[derive(Clone, Default)]
pub struct KnownValue {
    pub keys: BTreeMap<String, KnownValue>,
    pub each: Option<Box<KnownValue>>,
    pub how: ValueUse,
    /// The names of the helpers that get it as their dot, and the keys under which a `dict` has it.
    pub handed_as: BTreeSet<String>,
    /// Present at the top of a chart's or a subchart's values.
    pub chart: Option<Arc<ChartWords>>,
}

#[derive(Clone, Default)]
pub struct ChartWords {
    pub name: String,
    /// The fields and strings in its templates that may be a key of any mapping that is handed on.
    pub loose: FxHashSet<String>,
    /// The loose words that stand for something which is taken whole, and the helpers that take their
    /// dot whole.
    pub printed: FxHashSet<String>,
    /// The names of the properties in its schema.
    pub in_schema: FxHashSet<String>,
    /// The keys in its `values.yaml` at any depth, with those in the examples of its comments.
    pub documented: FxHashSet<String>,
}

/// A chart while it is being read.
#[derive(Default)]
pub struct KnownChart {
    pub values: KnownValue,
    words: ChartWords,
    is_library: bool,
}

/// The text of a chart's files, by their paths from its folder.
type ChartTexts = BTreeMap<PathBuf, String>;

impl KnownValue {
    /// `mirror` holds the chart, as its author wrote it.
    pub fn of_chart(mirror: &Mirror, layers: &[ValuesLayer]) -> Self {
        let mut texts = ChartTexts::new();
        for (path, contents) in mirror.entries() {
            each_file(
                &path,
                contents.unwrap_or_default(),
                &mut |path, contents, _| {
                    if may_tell_of_values(path) {
                        texts.insert(
                            path.to_owned(),
                            String::from_utf8_lossy(contents).into_owned(),
                        );
                    }
                },
            );
        }
        // What a chart of the repository sets for its subcharts is to be checked, and is no proof.
        let is_own = layers.iter().any(|it| it.author == LayerAuthor::OwnChart);
        let mut chart = KnownChart::read(&texts, Path::new(""), is_own);
        for layer in layers {
            chart.read_strings(&layer.written.root);
        }
        chart.finish()
    }

    pub fn note(&mut self, steps: &[KnownStep], how: ValueUse) -> &mut Self {
        let mut value = self;
        for step in steps {
            value.how = value.how.max(ValueUse::Named);
            value = match step {
                KnownStep::Key(key) => value.key(key),
                KnownStep::Each => value.each.get_or_insert_default(),
            };
        }
        value.how = value.how.max(how);
        value
    }

    fn key(&mut self, key: &str) -> &mut Self {
        self.keys.entry(key.to_owned()).or_default()
    }

    fn add_defaults(&mut self, defaults: &Node) {
        for entry in defaults.entries() {
            self.key(&entry.key).add_defaults(&entry.value);
        }
    }

    /// What the schema declares is meant to be set, if only for another tool to read.
    fn add_properties(&mut self, schema: &Node) {
        for entry in schema["properties"].entries() {
            self.key(&entry.key).add_properties(&entry.value);
        }
    }

    fn add(&mut self, other: &Self) {
        self.how = self.how.max(other.how);
        self.handed_as.extend(other.handed_as.iter().cloned());
        for (key, value) in &other.keys {
            self.key(key).add(value);
        }
        if let Some(each) = &other.each {
            self.each.get_or_insert_default().add(each);
        }
        if self.chart.is_none() {
            self.chart.clone_from(&other.chart);
        }
    }
}

/// Whether a key looks like a field, as `hostNetwork` does, and not like a label or a variable.
pub fn is_field_name(key: &str) -> bool {
    key.starts_with(|it: char| it.is_ascii_lowercase())
        && key.bytes().all(|it| it.is_ascii_alphanumeric())
}

fn may_tell_of_values(path: &Path) -> bool {
    let is_crd = path.ancestors().skip(1).any(|above| {
        file_name(above) == "crds"
            && above
                .parent()
                .is_none_or(|it| !["templates", "charts"].contains(&file_name(it)))
    });
    !is_crd && !path.starts_with("..") && path.extension().is_none_or(|end| end != "md")
}

impl KnownChart {
    fn read(texts: &ChartTexts, folder: &Path, is_own: bool) -> Self {
        let mapping = |name: &str| {
            let text = texts.get(&folder.join(name));
            text.and_then(|text| yaml::roots(text).find(Node::is_mapping))
                .unwrap_or_else(|| yaml::ABSENT.clone())
        };
        let (metadata, requirements, mut defaults) = (
            mapping(CHART),
            mapping("requirements.yaml"),
            mapping(VALUES),
        );
        let dependencies = [&metadata, &requirements]
            .map(|it| it["dependencies"].items())
            .concat();
        let mut chart = Self::default();
        metadata["name"].text().clone_into(&mut chart.words.name);
        chart.is_library = metadata["type"].text() == "library";
        chart.read_strings(&defaults);

        let mut subcharts = Vec::new();
        let within = texts
            .range(folder.to_owned()..)
            .take_while(|(path, _)| path.starts_with(folder));
        for (path, text) in within {
            let below = path.strip_prefix(folder).unwrap_or(path);
            if below.starts_with("charts") {
                if below.iter().count() == 3
                    && below.ends_with(CHART)
                    && path.iter().count() < MAX_DEPTH
                    && !is_stand_in(below)
                {
                    subcharts.extend(path.parent().map(|it| Self::read(texts, it, false)));
                }
            } else if below == Path::new(VALUES_SCHEMA) || below.starts_with("schemas") {
                chart.read_schema(text, below == Path::new(VALUES_SCHEMA));
            } else if below == Path::new(VALUES) {
                chart.read_documented_keys(text);
            } else {
                templates::read(text, &mut chart);
            }
        }
        for subchart in subcharts {
            for key in keys_of(&subchart.words.name, &dependencies) {
                if is_own {
                    defaults.remove(key);
                }
            }
            chart.add_subchart(subchart, &dependencies);
        }
        chart.values.add_defaults(&defaults);
        for dependency in &dependencies {
            chart.add_switches(dependency);
        }
        chart
    }

    fn add_subchart(&mut self, subchart: Self, dependencies: &[Node]) {
        let name = subchart.words.name.clone();
        // A library's templates are run on the values of the chart that uses it.
        if subchart.is_library {
            self.values.add(&subchart.values);
            self.words
                .loose
                .extend(subchart.words.loose.iter().cloned());
            self.words
                .printed
                .extend(subchart.words.printed.iter().cloned());
            self.words
                .in_schema
                .extend(subchart.words.in_schema.iter().cloned());
            self.words
                .documented
                .extend(subchart.words.documented.iter().cloned());
        }
        let values = subchart.finish();
        if let Some(global) = values.keys.get(GLOBAL) {
            self.values.key(GLOBAL).add(global);
        }
        for key in keys_of(&name, dependencies) {
            self.values.key(key).add(&values);
        }
    }

    /// Notes the values that Helm itself reads for a dependency.
    fn add_switches(&mut self, dependency: &Node) {
        let mut paths: Vec<&str> = dependency["condition"].text().split(',').collect();
        paths.extend(dependency.get("tags").map(|_| "tags"));
        for path in paths.into_iter().map(str::trim).filter(|it| !it.is_empty()) {
            let steps = path
                .split('.')
                .take(MAX_DEPTH)
                .map(|key| KnownStep::Key(key.to_owned()));
            self.values
                .note(&steps.collect::<Vec<_>>(), ValueUse::Whole);
        }
        // Nothing is known of a dependency that is switched off, and not fetched.
        let values = self.values.key(values_key(dependency));
        if values.chart.is_none() || dependency.get("import-values").is_some() {
            values.how = ValueUse::Whole;
        }
    }

    /// `tpl` can make a template of any value.
    fn read_strings(&mut self, values: &Node) {
        values.walk(&mut |node| {
            if node.text().contains("{{") {
                templates::read(node.text(), self);
            }
        });
    }

    fn read_documented_keys(&mut self, values: &str) {
        for line in values.lines() {
            if let Some((key, _)) = line.trim_start_matches([' ', '#', '-']).split_once(':')
                && is_field_name(key)
            {
                self.words.documented.insert(key.to_owned());
            }
        }
    }

    fn read_schema(&mut self, text: &str, is_whole: bool) {
        for schema in yaml::roots(text) {
            if is_whole {
                self.values.add_properties(&schema);
            }
            schema.walk(&mut |node| {
                let names = node["properties"].entries().iter();
                self.words
                    .in_schema
                    .extend(names.map(|it| it.key.to_string()));
            });
        }
    }

    /// `text` is a field, or a string such as `"image.tag"`.
    pub fn add_loose_words(&mut self, text: &str) {
        let text = text.trim_matches(QUOTES);
        for word in text.split('.').chain([text]) {
            if !word.contains(' ') && !self.words.loose.contains(word) {
                self.words.loose.insert(word.to_owned());
            }
        }
    }

    pub fn add_printed(&mut self, word: &str) {
        self.words
            .printed
            .insert(word.trim_matches(QUOTES).to_owned());
    }

    fn finish(mut self) -> KnownValue {
        // Charts copy, merge and hash all of `.Values`, and still read it by name.
        self.values.how = self.values.how.clamp(ValueUse::Named, ValueUse::Passed);
        // Whoever installs many charts gives them all the same globals.
        self.values.key(GLOBAL).how = ValueUse::Whole;
        self.values.chart = Some(Arc::new(self.words));
        self.values
    }
}

/// The keys under which a chart has the values of a subchart.
fn keys_of<'a>(name: &'a str, dependencies: &'a [Node]) -> Vec<&'a str> {
    let listings = dependencies.iter().filter(|it| it["name"].text() == name);
    let keys: Vec<&str> = listings.map(values_key).collect();
    if keys.is_empty() { vec![name] } else { keys }
}
