//! The identity of a finding, which survives moved lines and new releases.

use std::path::{Component, MAIN_SEPARATOR, Path};

use sha2::{Digest, Sha256};

use super::Diagnostic;
use crate::base::wording::hex;

/// The kind, the namespace, the name, the field and the subject. They may hold a Secret's value, and are only hashed.
#[derive(Clone, Debug)]
pub struct Parts([String; 5]);

impl Diagnostic {
    /// 32 hex digits, computed as if the file were called `path`. Findings that differ only in their position within
    /// one object have the same fingerprint.
    pub fn fingerprint_in(&self, path: &Path) -> String {
        let named = path.components().filter(|part| *part != Component::CurDir);
        let file = named.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/");
        let Parts(parts) = self.parts();
        let mut hash = Sha256::new();
        for part in [self.rule.name(), &file].into_iter().chain(parts.iter().map(String::as_str)) {
            hash.update((part.len() as u64).to_le_bytes());
            hash.update(part);
        }
        hex(&hash.finalize()[..16])
    }

    /// Keeps the fingerprint as it is now, whatever is masked or reworded later.
    pub fn pin_fingerprint(&mut self) {
        self.pinned = Some(Box::new(self.parts()));
    }

    fn parts(&self) -> Parts {
        if let Some(pinned) = &self.pinned {
            return Parts::clone(pinned);
        }
        let (kind, namespace, name) = self.object.as_ref().map_or(("", "", ""), |object| {
            (object.kind.as_str(), object.namespace.as_deref().unwrap_or_default(), object.name.as_str())
        });
        let field = without_indices(self.field.as_deref().unwrap_or_default());
        Parts([kind.to_owned(), namespace.to_owned(), name.to_owned(), field, self.subject()])
    }

    /// What tells two findings of one rule and one object apart.
    fn subject(&self) -> String {
        match &self.object {
            // A Secret's value is left out, since a short one could be guessed from the hash. The group is
            // not compared: a look-alike may hold secrets too, and stored fingerprints depend on this test.
            Some(object) if object.kind == "Secret" => String::new(),
            Some(_) => self.location.text().lines().next().unwrap_or_default().trim().trim_matches(['"', '\'']).into(),
            // Text that could not be read as an object may be a Secret too, so the message is used instead. Its digits
            // are line numbers and counts, which change.
            None => self.message_without_folders().replace(|character: char| character.is_ascii_digit(), ""),
        }
    }

    /// Folders are left out, since how a path is spelt depends on where the run began.
    fn message_without_folders(&self) -> String {
        let folders = self.location.path().ancestors().skip(1).filter(|folder| folder.parent().is_some());
        let prefixes = folders.map(|folder| format!("{}{MAIN_SEPARATOR}", folder.display()));
        prefixes.fold(self.message.clone(), |message, prefix| message.replace(&prefix, ""))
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
    use crate::diagnostic::Rule;
    use crate::kube::manifest::object;

    fn of(kind: &str, before: &str, value: &str, field: &str) -> String {
        let object = object(&format!("{before}apiVersion: v1\nkind: {kind}\nmetadata: {{name: a}}\nx: {value}\n"));
        object.error(Rule::Schema, object.root["x"].span, before).field(field).fingerprint_in(&object.source.path)
    }

    #[test]
    fn moving_and_quoting_change_nothing() {
        assert_eq!(of("Pod", "", "b", "x[0].y"), of("Pod", "# new\n\n", "'b'", "x[12].y"));
    }

    #[test]
    fn another_value_field_or_object_is_another_finding() {
        for other in [of("Pod", "", "c", "x"), of("Pod", "", "b", "x[key]"), of("Service", "", "b", "x")] {
            assert_ne!(of("Pod", "", "b", "x"), other);
        }
    }

    #[test]
    fn a_secret_value_takes_no_part() {
        assert_eq!(of("Secret", "", "one", "x"), of("Secret", "", "two", "x"));
    }

    /// Users' baselines hold these.
    #[test]
    fn the_hash_is_fixed() {
        assert_eq!(of("Pod", "", "b", "x"), "f9756d1cbb5949522a376268458248d9");
    }
}
