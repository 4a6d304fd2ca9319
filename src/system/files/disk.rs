//! Reads bytes, up to the limit on the size of a file.

use super::EntryKind;
use crate::base::limits;
use std::fs;
use std::io::{self, Read};
use std::path::Path;

/// The contents of a regular file within the limit. Nothing keeps them.
pub(super) fn read_bytes(path: &Path, kind: EntryKind) -> io::Result<Vec<u8>> {
    if kind != EntryKind::File && !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut file = fs::File::open(path)?;
    match file.metadata()?.len() {
        // Files under /proc have text, and report no size.
        0 => read_to_limit(file),
        size if size > limits::FILE_BYTES => Err(too_large()),
        size => {
            // Knowing the size spares a last read to find the end.
            let mut bytes = vec![0; size as usize];
            file.read_exact(&mut bytes)?;
            Ok(bytes)
        }
    }
}

pub(super) fn read_to_limit(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader
        .take(limits::FILE_BYTES + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limits::FILE_BYTES {
        Err(too_large())
    } else {
        Ok(bytes)
    }
}

pub(super) fn too_large() -> io::Error {
    io::Error::other(format!("it is {}", limits::too_large()))
}
