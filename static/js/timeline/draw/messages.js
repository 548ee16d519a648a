// Message arrows and the critical path.

import { counted, fixed } from "../../format.js";
import { theme } from "../../theme.js";
import { ON_LIGHT } from "./phases.js";

/** @typedef {import("./frame.js").Frame} Frame */

// Arrows are thinned until their lines cover no more than this share of the rows.
const MOST_INK = 0.02;
const RIM = "#ffffff80";
const HEAD = 5;
const HEAD_ANGLE = 0.45;
const GOLDEN = (Math.sqrt(5) - 1) / 2;

/** Each track's height on the canvas, which may lie off it; NaN if no row stands for it. @param {Frame} frame @param {number} run @param {boolean} [foot] */
function heightsOf(frame, run, foot = false) {
  return Float64Array.from(frame.timeline.tree.trackRows[run], (row) => frame.middleOf(row, foot) ?? NaN);
}

/** @param {CanvasRenderingContext2D} context @param {number} x0 @param {number} y0 @param {number} x1 @param {number} y1 */
export function traceArrow(context, x0, y0, x1, y1) {
  const angle = Math.atan2(y1 - y0, x1 - x0);
  context.moveTo(x0, y0);
  context.lineTo(x1, y1);
  for (const turn of [HEAD_ANGLE, -HEAD_ANGLE]) {
    context.moveTo(x1, y1);
    context.lineTo(x1 - HEAD * Math.cos(angle + turn), y1 - HEAD * Math.sin(angle + turn));
  }
}

/** @param {CanvasRenderingContext2D} context @param {Frame} frame @param {number} run @returns {number[]} how many are drawn, and in view */
function paintArrows(context, frame, run) {
  const { events, offsets, selected, primary } = frame.timeline;
  const { track, start, duration, distance } = events.runs[run].tables.arrows;
  const heights = heightsOf(frame, run);
  const [first, last] = [frame.start - offsets[run], frame.end - offsets[run]];
  const isShown = (/** @type {number} */ y) => y >= frame.from && y <= frame.to;
  const inView = [];
  let ink = 0;
  for (let row = 0; row < start.length; row++) {
    if (start[row] > last || start[row] + duration[row] < first) continue;
    const [y0, y1] = [heights[track[row]], heights[track[row] + distance[row]]];
    if (!(Math.abs(y1 - y0) > 0 && (isShown(y0) || isShown(y1)))) continue;
    inView.push(row);
    ink += 2 * HEAD + Math.hypot(Math.min(Math.abs(y1 - y0), frame.to - frame.from), Math.min(frame.width, duration[row] / frame.perPixel));
  }
  const share = (MOST_INK * frame.width * (frame.to - frame.from)) / ink;
  // The choice depends on the row alone, so that arrows hold still while the view moves.
  const drawn = inView.filter((row) => (row * GOLDEN) % 1 < share);
  const home = selected.list.length === 1 && events.segmentOf(primary).run === run ? events.segmentOf(primary).track : -1;
  const isInside = (/** @type {number} */ on, /** @type {number} */ time) => on === home && time >= events.start[primary] && time <= events.end[primary];
  const communicates = home >= 0 && events.opOf(primary).communicates;
  const own = communicates ? inView.filter((row) => isInside(track[row], start[row]) || isInside(track[row] + distance[row], start[row] + duration[row])) : [];
  for (const rows of [drawn, own]) {
    context.beginPath();
    for (const row of rows) {
      const sent = start[row] + offsets[run];
      traceArrow(context, frame.x(sent), heights[track[row]], frame.x(sent + duration[row]), heights[track[row] + distance[row]]);
    }
    // Phases are light in both themes, and the rim shows an arrow on dark ground too.
    for (const [colour, width] of /** @type {const} */ ([[RIM, 2.2], [ON_LIGHT, 0.9]])) {
      context.strokeStyle = colour;
      context.lineWidth = width + (rows === own ? 1.4 : 0);
      context.stroke();
    }
  }
  return [drawn.length, inView.length];
}

/** @param {CanvasRenderingContext2D} context @param {Frame} frame @param {number} run */
function paintCriticalPath(context, frame, run) {
  const { events, offsets, tree } = frame.timeline;
  const { track, start, duration } = events.runs[run].tables.critical;
  const heights = heightsOf(frame, run, true);
  const [steps, jumps] = [new Path2D(), new Path2D()];
  const xOf = (/** @type {number} */ time) => Math.max(-5, Math.min(frame.width + 5, frame.x(time + offsets[run])));
  let [lastX, lastY] = [-Infinity, NaN];
  for (const row of tree.criticalOrder(run)) {
    const [left, right, y] = [xOf(start[row]), xOf(start[row] + duration[row]), heights[track[row]]];
    // Among steps shorter than a pixel, one for each pixel is enough.
    if (right - lastX < 1 && right - left < 1) continue;
    if (Math.abs(left - lastX) < 1 && right - left > 3 && Number.isFinite(y + lastY)) {
      jumps.moveTo(lastX, lastY);
      jumps.lineTo(left, y);
    }
    if (Number.isFinite(y)) steps.rect(left, y - 3, Math.max(1, right - left), 4);
    [lastX, lastY] = [right, y];
  }
  context.lineWidth = 2;
  context.strokeStyle = theme().surface;
  context.stroke(steps);
  context.fillStyle = context.strokeStyle = theme().ink;
  context.fill(steps);
  context.lineWidth = 1.2;
  context.setLineDash([3, 2]);
  context.stroke(jumps);
}

/** @param {CanvasRenderingContext2D} context @param {Frame} frame @returns {string} how many arrows there are */
export function paintMessages(context, frame) {
  const { events, settings } = frame.timeline;
  let [drawn, inView] = [0, 0];
  events.runs.forEach(({ tables }, run) => {
    if (!tables.arrows && !tables.critical) return;
    context.save();
    context.beginPath();
    context.rect(0, frame.from, frame.width, frame.to - frame.from);
    context.clip();
    const [some, all] = tables.arrows && settings.isOn("tl.messages") ? paintArrows(context, frame, run) : [0, 0];
    [drawn, inView] = [drawn + some, inView + all];
    if (tables.critical && settings.isOn("critical")) paintCriticalPath(context, frame, run);
    context.restore();
  });
  return inView ? (drawn < inView ? `${fixed(drawn, 0)} of ` : "") + `${counted(inView, "arrow")} in view` : "";
}
