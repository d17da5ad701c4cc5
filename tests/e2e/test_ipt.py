"""Intel PT from upload to path, over HTTP and on the command line."""

import gzip
import hashlib
import json
import struct
import tempfile
import unittest
from pathlib import Path

from harness import Service, ServiceTest, run, shared_data

# Made up: nop; jnz to the start; syscall. The trace takes the jump twice.
CODE = bytes.fromhex("90 75 fd 0f 05")
TRACE = bytes.fromhex("0282" * 8 + "9901 0223 5100104000 1c 01")
BASE = "0x401000"
PATH = ["0x401000", "0x401001"] * 3 + ["0x401003"]


def digest(addresses: list[str]) -> str:
    return hashlib.sha256(struct.pack(f"<{len(addresses)}Q", *(int(text, 16) for text in addresses))).hexdigest()


def first_decode_route(service: Service, trace: str) -> str:
    return f"{trace}/ipt/{next(service.items(f'{trace}/ipt'))['id']}/decode"


def reference_events() -> list[dict]:
    """Of the made-up recording whose drivers ran as they lie on disk."""
    return json.loads(shared_data("ipt/expected.json"))["files"]["plain.etl"]["events"]


def reference_images() -> dict[str, bytes]:
    modules = [module for module in json.loads(shared_data("ipt/expected.json"))["modules"] if module["in_store"]]
    return {module["name"]: shared_data("ipt/symbols/{name}/{key}/{name}".format(**module)) for module in modules}


class BareTrace(ServiceTest):
    def setUp(self) -> None:
        self.code = self.service.ok("POST", "/artifacts", CODE, name="loop.bin", kind="code")["id"]
        self.trace = self.service.add(TRACE)
        self.route = first_decode_route(self.service, self.trace)
        self.image = f"loop.bin@{BASE}"

    def test_it_is_one_event_without_a_process(self) -> None:
        (event,) = self.service.items(f"{self.trace}/ipt")
        self.assertEqual([event[name] for name in ("pid", "tid", "trigger", "wrapped")], [None, None, None, False])

    def test_images_work_in_the_body_and_in_the_query(self) -> None:
        summary = self.service.ok("POST", self.route, {"images": [{"artifact": self.code, "base": BASE}]})
        self.assertEqual((summary["instructions"], summary["gaps"], summary["packets"]["tnt.8"]), (7, [], 1))
        self.assertEqual(self.service.ok("POST", self.route, image=self.image), summary)

    def test_pasted_hex_gives_the_same_path(self) -> None:
        for text in (TRACE.hex().encode(), (TRACE.hex("-").upper() + "\r\n").encode("utf-16")):
            route = first_decode_route(self.service, self.service.add(text))
            self.assertEqual(self.service.ok("POST", route, view="addresses", image=self.image).decode().split(), PATH)

    def test_lists_are_paged(self) -> None:
        def pages(view: str) -> list[dict]:
            items, cursor = [], ""
            while cursor is not None:
                page = self.service.ok("POST", self.route, view=view, image=self.image, limit=2, cursor=cursor)
                items, cursor = items + page["items"], page["next"]
            return items

        instructions = pages("instructions")
        self.assertEqual([item["frame"]["address"] for item in instructions], PATH)
        self.assertEqual((instructions[1]["text"], instructions[1]["frame"]["symbol"]), ("jnz 0x401000", "loop+0x1"))
        self.assertEqual([item["value"] for item in pages("packets")], [None, "64-bit", None, BASE, "TTN", None])

    def test_missing_code_shows_even_beside_plain_addresses(self) -> None:
        (gap,) = self.service.ok("POST", self.route)["gaps"]
        self.assertEqual((gap["reason"], gap["address"], gap["module"]), ("missing_module", BASE, None))
        reply = self.service.call("POST", self.route, view="addresses")
        self.assertEqual((reply.body, reply.headers["Etwlens-Gaps"]), (b"", "1"))

    def test_mistakes_are_named(self) -> None:
        for query, status, text in (
            ({"image": "loop.bin"}, 400, "no base"),
            ({"image": "loop.bin@401000"}, 400, "not an address"),
            ({"image": f"{self.image},loop.bin@0x401004"}, 400, "overlaps"),
            ({"image": "other.bin@0x1000"}, 404, "other.bin"),
            ({"view": "tree"}, 400, "view"),
        ):
            problem = self.service.problem("POST", self.route, **query)
            self.assertEqual(problem["status"], status)
            self.assertIn(text, problem["detail"])
        self.assertEqual(self.service.problem("POST", f"{self.trace}/ipt/99/decode")["status"], 404)
        self.assertIn("line 1, column 53", self.service.problem("POST", "/traces", TRACE.hex()[:-1].encode())["detail"])


