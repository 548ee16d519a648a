// Rows that the platform view adds to the tree, or folds away.

import { intoLanes, membersOf } from "./lanes.js";
import { TimelineRow } from "./row.js";

/** @typedef {import("./events.js").Segment} Segment */

// With more rows of a kind than this, a device would push the threads off the screen.
const MOST_UNFOLDED = 4;

/**
 * Derived packets repeat what launches say, so their rows only borrow them and no total counts them.
 * A thread that has no time of its own shows when it was on a core.
 * @param {import("./tree.js").TimelineTree} tree @param {TimelineRow[]} rows by track @param {Segment[]} segments
 */
export function addBorrowedLanes(tree, rows, segments) {
  for (const segment of segments) {
    const row = rows[segment.track];
    if (segment.kind !== "queued" && (segment.kind !== "running" || row.takesTime)) continue;
    row.borrowed = membersOf(segment);
    row.coverages = null;
    row.lanes = row.lanes.concat(intoLanes(tree.events, row.borrowed));
    if (segment.kind === "queued") tree.noteLanes(row);
  }
}

/** @param {TimelineRow} device @param {TimelineRow[]} rows @param {string} kind @param {string} label */
function fold(device, rows, kind, label) {
  const group = new TimelineRow(device.events, `${device.id}.${kind}`, device.run, kind, label);
  device.children = device.children.filter((row) => !rows.includes(row));
  for (const row of rows) group.adopt(row);
  device.adopt(group).usuallyOpen = false;
}

/** @param {TimelineRow} device */
export function foldCrowds(device) {
  const derived = device.children.filter(({ kind, borrowed }) => kind === "queue" && borrowed);
  if (derived.length > MOST_UNFOLDED) fold(device, derived, "queues", `${derived.length} queues (derived)`);
  const counters = device.children.filter(({ kind }) => kind === "counter");
  const further = counters.sort((a, b) => +b.isStack - +a.isStack).slice(MOST_UNFOLDED);
  if (further.length > 1) fold(device, further, "metrics", `${further.length} more metrics`);
}
