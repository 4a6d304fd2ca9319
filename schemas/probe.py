"""Asks a server which of the published `required` and `enum` constraints it enforces.

Many it does not: a required field may accept its zero value, an empty string may be defaulted, and
a type may be validated under one kind and not under another. So each constraint is tried at each
path of each kind, by comparing the complaints about objects that differ in that field alone.
"""

import http.client
import json
import ssl
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from control_plane import Cluster
from definitions import Api, Schema

# A kind, then field names, with ITEM for a list's item and VALUE for a map's value.
Route = tuple[str, ...]
ITEM, VALUE = "[]", "{}"
ABSENT = object()
NO_MEMBER = "NoSuchMember"
# A volume here is not validated if a claim template has its name, which a schema cannot express.
SHADOWED = ("apps/v1 StatefulSet", "spec", "template", "spec", "volumes")


@dataclass
class Enforced:
    required: set[Route] = field(default_factory=set)
    enums: dict[Route, list[str]] = field(default_factory=dict)


class Cause(NamedTuple):
    field: str
    reason: str
    message: str


def children(schema: Schema) -> dict[str, Schema]:
    steps = ((ITEM, "items"), (VALUE, "additionalProperties"))
    fields: dict[str, Schema] = schema.get("properties", {})
    return {step: schema[key] for step, key in steps if key in schema} | fields


def routes(api: Api, kind: str) -> Iterator[tuple[Route, Schema, bool]]:
    """Each place in a kind, its schema, and whether it is published as required."""

    def below(route: Route, parent: Schema) -> Iterator[tuple[Route, Schema, bool]]:
        if route == SHADOWED:
            return
        for step, child in children(parent).items():
            # A status is cleared on create, and the other two are checked by code of their own.
            if step not in ("metadata", "openAPIV3Schema") and (*route[1:], step) != ("status",):
                yield (*route, step), child, step in parent.get("required", [])
                yield from below((*route, step), api.resolve(child))

    return below((kind,), api.types[api.kinds[kind]])


class Prober:
    def __init__(self, cluster: Cluster, api: Api) -> None:
        trust = ssl.create_default_context(cafile=cluster.certificate)
        self.server = http.client.HTTPSConnection(cluster.url.split("//")[1], context=trust)
        self.headers = {
            "Authorization": f"Bearer {cluster.token}",
            "Content-Type": "application/json",
        }
        self.api = api

    def run(self) -> Enforced:
        enforced = Enforced()
        for kind in sorted(self.api.urls.keys() & self.api.kinds.keys()):
            for route, schema, required in routes(self.api, kind):
                if required and self.refuses(route, ABSENT, [self.plausible(schema)]):
                    enforced.required.add(route)
                members = schema.get("enum")
                if members and self.refuses(route, NO_MEMBER, members[:3]):
                    empty = [] if self.refuses(route, "", members[:3]) else [""]
                    enforced.enums[route] = sorted({*members, *empty})
        return enforced

    def refuses(self, route: Route, value: object, controls: list[Any]) -> bool:
        """Whether `value` draws a complaint about this field that no control draws."""
        causes = self.causes(route, value)
        if not causes:
            return False
        known: list[Cause] = []
        for control in controls:
            if (more := self.causes(route, control)) is None:
                return False
            known += more
        names = [step.lower() for step in route[1:] if step not in (ITEM, VALUE)]

        def is_new(cause: Cause) -> bool:
            place = cause.field.lower()
            if value != "" and place.removesuffix("[0]").endswith(f".{names[-1]}"):
                return cause not in known
            is_near = names[-1] in place or place.removesuffix("[0]").endswith(tuple(names[-2:]))
            return is_near and all(cause[:2] != other[:2] for other in known)

        return any(is_new(cause) for cause in causes)

    def causes(self, route: Route, value: object) -> list[Cause] | None:
        """What is invalid in an object with `value` at `route`. None if it was not validated."""
        kind = route[0]
        body = self.holding(self.api.types[self.api.kinds[kind]], route[1:], value)
        body["apiVersion"], body["kind"] = kind.split()
        body["metadata"] = {"name": "probe"}
        url = f"{self.api.urls[kind]}?dryRun=All"
        self.server.request("POST", url, json.dumps(body), self.headers)
        response = self.server.getresponse()
        answer = response.read()
        if response.status != http.HTTPStatus.UNPROCESSABLE_ENTITY:
            return [] if response.status == http.HTTPStatus.CREATED else None
        causes = json.loads(answer)["details"].get("causes", [])
        return [Cause(*(cause.get(key, "") for key in Cause._fields)) for cause in causes]

    def holding(self, schema: Schema, steps: Route, value: object) -> Any:
        if not steps:
            return value
        schema = self.api.resolve(schema)
        inner = self.holding(children(schema)[steps[0]], steps[1:], value)
        if steps[0] == ITEM:
            return [inner]
        if steps[0] == "initContainers" and steps[2:] not in ((), ("restartPolicy",)):
            # Only a sidecar may have probes and hooks.
            inner[0].setdefault("restartPolicy", "Always")
        fields = self.plausible(schema) | {"key" if steps[0] == VALUE else steps[0]: inner}
        return {name: member for name, member in fields.items() if member is not ABSENT}

    def plausible(self, schema: Schema) -> Any:
        """A value with its required fields set."""
        schema = self.api.resolve(schema)
        by_format = {
            "byte": "YQ==",
            "quantity": "1",
            "int32": 1,
            "rfc3339": "2020-01-01T00:00:00Z",
            "rfc3339-micro": "2020-01-01T00:00:00.000000Z",
        }
        if "enum" in schema:
            return schema["enum"][-1]
        if schema.get("format") in by_format:
            return by_format[schema["format"]]
        if "items" in schema:
            return [self.plausible(schema["items"])]
        if schema.get("type", "object") == "object":
            fields = children(schema)
            return {name: self.plausible(fields[name]) for name in schema.get("required", [])}
        return {"string": "a", "boolean": True}.get(schema["type"], 1)
