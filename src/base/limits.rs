//! Bounds on input, each far above anything that a cluster would accept.

pub const FILE_BYTES: u64 = 64 << 20;
pub const NESTING: usize = 200;
/// The documents of one file.
pub const DOCUMENTS: usize = 200_000;
/// The nodes of one file. A tree takes some 64 bytes a node, so this bounds memory.
pub const NODES: usize = 6_000_000;
/// The nodes and the bytes of text that aliases may add to one file.
pub const ALIASED_NODES: usize = 1_000_000;
pub const ALIASED_BYTES: usize = 64 << 20;
/// The most schema errors that are reported for one value. Finding the place of each takes a
/// search.
pub const SCHEMA_ERRORS: usize = 200;

/// Completes the message "it is ..." for a file over [`FILE_BYTES`].
pub fn too_large() -> String {
    format!("larger than the limit of {} MiB", FILE_BYTES >> 20)
}

/// After this long, a comparison of two texts settles for a longer diff.
pub const DIFF_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(2);
