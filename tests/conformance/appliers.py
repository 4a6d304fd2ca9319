#!/usr/bin/env python3
"""Gives random applications to a real Argo CD, and random charts to real Helm 3 and Helm 4.

Whatever has an error must really fail, and each failure must have a finding on an object that the
applier blames.
"""

import argparse
import fcntl
import os
import socket
import struct
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "schemas"))

import argocd
import control_plane
import helm
import node

APPLIERS = {"argocd": argocd, "helm": helm}


def isolate():
    """Starts over in a network namespace that has only loopback: Argo CD listens everywhere."""
    if "KUBEORDER_ISOLATED" not in os.environ:
        as_root = ["--map-root-user"] if os.geteuid() else []
        command = ["unshare", "--net", *as_root, sys.executable, *sys.argv]
        os.execvpe("unshare", command, os.environ | {"KUBEORDER_ISOLATED": "1"})
    set_interface_flags, up = 0x8914, 0x1
    with socket.socket() as control:
        fcntl.ioctl(control, set_interface_flags, struct.pack("16sH22x", b"lo", up))


def compare(name, options):
    totals = Counter()
    seeds = range(options.first_seed, options.first_seed + options.rounds)
    plane = control_plane.control_plane(options.server, controllers=True)
    with plane as cluster, node.running(cluster):
        for trial in APPLIERS[name].trials(cluster, options, seeds):
            faults = trial.disagreements()
            for fault in faults:
                print(f"{trial.title}: {fault}", flush=True)
            totals["rounds"] += 1
            totals["really failed"] += trial.failure is not None
            totals["had an error"] += bool(trial.errors)
            totals["disagreed"] += bool(faults)
            if options.verbose:
                rules = [f"{found['severity']} {found['rule']}" for found in trial.findings]
                print(
                    f"{trial.title}: {rules}: {(trial.failure or 'fine').strip()[:200]}", flush=True
                )
    print(f"{name}: " + ", ".join(f"{count} {what}" for what, count in totals.items()))
    return totals["disagreed"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("applier", choices=APPLIERS)
    parser.add_argument(
        "--bin", type=lambda path: Path(path).resolve(), default="target/debug/kubeorder"
    )
    parser.add_argument("--server", default="1.34.3", help="a kubernetes-server of conda-forge")
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--patience", type=int, default=15, help="seconds until a wait is a hang")
    parser.add_argument("--verbose", action="store_true", help="print every outcome")
    options = parser.parse_args()
    control_plane.install(options.server)
    APPLIERS[options.applier].install()
    isolate()
    return compare(options.applier, options) > 0


if __name__ == "__main__":
    sys.exit(main())
