import assert from "node:assert/strict";
import { test } from "node:test";
import { Lifetime } from "../../web/src/ui/lifetime";

test("each signal ends the one before it, and none outlives the parent", () => {
  const parent = new AbortController();
  const lifetime = new Lifetime(parent.signal);
  const [first, second] = [lifetime.renew(), lifetime.renew()];
  assert.deepEqual([first.aborted, second.aborted], [true, false]);
  parent.abort();
  assert.deepEqual([second.aborted, lifetime.renew().aborted], [true, true]);
});
