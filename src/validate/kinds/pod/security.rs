//! Security contexts, host namespaces, and what each operating system allows.
//!
//! Follows Kubernetes' `pkg/apis/core/validation/validation.go`.

use super::{Pod, containers};
use crate::kube::formats::{DNS_SUBDOMAIN, RELATIVE_PATH, StringFormat, TRIMMED, is_label};
use crate::validate::kinds::field::FieldCursor;

const SYSCTL: StringFormat = StringFormat::new(
    "a valid sysctl name",
    |text| {
        text.split(['.', '/'])
            .all(|part| is_label(&part.replace('_', "-")))
    },
    "write it like net.ipv4.tcp_syncookies",
)
.up_to(253);

const HOST_NAMESPACES: &[&str] = &["hostNetwork", "hostPID", "hostIPC"];

/// The fields of a pod's or a container's security context that are not allowed on Windows.
const LINUX_ONLY: &[&str] = &[
    "allowPrivilegeEscalation",
    "appArmorProfile",
    "capabilities",
    "fsGroup",
    "fsGroupChangePolicy",
    "privileged",
    "procMount",
    "readOnlyRootFilesystem",
    "runAsGroup",
    "runAsUser",
    "seLinuxOptions",
    "seccompProfile",
    "supplementalGroups",
];

pub fn pod(spec: FieldCursor) {
    spec.with("securityContext", |context| pod_context(context, spec));
    if spec.at("hostPID").is_true() {
        let sharing = spec.at("shareProcessNamespace");
        sharing.fail_if(sharing.is_true(), "cannot be true together with hostPID");
    }
    if spec.at("hostUsers").gated(33).is_false() {
        for (_, flag) in spec.among(HOST_NAMESPACES) {
            flag.fail_if(flag.is_true(), "cannot be true when hostUsers is false");
        }
        for container in containers(spec) {
            container
                .at("volumeDevices")
                .gated(34)
                .must_be_empty("when hostUsers is false");
        }
    }
    spec.with("os", |os| operating_system(os.at("name"), spec));
    host_processes(spec);
}

/// Follows `validatePodSpecSecurityContext`.
fn pod_context(context: FieldCursor, spec: FieldCursor) {
    shared(context);
    for group in context.list("supplementalGroups") {
        id(group);
    }
    context
        .at("fsGroupChangePolicy")
        .not_empty()
        .one_of(&["Always", "OnRootMismatch"]);
    context
        .at("supplementalGroupsPolicy")
        .gated(33)
        .not_empty()
        .one_of(&["Merge", "Strict"]);
    context
        .at("seLinuxChangePolicy")
        .gated(33)
        .not_empty()
        .one_of(&["Recursive", "MountOption"]);
    for sysctl in context.at("sysctls").distinct_by("name").items() {
        let name = sysctl.at("name").required().matches(&SYSCTL);
        let dotted = name.text().unwrap_or_default().replace('/', ".");
        let is_ipc = matches!(
            &*dotted,
            "kernel.sem"
                | "kernel.shmall"
                | "kernel.shmmax"
                | "kernel.shmmni"
                | "kernel.shm_rmid_forced"
                | "kernel.msgmax"
                | "kernel.msgmnb"
                | "kernel.msgmni"
        ) || dotted.starts_with("fs.mqueue.");
        name.fail_if(
            dotted.starts_with("net.") && spec.at("hostNetwork").is_true(),
            "cannot be set with hostNetwork",
        );
        name.fail_if(
            is_ipc && spec.at("hostIPC").is_true(),
            "cannot be set with hostIPC",
        );
    }
}

/// Follows `ValidateSecurityContext`.
pub fn container(context: FieldCursor, pod: &Pod) {
    shared(context);
    let host_users = pod.spec.at("hostUsers");
    let mount = context
        .at("procMount")
        .gated(33)
        .not_empty()
        .one_of(&["Default", "Unmasked"]);
    mount.fail_if(
        mount.is("Unmasked") && (host_users.is_absent() || host_users.is_true()),
        "can be Unmasked only with hostUsers: false",
    );
    let escalation = context.at("allowPrivilegeEscalation");
    if escalation.is_false() {
        escalation.fail_if(
            context.at("privileged").is_true(),
            "cannot be false in a privileged container",
        );
        let is_admin = context
            .at("capabilities")
            .at("add")
            .contains("CAP_SYS_ADMIN");
        escalation.fail_if(
            is_admin,
            "cannot be false in a container that adds CAP_SYS_ADMIN",
        );
    }
}

