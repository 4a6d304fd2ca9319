//! `missing-reference`, for a `subPath` that is no file of its ConfigMap or Secret.
//!
//! Follows `makeMounts` in Kubernetes' `pkg/kubelet/kubelet_pods.go`, which makes a folder of a
//! `subPath` that does not exist.

use rustc_hash::FxHashMap;

use super::missing_key::{keys, lacks_key};
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::kind::{CONFIG_MAP, GroupKind, SECRET};
use crate::kube::needs::{self, Key};
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::yaml::Node;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for (member, object) in model.workloads() {
        let Some(spec) = needs::pod_template(object).map(|it| &it["spec"]) else {
            continue;
        };
        let mut volumes = None;
        for mount in needs::containers(spec).flat_map(|it| it["volumeMounts"].items()) {
            let Some(path) = mount.get("subPath") else {
                continue;
            };
            let volumes: &FxHashMap<&str, &Node> = volumes.get_or_insert_with(|| {
                let all = spec["volumes"].items().iter();
                all.map(|it| (it["name"].text(), it)).collect()
            });
            if let Some(volume) = volumes.get(mount["name"].text()) {
                findings.extend(of_mount(model, member, volume, path));
            }
        }
    }
    findings
}

fn of_mount<'a>(
    model: &Model<'a>,
    member: MemberId,
    volume: &'a Node,
    path: &Node,
) -> Option<Diagnostic> {
    let object = model.object(member);
    let wanted = first_step(path.text())?;
    if model.is_unknown(object, path.span) || model.is_unknown(object, volume.span) {
        return None;
    }
    let mut names = Vec::new();
    let mut lacks = Vec::new();
    let mut related = Vec::new();
    for source in sources(volume)? {
        if source.items.is_empty() {
            let key = Key::new(source.kind, model.namespace(member), source.name);
            let holders = model.manifests(key);
            let first = holders.first()?.object;
            if !holders.iter().all(|it| lacks_key(it.object, wanted)) {
                return None;
            }
            names.extend(keys(first));
            lacks.push(format!("{key} has no key `{wanted}`"));
            let place = model.set.position.written_place(first, first.name_span());
            related.push((place, "defined here"));
        } else {
            let items = source.items.iter();
            names.extend(items.filter_map(|it| first_step(it["path"].text())));
            lacks.push(format!("no item of its volume has the path `{wanted}`"));
            related.push((object.at(volume["name"].span), "the volume"));
        }
    }
    if lacks.is_empty() || names.contains(&wanted) {
        return None;
    }
    lacks.dedup();
    let message = format!(
        "{object} gets an empty folder in place of a file: {}",
        wording::list(lacks, "and")
    );
    let mut found = object.warning(Rule::MissingReference, path.span, message);
    for (place, label) in related {
        found = found.related(place, label);
    }
    let help = match wording::nearest(wanted, names.iter().copied()) {
        Some(meant) => wording::did_you_mean(meant),
        None => format!(
            "the volume has {}",
            wording::some_of(names.iter().map(|it| format!("`{it}`")))
        ),
    };
    Some(found.help(help))
}

/// A ConfigMap or a Secret that gives a volume files.
struct FileSource<'a> {
    kind: GroupKind<'static>,
    name: &'a str,
    /// If there are any, they alone name the files.
    items: &'a [Node],
}

/// None if the volume gets a file from anywhere else.
fn sources(volume: &Node) -> Option<Vec<FileSource<'_>>> {
    match volume.get("projected") {
        Some(projected) => {
            let parts = projected["sources"].items().iter();
            parts.map(|part| source_of(part, "name")).collect()
        }
        None => Some(vec![source_of(volume, "secretName")?]),
    }
}

fn source_of<'a>(holder: &'a Node, secret_name_key: &str) -> Option<FileSource<'a>> {
    let (kind, source, name_key) = match holder.get("configMap") {
        Some(source) => (CONFIG_MAP, source, "name"),
        None => (SECRET, holder.get("secret")?, secret_name_key),
    };
    Some(FileSource {
        kind,
        name: source[name_key].text(),
        items: source["items"].items(),
    })
}

/// None for the volume as a whole, and for the kubelet's own `..data`.
fn first_step(path: &str) -> Option<&str> {
    let first = path.split('/').find(|step| !matches!(*step, "" | "."))?;
    if first.starts_with("..") {
        None
    } else {
        Some(first)
    }
}
