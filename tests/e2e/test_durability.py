"""What is stored survives kill -9 and a full disk."""

import http.client
import resource
import threading
import time
import unittest

from etl import made_up_file
from harness import Service, eventually, posix_only

EVENTS = 100_000


def counts(service):
    return {
        trace["name"]: service.ok("POST", f"/traces/{trace['id']}/query", b"SELECT count(fields) FROM events")["rows"][
            0
        ][0]
        for trace in service.items("/traces")
    }


class DurabilityTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.file = made_up_file(EVENTS)

    def test_a_killed_import_is_whole_or_absent_and_an_acknowledged_one_is_whole(self):
        with Service() as service:
            service.add(self.file, "acknowledged")
            service.restart()

            def add():
                try:
                    service.add(self.file, "interrupted")
                except (OSError, http.client.HTTPException):
                    pass

            importer = threading.Thread(target=add)
            importer.start()
            scratch = service.data_dir / "etwlens-scratch"
            while importer.is_alive() and not any(scratch.glob("t????????????")):
                time.sleep(0.001)
            service.kill()
            importer.join()
            service.start()
            self.assertEqual(
                {"interrupted": EVENTS + 1} | counts(service), {"acknowledged": EVENTS + 1, "interrupted": EVENTS + 1}
            )
            self.assertEqual(list(scratch.iterdir()), [])

    @posix_only
    def test_a_full_disk_is_a_clear_error_and_loses_nothing(self):
        # A limit on the size of files stands in for the disk, which a test cannot fill. The smaller one stops the
        # upload; the larger lets the upload through and stops the trace's own file.
        small = made_up_file(10)
        for limit in (100_000, len(small)):
            with self.subTest(limit=limit), Service() as service:
                service.add(small, "before")
                resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
                problem = service.problem("POST", "/traces", made_up_file(499), name="refused")
                self.assertEqual(problem["status"], 507, problem)
                resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
                service.add(small, "after")
                service.restart()
                self.assertEqual(counts(service), {"before": 11, "after": 11})

    @posix_only
    def test_a_recording_counts_what_a_full_disk_costs_and_goes_on(self):
        with Service() as service:
            source = service.get(service.add(made_up_file(2000)))["id"]
            session = service.ok("POST", "/sessions", {"replay": {"trace": source, "speed": 1, "loop": True}})
            trace = f"/traces/{session['trace']}"
            eventually(lambda: service.get(trace)["events"])
            resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (40_000, resource.RLIM_INFINITY))
            eventually(lambda: service.get(trace)["lost"]["store"])
            held = service.get(trace)["events"]
            resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            eventually(lambda: service.get(trace)["events"] > held)
            service.restart()
            self.assertIn("disk", service.get(trace)["warnings"][0])
            self.assertGreater(service.get(f"{trace}/events", limit=1)["coverage"]["lost"]["store"], 0)
            self.assertEqual(service.get(f"{trace}/events", to="10ms")["coverage"]["lost"]["store"], 0)
            lossy = service.get(f"{trace}/timeline", buckets=1000)["lossy"]
            self.assertEqual((lossy[0], any(lossy)), (False, True))