class Demo(ServiceTest):
    options = ("--demo",)

    def test_its_call_decodes_without_parameters(self) -> None:
        event = next(self.service.items("/traces/demo/ipt"))
        self.assertEqual((event["trigger"], event["process"]), ("SystemCallExit", "orders.exe"))
        reply = self.service.ok("POST", f"/traces/demo/ipt/{event['id']}/decode", view="instructions")
        self.assertEqual((reply["gaps"], reply["returns"]), ([], {"checked": 12, "failed": 0}))
        self.assertEqual(reply["items"][0]["frame"]["symbol"], "ledger!LedgerDispatch")


class Recording(ServiceTest):
    def test_each_event_has_its_trigger_and_its_true_path(self) -> None:
        for name, content in reference_images().items():
            self.service.ok("POST", "/artifacts", content, name=name)
        trace = self.service.add(shared_data("ipt/plain.etl"))
        for event, want in zip(self.service.items(f"{trace}/ipt", limit=4), reference_events(), strict=True):
            with self.subTest(want["name"]):
                for name in ("pid", "tid", "cpu", "trigger", "wrapped"):
                    self.assertEqual(event[name], want[name], name)
                self.check_decode(f"{trace}/ipt/{event['id']}/decode", want)

    def check_decode(self, route: str, want: dict) -> None:
        summary = self.service.ok("POST", route)
        path = self.service.ok("POST", route, view="addresses").decode().split()
        self.assertEqual((summary["skipped_bytes"], summary["returns"]["failed"]), (want["skipped_bytes"], 0))
        if not want["gap"]:
            self.assertEqual((digest(path), summary["gaps"]), (want["sha256"], []))
            return
        self.assertEqual(digest(path[: want["head"]["instructions"]]), want["head"]["sha256"])
        self.assertEqual(digest(path[-want["tail"]["instructions"] :]), want["tail"]["sha256"])
        gap = want["gap"] | {"reason": want["gap"]["reason"].replace(" ", "_")}
        self.assertEqual({name: summary["gaps"][0][name] for name in gap}, gap)


class CommandLine(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def save(self, name: str, content: bytes) -> Path:
        (self.folder / name).write_bytes(content)
        return self.folder / name

    def test_each_view_of_a_trace(self) -> None:
        arguments = ("ipt", "decode", self.save("loop.pt", TRACE), "--image", f"{self.save('loop.bin', CODE)}@{BASE}")
        self.assertEqual(json.loads(run(*arguments).stdout)["instructions"], 7)
        self.assertEqual(run(*arguments, "--view", "addresses").stdout.split(), PATH)
        self.assertRegex(run(*arguments, "--view", "instructions").stdout, r"0x401003 +loop\+0x3 +syscall")
        self.assertRegex(run(*arguments, "--view", "packets").stdout, r"25 +tnt\.8 +TTN")

    def test_gaps_go_to_the_error_stream(self) -> None:
        file = self.save("loop.hex.gz", gzip.compress(TRACE.hex().encode()))
        result = run("ipt", "decode", file, "--view", "addresses")
        self.assertEqual((result.returncode, result.stdout), (0, ""))
        self.assertIn("--image PATH@BASE", result.stderr)

    def test_another_kind_of_file_is_refused(self) -> None:
        result = run("ipt", "decode", self.save("notes.txt", b"hello"))
        self.assertEqual(result.returncode, 1)
        self.assertIn("not Intel PT", result.stderr)

    def test_an_event_of_a_recording_is_chosen_by_id(self) -> None:
        file = self.save("plain.etl", shared_data("ipt/plain.etl"))
        self.assertIn("--event", run("ipt", "decode", file).stderr)
        images = [f"--image={self.save(name, content)}" for name, content in reference_images().items()]
        rows = run("ipt", "decode", file, "--view", "events").stdout.splitlines()[1:]
        for row, want in zip(rows, reference_events(), strict=True):
            if want["name"] in ("before-unload", "after-reload"):
                result = run("ipt", "decode", file, "--event", row.split()[0], "--view", "addresses", *images)
                self.assertEqual(digest(result.stdout.split()), want["sha256"])
