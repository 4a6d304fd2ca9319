//! `machine-config`: a valid MachineConfig that does not reach the nodes as it is written.
//!
//! Follows `MergeMachineConfigs` and `isConfigReconcilable` in openshift/machine-config-operator's
//! `pkg/controller/common`.

use rustc_hash::FxHashMap;

use crate::base::source::Span;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::needs::{Key, selects};
use crate::order::links::Model;
use crate::set::naming::Indexed;
use crate::yaml::Node;

const ROLE: &str = "machineconfiguration.openshift.io/role";
const BUILT_IN_POOLS: [&str; 3] = ["master", "worker", "arbiter"];
/// Of the user `core`, the MCO changes only the SSH keys and the password hash.
const FIXED_USER_FIELDS: [&str; 11] = [
    "gecos",
    "groups",
    "homeDir",
    "noCreateHome",
    "noLogInit",
    "noUserGroup",
    "primaryGroup",
    "shell",
    "shouldExist",
    "system",
    "uid",
];
/// The MCO takes this file as an order to skip its checks, so no config may write it.
const FORCE_FILE: &str = "/run/machine-config-daemon-force";

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let configs: Vec<&Object> = machine_configs(model).collect();
    if configs.is_empty() {
        return Vec::new();
    }
    let pools: Vec<&Object> = model
        .anywhere(kind::MACHINE_CONFIG_POOL)
        .map(|pool| pool.object)
        .collect();
    let mut diagnostics: Vec<_> = configs
        .iter()
        .filter_map(|config| unselected(model, config, &pools))
        .collect();
    if !model.set.applier.is_installer() {
        diagnostics.extend(configs.iter().filter_map(|config| only_at_install(config)));
    }
    diagnostics.extend(overridden(model, &configs));
    diagnostics
}

fn machine_configs<'a>(model: &Model<'a>) -> impl Iterator<Item = &'a Object> {
    // The MCO's own merged configs are in no pool's selection.
    model
        .of_kind(kind::MACHINE_CONFIG)
        .map(|(_, object)| object)
        .filter(|object| !object.name.starts_with("rendered-"))
}

fn may_select(model: &Model, pool: &Object, config: &Object) -> bool {
    let selector = &pool.spec()["machineConfigSelector"];
    model.is_unknown(pool, selector.span)
        || !selector.entries().is_empty() && selects(selector, |key| config.labels()[key].as_str())
}

fn unselected(model: &Model, config: &Object, pools: &[&Object]) -> Option<Diagnostic> {
    let role = &config.labels()[ROLE];
    if BUILT_IN_POOLS.contains(&role.text())
        || model.is_unknown(config, config.labels().span)
        || pools.iter().any(|pool| may_select(model, pool, config))
        || model
            .set
            .existing_names
            .has(Key::new(kind::MACHINE_CONFIG_POOL, "", role.text()))
    {
        return None;
    }
    let message = format!("no MachineConfigPool here selects {config}, so it reaches no node");
    let Some(name) = role.as_str() else {
        let typo = wording::nearest(
            ROLE,
            config
                .labels()
                .entries()
                .iter()
                .map(|label| label.key.as_str()),
        );
        let span = typo
            .and_then(|key| config.labels().entry(key))
            .map_or(config.name_span(), |label| label.key_span);
        let help = format!("add the label `{ROLE}: worker`, or the role of another pool");
        return Some(
            config
                .warning(Rule::MachineConfig, span, message)
                .help(help),
        );
    };
    let names = BUILT_IN_POOLS
        .into_iter()
        .chain(pools.iter().map(|pool| pool.name.as_str()));
    let help = match wording::nearest(name, names) {
        Some(meant) => wording::did_you_mean(meant),
        None => format!(
            "add a pool for the role `{name}`; or, if the cluster has one, list it as existing"
        ),
    };
    Some(
        config
            .warning(Rule::MachineConfig, role.span, message)
            .help(help)
            .shared_cause(name),
    )
}

/// Ignition runs once, on the first boot. Later the MCO applies changes itself, and it knows how to
/// make only some.
fn only_at_install(config: &Object) -> Option<Diagnostic> {
    let (span, what) = install_only_section(&config.spec()["config"])?;
    let message = format!(
        "{config} has {what}, which the MCO refuses on a running cluster: the pool degrades"
    );
    let help = "make the change from a systemd unit or a file with a `data:` source, or give this to the installer as an extra manifest";
    Some(
        config
            .warning(Rule::MachineConfig, span, message)
            .help(help),
    )
}

