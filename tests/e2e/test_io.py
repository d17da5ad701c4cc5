"""The network, disks, files, hard faults and the registry on the demo, as a user of curl meets them."""

from harness import ServiceTest

DEMO = "/traces/demo"
SUBJECTS = ("disk", "files", "hard-faults", "registry")


class IoTest(ServiceTest):
    options = ("--demo",)

    def test_every_view_has_data_and_knows_every_layout(self) -> None:
        for route in ("network/connections", *SUBJECTS, *(f"{subject}/slowest" for subject in SUBJECTS)):
            with self.subTest(route):
                reply = self.service.get(f"{DEMO}/{route}")
                self.assertTrue(reply["items"])
                self.assertEqual((reply["not_recorded"], reply["unknown_layouts"]), (None, []))

    def test_timelines_and_groups_add_up_to_the_totals(self) -> None:
        views = [("network/connections", "network", "sent_bytes"), *((name, name, "count") for name in SUBJECTS)]
        for route, subject, field in views:
            with self.subTest(route):
                totals = self.service.get(f"{DEMO}/{route}", group="process", to="200s")
                series = self.service.get(f"{DEMO}/{subject}/timeline", buckets=7, to="200s")["series"]
                self.assertEqual(sum(next(one for one in series if one["name"] == field)["values"]), totals[field])
                self.assertEqual(sum(item[field] for item in totals["items"]), totals[field])

    def test_the_overview_leads_to_the_burst_and_the_slow_file(self) -> None:
        findings = {finding["kind"]: finding for finding in self.service.get(f"{DEMO}/overview")["findings"]}
        flow = self.service.get(findings["retransmit_burst"]["route"].removeprefix("/api/v1"))["items"][0]
        self.assertEqual((flow["process"], flow["remote"]), ("orders.exe", "198.51.100.22:50113"))
        for kind in ("slow_file", "slow_disk"):
            slowest = self.service.get(findings[kind]["route"].removeprefix("/api/v1"))["items"][0]
            self.assertEqual((slowest["process"], slowest["file"]), ("report.exe", r"C:\MadeUp\data\archive.db"))

    def test_what_is_missing_can_be_listed(self) -> None:
        keys = self.service.get(f"{DEMO}/registry", failed="true")["items"]
        self.assertEqual([key["key"] for key in keys], [r"HKLM\SOFTWARE\MadeUp\Discounts"])
        files = self.service.get(f"{DEMO}/files/slowest", failed="true", file="MADEUP")["items"]
        self.assertEqual([file["status_name"] for file in files], ["STATUS_OBJECT_NAME_NOT_FOUND"])
