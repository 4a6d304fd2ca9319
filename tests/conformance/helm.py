"""Installs and uninstalls seeded random charts with real Helm 3 and Helm 4."""

import json
import os
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import objects
import trial

VERSIONS = ["3.19", "4.2"]
AT_ONCE = 8
EVENTS = [
    *["pre-install"] * 4,
    "post-install",
    "pre-install,post-install",
    "pre-install,pre-upgrade",
    "pre-upgrade",
    "pre-delete",
    "post-delete",
]


def install():
    return {v: trial.install(f"helm-{v}", f"kubernetes-helm={v}") for v in VERSIONS}


def make_hook(body, rng, events):
    objects.annotate(body, "helm.sh/hook", rng.choice(events))
    objects.annotate(body, "helm.sh/hook-weight", rng.choice([-1, 0, 1]))
    if policy := rng.choice(["", "before-hook-creation", "hook-succeeded", "hook-failed"]):
        objects.annotate(body, "helm.sh/hook-delete-policy", policy)


def write(folder, tag, rng):
    """Writes a chart, and returns the objects that the cluster is to have before the install."""
    provisions = objects.provisions(tag)
    for body in provisions:
        if rng.random() < 0.3:
            make_hook(body, rng, EVENTS)
        elif rng.random() < 0.3:
            objects.annotate(body, "helm.sh/resource-policy", "keep")
    bodies = [*provisions, objects.deployment(f"{tag}-api", rng.sample(provisions, 1))]
    if rng.random() < 0.7:
        bodies.append(objects.job(f"{tag}-job", rng.sample(provisions, rng.randint(0, 2))))
        make_hook(bodies[-1], rng, ["pre-install", "post-install", "pre-delete", "post-delete"])

    existing = []
    match rng.randrange(12):
        case 0:
            bodies.append(objects.manifest("v1", "ConfigMap", ""))
            bodies[-1]["metadata"] = {"generateName": f"{tag}-note"}
            if rng.random() < 0.5:
                make_hook(bodies[-1], rng, ["pre-install"])
        case 1:
            (folder / "crds").mkdir(parents=True)
            (folder / "crds" / f"{tag}-old.yaml").write_text(rng.choice(["", "# moved\n"]))
        case 2 | 3:
            bodies.append(objects.cluster_role(f"{tag}-role"))
            existing.append(objects.cluster_role(f"{tag}-role"))
            if release := rng.choice([tag, "other", None]):
                existing[0]["metadata"]["labels"] = {"app.kubernetes.io/managed-by": "Helm"}
                objects.annotate(existing[0], "meta.helm.sh/release-name", release)
                objects.annotate(existing[0], "meta.helm.sh/release-namespace", tag)
        case 4:
            bodies.append(objects.cluster_role("view"))
        case 5:
            bodies += [objects.manifest("v1", "ConfigMap", f"{tag}-twin") for _ in range(2)]
            make_hook(bodies[-1], rng, ["pre-install"])
        case 6:
            bodies.append(objects.manifest("v1", "ConfigMap", f"{tag}-typo", dat={}))
    objects.write(folder / "templates", bodies)
    (folder / "Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}\n")
    return [objects.manifest("v1", "Namespace", tag), *existing]


def gets_ready(cluster, tag, patience):
    deadline = time.monotonic() + patience
    path = f"/apis/apps/v1/namespaces/{tag}/deployments/{tag}-api"
    while not (is_ready := cluster.get(path)["status"].get("readyReplicas")):
        if time.monotonic() > deadline:
            break
        time.sleep(1)
    return is_ready


def one_round(cluster, options, programs, version, seed):
    tag = f"h{version[0]}r{seed}"
    folder = cluster.state / tag
    existing = json.dumps(
        {
            "apiVersion": "v1",
            "kind": "List",
            "items": write(folder / "chart", tag, random.Random(seed)),
        }
    )
    (folder / "existing.json").write_text(existing)
    cluster.kubectl("create", "-f", "-", stdin=existing).check_returncode()
    env = os.environ | {
        "PATH": f"{programs}:{os.environ['PATH']}",
        "KUBECONFIG": str(cluster.kubeconfig),
        "KUBECACHEDIR": str(folder / "cache"),
    }
    flags = ["--existing", "existing.json", "--namespace", tag, "--release-name", tag, "chart"]
    found = trial.findings(options, folder, *flags, env=env)

    def helm(*args):
        command = [programs / "helm", *args, "-n", tag, f"--timeout={options.patience}s"]
        run = subprocess.run(
            command, cwd=folder, env=env, capture_output=True, text=True, check=False
        )
        return run.stderr if run.returncode else None

    failure = helm("install", tag, "chart")
    if failure is None and not gets_ready(cluster, tag, options.patience):
        failure = f"{tag}-api gets no Pod that starts"
    failure = failure or helm("uninstall", tag)
    names = {path.stem for path in (folder / "chart").rglob("*.yaml")}
    culprits = {name for name in names if name in (failure or "")}
    if failure and not culprits:
        # Helm names no object that has no name, and Helm 3 no hook that times out.
        culprits = {f"{tag}-note" if "name may not be empty" in failure else f"{tag}-job"}
    return trial.Trial(f"Helm {version}, seed {seed}", found, failure, culprits)


def trials(cluster, options, seeds):
    rounds = [
        (programs, version, seed) for seed in seeds for version, programs in install().items()
    ]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        yield from pool.map(lambda each: one_round(cluster, options, *each), rounds)
