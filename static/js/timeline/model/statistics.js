// What a selection or a range of time adds up to.

/** @typedef {import("./events.js").Events} Events */
/** For each run, the stretch of its own time that counts. @typedef {TimeRange[]} Limits */
/** @typedef {{name: import("./events.js").Name, members: number[], sum: number, min: number, max: number}} Total */

/** @param {Events} events @param {number} event @param {Limits} limits */
export function durationWithin(events, event, limits) {
  const [start, end] = limits[events.segmentOf(event).run];
  return Math.max(0, Math.min(end, events.end[event]) - Math.max(start, events.start[event]));
}

/** Whether an event lies in its run's stretch. A sample does if it was taken there. @param {Events} events @param {number} event @param {Limits} limits */
export function isWithin(events, event, limits) {
  const { run, kind } = events.segmentOf(event);
  const [start, end] = limits[run];
  const [first, last] = [events.start[event], events.end[event]];
  return kind === "samples" || first === last ? last >= start && last <= end : first < end && last > start;
}

/** @param {Events} events @param {Iterable<number>} members @param {Limits} limits */
export function totalsByName(events, members, limits) {
  /** @type {Map<string, Total>} */
  const totals = new Map();
  /** @type {Total[]} */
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
    let duration = kind === "samples" ? whole : durationWithin(events, event, limits);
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
 * @param {import("./tree.js").TimelineTree} tree @param {Limits} limits
 */
export function deviceActivity({ events, all }, limits) {
  const devices = all.filter(({ kind }) => kind === "all streams");
  let [active, kernels, transfers, merged] = [0, 0, 0, 0];
  for (const row of devices) {
    const [start, end] = limits[row.run];
    active += row.working(start, end) / (end - start) / devices.length;
    merged += row.merged(start, end);
    for (const event of row.borrowed ?? []) {
      if (events.end[event] <= start || events.start[event] >= end) continue;
      if (events.nameOf(event).op.name === "transfer") transfers += durationWithin(events, event, limits);
      else kernels += durationWithin(events, event, limits);
    }
  }
  return devices.length ? { active, kernels, transfers, merged } : null;
}
