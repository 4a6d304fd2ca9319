//! Values that a program was given and that must not be printed, wherever it puts them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::diagnostic::Diagnostic;
use crate::kube::manifest::{File, is_secret_kind};
use crate::yaml::{Node, Value};

/// A shorter value turns up in other text by chance, and masking it there would give it away.
const SHORTEST: usize = 4;

const SECRET_KEY_ENDINGS: [&str; 12] = [
    "password",
    "passwd",
    "passphrase",
    "token",
    "secret",
    "secrets",
    "credentials",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "stringdata",
];

#[derive(Debug, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn add(&mut self, value: &str) {
        if value.len() >= SHORTEST {
            let lines = value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST);
            self.0.extend(lines.map(str::to_owned).chain([STANDARD.encode(value)]));
        }
    }

    /// Adds every scalar below `node`.
    pub fn add_all(&mut self, node: &Node) {
        node.walk(&mut |node| match &node.value {
            Value::String(text) => self.add(text),
            Value::Int(number) => self.add(&number.to_string()),
            _ => {}
        });
    }

    /// Adds the data of the file's Secrets. Of one that does not parse, whatever may be a value.
    pub fn add_manifests(&mut self, file: &File) {
        for secret in file.objects.iter().filter(|object| is_secret_kind(&object.kind)) {
            ["data", "stringData"].iter().for_each(|key| self.add_all(&secret.root[*key]));
        }
        let texts = file.broken_texts().filter(|text| text.contains("Secret"));
        for (_, value) in texts.flat_map(str::lines).filter_map(|line| line.split_once(": ")) {
            if value.trim() != "Secret" {
                self.add(value.trim().trim_matches(['"', '\'', '*', '&', '!', '{', '}']));
            }
        }
    }

    /// Adds those of a chart's values whose names say that they are secret.
    pub fn add_values(&mut self, values: &Node) {
        values.walk(&mut |node| {
            let by_key = node.entries().iter().map(|entry| (entry.key.as_str(), &entry.value));
            for (name, value) in by_key.chain([(node["name"].text(), &node["value"])]) {
                let name = name.to_lowercase().replace(['_', '-'], "");
                let is_secret = SECRET_KEY_ENDINGS.iter().any(|ending| name.ends_with(ending));
                if is_secret && !name.starts_with("existing") && name != "imagepullsecrets" {
                    self.add_all(value);
                }
            }
        });
    }

    /// Gives up the values that are part of `public`, such as a password that is the name of its database.
    pub fn except_in(&mut self, public: &str) {
        self.0.retain(|secret| !public.contains(secret));
    }

    /// The text with each byte of a secret replaced, so that spans hold.
    pub fn scrub(&self, text: &str) -> String {
        let mut bytes = text.as_bytes().to_vec();
        for (at, secret) in self.0.iter().flat_map(|secret| text.match_indices(secret.as_str())) {
            bytes[at..at + secret.len()].fill(b'*');
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn scrub_words(&self, diagnostic: &mut Diagnostic) {
        let words = [&mut diagnostic.message].into_iter().chain(&mut diagnostic.label).chain(&mut diagnostic.help);
        for text in words.chain(diagnostic.related.iter_mut().map(|related| &mut related.message)) {
            *text = self.scrub(text);
        }
    }
}
