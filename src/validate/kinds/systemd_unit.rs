//! The syntax of a systemd unit, as Ignition reads it. That is stricter than systemd itself.
//!
//! Follows the lexer in coreos/go-systemd's `unit/deserialize.go`.

#[derive(Debug, PartialEq, Eq)]
pub struct UnitFault {
    /// From 1. The line is never quoted, since a unit may hold credentials.
    pub line: usize,
    pub problem: &'static str,
}

pub fn first_fault(unit: &str) -> Option<UnitFault> {
    let mut rest = unit;
    let mut is_in_section = false;
    loop {
        rest = rest.trim_start();
        let next = if rest.is_empty() {
            return None;
        } else if rest.starts_with(['#', ';']) {
            Ok(after_continued_line(rest))
        } else if rest.starts_with('[') {
            is_in_section = true;
            after_section_name(rest)
        } else if is_in_section {
            after_option(rest)
        } else {
            // Any text may stand before the first section.
            Ok(&rest[rest.find(['[', '#', ';']).unwrap_or(rest.len())..])
        };
        match next {
            Ok(next) => rest = next,
            Err(problem) => {
                let line = unit[..unit.len() - rest.len()].matches('\n').count() + 1;
                return Some(UnitFault { line, problem });
            }
        }
    }
}

fn after_section_name(text: &str) -> Result<&str, &'static str> {
    let (_, after) = text
        .split_once(']')
        .ok_or("starts a section, and no `]` ends its name")?;
    let (tail, rest) = split_line(after);
    if tail.trim().is_empty() {
        Ok(rest)
    } else {
        Err("has more text after the name of a section")
    }
}

fn after_option(text: &str) -> Result<&str, &'static str> {
    if split_line(text).0.contains('=') {
        Ok(after_continued_line(text))
    } else {
        Err("has no `=`, and the line before it does not end in `\\`")
    }
}

fn after_continued_line(mut text: &str) -> &str {
    loop {
        let (line, rest) = split_line(text);
        if !line.trim_end().ends_with('\\') {
            return rest;
        }
        text = rest;
    }
}

fn split_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_of_the_first_fault_is_found() {
        for (unit, line) in [
            ("[Unit]\nA=b\n\n# [c\n[Service]\nD=e \\\n  f\n", None),
            ("any text\n[Unit]\nA=[b", None),
            ("", None),
            ("[Unit\nA=b\n", Some(1)),
            ("[Unit]\nA=b\n[Service] # why\n", Some(3)),
            ("[Service]\nExecStart=/bin/a\n  --flag\n", Some(3)),
        ] {
            assert_eq!(first_fault(unit).map(|it| it.line), line, "{unit}");
        }
    }
}
