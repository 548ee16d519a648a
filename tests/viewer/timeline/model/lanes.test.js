import assert from "node:assert/strict";
import test from "node:test";

import { assignLanes } from "../../../../static/js/timeline/model/lanes.js";
import { countOpenIntervals, maxStackedValue } from "../../../../static/js/timeline/model/series.js";
import { seededIntegers } from "../../random.js";

for (let seed = 0; seed < 3; seed++) {
  test(`a deep queue takes no more lanes than its depth, seed ${seed}`, () => {
    const draw = seededIntegers(seed);
    const start = Float64Array.from({ length: 600 }, () => draw(0, 1000)).sort();
    const end = start.map((time) => time + draw(1, 300));
    const all = Int32Array.from(start.keys());
    const depth = Math.max(...start.map((time) => all.filter((event) => start[event] <= time && time < end[event]).length));
    assert.ok(depth > 32, "deeper than the lanes that are filled first-fit");

    const lanes = assignLanes({ start, end, segmentOf: () => ({ kind: "spans" }) }, all).map(({ members }) => [...members]);

    assert.equal(lanes.length, depth);
    assert.equal(maxStackedValue([countOpenIntervals("", start, end.slice().sort())]), depth);
    assert.deepEqual(Int32Array.from(lanes.flat()).sort(), all);
    for (const lane of lanes) assert.ok(lane.slice(1).every((event, index) => end[lane[index]] <= start[event]));
  });
}
