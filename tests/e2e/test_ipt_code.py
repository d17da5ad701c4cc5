"""The code behind an Intel PT decode: import optimization, the first pass, and dumps in both directions."""

import json
import re
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

from harness import Service, ServiceTest, shared_data

# Made up: nop; jnz to the start; syscall. The trace takes the jump twice.
LOOP = bytes.fromhex("90 75 fd 0f 05")
LOOP_TRACE = bytes.fromhex("0282" * 8 + "9901 0223 5100104000 1c 01")


def event_routes(service: Service, content: bytes) -> list[str]:
    trace = service.add(content)
    return [f"{trace}/ipt/{event['id']}" for event in service.items(f"{trace}/ipt")]


def add_dump(service: Service, event: str, **query: str) -> str:
    return service.get(service.add(service.get(f"{event}/dump", **query), "code.dmp"))["id"]


def path_of(service: Service, event: str, **query: str) -> list[int]:
    return [int(line, 16) for line in service.ok("POST", f"{event}/decode", view="addresses", **query).split()]


class FlatCode(ServiceTest):
    def test_a_dump_of_it_decodes_the_same_path(self) -> None:
        self.service.ok("POST", "/artifacts", LOOP, name="loop.bin", kind="code")
        (event,) = event_routes(self.service, LOOP_TRACE)
        self.assertEqual(self.service.get(f"{event}/modules")["stray_pages"][0]["address"], "0x401000")
        self.assertIn("nothing to dump", self.service.problem("GET", f"{event}/dump")["detail"])
        dump = add_dump(self.service, event, image="loop.bin@0x401000")
        self.assertEqual(path_of(self.service, event, dump=dump), [0x401000, 0x401001] * 3 + [0x401003])

    def test_a_trace_that_is_no_dump_is_refused_as_one(self) -> None:
        (event,) = event_routes(self.service, LOOP_TRACE)
        self.assertEqual(self.service.problem("POST", f"{event}/decode", dump="latest")["status"], 409)


