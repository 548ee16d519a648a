// All events of a timeline's runs in one set of columns. An event is its position in them.

import { FRAME_NAMES } from "./frames.js";
import { equalRanges } from "./intervals.js";

/** @typedef {"spans" | "samples" | "marks" | "blocks" | "running" | "frames" | "queued"} EventKind */
/** @typedef {{name: string, label: string, module: string, colour: string, op: OperationClass, fn: number}} EventName */
/**
 * The events of one kind on one track. `first - base` is the first one's row in its table.
 * @typedef {{run: number, track: number, kind: EventKind, first: number, stop: number, base: number}} Segment
 */
/**
 * `ahead` if it leads away from the queried event. A `routed` launch goes through a
 * queue, and each step of that submission chain is a flow too.
 * @typedef {{source: number, target: number, kind: string, ahead: boolean, routed?: boolean}} Flow
 */

/** @type {EventKind[]} */
const KINDS = ["spans", "samples", "marks", "blocks", "running", "frames", "queued"];
// Flow events can form a cycle.
const MAX_CHAIN_LENGTH = 16;
export const MESSAGE_FLOWS = ["message", "request"];
const MERGED_COLOUR = "#aab2bf";

export class EventTable {
  /** @param {RunTimeline[]} runs */
  constructor(runs) {
    this.runs = runs;
    this.count = runs.reduce((sum, { tables }) => KINDS.reduce((n, kind) => n + (tables[kind]?.start.length ?? 0), sum), 0);
    this.start = new Float64Array(this.count);
    this.end = new Float64Array(this.count);
    this.name = new Int32Array(this.count);
    this.args = new Int32Array(this.count).fill(-1);
    this.parent = new Int32Array(this.count).fill(-1);
    this.depth = new Int32Array(this.count);
    this.segment = new Int32Array(this.count);
    /** For a packet or its work: the previous call or packet in its submission chain, or -1. */
    this.predecessor = new Int32Array(this.count).fill(-1);
    /** The events that have a predecessor. @type {number[]} */
    this.queued = [];
    /** @type {EventName[]} */
    this.names = [];
    /** @type {string[]} */
    this.argumentTexts = [];
    /** @type {Segment[]} */
    this.segments = [];
    /** Each run's first event, which is its first span, and its first name. @type {{event: number, name: number}[]} */
    this.bases = [];
    let next = 0;
    runs.forEach((_, run) => (next = this.addRun(run, next)));
  }

  /** @param {number} run @param {number} base @returns {number} the next free position */
  addRun(run, base) {
    const { header, tables } = this.runs[run];
    const [nameBase, argsBase] = [this.names.length, this.argumentTexts.length];
    this.bases.push({ event: base, name: nameBase });
    const { names, ops } = header;
    names.name.forEach((name, index) => {
      const [module, colour, fn] = [names.module[index], names.colour[index], names.function[index]];
      this.names.push({ name, label: names.label[index] || name, module, colour, op: ops[names.op[index]], fn });
    });
    this.argumentTexts = this.argumentTexts.concat(header.arguments);

    for (const kind of KINDS) {
      const table = tables[kind];
      for (const { key: track, first, stop } of table ? equalRanges(table.track) : []) {
        const segment = { run, track, kind, first: base + first, stop: base + stop, base };
        this.segment.fill(this.segments.push(segment) - 1, segment.first, segment.stop);
        const { start, duration, name, node, args } = table;
        const own = name || node || kind === "frames" || kind === "queued" ? 0 : this.addName(kind === "blocks" ? "merged short spans" : header.tracks.label[track]);
        for (let row = first; row < stop; row++) {
          this.start[base + row] = start[row];
          this.end[base + row] = start[row] + (duration ? duration[row] : 0);
          this.name[base + row] = name ? nameBase + name[row] : node ? nameBase + tables.nodes.name[node[row]] : own;
          if (args && args[row] >= 0) this.args[base + row] = argsBase + args[row];
        }
        if (kind === "spans" && header.tracks.kind[track] === "thread") this.nestSpans(segment);
      }
      if (table && kind === "frames") this.nameFrames(table.status, base);
      if (table && kind === "queued") this.addDerivedPackets(table, base, this.bases[run].event);
      base += table?.start.length ?? 0;
    }
    const { source, target, kind } = tables.flows;
    const [first, queue] = [this.bases[run].event, header.flowKinds.indexOf("queue")];
    for (let flow = 0; flow < kind.length; flow++) if (kind[flow] === queue) this.linkSubmission(first + source[flow], first + target[flow]);
    return base;
  }

  /** @param {Float64Array} statuses @param {number} base */
  nameFrames(statuses, base) {
    const names = FRAME_NAMES.map((name) => this.addName(name));
    statuses.forEach((status, row) => (this.name[base + row] = names[status]));
  }

  /** A derived packet takes its work's name, but not its class or colour. @param {TimelineTables[string]} table @param {number} base @param {number} firstSpan */
  addDerivedPackets({ call, work }, base, firstSpan) {
    /** @type {number[]} */
    const names = [];
    for (let row = 0; row < call.length; row++) {
      const span = firstSpan + work[row];
      this.name[base + row] = names[this.name[span]] ??= this.addName(this.nameOf(span).name, this.nameOf(span).label);
      this.linkSubmission(firstSpan + call[row], base + row);
      this.linkSubmission(base + row, span);
    }
  }

  /** @param {number} source @param {number} target the next step of a submission chain */
  linkSubmission(source, target) {
    if (this.predecessor[target] < 0) this.queued.push(target);
    this.predecessor[target] = source;
  }

