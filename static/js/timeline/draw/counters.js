// Counters as lines or stacked areas, and the depth of a queue.

import { SCALES, counted, formatValue, shorten } from "../../format.js";
import { theme } from "../../theme.js";
import { PADDING } from "../model/layout.js";
import { depthsOf } from "../model/queues.js";
import { highestSum } from "../model/series.js";

/** @typedef {import("../model/series.js").Series} Series */
/** @typedef {import("../model/row.js").TimelineRow} TimelineRow */
/** @typedef {import("./frame.js").Frame} Frame */
/** @typedef {import("./frame.js").Placed} Placed */
/** A row's pixels: how many lie within its run, their times, and the height of a value. @typedef {{width: number, time: (x: number) => number, y: (value: number) => number}} Plot */

const CAPTION = 13;

/** @param {number} value @param {string} unit one of the report's, or as the input spells it */
export function counterValue(value, unit) {
  return Object.hasOwn(SCALES, unit) ? formatValue(value, unit) : `${formatValue(value, "count")} ${unit}`.trimEnd();
}

/** @type {WeakMap<Series[], number>} */
const highestSums = new WeakMap();

/** The lowest and highest value over the whole run, so that the scale holds still. @param {Series[]} all @param {boolean} stacked */
function rangeOf(all, stacked) {
  if (stacked && !highestSums.has(all)) highestSums.set(all, highestSum(all));
  const low = all.reduce((least, series) => Math.min(least, series.extreme(-1)), 0);
  return [low, all.reduce((most, series) => Math.max(most, series.extreme(1)), (stacked && highestSums.get(all)) || 0)];
}

/** @param {Frame} frame @param {Placed} placed @param {number} low @param {number} high @returns {Plot} */
function plotOf(frame, { entry: { row, height }, y }, low, high) {
  const { events, offsets } = frame.timeline;
  // A line that stays at its highest would lie behind the captions.
  const room = height - 2 * PADDING - (height > 3 * CAPTION && !frame.timeline.settings.isStacked(row) ? CAPTION : 0);
  return {
    width: Math.max(0, Math.ceil(Math.min(frame.width, frame.x(offsets[row.run] + events.runs[row.run].header.length)))),
    time: (x) => frame.time(x) - offsets[row.run],
    y: (value) => y + height - PADDING - (room * (value - low)) / (high - low || 1),
  };
}

/**
 * Each pixel has its mean: the peaks of the parts would add up to more than there ever was.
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

/** @param {CanvasRenderingContext2D} context @param {Frame} frame @param {Placed} placed */
export function paintCounter(context, frame, placed) {
  const { entry: { row, open }, y } = placed;
  const { events, settings } = frame.timeline;
  const { rowColours } = events.runs[row.run].header;
  const stacked = settings.isStacked(row);
  const [low, high] = rangeOf(row.counter, stacked);
  const plot = plotOf(frame, placed, low, high);
  context.lineWidth = 1.5;
  context.lineJoin = "round";
  if (stacked) paintStack(context, plot, row.counter, rowColours);
  for (const [number, series] of stacked ? [] : row.counter.entries()) {
    context.fillStyle = context.strokeStyle = rowColours[number % rowColours.length];
    paintLine(context, plot, series);
  }
  context.lineWidth = 1;
  const unit = row.counter.every((series) => series.unit === row.counter[0].unit) ? row.counter[0].unit : "";
  let x = paintCaption(context, 2, y + 2, `${counterValue(low, unit)} to ${counterValue(high, unit)}`);
  for (let number = 0; open && row.counter.length > 1 && number < row.counter.length && x < frame.width; number++) {
    x = paintCaption(context, x, y + 2, shorten(row.counter[number].name, 24), rowColours[number % rowColours.length]);
  }
}

/** A collapsed queue shows how many packets of each thread it holds. @param {CanvasRenderingContext2D} context @param {Frame} frame @param {Placed} placed */
export function paintDepth(context, frame, placed) {
  const { row } = placed.entry;
  const depths = depthsOf(frame.timeline.tree, row);
  const [, high] = rangeOf(depths, true);
  paintStack(context, plotOf(frame, placed, 0, high), depths, depths.map(({ name }) => name), 1);
  paintCaption(context, 2, placed.y + 2, `0 to ${counted(high, "packet")}`);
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
  context.fillRect(x, top, width, CAPTION);
  context.globalAlpha = 1;
  if (swatch) {
    context.fillStyle = swatch;
    context.fillRect(x + 6, top + 3, 8, 8);
  }
  context.fillStyle = theme().muted;
  context.fillText(text, x + indent, top + 7);
  return x + width;
}
