"""The stack records of real kernel traces, against the counts of an independent reader."""

import json

from harness import ServiceTest, shared_data

STACK_GROUP = 0x1800
KEYS = """WITH keys AS MATERIALIZED (
    SELECT opcode, ts, fields ->> 'StackKey' AS key FROM events WHERE provider = 'def2fe46-7bd6-4b80-bd94-f57fe20d0ce3'
    AND opcode IN (35, 36, 37, 38)),
  defined AS MATERIALIZED (SELECT key, max(ts) AS last, count(*) AS times FROM keys WHERE opcode < 37 GROUP BY 1)
SELECT (SELECT count(*) FROM keys WHERE opcode >= 37),
  (SELECT count(*) FROM keys JOIN defined USING (key) WHERE opcode >= 37 AND ts <= last),
  (SELECT count(*) FROM defined WHERE times > 1)"""
# Stacks and references to keys. The keys' definitions belong to no event.
RECORDS = """SELECT opcode, count(*) FROM events
WHERE provider = 'def2fe46-7bd6-4b80-bd94-f57fe20d0ce3' AND opcode IN (32, 37, 38) GROUP BY 1"""


class KernelDetailTest(ServiceTest):
    def test_stack_records_and_keys_have_the_known_counts(self) -> None:
        for name, known in json.loads(shared_data("etl/kernel-detail.json"))["files"].items():
            with self.subTest(name):
                query = f"{self.service.add(shared_data(f'etl/{name}'), name)}/query?timeout=100s"
                records = self.service.ok("POST", query, {"sql": RECORDS})["rows"]
                self.assertEqual({f"{STACK_GROUP + code:x}": count for code, count in records}, known["stack_records"])
                wanted = ("stack_key_references", "stack_key_references_resolved", "stack_keys_defined_more_than_once")
                self.assertEqual(self.service.ok("POST", query, {"sql": KEYS})["rows"], [[known[n] for n in wanted]])
