"""The overview, and the ways out of a trace: CSV, JSON Lines, a plain SQLite file and a timeline."""

import contextlib
import csv
import io
import json
import sqlite3

from etl import made_up_file, made_up_samples
from harness import ServiceTest

DEMO = "/traces/demo"


def csv_rows(reply):
    assert reply.status == 200 and reply.headers["Content-Type"].startswith("text/csv"), reply
    return list(csv.DictReader(io.StringIO(reply.body.decode(), newline="")))


def json_lines(reply):
    assert reply.status == 200, reply
    return [json.loads(line) for line in reply.body.splitlines()]


class ExportTest(ServiceTest):
    options = ("--demo",)

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.long = cls.service.add(made_up_file(10_500, events_lost=3))

    def test_a_list_is_exported_whole_with_its_loss(self):
        reply = self.service.call("GET", f"{self.long}/events", format="jsonl")
        self.assertEqual(len({event["id"] for event in json_lines(reply)}), 10_501)
        self.assertEqual(json.loads(reply.headers["Etwlens-Coverage"])["lost"]["events"], 3)
        self.assertIn("events.jsonl", reply.headers["Content-Disposition"])

    def test_a_profile_of_several_pages_is_exported_whole(self):
        top = self.service.add(made_up_samples(10_500)) + "/cpu/top"
        lines = json_lines(self.service.call("GET", top, format="jsonl", group="instruction"))
        self.assertEqual(len({line["name"] for line in lines}), 10_500)
        self.assertEqual(lines, list(self.service.items(top, group="instruction", limit=4000)))

    def test_an_export_keeps_to_its_limit_and_filters(self):
        query = {"order": "desc", "limit": 100, "to": "2s"}
        lines = json_lines(self.service.call("GET", f"{self.long}/events", format="jsonl", **query))
        self.assertEqual(lines, self.service.get(f"{self.long}/events", **query)["items"])

    def test_csv_has_a_column_for_each_field(self):
        rows = csv_rows(self.service.call("GET", f"{DEMO}/processes", format="csv"))
        processes = list(self.service.items(f"{DEMO}/processes"))
        self.assertEqual(list(rows[0]), list(processes[0]))
        self.assertEqual(
            [(row["pid"], row["name"]) for row in rows], [(str(p["pid"]), p["name"] or "") for p in processes]
        )

    def test_an_empty_list_still_has_its_heading(self):
        self.assertTrue(
            self.service.call("GET", f"{DEMO}/events", format="csv", name="none").body.startswith(b"id,ts,")
        )

    def test_no_text_runs_as_a_formula(self):
        sql = """SELECT '=1+1' AS "@a", -5 AS b, ' +x' AS c, 'one,"two"' || char(10) || 'é' AS d, NULL AS e"""
        rows = csv_rows(self.service.call("POST", f"{DEMO}/query", sql.encode(), format="csv"))
        self.assertEqual(rows, [{"'@a": "'=1+1", "b": "-5", "c": "' +x", "d": 'one,"two"\né', "e": ""}])

    def test_a_query_streams_past_the_limit_on_rows(self):
        sql = b"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i <= 100000) SELECT i, i FROM n"
        self.assertIn("format=csv", self.service.problem("POST", f"{DEMO}/query", sql)["remedy"])
        lines = json_lines(self.service.call("POST", f"{DEMO}/query", sql, format="jsonl"))
        self.assertEqual((len(lines), lines[-1]), (100_001, {"i": 100_001, "i_2": 100_001}))

    def test_a_bad_export_is_a_problem_and_not_a_file(self):
        self.assertEqual(self.service.problem("POST", f"{DEMO}/query", b"SELECT nothing", format="csv")["status"], 422)
        self.assertEqual(self.service.problem("GET", "/traces/none/events", format="csv")["status"], 404)
        self.assertIn("jsonl", str(self.service.problem("GET", f"{DEMO}/events", format="xlsx")))

    def test_plain_sqlite_has_every_table_as_sql_sees_it(self):
        path = self.service.scratch / "plain.db"
        path.write_bytes(self.service.get(f"{DEMO}/export", format="sqlite", to="30s"))
        with contextlib.closing(sqlite3.connect(path)) as plain:
            self.assertEqual(plain.execute("PRAGMA integrity_check").fetchone(), ("ok",))
            for table in self.service.items(f"{DEMO}/tables"):
                if table["name"] == "stack_frames":
                    continue
                timed = any(column["name"] == "ts" for column in table["columns"])
                sql = f"SELECT * FROM {table['name']}" + (" WHERE ts < 30000000000" if timed else "")
                rows = self.service.ok("POST", f"{DEMO}/query", {"sql": sql})["rows"]
                self.assertEqual([list(row) for row in plain.execute(sql)], rows, table["name"])
            event, *key = plain.execute("SELECT id, stack_id, process_id FROM events WHERE stack_id").fetchone()
            frames = plain.execute(
                "SELECT symbol FROM stacks WHERE stack_id = ? AND process_id IS ? ORDER BY depth", key
            )
            stack = self.service.get(f"{DEMO}/events/{event}")["stack"]
            self.assertEqual([symbol for symbol, in frames], [frame["symbol"] for frame in stack])

    def test_a_timeline_for_perfetto_has_every_slice_and_none_overlap(self):
        events = self.service.get(f"{DEMO}/export", format="chrome")["traceEvents"]
        slices = [event for event in events if event["ph"] == "X"]
        for table in ("cpu_runs", "idle_periods", "interrupts", "system_calls", "thread_waits", "disk_io"):
            [[rows]] = self.service.ok("POST", f"{DEMO}/query", {"sql": f"SELECT count(*) FROM {table}"})["rows"]
            self.assertEqual(sum(event["cat"] == table for event in slices), rows, table)
            self.assertGreater(rows, 0, table)
        ends = {}
        for event in slices:
            track = event["pid"], event["tid"]
            self.assertGreaterEqual(round(event["ts"] * 1000), ends.get(track, 0), event)
            ends[track] = round((event["ts"] + event["dur"]) * 1000)
        instants = {event["name"] for event in events if event["ph"] == "i"}
        self.assertLessEqual({"Process/Start", "Process/Stop"}, instants)

    def test_the_overview_leads_to_the_evidence_of_each_finding(self):
        overview = self.service.get(f"{DEMO}/overview")
        leaks = [finding for finding in overview["findings"] if finding["kind"] == "leak"]
        self.assertEqual([leak["severity"] for leak in leaks], ["fault"])
        self.assertIn("orders.exe leaked 480 KB", leaks[0]["text"])
        self.assertEqual([question["problem"] for question in overview["questions"] if question["problem"]], [])
        for item in overview["findings"] + [question for question in overview["questions"] if question["answerable"]]:
            self.assertEqual(self.service.call("GET", item["route"]).status, 200, item)

    def test_the_overview_names_the_source_that_a_question_lacks(self):
        overview = self.service.get(f"{self.long}/overview")
        self.assertEqual([finding["kind"] for finding in overview["findings"]], ["loss"])
        self.assertFalse(any(question["answerable"] for question in overview["questions"]))
        leaks = next(question for question in overview["questions"] if question["name"] == "heap_leaks")
        self.assertIn("sources=heap_snapshot", leaks["not_recorded"]["remedy"])
