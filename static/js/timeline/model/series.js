// A time series with fast queries for the mean and the extremes of any range.

import { bisect } from "./intervals.js";

// Each level of extremes sums up this many entries of the level below.
const FAN_OUT = 16;

/** @param {Float64Array} values @param {number} sign 1 for the highest @returns {Float64Array[]} the values, then ever fewer extremes */
function buildExtremeLevels(values, sign) {
  const levels = [values];
  for (let below = values; below.length > FAN_OUT; below = levels[levels.length - 1]) {
    const level = new Float64Array(Math.ceil(below.length / FAN_OUT)).fill(-sign * Infinity);
    for (let index = 0; index < below.length; index++) {
      const block = Math.floor(index / FAN_OUT);
      if (sign * below[index] > sign * level[block]) level[block] = below[index];
    }
    levels.push(level);
  }
  return levels;
}

export class Series {
  /**
   * A reading holds until the next. NaN is a reading that is not known.
   * @param {string} name @param {string} unit @param {Float64Array} times sorted @param {Float64Array} values
   */
  constructor(name, unit, times, values) {
    this.name = name;
    this.unit = unit;
    this.times = times;
    this.values = values;
    /** @type {Map<number, Float64Array[]>} */
    this.levels = new Map();
    /** The integral up to each reading. @type {Float64Array | null} */
    this.areas = null;
  }

  /** The position of the last reading at or before a time, or -1. @param {number} time */
  at(time) {
    const { times } = this;
    return bisect(0, times.length, (index) => times[index] > time) - 1;
  }

  /** The highest or lowest of some readings; infinite if none is known. @param {number} sign 1 or -1 @param {number} [first] @param {number} [stop] */
  extreme(sign, first = 0, stop = this.values.length) {
    let levels = this.levels.get(sign);
    if (!levels) this.levels.set(sign, (levels = buildExtremeLevels(this.values, sign)));
    let best = -Infinity;
    for (let depth = 0; first < stop; depth++, first /= FAN_OUT, stop /= FAN_OUT) {
      const level = levels[depth];
      const isTop = depth === levels.length - 1;
      for (; first < stop && (isTop || first % FAN_OUT); first++) if (sign * level[first] > best) best = sign * level[first];
      for (; first < stop && stop % FAN_OUT; stop--) if (sign * level[stop - 1] > best) best = sign * level[stop - 1];
    }
    return sign * best;
  }

  /** The mean over a stretch, in which unknown time counts as 0. @param {number} start @param {number} end */
  mean(start, end) {
    const { times, values } = this;
    const [first, last] = [this.at(start), this.at(end)];
    if (first === last) return values[first] || 0;
    const areas = (this.areas ??= this.integral());
    const head = (values[first] || 0) * (times[first + 1] - start);
    return (head + areas[last] - areas[first + 1] + (values[last] || 0) * (end - times[last])) / (end - start);
  }

  integral() {
    const { times, values } = this;
    const areas = new Float64Array(times.length);
    for (let index = 1; index < times.length; index++) areas[index] = areas[index - 1] + (values[index - 1] || 0) * (times[index] - times[index - 1]);
    return areas;
  }
}

/** The highest sum of some series at any time. @param {Series[]} all */
export function maxStackedValue(all) {
  const next = new Int32Array(all.length);
  let highest = 0;
  for (let time = -Infinity; time < Infinity; ) {
    let sum = 0;
    let following = Infinity;
    for (let number = 0; number < all.length; number++) {
      const { times, values } = all[number];
      while (times[next[number]] <= time) next[number]++;
      if (next[number]) sum += values[next[number] - 1] || 0;
      if (next[number] < times.length) following = Math.min(following, times[next[number]]);
    }
    highest = Math.max(highest, sum);
    time = following;
  }
  return highest;
}

/** How many intervals are open over time. @param {string} name @param {Float64Array} starts sorted @param {Float64Array} ends sorted */
export function countOpenIntervals(name, starts, ends) {
  const [times, values] = [new Float64Array(2 * starts.length), new Float64Array(2 * starts.length)];
  for (let started = 0, ended = 0; ended < ends.length; ) {
    const index = started + ended;
    times[index] = started < starts.length && starts[started] <= ends[ended] ? starts[started++] : ends[ended++];
    values[index] = started - ended;
  }
  return new Series(name, "count", times, values);
}
