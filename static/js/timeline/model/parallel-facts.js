// What MPI, OpenMP and hardware counters say of an event.

import { counted, formatValue } from "../../format.js";
import { firstWhere } from "./intervals.js";

/** @typedef {[string, string]} Fact */
/** @typedef {Record<string, Float64Array>} Table */

const MOST_MESSAGES = 4;
/** @type {Record<string, string>} */
const DIRECTIONS = { send: "to", put: "to", receive: "from", get: "from" };

/** @param {Table | undefined} table @param {number} span */
function rowsOf(table, span) {
  const spans = table?.span ?? [];
  const [first, stop] = [span - 1, span].map((key) => firstWhere(0, spans.length, (row) => spans[row] > key));
  return Array.from({ length: stop - first }, (_, index) => first + index);
}

const size = (/** @type {number} */ bytes) => (bytes < 0 ? "" : formatValue(bytes, "bytes"));
const joined = (/** @type {(string | undefined)[]} */ parts) => [...new Set(parts.filter(Boolean))].join(", ");

/** @param {ParallelHeader} header @param {number[]} used @returns {Fact[]} */
function communicatorFacts({ communicators }, used) {
  const known = [...new Set(used)].flatMap((row) => communicators[row] ?? []).slice(0, MOST_MESSAGES);
  return known.flatMap(({ name, members }) => /** @type {Fact[]} */ ([["Communicator", name], ["Members", members]]));
}

/** @param {ParallelHeader} header @param {Table} table @param {number[]} rows @returns {Fact[]} */
function messageFacts(header, { kind, peer, tag, datatype, bytes, completes, communicator }, rows) {
  const { texts } = header;
  const operation = (/** @type {number} */ row) =>
    `${completes[row] ? "completes a " : ""}${texts[kind[row]]}${peer[row] < 0 ? "" : ` ${DIRECTIONS[texts[kind[row]]]} rank ${peer[row]}`}`;
  const communicators = communicatorFacts(header, rows.map((row) => communicator[row]));
  if (rows.length === 1) {
    const [row] = rows;
    return [["Operation", operation(row)], ["Volume", size(bytes[row])], ["Tag", tag[row] < 0 ? "" : String(tag[row])], ["Datatype", texts[datatype[row]]], ...communicators];
  }
  const line = (/** @type {number} */ row) => joined([operation(row), size(bytes[row]), tag[row] < 0 ? "" : `tag ${tag[row]}`, texts[datatype[row]]]);
  const sized = rows.filter((row) => bytes[row] >= 0);
  const volume = sized.length ? `${size(sized.reduce((sum, row) => sum + bytes[row], 0))} in ${counted(sized.length, "message")}` : "";
  return [
    ...rows.slice(0, MOST_MESSAGES).map((row, index) => /** @type {Fact} */ ([`Operation ${index + 1}`, line(row)])),
    ["Not listed", rows.length > MOST_MESSAGES ? counted(rows.length - MOST_MESSAGES, "more operation") : ""],
    ["Volume", volume],
    ...communicators,
  ];
}

/** @param {ParallelHeader} header @param {Table} table @param {number} row @returns {Fact[]} */
function collectiveFacts(header, table, row) {
  const { texts } = header;
  const [sent, received, root] = [table.sent[row], table.received[row], table.root[row]];
  const volume = sent > 0 || received > 0 ? joined([sent >= 0 ? `${size(sent)} sent` : "", received >= 0 ? `${size(received)} received` : ""]) : "";
  const operation = texts[table.operation[row]];
  return [
    ["Operation", `${table.completes[row] ? "completes: " : ""}${operation === "other" ? "collective set-up or release" : operation}`],
    ["Root", root < 0 ? "" : `rank ${root}`],
    ["Volume", volume],
    ["Datatype", joined([texts[table.send_datatype[row]], texts[table.receive_datatype[row]]])],
    ...communicatorFacts(header, [table.communicator[row]]),
  ];
}

/** The innermost parallel region that a thread is in. @param {RunTimeline} run @param {number} track @param {number} time @returns {Fact[]} */
export function regionFacts({ header, tables: { teams } }, track, time) {
  if (!teams || !header.parallel) return [];
  const after = firstWhere(0, teams.track.length, (row) => teams.track[row] > track || (teams.track[row] === track && teams.start[row] > time));
  for (let row = after - 1; row >= 0 && teams.track[row] === track; row--) {
    if (time < teams.start[row] + teams.duration[row]) {
      return [["Parallel region", `${header.parallel.texts[teams.region[row]] ?? "unnamed"}, ${counted(teams.threads[row], "thread")}`]];
    }
  }
  return [];
}

/** @param {import("./events.js").Events} events @param {number} event @returns {Fact[]} */
export function parallelFacts(events, event) {
  const { run, kind, base, track } = events.segmentOf(event);
  if (kind !== "spans") return [];
  const { header: { parallel }, tables } = events.runs[run];
  const { waits, messages, collectives, counts } = tables;
  const span = event - base;
  const scope = events.parent[event + 1] === event || events.field(event, "mixed") ? " in its own code" : "";
  /** @type {Fact[]} */
  const facts = [];
  for (const row of rowsOf(counts, span)) {
    const [cycles, instructions] = [counts.cycles[row], counts.instructions[row]];
    if (cycles >= 0 && instructions > 0) facts.push(["CPI", formatValue(cycles / instructions, "ratio") + scope]);
    facts.push(instructions >= 0 ? ["Instructions", formatValue(instructions, "count") + scope] : ["Cycles", formatValue(cycles, "count") + scope]);
  }
  if (!parallel) return facts;
  const waited = rowsOf(waits, span).map((row) => {
    const cause = waits.cause[row] < 0 ? "" : `, caused by rank ${waits.cause[row]}`;
    return /** @type {Fact} */ (["Wait state", `${parallel.texts[waits.kind[row]]}: ${formatValue(waits.time[row] / 1e9, "s")}${cause}${waits.inferred[row] ? " (an estimate)" : ""}`]);
  });
  const own = rowsOf(messages, span);
  // A span that holds a whole region is not inside it, though its middle may be.
  const [early, late] = [events.start[event], Math.max(events.start[event], events.end[event] - 1)].map((time) => regionFacts(events.runs[run], track, time));
  return [
    ...waited,
    ...facts,
    ...(own.length ? messageFacts(parallel, messages, own) : []),
    ...rowsOf(collectives, span).slice(0, MOST_MESSAGES).flatMap((row) => collectiveFacts(parallel, collectives, row)),
    ...(String(early) === String(late) ? early : []),
  ];
}
