//! `missing-permission`: the ServiceAccount that a Flux Kustomization applies as may not send one of
//! its objects.
//!
//! Follows `RuleAllows` in Kubernetes' `plugin/pkg/auth/authorizer/rbac/rbac.go`.

use crate::base::source::Span;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::Scope;
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::{Object, RBAC};
use crate::kube::needs::{AppliedObject, Key};
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::owners::{Deployed, has_unknown_part};
use crate::rules::group_by;
use crate::yaml::Node;

/// Flux reads an object first, and a server-side apply that makes a new one counts as a create too.
const VERBS: [&str; 3] = ["get", "patch", "create"];

struct Deployer<'a> {
    owner: &'a Deployed,
    account: Key<'a>,
    /// The place of `serviceAccountName`.
    span: Span,
    bindings: Vec<BoundRole<'a>>,
}

/// The rights that one binding gives.
struct BoundRole<'a> {
    binding: &'a Object,
    /// None for a ClusterRoleBinding. Empty if it is not known.
    namespace: Option<&'a str>,
    /// None where the role is not all in sight, and so may allow anything.
    rules: Option<Vec<&'a Node>>,
}

/// A request that no binding allows.
struct DeniedRequest<'a> {
    object: &'a Object,
    resource: &'a str,
    /// Empty for a cluster-scoped object.
    namespace: &'a str,
    verbs: Vec<&'static str>,
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let Some(deployer) = Deployer::of(model) else {
        return Vec::new();
    };
    let created = model.plan.created();
    let denied = created.filter_map(|(member, _)| deployer.denial(model, member));
    let mut diagnostics = Vec::new();
    for requests in group_by(denied, |request| (request.resource, request.namespace)) {
        diagnostics.extend(Diagnostic::merge(requests.iter().map(|request| {
            (
                deployer.report(model, request),
                format!("nor {}", request.object),
            )
        })));
    }
    diagnostics
}

impl<'a> Deployer<'a> {
    /// None unless the repository has both the ServiceAccount and a binding for it. Otherwise its
    /// rights come from elsewhere.
    fn of(model: &Model<'a>) -> Option<Self> {
        let owner = model.set.owner.as_deref()?;
        let (name, span) = owner.kustomization()?.service_account.as_ref()?;
        let account = Key::new(
            kind::SERVICE_ACCOUNT,
            &owner.object.namespace,
            name.known()?,
        );
        if owner.destination.is_remote() || account.namespace.is_empty() {
            return None;
        }
        model.manifests(account).first()?;
        let mut bindings = Vec::new();
        for kind in ["RoleBinding", "ClusterRoleBinding"] {
            for binding in model.anywhere(GroupKind::new(RBAC, kind)) {
                let subjects = binding.object.root["subjects"].items();
                if subjects
                    .iter()
                    .any(|it| may_name(it, binding.namespace, account))
                {
                    bindings.push(BoundRole::of(model, binding));
                }
            }
        }
        // A binding for a whole group says nothing of where this account gets its own rights.
        let mut subjects = bindings
            .iter()
            .flat_map(|it| it.binding.root["subjects"].items());
        subjects.find(|subject| subject["name"].text().ends_with(account.name))?;
        Some(Self {
            owner,
            account,
            span: *span,
            bindings,
        })
    }

