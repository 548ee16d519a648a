// Across the rows: display refreshes, wake-ups, and the ways of the packets in view.

import { counted, fixed } from "../../format.js";
import { theme } from "../../theme.js";
import { firstWhere } from "../model/intervals.js";
import { traceArrow } from "./messages.js";

/** @typedef {import("./frame.js").Frame} Frame */

// Closer than this many pixels, lines would only darken the rows.
const CLOSEST_REFRESHES = 7;
const MOST_WAKEUPS = 120;
// With more packets in view, their arrows would hide them.
const MOST_WAYS = 24;
const WAKEUP = "#e76300";

/** The rows of a sorted column that lie in view. @param {Frame} frame @param {number} run @param {Float64Array} times */
function inView({ start, end, timeline: { offsets } }, run, times) {
  const first = firstWhere(0, times.length, (row) => times[row] >= start - offsets[run]);
  return [first, firstWhere(first, times.length, (row) => times[row] > end - offsets[run])];
}

/** @param {CanvasRenderingContext2D} context @param {Frame} frame @param {number} run */
function paintRefreshes(context, frame, run) {
  const { tree, offsets } = frame.timeline;
  const times = tree.refreshes[run];
  const [first, stop] = inView(frame, run, times);
  if ((stop - first) * CLOSEST_REFRESHES > frame.width) return;
  // Each run has its own display.
  const own = frame.placed.filter(({ entry }) => entry.row.run === run);
  context.fillStyle = theme().ink;
  context.globalAlpha = 0.3;
  for (const { entry, y, from, to } of own) {
    const [top, bottom] = [Math.max(y, from), Math.min(y + entry.height, to)];
    for (let row = first; row < stop && top < bottom; row++) context.fillRect(Math.round(frame.x(times[row] + offsets[run])), top, 1, bottom - top);
  }
  context.globalAlpha = 1;
}

/** @param {CanvasRenderingContext2D} context @param {Frame} frame @param {number} run @returns {number[]} how many are shown, and in view */
function paintWakeups(context, frame, run) {
  const { events, offsets, tree } = frame.timeline;
  const { start, waker, woken, delay } = events.runs[run].tables.wakeups;
  const [first, stop] = inView(frame, run, start);
  // The choice depends on the row alone, so that arrows hold still while the view moves.
  const stride = Math.max(1, 2 ** Math.ceil(Math.log2((stop - first) / MOST_WAKEUPS)));
  const heightOf = (/** @type {number} */ track) => (track < 0 ? null : frame.middleOf(tree.trackRows[run][track], false));
  let shown = 0;
  context.beginPath();
  for (let row = Math.ceil(first / stride) * stride; row < stop; row += stride) {
    const [from, to] = [heightOf(waker[row]), heightOf(woken[row])];
    if (from === null || to === null || from === to || Math.max(from, to) < frame.from || Math.min(from, to) > frame.to) continue;
    const time = start[row] + offsets[run];
    traceArrow(context, frame.x(time), from, Math.min(frame.x(time + Math.max(0, delay[row])), 50 * frame.width), to);
    shown++;
  }
  context.strokeStyle = WAKEUP;
  context.lineWidth = 1.2;
  context.stroke();
  return [shown, stop - first];
}

/** The steps from call to execution of the packets in view, or null if they are too many. @param {Frame} frame */
function waysInView(frame) {
  const { events, offsets } = frame.timeline;
  /** @type {Set<number>} */
  const steps = new Set();
  const calls = new Set();
  for (const { entry: { row } } of frame.placed) {
    if (row.kind !== "queue" && row.kind !== "stream") continue;
    for (const lane of row.lanes) {
      for (const event of lane.between(frame.start - offsets[row.run], frame.end - offsets[row.run]).subarray(0, 2 * MOST_WAYS)) {
        const way = events.wayTo(event);
        if (way.length && calls.add(way.at(-1)).size > MOST_WAYS) return null;
        for (const step of [event, ...way].slice(0, -1)) steps.add(step);
      }
    }
  }
  return steps.size > 4 * MOST_WAYS ? null : steps;
}

/** @param {CanvasRenderingContext2D} context @param {Frame} frame @param {Set<number>} steps */
function paintWays(context, frame, steps) {
  const { timeline } = frame;
  const xOf = (/** @type {number} */ time) => Math.max(-50 * frame.width, Math.min(50 * frame.width, frame.x(time)));
  context.beginPath();
  for (const target of steps) {
    const source = timeline.events.cameFrom[target];
    const [from, to] = [frame.yOf(source), frame.yOf(target)];
    const [[start, end], [next]] = [timeline.timesOf(source), timeline.timesOf(target)];
    if (from !== null && to !== null && from !== to) traceArrow(context, xOf(Math.max(start, Math.min(end, next))), from, xOf(next), to);
  }
  context.strokeStyle = theme().ink;
  context.globalAlpha = 0.55;
  context.lineWidth = 1;
  context.stroke();
  context.globalAlpha = 1;
}

/** @param {CanvasRenderingContext2D} context @param {Frame} frame @returns {string} what is left out */
export function paintPlatform(context, frame) {
  const { events, settings, selected } = frame.timeline;
  let [shown, all, note] = [0, 0, ""];
  if (settings.isOn("tl.vsync")) events.runs.forEach((_, run) => paintRefreshes(context, frame, run));
  context.save();
  context.beginPath();
  context.rect(0, frame.from, frame.width, frame.to - frame.from);
  context.clip();
  events.runs.forEach(({ tables }, run) => {
    const [some, own] = tables.wakeups && settings.isOn("tl.wakeups") ? paintWakeups(context, frame, run) : [0, 0];
    [shown, all] = [shown + some, all + own];
  });
  // A selected event has its own arrows.
  if (events.queued.length && settings.isOn("tl.submissions") && !selected.list.length) {
    const steps = waysInView(frame);
    if (steps) paintWays(context, frame, steps);
    else note = "Zoom in for submission arrows";
  }
  context.restore();
  return all ? (shown < all ? `${fixed(shown, 0)} of ` : "") + `${counted(all, "wake-up")} in view` : note;
}
