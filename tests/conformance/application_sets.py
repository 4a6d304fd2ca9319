#!/usr/bin/env python3
"""Gives random ApplicationSets to Argo CD's real controller.

One that fails must have a finding, one that does not must have none, and its Applications must have
the names and the paths that kubeorder gives them. With the cluster Secrets out of sight, one that
does not fail must still have no error.
"""

import json
import random
import subprocess
import sys
import time
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "schemas"))

import appliers
import argocd
import control_plane
import objects
import random_application_sets as samples
import trial

API = "argoproj.io/v1alpha1"
APPLICATION_SETS = f"/apis/{API}/namespaces/argocd/applicationsets"
PATIENCE_SECONDS = 90


def cluster_secret(name, labels):
    # Nothing connects to it, since no Application is synced.
    data = {"name": name, "server": f"https://127.0.0.1:9/{name}"}
    labels = labels | {"argocd.argoproj.io/secret-type": "cluster"}
    return argocd.in_argocd("v1", "Secret", name.lower().replace("_", ""), labels, stringData=data)


def write(folder, seeds):
    """Writes and commits the repository, and returns its cluster Secrets and its ApplicationSets."""
    secrets = [cluster_secret(name, labels) for name, labels in samples.CLUSTERS.items()]
    application_sets = []
    for seed in seeds:
        spec = samples.Writer(f"s{seed}", random.Random(seed), f"file://{folder}").spec()
        application_sets.append(argocd.in_argocd(API, "ApplicationSet", f"s{seed}", spec=spec))
    objects.write(folder / "argocd", secrets + application_sets)
    for name in samples.FOLDERS:
        objects.write(folder / name, [objects.manifest("v1", "ConfigMap", "settings")])
    for name, text in samples.FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    argocd.commit(folder)
    return secrets, application_sets


def faults_in(options, folder):
    """The findings of each ApplicationSet."""
    faults = {}
    for found in trial.findings(options, folder):
        if found["rule"] == "invalid-application":
            faults.setdefault(Path(found["file"]).stem, []).append(found)
    return faults


def predict(options, folder):
    """The name and the path of each Application, by ApplicationSet."""
    applications = {}
    command = [options.bin, "plan", "--format", "json"]
    plan = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    for planned in json.loads(plan.stdout)["sets"]:
        if planned.get("owner"):
            name = planned["owner"].removeprefix("Application ")
            applications.setdefault(name.partition("-")[0], []).append((name, planned["paths"][0]))
    return applications


def failures(cluster, processes):
    """What the controller says of each ApplicationSet: None if all went well."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    said = {}
    while time.monotonic() < deadline:
        if any(process.poll() is not None for process in processes):
            raise RuntimeError("a component of Argo CD has stopped")
        items = cluster.get(APPLICATION_SETS)["items"]
        count = len(said)
        for item in items:
            for condition in item.get("status", {}).get("conditions", []):
                if condition["type"] == "ErrorOccurred":
                    has_failed = condition["status"] == "True"
                    said[item["metadata"]["name"]] = condition["message"] if has_failed else None
        if len(said) == len(items):
            return said
        if len(said) > count:
            deadline = time.monotonic() + 10
        time.sleep(1)
    if not said:
        raise RuntimeError("the ApplicationSet controller does not start")
    # A controller that panics over one writes no condition.
    return {item["metadata"]["name"]: "no answer" for item in items} | said


def verdict(failure, faults, predicted, real):
    """A word for the totals, and what is wrong, if anything."""
    is_unknown = any("*" in name for name, _ in predicted)
    if failure and faults:
        return "failed and were reported", None
    if failure and is_unknown:
        return "failed on what is unknown", None
    if failure:
        return "disagreed", f"missed: {failure[:300]}"
    if faults:
        return "disagreed", f"false finding: {faults[0]['message']}"
    if sorted(predicted) == sorted(real):
        return "generated the same", None
    if is_unknown and all(
        any(fnmatchcase(name, pattern) and path == own for pattern, own in predicted)
        for name, path in real
    ):
        return "were unknown in part", None
    return "disagreed", f"Argo CD generates {sorted(real)}, and kubeorder {sorted(predicted)}"


def compare(cluster, options):
    folder = cluster.state / "repository"
    seeds = range(options.first_seed, options.first_seed + options.rounds)
    secrets, application_sets = write(folder, seeds)
    with argocd.argo_cd(cluster, generates=True) as processes:
        cluster.kubectl("delete", "secret", "local", "-n", "argocd").check_returncode()
        argocd.create(cluster, [argocd.in_argocd(API, "AppProject", "default", spec={}), *secrets])
        faults, predicted = faults_in(options, folder), predict(options, folder)
        argocd.create(cluster, application_sets)
        for secret in secrets:
            (folder / "argocd" / f"{secret['metadata']['name']}.yaml").unlink()
        guessed = faults_in(options, folder)
        said = failures(cluster, processes)
        real = {}
        for item in cluster.get(argocd.APPLICATIONS)["items"]:
            generated = item["metadata"]["name"], item["spec"]["source"]["path"]
            real.setdefault(item["metadata"]["ownerReferences"][0]["name"], []).append(generated)
    totals = Counter()
    for body in application_sets:
        tag = body["metadata"]["name"]
        word, fault = verdict(said[tag], faults.get(tag), predicted.get(tag, []), real.get(tag, []))
        errors = [found for found in guessed.get(tag, []) if found["severity"] == "error"]
        if errors and not said[tag]:
            word, fault = "disagreed", f"false error with no clusters: {errors[0]['message']}"
        totals[word] += 1
        if fault:
            print(f"seed {tag[1:]}: {fault}\n  {json.dumps(body['spec'])}")
    print("ApplicationSets: " + ", ".join(f"{count} {word}" for word, count in totals.items()))
    return totals["disagreed"]


def main():
    options = trial.parse_options(__doc__, rounds=150)
    control_plane.install(options.server)
    argocd.install()
    appliers.isolate()
    with control_plane.control_plane(options.server) as cluster:
        return compare(cluster, options) > 0


if __name__ == "__main__":
    sys.exit(main())
