// The columns of the events table: each one's value, and a number to sort it by.

import { compareCells } from "../../grid/rows.js";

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
  const [segment, args] = [events.segment, events.args];
  /** @type {(EventColumn | false)[]} */
  const columns = [
    { key: "index", label: "#", kind: "count", width: events.count < 100_000 ? 72 : undefined, help: "Its position in the order of time", value: (event) => position[event] + 1 },
    { key: "name", label: "Name", kind: "name", help: "The event's name", value: (event) => events.nameOf(event).name, group: events.name },
    { key: "start", label: "Start", kind: "s", width: 128, help: "On the timeline's axis", value: (event) => timeline.timesOf(event)[0] / 1e9 },
    { key: "duration", label: "Duration", kind: "s", help: "For a sample, its period", value: (event) => (events.end[event] - events.start[event]) / 1e9 },
    has("run", 2) && { key: "run", label: "Run", kind: "word", width: 110, help: "The run that it belongs to", value: above(["run"]), group: segment },
    has("process", 2) && { key: "process", label: "Process", kind: "word", width: 110, help: "Its process or rank", value: above(["process"]), group: segment },
    { key: "thread", label: "Thread", kind: "word", width: 150, help: "Its thread, or its row of another kind", value: above(["thread", "async", "annotation", "queue", "frames"]), group: segment },
    has("device") && { key: "device", label: "Device", kind: "word", width: 76, help: "The device that it ran on", value: above(["device"]), group: segment },
    has("device") && { key: "context", label: "Context", kind: "word", width: 82, help: "Its device context", value: (event) => String(events.argumentsOf(event).context ?? ""), group: args },
    has("device") && { key: "stream", label: "Stream", kind: "word", width: 78, help: "Its stream or queue", value: above(["stream", "queue"], "ident"), group: segment },
    events.argumentTexts.length > 0 && { key: "description", label: "Description", kind: "word", width: 160, help: "Its arguments", value: (event) => events.argumentTexts[args[event]] ?? "", group: args },
  ];
  return columns.filter((column) => column !== false);
}

/** @param {EventColumn} column @param {Int32Array} members @param {number} count of all events @param {number} sign */
export function sortKeys({ value, group }, members, count, sign) {
  const keys = new Float64Array(count);
  if (!group) {
    for (const event of members) keys[event] = sign * Number(value(event));
    return keys;
  }
  /** @type {Map<number, CellValue>} */
  const texts = new Map();
  for (const event of members) if (!texts.has(group[event])) texts.set(group[event], value(event) || null);
  const ranks = new Map([...new Set(texts.values())].sort((a, b) => compareCells(a, b, sign)).map((text, rank) => [text, rank]));
  for (const event of members) keys[event] = ranks.get(texts.get(group[event]) ?? null) ?? 0;
  return keys;
}
