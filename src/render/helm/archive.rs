//! Looks into the charts that are packed in a `charts/` folder.

use std::io::Read;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;

use crate::base::limits;
use crate::base::source::file_name;

/// How far packed charts are followed into each other.
const MAX_PACKING: usize = 4;

/// Calls `inspect` with the file, or with each file that it has packed, and with whether it is
/// packed. An archive stands for its chart's folder in their paths. A damaged one is for Helm to
/// report.
pub fn each_file(path: &Path, contents: &[u8], inspect: &mut impl FnMut(&Path, &[u8], bool)) {
    unpack(path, contents, 0, inspect);
}

fn unpack(
    path: &Path,
    contents: &[u8],
    packing: usize,
    inspect: &mut impl FnMut(&Path, &[u8], bool),
) {
    if !file_name(path).ends_with(".tgz") || packing == MAX_PACKING {
        return inspect(path, contents, packing > 0);
    }
    let mut archive = tar::Archive::new(GzDecoder::new(contents).take(2 * limits::FILE_BYTES));
    for mut entry in archive
        .entries()
        .into_iter()
        .flatten()
        .map_while(Result::ok)
    {
        let mut bytes = Vec::new();
        if entry.read_to_end(&mut bytes).is_ok()
            && let Ok(packed) = entry.path()
        {
            let within: PathBuf = packed.iter().skip(1).collect();
            unpack(&path.join(within), &bytes, packing + 1, inspect);
        }
    }
}
