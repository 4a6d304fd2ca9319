//! Gathers the values that an owner gives to a chart which is not rendered.

use crate::base::paths::absolute;
use crate::diagnostic::Rule;
use crate::discover::resolve::{Resolver, Route};
use crate::kube::manifest::Object;
use crate::owners::{Owner, has_unknown_part};
use crate::set::Set;
use crate::set::values::{UnrenderedValues, WrittenValues, no_values};

const LOCKED_BY_GIT_CRYPT: &str = "\0GITCRYPT";

/// `object` is the one that makes `owner`.
pub fn add(set: &mut Set, resolver: &Resolver, object: &Object, owner: &Owner, route: &Route) {
    let files = resolver.files;
    // The values that a synced chart gives are not the user's.
    if set
        .owner
        .as_ref()
        .is_some_and(|it| it.is_synced_at(&absolute(&object.source.path)))
    {
        return;
    }
    let mut all = Vec::new();
    for file in resolver.values_files(owner, route) {
        let shown = resolver.index.spelling.show(&file.path);
        match files.real(&file.path) {
            Some(real) if files.repository_root(&real) != files.repository_root(&file.path) => {}
            Some(_) => all.extend(
                files
                    .source(&shown)
                    .ok()
                    .filter(|it| !it.text.starts_with(LOCKED_BY_GIT_CRYPT))
                    .map(|it| WrittenValues::of_file(&it)),
            ),
            None if file.is_expected => {
                let message = format!(
                    "{object} names the values file {}, which this repository does not have",
                    shown.display()
                );
                let finding = object.warning(Rule::MissingReference, file.span, message);
                set.problems
                    .push(finding.help("correct the path, or set `ignoreMissingValueFiles: true`"));
            }
            None => {}
        }
    }
    if let Some(inline) = owner.inline_values(&route.pointer) {
        all.push(match inline.as_str() {
            // An ApplicationSet may put lines of YAML where it has a parameter that is not known.
            Some(text) => match WrittenValues::read(text, &object.at(inline.span)) {
                Err(_) if has_unknown_part(text) || set.placeholders.is_match(text) => {
                    Ok(WrittenValues::new(&object.source, &no_values()))
                }
                read => read,
            },
            None => Ok(WrittenValues::new(&object.source, inline)),
        });
    }
    for values in all {
        set.unrendered_values.push(UnrenderedValues::new(
            &owner.title,
            owner.known_namespace(),
            values,
        ));
    }
}
