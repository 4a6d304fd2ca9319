"""The API's type definitions, from a running server or from the k8s-openapi crate."""

import ast
import json
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from control_plane import Cluster

Schema = dict[str, Any]
CRATE_VERSION = "0.29.0"

# Types that decode themselves, so that their published schema says too little or too much.
SELF_DECODING: dict[str, Schema] = {
    "api.resource.Quantity": {"type": ["string", "number"], "format": "quantity"},
    "util.intstr.IntOrString": {"type": ["integer", "string"], "format": "int32"},
    "meta.v1.Time": {"type": "string", "format": "rfc3339"},
    "meta.v1.MicroTime": {"type": "string", "format": "rfc3339-micro"},
    "meta.v1.FieldsV1": {},
    "pkg.runtime.RawExtension": {},
    "apiextensions.v1.JSON": {},
    "apiextensions.v1.JSONSchemaPropsOrStringArray": {},
}


@dataclass
class Api:
    """The definitions of one release."""

    types: dict[str, Schema] = field(default_factory=dict)
    # The name of the type, by "apiVersion Kind".
    kinds: dict[str, str] = field(default_factory=dict)
    # Where to create one, by "apiVersion Kind".
    urls: dict[str, str] = field(default_factory=dict)

    def resolve(self, schema: Schema) -> Schema:
        return self.types[schema["$ref"]] if "$ref" in schema else schema


def from_server(cluster: Cluster) -> Api:
    api = Api()
    for group_version in sorted(cluster.get("/openapi/v3")["paths"]):
        if not re.fullmatch(r"api/v1|apis/[^/]+/[^/]+", group_version):
            continue
        document = cluster.get(f"/openapi/v3/{group_version}")
        for name, schema in document["components"].get("schemas", {}).items():
            api.types[_short(name)] = _simplify(schema)
            for gvk in schema.get("x-kubernetes-group-version-kind", []):
                if _is_object(schema):
                    api.kinds[_kind(gvk)] = _short(name)
        for url, methods in document["paths"].items():
            if "post" in methods and "{name}" not in url:
                kind = _kind(methods["post"]["x-kubernetes-group-version-kind"])
                api.urls[kind] = url.replace("{namespace}", "default")
    return api


def crate_folder() -> Path:
    """Has cargo download the crate, and returns where it is."""
    with tempfile.TemporaryDirectory() as project:
        Path(project, "Cargo.toml").write_text(
            '[package]\nname = "download"\nedition = "2024"\n[lib]\npath = "lib.rs"\n'
            f'[dependencies]\nk8s-openapi = "={CRATE_VERSION}"\n'
        )
        output = subprocess.check_output(["cargo", "metadata", "--format-version=1"], cwd=project)
    packages = {package["name"]: package for package in json.loads(output)["packages"]}
    return Path(packages["k8s-openapi"]["manifest_path"]).parent


def from_crate(crate: Path, minor: int) -> Api:
    """Reads the JSON schema that stands at the end of each type's source file."""
    api = Api()
    root = crate / "src" / f"v1_{minor}"
    for file in sorted(root.rglob("*.rs")):
        text = file.read_text()
        literal = re.search(r"json_schema!\((.*)\)\n    }\n}", text, re.DOTALL)
        origin = re.match(r"// Generated from definition (\S+)", text)
        if not literal or not origin or file.stem in ("list", "watch_event"):
            continue
        name, schema = _short(origin[1]), _parse_literal(literal[1])
        api.types[name] = _simplify(schema)
        constants = dict(re.findall(r"const (API_VERSION|KIND): &'static str = \"(.*)\"", text))
        if constants and _is_object(schema):
            api.kinds[f"{constants['API_VERSION']} {constants['KIND']}"] = name
    return api


def _parse_literal(rust: str) -> Schema:
    reference = r"__gen\.subschema_for::<crate::([\w:]+)>\(\)"
    described = (
        rf"\(\{{\s*let mut schema_obj = {reference};\n.*?, (\".*\")\.into\(\)\);\s*\w+\s*\}}\)"
    )
    rust = re.sub(described, r'{"$ref": "\1", "description": \2}', rust)
    rust = re.sub(reference, r'{"$ref": "\1"}', rust)
    schema: Schema = ast.literal_eval(
        re.sub(r"\\u\{\w+\}", " ", rust).replace(": true,", ": True,")
    )
    return schema


def _is_object(schema: Schema) -> bool:
    return "ObjectMeta" in json.dumps(schema.get("properties", {}).get("metadata"))


def _kind(gvk: dict[str, str]) -> str:
    return f"{gvk['group']}/{gvk['version']} {gvk['kind']}".lstrip("/")


def _short(name: str) -> str:
    """`io.k8s.api.core.v1.Pod` and `api::core::v1::Pod` both become `core.v1.Pod`."""
    return ".".join(re.split(r"\.|::", name)[-3:])


def _simplify(schema: Schema) -> Schema:
    kept: Schema = {key: schema[key] for key in ("description", "enum") if key in schema}
    if reference := schema.get("allOf", [schema])[0].get("$ref"):
        return kept | SELF_DECODING.get(_short(reference), {"$ref": _short(reference)})
    kept |= {key: schema[key] for key in ("type", "format", "required") if key in schema}
    kept |= {k: _simplify(schema[k]) for k in ("items", "additionalProperties") if k in schema}
    if "properties" in schema:
        kept["properties"] = {k: _simplify(v) for k, v in sorted(schema["properties"].items())}
    return kept
