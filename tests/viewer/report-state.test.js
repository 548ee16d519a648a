import assert from "node:assert/strict";
import test from "node:test";

import { ReportState } from "../../static/js/report-state.js";

const PAGES = ["overview", "run1"];
const query = (values) => String(new URLSearchParams(values));

test("the settings of all pages survive the URL, whichever page is shown", () => {
  const state = new ReportState(PAGES);
  state.stores.get("overview").set({ "tl.offsets": "0_5", "a.filter.cycles:u": "a&b=?#% +ü" });
  state.stores.get("run1").set({ flame: "run1:f" });
  for (const shown of PAGES) {
    const again = new ReportState(PAGES);
    again.open(state.format(shown), shown);
    assert.deepEqual(again.values, state.values);
  }
});

test("a link adds to the work, once, and takes nothing from it", () => {
  const state = new ReportState(PAGES);
  const store = state.stores.get("run1");
  store.set({ "tl.marks": '[[1,5,"mine"],[2,7,"both"]]', "tl.groups": '[["io","0.1"]]', "tl.top": "0.1", "tl.bottom": "0.3", zoom: "1" });
  const link = query({ "tl.marks": '[[1,6,"theirs"],[9,7,"both"],[5,8,""]]', "tl.groups": '[["io","0.2"],["gpu","0.4"]]', "tl.top": "0.2", "tl.bottom": "" });
  for (const _ of [1, 2]) state.add(link, "run1", () => true);
  assert.deepEqual(Object.fromEntries(store.values), {
    "tl.marks": '[[1,5,"mine"],[2,7,"both"],[3,6,"theirs"],[5,8,""]]',
    "tl.groups": '[["io","0.1","0.2"],["gpu","0.4"]]',
    "tl.top": "0.1_0.2",
    "tl.bottom": "0.3",
  });
  state.add(query({ "tl.marks": '[[1,6,"cut' }), "run1");
  assert.equal(JSON.parse(store.get("tl.marks")).length, 4);
});

test("a copy starts with its work, and its URL says what was deleted", () => {
  const saved = "run1:tl.top=0.1&run1:tl.bottom=0.2&run1:zoom=3";
  const [state, again] = [new ReportState(PAGES, saved), new ReportState(PAGES, saved)];
  state.stores.get("run1").set({ "tl.top": "" });
  again.open(state.format("overview"), "overview");
  assert.equal(String(again.stores.get("run1")), "tl.bottom=0.2");
});
