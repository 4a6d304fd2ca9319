"""Applies `catalog/corrections.tsv`, whose first lines describe it."""

from dataclasses import dataclass

from . import shapes
from .shapes import Kind, Schema


@dataclass(frozen=True, order=True)
class Correction:
    # A group, or a group and a kind with a slash between them.
    subject: str
    change: str
    field: str


class Corrector:
    def __init__(self, rows: list[list[str]]) -> None:
        self.corrections = [
            Correction(subject, change, field)
            for subject, change, fields in rows
            for field in fields.split()
        ]
        # A new release of a package can leave a correction with nothing to correct.
        self.unused = set(self.corrections)

    def corrected(self, kind: Kind) -> Schema:
        corrections = [found for found in self.corrections if found.subject in kind.subjects]
        return self._within(kind.schema, ".$", corrections) if corrections else kind.schema

    def _within(self, schema: Schema, path: str, corrections: list[Correction]) -> Schema:
        def is_asked(change: str, field: str) -> bool:
            asking = {
                c for c in corrections if c.change == change and field.endswith(f".{c.field}")
            }
            self.unused -= asking
            return bool(asking)

        if is_asked("any", path):
            return shapes.ANY
        result = shapes.without(schema, "required")
        for keyword in {"items", "additionalProperties"} & schema.keys():
            result[keyword] = self._within(schema[keyword], path, corrections)
        if "properties" not in schema:
            return result
        if is_asked("open", path):
            result[shapes.PRESERVE] = True
        fields = {
            name: self._within(field, f"{path}.{name}", corrections)
            for name, field in schema["properties"].items()
        }
        for gained in [found for found in corrections if found.change == "gained"]:
            name = gained.field.rpartition(".")[2]
            if name not in fields and is_asked("gained", f"{path}.{name}"):
                fields[name] = shapes.ANY
        required = schema.get("required", [])
        return result | shapes.record(
            fields, [name for name in required if not is_asked("optional", f"{path}.{name}")]
        )
