"""Reads the type declarations of a `@kubernetes-models/*` package.

Most are generated from an operator's Go types, not from its CRDs. They have every field, also
beside `spec`, but no scope, few enums, and only a guess at what is required.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from . import shapes
from .shapes import Kind, Schema

SIMPLE = {
    "any": shapes.ANY,
    "boolean": shapes.BOOLEAN,
    "null": shapes.ANY,
    "number": shapes.NUMBER,
    "string": shapes.STRING,
    "unknown": shapes.ANY,
    "TypeMeta": shapes.record({"apiVersion": shapes.STRING, "kind": shapes.STRING}),
}
# Go types that decode themselves, so that their fields say nothing of how they are written. Each
# is named by the end of its file's path.
SELF_DECODING = {
    "apis/meta/v1/ObjectMeta": shapes.ANY_OBJECT,
    "apiextensions.k8s.io/v1/JSON": shapes.ANY,
    "runtime/RawExtension": shapes.ANY,
}
TOKEN = re.compile(r'/\*.*?\*/|("(?:[^"\\]|\\.)*"|[\w$.-]+|\S)', re.DOTALL)


class Declarations:
    """The types of all packages, which import from each other."""

    def __init__(self, packages: dict[str, Path]) -> None:
        self.packages = packages
        self.modules: dict[Path, Module] = {}

    def kinds(self, package: Path) -> Iterator[Kind]:
        for file in sorted(package.glob("*/v*/*.d.ts")):
            if declared := re.search(r"static kind: (\w+)\[", file.read_text()):
                schema = self.module(file).named(declared[1])
                fields = schema["properties"]
                group, _, version = fields["apiVersion"]["enum"][0].rpartition("/")
                kind = fields["kind"]["enum"][0]
                if "items" not in fields:
                    yield Kind(group, version, kind, schema)

    def module(self, file: Path) -> "Module":
        if file not in self.modules:
            self.modules[file] = Module(file, self)
        return self.modules[file]

    def imported(self, importer: Path, path: str, name: str) -> Schema:
        path = path.removesuffix(".js")
        if path.startswith("."):
            stem = (importer.parent / path).resolve()
        else:
            package = next(known for known in self.packages if path.startswith(f"{known}/"))
            stem = self.packages[package] / path.removeprefix(f"{package}/")
        for ending, schema in SELF_DECODING.items():
            if stem.as_posix().endswith(f"/{ending}"):
                return schema
        return self.module(stem.with_name(f"{stem.name}.d.ts")).named(name)


class Module:
    def __init__(self, file: Path, declarations: Declarations) -> None:
        self.file, self.declarations = file, declarations
        self.tokens: list[str] = [token for token in TOKEN.findall(file.read_text()) if token]
        self.schemas = dict(SIMPLE)
        code = " ".join(self.tokens)
        self.aliases = {new: old for old, new in re.findall(r"(\w+) as (\w+)", code)}
        self.imports = {
            name: path
            for names, path in re.findall(r'import (?:type )?\{ (.*?) \} from "(.*?)"', code)
            for name in names.split(" , ")
        }
        self.starts = {
            self.tokens[index + 1]: index + 2
            for index, token in enumerate(self.tokens)
            if token in ("interface", "type") and self.tokens[index - 1] in ("export", "declare")
        }

    def named(self, name: str) -> Schema:
        if name not in self.schemas:
            # A CRD cannot describe a type that holds itself, so the inner one takes anything.
            self.schemas[name] = shapes.ANY
            if name in self.starts:
                self.schemas[name] = Parser(self, self.starts[name]).declaration()
            elif name in self.imports:
                self.schemas[name] = self.declarations.imported(self.file, self.imports[name], name)
            else:
                self.schemas[name] = self.named(self.aliases[name])
        return self.schemas[name]


class Parser:
    def __init__(self, module: Module, position: int) -> None:
        self.module, self.position = module, position

    def take(self) -> str:
        self.position += 1
        return self.module.tokens[self.position - 1]

    def takes(self, token: str) -> bool:
        is_next = self.module.tokens[self.position] == token
        self.position += is_next
        return is_next

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if not self.takes(token):
                raise ValueError(f"{self.module.file}: expected {token}, not {self.take()}")

    def declaration(self) -> Schema:
        if self.takes("="):
            return self.union()
        parts = []
        while self.takes("extends") or self.takes(","):
            parts.append(self.single())
        return _all_of([*parts, self.single()])

    def union(self) -> Schema:
        choices = [self.intersection()]
        while self.takes("|"):
            choices.append(self.intersection())
        return shapes.either(choices)

    def intersection(self) -> Schema:
        parts = [self.single()]
        while self.takes("&"):
            parts.append(self.single())
        return _all_of(parts)

    def single(self) -> Schema:
        token = self.take()
        if token == "{":
            return self.members()
        if token == "(":
            schema = self.union()
            self.expect(")")
            return schema
        if token == "Array":
            self.expect("<")
            items = self.union()
            self.expect(">")
            return shapes.list_of(items)
        if token.startswith('"'):
            return shapes.one_of([token[1:-1]])
        return shapes.NUMBER if re.fullmatch(r"[\d.-]+", token) else self.module.named(token)

    def members(self) -> Schema:
        fields, required, values = {}, [], None
        while not self.takes("}"):
            if self.takes("["):
                self.expect("key", ":", "string", "]", ":")
                values = self.union()
            else:
                name = self.take().strip('"')
                if not self.takes("?"):
                    required.append(name)
                self.expect(":")
                fields[name] = self.union()
            self.expect(";")
        if values is None:
            # This is also how a Go type with no exported field is declared.
            return shapes.record(fields, required) if fields else shapes.ANY
        return shapes.ANY_OBJECT if fields else shapes.map_of(values)


def _all_of(parts: list[Schema]) -> Schema:
    """The fields of all the parts, as Go's inline structs give them."""
    *bases, own = parts
    if not bases:
        return own
    if not all("properties" in part for part in [*bases, own] if part or part is not own):
        return shapes.ANY
    fields = {name: field for part in parts for name, field in part.get("properties", {}).items()}
    return shapes.record(fields, [name for part in parts for name in part.get("required", [])])
