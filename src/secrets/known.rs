//! Values that a renderer was given and that must not be printed, whatever object it puts them in.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::classify::is_secret_name;
use super::complaint::is_in_vocabulary;
use super::searchable::{Case, Searchable};
use super::{SHORTEST_VALUE, words};
use crate::diagnostic::Diagnostic;
use crate::kube::manifest::{File, is_secret_kind};
use crate::yaml::{self, Node, Value};

/// What a template's `urlquery` escapes.
const QUERY: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

#[derive(Debug, Default)]
pub struct Secrets {
    /// The values as given, and in base64.
    values: Searchable,
    /// Further values, and other ways in which a template may write them.
    spellings: Searchable,
    /// The text of a chart's values files.
    pub(super) values_files: Vec<String>,
}

impl Secrets {
    pub fn add(&mut self, value: &str) {
        if value.len() >= SHORTEST_VALUE {
            let lines = value
                .lines()
                .map(str::trim)
                .filter(|line| line.len() >= SHORTEST_VALUE);
            self.values
                .extend(lines.map(str::to_owned).chain([STANDARD.encode(value)]));
        }
    }

    /// Adds every scalar below `node`.
    pub fn add_all(&mut self, node: &Node) {
        node.walk(&mut |node| match &node.value {
            Value::String(text) => self.add(text),
            Value::Int(number) => self.add(&number.to_string()),
            _ => {}
        });
    }

    /// Adds the data of the file's Secrets. Of one that does not parse, whatever may be a value.
    pub fn add_manifests(&mut self, file: &File) {
        for secret in file
            .objects
            .iter()
            .filter(|object| is_secret_kind(&object.kind))
        {
            self.add_all(&secret.root["data"]);
            self.add_all(&secret.root["stringData"]);
        }
        let texts = file.broken_texts().filter(|text| text.contains("Secret"));
        for (_, value) in texts
            .flat_map(str::lines)
            .filter_map(|line| line.split_once(": "))
        {
            if value.trim() != "Secret" {
                self.add(
                    value
                        .trim()
                        .trim_matches(['"', '\'', '*', '&', '!', '{', '}']),
                );
            }
        }
    }

    pub fn add_values_file(&mut self, text: String) {
        for root in yaml::roots(&text) {
            self.add_values(&root);
        }
        self.values_files.push(text);
    }

    /// Adds the values that a Secret holds for a chart. Each is secret, whatever its name.
    pub fn add_secret_values_file(&mut self, text: &str) {
        for root in yaml::roots(text) {
            root.walk(&mut |part| self.add_spellings(part));
        }
        // Helm's message may quote text that does not parse.
        self.spellings.extend(
            text.lines()
                .map(str::trim)
                .filter(|line| line.len() >= SHORTEST_VALUE)
                .map(str::to_owned),
        );
    }

    /// Adds the values of `other` that the text holds.
    pub fn add_those_in(&mut self, other: &Secrets, text: &str) {
        for found in other.find(text) {
            self.spellings.extend(spellings(&text[found]));
        }
    }

    /// Adds those of a chart's values whose names say that they are secret.
    pub fn add_values(&mut self, values: &Node) {
        values.walk(&mut |node| {
            let by_key = node
                .entries()
                .iter()
                .map(|entry| (entry.key.as_str(), &entry.value));
            for (name, value) in by_key.chain([(node["name"].text(), &node["value"])]) {
                if is_secret_name(name) {
                    self.add_all(value);
                    value.walk(&mut |part| self.add_spellings(part));
                }
            }
        });
    }

    fn add_spellings(&mut self, node: &Node) {
        let texts = match &node.value {
            Value::String(text) => text.lines().map(|line| line.trim().to_owned()).collect(),
            Value::Int(number) => number_spellings(*number as f64),
            Value::Float(number) => number_spellings(*number),
            // `password: {abc}` and `password: abc:` are mappings, which a template prints with
            // their keys.
            Value::Mapping(entries) => entries
                .iter()
                .filter(|entry| entry.value.is_null())
                .map(|entry| entry.key.to_string())
                .collect(),
            _ => Vec::new(),
        };
        let spellings = texts
            .iter()
            .filter(|text| text.len() >= SHORTEST_VALUE)
            .flat_map(|text| spellings(text));
        self.spellings
            .extend(spellings.filter(|spelling| spelling.len() >= SHORTEST_VALUE));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.values.is_empty() && self.spellings.is_empty()
    }

    /// Gives up the values that are part of `public`, such as a password that is the name of its
    /// database.
    pub fn except_in(&mut self, public: &str) {
        self.values.remove_those_in(public, Case::Exact);
        self.spellings.remove_those_in(public, Case::Any);
    }

    /// Where the text holds a value, however it is spelt. The places may overlap.
    pub(super) fn find(&self, text: &str) -> Vec<Range<usize>> {
        self.values
            .find(text)
            .chain(self.spellings.find(text))
            .collect()
    }

