#!/usr/bin/env python3
"""Compares kustomize's builds with and without schemas/kustomize/merge_keys.json.

Each kind that kustomize knows is patched in every list that it has. The objects are made from the
program's own OpenAPI document, so a list that the file lacks is among them too.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

SCHEMAS = Path(__file__).resolve().parents[2] / "schemas"
sys.path.insert(0, str(SCHEMAS))

import kustomize_openapi
import trial
from kustomize_openapi import KINDS, MAP_KEYS, MERGE_KEY, target

# The oldest and the newest that conda-forge has of those that are given the file.
VERSIONS = ["5.4.3", "5.8.1"]
# The object has the first two items of each list, and the patch the last two.
ITEMS = {"object": ["a", "b"], "patch": ["b", "c"]}


def sample(definitions, schema, side, within=()):
    """A value in which every list has items, each with a field that only this side has."""
    if "$ref" in schema:
        name = target(schema)
        if name.endswith(("RawExtension", ".JSON")):
            pod = {"containers": [{"name": item} for item in ITEMS[side]]}
            return {"apiVersion": "v1", "kind": "Pod", "spec": pod}
        if name in within:
            return {}
        return sample(definitions, definitions[name], side, (*within, name))
    if schema.get("type") == "array":
        keys = {*schema.get(MAP_KEYS, []), schema.get(MERGE_KEY, "name")}
        item = sample(definitions, schema["items"], side, within)
        if not isinstance(item, dict):
            return ITEMS[side]
        return [{**item, **dict.fromkeys(keys, name), side: "x"} for name in ITEMS[side]]
    if schema.get("type") != "object":
        return None
    fields = dict(schema.get("properties", {}))
    if "additionalProperties" in schema:
        fields["any"] = schema["additionalProperties"]
    values = {name: sample(definitions, field, side, within) for name, field in fields.items()}
    return {name: value for name, value in values.items() if value}


def documents(definitions, side):
    found = []
    for name, definition in sorted(definitions.items()):
        if "metadata" not in definition.get("properties", {}):
            continue
        for kind in definition.get(KINDS, []):
            if kind["kind"].endswith("List"):
                continue
            body = sample(definitions, definition, side, (name,))
            api_version = f"{kind['group']}/{kind['version']}".lstrip("/")
            metadata = {**body.get("metadata", {}), "name": "sample"}
            found.append(
                {**body, "apiVersion": api_version, "kind": kind["kind"], "metadata": metadata}
            )
    return found


def build(kustomize, folder, definitions):
    kustomization = {"resources": ["object.yaml"], "patches": [{"path": "patch.yaml"}]}
    # The namespace goes only to the kinds that kustomize takes to have one.
    kustomization["namespace"] = "shop"
    if definitions is not None:
        (folder / "openapi.json").write_text(json.dumps({"definitions": definitions}))
        kustomization["openapi"] = {"path": "openapi.json"}
    (folder / "kustomization.yaml").write_text(json.dumps(kustomization))
    built = subprocess.run(
        [kustomize, "build", folder], capture_output=True, text=True, check=False
    )
    if built.returncode != 0:
        raise SystemExit(built.stderr[-2000:])
    return built.stdout.split("\n---\n")


def compare(version, folder):
    kustomize = trial.install(f"kustomize-{version}", f"kustomize={version}") / "kustomize"
    definitions = kustomize_openapi.definitions(kustomize)
    for side in ITEMS:
        texts = map(json.dumps, documents(definitions, side))
        (folder / f"{side}.yaml").write_text("".join(f"---\n{text}\n" for text in texts))
    ours = json.loads((SCHEMAS / "kustomize/merge_keys.json").read_text())["definitions"]
    expected = build(kustomize, folder, None)
    if build(kustomize, folder, {}) == expected:
        raise SystemExit("the patches give the same with no schema at all, and so show nothing")
    pairs = zip(expected, build(kustomize, folder, ours), strict=True)
    differing = [theirs for theirs, own in pairs if theirs != own]
    print(f"kustomize {version}: {len(expected)} kinds, of which {len(differing)} differ")
    for text in differing:
        print(*(line for line in text.splitlines() if line.startswith(("apiVersion", "kind"))))
    return not differing


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        agreements = [compare(version, Path(folder)) for version in VERSIONS]
    sys.exit(0 if all(agreements) else 1)


if __name__ == "__main__":
    main()
