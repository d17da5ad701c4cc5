"""Heap snapshots and diffs, as a user of curl meets them."""

import io
import struct
import zipfile
from typing import Any

from harness import ServiceTest, shared_data


def stream(blocks_by_frame: dict[int, int], depth: int = 1, version: int = 1) -> bytes:
    """A raw 64-bit stream with one heap. Each stack repeats one frame, and each block has 100 bytes."""
    per_segment, segments = min(depth, 8), (depth + 7) // 8
    parts = [struct.pack("<IIHH", len(blocks_by_frame), len(blocks_by_frame), version, 8)]
    for frame in blocks_by_frame:
        parts.append(struct.pack("<IQ", per_segment << 24, frame) + struct.pack("<Q", frame) * per_segment)
    for frame in blocks_by_frame:
        parts.append(struct.pack("<IQ", depth << 24, frame) + struct.pack("<Q", frame) * segments)
    parts.append(struct.pack("<HH4xQQQ", 2, 8, 0x1000, 4096, 65536))
    parts += [struct.pack("<QQQ", 0x2000, frame, 100) * count for frame, count in blocks_by_frame.items()]
    return b"".join(parts) + struct.pack("<QQQ", 0x1234CDEF, 0, 0xFFFFFFFF)


class HeapTest(ServiceTest):
    options = ("--demo",)

    def snapshots(self, trace: str, **query: Any) -> list[Any]:
        return list(self.service.items(f"{trace}/heap/snapshots", **query))

    def snapshot_id(self, content: bytes) -> str:
        return str(self.snapshots(self.service.add(content))[0]["id"])

    def test_the_demo_shows_its_leak_first(self) -> None:
        taken = self.snapshots("/traces/demo", pid=4312)
        described = [(each["process"], each["complete"], each["made_up"]) for each in taken]
        self.assertEqual(described, [("orders.exe", True, True)] * 5)
        diff = self.service.get("/heap/diff", base=taken[0]["id"], target=taken[-1]["id"])
        self.assertEqual(diff["bytes_delta"], taken[-1]["bytes"] - taken[0]["bytes"])
        self.assertEqual(diff["bytes_delta"], sum(row["bytes_delta"] for row in diff["items"]))
        self.assertEqual(diff["items"][0]["bytes_delta"], 491_520)
        self.assertEqual(diff["items"][0]["frames"][2]["symbol"], "pricing!Quote::create+0x23")

    def test_snapshots_are_chosen_by_process_and_time(self) -> None:
        taken = self.snapshots("/traces/demo")
        self.assertEqual(self.snapshots("/traces/demo", process_id=taken[0]["process_id"], limit=2), taken)
        self.assertEqual(self.snapshots("/traces/demo", pid=4), [])
        between = {"from": f"{taken[1]['ts']}ns", "to": f"{taken[3]['ts']}ns"}
        self.assertEqual(self.snapshots("/traces/demo", **between), taken[1:3])

    def test_a_restart_keeps_the_ids_and_one_demo(self) -> None:
        before = self.snapshots("/traces/demo")
        self.service.restart()
        self.assertEqual(self.snapshots("/traces/demo"), before)

    def test_a_downloaded_stream_imports_as_the_same_snapshot(self) -> None:
        original = self.snapshots("/traces/demo")[-1]["id"]
        copy = self.snapshot_id(self.service.get(f"/heap/snapshots/{original}/stream"))
        diff = self.service.get("/heap/diff", base=original, target=copy)
        self.assertEqual((diff["bytes_delta"], diff["items"], diff["target"]["pid"]), (0, [], None))

    def test_a_zip_of_streams_is_a_series(self) -> None:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for number in (1, 2, 3):
                archive.writestr(f"snap{number}.bin", stream({0x10: number}))
        self.assertEqual([each["blocks"] for each in self.snapshots(self.service.add(packed.getvalue()))], [1, 2, 3])

    def test_pages_of_deep_stacks_end_early_and_miss_nothing(self) -> None:
        deep = stream(dict.fromkeys(range(1, 301), 1), depth=192)
        pair = {"base": self.snapshot_id(stream({})), "target": self.snapshot_id(deep), "limit": 1000}
        first = self.service.get("/heap/diff", **pair)
        rest = self.service.get("/heap/diff", **pair, cursor=first["next"])
        self.assertEqual((first["stacks"], rest["next"]), (300, None))
        frames = [int(row["frames"][191]["address"], 16) for row in first["items"] + rest["items"]]
        self.assertEqual(sorted(frames), list(range(1, 301)))

    def test_a_cut_stream_is_diffed_only_if_that_is_allowed(self) -> None:
        pair = {"base": self.snapshot_id(stream({0x10: 1})), "target": self.snapshot_id(stream({0x10: 5})[:-30])}
        problem = self.service.problem("GET", "/heap/diff", **pair)
        self.assertEqual(problem["status"], 409)
        self.assertIn("allow_incomplete=true", problem["remedy"])
        diff = self.service.get("/heap/diff", **pair, allow_incomplete="true")
        self.assertEqual(diff["blocks_delta"], 3)
        self.assertIn("incomplete", diff["warnings"][0])

    def test_an_unknown_version_is_named_and_its_bytes_are_kept(self) -> None:
        content = stream({0x10: 1}, version=3)
        (listed,) = self.snapshots(self.service.add(content))
        self.assertEqual((listed["complete"], listed["bytes"]), (False, None))
        problem = self.service.problem("GET", "/heap/diff", base=listed["id"], target=listed["id"])
        self.assertIn("table version 3", problem["detail"])
        self.assertEqual(self.service.get(f"/heap/snapshots/{listed['id']}/stream"), content)

    def test_an_id_that_is_missing_or_unknown_is_refused(self) -> None:
        known = self.snapshots("/traces/demo")[0]["id"]
        self.assertEqual(self.service.problem("GET", "/heap/diff", base=known)["status"], 400)
        for unknown in ("demo", "-", known + "0000"):
            self.assertEqual(self.service.problem("GET", "/heap/diff", base=known, target=unknown)["status"], 404)

    def test_streams_that_ntdll_wrote_give_their_known_growth(self) -> None:
        base, target = (self.snapshot_id(shared_data(f"heap/emu17134-snap{number}.bin")) for number in (1, 4))
        diff = self.service.get("/heap/diff", base=base, target=target)
        self.assertEqual((diff["bytes_delta"], diff["blocks_delta"]), (349_811 - 124_134, 2328 - 739))

    def test_a_snapshot_with_a_lost_chunk_is_not_downloaded_as_whole(self) -> None:
        lossy = self.snapshots(self.service.add(shared_data("scenarios/lost-chunk.etl")), pid=4312)[-1]
        self.assertIn("chunks", lossy["problem"])
        route = f"/heap/snapshots/{lossy['id']}/stream"
        self.assertEqual(self.service.problem("GET", route)["status"], 409)
        self.assertEqual(len(self.service.get(route, allow_incomplete="true")), lossy["stream_bytes"])
