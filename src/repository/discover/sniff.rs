//! Tells manifests from other YAML, mostly without parsing it.

use std::path::Path;

use crate::base::source::{Source, file_name};
use crate::diagnostic::{Diagnostic, Severity};
use crate::kube::manifest::{File, split_api_version};
use crate::repository::load;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    Manifest,
    /// Empty, unreadable or half a manifest: a fault among manifests, and nothing by itself.
    Doubtful,
    /// A program fills it in first.
    Template,
    Foreign,
}

pub struct Sniffed {
    pub nature: Nature,
    /// The kinds of its documents.
    pub kinds: Vec<String>,
}

/// Programs that read their settings from what looks like an object, by the end of their group.
const TOOLS: &[&str] = &[
    "audit.k8s.io",
    "apiserver.k8s.io",
    "backstage.io",
    "config.k8s.io",
    "config.kubernetes.io",
    "ctlptl.dev",
    "eksctl.io",
    "k3d.io",
    "k14s.io",
    "kind.x-k8s.io",
    "kpt.dev",
    "kubeadm.k8s.io",
    "kuttl.dev",
    "chainsaw.kyverno.io",
    "cli.kyverno.io",
    "scorecard.operatorframework.io",
    "skaffold",
];

pub fn file(path: &Path) -> Sniffed {
    match load::source(path) {
        Ok(source) => source_of(source),
        Err(_) => Sniffed { nature: Nature::Doubtful, kinds: Vec::new() },
    }
}

/// Whether discovery would leave a file with this text out of its folder's set.
pub fn is_other_yaml(source: Source) -> bool {
    matches!(source_of(source).nature, Nature::Template | Nature::Foreign)
}

fn source_of(source: Source) -> Sniffed {
    let text = source.text.as_str();
    let (mut versions, mut kinds) = (top_level(text, "apiVersion"), top_level(text, "kind"));
    let mut has_body = !top_level(text, "metadata").is_empty() || !top_level(text, "items").is_empty();
    let parse = || load::parse(Source::new(&source.path, text), None);
    if versions.is_empty() && kinds.is_empty() && text.contains("apiVersion") && text.contains("kind") {
        // JSON, flow style, or indented as a whole.
        let file = parse();
        has_body = file.objects.iter().any(|object| object.metadata().is_mapping());
        (versions, kinds) =
            file.objects.iter().map(|object| (object.api_version.to_string(), object.kind.to_string())).unzip();
        let is_broken = file.problems.iter().any(|problem| problem.rule == crate::diagnostic::Rule::YamlSyntax);
        if file.objects.is_empty() && is_broken {
            return Sniffed { nature: if has_actions(text) { Nature::Template } else { Nature::Doubtful }, kinds };
        }
    }
    let is_a_tools = |version: &String| TOOLS.iter().any(|tool| split_api_version(version).0.ends_with(tool));
    let is_foreign = !versions.is_empty() && versions.iter().all(is_a_tools)
        || versions == ["v1"] && kinds == ["Config"]
        || matches!(file_name(&source.path), "install-config.yaml" | "agent-config.yaml");
    let is_blank = || text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#') || line == "---");
    let nature = match [!versions.is_empty(), !kinds.is_empty(), has_body].iter().filter(|has| **has).count() {
        _ if is_foreign => Nature::Foreign,
        0 if is_blank() => Nature::Doubtful,
        0 | 1 => Nature::Foreign,
        _ if kinds.iter().any(|kind| kind == "Template") && !top_level(text, "objects").is_empty() => Nature::Template,
        _ if has_actions(text) && is_template(&parse()) => Nature::Template,
        2 => Nature::Doubtful,
        _ => Nature::Manifest,
    };
    Sniffed { nature, kinds }
}

/// What follows `key:` on each line that starts with it.
fn top_level(text: &str, key: &str) -> Vec<String> {
    let starts = text.match_indices(key).map(|(at, _)| at).filter(|&at| at == 0 || text[..at].ends_with('\n'));
    let values = starts.filter_map(|at| text[at + key.len()..].strip_prefix(':'));
    let word = |rest: &str| {
        rest.lines().next()?.split_whitespace().next().map(|word| word.trim_matches(['"', '\'']).to_owned())
    };
    values.map(|rest| word(rest).unwrap_or_default()).collect()
}

fn has_actions(text: &str) -> bool {
    ["{{", "{%", "${", "<%"].iter().any(|opening| text.contains(opening))
}

/// Alerts and scripts hold braces too, so they count only where no manifest could have them.
fn is_template(file: &File) -> bool {
    let source = &file.source;
    let trips_on_action = |problem: &Diagnostic| {
        let mut lines = problem.locations().map(|place| source.line_span(source.line_index(place.span.start)));
        problem.severity == Severity::Error && lines.any(|line| has_actions(source.slice(line)))
    };
    let mut has_placeholder = false;
    for object in &file.objects {
        has_placeholder |= has_actions(&object.name) || has_actions(&object.namespace);
        object.root.walk(&mut |node| {
            let typed = node.entries().iter().filter(|entry| TYPED.contains(&entry.key.as_str()));
            has_placeholder |= typed.map(|entry| entry.value.text()).any(|value| value.starts_with("${"));
        });
    }
    let has_bare_action = || source.text.lines().any(|line| line.starts_with("{{") || line.starts_with("{%"));
    has_placeholder || file.problems.iter().any(trips_on_action) || !file.problems.is_empty() && has_bare_action()
}

/// Fields that are often left to `envsubst`, and that no server takes as text.
const TYPED: &[&str] = &["replicas", "port", "containerPort", "cpu", "memory", "storage", "imagePullPolicy"];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_told_apart() {
        let map = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n";
        let cases = [
            (map.to_owned(), Nature::Manifest),
            (r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}"#.to_owned(), Nature::Manifest),
            (format!("{map}data:\n  a: '{{{{ $labels.job }}}}'\n  b: echo ${{HOME}}\n"), Nature::Manifest),
            (format!("{map}data:\n  a: |\n    {{{{ $value }}}}\n  b: c\n  d: [\n"), Nature::Manifest),
            (format!("{map}data:\n  a: {{{{ .Value }}}}\n"), Nature::Template),
            (format!("{map}{{{{- if .On }}}}\ndata: {{}}\n{{{{- end }}}}\n"), Nature::Template),
            (format!("{map}  namespace: ${{NAMESPACE}}\n"), Nature::Template),
            (map.replace("kind", "knd"), Nature::Doubtful),
            ("# nothing\n".to_owned(), Nature::Doubtful),
            ("kind: pipeline\nname: build\n".to_owned(), Nature::Foreign),
            (map.replace("v1", "skaffold/v4"), Nature::Foreign),
            (r#"{"properties": {"apiVersion": {}, "kind": {}, "metadata": {}}}"#.to_owned(), Nature::Foreign),
        ];
        for (text, nature) in cases {
            assert_eq!(source_of(Source::new("a.yaml", &text)).nature, nature, "{text}");
        }
    }
}
