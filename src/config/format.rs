//! `.kubeorder.yaml` as it is written. `schemas/config.schema.json` says the same, and a test
//! compares the two.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{self, Deserializer, Visitor};

use super::policy::Level;
use crate::base::wording;
use crate::diagnostic::{Rule, Severity};
use crate::kube::needs::Declaration;
use crate::kube::target::{OpenShiftVersion, Platform, Version};
use crate::set::Applier;

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    rename_all = "kebab-case",
    expecting = "a mapping of settings"
)]
pub struct WrittenConfig {
    #[expect(dead_code, reason = "reading it is the check")]
    version: Word<FormatVersion>,
    pub applier: Option<Word<Option<Applier>>>,
    pub platform: Option<Word<Option<Platform>>>,
    pub kubernetes_version: Option<Word<Version>>,
    pub release_name: Option<String>,
    pub server_side: Option<bool>,
    pub openshift_version: Option<Word<OpenShiftVersion>>,
    pub namespace: Option<String>,
    #[serde(default)]
    pub existing: Vec<Existing>,
    #[serde(default)]
    pub schemas: Vec<String>,
    #[serde(default)]
    pub discover: bool,
    #[serde(default)]
    pub sets: Vec<SetSection>,
    #[serde(default)]
    pub clusters: Vec<ClusterSection>,
    #[serde(default)]
    pub exclude: Vec<String>,
    #[serde(default)]
    pub placeholders: Vec<String>,
    #[serde(default)]
    pub rules: Rules,
    #[serde(default)]
    pub overrides: Vec<Override>,
    pub fail_on: Option<Word<Severity>>,
    pub baseline: Option<String>,
    pub since: Option<String>,
    #[serde(default)]
    pub kinds: Vec<Declaration>,
}

#[derive(Default, Deserialize)]
#[serde(
    deny_unknown_fields,
    rename_all = "kebab-case",
    expecting = "a mapping with `paths`"
)]
pub struct SetSection {
    pub name: Option<String>,
    pub paths: Vec<String>,
    #[serde(default)]
    pub after: Vec<String>,
    pub applier: Option<Word<Option<Applier>>>,
    pub platform: Option<Word<Option<Platform>>>,
    pub kubernetes_version: Option<Word<Version>>,
    pub release_name: Option<String>,
    pub server_side: Option<bool>,
    pub openshift_version: Option<Word<OpenShiftVersion>>,
    pub namespace: Option<String>,
    #[serde(default)]
    pub existing: Vec<Existing>,
    #[serde(default)]
    pub schemas: Vec<String>,
    #[serde(default)]
    pub values: Vec<String>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    rename_all = "kebab-case",
    expecting = "a mapping with `name`"
)]
pub struct ClusterSection {
    pub name: String,
    #[serde(default)]
    pub roots: Vec<String>,
    #[serde(default)]
    pub values: Vec<String>,
    pub labels: Option<BTreeMap<String, String>>,
    #[serde(default)]
    pub variables: BTreeMap<String, String>,
    pub applier: Option<Word<Option<Applier>>>,
    pub platform: Option<Word<Option<Platform>>>,
    pub kubernetes_version: Option<Word<Version>>,
    pub openshift_version: Option<Word<OpenShiftVersion>>,
    #[serde(default)]
    pub existing: Vec<Existing>,
}

#[derive(Clone, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a mapping with `path`, or with `kind` and `name`"
)]
pub struct Existing {
    pub path: Option<String>,
    pub group: Option<String>,
    pub kind: Option<String>,
    pub namespace: Option<String>,
    pub name: Option<String>,
}

pub type Rules = BTreeMap<Word<Rule>, Word<Level>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping with `paths` and `rules`")]
pub struct Override {
    pub paths: Vec<String>,
    pub rules: Rules,
}

pub struct ParseError {
    pub offset: usize,
    pub message: String,
    pub help: Option<String>,
}

/// serde carries one string for an error, so this separates the message from its help.
const HELP_SEPARATOR: &str = "\0";

pub fn parse(text: &str) -> Result<WrittenConfig, ParseError> {
    serde_yaml::from_str(text).map_err(|error| {
        let text = error.to_string();
        let place = error.location();
        let suffix = place
            .as_ref()
            .map(|place| format!(" at line {} column {}", place.line(), place.column()));
        let (message, help) = reword(&text.replacen(&suffix.unwrap_or_default(), "", 1));
        ParseError {
            offset: place.map_or(0, |place| place.index()),
            message,
            help,
        }
    })
}

