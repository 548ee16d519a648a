import assert from "node:assert/strict";
import test from "node:test";

import { Series } from "../../../../static/js/timeline/model/series.js";
import { seededIntegers } from "../../random.js";

for (let seed = 0; seed < 5; seed++) {
  test(`extremes and means equal those of a plain loop, seed ${seed}`, () => {
    const draw = seededIntegers(seed);
    const times = Float64Array.from({ length: 1000 }, (_, index) => (index ? draw(0, 3000) : 0)).sort();
    const values = times.map(() => draw(-500, 500));
    const series = new Series("", "", times, values);
    const valueByTick = new Float64Array(3000);
    times.forEach((time, index) => valueByTick.fill(values[index], time));

    for (let query = 0; query < 30; query++) {
      const first = draw(0, 999);
      const stop = draw(first + 1, 1000);
      assert.equal(series.extreme(-1, first, stop), Math.min(...values.subarray(first, stop)));
      assert.equal(series.extreme(1, first, stop), Math.max(...values.subarray(first, stop)));
      const ticks = valueByTick.subarray(3 * first, 3 * stop);
      const mean = ticks.reduce((sum, value) => sum + value) / ticks.length;
      assert.ok(Math.abs(series.mean(3 * first, 3 * stop) - mean) < 1e-9, `mean of ${first} to ${stop}`);
    }
  });
}
