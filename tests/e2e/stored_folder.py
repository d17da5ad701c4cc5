"""What test_stored_formats.py shares with tests/fixtures/make_store.py: opening a packed data folder, and asking it."""

import contextlib
import hashlib
import http.server
import json
import shutil
import tarfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import ROOT, Service, eventually

FIXTURES = ROOT / "tests" / "fixtures"
BUNDLE = "part.etwb"
# It is no id or name in the folder. The trace of this name is imported afresh from BUNDLE.
FROM_BUNDLE = "from-the-bundle-file"


class Shard(http.server.BaseHTTPRequestHandler):
    """Takes whatever is forwarded, as ClickHouse would."""

    def do_POST(self) -> None:
        self.server.batches.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("X-ClickHouse-Summary", "{}")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


@contextlib.contextmanager
def shard() -> Iterator[tuple[str, list[bytes]]]:
    """Its address, and what it has been sent."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Shard) as server:
        server.batches = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", server.batches
        finally:
            server.shutdown()


def forwarded(service: Service) -> dict[str, int]:
    """The rows sent in all, once there are some of each kind."""

    def totals() -> dict[str, int]:
        return {table["name"]: table["sent"] for table in service.get("/status")["forwarding"]["tables"]}

    eventually(lambda: (sent := totals()) and all(sent.values()))
    return totals()


@contextlib.contextmanager
def opened(archive: Path) -> Iterator[Service]:
    """A service on a copy of the folder. Only the shard's address is changed, and it must be sent nothing again."""
    with shard() as (url, batches), Service() as service, tarfile.open(archive) as packed:
        service.kill()
        shutil.rmtree(service.data_dir)
        service.data_dir.mkdir(0o700)
        for member in packed:
            path = service.data_dir / member.name
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            path.write_bytes(packed.extractfile(member).read())
        config = json.loads((service.data_dir / "config.json").read_text())
        config["forward"]["shards"] = [url]
        (service.data_dir / "config.json").write_text(json.dumps(config))
        service.start()
        yield service
        assert not batches, "rows were forwarded again"


def answer(service: Service, question: str) -> Any:
    """A question is a route, or a trace and a SELECT. Rows are too many to keep, so a digest stands for them."""
    if question.startswith("/"):
        return service.get(question)
    trace, sql = question.split(": ", 1)
    rows = sorted(map(json.dumps, service.ok("POST", f"/traces/{trace}/query", {"sql": sql})["rows"]))
    return {"rows": len(rows), "sha256": hashlib.sha256("\n".join(rows).encode()).hexdigest()[:16]}