class Drivers(ServiceTest):
    """Two made-up recordings of the same drivers, with import optimization and without."""

    def setUp(self) -> None:
        expected = json.loads(shared_data("ipt/expected.json"))
        self.modules = {module["name"]: module for module in expected["modules"]}
        for name, module in self.modules.items():
            if module["in_store"]:
                self.service.ok("POST", "/artifacts", self.image(name), name=name)
        self.names = [event["name"] for event in expected["files"]["optimized.etl"]["events"]]
        self.pasted = expected["extracts"]["event.hex"]["event"]
        self.events = self.events_of("optimized.etl")

    def events_of(self, file: str) -> dict[str, str]:
        return dict(zip(self.names, event_routes(self.service, shared_data(f"ipt/{file}")), strict=True))

    def image(self, name: str) -> bytes:
        return shared_data(f"ipt/symbols/{name}/{self.modules[name]['key']}/{name}")

    def true_path(self, name: str, file: str = "optimized") -> list[int]:
        return [value for (value,) in struct.iter_unpack("<Q", shared_data(f"ipt/paths/{file}-{name}.addr.u64"))]

    def test_auto_tells_which_way_fits(self) -> None:
        for events, fits, other in ((self.events, "on", "off"), (self.events_of("plain.etl"), "off", "on")):
            for name, event in events.items():
                summary = self.service.ok("POST", f"{event}/decode")
                self.assertEqual(summary["import_optimization"], "either" if name == "short" else fits, name)
                self.assertEqual((summary["returns"]["failed"], summary["needs_dump"]), (0, False), name)
            forced = self.service.ok("POST", f"{events['unwrapped']}/decode", import_optimization=other)
            self.assertIn("import_optimization at auto", forced["gaps"][0]["remedy"])
        self.assertEqual(path_of(self.service, self.events["unwrapped"]), self.true_path("unwrapped"))

    def test_without_the_kernel_auto_is_never_wrong_and_invents_nothing(self) -> None:
        with Service() as other:
            for name in ("netdemo.sys", "fwdemo.sys"):
                other.ok("POST", "/artifacts", self.image(name), name=name)
            for file, fits in (("optimized", "on"), ("plain", "off")):
                events = dict(zip(self.names, event_routes(other, shared_data(f"ipt/{file}.etl"))))
                for name in ("unwrapped", "wrapped-4k", "wrapped-seam"):
                    self.assertIn(other.ok("POST", f"{events[name]}/decode")["import_optimization"], (fits, "either"))
                    ran = iter(self.true_path(name, file))
                    self.assertTrue(all(address in ran for address in path_of(other, events[name])), (file, name))

    def test_the_first_pass_names_the_missing_module(self) -> None:
        reply = self.service.get(f"{self.events['missing-module']}/modules")
        (missing,) = [module for module in reply["items"] if module["code"] == "missing"]
        self.assertEqual((missing["name"], missing["key"]), ("vendor.sys", self.modules["vendor.sys"]["key"]))
        self.assertEqual((reply["missing"], reply["stray_addresses"]), (1, 0))
        self.assertIn(missing["key"], missing["remedy"])

    def test_a_made_dump_is_all_the_code_that_a_decode_needs(self) -> None:
        dump = self.service.get(f"{self.events[self.pasted]}/dump")
        with Service() as other:
            source = other.get(other.add(dump, "code.dmp"))["id"]
            (event,) = event_routes(other, shared_data("ipt/event.hex"))
            self.assertEqual(path_of(other, event, dump=source), self.true_path(self.pasted))
            self.assertEqual(
                {module["code"] for module in other.get(f"{event}/modules", dump=source)["items"]}, {"dump"}
            )

    def test_pages_that_a_dump_lacks_come_from_images(self) -> None:
        kernel_only = add_dump(self.service, self.events["short"])
        summary = self.service.ok("POST", f"{self.events['unwrapped']}/decode", dump=kernel_only)
        kernel = int(self.modules["ntoskrnl.exe"]["base"], 16)
        pages = {address & ~0xFFF for address in self.true_path("unwrapped") if not 0 <= address - kernel < 0x10000}
        self.assertEqual((summary["gaps"], summary["pages_from_images"]), ([], [hex(page) for page in sorted(pages)]))

    def test_a_dump_from_after_a_reload_is_refused(self) -> None:
        later = add_dump(self.service, self.events["after-reload"])
        problem = self.service.problem("POST", f"{self.events['before-unload']}/decode", dump=later)
        self.assertEqual(problem["status"], 409)
        self.assertRegex(problem["detail"], "dump has newdemo.sys .* trace has olddemo.sys")

    def test_lldb_opens_the_dump_and_disassembles_a_patched_call(self) -> None:
        lldb = shutil.which("lldb-14") or shutil.which("lldb") or self.skipTest("lldb is not installed")
        event = self.events["unwrapped"]
        listed = self.service.ok("POST", f"{event}/decode", view="instructions", limit=2000)["items"]
        index = next(index for index, item in enumerate(listed) if re.match(r"mov r10, .*\[0x", item["text"]))
        site, target = listed[index]["frame"], listed[index + 2]["frame"]
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "code.dmp")
            file.write_bytes(self.service.get(f"{event}/dump"))
            commands = ("-o", "image list", "-o", f"disassemble -s {site['address']} -c 2")
            done = subprocess.run(
                [lldb, "-b", "-x", "-c", file, *commands], capture_output=True, text=True, timeout=120
            )
        self.assertRegex(done.stdout, f"{self.modules[site['module']]['base']} .*{site['module']}", done.stderr)
        self.assertRegex(
            done.stdout,
            rf"movq .*%r10.*\n.*(callq|jmp) +({target['address']}|-{(1 << 64) - int(target['address'], 16):#x})",
        )
