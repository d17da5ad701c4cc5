"""Runs the real program on a scratch folder and a free loopback port, and talks to it.

ETWLENS_BINARY names the program. ETWLENS_LAUNCHER, such as "wine", goes before it if it is set.
ETWLENS_PATIENCE_SECONDS gives a slow build longer for each step.
"""

import contextlib
import gzip
import http.client
import json
import os
import re
import shlex
import subprocess
import tempfile
import time
import unittest
import urllib.parse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(
    os.environ.get("ETWLENS_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "etwlens")
)
BINARY = Path(os.environ.get("ETWLENS_BINARY", ROOT / "build" / "etwlens")).resolve()
LAUNCHER = shlex.split(os.environ.get("ETWLENS_LAUNCHER", ""))
COMMAND = [*LAUNCHER, str(BINARY)]
PATIENCE_SECONDS = int(os.environ.get("ETWLENS_PATIENCE_SECONDS", 120))

posix_only = unittest.skipIf(BINARY.suffix == ".exe", "needs a POSIX build")


def environment(**added: str) -> dict[str, str]:
    """This process's, without what would lead the program to a service of the user's own."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("ETWLENS_", "_NT_"))} | added


def run(*arguments: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [*COMMAND, *arguments],
        env=environment(**variables),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE_SECONDS,
        check=False,
    )


def shared_data(name: str) -> bytes:
    """A file of the reference data beside the checkout. Skips the test if it is absent."""
    path = Path(os.environ.get("ETWLENS_TEST_DATA", ROOT.parent / "shared" / "data"), name)
    packed = path.with_name(path.name + ".gz")
    if packed.exists():
        return gzip.decompress(packed.read_bytes())
    if not path.exists():
        raise unittest.SkipTest(f"the reference file {name} is absent")
    return path.read_bytes()


def eventually(look: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := look()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return found


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def value(self) -> Any:
        return json.loads(self.body) if "json" in self.headers.get("Content-Type", "") else self.body


class Refusal(AssertionError):
    """A call that had to succeed did not."""

    def __init__(self, call: str, reply: Reply) -> None:
        super().__init__(f"{call}: {reply.status} {reply.body[:500]!r}")
        self.status, self.headers = reply.status, reply.headers


class Service:
    """`etwlens serve` with the given options, for the length of a `with` block."""

    def __init__(self, *options: str, config: Any = None, data_dir: Path | None = None, **variables: str) -> None:
        self.options, self.variables = options, variables
        self._config, self._given_data_dir = config, data_dir

    def __enter__(self) -> "Service":
        self._scratch = tempfile.TemporaryDirectory()
        self.scratch = Path(self._scratch.name)
        self.data_dir = self._given_data_dir or self.scratch / "Bob's Daten ü"
        if self._config is not None:
            (self.scratch / "config.json").write_text(json.dumps(self._config))
            self.options += ("--config", str(self.scratch / "config.json"))
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._scratch.cleanup()

    def start(self) -> None:
        with (self.scratch / "output").open("wb") as output:
            self.process = subprocess.Popen(
                [*COMMAND, "serve", "--data-dir", self.data_dir, "--port", "0", *self.options],
                env=environment(**self.variables),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := re.search(r"serving on http://127\.0\.0\.1:(\d+) ", self.output())):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise AssertionError(f"the service did not start: {self.output()}")
            time.sleep(0.01)
        self.port = int(found[1])
        self.token = self.variables.get("ETWLENS_TOKEN") or (self.data_dir / "token").read_text().strip()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def restart(self) -> None:
        self.kill()
        self.start()

    def output(self) -> str:
        return (self.scratch / "output").read_text(encoding="utf-8", errors="replace")

    def cli(self, *arguments: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
        """Runs a client command against this service."""
        return run(*arguments, "--data-dir", self.data_dir, **(self.variables | variables))

    def send(self, method: str, path: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> Reply:
        """One request as it is given, without the token."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        try:
            connection.request(method, path, body, headers or {})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())
        finally:
            connection.close()

    def call(self, method: str, route: str, body: Any = None, /, **query: Any) -> Reply:
        """A call under /api/v1 with the token. A body that is not bytes is sent as JSON."""
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        suffix = "?" + urllib.parse.urlencode(query) if query else ""
        return self.send(method, f"/api/v1{route}{suffix}", body, {"Authorization": f"Bearer {self.token}"})

    def ok(self, method: str, route: str, body: Any = None, /, **query: Any) -> Any:
        reply = self.call(method, route, body, **query)
        if reply.status // 100 != 2:
            raise Refusal(f"{method} {route}", reply)
        return reply.value()

    def get(self, route: str, /, **query: Any) -> Any:
        return self.ok("GET", route, **query)

    def problem(self, method: str, route: str, body: Any = None, /, **query: Any) -> Any:
        """The problem of a call that must fail."""
        reply = self.call(method, route, body, **query)
        assert reply.headers.get_content_type() == "application/problem+json", f"{method} {route}: {reply.status}"
        assert reply.value()["detail"] and reply.value()["remedy"], reply.body
        return reply.value()

    def items(self, route: str, /, **query: Any) -> Iterator[Any]:
        """Every item of a list, page after page."""
        page = self.get(route, **query)
        yield from page["items"]
        while page["next"]:
            page = self.get(route, **query, cursor=page["next"])
            yield from page["items"]

    def metrics(self) -> str:
        return self.send("GET", "/metrics", None, {"Authorization": f"Bearer {self.token}"}).body.decode()

    def rows(self, trace: str, sql: str) -> list[Any]:
        """The result of a query on the trace with that route."""
        return self.ok("POST", f"{trace}/query", {"sql": sql, "timeout": "120s"})["rows"]

    def add(self, content: bytes, name: str = "upload") -> str:
        """Imports a file and returns its trace's route."""
        return f"/traces/{self.ok('POST', '/traces', content, name=name)['id']}"


