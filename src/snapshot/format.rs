//! The text of a snapshot: a header, then one YAML document for each object and for each kind held
//! by name.
//!
//! No document has `apiVersion` or `kind` at its top. So no applier can take the file for
//! manifests, and overwrite the cluster's objects with these trimmed copies.
//!
//! Users commit the file. A change that an older kubeorder would misread needs a new [`VERSION`],
//! and every older version must still be read.

use std::sync::Arc;

use serde_json::json;

use super::{Snapshot, SnapshotHeader, resources};
use crate::base::source::{Source, Span};
use crate::kube::kind;
use crate::kube::manifest::{File, Object};
use crate::kube::needs::Key;
use crate::set::existing::ExistingManifests;
use crate::system::Error;
use crate::yaml::{self, Entry, Node, Value};

const VERSION: u64 = 1;
const VERSION_KEY: &str = "kubeorderSnapshot";

pub fn is_snapshot(text: &str) -> bool {
    written_version(text).is_some()
}

/// The version is found without parsing, since a later version need not be YAML beyond this line.
fn written_version(text: &str) -> Option<&str> {
    let first = text
        .lines()
        .map(str::trim_end)
        .find(|line| !is_filler(line))?;
    let value = first.strip_prefix(VERSION_KEY)?.strip_prefix(':')?;
    value.split('#').next().map(str::trim)
}

fn is_filler(line: &str) -> bool {
    line.is_empty() || line.starts_with('#') || line == "---"
}

pub(super) fn write(snapshot: &Snapshot) -> String {
    let mut text =
        format!("# Written by `kubeorder snapshot`, for --existing.\n{VERSION_KEY}: {VERSION}\n");
    yaml::write_block(&mut text, &json!(snapshot.header), 0);
    let objects = snapshot
        .objects
        .iter()
        .map(|object| json!({ "object": object }));
    let names = (snapshot
        .names
        .iter()
        .filter(|of_kind| !of_kind.names.is_empty()))
    .map(|of_kind| json!({ "namesOf": of_kind.kind, "names": of_kind.names }));
    for document in objects.chain(names) {
        text.push_str("---\n");
        yaml::write_block(&mut text, &document, 0);
    }
    text
}

/// The objects point into `source`, so that a finding can show the line of the snapshot that it
/// rests on.
pub fn read(source: &Arc<Source>) -> Result<ExistingManifests, Error> {
    match written_version(&source.text).and_then(|version| version.parse::<u64>().ok()) {
        Some(VERSION) => {}
        Some(newer) if newer > VERSION => {
            let reason = format!(
                "it is a snapshot of version {newer}, and this kubeorder reads up to {VERSION}; upgrade kubeorder"
            );
            return Err(Error::Unreadable {
                path: source.path.clone(),
                reason,
            });
        }
        _ => {
            return Err(damaged(
                source,
                Span::default(),
                &format!("`{VERSION_KEY}` is not a known version"),
            ));
        }
    }

    let mut header: Option<SnapshotHeader> = None;
    let mut objects = Vec::new();
    let mut named = Vec::new();
    for document in yaml::read(&source.text) {
        let mut root = document
            .root
            .map_err(|error| damaged(source, error.span, &error.problem))?;
        let start = root.span;
        if root.is_null() {
            continue;
        }
        if header.is_none() {
            let Ok(parsed) = serde_json::from_value(root.to_json()) else {
                return Err(damaged(
                    source,
                    start,
                    "the header needs a quoted `kubernetesVersion`, and `openshift`",
                ));
            };
            header = Some(parsed);
        } else if let Some(node) = take(&mut root, "object") {
            let Some(object) = object(source, node, document.span) else {
                return Err(damaged(
                    source,
                    start,
                    "this object lacks its apiVersion, its kind or its name",
                ));
            };
            objects.push(object);
        } else if let Some(of_kind) = names(source, &root) {
            named.extend(of_kind);
        } else {
            return Err(damaged(
                source,
                start,
                "this is neither an object nor a list of names",
            ));
        }
    }
    let header = header.ok_or_else(|| damaged(source, Span::default(), "it has no header"))?;
    if header
        .forbidden
        .iter()
        .any(|forbidden| forbidden.resource == resources::SERVICES)
    {
        named.extend(objects.iter().flat_map(webhook_services));
    }
    Ok(ExistingManifests {
        path: source.path.clone(),
        files: vec![file_of(source, objects)],
        name_only: vec![file_of(source, named)],
        is_of_openshift: header.is_openshift,
        kubernetes_version: Some(header.kubernetes_version),
    })
}

