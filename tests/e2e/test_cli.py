"""The command line, as a user types it."""

import contextlib
import csv
import io
import json
import os
import pty
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path

from etl import made_up_file
from harness import COMMAND, PATIENCE_SECONDS, ROOT, Service, ServiceTest, environment, eventually, posix_only, run

FAILURE, USAGE, NOT_RUNNING, DENIED, NO_ETW, INTERRUPTED, OUTPUT_CLOSED = 1, 2, 3, 4, 5, 130, 141
# The smallest trace: an Intel PT stream of PSB and PSBEND.
TINY_TRACE = bytes.fromhex("0282" * 8 + "0223")


def helps(*command: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each command that the help leads to, with its own help."""
    text = run(*command, "--help").stdout
    yield command, text
    for name in re.findall(r"(?m)^  ([a-z]+)  ", text):
        yield from helps(*command, name)


class Usage(unittest.TestCase):
    def test_version(self) -> None:
        self.assertRegex(run("--version").stdout, r"^etwlens \d+\.\d+\.\d+\n$")

    def test_each_command_has_examples_that_use_its_options(self) -> None:
        pages = dict(helps())
        self.assertLessEqual({("serve",), ("service", "stop"), ("ipt", "decode")}, set(pages))
        for command, text in pages.items():
            with self.subTest(command):
                examples = text.partition("Examples:\n")[2].partition("\n\n")[0]
                self.assertIn(" ".join(("etwlens", *command)), examples)
                for words in map(shlex.split, re.findall(r"(?m)^  etwlens (?!help)(.*)", examples)):
                    page = pages.get(tuple(words[:2])) or pages[tuple(words[:1])]
                    for option in (word for word in words if word.startswith("--")):
                        self.assertIn(f"\n  {option} ", page)

    def test_the_man_page_has_each_command(self) -> None:
        listed = re.findall(r'(?m)^\.TP\n\.BI? "?([a-z]+)', (ROOT / "packaging" / "etwlens.1").read_text())
        self.assertCountEqual(listed, re.findall(r"(?m)^  ([a-z]+)  ", run("--help").stdout))

    def test_other_ways_to_ask_for_help(self) -> None:
        for arguments in (("help", "ipt", "decode"), ("ipt", "decode", "-h"), ("ipt", "decode", "/?")):
            result = run(*arguments)
            self.assertEqual((result.returncode, result.stdout), (0, run("ipt", "decode", "--help").stdout))

    def test_mistakes_are_named(self) -> None:
        for arguments, words in (
            ((), "serve"),
            (("improt",), "Did you mean import?"),
            (("help", "improt"), "Did you mean import?"),
            (("install",), "Did you mean service install?"),
            (("version",), "Did you mean --version?"),
            (("ipt",), "decode"),
            (("import", "--jsn"), "Did you mean --json?"),
            (("--port", "1", "token"), "Put it after the command."),
            (("token", "--port"), "--port needs a value."),
            (("token", "--rotate=no"), "--rotate takes no value."),
            (("query", "a", "b", "--json", "--csv"), "do not go together"),
            (("ipt", "decode", "a", "--view", "cals"), "Choose summary, calls"),
            (("ipt", "decode", "a", "--start", "-x"), "whole number"),
            (("serve", "--datadir", "x"), "Did you mean --data-dir?"),
            (("serve", "--port", "70000"), "65535"),
            (("query", "latest"), "SQL is required"),
            (("query", "latest", "SELECT", "1"), "in quotes"),
            (("api", "FETCH", "/status"), "not a method"),
            (("api", "GET", "/status", "limit"), "key=value"),
            (("import", "a", "b", "--name", "c"), "--merge"),
        ):
            with self.subTest(arguments):
                result = run(*arguments)
                self.assertEqual((result.returncode, result.stdout), (USAGE, ""))
                self.assertIn(words, result.stderr)


@posix_only
class EndingEarly(unittest.TestCase):
    """A command that makes a store of its own in the temporary folder."""

    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.temporary = self.scratch / "temporary"
        self.temporary.mkdir()
        self.trace = self.scratch / "tiny.pt"
        self.trace.write_bytes(TINY_TRACE)

    def start(self, *arguments: str | Path, **streams: int) -> subprocess.Popen[bytes]:
        variables = environment(TMPDIR=str(self.temporary))
        return self.enterContext(subprocess.Popen([*COMMAND, *arguments], env=variables, **streams))

    def closed_pipe(self) -> int:
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        return writer

    def test_a_closed_pipe_ends_it_silently_and_leaves_no_files(self) -> None:
        arguments = ("ipt", "decode", self.trace, "--view", "events")
        process = self.start(*arguments, stdout=self.closed_pipe(), stderr=subprocess.PIPE)
        self.assertEqual((process.stderr.read(), process.wait(PATIENCE_SECONDS)), (b"", OUTPUT_CLOSED))
        self.assertEqual(list(self.temporary.iterdir()), [])

    def test_a_failure_keeps_its_code_when_the_error_stream_is_closed(self) -> None:
        process = self.start("ipt", "decode", self.scratch / "absent", stderr=self.closed_pipe())
        self.assertEqual(process.wait(PATIENCE_SECONDS), FAILURE)

    def test_ctrl_c_ends_it_and_leaves_no_files(self) -> None:
        log = self.scratch / "umdh.log"
        log.write_text("// UMDH\n" + "".join(f"10 bytes + 8 at {0x1000 + 32 * n:X} by BackTrace1\n" for n in range(9)))
        process = self.start("heap", "leaks", *[log] * 5000, stderr=subprocess.PIPE)
        eventually(lambda: any(self.temporary.iterdir()) or process.poll() is not None)
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=PATIENCE_SECONDS)[1]
        self.assertEqual(process.returncode, INTERRUPTED, errors)
        self.assertEqual(list(self.temporary.iterdir()), [])


class Serving(unittest.TestCase):
    def test_a_used_folder_or_port_fails_loudly(self) -> None:
        with Service() as service:
            same_folder = service.cli("serve", "--port", "0")
            self.assertEqual(same_folder.returncode, FAILURE)
            self.assertIn("Another etwlens", same_folder.stderr)
            same_port = run("serve", "--data-dir", service.scratch / "other", "--port", str(service.port))
            self.assertEqual(same_port.returncode, FAILURE)
            self.assertIn(str(service.port), same_port.stderr)
            self.assertEqual(service.cli("api", "GET", "/healthz").stdout, "ok\n")

    @posix_only
    def test_a_signal_stops_it_cleanly_and_clients_then_say_what_to_do(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            with Service() as service:
                service.process.send_signal(number)
                self.assertEqual(service.process.wait(PATIENCE_SECONDS), 0)
                result = service.cli("api", "GET", "/status")
                self.assertEqual(result.returncode, NOT_RUNNING)
                self.assertIn("etwlens serve", result.stderr)

    def test_a_wrong_configuration_has_the_code_at_which_systemd_gives_up(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for text in ("{", '{"prot": 1}', '{"port": "x"}', '{"always_on": {"sources": ["none"]}}'):
            (folder / "config.json").write_text(text)
            self.assertEqual(run("serve", "--port", "0", "--data-dir", folder).returncode, USAGE, text)

    @posix_only
    def test_doctor_finds_no_etw(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.assertEqual(run("doctor", "--data-dir", folder, "--output", folder / "report.txt").returncode, NO_ETW)

    def test_a_token_from_the_environment(self) -> None:
        with Service(ETWLENS_TOKEN="f" * 64) as service:
            self.assertEqual(service.cli("api", "GET", "/status").returncode, 0)
            self.assertEqual(service.cli("api", "GET", "/status", ETWLENS_TOKEN="wrong").returncode, DENIED)
            without = service.cli("api", "GET", "/status", ETWLENS_TOKEN="")
            self.assertEqual(without.returncode, DENIED)
            self.assertIn("ETWLENS_TOKEN", without.stderr)


class Clients(ServiceTest):
    def file(self, name: str, content: bytes) -> Path:
        path = self.service.scratch / name
        path.write_bytes(content)
        return path

    def output(self, *arguments: str | Path) -> str:
        result = self.service.cli(*arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def on_terminal(self, *arguments: str | Path) -> bytes:
        ours, theirs = pty.openpty()
        command = [*COMMAND, *arguments, "--data-dir", self.service.data_dir]
        shown = b""
        with subprocess.Popen(command, env=environment(), stdout=theirs, stderr=theirs):
            os.close(theirs)
            with contextlib.suppress(OSError):  # how a terminal reports its end
                while piece := os.read(ours, 4096):
                    shown += piece
        os.close(ours)
        return shown

    @posix_only
    @unittest.skipUnless(shutil.which("curl"), "needs curl")
    def test_the_printed_curl_line_works_when_pasted(self) -> None:
        line = next(line for line in self.service.output().splitlines() if line.startswith("  curl"))
        pasted = subprocess.run(["sh", "-c", line], env=environment(no_proxy="*"), capture_output=True, check=True)
        self.assertIn("items", json.loads(pasted.stdout))

    def test_the_data_folder_may_come_from_the_environment(self) -> None:
        self.assertEqual(run("token", ETWLENS_DATA_DIR=str(self.service.data_dir)).stdout.strip(), self.service.token)

    @posix_only
    def test_root_finds_the_packaged_services_folder_unasked(self) -> None:
        # In a mount namespace of its own, where this service's folder stands in for that one.
        script = 'mount -t tmpfs none /var/lib && mkdir "$2" && mount --bind "$1" "$2" && shift 2 && exec "$@"'
        as_root = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
        as_root += [self.service.data_dir, "/var/lib/etwlens"]
        if subprocess.run([*as_root, "true"], capture_output=True, check=False).returncode != 0:
            self.skipTest("this machine allows no private mounts")

        def sudo(*arguments: str | Path) -> str:
            variables = environment(SUDO_USER="someone")
            return subprocess.check_output(
                [*as_root, *COMMAND, *arguments], env=variables, stderr=subprocess.STDOUT, text=True
            )

        self.assertEqual(sudo("token").strip(), self.service.token)
        self.assertRegex(sudo("import", self.file("sudo.pt", TINY_TRACE)), r"Imported sudo.pt .*: 1 event\.")
        self.assertIn(f"127.0.0.1:{self.service.port}/#code=", sudo("open", "--print"))

    def test_open_prints_a_link_that_signs_in(self) -> None:
        page, _, code = self.output("open", "--print").strip().partition("#code=")
        self.assertEqual(page, f"http://127.0.0.1:{self.service.port}/")
        self.assertEqual(self.service.send("POST", f"/api/v1/sign-in?code={code}").status, 200)

    def test_import_goes_on_after_a_bad_file(self) -> None:
        result = self.service.cli("import", self.file("notes.txt", b"hello"), self.file("Spur ü & 記録.pt", TINY_TRACE))
        self.assertEqual(result.returncode, FAILURE)
        self.assertIn("notes.txt", result.stderr)
        self.assertIn("Imported Spur ü & 記録.pt", result.stdout)
        self.assertEqual(self.output("query", "Spur ü & 記録.pt", "SELECT count(*) n FROM events"), "n\n-\n1\n")

    def test_import_merges_the_parts_of_a_recording(self) -> None:
        parts = [self.file(f"{count}.etl", made_up_file(count)) for count in (10, 600)]
        merged = json.loads(self.output("import", "--merge", "--name", "both", *parts, "--json"))
        self.assertEqual((merged["name"], merged["events"]), ("both", 11 + 601))

    def test_query_formats(self) -> None:
        self.service.add(TINY_TRACE, "formats")
        sql = "SELECT '=1+1' a, 'x,\"ü\"' b, -1 c"
        self.assertEqual(json.loads(self.output("query", "formats", sql, "--json"))["rows"], [["=1+1", 'x,"ü"', -1]])
        saved = self.file("saved.sql", sql.encode("utf-16"))
        rows = list(csv.reader(io.StringIO(self.output("query", "formats", f"@{saved}", "--csv"))))
        self.assertEqual(rows, [["a", "b", "c"], ["'=1+1", 'x,"ü"', "-1"]])
        self.assertEqual(self.service.cli("query", "formats", "SELEC 1").returncode, FAILURE)
        self.assertIn("not a timeout", self.service.cli("query", "formats", "SELECT 1", "--timeout", "soon").stderr)

    def test_api_sends_parameters_files_and_json(self) -> None:
        trace = json.loads(self.output("api", "post", "traces", "name=a&b=c", "--file", self.file("a.pt", TINY_TRACE)))
        self.assertEqual(trace["name"], "a&b=c")
        saved = self.service.scratch / "reply.json"
        route = f"/api/v1/traces/{trace['id']}/query"
        self.output("api", "POST", route, "--body", '{"sql":"SELECT 7"}', "--output", saved)
        self.assertEqual(json.loads(saved.read_text())["rows"], [[7]])
        self.assertIn("state", json.loads(self.output("api", "GET", "/traces", "--async")))
        self.assertEqual(self.output("api", "DELETE", f"/traces/{trace['id']}"), "")
        slip = self.service.cli("api", "GET", "/traces", "limt=1")
        self.assertEqual(slip.returncode, USAGE)
        self.assertIn("Did you mean limit?", slip.stderr)
        self.assertIn("nearest is /api/v1/traces/{id}/events", self.service.cli("api", "GET", "/events").stderr)

    @posix_only
    def test_a_terminal_gets_progress_and_no_raw_control_characters(self) -> None:
        shown = self.on_terminal("import", self.file("terminal.pt", TINY_TRACE))
        self.assertRegex(shown, rb"(?s)\r\[[# ]+\] +\d+% .*Imported terminal.pt")
        sql = "SELECT char(27, 155) || '[2J'"
        for command in (
            ("query", "terminal.pt", sql),
            ("query", "terminal.pt", sql, "--csv"),
            ("query", "terminal.pt", sql, "--json"),
            ("api", "POST", "/traces/terminal.pt/query", f"sql={sql}"),
        ):
            self.assertIn(rb"\u001b\u009b[2J", self.on_terminal(*command))
