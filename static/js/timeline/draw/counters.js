// Counters as lines or stacked areas, and the depth of a queue.

import { SCALES, formatCount, formatValue, shorten } from "../../format.js";
import { theme } from "../../theme.js";
import { PADDING } from "../model/layout.js";
import { queueDepths } from "../model/queues.js";
import { maxStackedValue } from "../model/series.js";

/** @typedef {import("../model/series.js").Series} Series */
/** @typedef {import("../model/row.js").TimelineRow} TimelineRow */
/** @typedef {import("./viewport.js").Viewport} Viewport */
/** @typedef {import("./viewport.js").PlacedEntry} PlacedEntry */
/** A row's pixels: how many lie within its run, their times, and the height of a value. @typedef {{width: number, time: (x: number) => number, y: (value: number) => number}} Plot */

const CAPTION_HEIGHT = 13;

/** @param {number} value @param {string} unit one of the report's, or as the input spells it */
export function formatCounter(value, unit) {
  return Object.hasOwn(SCALES, unit) ? formatValue(value, unit) : `${formatValue(value, "count")} ${unit}`.trimEnd();
}

/** @type {WeakMap<Series[], number>} */
const stackedMaxima = new WeakMap();

/** The lowest and highest value over the whole run, so that the scale holds still. @param {Series[]} all @param {boolean} stacked */
function valueRange(all, stacked) {
  if (stacked && !stackedMaxima.has(all)) stackedMaxima.set(all, maxStackedValue(all));
  const low = all.reduce((min, series) => Math.min(min, series.extreme(-1)), 0);
  return [low, all.reduce((max, series) => Math.max(max, series.extreme(1)), (stacked && stackedMaxima.get(all)) || 0)];
}

/** @param {Viewport} viewport @param {PlacedEntry} placed @param {number} low @param {number} high @returns {Plot} */
function plotOf(viewport, { entry: { row, height }, y }, low, high) {
  const { events, offsets } = viewport.timeline;
  // Leave room at the top, or a line at its maximum would lie behind the captions.
  const room = height - 2 * PADDING - (height > 3 * CAPTION_HEIGHT && !viewport.timeline.settings.isStacked(row) ? CAPTION_HEIGHT : 0);
  return {
    width: Math.max(0, Math.ceil(Math.min(viewport.width, viewport.x(offsets[row.run] + events.runs[row.run].header.length)))),
    time: (x) => viewport.time(x) - offsets[row.run],
    y: (value) => y + height - PADDING - (room * (value - low)) / (high - low || 1),
  };
}

/**
 * Paints each pixel's mean, since stacked peaks would overstate the total.
 * @param {CanvasRenderingContext2D} context @param {Plot} plot @param {Series[]} all @param {string[]} colours @param {number} [lowest] height of anything above 0
 */
function paintStack(context, { width, time, y }, all, colours, lowest = 0) {
  const below = new Float64Array(width);
  all.forEach((series, number) => {
    context.fillStyle = colours[number % colours.length];
    for (let x = 0; x < width; x++) {
      const [base, mean] = [Math.round(y(below[x])), series.mean(time(x), time(x + 1))];
      const height = base - Math.round(y((below[x] += mean)));
      if (mean) context.fillRect(x, base, 1, -(height || lowest));
    }
  });
}

/**
 * Where a pixel holds several readings, the line is their mean, and a band reaches to their extremes.
 * @param {CanvasRenderingContext2D} context @param {Plot} plot @param {Series} series
 */
function paintLine(context, { width, time, y }, series) {
  context.beginPath();
  context.globalAlpha = 0.45;
  for (let x = 0, from = series.at(time(0)), drawing = false; x < width; x++) {
    const to = series.at(time(x + 1));
    let value = series.values[to] ?? NaN;
    if (to - from > 1) {
      const [low, high] = [-1, 1].map((sign) => series.extreme(sign, Math.max(0, from), to + 1));
      if (low < high) context.fillRect(x, y(high), 1, y(low) - y(high));
      if (from >= 0 && !Number.isNaN(value)) value = series.mean(time(x), time(x + 1));
    }
    if (drawing && !Number.isNaN(value)) context.lineTo(x + 0.5, y(value));
    else if (!Number.isNaN(value)) context.moveTo(x, y(value));
    [from, drawing] = [to, !Number.isNaN(value)];
  }
  context.globalAlpha = 1;
  context.stroke();
}

/** @param {CanvasRenderingContext2D} context @param {Viewport} viewport @param {PlacedEntry} placed */
export function paintCounter(context, viewport, placed) {
  const { entry: { row, open }, y } = placed;
  const { events, settings } = viewport.timeline;
  const { rowColours } = events.runs[row.run].header;
  const stacked = settings.isStacked(row);
  const [low, high] = valueRange(row.counter, stacked);
  const plot = plotOf(viewport, placed, low, high);
  context.lineWidth = 1.5;
  context.lineJoin = "round";
  if (stacked) paintStack(context, plot, row.counter, rowColours);
  for (const [number, series] of stacked ? [] : row.counter.entries()) {
    context.fillStyle = context.strokeStyle = rowColours[number % rowColours.length];
    paintLine(context, plot, series);
  }
  context.lineWidth = 1;
  const unit = row.counter.every((series) => series.unit === row.counter[0].unit) ? row.counter[0].unit : "";
  let x = paintCaption(context, 2, y + 2, `${formatCounter(low, unit)} to ${formatCounter(high, unit)}`);
  for (let number = 0; open && row.counter.length > 1 && number < row.counter.length && x < viewport.width; number++) {
    x = paintCaption(context, x, y + 2, shorten(row.counter[number].name, 24), rowColours[number % rowColours.length]);
  }
}

/** A collapsed queue shows how many packets of each thread it holds. @param {CanvasRenderingContext2D} context @param {Viewport} viewport @param {PlacedEntry} placed */
export function paintQueueDepth(context, viewport, placed) {
  const { row } = placed.entry;
  const depths = queueDepths(viewport.timeline.tree, row);
  const [, high] = valueRange(depths, true);
  paintStack(context, plotOf(viewport, placed, 0, high), depths, depths.map(({ name }) => name), 1);
  paintCaption(context, 2, placed.y + 2, `0 to ${formatCount(high, "packet")}`);
}

/**
 * @param {CanvasRenderingContext2D} context @param {number} x @param {number} top @param {string} text
 * @param {string} [swatch] a colour @returns {number} where the next one starts
 */
function paintCaption(context, x, top, text, swatch) {
  const indent = swatch ? 17 : 3;
  const width = indent + context.measureText(text).width + 3;
  context.globalAlpha = 0.8;
  context.fillStyle = theme().surface;
  context.fillRect(x, top, width, CAPTION_HEIGHT);
  context.globalAlpha = 1;
  if (swatch) {
    context.fillStyle = swatch;
    context.fillRect(x + 6, top + 3, 8, 8);
  }
  context.fillStyle = theme().muted;
  context.fillText(text, x + indent, top + 7);
  return x + width;
}
