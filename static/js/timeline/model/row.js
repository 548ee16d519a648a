// A row of the timeline, and how busy it is.

import { Coverage } from "./intervals.js";
import { concatEvents, coverageOf, mergeByStart, segmentEvents } from "./lanes.js";
import { PhaseStrip } from "./phases.js";

/** @typedef {import("./events.js").EventTable} EventTable */

// The share of a bar that an instant event counts for: enough to get the minimum height.
const INSTANT_SHARE = 1e-9;
// A strip of more threads than this is drawn from an evenly spaced sample of them.
const MAX_STRIPS = 32;

/** The time that merged spans cover in a range, taken as evenly spread over each block. @param {EventTable} events @param {import("./lanes.js").Lane} lane @param {number} start @param {number} end @param {string} column */
function mergedTime(events, lane, start, end, column) {
  let sum = 0;
  for (const block of lane.between(start, end)) {
    const inside = Math.min(end, events.end[block]) - Math.max(start, events.start[block]);
    sum += ((events.field(block, column) ?? 0) * inside) / (events.end[block] - events.start[block]);
  }
  return sum;
}

export class TimelineRow {
  /** @param {EventTable} events @param {string} id @param {number} run @param {string} kind @param {string} label */
  constructor(events, id, run, kind, label) {
    this.events = events;
    this.id = id;
    this.run = run;
    this.kind = kind;
    this.label = label;
    this.ident = "";
    // What a search looks at besides the label.
    this.about = "";
    this.colour = "";
    /** @type {TimelineRow | null} */
    this.parent = null;
    /** @type {TimelineRow[]} */
    this.children = [];
    /** The events that belong to this row. @type {import("./events.js").Segment[]} */
    this.segments = [];
    /** Events of other rows that it shows again, sorted by start. @type {Int32Array | null} */
    this.mirrored = null;
    /** @type {import("./lanes.js").Lane[]} */
    this.lanes = [];
    /** @type {import("./series.js").Series[]} */
    this.counter = [];
    /** Whether its counter's series are parts of a whole. */
    this.isStack = false;
    /** @type {Coverage | null} */
    this.offCpu = null;
    /** "busiest" or "most waiting". @type {string[]} */
    this.marks = [];
    /** For a representative rank, its group such as "group 1"; "outlier" for an outlier. */
    this.role = "";
    this.openByDefault = true;
    /** @type {{all: Coverage, waits: Coverage, communication: Coverage} | null} */
    this.cachedCoverage = null;
    /** The threads that it sums up, though they are not its children. @type {TimelineRow[] | null} */
    this.summedThreads = null;
    /** Its height as a strip of phases, which depends on how many there are. */
    this.stripHeight = 0;
    /** @type {PhaseStrip[] | null} */
    this.cachedStrips = null;
  }

  /** Whether it is a thread of an MPI or OpenMP run, whose time its phases account for. */
  get isStrip() {
    return this.kind === "thread" && this.hasPhases;
  }

  /** Whether it shows phases while it is collapsed. */
  get hasPhases() {
    if (!this.events.runs[this.run].header.parallel) return false;
    if (this.kind === "thread") return this.segments.some(({ kind }) => kind !== "marks");
    return this.summedThreads !== null || this.children.some(/** @returns {boolean} */ (child) => child.hasPhases);
  }

  /** The phases of its threads. @returns {PhaseStrip[]} */
  get strips() {
    if (this.cachedStrips) return this.cachedStrips;
    if (this.kind !== "thread") {
      const threads = this.workers.filter(({ hasPhases }) => hasPhases);
      // An odd stride avoids aliasing with team sizes and with pairs of ranks.
      let stride = Math.ceil(threads.length / MAX_STRIPS);
      if (stride % 2 === 0) stride += 1;
      return (this.cachedStrips = threads.filter((_, index) => index % stride === 0).flatMap(({ strips }) => strips));
    }
    const [segment] = this.segments.filter(({ kind }) => kind !== "marks");
    const computes = segment.kind === "spans" && this.events.runs[this.run].header.parallel?.computing.includes(segment.track);
    // Where every span was merged, only their shares are left.
    const own = segment.kind === "blocks" ? { ...segment, stop: segment.first } : segment;
    return (this.cachedStrips = [new PhaseStrip(this.events, own, Boolean(computes))]);
  }

  /** @param {TimelineRow} child */
  addChild(child) {
    child.parent = this;
    this.children.push(child);
    return child;
  }

  /** This row and its descendants. @returns {Generator<TimelineRow>} */
  *subtree() {
    yield this;
    for (const child of this.children) yield* child.subtree();
  }

  /** This row and its ancestors, the nearest first. */
  *pathToRoot() {
    for (let row = /** @type {TimelineRow | null} */ (this); row; row = row.parent) yield row;
  }

