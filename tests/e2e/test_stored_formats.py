"""Data folders and bundles that released versions wrote still give the answers that they gave then."""

import json
import math
import unittest
from collections.abc import Iterator
from typing import Any

from stored_folder import BUNDLE, FIXTURES, FROM_BUNDLE, answer, forwarded, opened


def differences(then: Any, now: Any, where: str) -> Iterator[str]:
    """An object may have gained fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from differences(value, now[key], f"{where}.{key}") if key in now else [f"{where}.{key} is gone"]
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now)):
            yield from differences(*pair, f"{where}[{index}]")
    elif then != now and not (isinstance(then, float) and isinstance(now, float) and math.isclose(then, now)):
        yield f"{where} was {then!r}, and is {now!r}"


class StoredFormatsTest(unittest.TestCase):
    maxDiff = None

    def test_each_stored_folder_is_whole(self) -> None:
        archives = sorted(FIXTURES.glob("*.tar.xz"))
        self.assertTrue(archives)
        for archive in archives:
            with self.subTest(archive.name), opened(archive) as service:
                then = json.loads(archive.with_name(archive.name.replace(".tar.xz", ".json")).read_text())
                found = list(differences(then["forwarded"], forwarded(service), "forwarded"))
                service.add((service.data_dir / BUNDLE).read_bytes(), FROM_BUNDLE)
                for question, value in then["answers"].items():
                    found += differences(value, answer(service, question), question)
                self.assertEqual(found, [])

    def test_a_missing_or_changed_value_is_noticed_and_a_new_field_is_not(self) -> None:
        then = {"kept": [{"a": 1}], "gone": None, "changed": 2}
        self.assertEqual(
            list(differences(then, {"kept": [{"a": 1, "new": 0}], "changed": 3}, "reply")),
            ["reply.gone is gone", "reply.changed was 2, and is 3"],
        )
