#!/usr/bin/env python3
"""Writes kubernetes/kinds.tsv and kubernetes/objects.tsv. README.md describes the method."""

import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from control_plane import Cluster, control_plane

TABLES = Path(__file__).resolve().parent / "kubernetes"

# By minor: releases of conda-forge's kubernetes-server, then of the official Python client.
SERVERS = {29: "1.29.4", 30: "1.30.3", 31: "1.31.4", 32: "1.32.3", 33: "1.33.4", 34: "1.34.3"}
CLIENTS = {35: "35.0.0", 36: "36.0.3", 37: "37.0.3"}

EVERY_API = ("--runtime-config=api/all=true", "--feature-gates=AllAlpha=true,AllBeta=true")
# Resources whose objects have the same names in every cluster.
LISTED = {
    "clusterrolebindings",
    "clusterroles",
    "configmaps",
    "flowschemas",
    "namespaces",
    "priorityclasses",
    "prioritylevelconfigurations",
    "rolebindings",
    "roles",
    "serviceaccounts",
    "services",
}

KIND_COLUMNS = "group version kind plural scope default since deprecated removed replacement"
OBJECT_COLUMNS = "kind group namespace name"

WARNING = re.compile(
    r"is deprecated in v1\.(?P<deprecated>\d+)\+"
    r"(?:, unavailable in v1\.(?P<removed>\d+)\+)?"
)
# A client's `create_*` method: the class of its body, then the path that it posts to.
CREATE_METHOD = re.compile(
    r"def create_\w+\(.*?(?::param|:type body:) \w*?V\d+(?:(?:alpha|beta)\d+)?(?P<kind>[A-Z]\w+)"
    r".*?'(?P<path>/apis?/[^']+)'",
    re.DOTALL,
)
COLLECTION = re.compile(
    r"/(?:api|apis/(?P<group>[^/]+))/(?P<version>v\w+)"
    r"(?P<namespace>/namespaces/\{namespace\})?/(?P<plural>\w+)"
)

Row = tuple[str, ...]


class Resource(NamedTuple):
    group: str
    version: str
    kind: str
    plural: str
    namespaced: bool

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def path(self) -> str:
        return f"{root(self.api_version)}/{self.plural}"

    @property
    def stable(self) -> bool:
        return self.version[1:].isdigit()


@dataclass
class Lifecycle:
    first: int
    last: int
    default: bool
    deprecated: str = ""
    scheduled_removal: str = ""


Lifecycles = dict[Resource, Lifecycle]


def root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def discover(cluster: Cluster) -> Iterator[Resource]:
    groups = cluster.get("/apis")["groups"]
    for api_version in ["v1", *(v["groupVersion"] for g in groups for v in g["versions"])]:
        group, _, version = api_version.rpartition("/")
        for entry in cluster.get(root(api_version))["resources"]:
            if "/" not in entry["name"]:
                yield Resource(group, version, entry["kind"], entry["name"], entry["namespaced"])


def initial_objects(cluster: Cluster, resources: Iterable[Resource]) -> Iterator[Row]:
    for resource in resources:
        if resource.plural in LISTED:
            for item in cluster.get(resource.path)["items"]:
                metadata = item["metadata"]
                yield resource.kind, resource.group, metadata.get("namespace", ""), metadata["name"]


def record(lifecycles: Lifecycles, resource: Resource, minor: int, *, default: bool) -> Lifecycle:
    lifecycle = lifecycles.setdefault(resource, Lifecycle(minor, minor, default))
    lifecycle.last, lifecycle.default = minor, default
    return lifecycle


@contextmanager
def default_cluster(version: str) -> Iterator[Cluster]:
    """Has a client CA, as real clusters do: extension-apiserver-authentication depends on one."""
    with tempfile.TemporaryDirectory() as folder:
        request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=clients"]
        files = ["-keyout", f"{folder}/ca.key", "-out", f"{folder}/ca.crt"]
        subprocess.run(["openssl", *request, *files], check=True, capture_output=True)
        flags = [f"--client-ca-file={folder}/ca.crt"]
        with control_plane(version, flags=flags, controllers=True) as cluster:
            yield cluster