class Message(NamedTuple):
    kind: str
    id: int | None
    data: Any


@contextlib.contextmanager
def stream(service: Service, route: str, headers: dict[str, str] | None = None, **query: Any) -> Iterator[Any]:
    connection = http.client.HTTPConnection("127.0.0.1", service.port, timeout=PATIENCE_SECONDS)
    with contextlib.closing(connection):
        target = f"/api/v1{route}/events/stream?{urllib.parse.urlencode(query)}"
        connection.request("GET", target, headers={"Authorization": f"Bearer {service.token}"} | (headers or {}))
        with connection.getresponse() as reply:
            if (reply.status, reply.headers["Content-Type"]) != (200, "text/event-stream"):
                raise Refusal(f"GET {target}", Reply(reply.status, reply.headers, reply.read()))
            yield messages(reply)


def messages(reply: http.client.HTTPResponse) -> Iterator[Message]:
    fields: dict[str, str] = {}
    for line in reply:
        name, _, value = line.decode().rstrip("\n").partition(": ")
        fields[name] = value
        if line == b"\n":
            if "data" in fields:
                number = int(fields["id"]) if "id" in fields else None
                yield Message(fields.get("event", "message"), number, json.loads(fields["data"]))
            fields = {}


def replay(service: Service, trace: str, speed: float = 0, loop: bool = False, **more: Any) -> tuple[str, str]:
    """The routes of the new session and of its trace."""
    session = service.ok("POST", "/sessions", {"replay": {"trace": trace, "speed": speed, "loop": loop}} | more)
    return f"/sessions/{session['id']}", f"/traces/{session['trace']}"


class ServiceTest(unittest.TestCase):
    """The tests of a class share one service."""

    options: tuple[str, ...] = ()
    service: Service

    @classmethod
    def setUpClass(cls) -> None:
        cls.service = cls.enterClassContext(Service(*cls.options))
