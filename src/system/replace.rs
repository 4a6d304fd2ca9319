//! Writes a file that users keep, such as the baseline.

use std::io::{self, Write};
use std::path::Path;

use crate::base::paths::absolute;

/// Creates or replaces the file in one step, so that a failure leaves an old one whole. A link is
/// written through.
pub fn replace_file(path: &Path, text: &str) -> io::Result<()> {
    let target = path.canonicalize().unwrap_or_else(|_| absolute(path));
    let mut file = tempfile::Builder::new()
        .prefix(".kubeorder-")
        // Unlike a temporary file, it is for others to read.
        .make_in(absolute(&target.join("..")), |path| {
            std::fs::File::create_new(path)
        })?;
    if let Ok(old) = target.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}