def survey_server(minor: int, lifecycles: Lifecycles, objects: set[Row]) -> None:
    with default_cluster(SERVERS[minor]) as cluster:
        defaults = set(discover(cluster))
        objects.update(initial_objects(cluster, defaults))
    with control_plane(SERVERS[minor], flags=EVERY_API) as cluster:
        for resource in discover(cluster):
            lifecycle = record(lifecycles, resource, minor, default=resource in defaults)
            if warning := WARNING.search(cluster.kubectl("get", "--raw", resource.path).stderr):
                lifecycle.deprecated = warning["deprecated"]
                lifecycle.scheduled_removal = warning["removed"] or ""


def client_source(release: str) -> str:
    """The generated API modules of a release of the Python client, as one text."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["--quiet", "--no-deps", "--only-binary=:all:", f"--dest={folder}"]
        pip = [sys.executable, "-m", "pip"]
        subprocess.run([*pip, "download", *options, f"kubernetes=={release}"], check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            module = re.compile(r"kubernetes/client/api/\w+_v\d\w*_api\.py")
            names = filter(module.fullmatch, wheel.namelist())
            return "\n".join(wheel.read(name).decode() for name in names)


def survey_client(minor: int, lifecycles: Lifecycles) -> None:
    source = client_source(CLIENTS[minor])
    # Read-only kinds have no `create_*` method, so known ones are found by their path.
    resources = {resource for resource in lifecycles if f"'{resource.path}'" in source}
    for method in CREATE_METHOD.finditer(source):
        if path := COLLECTION.fullmatch(method["path"]):
            group, namespaced = path["group"] or "", bool(path["namespace"])
            resources.add(
                Resource(group, path["version"], method["kind"], path["plural"], namespaced)
            )
    for resource in resources:
        record(lifecycles, resource, minor, default=resource.stable)


def successor(resource: Resource, lifecycles: Lifecycles) -> str:
    """The newest other apiVersion of the same kind that outlives this one."""
    candidates = [
        other
        for other, lifecycle in lifecycles.items()
        if (other.group, other.kind) == (resource.group, resource.kind)
        and (lifecycle.last, other.stable) > (lifecycles[resource].last, resource.stable)
    ]
    best = max(candidates, key=lambda r: (r.stable, lifecycles[r].last, r.version), default=None)
    return best.api_version if best else ""


def kind_rows(lifecycles: Lifecycles) -> Iterator[Row]:
    oldest, newest = min(SERVERS), max(SERVERS | CLIENTS)
    for resource, lifecycle in lifecycles.items():
        removed = ""
        if lifecycle.last < newest:
            removed = str(lifecycle.last + 1)
        elif lifecycle.scheduled_removal and int(lifecycle.scheduled_removal) > newest:
            removed = lifecycle.scheduled_removal
        yield (
            resource.group,
            resource.version,
            resource.kind,
            resource.plural,
            "Namespaced" if resource.namespaced else "Cluster",
            "on" if lifecycle.default else "off",
            str(lifecycle.first) if lifecycle.first > oldest else "",
            lifecycle.deprecated,
            removed,
            successor(resource, lifecycles),
        )


def read_table(name: str) -> list[Row]:
    lines = (TABLES / name).read_text().splitlines()
    return [tuple(line.split("\t")) for line in lines if not line.startswith("#")]


def write_table(name: str, title: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
    header = [f"# {title} Written by generate_facts.py.", "# " + "\t".join(columns)]
    lines = sorted("\t".join(cell or "-" for cell in row) for row in rows)
    (TABLES / name).write_text("\n".join([*header, *lines, ""]))


def main() -> None:
    lifecycles: Lifecycles = {}
    objects: set[Row] = set()
    for minor in sorted(SERVERS | CLIENTS):
        print(f"Kubernetes 1.{minor}", file=sys.stderr)
        if minor in SERVERS:
            survey_server(minor, lifecycles, objects)
        else:
            survey_client(minor, lifecycles)
    write_table(
        "kinds.tsv",
        f"The built-in kinds, up to Kubernetes 1.{max(SERVERS | CLIENTS)}.",
        KIND_COLUMNS.split(),
        [*kind_rows(lifecycles), *read_table("history.tsv")],
    )
    write_table(
        "objects.tsv",
        f"What a new cluster has, in any of Kubernetes 1.{min(SERVERS)} to 1.{max(SERVERS)}.",
        OBJECT_COLUMNS.split(),
        objects,
    )


if __name__ == "__main__":
    main()
