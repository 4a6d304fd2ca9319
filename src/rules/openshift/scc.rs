//! `admission`, for Pods that OpenShift's default security context constraint refuses.
//!
//! Follows `pkg/securitycontextconstraints` in openshift/apiserver-library-go, and the
//! `restricted-v2` SCC in openshift/cluster-kube-apiserver-operator's
//! `bindata/bootkube/scc-manifests`.

use rustc_hash::FxHashSet;

use crate::base::source::Span;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::cluster::kubernetes;
use crate::kube::kind::SECURITY_CONTEXT_CONSTRAINTS;
use crate::kube::kind::{self};
use crate::kube::manifest::Object;
use crate::kube::needs::{self, Key};
use crate::kube::target::Platform;
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::rules::admission::pod_security::RESTRICTED_VOLUMES;
use crate::yaml::Node;

/// SCC admission is off in these namespaces.
const EXEMPT_NAMESPACES: [&str; 6] = [
    "default",
    "kube-system",
    "kube-public",
    "openshift",
    "openshift-infra",
    "openshift-node",
];
/// Each namespace is given a block of ids from here up.
const FIRST_ALLOCATED_ID: i64 = 1_000_000_000;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let refused = refused(model);
    if refused.is_empty() {
        return Vec::new();
    }
    let grants = Grants::new(model);
    refused
        .into_iter()
        .filter_map(|(member, reasons)| report(model, &grants, member, &reasons))
        .collect()
}

