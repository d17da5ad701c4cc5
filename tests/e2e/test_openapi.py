"""Every operation is called, and each reply is as the OpenAPI document says."""

import json
import re
import unittest
import urllib.parse
from collections.abc import Iterator
from typing import Any

from etl import made_up_allocation, made_up_file
from harness import BINARY, Reply, Service, eventually, shared_data
from openapi import Document

API = "/api/v1"
TRACE = API + "/traces/{id}"
DEMO = API + "/traces/demo"
REAL_FILES = (
    "etl/etlparser-ShutdownPerfDiagLogger.etl",
    "etl/tx-KernelNetwork.etl",
    "dumps/crash_x86.dmp",
    "heap/mahdytech-comp.txt",
    "pt/dr-tiny.pt",
)
NO_PID = {"pid": 0xFFFFFFFC}
# Only Windows can answer these: they reach into a process or the kernel. Their refusals are checked, with these values.
# The unit tests check their other replies, against the fakes.
WINDOWS_ONLY = {
    f"POST {API}/dumps/kernel": {},
    f"POST {API}/dumps/process": NO_PID,
    f"POST {API}/waits": NO_PID,
    f"POST {API}/heap/hunts": NO_PID,
    f"GET {API}/heap/tracking": {},
    f"POST {API}/heap/tracking": NO_PID,
    f"DELETE {API}/heap/tracking": NO_PID,
    f"POST {TRACE}/heap/schedules": NO_PID | {"interval": "1s", "count": 1},
    f"GET {API}/heap/schedules": {},
    f"GET {API}/heap/schedules/{{id}}": {},
    f"DELETE {API}/heap/schedules/{{id}}": {},
    f"GET {API}/ipt/processes": {},
    f"POST {API}/ipt/processes": NO_PID,
    f"DELETE {API}/ipt/processes/{{pid}}": {},
    f"POST {API}/ipt/processes/{{pid}}/filters": {},
    f"POST {API}/ipt/processes/{{pid}}/traces": {},
    f"POST {API}/ipt/processes/{{pid}}/threads/{{tid}}/pause": {},
    f"POST {API}/ipt/processes/{{pid}}/threads/{{tid}}/resume": {},
}


def without_placeholders(name: str) -> list[str]:
    """The method, and a path that names nothing."""
    return re.sub(r"\{\w+\}", str(NO_PID["pid"]), name).split()


class Client:
    """Checks every reply. With `as_jobs`, whatever can be a job is one, and its result is checked as its reply."""

    def __init__(self, service: Service, as_jobs: bool, varies: bool) -> None:
        self.service, self.as_jobs, self.varies = service, as_jobs, varies
        self.document = Document(service.get("/openapi.json"))
        self.faults: set[str] = set()
        self.succeeded: set[str] = set()

    def call(self, method: str, path: str, body: Any = None, /, **query: Any) -> Reply:
        name = self.document.name_of(method, path)
        is_job = self.as_jobs and "202" in self.document.operations[name]["responses"]
        headers = {"Authorization": f"Bearer {self.service.token}"} | ({"Prefer": "respond-async"} if is_job else {})
        content = json.dumps(body).encode() if isinstance(body, dict) else body
        reply = self.service.send(method, f"{path}?{urllib.parse.urlencode(query)}", content, headers)
        self.faults.update(self.document.reply_faults(name, reply))
        if reply.status == 202:
            result = eventually(lambda: self.get(reply.headers["Location"])["result_url"])
            reply = self.call("GET", result)
            self.faults.update(self.document.reply_faults(name, reply))
        if reply.status < 300:
            self.succeeded.add(name)
        return reply

    def ok(self, method: str, path: str, body: Any = None, /, **query: Any) -> Any:
        reply = self.call(method, path, body, **query)
        assert reply.status < 300, f"{method} {path}: {reply.status} {reply.body!r:.300}"
        return reply.value() if reply.headers.get_content_type() == "application/json" else reply.body

    def get(self, path: str, /, **query: Any) -> Any:
        return self.ok("GET", path, **query)

    def vary(self, method: str, path: str, /, **given: Any) -> None:
        """Calls it plainly and, if it varies, over an empty range, and with each value of each choice."""
        operation = self.document.operations[self.document.name_of(method, path)]
        for query in variations(operation, given):
            self.call(method, path, **query)
            if not self.varies:
                return


