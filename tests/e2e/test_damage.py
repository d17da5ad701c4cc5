"""Data folders that are damaged, or that a newer etwlens wrote; and `etwlens check`."""

import contextlib
import json
import random
import shutil
import sqlite3
import tempfile
import unittest
from pathlib import Path

from etl import PROVIDER, made_up_file
from harness import Service, eventually, posix_only, replay, run
from made_up_shard import MadeUpShard

PAGE = 8192
DAMAGED = 6  # the exit code
VIEWS = ("", "/overview", "/events", "/processes", "/cpu/top", "/heap/snapshots", "/dump", "/export?format=sqlite")
EVERYTHING = "SELECT count(*), total(length(fields)), count(stack_id) FROM events"
RULE = {"name": "watch", "trace": "recorded", "history": True, "every": "100ms", "cooldown": "1ms"}


def contents(folder: Path) -> dict[Path, bytes | None]:
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def overwrite(file: Path, offset: int, size: int) -> None:
    with file.open("r+b") as opened:
        opened.seek(offset)
        opened.write(random.Random(offset).randbytes(size))


def record(service: Service, source: str, name: str) -> str:
    session, trace = replay(service, source, name=name)
    eventually(lambda: service.get(session)["state"] == "stopped")
    return trace


@posix_only
class DamageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        """A folder as a kill leaves it, with a second recording, import and dump to damage."""
        service = cls.enterClassContext(Service("--demo"))
        service.ok("DELETE", "/sessions/demo")
        cls.original = service.data_dir
        service.add(made_up_file(200), "file")
        dump = cls.file_in(cls.original, service.get("/traces/demo-crash")["id"]).with_suffix(".dmp")
        cls.victims = [
            record(service, "demo", "recorded"),
            service.add(service.get("/traces/demo/bundle", images="true")),
            service.add(dump.read_bytes()),
        ]
        cls.everything = service.rows("/traces/demo", EVERYTHING)
        _, growing = replay(service, "demo", speed=100, loop=True)
        eventually(lambda: service.get(growing)["events"])
        service.kill()
        cls.foreign_log = Path(f"{cls.file_in(cls.original, growing)}-wal").read_bytes()

    @staticmethod
    def file_in(folder: Path, trace: str) -> Path:
        return folder / "traces" / f"{trace.removeprefix('/traces/')}.db"

    def copy(self) -> Path:
        return shutil.copytree(self.original, Path(self.enterContext(tempfile.TemporaryDirectory()), "Daten ü #1?"))

    def check(self, folder: Path, code: int) -> str:
        before = contents(folder)
        result = run("check", "--data-dir", folder)
        self.assertEqual(result.returncode, code, result.stdout + result.stderr)
        self.assertTrue(contents(folder) == before, "the check changed the folder")
        return result.stdout + result.stderr

    def test_a_sound_folder_passes_and_one_that_is_in_use_or_absent_is_not_checked(self) -> None:
        self.assertRegex(self.check(self.original, 0), r"(?s)Traces: 9\n.*Damaged: 0\n")
        with Service() as service:
            self.assertIn("Stop it", self.check(service.data_dir, 1))
            self.assertIn("not a data folder", self.check(service.scratch / "absent", 1))
            self.assertFalse((service.scratch / "absent").exists())

    def test_a_damaged_trace_costs_only_itself(self) -> None:
        for name, damage in {
            "header": lambda file: overwrite(file, 0, 100),
            "middle pages": lambda file: overwrite(file, file.stat().st_size // 2, 3 * PAGE),
            "last page": lambda file: overwrite(file, file.stat().st_size - PAGE, PAGE),
            "cut off": lambda file: file.write_bytes(file.read_bytes()[: -3 * PAGE - 100]),
            "zero length": lambda file: file.write_bytes(b""),
            "stale log": lambda file: Path(f"{file}-wal").write_bytes(self.foreign_log),
            "missing": Path.unlink,
        }.items():
            with self.subTest(name):
                folder = self.copy()
                for victim in self.victims:
                    damage(self.file_in(folder, victim))
                report = self.check(folder, DAMAGED)
                self.assertIn("Damaged: 3\n", report)
                for victim in self.victims:
                    self.assertIn(f"etwlens api DELETE {victim}", report)
                with MadeUpShard() as shard, Service(config=shard.config(PROVIDER), data_dir=folder) as service:
                    self.all_else_works(service, shard)
                    self.victims_fail_plainly_and_can_be_deleted(service)
                self.check(folder, 0)

    def all_else_works(self, service: Service, shard: MadeUpShard) -> None:
        self.assertEqual(service.rows("/traces/demo", EVERYTHING), self.everything)
        self.assertIn("demo-crash", [dump["name"] for fault in service.items("/faults") for dump in fault["dumps"]])
        self.assertTrue(service.get("/heap/leaks", trace="demo", pid=4312)["items"])
        self.assertIn("etwlens_data_bytes", service.metrics())

        # The rule meets the damaged recording first, and must live to see the next.
        when = f"SELECT ts, ts = 5000000 AND provider = '{PROVIDER}' AS fires, fields, stack_id FROM events"
        service.ok("POST", "/rules", RULE | {"when": when})
        eventually(lambda: service.get("/rules/watch")["last_check"])
        trace = record(service, "file", "recorded")
        eventually(lambda: service.get("/rules/watch")["firings"] or not service.get("/rules/watch")["enabled"])
        self.assertEqual([f"/traces/{firing['trace']}" for firing in service.items("/firings")], [trace])
        eventually(lambda: len(shard.ids(trace)) == 200)

    def victims_fail_plainly_and_can_be_deleted(self, service: Service) -> None:
        for victim in self.victims:
            for route in [victim + view for view in VIEWS] + [f"/heap/leaks?trace={victim.removeprefix('/traces/')}"]:
                reply = service.call("GET", route)
                self.assertLess(reply.status, 500, (route, reply.body))
            service.ok("DELETE", victim)
            self.assertEqual(list(service.data_dir.rglob(victim.removeprefix("/traces/") + "*")), [])
        eventually(lambda: service.get("/status")["forwarding"]["state"] == "caught_up")

    def test_a_file_that_goes_while_the_service_runs_is_named_and_a_rule_outlives_it(self) -> None:
        with Service(data_dir=self.copy()) as service:
            recorded, imported, _ = self.victims
            self.file_in(service.data_dir, recorded).write_bytes(b"")
            self.file_in(service.data_dir, imported).unlink()
            self.assertIn("is empty", service.problem("GET", f"{recorded}/events")["detail"])
            self.assertIn("is missing", service.problem("GET", f"{imported}/events")["detail"])
            service.ok("POST", "/rules", RULE | {"when": "long_dpc"})
            rule = eventually(lambda: found if (found := service.get("/rules/watch"))["last_check"] else None)
            self.assertEqual((rule["enabled"], rule["unchecked_events"]), (True, self.everything[0][0]))

    def test_the_check_names_a_damaged_artifact_dump_and_file_of_rules(self) -> None:
        folder = self.copy()
        changed, missing, *_ = (folder / "artifacts").iterdir()
        overwrite(changed, 1000, 4)
        missing.unlink()
        self.file_in(folder, self.victims[2]).with_suffix(".dmp").unlink()
        overwrite(folder / "rules.db", 4096, 8192)
        (folder / "sessions.json").write_text("{")
        report = self.check(folder, DAMAGED)
        for name in (
            f"/artifacts/{changed.name}",
            f"/artifacts/{missing.name}",
            self.victims[2],
            "rules.db",
            "sessions",
        ):
            self.assertIn(name, report)
        self.assertIn("Damaged: 5\n", report)

    def test_a_damaged_catalogue_costs_no_trace_if_the_checks_remedy_is_followed(self) -> None:
        folder = self.copy()
        overwrite(folder / "catalog.db", 0, 100)
        self.assertIn("move catalog.db", self.check(folder, DAMAGED))
        self.assertIn("catalog.db", run("serve", "--data-dir", folder, "--port", "0").stderr)
        (folder / "catalog.db").unlink()
        with Service(data_dir=folder) as service:
            self.assertEqual(service.rows("/traces/demo", EVERYTHING), self.everything)
        self.check(folder, 0)

    def test_a_folder_with_any_file_from_a_newer_etwlens_is_refused_untouched(self) -> None:
        with MadeUpShard() as shard, Service(config=shard.config(), data_dir=(complete := self.copy())):
            pass
        (complete / "etwlens-scratch" / "unfinished").write_text("A start would remove this.")
        traces = [self.file_in(Path(), victim) for victim in self.victims[:2]]
        states = [f"{name}.json" for name in ("sessions", "heap-journal", "sampling-journal", "ipt-option")]
        for name in ("catalog.db", "rules.db", "forward.db", *traces, *states):
            with self.subTest(name), tempfile.TemporaryDirectory() as scratch:
                folder, file = Path(scratch, "data"), complete / name
                with contextlib.ExitStack() as newer:
                    if file.suffix == ".json":
                        file.write_text(json.dumps({"version": 99}))
                        newer.callback(file.unlink)
                    else:
                        # Copied while it is open, so that a file with a log has the change only there.
                        database = newer.enter_context(contextlib.closing(sqlite3.connect(file)))
                        [[version]] = database.execute("PRAGMA user_version")
                        database.execute("PRAGMA user_version = 99")
                        newer.callback(database.execute, f"PRAGMA user_version = {version}")
                    shutil.copytree(complete, folder)
                before = contents(folder)
                refusal = run("serve", "--data-dir", folder, "--port", "0")
                self.assertEqual(refusal.returncode, 1)
                self.assertRegex(refusal.stderr, f"{file.name} is from a newer etwlens")
                self.assertTrue(contents(folder) == before, "the folder was changed")
                self.assertIn("newer etwlens", self.check(folder, 1))
