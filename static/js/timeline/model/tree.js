// The tree of rows: runs, hosts, processes, threads, cores, devices, streams and counters.

import { arrangeRows } from "./default-layout.js";
import { VSYNC } from "./frames.js";
import { Coverage, equalRanges } from "./intervals.js";
import { Lane, assignLanes, mergeByStart, segmentEvents } from "./lanes.js";
import { TimelineRow } from "./row.js";
import { Series } from "./series.js";

/** @typedef {import("./events.js").EventTable} EventTable */
/** @typedef {import("./events.js").Segment} Segment */

const LANE_ORDER = ["marks", "spans", "blocks", "samples"];
// With more rows of a kind than this, a device would push the threads off the screen.
const MAX_UNGROUPED_ROWS = 4;

/**
 * Derived packets duplicate launches, so their rows only mirror them and no total counts them.
 * A thread that has no time of its own shows when it was on a core.
 * @param {TimelineTree} tree @param {TimelineRow[]} rows by track @param {Segment[]} segments
 */
function addMirroredLanes(tree, rows, segments) {
  for (const segment of segments) {
    const row = rows[segment.track];
    if (segment.kind !== "queued" && (segment.kind !== "running" || row.hasDuration)) continue;
    row.mirrored = segmentEvents(segment);
    row.cachedCoverage = null;
    row.lanes = row.lanes.concat(assignLanes(tree.events, row.mirrored));
    if (segment.kind === "queued") tree.indexLanes(row);
  }
}

/** @param {TimelineRow} device @param {TimelineRow[]} rows @param {string} kind @param {string} label */
function groupRows(device, rows, kind, label) {
  const group = new TimelineRow(device.events, `${device.id}.${kind}`, device.run, kind, label);
  device.children = device.children.filter((row) => !rows.includes(row));
  for (const row of rows) group.addChild(row);
  device.addChild(group).openByDefault = false;
}

/** @param {TimelineRow} device */
function groupExcessRows(device) {
  const derived = device.children.filter(({ kind, mirrored }) => kind === "queue" && mirrored);
  if (derived.length > MAX_UNGROUPED_ROWS) groupRows(device, derived, "queues", `${derived.length} queues (derived)`);
  const counters = device.children.filter(({ kind }) => kind === "counter");
  const further = [...counters.filter(({ isStack }) => isStack), ...counters.filter(({ isStack }) => !isStack)].slice(MAX_UNGROUPED_ROWS);
  if (further.length > 1) groupRows(device, further, "metrics", `${further.length} more metrics`);
}

export class TimelineTree {
  /** @param {EventTable} events */
  constructor(events) {
    this.events = events;
    /** Each event's lane in its row. */
    this.laneOf = new Int32Array(events.count);
    /** By run, then by track. @type {TimelineRow[][]} */
    this.trackRows = [];
    /** Cores by run, then by number. @type {Map<number, TimelineRow>[]} */
    this.coreRows = [];
    /** By run. @type {Int32Array[]} */
    this.criticalOrders = [];
    this.roots = events.runs.map((_, run) => this.buildRun(run));
    this.all = this.roots.flatMap((root) => [...root.subtree()]);
    /** By run: the times at which the display refreshed. */
    this.vsyncTimes = events.runs.map((_, run) => this.findVsyncTimes(run));
    this.byId = new Map(this.all.map((row) => [row.id, row]));
  }

  /** The row that an event belongs to. A run-wide mark belongs to the run's row. @param {number} event */
  rowOf(event) {
    const { run, track, kind } = this.events.segmentOf(event);
    const core = kind === "running" && this.coreRows[run].get(this.events.field(event, "core") ?? -1);
    return core || (this.trackRows[run][track] ?? this.roots[run]);
  }

  /** @param {number} run */
  findVsyncTimes(run) {
    const { header, tables: { marks } } = this.events.runs[run];
    const name = header.names.name.lastIndexOf(VSYNC);
    // Several threads may mark the same refresh.
    return marks.start.filter((_, row) => marks.name[row] === name).sort().filter((time, row, all) => time !== all[row - 1]);
  }

  /** The rows of a run's critical path in the order of time. @param {number} run */
  criticalOrder(run) {
    const { start } = this.events.runs[run].tables.critical;
    return (this.criticalOrders[run] ??= segmentEvents({ first: 0, stop: start.length }).sort((a, b) => start[a] - start[b]));
  }

