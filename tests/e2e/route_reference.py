"""Makes docs/routes.md from the program's OpenAPI document. Run it to bring that page up to date."""

from typing import Any

from harness import ROOT, Service

PAGE = ROOT / "docs" / "routes.md"
PAGING = {"limit", "cursor"}
INTRODUCTION = """# Routes

Paths are below `/api/v1`, and `T` is `/traces/{id}`. A route marked *list* takes `limit` and `cursor`. See
[the conventions](api.md); `GET /openapi.json` describes each parameter and each field of the replies. This page is made
from that document by `tests/e2e/route_reference.py`.
"""


def row(method: str, path: str, operation: dict[str, Any]) -> str:
    names = [parameter["name"] for parameter in operation.get("parameters", []) if parameter.get("in") == "query"]
    parameters = ", ".join(name for name in names if name not in PAGING)
    cell = "; ".join(filter(None, [parameters and f"`{parameters}`", "*list*" if PAGING <= set(names) else ""]))
    short = path.removeprefix("/api/v1").replace("/traces/{id}", "T")
    place = "" if path.startswith("/api/v1") else ", at the root"
    return f"| `{method.upper()} {short}`{place} | {operation['summary']} | {cell} |\n"


def render(document: dict[str, Any]) -> str:
    rows = {tag["name"]: "" for tag in document["tags"]}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            rows[operation["tags"][0]] += row(method, path, operation)
    heading = "| Route | Does | Parameters |\n|---|---|---|\n"
    return INTRODUCTION + "".join(f"\n## {subject}\n\n{heading}{table}" for subject, table in rows.items())


if __name__ == "__main__":
    with Service() as service:
        PAGE.write_text(render(service.get("/openapi.json")), encoding="utf-8")
