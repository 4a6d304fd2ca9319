#!/usr/bin/env python3
"""Applies a random folder to a real API server, changes it, and applies it again.

With kubectl, by client-side or server-side apply, the objects that `--since` gives an error must be
those that are refused. Under Helm, the objects that it says are deleted must be those that go.
"""

import copy
import json
import os
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "schemas"))

import helm
import objects
import trial
from control_plane import control_plane

ABSENT = object()

# By kind: a path and a value for it. Each is valid in a new object; the server judges the update.
EDITS = {
    "Deployment": [
        ("spec.replicas", 2),
        ("spec.strategy", {"type": "Recreate"}),
        ("spec.selector.matchLabels.tier", "web"),
        ("spec.template.spec.containers.0.image", "app:2"),
    ],
    "StatefulSet": [
        ("spec.serviceName", "other"),
        ("spec.podManagementPolicy", "Parallel"),
        ("spec.podManagementPolicy", "OrderedReady"),
        ("spec.updateStrategy", {"type": "OnDelete"}),
        ("spec.minReadySeconds", 5),
    ],
    "Job": [
        ("spec.template.spec.containers.0.image", "app:2"),
        ("spec.template.spec.containers.0.imagePullPolicy", "Always"),
        ("spec.parallelism", 2),
        ("spec.completions", 2),
        ("spec.completionMode", "NonIndexed"),
    ],
    "Service": [
        ("spec.type", "NodePort"),
        ("spec.ports.0.port", 81),
        ("spec.sessionAffinity", "ClientIP"),
    ],
    "Secret": [
        ("type", "example.com/token"),
        ("type", "Opaque"),
        ("immutable", True),
        ("immutable", ABSENT),
        ("data", {"a": "Yg=="}),
    ],
    "PersistentVolumeClaim": [
        ("spec.accessModes", ["ReadWriteMany"]),
        ("spec.volumeMode", "Block"),
        ("spec.volumeMode", "Filesystem"),
        ("metadata.annotations", {"helm.sh/resource-policy": "keep"}),
    ],
    "RoleBinding": [("roleRef.name", "edit"), ("subjects", [{"kind": "Group", "name": "b"}])],
    "Cart": [
        ("spec.size", 2),
        ("spec.size", 4),
        ("spec.owner", "b"),
        ("spec.owner", ABSENT),
        ("spec.goods", []),
        ("spec.goods", [{"name": "b"}]),
        ("spec.notes", {}),
        ("spec.notes", ABSENT),
    ],
}


def cart_definition():
    goods = {
        "type": "array",
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["name"],
        "items": {
            "type": "object",
            "required": ["name"],
            "properties": {"name": {"type": "string"}},
        },
    }
    fields = {
        "size": {"type": "integer", "x-kubernetes-validations": [{"rule": "self >= oldSelf"}]},
        "owner": {"type": "string", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]},
        "notes": {"type": "object", "properties": {"a": {"type": "string"}}},
        "goods": goods,
    }
    root = {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": root}}
    spec = {"group": "shop.example.com", "scope": "Namespaced", "versions": [version]}
    spec["names"] = {"kind": "Cart", "plural": "carts"}
    api, name = "apiextensions.k8s.io/v1", "carts.shop.example.com"
    return objects.manifest(api, "CustomResourceDefinition", name, spec=spec)


def originals(tag):
    web, database = (objects.deployment(f"{tag}-{name}", []) for name in ("web", "database"))
    for workload in (web, database):
        workload["spec"]["template"]["metadata"]["labels"]["tier"] = "web"
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    grant = {"roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole"}}
    grant["roleRef"]["name"] = "view"
    cart = {"size": 3, "owner": "a", "goods": [{"name": "a"}], "notes": {"a": "b"}}
    return [
        web,
        database | {"kind": "StatefulSet"},
        objects.job(f"{tag}-job", []),
        objects.manifest("v1", "Service", f"{tag}-service", spec={"ports": [{"port": 80}]}),
        objects.manifest("v1", "Secret", f"{tag}-secret", data={"a": "YQ=="}),
        objects.manifest("v1", "PersistentVolumeClaim", f"{tag}-claim", spec=claim),
        objects.manifest("rbac.authorization.k8s.io/v1", "RoleBinding", f"{tag}-grant", **grant),
        objects.manifest("shop.example.com/v1", "Cart", f"{tag}-cart", spec=cart),
    ]