fn id(id: FieldCursor) {
    id.between(0, i32::MAX.into());
}

/// What the contexts of a pod and of a container have in common.
fn shared(context: FieldCursor) {
    for (_, field) in context.among(&["runAsUser", "runAsGroup", "fsGroup"]) {
        id(field);
    }
    if let Some(seccomp) = context.get("seccompProfile") {
        profile(seccomp).matches(&RELATIVE_PATH);
    }
    if let Some(app_armor) = context.get("appArmorProfile") {
        profile(app_armor.gated(30))
            .not_empty()
            .matches(&TRIMMED)
            .max_bytes(4095);
    }
    context.with("windowsOptions", |options| {
        options
            .at("gmsaCredentialSpecName")
            .not_empty()
            .matches(&DNS_SUBDOMAIN);
        options
            .at("gmsaCredentialSpec")
            .not_empty()
            .max_bytes(64 * 1024);
        options
            .at("runAsUserName")
            .not_empty()
            .matches(&WINDOWS_USER);
    });
}

const WINDOWS_USER: StringFormat = StringFormat::new(
    "a valid Windows user name",
    |text| {
        let user = text.split_once('\\').map_or(text, |(_, user)| user);
        user.len() <= 104
            && !user.trim_matches(['.', ' ']).is_empty()
            && !user.contains(|next| "\"/\\:;|=,+*?<>@[]".contains(next))
            && !text.contains(|next: char| next.is_ascii_control())
    },
    "write it as User or DOMAIN\\User",
);

/// Checks a seccomp or AppArmor profile, and returns its `localhostProfile`.
fn profile(profile: FieldCursor) -> FieldCursor {
    let local = profile.at("localhostProfile");
    match profile
        .at("type")
        .required_one_of(&["RuntimeDefault", "Localhost", "Unconfined"])
        .non_empty_text()
    {
        Some("Localhost") => {
            local.fail_if(local.is_absent(), "is required when type is Localhost");
        }
        Some("RuntimeDefault" | "Unconfined") => local.forbidden("unless type is Localhost"),
        _ => {}
    }
    local
}

fn operating_system(name: FieldCursor, spec: FieldCursor) {
    const WHEN: &str = "when os.name is windows";
    let contexts = std::iter::once(spec)
        .chain(containers(spec))
        .filter_map(|owner| owner.get("securityContext"));
    match name.required_one_of(&["linux", "windows"]).non_empty_text() {
        Some("linux") => {
            for context in contexts {
                context
                    .at("windowsOptions")
                    .forbidden("when os.name is linux");
            }
        }
        Some("windows") => {
            for (_, field) in contexts.flat_map(|context| context.among(LINUX_ONLY)) {
                field.forbidden(WHEN);
            }
            let context = spec.at("securityContext");
            context.at("sysctls").must_be_empty(WHEN);
            for (_, field) in context.among(&["supplementalGroupsPolicy", "seLinuxChangePolicy"]) {
                field.gated(33).forbidden(WHEN);
            }
            for (_, flag) in spec.among(&["hostPID", "hostIPC"]) {
                flag.only_if(flag.is_true()).forbidden(WHEN);
            }
            spec.at("shareProcessNamespace").forbidden(WHEN);
            spec.at("hostUsers").gated(33).forbidden(WHEN);
            spec.at("resources").gated(34).forbidden(WHEN);
        }
        _ => {}
    }
}

/// If one container is a Windows HostProcess container, all must be, and the pod must use the
/// host's network. Follows `validateWindowsHostProcessPod`.
fn host_processes(spec: FieldCursor) {
    fn flag(owner: FieldCursor) -> Option<FieldCursor> {
        owner
            .get("securityContext")?
            .get("windowsOptions")?
            .get("hostProcess")
    }
    let of_pod = flag(spec);
    let enabled = of_pod.filter(|flag| flag.is_true()).or_else(|| {
        containers(spec)
            .filter_map(flag)
            .find(|flag| flag.is_true())
    });
    let Some(enabled) = enabled else { return };
    let is_mixed = of_pod.is_some_and(FieldCursor::is_false)
        || containers(spec)
            .any(|container| flag(container).or(of_pod).is_none_or(FieldCursor::is_false));
    enabled.fail_if(
        is_mixed,
        "must be the same for the pod and all its containers",
    );
    enabled.fail_if(spec.at("hostNetwork").is_off(), "needs hostNetwork: true");
}
