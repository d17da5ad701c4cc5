"""Two ClickHouse shards with the fleet's schema, on free loopback ports and in a temporary folder.

Run it to try forwarding by hand: it prints a configuration, and serves until Ctrl+C.
"""

import contextlib
import http.client
import json
import secrets
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import CACHE, PATIENCE_SECONDS, ROOT, eventually

# Where `scripts/setup fleet` unpacks them.
SERVER = CACHE / "clickhouse-server/usr/sbin/clickhouse-server"
PROMTOOL = CACHE / "prometheus/usr/bin/promtool"

USER = "fleet"
PASSWORD = secrets.token_hex(8)

CONFIG = """<yandex>
  <logger><level>warning</level><console>1</console></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>{http_port}</http_port>
  <tcp_port>{tcp_port}</tcp_port>
  <path>{folder}/</path>
  <tmp_path>{folder}/tmp/</tmp_path>
  <timezone>UTC</timezone>
  <mark_cache_size>5368709120</mark_cache_size>
  <users_config>users.xml</users_config>
  <default_profile>default</default_profile>
  <remote_servers><etwlens>{shards}</etwlens></remote_servers>
</yandex>"""
SHARD = """<shard><replica>
  <host>127.0.0.1</host><port>{port}</port><user>{user}</user><password>{password}</password>
</replica></shard>"""
USERS = f"""<yandex>
  <profiles><default><background_pool_size>2</background_pool_size></default></profiles>
  <quotas><default/></quotas>
  <users><{USER}>
    <password>{PASSWORD}</password><networks><ip>127.0.0.1</ip></networks>
    <profile>default</profile><quota>default</quota>
  </{USER}></users>
</yandex>"""


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Shard:
    def __init__(self, folder: Path, http_port: int, tcp_port: int, all_tcp_ports: list[int]) -> None:
        self.folder, self.port, self.url = folder, http_port, f"http://127.0.0.1:{http_port}"
        shards = "".join(SHARD.format(port=port, user=USER, password=PASSWORD) for port in all_tcp_ports)
        folder.mkdir()
        config = CONFIG.format(folder=folder, http_port=http_port, tcp_port=tcp_port, shards=shards)
        (folder / "config.xml").write_text(config)
        (folder / "users.xml").write_text(USERS)

    def start(self) -> None:
        with (self.folder / "output").open("ab") as output:
            command = [SERVER, f"--config-file={self.folder / 'config.xml'}"]
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=output, stderr=output)
        eventually(self._answers)

    def _answers(self) -> bool:
        assert self.process.poll() is None, (self.folder / "output").read_text()
        with contextlib.suppress(ConnectionError):
            return self.execute("SELECT 1") == "1\n"
        return False

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def execute(self, sql: str) -> str:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        with contextlib.closing(connection):
            headers = {"X-ClickHouse-User": USER, "X-ClickHouse-Key": PASSWORD}
            connection.request("POST", "/?output_format_json_quote_64bit_integers=0", sql.encode(), headers)
            reply = connection.getresponse()
            text = reply.read().decode()
        assert reply.status == 200, f"{sql}\n{text}"
        return text

    def rows(self, sql: str) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.execute(f"{sql} FORMAT JSONEachRow").split("\n") if line]

    def create_schema(self) -> None:
        for statement in (ROOT / "fleet" / "schema.sql").read_text().split(";\n")[:-1]:
            self.execute(statement)


@contextlib.contextmanager
def cluster() -> Iterator[list[Shard]]:
    ports = free_ports(4)
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as running:
        shards = [Shard(Path(folder, str(index)), ports[index], ports[2 + index], ports[2:]) for index in range(2)]
        for shard in shards:
            running.callback(shard.kill)
            shard.start()
            shard.create_schema()
        yield shards


def forwarding_to(shards: list[Shard]) -> dict[str, Any]:
    return {"shards": [shard.url for shard in shards], "user": USER, "password": PASSWORD}


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt), cluster() as started:
        print(json.dumps({"forward": forwarding_to(started) | {"events": ["*"]}}), flush=True)
        while True:
            time.sleep(PATIENCE_SECONDS)
