"""What scripts/package has left in build/packages, and a build from a clone. scripts/test --packages runs this.

Nothing is installed on this machine: each package is unpacked into a scratch folder, whose path has spaces.
"""

import os
import re
import shutil
import subprocess
import tarfile
import tempfile
import unittest
import zipfile
from pathlib import Path
from unittest import mock

import harness
from harness import ROOT, Service

PACKAGES = ROOT / "build" / "packages"
NOBODY = 65534
EMBEDDED = {"Boost", "CLI11", "nlohmann/json", "protozero", "uPlot", "Zycore", "GCC runtime"}
# The title of the notice for each library that a link line may name. Windows' own need none.
TITLES = {"cpprest": "cpprestsdk", "crypto": "OpenSSL", "ssl": "OpenSSL", "sqlite3": "SQLite", "z": "zlib"}
TITLES |= {"mspack": "libmspack"} | {name: name for name in ("fmt", "pugixml", "spdlog", "zstd", "Zydis")}
PART_OF_WINDOWS = set(
    "advapi32 bcrypt comdlg32 crypt32 gdi32 kernel32 msvcrt mswsock ole32 oleaut32 psapi shell32 user32 uuid winhttp "
    "winspool ws2_32".split()
)


def output(*command: str | Path, **options) -> str:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
    return result.stdout + result.stderr


def package(pattern: str) -> Path:
    (found,) = PACKAGES.glob(pattern)
    return found


class PackageTest(unittest.TestCase):
    scratch: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="etwlens packages ")))

    def assert_serves_the_demo(self, *command: str | Path) -> None:
        with mock.patch.object(harness, "COMMAND", command), Service("--demo") as service:
            self.assertIn(b"app.js", service.send("GET", "/").body)
            self.assertIn("orders.exe", [process["name"] for process in service.items("/traces/demo/processes")])
            self.assertEqual(service.cli("api", "GET", "/healthz").stdout, "ok\n")

    def assert_has_the_documents(self, folder: Path) -> None:
        for name in ("README.md", "LICENSE", "docs/install.md", "fleet/schema.sql", "profiles/ipt.wprp"):
            self.assertEqual((folder / name).read_bytes(), (ROOT / name).read_bytes())

    def assert_notices_cover(self, folder: Path, preset: str, *others: str) -> None:
        link_line = output("ninja", "-C", ROOT / "build" / preset, "-t", "commands", "etwlens").splitlines()[-1]
        linked = set(re.findall(r"(?: -l|/lib)(\w+)(?:\.a|\.so[.\d]*)?(?= |$)", link_line)) - PART_OF_WINDOWS
        self.assertIn("cpprest", linked)
        _, *parts = re.split(r"\n={80}\n(.*)\n={80}\n", (folder / "THIRD-PARTY-NOTICES.txt").read_text("utf-8"))
        notices = dict(zip(parts[::2], parts[1::2], strict=True))
        for name in {TITLES[library] for library in linked} | EMBEDDED | set(others):
            text = "".join(text for title, text in notices.items() if name in title)
            self.assertRegex(text, r"(?i)copyright", name)


class Checksums(unittest.TestCase):
    def test_they_cover_both_packages(self) -> None:
        checked = output("sha256sum", "--check", "SHA256SUMS", cwd=PACKAGES).splitlines()
        self.assertEqual(checked, [f"{package(pattern).name}: OK" for pattern in ("*.deb", "*.zip")])


