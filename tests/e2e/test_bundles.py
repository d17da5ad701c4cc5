"""Bundles: from one service to another that has nothing, and what redaction leaves in the bytes."""

import gzip
import ipaddress
import json
import re
import struct
from collections.abc import Iterator
from typing import Any

from etl import PROVIDER, made_up_file
from harness import Service, ServiceTest, eventually, shared_data
from test_rules import replay_the_night, settled_firings

IMAGE_RECORD = 11
MANIFEST = f"""<instrumentationManifest xmlns="http://schemas.microsoft.com/win/2004/08/events">
<instrumentation><events>
<provider name="Vendor" guid="{{{PROVIDER}}}" resourceFileName="C:\\Users\\margaret\\vendor.dll">
<events><event value="1" symbol="Ping" template="T"/></events>
<templates><template tid="T"><data name="Count" inType="win:UInt64"/>
<data name="Secret" inType="win:Binary" length="40"/></template></templates>
</provider></events></instrumentation></instrumentationManifest>""".encode()


def records(plain: bytes) -> Iterator[tuple[int, slice]]:
    """The kind and the body of each, as docs/bundles.md describes them."""
    assert plain.startswith(b"etwlens bundle\x01\x00")
    offset = 16
    while offset < len(plain):
        kind, size = struct.unpack_from("<BI", plain, offset)
        yield kind, slice(offset + 5, offset + 5 + size)
        offset += 5 + size


def paths(service: Service, trace: str) -> list[tuple[bytes, list[Any]]]:
    """Each Intel PT event's addresses and gaps."""
    routes = [f"{trace}/ipt/{event['id']}/decode" for event in service.items(f"{trace}/ipt")]
    return [
        (
            service.ok("POST", route, view="addresses"),
            [(gap["reason"], gap["address"]) for gap in service.ok("POST", route)["gaps"]],
        )
        for route in routes
    ]


def rows(service: Service, trace: str, sql: str) -> list[list[Any]]:
    return service.ok("POST", f"{trace}/query", {"sql": sql}, timeout="100s")["rows"]


def private_values(service: Service, trace: str) -> set[bytes]:
    """What the trace's own answers show of users, machines and addresses, as ASCII, UTF-16 and binary."""
    marks = ("Users", "S-1-5-21", "addr", "Addr", "ComputerName")
    sql = "SELECT DISTINCT fields FROM events WHERE name NOT GLOB 'Stack*' AND name NOT GLOB 'Perf*' AND ("
    shown = "\n".join(
        row[0] for row in rows(service, trace, sql + " OR ".join(f"instr(fields, '{m}')" for m in marks) + ")")
    )
    texts = set(re.findall(r"\\\\Users\\\\([\w.~-]{4,})\\\\", shown)) - {"Public", "Default"}
    texts |= set(re.findall(r'"(?:Computer|Domain)Name":"([^"]{4,})"', shown))
    lines = [process["command_line"] or "" for process in service.items(f"{trace}/processes")]
    texts |= {line for line in lines if re.search(r"\.exe\W* +\S", line)}
    binary = set()
    for sid in set(re.findall(r"S-1-5-21-(\d+-\d+-\d+)", shown)):
        texts.add(sid)
        binary.add(struct.pack("<3I", *map(int, sid.split("-"))))
    for listed in set(re.findall(r'"(?:[sd]addr|IpAddresses|DnsServerAddresses)":"([^"]+)"', shown)):
        for text in filter(None, re.split(r"[;, ]", listed)):
            address = ipaddress.ip_address(text.split("%")[0])
            # Four bytes that are mostly 0 or 255 are in any file.
            if not address.is_loopback and len(set(address.packed) - {0, 255}) > 2:
                texts.add(str(address))
                binary.add(address.packed)
    adapters = {int(mac) % 2**48 for mac in re.findall(r'"PhysicalAddr":(\d+)', shown)}
    binary |= {adapter.to_bytes(6, "little") for adapter in adapters if adapter >> 32}
    return {
        value.lower() for value in binary | {text.encode(code) for text in texts for code in ("utf-8", "utf-16-le")}
    }


