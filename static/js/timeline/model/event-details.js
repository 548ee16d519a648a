// An event in words, for tooltips, the selection pane and the clipboard.

import { formatCount, formatValue, shorten } from "../../format.js";
import { PART_NAMES, frameNumber, frameParts } from "./frames.js";
import { bisect } from "./intervals.js";
import { DERIVED_NOTE, packetKind, submitterOf } from "./queues.js";
import { correlationOf, rowsOfSpan, spanValues } from "./span-facts.js";
import { formatExactTime } from "./time-axis.js";

/** @typedef {import("./tree.js").TimelineTree} TimelineTree */
/** @typedef {[string, string]} Fact */
/** @typedef {import("./span-facts.js").ColumnTable} ColumnTable */

const MAX_VALUE_LENGTH = 600;
const MAX_CALLERS = 6;
// How many earlier wake-ups are searched for the one that started a scheduling slice.
const MAX_WAKEUP_LOOKBACK = 5000;
const MAX_MESSAGES = 4;
/** @type {Record<string, string>} */
const DIRECTIONS = { send: "to", put: "to", receive: "from", get: "from" };

const formatBytes = (/** @type {number} */ bytes) => (bytes < 0 ? "" : formatValue(bytes, "bytes"));
const joinUnique = (/** @type {(string | undefined)[]} */ parts) => [...new Set(parts.filter(Boolean))].join(", ");

/** @param {ParallelHeader} header @param {number[]} used @returns {Fact[]} */
function communicatorFacts({ communicators }, used) {
  const known = [...new Set(used)].flatMap((row) => communicators[row] ?? []).slice(0, MAX_MESSAGES);
  return known.flatMap(({ name, members }) => /** @type {Fact[]} */ ([["Communicator", name], ["Members", members]]));
}

/** @param {ParallelHeader} header @param {ColumnTable} table @param {number[]} rows @returns {Fact[]} */
function messageFacts(header, { kind, peer, tag, datatype, bytes, completes, communicator }, rows) {
  const { texts } = header;
  const operation = (/** @type {number} */ row) =>
    `${completes[row] ? "completes a " : ""}${texts[kind[row]]}${peer[row] < 0 ? "" : ` ${DIRECTIONS[texts[kind[row]]]} rank ${peer[row]}`}`;
  const communicators = communicatorFacts(header, rows.map((row) => communicator[row]));
  if (rows.length === 1) {
    const [row] = rows;
    return [["Operation", operation(row)], ["Volume", formatBytes(bytes[row])], ["Tag", tag[row] < 0 ? "" : String(tag[row])], ["Datatype", texts[datatype[row]]], ...communicators];
  }
  const line = (/** @type {number} */ row) => joinUnique([operation(row), formatBytes(bytes[row]), tag[row] < 0 ? "" : `tag ${tag[row]}`, texts[datatype[row]]]);
  const sized = rows.filter((row) => bytes[row] >= 0);
  const volume = sized.length ? `${formatBytes(sized.reduce((sum, row) => sum + bytes[row], 0))} in ${formatCount(sized.length, "message")}` : "";
  return [
    ...rows.slice(0, MAX_MESSAGES).map((row, index) => /** @type {Fact} */ ([`Operation ${index + 1}`, line(row)])),
    ["Not listed", rows.length > MAX_MESSAGES ? formatCount(rows.length - MAX_MESSAGES, "more operation") : ""],
    ["Volume", volume],
    ...communicators,
  ];
}

/** @param {ParallelHeader} header @param {ColumnTable} table @param {number} row @returns {Fact[]} */
function collectiveFacts(header, table, row) {
  const { texts } = header;
  const [sent, received, root] = [table.sent[row], table.received[row], table.root[row]];
  const volume = sent > 0 || received > 0 ? joinUnique([sent >= 0 ? `${formatBytes(sent)} sent` : "", received >= 0 ? `${formatBytes(received)} received` : ""]) : "";
  const operation = texts[table.operation[row]];
  return [
    ["Operation", `${table.completes[row] ? "completes: " : ""}${operation === "other" ? "collective set-up or release" : operation}`],
    ["Root", root < 0 ? "" : `rank ${root}`],
    ["Volume", volume],
    ["Datatype", joinUnique([texts[table.send_datatype[row]], texts[table.receive_datatype[row]]])],
    ...communicatorFacts(header, [table.communicator[row]]),
  ];
}

