"""Writes the three files that kubeorder embeds: `kinds.tsv`, `groups.tsv` and `schemas.bin`."""

import json
import re
import zlib
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from .scopes import Scopes
from .shapes import Kind, Schema

# A mapping with a longer schema is a definition of its own. It is then stored once in its group,
# and parsed only when an object has that field.
LONGEST_INLINE = 200
# A schema from before this month is likely to lack fields of its project's latest release.
CURRENT_SINCE = "2026-08"
GENERATED = "# Written by generate_catalog.py.\n"


@dataclass(frozen=True)
class Entry:
    kind: Kind
    # When the newest of its sources was published, or it was last compared with its project.
    month: str


class Group:
    """The definitions of one API group: a line for each, with its name and its schema."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names: dict[str, str] = {}

    def add(self, kind: Kind) -> None:
        self.lines.append(
            f"{kind.version} {kind.name}\t{_json(self._with_references(kind.schema))}\n"
        )

    def _with_references(self, schema: Schema) -> Schema:
        result = dict(schema)
        if "properties" in schema:
            result["properties"] = {k: self._shared(v) for k, v in schema["properties"].items()}
        for keyword in ("items", "additionalProperties"):
            if keyword in schema:
                result[keyword] = self._shared(schema[keyword])
        return result

    def _shared(self, schema: Schema) -> Schema:
        schema = self._with_references(schema)
        text = _json(schema)
        if "properties" not in schema or len(text) <= LONGEST_INLINE:
            return schema
        if text not in self.names:
            self.names[text] = str(len(self.names))
            self.lines.append(f"{self.names[text]}\t{text}\n")
        return {"$ref": self.names[text]}


def write(entries: list[Entry], scopes: Scopes, folder: Path) -> None:
    entries = sorted(entries, key=lambda e: (e.kind.group, e.kind.name, _priority(e.kind.version)))
    kinds = [GENERATED, "# group\tkind\tversions\tplural\tscope\tmonth\tage\n"]
    groups = [GENERATED, "# group\tstart\tend\n"]
    packed = b""
    for name, of_group in groupby(entries, lambda entry: entry.kind.group):
        group = Group()
        for _, of_kind in groupby(of_group, lambda entry: entry.kind.name):
            versions = list(of_kind)
            kinds.append(_row(versions, scopes))
            for entry in versions:
                group.add(entry.kind)
        start = len(packed)
        packed += zlib.compress("".join(group.lines).encode(), level=9)
        groups.append(f"{name}\t{start}\t{len(packed)}\n")
    (folder / "kinds.tsv").write_text("".join(kinds))
    (folder / "groups.tsv").write_text("".join(groups))
    (folder / "schemas.bin").write_bytes(packed)


def _row(entries: list[Entry], scopes: Scopes) -> str:
    kinds = [entry.kind for entry in entries]
    versions = ",".join(kind.version for kind in kinds)
    plural = next((kind.plural for kind in kinds if kind.plural), "-")
    scope = next((kind.scope for kind in kinds if kind.scope), "-")
    month = max(entry.month for entry in entries)
    age = "current" if month >= CURRENT_SINCE else "behind"
    # A namespaced kind with no namespace is an error, which needs proof. Some packages were made
    # from stale CRDs: one calls the cluster-scoped NodeFeatureRule namespaced.
    if scope == "Namespaced" and age == "behind":
        scope = "-"
    scope = scopes.get((kinds[0].group, kinds[0].name), scope)
    return f"{kinds[0].group}\t{kinds[0].name}\t{versions}\t{plural}\t{scope}\t{month}\t{age}\n"


def _priority(version: str) -> tuple[int, int, int, str]:
    """Kubernetes' own order: v2, v1, v1beta2, v1beta1, v1alpha1, then any other name."""
    parts = re.fullmatch(r"v(\d+)(?:(beta|alpha)(\d+))?", version)
    if not parts:
        return 3, 0, 0, version
    return [None, "beta", "alpha"].index(parts[2]), -int(parts[1]), -int(parts[3] or 0), version


def _json(schema: Schema) -> str:
    return json.dumps(schema, separators=(",", ":"), sort_keys=True)
