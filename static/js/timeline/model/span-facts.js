// What the side tables hold about a span: its messages, waits, size and correlation id.

import { bisect } from "./intervals.js";

/** @typedef {import("./events.js").EventTable} EventTable */
/** @typedef {Record<string, Float64Array>} ColumnTable */

/** @param {ColumnTable | undefined} table sorted by span @param {number} span */
export function rowsOfSpan(table, span) {
  const spans = table?.span ?? [];
  const rows = [];
  for (let row = bisect(0, spans.length, (one) => spans[one] >= span); spans[row] === span; row++) rows.push(row);
  return rows;
}

/** The recorded values of a side table's column for an event. @param {EventTable} events @param {number} event @param {string} name of the table @param {string} column */
export function spanValues(events, event, name, column) {
  const { run, kind, base } = events.segmentOf(event);
  const table = events.runs[run].tables[name];
  return kind === "spans" ? rowsOfSpan(table, event - base).map((row) => table[column][row]).filter((value) => value >= 0) : [];
}

/** The names of an event's wait states. @param {EventTable} events @param {number} event */
export function waitStates(events, event) {
  const texts = events.runs[events.segmentOf(event).run].header.parallel?.texts ?? [];
  return spanValues(events, event, "waits", "kind").map((kind) => texts[kind]);
}

/** For each event, the row of its run's `correlations`, or -1. @type {WeakMap<EventTable, Int32Array>} */
const correlationRows = new WeakMap();

/** @param {EventTable} events */
function indexCorrelations(events) {
  const rows = new Int32Array(events.count).fill(-1);
  events.runs.forEach(({ header, tables: { correlations, flows } }, run) => {
    const [own, launch] = [rows.subarray(events.bases[run].event), header.flowKinds.indexOf("launch")];
    correlations?.span.forEach((span, row) => (own[span] = row));
    flows.target.forEach((work, flow) => {
      if (flows.kind[flow] === launch && own[work] < 0) own[work] = own[flows.source[flow]];
    });
  });
  correlationRows.set(events, rows);
  return rows;
}

/** The id that a call shares with the work that it launched, or "". @param {EventTable} events @param {number} event */
export function correlationOf(events, event) {
  const row = (correlationRows.get(events) ?? indexCorrelations(events))[event];
  if (row < 0) return "";
  const { ident, high } = events.runs[events.segmentOf(event).run].tables.correlations;
  return String(high[row] ? (BigInt(high[row]) << 32n) + BigInt(ident[row]) : ident[row]);
}
