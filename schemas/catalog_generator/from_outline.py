"""Reads `catalog/outlines.txt`, whose first lines describe its notation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from . import shapes
from .shapes import Kind, Schema

SIMPLE = {
    "any": shapes.ANY,
    "boolean": shapes.BOOLEAN,
    "int-or-string": shapes.INT_OR_STRING,
    "integer": shapes.INTEGER,
    "object": shapes.ANY_OBJECT,
    "string": shapes.STRING,
}
INDENT = 2


@dataclass
class Line:
    text: str
    below: list["Line"] = field(default_factory=list)


def kinds(file: Path) -> Iterator[Kind]:
    types = dict(SIMPLE)
    for line in _nested(file.read_text()):
        match line.text.split():
            case ["type", name]:
                types[name] = _record(line.below, types)
            case ["kind", group, versions, name, plural, scope]:
                for version in versions.split(","):
                    yield Kind(group, version, name, _record(line.below, types), plural, scope)
            case _:
                raise ValueError(f"{file}: neither a type nor a kind: {line.text}")


def _nested(text: str) -> list[Line]:
    parents = [Line("")]
    for written in text.splitlines():
        if written and not written.lstrip().startswith("#"):
            depth = (len(written) - len(written.lstrip())) // INDENT
            line = Line(written.strip())
            parents[depth].below.append(line)
            parents[depth + 1 :] = [line]
    return parents[0].below


def _record(lines: list[Line], types: dict[str, Schema]) -> Schema:
    fields, required = {}, []
    for line in lines:
        names, type_ = line.text.split(":")
        schema = _type(type_.strip(), types | {"": _record(line.below, types)})
        for name in names.split():
            fields[name.removesuffix("!")] = schema
            if name.endswith("!"):
                required.append(name.removesuffix("!"))
    return shapes.record(fields, required)


def _type(text: str, types: dict[str, Schema]) -> Schema:
    if inner := re.fullmatch(r"\[(.*)\]", text):
        return shapes.list_of(_type(inner[1], types))
    if inner := re.fullmatch(r"\{(.*)\}", text):
        return shapes.map_of(_type(inner[1], types))
    if "|" in text:
        return shapes.one_of(member.strip(' "') for member in text.split("|"))
    return types[text]
