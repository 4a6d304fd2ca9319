//! Tells which documents may hold a Secret.
//!
//! Kinds are compared without their group here, and near misses count: the `apiVersion` or the
//! `kind` may be the very line that is damaged.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::pattern::pattern;
use crate::base::wording;
use crate::kube::manifest::is_secret_kind;
use crate::yaml::{Document, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// An object of another kind, or a kustomization. A Secret may still be nested in it.
    Ordinary,
    /// A Secret, or what may be one or feed one: a damaged Secret, an env file, values with a
    /// password.
    Secret,
    /// Text that does not say what it is. It may be the rest of a Secret in the same file.
    Fragment,
}

/// What the names of secret chart values end with, in lower case and without `_` and `-`.
const SECRET_NAME_ENDINGS: [&str; 12] = [
    "password",
    "passwd",
    "passphrase",
    "token",
    "secret",
    "secrets",
    "credentials",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "stringdata",
];

/// In bytes, with room for separators and a stray letter.
const MAX_ENDING_LEN: usize = 14;

const SNAPSHOT_HEADER: &str = "kubeorderSnapshot:";

/// Whether a key's name says that its value is secret. `existingSecret` and `imagePullSecrets` hold
/// names.
pub fn is_secret_name(name: &str) -> bool {
    let joined = name.to_lowercase().replace(['_', '-'], "");
    let has_ending = SECRET_NAME_ENDINGS
        .iter()
        .any(|ending| joined.ends_with(ending));
    (has_ending || has_misspelt_ending(name))
        && !joined.starts_with("existing")
        && joined != "imagepullsecrets"
}

/// As in `adminPasword`. Findings point at just such keys.
fn has_misspelt_ending(name: &str) -> bool {
    let later_words = name.match_indices(|it: char| it.is_ascii_uppercase() || "_-.".contains(it));
    let starts = [0].into_iter().chain(later_words.map(|(at, _)| at));
    for start in starts.filter(|start| name.len() - start <= MAX_ENDING_LEN) {
        let end = name[start..].to_lowercase().replace(['_', '-', '.'], "");
        if SECRET_NAME_ENDINGS.iter().any(|ending| {
            ending.len().abs_diff(end.len()) <= 1 && strsim::osa_distance(ending, &end) == 1
        }) {
            return true;
        }
    }
    false
}

pub fn is_data_field(key: &str) -> bool {
    key.eq_ignore_ascii_case("data") || key.eq_ignore_ascii_case("stringData")
}

/// A quick test that spares most files a second parse: every document has a kind, and none has a
/// sign of a Secret.
pub fn is_plainly_ordinary(text: &str) -> bool {
    !has_nested_sign(text) && text.split("\n---").all(is_empty_or_ordinary)
}

fn is_empty_or_ordinary(document: &str) -> bool {
    document.trim_matches(['-', ' ', '\r', '\n']).is_empty()
        || top_level(document, "kind").next().is_some() && without_tree(document) == Class::Ordinary
}

/// A snapshot holds no Secret, though its CRDs are full of the signs of one. Text that was added to
/// it may.
pub fn is_unedited_snapshot(text: &str) -> bool {
    let first = text
        .lines()
        .find(|line| !line.starts_with('#') && *line != "---");
    first.is_some_and(|first| first.starts_with(SNAPSHOT_HEADER))
        && text.lines().all(is_snapshot_line)
}

/// Whether `kubeorder snapshot` may have written the line.
fn is_snapshot_line(line: &str) -> bool {
    const STARTS: [&str; 8] = [
        SNAPSHOT_HEADER,
        "kubernetesVersion:",
        "openshift:",
        "forbidden:",
        "namesOf:",
        "names:",
        "- ",
        "#",
    ];
    match line
        .strip_prefix("  ")
        .and_then(|field| field.split_once(':'))
    {
        Some(("kind", kind)) => !is_secret_kind(kind.trim()),
        Some((key, _)) => !is_data_field(key),
        None if line.starts_with("  ") => true,
        None => {
            matches!(line, "" | "---" | "object:")
                || STARTS.iter().any(|start| line.starts_with(start))
        }
    }
}

/// Whether an ordinary document has to be searched for a part to hide.
pub fn has_nested_sign(text: &str) -> bool {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"literals|/data\b|\bhelm:|HelmRelease|\bvalues(Inline|\.ya?ml):")
    });
    declares_secret(text) || SIGN.is_match(text)
}

/// Whether the text has `kind: Secret`, however it is written, or a field that only Secrets have.
pub fn declares_secret(text: &str) -> bool {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| pattern("(?i-u)stringdata|secretgenerator"));
    FIELD.is_match(text) || kinds(text).any(is_secret_kind)
}

