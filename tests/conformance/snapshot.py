#!/usr/bin/env python3
"""Takes snapshots of a real API server, as its administrator and as a user of one namespace.

Each must only read, hold no credential, stay the same, and give the server's own verdicts.
"""

import argparse
import base64
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "schemas"))

from control_plane import control_plane

CANARY = "canary-4f1c9a"
RBAC, ADMISSION = "rbac.authorization.k8s.io/v1", "admissionregistration.k8s.io/v1"
AUDIT_POLICY = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]}


def manifest(api_version, kind, key, labels=None, **rest):
    namespace, _, name = key.rpartition("/")
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    metadata = {field: value for field, value in metadata.items() if value}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **rest}


def contents():
    fields = {"description": {"type": "string"}, "on": {"type": "string", "enum": ["y", "n"]}}
    schema = {"type": "object", "description": CANARY, "properties": fields}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"kind": "Widget", "plural": "widgets"}
    crd = {"group": "example.com", "names": names, "scope": "Namespaced", "versions": [version]}
    rule = {"apiGroups": ["apps"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"]}
    webhook = {"rules": [rule], "sideEffects": "None", "admissionReviewVersions": ["v1"]}
    service = {"namespace": "depot", "name": "guard"}
    webhooks = [
        {**webhook, "name": "a.example.com", "clientConfig": {"service": service}},
        {
            **webhook,
            "name": "b.example.com",
            "clientConfig": {"url": f"https://127.0.0.1/{CANARY}"},
        },
    ]
    policy = {
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": "true"}],
    }
    down = {"group": "down.example.com", "version": "v1", "service": service}
    down |= {"groupPriorityMinimum": 1, "versionPriority": 1}
    reads = {"apiGroups": [""], "resources": ["secrets", "namespaces"], "verbs": ["get", "list"]}
    binding = {"roleRef": {"kind": "Role", "name": "dev"}}
    binding["subjects"] = [{"kind": "ServiceAccount", "name": "dev", "namespace": "shop"}]
    storage = {"provisioner": "example.com/disk", "parameters": {"password": CANARY}}
    return [
        manifest("v1", "Namespace", "shop", {"pod-security.kubernetes.io/enforce": "baseline"}),
        manifest("v1", "Namespace", "depot"),
        manifest("v1", "Secret", "shop/db", type="example.com/login", stringData={"key": CANARY}),
        manifest("v1", "Secret", "depot/other", stringData={"key": CANARY}),
        manifest("v1", "ConfigMap", "shop/settings", data={"key": CANARY}),
        manifest("v1", "ServiceAccount", "shop/dev"),
        manifest("v1", "Service", "depot/guard", spec={"ports": [{"port": 443}]}),
        manifest("v1", "ResourceQuota", "depot/few", spec={"hard": {"pods": "2"}}),
        manifest(RBAC, "Role", "shop/dev", rules=[reads]),
        manifest(RBAC, "RoleBinding", "shop/dev", **binding),
        manifest(RBAC, "ClusterRole", "two words"),
        manifest("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=10),
        manifest("storage.k8s.io/v1", "StorageClass", "disk", **storage),
        manifest(
            "apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", spec=crd
        ),
        manifest("apiregistration.k8s.io/v1", "APIService", "v1.down.example.com", spec=down),
        manifest(ADMISSION, "ValidatingAdmissionPolicy", "lenient", spec=policy),
        manifest(ADMISSION, "ValidatingWebhookConfiguration", "guard", webhooks=webhooks),
    ]


def probes():
    """Objects that the server accepts or refuses because of what it has."""

    def pod(name, **spec):
        env = [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "db", "key": "key"}}}]
        containers = [{"name": "a", "image": "a", "env": env}]
        spec = {"containers": containers, "serviceAccountName": "dev", **spec}
        return manifest("v1", "Pod", f"shop/{name}", spec=spec)

    return [
        pod("sound", priorityClassName="urgent"),
        pod("on-the-host", hostPID=True),
        manifest("v1", "Secret", "shop/db", type="example.com/login", stringData={"key": "new"}),
        manifest("example.com/v1", "Widget", "shop/sound", description="a", on="y"),
        manifest("example.com/v1", "Widget", "shop/not-in-enum", on="maybe"),
        manifest("example.com/v2", "Widget", "shop/not-served"),
    ]


