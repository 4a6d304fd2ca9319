//! MachineConfigs. The API server takes any Ignition config. The Machine Config Operator then
//! refuses a faulty one, which degrades the pool, or stops an install.
//!
//! Follows `ValidateMachineConfig` in openshift/machine-config-operator's
//! `pkg/controller/common/helpers.go`, and the `Validate` methods in coreos/ignition's
//! `config/v3_5/types`.

use std::sync::LazyLock;

use super::field::FieldCursor;
use super::systemd_unit::{self, UnitFault};
use crate::base::wording;
use crate::kube::formats::{ABSOLUTE_PATH, decode_base64};
use crate::yaml::{self, Node};

/// The versions of Ignition, each with the first Kubernetes minor whose OpenShift takes it, as far
/// as the bundled minors go back.
const VERSIONS: [(&str, u8); 9] = [
    ("2.0.0", 0),
    ("2.1.0", 0),
    ("2.2.0", 0),
    ("3.0.0", 0),
    ("3.1.0", 0),
    ("3.2.0", 0),
    ("3.3.0", 0),
    ("3.4.0", 0),
    ("3.5.0", 32),
];
const UNIT_TYPES: [&str; 12] = [
    "service",
    "socket",
    "device",
    "mount",
    "automount",
    "swap",
    "target",
    "path",
    "timer",
    "snapshot",
    "slice",
    "scope",
];
const EXTENSIONS: [&str; 8] = [
    "ipsec",
    "kerberos",
    "kernel-devel",
    "sandboxed-containers",
    "sysstat",
    "two-node-ha",
    "usbguard",
    "wasm",
];

static SHAPE: LazyLock<Node> = LazyLock::new(|| {
    yaml::roots(include_str!("../../../schemas/openshift/ignition.yaml"))
        .next()
        .expect("the bundled shape is valid")
});

pub fn machine_config(root: FieldCursor) {
    let spec = root.at("spec");
    spec.at("kernelType")
        .one_of(&["default", "realtime", "64k-pages"]);
    for extension in spec.list("extensions") {
        if let Some(name) = extension
            .non_empty_text()
            .filter(|name| !EXTENSIONS.contains(name))
        {
            extension
                .warn("is no extension that the MCO is known to have")
                .did_you_mean(wording::nearest(name, EXTENSIONS));
        }
    }
    let config = spec.at("config");
    if config.is_filled() && config.is_map() {
        ignition(config);
    }
}

fn ignition(config: FieldCursor) {
    let version = config.at("ignition").at("version").required();
    if let Some(written) = version.non_empty_text()
        && accepted_versions(config).all(|name| name != written)
    {
        let help = format!(
            "use {}",
            wording::list(
                accepted_versions(config).filter(|name| name.starts_with('3')),
                "or"
            )
        );
        version
            .fail(format_args!(
                "{written:?} is no Ignition version that the target's MCO takes"
            ))
            .help(help);
    }
    // Spec 2 has other fields, and lets a later file replace an earlier one.
    let is_current = !version.text().is_some_and(|text| text.starts_with("2."));
    if is_current {
        has_shape(config, &SHAPE);
    }
    let storage = config.at("storage");
    for list in ["files", "directories", "links"].map(|key| storage.at(key)) {
        list.only_if(is_current).distinct_by("path");
        for item in list.items() {
            node(item, is_current);
        }
    }
    for item in storage.list("files") {
        file(item, is_current);
    }
    for link in storage.list("links") {
        link.requires(&["target"]);
    }
    let units = config.at("systemd").at("units");
    units.only_if(is_current).distinct_by("name");
    for unit in units.items() {
        has_suffix(
            unit.at("name").required(),
            &UNIT_TYPES,
            "end it with its type, such as `.service` or `.timer`",
        );
        unit_contents(unit.at("contents"));
        for dropin in unit.list("dropins") {
            unit_contents(dropin.at("contents"));
            has_suffix(
                dropin.at("name").required(),
                &["conf"],
                "end it with `.conf`",
            );
        }
    }
}

fn unit_contents(contents: FieldCursor) {
    if let Some(UnitFault { line, problem }) = contents.text().and_then(systemd_unit::first_fault) {
        contents.fail_key(format_args!(
            "is no unit that Ignition reads: its line {line} {problem}"
        ));
    }
}

/// The versions of Ignition that the target's MCO takes.
fn accepted_versions(config: FieldCursor) -> impl Iterator<Item = &'static str> {
    VERSIONS
        .into_iter()
        .filter(move |(_, since)| config.since(*since))
        .map(|(name, _)| name)
}

