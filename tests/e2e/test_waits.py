"""Wait chains, through the API."""

from harness import ServiceTest, posix_only


class WaitsTest(ServiceTest):
    options = ("--demo",)

    def test_the_demos_deadlock_is_found_once_it_has_closed(self) -> None:
        self.assertEqual(self.service.get("/traces/demo/waits")["deadlocks"], [[3508, 4340]])
        self.assertEqual(self.service.get("/traces/demo/waits", at="279s")["items"], [])
        self.assertIn("deadlock", [one["kind"] for one in self.service.get("/traces/demo/overview")["findings"]])

    def test_the_overview_offers_the_waits_of_a_kernel_dump(self) -> None:
        questions = self.service.get("/traces/demo-hang/overview", findings="false")["questions"]
        self.assertIn("wait_chains", [one["name"] for one in questions if one["answerable"]])

    @posix_only
    def test_a_running_machine_can_be_asked_only_on_windows(self) -> None:
        self.assertEqual(self.service.problem("POST", "/waits")["status"], 501)
        self.assertEqual(self.service.problem("POST", "/dumps/process", pid=1234)["status"], 501)

    def test_the_demos_hang_ends_under_a_debugger_and_is_no_deadlock(self) -> None:
        reply = self.service.get("/traces/demo-hang/waits")
        self.assertEqual((reply["source"], reply["deadlocks"], reply["not_recorded"]), ("dump", [], None))
        self.assertEqual([reply["ends"][0][field] for field in ("cause", "tid", "blocked")], ["debugger", 3496, 2])
        self.assertEqual([cycle["pids"] for cycle in reply["process_cycles"]], [[460, 3400, 3480]])
        self.assertIn(reply["findings"][0], self.service.get("/traces/demo-hang/dump")["findings"])
