"""Seeded random folders. Every name carries its round, so that many rounds can share a cluster."""

import json
import random
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(eq=False)
class Item:
    """One object, what it depends on, and where it was written."""

    body: dict
    needs: list = field(default_factory=list)
    file: str = ""
    lines: range = range(0)

    @property
    def kind(self):
        return self.body["kind"]

    @property
    def name(self):
        return self.body["metadata"]["name"]

    def __repr__(self):
        return f"{self.kind} {self.name} ({self.file})"


def manifest(api_version, kind, name, namespace=None, needs=(), **rest):
    metadata = {"name": name, "labels": {"round": name.split("-")[0]}}
    if namespace:
        metadata["namespace"] = namespace.name
    body = {"apiVersion": api_version, "kind": kind, "metadata": metadata, **rest}
    return Item(body, [need for need in (namespace, *needs) if need])


def pod_spec(account, priority):
    container = {"name": "main", "image": "app", "ports": [{"containerPort": 8443}]}
    spec = {"serviceAccountName": account.name, "containers": [container]}
    return spec | ({"priorityClassName": priority.name} if priority else {})


def custom_kind(tag, rng, namespace):
    group, scope = f"{tag}.example.com", rng.choice(["Namespaced", "Cluster"])
    spec = {
        "type": "object",
        "required": ["size"],
        "properties": {
            "size": {"type": "integer", "minimum": 1},
            "limit": {"type": "integer", "default": 10},
            "code": {"type": "string", "pattern": "^[a-z]+$", "maxLength": 20},
        },
        "x-kubernetes-validations": [{"rule": "self.size <= self.limit"}],
    }
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    versions = [
        {"name": name, "served": name == "v1", "storage": name == "v1", "schema": schema}
        for name in ("v1", "v2")
    ]
    names = {"kind": "Cart", "plural": "carts"}
    definition = {"group": group, "scope": scope, "names": names, "versions": versions}
    crd = manifest(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"carts.{group}", spec=definition
    )
    cart = manifest(f"{group}/v1", "Cart", f"{tag}-cart", namespace, [crd], spec={"size": 3})
    return [crd, cart]


def webhook(tag, rng, namespace, account):
    labels = {"app": "guard", "round": tag}
    template = {"metadata": {"labels": labels}, "spec": pod_spec(account, None)}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    backend = manifest("apps/v1", "Deployment", f"{tag}-guard", namespace, spec=spec)
    ports = {"selector": labels, "ports": [{"port": 443, "targetPort": 8443}]}
    service = manifest("v1", "Service", f"{tag}-service", namespace, spec=ports)
    resources = ["configmaps", "pods", "carts", "services", "deployments", "*", "pods/exec"]
    rule = {
        "apiGroups": ["*"],
        "apiVersions": ["*"],
        "operations": [rng.choice(["CREATE", "CREATE", "*", "DELETE"])],
        "resources": [rng.choice(resources)],
        "scope": rng.choice(["*", "Namespaced", "Namespaced", "Cluster"]),
    }
    hook = {
        "name": f"{tag}.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": 1,
        "failurePolicy": rng.choice(["Fail", "Fail", "Fail", "Ignore"]),
        "clientConfig": {"service": {"name": service.name, "namespace": namespace.name}},
        "objectSelector": {"matchLabels": {"round": tag}},
        "rules": [rule],
    }
    if rng.random() < 0.4:
        operator = rng.choice(["In", "NotIn"])
        term = {"key": "kubernetes.io/metadata.name", "operator": operator}
        hook["namespaceSelector"] = {"matchExpressions": [term | {"values": [namespace.name]}]}
    kind = rng.choice(["Validating", "Mutating"]) + "WebhookConfiguration"
    config = manifest("admissionregistration.k8s.io/v1", kind, f"{tag}-hook", webhooks=[hook])
    return [*([service] if rng.random() < 0.85 else []), backend, config]


