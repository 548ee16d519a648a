// Matching text, and filters on table columns.

import { SCALES, isNumeric } from "./format.js";

/** @param {string} query */
export function literalPattern(query) {
  return query.trim().replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

/**
 * A test for the literal text of a query, or null if there is none.
 * @param {string} query @param {{matchCase?: boolean, wholeWord?: boolean}} [options]
 */
export function textMatcher(query, { matchCase = false, wholeWord = false } = {}) {
  if (!query.trim()) return null;
  const literal = literalPattern(query);
  const source = wholeWord ? `(?<![\\p{L}\\p{N}_])${literal}(?![\\p{L}\\p{N}_])` : literal;
  const pattern = new RegExp(source, matchCase ? "u" : "iu");
  return (/** @type {string} */ text) => pattern.test(text);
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

/**
 * Text columns take a part of the text, or `!part`. Number columns take `>x`, `>=x`, `<x`, `<=x`,
 * `=x`, `x..y`, or `x` for at least x. Null if the filter cannot be read.
 * @param {string} text @param {Column} column
 * @returns {((value: CellValue) => boolean) | null}
 */
export function columnFilter(text, column) {
  if (!isNumeric(column)) {
    const negated = text.startsWith("!");
    const matches = textMatcher(negated ? text.slice(1) : text);
    return (value) => !matches || matches(String(value ?? "")) !== negated;
  }
  const [, operator, rest] = /^\s*([<>]=?|=)?(.*)$/s.exec(text) ?? [];
  const bounds = rest.split("..").map((part) => parseAmount(part, column.kind));
  if (bounds.length > (operator ? 1 : 2) || bounds.some(Number.isNaN)) return null;
  const [low, high = Infinity] = bounds;
  // 30 % is 0.3 to the user, but 30 * 0.01 is not quite that.
  const compare = (/** @type {number} */ a, /** @type {number} */ b) =>
    Math.abs(a - b) <= 1e-9 * Math.abs(a) ? "=" : a < b ? "<" : ">";
  return (value) =>
    typeof value === "number" && (operator ?? ">=").includes(compare(value, low)) && compare(value, high) !== ">";
}