/** The innermost parallel region that a thread is in. @param {RunTimeline} run @param {number} track @param {number} time @returns {Fact[]} */
function regionFacts({ header, tables: { teams } }, track, time) {
  if (!teams || !header.parallel) return [];
  const after = bisect(0, teams.track.length, (row) => teams.track[row] > track || (teams.track[row] === track && teams.start[row] > time));
  for (let row = after - 1; row >= 0 && teams.track[row] === track; row--) {
    if (time < teams.start[row] + teams.duration[row]) {
      return [["Parallel region", `${header.parallel.texts[teams.region[row]] ?? "unnamed"}, ${formatCount(teams.threads[row], "thread")}`]];
    }
  }
  return [];
}

/** @param {import("./events.js").EventTable} events @param {number} event @returns {Fact[]} */
function parallelFacts(events, event) {
  const { run, kind, base, track } = events.segmentOf(event);
  if (kind !== "spans") return [];
  const { header: { parallel }, tables } = events.runs[run];
  const { waits, messages, collectives, counts } = tables;
  const span = event - base;
  const scope = events.parent[event + 1] === event || events.field(event, "mixed") ? " in its own code" : "";
  /** @type {Fact[]} */
  const facts = [];
  for (const row of rowsOfSpan(counts, span)) {
    const [cycles, instructions] = [counts.cycles[row], counts.instructions[row]];
    if (cycles >= 0 && instructions > 0) facts.push(["CPI", formatValue(cycles / instructions, "ratio") + scope]);
    facts.push(instructions >= 0 ? ["Instructions", formatValue(instructions, "count") + scope] : ["Cycles", formatValue(cycles, "count") + scope]);
  }
  if (!parallel) return facts;
  const waitFacts = rowsOfSpan(waits, span).map((row) => {
    const cause = waits.cause[row] < 0 ? "" : `, caused by rank ${waits.cause[row]}`;
    return /** @type {Fact} */ (["Wait state", `${parallel.texts[waits.kind[row]]}: ${formatValue(waits.time[row] / 1e9, "s")}${cause}${waits.inferred[row] ? " (an estimate)" : ""}`]);
  });
  const own = rowsOfSpan(messages, span);
  // A span that holds a whole region is not inside it, though its middle may be.
  const [early, late] = [events.start[event], Math.max(events.start[event], events.end[event] - 1)].map((time) => regionFacts(events.runs[run], track, time));
  return [
    ...waitFacts,
    ...facts,
    ...(own.length ? messageFacts(parallel, messages, own) : []),
    ...rowsOfSpan(collectives, span).slice(0, MAX_MESSAGES).flatMap((row) => collectiveFacts(parallel, collectives, row)),
    ...(String(early) === String(late) ? early : []),
  ];
}

/** @param {import("./events.js").EventTable} events @param {number} event @returns {Fact[]} */
function frameFacts(events, event) {
  const causes = events.runs[events.segmentOf(event).run].header.frames?.causes ?? [];
  const time = (/** @type {string} */ name) => ((events.field(event, name) ?? -1) < 0 ? "" : formatExactTime(events.field(event, name) ?? 0));
  return [
    ["Frame", String(frameNumber(events, event))],
    ["Drawn", events.field(event, "skipped") ? "never, though it was due" : ""],
    ["Frame time", time("frameTime")],
    ["Budget", time("budget")],
    ["Cause", causes[events.field(event, "cause") ?? -1] ?? ""],
    ...frameParts(events, event).map(([part, start, end]) => /** @type {[string, string]} */ ([PART_NAMES[part], formatExactTime(end - start)])),
    ["CPU busy", time("cpuBusy")],
    ["GPU busy", time("gpuBusy")],
  ];
}

