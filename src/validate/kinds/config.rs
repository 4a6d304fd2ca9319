//! ConfigMaps and Secrets. No message here may quote a value.
//!
//! Follows Kubernetes' `pkg/apis/core/validation/validation.go`.

use super::field::Field;
use crate::kube::formats::{DATA_KEY, decode_base64};

const MAX_BYTES: usize = 1024 * 1024;

/// Follows `ValidateConfigMap`.
pub fn config_map(root: Field) {
    let (plain, encoded) = (root.at("data"), root.at("binaryData"));
    contents(plain, encoded);
    for (key, value) in encoded.entries().filter(|(key, _)| plain.has_key(key)) {
        value.fail_key("is a key of data too").related(plain.key(key), "the other one");
    }
}

/// Checks the keys, and the size of the values together.
fn contents<'a>(plain: Field<'a>, encoded: Field<'a>) {
    let mut size = 0;
    for (key, value) in plain.entries() {
        size += value.key_matches(key, &DATA_KEY).text().map_or(0, str::len);
    }
    let plain_size = size;
    for (key, value) in encoded.entries() {
        let text = value.key_matches(key, &DATA_KEY).text().filter(|_| !plain.has_key(key)).unwrap_or_default();
        size += text.bytes().filter(|byte| !matches!(byte, b'=' | b'\r' | b'\n')).count() * 3 / 4;
    }
    let larger = if plain_size * 2 > size { plain } else { encoded };
    larger.fail_if(size > MAX_BYTES, format_args!("brings the object to {size} bytes, and the limit is {MAX_BYTES}"));
}

/// Follows `ValidateSecret`.
pub fn secret(root: Field) {
    let (plain, encoded) = (root.at("stringData"), root.at("data"));
    // In `{password: a,b!}`, YAML reads `b!` as a key. It is really part of the secret, so no message may quote it.
    let is_cut = |values: &Field| values.entries().any(|(key, value)| !value.is_set() && !DATA_KEY.accepts(key));
    match [plain, encoded].into_iter().find(is_cut) {
        Some(values) => _ = values.fail("has a key that is not valid").help("quote any value that holds a comma"),
        None => contents(plain, encoded),
    }
    let Some(kind) = root.at("type").non_empty_text().filter(|_| plain.is_map() && encoded.is_map()) else { return };
    let has = |key| plain.has_key(key) || encoded.has_key(key);
    // `stringData` overrides `data`. A missing key is reported under `stringData` if that is the only one written.
    let holder = |key| if plain.has_key(key) || encoded.is_absent() && plain.is_set() { plain } else { encoded };
    let require = |key, is_met: bool| {
        holder(key).key(key).fail_if(!is_met, format_args!("is required when type is {kind}"));
    };
    let docker_config = |key| {
        require(key, has(key));
        let value = holder(key).key(key);
        let Some(text) = value.text().filter(|text| has(key) && !text.starts_with("ENC[")) else { return };
        let bytes = if plain.has_key(key) { Some(text.into()) } else { decode_base64(&text.replace(['\r', '\n'], "")) };
        value.fail_if(bytes.is_some_and(|bytes| !is_json_object(&bytes)), "must hold a JSON object");
    };
    match kind {
        "kubernetes.io/tls" => ["tls.crt", "tls.key"].into_iter().for_each(|key| require(key, has(key))),
        "kubernetes.io/ssh-auth" => {
            require("ssh-privatekey", !holder("ssh-privatekey").key("ssh-privatekey").is_empty())
        }
        "kubernetes.io/basic-auth" => {
            holder("username").fail_if(
                !has("username") && !has("password"),
                format_args!("needs a username or a password when type is {kind}"),
            );
        }
        "kubernetes.io/dockercfg" => docker_config(".dockercfg"),
        "kubernetes.io/dockerconfigjson" => docker_config(".dockerconfigjson"),
        "kubernetes.io/service-account-token" => {
            let account = root.at("metadata").at("annotations").key("kubernetes.io/service-account.name");
            account.fail_if(account.is_empty(), format_args!("is required when type is {kind}"));
        }
        _ => {}
    }
}

/// The server accepts `null` as an empty object.
fn is_json_object(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok() && text.trim_start().starts_with(['{', 'n'])
}
