"""UMDH files and allocation events as heap snapshots. The UMDH text here is made up."""

import gzip
import io
import json
import zipfile
from typing import Any

from harness import ServiceTest, shared_data

EITHER_BASE = b"""+ 10 ( 20 - 10) 2 allocs\tBackTrace1
+ 1 ( 2 - 1)\tBackTrace1\tallocations

\tshop!Cart::add+1D (c:\\src\\cart.cpp, 42)

Total increase == 10 requested + 10 overhead = 20
"""


def log(blocks: int, minute: int | None = None) -> str:
    """One heap, whose blocks have 256 bytes and one stack."""
    header = [] if minute is None else [f"// UMDH: version 10: Logtime 2024-03-05 14:{minute:02} - Machine=A - PID=12"]
    lines = ["// Loaded modules:", "//  400000 20000 C:\\shop.exe", "// Process modules enumerated."]
    lines += ["*- - Start of data for heap @ 150000 - -", "*- - Heap 150000 Hogs - -"]
    for index in range(blocks):
        lines.append(f"100 bytes + 10 at {0x151000 + 0x110 * index:X} by BackTrace1")
        lines += ["\t401100"] if index == 0 else []
    return "\r\n".join([*header, *lines, "*- - End of data for heap @ 150000 - -", ""])


def zipped(files: dict[str, str | bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


class HeapSourcesTest(ServiceTest):
    def snapshots(self, content: bytes, **query: Any) -> list[Any]:
        trace = self.service.ok("POST", "/traces", content, **query)
        return list(self.service.items(f"/traces/{trace['id']}/heap/snapshots"))

    def diff(self, base: Any, target: Any) -> Any:
        return self.service.get("/heap/diff", base=base["id"], target=target["id"])

    def test_a_log_is_one_snapshot_and_is_kept_whole(self) -> None:
        content = log(2000, minute=7).encode("utf-16")
        (taken,) = self.snapshots(gzip.compress(content))
        expected = {"source": "umdh_log", "pid": 12, "process": "shop.exe", "time": "2024-03-05T14:07:00.0000000Z"}
        expected |= {"bytes": 512_000, "overhead_bytes": 32_000, "committed_bytes": None, "complete": True}
        self.assertEqual({field: taken[field] for field in expected}, expected)
        self.assertEqual(self.service.get(f"/heap/snapshots/{taken['id']}/stream"), content)

    def test_a_zip_of_logs_is_a_series_by_time_or_else_by_name(self) -> None:
        files = {"a.log": log(9, 30), "b.log": log(1, 10), "c.log": log(5, 20), "diff.txt": EITHER_BASE, "notes": "hi"}
        timed = self.snapshots(zipped(files))
        self.assertEqual([each["blocks"] for each in timed], [1, 5, 9])
        self.assertEqual(self.diff(timed[0], timed[2])["items"][0]["frames"][0]["symbol"], "shop+0x1100")
        leaks = self.service.get("/heap/leaks", snapshots=",".join(each["id"] for each in timed))
        self.assertEqual(leaks["items"][0]["verdict"], "leaking")
        named = self.snapshots(zipped({"log10.txt": log(10), "log2.txt": log(2), "log1.txt": log(1)}))
        self.assertEqual([(each["blocks"], each["time"]) for each in named], [(1, None), (2, None), (10, None)])

    def test_a_diff_that_fits_both_bases_needs_to_be_told(self) -> None:
        self.assertIn("umdh_base=hex", self.service.problem("POST", "/traces", EITHER_BASE)["remedy"])
        diff = self.diff(*self.snapshots(EITHER_BASE, umdh_base="decimal"))
        self.assertEqual(diff["bytes_delta"], 10)
        frame = {"address": None, "module": "shop", "function": "Cart::add", "symbol": "shop!Cart::add+0x1d"}
        self.assertEqual(diff["items"][0]["frames"], [frame | {"file": "c:\\src\\cart.cpp", "line": 42, "inlined": []}])

        path = self.service.scratch / "diff.txt"
        path.write_bytes(EITHER_BASE)
        self.assertIn("--umdh-base", self.service.cli("import", path).stderr)
        trace = json.loads(self.service.cli("import", path, "--umdh-base", "hex", "--json").stdout)
        self.assertEqual(self.diff(*self.service.items(f"/traces/{trace['id']}/heap/snapshots"))["bytes_delta"], 16)

    def test_a_cut_off_log_is_not_compared_silently(self) -> None:
        (whole,), (cut,) = self.snapshots(log(9).encode()), self.snapshots(log(9).encode()[:-42])
        self.assertIn(
            "cut off", self.service.problem("GET", "/heap/diff", base=whole["id"], target=cut["id"])["detail"]
        )
        self.assertIn("no heap", self.service.problem("POST", "/traces", log(9).encode()[:50])["detail"])

    def test_a_replayed_snapshot_outlasts_a_restart(self) -> None:
        route = self.service.add(shared_data("scenarios/alloc-events.etl")) + "/heap/snapshots"
        reply = self.service.call("POST", route, {"pid": 4312, "at": "1s"})
        first = reply.value()
        self.assertEqual((reply.status, first["source"], first["bytes"]), (201, "heap_events", 33_332))
        last = self.service.ok("POST", route, {"process_id": first["process_id"]})
        self.assertEqual(self.service.ok("POST", route, {"pid": 4312}), last)
        self.service.restart()
        self.assertEqual(self.diff(first, last)["bytes_delta"], 114_336 - 33_332)
        self.assertIn("unlike sources", " ".join(self.diff(first, *self.snapshots(log(1).encode()))["warnings"]))
        for body, status in (({"pid": 1}, 404), ({"pid": 4312, "source": "virtual_alloc"}, 404), ({}, 400)):
            self.assertEqual(self.service.problem("POST", route, body | {"at": "1s"})["status"], status)
