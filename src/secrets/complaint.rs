//! A renderer's error message, cut to its cause and masked.
//!
//! kustomize and Helm quote their input in many ways: as it is, escaped, in decimal bytes, or
//! through a template's functions. So where the input may hold a Secret, a word is shown only if it
//! is one of the programs' own (`vocabulary.txt`), or is visible in the input once that is masked.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use super::mask::{keys_only, masked_text};
use super::{Secrets, without_url_credentials, words};
use crate::base::paths::absolute;
use crate::base::pattern::pattern;
use crate::base::source::{Location, Source};
use crate::diagnostic::{Diagnostic, Rule, Severity};

/// All that a renderer read, and so may quote.
pub struct RendererInput<'a> {
    pub secrets: &'a Secrets,
    /// Manifests, templates, kustomizations and patches.
    pub manifests: Vec<&'a Source>,
    /// The text of each values file of a chart.
    pub values: Vec<&'a str>,
    pub paths: &'a [PathBuf],
    /// Whether the renderer also read something whose text is not known here.
    pub has_unread: bool,
}

/// A longer message keeps its start, which names the place, and its end, which has the cause.
const HEAD_BYTES: usize = 160;
const TAIL_BYTES: usize = 280;

/// What a renderer wrote when it failed. It has no `Display`, since only [`Self::shown`] is safe to
/// print.
pub struct Complaint(String);

impl Complaint {
    /// Takes the error from the program's standard error, on one line and without the warnings
    /// before it.
    pub fn new(stderr: &str) -> Self {
        // Some builds of kubectl log the error, with the time and their process id.
        let logged = stderr
            .split_once("\"command failed\" err=")
            .map(|(_, quoted)| quoted.trim());
        let logged =
            logged.map(|quoted| serde_json::from_str(quoted).unwrap_or_else(|_| quoted.to_owned()));
        let said = logged.as_deref().unwrap_or_else(|| {
            stderr
                .split_once("Error: ")
                .map_or(stderr, |(_, said)| said)
        });
        let lines = said
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with("Use --debug"));
        let mut text = lines.collect::<Vec<_>>().join(" ");
        // kustomize goes on to try a faulty file as a folder, and adds that it is none.
        if text.ends_with("is not directory")
            && let Some(at) = text.rfind(": must build at directory")
        {
            text.truncate(at);
        }
        Self(if text.is_empty() {
            "it failed without a message".to_owned()
        } else {
            text
        })
    }

    /// The whole message, to look for a cause or a file in. It may hold a Secret's value.
    pub fn unmasked(&self) -> &str {
        &self.0
    }

    /// A `build-failed` finding, whose message is `lead` and then the program's.
    pub fn finding(&self, lead: &str, location: Location, input: &RendererInput) -> Diagnostic {
        let message = format!("{lead}{}", self.shown(input));
        Diagnostic::new(Rule::BuildFailed, Severity::Error, location, message)
    }

    /// The message as it may be printed.
    pub fn shown(&self, input: &RendererInput) -> String {
        let cause = without_url_credentials(&cause(&self.0)).into_owned();
        let text = match visible_texts(input) {
            Some(visible) => {
                let message = without_known_values(&cause, input.secrets, &visible);
                mask(
                    &message,
                    &visible.iter().flat_map(|text| words(text)).collect(),
                )
            }
            None => cause,
        };
        shorten(text)
    }
}

/// Drops the layers that kustomize wraps an error in, and the configuration that it echoes.
fn cause(message: &str) -> String {
    static OUTER_BUILDS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^.*recursed (?:accumulation|merging) (?:of|from) path ('[^']*'): ")
    });
    // kustomize tries a resource as a file and then as a folder, and reports both failures.
    static AS_FILE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"accumulation err='(.*?)'(?:: must build at directory.*)?$"));
    static AS_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"accumulation err='.*?(?:must resolve to a file|is a directory)': ")
    });
    static ECHO: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#" with config: `.*`(:)| from \[patch: ".*"\]|accumulating resources: "#)
    });
    let text = OUTER_BUILDS.replace(message, "in $1: ");
    let text = AS_FOLDER.replace(&text, "");
    let text = AS_FILE.replace(&text, "$1");
    ECHO.replace_all(&text, "$1").into_owned()
}

