"""Forwarding to real ClickHouse shards, and /metrics against promtool. `scripts/setup fleet` provides both."""

import json
import subprocess
import tempfile
import unittest
import zlib
from pathlib import Path
from typing import Any

import clickhouse
from etl import PROVIDER, made_up_file
from harness import ROOT, Service, eventually, posix_only

# The first and the last share a shard.
HOSTS = ("web-1", "web-4", "bob's ü")
EVENTS = 12_000


def forwarding(service: Service) -> Any:
    return service.get("/status")["forwarding"]


def table(service: Service, name: str) -> Any:
    return next(one for one in forwarding(service)["tables"] if one["name"] == name)


def metrics(service: Service) -> str:
    return service.send("GET", "/metrics", None, {"Authorization": f"Bearer {service.token}"}).body.decode()


def replay(service: Service, trace: str, speed: float = 0, loop: bool = False) -> Any:
    return service.ok("POST", "/sessions", {"replay": {"trace": trace, "speed": speed, "loop": loop}})


def await_end(service: Service, session: Any) -> None:
    eventually(lambda: service.get(f"/sessions/{session['id']}")["state"] == "stopped")


@posix_only
@unittest.skipUnless(clickhouse.SERVER.exists() and clickhouse.PROMTOOL.exists(), "run scripts/setup fleet first")
class FleetTest(unittest.TestCase):
    shards: list[clickhouse.Shard]

    @classmethod
    def setUpClass(cls) -> None:
        cls.shards = cls.enterClassContext(clickhouse.cluster())

    def serve(self, host: str, *options: str, **settings: Any) -> Service:
        forward = clickhouse.forwarding_to(self.shards) | {"host": host, "interval": "200ms"} | settings
        file = Path(self.enterContext(tempfile.TemporaryDirectory()), "config.json")
        file.write_text(json.dumps({"always_on": False, "min_free_bytes": "1MB", "forward": forward}))
        return self.enterContext(Service("--config", str(file), *options))

    def shard_of(self, host: str) -> clickhouse.Shard:
        return self.shards[zlib.crc32(host.encode()) % len(self.shards)]

    def example(self, name: str) -> list[dict[str, Any]]:
        return self.shards[0].rows((ROOT / "fleet" / "queries" / f"{name}.sql").read_text())

    def test_counts_match_after_an_outage_and_a_kill(self) -> None:
        services = [self.serve(host, events=[PROVIDER]) for host in HOSTS]
        stopped, spared = self.shards
        self.assertEqual([self.shard_of(host) for host in HOSTS], [stopped, spared, stopped])
        for service in services:
            service.add(made_up_file(EVENTS), "file")
        victim = services[0]
        sessions = [replay(service, "file", speed=2, loop=service is victim) for service in services]
        eventually(lambda: all(table(service, "events")["sent"] for service in services))

        stopped.kill()
        eventually(lambda: forwarding(victim)["state"] == "failing")
        self.assertIn(stopped.url.removeprefix("http://"), forwarding(victim)["last_error"]["detail"])
        behind = table(victim, "events")
        self.assertTrue(behind["backlog"] > 0 and behind["lag_ns"] > 0, behind)
        victim.restart()
        self.assertEqual(table(victim, "events")["sent"], behind["sent"])
        for service, session in zip(services[1:], sessions[1:]):
            await_end(service, session)
        eventually(lambda: table(services[1], "events")["sent"] == EVENTS)
        stopped.start()

        expected = []
        for host, service, session in zip(HOSTS, services, sessions):
            held = service.ok(
                "POST",
                f"/traces/{session['trace']}/query",
                {"sql": f"SELECT count(*), sum(id), sum(ts) FROM events WHERE provider = '{PROVIDER}'"},
            )["rows"][0]
            eventually(lambda: table(service, "events")["sent"] == held[0])
            self.assertEqual(table(service, "events")["expired"], 0)
            expected.append({"host": host, "trace": session["trace"], "n": held[0], "ids": held[1], "times": held[2]})
        self.assertGreater(expected[0]["n"], behind["sent"])
        expected.sort(key=lambda row: row["host"])
        totals = f"""SELECT host, trace, count() AS n, sum(id) AS ids, sum(ts) AS times FROM etwlens.events
                     WHERE provider = '{PROVIDER}' GROUP BY host, trace ORDER BY host"""
        self.assertEqual(spared.rows(totals), expected)

        # Without its cursors a host sends everything again.
        spared.execute("SYSTEM STOP MERGES")
        services[1].kill()
        for file in services[1].data_dir.glob("forward.db*"):
            file.unlink()
        services[1].start()
        eventually(lambda: table(services[1], "events")["sent"] == EVENTS)
        stored = f"SELECT count() AS n FROM etwlens.events_local WHERE host = '{HOSTS[1]}'"
        self.assertEqual((spared.rows(stored), stopped.rows(stored)), ([{"n": 2 * EVENTS}], [{"n": 0}]))
        self.assertEqual(stopped.rows(totals), expected)
        spared.execute("SYSTEM START MERGES")

    def test_the_example_queries_find_the_demos_faults(self) -> None:
        host = "demo-1"
        service = self.serve(host, "--demo", events=["process/start"])
        for playing in service.get("/status")["sessions"]:
            service.ok("DELETE", f"/sessions/{playing['id']}")
        session = replay(service, "demo")
        await_end(service, session)

        leak = eventually(lambda: self.example("leaks"))[0]
        self.assertEqual(leak["hosts"], [host])
        findings = json.dumps(service.get("/traces/demo/overview"))
        self.assertRegex(findings, f"{leak['process']} leaked [^\"]* from {leak['place']} ")
        (dpc,) = eventually(lambda: self.example("long_dpcs"))
        self.assertEqual((dpc["runs"], dpc["longest_ns"]), (1, 48_000_000))
        self.assertIn(dpc["driver"], findings)
        (crash,) = eventually(lambda: self.example("crashes"))
        self.assertEqual((crash["reason"], crash["dumps"], crash["hosts"]), ("DPC_WATCHDOG_VIOLATION", 1, [host]))
        self.assertIn(crash["signature"], json.dumps(service.get("/traces/demo-crash/dump")))

        starts = list(service.items(f"/traces/{session['trace']}/events", name="Process/Start"))
        chosen = f"SELECT id, ts, pid, process, name FROM etwlens.events WHERE trace = '{session['trace']}' ORDER BY ts"
        rows = eventually(lambda: found if len(found := self.shards[1].rows(chosen)) >= len(starts) else None)
        self.assertEqual(rows, [{column: event[column] for column in rows[0]} for event in starts])
        self.assertIn(starts[0]["process"], [row["program"] for row in self.example("programs")])

    def test_firings_arrive_with_the_name_of_their_kept_trace(self) -> None:
        service = self.serve("watcher")
        service.add(made_up_file(100), "file")
        rule = {
            "name": "tenth",
            "trace": "file",
            "history": True,
            "when": "SELECT ts, pid, 1.5 AS value FROM events WHERE ts = 10000000",
            "actions": {"keep": {"before": "5ms", "after": "5ms"}},
        }
        service.ok("POST", "/rules", rule)
        (fired,) = eventually(lambda: self.example("firings"))
        self.assertEqual((fired["rule"], fired["host"], fired["times"]), ("tenth", "watcher", 1))
        eventually(lambda: service.call("GET", f"/traces/{fired['latest_trace']}").status == 200)
        self.assertEqual(
            self.shards[1].rows("SELECT ts, pid, value, toString(time) AS second FROM etwlens.firings"),
            [{"ts": 10_000_000, "pid": 12, "value": 1.5, "second": "2026-01-01 00:00:00"}],
        )

    def test_an_older_judgement_that_is_stored_late_replaces_no_newer_one(self) -> None:
        shard = self.shards[0]
        for revision in (2, 1):
            shard.execute(f"INSERT INTO etwlens.leaks_local (host, revision) VALUES ('late', {revision})")
        held = shard.rows("SELECT revision FROM etwlens.leaks_all FINAL WHERE host = 'late'")
        self.assertEqual(held, [{"revision": 2}])

    def test_a_refusal_is_told_without_the_password_and_promtool_accepts_the_metrics(self) -> None:
        password = "not-the-password"
        service = self.serve("locked-out", password=password, events=["*"])
        service.add(made_up_file(EVENTS), "file")
        replay(service, "file", speed=0.1)
        status = eventually(lambda: found if (found := forwarding(service))["state"] == "failing" else None)
        self.assertIn("Wrong password", status["last_error"]["detail"])
        self.assertEqual(table(service, "events")["sent"], 0)

        text = metrics(service)
        check = subprocess.run([clickhouse.PROMTOOL, "check", "metrics"], input=text.encode(), capture_output=True)
        self.assertEqual((check.returncode, check.stdout + check.stderr), (0, b""))
        for sample in (
            r"etwlens_session_events_total\{.+\} [1-9]",
            r'etwlens_lost_events_total\{stage="queue"\} 0',
            r"etwlens_session_queue_bytes\{.+\} \d",
            r"etwlens_data_bytes [1-9]",
            r"etwlens_forward_up 0",
            r'etwlens_forward_lag_seconds\{table="events"\} [0-9.]*[1-9]',
            r'etwlens_call_duration_seconds_bucket\{route="POST /api/v1/sessions",le="30"\} 1\n',
        ):
            self.assertRegex(text, f"\n{sample}")

        logs = "".join(file.read_text() for file in (service.data_dir / "logs").iterdir())
        self.assertIn("Forwarding events has failed", service.output())
        self.assertNotIn(password, logs + service.output() + text + json.dumps(service.get("/status")))
