// What a selection or a range of time adds up to.

/** @typedef {import("./events.js").EventTable} EventTable */
/** For each run, a range in that run's own time. @typedef {TimeRange[]} RunRanges */
/** @typedef {{name: import("./events.js").EventName, members: number[], sum: number, min: number, max: number}} NameTotal */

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

/** @param {EventTable} events @param {Iterable<number>} members @param {RunRanges} ranges */
export function totalsByName(events, members, ranges) {
  /** @type {Map<string, NameTotal>} */
  const totals = new Map();
  /** @type {NameTotal[]} */
  const byNumber = [];
  for (const event of members) {
    const { kind } = events.segmentOf(event);
    let total = byNumber[events.name[event]];
    if (!total) {
      const name = events.nameOf(event);
      const key = `${name.op.name}\n${name.name}`;
      total = byNumber[events.name[event]] = totals.get(key) ?? { name, members: [], sum: 0, min: Infinity, max: 0 };
      totals.set(key, total);
    }
    const whole = events.end[event] - events.start[event];
    let duration = kind === "samples" ? whole : durationWithin(events, event, ranges);
    if (kind === "blocks") duration *= (events.field(event, "busy") ?? 0) / whole;
    total.members.push(event);
    total.sum += duration;
    total.min = Math.min(total.min, duration);
    total.max = Math.max(total.max, duration);
  }
  return [...totals.values()];
}

/**
 * How the devices spent a range: their mean active share, and summed kernel and transfer time.
 * Merged spans may have been either.
 * @param {import("./tree.js").TimelineTree} tree @param {RunRanges} ranges
 */
export function deviceActivity({ events, all }, ranges) {
  const devices = all.filter(({ kind }) => kind === "all streams");
  let [active, kernels, transfers, merged] = [0, 0, 0, 0];
  for (const row of devices) {
    const [start, end] = ranges[row.run];
    active += row.busyTime(start, end) / (end - start) / devices.length;
    merged += row.mergedSpanTime(start, end);
    for (const event of row.mirrored ?? []) {
      if (events.end[event] <= start || events.start[event] >= end) continue;
      if (events.nameOf(event).op.name === "transfer") transfers += durationWithin(events, event, ranges);
      else kernels += durationWithin(events, event, ranges);
    }
  }
  return devices.length ? { active, kernels, transfers, merged } : null;
}
