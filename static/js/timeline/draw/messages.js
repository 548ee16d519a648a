// Message arrows and the critical path.

import { formatCount, formatFixed } from "../../format.js";
import { theme } from "../../theme.js";
import { ARROWHEAD_LENGTH, traceRowArrow } from "./arrows.js";
import { LABEL_COLOUR } from "./phases.js";
import { RULER_HEIGHT } from "./viewport.js";

/** @typedef {import("./viewport.js").Viewport} Viewport */

// Arrows are thinned until their lines cover no more than this share of the rows.
const MAX_ARROW_COVERAGE = 0.02;
const ARROW_OUTLINE = "#ffffff80";
const HIDDEN = { y: NaN, inSight: false };
const INVERSE_GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/** Where arrows meet each track. @param {Viewport} viewport @param {number} run @param {boolean} [atBottom] */
function trackEnds(viewport, run, atBottom = false) {
  return viewport.timeline.tree.trackRows[run].map((row) => viewport.rowEnd(row, atBottom) ?? HIDDEN);
}

/** @param {CanvasRenderingContext2D} context @param {Viewport} viewport @param {number} run @returns {number[]} how many are drawn, and in view */
function paintMessageArrows(context, viewport, run) {
  const { events, offsets, selected, primary } = viewport.timeline;
  const { track, start, duration, distance } = events.runs[run].tables.arrows;
  const ends = trackEnds(viewport, run);
  const [first, last] = [viewport.start - offsets[run], viewport.end - offsets[run]];
  const inView = [];
  let coverage = 0;
  for (let row = 0; row < start.length; row++) {
    if (start[row] > last || start[row] + duration[row] < first) continue;
    const from = ends[track[row]];
    const to = ends[track[row] + distance[row]];
    const rise = Math.abs(to.y - from.y);
    if (!(rise > 0 && (from.inSight || to.inSight))) continue;
    inView.push(row);
    coverage += 2 * ARROWHEAD_LENGTH + Math.hypot(Math.min(rise, viewport.height), Math.min(viewport.width, duration[row] / viewport.perPixel));
  }
  const share = (MAX_ARROW_COVERAGE * viewport.width * (viewport.height - RULER_HEIGHT)) / coverage;
  // The choice depends on the row alone, so that arrows hold still while the view moves.
  const drawn = inView.filter((row) => (row * INVERSE_GOLDEN_RATIO) % 1 < share);
  const selectedTrack = selected.list.length === 1 && events.segmentOf(primary).run === run ? events.segmentOf(primary).track : -1;
  const isInside = (/** @type {number} */ on, /** @type {number} */ time) => on === selectedTrack && time >= events.start[primary] && time <= events.end[primary];
  const communicates = selectedTrack >= 0 && events.opOf(primary).communicates;
  const own = communicates ? inView.filter((row) => isInside(track[row], start[row]) || isInside(track[row] + distance[row], start[row] + duration[row])) : [];
  for (const rows of [drawn, own]) {
    context.beginPath();
    for (const row of rows) {
      const sent = start[row] + offsets[run];
      traceRowArrow(context, viewport, viewport.x(sent), ends[track[row]], viewport.x(sent + duration[row]), ends[track[row] + distance[row]]);
    }
    // Phases are light in both themes, and the rim shows an arrow on dark ground too.
    for (const [colour, width] of /** @type {const} */ ([[ARROW_OUTLINE, 2.2], [LABEL_COLOUR, 0.9]])) {
      context.strokeStyle = colour;
      context.lineWidth = width + (rows === own ? 1.4 : 0);
      context.stroke();
    }
  }
  return [drawn.length, inView.length];
}

/** @param {CanvasRenderingContext2D} context @param {Viewport} viewport @param {number} run */
function paintCriticalPath(context, viewport, run) {
  const { events, offsets, tree } = viewport.timeline;
  const { track, start, duration } = events.runs[run].tables.critical;
  const ends = trackEnds(viewport, run, true);
  const [steps, jumps] = [new Path2D(), new Path2D()];
  const xOf = (/** @type {number} */ time) => Math.max(-5, Math.min(viewport.width + 5, viewport.x(time + offsets[run])));
  let [lastX, lastY] = [-Infinity, NaN];
  for (const row of tree.criticalOrder(run)) {
    const [left, right, end] = [xOf(start[row]), xOf(start[row] + duration[row]), ends[track[row]]];
    const y = end.inSight ? end.y : viewport.withinScrolling(end.y);
    // Among steps shorter than a pixel, one for each pixel is enough.
    if (right - lastX < 1 && right - left < 1) continue;
    if (Math.abs(left - lastX) < 1 && right - left > 3 && Number.isFinite(y) && Number.isFinite(lastY)) {
      jumps.moveTo(lastX, lastY);
      jumps.lineTo(left, y);
    }
    if (end.inSight) steps.rect(left, y - 3, Math.max(1, right - left), 4);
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

/** @param {CanvasRenderingContext2D} context @param {Viewport} viewport @returns {string} how many arrows there are */
export function paintMessages(context, viewport) {
  const { events, settings } = viewport.timeline;
  let [drawn, inView] = [0, 0];
  events.runs.forEach(({ tables }, run) => {
    if (!tables.arrows && !tables.critical) return;
    context.save();
    const [some, all] = tables.arrows && settings.isOn("tl.messages") ? paintMessageArrows(context, viewport, run) : [0, 0];
    [drawn, inView] = [drawn + some, inView + all];
    if (tables.critical && settings.isOn("critical")) paintCriticalPath(context, viewport, run);
    context.restore();
  });
  return inView ? (drawn < inView ? `${formatFixed(drawn, 0)} of ` : "") + `${formatCount(inView, "arrow")} in view` : "";
}
