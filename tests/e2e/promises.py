"""What a service has acknowledged, and whether it still holds."""

import threading
import unittest
from typing import Any

from etl import PROVIDER
from harness import Service, eventually
from made_up_shard import MadeUpShard

DIGEST = "SELECT count(*), total(ts % 1000003), total(length(fields)) FROM events WHERE id <= {}"
FORWARDED = f"SELECT id FROM events WHERE provider = '{PROVIDER}'"


def lasting_part(event: Any) -> Any:
    """Its process and its stack may yet be told by later records."""
    return {name: event[name] for name in ("id", "ts", "cpu", "tid", "provider", "fields")}


class Promises:
    """Makes calls, and notes what their replies promise. A call that gets no reply may have worked or not."""

    def __init__(self, test: unittest.TestCase, service: Service, shard: MadeUpShard) -> None:
        self.test, self.service, self.shard = test, service, shard
        self._lock = threading.Lock()
        self._present: dict[str, Any] = {}  # by route: fields that it must show
        self._gone: set[str] = set()
        self._events: dict[str, list[Any]] = {}  # by trace: some that were shown
        self._expiring: set[str] = set()  # traces that go by themselves once their last event has expired
        self._digests: dict[str, tuple[int, Any]] = {}  # by trace: of all its events up to an id
        self._firings: dict[int, Any] = {}

    def create(self, collection: str, body: Any, *fields: str, **query: Any) -> str:
        made = self.service.ok("POST", collection, body, **query)
        route = f"{collection}/{made['name' if collection == '/rules' else 'id']}"
        with self._lock:
            self._gone.discard(route)
            self._present[route] = {field: made[field] for field in fields}
        return route

    def delete(self, route: str) -> None:
        with self._lock:
            for promises in (self._present, self._events, self._digests):
                promises.pop(route, None)
        self.service.ok("DELETE", route)
        with self._lock:
            self._gone.add(route)

    def saw_event(self, trace: str, event: Any, may_expire: bool = False) -> None:
        with self._lock:
            if may_expire:
                self._expiring.add(trace)
            self._events[trace] = [*self._events.get(trace, [])[-4:], lasting_part(event)]

    def read_events(self, trace: str) -> None:
        """Of a trace from which nothing expires."""
        [[newest]] = self.service.rows(trace, "SELECT ifnull(max(id), 0) FROM events")
        digest = self.service.rows(trace, DIGEST.format(newest))
        with self._lock:
            self._digests[trace] = newest, digest

    def read_firings(self) -> None:
        for firing in self.service.get("/firings", limit=5)["items"]:
            self._firings[firing["id"]] = firing["trace"], firing["ts"]

    def verify(self) -> None:
        """While nothing records."""
        traces = {f"/traces/{trace['id']}": trace for trace in self.service.items("/traces")}
        self.test.assertEqual([trace for trace in traces.values() if trace["state"] != "complete"], [])
        for route, fields in self._present.items():
            shown = self.service.get(route)
            self.test.assertEqual({field: shown[field] for field in fields}, fields, route)
        while self._gone:
            self.test.assertEqual(self.service.call("GET", route := self._gone.pop()).status, 404, route)
        for trace, (newest, digest) in self._digests.items():
            self.test.assertEqual(self.service.rows(trace, DIGEST.format(newest)), digest, trace)
        self._verify_events(traces)
        self._verify_firings()
        self._verify_forwarding(traces)
        self._verify_nothing_is_left_over(traces)

    def _verify_events(self, traces: dict[str, Any]) -> None:
        for trace, events in self._events.items():
            if trace in self._expiring and trace not in traces:
                continue
            whole_from = traces[trace]["whole_from_ts"]
            for event in events:
                if whole_from is None or event["ts"] >= whole_from:
                    self.test.assertEqual(lasting_part(self.service.get(f"{trace}/events/{event['id']}")), event)

    def _verify_firings(self) -> None:
        logged = {one["id"]: (one["trace"], one["ts"]) for one in self.service.items("/firings", limit=1000)}
        self.test.assertEqual(logged | self._firings, logged)
        self.test.assertEqual(len(set(logged.values())), len(logged), "a rule fired twice for one row")

    def _verify_forwarding(self, traces: dict[str, Any]) -> None:
        for route, trace in traces.items():
            if trace["session"]:
                held = {number for [number] in self.service.rows(route, FORWARDED)}
                eventually(lambda: self.shard.ids(route) >= held)
                self.test.assertEqual(self.shard.ids(route), held, "an event that was forwarded is no longer held")

    def _verify_nothing_is_left_over(self, traces: dict[str, Any]) -> None:
        def owners(folder: str) -> set[str]:
            return {f"/{folder}/{file.name.partition('.')[0]}" for file in (self.service.data_dir / folder).iterdir()}

        self.test.assertEqual(owners("traces"), set(traces))
        self.test.assertEqual(owners("artifacts"), {f"/artifacts/{a['id']}" for a in self.service.items("/artifacts")})
        self.test.assertEqual(owners("etwlens-scratch"), set())
        self.test.assertEqual(list(self.service.data_dir.rglob("*.tmp")), [])
