//! Reads one file, within the size limit.

use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::load::Error;
use crate::base::limits;
use crate::base::source::Source;
use crate::kube::manifest::File;
use crate::order::applier::render_cvo_template;
use crate::set::Applier;

static FILES_READ: AtomicUsize = AtomicUsize::new(0);

/// By the whole process so far.
pub fn files_read() -> usize {
    FILES_READ.load(Ordering::Relaxed)
}

pub fn bytes(path: &Path) -> io::Result<Vec<u8>> {
    FILES_READ.fetch_add(1, Ordering::Relaxed);
    let mut file = std::fs::File::open(path)?;
    let size = file.metadata()?.len();
    // A pipe reports no size. For anything else, the size spares a last read to find the end.
    if !(1..=limits::FILE_BYTES).contains(&size) {
        return limited(file, size);
    }
    let mut bytes = vec![0; size as usize];
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// The text of a regular file. A pipe is refused, since it may never end.
pub fn source(path: &Path) -> Result<Source, Error> {
    let read =
        std::fs::metadata(path).and_then(|metadata| if metadata.is_file() { bytes(path) } else { Err(not_regular()) });
    Ok(Source::decode(path, read.map_err(|error| unreadable(path, &error))?))
}

/// Reads to the end. `size` is what the reader is thought to hold.
pub fn limited(reader: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("it is {}", limits::too_large()));
    if size > limits::FILE_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    reader.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limits::FILE_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// Parses a file as `applier` would see it. Without one, the file's name tells.
pub fn parse(source: Source, applier: Option<Applier>) -> File {
    let rendered =
        applier.is_none_or(|applier| applier == Applier::Cvo).then(|| render_cvo_template(&source)).flatten();
    File::read_rendered(source, rendered.as_deref())
}

pub fn not_regular() -> io::Error {
    io::Error::other("it is not a regular file")
}

pub fn unreadable(path: &Path, error: &io::Error) -> Error {
    Error::Unreadable { path: path.to_owned(), reason: reason(error) }
}

/// The system's words, without its error number.
pub fn reason(error: &io::Error) -> String {
    let text = error.to_string();
    let text = text.split(" (os error").next().unwrap_or_default();
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    first.to_lowercase() + rest
}
