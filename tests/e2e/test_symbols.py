"""Symbol servers and proxies of our own on loopback, serving the reference data's made-up drivers."""

import base64
import gzip
import json
import select
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
import unittest
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from harness import PATIENCE_SECONDS, Service, eventually, posix_only, run, shared_data

KERNEL_PDB = "ntkrnlmp.pdb/A262CC02BC235BF84C4C44205044422E1/ntkrnlmp.pdb"
KERNEL_IMAGE = "ntoskrnl.exe/08FAC1777000/ntoskrnl.exe"
# A reserved name. Only our proxy ever sees it, and takes it for the server on loopback.
FAR_HOST = "symbols.invalid"
# Likewise: our proxy tunnels to loopback whatever it is asked for.
MICROSOFT_HOST, MICROSOFT_PATH = "msdl.microsoft.com", "/download/symbols/"


class Handler(BaseHTTPRequestHandler):
    """A symbol server, which is also a proxy for itself and tunnels to `tunnel_port`."""

    server: "Server"

    def do_GET(self) -> None:
        self.server.seen.append((self.path, self.headers))
        path = urllib.parse.urlsplit(self.path).path
        self.server.is_open.wait(PATIENCE_SECONDS)
        trouble = self.server.troubles.pop(0) if self.server.troubles else None
        if trouble == "busy":
            self.answer(503, b"later")
        elif path == "/symbols/" + KERNEL_PDB:
            self.answer(302, b"", {"Location": "/blob?signed=a%2Fb"})
        elif path in (MICROSOFT_PATH + KERNEL_IMAGE, MICROSOFT_PATH + KERNEL_PDB):
            self.answer(200, shared_data("ipt/symbols/" + path.removeprefix(MICROSOFT_PATH)))
        elif path == "/blob":
            self.wfile.write(b"HTTP/1.1 103 Early Hints\r\nLink: </other>\r\n\r\n")
            body = gzip.compress(shared_data("ipt/symbols/" + KERNEL_PDB))
            self.answer(200, body, {"Content-Encoding": "gzip"}, sent=100 if trouble == "cut" else None)
        else:
            self.answer(404, b"none")

    def do_CONNECT(self) -> None:
        self.server.seen.append((self.path, self.headers))
        with socket.create_connection(("127.0.0.1", self.server.tunnel_port)) as far:
            self.send_response(200)
            self.end_headers()
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    def answer(self, status: int, body: bytes, headers: dict[str, str] | None = None, sent: int | None = None) -> None:
        self.send_response(status)
        for name, value in ((headers or {}) | {"Content-Length": str(len(body)), "Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:sent])

    def log_message(self, *_: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    def __init__(self, certificate: Path | None = None, tunnel_port: int = 0) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.seen: list[tuple[str, Any]] = []
        self.troubles: list[str | None] = []
        self.tunnel_port = tunnel_port
        self.is_open = threading.Event()
        self.is_open.set()
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}/symbols"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, *_: object) -> None:
        """The tests make clients leave."""

    def __exit__(self, *_: object) -> None:
        self.is_open.set()
        self.shutdown()
        self.server_close()


class SymbolsTest(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.etl = shared_data("ipt/plain.etl")

    def serve(self, *options: str, **variables: str) -> Service:
        service = self.enterContext(Service(*options, **variables))
        service.add(self.etl)
        return service

    def fetched_pdb(self, service: Service) -> Any:
        return service.ok("POST", "/traces/latest/symbols/fetch", name="ntoskrnl")["items"][0]["pdb"]

    def certificate_for(self, host: str) -> Path:
        if not shutil.which("openssl"):
            self.skipTest("openssl is not installed")
        path = self.scratch / "server.pem"
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split()
        names = ["-subj", f"/CN={host}", "-addext", f"subjectAltName=DNS:{host}"]
        files = ["-out", path, "-keyout", path.with_suffix(".key")]
        subprocess.run([*request, *names, *files], check=True, capture_output=True)
        return path

    def test_what_is_missing_is_listed_with_keys_until_it_is_uploaded(self) -> None:
        server = self.enterContext(Server())
        service = self.serve(_NT_SYMBOL_PATH=f"srv*{self.scratch}*{server.url}")
        pdb = self.fetched_pdb(service)
        self.assertEqual((pdb["state"], pdb["key"], server.seen), ("missing", KERNEL_PDB.split("/")[1], []))
        self.assertIn("--microsoft-symbols", pdb["remedy"])
        self.assertEqual([place["from_environment"] for place in service.get("/symbols")["places"]], [True])
        upload = service.ok("POST", "/artifacts", shared_data("ipt/symbols/" + KERNEL_PDB))
        self.assertEqual((upload["kind"], upload["key"]), ("pdb", pdb["key"]))
        listing = service.get("/traces/latest/symbols", missing="pdb")
        self.assertEqual((listing["with_pdb"], len(listing["items"])), (1, listing["modules"] - 1))
        frame = service.get(f"/artifacts/{upload['id']}/symbols", rva="0x1001")
        self.assertEqual((frame["function_rva"], frame["symbol"]), ("0x1000", f"upload!{frame['function']}+0x1"))

    def test_a_download_survives_a_busy_server_a_redirect_hints_gzip_and_a_cut_connection(self) -> None:
        server = self.enterContext(Server())
        server.troubles = ["busy", None, "cut"]
        service = self.serve("--symbol-path", f"srv*{server.url}")
        self.assertEqual(self.fetched_pdb(service)["state"], "found")
        self.assertEqual(server.seen[-1][0], "/blob?signed=a%2Fb")
        self.assertIn("Microsoft-Symbol-Server", server.seen[0][1]["User-Agent"])
        cached = service.data_dir / "symbols" / KERNEL_PDB
        self.assertEqual(cached.read_bytes(), shared_data("ipt/symbols/" + KERNEL_PDB))

    @posix_only
    def test_a_silent_server_holds_up_neither_an_answer_nor_a_stop(self) -> None:
        server = self.enterContext(Server())
        server.is_open.clear()
        service = self.serve("--symbol-path", f"srv*{server.url}")
        image = service.ok("POST", "/artifacts", shared_data("ipt/symbols/" + KERNEL_IMAGE), name="ntoskrnl.exe")
        self.assertIsNone(service.get(f"/artifacts/{image['id']}/symbols", rva="0x1001")["line"])
        headers = {"Authorization": f"Bearer {service.token}", "Prefer": "respond-async"}
        self.assertEqual(service.send("POST", "/api/v1/traces/latest/symbols/fetch", b"", headers).status, 202)
        eventually(lambda: service.get("/traces/latest/symbols")["fetching"] > 1)
        service.process.terminate()
        self.assertEqual(service.process.wait(PATIENCE_SECONDS), 0)

    def test_the_configured_proxy_is_used(self) -> None:
        proxy = self.enterContext(Server())
        symbols = {"path": f"srv*http://{FAR_HOST}/symbols", "proxy": f"127.0.0.1:{proxy.server_port}"}
        (self.scratch / "config.json").write_text(json.dumps({"symbols": symbols}))
        service = self.serve("--config", str(self.scratch / "config.json"))
        self.assertEqual(self.fetched_pdb(service)["state"], "found")
        self.assertEqual(proxy.seen[0][0], f"http://{FAR_HOST}/symbols/{KERNEL_PDB}")

    @posix_only
    def test_https_goes_through_a_proxy_with_a_password(self) -> None:
        certificate = self.certificate_for(FAR_HOST)
        proxy = self.enterContext(Server(tunnel_port=self.enterContext(Server(certificate)).server_port))
        options = ["--symbol-proxy", f"http://bob:p%40ss@127.0.0.1:{proxy.server_port}"]
        service = self.serve(*options, "--symbol-path", f"https://{FAR_HOST}/symbols", SSL_CERT_FILE=str(certificate))
        self.assertEqual(self.fetched_pdb(service)["state"], "found")
        target, headers = proxy.seen[0]
        self.assertEqual(target, f"{FAR_HOST}:443")
        self.assertEqual(base64.b64decode(headers["Proxy-Authorization"].split()[1]), b"bob:p@ss")

    @posix_only
    def test_ipt_decode_asks_microsoft_only_when_told_and_keeps_what_it_gets(self) -> None:
        certificate = self.certificate_for(MICROSOFT_HOST)
        proxy = self.enterContext(Server(tunnel_port=self.enterContext(Server(certificate)).server_port))
        (self.scratch / "plain.etl").write_bytes(self.etl)
        decode = ["ipt", "decode", self.scratch / "plain.etl", "--symbol-proxy", f"127.0.0.1:{proxy.server_port}"]
        variables = {"SSL_CERT_FILE": str(certificate), "XDG_CACHE_HOME": str(self.scratch), "no_proxy": ""}
        event = run(*decode, "--view", "events", **variables).stdout.splitlines()[1].split()[0]
        decode += ["--event", event, "--view", "calls"]

        self.assertNotRegex(run(*decode, **variables).stdout, r"(nt|ntoskrnl)!\w")
        self.assertEqual(proxy.seen, [])
        self.assertRegex(run(*decode, "--microsoft-symbols", **variables).stdout, r"(nt|ntoskrnl)!\w")
        self.assertEqual({target for target, _ in proxy.seen}, {f"{MICROSOFT_HOST}:443"})
        for name in (KERNEL_IMAGE, KERNEL_PDB):
            self.assertEqual((self.scratch / "etwlens/symbols" / name).read_bytes(), shared_data("ipt/symbols/" + name))

    def test_a_certificate_that_is_not_trusted_or_has_another_name_is_refused(self) -> None:
        certificate = self.certificate_for("localhost")
        server = self.enterContext(Server(certificate))
        untrusted = self.serve("--symbol-path", server.url.replace("127.0.0.1", "localhost"))
        misnamed = self.serve("--symbol-path", server.url, SSL_CERT_FILE=str(certificate))
        for service in (untrusted, misnamed):
            pdb = self.fetched_pdb(service)
            self.assertEqual((pdb["state"], server.seen), ("unreachable", []))
            self.assertIn("certificate", pdb["remedy"])

    def test_a_faulty_symbol_option_stops_a_command_at_once(self) -> None:
        for command in (["serve", "--port", "0", "--data-dir", self.scratch / "data"], ["heap", "leaks", "absent.etl"]):
            result = run(*command, "--symbol-path", "svr*folder")
            self.assertEqual(result.returncode, 2)
            self.assertIn('"svr*folder"', result.stderr)
