//! The user's schemas: folders of JSON schemas in kubeconform's layouts, and a cluster's OpenAPI
//! dump.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::WalkBuilder;
use rustc_hash::FxHashMap;

use super::document::{Dialect, Schema, SchemaDocument};
use crate::base::limits;
use crate::base::source::{self, Source};
use crate::kube::manifest::Object;
use crate::yaml::{self, Node};

/// Each path's schemas, the first path first.
#[derive(Default)]
pub struct External(Vec<Collection>);

#[derive(Default)]
struct Collection {
    /// A catalog has thousands of files, so each is read only when its kind turns up. Keyed by
    /// lowercase name.
    files: FxHashMap<String, (PathBuf, OnceLock<Result<SchemaFile, String>>)>,
    dumps: Vec<SchemaFile>,
}

struct SchemaFile {
    source: Arc<Source>,
    document: SchemaDocument,
    /// Whether `required` is what the server asks for. OpenAPI 2 leaves out the defaults that fill
    /// such fields.
    has_defaults: bool,
}

pub struct ExternalSchema<'a> {
    pub schema: Schema<'a>,
    pub source: &'a Arc<Source>,
    pub is_required_exact: bool,
}

impl External {
    pub fn load(paths: &[PathBuf]) -> Result<Self, String> {
        paths
            .iter()
            .map(|path| Collection::load(path))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// An error if the kind's file cannot be used.
    pub fn find(&self, object: &Object) -> Option<Result<ExternalSchema<'_>, &str>> {
        self.0.iter().find_map(|collection| collection.find(object))
    }
}

impl Collection {
    fn load(root: &Path) -> Result<Self, String> {
        let mut collection = Self::default();
        if !fs::metadata(root)
            .map_err(|error| failure(root, error))?
            .is_dir()
        {
            let Some(dump) = read_dump(root)? else {
                return Err(failure(
                    root,
                    "it is not an OpenAPI document; for JSON schemas, give their folder",
                ));
            };
            collection.dumps.push(dump);
            return Ok(collection);
        }
        let mut walk = WalkBuilder::new(root);
        for entry in walk
            .standard_filters(false)
            .hidden(true)
            .sort_by_file_name(Ord::cmp)
            .build()
        {
            let path = entry.map_err(|error| failure(root, error))?.into_path();
            let Some(stem) = source::file_name(&path)
                .strip_suffix(".json")
                .map(str::to_lowercase)
            else {
                continue;
            };
            if starts_like_dump(&path)? {
                collection.dumps.extend(read_dump(&path)?);
                continue;
            }
            let group = source::file_name(path.parent().unwrap_or(root)).to_lowercase();
            for name in [format!("{group}/{stem}"), stem] {
                collection
                    .files
                    .entry(name)
                    .or_insert_with(|| (path.clone(), OnceLock::new()));
            }
        }
        if collection.files.is_empty() && collection.dumps.is_empty() {
            return Err(failure(root, "it holds no .json file"));
        }
        Ok(collection)
    }

    fn find(&self, object: &Object) -> Option<Result<ExternalSchema<'_>, &str>> {
        let Object {
            group,
            version,
            kind,
            api_version,
            ..
        } = object;
        let short_group = group.split('.').next().unwrap_or_default();
        let names = [
            format!("{group}/{kind}_{version}"),
            format!("{kind}-{group}-{version}"),
            format!("{kind}-{short_group}-{version}"),
        ];
        if let Some((path, loaded)) = names
            .iter()
            .find_map(|name| self.files.get(&name.to_lowercase()))
        {
            let loaded = loaded
                .get_or_init(|| read_schema(path))
                .as_ref()
                .map_err(String::as_str);
            return Some(loaded.map(|loaded| loaded.found(loaded.document.root())));
        }
        let name = format!("{api_version} {kind}");
        self.dumps
            .iter()
            .find_map(|dump| Some(Ok(dump.found(dump.document.get(&name)?))))
    }
}

impl SchemaFile {
    fn found<'a>(&'a self, schema: Schema<'a>) -> ExternalSchema<'a> {
        ExternalSchema {
            schema,
            source: &self.source,
            is_required_exact: self.has_defaults && schema.dialect() != Dialect::Go,
        }
    }
}

