//! `index-prefix`: the numbers in a folder promise one order, and the names sort in another.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::source::Location;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::order::links::Model;
use crate::set::Input;
use crate::set::naming::Indexed;

/// A file or a folder whose name has an index. A folder is shown by its first file.
struct Named<'a> {
    name: &'a str,
    index: Indexed<'a>,
    input: &'a Input,
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    if !model.plan.behaviour.orders_by_file_name {
        return Vec::new();
    }
    let indexed = || {
        model
            .plan
            .inputs
            .iter()
            .flat_map(|&input| indexed_parts(input))
    };
    let mut styles = indexed().map(|(_, named)| (named.index.digits.len(), named.index.separator));
    if styles
        .next()
        .is_none_or(|first| styles.all(|style| style == first))
    {
        return Vec::new();
    }
    let mut folders: FxHashMap<(&[u8], &str), BTreeMap<&str, Named>> = FxHashMap::default();
    for (folder, named) in indexed() {
        folders
            .entry((folder, named.index.lead))
            .or_default()
            .entry(named.name)
            .or_insert(named);
    }
    let in_order = folders
        .values()
        .map(|entries| entries.values().collect::<Vec<_>>());
    in_order
        .filter_map(|entries| mixed_widths(&entries).or_else(|| mixed_separators(&entries)))
        .collect()
}

/// Each part of the path below the PATH that has an index, with the folder that it is in.
fn indexed_parts(input: &Input) -> impl Iterator<Item = (&[u8], Named<'_>)> {
    let mut rest = input.path().as_os_str().as_encoded_bytes();
    (0..input.depth).filter_map(move |_| {
        let mut parts = rest.rsplitn(2, |&byte| std::path::is_separator(byte.into()));
        let name = parts.next()?;
        rest = parts.next().unwrap_or_default();
        if !name.first()?.is_ascii_digit() {
            return None;
        }
        let name = str::from_utf8(name).ok()?;
        Some((
            rest,
            Named {
                name,
                index: Indexed::parse(name)?,
                input,
            },
        ))
    })
}

fn warning(late: &Named, early: &Named, message: String) -> Diagnostic {
    Diagnostic::new(
        Rule::IndexPrefix,
        Severity::Warning,
        late.input.file.source.whole(),
        message,
    )
    .label("applied later")
    .related(early.input.file.source.whole(), "applied earlier")
}

/// `entries` are in the order in which they are applied.
fn mixed_widths(entries: &[&Named]) -> Option<Diagnostic> {
    let mut highest = entries[0];
    let mut overtaken = Vec::new();
    for &entry in entries {
        if entry.index.number < highest.index.number {
            overtaken.push((entry, highest));
        } else if entry.index.number > highest.index.number {
            highest = entry;
        }
    }
    overtaken.sort_by_key(|(late, _)| late.index.number);
    let &(late, early) = overtaken.first()?;
    let message = format!(
        "{} is applied before {}: names sort as text, not by number",
        early.name, late.name
    );
    let diagnostic =
        warning(late, early, message).help("give every number the same count of digits");
    let others = overtaken[1..].iter();
    Some(diagnostic.related_all(others.map(|(late, early)| {
        (
            late.input.file.source.whole(),
            format!("applied after {}", early.index.prefix()),
        )
    })))
}

/// Finds two names with the same index whose order is reversed by their separators, as `1-b` sorts
/// before `1_a`.
fn mixed_separators(entries: &[&Named]) -> Option<Diagnostic> {
    let pair = entries
        .windows(2)
        .find(|pair| is_reversed(pair[0].index, pair[1].index))?;
    let (early, late) = (pair[0], pair[1]);
    let (first, second) = (early.index.separator, late.index.separator);
    let message = format!(
        "{} is applied before {}, only because `{first}` sorts before `{second}`",
        early.name, late.name
    );
    Some(warning(late, early, message).help(
        "use one separator throughout, and a number of its own for a file whose place matters",
    ))
}

fn is_reversed(early: Indexed, late: Indexed) -> bool {
    // A dot may just start the extension.
    let differ =
        early.separator != late.separator && early.separator != "." && late.separator != ".";
    early.digits == late.digits && differ && early.rest > late.rest
}

/// The number that a file's name starts with.
fn file_number(location: &Location) -> Option<u64> {
    Some(Indexed::parse(location.source.file_name())?.number)
}

/// Drops an `index-prefix` warning about a single file when an ordering error already says that
/// this file is late.
pub fn drop_explained_prefixes(diagnostics: &mut Vec<Diagnostic>) {
    let mut explained = FxHashSet::<PathBuf>::default();
    for fix in diagnostics
        .iter()
        .filter(|found| found.severity == Severity::Error)
        .flat_map(Diagnostic::all_precedences)
    {
        if let Some(first) = file_number(&fix.first)
            && let Some(then) = file_number(&fix.then)
            && first <= then
        {
            explained.insert(fix.first.path().to_owned());
        }
    }
    diagnostics.retain(|found| {
        found.rule != Rule::IndexPrefix
            || found.related.len() != 1
            || !explained.contains(found.location.path())
    });
}
