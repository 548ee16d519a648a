// The time axis: which part is in view, and how it is labelled. Times are nanoseconds.

import { fixed } from "../../format.js";

const SHORTEST_VIEW = 10;
/** @type {[number, string][]} */
const UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];

/** A view of this length, moved to lie inside the bounds. @param {number} start @param {number} length @param {TimeRange} bounds @returns {TimeRange} */
export function within(start, length, [first, last]) {
  const size = Math.min(last - first, Math.max(SHORTEST_VIEW, length));
  const from = Math.max(first, Math.min(start, last - size));
  return [from, from + size];
}

/** The view made longer by a factor, with `anchor` staying in place. @param {TimeRange} view @param {number} factor @param {number} anchor @param {TimeRange} bounds */
export function zoomed([start, end], factor, anchor, bounds) {
  const length = Math.max(SHORTEST_VIEW, (end - start) * factor);
  return within(anchor - ((anchor - start) * length) / (end - start), length, bounds);
}

/** @param {number} size */
function unitFor(size) {
  return UNITS.find(([factor]) => Math.abs(size) >= factor) ?? UNITS[3];
}

/** A time with every digit that it has. @param {number} time @param {[number, string]} [unit] */
export function exactTime(time, [factor, suffix] = unitFor(time || 1e9)) {
  const digits = fixed(time / factor, Math.log10(factor));
  return `${digits.includes(".") ? digits.replace(/\.?0+$/, "") : digits} ${suffix}`;
}

/** @param {[number, number]} origin seconds since 1970 and nanoseconds @param {number} time from there */
export function wallTime([seconds, nanoseconds], time) {
  const whole = Math.floor((nanoseconds + time) / 1e9);
  const fraction = String(Math.round(nanoseconds + time - whole * 1e9)).padStart(9, "0").replace(/0+$/, "");
  const date = new Date((seconds + whole) * 1000).toISOString().slice(0, 19).replace("T", " ");
  return `${date}${fraction && "."}${fraction} UTC`;
}

/**
 * Round times for a ruler. Where their labels would differ only in late digits, they count from a base.
 * @param {TimeRange} view @param {number} most ticks
 * @param {[number, number] | null} [wallClock] the clock at time 0, to label by it
 */
export function rulerTicks([start, end], most, wallClock = null) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, (end - start) / most)));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => (end - start) / size <= most) ?? 10 * power;
  // Wall-clock ticks fall on round times of that clock.
  const shift = wallClock?.[1] ?? 0;
  const baseStep = 10 ** Math.ceil(Math.log10(end - start));
  const needsBase = wallClock || Math.abs(start) >= 10 * baseStep;
  const base = needsBase ? Math.floor((start + shift) / baseStep) * baseStep - shift : 0;
  const unit = unitFor(Math.max(Math.abs(start - base), Math.abs(end - base)));
  const ticks = [];
  for (let count = Math.ceil((start - base) / step); base + count * step <= end; count++) {
    ticks.push({ time: base + count * step, label: (needsBase ? "+" : "") + exactTime(count * step + 0, unit) });
  }
  return { base: !needsBase ? "" : wallClock ? wallTime(wallClock, base) : exactTime(base), ticks };
}
