// An event in words, for tooltips, the selection pane and the clipboard.

import { formatValue, shorten } from "../../format.js";
import { exactTime } from "./axis.js";
import { parallelFacts } from "./parallel-facts.js";
import { platformFacts } from "./platform-facts.js";

const LONGEST_VALUE = 600;
const MOST_CALLERS = 6;

/** @param {import("./row.js").TimelineRow} row */
export function placeOf(row) {
  const rows = [...row.lineage()].reverse();
  return rows.filter((one) => one === row || !["run", "host"].includes(one.kind) || (one.kind === "run" && row.events.runs.length > 1)).map(({ label }) => label).join(" › ");
}

/** @param {import("./events.js").Events} events @param {number} event @returns {[string, string][]} */
function sampleFacts(events, event) {
  const { run } = events.segmentOf(event);
  const { header, tables: { nodes } } = events.runs[run];
  const metric = header.metrics[events.field(event, "metric") ?? 0];
  const callers = [];
  for (let node = nodes.parent[events.field(event, "node") ?? 0]; node >= 0; node = nodes.parent[node]) {
    callers.push(events.names[events.bases[run].name + nodes.name[node]].label);
  }
  const stack = callers.slice(0, MOST_CALLERS).join(" ← ") + (callers.length > MOST_CALLERS ? " ← …" : "");
  return [[`Sample of ${metric.name}`, formatValue(events.field(event, "weight") ?? 1, metric.unit)], ["Called from", stack]];
}

/**
 * @param {import("./tree.js").TimelineTree} tree @param {number} event @param {number} offset of its run
 * @returns {[string, string][]}
 */
export function describeEvent(tree, event, offset) {
  const { events } = tree;
  const { kind } = events.segmentOf(event);
  const [start, end] = [events.start[event] + offset, events.end[event] + offset];
  const guessed = events.field(event, "unfinished") ? " or more: it never ended" : "";
  const core = events.field(event, "core") ?? -1;
  /** @type {[string, string][]} */
  const facts = kind === "samples" || kind === "marks"
    ? [["Time", exactTime(end)]]
    : [["Start", exactTime(start)], ["Duration", exactTime(end - start) + guessed]];
  const home = tree.homeOf(event);
  facts.push(["Row", placeOf(home)]);
  if (home.kind !== "queue") facts.push(["Class", kind === "marks" ? "" : events.opOf(event).name], ["Module", events.nameOf(event).module]);
  if (kind === "samples") facts.push(...sampleFacts(events, event), ["Core", core < 0 ? "" : String(core)]);
  if (kind === "blocks") {
    facts.push(["Spans", formatValue(events.field(event, "count") ?? 0, "count")], ["They cover", exactTime(events.field(event, "busy") ?? 0)]);
  }
  facts.push(...parallelFacts(events, event), ...platformFacts(tree, event));
  for (const [key, value] of Object.entries(events.argumentsOf(event))) {
    if (key === "packet" && home.kind === "queue" && typeof value === "string") continue;
    facts.push([shorten(key, 40), shorten(typeof value === "string" ? value : JSON.stringify(value), LONGEST_VALUE)]);
  }
  return facts.filter(([, value]) => value);
}
