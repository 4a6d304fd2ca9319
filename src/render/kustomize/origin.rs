//! The annotation in which kustomize tells where an object comes from.

use crate::yaml;

const ORIGIN: &str = "    config.kubernetes.io/origin: |\n";

/// A document of the output without the annotation that was asked for, and the local file that it
/// names.
pub fn without_origin(text: &str) -> (String, Option<String>) {
    let metadata = text.find("\nmetadata:\n").unwrap_or(0);
    let Some(at) = text[metadata..]
        .find(&format!("\n{ORIGIN}"))
        .map(|at| metadata + at + 1)
    else {
        return (text.to_owned(), None);
    };
    let above = &text[..at];
    let rest = &text[at + ORIGIN.len()..];
    let length = rest
        .split_inclusive('\n')
        .take_while(|line| line.starts_with("      "))
        .map(str::len)
        .sum();
    let (origin, below) = rest.split_at(length);
    let has_other_annotation = below.starts_with("    ");
    let above = if has_other_annotation {
        above
    } else {
        above.strip_suffix("  annotations:\n").unwrap_or(above)
    };
    let origin = yaml::roots(origin)
        .next()
        .filter(|root| root.get("repo").is_none());
    let path = origin.and_then(|root| {
        Some(
            root.get("path")
                .or(root.get("configuredIn"))?
                .text()
                .to_owned(),
        )
    });
    (format!("{above}{below}"), path)
}
