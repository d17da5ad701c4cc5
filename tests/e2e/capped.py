"""A service under caps on memory and processor time, and the checks that every refusal must pass."""

import re
import resource
import unittest
from pathlib import Path
from typing import Any

from harness import Reply, Service, eventually, posix_only

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
# Beyond what the idle service has reserved. Threads' stacks count, though little of them is ever resident.
DATA_CAP = 2 * GIB


class CappedService(Service):
    """The system kills it after 30 s of processor time, and gives it no memory past the cap."""

    def start(self) -> None:
        super().start()
        for limit, value in ((resource.RLIMIT_CPU, 30), (resource.RLIMIT_DATA, self.memory("VmData") + DATA_CAP)):
            resource.prlimit(self.process.pid, limit, (value, value))

    def memory(self, name: str) -> int:
        return int(re.findall(rf"{name}:\s*(\d+) kB", Path(f"/proc/{self.process.pid}/status").read_text())[0]) * KIB

    def stored_files(self) -> set[Path]:
        """SQLite's own side files come and go with their readers."""
        files = (path for path in self.data_dir.rglob("*") if path.parent.name != "logs")
        return {path for path in files if not path.name.endswith(("-wal", "-shm"))}


@posix_only
class CappedTest(unittest.TestCase):
    """Each test has a service of its own, which must outlive it and never hold more than `resident_bound`."""

    def setUp(self) -> None:
        self.service = self.enterContext(CappedService())
        self.resident_bound = 100 * MIB

    def tearDown(self) -> None:
        self.assertIsNone(self.service.process.poll(), "the service has died")
        self.assertEqual(self.service.call("GET", "/status").status, 200)
        self.assertLess(self.service.memory("VmHWM"), self.resident_bound)

    def check_problem(self, reply: Reply, status: int, limit: str) -> None:
        self.assertEqual(reply.status, status, reply.body[:500])
        self.assertIn(limit, reply.value()["detail"])
        self.assertTrue(reply.value()["remedy"])

    def check_refused(self, status: int, limit: str, route: str, body: Any = None, /, **query: Any) -> None:
        """The POST fails with words that name the limit, and leaves nothing on disk."""
        before = self.service.stored_files()
        self.check_problem(self.service.call("POST", route, body, **query), status, limit)
        eventually(lambda: self.service.stored_files() <= before)
