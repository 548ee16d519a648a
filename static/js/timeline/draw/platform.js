// Overlays across the rows: VSync lines, wake-up arrows and submission arrows.

import { formatCount, formatFixed } from "../../format.js";
import { theme } from "../../theme.js";
import { bisect } from "../model/intervals.js";
import { traceArrow, traceRowArrow } from "./arrows.js";

/** @typedef {import("./viewport.js").Viewport} Viewport */

// In pixels. Denser lines would only darken the rows.
const MIN_VSYNC_SPACING = 7;
const MAX_WAKEUPS = 120;
// With more packets in view, their arrows would hide them.
const MAX_SUBMISSION_CHAINS = 24;
const WAKEUP_COLOUR = "#e76300";

/** The rows of a sorted column that lie in view. @param {Viewport} viewport @param {number} run @param {Float64Array} times */
function rowsInView({ start, end, timeline: { offsets } }, run, times) {
  const first = bisect(0, times.length, (row) => times[row] >= start - offsets[run]);
  return [first, bisect(first, times.length, (row) => times[row] > end - offsets[run])];
}

/** @param {CanvasRenderingContext2D} context @param {Viewport} viewport @param {number} run */
function paintVsyncs(context, viewport, run) {
  const { tree, offsets } = viewport.timeline;
  const times = tree.vsyncTimes[run];
  const [first, stop] = rowsInView(viewport, run, times);
  if ((stop - first) * MIN_VSYNC_SPACING > viewport.width) return;
  // Each run has its own display.
  const own = viewport.placed.filter(({ entry }) => entry.row.run === run);
  context.fillStyle = theme().ink;
  context.globalAlpha = 0.3;
  for (const { entry, y, from, to } of own) {
    const [top, bottom] = [Math.max(y, from), Math.min(y + entry.height, to)];
    for (let row = first; row < stop && top < bottom; row++) context.fillRect(Math.round(viewport.x(times[row] + offsets[run])), top, 1, bottom - top);
  }
  context.globalAlpha = 1;
}

/** @param {CanvasRenderingContext2D} context @param {Viewport} viewport @param {number} run @returns {number[]} how many are shown, and in view */
function paintWakeups(context, viewport, run) {
  const { events, offsets, tree } = viewport.timeline;
  const { start, waker, woken, delay } = events.runs[run].tables.wakeups;
  const [first, stop] = rowsInView(viewport, run, start);
  // The choice depends on the row alone, so that arrows hold still while the view moves.
  const stride = Math.max(1, 2 ** Math.ceil(Math.log2((stop - first) / MAX_WAKEUPS)));
  const endOf = (/** @type {number} */ track) => (track < 0 ? null : viewport.rowEnd(tree.trackRows[run][track]));
  let shown = 0;
  context.beginPath();
  for (let row = Math.ceil(first / stride) * stride; row < stop; row += stride) {
    const [from, to] = [endOf(waker[row]), endOf(woken[row])];
    if (!from || !to || from.y === to.y || !(from.inSight || to.inSight)) continue;
    const time = start[row] + offsets[run];
    traceRowArrow(context, viewport, viewport.x(time), from, Math.min(viewport.x(time + Math.max(0, delay[row])), 50 * viewport.width), to);
    shown++;
  }
  context.strokeStyle = WAKEUP_COLOUR;
  context.lineWidth = 1.2;
  context.stroke();
  return [shown, stop - first];
}

/** The steps from call to execution of the packets in view, or null if they are too many. @param {Viewport} viewport */
function submissionsInView(viewport) {
  const { events, offsets } = viewport.timeline;
  /** @type {Set<number>} */
  const steps = new Set();
  const calls = new Set();
  for (const { entry: { row } } of viewport.placed) {
    if (row.kind !== "queue" && row.kind !== "stream") continue;
    for (const lane of row.lanes) {
      for (const event of lane.between(viewport.start - offsets[row.run], viewport.end - offsets[row.run]).subarray(0, 2 * MAX_SUBMISSION_CHAINS)) {
        const chain = events.submissionChain(event);
        if (chain.length) calls.add(chain.at(-1));
        if (calls.size > MAX_SUBMISSION_CHAINS) return null;
        for (const step of [event, ...chain].slice(0, -1)) steps.add(step);
      }
    }
  }
  return steps.size > 4 * MAX_SUBMISSION_CHAINS ? null : steps;
}

/** @param {CanvasRenderingContext2D} context @param {Viewport} viewport @param {Set<number>} steps */
function paintSubmissions(context, viewport, steps) {
  const { timeline } = viewport;
  const xOf = (/** @type {number} */ time) => Math.max(-50 * viewport.width, Math.min(50 * viewport.width, viewport.x(time)));
  context.beginPath();
  for (const target of steps) {
    const source = timeline.events.predecessor[target];
    const [from, to] = [viewport.eventY(source), viewport.eventY(target)];
    const [[start, end], [next]] = [timeline.timesOf(source), timeline.timesOf(target)];
    if (from !== null && to !== null && from !== to) traceArrow(context, xOf(Math.max(start, Math.min(end, next))), from, xOf(next), to);
  }
  context.strokeStyle = theme().ink;
  context.globalAlpha = 0.55;
  context.lineWidth = 1;
  context.stroke();
  context.globalAlpha = 1;
}

/** @param {CanvasRenderingContext2D} context @param {Viewport} viewport @returns {string} what is left out */
export function paintPlatform(context, viewport) {
  const { events, settings, selected } = viewport.timeline;
  let [shown, all, note] = [0, 0, ""];
  if (settings.isOn("tl.vsync")) events.runs.forEach((_, run) => paintVsyncs(context, viewport, run));
  context.save();
  events.runs.forEach(({ tables }, run) => {
    const [some, own] = tables.wakeups && settings.isOn("tl.wakeups") ? paintWakeups(context, viewport, run) : [0, 0];
    [shown, all] = [shown + some, all + own];
  });
  // A selected event has its own arrows.
  if (events.queued.length && settings.isOn("tl.submissions") && !selected.list.length) {
    const steps = submissionsInView(viewport);
    if (steps) paintSubmissions(context, viewport, steps);
    else note = "Zoom in for submission arrows";
  }
  context.restore();
  return all ? (shown < all ? `${formatFixed(shown, 0)} of ` : "") + `${formatCount(all, "wake-up")} in view` : note;
}
