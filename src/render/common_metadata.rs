//! A Flux Kustomization's `commonMetadata`, added to the text of its output.

use crate::base::source::indent;
use crate::yaml::Node;
use std::fmt::Write;

/// Sets `entries` among the labels or the annotations of a document that kustomize printed.
pub(super) fn with_metadata(text: String, section: &str, entries: &Node) -> String {
    const METADATA: &str = "\nmetadata:\n";
    if entries.entries().is_empty() {
        return text;
    }
    let Some(start) = text.find(METADATA) else {
        return text;
    };
    let (above, rest) = text.split_at(start + METADATA.len());
    let mut metadata = String::new();
    let mut kept = String::new();
    let mut is_in_section = false;
    let mut is_replaced = false;
    let mut length = 0;
    for line in rest
        .split_inclusive('\n')
        .take_while(|line| line.starts_with([' ', '\n']))
    {
        length += line.len();
        let key = line
            .trim()
            .split(':')
            .next()
            .unwrap_or_default()
            .trim_matches('"');
        match indent(line) {
            2 => {
                is_in_section = key == section;
                is_replaced = true;
            }
            4 => is_replaced = entries.entry(key).is_some(),
            _ => {}
        }
        if !is_in_section {
            metadata.push_str(line);
        } else if !is_replaced {
            kept.push_str(line);
        }
    }
    for entry in entries.entries() {
        let key = serde_json::Value::from(entry.key.as_str());
        let _ = writeln!(kept, "    {key}: {}", entry.value.to_json());
    }
    format!("{above}{metadata}  {section}:\n{kept}{}", &rest[length..])
}
