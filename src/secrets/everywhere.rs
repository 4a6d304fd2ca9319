//! What one object of a run hides, no other may show. A value that a chart puts in a Secret is also
//! in its HelmRelease, and one that a change moves into a Secret was somewhere else before.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Secrets;
use super::credentials::is_reference;
use super::values::hidden_parts;
use crate::base::encoding::text_of_base64;
use crate::kube::manifest::{Object, is_secret_kind};

/// What a Secret that registers a repository or a cluster with Argo CD shares with its Applications.
const ARGO_CD_LABEL: &str = "argocd.argoproj.io/secret-type";
const ARGO_CD_ADDRESSES: [&str; 4] = ["url", "server", "name", "project"];

impl Secrets {
    /// The values that any of these objects hides, and that would not turn up elsewhere by chance.
    pub fn hidden_in(objects: &[&Object]) -> Self {
        let values: FxHashSet<String> = objects
            .par_iter()
            .flat_map_iter(|it| hidden_values(it))
            .collect();
        let mut secrets = Self::default();
        for value in &values {
            secrets.add(value);
        }
        let names = objects
            .iter()
            .flat_map(|it| [&it.namespace, " ", &it.name, " "]);
        secrets.except_in(&names.collect::<String>());
        secrets
    }
}

fn hidden_values(object: &Object) -> Vec<String> {
    let texts = if is_secret_kind(&object.kind) {
        data_of(object)
    } else {
        hidden_parts(&object.root)
    };
    let mut values = Vec::new();
    for text in &texts {
        let is_file = text.trim().contains('\n');
        for line in text.lines().map(str::trim) {
            // The keys of a file are those of any file of its format.
            let setting = line.split_once(": ").or_else(|| line.split_once('='));
            let is_bare_key = is_file && line.ends_with(':');
            let whole = Some(line).filter(|_| !is_file || setting.is_none() && !is_bare_key);
            for value in whole.into_iter().chain(setting.map(|(_, value)| value)) {
                let value = value.trim_matches([' ', '"', '\'', ',']);
                if is_distinctive(value) {
                    values.push(value.to_owned());
                }
            }
        }
    }
    values
}

fn data_of(secret: &Object) -> Vec<String> {
    let is_for_argo_cd = secret.labels().get(ARGO_CD_LABEL).is_some();
    let mut texts = Vec::new();
    for field in ["data", "stringData"] {
        for entry in secret.root[field].entries() {
            if is_for_argo_cd && ARGO_CD_ADDRESSES.contains(&entry.key.as_str()) {
                continue;
            }
            if field == "data" {
                texts.extend(text_of_base64(entry.value.text()));
            }
            texts.push(entry.value.text().to_owned());
        }
    }
    texts
}

/// To hide `postgres` or `5432` in every object would blank out the diff, and give the value away.
fn is_distinctive(value: &str) -> bool {
    let is_mixed = value.contains(char::is_alphabetic) && value.contains(char::is_numeric);
    let is_words = value
        .chars()
        .all(|it| it.is_alphabetic() || it == ' ' || it == '-');
    let shortest = match (is_mixed, is_words) {
        (true, _) => 6,
        (false, false) => 8,
        (false, true) => 12,
    };
    value.len() >= shortest && !is_reference(value) && !value.starts_with("-----")
}
