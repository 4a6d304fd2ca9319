"""The trees that the benchmark runs on. Each writer takes a folder and a size."""

import re
from collections.abc import Callable
from pathlib import Path

PROFILES = ["self-managed-high-availability", "ibm-cloud-managed", "hypershift"]
FEATURE_SETS = ["Default", "TechPreviewNoUpgrade", "DevPreviewNoUpgrade", "CustomNoUpgrade"]
CAPABILITIES = ["Build", "Console", "Ingress", "Insights", "MachineAPI", "NodeTuning", "Storage"]
RBAC = "rbac.authorization.k8s.io"
LABELS = """  labels:
    team: depot
    app.kubernetes.io/managed-by: platform
    depot.example/cost-centre: warehouse
"""


def manifest(
    api: str, kind: str, name: str, namespace: str = "", rest: str = "", notes: str = ""
) -> str:
    place = f"  namespace: {namespace}\n" if namespace else ""
    metadata = f"metadata:\n  name: {name}\n{place}{LABELS}{notes}"
    return f"---\napiVersion: {api}\nkind: {kind}\n{metadata}{rest}"


def deployment(name: str, namespace: str) -> str:
    spec = f"""spec:
  replicas: 2
  selector:
    matchLabels:
      run: {name}
  template:
    metadata:
      labels:
        run: {name}
    spec:
      serviceAccountName: {name}
      containers:
      - name: server
        image: depot/{name}:2.0
        command: [serve, --listen=:9000]
        envFrom:
        - configMapRef:
            name: {name}
        - secretRef:
            name: {name}
        ports:
        - containerPort: 9000
        livenessProbe:
          tcpSocket:
            port: 9000
        resources:
          limits:
            cpu: 500m
            memory: 1Gi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - name: scratch
          mountPath: /var/lib/depot
      volumes:
      - name: scratch
        emptyDir:
          sizeLimit: 100Mi
      terminationGracePeriodSeconds: 45
"""
    return manifest("apps/v1", "Deployment", name, namespace, spec)


def app(name: str) -> list[str]:
    """Ten objects in seven files, with about 3.4 kB of text."""

    def core(kind: str, rest: str = "") -> str:
        return manifest("v1", kind, name, name, rest)

    rules = "rules:\n- apiGroups: [apps]\n  resources: [deployments]\n  verbs: [get]\n"
    grant = f"roleRef:\n  apiGroup: {RBAC}\n  kind: Role\n  name: {name}\n"
    grant += f"subjects:\n- kind: ServiceAccount\n  name: {name}\n"
    target = f"    apiVersion: apps/v1\n    kind: Deployment\n    name: {name}\n"
    scaling = f"spec:\n  maxReplicas: 5\n  scaleTargetRef:\n{target}"
    return [
        manifest("v1", "Namespace", name),
        core("ResourceQuota", "spec:\n  hard:\n    pods: 20\n"),
        core("ServiceAccount")
        + manifest(f"{RBAC}/v1", "Role", name, name, rules)
        + manifest(f"{RBAC}/v1", "RoleBinding", name, name, grant),
        core("ConfigMap", "data:\n  MODE: fast\n") + core("Secret", "data:\n  KEY: a2V5\n"),
        deployment(name, name),
        core("Service", f"spec:\n  selector:\n    run: {name}\n  ports:\n  - port: 443\n"),
        manifest("autoscaling/v2", "HorizontalPodAutoscaler", name, name, scaling),
    ]


def apps(folder: Path, count: int) -> None:
    for number in range(count):
        home = folder / f"app{number:06}"
        home.mkdir()
        for index, text in enumerate(app(home.name)):
            (home / f"{index}0-part.yaml").write_text(text)


def one_file(folder: Path, count: int) -> None:
    (folder / "all.yaml").write_text("".join("".join(app(f"app{n}")) for n in range(count)))


def findings(folder: Path, count: int) -> None:
    """Ten findings for each unit of size, all in one file."""
    faulty = (
        manifest("v1", "ConfigMap", f"map{n}", f"absent{n}", "data:\n  debug: on\n")
        for n in range(count * 5)
    )
    (folder / "all.yaml").write_text("".join(faulty))


