//! The references of kinds other than workloads.

use super::{AppliedObject, Needs, When, text_or};
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::{CORE, RBAC, split_api_version};

pub(super) fn collect<'a>(
    AppliedObject { object, namespace }: AppliedObject<'a>,
    needs: &mut Needs<'a>,
) {
    match (object.group.as_str(), object.kind.as_str()) {
        (RBAC, "RoleBinding" | "ClusterRoleBinding") => {
            let role = &object.root["roleRef"];
            match role["kind"].text() {
                "Role" => needs.add(When::Eventually, kind::ROLE, namespace, &role["name"]),
                "ClusterRole" => needs.add(When::Eventually, kind::CLUSTER_ROLE, "", &role["name"]),
                _ => {}
            }
            for subject in object.root["subjects"]
                .items()
                .iter()
                .filter(|subject| subject["kind"].text() == "ServiceAccount")
            {
                needs.add(
                    When::Eventually,
                    kind::SERVICE_ACCOUNT,
                    text_or(&subject["namespace"], namespace),
                    &subject["name"],
                );
            }
        }
        (CORE, "Secret") if object.is_token_secret() => {
            needs.add(
                When::Survival,
                kind::SERVICE_ACCOUNT,
                namespace,
                &object.annotations()["kubernetes.io/service-account.name"],
            );
        }
        ("networking.k8s.io", "Ingress") => {
            let spec = object.spec();
            let paths = spec["rules"]
                .items()
                .iter()
                .flat_map(|rule| rule["http"]["paths"].items());
            for backend in paths
                .map(|path| &path["backend"])
                .chain([&spec["defaultBackend"]])
            {
                // The AWS load balancer controller takes such a name for an action, not a Service.
                if backend["service"]["port"]["name"].text() != "use-annotation" {
                    needs.add(
                        When::Eventually,
                        kind::SERVICE,
                        namespace,
                        &backend["service"]["name"],
                    );
                }
            }
            for tls in spec["tls"].items() {
                needs.add(
                    When::Eventually,
                    kind::SECRET,
                    namespace,
                    &tls["secretName"],
                );
            }
        }
        ("route.openshift.io", "Route") => {
            let spec = object.spec();
            for target in spec["alternateBackends"]
                .items()
                .iter()
                .chain([&spec["to"]])
            {
                needs.add(When::Eventually, kind::SERVICE, namespace, &target["name"]);
            }
        }
        ("autoscaling", "HorizontalPodAutoscaler")
        | ("autoscaling.k8s.io", "VerticalPodAutoscaler")
        | ("keda.sh", "ScaledObject") => {
            let spec = object.spec();
            let target = spec.get("scaleTargetRef").unwrap_or(&spec["targetRef"]);
            let (group, _) = split_api_version(text_or(&target["apiVersion"], "apps/v1"));
            let kind = GroupKind::new(group, text_or(&target["kind"], "Deployment"));
            needs.add(When::Eventually, kind, namespace, &target["name"]);
        }
        ("apiregistration.k8s.io", "APIService") => {
            let spec = object.spec();
            needs.add(
                When::Eventually,
                kind::SERVICE,
                spec["service"]["namespace"].text(),
                &spec["service"]["name"],
            );
        }
        _ => {}
    }
}
