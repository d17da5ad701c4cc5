"""The real program as a Windows service, on Windows or under Wine.

It installs and removes the service etwlens, so it runs only with ETWLENS_INSTALL_SERVICE=1, and not if there is one.
"""

import os
import re
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import BINARY, LAUNCHER, PATIENCE_SECONDS, Service, posix_only, run

IS_WINE = bool(LAUNCHER)
DRIVE = Path(os.environ.get("WINEPREFIX", ""), "drive_c") if IS_WINE else Path("C:\\")
DATA_NAME = "Bob's etwlens ü"
DATA_DIR = "C:\\" + DATA_NAME
PROGRAM = "C:\\Program Files\\etwlens\\etwlens.exe"
SERVICE_KEY = r"HKLM\SYSTEM\CurrentControlSet\Services\etwlens"
IMAGE_KEY = r"HKLM\SOFTWARE\Microsoft\Windows NT\CurrentVersion\Image File Execution Options\etwlens-made-up.exe"
NOT_RUNNING, NO_ETW = 3, 5


def windows(*command: str) -> subprocess.CompletedProcess[str]:
    """One of Windows' own programs."""
    return subprocess.run(
        [*LAUNCHER, *command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=PATIENCE_SECONDS,
        check=False,
    )


@unittest.skipUnless(
    os.environ.get("ETWLENS_INSTALL_SERVICE") and BINARY.suffix == ".exe", "installs a service only when asked to"
)
class InstalledService(unittest.TestCase):
    def setUp(self) -> None:
        self.assertIn("not installed", run("service", "status").stdout, "a service of this name is not the test's")
        self.addCleanup(run, "service", "uninstall", "--delete-data", "--data-dir", DATA_DIR)
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.data = DRIVE / DATA_NAME

    def control(self, *arguments: str | Path) -> str:
        result = run("service", *arguments)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def install(self, *options: str | Path) -> str:
        return self.control("install", "--data-dir", DATA_DIR, "--port", "0", *options)

    def client(self, output: str) -> Service:
        service = Service()
        service.port = int(re.search(r"running on http://127\.0\.0\.1:(\d+)", output)[1])
        service.token = (self.data / "token").read_text().strip()
        return service

    def test_it_is_installed_stopped_started_upgraded_and_removed(self) -> None:
        output = self.install()
        self.assertIn(f"curl.exe -H \"Authorization: Bearer $(& '{PROGRAM}' token --data-dir 'C:\\Bob''s", output)
        service = self.client(output)
        self.assertNotIn(service.token, output)
        self.assertEqual(service.get("/status")["platform"], "windows")
        registered = windows("reg", "query", SERVICE_KEY).stdout
        self.assertIn(f'"{PROGRAM}" service run', registered)
        self.assertRegex(registered, r"Start\s+REG_DWORD\s+0x2")

        self.control("stop")
        self.assertFalse((self.data / "port").exists(), "the stop was not a clean one")
        stopped = run("service", "status")
        self.assertEqual((stopped.returncode, stopped.stdout.strip()), (NOT_RUNNING, "The service is stopped."))
        self.client(self.control("start")).get("/traces")
        self.assertIn("is running on", self.control("status"))

        self.assertEqual(self.client(self.control("install")).token, service.token)
        self.assertTrue((DRIVE / "Program Files" / "etwlens" / "etwlens.exe").exists())

        self.assertIn("still in", self.control("uninstall"))
        self.assertIn("not installed", run("service", "status").stdout)
        self.assertFalse((DRIVE / "Program Files" / "etwlens" / "etwlens.exe").exists())
        self.assertTrue((self.data / "token").exists())
        self.control("uninstall", "--delete-data", "--data-dir", DATA_DIR)
        self.assertFalse(self.data.exists())

    @unittest.skipUnless(IS_WINE, "needs Wine")
    def test_under_wine_it_serves_but_refuses_to_record_and_says_why(self) -> None:
        output = self.install()
        self.assertRegex(output, "It is not recording.*Wine")
        service = self.client(output)
        status = service.get("/status")
        self.assertFalse(status["always_on"]["recording"])
        for entry in [status["always_on"], *status["sources"]]:
            self.assertTrue(entry.get("available") or "Wine" in entry["reason"], entry)
        refusal = service.problem("POST", "/sessions", {"sources": ["loader"]})
        self.assertEqual(refusal["status"], 501)
        self.assertIn("Wine", refusal["detail"])
        self.assertEqual(service.get("/traces")["items"], [])

    @unittest.skipIf(IS_WINE, "needs Windows")
    def test_on_windows_it_records_in_a_private_folder_and_the_printed_line_works(self) -> None:
        output = self.install()
        self.assertIn("It is recording.", output)
        self.assertEqual(len(re.findall(r":\(OI\)\(CI\)\(F\)", windows("icacls", DATA_DIR).stdout)), 2)
        script = self.scratch / "ask.ps1"
        script.write_text(re.search(r"curl\.exe .*", output)[0], encoding="utf-8-sig")
        self.assertIn('"items"', windows("powershell", "-ExecutionPolicy", "Bypass", "-File", str(script)).stdout)
        self.control("uninstall")
        self.assertNotIn("etwlens", windows("logman", "query", "-ets").stdout)

    def test_uninstall_undoes_a_registry_change_that_outlasts_a_stop(self) -> None:
        self.client(self.install()).ok("POST", "/heap/tracking", image="etwlens-made-up.exe", persist="true")
        self.control("stop")
        self.assertEqual(windows("reg", "query", IMAGE_KEY).returncode, 0)
        self.control("uninstall")
        self.assertNotEqual(windows("reg", "query", IMAGE_KEY).returncode, 0)

    def test_it_stops_cleanly_after_work_and_the_installed_copy_can_uninstall_it(self) -> None:
        service = self.client(self.install())
        trace = service.add(bytes.fromhex("0282" * 8 + "0223"), "made-up.pt")
        self.assertEqual(len(service.get(trace + "/events")["items"]), 1)
        self.control("stop")
        self.assertEqual(run("service", "status").stdout.strip(), "The service is stopped.")
        self.assertIn("The service is removed.", windows(PROGRAM, "service", "uninstall").stdout)
        self.assertNotIn("etwlens.exe", [path.name for path in (DRIVE / "Program Files").glob("etwlens/*")])

    def test_a_bad_configuration_is_refused_before_anything_is_installed(self) -> None:
        config = self.scratch / "settings.json"
        config.write_text('{\n  // the port\n  "prot": 0\n}', encoding="utf-16")
        result = run("service", "install", "--data-dir", DATA_DIR, "--port", "0", "--config", config)
        self.assertEqual(result.returncode, 2)
        self.assertRegex(result.stderr, r"settings\.json, line 3: .*\s+Did you mean port\?")
        self.assertIn("not installed", run("service", "status").stdout)

    def test_a_start_that_fails_says_why(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as holder:
            port = str(holder.getsockname()[1])
            result = run("service", "install", "--data-dir", DATA_DIR, "--port", port)
            self.assertEqual(result.returncode, 1, result.stdout)
            self.assertRegex(result.stderr, f"The service did not start.*{port}")
            self.assertIn(port, run("service", "status").stdout)

    def test_the_service_cannot_be_run_from_a_prompt(self) -> None:
        self.assertIn("Only Windows can run this", run("service", "run", "--data-dir", DATA_DIR).stderr)


class WithoutEtw(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    @posix_only
    def test_the_service_commands_say_that_they_need_windows(self) -> None:
        for command in ("install", "uninstall", "start", "stop", "status"):
            result = run("service", command)
            self.assertEqual(result.returncode, 1)
            self.assertRegex(result.stderr, r"only on Windows\.\s+Here, run `etwlens serve`")

    @unittest.skipIf(os.name == "nt", "needs a machine without ETW")
    def test_doctor_reports_what_is_unavailable(self) -> None:
        report = self.scratch / "report.txt"
        result = run("doctor", "--output", report, "--data-dir", self.scratch / "data")
        self.assertEqual(result.returncode, NO_ETW, result.stdout + result.stderr)
        self.assertEqual(report.read_text(encoding="utf-8"), result.stdout)
        self.assertRegex(result.stdout, r"passed +store and API")
        self.assertRegex(result.stdout, r"unavailable recording: .*" + ("Wine" if IS_WINE else "Windows"))
        self.assertEqual(os.listdir(self.scratch), ["report.txt"])

    def test_serve_follows_its_configuration(self) -> None:
        config = self.scratch / "settings.json"
        config.write_text('{"always_on": false, /* quietly */ "log_level": "error"}', encoding="utf-8-sig")
        self.assertIn("always_on: off", run("config", "--config", config).stdout)
        with Service("--config", str(config)) as service:
            self.assertIn("configured", service.get("/status")["always_on"]["reason"])
            self.assertEqual((service.data_dir / "logs" / "etwlens.log").read_text(), "")
