"""The repositories of many sets that the benchmark runs on. Each writer takes a folder and a size."""

import hashlib
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from trees import app, deployment, manifest

SIDECAR = "  template: {spec: {containers: [{name: proxy, image: 'depot/proxy:1.0'}]}}\n"
PATCH_AND_GENERATORS = """patches: [{path: sidecar.yaml}]
configMapGenerator: [{name: settings, files: [settings.ini]}]
secretGenerator: [{name: login, literals: [user=depot]}]
"""


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def flux_chain(folder: Path, count: int) -> None:
    """Flux Kustomizations, each of which depends on the one before it."""
    for n in range(count):
        spec = f"spec:\n  path: ./apps/app{n}\n  interval: 10m\n  prune: true\n"
        spec += "  sourceRef: {kind: GitRepository, name: flux-system}\n"
        spec += f"  dependsOn: [{{name: app{n - 1}}}]\n" if n else ""
        api = "kustomize.toolkit.fluxcd.io/v1"
        owner = manifest(api, "Kustomization", f"app{n}", "flux-system", spec)
        write(folder / f"cluster/app{n}.yaml", owner)
        write(folder / f"apps/app{n}/all.yaml", "".join(app(f"app{n}")))


def applications(folder: Path, count: int) -> None:
    for n in range(count):
        source = f"{{repoURL: 'https://example.com/depot/fleet.git', path: apps/app{n}}}"
        spec = f"spec:\n  project: default\n  source: {source}\n"
        spec += f"  destination: {{name: in-cluster, namespace: app{n}}}\n"
        owner = manifest("argoproj.io/v1alpha1", "Application", f"app{n}", "argocd", spec)
        write(folder / f"cluster/app{n}.yaml", owner)
        write(folder / f"apps/app{n}/all.yaml", "".join(app(f"app{n}")))


def home_cluster(folder: Path, count: int) -> None:
    """A Flux repository as people keep it: a kustomization for each app, with a patch and two
    generators, and a component that they all share."""
    api = "kustomize.toolkit.fluxcd.io/v1"
    source = (
        "  interval: 10m\n  prune: true\n  sourceRef: {kind: GitRepository, name: flux-system}\n"
    )
    root = manifest(api, "Kustomization", "apps", "flux-system", f"spec:\n  path: ./apps\n{source}")
    write(folder / "cluster/apps.yaml", root)
    listed = "".join(f"- app{n}/ks.yaml\n" for n in range(count))
    write(folder / "apps/kustomization.yaml", f"resources:\n{listed}")
    component = (
        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [backup.yaml]\n"
    )
    write(folder / "components/backup/kustomization.yaml", component)
    write(folder / "components/backup/backup.yaml", manifest("v1", "ConfigMap", "${APP}-backup"))
    for n in range(count):
        name = f"app{n}"
        spec = f"spec:\n  path: ./apps/{name}/app\n  targetNamespace: {name}\n{source}"
        spec += "  components: [../../../components/backup]\n"
        spec += f"  postBuild: {{substitute: {{APP: {name}}}}}\n"
        write(
            folder / f"apps/{name}/ks.yaml",
            manifest(api, "Kustomization", name, "flux-system", spec),
        )
        parts = app(name)
        for index, text in enumerate(parts):
            write(folder / f"apps/{name}/app/{index}.yaml", text)
        files = ", ".join(f"{index}.yaml" for index in range(len(parts)))
        patch = manifest("apps/v1", "Deployment", name, name, f"spec:\n{SIDECAR}")
        write(folder / f"apps/{name}/app/sidecar.yaml", patch)
        write(folder / f"apps/{name}/app/settings.ini", f"[server]\nname = {name}\n")
        kustomization = f"resources: [{files}]\n{PATCH_AND_GENERATORS}"
        write(folder / f"apps/{name}/app/kustomization.yaml", kustomization)
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)


def sets_with_warnings(folder: Path, count: int) -> None:
    """Applications, each with a Deployment whose ConfigMap and Secret nothing creates, and a
    Service that narrowly misses its Pods."""
    applications(folder, count)
    for n in range(count):
        name = f"app{n}"
        spec = "spec: {selector: {run: wrker}, ports: [{port: 80}]}\n"
        faulty = deployment("worker", name) + manifest("v1", "Service", "worker", name, spec)
        write(folder / f"apps/{name}/all.yaml", "".join(app(name)) + faulty)


def sets_to_fix(folder: Path, count: int) -> None:
    """Folders whose Namespace comes last."""
    for n in range(count):
        write(folder / f"app{n}/10-settings.yaml", manifest("v1", "ConfigMap", "a", f"app{n}"))
        write(folder / f"app{n}/20-namespace.yaml", manifest("v1", "Namespace", f"app{n}"))


def shared_dump(folder: Path, count: int) -> None:
    """Folders that all count on one dump of 5,000 objects."""
    write(folder / "dump.yaml", "".join("".join(app(f"old{n}")) for n in range(500)))
    write(folder / ".kubeorder.yaml", "version: 1\nexisting: [{path: dump.yaml}]\n")
    for n in range(count):
        write(folder / f"app{n}/all.yaml", "".join(app(f"app{n}")))


def large_change(folder: Path, count: int) -> None:
    """One file of apps, in which a change renames half, and gives the others a new selector."""
    write(folder / "all.yaml", "".join("".join(app(f"app{n}")) for n in range(count)))
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "before"]):
        subprocess.run(["git", *arguments], cwd=folder, check=True)
    apps = ("".join(app(f"app{n}" if n % 2 else f"new{n}")) for n in range(count))
    write(folder / "all.yaml", "".join(apps).replace("run: ", "runs: "))


def masked_findings(folder: Path, count: int) -> None:
    """A long file in a Secret, and many findings in which each of its lines must be looked for."""
    lines = (hashlib.sha256(b"%d" % n).hexdigest() for n in range(count * 12))
    write(folder / "bundle.crt", "\n".join(lines))
    generator = "secretGenerator: [{name: trust, namespace: default, files: [bundle.crt]}]"
    write(folder / "kustomization.yaml", f"resources: [all.yaml]\n{generator}\n")
    maps = (manifest("v1", "ConfigMap", f"a{n}", "default", "data: {a: 1}\n") for n in range(count))
    write(folder / "all.yaml", "".join(maps))


@dataclass(frozen=True)
class Shape:
    write: Callable[[Path, int], None]
    size: int
    arguments: tuple[str, ...] = ()


SHAPES = {
    "Flux Kustomizations in a chain": Shape(flux_chain, 60),
    "Argo CD Applications": Shape(applications, 300),
    "sets with warnings in each": Shape(sets_with_warnings, 300),
    "sets for fix --diff": Shape(sets_to_fix, 150, ("fix", "--diff")),
    "sets that share a dump": Shape(shared_dump, 30),
    "objects that a change edits or removes": Shape(large_change, 200, ("--since", "HEAD")),
    "objects in a diff": Shape(large_change, 200, ("diff", "--since", "HEAD")),
    "findings beside a long Secret": Shape(masked_findings, 30),
}
