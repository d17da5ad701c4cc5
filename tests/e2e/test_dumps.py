"""Dumps as traces, through the API."""

import gzip

from harness import ServiceTest, shared_data


class DumpTest(ServiceTest):
    options = ("--demo",)

    def test_the_demos_crash_is_explained(self) -> None:
        dump = self.service.get("/traces/demo-crash/dump")
        self.assertEqual(dump["bugcheck"]["name"], "DPC_WATCHDOG_VIOLATION")
        self.assertIn("All processors but one went idle at about the same time", dump["findings"][1]["text"])
        self.assertEqual([cpu["cpu"] for cpu in dump["processors"] if not cpu["never_woke"]], [2])
        self.assertEqual((dump["virtual_machine"], dump["warnings"]), (False, []))
        (crashed,) = (thread for thread in self.service.items("/traces/demo-crash/threads") if thread["faulted"])
        self.assertEqual((crashed["name"], crashed["process"], crashed["cpu"]), ("worker", "orders.exe", 2))

    def test_the_demos_stacks_are_unwound_and_its_fault_is_listed(self) -> None:
        dump = self.service.get("/traces/demo-crash/dump")
        self.assertEqual([frame["function"] for frame in dump["stack"][:2]], ["KeBugCheckEx", "KeAccumulateTicks"])
        self.assertEqual((dump["stack"][1]["found_by"], dump["stack_end"]["reason"]), ("unwind_data", "thread_start"))
        threads = list(self.service.items("/traces/demo-crash/threads"))
        self.assertEqual([(len(thread["stack"]), thread["stack_complete"]) for thread in threads], [(5, True)] * 3)
        (fault,) = self.service.items("/faults", signature=dump["signature"]["id"])
        self.assertEqual([one["name"] for one in fault["dumps"]], ["demo-crash"])

    def test_memory_is_kept_from_the_read_only_token(self) -> None:
        reader = {"Authorization": "Bearer " + self.service.cli("token", "--read-only").stdout.strip()}
        route = "/api/v1/traces/demo-crash/dump"
        self.assertEqual(self.service.send("GET", route, headers=reader).status, 200)
        self.assertEqual(self.service.send("GET", f"{route}/memory?address=0x1000", headers=reader).status, 403)

    def test_memory_is_bytes_or_absent(self) -> None:
        kernel = next(self.service.items("/traces/demo-crash/modules"))
        reply = self.service.get("/traces/demo-crash/dump/memory", address=hex(int(kernel["base"], 16) - 2), size=4)
        self.assertFalse(reply["complete"])
        self.assertEqual(
            [(one["hex"], one["absent"]) for one in reply["pieces"]], [(None, "not_mapped"), ("4d5a", None)]
        )

    def test_a_trace_that_is_no_dump_says_so(self) -> None:
        self.assertEqual(self.service.problem("GET", "/traces/demo/dump")["status"], 409)
        self.assertIsNone(next(self.service.items("/traces/demo/threads"))["stack"])

    def test_a_real_minidump_in_gzip_gives_its_fault(self) -> None:
        route = self.service.add(gzip.compress(shared_data("dumps/sigsegv.dmp")), "sigsegv")
        exception = self.service.get(f"{route}/dump")["exception"]
        self.assertEqual((exception["code"], exception["address"]), ("0xc0000005", "0x7ff7a13110d9"))
        self.assertEqual(exception["parameters"][0]["reading"], "write")
        code = self.service.get(f"{route}/dump/memory", address=exception["address"], size=3)
        self.assertEqual(code["pieces"][0]["hex"], "c70425")
        (thread,) = self.service.items(f"{route}/threads")
        self.assertEqual([frame["found_by"] for frame in thread["stack"][:2]], ["context", "scan"])
        self.assertEqual((thread["stack_complete"], thread["stack_end"]["needs"][0]["name"]), (False, "sigsegv.exe"))