fn failure(path: &Path, cause: impl std::fmt::Display) -> String {
    format!("cannot use the schemas in {}: {cause}", path.display())
}

fn open(path: &Path) -> Result<fs::File, String> {
    let about = fs::metadata(path).map_err(|error| failure(path, error))?;
    if !about.is_file() || about.len() > limits::FILE_BYTES {
        return Err(failure(
            path,
            format!(
                "it is not a plain file of at most {} MiB",
                limits::FILE_BYTES >> 20
            ),
        ));
    }
    fs::File::open(path).map_err(|error| failure(path, error))
}

/// A server writes its document's keys in order, sorted or not, so the first one tells.
fn starts_like_dump(path: &Path) -> Result<bool, String> {
    let mut start = [0; 64];
    let length =
        std::io::Read::read(&mut open(path)?, &mut start).map_err(|error| failure(path, error))?;
    let start = String::from_utf8_lossy(&start[..length]);
    let is_kind_file = source::file_name(path).contains("-v");
    Ok(match start.split('"').nth(1) {
        Some("openapi" | "swagger" | "components" | "info" | "paths" | "consumes") => true,
        first_key => {
            first_key == Some("definitions")
                && !is_kind_file
                && !source::file_name(path).contains("_v")
        }
    })
}

fn read(path: &Path) -> Result<(Arc<Source>, Node), String> {
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut open(path)?, &mut bytes)
        .map_err(|error| failure(path, error))?;
    let source = Arc::new(Source::decode(path, bytes));
    match yaml::read(&source.text)
        .into_iter()
        .next()
        .map(|document| document.root)
    {
        Some(Ok(root)) if root.is_mapping() => Ok((source, root)),
        Some(Err(error)) => Err(failure(
            path,
            format!(
                "{}, on line {}",
                error.problem,
                source.position(error.span.start).line
            ),
        )),
        _ => Err(failure(path, "it holds no JSON object")),
    }
}

fn read_schema(path: &Path) -> Result<SchemaFile, String> {
    let (source, root) = read(path)?;
    let mut document = SchemaDocument::of(root.clone(), Dialect::Open);
    for entry in root["definitions"]
        .entries()
        .iter()
        .chain(root["$defs"].entries())
    {
        document.add(&entry.key, entry.value.clone(), Dialect::Open);
    }
    match document.root().validator() {
        Ok(_) => Ok(SchemaFile {
            source,
            document,
            has_defaults: true,
        }),
        Err(why) => Err(failure(path, why)),
    }
}

fn read_dump(path: &Path) -> Result<Option<SchemaFile>, String> {
    let (source, root) = read(path)?;
    let (definitions, has_defaults) = match (root.get("openapi"), root.get("swagger")) {
        (Some(_), _) => (&root["components"]["schemas"], true),
        (_, Some(_)) => (&root["definitions"], false),
        _ => return Ok(None),
    };
    let mut document = SchemaDocument::default();
    for entry in definitions.entries() {
        let mut dialect = Dialect::Go;
        let mut names = Vec::new();
        for gvk in entry.value["x-kubernetes-group-version-kind"].items() {
            let [group, version, kind] = ["group", "version", "kind"].map(|key| gvk[key].text());
            // A CRD's schema is named after its group, and a Go type after its package.
            let crd_name: Vec<&str> = group.rsplit('.').chain([version, kind]).collect();
            if has_defaults && entry.key == crd_name.join(".") {
                dialect = Dialect::Structural;
            }
            names.push(
                format!("{group}/{version} {kind}")
                    .trim_start_matches('/')
                    .to_owned(),
            );
        }
        document.add(
            &entry.key,
            self_decoding(&entry.key).unwrap_or_else(|| entry.value.clone()),
            dialect,
        );
        for name in names {
            document.alias_last(name);
        }
    }
    Ok(Some(SchemaFile {
        source,
        document,
        has_defaults,
    }))
}

/// The true schema of a Go type whose published one is too narrow.
fn self_decoding(name: &str) -> Option<Node> {
    match name.strip_prefix("io.k8s.apimachinery.pkg.")? {
        "api.resource.Quantity" => {
            yaml::roots(r#"{"type": ["string", "number"], "format": "quantity"}"#).next()
        }
        "runtime.RawExtension" => Some(yaml::ABSENT.clone()),
        _ => None,
    }
}
