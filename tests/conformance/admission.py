#!/usr/bin/env python3
"""Applies random policies, quotas and limits to a real API server, with objects for them to judge.

Each refusal, of an object or of a workload's Pods, must have a finding. Each finding must be real.
"""

import json
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "schemas"))

import trial
from control_plane import control_plane
from folders import manifest

ADMISSION = "admissionregistration.k8s.io/v1"
AMOUNTS = {"cpu": ["100m", "250m", 0.5, 1, "2"], "memory": ["64Mi", "128Mi", "512Mi", "1Gi", "2G"]}
POD_RULES = [
    "object.spec.containers.all(c, has(c.resources.limits))",
    (
        "object.spec.containers.all(c, !has(c.resources.limits) || !('cpu' in c.resources.limits)"
        " || quantity(c.resources.limits.cpu).compareTo(quantity('500m')) <= 0)"
    ),
    "object.spec.containers.all(c, c.imagePullPolicy == 'Always')",
    "object.spec.volumes.all(v, !has(v.hostPath))",
    "object.metadata.labels.tier == 'web'",
    "object.spec.serviceAccountName == 'default' && size(variables.images) < 2",
]
DEPLOYMENT_RULES = [
    "object.spec.replicas <= int(params.data.most)",
    "object.spec.strategy.type == 'RollingUpdate' && object.spec.replicas < 3",
    "object.metadata.labels['tier'] != 'db'",
    "oldObject == null && request.operation == 'CREATE' && request.name.endsWith('1')",
    "namespaceObject.metadata.labels.round != request.namespace",
    "!has(object.spec.template.spec.initContainers)",
]


def some(rng, choices, chance=0.5):
    return {key: rng.choice(values) for key, values in choices.items() if rng.random() < chance}


def ordered(rng, sides, chance):
    """For each resource, amounts that rise from one side to the next."""
    lists = {side: {} for side in sides}
    for name, values in AMOUNTS.items():
        for side, index in zip(sides, sorted(rng.choices(range(5), k=len(sides))), strict=True):
            if rng.random() < chance:
                lists[side][name] = values[index]
    return {side: amounts for side, amounts in lists.items() if amounts}


def pod_spec(rng):
    def container(name):
        resources = ordered(rng, ["requests", "limits"], rng.choice([0, 0.6, 1, 1]))
        return {"name": name, "image": rng.choice(["app", "app:1"]), "resources": resources}

    spec = {"containers": [container(f"c{n}") for n in range(rng.choice([1, 1, 2]))]}
    if rng.random() < 0.3:
        spec["initContainers"] = [container("init") | some(rng, {"restartPolicy": ["Always"]})]
    return spec | some(rng, {"priority": [0, 5]}, 0.06)


def consumer(rng, name, home):
    kind = rng.choice(["Deployment"] * 3 + ["Pod"] * 2 + ["Claim", "Service", "ConfigMap"])
    labels = {"app": name} | some(rng, {"tier": ["web", "db"]}, 0.7)
    if kind == "Deployment":
        template = {"metadata": {"labels": labels}, "spec": pod_spec(rng)}
        spec = {"selector": {"matchLabels": labels}, "template": template}
        spec |= some(rng, {"replicas": [0, 1, 2, 3]}, 0.8)
        item = manifest("apps/v1", kind, name, home, spec=spec)
    elif kind == "Pod":
        item = manifest("v1", kind, name, home, spec=pod_spec(rng))
    elif kind == "Claim":
        size = {"requests": {"storage": rng.choice(["1Gi", "4Gi", "8Gi"])}}
        spec = {"accessModes": ["ReadWriteOnce"], "resources": size, "storageClassName": "fast"}
        item = manifest("v1", "PersistentVolumeClaim", name, home, spec=spec)
    elif kind == "Service":
        ports = [{"name": f"p{n}", "port": 80 + n} for n in range(rng.randint(1, 2))]
        spec = {"type": rng.choice(["ClusterIP", "NodePort", "LoadBalancer"]), "ports": ports}
        item = manifest("v1", kind, name, home, spec=spec)
    else:
        item = manifest("v1", kind, name, home)
    item.body["metadata"]["labels"] |= labels
    return item