  get canOpen() {
    return this.children.length > 0 || this.lanes.length > 1 || this.counter.length > 0 || this.isStrip;
  }

  /** The rows that it sums up, though they are not its children. @returns {TimelineRow[]} */
  get sources() {
    return this.summedThreads ?? ((this.kind === "all streams" && this.parent?.children.filter(({ kind }) => kind === "stream")) || []);
  }

  ownEvents() {
    return concatEvents(this.segments.map(segmentEvents));
  }

  /** The part of a range in which its run was recorded; it ends before it starts if there is none. @param {number} start @param {number} end @returns {TimeRange} */
  withinRun(start, end) {
    return [Math.max(0, start), Math.min(end, this.events.runs[this.run].header.length)];
  }

  /** From its first event to its last. @returns {TimeRange} */
  get lifetime() {
    const { start, end } = this.events;
    return [
      this.lanes.reduce((first, { members }) => Math.min(first, start[members[0]] ?? first), Infinity),
      this.lanes.reduce((last, { members }) => Math.max(last, end[members[members.length - 1]] ?? last), -Infinity),
    ];
  }

  get coverage() {
    if (!this.cachedCoverage) {
      const { events } = this;
      const timed = this.segments.filter(({ kind }) => kind === "spans" || kind === "samples");
      const members = this.mirrored ?? mergeByStart(events, timed.map(segmentEvents));
      const [waits, communication] = [new Coverage(), new Coverage()];
      for (let index = 0; this.kind === "thread" && index < members.length; index++) {
        const event = members[index];
        const op = events.opOf(event);
        if (op.waits) waits.add(events.start[event], events.end[event]);
        else if (op.communicates) communication.add(events.start[event], events.end[event]);
      }
      this.cachedCoverage = { all: coverageOf(events, members), waits, communication };
    }
    return this.cachedCoverage;
  }

  /** The rows whose mean is this row's utilisation. @returns {TimelineRow[]} */
  get workers() {
    if (this.summedThreads) return this.summedThreads;
    if (!this.children.length) return this.lanes.length ? [this] : [];
    for (const kind of ["thread", "all streams", "core", "queue", "frames"]) {
      const found = [...this.subtree()].filter((row) => row.kind === kind);
      if (found.length) return found;
    }
    return [];
  }

  /** The time in which this row itself worked. @param {number} start @param {number} end */
  busyTime(start, end) {
    if (this.isStrip) return Math.min(end - start, this.strips[0].usefulTime(start, end));
    const { all, waits } = this.coverage;
    return Math.min(end - start, all.between(start, end) - waits.between(start, end) + this.mergedSpanTime(start, end));
  }

  /** The time that only merged spans cover: of this row, or `onDevice` of all streams. @param {number} start @param {number} end */
  mergedSpanTime(start, end, onDevice = this.kind === "all streams") {
    const column = onDevice ? "deviceBare" : "bare";
    return this.lanes.reduce((sum, lane) => (lane.kind === "blocks" ? sum + mergedTime(this.events, lane, start, end, column) : sum), 0);
  }

  /** False if it has only instants and samples without a period, and so no utilisation. */
  get hasDuration() {
    return this.coverage.all.starts.length > 0 || this.lanes.some(({ kind }) => kind === "blocks");
  }

  /** The time for utilisation bars: busy time, or a tiny amount for each instant event. @param {number} start @param {number} end */
  activity(start, end) {
    return this.hasDuration ? this.busyTime(start, end) : this.lanes.reduce((sum, lane) => sum + lane.between(start, end).length * INSTANT_SHARE * (end - start), 0);
  }

  /** The part of its working time that a thread or a device spent in communication. */
  get communicationTime() {
    if (this.isStrip) return 0;
    if (this.kind === "thread") return this.coverage.communication.until(Infinity);
    const lanes = this.kind === "all streams" ? this.lanes.filter(({ members }) => this.events.nameOf(members[0]).op.communicates) : [];
    return lanes.reduce((sum, { before }) => sum + before[before.length - 1], 0);
  }

  /** Between its first and last event, the time in which it did not work. */
  get waitTime() {
    const { starts, ends } = this.coverage.all;
    const [first, last] = [starts[0] ?? 0, ends.at(-1) ?? 0];
    return last - first - this.busyTime(first, last);
  }
}

/**
 * The summed working time of some rows of one run, and its share of their time while that run
 * lasted. Both are null where the run did not exist.
 * @param {TimelineRow[]} workers @param {number} from @param {number} to
 */
export function utilisation(workers, from, to) {
  const [start, end] = workers[0]?.withinRun(from, to) ?? [0, 0];
  if (end <= start) return { time: null, share: null };
  const time = workers.reduce((sum, row) => sum + row.busyTime(start, end), 0);
  return { time, share: time / (workers.length * (end - start)) };
}
