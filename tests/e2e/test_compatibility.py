"""A program written against a release keeps working: all that interface.py recorded of it still holds."""

import re
import unittest

import interface
from harness import ROOT, posix_only

RECORD = ROOT / "tests" / "compatibility" / "interface.txt"


def broken_promises(recorded: set[str], today: set[str]) -> list[str]:
    # A field may stop being null or absent, and a parameter may stop being required.
    kept = {line + weaker for line in today for weaker in ("", " nullable", " optional", " nullable optional")}
    gone = [f"gone: {line}" for line in recorded - kept if " requires " not in line]
    demands = [f"new: {line}" for line in today - recorded if " requires " in line and binds_old_calls(line, recorded)]
    return sorted(gone + demands)


def binds_old_calls(demand: str, recorded: set[str]) -> bool:
    """Not if its route is new, or the object that it is a field of."""
    route, place = re.fullmatch(r"(.*) requires (\S+)", demand).groups()
    owner = f"{route} takes {place.rpartition('.')[0]} " if "." in place else f"{route} scope "
    return any(line.startswith(owner) for line in recorded)


class Compatibility(unittest.TestCase):
    maxDiff = None

    @posix_only
    def test_all_that_was_released_is_still_there(self) -> None:
        recorded = set(RECORD.read_text(encoding="utf-8").splitlines())
        self.assertEqual(broken_promises(recorded, interface.describe()), [])
        for kind in ("route", "schema", "table", "command", "exit", "setting", "metric"):
            self.assertTrue(any(line.startswith(kind + " ") for line in recorded), kind)

    def test_only_what_breaks_a_program_counts(self) -> None:
        route = {"route x GET scope read"}
        recorded = route | {"route x GET field a string nullable", "route x GET requires b"}
        looser = route | {"route x GET field a string", "route x GET requires new.c", "route y GET requires d"}
        self.assertEqual(broken_promises(recorded, looser), [])
        self.assertEqual(
            broken_promises(recorded, route | {"route x GET field a integer", "route x GET requires e"}),
            ["gone: route x GET field a string nullable", "new: route x GET requires e"],
        )
