// Numbers as people read them. reportgen/units.py does the same for static output.

export const NOT_RECORDED = "–";

/** @type {[number, string][]} */
const SIZES = [[2 ** 40, "TiB"], [2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"], [1, "B"]];
/** @type {[number, string][]} */
const PREFIXES = [[1e9, "G"], [1e6, "M"], [1e3, "k"], [1, ""], [1e-3, "m"]];
/** @type {Record<string, [number, string][]>} */
export const SCALES = {
  s: [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]],
  bytes: SIZES,
  "bytes/s": SIZES,
  count: [[1e12, "T"], [1e9, "G"], [1e6, "M"], [1, ""]],
  ratio: [[1, ""]],
  share: [[0.01, "%"]],
  change: [[0.01, "%"]],
  W: PREFIXES.map(([factor, prefix]) => [factor, `${prefix}W`]),
  J: PREFIXES.map(([factor, prefix]) => [factor, `${prefix}J`]),
  Hz: PREFIXES.map(([factor, prefix]) => [factor, `${prefix}Hz`]),
};
const ROUND_UP_THRESHOLD = 0.9995;

/** Like toFixed, but an exact half goes to the even digit, as in Python. @param {number} value @param {number} decimals */
function roundHalfEven(value, decimals) {
  const text = value.toFixed(decimals);
  const isHalf = Math.abs(value * 2 ** (decimals + 1)) % 2 === 1;
  return isHalf && /[13579]$/.test(text) ? value.toFixed(decimals + 1).replace(/\.?5$/, "") : text;
}

/** @param {number} value @param {number} decimals */
export function formatFixed(value, decimals) {
  const [whole, fraction] = roundHalfEven(value, decimals).split(".");
  return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (fraction ? `.${fraction}` : "");
}

/** @param {number} value */
function formatThreeDigits(value) {
  const size = Math.abs(value);
  if (size > 0 && size < ROUND_UP_THRESHOLD) return formatFixed(value, Math.min(6, 2 - Math.floor(Math.log10(size))));
  return formatFixed(value, size >= 99.95 || size === 0 ? 0 : size >= 9.995 ? 1 : 2);
}

/**
 * @param {number | null} value
 * @param {string} unit
 * @param {number | null} [decimals] in place of three significant digits
 */
export function formatValue(value, unit, decimals = null) {
  if (value === null || !Number.isFinite(value)) return NOT_RECORDED;
  if (unit === "share") {
    if (decimals === null && value > 0 && value < 0.0005) return "<0.1 %";
    return `${roundHalfEven(value * 100, decimals ?? 1)} %`;
  }
  if (unit === "change") {
    const amount = roundHalfEven(Math.abs(value) * 100, decimals ?? 1);
    return `${Number(amount) === 0 ? "" : value > 0 ? "+" : "−"}${amount} %`;
  }
  const scales = SCALES[unit];
  const size = Math.abs(value) || 1;
  const [factor, suffix] = scales.find(([step]) => size >= step * ROUND_UP_THRESHOLD) ?? scales[scales.length - 1];
  const whole = factor === 1 && (unit === "count" || unit === "bytes") && Number.isInteger(value);
  const digits = whole ? 0 : decimals;
  const number = digits === null ? formatThreeDigits(value / factor) : formatFixed(value / factor, digits);
  return `${number} ${suffix}${unit === "bytes/s" ? "/s" : ""}`.trimEnd();
}

/** @param {number} count @param {string} singular @param {string} [plural] */
export function formatCount(count, singular, plural = `${singular}s`) {
  return `${formatFixed(count, 0)} ${count === 1 ? singular : plural}`;
}

/** Cut the middle out of a long name. @param {string} text @param {number} limit */
export function shorten(text, limit) {
  if (text.length <= limit) return text;
  const tail = Math.max(0, Math.floor((limit - 1) / 3));
  return `${text.slice(0, Math.max(1, limit - 1 - tail))}…${text.slice(text.length - tail)}`;
}

/** @param {Column} column */
export function isNumeric(column) {
  return column.kind in SCALES;
}