pub fn classify(text: &str, document: &Document) -> Class {
    let Ok(root) = &document.root else {
        return without_tree(text);
    };
    // Where a `---` or the dash of a list item is missing, the tree has only the last object's
    // kind.
    let has_two_kinds = document
        .duplicates
        .iter()
        .any(|duplicate| duplicate.key == "kind");
    let kind = root["kind"].text().split_whitespace().next();
    let has_data = root.entries().iter().any(|entry| is_data_field(&entry.key));
    let has_group = root["apiVersion"].text().contains('/');
    if kind.is_some_and(is_secret_kind)
        || root.entry("stringData").is_some()
        || has_two_kinds && declares_secret(text)
        || has_data && !has_group && !kind.is_some_and(is_config_map_kind)
    {
        Class::Secret
    } else if kind.is_some() || has_group || is_kustomization(root) || is_json_patch(root) {
        Class::Ordinary
    } else {
        without_kind(text)
    }
}

/// Classifies text that does not parse.
pub fn without_tree(text: &str) -> Class {
    static PAYLOAD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i-u)data\b|secretgenerator|patch|\bitems:|\bobjects:"));
    static DATA: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?m)^["']?data\b"#));
    let mut own_kinds: Vec<&str> = top_level(text, "kind").collect();
    if own_kinds.is_empty() {
        // JSON, or a document that is indented as a whole.
        own_kinds.extend(kinds(text));
    }
    let has_group = top_level(text, "apiVersion").any(|version| version.contains('/'));
    // A mere reference to a Secret, as in a Gateway, comes with no data.
    if own_kinds.iter().any(|kind| is_secret_kind(kind))
        || declares_secret(text) && PAYLOAD.is_match(text)
        || text.contains("path: /data") && !text.contains("ConfigMap")
        || !has_group
            && !own_kinds.iter().any(|kind| is_config_map_kind(kind))
            && DATA.is_match(text)
    {
        Class::Secret
    } else if !own_kinds.is_empty() || has_group {
        Class::Ordinary
    } else {
        without_kind(text)
    }
}

fn without_kind(text: &str) -> Class {
    static SIGN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"PRIVATE KEY|(^|\s)[A-Za-z_][\w.-]*=|\bdata["']?:"#));
    // `{{ .Values.password }}` refers to a value, and holds none.
    static ACTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{\{[- ][^{}]*\}\}"));
    let text = ACTION.replace_all(text, "");
    let mut names =
        text.split(|character: char| !character.is_alphanumeric() && !"_-.".contains(character));
    if SIGN.is_match(&text)
        || declares_secret(&text)
        || names.any(|name| is_secret_name(name) || name.to_lowercase().contains("passw"))
    {
        Class::Secret
    } else if top_level(&text, "spec").next().is_some() {
        Class::Ordinary
    } else {
        Class::Fragment
    }
}

/// Whether the document opens as an object does. If it does not, its first lines may belong to the
/// one above.
pub fn starts_as_object(text: &str) -> bool {
    let first = text
        .lines()
        .find(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
    let first = first
        .unwrap_or_default()
        .trim_start_matches(|c: char| c.is_whitespace() || "\u{feff}\"'".contains(c));
    ["apiVersion", "kind", "metadata", "spec", "{"]
        .iter()
        .any(|start| first.starts_with(start))
}

pub fn is_json_patch(root: &Node) -> bool {
    root.is_sequence()
        && root
            .items()
            .iter()
            .all(|item| item.get("op").is_some() && item.get("path").is_some())
}

/// A kustomization may leave out its kind.
fn is_kustomization(root: &Node) -> bool {
    let lists = [
        "resources",
        "bases",
        "components",
        "patches",
        "secretGenerator",
        "configMapGenerator",
    ];
    lists.iter().any(|key| root[*key].is_sequence())
}

fn is_config_map_kind(kind: &str) -> bool {
    kind == "ConfigMap" || wording::nearest(kind, ["ConfigMap"]).is_some()
}

/// The value of every `kind`, at any depth.
fn kinds(text: &str) -> impl Iterator<Item = &str> {
    let keys = ["kind", "Kind"]
        .into_iter()
        .flat_map(|key| text.match_indices(key));
    keys.filter_map(|(at, key)| value_after_key(&text[at + key.len()..]))
}

/// The value of `key` on each line that starts with it.
fn top_level<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let keys = text
        .match_indices(key)
        .filter(|&(at, _)| at == 0 || text[..at].ends_with(['\n', '\u{feff}']));
    keys.filter_map(|(at, key)| value_after_key(&text[at + key.len()..]))
}

/// The first word after the colon. An anchor, a tag or the header of a block scalar may come before
/// it.
fn value_after_key(rest: &str) -> Option<&str> {
    let value = rest
        .trim_start_matches(['"', '\'', ' ', '\t'])
        .strip_prefix(':')?;
    // The bound keeps the time linear in a file that is one long word.
    let value = &value[..value.floor_char_boundary(200)];
    let mut words =
        value.split(|character: char| character.is_whitespace() || "\"',[]{}".contains(character));
    words.find(|word| !word.is_empty() && !word.starts_with(['&', '!', '|', '>']))
}
