#!/usr/bin/env python3
"""Measures kubeorder's speed and memory on trees that it writes itself. See docs/measurements.md."""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import editor
import repositories
import trees

BARE_READ = "find {} -type f -print0 | xargs -0 -P2 cat"
LARGE = 5000
IDLE_SECONDS = 5


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds * 1000:.1f} ms, {self.mebibytes:.0f} MiB"


def run_once(command: list[str], pause: float) -> Cost:
    time.sleep(pause)
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        raise SystemExit(f"exit {process.returncode}: {shlex.join(command)}")
    return Cost(
        time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    )


def measure(commands: list[list[str]], runs: int, pause: float = 0) -> list[Cost]:
    """Medians after a warm-up. The commands take turns, so that noise falls on all alike."""
    rounds = [[run_once(command, pause) for command in commands] for _ in range(runs + 1)][1:]
    return [
        Cost(
            statistics.median(c.seconds for c in costs),
            statistics.median(c.cpu_seconds for c in costs),
            max(c.mebibytes for c in costs),
        )
        for costs in zip(*rounds, strict=True)
    ]


class Benchmark:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch

    def tree(self, write: Callable[[Path, int], None], size: int) -> Path:
        folder = self.scratch / f"{write.__name__}-{size}"
        if not folder.exists():
            folder.mkdir()
            # A command's peak memory starts at that of its parent, which must so stay small.
            with ProcessPoolExecutor(1) as writer:
                writer.submit(write, folder, size).result()
        return folder

    def own(self, tree: Path) -> list[str]:
        return [self.options.bin, str(tree)]

    def compare(self, title: str, size: int, runs: int) -> None:
        tree = self.tree(trees.apps, size)
        others = {"a bare read": ["sh", "-c", BARE_READ.format(shlex.quote(str(tree)))]}
        for peer in self.options.peer:
            words = [word.replace("{}", str(tree)) for word in shlex.split(peer)]
            others[Path(words[0]).name] = words
        own, *costs = measure([self.own(tree), *others.values()], runs)
        print(f"{title}: {own}")
        for name, cost in zip(others, costs, strict=True):
            print(f"  {name}: {cost}; {cost.seconds / own.seconds:.2f} times as long")

    def growth(
        self, title: str, write: Callable[[Path, int], None], size: int, pause: float = 0
    ) -> None:
        self.ratios(title, [self.own(self.tree(write, n)) for n in (size, size * 10)], pause)

    def ratios(self, title: str, commands: list[list[str]], pause: float = 0) -> None:
        small, large = measure(commands, 7, pause)
        time_ratio, memory_ratio = large.seconds / small.seconds, large.mebibytes / small.mebibytes
        print(f"{title}, ten times over: {small} to {large}")
        print(f"  {time_ratio:.1f} times the time, {memory_ratio:.1f} times the memory")

    def speed(self) -> None:
        self.compare("50,000 objects", LARGE, 5)
        self.compare("10 objects", 1, 30)

    def scale(self) -> None:
        self.growth("50,000 objects, back to back", trees.apps, LARGE)
        # Back to back, the small run gets memory that the large one has just warmed.
        self.growth("50,000 objects, each from idle", trees.apps, LARGE, IDLE_SECONDS)

    def shapes(self) -> None:
        for title, write in trees.SHAPES.items():
            self.growth(title, write, 400)

    def policies(self) -> None:
        self.growth("objects under one policy", trees.under_one_policy, 1000)
        self.growth("policies over 100 objects", trees.many_policies, 40)
        if shutil.which("kyverno"):
            tree = self.tree(trees.under_one_policy, 1000)
            kyverno = [
                "kyverno",
                "apply",
                f"{tree}/0_policies.yaml",
                "-r",
                f"{tree}/1_objects.yaml",
            ]
            own, other = measure([self.own(tree), kyverno], 3)
            print(f"1,000 objects under one policy: {own}")
            print(
                f"  kyverno: {other}; {other.cpu_seconds / own.cpu_seconds:.0f} times the CPU time"
            )

    def sets(self) -> None:
        for title, shape in repositories.SHAPES.items():
            roots = [self.tree(shape.write, n) for n in (shape.size, shape.size * 10)]
            run = [self.options.bin, *shape.arguments]
            self.ratios(title, [["env", "-C", str(root), *run] for root in roots])

    def cache(self) -> None:
        tree = self.tree(repositories.home_cluster, 100)
        edited = "apps/app50/app/1.yaml"
        run = ["env", "-C", str(tree), f"KUBEORDER_CACHE_DIR={self.scratch / 'cache'}"]
        # Each run of the hook has an edit of its own, which no cache has seen.
        hook = [
            "sh",
            "-c",
            f'echo "# $$" >>{edited}; exec "$0" --changed {edited}',
            self.options.bin,
        ]
        commands = [[self.options.bin, "--no-cache"], [self.options.bin], hook]
        cold, second, changed = measure([[*run, *command] for command in commands], 7)
        print(f"100 Flux Kustomizations, cold: {cold}")
        for title, cost in [("a second run", second), ("one changed file", changed)]:
            share = cost.cpu_seconds / cold.cpu_seconds
            print(f"  {title}: {cost}; {share:.2f} of a cold run's CPU time")
        self.diff(run, tree, edited)

    def diff(self, run: list[str], tree: Path, edited: str) -> None:
        """One edited field on a warm cache: the diff against the hook."""
        git = ["git", "-C", str(tree), "-c", "user.name=b", "-c", "user.email=b@example.com"]
        subprocess.run([*git, "add", "--all"], check=True)
        subprocess.run([*git, "commit", "-qm", "before"], check=True)
        file = tree / edited
        file.write_text(file.read_text().replace("pods: 20", "pods: 30"))
        commands = [["--changed", edited], ["diff", "--since", "HEAD"]]
        hook, diff = measure([[*run, self.options.bin, *command] for command in commands], 7)
        print(
            f"  a diff of one edited file: {diff}; {diff.seconds / hook.seconds:.1f} of --changed"
        )

    def cold(self) -> None:
        """A run with no cache, against the least that its builds could cost, and against a peer."""
        tree = self.options.repository or self.tree(repositories.home_cluster, 100)
        run = ["env", "-C", str(tree)]
        own = [*run, self.options.bin, "--no-cache", "--format", "json"]
        report = subprocess.run(own, capture_output=True, check=False)
        sets = len(json.loads(report.stdout)["sets"])
        repositories.write(self.scratch / "empty/kustomization.yaml", "resources: []\n")
        builds = f'for _ in $(seq {sets}); do kustomize build "$0"; done'
        others = {"an empty build for each set": ["sh", "-c", builds, str(self.scratch / "empty")]}
        if shutil.which("flux-local"):
            peer = ["flux-local", "build", "all", "--no-enable-helm", self.options.flux_root]
            others["flux-local"] = [*run, *peer]
        cold, *costs = measure([own, *others.values()], 3)
        print(f"{sets} sets, cold: {cold.cpu_seconds:.2f} s of CPU time")
        for name, cost in zip(others, costs, strict=True):
            ratio = cold.cpu_seconds / cost.cpu_seconds
            print(f"  {name}: {cost.cpu_seconds:.2f} s; kubeorder takes {ratio:.2f} times that")

    def editor(self) -> None:
        tree = self.tree(trees.apps, 500)
        [cold] = measure([self.own(tree)], 10)
        edit = editor.median_edit_seconds(self.options.bin, tree)
        print(f"5,000 objects: {cold}")
        print(f"  an edit: {edit * 1000:.1f} ms; {edit / cold.seconds:.2f} of a cold run")


def main() -> None:
    parts = ["speed", "scale", "shapes", "policies", "sets", "cache", "cold", "editor"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="default: all")
    parser.add_argument("--bin", type=os.path.abspath, default="target/release/kubeorder")
    parser.add_argument("--peer", action="append", default=[], help="a command; {} is the tree")
    parser.add_argument("--keep", type=Path, help="a folder to keep the trees in, for the next run")
    parser.add_argument("--repository", type=Path, help="a Flux repository of your own, for cold")
    parser.add_argument("--flux-root", default="cluster", help="where flux-local starts in it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(exist_ok=True)
        for part in options.only or parts:
            getattr(Benchmark(options, folder), part)()


if __name__ == "__main__":
    main()
