import assert from "node:assert/strict";
import test from "node:test";

import { Store, formatHash, parseHash } from "../../static/js/store.js";

test("settings survive the URL, and only the watchers of changed keys run", () => {
  const text = "a&b=?#% +ü";
  const [first, second, calls] = [new Store(), new Store(), []];
  first.set({ text, gone: "" });
  second.set({ stale: "1", same: "" });
  for (const key of ["text", "stale", "same"]) second.watch([key], () => calls.push(key));
  calls.length = 0;

  second.load(parseHash(formatHash("run1-x", String(first))).query);

  assert.deepEqual([...second.values], [["text", text]]);
  assert.deepEqual(calls, ["text", "stale"]);
});

test("a hash has a question mark only before settings", () => {
  assert.equal(formatHash("run1-x", ""), "#run1-x");
  assert.equal(formatHash("run1-x", "a=1"), "#run1-x?a=1");
});