  /** The packets that an event came through, the latest first, and at last their call. @param {number} event */
  submissionChain(event) {
    const chain = [];
    for (let step = this.predecessor[event]; step >= 0 && chain.length < MAX_CHAIN_LENGTH; step = this.predecessor[step]) chain.push(step);
    return chain;
  }

  /** The call that starts an event's submission chain, or -1. @param {number} event */
  callOf(event) {
    let call = this.predecessor[event];
    for (let steps = 1; call >= 0 && this.predecessor[call] >= 0 && steps < MAX_CHAIN_LENGTH; steps++) call = this.predecessor[call];
    return call;
  }

  /** @param {string} name @param {string} [label] */
  addName(name, label = name) {
    const op = { name: "", colour: MERGED_COLOUR, waits: false, communicates: false };
    return this.names.push({ name, label, module: "", colour: MERGED_COLOUR, op, fn: -1 }) - 1;
  }

  /** A parent is the latest-started span that contains its child whole. @param {Segment} segment */
  nestSpans({ first, stop }) {
    const { start, end, parent, depth } = this;
    for (let event = first + 1; event < stop; event++) {
      const reach = Math.max(end[event], start[event] + 1);
      let above = event - 1;
      while (above >= 0 && end[above] < reach) above = parent[above];
      parent[event] = above;
      depth[event] = above < 0 ? 0 : depth[above] + 1;
    }
  }

  /** @param {number} event */
  segmentOf(event) {
    return this.segments[this.segment[event]];
  }

  /** @param {number} event */
  nameOf(event) {
    return this.names[this.name[event]];
  }

  /** A column of the table that the event came from. @param {number} event @param {string} column */
  field(event, column) {
    const { run, kind, base } = this.segmentOf(event);
    return /** @type {number | undefined} */ (this.runs[run].tables[kind][column]?.[event - base]);
  }

  /** A sample has the class of its call path, as has a span of an MPI or OpenMP run. @param {number} event */
  opOf(event) {
    const { run, kind, base } = this.segmentOf(event);
    const { header, tables } = this.runs[run];
    if (kind === "spans" && header.parallel) return header.ops[tables.spans.op[event - base]] ?? this.nameOf(event).op;
    if (kind !== "samples") return this.nameOf(event).op;
    return header.ops[tables.nodes.op[tables.samples.node[event - base]]];
  }

  /** @param {number} event @returns {Record<string, unknown>} */
  argumentsOf(event) {
    return this.args[event] < 0 ? {} : JSON.parse(this.argumentTexts[this.args[event]]);
  }

  /** The position after an event's last descendant; they all follow it directly. @param {number} event */
  subtreeEnd(event) {
    const { stop } = this.segmentOf(event);
    let next = event + 1;
    while (next < stop && this.depth[next] > this.depth[event]) next++;
    return next;
  }

  /** @param {number} event */
  childrenOf(event) {
    const children = [];
    for (let next = event + 1, stop = this.subtreeEnd(event); next < stop; next++) {
      if (this.parent[next] === event) children.push(next);
    }
    return children;
  }

  /** The flows that start or end at a span or inside it, and their whole submission chains. @param {number} event */
  flowsOf(event) {
    const { run, kind, base } = this.segmentOf(event);
    /** @type {Flow[]} */
    const found = [];
    if (kind !== "spans" && kind !== "queued") return found;
    const { header, tables } = this.runs[run];
    const { source, target, kind: kinds } = tables.flows;
    const [low, high] = [event - base, this.subtreeEnd(event) - base];
    for (let flow = 0; kind === "spans" && flow < source.length; flow++) {
      if ((source[flow] >= low && source[flow] < high) || (target[flow] >= low && target[flow] < high)) {
        const [name, ahead] = [header.flowKinds[kinds[flow]], source[flow] >= low && source[flow] < high];
        const routed = name === "launch" && this.predecessor[base + target[flow]] >= 0;
        // The callers of an MPI call would have thousands of messages.
        const isCallers = MESSAGE_FLOWS.includes(name) && source[flow] !== low && target[flow] !== low;
        if (name !== "queue" && !isCallers) found.push({ source: base + source[flow], target: base + target[flow], kind: name, ahead, routed });
      }
    }
    return found.concat(this.submissionFlows(event, base + high));
  }

  /** The submission steps that lead to an event, or away from it and its descendants. @param {number} event @param {number} stop @returns {Flow[]} */
  submissionFlows(event, stop) {
    const { predecessor, start } = this;
    const ahead = [];
    for (const target of this.queued) {
      let [step, steps] = [predecessor[target], 1];
      for (; step >= 0 && (step < event || step >= stop) && steps < MAX_CHAIN_LENGTH; steps++) step = predecessor[step];
      if (step >= event && step < stop) ahead.push({ target, from: step, steps });
    }
    // Sorted by chain, so that drawing only the first arrows still gives whole chains.
    ahead.sort((a, b) => a.from - b.from || a.steps - b.steps || start[a.target] - start[b.target]);
    const flow = (/** @type {number} */ target, /** @type {boolean} */ isAhead) => ({ source: predecessor[target], target, kind: "queue", ahead: isAhead });
    return [event, ...this.submissionChain(event)].slice(0, -1).map((target) => flow(target, false)).concat(ahead.map(({ target }) => flow(target, true)));
  }
}

/** Some events, in order and with a quick test for membership. */
export class EventSet {
  /** @param {number} count of all events @param {Iterable<number>} [members] */
  constructor(count, members = []) {
    this.flags = new Uint8Array(count);
    /** @type {number[]} */
    this.list = [];
    for (const event of members) {
      if (!this.flags[event]) this.list.push(event);
      this.flags[event] = 1;
    }
  }

  /** @param {number} event */
  has(event) {
    return this.flags[event] === 1;
  }
}
