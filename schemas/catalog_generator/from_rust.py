"""Reads the structs of a `kcr_*` crate, which kopium generates from CRDs.

They keep the fields of `spec`, their types, most enums, and scope. They lose patterns, bounds,
defaults, CEL rules, what is required, and every field beside `spec`.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from . import shapes
from .shapes import Kind, Schema

SIMPLE = {
    "Condition": shapes.ANY_OBJECT,
    "IntOrString": shapes.INT_OR_STRING,
    "ObjectReference": shapes.ANY_OBJECT,
    "String": shapes.STRING,
    "bool": shapes.BOOLEAN,
    "f32": shapes.NUMBER,
    "f64": shapes.NUMBER,
    "i32": shapes.INTEGER,
    "i64": shapes.INTEGER,
    "serde_json::Value": shapes.ANY,
}
DEFINITION = re.compile(r"^pub (struct|enum) (\w+) \{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
# A field or an enum's variant, with the attribute above it.
MEMBER = re.compile(
    r"^(?: +#\[serde\((?P<serde>.*)\)\]\n)? +(?:pub )?(?:r#)?(?P<name>\w+)(?:: (?P<type>.*))?,$",
    re.MULTILINE,
)
RESOURCE = re.compile(r"^#\[kube\((group = .*?)^pub struct (\w+)", re.MULTILINE | re.DOTALL)


def kinds(package: Path) -> Iterator[Kind]:
    for file in sorted(package.glob("src/*/*.rs")):
        code = re.sub(r"^ *//.*\n", "", file.read_text(), flags=re.MULTILINE)
        # A kind with no `spec` has no struct of its own.
        if resource := RESOURCE.search(code):
            said = dict(re.findall(r'(\w+) = "(.*?)"', resource[1]))
            scope = "Namespaced" if "#[kube(namespaced)]" in resource[1] else "Cluster"
            schema = shapes.record({"spec": Module(code).type(resource[2])})
            name = said["group"], said["version"], said["kind"]
            yield Kind(*name, schema, said["plural"], scope, tells_required=False)


class Module:
    def __init__(self, code: str) -> None:
        self.definitions = {name: (form, body) for form, name, body in DEFINITION.findall(code)}

    def type(self, text: str) -> Schema:
        wrapper, _, inner = text.removesuffix(">").partition("<")
        if wrapper == "Option":
            return self.type(inner)
        if wrapper == "Vec":
            return shapes.list_of(self.type(inner))
        if wrapper == "BTreeMap":
            return shapes.map_of(self.type(inner.removeprefix("String, ")))
        if text not in self.definitions:
            return SIMPLE[text]
        form, body = self.definitions[text]
        members = {_written_name(member): member["type"] for member in MEMBER.finditer(body)}
        if form == "enum":
            return shapes.one_of(members)
        required = [name for name, type_ in members.items() if not type_.startswith("Option<")]
        return shapes.record({name: self.type(type_) for name, type_ in members.items()}, required)


def _written_name(member: re.Match[str]) -> str:
    renamed = re.search(r'rename = (?:r#)?"(.*)"', member["serde"] or "")
    return renamed[1] if renamed else member["name"]