def variations(operation: Any, given: dict[str, Any]) -> Iterator[dict[str, Any]]:
    parameters = {each["name"]: each for each in operation["parameters"] if each.get("in") == "query"}
    choices = {name: each["schema"]["enum"] for name, each in parameters.items() if "enum" in each["schema"]}
    plain = {name: values[0] for name, values in choices.items() if parameters[name]["required"]} | given
    if "limit" in parameters:
        plain["limit"] = 20
    yield plain
    if "from" in parameters:
        yield plain | {"from": "1ms", "to": "1ms"}
    if "baseline_to" in parameters:
        yield plain | {"baseline_to": "200s"}
    for name, values in choices.items():
        yield from (plain | {name: value} for value in values)


def ask_about(client: Client, trace: str) -> None:
    for name in client.document.operations:
        if name.startswith(f"GET {TRACE}") and name.count("{") == 1:
            client.vary(*name.format(id=trace).split())


def read_all(client: Client) -> None:
    """What needs no id but a trace's, on traces of each kind."""
    for name in client.document.operations:
        if name.startswith("GET ") and "{" not in name:
            client.vary(*name.split())
    empty = client.ok("POST", f"{API}/traces", made_up_file(3))["id"]
    for trace in ("demo", "demo-crash", "demo-hang", empty):
        ask_about(client, trace)
    client.ok("DELETE", f"{API}/traces/{empty}")
    client.call("POST", f"{API}/traces", b"no trace")


def look_closer(client: Client) -> None:
    event = client.get(f"{DEMO}/events", name="PerfInfo/Sample", limit=1)["items"][0]["id"]
    client.get(f"{DEMO}/events/{event}")
    client.get(f"{DEMO}/events/{event}/payload")
    function = client.get(f"{DEMO}/cpu/top", group="function")["items"][0]["name"]
    client.vary("GET", f"{DEMO}/cpu/calls", function=function)
    client.vary("GET", f"{DEMO}/cpu/disassembly", function=function)
    client.vary("POST", f"{DEMO}/query", sql="SELECT ts, name, NULL, 0.5 FROM events LIMIT 2")
    client.call("POST", f"{DEMO}/query", b"DROP TABLE events")
    client.vary("POST", f"{DEMO}/symbols/fetch")
    kernel = client.get(f"{API}/traces/demo-crash/modules")["items"][0]
    client.get(f"{API}/traces/demo-crash/dump/memory", address=kernel["base"])
    client.get(f"{API}/artifacts/tcpip.pdb/symbols", rva="0x1000")


def follow_paths(client: Client) -> None:
    events = [event["id"] for event in client.get(f"{DEMO}/ipt")["items"]]
    [bad] = client.get(f"{DEMO}/ipt", through="ledger!LedgerRejectOrder")["items"]
    client.vary("GET", f"{DEMO}/ipt/diff", good=events[0], bad=bad["id"])
    client.vary("GET", f"{DEMO}/ipt/{bad['id']}/modules")
    client.get(f"{DEMO}/ipt/{bad['id']}/dump")
    for view in ("summary", "calls", "instructions", "packets", "addresses"):
        client.ok("POST", f"{DEMO}/ipt/{bad['id']}/decode", {"view": view})


def compare_heaps(client: Client) -> None:
    first, *_, last = client.get(f"{DEMO}/heap/snapshots")["items"]
    client.vary("GET", f"{API}/heap/diff", base=first["id"], target=last["id"])
    client.vary("GET", f"{API}/heap/leaks", trace="demo")
    route, stack = client.get(f"{API}/heap/leaks", trace="demo")["items"][0]["blocks_route"].split("?stack=")
    client.vary("GET", API + route, stack=stack)
    client.ok("POST", f"{API}/traces", client.get(f"{API}/heap/snapshots/{first['id']}/stream"))
    client.get(f"{API}/traces/latest/heap/snapshots")
    client.ok("POST", f"{API}/traces", made_up_allocation(pid=8))
    client.ok("POST", f"{API}/traces/latest/heap/snapshots", pid=8)


def keep_artifacts(client: Client) -> None:
    client.ok("POST", f"{API}/artifacts", client.get(f"{API}/profiles/ipt.wprp"), name="mine.wprp")
    client.get(f"{API}/artifacts/mine.wprp")
    client.ok("DELETE", f"{API}/artifacts/mine.wprp")


