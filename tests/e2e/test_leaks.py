"""Verdicts on a series of heap snapshots, over HTTP and on the command line."""

import csv
import gzip
import io
import json
import shutil
import subprocess
import unittest
from pathlib import Path
from typing import Any

from harness import PATIENCE_SECONDS, ServiceTest, posix_only, run, shared_data

RPC_DIFF = """\
+    4800 (   4800 -      0)    100 allocs\tBackTrace1A
+     100 (    100 -      0)\tBackTrace1A\tallocations

\tntdll!RtlpAllocateHeapInternal+80B4E
\tfwpuclnt!MIDL_user_allocate+19
\tRPCRT4!NdrSafeAllocate+47
\tRPCRT4!NdrClientCall3+EB
\tfwpuclnt!FwpmNetEventEnum5+70
\t=app!list;events<a, "b">+12 (c:\\src\\app.cpp, 31)

Total increase ==   4800 requested +    800 overhead =   5600
"""


class LeaksTest(ServiceTest):
    options = ("--demo",)

    def leaks(self, **query: Any) -> Any:
        return self.service.get("/heap/leaks", trace="demo", **query)

    def demo_ids(self) -> list[str]:
        return [each["id"] for each in self.service.items("/traces/demo/heap/snapshots")]

    def saved(self, name: str, content: bytes) -> Path:
        path = self.service.scratch / name
        path.write_bytes(content)
        return path

    def demo_files(self) -> list[Path]:
        return [self.saved(f"{id}.bin", self.service.get(f"/heap/snapshots/{id}/stream")) for id in self.demo_ids()]

    def rpc_diff(self, **query: Any) -> Any:
        trace = self.service.ok("POST", "/traces", RPC_DIFF.encode(), umdh_base="decimal")["id"]
        return self.service.get("/heap/leaks", trace=trace, **query)

    def test_the_demos_leak_is_named_first_with_its_evidence(self) -> None:
        reply = self.leaks()
        verdicts = [row["verdict"] for row in reply["items"]]
        self.assertEqual(verdicts, ["leaking", "levelled_off", "churn", "stable", "stable"])
        self.assertEqual((reply["leaking_stacks"], reply["leaked_bytes"], reply["warnings"]), (1, 491_520, []))
        self.assertGreater(reply["committed_bytes_delta"], reply["bytes_delta"])
        leak = reply["items"][0]
        self.assertEqual(
            (leak["headline"]["symbol"], leak["bytes_per_hour"]), ("pricing!Quote::create+0x23", 491_520 * 15)
        )
        self.assertEqual([each["blocks"] for each in leak["series"]], [160, 480, 800, 1120, 1440])
        self.assertEqual([each["blocks"] for each in leak["survivors"]], [160, 320, 320, 320, 320])
        self.assertEqual(leak["usual_sizes"], [{"size": 384, "blocks": 1440}])

    def test_snapshots_are_put_in_order_and_pages_miss_nothing(self) -> None:
        rows = self.service.items("/heap/leaks", snapshots=",".join(reversed(self.demo_ids())), limit=2)
        self.assertEqual(list(rows), self.leaks()["items"])

    def test_two_snapshots_claim_only_growth(self) -> None:
        reply = self.service.get("/heap/leaks", snapshots=",".join(self.demo_ids()[:2]))
        self.assertEqual({row["verdict"] for row in reply["items"]}, {"grew", "unchanged"})
        self.assertIn("only growth", reply["warnings"][0])

    def test_every_grouping_adds_up_for_leaks_and_diffs(self) -> None:
        first, *_, last = self.demo_ids()
        for group in ("stack", "function", "module", "tree"):
            query = {"group": group, "suppress": "pricing!PriceCache::insert"}
            for reply in (self.leaks(**query), self.service.get("/heap/diff", base=first, target=last, **query)):
                top = [row for row in reply["items"] if row.get("depth", 0) == 0]
                self.assertEqual(sum(row["bytes_delta"] for row in top), reply["bytes_delta"])
                self.assertEqual((top[-1]["kind"], top[-1]["bytes_delta"]), ("suppressed", 339_968))
        self.assertEqual(self.leaks(group="module")["items"][0]["name"], "pricing.dll")

    def test_a_stacks_blocks_are_listed(self) -> None:
        route, stack = self.leaks()["items"][0]["blocks_route"].split("?stack=")
        self.assertEqual([block["size"] for block in self.service.items(route, stack=stack)], [384] * 1440)

    def test_mistakes_are_named(self) -> None:
        first, second, *_ = self.demo_ids()
        for query, status in (
            ({}, 400),
            ({"snapshots": first}, 400),
            ({"snapshots": f"{first},{second},{first}"}, 400),
            ({"snapshots": f"{first},nothing"}, 404),
            ({"trace": "demo", "pid": 4}, 404),
            ({"trace": "demo", "group": "tree", "format": "pprof"}, 400),
        ):
            self.assertEqual(self.service.problem("GET", "/heap/leaks", **query)["status"], status, query)

    @posix_only
    def test_a_hunt_needs_windows(self) -> None:
        self.assertEqual(self.service.problem("POST", "/heap/hunts", pid=1234)["status"], 501)

    def test_an_rpc_leak_leads_to_the_caller_of_the_unmarshalling(self) -> None:
        self.assertEqual(self.rpc_diff()["items"][0]["headline"]["function"], "FwpmNetEventEnum5")

    def test_names_stay_text_in_csv_and_folded_stacks(self) -> None:
        tree = list(csv.DictReader(io.StringIO(self.rpc_diff(format="csv", group="tree").decode())))
        self.assertEqual((tree[0]["name"], tree[0]["bytes_delta"]), ("""'=app!list;events<a, "b">""", "4800"))
        frames, size = self.rpc_diff(format="folded").decode().rsplit(" ", 1)
        self.assertEqual((frames.split(";")[1], size), ("fwpuclnt!FwpmNetEventEnum5", "4800\n"))

    def test_csv_has_every_stack(self) -> None:
        rows = list(csv.DictReader(io.StringIO(self.leaks(format="csv", limit=1).decode())))
        self.assertEqual((len(rows), rows[0]["verdict"], rows[0]["name"]), (5, "leaking", "pricing!Quote::create+0x23"))

    def test_umdh_text_imports_as_the_same_diff(self) -> None:
        trace = self.service.ok("POST", "/traces", self.leaks(format="umdh"), umdh_base="decimal")["id"]
        again = self.service.get("/heap/leaks", trace=trace)
        changed = [(row["name"], row["bytes_delta"]) for row in self.leaks()["items"] if row["bytes_delta"]]
        self.assertEqual([(row["name"], row["bytes_delta"]) for row in again["items"]], changed)

    @unittest.skipUnless(shutil.which("go"), "Go is not installed, so its pprof cannot check our profile")
    def test_gos_pprof_reads_the_profile(self) -> None:
        profile = self.leaks(format="pprof")
        self.assertIn(b"growth_space", gzip.decompress(profile))
        command = [
            "go",
            "tool",
            "pprof",
            "-top",
            "-unit=B",
            "-tagfocus=verdict=leaking",
            self.saved("p.pb.gz", profile),
        ]
        result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertRegex(result.stdout, r"491520B +[\d.]+% +pricing!Quote::create")
        self.assertNotIn("pricing!PriceCache::insert", result.stdout)

    def test_fail_above_sets_the_exit_status(self) -> None:
        files = self.demo_files()
        passed = run("heap", "leaks", *files, "--fail-above", "491520")
        self.assertEqual(passed.returncode, 0, passed.stderr)
        self.assertRegex(passed.stdout, r"leaking +491520 ")
        failed = run("heap", "leaks", *files, "--fail-above", "64KB")
        self.assertEqual(failed.returncode, 1)
        self.assertIn("leaked 491520 bytes", failed.stderr)
        self.assertEqual(run("heap", "leaks", *files[:2], "--fail-above", "0").returncode, 1)
        self.assertEqual(run("heap", "leaks", *files).returncode, 0)
        self.assertEqual(run("heap", "leaks", *files, "--fail-above", "much").returncode, 2)

    def test_a_file_of_suppressions_lets_a_known_leak_pass(self) -> None:
        address = self.leaks()["items"][0]["headline"]["address"]
        known = self.saved("known.txt", f"# Quotes\r\n\r\n {address}\r\n".encode("utf-16"))
        result = run("heap", "leaks", *self.demo_files(), "--fail-above=0", "--suppressions", known, "--format=json")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(json.loads(result.stdout)["items"][-1]["kind"], "suppressed")

    def test_a_file_without_snapshots_fails_by_name(self) -> None:
        result = run("heap", "leaks", self.saved("notes.txt", b"Nothing here."))
        self.assertEqual(result.returncode, 1)
        self.assertIn("notes.txt", result.stderr)

    def test_each_process_of_a_recording_is_judged(self) -> None:
        result = run("heap", "leaks", self.saved("heap.etl", shared_data("scenarios/ntdll.etl")))
        self.assertRegex(result.stdout, r"(?s)pid 4312.*where\nleaking +57600 .*app\+0x2011.*growing_buffer.*pid 5000")
