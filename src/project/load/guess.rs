//! Tells what is only a guess about a set, from where it lies in the repository.

use std::path::Path;

use crate::base::source::file_name;
use crate::project::follow::environments;
use crate::project::{Project, SetEntry};
use crate::set::Guess;

/// The folders in which repositories keep what their overlays pick from.
const LIBRARIES: [&str; 3] = ["base", "bases", "bundles"];

pub fn of(entry: &SetEntry, project: &Project) -> Guess {
    if !entry.is_discovered {
        return Guess::default();
    }
    let is_chart = entry.has_chart();
    let has_guessed_values = entry.tree().is_some_and(|tree| tree.has_guessed_values);
    if entry.owner.is_some() {
        // Its values come from a root chart, which had only its defaults.
        let has_no_values =
            has_guessed_values && entry.tree().is_some_and(|it| it.cluster_name.is_none());
        return Guess {
            is_of_values: has_no_values && is_chart,
            lacks_values: has_no_values && is_chart,
            ..Guess::default()
        };
    }
    let index = &project.index;
    let folder = project.files.absolute(&entry.settings.paths[0]);
    let in_repository = folder.strip_prefix(&index.root).unwrap_or(Path::new(""));
    let is_given_values_elsewhere = entry.settings.values.is_empty()
        && (!project.owners.all().is_empty() || !environments(&folder, index).is_empty());
    // A kustomization at the top has all of the repository within its folder.
    let mut above = folder
        .ancestors()
        .skip(1)
        .take_while(|above| above.starts_with(&index.root) && *above != index.root);
    Guess {
        is_of_applier: entry.settings.applier.is_none() && entry.found_as.is_none(),
        is_of_values: is_chart && (has_guessed_values || entry.settings.values.is_empty()),
        lacks_values: is_chart && (has_guessed_values || is_given_values_elsewhere),
        is_fragment: !is_chart && above.any(|above| index.has_kustomization(above)),
        is_unused_base: entry.cluster.is_none()
            && in_repository
                .ancestors()
                .any(|above| LIBRARIES.contains(&file_name(above))),
    }
}