  /** @param {number} run */
  buildRun(run) {
    const { events } = this;
    const { header, tables } = events.runs[run];
    const root = new TimelineRow(events, `${run}`, run, "run", header.name);
    const { tracks } = header;
    /** @type {TimelineRow[]} */
    const rows = (this.trackRows[run] = []);
    tracks.kind.forEach((kind, track) => {
      const row = new TimelineRow(events, `${run}.${track}`, run, kind, tracks.label[track]);
      row.ident = tracks.ident[track];
      row.about = [kind, tracks.name[track], row.ident, tracks.about[track]].filter(Boolean).join(" · ");
      rows.push((rows[tracks.parent[track]] ?? root).addChild(row));
    });
    const segments = events.segments.filter((segment) => segment.run === run);
    for (const segment of segments) if (segment.kind !== "running" && segment.kind !== "queued") (rows[segment.track] ?? root).segments.push(segment);
    for (const row of [root, ...rows]) this.addLanes(row);
    addMirroredLanes(this, rows, segments);
    for (const { key, first, stop } of equalRanges(tables.offCpu.track)) {
      const off = (rows[key].offCpu = new Coverage());
      for (let row = first; row < stop; row++) off.add(tables.offCpu.start[row], tables.offCpu.start[row] + tables.offCpu.duration[row]);
    }
    for (const row of rows) if (row.kind === "device") this.addAllStreams(row);
    this.addCores(root, segments);
    this.addCounters(root, rows);
    for (const row of rows) if (row.kind === "device") groupExcessRows(row);
    header.ranks?.track.forEach((track, index) => (rows[track].role = header.ranks?.role[index] ?? ""));
    arrangeRows(root, header.rowColours);
    return root;
  }

  /** @param {TimelineRow} row */
  addLanes(row) {
    row.segments.sort((a, b) => LANE_ORDER.indexOf(a.kind) - LANE_ORDER.indexOf(b.kind));
    for (const segment of row.segments) {
      row.lanes = row.lanes.concat(assignLanes(this.events, segmentEvents(segment), row.kind === "thread" && segment.kind === "spans"));
    }
    this.indexLanes(row);
  }

  /** @param {TimelineRow} row which its lanes' events belong to */
  indexLanes({ lanes }) {
    lanes.forEach(({ members }, lane) => {
      for (let index = 0; index < members.length; index++) this.laneOf[members[index]] = lane;
    });
  }

  /** @param {TimelineRow} device */
  addAllStreams(device) {
    const { events } = this;
    const streams = device.children.filter(({ kind }) => kind === "stream");
    const work = streams.flatMap(({ segments }) => segments.filter(({ kind }) => kind === "spans").map(segmentEvents));
    if (!work.length) return;
    const row = device.addChild(new TimelineRow(events, `${device.id}.all`, device.run, "all streams", "all streams"));
    const members = (row.mirrored = mergeByStart(events, work));
    const communicates = (/** @type {number} */ event) => events.nameOf(event).op.communicates;
    row.lanes = [
      ...assignLanes(events, members.filter((event) => !communicates(event))),
      ...assignLanes(events, members.filter(communicates)),
      ...streams.flatMap(({ lanes }) => lanes.filter(({ kind }) => kind === "blocks")),
    ];
  }

  /** Exact scheduling slices where there are some, else samples. @param {TimelineRow} root @param {import("./events.js").Segment[]} segments */
  addCores(root, segments) {
    const { events } = this;
    const kind = segments.some((segment) => segment.kind === "running") ? "running" : "samples";
    const cores = (this.coreRows[root.run] = new Map());
    /** @type {Map<number, number[]>} */
    const members = new Map();
    for (const { first, stop } of segments.filter((segment) => segment.kind === kind)) {
      for (let event = first; event < stop; event++) {
        const core = events.field(event, "core") ?? -1;
        if (core < 0) continue;
        const onCore = members.get(core);
        if (onCore) onCore.push(event);
        else members.set(core, [event]);
      }
    }
    if (!members.size) return;
    const hosts = root.children.filter((row) => row.kind === "host");
    const group = (hosts.length === 1 ? hosts[0] : root).addChild(new TimelineRow(events, `${root.id}.cores`, root.run, "cores", "CPU cores"));
    for (const [core, own] of members) {
      const row = group.addChild(new TimelineRow(events, `${root.id}.core${core}`, root.run, "core", `CPU ${core}`));
      row.mirrored = Int32Array.from(own.sort((a, b) => events.start[a] - events.start[b]));
      // A core runs one thing at a time; only the periods that samples stand for overlap.
      row.lanes = kind === "samples" ? [new Lane(events, Int32Array.from(own.sort((a, b) => events.end[a] - events.end[b])))] : assignLanes(events, row.mirrored);
      if (kind === "running") this.indexLanes(row);
      cores.set(core, row);
    }
  }

  /** @param {TimelineRow} root @param {TimelineRow[]} rows */
  addCounters(root, rows) {
    const { header, tables } = this.events.runs[root.run];
    /** @type {Map<string, TimelineRow>} */
    const counterRows = new Map();
    for (const { key, first, stop } of equalRanges(tables.readings.track)) {
      const { track, name, series, unit, stacked } = header.counters[key];
      let row = counterRows.get(`${track} ${name}`);
      if (!row) {
        row = (rows[track] ?? root).addChild(new TimelineRow(this.events, `${root.id}.c${key}`, root.run, "counter", name));
        row.about = "counter";
        row.isStack = stacked;
        counterRows.set(`${track} ${name}`, row);
      }
      row.about += ` · ${series}`;
      row.counter.push(new Series(series, unit, tables.readings.start.subarray(first, stop), tables.readings.value.subarray(first, stop)));
    }
  }
}