class Bundles(ServiceTest):
    options = ("--demo",)
    receiver: Service

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.receiver = cls.enterClassContext(Service())

    def carry(self, trace: str, **query: str) -> str:
        return self.receiver.add(self.service.get(f"{trace}/bundle", **query))

    def drivers(self) -> str:
        for module in json.loads(shared_data("ipt/expected.json"))["modules"]:
            if module["in_store"]:
                name = module["name"]
                image = shared_data(f"ipt/symbols/{name}/{module['key']}/{name}")
                self.service.ok("POST", "/artifacts", image, name=name)
        return self.service.add(shared_data("ipt/optimized.etl"))

    def check_redaction(self, trace: str, least: int) -> None:
        values = private_values(self.service, trace)
        whole, redacted = (
            gzip.decompress(self.service.get(f"{trace}/bundle", images="true", redact=redact)).lower()
            for redact in ("false", "true")
        )
        self.assertGreaterEqual(sum(value in whole for value in values), least)
        self.assertEqual([value for value in values if value in redacted], [])

    def test_the_demo_decodes_the_same_path_in_a_service_without_symbols(self) -> None:
        expected = paths(self.service, "/traces/demo")
        self.assertTrue(expected and all(path and not gaps for path, gaps in expected))
        for redact in ("false", "true"):
            self.assertEqual(paths(self.receiver, self.carry("/traces/demo", images="true", redact=redact)), expected)
        self.assertNotEqual(paths(self.receiver, self.carry("/traces/demo")), expected)
        self.assertEqual(list(self.receiver.items("/artifacts")), [])

    def test_a_window_that_a_rule_kept_decodes_the_same_path_in_a_service_without_symbols(self) -> None:
        when = "SELECT ts FROM events WHERE name = 'ProcessorTrace'"
        keep = {"before": "1s", "after": "1s"}
        rule = {"name": "traced", "trace": "night", "when": when, "every": "100ms", "actions": {"keep": keep}}
        self.service.ok("POST", "/rules", rule | {"cooldown": "1h"})
        replay_the_night(self.service)
        [firing] = eventually(lambda: settled_firings(self.service))
        arrived = self.carry(f"/traces/{firing['kept_as']}", images="true", redact="true")
        self.assertEqual(self.receiver.get(arrived)["first_ts"], firing["ts"] - 10**9)
        decoded = paths(self.receiver, arrived)
        self.assertTrue(decoded)
        self.assertEqual(decoded, paths(self.service, "/traces/demo")[: len(decoded)])

    def test_the_targets_of_optimized_imports_travel_too(self) -> None:
        trace = self.drivers()
        expected = paths(self.service, trace)
        self.assertEqual(paths(self.receiver, self.carry(trace, images="true", redact="true")), expected)
        for index, event in enumerate(self.service.items(f"{trace}/ipt")):
            moment = {"from": f"{event['ts']}ns", "to": f"{event['ts'] + 1}ns"}
            self.assertEqual(paths(self.receiver, self.carry(trace, images="true", **moment)), [expected[index]])

    def test_forged_images_change_no_other_trace(self) -> None:
        expected = paths(self.service, "/traces/demo")
        plain = bytearray(gzip.decompress(self.service.get("/traces/demo/bundle", images="true")))
        for kind, body in records(bytes(plain)):
            if kind == IMAGE_RECORD:
                (headers,) = struct.unpack_from("<I", plain, body.start + plain[body].index(b"PE\0\0") + 84)
                plain[body.start + headers : body.start + headers + 256] = b"\x90" * 256
        self.assertNotEqual(paths(self.service, self.service.add(bytes(plain))), expected)
        self.assertEqual(paths(self.service, "/traces/demo"), expected)

    def test_the_contents_are_those_of_the_file(self) -> None:
        query = {"from": "1s", "pid": "4", "redact": "true"}
        contents = self.service.get("/traces/demo/bundle/contents", **query)
        file = self.service.get("/traces/demo/bundle", **query)
        self.assertEqual((contents["bytes"], contents["unpacked_bytes"]), (len(file), len(gzip.decompress(file))))
        trace = self.receiver.add(file)
        counts = dict(rows(self.receiver, trace, "SELECT name, count(*) FROM events GROUP BY 1"))
        self.assertEqual({kind["name"]: kind["events"] for kind in contents["types"]}, counts)
        named = {process["pid"] for process in self.receiver.items(f"{trace}/processes") if process["name"]}
        self.assertEqual(named, {0, 4})
        self.assertEqual(self.service.problem("GET", "/traces/demo/bundle", process="nobody")["status"], 404)

    def test_heap_snapshots_arrive_whole(self) -> None:
        def sizes(service: Service, trace: str) -> list[Any]:
            return [(each["ts"], each["bytes"], each["blocks"]) for each in service.items(f"{trace}/heap/snapshots")]

        expected = sizes(self.service, "/traces/demo")
        trace = self.carry("/traces/demo", redact="true", to=f"{expected[1][0] + 1}ns")
        self.assertEqual(sizes(self.receiver, trace), expected[:2])

    def test_an_uploaded_manifest_travels_and_names_only_that_trace(self) -> None:
        self.service.ok("POST", "/artifacts", MANIFEST, name="vendor.man")
        source = self.service.add(made_up_file(6, events_lost=3))
        file = self.service.get(f"{source}/bundle", redact="true")
        self.assertNotIn(b"margaret", gzip.decompress(file))
        trace = self.receiver.add(file)
        sql = "SELECT fields ->> 'Count' != 0, fields ->> 'Secret' FROM events WHERE name = 'Ping'"
        self.assertEqual(rows(self.receiver, trace, sql), [[1, "00" * 40]] * 2)
        self.assertEqual(self.receiver.get(trace)["lost"]["events"], 3)
        self.assertEqual(rows(self.receiver, self.receiver.add(made_up_file(6)), sql), [])
        self.assertEqual(len(self.receiver.get(f"{trace}/bundle/contents")["manifests"]), 1)

    def test_redaction_leaves_nothing_private_in_the_demo(self) -> None:
        self.check_redaction("/traces/demo", 2)

    def test_redaction_leaves_nothing_private_in_real_traces(self) -> None:
        for name in ("perfview-diaghub-diaghub.kernel.1.etl", "tx-KernelNetwork.etl"):
            with self.subTest(name):
                self.check_redaction(self.service.add(shared_data(f"etl/{name}")), 2)

    def test_the_command_shows_the_contents_and_then_saves(self) -> None:
        shown = self.service.cli("bundle", "demo", "--from", "-60s", "--redact", "--images")
        self.assertIn("CommandLine", shown.stdout)
        self.assertIn("No file was made", shown.stderr)
        file = self.service.scratch / "für Bob.etwb"
        self.assertIn("not redacted", self.service.cli("bundle", "demo", "--pid", "4", "--output", file).stdout)
        self.assertIn("Imported", self.receiver.cli("import", file).stdout)
