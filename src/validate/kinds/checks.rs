//! The checks that every kind is built from. Most return their field, so they chain:
//! `port.at("name").required().matches(&DNS_LABEL)`. Only `required` and `present` object to an
//! absent field.

use std::fmt::Display;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::field::FieldCursor;
use super::report::Quoted;
use crate::base::wording;
use crate::kube::formats::{self, StringFormat, is_number};

pub const PROTOCOLS: &[&str] = &["TCP", "UDP", "SCTP"];

impl<'a> FieldCursor<'a> {
    /// Must be written, and not be empty.
    pub fn required(self) -> Self {
        self.present().not_empty()
    }

    /// Must be written, but may be empty.
    pub fn present(self) -> Self {
        self.fail_if(self.is_absent(), "is required");
        self
    }

    /// May be left out, but not be written empty.
    pub fn not_empty(self) -> Self {
        self.fail_if(self.is_set() && self.is_empty(), "must not be empty");
        self
    }

    pub fn requires(self, keys: &[&'a str]) {
        for key in keys {
            self.at(key).required();
        }
    }

    /// Must be left out. `when` ends the sentence: "when type is Recreate".
    pub fn forbidden(self, when: impl Display) {
        if self.is_set() {
            self.fail_key(format_args!("is not allowed {when}"));
        }
    }

    /// Must be left out or be empty.
    pub fn must_be_empty(self, when: impl Display) {
        self.only_if(self.is_filled()).forbidden(when);
    }

    /// A string that is not empty must have this format.
    pub fn matches(self, format: &StringFormat) -> Self {
        if let Some(text) = self.non_empty_text().filter(|text| !format.accepts(text)) {
            self.fail(format_args!("{} {}", Quoted(text), format.problem(text)))
                .help(format.help(text));
        }
        self
    }

    /// The key of this entry of a map must have this format.
    pub fn key_matches(self, key: &str, format: &StringFormat) -> Self {
        if !format.accepts(key) {
            self.fail_key(format_args!("has a key that {}", format.problem(key)))
                .help(format.help(key));
        }
        self
    }

    /// Every item of a list must have this format.
    pub fn all_match(self, format: &StringFormat) -> Self {
        for item in self.items() {
            item.required().matches(format);
        }
        self
    }

    /// A string that is not empty must be one of `values`.
    pub fn one_of(self, values: &[&str]) -> Self {
        if let Some(text) = self.non_empty_text().filter(|text| !values.contains(text)) {
            self.fail(format_args!(
                "must be {}, not {}",
                wording::list(values, "or"),
                Quoted(text)
            ))
            .did_you_mean(wording::nearest(text, values.iter().copied()));
        }
        self
    }

    /// Must be written, as one of `values`.
    pub fn required_one_of(self, values: &[&str]) -> Self {
        if self.is_empty() {
            self.fail("is required")
                .help(format_args!("set it to {}", wording::list(values, "or")));
        }
        self.one_of(values)
    }

    pub fn all_one_of(self, values: &[&str]) -> Self {
        for item in self.items() {
            item.required_one_of(values);
        }
        self
    }

    pub fn max_bytes(self, limit: usize) -> Self {
        let length = self.text().map_or(0, str::len);
        self.fail_if(
            length > limit,
            format_args!("is {length} characters long, and the limit is {limit}"),
        );
        self
    }

    pub fn max_items(self, limit: usize) -> Self {
        let count = self.count();
        self.fail_if(
            count > limit,
            format_args!("has {count} items, and the limit is {limit}"),
        );
        self
    }

    pub fn between(self, least: i64, most: i64) -> Self {
        if let Some(number) = self.int().filter(|number| !(least..=most).contains(number)) {
            self.fail(format_args!("must be from {least} to {most}, not {number}"));
        }
        self
    }

    pub fn at_least(self, least: i64) -> Self {
        if let Some(number) = self.int().filter(|number| *number < least) {
            self.fail(format_args!("must be {least} or more, not {number}"));
        }
        self
    }

    pub fn none_negative(self, keys: &[&str]) {
        for (_, number) in self.among(keys) {
            number.at_least(0);
        }
    }

    /// For a number whose zero means "not set".
    pub fn unless_zero(self) -> Self {
        self.only_if(self.int_or(0) != Some(0))
    }

    pub fn port(self) -> Self {
        self.between(1, 65535)
    }

    pub fn port_or_name(self) -> Self {
        self.port().not_empty().matches(&formats::PORT_NAME)
    }

    /// A count, or a percentage. Returns the number in either, if it is valid.
    pub fn count_or_percent(self, most_percent: i64) -> Option<i64> {
        let Some(text) = self.node()?.as_str() else {
            return self.at_least(0).int();
        };
        let Some(digits) = text.strip_suffix('%').filter(|digits| is_number(digits)) else {
            self.fail(format_args!(
                "must be an integer or a percentage such as 25%, not {}",
                Quoted(text)
            ))
            .help("write an integer without quotes");
            return None;
        };
        let percent = digits.parse().ok()?;
        self.fail_if(
            percent > most_percent,
            format_args!("must not be above {most_percent}%"),
        );
        Some(percent)
    }

    pub fn at_most_one_of(self, keys: &[&str]) {
        let mut written = self.among(keys);
        if let (Some((name, first)), Some((_, second))) = (written.next(), written.next()) {
            second
                .fail_key(format_args!("cannot be set together with {name}"))
                .related(first, "set here");
        }
    }

    pub fn exactly_one_of(self, keys: &[&str]) {
        if self.is_map() && !keys.iter().any(|key| self.has(key)) {
            self.fail(format_args!(
                "must set one of {}",
                wording::list(keys, "or")
            ));
        }
        self.at_most_one_of(keys);
    }

    /// A union, in which the field `tag` names the one member that is set. `members` pairs each tag
    /// with its key.
    pub fn tagged_union(self, tag: &'a str, members: &[(&str, &'a str)]) {
        let Some(chosen) = self
            .at(tag)
            .non_empty_text()
            .filter(|chosen| members.iter().any(|(name, _)| name == chosen))
        else {
            self.at(tag)
                .required_one_of(&members.iter().map(|(name, _)| *name).collect::<Vec<_>>());
            return;
        };
        if let Some(&(_, key)) = members
            .iter()
            .find(|(name, key)| *name == chosen && !self.has(key))
        {
            self.at(key)
                .fail(format_args!("is required when {tag} is {chosen}"));
            return;
        }
        for &(_, key) in members.iter().filter(|(name, _)| *name != chosen) {
            self.at(key)
                .forbidden(format_args!("when {tag} is {chosen}"));
        }
    }

    /// No two items of this list of strings are the same.
    pub fn distinct(self) -> Self {
        unique(self.items());
        self
    }

    /// No two items of this list have the same string under `key`.
    pub fn distinct_by(self, key: &'a str) -> Self {
        if self.count() > 1 {
            unique(self.items().map(|item| item.at(key)));
        }
        self
    }

    /// A list in which `*` may only stand alone.
    pub fn lone_wildcard(self) -> Self {
        self.fail_if(
            self.count() > 1 && self.contains("*"),
            "cannot hold `*` together with other items",
        );
        self
    }
}

