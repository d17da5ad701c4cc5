"""Call trees, searches, totals and path diffs, as a user asks for them."""

import json
import tempfile
import unittest
from pathlib import Path

from harness import ServiceTest, run, shared_data

IPT = "/traces/demo/ipt"
REJECT = "ledger!LedgerRejectOrder"


def place(frame: dict) -> tuple[str, int]:
    return frame["function"], frame["line"]


def reference() -> dict:
    return json.loads(shared_data("ipt/expected.json"))


def reference_files() -> dict[str, bytes]:
    """The images and PDBs of the made-up recordings, by their paths in a symbol store."""
    forms = ("{name}/{key}/{name}", "{pdb}/{pdb_key}/{pdb}")
    paths = [form.format(**module) for module in reference()["modules"] if module["in_store"] for form in forms]
    return {path: shared_data(f"ipt/symbols/{path}") for path in paths}


class FailedCall(ServiceTest):
    options = ("--demo",)

    def setUp(self) -> None:
        self.events = [event["id"] for event in self.service.items(IPT, limit=1000)]
        (self.bad,) = self.service.items(IPT, through=REJECT)

    def decode(self, **options):
        return self.service.ok("POST", f"{IPT}/{self.bad['id']}/decode", **options)

    def test_search_pages_count_each_event_once(self) -> None:
        first = self.service.ok("GET", IPT, through="LEDGER.SYS", limit=150)
        second = self.service.ok("GET", IPT, through="LEDGER.SYS", limit=150, cursor=first["next"])
        self.assertEqual([event["id"] for event in first["items"] + second["items"]], self.events)
        self.assertEqual((first["decoded"], second["decoded"]["events"]), ({"events": 150, "incomplete": 0}, 49))

    def test_a_name_that_means_nothing_is_refused(self) -> None:
        for through, status, text in (
            ("ledgr.sys", 404, "no module named ledgr.sys"),
            ("ledger!Nothing", 404, "no function named Nothing"),
            ("ledger!", 400, "MODULE!FUNCTION"),
        ):
            problem = self.service.problem("GET", IPT, through=through)
            self.assertEqual(problem["status"], status)
            self.assertIn(text, problem["detail"])
        self.assertEqual(list(self.service.items(IPT, through="tcpip")), [])

    def test_the_path_after_an_event(self) -> None:
        for on in ("either", "thread", "cpu"):
            page = self.service.ok("GET", IPT, after=self.bad["trigger_event_id"], on=on, limit=1)
            self.assertEqual(page["items"], [self.bad])

    def test_the_rarest_branch_is_the_failure(self) -> None:
        rarest = self.service.ok("GET", f"{IPT}/totals", group="branch", sort="rarest", within="ledger!LedgerCheckItem")
        row = rarest["items"][0]
        self.assertEqual((place(row["frame"]), place(row["to"])), (("LedgerCheckItem", 42), ("LedgerCheckItem", 43)))
        self.assertEqual((row["runs"], row["events"], row["first_event_id"]), (1, 1, self.bad["id"]))

    def test_function_totals_add_up(self) -> None:
        rows = {row["frame"]["function"]: row for row in self.service.items(f"{IPT}/totals", limit=2)}
        self.assertEqual((rows["LedgerDispatch"]["runs"], rows["LedgerDispatch"]["events"]), (199, 199))
        self.assertEqual(rows["LedgerAddItem"]["instructions"], 3 * rows["LedgerAddItem"]["runs"])
        self.assertEqual(rows["LedgerCheckItem"]["runs"], rows["LedgerAddItem"]["runs"] + 1)

    def test_any_good_call_parts_from_it_at_the_same_line(self) -> None:
        for good in self.events[:12]:
            first = self.service.ok("GET", f"{IPT}/diff", good=good, bad=self.bad["id"])["first"]
            self.assertEqual((first["kind"], place(first["branch"])), ("parting", ("LedgerCheckItem", 42)))
            self.assertEqual([place(frame) for frame in first["callers"]], [("LedgerDispatch", 24)])
            (branch,) = self.decode(view="instructions", start=first["bad"]["instruction"], count=1)["items"]
            self.assertEqual((branch["frame"], branch["taken"]), (first["branch"], False))

    def test_good_calls_do_not_part(self) -> None:
        for other in self.events[1:12]:
            self.assertIsNone(self.service.ok("GET", f"{IPT}/diff", good=self.events[0], bad=other)["first"])

    def test_a_diff_within_a_function(self) -> None:
        pair = {"good": self.events[0], "bad": self.bad["id"]}
        diff = self.service.ok("GET", f"{IPT}/diff", within="ledger!LedgerCheckItem", **pair)
        self.assertEqual((diff["shared_branches"], diff["first"]["branch"]["line"]), (1, 42))
        self.assertIn(
            "good path does not run", self.service.problem("GET", f"{IPT}/diff", within=REJECT, **pair)["detail"]
        )

    def test_a_node_of_the_tree_points_into_the_disassembly(self) -> None:
        tree = self.decode(view="calls", fold="true")
        *_, reject, count_error = tree["items"]
        self.assertEqual((count_error["via"], count_error["parent"]), ("jump", reject["node"]))
        self.assertEqual([call["target"]["function"] for call in tree["stack"]], ["LedgerDispatch"])
        checks = [call for call in tree["items"] if call["target"]["function"] == "LedgerCheckItem"]
        self.assertEqual([call["repeats"] for call in checks], [4, 1, 2, 1])
        (interrupt,) = (call for call in tree["items"] if call["via"] == "interrupt")
        self.assertAlmostEqual(interrupt["duration_ns"], 500, delta=5)
        listed = self.decode(view="instructions", node=reject["node"])["items"]
        self.assertEqual([item["frame"]["line"] for item in listed], [15, 16, 8, 9])
        self.assertEqual(listed[1]["target"]["function"], "LedgerCountError")

    def test_text(self) -> None:
        self.assertRegex(
            self.decode(view="calls", format="text").decode(), r"ledger!LedgerCheckItem  x4  from dispatch.c:24"
        )
        text = self.decode(view="instructions", format="text", start=-9).decode()
        self.assertRegex(text, r"dispatch.c:16\n.* jmp 0x\w+  ; ledger!LedgerCountError")

    def test_a_chrome_trace_has_nested_slices(self) -> None:
        for axis in ("time", "instructions"):
            root, *calls = (
                event for event in self.decode(view="chrome", axis=axis)["traceEvents"] if event["ph"] == "X"
            )
            self.assertEqual((root["name"], len(calls)), ("ledger!LedgerDispatch", 18))
            self.assertTrue(
                all(root["ts"] <= call["ts"] <= root["ts"] + root["dur"] - call["dur"] + 1e-9 for call in calls)
            )

    def test_the_command_line_takes_code_from_a_dump(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "code.dmp").write_bytes(self.service.get(f"{IPT}/{self.bad['id']}/dump"))
        packets = self.decode(view="packets", limit=10000)["items"]
        (folder / "call.hex").write_text(" ".join(packet["raw"] for packet in packets))
        result = run("ipt", "decode", folder / "call.hex", "--dump", folder / "code.dmp", "--view", "addresses")
        self.assertEqual(result.stdout.split(), self.decode(view="addresses").decode().split())


