// Painting the rows. The cost follows the number of pixels, not of events.

import { fitText } from "../../fit-text.js";
import { theme } from "../../theme.js";
import { EventSet } from "../model/events.js";
import { frameNumber } from "../model/frames.js";
import { bisect } from "../model/intervals.js";
import { PADDING, showsLanes, showsPhases, showsQueueDepth } from "../model/layout.js";
import { packetColour, packetKind } from "../model/queues.js";
import { paintCounter, paintQueueDepth } from "./counters.js";
import { decoratorOf, frameColour } from "./packets.js";
import { COLUMN_WIDTH, LABEL_COLOUR, paintPhases } from "./phases.js";
import { collapsedLanes } from "./viewport.js";

/** @typedef {import("./viewport.js").Viewport} Viewport */
/** @typedef {import("./viewport.js").PlacedEntry} PlacedEntry */
/** @typedef {import("../model/row.js").TimelineRow} TimelineRow */
/** @typedef {{lane: import("../model/lanes.js").Lane, top: number, height: number}} PlacedLane */

const MIN_BAR_SHARE = 0.25;
const SAMPLES_PER_COLUMN = 6;
// A collapsed group with more rows is drawn from an evenly spaced sample of them.
const MAX_SUMMED_ROWS = 24;
const MATCH_COLOUR = "#ee4fc0";
// An outline on a strip leaves the phases inside it as they are.
const TRANSPARENT = "transparent";
// A label covers the hatching, but leaves this many pixels of it.
const MIN_VISIBLE_HATCHING = 18;
// A narrower frame is labelled with its number only.
const MIN_NAMED_FRAME_WIDTH = 120;
const OFF_CPU_COLOUR = "#bd1f01";

/** @param {Viewport} viewport @param {TimelineRow} row @returns {(event: number) => string} */
function colourFunction({ timeline: { events, tree, settings } }, row) {
  const mode = settings.choice("colour");
  if (row.kind === "queue") return (event) => packetColour(tree, event);
  if (row.kind === "frames") return (event) => frameColour(events, event);
  if (row.kind === "core" || mode === "row") {
    return (event) => {
      const { run, track } = events.segmentOf(event);
      return tree.trackRows[run][track]?.colour || row.colour;
    };
  }
  if (row.kind === "all streams" || mode === "op") return (event) => events.opOf(event).colour;
  return (event) => (events.segmentOf(event).kind === "running" ? row.colour : events.nameOf(event).colour);
}

/** @param {Viewport} viewport @param {TimelineRow} row @param {number} event @param {number} size of its box */
function labelOf({ timeline: { events, tree } }, row, event, size) {
  const { run, track, kind } = events.segmentOf(event);
  if (row.kind === "core") return tree.trackRows[run][track].label;
  if (kind === "running") return tree.rowOf(event).label;
  if (kind === "frames") return `${size > MIN_NAMED_FRAME_WIDTH ? `${events.nameOf(event).label} ` : "#"}${frameNumber(events, event)}`;
  return events.nameOf(event).label;
}

/**
 * @param {CanvasRenderingContext2D} context @param {Viewport} viewport @param {TimelineRow} row
 * @param {PlacedLane} placed @param {(event: number) => string} colourOf
 * @param {"plain" | "tall" | "outlined"} style short events are full height unless it is plain
 */