    /// As [`Self::find`], for a value of an object. A plain word, such as `admin`, counts only where
    /// it stands alone.
    pub(super) fn find_in_value(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = self.find(text);
        found.retain(|range| {
            let value = &text[range.clone()];
            let before = text[..range.start].rsplit(' ').next().unwrap_or_default();
            let follows_flag = before.len() == 2 && before.starts_with('-');
            let is_part_of_word = before.ends_with(char::is_alphabetic) && !follows_flag
                || text[range.end..].starts_with(char::is_alphabetic);
            let is_by_chance = is_plain_word(value) && is_part_of_word;
            !is_by_chance && !matches!(value, "true" | "false")
        });
        found
    }

    /// As [`Self::find`], for a key of an object. A plain word is taken for the name of a field.
    pub(super) fn find_in_key(&self, key: &str) -> Vec<Range<usize>> {
        let mut found = self.find(key);
        found.retain(|range| !is_plain_word(&key[range.clone()]));
        found
    }

    /// The text with `*` for each byte of a value, however it is spelt, so that spans hold.
    pub fn scrub(&self, text: &str) -> String {
        star_out(text, self.find(text))
    }

    /// Masks the values that have entered a finding from a renderer's output. Its peers are left
    /// alone.
    ///
    /// `documents` are the texts of the rendered objects that it points at. A value may be a plain
    /// word, such as `Delete`, which our own sentences use too. That has entered only if one of
    /// those objects has it, and not if the user wrote it at the finding's own place, where the
    /// mask of that file decides.
    pub fn scrub_finding(&self, finding: &mut Diagnostic, documents: &[&str]) {
        let place = finding.location.clone();
        let written = if place.source.is_rendered {
            ""
        } else {
            place.text()
        };
        for text in finding.texts_mut() {
            let mut found = self.find(text);
            found.retain(|range| has_entered(text, range, documents, written));
            *text = star_out(text, found);
        }
    }
}

fn has_entered(text: &str, found: &Range<usize>, documents: &[&str], written: &str) -> bool {
    let value = &text[found.clone()];
    if !is_plain_word(value) {
        return true;
    }
    if matches!(value, "true" | "false") || written.contains(value) {
        return false;
    }
    documents.iter().any(|document| document.contains(value))
        && (is_quoted(text, found) || !words(value).all(is_in_vocabulary))
}

/// Whether a sentence could have the value as a word, or as a few.
fn is_plain_word(value: &str) -> bool {
    value.split([' ', '-']).all(|word| {
        word.starts_with(char::is_alphabetic) && word.chars().skip(1).all(char::is_lowercase)
    })
}

/// A message puts what it quotes in backticks, quotes, brackets or a path, and its own words
/// between spaces.
fn is_quoted(text: &str, found: &Range<usize>) -> bool {
    let (before, after) = (&text[..found.start], &text[found.end..]);
    let is_in_quotes = ['`', '"']
        .iter()
        .any(|quote| before.matches(*quote).count() % 2 == 1);
    let is_part_of_word =
        before.ends_with(char::is_alphabetic) || after.starts_with(char::is_alphabetic);
    is_in_quotes || !is_part_of_word && !before.is_empty() && !before.ends_with(char::is_whitespace)
}

fn star_out(text: &str, mut found: Vec<Range<usize>>) -> String {
    found.sort_unstable_by_key(|range| range.start);
    let mut bytes = text.as_bytes().to_vec();
    let mut done = 0;
    for range in found {
        if range.end > done {
            bytes[range.start.max(done)..range.end].fill(b'*');
            done = range.end;
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Helm reads every number as a float, which a template prints as `9.8765432e+07` from a million
/// up.
fn number_spellings(number: f64) -> Vec<String> {
    let scientific = format!("{number:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    vec![
        number.to_string(),
        format!(
            "{digits}e{:+03}",
            exponent.parse::<i32>().unwrap_or_default()
        ),
    ]
}

/// What `quote`, `toJson`, `toYaml`, `urlquery`, `upper`, `lower` and `b64enc` make of a text.
fn spellings(text: &str) -> Vec<String> {
    let quoted = text.replace('\\', r"\\").replace('"', "\\\"");
    let json = quoted
        .replace('<', r"\u003c")
        .replace('>', r"\u003e")
        .replace('&', r"\u0026");
    let query = utf8_percent_encode(text, QUERY)
        .to_string()
        .replace("%20", "+");
    let mut all = vec![
        quoted,
        json,
        query,
        text.replace('\'', "''"),
        text.to_uppercase(),
        text.to_lowercase(),
    ];
    // Within a longer text, such as `user:password`, base64 depends on where in a group of three
    // bytes the value starts.
    for skipped in 0..3 {
        let rest = text.as_bytes().get(skipped..).unwrap_or_default();
        if rest.len() >= 6 {
            all.push(STANDARD.encode(&rest[..rest.len() / 3 * 3]));
        }
    }
    all.extend([text.to_owned(), STANDARD.encode(text)]);
    all.sort_unstable();
    all.dedup();
    all
}
