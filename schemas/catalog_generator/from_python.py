"""Reads the pydantic models of a `cloudcoil.models.*` wheel, which are generated from CRDs.

They keep required fields, enums, bounds, patterns and scope. They lose CEL rules, `nullable`, and
the default of a required field.
"""

import ast
from collections.abc import Iterator
from pathlib import Path

from . import shapes
from .shapes import Kind, Schema

SIMPLE = {
    "Any": shapes.ANY,
    "AwareDatetime": shapes.STRING,
    "Base64Str": shapes.STRING,
    "ObjectMeta": shapes.ANY_OBJECT,
    "bool": shapes.BOOLEAN,
    "float": shapes.NUMBER,
    "int": shapes.INTEGER,
    "str": shapes.STRING,
}
# The keyword for each argument of pydantic's `Field`, by the type that it constrains.
CONSTRAINTS = {
    "string": {"pattern": "pattern", "min_length": "minLength", "max_length": "maxLength"},
    "array": {"min_length": "minItems", "max_length": "maxItems"},
    "integer": {"ge": "minimum", "le": "maximum"},
    "number": {"ge": "minimum", "le": "maximum"},
}


def kinds(package: Path) -> Iterator[Kind]:
    for file in sorted(package.glob("cloudcoil/models/**/v*.py")):
        yield from Module(file).kinds()


class Module:
    def __init__(self, file: Path) -> None:
        self.definitions: dict[str, ast.ClassDef | ast.expr] = {}
        self.schemas = dict(SIMPLE)
        for statement in ast.parse(file.read_text()).body:
            match statement:
                case ast.ClassDef(name):
                    self.definitions[name] = statement
                case ast.Assign([ast.Name(name)], ast.Call(ast.Name("TypeAliasType"), [_, type_])):
                    self.definitions[name] = type_

    def kinds(self) -> Iterator[Kind]:
        for name, model in self.definitions.items():
            for statement in model.body if isinstance(model, ast.ClassDef) else []:
                match statement:
                    case ast.AnnAssign(ast.Name("__cloudcoil_api__"), _, ast.Dict() as literal):
                        api, schema = ast.literal_eval(literal), self.named(name)
                        fields = schema["properties"]
                        group, version = fields["apiVersion"]["enum"][0].split("/")
                        kind = fields["kind"]["enum"][0]
                        yield Kind(group, version, kind, schema, api["plural"], api["scope"])

    def named(self, name: str) -> Schema:
        if name not in self.schemas:
            found = self.definitions[name]
            self.schemas[name] = (
                self.model(found) if isinstance(found, ast.ClassDef) else self.annotation(found)
            )
        return self.schemas[name]

    def model(self, model: ast.ClassDef) -> Schema:
        fields: dict[str, Schema] = {}
        required, is_open = [], False
        for statement in model.body:
            match statement:
                case ast.AnnAssign(ast.Name("root"), type_) if _is_root_model(model):
                    return self.annotation(type_)
                case ast.AnnAssign(ast.Name(name), type_, default) if not name.startswith("__"):
                    name = _field_arguments(type_).get("alias", name)
                    fields[name] = self.annotation(type_)
                    if default is None and not _is_nullable(type_):
                        required.append(name)
                case ast.Assign([ast.Name("model_config")], config):
                    is_open = "extra='allow'" in ast.unparse(config)
        if _is_root_model(model):
            return shapes.ANY
        return shapes.record(fields, required) | ({shapes.PRESERVE: True} if is_open else {})

    def annotation(self, type_: ast.expr) -> Schema:
        match type_:
            case ast.Name(name):
                return self.named(name)
            case ast.Constant(None):
                return shapes.ANY
            case ast.BinOp(left, ast.BitOr(), ast.Constant(None)):
                return self.annotation(left)
            case ast.BinOp(left, ast.BitOr(), right):
                return shapes.either([self.annotation(left), self.annotation(right)])
            case ast.Subscript(ast.Name("list"), items):
                return shapes.list_of(self.annotation(items))
            # This is also what a field of no declared type becomes.
            case ast.Subscript(ast.Name("dict"), ast.Tuple([_, ast.Name("Any")])):
                return shapes.ANY
            case ast.Subscript(ast.Name("dict"), ast.Tuple([_, values])):
                return shapes.map_of(self.annotation(values))
            case ast.Subscript(ast.Name("Literal"), literal):
                value = ast.literal_eval(literal)
                members = value if isinstance(value, tuple) else (value,)
                is_text = all(isinstance(member, str) for member in members)
                return shapes.one_of(members) if is_text else shapes.ANY
            case ast.Subscript(ast.Name("Annotated"), ast.Tuple([inner, _])):
                schema, given = self.annotation(inner), _field_arguments(type_)
                keywords = CONSTRAINTS.get(schema.get("type", ""), {})
                return schema | {keywords[name]: given[name] for name in keywords if name in given}
        raise ValueError(f"unknown form of type: {ast.unparse(type_)}")


def _is_root_model(model: ast.ClassDef) -> bool:
    return ast.unparse(model.bases[0]).startswith("RootModel")


def _is_nullable(type_: ast.expr) -> bool:
    return "| None" in ast.unparse(type_)


def _field_arguments(type_: ast.expr) -> dict[str, str]:
    match type_:
        case ast.Subscript(ast.Name("Annotated"), ast.Tuple([_, ast.Call(_, _, arguments)])):
            return {str(given.arg): ast.literal_eval(given.value) for given in arguments}
    return {}
