// The hotspot table and its groupings.

import { selector } from "../controls.js";
import { el, toolbar } from "../dom.js";
import { FilteredTable } from "../grid/filtered.js";
import { NO_MODULE } from "./profile.js";
import { pathTo, sumByItem, topDown, wholeOf } from "./trees.js";

/** @typedef {import("./profile.js").Profile} Profile */
/** @typedef {import("./trees.js").Values} Values */
/** @typedef {{columns: Column[], rows: import("../grid/rows.js").Row[]}} Content */

const everyThread = () => true;
const MOST_CALLERS = 100;

/** @param {Profile} profile @returns {Content} */
function byFunction(profile) {
  const columns = profile.columns();
  const whole = wholeOf(profile.metric, everyThread);
  // Ties in any column then fall to the larger total.
  const functions = [...sumByItem(profile.metric.flat, everyThread)].sort(([, a], [, b]) => b.total - a.total);
  const rows = functions.map(([fn, values]) => profile.row(columns, fn, values, whole));
  return { columns, rows };
}

/** @param {Profile} profile @returns {Content} */
function byCallStack(profile) {
  const columns = profile.columns();
  columns.splice(1, 0, { key: "stack", label: "Called from", kind: "text", help: "Its callers, the nearest first" });
  const { root, nodes } = topDown(profile.data.nodes, profile.metric, everyThread);
  const rows = nodes.filter((node) => node.self > 0).map((node) => {
    const callers = pathTo(node).reverse().slice(1);
    const names = callers.slice(0, MOST_CALLERS).map((fn) => profile.label(fn));
    const stack = names.join(" ← ") + (callers.length > MOST_CALLERS ? " ← …" : "");
    return { ...profile.row(columns, node.fn, node, root.total, { stack }), detail: stack && `called from ${stack}` };
  });
  return { columns, rows };
}

/** @param {Iterable<Values>} parts */
function sum(parts) {
  /** @type {Values} */
  const result = { self: 0, total: 0, calls: null };
  for (const { self, calls } of parts) {
    result.self = result.total += self;
    if (calls !== null) result.calls = (result.calls ?? 0) + calls;
  }
  return result;
}

/**
 * A row for each group, which opens to its functions.
 * @param {Profile} profile @param {string} heading
 * @param {(thread: number, fn: number) => string} groupOf
 * @param {Map<string, number>} [totals] where a group's total is not the sum of its self values
 * @returns {Content}
 */
function grouped(profile, heading, groupOf, totals) {
  const { flat } = profile.metric;
  const columns = profile.columns(`${heading}, then function`).filter(({ key }) => !totals || key !== "module");
  const whole = wholeOf(profile.metric, everyThread);
  /** @type {Map<string, number[]>} */
  const groups = new Map();
  flat.item.forEach((fn, row) => {
    const name = groupOf(flat.thread[row], fn);
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name)?.push(row);
  });
  const rows = Array.from(groups, ([name, members]) => {
    const pick = (/** @type {number[]} */ values) => members.map((row) => values[row]);
    const part = { thread: pick(flat.thread), item: pick(flat.item), self: pick(flat.self), total: pick(flat.total), calls: flat.calls && pick(flat.calls) };
    const functions = sumByItem(part, everyThread);
    const values = sum(functions.values());
    values.total = totals?.get(name) ?? values.total;
    return {
      cells: profile.cells(columns, values, whole, { name: name || (totals ? NO_MODULE : "[not recorded]"), module: "" }),
      colour: totals && profile.moduleColours.get(name),
      detail: totals && profile.data.functions.path[part.item[0]],
      expand: () => Array.from(functions, ([fn, own]) => profile.row(columns, fn, own, whole)),
    };
  });
  return { columns, rows };
}

/** @type {Record<string, [string, (profile: Profile) => Content]>} */
const GROUPINGS = {
  function: ["Function", byFunction],
  stack: ["Function and call stack", byCallStack],
  module: ["Module", (p) => grouped(p, "Module", (_, fn) => p.data.functions.module[fn], new Map(p.metric.modules))],
  host: ["Host", (p) => grouped(p, "Host", (thread) => p.data.threads.host[thread])],
  process: ["Process", (p) => grouped(p, "Process", (thread) => p.data.threads.process[thread])],
  thread: ["Thread", (p) => grouped(p, "Thread", (thread) => p.data.threads.label[thread])],
};

/** @param {HTMLElement} node @param {Profile} profile */
export function mountHotspots(node, profile) {
  const { store } = profile;
  /** @type {ControlData} */
  const grouping = {
    key: "group",
    label: "Group by",
    options: Object.entries(GROUPINGS).map(([key, [label]]) => [key, label]),
    default: "function",
  };
  const filtered = new FilteredTable(store, "hotspots", "Hotspots");
  node.replaceChildren(
    toolbar(selector(store, grouping), selector(store, profile.metricControl), ...filtered.tools),
    filtered.table.element,
    el("p", { class: "note", hidden: !profile.trimmed }, profile.trimmed),
  );
  store.watch(["group", "metric"], () => {
    const { columns, rows } = GROUPINGS[store.choice(grouping)][1](profile);
    filtered.setContent(columns, rows, "-self");
  });
}
