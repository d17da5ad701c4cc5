#!/usr/bin/env python3
"""Usage: scripts/tidy.py BUILD_FOLDER...

Runs clang-tidy on each unit or lone file, as the first of the build folders that has it compiles it. One that
passed is not checked again, in any clone, until it, a file of ours that it includes, its flags or the checks change.
The passes are kept in ETWLENS_CACHE, which scripts/lint sets.
"""
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parents[1]
PASSES = Path(os.environ["ETWLENS_CACHE"], "tidy")
OWN_INCLUDE = re.compile(rb'^#include "([^"]+)"', re.MULTILINE)


def clang_flags(command: str) -> list[str]:
    """What of a GCC command decides how a file is parsed. The precompiled header is left out."""
    compiler, *words = shlex.split(command.replace("-isystem ", "-isystem"))
    flags = [word for word in words if word.startswith(("-D", "-I", "-isystem", "-std="))]
    # MinGW defines __cpuidex, and clang's cpuid.h would again.
    return flags + ["--target=x86_64-w64-mingw32", "-D__CPUID_H"] if "mingw" in compiler else flags


def project_name(source: Path) -> str:
    """The same for a unit in whichever build folder."""
    return re.sub(r"^build/[^/]+/", "", source.relative_to(ROOT).as_posix())


def sources(build_folders: list[str]) -> dict[Path, list[str]]:
    found: dict[str, tuple[Path, list[str]]] = {}
    for folder in build_folders:
        for entry in json.loads(Path(folder, "compile_commands.json").read_text()):
            file = Path(entry["file"]).resolve()
            root = Path(folder).resolve()
            if file.is_relative_to(root / "units") or not file.is_relative_to(root):
                found.setdefault(project_name(file), (file, clang_flags(entry["command"])))
    return dict(found.values())


def with_own_headers(source: Path) -> list[Path]:
    files = [source]
    for file in files:
        headers = (ROOT / name.decode() for name in OWN_INCLUDE.findall(file.read_bytes()))
        files.extend(header for header in headers if header not in files and header.exists())
    return files


@functools.cache
def tool_version() -> bytes:
    return subprocess.check_output([TIDY, "--version"]).splitlines()[0]


def fingerprint(source: Path, flags: list[str]) -> str:
    digest = hashlib.sha256(tool_version() + shlex.join([project_name(source), *flags]).replace(str(ROOT), "").encode())
    for file in [ROOT / ".clang-tidy", *with_own_headers(source)]:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def passes(source: Path, flags: list[str]) -> bool:
    record = PASSES / fingerprint(source, flags)
    if record.exists():
        return True
    run = subprocess.run([TIDY, "--quiet", source, "--", *flags], capture_output=True, text=True, errors="replace")
    if run.returncode != 0:
        print(run.stdout or f"{source}: {run.stderr}", flush=True)
        return False
    record.touch()
    return True


def main() -> int:
    PASSES.mkdir(parents=True, exist_ok=True)
    files = sources(sys.argv[1:])
    with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or os.cpu_count() or 1)) as pool:
        failures = list(pool.map(passes, files.keys(), files.values())).count(False)
    print(f"clang-tidy objects to {failures} of {len(files)} files.")
    return 1 if failures or not files else 0


if __name__ == "__main__":
    sys.exit(main())
