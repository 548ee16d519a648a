// Counters as lines or stacked areas.

import { SCALES, formatValue, shorten } from "../../format.js";
import { theme } from "../../theme.js";
import { firstWhere } from "../model/intervals.js";
import { PADDING } from "../model/layout.js";

/** @typedef {import("../model/row.js").CounterSeries} CounterSeries */
/** @typedef {import("../model/row.js").TimelineRow} TimelineRow */

/** The position of the last reading at or before a time, or -1. @param {CounterSeries} series @param {number} time */
export function readingAt({ times }, time) {
  return firstWhere(0, times.length, (index) => times[index] > time) - 1;
}

/** @param {number} value @param {string} unit one of the report's, or as the input spells it */
export function counterValue(value, unit) {
  return Object.hasOwn(SCALES, unit) ? formatValue(value, unit) : `${formatValue(value, "count")} ${unit}`.trimEnd();
}

/** @type {WeakMap<TimelineRow, {lines: number[], stacked: number[]}>} */
const ranges = new WeakMap();

/** The lowest and highest value over the whole run, so that the scale holds still. @param {TimelineRow} row */
function rangeOf(row) {
  let range = ranges.get(row);
  if (!range) {
    let [low, high, sum, highestSum] = [0, 0, 0, 0];
    const readings = row.counter.flatMap(({ times, values }) => Array.from(values, (value, index) => ({ time: times[index], value, change: value - (values[index - 1] ?? 0) })));
    readings.sort((a, b) => a.time - b.time).forEach(({ time, value, change }, index) => {
      [low, high, sum] = [Math.min(low, value), Math.max(high, value), sum + change];
      if (readings[index + 1]?.time !== time) highestSum = Math.max(highestSum, sum);
    });
    ranges.set(row, (range = { lines: [low, high], stacked: [low, Math.max(high, highestSum)] }));
  }
  return range;
}

/**
 * For each pixel the highest reading in it, so that short peaks stay visible. NaN before the first.
 * @param {CounterSeries} series @param {import("./frame.js").Frame} frame @param {number} offset @param {number} width
 */
function highestPerPixel(series, frame, offset, width) {
  let from = readingAt(series, frame.start - offset);
  return Array.from({ length: width }, (_, x) => {
    const to = readingAt(series, frame.time(x + 1) - offset);
    let highest = series.values[to] ?? NaN;
    for (let index = from + 1; index < to; index++) highest = Math.max(highest, series.values[index]);
    from = to;
    return highest;
  });
}

/** @param {CanvasRenderingContext2D} context @param {import("./frame.js").Frame} frame @param {import("./frame.js").Placed} placed */
export function paintCounter(context, frame, { entry: { row, height, open }, y }) {
  const { events, offsets, settings } = frame.timeline;
  const { rowColours, length } = events.runs[row.run].header;
  const stacked = settings.ids("tl.stack").includes(row.id);
  const [low, high] = rangeOf(row)[stacked ? "stacked" : "lines"];
  const yOf = (/** @type {number} */ value) => y + height - PADDING - ((height - 2 * PADDING) * (value - low)) / (high - low || 1);
  const width = Math.max(0, Math.ceil(Math.min(frame.width, frame.x(offsets[row.run] + length))));
  const below = new Float64Array(width);
  context.lineWidth = 1.5;
  row.counter.forEach((series, number) => {
    context.fillStyle = context.strokeStyle = rowColours[number % rowColours.length];
    context.beginPath();
    highestPerPixel(series, frame, offsets[row.run], width).forEach((value, x) => {
      if (Number.isNaN(value)) return;
      if (stacked) context.fillRect(x, yOf(below[x]), 1, yOf(below[x] + value) - yOf((below[x] += value) - value));
      else context.lineTo(x + 0.5, yOf(value));
    });
    context.stroke();
  });
  context.lineWidth = 1;
  const unit = row.counter.every((series) => series.unit === row.counter[0].unit) ? row.counter[0].unit : "";
  let x = paintCaption(context, 2, y + 2, `${counterValue(low, unit)} to ${counterValue(high, unit)}`);
  for (let number = 0; open && row.counter.length > 1 && number < row.counter.length && x < frame.width; number++) {
    x = paintCaption(context, x, y + 2, shorten(row.counter[number].name, 24), rowColours[number % rowColours.length]);
  }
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
  context.fillRect(x, top, width, 13);
  context.globalAlpha = 1;
  if (swatch) {
    context.fillStyle = swatch;
    context.fillRect(x + 6, top + 3, 8, 8);
  }
  context.fillStyle = theme().muted;
  context.fillText(text, x + indent, top + 7);
  return x + width;
}
