// The time axis: which part is in view, and how it is labelled. Times are nanoseconds.

import { formatFixed } from "../../format.js";
import { parseAmount } from "../../search.js";

const MIN_VIEW_NS = 10;
/** @type {[number, string][]} */
const UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];

/** A view of this length, moved to lie inside the bounds. @param {number} start @param {number} length @param {TimeRange} bounds @returns {TimeRange} */
export function clampView(start, length, [first, last]) {
  const size = Math.min(last - first, Math.max(MIN_VIEW_NS, length));
  const from = Math.max(first, Math.min(start, last - size));
  return [from, from + size];
}

/** The view made longer by a factor, with `anchor` staying in place. @param {TimeRange} view @param {number} factor @param {number} anchor @param {TimeRange} bounds */
export function zoomView([start, end], factor, anchor, bounds) {
  const length = Math.max(MIN_VIEW_NS, (end - start) * factor);
  return clampView(anchor - ((anchor - start) * length) / (end - start), length, bounds);
}

/** @param {number} size */
function unitFor(size) {
  return UNITS.find(([factor]) => Math.abs(size) >= factor) ?? UNITS[3];
}

/** A time with every digit that it has. @param {number} time @param {[number, string]} [unit] */
export function formatExactTime(time, [factor, suffix] = unitFor(time || 1e9)) {
  const digits = formatFixed(time / factor, Math.log10(factor));
  return `${digits.includes(".") ? digits.replace(/\.?0+$/, "") : digits} ${suffix}`;
}

/** A range includes its end, so one that stops short of a round time is shown as ending there. @param {TimeRange} range @returns {TimeRange} */
export function shownRange([start, end]) {
  return [start, (end + 1) % 1000 ? end : end + 1];
}

/** @param {TimeRange} range */
export function formatTimeRange(range) {
  return shownRange(range).map((time) => formatExactTime(time)).join(" to ");
}

/** @param {[number, number]} origin seconds since 1970 and nanoseconds @param {number} time from there */
function formatWallTime([seconds, nanoseconds], time) {
  const whole = Math.floor((nanoseconds + time) / 1e9);
  const fraction = String(Math.round(nanoseconds + time - whole * 1e9)).padStart(9, "0").replace(/0+$/, "");
  const date = new Date((seconds + whole) * 1000).toISOString().slice(0, 19).replace("T", " ");
  return `${date}${fraction ? `.${fraction}` : ""} UTC`;
}

/**
 * Round times for a ruler. Where their labels would differ only in late digits, they count from a base.
 * @param {TimeRange} view @param {number} maxTicks ticks
 * @param {[number, number] | null} [wallClock] the clock at time 0, to label by it
 */
export function rulerTicks([start, end], maxTicks, wallClock = null) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, (end - start) / maxTicks)));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => (end - start) / size <= maxTicks) ?? 10 * power;
  // Wall-clock ticks fall on round times of that clock.
  const shift = wallClock?.[1] ?? 0;
  const baseStep = 10 ** Math.ceil(Math.log10(end - start));
  const needsBase = wallClock || Math.abs(start) >= 10 * baseStep;
  const base = needsBase ? Math.floor((start + shift) / baseStep) * baseStep - shift : 0;
  const unit = unitFor(Math.max(Math.abs(start - base), Math.abs(end - base)));
  const ticks = [];
  for (let count = Math.ceil((start - base) / step); base + count * step <= end; count++) {
    ticks.push({ time: base + count * step, label: (needsBase ? "+" : "") + formatExactTime(count * step, unit) });
  }
  return { base: !needsBase ? "" : wallClock ? formatWallTime(wallClock, base) : formatExactTime(base), ticks };
}

/** A typed time in nanoseconds. NaN if it is not a time, as a number other than 0 is without its unit. @param {string} text */
export function parseOffset(text) {
  const time = parseAmount(text, "s");
  return time && !/s$/i.test(text.trim()) ? NaN : Math.round(time * 1e9);
}