fn damaged(source: &Arc<Source>, at: Span, problem: &str) -> Error {
    let line = source.at(at).start().line;
    let reason = format!(
        "line {line}: {problem}; restore the snapshot, or take a new one with `kubeorder snapshot`"
    );
    Error::Unreadable {
        path: source.path.clone(),
        reason,
    }
}

fn file_of(source: &Arc<Source>, objects: Vec<Object>) -> Arc<File> {
    Arc::new(File {
        source: Arc::clone(source),
        documents: Vec::new(),
        objects,
        problems: Vec::new(),
    })
}

fn take(mapping: &mut Node, key: &str) -> Option<Node> {
    let Value::Mapping(entries) = &mut mapping.value else {
        return None;
    };
    let entry = entries.iter_mut().find(|entry| entry.key == key)?;
    Some(std::mem::replace(&mut entry.value, yaml::ABSENT.clone()))
}

fn object(source: &Arc<Source>, root: Node, document: Span) -> Option<Object> {
    let api_version = root["apiVersion"].as_str()?.to_owned();
    let kind = root["kind"].as_str()?.to_owned();
    let object = Object::new(source, root, document, &api_version, &kind);
    if object.name.is_empty() {
        None
    } else {
        Some(object)
    }
}

fn names(source: &Arc<Source>, document: &Node) -> Option<Vec<Object>> {
    let written = document["namesOf"].as_str()?;
    let (kind, group) = written.split_once('.').unwrap_or((written, ""));
    let list = document.get("names").filter(|list| list.is_sequence())?;
    let mut objects = Vec::with_capacity(list.items().len());
    for item in list.items() {
        let text = item.as_str()?;
        let (namespace, name) = text.split_once('/').unwrap_or(("", text));
        objects.push(name_only(
            source,
            item.span,
            Key {
                group,
                kind,
                namespace,
                name,
            },
        ));
    }
    Some(objects)
}

/// Where Services could not be listed, nothing shows that a webhook has lost its own, so it is
/// taken to be there.
fn webhook_services(configuration: &Object) -> impl Iterator<Item = Object> {
    let webhooks = configuration.root["webhooks"].items().iter();
    webhooks
        .filter_map(|webhook| webhook["clientConfig"].get("service"))
        .map(|service| {
            let namespace = service["namespace"].text();
            let name = &service["name"];
            name_only(
                &configuration.source,
                name.span,
                Key::new(kind::SERVICE, namespace, name.text()),
            )
        })
}

/// An object that has nothing but its identity, all of which is written at `span`. Its version is
/// empty.
fn name_only(
    source: &Arc<Source>,
    span: Span,
    Key {
        group,
        kind,
        namespace,
        name,
    }: Key,
) -> Object {
    let metadata = vec![
        entry_at(span, "name", Value::String(name.into())),
        entry_at(span, "namespace", Value::String(namespace.into())),
    ];
    let root = Node {
        span,
        value: Value::Mapping(
            vec![entry_at(span, "metadata", Value::Mapping(metadata.into()))].into(),
        ),
    };
    Object::new(source, root, span, &format!("{group}/"), kind)
}

fn entry_at(span: Span, key: &str, value: Value) -> Entry {
    Entry {
        key: key.into(),
        key_span: span,
        value: Node { span, value },
    }
}
