// What there is to say of packets, frames and a thread's time on a core.

import { exactTime } from "./axis.js";
import { PART_NAMES, frameNumber, frameParts } from "./frames.js";
import { firstWhere } from "./intervals.js";
import { DERIVED, packetKind, submitterOf } from "./queues.js";

/** @typedef {import("./tree.js").TimelineTree} TimelineTree */
/** @typedef {[string, string][]} Facts */

// A wake-up is looked for among this many before a thread's time on a core.
const MOST_WAKEUPS_BACK = 5000;

/** @param {import("./events.js").Events} events @param {number} event @returns {Facts} */
function frameFacts(events, event) {
  const causes = events.runs[events.segmentOf(event).run].header.frames?.causes ?? [];
  const time = (/** @type {string} */ name) => ((events.field(event, name) ?? -1) < 0 ? "" : exactTime(events.field(event, name) ?? 0));
  return [
    ["Frame", String(frameNumber(events, event))],
    ["Drawn", events.field(event, "skipped") ? "never, though it was due" : ""],
    ["Frame time", time("frameTime")],
    ["Budget", time("budget")],
    ["Cause", causes[events.field(event, "cause") ?? -1] ?? ""],
    ...frameParts(events, event).map(([part, start, end]) => /** @type {[string, string]} */ ([PART_NAMES[part], exactTime(end - start)])),
    ["CPU busy", time("cpuBusy")],
    ["GPU busy", time("gpuBusy")],
  ];
}

/** @param {TimelineTree} tree @param {number} event @returns {Facts} */
function wakeFacts({ events, trackRows }, event) {
  const { run, track, first } = events.segmentOf(event);
  const table = events.runs[run].tables.wakeups;
  if (!table) return [];
  const { start, woken, waker, delay } = table;
  const stop = firstWhere(0, start.length, (row) => start[row] > events.start[event]);
  const earliest = event > first ? events.end[event - 1] : -Infinity;
  for (let row = stop - 1; row >= Math.max(0, stop - MOST_WAKEUPS_BACK) && start[row] >= earliest; row--) {
    if (woken[row] === track && delay[row] >= 0 && start[row] + delay[row] === events.start[event]) {
      return [["Woken by", trackRows[run][waker[row]]?.label ?? "an interrupt or a thread that was not recorded"], ["Waited for a core", exactTime(delay[row])]];
    }
  }
  return [];
}

/** @param {TimelineTree} tree @param {number} event @returns {Facts} */
export function platformFacts(tree, event) {
  const { events } = tree;
  const { kind } = events.segmentOf(event);
  if (kind === "frames") return frameFacts(events, event);
  if (kind === "running") return wakeFacts(tree, event);
  const submitter = submitterOf(tree, event)?.label ?? "";
  if (tree.homeOf(event).kind === "queue") return [["Packet", kind === "queued" ? DERIVED : packetKind(events, event)], ["Submitted by", submitter]];
  return submitter ? [["Submitted by", submitter], ["Since its call", exactTime(events.start[event] - events.start[events.callOf(event)])]] : [];
}
