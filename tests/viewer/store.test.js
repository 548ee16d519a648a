import assert from "node:assert/strict";
import test from "node:test";

import { Store, formatHash } from "../../static/js/store.js";

test("only the watchers of changed keys run, and an empty value removes its key", () => {
  const [store, calls] = [new Store(), []];
  store.set({ stale: "1", same: "2" });
  for (const key of ["text", "stale", "same"]) store.watch([key], () => calls.push(key));
  calls.length = 0;

  store.set({ text: "a", stale: "", same: "2" });

  assert.equal(String(store), "same=2&text=a");
  assert.deepEqual(calls, ["text", "stale"]);
});

test("a hash has a question mark only before settings", () => {
  assert.equal(formatHash("run1-x", ""), "#run1-x");
  assert.equal(formatHash("run1-x", "a=1"), "#run1-x?a=1");
});
