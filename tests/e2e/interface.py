"""Prints what the program promises to other programs, one fact a line. To record it for a release:

    python3 tests/e2e/interface.py > tests/compatibility/interface.txt

A path without a leading slash lies below /api/v1/, and T stands for traces/{id}.
"""

import json
import re
import socket
from collections.abc import Iterator
from typing import Any

from harness import Service, eventually, run

NO_SUCH_KEY = "no_such_key"


def type_of(schema: Any) -> str:
    if "$ref" in schema:
        return schema["$ref"].rsplit("/", 1)[1]
    if "anyOf" in schema:
        return type_of(schema["anyOf"][0]) + " nullable"
    return "address" if "pattern" in schema else schema.get("format", schema.get("type", "any"))


def members(schema: Any, place: str = "") -> Iterator[tuple[str, Any, bool | None]]:
    """Each value inside a schema: its place, its schema, and for a field whether it is required."""
    schema = schema.get("anyOf", [schema])[0]
    inner = [
        (f"{place}.{name}".lstrip("."), field, name in schema.get("required", []))
        for name, field in schema.get("properties", {}).items()
    ]
    if "items" in schema:
        inner.append((f"{place}[]", schema["items"], None))
    if schema.get("additionalProperties"):
        inner.append((f"{place}.*", schema["additionalProperties"], None))
    for member in inner:
        yield member
        yield from members(member[1], member[0])


def choices(subject: str, schema: Any) -> Iterator[str]:
    return (f"{subject} = {value}" for value in schema.get("anyOf", [schema])[0].get("enum", []))


def reply_lines(subject: str, schema: Any) -> Iterator[str]:
    for place, member, is_required in members(schema):
        yield f"{subject} field {place} {type_of(member)}" + (" optional" if is_required is False else "")
        yield from choices(f"{subject} field {place}", member)


def parameter_lines(subject: str, operation: Any) -> Iterator[str]:
    query = [each for each in operation["parameters"] if each.get("in") == "query"]
    in_query = {
        "properties": {each["name"]: each["schema"] for each in query},
        "required": [each["name"] for each in query if each["required"]],
    }
    in_body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    for place, member, is_required in (*members(in_query), *members(in_body)):
        default = (
            f" default {json.dumps(member['default'])}" if isinstance(member.get("default"), str | int | float) else ""
        )
        yield f"{subject} takes {place} {type_of(member)}{default}"
        yield from choices(f"{subject} takes {place}", member)
        if is_required:
            yield f"{subject} requires {place}"


def route_lines(document: Any) -> Iterator[str]:
    for name, schema in document["components"]["schemas"].items():
        yield from reply_lines(f"schema {name}", schema)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            subject = f"route {path.removeprefix('/api/v1/').replace('traces/{id}', 'T')} {method.upper()}"
            scopes = [scope for each in operation["security"] for scope in each["token"]]
            yield f"{subject} scope {scopes[0] if scopes else 'open'}"
            yield from parameter_lines(subject, operation)
            status, success = next(iter(operation["responses"].items()))
            for media_type, content in success.get("content", {"nothing": {}}).items():
                shape = f" {type_of(content['schema'])}" if "schema" in content else ""
                yield f"{subject} gives {status} {media_type}{shape}"
                yield from reply_lines(subject, content.get("schema", {}))


def name_lines(service: Service) -> Iterator[str]:
    """The names that SQL, sessions and rules use."""
    for table in service.items("/traces/demo/tables"):
        yield from (f"table {table['name']} {column['name']} {column['type']}" for column in table["columns"])
    profiles = service.get("/profiles")
    yield from (f"preset {preset['name']}" for preset in profiles["presets"])
    yield from (f"source {source['name']}" for source in profiles["sources"])
    for condition in service.get("/rule-choices")["conditions"]:
        yield from (f"condition {condition['name']} with {setting['name']}" for setting in condition["with"])


def metric_lines(service: Service) -> Iterator[str]:
    eventually(lambda: "etwlens_session_events_total{" in service.metrics())
    text = service.metrics()
    yield from (f"metric {found}" for found in re.findall(r"(?m)^# TYPE (.*)$", text))
    for name, labels in re.findall(r"(?m)^(\w+)\{(.*)\} ", text):
        yield from (f"metric {name} label {label}" for label in re.findall(r'(\w+)="[^"]*"', labels))


def command_lines(*words: str) -> Iterator[str]:
    subject, text = " ".join(("command etwlens", *words)), run(*words, "--help").stdout
    yield subject
    for flag, value in re.findall(r"(?m)^  (?:-\w,)?(--[\w-]+)( [A-Z]+\b)?", text):
        yield f"{subject} {flag}" + (" VALUE" if value else "")
    listed, _, notes = text.partition("\nExamples:")
    yield from (
        f"exit code {code}" for code in re.findall(r"(\d+) [a-z]", notes.partition("Exit codes:")[2]) if not words
    )
    for word in re.findall(r"(?m)^  ([a-z][a-z-]*)  ", listed):
        yield from command_lines(*words, word)


def setting_lines(service: Service, valid: Any, *keys: str) -> Iterator[str]:
    """The program lists the keys of an object when it meets one that it does not know."""
    config = place = json.loads(json.dumps(valid))
    for key in keys:
        if not isinstance(place.get(key), dict):
            place[key] = {}
        place = place[key]
    place[NO_SUCH_KEY] = 1
    file = service.scratch / "probe.json"
    file.write_text(json.dumps(config))
    known = re.search(r"Known here: (.*)\.", service.cli("config", "--config", file).stderr)
    for key in re.split(", | and ", known[1]) if known else ():
        yield f"setting {'.'.join((*keys, key))}"
        yield from setting_lines(service, valid, *keys, key)


def describe() -> set[str]:
    # Forwarding has metrics of its own. Its shard is a port of ours that refuses every connection.
    with socket.socket() as shard:
        shard.bind(("127.0.0.1", 0))
        config = {"forward": {"shards": [f"http://127.0.0.1:{shard.getsockname()[1]}"]}}
        with Service("--demo", config=config) as service:
            return {
                *route_lines(service.get("/openapi.json")),
                *name_lines(service),
                *metric_lines(service),
                *command_lines(),
                *setting_lines(service, config | {"rules": {"name": "a", "when": "SELECT ts FROM events"}}),
            }


if __name__ == "__main__":
    print("\n".join(sorted(describe())))
