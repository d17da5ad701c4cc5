"""The limits on calls, SQL and Intel PT, against a service whose memory and processor time are capped.

test_file_limits.py has those on what is in a file.
"""

import resource
import socket
import struct
from typing import Any

import etl
from capped import GIB, KIB, MIB, CappedTest
from harness import PATIENCE_SECONDS, Reply, eventually, replay, run

COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
ENDLESS = COUNTING + "SELECT count(*) FROM n"


class WithTrace(CappedTest):
    def setUp(self) -> None:
        super().setUp()
        self.trace = self.service.add(etl.made_up_file(100), "source")
        self.query = f"{self.trace}/query"


class Calls(WithTrace):
    def post(self, route: str, body: Any, headers: dict[str, str] | None = None) -> Reply:
        """A body that is an iterator goes in chunks."""
        token = {"Authorization": f"Bearer {self.service.token}"}
        return self.service.send("POST", f"/api/v1{route}", body, token | (headers or {}))

    def test_an_upload_is_refused_by_its_declared_size(self) -> None:
        before = self.service.stored_files()
        for route, limit in (("/traces", 32 * GIB), ("/artifacts?name=big", 16 * GIB)):
            self.check_problem(self.post(route, b"", {"Content-Length": str(limit + 1)}), 413, f"{limit} bytes")
        eventually(lambda: self.service.stored_files() <= before)

    def test_an_artifact_in_chunks_is_bounded_and_not_held_in_memory(self) -> None:
        zeros = [bytes(MIB)] * 513
        self.check_problem(self.post("/artifacts?name=big", iter(zeros[:128])), 422, "not a PE image")
        self.check_problem(self.post("/artifacts?name=big", iter(zeros)), 413, "512 MiB")
        eventually(lambda: not list(self.service.data_dir.rglob("*.tmp")))

    def test_a_body_is_bounded_whether_or_not_it_declares_its_size(self) -> None:
        largest = b"SELECT 1".ljust(MIB)
        for framed in (bytes, lambda body: iter([body[:KIB], body[KIB:]])):
            self.assertEqual(self.post(self.query, framed(largest)).value()["rows"], [[1]])
            self.check_problem(self.post(self.query, framed(largest + b" ")), 413, f"{MIB} bytes")

    def test_json_and_parameters(self) -> None:
        self.check_refused(400, "32 levels", self.query, b'{"sql":' + b"[" * (MIB - 7))
        self.check_refused(400, "10000 values", self.query, {"sql": [0] * 10_000})
        self.check_refused(400, "256", self.query, **{f"p{number}": 1 for number in range(257)})

    def test_headers(self) -> None:
        self.assertEqual(self.post(self.query, b"SELECT 1", {"Padding": "x" * 63 * KIB}).status, 200)
        self.check_problem(self.post(self.query, b"SELECT 1", {"Padding": "x" * 64 * KIB}), 431, "65536 bytes")

    def test_a_connection_waits_while_the_process_has_no_free_descriptor(self) -> None:
        pid, address = self.service.process.pid, ("127.0.0.1", self.service.port)
        usual = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (0, usual[1]))
        with socket.create_connection(address, timeout=0.5) as client:
            client.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
            self.assertRaises(TimeoutError, client.recv, KIB)
            resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)
            client.settimeout(PATIENCE_SECONDS)
            self.assertIn(b" 200 ", client.recv(KIB))

    def test_jobs(self) -> None:
        def start() -> Reply:
            return self.post(f"{self.query}?timeout=600s", ENDLESS.encode(), {"Prefer": "respond-async"})

        jobs = [start().value()["id"] for _ in range(64)]
        self.check_problem(start(), 429, "64")
        self.assertEqual(self.service.get(self.trace)["state"], "complete")
        for job in reversed(jobs):
            self.service.ok("DELETE", f"/jobs/{job}")
        eventually(lambda: self.service.call("POST", self.query, b"SELECT 1").status == 200)

    def test_sessions(self) -> None:
        sessions = [replay(self.service, "source", speed=0.00001)[0] for _ in range(8)]
        reply = self.service.call("POST", "/sessions", {"replay": {"trace": "source"}})
        self.check_problem(reply, 409, "8 sessions")
        self.service.ok("DELETE", sessions[0])
        replay(self.service, "source")

    def test_rules(self) -> None:
        rules = [{"name": f"rule{number}", "trace": "later", "when": "long_dpc"} for number in range(65)]
        for rule in rules[:64]:
            self.service.ok("POST", "/rules", rule)
        self.check_refused(409, "64 rules", "/rules", rules[64])

    def test_the_configuration(self) -> None:
        file = self.service.scratch / "config.json"
        for content, limit in (('{"port":' + "[" * 100_000, "32 levels"), ("{}".ljust(256 * KIB + 1), "262144")):
            file.write_text(content)
            result = run("serve", "--port", "0", "--data-dir", self.service.scratch / "other", "--config", file)
            self.assertNotEqual(result.returncode, 0)
            self.assertIn(limit, result.stderr)


