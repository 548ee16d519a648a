// Matching text, and filters on table columns.

import { SCALES, formatValue, isNumeric } from "./format.js";

/** @param {string} query */
export function literalPattern(query) {
  return query.trim().replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

/**
 * A test for the literal text of a query, or null if there is none. As in a shortened name, "…" or "..." stands for any text.
 * @param {string} query @param {{matchCase?: boolean, wholeWord?: boolean}} [options]
 */
export function textMatcher(query, { matchCase = false, wholeWord = false } = {}) {
  if (!query.trim()) return null;
  const between = query.split(/…|\.{3}/).filter((piece) => piece.trim());
  const pieces = (between.length ? between : [query.replace("...", "…")]).map(literalPattern);
  if (wholeWord && !/^\s*(…|\.{3})/.test(query)) pieces[0] = `(?<![\\p{L}\\p{N}_])${pieces[0]}`;
  if (wholeWord && !/(…|\.{3})\s*$/.test(query)) pieces[pieces.length - 1] += "(?![\\p{L}\\p{N}_])";
  // One after the other, since a single pattern would backtrack for long in a long name.
  const patterns = pieces.map((piece) => new RegExp(piece, matchCase ? "gu" : "giu"));
  return (/** @type {string} */ text) =>
    patterns.every((pattern, index) => {
      pattern.lastIndex = index ? patterns[index - 1].lastIndex : 0;
      return pattern.test(text);
    });
}

/** A number in a column's unit, as in "10 ms" or "5 %". NaN if it is none. @param {string} text @param {string} unit */
export function parseAmount(text, unit) {
  const match = /^([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(\S*?)(?:\/s)?$/i.exec(text.trim().replace("−", "-").replace(/,(?=\d{3})/g, ""));
  if (!match) return NaN;
  const suffix = match[2].toLowerCase().replace("us", "µs");
  const scales = [...SCALES[unit], ...(unit === "count" ? [/** @type {[number, string]} */ ([1e3, "k"])] : [])];
  // An exact match comes first, since mW and MW differ only in case.
  const scale = scales.find(([, name]) => name === match[2]) ?? scales.find(([, name]) => name.toLowerCase() === suffix);
  return Number(match[1]) * (scale?.[0] ?? (suffix ? NaN : unit === "share" || unit === "change" ? 0.01 : 1));
}

/** Equal but for rounding: 30 % is 0.3 to the user, but 30 * 0.01 is not quite that. @param {number} a @param {number} b */
const isClose = (a, b) => Math.abs(a - b) <= 1e-9 * Math.abs(a);

/** A test for the values that equal an amount, or that a table shows as it. @param {number} amount @param {string} unit */
export function equalsAsShown(amount, unit) {
  const shown = formatValue(amount, unit);
  // An amount with more digits than a table shows is meant exactly.
  const isRound = isClose(parseAmount(shown, unit), amount);
  return (/** @type {number} */ value) => isClose(value, amount) || (isRound && formatValue(value, unit) === shown);
}

/**
 * Text columns take a part of the text, or `!part`. Number columns take `>x`, `>=x`, `<x`, `<=x`,
 * `=x`, `x..y`, or `x` for at least x. Null if the filter cannot be read.
 * @param {string} text @param {Column} column
 * @returns {((value: CellValue, label?: string) => boolean) | null} `label` is the value's short form
 */
export function columnFilter(text, column) {
  if (!isNumeric(column)) {
    const negated = text.startsWith("!");
    const matches = textMatcher(negated ? text.slice(1) : text);
    return (value, label) => !matches || (matches(String(value ?? "")) || matches(label ?? "")) !== negated;
  }
  const [, operator, rest] = /^\s*([<>]=?|=)?(.*)$/s.exec(text) ?? [];
  const bounds = rest.split("..").map((part) => parseAmount(part, column.kind));
  if (bounds.length > (operator ? 1 : 2) || bounds.some(Number.isNaN)) return null;
  const [low, high = Infinity] = bounds;
  const equals = operator === "<" || operator === ">" ? [] : bounds.map((bound) => equalsAsShown(bound, column.kind));
  /** @param {number} value */
  const isBeyond = (value) => operator !== "=" && !isClose(value, low) && (operator?.[0] === "<" ? value < low : value > low && value < high);
  return (value) => typeof value === "number" && (isBeyond(value) || equals.some((test) => test(value)));
}
