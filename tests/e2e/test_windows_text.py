"""Text as Windows' editors and PowerShell save it, in files with awkward names. It runs under Wine too."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from etl import made_up_file
from harness import ROOT, Service, ServiceTest, run
from test_damage import DAMAGED, overwrite
from test_heap_sources import log
from test_ipt import BASE, CODE, PATH, TRACE

FORMS: dict[str, Callable[[str], bytes]] = {
    "Notepad": lambda text: text.replace("\n", "\r\n").encode(),
    "no last line break": lambda text: text.rstrip().encode(),
    "Out-File utf8": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "redirected": lambda text: (text + "\n").replace("\n", "\r\n").encode("utf-16"),
    "Out-File BigEndianUnicode": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "Out-File utf32": lambda text: text.replace("\n", "\r\n").encode("utf-32"),
    "Set-Content": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "padded by a console": lambda text: "".join(line.ljust(120) + "\r\n" for line in text.splitlines()).encode(),
}

UMDH_DIFF = """+ 1a ( 2a - 10) 2 allocs\tBackTrace1
+ 1 ( 2 - 1)\tBackTrace1\tallocations

\tshop!Cart::add+1D (c:\\Büro\\cart.cpp, 42)

Total increase == 1a requested + 10 overhead = 2a
"""

# As Windows PowerShell 5.1 prints it.
FORMAT_HEX = """

           Path: C:\\Büro\\event.bin

           00 01 02 03 04 05 06 07 08 09 0A 0B 0C 0D 0E 0F

00000000   02 82 02 82 02 82 02 82 02 82 02 82 02 82 02 82  ................
00000010   99 01 02 23 51 00 10 40 00 1C 01                 ...#Q..@...
"""


class WindowsTextTest(ServiceTest):
    def setUp(self):
        self.folder = self.service.scratch / "Мои файлы (2) & 日本語"
        self.folder.mkdir(exist_ok=True)

    def saved(self, name: str, content: bytes) -> Path:
        (self.folder / name).write_bytes(content)
        return self.folder / name

    def in_each_form(self, name: str, text: str) -> Iterator[Path]:
        for form, encode in FORMS.items():
            yield self.saved(f"{form} – {name}", encode(text))

    def output(self, *arguments: str | Path) -> str:
        result = self.service.cli(*arguments)
        self.assertEqual(0, result.returncode, f"{arguments}: {result.stderr}")
        return result.stdout

    def snapshots(self, file: Path) -> list[Any]:
        trace = json.loads(self.output("import", file, "--json"))
        self.assertEqual(file.name, trace["name"])
        return list(self.service.items(f"/traces/{trace['id']}/heap/snapshots"))

    def test_the_configuration(self):
        text = '{\n  // für alle\n  "port": 7390,\n  "forward": {"shards": ["http://127.0.0.1:1"], "host": "büro"}\n}\n'
        for file in self.in_each_form("config.json", text):
            printed = self.output("config", "--config", file)
            self.assertIn("port: 7390", printed, file.name)
            self.assertIn("büro", printed, file.name)

    def test_a_configuration_that_convert_to_json_cut_short_is_told_so(self):
        text = '{"rules": [{"name": "a", "when": "long_dpc", "actions": "System.Collections.Hashtable"}]}'
        self.assertIn("-Depth", self.service.cli("config", "--config", self.saved("cut.json", text.encode())).stderr)

    def test_a_wpr_profile(self):
        text = (ROOT / "profiles" / "power.wprp").read_text().replace("Processor power", "Büro")
        expected = self.service.ok("POST", "/artifacts", text.encode(), name="plain.wprp")["profiles"]
        for file in self.in_each_form("power.wprp", text):
            artifact = json.loads(self.output("api", "POST", "/artifacts", f"name={file.name}", "--file", file))
            self.assertEqual(expected, artifact["profiles"], file.name)

    def test_a_umdh_log(self):
        for file in self.in_each_form("umdh.txt", log(5, minute=7).replace("\r", "")):
            (taken,) = self.snapshots(file)
            self.assertEqual((5, 1280, True), (taken["blocks"], taken["bytes"], taken["complete"]), file.name)

    def test_a_umdh_diff_also_when_it_was_copied_from_a_web_page(self):
        copied = self.saved("copied.txt", UMDH_DIFF.replace(" ", "\u00a0").encode())
        for file in (*self.in_each_form("diff.txt", UMDH_DIFF), copied):
            base, target = self.snapshots(file)
            diff = self.service.get("/heap/diff", base=base["id"], target=target["id"])
            self.assertEqual((26, "c:\\Büro\\cart.cpp"), (diff["bytes_delta"], diff["items"][0]["frames"][0]["file"]))

    def test_pasted_hex(self):
        image = f"{self.saved('Größe.bin', CODE)}@{BASE}"
        for text in (TRACE.hex("-").upper() + "\n", FORMAT_HEX):
            for file in self.in_each_form("event.txt", text):
                result = run("ipt", "decode", file, "--image", image, "--view", "addresses")
                self.assertEqual(PATH, result.stdout.split(), file.name + result.stderr)

    def test_bytes_in_another_notation_are_told_how_to_become_hex(self):
        notations = {"decimal": "\r\n".join(map(str, TRACE)), "base64": "AoICggKCAoICggKCAoICgpkBAiNRABBAABwB"}
        notations["one digit"] = " ".join(f"{byte:x}" for byte in TRACE)
        for name, text in notations.items():
            problem = self.service.problem("POST", "/traces", text.encode("utf-16"))
            self.assertIn(name, problem["detail"])
            self.assertIn("[BitConverter]::ToString", problem["remedy"])

    def test_sql_and_a_file_for_its_answer(self):
        trace = self.service.add(TRACE).removeprefix("/traces/")
        for file in self.in_each_form("query.sql", "-- für alle\nSELECT 'Büro' AS place\nFROM events;\n"):
            result = self.service.cli("query", trace, f"@{file}", "--csv")
            if file.name.startswith("Set-Content"):  # in an unknown code page, a name could silently match nothing
                self.assertIn("save the text as UTF-8", result.stderr)
            else:
                self.assertEqual(["place", "Büro"], result.stdout.split(), file.name + result.stderr)
        self.output("api", "GET", f"/traces/{trace}", "--output", self.folder / "Ответ 1.json")
        self.assertEqual(trace, json.loads((self.folder / "Ответ 1.json").read_bytes())["id"])

    def test_sql_from_a_word_processor_is_told_its_fault(self):
        route = self.service.add(TRACE) + "/query"
        for sql, cause in (("SELECT\u00a01", "no-break space"), ("SELECT \u2018a\u2019", "curly quotes")):
            self.assertIn(cause, self.service.problem("POST", route, sql.encode())["remedy"])

    def test_the_check_of_a_folder_that_a_kill_left(self):
        with Service(data_dir=self.folder / "Daten") as service:
            service.add(made_up_file(3000))
        self.assertEqual(0, service.cli("check").returncode)
        [trace] = service.data_dir.glob("traces/*.db")
        overwrite(trace, trace.stat().st_size // 2, 8)
        self.assertEqual(DAMAGED, service.cli("check").returncode)