/// Go reads the names of fields without regard to case.
fn has_shape(field: FieldCursor, shape: &Node) {
    let Some(value) = field.node() else { return };
    let (fits, wanted) = match shape.text() {
        "string" => (value.as_str().is_some(), "a string"),
        "integer" => (value.as_int().is_some(), "an integer"),
        "boolean" => (value.as_bool().is_some(), "a boolean"),
        _ if shape.is_sequence() => (value.is_sequence(), "a list"),
        _ => (value.is_mapping(), "a mapping"),
    };
    if !fits {
        let finding = field.fail(format_args!("must be {wanted}, not {}", value.type_name()));
        if shape.text() == "integer" && value.text().parse::<u32>().is_ok() {
            finding.help("take the quotes off");
        }
        return;
    }
    for item_shape in shape.items() {
        for item in field.items() {
            has_shape(item, item_shape);
        }
    }
    for entry in value.entries() {
        let inner = field.at(&entry.key);
        if let Some(known) = shape
            .entries()
            .iter()
            .find(|known| known.key.eq_ignore_ascii_case(&entry.key))
        {
            has_shape(inner, &known.value);
            continue;
        }
        let meant = wording::nearest(
            &entry.key,
            shape.entries().iter().map(|known| known.key.as_str()),
        );
        // Configs that began in spec 2 often keep its `filesystem: root` and an empty `networkd`,
        // to no harm.
        if meant.is_some() || inner.is_filled() && entry.key != "filesystem" {
            inner
                .warn("is no field of Ignition, and is ignored")
                .did_you_mean(meant);
        }
    }
}

fn node(item: FieldCursor, is_current: bool) {
    let path = item.at("path").required().matches(&ABSOLUTE_PATH);
    path.fail_if(
        is_current && path.non_empty_text().is_some_and(is_unclean),
        "is not in its simplest form",
    )
    .help("leave out any `.`, `..`, doubled `/` and final `/`");
    for owner in [item.at("user"), item.at("group")] {
        owner
            .fail_if(
                owner.has("id") && owner.at("name").is_filled(),
                "has both an id and a name",
            )
            .help("keep one");
    }
}

fn is_unclean(path: &str) -> bool {
    path != "/"
        && path
            .split('/')
            .skip(1)
            .any(|part| matches!(part, "" | "." | ".."))
}

fn file(file: FieldCursor, is_current: bool) {
    let mode = file.at("mode");
    if let Some(number) = mode.int().filter(|number| !(0..=0o777).contains(number)) {
        let help = match i64::from_str_radix(&number.to_string(), 8) {
            Ok(meant @ 0..=0o777) => {
                format!("it is read as a decimal number: write 0{number}, or {meant}")
            }
            _ => "the MCO sets no setuid, setgid or sticky bit".to_owned(),
        };
        mode.fail(format_args!(
            "is 0{number:o} in octal, and the MCO takes at most 0777"
        ))
        .help(help);
    }
    let contents = file.at("contents");
    let overwrite = file.at("overwrite");
    overwrite.fail_if(
        is_current && overwrite.is_true() && contents.at("source").is_absent(),
        "needs a contents.source",
    );
    for resource in std::iter::once(contents).chain(file.list("append")) {
        resource.at("compression").one_of(&["gzip"]);
        let source = resource.at("source");
        if let Some((problem, help)) = source.non_empty_text().and_then(url_problem) {
            source.fail(problem).help(help);
        }
    }
}

/// The text is never quoted, since files often hold credentials.
fn url_problem(url: &str) -> Option<(&'static str, &'static str)> {
    const AS_BASE64: &str = "write `data:;base64,` and then the output of `base64 -w0`";
    let (scheme, rest) = url.split_once(':').unwrap_or_default();
    if url.contains(|letter: char| letter.is_ascii_control()) {
        return Some((
            "has a line break in it, or at its end",
            "write it on one line, or after `>-`",
        ));
    }
    if scheme == "data" {
        return data_url_problem(rest).map(|problem| (problem, AS_BASE64));
    }
    let is_fetched =
        ["http", "https", "tftp", "gs", "s3", "arn"].contains(&scheme.to_lowercase().as_str());
    if is_fetched {
        None
    } else {
        Some(("is not a URL that Ignition reads", AS_BASE64))
    }
}

/// `rest` is what follows `data:`.
fn data_url_problem(rest: &str) -> Option<&'static str> {
    let Some((kind, data)) = rest.split_once(',') else {
        return Some("is a data URL with no comma before its data");
    };
    if kind.ends_with(";base64") {
        if decode_base64(data).is_none() {
            return Some("is a data URL whose data is not base64");
        }
    } else if !is_percent_encoded(data) {
        return Some("is a data URL with a character that is not percent-encoded");
    }
    None
}

fn is_percent_encoded(data: &str) -> bool {
    data.bytes()
        .all(|byte| byte.is_ascii() && !b" <>#\"{}|\\^`".contains(&byte))
        && data.split('%').skip(1).all(starts_with_hex_byte)
}

fn starts_with_hex_byte(text: &str) -> bool {
    text.get(..2)
        .is_some_and(|hex| hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn has_suffix(name: FieldCursor, suffixes: &[&str], help: &str) {
    let Some(text) = name.non_empty_text() else {
        return;
    };
    let is_known = text
        .rsplit_once('.')
        .is_some_and(|(_, suffix)| suffixes.contains(&suffix));
    name.fail_if(!is_known, "has no suffix that systemd knows")
        .help(help);
}