# By kind: a path and a value for it. Some are valid and some are not; the server decides.
EDITS = {
    "ConfigMap": [("data", {"a b": "c"}), ("data", {"a": 1}), ("dat", {}), ("data", {"a.b": ""})],
    "Cart": [
        ("spec.size", 0),
        ("spec.size", 11),
        ("spec.size", 10),
        ("spec.code", "A"),
        ("spec.code", "a"),
        ("spec.colour", "red"),
        ("spec", {}),
    ],
    "Pod": [
        ("spec.restartPolicy", "Sometimes"),
        ("spec.restartPolicy", ""),
        ("spec.hostNetwork", True),
        ("spec.containers.0.name", "Main"),
        ("spec.containers.0.ports.0.containerPort", 70000),
        ("spec.containers.0.resources", {"requests": {"cpu": "2"}, "limits": {"cpu": "1"}}),
        ("spec.containers.0.resources", {"requests": {"cpu": 0.5}}),
        ("spec.containers.0.volumeMounts", [{"name": "absent", "mountPath": "/a"}]),
        ("spec.containers.0.securityContext", {"privileged": True}),
        ("spec.nodeSelector", None),
    ],
    "ServiceAccount": [("metadata.labels.a/b/c", "d"), ("automountServiceAccountToken", "no")],
    "Namespace": [
        ("metadata.labels", {"pod-security.kubernetes.io/enforce": "baseline"}),
        ("metadata.labels", {"pod-security.kubernetes.io/enforce": "restricted"}),
    ],
}


def edit(item, rng):
    if item.kind == "Cart" and rng.random() < 0.2:
        item.body["apiVersion"] = item.body["apiVersion"].replace("/v1", "/v2")
        return
    path, value = rng.choice(EDITS[item.kind])
    *parents, last = path.split(".")
    target = item.body
    for key in parents:
        target = target[int(key) if key.isdigit() else key]
    target[last] = value


def objects(tag, rng, with_webhook):
    """In an order that applies."""
    namespaces = [manifest("v1", "Namespace", f"{tag}-ns{n}") for n in range(rng.randint(1, 2))]
    home = namespaces[0]
    account = manifest("v1", "ServiceAccount", f"{tag}-account", home)
    priority = None
    if rng.random() < 0.5:
        priority = manifest("scheduling.k8s.io/v1", "PriorityClass", f"{tag}-class", value=10)
    items = [
        *namespaces,
        account,
        *([priority] if priority else []),
        *custom_kind(tag, rng, rng.choice(namespaces)),
        manifest("v1", "ConfigMap", f"{tag}-settings", rng.choice(namespaces)),
        manifest(
            "v1", "Pod", f"{tag}-pod", home, [account, priority], spec=pod_spec(account, priority)
        ),
    ]
    for item in items:
        if item.kind in EDITS and rng.random() < 0.2:
            edit(item, rng)
    return items + (webhook(tag, rng, home, account) if with_webhook else [])


def write(folder: Path, seed: int):
    """Writes one folder, and returns its applier and its objects."""
    rng = random.Random(seed)
    applier = rng.choice(["sequential"] * 3 + ["kubectl"])
    # Within one run of kubectl, whether a new webhook is in effect yet is a race.
    items = objects(f"r{seed}", rng, applier == "sequential" and rng.random() < 0.6)
    for _ in range(rng.choice([0, 1, 1, 2, 3, 10])):
        moved = items.pop(rng.choice([-1, rng.randrange(len(items))]))
        items.insert(rng.randrange(len(items) + 1), moved)
    if rng.random() < 0.15:
        items.remove(rng.choice(items))

    width, number, text, previous = rng.choice([3, 3, 3, 1]), 0, "", None
    for item in items:
        is_alone = previous is None or "Webhook" in previous.kind or "Webhook" in item.kind
        if is_alone or rng.random() < 0.75:
            number, text = number + rng.randint(1, 20), ""
        first_line = text.count("\n") + 1
        text += f"---\n{json.dumps(item.body, indent=1)}\n"
        item.file, item.lines = (
            f"{number:0{width}}_part.yaml",
            range(first_line, text.count("\n") + 1),
        )
        (folder / item.file).write_text(text)
        previous = item
    return applier, items