/// What may be shown of all that the renderer read. None when none of it may hold a Secret.
fn visible_texts(input: &RendererInput) -> Option<Vec<String>> {
    let masked: Vec<Option<String>> = input
        .manifests
        .iter()
        .map(|source| masked_text(&source.text))
        .collect();
    let values = input
        .secrets
        .values_files
        .iter()
        .map(String::as_str)
        .chain(input.values.iter().copied());
    let may_hold_secret = input.has_unread
        || !input.secrets.is_empty()
        || masked.iter().any(Option::is_some)
        || values.clone().any(|text| masked_text(text).is_some());
    if !may_hold_secret {
        return None;
    }
    let mut visible = Vec::new();
    for (masked, source) in masked.into_iter().zip(&input.manifests) {
        visible.push(masked.unwrap_or_else(|| source.text.clone()));
    }
    visible.extend(values.map(keys_only));
    for path in input
        .paths
        .iter()
        .map(PathBuf::as_path)
        .chain([Path::new(".")])
    {
        visible.push(absolute(path).display().to_string());
    }
    Some(visible)
}

/// Masks the values that the renderer was given, but not where they are a part of a path that the
/// input shows: a password `config` must not blank out a missing `config.yaml`.
fn without_known_values(message: &str, secrets: &Secrets, input: &[String]) -> String {
    static PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u:[\w.-])*[./](?-u:[\w./-])+"));
    let mut scrubbed = secrets.scrub(message);
    if scrubbed == message {
        return scrubbed;
    }
    let paths = input.iter().flat_map(|text| PATH.find_iter(text));
    let names: FxHashSet<&str> = paths.flat_map(|path| path.as_str().split('/')).collect();
    for path in PATH
        .find_iter(message)
        .filter(|path| path.as_str().split('/').all(|name| names.contains(name)))
    {
        scrubbed.replace_range(path.range(), path.as_str());
    }
    scrubbed
}

/// Replaces each run of tokens that hold a word which is not allowed.
fn mask(message: &str, visible: &FxHashSet<&str>) -> String {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?<place>\b(?:line|column|position|port|exit status) \d{1,5}\b)|[^\s'"`()\[\]{}<>,]+"#,
        )
    });
    // Go prints a text that is not UTF-8 as a list of decimal bytes, and any of those numbers may
    // be visible elsewhere.
    static BYTES: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[\d+( \d+)+\]"));
    let message = BYTES.replace_all(message, "[***]");
    // In UTF-16, every other byte is a NUL, and each letter would pass as a word.
    let message = message.replace(|character: char| character.is_control(), "\u{fffd}");
    let mut shown = String::new();
    let mut end = 0;
    let mut is_after_hidden = false;
    for found in TOKEN.captures_iter(&message) {
        let token = found.get_match();
        let is_hidden = found.name("place").is_none() && !is_safe_token(token.as_str(), visible);
        let between = &message[end..token.start()];
        if !(is_hidden && is_after_hidden && between.trim().is_empty()) {
            shown.extend([between, if is_hidden { "***" } else { token.as_str() }]);
        }
        end = token.end();
        is_after_hidden = is_hidden;
    }
    shown + &message[end..]
}

/// Whether the token reads as a path or as prose, and each of its words is `visible` or in the
/// vocabulary.
fn is_safe_token(token: &str, visible: &FxHashSet<&str>) -> bool {
    static POSITION: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\.(?:yaml|yml|json|tpl|txt)(?::\d{1,5}){1,2}:?$"));
    let token = POSITION.replace(token, "").replace("***@", "@");
    token
        .chars()
        .all(|character| character.is_alphanumeric() || "./:-_;@?!&|=$".contains(character))
        && (words(&token).next().is_some() || token.len() < 3)
        && words(&token).all(|word| visible.contains(word) || is_in_vocabulary(word))
}

/// Whether the word is in the vocabulary, or is a Go name made of such words, like
/// `MalformedYAMLError`.
pub(super) fn is_in_vocabulary(word: &str) -> bool {
    static PART: LazyLock<Regex> = LazyLock::new(|| pattern("YAML|JSON|[A-Z]?[a-z]+|."));
    is_listed(word)
        || PART
            .find_iter(word)
            .all(|part| part.len() > 1 && is_listed(part.as_str()))
}

fn is_listed(word: &str) -> bool {
    static VOCABULARY: LazyLock<FxHashSet<&str>> =
        LazyLock::new(|| include_str!("vocabulary.txt").split_whitespace().collect());
    VOCABULARY.contains(word.to_lowercase().as_str())
}

fn shorten(text: String) -> String {
    if text.len() <= HEAD_BYTES + TAIL_BYTES + 20 {
        return text;
    }
    let head = &text[..text.floor_char_boundary(HEAD_BYTES)];
    let tail = &text[text.ceil_char_boundary(text.len() - TAIL_BYTES)..];
    let head = head
        .rsplit_once(' ')
        .map_or(head, |(whole_words, _)| whole_words);
    let tail = tail
        .split_once(' ')
        .map_or(tail, |(_, whole_words)| whole_words);
    format!("{head} … {tail}")
}
