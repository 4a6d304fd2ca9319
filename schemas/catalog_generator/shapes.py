"""The schemas that every reader produces, and how two of one kind are combined.

A schema is in a CRD's own dialect, with no descriptions, defaults or references. Schemas share
their parts, so none is changed once it is made.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

Schema = dict[str, Any]

PRESERVE = "x-kubernetes-preserve-unknown-fields"
ANY: Schema = {}
ANY_OBJECT: Schema = {"type": "object", PRESERVE: True}
BOOLEAN: Schema = {"type": "boolean"}
INTEGER: Schema = {"type": "integer"}
NUMBER: Schema = {"type": "number"}
STRING: Schema = {"type": "string"}
INT_OR_STRING: Schema = {"x-kubernetes-int-or-string": True}
ENVELOPE = ("apiVersion", "kind", "metadata", "status")


@dataclass(frozen=True)
class Kind:
    """One version of a kind, as one source describes it."""

    group: str
    version: str
    name: str
    schema: Schema
    # Empty where the source does not tell.
    plural: str = ""
    scope: str = ""
    # False where the source was made from a program's types. A field that the program always
    # writes may still be one that its CRD defaults, or never asks for.
    tells_required: bool = True

    @property
    def subjects(self) -> tuple[str, str]:
        """The two ways in which a table can name it."""
        return self.group, f"{self.group}/{self.name}"


def list_of(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def map_of(values: Schema) -> Schema:
    return {"type": "object", "additionalProperties": values} if values else ANY_OBJECT


def one_of(members: Iterable[str]) -> Schema:
    return STRING | {"enum": sorted(set(members))}


def record(fields: dict[str, Schema], required: Iterable[str] = ()) -> Schema:
    """A mapping with these fields and no others.

    A model with no fields is mostly one that its generator could not describe, so it takes any.
    """
    if not fields:
        return ANY_OBJECT
    schema: Schema = {"type": "object", "properties": dict(sorted(fields.items()))}
    names = sorted(set(required))
    return schema | {"required": names} if names else schema


def without(schema: Schema, *keywords: str) -> Schema:
    return {keyword: value for keyword, value in schema.items() if keyword not in keywords}


def as_root(schema: Schema) -> Schema:
    """Leaves out what every kind has. Nobody writes `status`, which is half of most schemas."""
    fields = without(schema.get("properties", {}), *ENVELOPE)
    required = [name for name in schema.get("required", []) if name in fields]
    is_open = PRESERVE in schema or "additionalProperties" in schema
    return record(fields | {"status": ANY}, required) | ({PRESERVE: True} if is_open else {})


def either(choices: list[Schema]) -> Schema:
    """A schema that takes what any of the choices does, and may take more."""
    first = choices[0]
    if all(choice == first for choice in choices):
        return first
    if all("enum" in choice and choice.get("type") == "string" for choice in choices):
        return one_of(member for choice in choices for member in choice["enum"])
    types = {choice.get("type") for choice in choices}
    if types == {"integer", "string"}:
        return INT_OR_STRING
    if all("properties" in choice for choice in choices):
        return widened(first, either(choices[1:]))
    return STRING if types == {"string"} else ANY


def widened(leading: Schema, other: Schema) -> Schema:
    """`leading`, which also takes the fields and enum members of another release of its kind.

    A cluster may run either release. Where the two disagree on a type or a bound, `leading` holds,
    since it comes from the more faithful source.
    """
    if leading is other:
        return leading
    schema = dict(leading)
    if "properties" in leading and "properties" in other:
        ours, theirs = leading["properties"], other["properties"]
        shared = {name: widened(ours[name], theirs[name]) for name in ours if name in theirs}
        required = set(leading.get("required", [])) & set(other.get("required", []))
        schema = without(leading, "required") | record(theirs | ours | shared, required)
    for keyword in ("items", "additionalProperties"):
        if keyword in leading and keyword in other:
            schema[keyword] = widened(leading[keyword], other[keyword])
    if "enum" in leading and "enum" in other and leading.get("type") == other.get("type"):
        schema["enum"] = sorted({*leading["enum"], *other["enum"]})
    return schema


def all_optional(schema: Schema) -> Schema:
    result = without(schema, "required")
    if "properties" in schema:
        result["properties"] = {k: all_optional(v) for k, v in schema["properties"].items()}
    for keyword in {"items", "additionalProperties"} & schema.keys():
        result[keyword] = all_optional(schema[keyword])
    return result