    fn denial(&self, model: &Model<'a>, member: MemberId) -> Option<DeniedRequest<'a>> {
        let object = model.object(member);
        let resource = model.kinds.plural(&object.group, &object.kind)?;
        let namespace = match model.scope(member)? {
            Scope::Cluster => "",
            Scope::Namespaced => match model.namespace(member) {
                unknown if unknown.is_empty() || has_unknown_part(unknown) => return None,
                namespace => namespace,
            },
        };
        // To the server, a request for a Namespace is one within that namespace.
        let within = if object.is_namespace() {
            &object.name
        } else {
            namespace
        };
        let mut verbs = VERBS.to_vec();
        verbs.retain(|verb| {
            !self
                .bindings
                .iter()
                .any(|it| it.allows(verb, object, resource, within))
        });
        if verbs.is_empty() {
            return None;
        }
        Some(DeniedRequest {
            object,
            resource,
            namespace,
            verbs,
        })
    }

    fn report(&self, model: &Model, request: &DeniedRequest) -> Diagnostic {
        let DeniedRequest {
            object, resource, ..
        } = *request;
        let (place, binding) = match request.namespace {
            "" => (String::new(), "a ClusterRoleBinding"),
            namespace => (format!(" in namespace {namespace}"), "a RoleBinding there"),
        };
        let message = format!(
            "Flux cannot apply {object}: nothing here lets ServiceAccount {}/{} {} {resource}{place}",
            self.account.namespace,
            self.account.name,
            wording::list(&request.verbs, "or"),
        );
        let position = &model.set.position;
        let mut finding = object
            .diagnostic(
                Rule::MissingPermission,
                Severity::Warning,
                object.kind_span(),
                message,
            )
            .label("forbidden")
            .related(self.owner.object.at(self.span), "applied as this account")
            .help(format!(
                "grant that with {binding}, or have another Kustomization apply the object"
            ));
        for BoundRole { binding, .. } in self.bindings.iter().take(wording::MAX_NAMED) {
            let place = position.written_place(binding, binding.name_span());
            finding = finding.citing(place, "it has the rights of this binding");
        }
        finding
    }
}

impl<'a> BoundRole<'a> {
    fn of(model: &Model<'a>, AppliedObject { object, namespace }: AppliedObject<'a>) -> Self {
        let reference = &object.root["roleRef"];
        let (kind, name) = (reference["kind"].text(), reference["name"].text());
        let of_role = if kind == "Role" { namespace } else { "" };
        let roles = model.manifests(Key::new(GroupKind::new(RBAC, kind), of_role, name));
        let is_whole = |role: &AppliedObject| {
            role.object.root.get("aggregationRule").is_none()
                && role.object.root.get("rules").is_some()
        };
        let rules = if !roles.is_empty() && roles.iter().all(is_whole) {
            Some(
                roles
                    .iter()
                    .flat_map(|role| role.object.root["rules"].items())
                    .collect(),
            )
        } else {
            None
        };
        Self {
            binding: object,
            namespace: if object.kind == "RoleBinding" {
                Some(namespace)
            } else {
                None
            },
            rules,
        }
    }

    fn allows(&self, verb: &str, object: &Object, resource: &str, namespace: &str) -> bool {
        let is_in_scope = self.namespace.is_none_or(|own| {
            !namespace.is_empty() && (own == namespace || own.is_empty() || has_unknown_part(own))
        });
        let Some(rules) = &self.rules else {
            return is_in_scope;
        };
        is_in_scope
            && rules.iter().any(|rule| {
                let names = &rule["resourceNames"];
                lists(&rule["verbs"], verb)
                    && lists(&rule["apiGroups"], &object.group)
                    && lists(&rule["resources"], resource)
                    && (names.items().is_empty() || lists(names, &object.name))
            })
    }
}

fn lists(list: &Node, wanted: &str) -> bool {
    let mut items = list.items().iter().map(Node::text);
    items.any(|item| item == wanted || item == "*" || has_unknown_part(item))
}

/// `binding_namespace` stands in for the namespace of a subject that has none.
fn may_name(subject: &Node, binding_namespace: &str, account: Key) -> bool {
    let name = subject["name"].text();
    let namespace = subject["namespace"].as_str().unwrap_or(binding_namespace);
    match subject["kind"].text() {
        _ if has_unknown_part(name) => true,
        "ServiceAccount" => {
            name == account.name
                && (namespace == account.namespace
                    || namespace.is_empty()
                    || has_unknown_part(namespace))
        }
        "User" => {
            name == format!(
                "system:serviceaccount:{}:{}",
                account.namespace, account.name
            )
        }
        _ => {
            matches!(name, "system:authenticated" | "system:serviceaccounts")
                || name.strip_prefix("system:serviceaccounts:") == Some(account.namespace)
        }
    }
}
