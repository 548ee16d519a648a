// Events in lanes, within which none overlap.

import { Coverage, bisect } from "./intervals.js";

/** @typedef {import("./events.js").EventTable} EventTable */

export class Lane {
  /** @param {EventTable} events @param {Int32Array} members in the order of time */
  constructor(events, members) {
    this.events = events;
    this.members = members;
    this.kind = members.length ? events.segmentOf(members[0]).kind : "spans";
    /** The summed duration before each member. */
    this.before = new Float64Array(members.length + 1);
    for (let index = 0; index < members.length; index++) {
      this.before[index + 1] = this.before[index] + events.end[members[index]] - events.start[members[index]];
    }
    /** @type {WeakMap<object, Lane>} */
    this.subsets = new WeakMap();
  }

  /** The position of the first member that ends at or after a time. @param {number} time @param {number} [from] */
  indexAt(time, from = 0) {
    const { members } = this;
    const { end } = this.events;
    return bisect(from, members.length, (index) => end[members[index]] >= time);
  }

  /** The time that members cover before a time. @param {number} time @param {number} index of the first that ends at or after it */
  coveredUntil(time, index) {
    return this.before[index] + (index < this.members.length ? Math.max(0, time - this.events.start[this.members[index]]) : 0);
  }

  /** The members that touch a stretch of time. @param {number} start @param {number} end */
  between(start, end) {
    const { members } = this;
    const first = this.indexAt(start);
    return members.subarray(first, bisect(first, members.length, (index) => this.events.start[members[index]] > end));
  }

  /** The member at a time, or else the nearest within `tolerance`; -1 if there is none. @param {number} time @param {number} tolerance */
  eventNear(time, tolerance) {
    const { start, end } = this.events;
    const index = this.indexAt(time);
    const distance = (/** @type {number} */ event) => Math.max(0, start[event] - time, time - end[event]);
    const near = [...this.members.subarray(Math.max(0, index - 1), index + 1)].filter((event) => distance(event) <= tolerance);
    return near.sort((a, b) => distance(a) - distance(b))[0] ?? -1;
  }

  /** @param {import("./events.js").EventSet} set */
  subset(set) {
    let lane = this.subsets.get(set);
    if (!lane) this.subsets.set(set, (lane = new Lane(this.events, this.members.filter((event) => set.flags[event]))));
    return lane;
  }
}

// A queue may be a thousand packets deep. Past this many lanes, any free one is taken.
const FIRST_FIT_LANES = 32;

/** Each event takes the first free lane. @param {EventTable} events @param {Iterable<number>} members sorted by start */
function firstFit({ start, end }, members) {
  /** @type {number[]} */
  const busyUntil = [];
  /** @type {number[][]} */
  const lanes = [];
  let turn = 0;
  for (const event of members) {
    let lane = 0;
    while (lane < Math.min(FIRST_FIT_LANES, lanes.length) && busyUntil[lane] > start[event]) lane++;
    if (lane === FIRST_FIT_LANES) {
      // Packets leave in their order, so the lane after the last one taken is the next to be free.
      const deep = lanes.length - FIRST_FIT_LANES;
      let tried = 0;
      while (tried < deep && busyUntil[FIRST_FIT_LANES + ((turn + tried) % deep)] > start[event]) tried++;
      lane = tried < deep ? FIRST_FIT_LANES + ((turn + tried) % deep) : lanes.length;
      turn = lane - FIRST_FIT_LANES + 1;
    }
    (lanes[lane] ??= []).push(event);
    busyUntil[lane] = end[event];
  }
  return lanes;
}

/** A lane for each depth. Of two spans that overlap there, the shorter goes to extra lanes below. @param {EventTable} events @param {Int32Array} members */
function lanesByDepth(events, members) {
  const { start, end, depth } = events;
  /** @type {number[][]} */
  const lanes = [];
  const extra = [];
  for (let index = 0; index < members.length; index++) {
    const event = members[index];
    const lane = (lanes[depth[event]] ??= []);
    const last = lane.length ? lane[lane.length - 1] : -1;
    if (last < 0 || end[last] <= start[event]) lane.push(event);
    else if (end[last] - start[last] >= end[event] - start[event]) extra.push(event);
    else extra.push(...lane.splice(-1, 1, event));
  }
  return [...lanes, ...firstFit(events, extra.sort((a, b) => a - b))];
}

/** @param {EventTable} events @param {Int32Array} members sorted by start @param {boolean} [nested] whether they are one thread's spans */
export function assignLanes(events, members, nested = false) {
  return (nested ? lanesByDepth : firstFit)(events, members).map((lane) => new Lane(events, new Int32Array(lane)));
}

/** @param {EventTable} events @param {Int32Array} members sorted by start */
export function coverageOf(events, members) {
  const coverage = new Coverage();
  const { start, end, parent } = events;
  for (let index = 0; index < members.length; index++) {
    const event = members[index];
    // A span right after its parent adds nothing.
    if (index === 0 || parent[event] !== members[index - 1]) coverage.add(start[event], end[event]);
  }
  return coverage;
}

/** @param {{first: number, stop: number}} segment */
export function segmentEvents({ first, stop }) {
  const members = new Int32Array(stop - first);
  for (let index = 0; index < members.length; index++) members[index] = first + index;
  return members;
}

/** @param {Int32Array[]} parts */
export function concatEvents(parts) {
  const all = new Int32Array(parts.reduce((sum, part) => sum + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    all.set(part, offset);
    offset += part.length;
  }
  return all;
}

/** @param {EventTable} events @param {Int32Array[]} parts each sorted by start */
export function mergeByStart(events, parts) {
  if (parts.length === 1) return parts[0];
  const { start } = events;
  // An array's sort merges runs that are already in order, which a typed array's does not.
  return new Int32Array(Array.from(concatEvents(parts)).sort((a, b) => start[a] - start[b]));
}
