// What a selection or a range of time adds up to.

import { coverageOf, mergeByStart } from "./lanes.js";

/** @typedef {import("./events.js").EventTable} EventTable */
/** For each run, a range in that run's own time. @typedef {TimeRange[]} RunRanges */
/** @typedef {import("./row.js").TimelineRow} TimelineRow */
/**
 * `sum` counts nested calls of a name once, and `summed` counts each.
 * @typedef {{name: import("./events.js").EventName, rows: Set<TimelineRow>, members: number[], count: number, sum: number, summed: number, min: number, max: number, lastOuter: number}} NameTotal
 */

/** @param {EventTable} events @param {number} event @param {RunRanges} ranges */
export function durationWithin(events, event, ranges) {
  const [start, end] = ranges[events.segmentOf(event).run];
  return Math.max(0, Math.min(end, events.end[event]) - Math.max(start, events.start[event]));
}

/** Whether an event lies in its run's stretch. A sample does if it was taken there. @param {EventTable} events @param {number} event @param {RunRanges} ranges */
export function isWithin(events, event, ranges) {
  const { run, kind } = events.segmentOf(event);
  const [start, end] = ranges[run];
  const [first, last] = [events.start[event], events.end[event]];
  return kind === "samples" || first === last ? last >= start && last <= end : first < end && last > start;
}

/**
 * Namesakes stay apart unless they are of one run and one kind: a kernel and its packet, or a call
 * and its samples, are the same time twice.
 * @param {import("./tree.js").TimelineTree} tree @param {Int32Array} members by track and start @param {RunRanges} ranges
 */
export function totalsByName(tree, members, ranges) {
  const { events } = tree;
  /** @type {Map<string, NameTotal>} */
  const totals = new Map();
  /** Those of the current segment, by name and metric. @type {NameTotal[]} */
  let known = [];
  let segment = -1;
  for (let index = 0; index < members.length; index++) {
    const event = members[index];
    if (segment !== events.segment[event]) known = [];
    segment = events.segment[event];
    const { run, kind } = events.segments[segment];
    const metric = kind === "samples" ? (events.field(event, "metric") ?? 0) : 0;
    const number = events.name[event] + metric * events.names.length;
    let total = known[number];
    if (!total) {
      const [name, row] = [events.nameOf(event), tree.rowOf(event)];
      const key = [run, row.kind, kind, metric, name.op.name, name.name].join("\n");
      total = totals.get(key) ?? { name, rows: new Set(), members: [], count: 0, sum: 0, summed: 0, min: Infinity, max: 0, lastOuter: -1 };
      total.rows.add(row);
      totals.set(key, total);
      known[number] = total;
    }
    if (kind === "running") total.rows.add(tree.rowOf(event));
    const whole = events.end[event] - events.start[event];
    let duration = kind === "samples" ? whole : durationWithin(events, event, ranges);
    let count = kind === "samples" || kind === "blocks" ? (events.field(event, "count") ?? 1) : 1;
    if (kind === "blocks") [count, duration] = [Math.round((count * duration) / whole), ((events.field(event, "busy") ?? 0) * duration) / whole];
    let above = events.parent[event];
    while (total.lastOuter >= 0 && above > total.lastOuter) above = events.parent[above];
    if (above < 0 || above !== total.lastOuter) {
      total.sum += duration;
      total.lastOuter = event;
    }
    total.members.push(event);
    total.count += count;
    total.summed += duration;
    total.min = Math.min(total.min, duration / (count || 1));
    total.max = Math.max(total.max, duration / (count || 1));
  }
  return [...totals.values()];
}

/**
 * How the devices of some streams spent a range, which lies within their run: their mean active
 * share, and summed kernel and transfer time. Merged spans may have been either.
 * @param {TimelineRow[]} streams of one run @param {RunRanges} ranges
 */
export function deviceActivity(streams, ranges) {
  const { events, run } = streams[0];
  const [start, end] = ranges[run];
  const devices = [...new Set(streams.map(({ parent }) => /** @type {TimelineRow} */ (parent)))];
  let [active, kernels, transfers, merged] = [0, 0, 0, 0];
  for (const device of devices) {
    const own = streams.filter(({ parent }) => parent === device);
    const work = own.map((row) => row.ownEvents().filter((event) => events.segmentOf(event).kind === "spans" && isWithin(events, event, ranges)));
    const members = mergeByStart(events, work);
    const isWhole = own.length === device.children.filter(({ kind }) => kind === "stream").length;
    const bare = own.reduce((sum, row) => sum + row.mergedSpanTime(start, end, isWhole), 0);
    active += Math.min(1, (coverageOf(events, members).between(start, end) + bare) / (end - start)) / devices.length;
    merged += own.reduce((sum, row) => sum + row.mergedSpanTime(start, end), 0);
    for (const event of members) {
      if (events.nameOf(event).op.name === "transfer") transfers += durationWithin(events, event, ranges);
      else kernels += durationWithin(events, event, ranges);
    }
  }
  return { devices, active, kernels, transfers, merged };
}
