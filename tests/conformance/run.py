#!/usr/bin/env python3
"""Applies random folders to a real API server, and compares what fails with kubeorder's findings.

Each error must be a real failure, and each failure must have a finding.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "schemas"))

import folders
import trial
from control_plane import control_plane


def apply(cluster, folder, applier, items):
    """The objects that were not created, each with what kubectl said of its run."""
    failures = {}
    for target in sorted({item.file for item in items}) if applier == "sequential" else ["."]:
        sent = [item for item in items if target in (".", item.file)]
        result = cluster.kubectl("apply", "-R", "-o", "name", "-f", str(folder / target))
        created = {line.partition("/")[2] for line in result.stdout.split()}
        failures |= {item: result.stderr for item in sent if item.name not in created}
        for item in sent:
            if item.kind == "CustomResourceDefinition" and item not in failures:
                cluster.kubectl("wait", "--for=condition=Established", f"crd/{item.name}")
        if any(item.kind.endswith(("Definition", "Configuration", "Class")) for item in sent):
            time.sleep(0.5)  # the server's own caches have to catch up
    return failures


def gets_no_pods(cluster, item):
    namespace = item.body["metadata"]["namespace"]
    time.sleep(2)
    return not cluster.get(f"/api/v1/namespaces/{namespace}/pods?labelSelector=app%3Dguard")[
        "items"
    ]


def touched(diagnostic, items):
    places = [diagnostic, *diagnostic["related"]]
    return [i for p in places for i in items if p["file"] == i.file and p["line"] in i.lines]


def disagreements(cluster, items, failures, diagnostics):
    def is_real(diagnostic):
        blamed = touched(diagnostic, items)
        # A webhook's fault shows in what it blocks. Any other shows in the object itself.
        blamed = blamed if diagnostic["rule"].startswith("webhook") else blamed[:1]
        deployments = (item for item in blamed if item.kind == "Deployment")
        return any(i in failures for i in blamed) or any(
            gets_no_pods(cluster, d) for d in deployments
        )

    def is_explained(item):
        if any(item in touched(found, items) for found in diagnostics):
            return True
        # One cause gives one finding, so a failure may follow from another that has it.
        by_webhook = any(found["rule"].startswith("webhook") for found in diagnostics)
        if by_webhook and "failed calling webhook" in failures[item]:
            return True
        return any(need in failures for need in item.needs)

    for found in diagnostics:
        if found["severity"] == "error" and not is_real(found):
            yield f"false error: {found['rule']}: {found['message']}"
    for item, said in failures.items():
        if not is_explained(item):
            yield f"missed: {item}: {said.strip()[:300]}"


def one_round(cluster, options, seed, totals):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        applier, items = folders.write(folder, seed)
        flags = ["--applier", applier, "--kubernetes-version", options.server, "--format", "json"]
        run = subprocess.run(
            [options.bin, *flags, "."], cwd=folder, capture_output=True, check=False
        )
        diagnostics = [d for d in json.loads(run.stdout)["diagnostics"] if d["severity"] != "note"]
        failures = apply(cluster, folder, applier, items)
        faults = list(disagreements(cluster, items, failures, diagnostics))
    hooks = "validatingwebhookconfigurations,mutatingwebhookconfigurations"
    cluster.kubectl("delete", f"{hooks},crds,deployments", "-A", "-l", "round", "--wait=false")
    errors = sum(found["severity"] == "error" for found in diagnostics)
    totals.update(objects=len(items), failures=len(failures), errors=errors, clean=not failures)
    for fault in faults:
        print(f"seed {seed}: {fault}", flush=True)
    return not faults


def main():
    options = trial.parse_options(__doc__, rounds=20)
    totals = Counter()
    with control_plane(options.server, controllers=True) as cluster:
        seeds = range(options.first_seed, options.first_seed + options.rounds)
        agreed = sum(one_round(cluster, options, seed, totals) for seed in seeds)
    print(", ".join(f"{key}: {count}" for key, count in totals.items()))
    print(f"conformance: {agreed} passed, {options.rounds - agreed} failed")
    return agreed != options.rounds


if __name__ == "__main__":
    sys.exit(main())
