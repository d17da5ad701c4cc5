"""The profiler's routes, on the demo and on real traces."""

import shutil
import subprocess
import unittest
from typing import Any

from harness import PATIENCE_SECONDS, ServiceTest, shared_data

DEMO = "/traces/demo"
HOT = "pricing!Discounts::best_for"


class CpuTest(ServiceTest):
    options = ("--demo",)

    def cpu(self, route: str, **query: Any) -> Any:
        return self.service.get(f"{DEMO}/cpu/{route}", **query)

    def pprof(self, trace: str, *options: str, **query: Any) -> str:
        path = self.service.scratch / "cpu.pb.gz"
        path.write_bytes(self.service.get(f"{trace}/cpu/export", format="pprof", **query))
        command = ["go", "tool", "pprof", *options, path]
        result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def test_every_group_accounts_for_every_sample(self) -> None:
        for group in ("process", "thread", "module", "function", "line", "instruction"):
            rows = list(self.service.items(f"{DEMO}/cpu/top", group=group, idle="true", limit=40))
            self.assertEqual(sum(row["self"] for row in rows), 4800, group)

    def test_use_stays_within_100_percent_however_fine_the_buckets(self) -> None:
        for group in ("process", "cpu"):
            usage = self.cpu("usage", group=group, buckets=7000)
            self.assertGreaterEqual(usage["bucket_ns"], self.cpu("top")["interval_ns"])
            self.assertTrue(0 < max(max(each["busy_percent"]) for each in (usage, *usage["series"])) <= 100)

    def test_symbols_give_functions_and_lines(self) -> None:
        top = self.cpu("top", group="function")
        self.assertEqual(top["items"][0]["name"], HOT)
        self.assertEqual([each["module"] for each in top["unnamed_modules"]], ["explorer.exe"])
        lines = [row for row in self.service.items(f"{DEMO}/cpu/top", group="line") if row["name"].startswith(HOT)]
        self.assertGreater(len(lines), 1)
        self.assertRegex(lines[0]["name"], r" \(discounts\.cpp:\d+\)$")
        self.assertEqual(sum(row["self"] for row in lines), top["items"][0]["self"])

    def test_the_baseline_shows_what_grew(self) -> None:
        query = {"from": "200s", "baseline_to": "200s"}
        top = self.cpu("top", group="function", **query)
        self.assertEqual(top["items"][0]["name"], HOT)
        self.assertEqual(list(self.service.items(f"{DEMO}/cpu/top", group="function", limit=7, **query)), top["items"])
        self.assertLess(top["items"][-1]["self_change"], 0)
        self.assertEqual(self.cpu("tree", **query)["nodes"][0]["baseline_total"], top["baseline"]["total"])

    def test_trees_callers_and_callees_agree(self) -> None:
        nodes = self.cpu("tree")["nodes"]
        for index, node in enumerate(nodes):
            below = sum(child["total"] for child in nodes if child["parent"] == index)
            self.assertEqual(node["total"], node["self"] + below)
        self.assertTrue(self.cpu("tree", nodes=5)["truncated"])
        calls = self.cpu("calls", function="price_line")
        self.assertEqual(
            [(row["relation"], row["name"]) for row in calls["items"]],
            [("caller", "orders!Worker::price_order"), ("callee", HOT), ("callee", "pricing!PriceCache::insert")],
        )
        callers = self.cpu("tree", function="pricing!price_line", direction="callers")["nodes"]
        self.assertEqual([node["name"] for node in callers[1:3]], ["pricing!price_line", "orders!Worker::price_order"])
        self.assertEqual((callers[-1]["process"], callers[-1]["total"]), ("orders.exe", calls["function"]["total"]))

    def test_a_disassembly_has_samples_on_instructions_and_totals_on_calls(self) -> None:
        rows = list(self.service.items(f"{DEMO}/cpu/disassembly", function=HOT))
        self.assertEqual(sum(row["self"] for row in rows), self.cpu("calls", function=HOT)["function"]["self"])
        self.assertTrue(all(row["text"] and row["line"] for row in rows))
        callers = [row for row in self.service.items(f"{DEMO}/cpu/disassembly", function="price_line") if row["total"]]
        self.assertEqual([(row["text"].split()[0], row["self"]) for row in callers], [("call", 0)] * 2)
        # As curl sends the plus sign.
        unnamed = self.cpu("disassembly", function="explorer 0x640d2")
        self.assertTrue(unnamed["missing_image"]["remedy"])

    def test_counters(self) -> None:
        self.assertEqual([row["name"] for row in self.cpu("counters")["items"]], ["Timer", "CacheMisses"])
        top = self.cpu("top", group="function", counter="CacheMisses")
        self.assertEqual(top["items"][0]["name"], "inventory!StockTable::scan")

    def test_samples_and_switches_agree_on_use(self) -> None:
        sampled, exact = self.cpu("usage", buckets=10), self.cpu("usage", buckets=10, evidence="switches")
        self.assertAlmostEqual(sampled["busy_ns"] / exact["busy_ns"], 1, delta=0.01)
        self.assertEqual(exact["busy_ns"], self.cpu("time")["busy_ns"])
        report = next(each for each in exact["series"] if each["process"] == "report.exe")
        self.assertEqual([index for index, percent in enumerate(report["busy_percent"]) if percent], [3, 4])

    def test_waits_wakes_and_system_calls(self) -> None:
        waits = self.cpu("waits", tid=4328)
        self.assertEqual(waits["items"][0]["reason"], "UserRequest")
        stacks = self.cpu("stacks", measure="wait", tid=4328, reason="userrequest")
        self.assertEqual(stacks["total"], waits["waits"]["total_ns"])
        self.assertIn("Worker::check_stock", [frame["function"] for frame in stacks["items"][0]["frames"]])
        wakers = [row["waker"] and row["waker"]["thread"] for row in self.cpu("wakes", tid=4328)["items"]]
        self.assertEqual(wakers, [None, "listener"])
        failing = self.cpu("system-calls", sort="failures")["items"][0]
        self.assertEqual((failing["routine"]["symbol"], failing["status"]), ("ntoskrnl!NtCreateFile", "0xc0000034"))

    def test_mistakes_are_named(self) -> None:
        for route, query, status in [
            ("top", {"group": "reason"}, 400),
            ("top", {"sort": "self_change"}, 400),
            ("top", {"reason": "WrQueue"}, 400),
            ("top", {"measure": "wait", "reason": "Bored"}, 400),
            ("top", {"baseline_from": "9s", "baseline_to": "2s"}, 400),
            ("top", {"counter": "Cycles"}, 404),
            ("calls", {"function": "nothing"}, 404),
            ("export", {}, 400),
        ]:
            self.assertEqual(self.service.problem("GET", f"{DEMO}/cpu/{route}", **query)["status"], status, query)

    def test_a_real_trace_exports_every_busy_sample(self) -> None:
        trace = self.service.add(shared_data("etl/perfview-net.4.5.2.x64.etl"), "folded")
        lines = self.service.get(f"{trace}/cpu/export", format="folded").decode().splitlines()
        self.assertEqual(sum(int(line.rsplit(" ", 1)[1]) for line in lines), 6320)
        self.assertEqual(len({line.rsplit(" ", 1)[0] for line in lines}), len(lines))
        self.assertEqual(self.service.get(f"{trace}/cpu/waits")["not_recorded"]["source"], "context_switches")
        self.assertEqual(
            self.service.problem("GET", f"{trace}/cpu/export", format="pprof", measure="wait")["status"], 409
        )

    @unittest.skipUnless(shutil.which("go"), "Go is not installed, so its pprof cannot check our profile")
    def test_gos_pprof_reads_a_real_profile(self) -> None:
        trace = self.service.add(shared_data("etl/perfview-net.4.5.2.x64.etl"), "pprof")
        top = self.pprof(trace, "-top", "-sample_index=samples", "-nodefraction=0", "-tagfocus=process=Test.x64.exe")
        self.assertRegex(top, r"accounting for 5129, [\d.]+% of 6320 total")
        hottest = self.service.get(f"{trace}/cpu/top", group="function", pid=3676)["items"][0]
        self.assertRegex(top, rf"\n +{hottest['self']} .* {hottest['name'].replace('+', '.')}\n")

    @unittest.skipUnless(shutil.which("go"), "Go is not installed, so its pprof cannot check our profile")
    def test_gos_pprof_shows_inlined_functions_and_waits(self) -> None:
        self.assertIn("pricing!Discount::applies_to (inline)", self.pprof(DEMO, "-top"))
        self.assertIn("WrQueue", self.pprof(DEMO, "-tags", measure="wait"))
