"""Rules, on replays of the demo."""

import http.server
import json
import threading
import unittest
from typing import Any

from harness import Service, ServiceTest, eventually

SECOND = 10**9
RULE = {"name": "dpc", "trace": "night", "when": "long_dpc", "with": {"duration": "10ms"}, "every": "100ms"}


class Receiver(http.server.HTTPServer):
    """A webhook's server, which refuses its first call."""

    def __init__(self) -> None:
        calls: list[Any] = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                calls.append((self.path, self.headers["X-Key"], body))
                self.send_response(503 if len(calls) == 1 else 200)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_: object) -> None:
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.calls = calls
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


def replay_the_night(service: Service) -> str:
    return service.ok("POST", "/sessions", {"replay": {"trace": "demo", "speed": 0}, "name": "night"})["trace"]


def settled_firings(service: Service) -> list[Any]:
    firings = list(service.items("/firings"))
    return [] if any(action["state"] == "pending" for one in firings for action in one["actions"]) else firings


def rows(service: Service, trace: str, sql: str) -> list[Any]:
    return service.ok("POST", f"/traces/{trace}/query", {"sql": sql})["rows"]


class FiringTest(unittest.TestCase):
    def test_a_rule_on_a_replayed_trace_keeps_the_right_window(self) -> None:
        with Service("--demo") as service:
            service.ok("POST", "/rules", RULE | {"actions": {"keep": {"before": "20s", "after": "5s"}}})
            self.assertIn("waiting", eventually(lambda: service.get("/rules/dpc")["last_check"])["reason"])
            night = replay_the_night(service)
            [firing] = eventually(lambda: settled_firings(service))
            [[ts]] = rows(service, "demo", "SELECT ts FROM interrupts WHERE duration_ns > 1e7")
            self.assertEqual((firing["ts"], firing["details"]["module"]), (ts, "nightcopy.sys"))

            eventually(lambda: service.get(f"/traces/{night}")["state"] == "complete")
            service.ok("DELETE", f"/traces/{night}")
            service.restart()
            kept = service.get(f"/traces/{firing['kept_as']}")
            self.assertEqual((kept["first_ts"], kept["last_ts"]), (ts - 20 * SECOND, ts + 5 * SECOND))
            story = f"""SELECT ts, name, process_id, process, tid, fields,
                          (SELECT group_concat(ifnull(symbol, address)) FROM stack_frames(e.id))
                        FROM events e WHERE ts > {kept["first_ts"]} AND ts < {kept["last_ts"]}
                          AND name NOT LIKE 'StackWalk/%' ORDER BY 1, 2, 5, 6"""
            expected = rows(service, "demo", story)
            self.assertTrue(any(row[3] and row[6] and "!" in row[6] for row in expected))
            self.assertEqual(rows(service, kept["id"], story), expected)
            self.assertEqual(service.get("/rules/dpc")["bytes"], kept["bytes"])
            self.assertEqual(list(service.items("/firings")), [firing])

    def test_a_configured_webhook_is_tried_again_and_its_address_stays_secret(self) -> None:
        with Receiver() as receiver, Service("--demo") as service:
            url = f"http://127.0.0.1:{receiver.server_port}/made-up-secret"
            config = {
                "webhooks": {"ops": {"url": url, "headers": {"X-Key": "made-up-secret"}}},
                "rules": [RULE | {"actions": {"webhook": "ops", "dump": True}}],
            }
            (service.data_dir / "config.json").write_text(json.dumps(config))
            service.restart()
            replay_the_night(service)
            [firing] = eventually(lambda: settled_firings(service))
            self.assertEqual([action["state"] for action in firing["actions"]], ["failed", "done"])
            self.assertEqual(receiver.calls[0], receiver.calls[1])
            path, key, body = receiver.calls[1]
            self.assertEqual((path, key, body["id"], body["value"]), ("/made-up-secret", "made-up-secret", 1, 48e6))

            own = service.problem("POST", "/rules", RULE | {"name": "own", "actions": {"webhook": url}})
            self.assertIn("cannot give an address", own["remedy"])
            shown = [service.get("/rules"), service.get("/rule-choices"), firing, service.cli("config").stdout]
            self.assertNotIn("made-up-secret", json.dumps(shown) + service.output())


class RoutesTest(ServiceTest):
    options = ("--demo",)

    def dry_run(self, body: Any) -> Any:
        return self.service.ok("POST", "/traces/demo/rules/dry-run", body)

    def test_a_dry_run_lists_each_row_of_sql_and_does_nothing(self) -> None:
        sql = "SELECT ts, process FROM network WHERE operation = 'retransmit'"
        expected = rows(self.service, "demo", sql + " ORDER BY ts")
        found = self.dry_run({"when": sql})
        self.assertEqual([[one["ts"], one["details"]["process"]] for one in found["items"]], expected)
        cooled = self.dry_run({"when": sql, "cooldown": "1h"})
        self.assertEqual((cooled["firings"], cooled["held_back"]), (1, len(expected) - 1))
        self.assertEqual(self.service.get("/firings")["items"], [])

    def test_the_ready_made_conditions_find_the_demos_faults_once(self) -> None:
        for when, settings in [
            ("long_dpc", {"module": "nightcopy"}),
            ("retransmit_burst", {}),
            ("heap_growth", {"bytes": "1KB", "process": "orders"}),
            ("event", {"name": "Process/Stop", "process": "report.exe"}),
        ]:
            self.assertEqual(self.dry_run({"when": when, "with": settings})["firings"], 1, when)
        misspelt = self.dry_run({"when": "event", "with": {"name": "Process/End"}})
        self.assertIn("No such event", misspelt["warnings"][0])

    def test_any_column_can_be_a_detail(self) -> None:
        [found] = self.dry_run(b"""SELECT 1.0 AS TS, x'00ff' AS "it's", 9e999 AS big, '{"a"' AS text;""")["items"]
        self.assertEqual((found["ts"], found["details"]), (1, {"it's": "00FF", "big": None, "text": '{"a"'}))

    def test_a_rule_is_replaced_by_its_own_definition_and_deleted(self) -> None:
        rule = self.service.ok("POST", "/rules", name="mine", when="high_cpu", **{"with.percent": 50})
        self.assertEqual(self.service.problem("POST", "/rules", rule["definition"])["status"], 409)
        changed = self.service.ok("PUT", "/rules/mine", rule["definition"] | {"cooldown": "5m"})
        self.assertEqual((changed["sql"], changed["definition"]["cooldown"]), (rule["sql"], "5m"))
        self.assertFalse(self.service.ok("POST", "/rules/mine/disable")["enabled"])
        self.service.ok("DELETE", "/rules/mine")
        self.assertEqual(self.service.problem("GET", "/rules/mine")["status"], 404)

    def test_mistakes_are_refused_with_their_cause(self) -> None:
        for change, words in [
            ({"when": "long_dcp"}, "long_dpc"),
            ({"with": {"duraton": "1ms"}}, "with.duration"),
            ({"when": "SELECT ts FROM evnts", "with": None}, "no such table"),
            ({"name": "../x"}, "letters"),
            ({"actions": {"run": "calc.exe"}}, "actions.run"),
            ({"actions": {"record": {"sources": ["netwrok"]}}}, "network"),
        ]:
            self.assertIn(words, json.dumps(self.service.problem("POST", "/rules", RULE | change)))