/// The first part of an Ignition config that the MCO cannot apply, with the words for it.
fn install_only_section(ignition: &Node) -> Option<(Span, String)> {
    let storage = ["directories", "links", "disks", "filesystems", "raid"]
        .map(|key| (&ignition["storage"], key));
    let arguments =
        ["shouldExist", "shouldNotExist"].map(|key| (&ignition["kernelArguments"], key));
    let appended = ignition["storage"]["files"]
        .items()
        .iter()
        .map(|file| (file, "append"));
    for (holder, key) in storage
        .into_iter()
        .chain(arguments)
        .chain([(&ignition["passwd"], "groups")])
        .chain(appended)
    {
        if let Some(entry) = holder.entry(key)
            && !entry.value.items().is_empty()
        {
            return Some((entry.key_span, format!("`{key}`")));
        }
    }
    let mut users = ignition["passwd"]["users"].items().iter();
    let mut files = ignition["storage"]["files"].items().iter();
    users
        .find_map(install_only_user)
        .or_else(|| files.find_map(install_only_file))
}

fn install_only_user(user: &Node) -> Option<(Span, String)> {
    let name = user.get("name")?;
    if name.text() != "core" {
        return Some((name.span, "a user other than `core`".to_owned()));
    }
    let field = user.entries().iter().find(|entry| {
        let is_empty =
            entry.value.is_null() || entry.value.is_sequence() && entry.value.items().is_empty();
        !is_empty && FIXED_USER_FIELDS.contains(&entry.key.as_str())
    })?;
    Some((
        field.key_span,
        format!("`{}` for the user `core`", field.key),
    ))
}

fn install_only_file(file: &Node) -> Option<(Span, String)> {
    if file["path"].text() == FORCE_FILE {
        return Some((file["path"].span, format!("the file {FORCE_FILE}")));
    }
    let source = file["contents"].entry("source")?;
    let (scheme, _) = source.value.text().split_once("://")?;
    if scheme.chars().all(|letter| letter.is_ascii_alphanumeric()) {
        return Some((
            source.key_span,
            format!("a file that is fetched over {scheme}"),
        ));
    }
    None
}

/// One MachineConfig's version of a file or a unit.
#[derive(Clone, Copy)]
struct IgnitionItem<'a> {
    config: &'a Object,
    number: u64,
    item: &'a Node,
    name: &'a Node,
    is_own: bool,
}

/// The MCO merges in the order of the names as text, and the last wins. So `100-` loses to `99-`.
fn overridden<'a>(model: &Model<'a>, configs: &[&'a Object]) -> Vec<Diagnostic> {
    let all = configs
        .iter()
        .map(|&config| (config, true))
        .chain(model.earlier(kind::MACHINE_CONFIG).map(|it| (it, false)));
    let mut by_target = FxHashMap::<_, Vec<IgnitionItem>>::default();
    for (config, is_own) in all {
        let Some(Indexed { number, .. }) = Indexed::parse(&config.name) else {
            continue;
        };
        let ignition = &config.spec()["config"];
        let files = ignition["storage"]["files"]
            .items()
            .iter()
            .map(|file| (file, &file["path"]));
        let units = ignition["systemd"]["units"]
            .items()
            .iter()
            .map(|unit| (unit, &unit["name"]));
        for (item, name) in files
            .chain(units)
            .filter(|(_, name)| !name.text().is_empty())
        {
            let target = (config.labels()[ROLE].text(), name.text());
            by_target.entry(target).or_default().push(IgnitionItem {
                config,
                number,
                item,
                name,
                is_own,
            });
        }
    }
    by_target
        .into_values()
        .filter_map(|settings| wrong_winner(model, &settings))
        .collect()
}

/// Reports the setting with the highest number, if another version of the same file or unit
/// overrides it.
fn wrong_winner(model: &Model, settings: &[IgnitionItem]) -> Option<Diagnostic> {
    let winner = *settings.iter().max_by_key(|setting| &setting.config.name)?;
    let meant = *settings
        .iter()
        .max_by_key(|setting| (setting.number, &setting.config.name))?;
    // The merge goes field by field, so only a field that both set is lost.
    let is_lost = ["contents", "mode", "enabled", "mask"].iter().any(|key| {
        meant
            .item
            .get(key)
            .zip(winner.item.get(key))
            .is_some_and(|(own, other)| own != other)
    });
    if meant.number > winner.number && is_lost && (meant.is_own || winner.is_own) {
        Some(loses(model, meant, winner))
    } else {
        None
    }
}

fn loses(model: &Model, meant: IgnitionItem, winner: IgnitionItem) -> Diagnostic {
    let message = format!(
        "{} loses to {} on {}: the MCO merges by metadata.name, as text and not by number",
        meant.config,
        winner.config.name,
        meant.name.text()
    );
    let losing = (meant, "is overridden");
    let winning = (winner, "merged later, so this wins");
    let ((own, label), (other, note)) = if meant.is_own {
        (losing, winning)
    } else {
        (winning, losing)
    };
    (own.config.warning(Rule::MachineConfig, own.name.span, message).label(label))
        .related(model.set.position.written_place(other.config, other.name.span), note)
        .help(format!(
            "give it a metadata.name that sorts later, such as `{}-override`; the file's name plays no part",
            winner.config.name
        ))
}
