// The columns of the events table: each one's value, and a number to sort it by.

import { compareCells } from "../../grid/rows.js";
import { correlationOf, spanValues, waitStates } from "../model/span-facts.js";

/** @typedef {import("../timeline.js").Timeline} Timeline */
/** `group` numbers the events that share a text, which is then compared only once. @typedef {Column & {value: (event: number) => CellValue, group?: Int32Array}} EventColumn */

/** @param {Timeline} timeline @param {Int32Array} position of each event in the order of time @returns {EventColumn[]} */
export function eventColumns(timeline, position) {
  const { events, tree } = timeline;
  /** @param {string[]} kinds @param {"label" | "ident"} [field] */
  const above = (kinds, field = "label") => (/** @type {number} */ event) => {
    const { run, track } = events.segmentOf(event);
    return [...(tree.trackRows[run][track] ?? tree.roots[run]).pathToRoot()].find(({ kind }) => kinds.includes(kind))?.[field] ?? "";
  };
  const has = (/** @type {string} */ kind, min = 1) => tree.all.filter((row) => row.kind === kind).length >= min;
  const hasTable = (/** @type {string[]} */ ...names) => events.runs.some(({ tables }) => names.some((name) => tables[name]?.span.length));
  /** @param {...[string, string]} columns of side tables */
  const valuesOf = (...columns) => (/** @type {number} */ event) => columns.flatMap(([table, column]) => spanValues(events, event, table, column));
  /** @param {(event: number) => (string | number)[]} values */
  const listed = (values) => (/** @type {number} */ event) => [...new Set(values(event))].join(", ");
  /** @param {(event: number) => number[]} values @param {number} [divisor] */
  const summed = (values, divisor = 1) => (/** @type {number} */ event) => values(event).reduce((sum, value) => (sum ?? 0) + value / divisor, /** @type {number | null} */ (null));
  const sizes = valuesOf(["messages", "bytes"], ["collectives", "sent"], ["collectives", "received"], ["transfers", "bytes"]);
  /** @type {EventColumn} */
  const size = { key: "size", label: "Size", kind: "bytes", help: "What it sent and received, or what a transfer copied. A call that completes a message shows its size again.", value: summed(sizes) };
  const [segment, args] = [events.segment, events.args];
  /** @type {(EventColumn | false)[]} */
  const columns = [
    { key: "index", label: "#", kind: "count", width: events.count < 100_000 ? 72 : undefined, help: "Its position in the order of time", value: (event) => position[event] + 1 },
    { key: "name", label: "Name", kind: "name", help: "The event's name", value: (event) => events.nameOf(event).name, group: events.name },
    { key: "start", label: "Start", kind: "s", width: 128, help: "On the timeline's axis", value: (event) => timeline.timesOf(event)[0] / 1e9 },
    { key: "duration", label: "Duration", kind: "s", help: "For a sample, its period", value: (event) => (events.end[event] - events.start[event]) / 1e9 },
    has("run", 2) && { key: "run", label: "Run", kind: "word", width: 110, help: "The run that it belongs to", value: above(["run"]), group: segment },
    has("process", 2) && { key: "process", label: "Process", kind: "word", width: 96, help: "Its process or rank", value: above(["process"]), group: segment },
    hasTable("messages", "collectives") && { key: "peer", label: "Peer", kind: "word", width: 76, help: "The ranks at the other end, or a collective's root", value: listed(valuesOf(["messages", "peer"], ["collectives", "root"])) },
    hasTable("messages") && { key: "tag", label: "Tag", kind: "word", width: 60, help: "The tags of its messages", value: listed(valuesOf(["messages", "tag"])) },
    hasTable("messages", "collectives") && size,
    hasTable("waits") && { key: "wait", label: "Wait state", kind: "word", width: 120, help: "Why it waited for another rank", value: listed((event) => waitStates(events, event)) },
    hasTable("waits") && { key: "waited", label: "Waited", kind: "s", help: "Its time in that wait state", value: summed(valuesOf(["waits", "time"]), 1e9) },
    { key: "thread", label: "Thread", kind: "word", width: 150, help: "Its thread, or its row of another kind", value: above(["thread", "async", "annotation", "queue", "frames"]), group: segment },
    has("device") && { key: "device", label: "Device", kind: "word", width: 76, help: "The device that it ran on", value: above(["device"]), group: segment },
    has("device") && { key: "context", label: "Context", kind: "word", width: 82, help: "Its device context", value: (event) => String(events.argumentsOf(event).context ?? ""), group: args },
    has("device") && { key: "stream", label: "Stream", kind: "word", width: 78, help: "Its stream or queue", value: above(["stream", "queue"], "ident"), group: segment },
    hasTable("correlations") && { key: "correlation", label: "Correlation", kind: "word", width: 100, help: "The id that a call shares with the work that it launched", value: (event) => correlationOf(events, event) },
    !hasTable("messages", "collectives") && hasTable("transfers") && size,
    events.argumentTexts.length > 0 && { key: "description", label: "Description", kind: "word", width: 160, help: "Its arguments", value: (event) => events.argumentTexts[args[event]] ?? "", group: args },
  ];
  return columns.filter((column) => column !== false);
}

/** Events without a value come last in both directions. @param {EventColumn} column @param {Int32Array} members @param {number} count of all events @param {number} sign */
export function sortKeys({ value, group, kind }, members, count, sign) {
  const keys = new Float64Array(count);
  /** @type {Map<CellValue, CellValue>} */
  const texts = new Map();
  /** @type {CellValue[]} */
  const groups = [];
  for (const event of members) {
    if (kind !== "word" && kind !== "name") {
      const number = value(event);
      keys[event] = number === null ? Number.MAX_VALUE : sign * Number(number);
    } else {
      const key = group ? group[event] : value(event);
      groups.push(key);
      if (!texts.has(key)) texts.set(key, value(event) || null);
    }
  }
  const ranks = new Map([...new Set(texts.values())].sort((a, b) => compareCells(a, b, sign)).map((text, rank) => [text, rank]));
  groups.forEach((key, index) => (keys[members[index]] = ranks.get(texts.get(key) ?? null) ?? 0));
  return keys;
}
