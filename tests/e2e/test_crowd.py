"""64 clients at once during a recording. ETWLENS_CROWD_SECONDS says for how long."""

import concurrent.futures
import contextlib
import http.client
import itertools
import os
import random
import socket
import struct
import time
import unittest
from collections.abc import Iterator
from pathlib import Path

from etl import PROVIDER, made_up_file
from harness import PATIENCE_SECONDS, Refusal, Service, eventually, posix_only, replay, stream
from made_up_shard import MadeUpShard

SECONDS = int(os.environ.get("ETWLENS_CROWD_SECONDS", 4))
CLIENTS = 64
EVENTS = 1000 * SECONDS  # one a millisecond
BUSY = 429
RULE = {
    "name": "each-second",
    "trace": "recording",
    "when": "SELECT ts FROM events WHERE ts % 1000000000 = 5000000",
    "every": "100ms",
    "cooldown": "1ms",
    "max_firings": 1000,
    "actions": {"keep": {"before": "5ms", "after": "5ms"}},
}


class Crowd:
    """What the clients share."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self.upload = made_up_file(2000)
        self.decodable = [event["id"] for event in service.items("/traces/demo/ipt")]
        self.snapshots = [snapshot["id"] for snapshot in service.items("/traces/demo/heap/snapshots", pid=4312)]
        self.doomed = service.add(self.upload)  # the last import, which its client is about to delete
        self.session, self.recording = replay(service, "source", speed=1, name="recording")
        self.end = time.monotonic() + SECONDS


class Client:
    """Repeats one kind of work. Each method is one, and raises Refusal if the service is busy."""

    def __init__(self, crowd: Crowd, number: int) -> None:
        self.crowd, self.service, self.random = crowd, crowd.service, random.Random(number)
        self.work = self.KINDS[number % len(self.KINDS)]
        self.seen = 0  # the recording's events
        self.imported: str | None = None
        self.is_done = False

    def run(self) -> None:
        while not self.is_done or time.monotonic() < self.crowd.end:
            assert time.monotonic() < self.crowd.end + PATIENCE_SECONDS, f"{self.work.__name__} got no work done"
            try:
                self.is_done = self.work(self) is not False
            except Refusal as refusal:
                if refusal.status != BUSY or not refusal.headers["Retry-After"]:
                    raise
                self.is_done = False
            time.sleep(self.random.random() / 10)

    def query(self) -> None:
        view = self.random.choice(["events", "event-types", "timeline", "processes", "overview", "cpu/top", "power"])
        self.service.get(f"{self.random.choice([self.crowd.recording, '/traces/demo'])}/{view}")

    def sql(self) -> None:
        [[count, last]] = self.service.rows(self.crowd.recording, "SELECT count(*), ifnull(max(id), 0) FROM events")
        assert self.seen <= count == last, (self.seen, count, last)
        self.seen = count

    def decode(self) -> None:
        event = self.random.choice(self.crowd.decodable)
        self.service.ok("POST", f"/traces/demo/ipt/{event}/decode", view=self.random.choice(["calls", "instructions"]))

    def heap_diff(self) -> None:
        base, target = self.random.sample(self.crowd.snapshots, 2)
        assert self.service.get("/heap/diff", base=base, target=target)["items"]

    def export(self) -> None:
        route, form = self.random.choice([("export", "sqlite"), ("export", "chrome"), ("events", "csv")])
        trace = self.random.choice([self.crowd.recording, "/traces/demo"])
        assert self.service.get(f"{trace}/{route}", format=form, to="2s")

    def survey(self) -> None:
        route = self.random.choice(["/status", "/traces", "/faults", "/rules", "/firings", "/traces/demo-crash/dump"])
        self.service.get(route)

    def follow(self) -> bool:
        """Leaves the stream now and then, and resumes it. It is done once it has seen every event."""
        with stream(self.service, self.crowd.recording, after=self.seen) as told:
            for message in itertools.islice(told, self.random.randrange(2, 2000)):
                assert message.kind in ("start", "message", "end"), message
                if message.kind == "message":
                    assert message.id == self.seen + 1, (message.id, self.seen)
                    self.seen = message.id
        return self.seen == EVENTS + 1

    def import_or_delete(self) -> bool:
        """It is done once it has deleted what it imported."""
        if self.imported:
            self.service.ok("DELETE", self.imported)
            self.imported = None
            return True
        self.imported = self.crowd.doomed = self.service.add(self.crowd.upload)
        return False

    def read_what_is_being_deleted(self) -> None:
        try:
            assert self.service.rows(self.crowd.doomed, "SELECT count(fields) FROM events") == [[2001]]
        except Refusal as refusal:
            if refusal.status not in (404, 409):
                raise

    def leave_in_mid_upload(self) -> None:
        upload = self.crowd.upload
        with self.connection("POST /api/v1/traces?name=cut-off", f"Content-Length: {len(upload)}") as connection:
            with contextlib.suppress(ConnectionError):  # it was refused as busy
                connection.sendall(upload[: self.random.randrange(len(upload))])

    def leave_in_mid_reply(self) -> None:
        route = self.random.choice(["events?format=jsonl", "export?format=sqlite", "bundle", "overview"])
        with self.connection(f"GET /api/v1/traces/demo/{route}", "Accept: */*") as connection:
            if self.random.random() < 0.7:
                with http.client.HTTPResponse(connection) as reply:
                    reply.begin()
                    assert reply.status in (200, BUSY), reply.read()

    @contextlib.contextmanager
    def connection(self, call: str, header: str) -> Iterator[socket.socket]:
        """With a request's head sent. It ends with a close or with a reset."""
        with socket.create_connection(("127.0.0.1", self.service.port), PATIENCE_SECONDS) as connection:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", self.random.randrange(2), 0))
            lines = [f"{call} HTTP/1.1", f"Host: 127.0.0.1:{self.service.port}", header]
            connection.sendall("\r\n".join([*lines, f"Authorization: Bearer {self.service.token}", "", ""]).encode())
            yield connection

    KINDS = (
        query,
        sql,
        decode,
        heap_diff,
        export,
        survey,
        follow,
        import_or_delete,
        read_what_is_being_deleted,
        leave_in_mid_upload,
        leave_in_mid_reply,
    )