function paintLane(context, viewport, row, { lane, top, height }, colourOf, style) {
  const { events, offsets } = viewport.timeline;
  const { start, end } = events;
  const { members, before } = lane;
  const { perPixel, width } = viewport;
  const origin = viewport.start - offsets[row.run];
  const tall = Math.max(1, height - 1);
  // A wide block that is almost empty must not look like steady work.
  const lowest = lane.kind === "blocks" ? MIN_BAR_SHARE / 2 : MIN_BAR_SHARE;
  const decorate = lane.kind === "blocks" ? null : decoratorOf(context, viewport, row);
  let colour = "";
  let filledTo = -Infinity;
  for (let index = lane.indexAt(origin); index < members.length; ) {
    let event = members[index];
    let left = Math.max(-2, (start[event] - origin) / perPixel);
    if (left > width) break;
    let size = Math.min(width + 2, (end[event] - origin) / perPixel) - left;
    let share = lane.kind === "blocks" ? (events.field(event, "busy") ?? 0) / (end[event] - start[event]) : 1;
    let next = index + 1;
    if (size < COLUMN_WIDTH) {
      left = Math.max(filledTo, Math.floor(left / COLUMN_WIDTH) * COLUMN_WIDTH);
      size = COLUMN_WIDTH;
      filledTo = left + COLUMN_WIDTH;
      const [from, to] = [origin + left * perPixel, origin + filledTo * perPixel];
      next = lane.indexAt(to, index);
      const covered = lane.coveredUntil(to, next) - lane.coveredUntil(from, index);
      share *= style === "plain" ? covered / (to - from) : 1;
      for (let probe = index + 1, stride = Math.ceil((next - index) / SAMPLES_PER_COLUMN); probe < next; probe += stride) {
        if (before[probe + 1] - before[probe] > end[event] - start[event]) event = members[probe];
      }
    } else if (size > 4 && (lane.kind === "spans" || decorate)) {
      size -= 0.7;
    }
    index = next;
    const wanted = colourOf(event);
    if (wanted !== colour) context.fillStyle = colour = wanted;
    if (lane.kind === "marks") {
      paintMark(context, viewport.x(start[event] + offsets[row.run]), top + 2, Math.min(10, tall - 2), style === "outlined");
      continue;
    }
    const filled = Math.max(1, Math.round(tall * Math.max(lowest, Math.min(1, share))));
    context.fillRect(left, Math.round(top + tall) - filled, size, filled);
    if (decorate && size > 2 * COLUMN_WIDTH && wanted !== MATCH_COLOUR) {
      decorate(event, left, Math.round(top + tall) - filled, size, filled);
      colour = "";
    }
    if (style === "outlined") context.strokeRect(left + 0.5, Math.round(top) + 0.5, Math.max(1, size - 1), tall - 1);
    if (size > 30 && height >= 12 && lane.kind !== "blocks" && wanted !== TRANSPARENT) {
      const isHatched = row.kind === "queue" && packetKind(events, event) !== "";
      const label = fitText(context, labelOf(viewport, row, event, size), size - (isHatched ? MIN_VISIBLE_HATCHING : 9));
      if (isHatched && label) {
        context.fillStyle = wanted;
        context.fillRect(Math.max(0, left) + 2, top + 2, context.measureText(label).width + 2, tall - 4);
      }
      context.fillStyle = colour = LABEL_COLOUR;
      context.fillText(label, Math.max(0, left) + 3, top + height / 2);
    }
  }
}

/** @param {CanvasRenderingContext2D} context @param {number} x @param {number} top @param {number} size @param {boolean} outlined */
export function paintMark(context, x, top, size, outlined) {
  context.beginPath();
  context.moveTo(x - size / 2, top);
  context.lineTo(x + size / 2, top);
  context.lineTo(x, top + size);
  context.closePath();
  context.fill();
  if (outlined) context.stroke();
}

/**
 * Bars for the mean utilisation of some rows.
 * @param {CanvasRenderingContext2D} context @param {Viewport | {width: number, time: (x: number) => number}} axis
 * @param {TimelineRow[]} workers @param {number[]} offsets @param {number} top @param {number} height
 * @param {boolean} [normalise] whether the highest bar fills the height
 */
