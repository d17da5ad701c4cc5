"""Rounds of kill -9 in the middle of each kind of work, on a roomy disk and on one that fills up.

ETWLENS_KILL_ROUNDS asks for more than one round of each kind, and ETWLENS_SEED for other moments and sizes.
"""

import concurrent.futures
import contextlib
import errno
import gzip
import http.client
import itertools
import os
import random
import subprocess
import tempfile
import threading
import time
import unittest
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from etl import PROVIDER, made_up_file
from harness import PATIENCE_SECONDS, Refusal, Service, eventually, posix_only, replay, stream
from made_up_shard import MadeUpShard
from promises import Promises
from test_damage import record

KINDS = ("recording", "importing", "expiry", "deletion", "forwarding")
ROUNDS = int(os.environ.get("ETWLENS_KILL_ROUNDS", len(KINDS)))
SEED = int(os.environ.get("ETWLENS_SEED", 1))
KEPT_FOR_LATER_ROUNDS = 4
DISK_FULL = 507
LOG_HEADER_BYTES = 32
RULE = {"when": "SELECT ts FROM events WHERE ts % 1000000000 = 5000000", "every": "100ms", "cooldown": "1ms"}


@contextlib.contextmanager
def small_disk() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=64m,mode=700", "etwlens-test", folder]
        if subprocess.run(mount, capture_output=True, check=False).returncode != 0:
            raise unittest.SkipTest("this user may not mount a tmpfs")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", folder], check=True)


def fill(file: Path, leave: int) -> None:
    """Takes all of its disk's free space but for about that many bytes."""
    with file.open("ab", buffering=0) as filler:
        try:
            while True:
                filler.write(bytes(1 << 20))
        except OSError as error:
            assert error.errno == errno.ENOSPC, error
        filler.truncate(max(0, filler.tell() - leave))