/** @param {TimelineTree} tree @param {number} event @returns {Fact[]} */
function wakeupFacts({ events, trackRows }, event) {
  const { run, track, first } = events.segmentOf(event);
  const table = events.runs[run].tables.wakeups;
  if (!table) return [];
  const { start, woken, waker, delay } = table;
  const stop = bisect(0, start.length, (row) => start[row] > events.start[event]);
  const earliest = event > first ? events.end[event - 1] : -Infinity;
  for (let row = stop - 1; row >= Math.max(0, stop - MAX_WAKEUP_LOOKBACK) && start[row] >= earliest; row--) {
    if (woken[row] === track && delay[row] >= 0 && start[row] + delay[row] === events.start[event]) {
      return [["Woken by", trackRows[run][waker[row]]?.label ?? "an interrupt or a thread that was not recorded"], ["Waited for a core", formatExactTime(delay[row])]];
    }
  }
  return [];
}

/** @param {TimelineTree} tree @param {number} event @returns {Fact[]} */
function platformFacts(tree, event) {
  const { events } = tree;
  const { kind } = events.segmentOf(event);
  if (kind === "frames") return frameFacts(events, event);
  if (kind === "running") return wakeupFacts(tree, event);
  const submitter = submitterOf(tree, event)?.label ?? "";
  if (tree.rowOf(event).kind === "queue") return [["Packet", kind === "queued" ? DERIVED_NOTE : packetKind(events, event)], ["Submitted by", submitter]];
  return submitter ? [["Submitted by", submitter], ["Since its call", formatExactTime(events.start[event] - events.start[events.callOf(event)])]] : [];
}

/** @param {import("./row.js").TimelineRow} row */
export function rowPath(row) {
  const rows = [...row.pathToRoot()].reverse();
  return rows.filter((one) => one === row || !["run", "host"].includes(one.kind) || (one.kind === "run" && row.events.runs.length > 1)).map(({ label }) => label).join(" › ");
}

/** @param {import("./events.js").EventTable} events @param {number} event @returns {Fact[]} */
function sampleFacts(events, event) {
  const { run } = events.segmentOf(event);
  const { header, tables: { nodes } } = events.runs[run];
  const metric = header.metrics[events.field(event, "metric") ?? 0];
  const callers = [];
  for (let node = nodes.parent[events.field(event, "node") ?? 0]; node >= 0; node = nodes.parent[node]) {
    callers.push(events.names[events.bases[run].name + nodes.name[node]].label);
  }
  const stack = callers.slice(0, MAX_CALLERS).join(" ← ") + (callers.length > MAX_CALLERS ? " ← …" : "");
  return [[`Sample of ${metric.name}`, formatValue(events.field(event, "weight") ?? 1, metric.unit)], ["Called from", stack]];
}

/**
 * @param {import("./tree.js").TimelineTree} tree @param {number} event @param {number} offset of its run
 * @returns {Fact[]}
 */
export function describeEvent(tree, event, offset) {
  const { events } = tree;
  const { kind } = events.segmentOf(event);
  const [start, end] = [events.start[event] + offset, events.end[event] + offset];
  const unfinishedNote = events.field(event, "unfinished") ? " or more: it never ended" : "";
  const core = events.field(event, "core") ?? -1;
  /** @type {Fact[]} */
  const facts = kind === "samples" || kind === "marks"
    ? [["Time", formatExactTime(end)]]
    : [["Start", formatExactTime(start)], ["Duration", formatExactTime(end - start) + unfinishedNote]];
  const row = tree.rowOf(event);
  facts.push(["Row", rowPath(row)]);
  if (row.kind !== "queue") facts.push(["Class", kind === "marks" ? "" : events.opOf(event).name], ["Module", events.nameOf(event).module]);
  if (kind === "samples") facts.push(...sampleFacts(events, event), ["Core", core < 0 ? "" : String(core)]);
  if (kind === "blocks") {
    facts.push(["Spans", formatValue(events.field(event, "count") ?? 0, "count")], ["They cover", formatExactTime(events.field(event, "busy") ?? 0)]);
  }
  facts.push(...parallelFacts(events, event), ...platformFacts(tree, event));
  facts.push(["Size", spanValues(events, event, "transfers", "bytes").map(formatBytes).join()], ["Correlation id", correlationOf(events, event)]);
  for (const [key, value] of Object.entries(events.argumentsOf(event))) {
    if (key === "packet" && row.kind === "queue" && typeof value === "string") continue;
    facts.push([shorten(key, 40), shorten(typeof value === "string" ? value : JSON.stringify(value), MAX_VALUE_LENGTH)]);
  }
  return facts.filter(([, value]) => value);
}