class ReferenceRecording(ServiceTest):
    def test_calls_totals_and_search_agree_with_the_true_paths(self) -> None:
        for path, content in reference_files().items():
            self.service.ok("POST", "/artifacts", content, name=Path(path).name)
        ipt = f"{self.service.add(shared_data('ipt/optimized.etl'))}/ipt"
        events = list(self.service.items(ipt))
        for event, want in zip(events, reference()["files"]["optimized.etl"]["events"], strict=True):
            if want["gap"] or want["calls"] > 2000:
                continue
            with self.subTest(want["name"]):
                calls = self.service.ok("POST", f"{ipt}/{event['id']}/decode", view="calls", limit=10000)["items"]
                self.assertEqual(sum(call["via"] == "call" for call in calls), want["calls"])
                self.assertEqual(sum(call["own_instructions"] for call in calls), want["instructions"])
                by_module = dict.fromkeys(want["instructions_by_module"], 0)
                for row in self.service.items(
                    f"{ipt}/totals", **{"from": f"{event['ts']}ns", "to": f"{event['ts'] + 1}ns"}
                ):
                    by_module[row["frame"]["module"]] += row["instructions"]
                self.assertEqual(by_module, want["instructions_by_module"])
        found = self.service.ok("GET", ipt, through="vendor.sys")
        self.assertEqual((found["items"], found["decoded"]), (events[-1:], {"events": 9, "incomplete": 2}))


class CommandLine(unittest.TestCase):
    def test_search_and_call_tree_with_a_symbol_store(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for path, content in (reference_files() | {"run.etl": shared_data("ipt/optimized.etl")}).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        command = ("ipt", "decode", folder / "run.etl", "--symbol-path", folder)
        search = run(*command, "--through", "newdemo!NewDispatch")
        (row,) = search.stdout.splitlines()[1:]
        self.assertIn("2 of 9 events", search.stderr)
        command += ("--event", row.split()[0], "--view", "calls", "--depth", "1")
        tree = run(*command)
        self.assertIn("newdemo!NewDispatch", tree.stdout)
        self.assertEqual(tree.stderr, "")
        self.assertIn("Gap after", run(*command, "--import-optimization", "off").stderr)
