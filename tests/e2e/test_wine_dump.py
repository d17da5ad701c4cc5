"""A real x64 dump: programs/crasher.c is built with its PDB, and crashes under Wine.

It runs only where WINEPREFIX names a prefix, as in `scripts/test --windows`.
"""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from harness import BINARY, PATIENCE_SECONDS, Service

SOURCE = Path(__file__).with_name("programs") / "crasher.c"
CLANG = shutil.which("clang-14") or shutil.which("clang")
GCC = shutil.which("x86_64-w64-mingw32-gcc-posix")
OWN_FRAMES = ["store_byte", "copy_item", "read_items", "compare", "sort_items", "main"]


def call(*command: Any, folder: Path) -> str:
    # Not a pipe, which Wine's background processes would keep open.
    with tempfile.TemporaryFile("w+") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        status = subprocess.call(command, cwd=folder, timeout=PATIENCE_SECONDS, **streams)
        output.seek(0)
        assert status == 0, f"{command[0]} gave {status}: {output.read()}"
        return output.read().strip()


def functions(stack: list[Any], module: str = "crasher.exe") -> list[str]:
    return [frame["function"] for frame in stack if frame["module"] == module]


@unittest.skipUnless(shutil.which("wine") and os.environ.get("WINEPREFIX"), "needs Wine and a WINEPREFIX")
@unittest.skipUnless(CLANG and GCC, "needs clang and MinGW")
class WineDumpTest(unittest.TestCase):
    def crash(self, level: str) -> Path:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        libgcc = Path(call(GCC, "-print-libgcc-file-name", folder=folder)).parent
        options = ["--target=x86_64-w64-mingw32", level, "-g", "-gcodeview", "-fuse-ld=lld", "-Wl,--pdb=crasher.pdb"]
        call(CLANG, *options, f"-L{libgcc}", SOURCE, "-ldbghelp", "-o", "crasher.exe", folder=folder)
        call("wine", "crasher.exe", "crasher.dmp", folder=folder)
        return folder

    @unittest.skipUnless(BINARY.suffix == ".exe", "only the Windows program looks at a module's own path")
    def test_the_files_are_found_where_they_ran(self) -> None:
        service = self.enterContext(Service())
        route = service.add((self.crash("-O0") / "crasher.dmp").read_bytes())
        self.assertEqual(functions(service.get(f"{route}/dump")["stack"])[: len(OWN_FRAMES)], OWN_FRAMES)

    def test_its_dumps_unwind_to_the_known_frames_and_group(self) -> None:
        service = self.enterContext(Service())
        for level in ("-O0", "-O2"):
            folder = self.crash(level)
            # The Windows program would find them where they ran.
            files = {name: (folder / name).read_bytes() for name in ("crasher.exe", "crasher.pdb")}
            for name in files:
                (folder / name).unlink()
            route = service.add((folder / "crasher.dmp").read_bytes(), f"crasher{level}")
            unnamed = service.get(f"{route}/dump")
            self.assertTrue(unnamed["stack_complete"], "the dump's own memory has the unwind data")
            self.assertEqual(unnamed["signature"]["basis"], "offsets")

            for name, content in files.items():
                service.ok("POST", "/artifacts", content, name=name)
            dump = service.get(f"{route}/dump")
            stack = dump["stack"]
            self.assertEqual([frame["address"] for frame in stack], [frame["address"] for frame in unnamed["stack"]])
            self.assertEqual(functions(stack)[: len(OWN_FRAMES)], OWN_FRAMES)
            self.assertEqual([frame["module"] for frame in stack[-2:]], ["kernel32.dll", "ntdll.dll"])
            self.assertEqual(stack[4]["module"], "msvcrt.dll")
            self.assertEqual({frame["found_by"] for frame in stack[2:]}, {"unwind_data"})
            self.assertIn("store_byte(nowhere", SOURCE.read_text().splitlines()[stack[1]["line"] - 1])
            self.assertIn("at crasher!store_byte", dump["findings"][0]["text"])

            (parked,) = (thread for thread in service.items(f"{route}/threads") if not thread["faulted"])
            self.assertEqual((functions(parked["stack"]), parked["stack_complete"]), (["park"], True))

        (fault,) = service.items("/faults")
        self.assertEqual(fault["count"], 2)
        self.assertEqual(fault["signature"]["frames"], [f"crasher!{name}" for name in OWN_FRAMES[:3]])