def edited(body, rng, chance):
    body = copy.deepcopy(body)
    while rng.random() < chance:
        path, value = rng.choice(EDITS[body["kind"]])
        *parents, last = path.split(".")
        target = body
        for key in parents:
            target = target[int(key) if key.isdigit() else key]
        if value is ABSENT:
            target.pop(last, None)
        else:
            target[last] = copy.deepcopy(value)
    return body


def write(folder, bodies):
    for old in folder.glob("*.yaml"):
        old.unlink()
    objects.write(folder, bodies)


def commit(folder):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    for args in (["init", "-q"], ["add", "--all"], [*identity, "commit", "-qm", "before"]):
        subprocess.run(["git", *args], cwd=folder, env=env, check=True)


def under_kubectl(cluster, options, tag, rng):
    """The names of the objects that kubeorder says are refused, and of those that are."""
    folder, applier = cluster.state / tag, rng.choice(["kubectl", "flux"])
    before = [edited(body, rng, 0.3) for body in originals(tag)]
    after = [edited(body, rng, 0.6) for body in before]

    def refused():
        how = ["--server-side"] if applier == "flux" else []
        run = cluster.kubectl("apply", *how, "-n", "default", "-o", "name", "-f", str(folder))
        applied = {line.partition("/")[2] for line in run.stdout.split()}
        return {body["metadata"]["name"] for body in before} - applied

    write(folder, before)
    commit(folder)
    if failed := refused():
        raise RuntimeError(f"{tag}: the first apply fails for {failed}")
    write(folder, after)
    flags = ["--since", "HEAD", "--applier", applier, "-n", "default", "--existing", "../crd.json"]
    found = trial.findings(options, folder, *flags, ".")
    return {it["object"]["name"] for it in found if it["severity"] == "error"}, refused()


def under_helm(cluster, options, tag, rng):
    """The names of the objects that kubeorder says are deleted, and of those that are."""
    folder, programs = cluster.state / tag, rng.choice(list(helm.install().values()))
    env = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}
    env |= {"KUBECONFIG": str(cluster.kubeconfig), "KUBECACHEDIR": str(cluster.state / "cache")}
    before = originals(tag)
    for body in rng.sample(before, 3):
        objects.annotate(body, *rng.choice([("helm.sh/resource-policy", "keep"), ("a", "b")]))

    def upgrade():
        command = [programs / "helm", "upgrade", "--install", "-n", "default", tag, "."]
        subprocess.run(command, cwd=folder, env=env, capture_output=True, check=True)

    def is_gone(body):
        name = f"{body['kind']}/{body['metadata']['name']}"
        run = cluster.kubectl("get", "-n", "default", "-o", "json", name)
        return run.returncode or "deletionTimestamp" in json.loads(run.stdout)["metadata"]

    write(folder / "templates", before)
    (folder / "Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}\n")
    commit(folder)
    upgrade()
    write(folder / "templates", rng.sample(before, rng.randint(1, 6)))
    command = [options.bin, "plan", "--since", "HEAD", "--format", "json", "."]
    plan = subprocess.run(command, cwd=folder, env=env, capture_output=True, check=True)
    changes = json.loads(plan.stdout)["sets"][0]["changes"]
    upgrade()
    said = {change["name"] for change in changes if change["action"] == "delete"}
    return said, {body["metadata"]["name"] for body in before if is_gone(body)}


def main():
    options = trial.parse_options(__doc__, rounds=16)
    totals = Counter()
    with control_plane(options.server, controllers=False) as cluster:
        definition = cluster.state / "crd.json"
        definition.write_text(json.dumps(cart_definition()))
        cluster.kubectl("create", "-f", str(definition)).check_returncode()
        cluster.kubectl("wait", "--for=condition=Established", "-f", str(definition))
        for seed in range(options.first_seed, options.first_seed + options.rounds):
            one_round, fate = (under_kubectl, "refused") if seed % 4 else (under_helm, "deleted")
            said, real = one_round(cluster, options, f"r{seed}", random.Random(seed))
            totals.update({"rounds": 1, fate: len(real), "disagreed": said != real})
            if said != real:
                print(f"seed {seed}: falsely {fate}: {said - real}; missed: {real - said}")
    print("changes: " + ", ".join(f"{count} {what}" for what, count in totals.items()))
    return totals["disagreed"] > 0


if __name__ == "__main__":
    sys.exit(main())
