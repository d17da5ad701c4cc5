import assert from "node:assert/strict";
import { test } from "node:test";
import { parseJson } from "../../web/src/api/json";
import { bytes, duration, signed } from "../../web/src/ui/format";

test("only an event's own large integers become text", () => {
  const text = String.raw`{"items": [{"ts": 9007199254740994, "fields": {
    "list": [9007199254740991, -9007199254740993], "real": 12345678901234567890.5e-3, "text": "\\\":12345678901234567"
  }}]}`;
  const fields = {
    list: [9007199254740991, "-9007199254740993"],
    real: Number("12345678901234567890.5e-3"),
    text: String.raw`\":12345678901234567`,
  };
  assert.deepEqual(parseJson(text), { items: [{ ts: 9007199254740994, fields }] });
});

test("sizes and durations take the unit that reads best", () => {
  assert.deepEqual([0, 1023, 1024, 1_572_864, 2 ** 50].map(bytes), ["0 B", "1,023 B", "1 KB", "1.5 MB", "1,024 TB"]);
  assert.deepEqual([0, 1500, 12_345_678, 90e9, 300e9].map(duration), ["0 ns", "1.5 µs", "12.3 ms", "90 s", "5 min"]);
  assert.deepEqual([signed(2048, bytes), signed(-1, bytes), signed(0, bytes)], ["+2 KB", "−1 B", "0 B"]);
});
