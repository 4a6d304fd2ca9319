//! Cuts the output of `helm template` up by template.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::base::pattern::pattern;
use crate::base::source::Source;
use crate::kube::manifest::File;
use crate::set::Input;
use crate::set::source_map::SOURCE_COMMENT;

/// Whether the text is what `helm template` prints.
pub fn is_output(piped: &Input) -> bool {
    let start = piped.file.source.text.trim_start().strip_prefix("---");
    start.is_some_and(|start| start.trim_start().starts_with(SOURCE_COMMENT))
}

/// Output that was piped in, as one input for each template. Any other text stays whole.
pub fn split(piped: Input) -> Vec<Input> {
    if !is_output(&piped) {
        return vec![piped];
    }
    let inputs = by_template(&piped.file.source.text)
        .into_iter()
        .map(|(name, text)| Input {
            file: Arc::new(File::read(Source::rendered(name, text, None))),
            argument: piped.argument,
            depth: Path::new(name).iter().count().saturating_sub(1),
        });
    inputs.collect()
}

/// The documents of each template, in the order of each template's first.
pub(super) fn by_template(output: &str) -> Vec<(&str, String)> {
    static HEADER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^---\r?\n# Source: ([^\r\n]+)\r?\n"));
    let mut templates: Vec<(&str, String)> = Vec::new();
    let names = HEADER
        .captures_iter(output)
        .map(|header| header.extract::<1>().1[0]);
    for (name, text) in names.zip(HEADER.split(output).skip(1)) {
        match templates.iter_mut().find(|(known, _)| *known == name) {
            Some((_, known)) => known.extend(["---\n", text]),
            None => templates.push((name, text.to_owned())),
        }
    }
    templates
}
