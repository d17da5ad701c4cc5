"""Importing, listing, filtering, paging, SQL and artifacts, over HTTP."""

import gzip
import io
import zipfile

from etl import PROVIDER, made_up_file
from harness import ServiceTest

LOST = {"events": 3, "buffers": 0, "outages": 0, "kernel": 3, "queue": 0, "store": 0}
MANIFEST = f"""<instrumentationManifest><instrumentation><events><provider name="Made-Up" guid="{{{PROVIDER}}}">
<events><event value="1" symbol="Paid" template="t"/></events>
<templates><template tid="t"><data name="Data" inType="win:Binary" length="48"/></template></templates>
</provider></events></instrumentation></instrumentationManifest>"""


class TraceTest(ServiceTest):
    options = ("--demo",)

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.file = made_up_file(5000, events_lost=3)
        cls.trace = cls.service.add(cls.file, "a & b.etl")

    def milliseconds(self, **query):
        return [event["ts"] // 1_000_000 for event in self.service.items(f"{self.trace}/events", **query)]

    def test_a_trace_describes_itself(self):
        trace = self.service.get("/traces/a%20%26%20b.etl")
        self.assertEqual(
            [trace[key] for key in ("kind", "state", "start", "duration_ns", "events", "lost", "machine", "made_up")],
            [
                "etl",
                "complete",
                "2026-01-01T00:00:00.0000000Z",
                5_000_000_000,
                5001,
                LOST,
                {"os_build": 26100, "cpus": 1, "pointer_size": 8},
                False,
            ],
        )
        self.assertTrue(self.service.get("/traces/demo")["made_up"])

    def test_packed_files_import_alike(self):
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
            packed.writestr("notes.txt", "hello")
            packed.writestr("Aufnahme ü/a.etl.gz", gzip.compress(self.file))
        for content in (gzip.compress(self.file), archive.getvalue()):
            route = self.service.add(content)
            self.assertEqual(self.service.get(route)["events"], 5001)
            self.assertEqual(self.service.call("DELETE", route).status, 204)
            self.assertEqual(self.service.problem("GET", route)["status"], 404)

    def test_a_large_expansion_of_no_trace_is_stopped_early(self):
        problem = self.service.problem("POST", "/traces", gzip.compress(b"x" * (1 << 24)) * 4000)
        self.assertIn("not a trace", problem["detail"])

    def test_ranges_are_half_open_in_every_notation(self):
        for start, end in (("2ms", "0.005s"), ("2026-01-01T00:00:00.002Z", "2026-01-01T01:00:00.005+01:00")):
            self.assertEqual(self.milliseconds(**{"from": start, "to": end}), [2, 3, 4])
        self.assertEqual(self.milliseconds(**{"from": "-2500us"}), [4998, 4999, 5000])
        self.assertEqual(self.milliseconds(**{"from": "1h"}), [])
        self.assertIn(
            "later than", self.service.problem("GET", f"{self.trace}/events", **{"from": "2s", "to": "1s"})["detail"]
        )

    def test_a_reply_over_a_range_carries_its_loss(self):
        for route in ("events", "event-types", "timeline"):
            self.assertEqual(
                self.service.get(f"{self.trace}/{route}", **{"from": "1s", "to": "2s"})["coverage"],
                {"from": 10**9, "to": 2 * 10**9, "lost": LOST, "expired": False},
            )

    def test_pages_cover_each_event_once_in_both_orders(self):
        self.assertEqual(self.milliseconds(pid=12, limit=999), list(range(2, 5001, 2)))
        self.assertEqual(
            self.milliseconds(provider="{" + PROVIDER.upper() + "}", order="desc", limit=2500), list(range(5000, 0, -1))
        )

    def test_filters_combine(self):
        self.assertEqual(self.milliseconds(name="eventid(1)", tid=100, cpu=0, to="20ms"), [5, 11, 17])
        raw = self.service.get(f"{self.trace}/events", **{"from": "7ms", "limit": 1})["items"][0]["fields"]["raw"]
        self.assertEqual(self.milliseconds(search=raw[10:40].upper()), [7])
        self.assertEqual(self.service.problem("GET", f"{self.trace}/events", process_id=99)["status"], 404)

    def test_counts_by_type_and_over_time(self):
        types = self.service.get(f"{self.trace}/event-types", provider=PROVIDER)["items"]
        self.assertEqual(
            [(row["name"], row["count"]) for row in types],
            [("EventID(0)", 1667), ("EventID(1)", 1667), ("EventID(2)", 1666)],
        )
        timeline = self.service.get(f"{self.trace}/timeline", buckets=4, pid=8, to="4s")
        self.assertEqual((timeline["bucket_ns"], timeline["counts"]), (10**9, [500] * 4))
        self.assertEqual(timeline["lossy"], [True] * 4, "a file does not say when it lost events")

    def test_an_unknown_event_keeps_its_bytes(self):
        event = self.service.get(f"{self.trace}/events", pid=8, limit=1)["items"][0]
        self.assertIn(self.service.get(f"{self.trace}/events/{event['id']}/payload"), self.file)
        self.assertEqual(len(bytes.fromhex(event["fields"]["raw"])), 48)
        self.assertEqual(self.service.problem("GET", f"{self.trace}/events/first")["status"], 400)

    def test_an_uploaded_manifest_applies_at_once(self):
        artifact = self.service.ok("POST", "/artifacts", MANIFEST.encode("utf-16"), name="made-up.man")
        self.addCleanup(self.service.ok, "DELETE", f"/artifacts/{artifact['id']}")
        self.assertEqual(artifact["providers"], [{"provider": PROVIDER, "name": "Made-Up", "events": 1}])
        event = self.service.get(f"{self.trace}/events", provider="made-up", **{"from": "2ms"})["items"][0]
        self.assertEqual(list(event["fields"]), ["Data"])

    def test_sql_comes_as_json_as_plain_text_or_in_the_query(self):
        sql = "SELECT count(*), x'00ff', 1e999 FROM events WHERE pid = 8"
        for body, query in (({"sql": sql}, {}), (sql.encode("utf-16"), {}), (None, {"sql": sql})):
            self.assertEqual(
                self.service.ok("POST", f"{self.trace}/query", body, **query)["rows"], [[2500, "00ff", "Infinity"]]
            )
        slow = self.service.problem(
            "POST", f"{self.trace}/query", b"SELECT count(*) FROM events, events b, events c", timeout="50ms"
        )
        self.assertIn("deadline of 0.05 s", slow["detail"])

    def test_the_demo_has_processes_threads_modules_and_stacks(self):
        (process,) = self.service.items("/traces/demo/processes", name="ORDERS")
        whose = {"process_id": process["process_id"]}
        threads = {thread["tid"] for thread in self.service.items("/traces/demo/threads", **whose)}
        modules = {module["name"] for module in self.service.items("/traces/demo/modules", at="-1s", **whose)}
        sample = self.service.get("/traces/demo/events", name="PerfInfo/Sample", **whose)["items"][0]
        self.assertIn(sample["tid"], threads)
        self.assertIn(self.service.get(f"/traces/demo/events/{sample['id']}")["stack"][-1]["module"], modules)
