//! Finds where the `---` belongs between objects that run together in one document.
//!
//! The keys alone seldom prove it. In `kind metadata data kind metadata`, the `data` may close the
//! first object or open the second. It is given to the first, as nearly everyone writes it, unless
//! the text suggests otherwise.

use rustc_hash::FxHashSet;

use crate::base::source::{Source, Span};
use crate::yaml::{self, DuplicateKey, Node};

/// The keys that every object has exactly once.
const HEADER: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// A key at the top level of the document.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TopLevelKey<'a> {
    offset: u32,
    name: &'a str,
}

/// For each object after the first, the offset of the line that its `---` goes above. None if any
/// is in doubt.
pub fn places(
    source: &Source,
    document: Span,
    root: &Node,
    duplicates: &[DuplicateKey],
) -> Option<Vec<u32>> {
    let keys = keys_as_written(source, root, duplicates);
    let objects = split_at_repeats(&keys);
    if objects.len() < 2 || !objects.iter().all(|object| has_header(object)) {
        return None;
    }
    let mut places = Vec::new();
    for index in 1..objects.len() {
        let start = objects[index][0].offset;
        let end = objects
            .get(index + 1)
            .map_or(document.end, |next| next[0].offset);
        if !is_clear_cut(
            source,
            objects[index - 1],
            objects[index],
            source.slice(Span { start, end }),
        ) {
            return None;
        }
        places.push(above_comments(source, start));
    }
    Some(places)
}

fn has_header(object: &[TopLevelKey]) -> bool {
    HEADER
        .iter()
        .all(|name| object.iter().any(|key| key.name == *name))
}

fn starts_line(source: &Source, offset: u32) -> bool {
    source.line_span(source.line_index(offset)).start == offset
}

/// The keys that start a line, in their order. The tree holds only the last of each name.
fn keys_as_written<'a>(
    source: &Source,
    root: &'a Node,
    duplicates: &'a [DuplicateKey],
) -> Vec<TopLevelKey<'a>> {
    let kept = root.entries().iter().map(|entry| TopLevelKey {
        offset: entry.key_span.start,
        name: &entry.key,
    });
    let overwritten = duplicates.iter().filter(|duplicate| duplicate.at_top_level);
    let overwritten = overwritten.map(|duplicate| TopLevelKey {
        offset: duplicate.first.start,
        name: &duplicate.key,
    });
    let mut keys: Vec<TopLevelKey> = kept
        .chain(overwritten)
        .filter(|key| starts_line(source, key.offset))
        .collect();
    keys.sort_unstable();
    keys
}

