"""Sessions and the event stream, through replays, which work on any platform."""

import contextlib
import time
import unittest

from etl import PROVIDER, made_up_file
from harness import PATIENCE_SECONDS, Service, ServiceTest, eventually, posix_only, replay, stream

MAX_STREAMS = 16


class SessionsTest(ServiceTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.source = cls.service.add(made_up_file(300, events_lost=3), "source")

    def test_a_replay_makes_a_trace_with_every_record(self) -> None:
        session, trace = replay(self.service, "source", max_bytes="500MB", max_age="1h")
        eventually(lambda: self.service.get(session)["state"] == "stopped")
        shown = self.service.get(session)
        self.assertEqual((shown["max_bytes"], shown["max_age_ns"]), (500 << 20, 3600 * 10**9))
        self.assertEqual(sum(source["events"] for source in shown["sources"]), 301)
        self.assertIn("end of the trace", shown["stop_reason"])
        self.assertIn(shown, self.service.items("/sessions"))
        everything = {"sql": "SELECT ts, pid, name, fields FROM events ORDER BY ts"}
        self.assertEqual(
            self.service.ok("POST", f"{trace}/query", everything)["rows"],
            self.service.ok("POST", f"{self.source}/query", everything)["rows"],
        )

    def test_a_running_session_shows_in_the_status_and_guards_its_trace(self) -> None:
        started = self.service.ok("POST", "/sessions", **{"replay.trace": "source", "replay.loop": "true"})
        trace = f"/traces/{started['trace']}"
        self.assertEqual([session["id"] for session in self.service.get("/status")["sessions"]], [started["id"]])
        metrics = self.service.send("GET", "/metrics", None, {"Authorization": f"Bearer {self.service.token}"})
        self.assertIn(f'etwlens_session_recording{{session="{started["id"]}"}} 1', metrics.body.decode())
        self.assertEqual(self.service.problem("DELETE", trace)["status"], 409)
        self.assertEqual(self.service.ok("DELETE", f"/sessions/{started['id']}")["state"], "stopped")
        self.assertEqual(self.service.get(trace)["state"], "complete")

    def test_mistakes_are_named(self) -> None:
        for body, status, word in (
            ({"sources": ["loadr"]}, 400, "loader"),
            ({"replay": {"trace": "nothing"}}, 404, "nothing"),
            ({"replay": {"trace": "source"}, "duration": 30}, 400, "30s"),
            ({"replay": {"trace": "source"}, "max_bytes": "lots"}, 400, "500MB"),
        ):
            problem = self.service.problem("POST", "/sessions", body)
            self.assertEqual(problem["status"], status)
            self.assertIn(word, problem["detail"] + problem["remedy"])
        self.assertEqual(self.service.problem("DELETE", "/sessions/none")["status"], 404)
        self.assertEqual(self.service.problem("GET", f"{self.source}/events/stream", after=999)["status"], 409)

    @posix_only
    def test_without_etw_a_live_session_is_refused_and_the_status_says_why(self) -> None:
        self.assertEqual(self.service.problem("POST", "/sessions", {"sources": ["loader"]})["status"], 501)
        always_on = self.service.get("/status")["always_on"]
        self.assertFalse(always_on["recording"])
        self.assertTrue(always_on["reason"] and always_on["remedy"])

    def test_the_stream_of_a_complete_trace_tells_its_loss_and_events_and_ends(self) -> None:
        with stream(self.service, self.source, pid=12) as told:
            start, loss, *events, end = told
        self.assertEqual((start.kind, loss.kind, loss.data["events"]), ("start", "loss", 3))
        self.assertEqual([event.data for event in events], list(self.service.items(f"{self.source}/events", pid=12)))
        self.assertEqual((end.kind, end.data), ("end", {"reason": "complete"}))

    def test_a_stream_follows_a_recording_and_resumes_without_a_gap(self) -> None:
        session, trace = replay(self.service, "source", speed=5, loop=True)
        eventually(lambda: self.service.get(trace)["events"])
        with stream(self.service, trace, provider=PROVIDER) as told:
            start, *first = (next(told) for _ in range(6))
        self.assertGreater(start.id, 0)
        with stream(self.service, trace, {"Last-Event-ID": str(first[-1].id)}, provider=PROVIDER) as told:
            next(told)
            self.service.ok("DELETE", session)
            *rest, end = told
        stored = sorted(event["id"] for event in self.service.items(f"{trace}/events", provider=PROVIDER, limit=5000))
        self.assertEqual([event.id for event in first + rest], [number for number in stored if number > start.id])
        self.assertEqual(end.kind, "end")

    def test_a_stream_tells_of_events_that_expired_before_it_read_them(self) -> None:
        session, trace = replay(self.service, "source", speed=20, loop=True, max_age="2s")
        eventually(lambda: self.service.get(f"{trace}/events", limit=1)["coverage"]["expired"])
        with stream(self.service, trace, after=0) as told:
            _, expired = next(told), next(told)
        self.service.ok("DELETE", session)
        self.assertEqual(expired.kind, "expired")
        self.assertGreater(expired.data["events"], 0)

    def test_a_client_that_does_not_read_holds_no_trace(self) -> None:
        trace = self.service.add(made_up_file(40_000))
        with stream(self.service, trace) as told:
            next(told)
            work_done = None
            while work_done != (work_done := self.service.get("/status")["cost"]["cpu_ns"] // 10**8):
                time.sleep(0.5)  # until the stream has filled the socket, and waits
            self.service.ok("DELETE", trace)
            eventually(lambda: not any((self.service.data_dir / "traces").glob(trace.removeprefix("/traces/") + "*")))
            *_, end = told
        self.assertEqual(end.data, {"reason": "deleted"})

    def test_streams_are_bounded_and_block_nothing_else(self) -> None:
        session, trace = replay(self.service, "source", speed=0.001)
        eventually(lambda: self.service.get("/status")["work"]["streams"] == 0)
        with contextlib.ExitStack() as streams:
            for _ in range(MAX_STREAMS):
                streams.enter_context(stream(self.service, trace))
            self.assertEqual(self.service.problem("GET", f"{trace}/events/stream")["status"], 429)
            self.assertEqual(self.service.get(trace)["state"], "recording")
        eventually(lambda: self.service.get("/status")["work"]["streams"] == 0)
        self.service.ok("DELETE", session)


class RestartTest(unittest.TestCase):
    def test_a_kill_loses_neither_served_events_nor_a_session_that_persists(self) -> None:
        with Service() as service:
            service.add(made_up_file(100), "source")
            session, trace = replay(service, "source", speed=1, loop=True, persist=True)
            served = eventually(lambda: service.get(trace)["events"])
            service.restart()
            self.assertEqual(service.get(trace)["state"], "complete")
            self.assertGreaterEqual(service.get(trace)["events"], served)
            self.assertEqual(service.get(session)["state"], "running")
            self.assertNotEqual(f"/traces/{service.get(session)['trace']}", trace)

    @posix_only
    def test_the_demo_is_live_and_the_service_stops_with_a_stream_open(self) -> None:
        with Service("--demo") as service, stream(service, "/traces/live") as told:
            live = service.get("/traces/live")
            self.assertEqual((live["state"], live["made_up"]), ("recording", True))
            self.assertEqual([next(told).kind, next(told).kind], ["start", "message"])
            service.process.terminate()
            self.assertEqual(service.process.wait(PATIENCE_SECONDS), 0)