def kubectl(cluster, *args, stdin=""):
    result = cluster.kubectl(*args, stdin=stdin)
    assert result.returncode == 0, result.stderr
    return result.stdout


def run(binary, cluster, folder):
    def kubeorder(*args, kubeconfig=cluster.kubeconfig):
        env = {"PATH": f"{cluster.programs}{os.pathsep}{os.defpath}", "HOME": str(folder)}
        env["KUBECONFIG"] = str(kubeconfig)
        options = {"cwd": folder, "env": env, "capture_output": True, "text": True}
        return subprocess.run([binary, *args], check=False, **options)

    def apply(*objects):
        kubectl(cluster, "apply", "-f", "-", stdin="\n".join(map(json.dumps, objects)))

    apply(*contents())
    kubectl(cluster, "wait", "--for=condition=Established", "crd/widgets.example.com")

    audited = len((folder / "audit.log").read_text().splitlines())
    taken = kubeorder("snapshot", "-o", "cluster.yaml")
    assert taken.returncode == 0 and "not allowed" not in taken.stderr, taken.stderr
    events = map(json.loads, (folder / "audit.log").read_text().splitlines()[audited:])
    verbs = {event["verb"] for event in events if event["user"]["username"] == "admin"}
    assert verbs == {"get", "list"}, verbs

    text = (folder / "cluster.yaml").read_text()
    for absent in (CANARY, base64.b64encode(CANARY.encode()).decode(), "last-applied", "uid:"):
        assert absent not in text, absent
    held = [
        "name: few",
        "name: lenient",
        "name: disk",
        "name: guard",
        "- depot/other",
        "two words",
    ]
    assert [part for part in held if part not in text] == []

    # A new value, an annotation and a Helm upgrade change nothing.
    apply(manifest("v1", "Secret", "shop/sh.helm.release.v1.a.v2", type="helm.sh/release.v1"))
    apply(manifest("v1", "ConfigMap", "shop/settings", data={"key": "new"}))
    kubectl(cluster, "annotate", "namespace/shop", "example.com/seen=today")
    assert kubeorder("snapshot").stdout == text

    refused = 0
    for probe in probes():
        (folder / "probe.json").write_text(json.dumps(probe))
        server = cluster.kubectl("apply", "--dry-run=server", "-f", str(folder / "probe.json"))
        checked = kubeorder("probe.json", "--existing", "cluster.yaml", "--format", "json")
        severities = {found["severity"] for found in json.loads(checked.stdout)["diagnostics"]}
        expected = {"error"} if server.returncode else set()
        assert severities - {"note"} == expected, (server.stderr, checked.stdout)
        refused += bool(server.returncode)
    assert refused == 3, refused
    version = json.loads(checked.stdout)["sets"][0]["kubernetes_version"]
    assert cluster.get("/version")["gitVersion"].startswith(f"v{version}."), version

    config = json.loads(cluster.kubeconfig.read_text())
    config["contexts"][0]["context"]["namespace"] = "shop"
    token = kubectl(cluster, "create", "token", "dev", "--namespace=shop").strip()
    config["users"][0]["user"]["token"] = token
    (folder / "dev").write_text(json.dumps(config))
    partial = kubeorder("snapshot", kubeconfig=folder / "dev")
    assert partial.returncode == 0, partial.stderr
    for line in ("secrets, except for namespace shop", "configmaps", "services"):
        assert f"\n  {line}\n" in partial.stderr, partial.stderr
    assert "- shop/db\n" in partial.stdout and "enforce: baseline" in partial.stdout, partial.stdout
    assert "depot" not in partial.stdout and "- resource: configmaps" in partial.stdout

    config["users"][0]["user"]["token"] = "expired"
    (folder / "dev").write_text(json.dumps(config))
    failed = kubeorder("snapshot", "-o", "cluster.yaml", kubeconfig=folder / "dev")
    assert failed.returncode == 2 and (folder / "cluster.yaml").read_text() == text, failed.stderr


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default="target/debug/kubeorder")
    parser.add_argument("--server", default="1.34.3", help="a kubernetes-server of conda-forge")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "audit.json").write_text(json.dumps(AUDIT_POLICY))
        audit = [f"--audit-policy-file={name}/audit.json", f"--audit-log-path={name}/audit.log"]
        with control_plane(options.server, flags=audit) as cluster:
            run(options.bin.resolve(), cluster, folder)
    print("snapshot: passed")


if __name__ == "__main__":
    main()
