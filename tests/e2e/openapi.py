"""Holds real replies against the OpenAPI document, more strictly than JSON Schema: no field may be undescribed."""

import json
import re
from collections.abc import Iterator
from typing import Any

from harness import Reply

TYPES = {
    "null": {type(None)},
    "boolean": {bool},
    "integer": {int},
    "number": {int, float},
    "string": {str},
    "array": {list},
    "object": {dict},
}
FORMATS = {
    "date-time": r"^\d{4,}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{7}Z$",
    "uuid": r"^[0-9a-f]{8}(-[0-9a-f]{4}){4}[0-9a-f]{8}$",
}


class Document:
    def __init__(self, document: Any) -> None:
        self.schemas = document["components"]["schemas"]
        # By names such as "GET /api/v1/traces/{id}".
        self.operations = {
            f"{method.upper()} {path}": operation
            for path, methods in document["paths"].items()
            for method, operation in methods.items()
        }

    def name_of(self, method: str, path: str) -> str:
        """The operation that serves a call. Literal segments win."""
        fitting = (
            name for name in self.operations if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", name), f"{method} {path}")
        )
        return min(fitting, key=lambda name: name.count("{"))

    def reply_faults(self, name: str, reply: Reply) -> Iterator[str]:
        responses, place = self.operations[name]["responses"], f"{name} {reply.status}"
        if (response := responses.get(str(reply.status), responses.get("default"))) is None:
            yield f"{place} is not described: {reply.body!r:.200}"
            return
        content = response.get("content", {})
        media_type = reply.headers["Content-Type"] and reply.headers.get_content_type()
        if "*/*" in content or not (content or media_type or reply.body):
            return
        if media_type not in content:
            yield f"{place}: {media_type} is not described"
        elif "json" in media_type and reply.headers.get_content_charset() != "utf-8":
            yield f"{place} names no charset"
        elif "schema" in content[media_type]:
            yield from self.faults(json.loads(reply.body), content[media_type]["schema"], place + " ")

    def faults(self, value: Any, schema: Any, place: str) -> Iterator[str]:
        if "anyOf" in schema:
            if value is not None:
                yield from self.faults(value, schema["anyOf"][0], place)
        elif "$ref" in schema:
            yield from self.faults(value, self.schemas[schema["$ref"].rsplit("/", 1)[1]], place)
        elif "type" not in schema:
            return
        elif type(value) not in TYPES[schema["type"]]:
            yield f"{place}: {value!r:.60} is no {schema['type']}"
        elif isinstance(value, list):
            for item in value:
                yield from self.faults(item, schema["items"], f"{place}[]")
        elif isinstance(value, dict):
            yield from self._object_faults(value, schema, place)
        elif not _is_allowed(value, schema):
            yield f"{place}: {value!r:.60} does not fit"

    def _object_faults(self, value: dict[str, Any], schema: Any, place: str) -> Iterator[str]:
        yield from (f"{place}.{name} is missing" for name in schema.get("required", []) if name not in value)
        for name, member in value.items():
            if (inner := schema.get("properties", {}).get(name, schema.get("additionalProperties"))) is None:
                yield f"{place}.{name} is not described"
            else:
                yield from self.faults(member, inner, f"{place}.{name}")


def _is_allowed(value: Any, schema: Any) -> bool:
    if not isinstance(value, str):
        return schema.get("minimum", value) <= value <= schema.get("maximum", value)
    pattern = FORMATS.get(schema.get("format"), schema.get("pattern", ""))
    return value in schema.get("enum", [value]) and bool(re.search(pattern, value))
