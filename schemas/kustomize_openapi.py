"""Reads the OpenAPI document that is built into a kustomize program."""

import re
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Any

Schema = dict[str, Any]
Message = defaultdict[int, list[bytes]]

GZIP_MAGIC = b"\x1f\x8b\x08"
# The first field of the document, `swagger: "2.0"`, in protobuf.
DOCUMENT_START = b"\n\x032.0"

KINDS = "x-kubernetes-group-version-kind"
STRATEGY = "x-kubernetes-patch-strategy"
MERGE_KEY = "x-kubernetes-patch-merge-key"
MAP_KEYS = "x-kubernetes-list-map-keys"


def definitions(program: Path) -> dict[str, Schema]:
    """Each definition, with the keywords that kustomize reads when it merges a patch."""
    return named_schemas(fields(document(program.read_bytes()))[9][0])


def document(program: bytes) -> bytes:
    for found in re.finditer(GZIP_MAGIC, program):
        try:
            unpacked = zlib.decompressobj(wbits=31).decompress(memoryview(program)[found.start() :])
        except zlib.error:
            continue
        if unpacked.startswith(DOCUMENT_START):
            return unpacked
    raise SystemExit("this program holds no OpenAPI document in the form that is known here")


def varint(data: bytes, at: int) -> tuple[int, int]:
    value, shift = 0, 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def fields(data: bytes) -> Message:
    """The texts and messages within a protobuf message, by their field numbers."""
    found: Message = defaultdict(list)
    at = 0
    while at < len(data):
        tag, at = varint(data, at)
        number, at = varint(data, at)
        if tag & 7 == 2:
            found[tag >> 3].append(data[at : at + number])
            at += number
        elif tag & 7 != 0:
            raise SystemExit("the document has a fixed-size number, which is not read here")
    return found


def named_schemas(data: bytes) -> dict[str, Schema]:
    pairs = map(fields, fields(data)[1])
    return {pair[1][0].decode(): schema(pair[2][0]) for pair in pairs}


def schema(data: bytes) -> Schema:
    """The field numbers are those of `Schema` in gnostic's OpenAPIv2.proto."""
    message = fields(data)
    read: Schema = {}
    for reference in message[1]:
        read["$ref"] = reference.decode()
    for item in message[21]:
        for values in fields(item)[1]:
            read["additionalProperties"] = schema(values)
    for item in message[22]:
        read["type"] = fields(item)[1][0].decode()
    for item in message[23]:
        read["items"] = schema(fields(item)[1][0])
    for item in message[25]:
        read["properties"] = named_schemas(item)
    for extension in map(fields, message[31]):
        name = extension[1][0].decode()
        text = fields(extension[2][0])[2][0].decode()
        if name in (STRATEGY, MERGE_KEY):
            read[name] = text.strip()
        elif name == MAP_KEYS:
            read[name] = re.findall(r"- (\w+)", text)
        elif name == KINDS:
            items = text.split("- ")[1:]
            read[name] = [dict(re.findall(r'(\w+): "?([\w.]*)', item)) for item in items]
    return read


def is_merged(array: Schema) -> bool:
    """Whether a patch is merged into this list. Any other list is replaced."""
    return "merge" in array.get(STRATEGY, "").split(",")


def target(reference: Schema) -> str:
    return str(reference["$ref"]).removeprefix("#/definitions/")