def one_cause(folder: Path, count: int) -> None:
    """Ten objects for each unit of size, all ahead of their one Namespace."""
    early = (manifest("v1", "ConfigMap", f"map{n}", "late") for n in range(count * 10))
    (folder / "all.yaml").write_text("".join(early) + manifest("v1", "Namespace", "late"))


def webhooks(folder: Path, count: int) -> None:
    """Apps, every fourth with a webhook over all Deployments of its own namespace."""
    apps(folder, count)
    for home in sorted(folder.iterdir())[::4]:
        hooks = f"""webhooks:
- name: {home.name}.depot.example
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {{name: {home.name}, namespace: {home.name}}}
  namespaceSelector:
    matchLabels: {{kubernetes.io/metadata.name: {home.name}}}
  rules:
  - {{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}}
"""
        api, kind = "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"
        (home / "90-hook.yaml").write_text(manifest(api, kind, home.name, rest=hooks))


def release_notes(profiles: list[str], more: str = "") -> str:
    included = "".join(f'    include.release.openshift.io/{name}: "true"\n' for name in profiles)
    return f"  annotations:\n{included}{more}"


def chain(folder: Path, count: int) -> None:
    """CVO components, each of which needs the Namespace of the next before it makes its own."""
    notes = release_notes(PROFILES[:1])
    for n in range(count * 5):
        needs = manifest("v1", "ConfigMap", "a", f"link{n + 1}", notes=notes)
        makes = manifest("v1", "Namespace", f"link{n}", notes=notes)
        (folder / f"0000_50_part{n:06}_00.yaml").write_text(needs + makes)


def variants(folder: Path, count: int) -> None:
    """A release whose objects differ in profile, feature set and capabilities."""
    everywhere = release_notes(PROFILES)
    for n in range(count):
        space = manifest("v1", "Namespace", f"part{n}", notes=everywhere)
        (folder / f"0000_50_part{n}_00.yaml").write_text(space)
        needed = "+".join(name for bit, name in enumerate(CAPABILITIES) if (n % 127 + 1) >> bit & 1)
        for index in range(9):
            more = f"    release.openshift.io/feature-set: {FEATURE_SETS[index // 3]}\n"
            more += f"    capability.openshift.io/name: {needed}\n"
            notes = release_notes([PROFILES[index % 3]], more)
            variant = manifest("v1", "ConfigMap", "settings", f"part{n}", notes=notes)
            (folder / f"0000_50_part{n}_1{index}.yaml").write_text(variant)


SHAPES: dict[str, Callable[[Path, int], None]] = {
    "one huge file": one_file,
    "many findings": findings,
    "one cause for many objects": one_cause,
    "many webhooks": webhooks,
    "a long chain": chain,
    "many variants": variants,
}


def policy(name: str, most: int) -> str:
    api, rule = "admissionregistration.k8s.io/v1", "apiGroups: [apps], apiVersions: [v1]"
    spec = f"""spec:
  matchConstraints:
    resourceRules: [{{{rule}, operations: [CREATE, UPDATE], resources: [deployments]}}]
  validations:
  - expression: object.spec.replicas <= {most} && object.spec.template.spec.containers.all(c, has(c.resources.limits))
"""
    binding = f"spec:\n  policyName: {name}\n  validationActions: [Deny]\n"
    return manifest(api, "ValidatingAdmissionPolicy", name, rest=spec) + manifest(
        api, "ValidatingAdmissionPolicyBinding", name, rest=binding
    )


def under_policies(folder: Path, deployments: int, policies: int) -> None:
    (folder / "0_policies.yaml").write_text(
        "".join(policy(f"p{n}", 3 + n) for n in range(policies))
    )
    needed = manifest("v1", "ConfigMap", "shared", "default") + manifest(
        "v1", "Secret", "shared", "default"
    )
    each = (deployment(f"app{n}", "default") for n in range(deployments))
    text = re.sub(r"(Ref:\n +name:) app\d+", r"\1 shared", "".join(each))
    (folder / "1_objects.yaml").write_text(needed + re.sub(r" +serviceAccountName: .*\n", "", text))


def under_one_policy(folder: Path, size: int) -> None:
    under_policies(folder, size, 1)


def many_policies(folder: Path, size: int) -> None:
    under_policies(folder, 100, size)