/// Rewords serde's message in the terms of YAML, and adds a help line where there is one.
fn reword(text: &str) -> (String, Option<String>) {
    if let Some((key, known)) = text
        .split_once("unknown field `")
        .and_then(|(_, rest)| rest.rsplit_once("`, expected "))
    {
        let known: Vec<&str> = known.split('`').skip(1).step_by(2).collect();
        return (
            format!("there is no key `{key}` here"),
            Some(choose(key, &known)),
        );
    }
    if text.starts_with("missing field `version`") {
        return (
            "the key `version` is missing".to_owned(),
            Some("start the file with `version: 1`".to_owned()),
        );
    }
    if let Some((message, help)) = text.split_once(HELP_SEPARATOR) {
        return (message.to_owned(), Some(help.to_owned()));
    }
    let help = if text.ends_with("expected a sequence") {
        Some("put it in brackets, even a single item".to_owned())
    } else {
        None
    };
    let terms = [
        ("missing field", "missing key"),
        ("invalid type: ", "found "),
        ("a sequence", "a list"),
        ("found sequence", "found a list"),
        ("found map", "found a mapping"),
        ("unit value", "nothing"),
    ];
    let mut message = text.to_owned();
    for (serde_term, yaml_term) in terms {
        message = message.replace(serde_term, yaml_term);
    }
    (message, help)
}

/// What to write in place of `given`.
pub fn choose(given: &str, known: &[&str]) -> String {
    let mut meant = wording::nearest(given, known.iter().copied());
    if meant.is_none() && given.len() > 2 {
        meant = known.iter().copied().find(|name| name.starts_with(given));
    }
    match meant {
        Some(meant) => wording::did_you_mean(meant),
        None => format!(
            "use {}",
            wording::list(known.iter().map(|name| format!("`{name}`")), "or")
        ),
    }
}

/// A value read from the text of its scalar, so that `1.30` stays 1.30 and a fault keeps its place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Word<T>(pub T);

pub trait FromWord: Sized {
    fn from_word(word: &str) -> Result<Self, String>;
}

impl<'de, T: FromWord> Deserialize<'de> for Word<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct WordVisitor<T>(PhantomData<T>);

        impl<T: FromWord> Visitor<'_> for WordVisitor<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a single value")
            }

            fn visit_str<E: de::Error>(self, word: &str) -> Result<T, E> {
                T::from_word(word).map_err(E::custom)
            }
        }

        deserializer
            .deserialize_str(WordVisitor(PhantomData))
            .map(Word)
    }
}

fn one_of<T: Copy>(
    noun: &str,
    word: &str,
    choices: impl IntoIterator<Item = (&'static str, T)>,
) -> Result<T, String> {
    let (names, values): (Vec<&str>, Vec<T>) = choices.into_iter().unzip();
    let position = names.iter().position(|name| *name == word);
    position.map(|at| values[at]).ok_or_else(|| {
        format!(
            "there is no {noun} `{word}`{HELP_SEPARATOR}{}",
            choose(word, &names)
        )
    })
}

struct FormatVersion;

impl FromWord for FormatVersion {
    fn from_word(word: &str) -> Result<Self, String> {
        if word == "1" {
            return Ok(Self);
        }
        let help = "write `version: 1`, or upgrade kubeorder; the cluster's version goes in `kubernetes-version`";
        Err(format!(
            "this kubeorder reads no config of version {word}{HELP_SEPARATOR}{help}"
        ))
    }
}

impl FromWord for Option<Applier> {
    fn from_word(word: &str) -> Result<Self, String> {
        one_of(
            "applier",
            word,
            Applier::ALL
                .iter()
                .map(|&one| (one.name(), Some(one)))
                .chain([("auto", None)]),
        )
    }
}

impl FromWord for Option<Platform> {
    fn from_word(word: &str) -> Result<Self, String> {
        one_of(
            "platform",
            word,
            Platform::ALL
                .iter()
                .map(|&one| (one.name(), Some(one)))
                .chain([("auto", None)]),
        )
    }
}

impl FromWord for Version {
    fn from_word(word: &str) -> Result<Self, String> {
        word.parse()
    }
}

impl FromWord for OpenShiftVersion {
    fn from_word(word: &str) -> Result<Self, String> {
        word.parse()
    }
}

impl FromWord for Severity {
    fn from_word(word: &str) -> Result<Self, String> {
        one_of(
            "severity",
            word,
            Severity::ALL.map(|severity| (severity.name(), severity)),
        )
    }
}

impl FromWord for Level {
    fn from_word(word: &str) -> Result<Self, String> {
        let fixed = Severity::ALL.map(|severity| (severity.name(), Level::Fixed(severity)));
        one_of(
            "level",
            word,
            fixed
                .into_iter()
                .chain([("on", Level::On), ("off", Level::Off)]),
        )
    }
}

impl FromWord for Rule {
    fn from_word(word: &str) -> Result<Self, String> {
        match Rule::named(word) {
            Some(Rule::InvalidConfig) => Err(format!(
                "`{word}` takes no level{HELP_SEPARATOR}remove this key: a faulty config always ends the run"
            )),
            Some(rule) => Ok(rule),
            None => Err(format!(
                "there is no rule `{word}`{HELP_SEPARATOR}{}",
                Rule::advice_for(word)
            )),
        }
    }
}
