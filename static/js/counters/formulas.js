// Sums of hardware events, and evaluation of the page's formulas over them.

/** @type {Record<string, (a: number, b: number) => number>} */
const OPERATIONS = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => (b > 0 ? a / b : NaN),
  min: Math.min,
  max: Math.max,
};

/** @param {Formula} formula @param {EventSums} sums @returns {number} */
function evaluate(formula, sums) {
  if (typeof formula === "number") return formula;
  if (typeof formula === "string") return sums[formula] ?? NaN;
  return OPERATIONS[formula[0]](evaluate(formula[1], sums), evaluate(formula[2], sums));
}

/** Null where a divisor is 0. @param {Formula} formula @param {EventSums} sums */
export function evaluateFormula(formula, sums) {
  const value = evaluate(formula, sums);
  return Number.isFinite(value) ? value : null;
}

/**
 * Event sums in a time range. An interval that is partly inside counts in proportion.
 * @param {Pick<PhaseSource, "edges" | "events">} source @param {TimeRange} range @returns {EventSums}
 */
export function sumsWithin({ edges, events }, [start, end]) {
  const parts = edges.slice(1).map((edge, at) => Math.max(0, Math.min(edge, end) - Math.max(edges[at], start)) / (edge - edges[at]));
  return Object.fromEntries(Object.entries(events).map(([key, values]) => [key, values.reduce((sum, value, at) => sum + value * parts[at], 0)]));
}

/**
 * @template Key
 * @param {Record<string, number[]>} events @param {(row: number) => Key | null} keyOf null leaves a row out
 */
export function sumsBy(events, keyOf) {
  const columns = Object.entries(events);
  /** @type {Map<Key, EventSums>} */
  const groups = new Map();
  for (const row of columns[0]?.[1].keys() ?? []) {
    const key = keyOf(row);
    if (key === null) continue;
    const sums = groups.get(key) ?? {};
    groups.set(key, sums);
    for (const [event, values] of columns) sums[event] = (sums[event] ?? 0) + values[row];
  }
  return groups;
}
