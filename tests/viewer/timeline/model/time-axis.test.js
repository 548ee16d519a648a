import assert from "node:assert/strict";
import test from "node:test";

import { formatTimeRange, parseOffset, rulerTicks, zoomView } from "../../../../static/js/timeline/model/time-axis.js";

for (const [view, clock, base, labels] of [
  [[0, 4e9], null, "", ["0 s", "1 s", "2 s", "3 s", "4 s"]],
  [[1e6, 2e6], null, "", ["1 ms", "1.5 ms", "2 ms"]],
  [[-2e3, 2e3], null, "", ["-2 µs", "-1 µs", "0 µs", "1 µs", "2 µs"]],
  [[-500, 3e3], null, "", ["0 µs", "1 µs", "2 µs", "3 µs"]],
  [[12_345_678_905, 12_345_678_945], null, "12.3456789 s", ["+10 ns", "+20 ns", "+30 ns", "+40 ns"]],
  [[0, 4e8], [86_400, 950_000_000], "1970-01-02 00:00:00 UTC", ["+1 s", "+1.1 s", "+1.2 s", "+1.3 s"]],
]) {
  test(`the ruler's labels from ${view.join(" to ")} ns`, () => {
    const ruler = rulerTicks(view, 4, clock);
    assert.equal(ruler.base, base);
    assert.deepEqual(ruler.ticks.map(({ label }) => label), labels);
  });
}

test("zooming keeps its anchor and its bounds", () => {
  assert.deepEqual(zoomView([0, 1000], 0.5, 200, [0, 1000]), [100, 600]);
  assert.deepEqual(zoomView([800, 1000], 2, 900, [0, 1000]), [600, 1000]);
  assert.deepEqual(zoomView([0, 12], 0.1, 0, [0, 1000]), [0, 10]);
});

test("a typed offset needs its unit, unless it is 0", () => {
  assert.deepEqual(["1.5", "1500", "0", "1500 ns", "+2 ms", "-1.5us", "1,200.5 s"].map(parseOffset), [NaN, NaN, 0, 1500, 2e6, -1500, 1200.5e9]);
});

test("a range that stops just short of a round time reads as ending there", () => {
  assert.deepEqual([[3e9, 3_099_999_999], [0, 1234]].map(formatTimeRange), ["3 s to 3.1 s", "0 s to 1.234 µs"]);
});