/// Starts a new object at each key that the current one has already.
fn split_at_repeats<'k>(keys: &'k [TopLevelKey<'k>]) -> Vec<&'k [TopLevelKey<'k>]> {
    let mut objects = Vec::new();
    let mut seen = FxHashSet::default();
    let mut start = 0;
    for (index, key) in keys.iter().enumerate() {
        if !seen.insert(key.name) {
            objects.push(&keys[start..index]);
            seen = FxHashSet::from_iter([key.name]);
            start = index;
        }
    }
    objects.push(&keys[start..]);
    objects
}

/// Whether nothing suggests that `second` starts anywhere but at its first key.
fn is_clear_cut(
    source: &Source,
    first: &[TopLevelKey],
    second: &[TopLevelKey],
    second_text: &str,
) -> bool {
    let opens_alike = first[0].name == second[0].name;
    // Any other key that repeats may just be set twice in the first object.
    if !opens_alike && !HEADER.contains(&second[0].name) {
        return false;
    }
    // The last keys of the first object could be the second's, back to one that the second has
    // itself.
    let own: FxHashSet<&str> = second.iter().map(|key| key.name).collect();
    let disputed: Vec<&TopLevelKey> = first
        .iter()
        .rev()
        .take_while(|key| !own.contains(key.name))
        .collect();
    if disputed.is_empty() {
        return true;
    }
    let lacks_body = second.len() == HEADER.len() && !needs_no_body(second_text);
    (opens_alike || opens_with_type(first) && opens_with_type(second))
        && !lacks_body
        && !disputed.iter().any(|key| is_set_off(source, key.offset))
}

fn opens_with_type(object: &[TopLevelKey]) -> bool {
    matches!(object[0].name, "apiVersion" | "kind")
}

/// Whether the object is of a kind that is commonly written with nothing but its metadata.
fn needs_no_body(text: &str) -> bool {
    yaml::roots(text).next().is_some_and(|object| {
        matches!(
            (object["apiVersion"].text(), object["kind"].text()),
            ("v1", "Namespace" | "ServiceAccount")
        )
    })
}

/// Whether a blank line or a comment stands above the key, as one often does between two objects.
fn is_set_off(source: &Source, key: u32) -> bool {
    let above = source
        .line_index(key)
        .checked_sub(1)
        .map(|line| source.slice(source.line_span(line)));
    above.is_some_and(|line| line.trim().is_empty() || line.starts_with('#'))
}

/// The start of the comments right above the key, which are about the object that it opens.
fn above_comments(source: &Source, key: u32) -> u32 {
    let lines_above = (0..source.line_index(key))
        .rev()
        .map(|line| source.line_span(line));
    lines_above
        .take_while(|line| source.slice(*line).starts_with('#'))
        .last()
        .map_or(key, |line| line.start)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A word with no colon is a key, and `_` is a blank line.
    fn line_for(word: &str) -> String {
        match word {
            "_" => "\n".to_owned(),
            "apiVersion" => "apiVersion: v1\n".to_owned(),
            _ if word.contains([':', '#']) => format!("{}\n", word.replace(':', ": ")),
            _ => format!("{word}: x\n"),
        }
    }

    /// Each word is a line. Every `|` marks a place.
    fn places_in(words: &str) -> Option<String> {
        let words: Vec<&str> = words.split(' ').filter(|word| *word != "|").collect();
        let source = Source::new(
            "a.yaml",
            words.iter().copied().map(line_for).collect::<String>(),
        );
        let document = yaml::read(&source.text).remove(0);
        let places = places(
            &source,
            document.span,
            document.root.as_ref().unwrap(),
            &document.duplicates,
        )?;
        let mut marked = Vec::new();
        for (line, word) in words.into_iter().enumerate() {
            if places.contains(&source.line_span(line).start) {
                marked.push("|");
            }
            marked.push(word);
        }
        Some(marked.join(" "))
    }

    #[test]
    fn a_clear_place_is_found() {
        for words in [
            "apiVersion kind metadata | apiVersion kind metadata data",
            "apiVersion kind metadata _ data | apiVersion kind metadata data",
            "apiVersion kind metadata data | apiVersion kind metadata spec",
            "apiVersion kind metadata data | apiVersion kind:Namespace metadata",
            "apiVersion kind metadata data _ | #b #c kind apiVersion metadata spec | apiVersion kind metadata rules",
            "data apiVersion kind metadata | data apiVersion kind metadata",
            "apiVersion data kind metadata | apiVersion kind metadata",
        ] {
            assert_eq!(places_in(words).as_deref(), Some(words));
        }
    }

    #[test]
    fn a_key_that_could_belong_to_either_object_leaves_the_place_open() {
        for words in [
            "apiVersion kind metadata _ data apiVersion kind metadata spec",
            "apiVersion kind metadata #b data apiVersion kind metadata spec",
            "apiVersion kind metadata data apiVersion kind:ConfigMap metadata",
            "apiVersion kind metadata spec metadata apiVersion kind data",
            "data apiVersion kind metadata type apiVersion kind metadata spec",
            "apiVersion kind metadata data data apiVersion kind metadata",
            "kind metadata apiVersion kind metadata",
            "apiVersion kind metadata apiVersion kind metadata _ data apiVersion kind metadata",
        ] {
            assert_eq!(places_in(words), None, "{words}");
        }
    }
}
