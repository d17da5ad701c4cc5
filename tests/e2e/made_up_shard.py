"""A listener that answers as a ClickHouse shard does, and remembers which events it was sent."""

import collections
import http.server
import struct
import threading
import urllib.parse
from collections.abc import Callable, Iterator
from typing import Any

# The columns of a row of events, in RowBinary: text, a number of 4 or 8 bytes, or one of 8 bytes that may be null.
TEXT, NULLABLE = "text", "nullable"
COLUMNS_AFTER_ID = (4, 8, 8, 8, NULLABLE, NULLABLE, TEXT, TEXT, TEXT, TEXT, 8, TEXT)


def _text_at(body: bytes, offset: int) -> tuple[int, int]:
    """Where the text begins and ends."""
    size = shift = 0
    while True:
        size |= (body[offset] & 0x7F) << shift
        offset, shift = offset + 1, shift + 7
        if body[offset - 1] < 0x80:
            return offset, offset + size


def _events_in(body: bytes) -> Iterator[tuple[str, int]]:
    """The trace and the id of each."""
    offset = 0
    while offset < len(body):
        _, after_host = _text_at(body, offset)
        begin, end = _text_at(body, after_host)
        yield body[begin:end].decode(), struct.unpack_from("<q", body, end)[0]
        offset = end + 8
        for column in COLUMNS_AFTER_ID:
            if column == TEXT:
                _, offset = _text_at(body, offset)
            elif column == NULLABLE:
                offset += 1 if body[offset] else 9
            else:
                offset += column


class _Handler(http.server.BaseHTTPRequestHandler):
    server: "MadeUpShard"

    def do_POST(self) -> None:
        size = int(self.headers["Content-Length"])
        body = self.rfile.read(size)
        if len(body) < size:
            return
        if "etwlens.events_local" in urllib.parse.unquote(self.path):
            if not self.server.takes_batch():
                return
            self.server.store(body)
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


class MadeUpShard(http.server.ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        # Called when a batch of events has arrived. If it says no, the batch is dropped without an answer.
        self.takes_batch: Callable[[], bool] = lambda: True
        self._lock = threading.Lock()
        self._ids: dict[str, set[int]] = collections.defaultdict(set)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: object) -> None:
        """A service that is killed leaves in the middle of a call."""

    def config(self, *events: str) -> dict[str, Any]:
        """For a service that forwards those events here, and records nothing by itself."""
        forward = {"shards": [f"http://127.0.0.1:{self.server_port}"], "events": events, "interval": "100ms"}
        return {"always_on": False, "min_free_bytes": "1MB", "forward": forward}

    def store(self, body: bytes) -> None:
        with self._lock:
            for trace, number in _events_in(body):
                self._ids[trace].add(number)

    def ids(self, trace: str) -> set[int]:
        """Of the events that came from the trace with that route."""
        with self._lock:
            return set(self._ids[trace.removeprefix("/traces/")])
