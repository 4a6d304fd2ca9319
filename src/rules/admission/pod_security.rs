//! `pod-security`: Pods that the level which their Namespace enforces will refuse.
//!
//! Follows the `check_*.go` files in Kubernetes'
//! `staging/src/k8s.io/pod-security-admission/policy`.

use super::context::Context;
use crate::base::source::Span;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::needs::{self, Key};
use crate::kube::target::{Platform, Version};
use crate::order::plan::MemberId;
use crate::set::Set;
use crate::yaml::{ABSENT, Node};

const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
/// Each sysctl with the minor version from which it counts as safe.
const SAFE_SYSCTLS: [(&str, u8); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_notsent_lowat", 37),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.tcp_wmem", 32),
];
const SELINUX_TYPES: [&str; 5] = [
    "",
    "container_t",
    "container_init_t",
    "container_kvm_t",
    "container_engine_t",
];
/// The keys that a volume may have at the restricted level. OpenShift's default SCC allows the
/// same.
pub const RESTRICTED_VOLUMES: [&str; 10] = [
    "name",
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

/// Each field that violates the level, with the change that it needs.
#[derive(Default)]
struct Violations(Vec<(Span, &'static str)>);

impl Violations {
    fn add(&mut self, is_violated: bool, at: &Node, change: &'static str) {
        if is_violated {
            self.0.push((at.span, change));
        }
    }
}

pub(super) fn check(context: &Context) -> impl Iterator<Item = Diagnostic> {
    let settings = ClusterSettings::of(context.model.set);
    context
        .model
        .workloads()
        .filter_map(move |(member, _)| refusal(context, settings, member))
}

/// The configuration of the admission plugin, where `existing` has it.
#[derive(Clone, Copy)]
struct ClusterSettings<'a> {
    /// The AdmissionConfiguration, or the PodSecurityConfiguration that it names by its path.
    object: &'a Object,
    configuration: &'a Node,
}

impl<'a> ClusterSettings<'a> {
    fn of(set: &'a Set) -> Option<Self> {
        let mut found = None;
        for object in set.existing_files().flat_map(|file| &file.objects) {
            let plugins = object.root["plugins"].items().iter();
            let embedded = plugins.map(|plugin| &plugin["configuration"]);
            for configuration in embedded.chain([&object.root]) {
                if configuration["kind"].text() == "PodSecurityConfiguration" {
                    found = Some(Self {
                        object,
                        configuration,
                    });
                }
            }
        }
        found
    }

    fn exempts(self, namespace: &str, pod_spec: &Node) -> bool {
        let exemptions = &self.configuration["exemptions"];
        let lists =
            |key: &str, name: &str| exemptions[key].items().iter().any(|it| it.text() == name);
        lists("namespaces", namespace)
            || lists("runtimeClasses", pod_spec["runtimeClassName"].text())
    }
}

fn refusal(
    context: &Context,
    settings: Option<ClusterSettings>,
    member: MemberId,
) -> Option<Diagnostic> {
    let model = context.model;
    let object = model.object(member);
    let template = needs::pod_template(object)?;
    let key = Key::of_namespace(model.namespace(member));
    let namespace = model.manifest_at(key, member)?;
    if settings.is_some_and(|it| it.exempts(key.name, &template["spec"])) {
        return None;
    }
    let defaults = settings.map_or(&ABSENT, |it| &it.configuration["defaults"]);
    let label = namespace.labels().get(ENFORCE);
    let level = label.unwrap_or(&defaults["enforce"]);
    if !matches!(level.text(), "baseline" | "restricted") {
        return None;
    }
    // A label that is added to an existing Namespace leaves its running Pods alone.
    if object.is(kind::POD)
        && model.cluster_has(key)
        && model.members_named(key).any(|id| {
            std::ptr::eq(model.object(id), namespace) && model.plan.install().precedes(member, id)
        })
    {
        return None;
    }
    let spec = &template["spec"];
    let mut violations = Violations::default();
    baseline(template, model.set.target.version, &mut violations);
    if level.text() == "restricted" {
        restricted(spec, &mut violations);
        // OpenShift fills these in from the Pod's security context constraint before the check.
        if model.set.target.platform == Platform::Kubernetes {
            restricted_omissions(spec, &mut violations);
        }
    }
    violations
        .0
        .retain(|(span, _)| !model.is_unknown(object, *span));
    let ((span, change), others) = violations.0.split_first()?;
    // The label can pin an older version of the standard, and a cluster can exempt the Pod.
    let is_pinned = namespace
        .labels()
        .get(&format!("{ENFORCE}-version"))
        .or(defaults.get("enforce-version"))
        .is_some_and(|version| version.text() != "latest");
    let (holder, enforcer, help) = match (label, settings) {
        (None, Some(settings)) => (
            settings.object,
            "by default, the cluster",
            format!(
                "make these changes, or give the Namespace a lower level with the label {ENFORCE}"
            ),
        ),
        _ => (
            namespace,
            "the Namespace",
            "make these changes, or lower the level of the Namespace".to_owned(),
        ),
    };
    let why = format!(
        ": {enforcer} enforces the {} Pod Security level",
        level.text()
    );
    let refused = context
        .refusal(member, true, !is_pinned, *span, &why)
        .finding;
    let diagnostic = (Diagnostic {
        rule: Rule::PodSecurity,
        ..refused
    }
    .label(*change))
    .related(holder.at(level.span), "enforced here")
    .help(help);
    Some(
        diagnostic.related_all(
            others
                .iter()
                .map(|(span, change)| (object.at(*span), *change)),
        ),
    )
}

/// The Pod's security context, then each container's.
fn contexts(spec: &Node) -> impl Iterator<Item = &Node> {
    std::iter::once(spec)
        .chain(needs::containers(spec))
        .map(|holder| &holder["securityContext"])
}

fn baseline(template: &Node, version: Version, found: &mut Violations) {
    let spec = &template["spec"];
    for key in ["hostNetwork", "hostPID", "hostIPC"] {
        found.add(
            spec[key].is_true(),
            &spec[key],
            "do not share the host's namespaces",
        );
    }
    for volume in spec["volumes"].items() {
        found.add(
            volume.get("hostPath").is_some(),
            &volume["name"],
            "use no hostPath volume",
        );
    }
    for port in needs::containers(spec).flat_map(|container| container["ports"].items()) {
        found.add(
            port["hostPort"].as_int().is_some_and(|number| number != 0),
            &port["hostPort"],
            "use no host port",
        );
    }
    for sysctl in spec["securityContext"]["sysctls"].items() {
        let is_safe = SAFE_SYSCTLS
            .iter()
            .any(|&(name, since)| name == sysctl["name"].text() && version.minor >= since);
        found.add(!is_safe, &sysctl["name"], "set only safe sysctls");
    }
    let annotations = template["metadata"]["annotations"].entries().iter();
    for profile in annotations.filter(|entry| {
        entry
            .key
            .starts_with("container.apparmor.security.beta.kubernetes.io/")
    }) {
        found.add(
            profile.value.text() == "unconfined",
            &profile.value,
            "keep an AppArmor profile",
        );
    }
    for context in contexts(spec) {
        let selinux = &context["seLinuxOptions"];
        let host_process = &context["windowsOptions"]["hostProcess"];
        found.add(
            context["privileged"].is_true(),
            &context["privileged"],
            "do not run privileged",
        );
        found.add(
            host_process.is_true(),
            host_process,
            "do not run as a host process",
        );
        found.add(
            context["procMount"].text() == "Unmasked" && spec["hostUsers"].as_bool() != Some(false),
            &context["procMount"],
            "keep the default procMount",
        );
        let is_custom = !SELINUX_TYPES.contains(&selinux["type"].text())
            || selinux["user"].text() != ""
            || selinux["role"].text() != "";
        found.add(
            is_custom,
            selinux,
            "set no SELinux user or role, and only a container type",
        );
        for kind in [
            &context["seccompProfile"]["type"],
            &context["appArmorProfile"]["type"],
        ] {
            found.add(
                kind.text() == "Unconfined",
                kind,
                "use RuntimeDefault or Localhost",
            );
        }
        for capability in context["capabilities"]["add"].items() {
            found.add(
                !BASELINE_CAPABILITIES.contains(&capability.text()),
                capability,
                "do not add this capability",
            );
        }
    }
}

fn restricted(spec: &Node, found: &mut Violations) {
    for volume in spec["volumes"].items() {
        let is_other = volume.entries().iter().any(|entry| {
            !RESTRICTED_VOLUMES.contains(&entry.key.as_str())
                && entry.key != "hostPath"
                && entry.value.is_mapping()
        });
        found.add(
            is_other,
            &volume["name"],
            "use a PersistentVolumeClaim in place of this volume type",
        );
    }
    let is_root_the_hosts = spec["hostUsers"].as_bool() != Some(false);
    for context in contexts(spec) {
        found.add(
            context["allowPrivilegeEscalation"].is_true(),
            &context["allowPrivilegeEscalation"],
            "set this to false",
        );
        found.add(
            is_root_the_hosts && context["runAsNonRoot"].as_bool() == Some(false),
            &context["runAsNonRoot"],
            "set this to true",
        );
        found.add(
            is_root_the_hosts && context["runAsUser"].as_int() == Some(0),
            &context["runAsUser"],
            "do not run as root",
        );
        for capability in context["capabilities"]["add"]
            .items()
            .iter()
            .filter(|added| BASELINE_CAPABILITIES.contains(&added.text()))
        {
            found.add(
                capability.text() != "NET_BIND_SERVICE",
                capability,
                "add no capability but NET_BIND_SERVICE",
            );
        }
    }
}

fn restricted_omissions(spec: &Node, found: &mut Violations) {
    let pod = &spec["securityContext"];
    let is_linux = spec["os"]["name"].text() != "windows";
    for container in needs::containers(spec) {
        let own = &container["securityContext"];
        let name = &container["name"];
        let is_unset = |key| own.get(key).is_none() && pod.get(key).is_none();
        let drops_all = own["capabilities"]["drop"]
            .items()
            .iter()
            .any(|capability| capability.text() == "ALL");
        found.add(
            is_linux && own.get("allowPrivilegeEscalation").is_none(),
            name,
            "set securityContext.allowPrivilegeEscalation to false",
        );
        found.add(
            is_linux && !drops_all,
            name,
            "set securityContext.capabilities.drop to [ALL]",
        );
        found.add(
            is_unset("runAsNonRoot") && spec["hostUsers"].as_bool() != Some(false),
            name,
            "set securityContext.runAsNonRoot to true",
        );
        found.add(
            is_linux && is_unset("seccompProfile"),
            name,
            "set securityContext.seccompProfile.type to RuntimeDefault",
        );
    }
}