export function paintOccupancy(context, axis, workers, offsets, top, height, normalise = false) {
  const stride = Math.ceil(workers.length / MAX_SUMMED_ROWS);
  const rows = workers.filter((_, index) => index % stride === 0);
  const column = rows.length > 4 ? 2 * COLUMN_WIDTH : COLUMN_WIDTH;
  const shares = Array.from({ length: Math.ceil(axis.width / column) }, (_, index) => {
    const [start, end] = [axis.time(index * column), axis.time((index + 1) * column)];
    const time = rows.reduce((sum, row) => sum + row.activity(start - offsets[row.run], end - offsets[row.run]), 0);
    // A run is not idle where it does not exist.
    const existing = rows.reduce((sum, row) => {
      const [first, last] = row.withinRun(start - offsets[row.run], end - offsets[row.run]);
      return sum + (last >= first ? end - start : 0);
    }, 0);
    return existing && time / existing;
  });
  const full = normalise ? Math.max(...shares) : 1;
  shares.forEach((share, index) => {
    const filled = Math.max(2, Math.round((height * share) / full));
    if (share > 0) context.fillRect(index * column, top + height - filled, column, filled);
  });
}

/** @param {CanvasRenderingContext2D} context @param {Viewport} viewport @param {PlacedEntry} placed */
function paintOffCpu(context, viewport, { entry: { row, height }, y }) {
  if (!row.offCpu) return;
  const { starts, ends } = row.offCpu;
  const offset = viewport.timeline.offsets[row.run];
  context.fillStyle = OFF_CPU_COLOUR;
  for (let x = 0; x < viewport.width; ) {
    const index = bisect(0, ends.length, (position) => ends[position] > viewport.time(x) - offset);
    if (index === ends.length) break;
    const left = Math.max(x, viewport.x(starts[index] + offset));
    x = Math.max(left + 1, Math.min(viewport.width, viewport.x(ends[index] + offset)));
    const share = row.offCpu.between(viewport.time(left) - offset, viewport.time(x) - offset) / ((x - left) * viewport.perPixel);
    context.globalAlpha = 0.3 * Math.max(0.3, share);
    context.fillRect(left, y + 1, x - left, height - 2);
    x += 0.01;
  }
  context.globalAlpha = 1;
}

/** Shade the time before and after a row's run, which is unrecorded and not idle. @param {CanvasRenderingContext2D} context @param {Viewport} viewport @param {PlacedEntry} placed */
function paintUnrecorded(context, viewport, { entry: { row, height }, y }) {
  const { events, offsets } = viewport.timeline;
  const [left, right] = [viewport.x(offsets[row.run]), viewport.x(offsets[row.run] + events.runs[row.run].header.length)];
  context.fillStyle = theme().muted;
  context.globalAlpha = 0.13;
  if (left > 0) context.fillRect(0, y, Math.min(left, viewport.width), height);
  if (right < viewport.width) context.fillRect(Math.max(0, right), y, viewport.width, height);
  context.globalAlpha = 1;
}

/** @param {PlacedEntry} placed */
function stripBand({ entry: { height }, y }) {
  const margin = height < 20 ? 1 : PADDING;
  return { top: y + margin, height: height - 2 * margin - (height < 20 ? 1 : 0) };
}

/** Where an entry's lanes are painted. In a collapsed row, all lie on top of each other. @param {Viewport} viewport @param {PlacedEntry} placed */
function lanesToPaint(viewport, placed) {
  const whole = showsPhases(placed.entry) ? stripBand(placed) : { top: placed.y + PADDING, height: placed.entry.height - 2 * PADDING };
  return showsLanes(placed.entry) ? viewport.lanesOf(placed) : collapsedLanes(placed.entry).map((lane) => ({ lane, ...whole }));
}

/** @type {WeakMap<object, EventSet>} */
const jankyFrames = new WeakMap();

