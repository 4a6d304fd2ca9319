"""What the conformance scripts share: their flags, their programs, and the comparison."""

import argparse
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path


def parse_options(description, rounds):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--bin", type=lambda path: Path(path).resolve(), default="target/debug/kubeorder"
    )
    parser.add_argument("--server", default="1.34.3", help="a kubernetes-server of conda-forge")
    parser.add_argument("--rounds", type=int, default=rounds)
    parser.add_argument("--first-seed", type=int, default=0)
    return parser.parse_args()


def install(name, *packages):
    """The folder with the programs of these conda-forge packages, installed if missing."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    prefix = cache / f"kubeorder-{name}"
    if not (prefix / "bin").exists():
        create = ["micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge"]
        subprocess.run([*create, *packages], check=True)
    return prefix / "bin"


def findings(options, folder, *flags, env=None):
    """kubeorder's errors and warnings."""
    command = [options.bin, "--kubernetes-version", options.server, "--format", "json", *flags]
    run = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    if run.returncode not in (0, 1):
        raise RuntimeError(f"kubeorder could not check {folder}: {run.stderr}{run.stdout}")
    return [found for found in json.loads(run.stdout)["diagnostics"] if found["severity"] != "note"]


@dataclass
class Trial:
    """One application or chart: what kubeorder said of it, and what then happened."""

    title: str
    findings: list
    # What the applier said, or None if all went well.
    failure: str | None
    # The names of the objects that the applier blamed, which are also those of their files.
    culprits: set

    @property
    def errors(self):
        return [found for found in self.findings if found["severity"] == "error"]

    def disagreements(self):
        """An applier stops at its first failure, which therefore vouches for all of the errors."""
        if self.failure is None:
            return [f"false error: {found['rule']}: {found['message']}" for found in self.errors]
        places = (place for found in self.findings for place in (found, *found["related"]))
        if self.culprits & {Path(place["file"]).stem for place in places}:
            return []
        return [f"missed: {sorted(self.culprits)}: {self.failure.strip()[:400]}"]
