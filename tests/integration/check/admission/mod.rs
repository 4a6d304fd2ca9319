//! Policies, limits, quotas and routes. `tests/conformance/admission.py` puts the first three to a
//! real server.

mod pod_security;
mod policies;
mod resources;
mod routes;

use crate::common::Folder;
use crate::common::objects::namespace;

/// The errors and warnings of manifests that are applied in turn after the Namespace `shop`, each
/// as "severity rule number".
fn applied(manifests: &[&str]) -> Vec<String> {
    folder(manifests)
        .findings(&["."])
        .iter()
        .map(|found| found.replace(".yaml", ""))
        .collect()
}

fn folder(manifests: &[&str]) -> Folder {
    let home = namespace("shop");
    Folder::new(
        [home.as_str()]
            .iter()
            .chain(manifests)
            .enumerate()
            .map(|(index, text)| (format!("{index}.yaml"), *text)),
    )
}
