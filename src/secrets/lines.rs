//! What may be shown of a Secret that has no tree, judged line by line.

use std::sync::LazyLock;

use regex::Regex;

use super::classify::{declares_secret, is_data_field, is_secret_name};
use super::mask::Hidden;
use crate::base::pattern::pattern;
use crate::base::source::Span;

/// Fields that are no part of a value even where they are indented as if they were.
const SECRET_FIELDS: [&str; 10] = [
    "apiVersion",
    "kind",
    "metadata",
    "name",
    "namespace",
    "labels",
    "annotations",
    "type",
    "data",
    "stringData",
];

/// Whether `key` is one that a Secret, a label or an annotation may have, and not a stray part of a
/// value.
///
/// A lone word with a digit and no value is more likely a password that happens to end in a colon.
pub fn is_safe_key(key: &str, has_value: bool) -> bool {
    let is_valid = key.len() <= 253
        && key
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._/".contains(&byte));
    is_valid && (has_value || !key.contains(|character: char| character.is_ascii_digit()))
}

/// Each line of `span`, with its offset.
fn lines(text: &str, span: Span) -> impl Iterator<Item = (usize, &str)> {
    text[span.range()]
        .split_inclusive('\n')
        .scan(span.start as usize, |next, line| {
            let start = std::mem::replace(next, *next + line.len());
            Some((start, line))
        })
}

fn comment_lines(text: &str, span: Span) -> impl Iterator<Item = (usize, &str)> {
    lines(text, span).filter(|(_, line)| line.trim_start().starts_with('#'))
}

/// Shows keys, the object's type and name, and the marks that tell what went wrong.
pub fn show_safe_parts(hidden: &mut Hidden, span: Span) {
    static KEY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^([ \t]*(?:- +)*)["']?([^\s"':]+)["']?:(\s|$)"#));
    // Where the line of an open value, of `data:` and of `metadata:` is indented to.
    let mut value_at = None;
    let mut data_at = None;
    let mut metadata_at = None;
    let is_json_patch = hidden.slice(span).contains("- op: ");
    for (start, line) in lines(hidden.text, span).filter(|(_, line)| !line.trim().is_empty()) {
        show_marks(hidden, start, line);
        let Some(found) = KEY.captures(line) else {
            continue;
        };
        let indent = found[1].len();
        let key = &found[2];
        let rest = &line[found[0].len()..];
        let is_in_value = value_at.is_some_and(|above| indent > above);
        let is_in_data = data_at.is_some_and(|above| indent > above);
        let is_in_metadata = metadata_at.is_some_and(|above| indent > above);
        let has_value = !rest.trim().is_empty();
        if is_safe_key(key, has_value) && (!is_in_value || SECRET_FIELDS.contains(&key)) {
            hidden.show(Span::new(start, start + found[0].len()));
        }
        if is_in_value {
            continue;
        }
        let is_public = match key {
            "apiVersion" | "kind" | "type" => indent == 0,
            "name" | "namespace" => is_in_metadata && !is_in_data,
            "op" | "path" => is_json_patch && !is_in_data,
            _ => false,
        };
        // One word only, since the line may have been joined with the next.
        if is_public
            && let Some(word) = rest.split_whitespace().next()
            && is_safe_key(word.trim_matches(['"', '\'']), true)
        {
            let word_start = start + line.len() - rest.trim_start().len();
            hidden.show(Span::new(word_start, word_start + word.len()));
        }
        let opens_value = !is_data_field(key) && is_secret_name(key) || has_value || is_in_data;
        value_at = if opens_value { Some(indent) } else { None };
        if !is_in_data {
            data_at = if is_data_field(key) {
                Some(indent)
            } else {
                None
            };
        }
        if !is_in_metadata {
            metadata_at = if key == "metadata" {
                Some(indent)
            } else {
                None
            };
        }
    }
}

/// Separators, conflict markers, PEM headers, and in a template its references and the messages of
/// its checks.
fn show_marks(hidden: &mut Hidden, start: usize, line: &str) {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"^\s*-----(BEGIN|END) [A-Z ]+-----|^(---|\.\.\.|<{7}|={7}|>{7})(\s|$)|^\s*- ",
            r#"|\{\{-? ?((include|template|define) "[\w.-]+"|(end|else|if|with|range|toYaml)\b)?|(\| \w+ )?-?\}\}"#,
            r"|\.(Values|Release|Chart|Capabilities)(\.\w+)*|\| *(b64enc|quote|n?indent|default|toYaml|toJson)\b",
            r#"|\b(required|fail) +(\(printf +)?"[^"]*""#,
        ))
    });
    for mark in MARK.find_iter(line) {
        hidden.show(Span::new(start + mark.start(), start + mark.end()));
    }
}

/// A Secret that is commented out next to an ordinary object still has its values.
pub fn hide_commented_secrets(hidden: &mut Hidden, span: Span) {
    let text = hidden.text;
    if comment_lines(text, span).any(|(_, line)| declares_secret(line)) {
        for (start, line) in comment_lines(text, span) {
            hidden.hide(Span::new(
                start + line.find('#').map_or(0, |at| at + 1),
                start + line.len(),
            ));
        }
    }
}

/// An owner, a kustomization and a ConfigMap may hold chart values, as a mapping, as text or as
/// `name` and `value`.
pub fn hide_inline_chart_values(hidden: &mut Hidden, span: Span) {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?m)\bhelm:|(^|[{,] ?)kind: HelmRelease|\bvalues(Inline|\.ya?ml):")
    });
    static SETTING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"name: +["']?(?<name>[\w.-]+)["']?,?\s+value: +(?<value>.+)|(?<key>[\w.-]+)["']?: +"#,
        )
    });
    let text = hidden.slice(span);
    let Some(from) = START.find(text).map(|found| found.end()) else {
        return;
    };
    let text = &text[from..];
    let offset = span.start as usize + from;
    let mut hidden_to = 0;
    for found in SETTING.captures_iter(text) {
        let is_secret = found
            .name("name")
            .or(found.name("key"))
            .is_some_and(|name| is_secret_name(name.as_str()));
        let start = found
            .name("value")
            .map_or(found.get_match().end(), |value| value.start());
        if is_secret && start >= hidden_to {
            hidden_to = text[start..]
                .find('\n')
                .map_or(text.len(), |length| start + length);
            hidden.hide(Span::new(offset + start, offset + hidden_to));
        }
    }
}