def holdings(service: Service) -> dict[str, int]:
    """Its threads and descriptors, but for those of the images and PDBs that a cache keeps open."""
    process = Path("/proc", str(service.process.pid))
    files = [os.path.realpath(descriptor) for descriptor in (process / "fd").iterdir()]
    return {"threads": len(os.listdir(process / "task")), "files": sum("/artifacts/" not in file for file in files)}


@posix_only
class CrowdTest(unittest.TestCase):
    def test_every_client_is_served_and_nothing_is_lost_or_leaked(self) -> None:
        shard = self.enterContext(MadeUpShard())
        service = self.enterContext(Service("--demo", config=shard.config(PROVIDER)))
        service.ok("DELETE", "/sessions/demo")
        source = service.add(made_up_file(EVENTS), "source")
        service.ok("POST", "/rules", RULE)
        before = holdings(service)

        crowd = Crowd(service)
        with concurrent.futures.ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(Client.run, [Client(crowd, number) for number in range(CLIENTS)]))

        eventually(lambda: service.get(crowd.session)["state"] == "stopped")
        digest = "SELECT count(*), sum(ts), sum(length(fields)) FROM events"
        self.assertEqual(service.rows(crowd.recording, digest), service.rows(source, digest))
        self.assertEqual(service.get(crowd.recording)["lost"]["events"], 0)
        eventually(lambda: len(shard.ids(crowd.recording)) == EVENTS)
        eventually(lambda: [one["actions"][0]["state"] for one in service.items("/firings")] == ["done"] * SECONDS)

        eventually(lambda: all(count <= before[kind] for kind, count in holdings(service).items()))
        eventually(lambda: not any((service.data_dir / "etwlens-scratch").iterdir()))
        self.assertNotIn("cut-off", [trace["name"] for trace in service.items("/traces")])
        metrics = service.metrics()  # which count the calls of those who left, too
        self.assertIn('status="200"', metrics)
        self.assertNotRegex(metrics, r'status="5\d\d"')

        service.process.terminate()
        self.assertEqual(service.process.wait(PATIENCE_SECONDS), 0, service.output())
        self.assertEqual(service.cli("check").returncode, 0)
