//! The Go templates that the CVO renders in its own manifests, and in no other operator's.
//!
//! Follows `pkg/payload/render.go` in openshift/cluster-version-operator.

use crate::base::source::Source;
use crate::set::naming::PayloadName;

pub fn is_the_cvos_own(file_name: &str) -> bool {
    PayloadName::parse(file_name).is_some_and(|name| name.component == "cluster-version-operator")
}

/// The text with each action replaced by filler of the same length, so that spans hold.
pub fn render(source: &Source) -> Option<String> {
    if !is_the_cvos_own(source.file_name()) || !source.text.contains("{{") {
        return None;
    }
    let mut rendered = String::new();
    let mut rest = source.text.as_str();
    while let Some((before, action)) = rest.find("{{").map(|at| rest.split_at(at)) {
        let Some(length) = action_length(action) else {
            break;
        };
        let keyword = action[2..length - 2]
            .trim_start_matches('-')
            .split_whitespace()
            .next()
            .unwrap_or_default();
        let prints_nothing = matches!(keyword, "if" | "else" | "end" | "range" | "with" | "/*");
        let filler = if prints_nothing { ' ' } else { 'x' };
        rendered.push_str(before);
        rendered.extend(
            action[..length]
                .bytes()
                .map(|byte| if byte == b'\n' { '\n' } else { filler }),
        );
        rest = &action[length..];
    }
    Some(rendered + rest)
}

/// The length of a template action up to and with its closing braces, which do not count inside a
/// string.
fn action_length(action: &str) -> Option<usize> {
    let mut quote = None;
    let mut escaped = false;
    for (at, byte) in action.bytes().enumerate().skip(2) {
        match (quote, byte) {
            _ if escaped => escaped = false,
            (Some(b'"'), b'\\') => escaped = true,
            (Some(open), _) if open == byte => quote = None,
            (None, b'"' | b'`') => quote = Some(byte),
            (None, b'}') if action[at..].starts_with("}}") => return Some(at + 2),
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_cvos_own_files_are_rendered() {
        let text = "a: {{.Image}}\n{{ end }}\nb: {{ \"{{ \\\"é\\\" }}\" }}!";
        let rendered = render(&Source::new(
            "0000_00_cluster-version-operator_01.yaml",
            text,
        ))
        .unwrap();
        assert_eq!(
            rendered,
            "a: xxxxxxxxxx\n         \nb: xxxxxxxxxxxxxxxxxxxx!"
        );
        assert_eq!(render(&Source::new("0000_00_shop_01.yaml", text)), None);
    }
}