type Reasons = Vec<(Span, &'static str)>;

fn refused(model: &Model) -> Vec<(MemberId, Reasons)> {
    if model.set.target.platform != Platform::OpenShift {
        return Vec::new();
    }
    // A bare Pod is admitted with the rights of whoever applies it.
    let workloads = model
        .workloads()
        .filter(|(_, object)| !object.is(kind::POD));
    let mut refused = Vec::new();
    for (member, object) in workloads {
        let Some(template) = needs::pod_template(object) else {
            continue;
        };
        let name = model.namespace(member);
        let namespace = model.manifest(Key::of_namespace(name));
        let is_exempt = match namespace {
            Some(namespace) => matches!(
                namespace.labels()["openshift.io/run-level"].text(),
                "0" | "1"
            ),
            // The platform's own namespaces come with labels and grants that are not seen here.
            None => name.starts_with("openshift-"),
        };
        if is_exempt || EXEMPT_NAMESPACES.contains(&name) {
            continue;
        }
        let has_own_ids = namespace.is_some_and(|it| {
            it.annotations()
                .get("openshift.io/sa.scc.uid-range")
                .is_some()
        });
        let reasons = reasons(&template["spec"], has_own_ids);
        if !reasons.is_empty() {
            refused.push((member, reasons));
        }
    }
    refused
}

fn reasons(spec: &Node, has_own_ids: bool) -> Reasons {
    let mut reasons = Vec::new();
    let mut add = |is_refused: bool, at: &Node, reason| {
        if is_refused {
            reasons.push((at.span, reason));
        }
    };
    for key in ["hostNetwork", "hostPID", "hostIPC"] {
        add(spec[key].is_true(), &spec[key], "a namespace of the host");
    }
    for volume in spec["volumes"].items() {
        let is_other = volume
            .entries()
            .iter()
            .any(|it| it.value.is_mapping() && !RESTRICTED_VOLUMES.contains(&&*it.key));
        add(
            is_other,
            &volume["name"],
            "a volume of the host, or one that is reached without a claim",
        );
    }
    // `restricted-v3` lets a Pod in a user namespace pick its ids.
    let may_pick_ids = has_own_ids || spec["hostUsers"].as_bool() == Some(false);
    for holder in std::iter::once(spec).chain(needs::containers(spec)) {
        let context = &holder["securityContext"];
        for (key, reason) in [
            ("runAsUser", "a fixed user id"),
            ("fsGroup", "a fixed group id"),
        ] {
            let id = &context[key];
            add(
                !may_pick_ids && id.as_int().is_some_and(|id| id < FIRST_ALLOCATED_ID),
                id,
                reason,
            );
        }
        add(
            context["privileged"].is_true(),
            &context["privileged"],
            "a privileged container",
        );
        add(
            context["allowPrivilegeEscalation"].is_true(),
            &context["allowPrivilegeEscalation"],
            "privilege escalation",
        );
        for capability in context["capabilities"]["add"].items() {
            add(
                capability.text() != "NET_BIND_SERVICE",
                capability,
                "an added capability",
            );
        }
        for port in holder["ports"].items() {
            add(
                port["hostPort"].as_int().is_some_and(|number| number != 0),
                &port["hostPort"],
                "a port of the host",
            );
        }
    }
    reasons
}

/// The full names of the users and groups that may use an SCC other than the default. Any such SCC
/// is assumed to admit the Pod.
struct Grants(FxHashSet<String>);

impl Grants {
    fn new(model: &Model) -> Self {
        let mut names = FxHashSet::default();
        for scc in model
            .anywhere(SECURITY_CONTEXT_CONSTRAINTS)
            .filter(|scc| !scc.object.name.starts_with("restricted"))
        {
            let listed = ["users", "groups"]
                .into_iter()
                .flat_map(|key| scc.object.root[key].items());
            names.extend(listed.map(|name| name.text().to_owned()));
        }
        let bindings = model
            .anywhere(kind::ROLE_BINDING)
            .chain(model.anywhere(kind::CLUSTER_ROLE_BINDING));
        for binding in
            bindings.filter(|binding| may_grant(model, binding.object, binding.namespace))
        {
            for subject in binding.object.root["subjects"].items() {
                let name = subject["name"].text();
                if subject["kind"].text() == "ServiceAccount" {
                    names.insert(account(
                        subject["namespace"].as_str().unwrap_or(binding.namespace),
                        name,
                    ));
                    names.insert(account("*", name));
                } else {
                    names.insert(name.to_owned());
                }
            }
        }
        Self(names)
    }

    fn covers(&self, namespace: &str, name: &str) -> bool {
        let groups = [
            &format!("system:serviceaccounts:{namespace}"),
            "system:serviceaccounts",
            "system:authenticated",
        ];
        // An unknown namespace, on either side, may be the right one.
        let accounts = [
            account(if namespace.is_empty() { "*" } else { namespace }, name),
            account("", name),
        ];
        groups.iter().any(|group| self.0.contains(*group))
            || accounts.iter().any(|account| self.0.contains(account))
    }
}

fn account(namespace: &str, name: &str) -> String {
    format!("system:serviceaccount:{namespace}:{name}")
}

/// Whether the binding may grant the use of an SCC. A role whose manifest is not in the files may
/// allow anything, unless it is one of Kubernetes' own or of the platform's `system:` ones.
fn may_grant(model: &Model, binding: &Object, namespace: &str) -> bool {
    let reference = &binding.root["roleRef"];
    let name = reference["name"].text();
    let key = match reference["kind"].text() {
        "Role" => Key::new(kind::ROLE, namespace, name),
        _ => Key::new(kind::CLUSTER_ROLE, "", name),
    };
    match (
        name.strip_prefix("system:openshift:scc:"),
        model.manifest(key),
    ) {
        (Some(scc), _) => !matches!(scc, "restricted-v2" | "restricted-v3"),
        (None, Some(role)) => {
            role.root["rules"].items().iter().any(allows_scc_use)
                || role.root.get("aggregationRule").is_some()
        }
        (None, None) => {
            name == "cluster-admin" || !kubernetes::has_object(key) && !name.starts_with("system:")
        }
    }
}

fn allows_scc_use(rule: &Node) -> bool {
    rule["resources"].admits("securitycontextconstraints") && rule["verbs"].admits("use")
}

fn report(
    model: &Model,
    grants: &Grants,
    member: MemberId,
    reasons: &Reasons,
) -> Option<Diagnostic> {
    let object = model.object(member);
    let namespace = model.namespace(member);
    let written = needs::service_account(&needs::pod_template(object)?["spec"]);
    let name = written
        .as_str()
        .filter(|name| !name.is_empty())
        .unwrap_or("default");
    let is_in_chart = name != "default"
        && model
            .manifest(Key::new(kind::SERVICE_ACCOUNT, namespace, name))
            .is_none()
        && !model.set.position.unseen_in(namespace).is_empty();
    if grants.covers(namespace, name) || is_in_chart || model.is_unknown(object, written.span) {
        return None;
    }
    let ((span, reason), others) = reasons.split_first()?;
    let message = format!(
        "the Pods of {object} are refused: the restricted-v2 SCC does not allow {reason}, \
         and nothing here grants ServiceAccount {name} another"
    );
    let help = "leave this out, or bind the ServiceAccount to a ClusterRole such as `system:openshift:scc:nonroot-v2`, \
                `anyuid` or `privileged`";
    let diagnostic = object
        .warning(Rule::Admission, *span, message)
        .label(*reason)
        .help(help);
    Some(
        diagnostic.related_all(
            others
                .iter()
                .map(|(span, reason)| (object.at(*span), *reason)),
        ),
    )
}
