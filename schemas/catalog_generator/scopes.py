"""Reads `catalog/scopes.tsv`, whose first lines describe it."""

import sys
from pathlib import Path

from .packages import rows

# By a kind's group and name.
Scopes = dict[tuple[str, str], str]


def read(table: Path, known: set[tuple[str, str]]) -> Scopes:
    scopes: Scopes = {}
    for group, scope, _repository, _commit, names in rows(table):
        if scope not in ("Namespaced", "Cluster", "-"):
            sys.exit(f"{table.name}: {scope!r} in a row of {group} is not a scope")
        if not names.split():
            sys.exit(f"{table.name}: a row of {group} names no kind")
        for name in names.split():
            if (group, name) not in known:
                sys.exit(f"{table.name}: {group}/{name} matches no kind")
            if (group, name) in scopes:
                sys.exit(f"{table.name}: {group}/{name} is listed twice")
            scopes[group, name] = scope
    return scopes