def limit_range(rng, tag, home):
    container = ordered(rng, ["min", "defaultRequest", "default", "max"], 0.35)
    if not container:
        container = {"maxLimitRequestRatio": {"cpu": rng.choice([1, 2, 4])}}
    limits = [{"type": "Container"} | container]
    if rng.random() < 0.3:
        limits.append({"type": "Pod"} | ordered(rng, ["min", "max"], 0.4))
    if rng.random() < 0.4:
        bounds = {"min": {"storage": "2Gi"}, "max": {"storage": "4Gi"}}
        limits.append({"type": "PersistentVolumeClaim"} | bounds)
    return [manifest("v1", "LimitRange", f"{tag}-limits", home, spec={"limits": limits})]


def quota(rng, tag, home):
    of_pods = {
        "pods": [1, 3, 5],
        "cpu": ["500m", 2],
        "requests.memory": ["1Gi", "4Gi"],
        "limits.cpu": [1, 4],
        "limits.memory": ["2Gi", "8Gi"],
    }
    of_others = {
        "configmaps": [1, 2],
        "count/deployments.apps": [1, 2],
        "services": [0, 1],
        "services.nodeports": [0, 1, 2],
        "services.loadbalancers": [0],
        "requests.storage": ["4Gi", "10Gi"],
        "fast.storageclass.storage.k8s.io/persistentvolumeclaims": [0, 1],
    }
    spec = rng.choice(
        [{"hard": {"pods": 9} | some(rng, of_pods | of_others, 0.3)}] * 3
        + [{"hard": {"pods": rng.randint(0, 2)}, "scopes": ["BestEffort"]}]
        + [{"hard": {"pods": 4} | some(rng, of_pods), "scopes": ["NotBestEffort"]}]
    )
    return [manifest("v1", "ResourceQuota", f"{tag}-quota", home, spec=spec)]


def policy(rng, tag, home):
    group, resource, rules = rng.choice(
        [("", "pods", POD_RULES), ("apps", "deployments", DEPLOYMENT_RULES)]
    )
    rule = {"apiGroups": [group], "apiVersions": ["v1"], "resources": [resource]}
    rule["operations"] = [rng.choice(["CREATE", "CREATE", "CREATE", "DELETE"])]
    expression = rng.choice(rules)
    spec = {
        "failurePolicy": rng.choice(["Fail", "Fail", "Ignore"]),
        "matchConstraints": {"resourceRules": [rule]},
        "variables": [{"name": "images", "expression": "object.spec.containers.map(c, c.image)"}],
        "validations": [{"expression": expression}],
    }
    if rng.random() < 0.3:
        condition = rng.choice(
            ["'tier' in object.metadata.labels", "object.metadata.labels.tier != 'db'"]
        )
        spec["matchConditions"] = [{"name": "tiered", "expression": condition}]
    matched = {"namespaceSelector": {"matchLabels": {"round": tag}}}
    matched |= some(rng, {"objectSelector": [{"matchLabels": {"tier": "web"}}]}, 0.2)
    binding = {"policyName": f"{tag}-policy", "matchResources": matched}
    binding["validationActions"] = [rng.choice(["Deny"] * 4 + ["Audit"])]
    params = []
    if "params" in expression:
        spec["paramKind"] = {"apiVersion": "v1", "kind": "ConfigMap"}
        action = rng.choice(["Allow", "Deny"])
        binding["paramRef"] = {"name": f"{tag}-params", "parameterNotFoundAction": action}
        params = [manifest("v1", "ConfigMap", f"{tag}-params", home, data={"most": "1"})]
    return [
        *params,
        manifest(ADMISSION, "ValidatingAdmissionPolicy", f"{tag}-policy", spec=spec),
        manifest(ADMISSION, "ValidatingAdmissionPolicyBinding", f"{tag}-binding", spec=binding),
    ]


