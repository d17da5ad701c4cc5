"""What lists and streams do while their trace grows or falls silent, or its name passes to another."""

import contextlib
import http.client
from collections.abc import Iterator

from etl import made_up_file
from harness import PATIENCE_SECONDS, ServiceTest, eventually, replay


class MovingTraces(ServiceTest):
    @contextlib.contextmanager
    def opened(self, target: str) -> Iterator[http.client.HTTPResponse]:
        connection = http.client.HTTPConnection("127.0.0.1", self.service.port, timeout=PATIENCE_SECONDS)
        with contextlib.closing(connection):
            connection.request("GET", f"/api/v1{target}", headers={"Authorization": f"Bearer {self.service.token}"})
            yield connection.getresponse()

    def recording(self) -> str:
        session, trace = replay(self.service, self.service.add(made_up_file(30)).split("/")[-1], speed=1, loop=True)
        self.addCleanup(self.service.ok, "DELETE", session)
        eventually(lambda: self.service.get(trace)["events"] > 30)
        return trace

    def test_a_cursor_pins_the_range_of_any_list(self) -> None:
        trace = self.recording()
        for route, query in (("events", {"from": "-20ms"}), ("event-types", {})):
            first = self.service.get(f"{trace}/{route}", limit=1, **query)
            eventually(lambda: self.service.get(trace)["last_ts"] > first["coverage"]["to"])
            second = self.service.get(f"{trace}/{route}", cursor=first["next"], **query)
            self.assertEqual(second["coverage"], first["coverage"])

    def test_a_cursor_is_refused_once_latest_means_another_trace(self) -> None:
        self.service.add(made_up_file(5))
        cursor = self.service.get("/traces/latest/events", limit=1)["next"]
        self.service.add(made_up_file(6))
        self.assertIn("trace's id", self.service.problem("GET", "/traces/latest/events", cursor=cursor)["remedy"])

    def test_an_export_stays_with_the_trace_that_it_began_with(self) -> None:
        self.service.add(made_up_file(35_000))
        with self.opened("/traces/latest/events?format=jsonl") as reply:
            self.service.add(made_up_file(3))
            self.assertEqual(reply.read().count(b"\n"), 35_001)

    def test_a_silent_stream_shows_that_it_lives_and_how_far_it_has_read(self) -> None:
        with self.opened(f"{self.recording()}/events/stream?name=absent") as reply:
            began = int(reply.readline().removeprefix(b"id: "))
            self.assertEqual(next(line for line in reply if line.startswith(b":")), b": alive\n")
            self.assertGreater(int(reply.readline().removeprefix(b"id: ")), began)
