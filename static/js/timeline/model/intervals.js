// Searching sorted times, and the time that intervals cover.

/**
 * The first position in [low, high) at which a test holds, given that it holds at all later ones.
 * @param {number} low @param {number} high @param {(position: number) => boolean} predicate
 */
export function bisect(low, high, predicate) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (predicate(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Each distinct value of a sorted column, with its range of rows [first, stop). @param {Float64Array} keys */
export function* equalRanges(keys) {
  for (let first = 0; first < keys.length; ) {
    const key = keys[first];
    const stop = bisect(first, keys.length, (row) => keys[row] !== key);
    yield { key, first, stop };
    first = stop;
  }
}

/** The union of intervals, which must be added in the order of their starts. */
export class Coverage {
  constructor() {
    /** @type {number[]} */
    this.starts = [];
    /** @type {number[]} */
    this.ends = [];
    /** The time covered before each interval. @type {number[]} */
    this.before = [];
  }

  /** @param {number} start @param {number} end */
  add(start, end) {
    const last = this.ends.length - 1;
    if (last >= 0 && start <= this.ends[last]) {
      this.ends[last] = Math.max(this.ends[last], end);
    } else if (end > start) {
      this.before.push(last < 0 ? 0 : this.before[last] + this.ends[last] - this.starts[last]);
      this.starts.push(start);
      this.ends.push(end);
    }
  }

  /** @param {number} time */
  until(time) {
    const { starts } = this;
    const last = bisect(0, starts.length, (index) => starts[index] > time) - 1;
    return last < 0 ? 0 : this.before[last] + Math.min(time, this.ends[last]) - starts[last];
  }

  /** @param {number} start @param {number} end */
  between(start, end) {
    return this.until(end) - this.until(start);
  }
}
