//! Tells manifests from other YAML, mostly without parsing it.

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::base::pattern::pattern;
use crate::base::source::{Source, is_within};
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::kubernetes;
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::{File, split_api_version};
use crate::order::applier::install_folder::ConfigFile;
use crate::set::placeholders;
use crate::system::{Files, parse};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// A manifest, or clearly meant as one. That includes a file with a broken header, and one that
    /// cannot be read.
    Manifest,
    /// Empty, or with only some signs of a manifest. It is checked if its folder has manifests, but
    /// does not make the folder a set.
    Doubtful,
    /// A program fills it in first.
    Template,
    /// Another program's YAML.
    Foreign,
}

impl Nature {
    pub fn is_meant_as_manifest(self) -> bool {
        matches!(self, Self::Manifest | Self::Template)
    }
}

pub struct Sniffed {
    pub nature: Nature,
    /// The `apiVersion` and `kind` values of all its documents. The text is only scanned, so the
    /// two are not paired.
    api_versions: Vec<String>,
    kinds: Vec<String>,
}

impl Sniffed {
    pub fn has_kind(&self, wanted: GroupKind) -> bool {
        self.kinds.iter().any(|kind| kind == wanted.kind)
            && self
                .api_versions
                .iter()
                .any(|version| split_api_version(version).0 == wanted.group)
    }
}

const REQUIRED_KEYS: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// Programs that read their settings from what looks like an object, by the end of their group.
const TOOLS: &[&str] = &[
    "audit.k8s.io",
    "backstage.io",
    "config.k8s.io",
    "config.kubernetes.io",
    "ctlptl.dev",
    "eksctl.io",
    "k3d.io",
    "kapp.k14s.io",
    "kbld.k14s.io",
    "vendir.k14s.io",
    "kind.x-k8s.io",
    "kpt.dev",
    "kubeadm.k8s.io",
    "kuttl.dev",
    "chainsaw.kyverno.io",
    "cli.kyverno.io",
    "scorecard.operatorframework.io",
    "skaffold",
];

fn is_of_a_tool(api_version: &str) -> bool {
    let (group, _) = split_api_version(api_version);
    // The API server's own settings. The groups below that one, such as flow control's, are served.
    group == "apiserver.k8s.io" || TOOLS.iter().any(|tool| is_within_domain(group, tool))
}

