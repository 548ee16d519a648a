// What is painted across the rows: ruler, range, guides, arrows and bookmarks.

import { formatValue } from "../../format.js";
import { theme } from "../../theme.js";
import { rulerTicks } from "../model/axis.js";
import { VSYNC } from "../model/frames.js";
import { RULER } from "./frame.js";
import { paintMark } from "./rows.js";

/** @typedef {import("./frame.js").Frame} Frame */

const TICK_SPACING = 90;
export const MOST_ARROWS = 60;
const BOOKMARK = "#e76300";
export const BOOKMARK_WIDTH = 18;

/** @param {Frame} frame */
export function ticksOf({ timeline, width }) {
  const { wallClock } = timeline.events.runs[0].header;
  return rulerTicks(timeline.view, Math.max(3, width / TICK_SPACING), timeline.settings.choice("clock") === "wall" ? wallClock : null);
}

/** @param {CanvasRenderingContext2D} context @param {Frame} frame */
export function paintRuler(context, frame) {
  const { tree, offsets, events, selected } = frame.timeline;
  context.fillStyle = theme().ground;
  context.fillRect(0, 0, frame.width, RULER);
  for (const { time, label } of ticksOf(frame).ticks) {
    const x = Math.round(frame.x(time));
    context.fillStyle = theme().line;
    context.fillRect(x, 14, 1, frame.height);
    context.fillStyle = theme().muted;
    if (x + 4 + context.measureText(label).width < frame.width) context.fillText(label, x + 4, 21);
  }
  context.fillStyle = theme().line;
  context.fillRect(0, RULER - 1, frame.width, 1);
  context.fillStyle = theme().muted;
  context.strokeStyle = theme().ink;
  for (const { lanes, run } of tree.roots) {
    for (const lane of lanes) {
      for (let index = lane.indexAt(frame.start - offsets[run]); index < lane.members.length; ) {
        const event = lane.members[index];
        const x = frame.x(events.start[event] + offsets[run]);
        if (x > frame.width + 1) break;
        if (events.nameOf(event).name === VSYNC && !selected.has(event)) context.fillRect(Math.round(x), RULER - 7, 1, 6);
        else paintMark(context, x, RULER - 9, 8, selected.has(event));
        index = lane.indexAt(frame.time(x + 2) - offsets[run], index + 1);
      }
    }
  }
}

/** @param {CanvasRenderingContext2D} context @param {Frame} frame */
function paintRange(context, frame) {
  const { range } = frame.timeline;
  if (!range) return;
  const [left, right] = range.map((time) => Math.max(-5, Math.min(frame.width + 5, frame.x(time))));
  context.fillStyle = theme().accent;
  context.globalAlpha = 0.12;
  context.fillRect(left, 0, right - left, frame.height);
  context.globalAlpha = 1;
  context.fillRect(left, 0, right - left, 14);
  for (const x of [left, right]) context.fillRect(Math.round(x) - 0.5, 0, 1, frame.height);
  const text = formatValue((range[1] - range[0]) / 1e9, "s");
  const width = context.measureText(text).width;
  const fits = width + 8 < right - left;
  if (fits) context.fillStyle = theme().surface;
  context.fillText(text, fits ? (left + right - width) / 2 : right + 4, 7.5);
}

/**
 * The arrows for the selected event, as pairs of events.
 * @param {import("../timeline.js").Timeline} timeline
 */
export function arrowsOf({ events, selected, primary, flows, settings }) {
  if (selected.list.length !== 1) return { nesting: [], flows: [] };
  const above = events.parent[primary] < 0 ? [] : [[events.parent[primary], primary]];
  const nesting = [...above, ...events.childrenOf(primary).slice(0, MOST_ARROWS).map((child) => [primary, child])];
  return {
    nesting: settings.isOn("tl.nesting") ? nesting : [],
    flows: settings.isOn("tl.flows") ? flows.filter(({ routed }) => !routed).slice(0, MOST_ARROWS).map(({ source, target }) => [source, target]) : [],
  };
}

/** Dashed and straight for nesting; solid and curved for synchronisation. @param {CanvasRenderingContext2D} context @param {Frame} frame */
function paintArrows(context, frame) {
  const { timeline } = frame;
  const xOf = (/** @type {number} */ event, side = 0) => Math.max(-2000, Math.min(frame.width + 2000, frame.x(timeline.timesOf(event)[side])));
  for (const [kind, arrows] of Object.entries(arrowsOf(timeline))) {
    const curved = kind === "flows";
    context.fillStyle = context.strokeStyle = curved ? theme().accent : theme().ink;
    context.lineWidth = curved ? 1.6 : 1;
    for (const [source, target] of arrows) {
      const [y0, y1] = [frame.yOf(source), frame.yOf(target)];
      if (y0 === null || y1 === null || (y0 === y1 && !curved)) continue;
      // A packet hands over when it leaves its queue.
      const leaves = timeline.tree.homeOf(source).kind === "queue" ? Math.min(xOf(source, 1), xOf(target)) : xOf(source);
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

/** @param {CanvasRenderingContext2D} context @param {Frame} frame @param {number[] | null} rectangle x, y, x, y */
export function paintOverlays(context, frame, rectangle) {
  const { timeline } = frame;
  paintRange(context, frame);
  const guided = timeline.picks ? [...timeline.picks.values()] : timeline.selected.list.length === 1 && timeline.settings.isOn("tl.guides") ? [timeline.primary] : [];
  context.fillStyle = theme().ink;
  context.globalAlpha = 0.45;
  for (const time of guided.flatMap((event) => timeline.timesOf(event))) context.fillRect(Math.round(frame.x(time)), RULER, 1, frame.height);
  context.globalAlpha = 1;
  paintArrows(context, frame);
  for (const { number, time } of timeline.settings.bookmarks) {
    const x = Math.round(frame.x(time));
    context.fillStyle = BOOKMARK;
    context.fillRect(x, 0, 1, frame.height);
    context.fillRect(x, 0, BOOKMARK_WIDTH, 14);
    context.fillStyle = "#000";
    context.fillText(String(number), x + 4, 7.5, BOOKMARK_WIDTH - 6);
  }
  if (rectangle) {
    const [x0, y0, x1, y1] = rectangle;
    context.strokeStyle = theme().accent;
    context.strokeRect(x0 + 0.5, y0 + 0.5, x1 - x0, y1 - y0);
  }
}