/** Late and dropped frames stand out however narrow they are. @param {CanvasRenderingContext2D} context @param {Viewport} viewport @param {PlacedEntry} placed */
function paintJankyFrames(context, viewport, placed) {
  const { events, tree } = viewport.timeline;
  let janky = jankyFrames.get(events);
  if (!janky) {
    const frames = tree.all.filter(({ kind }) => kind === "frames").flatMap((row) => [...row.ownEvents()]);
    jankyFrames.set(events, (janky = new EventSet(events.count, frames.filter((event) => events.field(event, "status")))));
  }
  const { row } = placed.entry;
  for (const one of lanesToPaint(viewport, placed)) paintLane(context, viewport, row, { ...one, lane: one.lane.subset(janky) }, colourFunction(viewport, row), "tall");
}

/** Fade the row, then paint again what stands out. @param {CanvasRenderingContext2D} context @param {Viewport} viewport @param {PlacedEntry} placed */
function paintHighlights(context, viewport, placed) {
  const { found, selected, related, settings } = viewport.timeline;
  const { row, height } = placed.entry;
  const showsRelatives = related.list.length > 1 && selected.list.length === 1 && settings.isOn("tl.relatives");
  const isStrip = showsPhases(placed.entry);
  if (found || (showsRelatives && !isStrip)) {
    context.globalAlpha = found ? 0.65 : 0.5;
    context.fillStyle = theme().surface;
    context.fillRect(0, placed.y, viewport.width, height - 1);
    context.globalAlpha = 1;
  }
  const lanes = found || selected.list.length ? lanesToPaint(viewport, placed) : [];
  const colourOf = colourFunction(viewport, row);
  context.strokeStyle = theme().ink;
  for (const one of lanes) {
    if (showsRelatives && showsLanes(placed.entry)) paintLane(context, viewport, row, { ...one, lane: one.lane.subset(related) }, colourOf, "tall");
    if (found) paintLane(context, viewport, row, { ...one, lane: one.lane.subset(found) }, () => MATCH_COLOUR, "tall");
    if (selected.list.length) paintLane(context, viewport, row, { ...one, lane: one.lane.subset(selected) }, isStrip ? () => TRANSPARENT : colourOf, "outlined");
  }
}

/** @param {CanvasRenderingContext2D} context @param {Viewport} viewport @param {PlacedEntry} placed */
export function paintRow(context, viewport, placed) {
  const { entry, y } = placed;
  const { row, height } = entry;
  const { timeline } = viewport;
  const isHeading = entry.open && row.children.length > 0;
  if (isHeading || (row === timeline.cursor && !entry.more)) {
    context.fillStyle = row === timeline.cursor ? theme().soft : theme().ground;
    context.fillRect(0, y, viewport.width, height);
  }
  context.fillStyle = theme().line;
  context.fillRect(0, y + height - 1, viewport.width, 1);
  if (entry.more) return;
  if (timeline.offsets.length > 1) paintUnrecorded(context, viewport, placed);
  if (row.counter.length) return paintCounter(context, viewport, placed);
  if (showsLanes(entry)) {
    const colourOf = colourFunction(viewport, row);
    for (const lane of viewport.lanesOf(placed)) paintLane(context, viewport, row, lane, colourOf, "plain");
  } else if (showsQueueDepth(entry)) {
    paintQueueDepth(context, viewport, placed);
  } else if (row.kind === "frames") {
    for (const lane of lanesToPaint(viewport, placed)) paintLane(context, viewport, row, lane, colourFunction(viewport, row), "tall");
  } else if (showsPhases(entry)) {
    const band = stripBand(placed);
    paintPhases(context, viewport, row, band.top, band.height);
  } else if (!isHeading) {
    context.fillStyle = timeline.settings.choice("colour") === "row" && row.colour ? row.colour : timeline.events.runs[0].header.rowColours[0];
    paintOccupancy(context, viewport, row.workers, timeline.offsets, y + PADDING, height - 2 * PADDING);
  }
  if (row.kind === "frames") paintJankyFrames(context, viewport, placed);
  if (timeline.settings.isOn("tl.offcpu")) paintOffCpu(context, viewport, placed);
  if (!isHeading || showsLanes(entry)) paintHighlights(context, viewport, placed);
}
