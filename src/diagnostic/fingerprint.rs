//! The identity of a finding, which survives moved lines and reworded messages.

use std::path::{Component, Path};

use sha2::{Digest, Sha256};

use super::{Diagnostic, Role, Rule};
use crate::base::source::{Location, Span};
use crate::base::wording::hex;

/// What identifies a finding within its file. Findings that differ only in their position have the
/// same fingerprint.
///
/// `Gate::fingerprint` makes those that are stored or printed, since it knows which text may be
/// secret.
#[derive(Clone, Debug)]
pub struct Fingerprint {
    rule: Rule,
    /// The kind, the namespace, the name, the field and the subject. They are not masked, and are
    /// only hashed.
    parts: [String; 5],
}

impl Fingerprint {
    /// `subject` is the text at fault, which tells apart two findings of one rule, object and
    /// field.
    pub fn new(found: &Diagnostic, subject: &str) -> Self {
        let (kind, namespace, name) = match &found.object {
            Some(object) => (
                &*object.kind,
                object.namespace.as_deref().unwrap_or_default(),
                &*object.name,
            ),
            None => ("", "", ""),
        };
        // A short value could be guessed from the hash. The group is not compared: a look-alike may
        // hold secrets too.
        let subject = if kind == "Secret" {
            ""
        } else {
            subject.lines().next().unwrap_or_default()
        };
        let subject = subject.trim().trim_matches(['"', '\'']);
        let field = without_indices(found.field.as_deref().unwrap_or_default());
        let parts = [
            kind.to_owned(),
            namespace.to_owned(),
            name.to_owned(),
            field,
            subject.to_owned(),
        ];
        Self {
            rule: found.rule,
            parts,
        }
    }

    /// 32 hex digits, for the finding in a file that is called `path`.
    pub fn in_file(&self, path: &Path) -> String {
        let named = path.components().filter(|part| *part != Component::CurDir);
        let file = named
            .map(|part| part.as_os_str().to_string_lossy())
            .collect::<Vec<_>>()
            .join("/");
        let mut hash = Sha256::new();
        for part in [self.rule.name(), &file]
            .into_iter()
            .chain(self.parts.iter().map(String::as_str))
        {
            hash.update((part.len() as u64).to_le_bytes());
            hash.update(part);
        }
        hex(&hash.finalize()[..16])
    }
}

impl Diagnostic {
    /// The place of the text at fault, up to the end of its first line. It is empty for a file as a
    /// whole.
    pub fn subject(&self) -> Location {
        let origin = self
            .related
            .iter()
            .find(|related| matches!(related.role, Role::Origin));
        let place = origin.map_or(&self.location, |origin| &origin.location);
        let source = &place.source;
        // A syntax error points at one character, which would not tell it from another.
        let span = if self.rule == Rule::YamlSyntax && !place.is_whole_file() {
            source.line_span(source.line_index(place.span.start))
        } else {
            place.span
        };
        let first_line = source.slice(span).lines().next().unwrap_or_default();
        source.at(Span {
            end: span.start + first_line.len() as u32,
            ..span
        })
    }
}

/// List indices are left out, since adding an item shifts those after it.
fn without_indices(field: &str) -> String {
    let parts = field.split('[').map(|part| match part.split_once(']') {
        Some((index, rest)) if index.bytes().all(|byte| byte.is_ascii_digit()) => rest,
        _ => part,
    });
    parts.collect::<Vec<_>>().join("[")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::source::Source;
    use crate::diagnostic::Related;
    use crate::kube::manifest::{File, object};

    fn hash(found: &Diagnostic) -> String {
        Fingerprint::new(found, found.subject().text()).in_file(found.location.path())
    }

    fn finding(kind: &str, before: &str, value: &str, field: &str) -> Diagnostic {
        let object = object(&format!(
            "{before}apiVersion: v1\nkind: {kind}\nmetadata: {{name: a}}\nx: {value}\n"
        ));
        object
            .error(Rule::Schema, object.root["x"].span, before)
            .field(field)
    }

    fn of(kind: &str, before: &str, value: &str, field: &str) -> String {
        hash(&finding(kind, before, value, field))
    }

    fn problem_in(text: &str) -> Diagnostic {
        File::read(Source::new("a.yaml", text)).problems.remove(0)
    }

    #[test]
    fn moving_and_quoting_change_nothing() {
        assert_eq!(
            of("Pod", "", "b", "x[0].y"),
            of("Pod", "# new\n\n", "'b'", "x[12].y")
        );
    }

    #[test]
    fn another_value_field_or_object_is_another_finding() {
        for other in [
            of("Pod", "", "c", "x"),
            of("Pod", "", "b", "x[key]"),
            of("Service", "", "b", "x"),
        ] {
            assert_ne!(of("Pod", "", "b", "x"), other);
        }
    }

    #[test]
    fn a_secret_value_takes_no_part() {
        assert_eq!(of("Secret", "", "one", "x"), of("Secret", "", "two", "x"));
    }

    #[test]
    fn a_finding_without_an_object_is_known_by_its_text_and_not_by_its_message() {
        for (text, other) in [("a: b: c\n", "d: e: f\n"), ("a: 1\na: 2\n", "b: 1\nb: 2\n")] {
            let reworded = Diagnostic {
                message: "other words".to_owned(),
                ..problem_in(&format!("# new\n{text}"))
            };
            assert_eq!(hash(&problem_in(text)), hash(&reworded));
            assert_ne!(hash(&problem_in(text)), hash(&problem_in(other)));
        }
    }

    #[test]
    fn a_finding_that_was_moved_is_known_by_the_text_at_its_origin() {
        let mut found = finding("Pod", "", "b", "x");
        let owner = found.location.source.whole();
        let origin = std::mem::replace(&mut found.location, owner);
        found.related.push(Related {
            role: Role::Origin,
            ..Related::new(origin, "in the chart")
        });
        assert_eq!(hash(&found), of("Pod", "", "b", "x"));
    }

    /// Users' baselines hold these hashes.
    #[test]
    fn the_hash_is_fixed() {
        assert_eq!(of("Pod", "", "b", "x"), "f9756d1cbb5949522a376268458248d9");
    }
}
