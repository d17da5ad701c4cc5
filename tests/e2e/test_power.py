"""Power and interrupts on the demo, as a user of curl meets them."""

from etl import made_up_file
from harness import ServiceTest

DEMO = "/traces/demo"


class PowerTest(ServiceTest):
    options = ("--demo",)

    def test_every_view_has_data_and_knows_every_layout(self) -> None:
        views = {"power": "cpus", "power/idle": "states", "power/concurrency": "parking_nodes"}
        views |= {f"power/{name}": "items" for name in ("selections", "exit-latency", "wakes", "c-states", "qos")}
        views |= {"interrupts": "items", "interrupts/longest": "items", "interrupts/timeline": "series"}
        for route, field in views.items():
            with self.subTest(route):
                reply = self.service.get(f"{DEMO}/{route}")
                self.assertTrue(reply[field])
                self.assertEqual((reply["not_recorded"], reply["unknown_layouts"]), (None, []))

    def test_processors_without_idle_events_are_named(self) -> None:
        self.assertEqual(self.service.get(f"{DEMO}/power")["unseen_cpus"], [])
        silent = self.service.get(f"{self.service.add(made_up_file(3))}/power")
        self.assertEqual(silent["unseen_cpus"], [processor["cpu"] for processor in silent["cpus"]])
        self.assertTrue(silent["unseen_cpus"])

    def test_every_graph_has_the_buckets_asked_for(self) -> None:
        metrics = "idle_state target_state deep_idle frequency performance utilization tuning hwp concurrency parked"
        for metric in metrics.split():
            with self.subTest(metric):
                reply = self.service.get(f"{DEMO}/power/timeline", metric=metric, buckets=30, **{"from": "60s"})
                self.assertEqual({len(series["values"]) for series in reply["series"]}, {30})

    def test_the_long_dpc_and_the_waking_driver_come_first(self) -> None:
        longest = self.service.get(f"{DEMO}/interrupts/longest", limit=1)["items"][0]
        self.assertEqual((longest["routine"]["module"], longest["duration_ns"]), ("nightcopy.sys", 48_000_000))
        waker = self.service.get(f"{DEMO}/power/wakes", cpu=0)["items"][0]
        self.assertEqual((waker["cause"], waker["routine"]["module"]), ("isr", "shopnic.sys"))

    def test_processor_power_events_show_their_fields(self) -> None:
        event = self.service.get(f"{DEMO}/events", name="RecordedUtility", limit=1)["items"][0]
        self.assertEqual(event["provider_name"], "Microsoft-Windows-Kernel-Processor-Power")
        self.assertEqual(event["fields"]["BusyTime"] + event["fields"]["IdleTime"], 100_000_000)

    def test_a_processor_that_the_machine_lacks_is_refused(self) -> None:
        self.assertIn("0 to 3", self.service.problem("GET", f"{DEMO}/power/idle", cpu=4)["remedy"])
