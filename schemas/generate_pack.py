"""Writes `builtin.pack`: the schema of every built-in kind in every bundled release."""

import json
import re
from collections import defaultdict
from pathlib import Path

from control_plane import control_plane
from definitions import Api, Schema, crate_folder, from_crate, from_server
from probe import ITEM, VALUE, Enforced, Prober, Route, routes

SERVERS = {29: "1.29.4", 30: "1.30.3", 31: "1.31.4", 32: "1.32.3", 33: "1.33.4", 34: "1.34.3"}
FROM_CRATE = (35, 36, 37)
SERVER_FLAGS = [
    "--runtime-config=api/all=true",
    # These answer before validation does.
    "--disable-admission-plugins=ServiceAccount,Priority,RuntimeClass,PodSecurity",
]
PROPS = "apiextensions.v1.JSONSchemaProps"
# Members that a release adds to an enum, with no word in the description of that field.
# The key is the minor, the group and the end of the route.
UNANNOUNCED = {(35, "resource.k8s.io/", ("tolerations", ITEM, "effect")): "None"}
OPEN = {"x-kubernetes-preserve-unknown-fields": True}


def ask_server(version: str) -> tuple[Api, Enforced]:
    with control_plane(version, flags=SERVER_FLAGS) as cluster:
        api = from_server(cluster)
        return api, Prober(cluster, api).run()


def carry_over(enforced: Enforced, old: Api, new: Api) -> Enforced:
    """The constraints that still stand in a release with no server to ask.

    The crate has no enums. One is kept unless its field's description gains a capitalised word,
    which may name a new member.
    """
    carried = Enforced()
    for kind in old.kinds.keys() & new.kinds.keys():
        described = {route: schema.get("description", "") for route, schema, _ in routes(old, kind)}
        reworded = set()
        for route, schema, required in routes(new, kind):
            if required and route in enforced.required:
                carried.required.add(route)
            known = re.findall(r"\w+", described.get(route, "").lower())
            words = re.findall(r"\b[A-Z]\w+", schema.get("description", ""))
            if any(word.lower() not in known for word in words):
                reworded.add(route)
            field = route[:-1] if route[-1] == ITEM else route
            if route in enforced.enums and field not in reworded:
                carried.enums[route] = enforced.enums[route]
    return carried


def add_unannounced(enforced: Enforced, minor: int) -> None:
    for (since, group, end), member in UNANNOUNCED.items():
        for route, members in enforced.enums.items():
            if minor >= since and route[0].startswith(group) and route[-len(end) :] == end:
                enforced.enums[route] = sorted({*members, member})


class Release:
    """The definitions of one release, with a variant of a type for each way that it is enforced."""

    def __init__(self, api: Api, enforced: Enforced) -> None:
        self.api, self.enforced = api, enforced
        self.variants: dict[str, list[Schema]] = defaultdict(list)
        self.entered: set[str] = set()

    def definitions(self) -> dict[str, Schema]:
        kinds = {
            kind: self.specialise({"$ref": name}, (kind,))
            for kind, name in sorted(self.api.kinds.items())
        }
        schema_types = self.schema_types()
        types = {
            _variant_name(name, number): schema
            for name, variants in self.variants.items()
            for number, schema in enumerate(variants)
        }
        return kinds | types | schema_types

    def specialise(self, schema: Schema, route: Route) -> Schema:
        if name := schema.get("$ref"):
            if name.startswith(PROPS) or name in self.entered:
                return {"$ref": name}
            self.entered.add(name)
            variant = self.specialise(self.api.types[name], route)
            self.entered.remove(name)
            if variant not in self.variants[name]:
                self.variants[name].append(variant)
            return {"$ref": _variant_name(name, self.variants[name].index(variant))}
        result: Schema = {key: schema[key] for key in ("type", "format") if key in schema}
        if route in self.enforced.enums:
            result["enum"] = self.enforced.enums[route]
        for step, key in ((ITEM, "items"), (VALUE, "additionalProperties")):
            if key in schema:
                result[key] = self.specialise(schema[key], (*route, step))
        if schema.get("type") == "object" and "additionalProperties" not in schema:
            fields = schema.get("properties", {})
            result["properties"] = {k: self.specialise(v, (*route, k)) for k, v in fields.items()}
            if required := [k for k in fields if (*route, k) in self.enforced.required]:
                result["required"] = required
        return result

    def schema_types(self) -> dict[str, Schema]:
        """The schema of a CRD's schema. Below `items` and `additionalProperties` the server's
        decoder is not strict, so those types take any field."""
        strict = self.specialise(self.api.types[PROPS], ())
        lax = json.loads(json.dumps(strict).replace(f'"{PROPS}"', f'"{PROPS}OrArray"')) | OPEN
        lax["properties"]["externalDocs"] = {"type": "object"}
        rules = lax["properties"]["x-kubernetes-validations"]
        rules["items"] = self.specialise(self.api.resolve(rules["items"]), ()) | OPEN
        either = lax | {"type": ["object", "boolean"]}
        return {PROPS: strict, f"{PROPS}OrArray": lax, f"{PROPS}OrBool": either}


def _variant_name(name: str, number: int) -> str:
    return f"{name}~{number}" if number else name


def write_pack(releases: dict[int, tuple[Api, Enforced]]) -> None:
    """One line for each distinct definition: its name, its releases and its schema."""
    minors: dict[tuple[str, str], list[str]] = defaultdict(list)
    for minor, (api, enforced) in sorted(releases.items()):
        for name, schema in Release(api, enforced).definitions().items():
            minors[name, json.dumps(schema, separators=(",", ":"))].append(str(minor))
    lines = (f"{name}\t{' '.join(held)}\t{schema}\n" for (name, schema), held in minors.items())
    Path(__file__).with_name("builtin.pack").write_text("".join(sorted(lines)))


def main() -> None:
    releases = {minor: ask_server(version) for minor, version in SERVERS.items()}
    crate, last = crate_folder(), max(SERVERS)
    old = from_crate(crate, last)
    for minor in FROM_CRATE:
        new = from_crate(crate, minor)
        enforced = carry_over(releases[last][1], old, new)
        add_unannounced(enforced, minor)
        releases[minor] = new, enforced
    write_pack(releases)


if __name__ == "__main__":
    main()
