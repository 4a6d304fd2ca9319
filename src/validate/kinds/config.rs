//! ConfigMaps and Secrets. No message here may quote a value.
//!
//! Follows Kubernetes' `pkg/apis/core/validation/validation.go`.

use super::field::FieldCursor;
use crate::kube::formats::{DATA_KEY, decode_base64};

const MAX_BYTES: usize = 1024 * 1024;

/// Follows `ValidateConfigMap`.
pub fn config_map(root: FieldCursor) {
    let plain = root.at("data");
    let encoded = root.at("binaryData");
    contents(plain, encoded);
    for (key, value) in encoded.entries().filter(|(key, _)| plain.has_key(key)) {
        value
            .fail_key("is a key of data too")
            .related(plain.key(key), "the other one");
    }
}

/// Checks the keys, and the size of the values together.
fn contents<'a>(plain: FieldCursor<'a>, encoded: FieldCursor<'a>) {
    let mut size = 0;
    for (key, value) in plain.entries() {
        size += value.key_matches(key, &DATA_KEY).text().map_or(0, str::len);
    }
    let plain_size = size;
    for (key, value) in encoded.entries() {
        let text = value.key_matches(key, &DATA_KEY).text().unwrap_or_default();
        if plain.has_key(key) {
            continue;
        }
        size += text
            .bytes()
            .filter(|byte| !matches!(byte, b'=' | b'\r' | b'\n'))
            .count()
            * 3
            / 4;
    }
    let larger = if plain_size * 2 > size {
        plain
    } else {
        encoded
    };
    larger.fail_if(
        size > MAX_BYTES,
        format_args!("brings the object to {size} bytes, and the limit is {MAX_BYTES}"),
    );
}

/// Follows `ValidateSecret`.
pub fn secret(root: FieldCursor) {
    let plain = root.at("stringData");
    let encoded = root.at("data");
    if let Some(values) = [plain, encoded]
        .into_iter()
        .find(|values| has_value_cut_at_comma(*values))
    {
        values
            .fail("has a key that is not valid")
            .help("quote any value that holds a comma");
    } else {
        contents(plain, encoded);
    }

    if !plain.is_map() || !encoded.is_map() {
        return;
    }
    let Some(kind) = root.at("type").non_empty_text() else {
        return;
    };
    let data = SecretData {
        plain,
        encoded,
        kind,
    };
    match kind {
        "kubernetes.io/tls" => {
            data.require("tls.crt");
            data.require("tls.key");
        }
        "kubernetes.io/ssh-auth" => {
            let key = data.value("ssh-privatekey");
            key.fail_if(
                key.is_empty(),
                format_args!("is required when type is {kind}"),
            );
        }
        "kubernetes.io/basic-auth" => {
            data.holder("username").fail_if(
                !data.has("username") && !data.has("password"),
                format_args!("needs a username or a password when type is {kind}"),
            );
        }
        "kubernetes.io/dockercfg" => data.require_docker_config(".dockercfg"),
        "kubernetes.io/dockerconfigjson" => data.require_docker_config(".dockerconfigjson"),
        "kubernetes.io/service-account-token" => {
            let account = root
                .at("metadata")
                .at("annotations")
                .key("kubernetes.io/service-account.name");
            account.fail_if(
                account.is_empty(),
                format_args!("is required when type is {kind}"),
            );
        }
        _ => {}
    }
}

/// In `{password: a,b!}`, YAML reads `b!` as a key. It is really part of the secret, so no message
/// may quote it.
fn has_value_cut_at_comma(values: FieldCursor) -> bool {
    values
        .entries()
        .any(|(key, value)| !value.is_set() && !DATA_KEY.accepts(key))
}

/// The values of a Secret, for checking the keys that its type requires.
#[derive(Clone, Copy)]
struct SecretData<'a> {
    /// `stringData`.
    plain: FieldCursor<'a>,
    /// `data`.
    encoded: FieldCursor<'a>,
    /// The Secret's `type`.
    kind: &'a str,
}

impl<'a> SecretData<'a> {
    fn has(self, key: &str) -> bool {
        self.plain.has_key(key) || self.encoded.has_key(key)
    }

    /// `stringData` overrides `data`. A missing key is reported under `stringData` if that is the
    /// only one written.
    fn holder(self, key: &str) -> FieldCursor<'a> {
        let is_only_plain = self.encoded.is_absent() && self.plain.is_set();
        if self.plain.has_key(key) || is_only_plain {
            self.plain
        } else {
            self.encoded
        }
    }

    fn value(self, key: &'a str) -> FieldCursor<'a> {
        self.holder(key).key(key)
    }

    fn require(self, key: &'a str) {
        self.value(key).fail_if(
            !self.has(key),
            format_args!("is required when type is {}", self.kind),
        );
    }

    fn require_docker_config(self, key: &'a str) {
        self.require(key);
        let value = self.value(key);
        let Some(text) = value.text() else { return };
        if !self.has(key) || text.starts_with("ENC[") {
            return;
        }
        let bytes = if self.plain.has_key(key) {
            Some(text.into())
        } else {
            decode_base64(&text.replace(['\r', '\n'], ""))
        };
        value.fail_if(
            bytes.is_some_and(|bytes| !is_json_object(&bytes)),
            "must hold a JSON object",
        );
    }
}

/// The server accepts `null` as an empty object.
fn is_json_object(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok()
        && text.trim_start().starts_with(['{', 'n'])
}
