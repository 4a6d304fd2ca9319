//! Lists each resource of the current cluster.

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::resources::{self, Held, Resource};
use super::{Forbidden, KindNames, Snapshot, SnapshotHeader, kubectl, trim};

/// For objects that are held by name, kubectl is asked for a table. The server makes that itself
/// and sends no `data`. Each flag is spelt out, since a `kuberc` can change its default.
const AS_TABLE: &[&str] = &[
    "--output=wide",
    "--server-print=true",
    "--no-headers=true",
    "--show-kind=false",
];
const AS_JSON: &[&str] = &["--output=json"];
/// kubectl puts at least this between two columns. A role's name may hold a single space.
const COLUMN_GAP: &str = "   ";
/// Helm stores a new Secret for each upgrade, and no workload refers to one.
const HELM_RELEASE_TYPE: &str = "helm.sh/release.v1";

/// Fails on anything but a refusal, since a snapshot that lacks objects by accident would mislead.
pub fn take() -> Result<Snapshot, String> {
    let kubernetes_version = kubectl::server_version()?;
    let served = kubectl::served_resources()?;
    let own_namespace = kubectl::context_namespace()?;
    let wanted = resources::ALL
        .par_iter()
        .filter(|resource| served.contains(resource.name));
    let listings: Vec<ResourceListing> = wanted
        .map(|resource| list(resource, &own_namespace))
        .collect::<Result<_, _>>()?;

    let is_openshift = served.contains(resources::CLUSTER_VERSIONS);
    let header = SnapshotHeader {
        kubernetes_version,
        is_openshift,
        forbidden: Vec::new(),
    };
    let mut snapshot = Snapshot {
        header,
        objects: Vec::new(),
        names: Vec::new(),
    };
    for ResourceListing {
        resource,
        printed,
        forbidden,
    } in listings
    {
        let only_in = forbidden
            .as_ref()
            .and_then(|forbidden| forbidden.except_in.as_deref());
        match (&resource.held, printed) {
            (_, None) => {}
            (Held::NameOnly(kind), Some(table)) => {
                let kind = resource
                    .name
                    .split_once('.')
                    .map_or(kind.to_string(), |(_, group)| format!("{kind}.{group}"));
                let names = names(resource, &String::from_utf8_lossy(&table), only_in);
                snapshot.names.push(KindNames { kind, names });
            }
            (_, Some(json)) => {
                let Ok(listed) = objects(resource, &json) else {
                    return Err(format!(
                        "cannot list {}: kubectl printed no valid JSON",
                        resource.name
                    ));
                };
                snapshot.objects.extend(listed);
            }
        }
        snapshot.header.forbidden.extend(forbidden);
    }
    Ok(snapshot)
}

struct ResourceListing {
    resource: &'static Resource,
    printed: Option<Vec<u8>>,
    forbidden: Option<Forbidden>,
}

/// A user who may not list a resource everywhere may often still read it in the namespace of their
/// context.
fn list(resource: &'static Resource, own_namespace: &str) -> Result<ResourceListing, String> {
    if let Some(printed) = get(
        resource,
        if resource.is_namespaced {
            &["--all-namespaces"]
        } else {
            &[]
        },
    )? {
        return Ok(ResourceListing {
            resource,
            printed: Some(printed),
            forbidden: None,
        });
    }
    let printed = if resource.is_namespaced {
        get(
            resource,
            &["--all-namespaces=false", "--namespace", own_namespace],
        )?
    } else if resource.name == resources::NAMESPACES {
        get(resource, &["--ignore-not-found", "--", own_namespace])?.filter(|json| !json.is_empty())
    } else {
        None
    };
    let except_in = if printed.is_some() {
        Some(own_namespace.to_owned())
    } else {
        None
    };
    Ok(ResourceListing {
        resource,
        printed,
        forbidden: Some(Forbidden {
            resource: resource.name.to_owned(),
            except_in,
        }),
    })
}

/// What kubectl prints for the resource, within the `scope` that its arguments give. None if that
/// is forbidden.
fn get(resource: &Resource, scope: &[&str]) -> Result<Option<Vec<u8>>, String> {
    let format = if matches!(resource.held, Held::NameOnly(_)) {
        AS_TABLE
    } else {
        AS_JSON
    };
    kubectl::get(resource.name, &[format, scope].concat())
}

/// A table of all namespaces starts with a column for the namespace. One of `only_in` does not.
fn names(resource: &Resource, table: &str, only_in: Option<&str>) -> BTreeSet<String> {
    table
        .lines()
        .filter_map(|row| name_in_row(resource, row, only_in))
        .collect()
}

/// None for a row that is cut short, and for a Secret in which Helm stores a release.
fn name_in_row(resource: &Resource, row: &str, only_in: Option<&str>) -> Option<String> {
    let mut cells = row
        .split(COLUMN_GAP)
        .map(str::trim)
        .filter(|cell| !cell.is_empty());
    let name = if resource.is_namespaced {
        format!("{}/{}", only_in.or_else(|| cells.next())?, cells.next()?)
    } else {
        cells.next()?.to_owned()
    };
    let is_helm_release =
        resource.name == resources::SECRETS && cells.next() == Some(HELM_RELEASE_TYPE);
    if is_helm_release { None } else { Some(name) }
}

/// `json` is a list, or one object.
fn objects(resource: &Resource, json: &[u8]) -> serde_json::Result<Vec<Value>> {
    /// The CRDs of a cluster can take 100 MB, so only one at a time is made a tree before it is
    /// trimmed.
    #[derive(Deserialize)]
    struct RawList<'a> {
        #[serde(borrow)]
        items: Option<Vec<&'a RawValue>>,
    }
    let whole: &RawValue = serde_json::from_slice(json)?;
    let items = serde_json::from_str::<RawList>(whole.get())?
        .items
        .unwrap_or_else(|| vec![whole]);
    let mut objects = Vec::new();
    for item in items {
        if let Some(trimmed) = trim::object(serde_json::from_str(item.get())?, &resource.held) {
            objects.push(trimmed);
        }
    }
    objects.sort_by_cached_key(|object| {
        ["namespace", "name"].map(|key| object["metadata"][key].to_string())
    });
    Ok(objects)
}