class WindowsZip(PackageTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        with zipfile.ZipFile(package("*.zip")) as archive:
            archive.extractall(cls.scratch)
        (cls.folder,) = cls.scratch.iterdir()
        cls.program = cls.folder / "etwlens.exe"

    def test_it_serves_the_demo_under_wine(self) -> None:
        self.assert_serves_the_demo("wine", self.program)

    def test_it_has_the_documents_and_a_notice_for_each_library(self) -> None:
        self.assert_has_the_documents(self.folder)
        self.assert_notices_cover(self.folder, "windows", "MinGW")

    def test_it_has_the_sources_to_relink_libmspack(self) -> None:
        for name in ("RELINKING.txt", "libmspack/COPYING.LIB", "libmspack/mspack/cabd.c"):
            self.assertTrue((self.folder / "source" / name).exists(), name)
        with tarfile.open(self.folder / "source" / "etwlens-source.tar.gz") as source:
            names = {name.partition("/")[2] for name in source.getnames()}
        self.assertLessEqual({"scripts/build", "service/main.cpp", "cmake/third_party/mspack/CMakeLists.txt"}, names)

    def test_the_program_has_a_version_and_a_manifest(self) -> None:
        resources = output("x86_64-w64-mingw32-windres", "--input", self.program, "--output-format", "rc")
        self.assertIn(f'VALUE "ProductVersion", "{self.folder.name.split("-")[1]}"', resources)
        self.assertRegex(resources, r"RT_MANIFEST")
        self.assertIn(b'level="asInvoker"', self.program.read_bytes())

    def test_the_program_has_aslr_and_dep_and_needs_only_windows(self) -> None:
        headers = output("x86_64-w64-mingw32-objdump", "-p", self.program)
        for mark in ("DYNAMIC_BASE", "HIGH_ENTROPY_VA", "NX_COMPAT", "PE File Base Relocations"):
            self.assertTrue(mark in headers, mark)
        self.assertLessEqual(set(re.findall(r"dll name: (\S+)\.dll", headers.lower())), PART_OF_WINDOWS)


class DebianPackage(PackageTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.root = cls.scratch / "unpacked"
        output("dpkg-deb", "--extract", package("*.deb"), cls.root)
        cls.program = cls.root / "usr/bin/etwlens"

    def test_it_serves_the_demo(self) -> None:
        self.assert_serves_the_demo(self.program)

    def test_it_has_the_documents_and_a_notice_for_each_library(self) -> None:
        self.assert_has_the_documents(self.root / "usr/share/doc/etwlens")
        self.assert_notices_cover(self.root / "usr/share/doc/etwlens", "release")

    def test_it_depends_on_its_libraries(self) -> None:
        depends = output("dpkg-deb", "--field", package("*.deb"), "Depends")
        for name in ("libc6", "libmspack0", "libsqlite3-0", "libssl3", "libzstd1"):
            self.assertIn(f"{name} (>= ", depends)

    def test_the_program_is_stripped_and_hardened(self) -> None:
        facts = output("readelf", "--wide", "--sections", "--segments", "--dynamic", "--dyn-syms", self.program)
        for mark in (r"Flags:.* PIE", "GNU_RELRO", "BIND_NOW", r"GNU_STACK.* RW ", "__stack_chk_fail", r"__\w+_chk@"):
            self.assertTrue(re.search(mark, facts), mark)
        self.assertFalse(".symtab" in facts)

    def test_lintian_has_no_complaint(self) -> None:
        self.assertNotRegex(output("lintian", "--fail-on", "error,warning", package("*.deb")), r"(?m)^[EW]: ")

    def test_systemd_accepts_the_unit_and_finds_it_well_confined(self) -> None:
        unit = self.scratch / "etwlens.service"
        text = (self.root / "usr/lib/systemd/system/etwlens.service").read_text()
        unit.write_text(text.replace("=/usr/bin/etwlens ", f'="{self.program}" '))
        self.assertEqual(output("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit), "")
        output("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)

    def test_installing_adds_the_user_and_the_service_and_purging_keeps_the_data(self) -> None:
        # As an ordinary user, so that a script which forgot the root could change nothing outside it.
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        user = NOBODY if os.geteuid() == 0 else None
        os.chown(root, user or -1, -1)
        deb = shutil.copy(package("*.deb"), root)

        def in_root(*command: str | Path) -> str:
            return output("fakeroot", *command, user=user, cwd=root, env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})

        dpkg = ("dpkg", f"--root={root}", "--force-script-chrootless", "--force-depends", "--log=dpkg.log")
        wanted = root / "etc/systemd/system/multi-user.target.wants/etwlens.service"
        in_root("mkdir", "-p", "etc", "var/lib/dpkg")
        in_root(*dpkg, "--install", deb)
        self.assertRegex((root / "etc/passwd").read_text(), r"(?m)^etwlens:.*:/var/lib/etwlens:.*nologin$")
        self.assertTrue(wanted.is_symlink())

        in_root("install", "-D", "/dev/null", "var/lib/etwlens/token")
        self.assertIn("are kept", in_root(*dpkg, "--purge", "etwlens"))
        self.assertFalse(wanted.is_symlink() or (root / "usr/bin/etwlens").exists())
        self.assertTrue((root / "var/lib/etwlens/token").exists())


class FromSource(PackageTest):
    def test_a_clone_of_the_last_commit_builds_installs_and_serves_the_demo(self) -> None:
        # With a space in its path, ccache would compile it all again.
        clone = Path(self.enterContext(tempfile.TemporaryDirectory())) / "clone"
        prefix = self.scratch / "installed here"
        output("git", "clone", "--quiet", ROOT.as_uri(), clone)
        output("cmake", "--preset", "release", cwd=clone)
        output("cmake", "--build", "build/release", "--target", "etwlens", cwd=clone)
        output("cmake", "--install", "build/release", "--prefix", prefix, cwd=clone)
        shutil.rmtree(clone)
        self.assert_serves_the_demo(prefix / "bin/etwlens")
        self.assertTrue((prefix / "share/man/man1/etwlens.1").exists())
