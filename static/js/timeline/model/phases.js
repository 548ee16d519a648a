// A thread's time as one strip: at each moment, the innermost thing that it did.

import { Coverage, bisect } from "./intervals.js";

/** @typedef {import("./events.js").EventTable} EventTable */

// What reportgen/analysis/timeline/phases.py multiplies shares by.
const SHARE_SCALE = 100;
/** A member that is no event: the computation between a rank's recorded calls. */
export const BETWEEN_CALLS = -1;

export class PhaseStrip {
  /** @param {EventTable} events @param {import("./events.js").Segment} segment @param {boolean} computes between its calls */
  constructor(events, segment, computes) {
    const { header, tables } = events.runs[segment.run];
    this.events = events;
    this.header = header;
    this.computation = /** @type {OperationClass} */ (header.ops.find(({ name }) => name === "computation"));
    /** Stretches that do not overlap, in order. @type {number[]} */
    this.starts = [];
    /** @type {number[]} */
    this.ends = [];
    /** @type {number[]} */
    this.members = [];
    /** @type {Map<OperationClass, Coverage>} */
    this.byClass = new Map();
    this.exact = new Coverage();
    this.mixes = tables.mixes;
    const track = this.mixes?.track ?? [];
    /** Its rows of `mixes`, which stand for merged spans. */
    this.mixRows = [segment.track - 1, segment.track].map((key) => bisect(0, track.length, (row) => track[row] > key));
    this.hasMixes = this.mixRows[0] < this.mixRows[1];
    this.flatten(segment, computes);
  }

  /** @param {import("./events.js").Segment} segment @param {boolean} computes */
  flatten({ first, stop }, computes) {
    const { start, end } = this.events;
    /** @type {number[]} */
    const open = [];
    let now = start[first];
    const advance = (/** @type {number} */ time) => {
      while (open.length && now < time) {
        const inner = open[open.length - 1];
        const until = Math.min(time, end[inner]);
        if (until > now) this.add(now, (now = until), inner);
        if (end[inner] <= time) open.pop();
      }
      if (computes && now < time && time < Infinity) this.add(now, time, BETWEEN_CALLS);
      now = time;
    };
    for (let event = first; event < stop; event++) {
      advance(start[event]);
      open.push(event);
    }
    advance(Infinity);
  }

  /** @param {number} start @param {number} end @param {number} member */
  add(start, end, member) {
    if (this.hasMixes && (member === BETWEEN_CALLS || this.events.field(member, "mixed"))) return;
    this.starts.push(start);
    this.ends.push(end);
    this.members.push(member);
    const op = this.opOf(member);
    let coverage = this.byClass.get(op);
    if (!coverage) this.byClass.set(op, (coverage = new Coverage()));
    coverage.add(start, end);
    if (this.hasMixes) this.exact.add(start, end);
  }

  /** @param {number} member */
  opOf(member) {
    return member === BETWEEN_CALLS ? this.computation : this.events.opOf(member);
  }

  /** The position of the first stretch that ends after a time. @param {number} time */
  indexAt(time) {
    return bisect(0, this.ends.length, (index) => this.ends[index] > time);
  }

  /** The position of the stretch at a time, or -1. @param {number} time */
  at(time) {
    const index = this.indexAt(time);
    return this.starts[index] <= time ? index : -1;
  }

  /** Add each class's time in a stretch. @param {Map<OperationClass, number>} sums @param {number} start @param {number} end */
  addTimes(sums, start, end) {
    /** @param {OperationClass} op @param {number} time */
    const count = (op, time) => {
      if (time > 0) sums.set(op, (sums.get(op) ?? 0) + time);
    };
    for (const [op, coverage] of this.byClass) count(op, coverage.between(start, end));
    if (!this.hasMixes) return;
    const { bin, op, share } = this.mixes;
    const length = this.header.parallel?.binLength ?? Infinity;
    const [first, stop] = this.mixRows;
    let [current, rest] = [-1, 0];
    for (let row = bisect(first, stop, (index) => (bin[index] + 1) * length > start); row < stop && bin[row] * length < end; row++) {
      if (bin[row] !== current) {
        current = bin[row];
        const [from, to] = [Math.max(start, current * length), Math.min(end, (current + 1) * length)];
        rest = to - from - this.exact.between(from, to);
      }
      count(this.header.ops[op[row]], (rest * share[row]) / SHARE_SCALE);
    }
  }

  /** The time outside waits, MPI and the OpenMP runtime. @param {number} start @param {number} end */
  usefulTime(start, end) {
    /** @type {Map<OperationClass, number>} */
    const sums = new Map();
    this.addTimes(sums, start, end);
    return [...sums].reduce((sum, [op, time]) => (op.waits || op.communicates || op.name === "OpenMP runtime" ? sum : sum + time), 0);
  }
}

/**
 * The mean share of each class in some threads' time, always in the same order.
 * @param {PhaseStrip[]} strips @param {number} start @param {number} end @returns {[OperationClass, number][]}
 */
export function classShares(strips, start, end) {
  /** @type {Map<OperationClass, number>} */
  const sums = new Map();
  for (const strip of strips) strip.addTimes(sums, start, end);
  const whole = strips.length * (end - start);
  return strips[0].header.ops.flatMap((op) => (sums.has(op) ? [/** @type {[OperationClass, number]} */ ([op, (sums.get(op) ?? 0) / whole])] : []));
}
