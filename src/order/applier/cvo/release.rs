//! A whole release, as opposed to one operator's part of it.
//!
//! A release image has the CVO's own manifests in `/manifests` and all others in
//! `/release-manifests`. `oc adm release extract` and `oc adm release new --to-dir` write the
//! second alone, with a `release-metadata` in it.

use crate::set::{Input, any_input};

pub const RELEASE_MANIFESTS: &str = "release-manifests";

pub fn is_whole(inputs: &[Input]) -> bool {
    any_input(inputs, |input| input.depth <= 2 && marks_release(input))
}

/// True for a file that only a whole release has in that place.
fn marks_release(input: &Input) -> bool {
    match input.name() {
        "release-metadata" => input.depth == 1 || input.folder_name() == RELEASE_MANIFESTS,
        _ => input.folder_name() == RELEASE_MANIFESTS && input.is_image_references(),
    }
}

/// Whether the file is in one of the two folders, below a PATH that is the root of the image.
pub fn is_below_root(input: &Input) -> bool {
    input.depth == 2 && matches!(input.folder_name(), "manifests" | RELEASE_MANIFESTS)
}