class Rounds:
    """One data folder through many kills. Each kind of work is a method, which goes on until the service is gone."""

    def __init__(self, test: unittest.TestCase, disk: Path | None) -> None:
        self.test, self.filler = test, disk and disk / "filler"
        self.random = random.Random(SEED)
        self.names = itertools.count()
        self.under_way, self.killed = threading.Event(), threading.Event()
        with Service("--demo") as demo:
            bundle = demo.get("/traces/demo/bundle", images="true")
            dump = min(demo.data_dir.glob("traces/*.dmp"), key=os.path.getsize).read_bytes()
        self.shard = test.enterContext(MadeUpShard())
        self.service = test.enterContext(Service(config=self.shard.config(PROVIDER), data_dir=disk and disk / "data"))
        self.promises = Promises(test, self.service, self.shard)

        self.files = [made_up_file(10), gzip.compress(made_up_file(3000), 1), made_up_file(20_000), bundle, dump]
        # Of another provider, so that a flood of it is not forwarded.
        noise = self.files[2].replace(uuid.UUID(PROVIDER).bytes_le, uuid.UUID(int=1).bytes_le)
        sources = [self.import_file(file, f"file-{index}") for index, file in enumerate(self.files)]
        self.sizes = [self.service.get(source)["events"] for source in sources]
        rule = RULE | {"name": "watch", "trace": "recorded", "max_firings": 1000}
        self.fixtures = {*sources, self.import_file(noise, "noise"), self.promises.create("/rules", rule, "definition")}

    def run(self, count: int) -> None:
        for number, kind in zip(range(count), itertools.cycle(KINDS)):
            try:
                self.kill_during(getattr(self, kind))
                if kind == "expiry":
                    self.kill_during(self.expiry_of_the_earlier_trace)
                self.verify()
                self.tidy()
            except AssertionError as failure:
                failure.add_note(f"In round {number} ({kind}) of seed {SEED}:\n{self.service.output()}")
                raise

    def kill_during(self, work: Callable[[], None]) -> None:
        pause, room = self.random.choice([0, 0.01, 0.3]) * self.random.random(), self.random.choice([0, 0, 50_000])
        self.under_way.clear()
        self.killed.clear()
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            working = pool.submit(self.until_killed, work)
            working.add_done_callback(lambda _: self.under_way.set())
            began = self.under_way.wait(PATIENCE_SECONDS)
            if self.filler:
                fill(self.filler, room)
                pause *= 5  # for the next commit to meet it
            time.sleep(pause)
            was_alive = self.service.process.poll() is None
            self.killed.set()
            self.service.kill()
            working.result()
        self.test.assertTrue(began and was_alive)
        check = self.service.cli("check")
        self.test.assertEqual(check.returncode, 0, check.stdout + check.stderr)
        self.service.start()

    def until_killed(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Refusal as refusal:
            if not (self.filler and refusal.status == DISK_FULL):
                raise
        except (OSError, http.client.HTTPException, ValueError):
            if not self.killed.is_set():
                raise

    def recording(self) -> None:
        source, speed = self.random.choice([("file-1", 5), ("file-3", 200)])
        _, trace = replay(self.service, source, speed, loop=True, name="recorded")
        with stream(self.service, trace, after=0) as told:
            for message in told:
                if message.kind == "message":
                    self.promises.saw_event(trace, message.data)
                if message.kind == "message" and message.id % 2000 == 1:
                    self.promises.read_events(trace)
                    self.promises.read_firings()
                    self.under_way.set()

    def importing(self) -> None:
        while True:
            self.add_something()
            self.under_way.set()

    def expiry(self) -> None:
        source, limit = self.random.choice([("noise", {}), ("file-3", {"max_age": "10m"})])
        _, trace = replay(self.service, source, loop=True, max_bytes="8MB", persist=True, **limit)
        self.watch_expiry(trace)

    def expiry_of_the_earlier_trace(self) -> None:
        """The session has started again with the service, in a new trace."""
        [session] = self.service.items("/sessions")
        self.under_way.set()
        if session["trace"]:  # on a full disk it cannot begin one
            self.watch_expiry(f"/traces/{session['trace']}")

    def watch_expiry(self, trace: str) -> None:
        while True:
            page = self.service.get(f"{trace}/events", order="desc", limit=1)
            for event in page["items"]:
                self.promises.saw_event(trace, event, may_expire=True)
            if page["coverage"]["expired"]:
                self.under_way.set()
            time.sleep(0.01)

    def deletion(self) -> None:
        while True:
            routes = [self.add_something() for _ in range(10)]
            self.under_way.set()
            for route in routes:
                self.promises.delete(route)

    def forwarding(self) -> None:
        """The batch that is on its way at the kill is never answered, and may or may not be stored."""
        answered, is_stored = iter(range(self.random.randrange(2))), self.random.random() < 0.5

        def takes_batch() -> bool:
            if self.killed.is_set() or next(answered, None) is not None:
                return True
            self.under_way.set()
            self.killed.wait()
            return is_stored

        self.shard.takes_batch = takes_batch
        replay(self.service, "file-1", speed=2, loop=True, name="recorded")
        self.killed.wait()
        self.shard.takes_batch = lambda: True

    def import_file(self, file: bytes, name: str) -> str:
        return self.promises.create("/traces", file, "name", "events", "duration_ns", name=name)

    def add_something(self) -> str:
        name, choice = f"added-{next(self.names)}", self.random.randrange(len(self.files) + 3)
        if choice < len(self.files):
            return self.import_file(self.files[choice], f"{name}-of-{choice}")
        if choice == len(self.files):
            return self.promises.create("/rules", RULE | {"name": name, "trace": "none"}, "definition")
        return self.promises.create("/artifacts", self.random.randbytes(100_000), "bytes", name=name, kind="code")

    def verify(self) -> None:
        for session in self.service.items("/sessions"):
            self.service.ok("DELETE", f"/sessions/{session['id']}")
        if self.filler:
            self.count_events(may_lack_room=True)
            self.tidy_up("/traces", keep=KEPT_FOR_LATER_ROUNDS + 1)  # as a user would, to make room
            self.filler.unlink()
        self.count_events(may_lack_room=False)
        self.promises.verify()

    def count_events(self, may_lack_room: bool) -> None:
        for listed in self.service.items("/traces"):
            route = f"/traces/{listed['id']}"
            try:
                [[count]] = self.service.rows(route, "SELECT count(*) FROM events")
            except Refusal as refusal:
                is_recording = route not in self.fixtures and not listed["name"].startswith("added-")
                if may_lack_room and refusal.status == DISK_FULL and is_recording:
                    continue
                raise
            trace = self.service.get(route)
            is_added = trace["name"].startswith("added-")
            self.test.assertEqual(count, self.sizes[int(trace["name"][-1])] if is_added else trace["events"], trace)

    def tidy(self) -> None:
        for collection in ("/traces", "/artifacts", "/rules"):
            self.tidy_up(collection, keep=KEPT_FOR_LATER_ROUNDS)

    def tidy_up(self, collection: str, keep: int) -> None:
        routes = [f"{collection}/{one.get('id', one['name'])}" for one in self.service.items(collection)]
        for route in [route for route in routes if route not in self.fixtures][:-keep]:
            self.promises.delete(route)


@posix_only
class KillTest(unittest.TestCase):
    def test_all_that_was_acknowledged_survives(self) -> None:
        Rounds(self, disk=None).run(ROUNDS)

    def test_all_that_was_acknowledged_survives_on_a_full_disk_where_the_service_still_starts(self) -> None:
        Rounds(self, self.enterContext(small_disk())).run(max(len(KINDS), ROUNDS // 4))

    def test_a_kill_just_after_a_logs_header_was_written_is_no_damage(self) -> None:
        with Service() as service:
            service.add(made_up_file(100), "file")
            _, trace = replay(service, "file", speed=1, loop=True)
            eventually(lambda: service.get(trace)["events"])
            service.kill()
            os.truncate(f"{service.data_dir}{trace}.db-wal", LOG_HEADER_BYTES)
            check = service.cli("check")
            self.assertEqual(check.returncode, 0, check.stdout)

    def test_a_recording_that_was_closed_can_be_read_on_a_full_disk(self) -> None:
        disk = self.enterContext(small_disk())
        with Service(data_dir=disk / "data") as service:
            service.add(made_up_file(100), "file")
            trace = record(service, "file", "recorded")
            fill(disk / "filler", leave=0)
            self.assertEqual(service.rows(trace, "SELECT count(fields) FROM events"), [[101]])

    def test_a_recording_whose_log_finds_no_room_is_read_once_there_is_some(self) -> None:
        disk = self.enterContext(small_disk())
        with Service(data_dir=disk / "data") as service:
            service.add(made_up_file(100), "file")
            trace = record(service, "file", "recorded")
            service.kill()
            Path(f"{service.data_dir}{trace}.db-shm").unlink()
            fill(disk / "filler", leave=0)
            service.start()
            self.assertEqual(service.problem("GET", f"{trace}/events")["status"], DISK_FULL)
            (disk / "filler").unlink()
            self.assertEqual(service.rows(trace, "SELECT count(fields) FROM events"), [[101]])
            self.assertEqual(service.get(trace)["state"], "complete")
