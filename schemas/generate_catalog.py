"""Writes the bundled catalog of custom resources. `catalog/README.md` describes it."""

import argparse
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from catalog_generator import (
    from_outline,
    from_python,
    from_rust,
    from_typescript,
    pack,
    scopes,
    shapes,
)
from catalog_generator.corrections import Corrector
from catalog_generator.pack import Entry
from catalog_generator.packages import Package, download, rows

CATALOG = Path(__file__).resolve().with_name("catalog")
# When `outlines.txt` was last compared with its sources.
OUTLINES_MONTH = "2026-08"


def descriptions(packages: list[Package], cache: Path) -> Iterator[Entry]:
    """Every source's description of every kind, from the most faithful source to the least."""
    yield from (
        Entry(kind, OUTLINES_MONTH) for kind in from_outline.kinds(CATALOG / "outlines.txt")
    )
    typescript = from_typescript.Declarations({p.name: p.folder(cache) for p in packages})
    readers = {"pypi": from_python.kinds, "crates": from_rust.kinds, "npm": typescript.kinds}
    for registry, read in readers.items():
        for package in packages:
            # A package of Kubernetes' own types is only there for the others to import.
            if package.registry == registry and package.project != "kubernetes/kubernetes":
                yield from (Entry(kind, package.month) for kind in read(package.folder(cache)))


def combined(entries: list[Entry], corrector: Corrector, compared: dict[str, str]) -> Entry:
    leading = entries[0].kind
    schema = shapes.as_root(leading.schema)
    # A source that knows no scope was not made from a CRD.
    if not leading.scope or not leading.tells_required:
        schema = shapes.all_optional(schema)
    for other in entries[1:]:
        schema = shapes.widened(schema, shapes.as_root(other.kind.schema))
    schema = corrector.corrected(replace(leading, schema=schema))
    months = [entry.month for entry in entries] + [compared.get(s, "") for s in leading.subjects]
    return Entry(replace(leading, schema=schema), max(months))


def catalog(cache: Path) -> list[Entry]:
    packages = [Package(*row) for row in rows(CATALOG / "packages.tsv")]
    download(packages, cache)
    by_kind = defaultdict(list)
    for entry in descriptions(packages, cache):
        by_kind[entry.kind.group, entry.kind.version, entry.kind.name].append(entry)
    corrector = Corrector(rows(CATALOG / "corrections.tsv"))
    compared = {subject: month for subject, month in rows(CATALOG / "compared.tsv")}
    entries = [combined(of_kind, corrector, compared) for of_kind in by_kind.values()]
    if corrector.unused:
        sys.exit(f"these corrections match no field: {sorted(corrector.unused)}")
    return entries


def main() -> None:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cache",
        type=Path,
        default=user_cache / "kubeorder-catalog",
        help="where packages are kept",
    )
    entries = catalog(parser.parse_args().cache.resolve())
    known = {(entry.kind.group, entry.kind.name) for entry in entries}
    pack.write(entries, scopes.read(CATALOG / "scopes.tsv", known), CATALOG)


if __name__ == "__main__":
    main()
