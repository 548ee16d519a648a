// A row of the timeline, and how busy it is.

import { Coverage } from "./intervals.js";
import { byStart, coverageOf, joined, membersOf } from "./lanes.js";
import { Phases } from "./phases.js";

/** @typedef {import("./events.js").Events} Events */

// Too small a share to make a bar any taller than the lowest.
const TRACE = 1e-9;
// A strip of more threads than this is drawn from an even choice of them.
const MOST_STRIPS = 32;

/** Merged spans cover a part of their block; where in it is unknown. @param {Events} events @param {import("./lanes.js").Lane} lane @param {number} start @param {number} end */
function mergedTime(events, lane, start, end) {
  let sum = 0;
  for (const block of lane.between(start, end)) {
    const inside = Math.min(end, events.end[block]) - Math.max(start, events.start[block]);
    sum += ((events.field(block, "bare") ?? 0) * inside) / (events.end[block] - events.start[block]);
  }
  return sum;
}

export class TimelineRow {
  /** @param {Events} events @param {string} id @param {number} run @param {string} kind @param {string} label */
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
    /** The events whose home it is. @type {import("./events.js").Segment[]} */
    this.segments = [];
    /** Events of other rows that it shows again, sorted by start. @type {Int32Array | null} */
    this.borrowed = null;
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
    /** Of a rank that stands for others: "group 1" and on, or "outlier". */
    this.role = "";
    this.usuallyOpen = true;
    /** @type {{all: Coverage, waits: Coverage, talks: Coverage} | null} */
    this.coverages = null;
    /** The threads that it sums up, though they are not its children. @type {TimelineRow[] | null} */
    this.summed = null;
    /** Its height as a strip of phases, which depends on how many there are. */
    this.stripHeight = 0;
    /** @type {Phases[] | null} */
    this.knownStrips = null;
  }

  /** Whether it is a thread of an MPI or OpenMP run, whose time its phases account for. */
  get isStrip() {
    return this.kind === "thread" && this.hasPhases;
  }

  /** Whether it shows phases while it is collapsed. */
  get hasPhases() {
    if (!this.events.runs[this.run].header.parallel) return false;
    if (this.kind === "thread") return this.segments.some(({ kind }) => kind !== "marks");
    return this.summed !== null || this.children.some(/** @returns {boolean} */ (child) => child.hasPhases);
  }

  /** The phases of its threads. @returns {Phases[]} */
  get strips() {
    if (this.knownStrips) return this.knownStrips;
    if (this.kind !== "thread") {
      const threads = this.workers.filter(({ hasPhases }) => hasPhases);
      // An odd stride does not fall in step with teams or with pairs of ranks.
      const stride = threads.length > MOST_STRIPS ? Math.ceil(threads.length / MOST_STRIPS) | 1 : 1;
      return (this.knownStrips = threads.filter((_, index) => index % stride === 0).flatMap(({ strips }) => strips));
    }
    const [segment] = this.segments.filter(({ kind }) => kind !== "marks");
    const computes = segment.kind === "spans" && this.events.runs[this.run].header.parallel?.computing.includes(segment.track);
    // Where every span was merged, only their shares are left.
    const own = segment.kind === "blocks" ? { ...segment, stop: segment.first } : segment;
    return (this.knownStrips = [new Phases(this.events, own, Boolean(computes))]);
  }

  /** @param {TimelineRow} child */
  adopt(child) {
    child.parent = this;
    this.children.push(child);
    return child;
  }

  /** Itself and all below it. @returns {Generator<TimelineRow>} */
  *subtree() {
    yield this;
    for (const child of this.children) yield* child.subtree();
  }

  /** Itself and all above it. */
  *lineage() {
    for (let row = /** @type {TimelineRow | null} */ (this); row; row = row.parent) yield row;
  }

  get canOpen() {
    return this.children.length > 0 || this.lanes.length > 1 || this.counter.length > 0 || this.isStrip;
  }

  /** The events of this row and those below it, each once. */
  allEvents() {
    const own = [...this.subtree()].flatMap((row) => row.segments.map(membersOf));
    const borrowed = [...this.subtree()].flatMap((row) => (row.borrowed ? [row.borrowed] : []));
    return joined(own.length ? own : borrowed);
  }

  get coverage() {
    if (!this.coverages) {
      const { events } = this;
      const lasting = this.segments.filter(({ kind }) => kind === "spans" || kind === "samples");
      const members = this.borrowed ?? byStart(events, lasting.map(membersOf));
      const [waits, talks] = [new Coverage(), new Coverage()];
      for (let index = 0; this.kind === "thread" && index < members.length; index++) {
        const event = members[index];
        const op = events.opOf(event);
        if (op.waits) waits.add(events.start[event], events.end[event]);
        else if (op.communicates) talks.add(events.start[event], events.end[event]);
      }
      this.coverages = { all: coverageOf(events, members), waits, talks };
    }
    return this.coverages;
  }

  /** The rows whose mean is this row's utilisation. @returns {TimelineRow[]} */
  get workers() {
    if (this.summed) return this.summed;
    if (!this.children.length) return this.lanes.length ? [this] : [];
    for (const kind of ["thread", "all streams", "core", "queue", "frames"]) {
      const found = [...this.subtree()].filter((row) => row.kind === kind);
      if (found.length) return found;
    }
    return [];
  }

  /** The time in which this row itself worked. @param {number} start @param {number} end */
  working(start, end) {
    if (this.isStrip) return Math.min(end - start, this.strips[0].useful(start, end));
    const { all, waits } = this.coverage;
    return Math.min(end - start, all.between(start, end) - waits.between(start, end) + this.merged(start, end));
  }

  /** The time that only merged spans cover. @param {number} start @param {number} end */
  merged(start, end) {
    return this.lanes.reduce((sum, lane) => (lane.kind === "blocks" ? sum + mergedTime(this.events, lane, start, end) : sum), 0);
  }

  /** Instants and samples without a period take no time that could be a share of any. */
  get takesTime() {
    return this.coverage.all.starts.length > 0 || this.lanes.some(({ kind }) => kind === "blocks");
  }

  /** For bars: its working time, or else a trace of one for each event. @param {number} start @param {number} end */
  activity(start, end) {
    return this.takesTime ? this.working(start, end) : this.lanes.reduce((sum, lane) => sum + lane.between(start, end).length * TRACE * (end - start), 0);
  }

  /** The part of its working time that a thread or a device spent in communication. */
  get communicating() {
    if (this.isStrip) return 0;
    if (this.kind === "thread") return this.coverage.talks.until(Infinity);
    const lanes = this.kind === "all streams" ? this.lanes.filter(({ members }) => this.events.nameOf(members[0]).op.communicates) : [];
    return lanes.reduce((sum, { before }) => sum + before[before.length - 1], 0);
  }

  /** Between its first and last event, the time in which it did not work. */
  get waiting() {
    const { starts, ends } = this.coverage.all;
    const [first, last] = [starts[0] ?? 0, ends.at(-1) ?? 0];
    return last - first - this.working(first, last);
  }
}

/** The summed working time of some rows, and its share of their time. @param {TimelineRow[]} workers @param {number} start @param {number} end */
export function utilisation(workers, start, end) {
  const time = workers.reduce((sum, row) => sum + row.working(start, end), 0);
  return { time, share: time / (workers.length * (end - start)) };
}
