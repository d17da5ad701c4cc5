"""Every question that can be asked of a trace, on traces of each kind, answers as the OpenAPI document says."""

import re

from etl import made_up_file
from harness import ServiceTest

TYPES = {
    "null": type(None),
    "boolean": bool,
    "integer": int,
    "number": (int, float),
    "string": str,
    "array": list,
    "object": dict,
}
# Endless, or a choice that only repeats a list in another form.
LEFT_OUT = {"/api/v1/traces/{id}/events/stream", "format"}


def mismatches(value, schema, components, place):
    if "$ref" in schema:
        schema = components[schema["$ref"].rsplit("/", 1)[1]]
    if options := schema.get("anyOf") or schema.get("oneOf"):
        yield from min((list(mismatches(value, option, components, place)) for option in reversed(options)), key=len)
        return
    names = schema.get("type", list(TYPES))
    if not isinstance(value, tuple(TYPES[name] for name in ([names] if isinstance(names, str) else names))):
        yield f"{place}: {value!r:.60} is not {names}"
    elif value is not None and value not in schema.get("enum", [value]):
        yield f"{place}: {value!r} is no choice"
    elif isinstance(value, str) and not re.search(schema.get("pattern", ""), value):
        yield f"{place}: {value!r} does not fit {schema['pattern']}"
    elif isinstance(value, list):
        for item in value:
            yield from mismatches(item, schema.get("items", {}), components, f"{place}[]")
    elif isinstance(value, dict):
        yield from (f"{place}.{name} is missing" for name in schema.get("required", []) if name not in value)
        for name, member in value.items():
            if "properties" in schema and name not in schema["properties"]:
                yield f"{place}.{name} is not described"
            else:
                inner = schema.get("properties", {}).get(name, schema.get("additionalProperties") or {})
                yield from mismatches(member, inner, components, f"{place}.{name}")


def queries(operation):
    """Plain, over an empty range, and with each value of each choice. None if a parameter cannot be made up."""
    parameters = {each["name"]: each for each in operation["parameters"] if each.get("in") == "query"}
    choices = {name: each["schema"]["enum"] for name, each in parameters.items() if "enum" in each["schema"]}
    required = [name for name, each in parameters.items() if each.get("required")]
    if any(name not in choices or name in LEFT_OUT for name in required):
        return
    plain = {name: choices[name][0] for name in required}
    yield plain
    if "from" in parameters:
        yield plain | {"from": "1ms", "to": "1ms"}
    for name in choices.keys() - LEFT_OUT:
        yield from (plain | {name: choice} for choice in choices[name])


class OpenApiTest(ServiceTest):
    options = ("--demo",)
    maxDiff = None

    def check_every_question(self, trace):
        document = self.service.get("/openapi.json")
        found, answered = set(), 0
        for path, operations in document["paths"].items():
            if re.findall("{[^}]*}", path) != ["{id}"] or "/traces/" not in path or path in LEFT_OUT:
                continue
            operation = operations.get("get", {"parameters": [], "responses": {}})
            schema = operation["responses"].get("200", {}).get("content", {}).get("application/json", {}).get("schema")
            for query in queries(operation) if schema else ():
                reply = self.service.call("GET", path.removeprefix("/api/v1").replace("/traces/{id}", trace), **query)
                if reply.status == 200:
                    answered += 1
                    found.update(mismatches(reply.value(), schema, document["components"]["schemas"], path))
                elif str(reply.status) not in operation["responses"]:
                    found.add(f"{path} {query}: {reply.status} {reply.body!r:.200}")
        self.assertEqual(sorted(found), [])
        self.assertGreater(answered, 100)

    def test_on_the_demo(self):
        self.check_every_question("/traces/demo")

    def test_on_a_dump(self):
        self.check_every_question("/traces/demo-crash")

    def test_on_a_trace_with_nothing_to_tell(self):
        self.check_every_question(self.service.add(made_up_file(3)))

    def test_a_reply_that_differs_is_noticed(self):
        components = self.service.get("/openapi.json")["components"]["schemas"]
        event = self.service.get("/traces/demo/events", limit=1)["items"][0] | {"ts": "soon", "extra": 1}
        del event["id"]
        self.assertEqual(len(list(mismatches(event, components["Event"], components, "event"))), 3)
