"""Runs the guides' commands against the demo, in bash and in PowerShell, and compares what they print with the page."""

import os
import re
import shutil
import subprocess
import unittest

import manual
from harness import BINARY, CACHE, PATIENCE_SECONDS, ROOT, Service, environment, posix_only

END_OF_STEP = "END-OF-STEP"
# PowerShell's tables have headings, and write 63.0 as 63.00.
AMONG_HEADINGS = r"(\.00)? (.* )?"
POWERSHELL = shutil.which("pwsh") or shutil.which("pwsh", path=CACHE / "powershell" / "bin")

# The first guide sets the variables that the others use.
STEPS = [step for guide in sorted(manual.GUIDES.glob("*.md")) for step in manual.steps(guide)]


def pattern(shown: str, between_words: str) -> str:
    """The page may align and wrap what it shows, and `...` stands for what it leaves out."""
    return between_words.join(".*" if word == "..." else re.escape(word) for word in shown.split())


def run_steps(service: Service, shell: list[str], script_name: str, commands: list[str]) -> list[str]:
    """What each command printed."""
    script = service.scratch / script_name
    text = f"\necho {END_OF_STEP}\n".join(commands)
    script.write_text(text.replace("127.0.0.1:7380", f"127.0.0.1:{service.port}"), encoding="utf-8")
    (service.scratch / "etwlens").symlink_to(BINARY)
    variables = environment(
        PATH=f"{service.scratch}:{os.environ['PATH']}",
        HOME=str(service.scratch),
        ETWLENS_DATA_DIR=str(service.data_dir),
        no_proxy="127.0.0.1",
        POWERSHELL_TELEMETRY_OPTOUT="1",
        POWERSHELL_UPDATECHECK="Off",
    )
    result = subprocess.run(
        [*shell, script], cwd=service.scratch, env=variables, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    return [" ".join(printed.split()) for printed in result.stdout.split(END_OF_STEP)]


@posix_only
class GuidesTest(unittest.TestCase):
    def check_in_bash(self, commands: list[str], outputs: list[str]) -> None:
        with Service("--demo") as service:
            printed = run_steps(service, ["bash", "-euo", "pipefail"], "guides.sh", commands)
        for command, shown, text in zip(commands, outputs, printed, strict=True):
            with self.subTest(command):
                self.assertRegex(text, f"^{pattern(shown, ' ')}$")

    def test_curl_prints_what_the_guides_show(self):
        self.assertGreater(len(STEPS), 20)
        self.check_in_bash([step.sh for step in STEPS], [step.output for step in STEPS])

    def test_the_readmes_call_prints_what_it_shows(self):
        (session,) = [block.text for block in manual.blocks(ROOT / "README.md") if block.language == "console"]
        command, output = re.fullmatch(r"\$ (.*?[^\\|])\n(.*)", session, re.DOTALL).groups()
        self.check_in_bash([command], [output])

    @unittest.skipUnless(POWERSHELL, "PowerShell is absent; `scripts/setup powershell` gets it")
    def test_powershell_prints_the_same_values(self):
        # Without a console, a table has a width only if it is made text.
        commands = [f". {{\n{step.powershell}}} | Out-String -Width 200" for step in STEPS]
        with Service("--demo") as service:
            printed = run_steps(service, [POWERSHELL, "-NoProfile", "-NonInteractive", "-File"], "guides.ps1", commands)
        for step, text in zip(STEPS, printed, strict=True):
            with self.subTest(step.powershell):
                self.assertRegex(text.lower(), "^.*" + pattern(step.output.lower(), AMONG_HEADINGS))