class Sql(WithTrace):
    def check_stopped(self, limit: str, sql: str, timeout: str = "600s") -> None:
        self.check_refused(422, limit, self.query, sql.encode(), timeout=timeout)

    def test_time(self) -> None:
        self.check_stopped("deadline of 0.1 s", ENDLESS, "100ms")
        self.check_stopped("deadline of 0.1 s", COUNTING + "SELECT sum(length(randomblob(8000000))) FROM n", "100ms")
        self.check_refused(400, "timeout", self.query, b"SELECT 1", timeout="601s")

    def test_no_search_within_one_value_outlasts_the_deadline(self) -> None:
        text, pattern = "hex(zeroblob(4000000))", "hex(zeroblob(1000000)) || '1'"
        for call in ("instr({}, {})", "replace({}, {}, '')", "trim({}, {})", "{} LIKE {}", "{} GLOB {}"):
            self.check_stopped(f"multiply to more than {GIB}", "SELECT " + call.format(text, pattern))
        self.assertEqual(self.service.rows(self.trace, f"SELECT instr({text} || '1', '01')"), [[8_000_000]])

    def test_rows(self) -> None:
        self.assertEqual(len(self.service.rows(self.trace, COUNTING + "SELECT i FROM n LIMIT 100000")), 100_000)
        self.check_stopped("100000 rows", COUNTING + "SELECT i FROM n LIMIT 100001")

    def test_a_streamed_result_is_not_held_in_memory(self) -> None:
        sql = COUNTING + "SELECT hex(zeroblob(500000)) FROM n LIMIT 110"
        streamed = self.service.ok("POST", self.query, sql.encode(), format="csv", timeout="600s")
        self.assertGreater(len(streamed), self.resident_bound)

    def test_the_size_of_a_value_and_of_a_result(self) -> None:
        self.assertEqual(self.service.rows(self.trace, f"SELECT length(randomblob({16 * MIB}))"), [[16 * MIB]])
        self.check_stopped("16 MiB", f"SELECT length(randomblob({16 * MIB + 1}))")
        self.check_stopped("64 MiB", COUNTING + "SELECT zeroblob(1000000) FROM n")
        self.resident_bound = 150 * MIB

    def test_memory(self) -> None:
        values = ", ".join(f"hex(zeroblob({8_000_000 + number}))" for number in range(100))
        self.check_stopped("256 MiB of memory", f"SELECT max({values})")
        self.resident_bound = 350 * MIB


class IntelPt(CappedTest):
    def decode_route(self, code: bytes, branches: int) -> str:
        """Of a made-up trace that enters the code and then takes so many branches, rounded down to sixes."""
        self.service.ok("POST", "/artifacts", code, name="code", kind="code")
        start = bytes.fromhex("0282" * 8 + "9901 0223 5100104000")
        trace = self.service.add(start + b"\xfe" * (branches // 6) + b"\x01")
        return f"{trace}/ipt/{next(self.service.items(f'{trace}/ipt'))['id']}/decode?image=code@0x401000"

    @staticmethod
    def loop(body: bytes) -> bytes:
        return body + b"\x0f\x85" + struct.pack("<i", -len(body) - 6)

    def test_an_endless_loop_is_a_gap(self) -> None:
        summary = self.service.ok("POST", self.decode_route(b"\xeb\xfe", 600))
        self.assertEqual([gap["reason"] for gap in summary["gaps"]], ["endless_loop"])

    def test_a_tiny_trace_with_an_enormous_path(self) -> None:
        route = self.decode_route(self.loop(b"\x90" * 100_000), 180_000)
        self.check_refused(413, f"{2**34} instructions", route)

    def test_a_call_tree_that_is_too_large_can_be_had_in_parts(self) -> None:
        calls = b"\xe8\x01\0\0\0\x90" * 1000
        route = self.decode_route(self.loop(calls), 2400) + "&view=calls"
        self.check_refused(413, f"{2**21} nodes", route)
        self.assertEqual(len(self.service.ok("POST", route + "&count=50")["items"]), 50)
        self.resident_bound = 400 * MIB
