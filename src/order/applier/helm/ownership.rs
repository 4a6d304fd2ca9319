//! Helm refuses to install an object that the cluster has already, unless it belongs to the same
//! release.
//!
//! Follows `existingResourceConflict` in `pkg/action/validate.go` of helm/helm.

use super::deletion::is_deleted_on_success;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::{Scope, kubernetes};
use crate::kube::manifest::{Object, hooks};
use crate::kube::needs::Key;
use crate::set::Set;
use crate::set::graph::Manner;

const RELEASE_NAME: &str = "meta.helm.sh/release-name";
const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";

pub struct Release<'a> {
    pub set: &'a Set,
    /// The namespace that the chart was rendered for, which is only assumed unless the set names
    /// it.
    pub namespace: &'a str,
}

impl<'a> Release<'a> {
    /// For an object that is no hook and is not in `crds/`.
    pub fn conflict(&self, object: &'a Object) -> Option<Diagnostic> {
        let key = self.key(object);
        let (found, severity) = self
            .in_cluster(object, key)
            .or_else(|| self.in_every_cluster(object, key))?;
        Some(Diagnostic { severity, ..found })
    }

    fn key(&self, object: &'a Object) -> Key<'a> {
        let namespace = match object.built_in_versions.first().and_then(|api| api.scope) {
            Some(Scope::Cluster) => "",
            Some(Scope::Namespaced) if object.namespace.is_empty() => self.namespace,
            _ => &object.namespace,
        };
        Key::new(object.group_kind(), namespace, &object.name)
    }

    fn in_cluster(&self, object: &Object, key: Key) -> Option<(Diagnostic, Severity)> {
        let position = &self.set.position;
        let copy = position
            .earlier(key)
            .find(|provision| provision.manner == Manner::Itself)?;
        let annotations = copy.object.annotations();
        let their_namespace = annotations[RELEASE_NAMESPACE].as_str();
        let own_name = self
            .set
            .rendering
            .as_ref()
            .and_then(|rendering| rendering.release_name.as_deref());
        let (owner, severity) = match annotations[RELEASE_NAME].as_str() {
            Some(name)
                if are_known_to_differ(Some(name), own_name)
                    || are_known_to_differ(their_namespace, self.set.namespace.as_deref()) =>
            {
                let namespace = their_namespace.unwrap_or_default();
                (
                    format!("belongs to the release {namespace}/{name}"),
                    Severity::Error,
                )
            }
            Some(_) => return None,
            // Helm adds the annotations as it installs, so a manifest that is no dump of the
            // cluster lacks them.
            None if copy.object.labels()["app.kubernetes.io/managed-by"].text() == "Helm" => {
                return None;
            }
            None => (
                "is in the cluster already, and in no release".to_owned(),
                Severity::Warning,
            ),
        };
        Some((
            refusal(object, &owner).related(position.location(copy), "the cluster's copy"),
            severity,
        ))
    }

    fn in_every_cluster(&self, object: &Object, key: Key<'a>) -> Option<(Diagnostic, Severity)> {
        // A template for the release's own Namespace has a finding of its own.
        if !kubernetes::has_object(key) || key == Key::of_namespace(self.namespace) {
            return None;
        }
        // Helm looks before it creates any namespace, and a new one has nothing in it yet.
        let is_assumed = key.namespace == self.namespace && self.set.namespace.is_none();
        let home = Key::of_namespace(key.namespace);
        let home_exists =
            kubernetes::has_object(home) || self.set.position.earlier(home).next().is_some();
        let is_cluster_wide = object
            .built_in_versions
            .iter()
            .any(|api| api.scope == Some(Scope::Cluster));
        Some(if is_cluster_wide || home_exists && !is_assumed {
            (refusal(object, "comes with every cluster"), Severity::Error)
        } else {
            (
                refusal(object, "comes with its namespace"),
                Severity::Warning,
            )
        })
    }

    /// Helm 3 creates each object, and fails on one that a pre-install hook has left. Helm 4
    /// applies over it.
    pub fn left_by_hook(&self, object: &'a Object, hook: &'a Object) -> Option<Diagnostic> {
        let is_left = self.key(hook) == self.key(object)
            && hooks::helm_events(hook).any(|event| event == "pre-install")
            && !is_deleted_on_success(hook);
        if !is_left {
            return None;
        }
        let message = format!(
            "{object} is also a pre-install hook, and Helm 3 fails to create it a second time"
        );
        let help = format!(
            "give the hook `{}: hook-succeeded`, or another name",
            hooks::HELM_DELETE_POLICY
        );
        let diagnostic = object.warning(Rule::DuplicateObject, object.name_span(), message);
        Some(diagnostic.related(hook.at_name(), "the hook").help(help))
    }
}

/// Helm 3 fails to create a hook that runs both before and after the install, and is not deleted in
/// between.
pub fn left_by_first_run(hook: &Object) -> Option<Diagnostic> {
    let runs_twice = ["pre-install", "post-install"]
        .iter()
        .all(|event| hooks::helm_events(hook).any(|it| it == *event));
    // With no policy, Helm deletes the hook before it creates it.
    let policies: Vec<String> = hooks::helm_delete_policies(hook).collect();
    let stays = !policies.is_empty()
        && !policies
            .iter()
            .any(|policy| policy == "before-hook-creation");
    if !runs_twice || !stays || is_deleted_on_success(hook) {
        return None;
    }
    let message = format!(
        "{hook} is left from pre-install, so Helm 3 fails to create it again at post-install"
    );
    let span = hook.annotations()[hooks::HELM_DELETE_POLICY].span;
    Some(
        hook.warning(Rule::DuplicateObject, span, message)
            .help("add `before-hook-creation` to this policy"),
    )
}

fn are_known_to_differ(theirs: Option<&str>, own: Option<&str>) -> bool {
    theirs.zip(own).is_some_and(|(theirs, own)| theirs != own)
}

fn refusal(object: &Object, why: &str) -> Diagnostic {
    let message =
        format!("{object} {why}: Helm refuses to install over an object that is not the release's");
    (object.error(Rule::DuplicateObject, object.name_span(), message)).help(
        "rename it or drop the template; or, to adopt the object, install with --take-ownership",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::source::Source;
    use crate::kube::manifest::File;

    #[test]
    fn a_hook_that_runs_twice_must_be_deleted_in_between() {
        for (events, policy, fails) in [
            ("pre-install,post-install", "hook-failed", true),
            (
                "pre-install,post-install",
                "hook-failed,before-hook-creation",
                false,
            ),
            ("pre-install,post-install", "hook-succeeded", false),
            ("pre-install", "hook-failed", false),
        ] {
            let annotations =
                format!("{{helm.sh/hook: '{events}', helm.sh/hook-delete-policy: '{policy}'}}");
            let text = format!(
                "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a, annotations: {annotations}}}"
            );
            let file = File::read(Source::new("a.yaml", text));
            assert_eq!(
                left_by_first_run(&file.objects[0]).is_some(),
                fails,
                "{events} {policy}"
            );
        }
    }
}
