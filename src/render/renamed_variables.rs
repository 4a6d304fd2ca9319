//! `unset-variable`, for a variable that a Kustomization sets and that nothing uses, while one with a
//! like name falls back to its default.
//!
//! An unused variable alone is no fault: many repositories set the same few on every Kustomization.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::post_build::is_exempt;
use crate::base::pattern::pattern;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::manifest::{File, is_secret_kind};
use crate::owners::Deployed;

/// `built` are the documents before any variable is filled in.
pub fn check(owner: &Deployed, built: &[File], is_unset: &dyn Fn(&str) -> bool) -> Vec<Diagnostic> {
    let post_build = owner.kustomization().and_then(|it| it.post_build.as_ref());
    let given = post_build
        .map(|it| it.substitute.entries())
        .unwrap_or_default();
    if given.is_empty() {
        return Vec::new();
    }
    let used = variables_in(built);
    let mut findings = Vec::new();
    for entry in given
        .iter()
        .filter(|it| !used.contains_key(it.key.as_str()))
    {
        // What a parent's patch gives to all its Kustomizations is not meant for each.
        if !owner
            .object
            .source
            .slice(entry.key_span)
            .contains(entry.key.as_str())
        {
            continue;
        }
        let defaulted = used
            .iter()
            .filter(|(name, has_default)| **has_default && is_unset(name));
        let names = defaulted.map(|(name, _)| *name);
        let meant = wording::nearest(&entry.key, names.clone())
            .or_else(|| names.clone().find(|name| ends_alike(name, &entry.key)));
        if let Some(meant) = meant {
            let message = format!(
                "nothing uses the variable `{}`, and `{meant}` falls back to its default",
                entry.key
            );
            let found = owner
                .object
                .warning(Rule::UnsetVariable, entry.key_span, message);
            findings.push(found.label("never used").help(wording::did_you_mean(meant)));
        }
    }
    findings
}

/// Each variable, and whether it has a default that may be shown.
fn variables_in(built: &[File]) -> BTreeMap<&str, bool> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\$+)\{#?(\w+)(:?[-=]|)"));
    let mut used = BTreeMap::new();
    for file in built.iter().filter(|it| !it.objects.iter().any(is_exempt)) {
        // In a Secret, what looks like a variable may be a part of a password.
        let is_secret = file.objects.iter().any(|it| is_secret_kind(&it.kind));
        for found in VARIABLE.captures_iter(&file.source.text) {
            let (_, [dollars, name, default]) = found.extract();
            let is_escaped = dollars.len() % 2 == 0;
            if !is_escaped {
                *used.entry(name).or_default() |= !default.is_empty() && !is_secret;
            }
        }
    }
    used
}

/// As `DISK_SIZE` and `CLAIM_SIZE` do. `APP_NAME` and its like are set by habit.
fn ends_alike(one: &str, other: &str) -> bool {
    match (one.split_once('_'), other.split_once('_')) {
        (_, Some(("APP", _))) => false,
        (Some((_, rest)), Some((_, others_rest))) => rest == others_rest,
        _ => false,
    }
}