fn is_within_domain(group: &str, domain: &str) -> bool {
    group
        .strip_suffix(domain)
        .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

pub fn file(path: &Path, files: &Files) -> Sniffed {
    match files
        .source(path)
        .ok()
        .or_else(|| Files::head(path).map(Arc::new))
    {
        Some(source) => sniff(&source),
        None => Sniffed {
            nature: Nature::Manifest,
            api_versions: Vec::new(),
            kinds: Vec::new(),
        },
    }
}

pub fn nature_of(source: &Arc<Source>) -> Nature {
    sniff(source).nature
}

fn sniff(source: &Arc<Source>) -> Sniffed {
    if crate::snapshot::is_snapshot(&source.text) {
        return Sniffed {
            nature: Nature::Foreign,
            api_versions: Vec::new(),
            kinds: Vec::new(),
        };
    }
    // A manifest in UTF-16 with no byte-order mark must be found, so that its encoding can be
    // reported.
    let without_nuls: Cow<str> = if source.text.contains('\0') {
        Cow::Owned(source.text.replace('\0', ""))
    } else {
        Cow::Borrowed(&source.text)
    };
    let text = &*without_nuls;
    let mut api_versions = top_level(text, "apiVersion");
    let mut kinds = top_level(text, "kind");
    let mut has_body =
        !top_level(text, "metadata").is_empty() || !top_level(text, "items").is_empty();
    if api_versions.is_empty()
        && kinds.is_empty()
        && text.contains("apiVersion")
        && text.contains("kind")
    {
        // JSON, flow style, or indented as a whole.
        let file = parse(Arc::clone(source), None);
        has_body = file
            .objects
            .iter()
            .any(|object| object.metadata().is_mapping());
        (api_versions, kinds) = file
            .objects
            .iter()
            .map(|object| (object.api_version.to_string(), object.kind.to_string()))
            .unzip();
        let is_broken = file
            .problems
            .iter()
            .any(|problem| problem.rule == Rule::YamlSyntax)
            || text.contains("<<<<<<< ");
        if file.objects.is_empty() && is_broken {
            return Sniffed {
                nature: nature_of_unparsed(text),
                api_versions,
                kinds,
            };
        }
    }
    let is_foreign = !api_versions.is_empty()
        && api_versions.iter().all(|version| is_of_a_tool(version))
        || api_versions == ["v1"] && kinds == ["Config"]
        || ConfigFile::of(source).is_some();
    let nature = if is_foreign {
        Nature::Foreign
    } else {
        nature_by_keys(source, text, &api_versions, &kinds, has_body)
    };
    Sniffed {
        nature,
        api_versions,
        kinds,
    }
}

/// Judges a file by how many it has of an `apiVersion`, a `kind` and a body, which is `metadata` or
/// `items`.
fn nature_by_keys(
    source: &Arc<Source>,
    text: &str,
    api_versions: &[String],
    kinds: &[String],
    has_body: bool,
) -> Nature {
    let key_count = usize::from(!api_versions.is_empty())
        + usize::from(!kinds.is_empty())
        + usize::from(has_body);
    if key_count == 0 && is_blank(text) {
        return Nature::Doubtful;
    }
    if key_count < 2 {
        return if has_keys_in_wrong_case(text) {
            Nature::Manifest
        } else {
            Nature::Foreign
        };
    }
    // `oc process` still reads this form, and no server does.
    if kinds == ["Template"] && api_versions == ["v1"] {
        return Nature::Template;
    }
    if has_ytt_code(source) {
        return Nature::Template;
    }
    if may_be_filled_in(text) && is_template(&parse(Arc::clone(source), None)) {
        return Nature::Template;
    }
    if key_count == 2 && !lacks_one_key(text, api_versions, kinds) {
        return Nature::Doubtful;
    }
    Nature::Manifest
}

/// ytt's code stands in comments, so its templates parse, with the values left empty.
fn has_ytt_code(source: &Arc<Source>) -> bool {
    static CODE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)(^ *#@ ?(load\(|def |if |for |overlay/|data/))|[:-] +#@ "));
    if !source.text.contains("#@") {
        return false;
    }
    // A manifest may carry a template as text.
    let strings = parse(Arc::clone(source), None).string_spans();
    CODE.find_iter(&source.text)
        .any(|code| !is_within(&strings, code.range()))
}

fn is_blank(text: &str) -> bool {
    text.lines()
        .map(str::trim)
        .all(|line| line.is_empty() || line.starts_with('#') || line == "---")
}

/// The nature of text that does not parse, and has the words `apiVersion` and `kind` somewhere.
fn nature_of_unparsed(text: &str) -> Nature {
    let starts_as_object = text.split_once("apiVersion").is_some_and(|(before, _)| {
        before
            .lines()
            .all(|line| line.starts_with("<<<<<<<") || !line.contains(char::is_alphanumeric))
    });
    if has_actions(text) {
        Nature::Template
    } else if starts_as_object && text.contains("metadata") {
        Nature::Manifest
    } else {
        Nature::Doubtful
    }
}

/// Whether a file with two of `apiVersion`, `kind` and `metadata` is a manifest that lacks the
/// third. Other programs use those keys too, so it takes a near miss of the third, or a kind or an
/// API version of Kubernetes' own.
fn lacks_one_key(text: &str, api_versions: &[String], kinds: &[String]) -> bool {
    for key in REQUIRED_KEYS {
        if top_level(text, key).is_empty() && wording::nearest(key, keys(text)).is_some() {
            return true;
        }
    }
    let is_built_in = kubernetes::apis().any(|api| {
        (kinds.is_empty() || kinds.iter().any(|kind| kind == api.kind))
            && (api_versions.is_empty() || api_versions.contains(&api.api_version()))
    });
    // A custom resource that lacks its kind still shows its group.
    is_built_in || kinds.is_empty() && api_versions.iter().any(|version| version.contains('/'))
}

fn has_keys_in_wrong_case(text: &str) -> bool {
    REQUIRED_KEYS
        .iter()
        .all(|required| keys(text).any(|key| key.eq_ignore_ascii_case(required)))
}

/// What stands before the first colon of each line, with its indentation.
fn keys(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .filter_map(|line| Some(line.split_once(':')?.0))
}

/// What follows `key:` on each line that starts with it.
fn top_level(text: &str, key: &str) -> Vec<String> {
    let starts = text
        .match_indices(key)
        .map(|(at, _)| at)
        .filter(|&at| at == 0 || text[..at].ends_with(['\n', '\r']));
    let values = starts.filter_map(|at| text[at + key.len()..].strip_prefix(':'));
    values
        .map(|rest| first_word(rest).unwrap_or_default().to_owned())
        .collect()
}

/// The first word of the first line, without its quotes.
fn first_word(text: &str) -> Option<&str> {
    let word = text.lines().next()?.split_whitespace().next()?;
    Some(word.trim_matches(['"', '\'']))
}

fn may_be_filled_in(text: &str) -> bool {
    has_actions(text) || placeholders::has_likely_word(text)
}

fn has_actions(text: &str) -> bool {
    ["{{", "{%", "${", "<%"]
        .iter()
        .any(|opening| text.contains(opening))
}

/// Whether a program fills the file in first. Alerting rules and scripts hold `{{` and `${` too, so
/// those count only in a name, a namespace or a typed field, or where they make the file invalid.
fn is_template(file: &File) -> bool {
    let mut has_placeholder = false;
    // An OpenShift Template declares its parameters, so it can be checked.
    for object in file
        .objects
        .iter()
        .filter(|object| !object.is(kind::TEMPLATE))
    {
        has_placeholder |= has_actions(&object.name) || has_actions(&object.namespace);
        object.root.walk(&mut |node| {
            let typed = node
                .entries()
                .iter()
                .filter(|entry| TYPED.contains(&entry.key.as_str()));
            has_placeholder |= typed
                .map(|entry| entry.value.text())
                .any(|value| value.starts_with("${"));
        });
    }
    if has_placeholder
        || file
            .problems
            .iter()
            .any(|problem| is_error_at_action(problem, &file.source))
    {
        return true;
    }
    !file.problems.is_empty()
        && file
            .source
            .text
            .lines()
            .any(|line| line.starts_with("{{") || line.starts_with("{%"))
}

/// True if the problem is an error on a line that a program may fill in.
fn is_error_at_action(problem: &Diagnostic, source: &Source) -> bool {
    let mut lines = problem
        .locations()
        .map(|place| source.line_span(source.line_index(place.span.start)));
    problem.severity == Severity::Error && lines.any(|line| may_be_filled_in(source.slice(line)))
}

/// Fields that are often left to `envsubst`, and that no server takes as text.
const TYPED: &[&str] = &[
    "replicas",
    "port",
    "containerPort",
    "cpu",
    "memory",
    "storage",
    "imagePullPolicy",
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_told_apart() {
        let map = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n";
        let cases = [
            (map.to_owned(), Nature::Manifest),
            (
                r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}"#.to_owned(),
                Nature::Manifest,
            ),
            (
                format!("{map}data:\n  a: '{{{{ $labels.job }}}}'\n  b: echo ${{HOME}}\n"),
                Nature::Manifest,
            ),
            (
                format!("{map}data:\n  a: |\n    {{{{ $value }}}}\n  b: c\n  d: [\n"),
                Nature::Manifest,
            ),
            (
                format!("{map}data:\n  a: {{{{ .Value }}}}\n"),
                Nature::Template,
            ),
            (
                format!("{map}{{{{- if .On }}}}\ndata: {{}}\n{{{{- end }}}}\n"),
                Nature::Template,
            ),
            (
                format!("{map}  namespace: ${{NAMESPACE}}\n"),
                Nature::Template,
            ),
            (map.replace("kind", "knd"), Nature::Manifest),
            (
                map.replace("kind", "Kind").replace("Version", "version"),
                Nature::Manifest,
            ),
            (map.replace("apiVersion: v1\n", ""), Nature::Manifest),
            (map.replace('\n', "\r"), Nature::Manifest),
            (
                map.chars().flat_map(|letter| [letter, '\0']).collect(),
                Nature::Manifest,
            ),
            (
                "<<<<<<< HEAD\n{\"apiVersion\": \"v1\", \"kind\": \"Pod\", \"metadata\": {"
                    .to_owned(),
                Nature::Manifest,
            ),
            (
                "apiVersion: v1alpha1\nkind: HostnameConfig\n".to_owned(),
                Nature::Doubtful,
            ),
            (
                "kind: Dashboard\nmetadata: {name: a}\n".to_owned(),
                Nature::Doubtful,
            ),
            ("# nothing\n".to_owned(), Nature::Doubtful),
            ("kind: pipeline\nname: build\n".to_owned(), Nature::Foreign),
            (map.replace("v1", "skaffold/v4"), Nature::Foreign),
            (
                r#"{"properties": {"apiVersion": {}, "kind": {}, "metadata": {}}}"#.to_owned(),
                Nature::Foreign,
            ),
        ];
        for (text, nature) in cases {
            assert_eq!(
                nature_of(&Arc::new(Source::new("a.yaml", &text))),
                nature,
                "{text}"
            );
        }
    }
}