def record_and_watch(client: Client) -> None:
    started = client.ok("POST", f"{API}/sessions", {"replay": {"trace": "demo"}})
    client.get(f"{API}/sessions/{started['id']}")
    client.call("DELETE", f"{API}/traces/{started['trace']}")
    client.ok("DELETE", f"{API}/sessions/{started['id']}")
    condition = {"when": "long_dpc", "with": {"duration": "10ms"}}
    client.ok("POST", f"{DEMO}/rules/dry-run", condition)
    rule = condition | {"name": "dpc", "trace": "demo", "history": True, "actions": {"keep": {"before": "1s"}}}
    client.ok("POST", f"{API}/rules", rule)
    client.call("POST", f"{API}/rules", rule)
    firing = eventually(lambda: client.get(f"{API}/firings")["items"])[0]
    client.get(f"{API}/firings/{firing['id']}")
    client.get(f"{API}/rules")
    client.get(f"{API}/rules/dpc")
    client.ok("POST", f"{API}/rules/dpc/disable")
    client.ok("POST", f"{API}/rules/dpc/enable")
    client.ok("PUT", f"{API}/rules/dpc", rule | {"enabled": False})
    client.ok("DELETE", f"{API}/rules/dpc")


def use_the_service(client: Client) -> None:
    client.ok("POST", f"{API}/sign-in", code=client.ok("POST", f"{API}/sign-in-codes")["code"])
    client.call("POST", f"{API}/sign-in", code="wrong")
    client.ok("POST", f"{API}/tokens/rotate", scope="read")
    headers = {"Authorization": f"Bearer {client.service.token}", "Prefer": "respond-async"}
    job = client.service.send("GET", DEMO, None, headers).headers["Location"]
    client.get(eventually(lambda: client.get(job)["result_url"]))
    client.get(f"{API}/jobs")
    client.ok("DELETE", job)


def be_refused(client: Client) -> None:
    for name in client.document.operations:
        method, path = without_placeholders(name)
        client.call(method, path, no_such_parameter=1)
        client.faults.update(client.document.reply_faults(name, client.service.send(method, path)))
        if "{" in name or name in WINDOWS_ONLY:
            client.call(method, path, **WINDOWS_ONLY.get(name, {}))


class OpenApiTest(unittest.TestCase):
    maxDiff = None

    def check_every_operation(self, as_jobs: bool) -> None:
        client = Client(self.enterContext(Service("--demo")), as_jobs, varies=not as_jobs)
        for step in (read_all, look_closer, follow_paths, compare_heaps, keep_artifacts, record_and_watch):
            step(client)
        use_the_service(client)
        be_refused(client)
        self.assertEqual(sorted(client.faults), [])
        unanswered = client.document.operations.keys() - client.succeeded
        self.assertEqual(unanswered - WINDOWS_ONLY.keys(), set(), "Call these in this test.")
        if BINARY.suffix != ".exe":
            self.assertEqual(WINDOWS_ONLY.keys() - unanswered, set(), "These need no Windows.")

    def test_every_operation_answers_as_described(self) -> None:
        self.check_every_operation(as_jobs=False)

    def test_every_operation_answers_as_described_as_a_job(self) -> None:
        self.check_every_operation(as_jobs=True)

    def test_real_files_are_answered_as_described(self) -> None:
        client = Client(self.enterContext(Service()), as_jobs=False, varies=False)
        for name in REAL_FILES:
            ask_about(client, client.ok("POST", f"{API}/traces", shared_data(name))["id"])
        read = client.get(f"{API}/faults")["stored_dumps"]
        self.assertEqual((sorted(client.faults), read), ([], 1))

    def test_a_reply_that_differs_is_noticed(self) -> None:
        service = self.enterContext(Service())
        document, name = Document(service.get("/openapi.json")), f"GET {TRACE}"
        reply = service.call("GET", service.add(made_up_file(1)))
        trace = reply.value()
        self.assertEqual(list(document.reply_faults(name, reply)), [])
        changes = ({"extra": 1}, {"events": True}, {"name": None}, {"kind": "new"}, {"start": "today"}, {"lost": {}})
        for wrong in (reply._replace(status=201), *(reply._replace(body=json.dumps(trace | each)) for each in changes)):
            self.assertNotEqual(list(document.reply_faults(name, wrong)), [], wrong.body)
