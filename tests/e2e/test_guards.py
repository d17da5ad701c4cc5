"""The guards, on real sockets and files. tests/api/security has the cases in detail."""

import json
import re
import socket
import stat
from pathlib import Path
from typing import Any

from harness import Service, ServiceTest, posix_only
from openapi import Document

OPEN_ROUTES = {"/", "/app.js", "/style.css", "/healthz", "/api/v1/sign-in"}
# The calls that are not GET and yet change nothing that is stored.
READING_ROUTES = re.compile(r"/api/v1/(sign-in-codes|jobs/\{id\}|.*/query|.*/decode|.*/dry-run)")
SECRET_ROUTES = {"/api/v1/traces/{id}/dump/memory"}


def needed_scope(method: str, path: str) -> str:
    if path in OPEN_ROUTES:
        return "open"
    reads = method == "GET" or READING_ROUTES.fullmatch(path)
    return "read" if reads and path not in SECRET_ROUTES else "control"


class Guards(ServiceTest):
    def operations(self) -> dict[str, Any]:
        return Document(self.service.get("/openapi.json")).operations

    def first_line_after(self, head: str, host: str = "Host: 127.0.0.1\r\n") -> bytes:
        """Sends only the head of a request."""
        with socket.create_connection(("127.0.0.1", self.service.port), timeout=30) as client:
            client.sendall(f"{head}\r\n{host}\r\n".encode())
            with client.makefile("rb") as reply:
                return reply.readline()

    def test_every_route_is_guarded(self) -> None:
        token = self.service.token
        reader = {"Authorization": "Bearer " + self.service.cli("token", "--read-only").stdout.strip()}
        control = {"Authorization": f"Bearer {token}"}
        wrong = [{"Authorization": text} for text in (f"Bearer {token[:-1]}", f"Bearer {token}0", f"Basic {token}")]
        self.assertIn("POST /api/v1/traces", self.operations())
        for name, operation in self.operations().items():
            method, pattern = name.split()
            path, scope = re.sub(r"\{\w+\}", "x", pattern), needed_scope(method, pattern)
            self.assertEqual(operation["security"], [] if scope == "open" else [{"token": [scope]}], name)
            for asked in (method, "HEAD") if method == "GET" else (method,):
                with self.subTest(method=asked, path=pattern):
                    for foreign in ({"Host": "other.example"}, {"Origin": "http://other.example"}):
                        self.assertEqual(self.service.send(asked, path, None, control | foreign).status, 403)
                    for stranger in ({}, {"Prefer": "respond-async"}, *wrong):
                        self.assertEqual(self.service.send(asked, path, None, stranger).status == 401, scope != "open")
                    self.assertEqual(self.service.send(asked, path, None, reader).status == 403, scope == "control")

    def test_an_upload_is_refused_from_its_head_alone(self) -> None:
        upload, token = "POST /api/v1/traces HTTP/1.1", f"Authorization: Bearer {self.service.token}"
        self.assertIn(b" 401 ", self.first_line_after(f"{upload}\r\nContent-Length: 1000000"))
        self.assertIn(b" 413 ", self.first_line_after(f"{upload}\r\n{token}\r\nContent-Length: {1 << 50}"))
        welcome = f"{upload}\r\n{token}\r\nContent-Length: 9\r\nExpect: 100-continue"
        self.assertIn(b" 100 ", self.first_line_after(welcome))

    def test_a_request_without_a_host_is_malformed(self) -> None:
        self.assertIn(b" 400 ", self.first_line_after("GET /healthz HTTP/1.1", host=""))

    def test_no_path_reaches_a_file(self) -> None:
        for route in ("/../../token", "/%2e%2e/token", "/traces/..%2ftoken", "/traces/..%5ctoken"):
            self.assertEqual(self.service.problem("GET", route)["status"], 404)

    def test_the_printed_link_signs_in_once(self) -> None:
        body = json.dumps({"code": re.findall(r"/#code=(\w+)", self.service.output())[0]}).encode()
        own = {"Origin": f"http://127.0.0.1:{self.service.port}"}
        self.assertEqual(self.service.send("POST", "/api/v1/sign-in", body, own).value()["token"], self.service.token)
        self.assertEqual(self.service.send("POST", "/api/v1/sign-in", body, own).status, 401)

    def test_the_token_is_in_no_log_or_output(self) -> None:
        self.service.call("DELETE", "/traces/absent", token=self.service.token)
        logs = "".join(path.read_text(encoding="utf-8") for path in (self.service.data_dir / "logs").iterdir())
        self.assertIn('DELETE "/api/v1/traces/absent" status=400', logs)
        self.assertNotIn(self.service.token, logs + self.service.output())

    @posix_only
    def test_nothing_in_the_data_folder_is_open_to_others(self) -> None:
        for path in (self.service.data_dir, *self.service.data_dir.rglob("*")):
            self.assertEqual(stat.S_IMODE(path.stat().st_mode) & 0o077, 0, path)

    @posix_only
    def test_only_the_loopback_address_is_bound(self) -> None:
        rows = [line.split() for line in Path("/proc/self/net/tcp").read_text().splitlines()[1:]]
        bound = {row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{self.service.port:04X}")}
        self.assertEqual(bound, {f"0100007F:{self.service.port:04X}"})

    def test_tokens_outlive_a_kill_until_they_are_rotated(self) -> None:
        with Service() as service:
            first = service.token
            service.restart()
            self.assertEqual(service.token, first)
            fresh = service.cli("token", "--rotate").stdout.strip()
            self.assertEqual(service.problem("GET", "/status")["status"], 401)
            service.restart()
            self.assertEqual(service.token, fresh)
            self.assertEqual(service.call("GET", "/status").status, 200)