/// Reports each string that repeats an earlier one. Empty strings are skipped.
pub fn unique<'a>(fields: impl Iterator<Item = FieldCursor<'a>>) {
    for (text, first, again) in
        repeats(fields.filter_map(|field| Some((field.non_empty_text()?, field))))
    {
        again
            .fail(format_args!("{} is used twice", Quoted(text)))
            .related(first, "first used here");
    }
}

/// No two of these fields have the same key. `what` names what the key is made of.
pub fn unique_by<'a, K: Hash + Eq + Copy>(
    keyed: impl Iterator<Item = (K, FieldCursor<'a>)>,
    what: &str,
) {
    for (_, first, again) in repeats(keyed) {
        again
            .fail(format_args!("repeats the {what} of an earlier item"))
            .related(first, "first used here");
    }
}

pub fn repeats<'a, K: Hash + Eq + Copy>(
    keyed: impl Iterator<Item = (K, FieldCursor<'a>)>,
) -> impl Iterator<Item = (K, FieldCursor<'a>, FieldCursor<'a>)> {
    let mut seen = FxHashMap::default();
    keyed.filter_map(move |(key, field)| {
        if let Some(&first) = seen.get(&key) {
            return Some((key, first, field));
        }
        seen.insert(key, field);
        None
    })
}

/// The names that a list declares, for checking references to them.
pub struct DeclaredNames<'a> {
    /// `None` if any name is missing, malformed or unknown. A reference may be meant for that name,
    /// so none is refused.
    sorted: Option<Vec<&'a str>>,
    what: &'static str,
}

impl<'a> DeclaredNames<'a> {
    /// `what` ends the sentence "... is not the name of": "a volume of the pod".
    pub fn of(lists: &[FieldCursor<'a>], what: &'static str) -> Self {
        Self {
            sorted: sorted_names(lists),
            what,
        }
    }

    pub fn lacks(&self, name: &str) -> bool {
        self.sorted
            .as_ref()
            .is_some_and(|names| names.binary_search(&name).is_err())
    }

    pub fn resolve(&self, reference: FieldCursor) {
        /// How many names are searched for a suggestion. With no limit, the search would take
        /// quadratic time.
        const GUESSES: usize = 100;
        if let Some(name) = reference.non_empty_text().filter(|name| self.lacks(name)) {
            reference
                .fail(format_args!(
                    "{} is not the name of {}",
                    Quoted(name),
                    self.what
                ))
                .did_you_mean(wording::nearest(
                    name,
                    self.sorted.iter().flatten().copied().take(GUESSES),
                ));
        }
    }
}

/// The names of the items of `lists`. `None` if a list is unknown, or if a name is not a valid
/// label.
fn sorted_names<'a>(lists: &[FieldCursor<'a>]) -> Option<Vec<&'a str>> {
    if !lists.iter().all(|list| list.is_list()) {
        return None;
    }
    let mut names = Vec::new();
    for item in lists.iter().flat_map(|list| list.items()) {
        let name = item
            .get("metadata")
            .unwrap_or(item)
            .at("name")
            .non_empty_text()?;
        if !formats::is_label(name) {
            return None;
        }
        names.push(name);
    }
    names.sort_unstable();
    Some(names)
}