def objects(seed):
    rng, tag = random.Random(seed), f"r{seed}"
    home = manifest("v1", "Namespace", f"{tag}-ns")
    makers = rng.sample([limit_range, quota, policy], rng.choice([1, 1, 2, 3]))
    items = [item for make in makers for item in make(rng, tag, home)]
    items += [consumer(rng, f"{tag}-item{n}", home) for n in range(rng.randint(3, 6))]
    if rng.random() < 0.3:
        items.insert(rng.randrange(len(items)), items.pop(0))
    return [home, *items]


def until(seconds, probe):
    """The first answer that is not None."""
    deadline = time.monotonic() + seconds
    while (answer := probe()) is None:
        if time.monotonic() > deadline:
            raise TimeoutError(probe.__name__)
        time.sleep(0.2)
    return answer


def settle(cluster, item, namespace):
    """Waits for what follows from an object. Returns why its Pods were refused, if they were."""
    core = f"/api/v1/namespaces/{namespace}"

    def is_furnished():
        lists = [
            cluster.get(f"{core}/{kind}")["items"] for kind in ("configmaps", "serviceaccounts")
        ]
        return "" if all(lists) else None

    def is_counted():
        status = cluster.get(f"{core}/resourcequotas/{item.name}").get("status", {})
        return "" if "used" in status else None

    def pods_or_refusal():
        selector = f"labelSelector=app%3D{item.name}"
        for made in cluster.get(f"/apis/apps/v1/namespaces/{namespace}/replicasets?{selector}")[
            "items"
        ]:
            for condition in made["status"].get("conditions", []):
                return condition["message"]
            if made["status"]["replicas"] == item.body["spec"].get("replicas", 1):
                return ""
        return None

    probes = {"Namespace": is_furnished, "ResourceQuota": is_counted, "Deployment": pods_or_refusal}
    said = until(60, probes.get(item.kind, str))
    if (
        "Policy" in item.kind
        or item.kind in ("LimitRange", "ResourceQuota")
        or "params" in item.name
    ):
        time.sleep(2)  # the server's own caches have to catch up
    return said


def one_round(cluster, options, seed):
    items, refusals = objects(seed), {}
    with tempfile.TemporaryDirectory() as folder:
        for number, item in enumerate(items):
            item.file = f"{number:02}.yaml"
            path = Path(folder, item.file)
            path.write_text(json.dumps(item.body, indent=1))
            result = cluster.kubectl("apply", "-f", str(path))
            said = result.stderr if result.returncode else settle(cluster, item, items[0].name)
            refusals |= {item.file: said.strip()} if said else {}
        findings = trial.findings(options, folder, ".")
    cluster.kubectl("delete", "deployments,services", "--all", "-n", items[0].name, "--wait=false")
    peers = [p for d in findings for p in d["related"] if p["message"] == "refused too"]
    blamed = {place["file"] for place in findings + peers}
    faults = [f"false: {d['message']}" for d in findings if d["file"] not in refusals]
    faults += [
        f"missed: {file}: {said[:300]}" for file, said in refusals.items() if file not in blamed
    ]
    for fault in faults:
        print(f"seed {seed}: {fault}", flush=True)
    return Counter(objects=len(items), refusals=len(refusals), failed=bool(faults))


def main():
    options = trial.parse_options(__doc__, rounds=16)
    seeds = range(options.first_seed, options.first_seed + options.rounds)
    with control_plane(options.server, controllers=True) as cluster, ThreadPoolExecutor(4) as pool:
        totals = sum(pool.map(lambda seed: one_round(cluster, options, seed), seeds), Counter())
    print(f"objects: {totals['objects']}, refusals: {totals['refusals']}")
    print(f"admission: {options.rounds - totals['failed']} passed, {totals['failed']} failed")
    return totals["failed"] > 0


if __name__ == "__main__":
    sys.exit(main())
