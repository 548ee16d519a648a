// What is painted across the rows: ruler, range, guides, arrows and bookmarks.

import { formatValue } from "../../format.js";
import { theme } from "../../theme.js";
import { MESSAGE_FLOWS } from "../model/events.js";
import { VSYNC } from "../model/frames.js";
import { rulerTicks } from "../model/time-axis.js";
import { paintMark } from "./rows.js";
import { RULER_HEIGHT } from "./viewport.js";

/** @typedef {import("./viewport.js").Viewport} Viewport */

const TICK_SPACING = 90;
export const MAX_ARROWS = 60;
const BOOKMARK_COLOUR = "#e76300";
export const BOOKMARK_WIDTH = 18;

/** @param {Viewport} viewport */
export function ticksOf({ timeline, width }) {
  const { wallClock } = timeline.events.runs[0].header;
  return rulerTicks(timeline.view, Math.max(3, width / TICK_SPACING), timeline.settings.choice("clock") === "wall" ? wallClock : null);
}

/** @param {CanvasRenderingContext2D} context @param {Viewport} viewport */
export function paintRuler(context, viewport) {
  const { tree, offsets, events, selected } = viewport.timeline;
  context.fillStyle = theme().ground;
  context.fillRect(0, 0, viewport.width, RULER_HEIGHT);
  for (const { time, label } of ticksOf(viewport).ticks) {
    const x = Math.round(viewport.x(time));
    context.fillStyle = theme().line;
    context.fillRect(x, 14, 1, viewport.height);
    context.fillStyle = theme().muted;
    if (x + 4 + context.measureText(label).width < viewport.width) context.fillText(label, x + 4, 21);
  }
  context.fillStyle = theme().line;
  context.fillRect(0, RULER_HEIGHT - 1, viewport.width, 1);
  context.fillStyle = theme().muted;
  context.strokeStyle = theme().ink;
  for (const { lanes, run } of tree.roots) {
    for (const lane of lanes) {
      for (let index = lane.indexAt(viewport.start - offsets[run]); index < lane.members.length; ) {
        const event = lane.members[index];
        const x = viewport.x(events.start[event] + offsets[run]);
        if (x > viewport.width + 1) break;
        if (events.nameOf(event).name === VSYNC && !selected.has(event)) context.fillRect(Math.round(x), RULER_HEIGHT - 7, 1, 6);
        else paintMark(context, x, RULER_HEIGHT - 9, 8, selected.has(event));
        index = lane.indexAt(viewport.time(x + 2) - offsets[run], index + 1);
      }
    }
  }
}

/** @param {CanvasRenderingContext2D} context @param {Viewport} viewport */
function paintRange(context, viewport) {
  const { range } = viewport.timeline;
  if (!range) return;
  const [left, right] = range.map((time) => Math.max(-5, Math.min(viewport.width + 5, viewport.x(time))));
  context.fillStyle = theme().accent;
  context.globalAlpha = 0.12;
  context.fillRect(left, 0, right - left, viewport.height);
  context.globalAlpha = 1;
  context.fillRect(left, 0, right - left, 14);
  for (const x of [left, right]) context.fillRect(Math.round(x) - 0.5, 0, 1, viewport.height);
  const text = formatValue((range[1] - range[0]) / 1e9, "s");
  const width = context.measureText(text).width;
  const fits = width + 8 < right - left;
  if (fits) context.fillStyle = theme().surface;
  context.fillText(text, fits ? (left + right - width) / 2 : right + 4, 7.5);
}

/**
 * The arrows for the selected event, as pairs of events. Messages have their own.
 * @param {import("../timeline.js").Timeline} timeline
 */
function selectionArrows({ events, selected, primary, flows, settings }) {
  if (selected.list.length !== 1) return { nesting: [], flows: [] };
  const above = events.parent[primary] < 0 ? [] : [[events.parent[primary], primary]];
  const nesting = [...above, ...events.childrenOf(primary).slice(0, MAX_ARROWS).map((child) => [primary, child])];
  return {
    nesting: settings.isOn("tl.nesting") ? nesting : [],
    flows: settings.isOn("tl.flows") ? flows.filter(({ routed, kind }) => !routed && !MESSAGE_FLOWS.includes(kind)).slice(0, MAX_ARROWS).map(({ source, target }) => [source, target]) : [],
  };
}

/** Dashed and straight for nesting; solid and curved for synchronisation. @param {CanvasRenderingContext2D} context @param {Viewport} viewport */
function paintSelectionArrows(context, viewport) {
  const { timeline } = viewport;
  const xOf = (/** @type {number} */ event, side = 0) => Math.max(-2000, Math.min(viewport.width + 2000, viewport.x(timeline.timesOf(event)[side])));
  for (const [kind, arrows] of Object.entries(selectionArrows(timeline))) {
    const curved = kind === "flows";
    context.fillStyle = context.strokeStyle = curved ? theme().accent : theme().ink;
    context.lineWidth = curved ? 1.6 : 1;
    for (const [source, target] of arrows) {
      const [y0, y1] = [viewport.eventY(source), viewport.eventY(target)];
      if (y0 === null || y1 === null || (y0 === y1 && !curved)) continue;
      // A packet's arrow starts when it leaves its queue.
      const leaves = timeline.tree.rowOf(source).kind === "queue" ? Math.min(xOf(source, 1), xOf(target)) : xOf(source);
      const [x0, x1] = curved ? [leaves, xOf(target)] : [xOf(target) + 1, xOf(target) + 1];
      const bend = Math.max(24, Math.abs(x1 - x0) / 2);
      context.setLineDash(curved ? [] : [2, 2]);
      context.beginPath();
      context.moveTo(x0, y0);
      if (curved) context.bezierCurveTo(x0 + bend, y0, x1 - bend, y1, x1, y1);
      else context.lineTo(x1, y1);
      context.stroke();
      context.beginPath();
      context.moveTo(x1, y1);
      for (const side of [-1, 1]) context.lineTo(curved ? x1 - 7 : x1 + 3 * side, curved ? y1 + 4 * side : y1 - 5);
      context.fill();
    }
  }
  context.setLineDash([]);
  context.lineWidth = 1;
}

/** @param {CanvasRenderingContext2D} context @param {Viewport} viewport @param {number[] | null} rectangle x, y, x, y */
export function paintOverlays(context, viewport, rectangle) {
  const { timeline } = viewport;
  paintRange(context, viewport);
  const withGuides = timeline.picks ? [...timeline.picks.values()] : timeline.selected.list.length === 1 && timeline.settings.isOn("tl.guides") ? [timeline.primary] : [];
  context.fillStyle = theme().ink;
  context.globalAlpha = 0.45;
  for (const time of withGuides.flatMap((event) => timeline.timesOf(event))) context.fillRect(Math.round(viewport.x(time)), RULER_HEIGHT, 1, viewport.height);
  context.globalAlpha = 1;
  paintSelectionArrows(context, viewport);
  for (const bookmark of timeline.settings.bookmarks) {
    const x = Math.round(viewport.x(timeline.bookmarkTime(bookmark)));
    context.fillStyle = BOOKMARK_COLOUR;
    context.fillRect(x, 0, 1, viewport.height);
    context.fillRect(x, 0, BOOKMARK_WIDTH, 14);
    context.fillStyle = "#000";
    context.fillText(String(bookmark.number), x + 4, 7.5, BOOKMARK_WIDTH - 6);
  }
  if (rectangle) {
    const [x0, y0, x1, y1] = rectangle;
    context.strokeStyle = theme().accent;
    context.strokeRect(x0 + 0.5, y0 + 0.5, x1 - x0, y1 - y0);
  }
}
