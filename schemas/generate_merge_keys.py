#!/usr/bin/env python3
"""Writes kustomize/merge_keys.json from the kustomize on PATH. README.md describes the method."""

import json
import shutil
from pathlib import Path

import kustomize_openapi
from kustomize_openapi import KINDS, MAP_KEYS, MERGE_KEY, STRATEGY, Schema, is_merged, target

OUTPUT = Path(__file__).resolve().parent / "kustomize" / "merge_keys.json"

# These may hold a whole object. With no schema for the field, kustomize would go by that object's kind.
FREE_FORM = ("RawExtension", ".JSON")


def pruned(schema: Schema, kept: set[str]) -> Schema | None:
    """The part of a schema that leads to a merged list, or to a definition of `kept`."""
    if "$ref" in schema:
        return {"$ref": schema["$ref"]} if target(schema) in kept else None
    if schema.get("type") == "array":
        if not is_merged(schema):
            return None
        array = {key: schema[key] for key in (STRATEGY, MERGE_KEY, MAP_KEYS) if key in schema}
        return {"type": "array", "items": pruned(schema["items"], kept) or {}, **array}
    result: Schema = {}
    for name, field in schema.get("properties", {}).items():
        if part := pruned(field, kept):
            result.setdefault("properties", {})[name] = part
    if values := pruned(schema.get("additionalProperties", {"type": "array"}), kept):
        result["additionalProperties"] = values
    return result or None


def main() -> None:
    program = shutil.which("kustomize")
    if program is None:
        raise SystemExit("kustomize is not on PATH")
    full = kustomize_openapi.definitions(Path(program))
    kept = {name for name in full if name.endswith(FREE_FORM)}
    while added := {name for name in full if name not in kept and pruned(full[name], kept)}:
        kept |= added
    lines = []
    for name in sorted(kept):
        definition = pruned(full[name], kept) or {"type": "object"}
        if KINDS in full[name]:
            definition[KINDS] = full[name][KINDS]
        lines.append(f"{json.dumps(name)}:{json.dumps(definition, separators=(',', ':'))}")
    OUTPUT.write_text('{"definitions":{\n' + ",\n".join(lines) + "\n}}\n")


if __name__ == "__main__":
    main()
