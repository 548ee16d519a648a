// The hotspot table and its groupings.

import { selector } from "../controls.js";
import { CounterColumns } from "../counters/columns.js";
import { el, toolbar } from "../dom.js";
import { formatCount } from "../format.js";
import { FilteredTable } from "../grid/filtered-table.js";
import { buildTopDown, metricTotal, pathTo, sumByItem } from "./call-trees.js";
import { callersOfEntries } from "./my-code.js";
import { CODE_KEY, NO_MODULE } from "./profile.js";
import { groupRows, hasSegments, tableByRegion } from "./regions.js";

/** @typedef {import("./profile.js").Profile} Profile */
/** @typedef {import("./call-trees.js").Values} Values */
/** @typedef {{columns: Column[], rows: import("../grid/rows.js").Row[], order?: string}} TableContent */

const everyThread = () => true;
const MAX_CALLERS = 100;
const POOLED_LABEL = "[smaller functions of other ranks]";

/** @param {Profile} profile */
function topDown(profile) {
  const { nodes, metric } = profile.shown();
  return buildTopDown(nodes, metric, profile.nodeFilter);
}

/** @param {Profile} profile @param {CounterColumns} counters @returns {TableContent} */
function tableByFunction(profile, counters) {
  const columns = counters.appendTo(profile.flatColumns());
  const counts = counters.byFunctions((_, fn) => fn);
  const whole = metricTotal(profile.metric, profile.nodeFilter);
  // Sorting is stable, so this breaks ties in any column by the larger total.
  const functions = [...sumByItem(profile.shown().metric.flat, profile.nodeFilter)].sort(([, a], [, b]) => b.total - a.total);
  const callers = profile.showsMyCode ? callersOfEntries(topDown(profile).nodes, profile.data.functions.owner) : null;
  if (callers) columns.splice(1, 0, { key: "caller", label: "Called from", kind: "word", width: 190, help: "Of a call out of your code: where it costs most" });
  /** @param {number[]} found */
  const describe = ([first, ...others]) => (first === undefined ? "" : profile.label(first) + (others.length ? ` and ${others.length} more` : ""));
  const rows = functions.map(([fn, values]) => profile.row(columns, fn, values, whole, { caller: describe(callers?.get(fn) ?? []), ...counts(fn) }));
  return { columns, rows };
}

/** @param {Profile} profile @param {CounterColumns} counters @returns {TableContent} */
function tableByCallStack(profile, counters) {
  const columns = counters.appendTo(profile.columnsWithOwner(profile.metric.paths));
  const counts = counters.byPaths();
  columns.splice(1, 0, { key: "stack", label: "Called from", kind: "text", help: "Its callers, the nearest first" });
  const { root, nodes } = topDown(profile);
  const rows = nodes.filter((node) => node.self > 0).map((node) => {
    const callers = pathTo(node).reverse().slice(1);
    const names = callers.slice(0, MAX_CALLERS).map((fn) => profile.label(fn));
    const stack = names.join(" ← ") + (callers.length > MAX_CALLERS ? " ← …" : "");
    return { ...profile.row(columns, node.fn, node, root.total, { stack, ...counts(node.number ?? -1) }), detail: stack && `called from ${stack}` };
  });
  return { columns, rows };
}

/** @param {Iterable<Values>} parts */
function sumValues(parts) {
  /** @type {Values} */
  const result = { self: 0, total: 0, calls: null };
  for (const { self, calls, inLoop } of parts) {
    result.self = result.total += self;
    if (calls !== null) result.calls = (result.calls ?? 0) + calls;
    if (inLoop !== undefined) result.inLoop = (result.inLoop ?? 0) + inLoop;
  }
  return result;
}

/** The owners of a group's functions. @param {Profile} profile @param {Iterable<number>} functions */
function listOwners(profile, functions) {
  return [...new Set(Array.from(functions, (fn) => profile.data.functions.owner[fn]))].sort().join(", ");
}

/**
 * A row for each group, which opens to its functions.
 * @param {Profile} profile @param {CounterColumns} counters @param {string} heading
 * @param {(thread: number, fn: number) => string} groupOf
 * @param {Map<string, number>} [totals] where a group's total is not the sum of its self values
 * @returns {TableContent}
 */
function groupFunctions(profile, counters, heading, groupOf, totals) {
  const { flat } = profile.shown().metric;
  const columns = counters.appendTo(profile.flatColumns(`${heading}, then function`).filter(({ key }) => !totals || key !== "module"));
  const groupCounts = counters.byFunctions(groupOf);
  const memberCounts = counters.byFunctions((thread, fn) => `${fn} ${groupOf(thread, fn)}`);
  const whole = metricTotal(profile.metric, profile.nodeFilter);
  const { nodeFilter } = profile;
  const chosen = [...flat.item.keys()].filter((row) => nodeFilter(flat.thread[row]));
  const groups = groupRows(chosen, (row) => groupOf(flat.thread[row], flat.item[row]));
  const rows = Array.from(groups, ([name, members]) => {
    /** @template T @param {T[]} values */
    const pick = (values) => members.map((row) => values[row]);
    const part = { thread: pick(flat.thread), item: pick(flat.item), self: pick(flat.self), total: pick(flat.total), calls: flat.calls && pick(flat.calls), inLoop: flat.inLoop && pick(flat.inLoop) };
    const functions = sumByItem(part, everyThread);
    const values = sumValues(functions.values());
    values.total = totals?.get(name) ?? values.total;
    return {
      cells: profile.cells(columns, values, whole, { name: name || (totals ? NO_MODULE : "[not recorded]"), module: "", owner: listOwners(profile, functions.keys()), ...groupCounts(name) }),
      colour: totals && profile.moduleColours.get(name),
      detail: totals && profile.data.functions.path[part.item[0]],
      expand: () => Array.from(functions, ([fn, own]) => profile.row(columns, fn, own, whole, memberCounts(`${fn} ${name}`))),
    };
  });
  return { columns, rows };
}

/** A module counts once in each call path, however often the path enters it. @param {Profile} profile */
function moduleTotals(profile) {
  if (!profile.node && !profile.showsMyCode) return new Map(profile.metric.modules);
  const { module } = profile.data.functions;
  /** @type {Map<string, number>} */
  const totals = new Map();
  for (const node of topDown(profile).nodes) {
    const own = module[node.fn];
    let above = node.parent;
    while (above?.parent && module[above.fn] !== own) above = above.parent;
    if (!above?.parent) totals.set(own, (totals.get(own) ?? 0) + node.total);
  }
  return totals;
}

/** @typedef {Record<string, [string, (profile: Profile, counters: CounterColumns) => TableContent]>} Groupings */

/** @param {RegionData | null} data @returns {Groupings} */
function regionGroupings(data) {
  if (!data) return {};
  /** @type {Groupings} */
  const groupings = { region: ["Parallel region", (p, c) => tableByRegion(data, "region", p.node, c)] };
  if (hasSegments(data)) groupings.segment = ["Barrier-to-barrier segment", (p, c) => tableByRegion(data, "segment", p.node, c)];
  return groupings;
}

/** @param {RegionData} data */
function regionNote({ leftOut }) {
  const trimmed = leftOut ? ` This leaves out ${formatCount(leftOut, "smaller row")}.` : "";
  return `Time summed over the threads of OpenMP teams. Idle workers and other threads are not in it.${trimmed}`;
}

/** @type {Groupings} */
const GROUPINGS = {
  function: ["Function", tableByFunction],
  stack: ["Function and call stack", tableByCallStack],
  module: ["Module", (p, c) => groupFunctions(p, c, "Module", (_, fn) => p.data.functions.module[fn], moduleTotals(p))],
  host: ["Host", (p, c) => groupFunctions(p, c, "Host", (thread) => p.data.threads.host[thread] ?? POOLED_LABEL)],
  process: ["Process", (p, c) => groupFunctions(p, c, "Process", (thread) => p.data.threads.process[thread] ?? POOLED_LABEL)],
  thread: ["Thread", (p, c) => groupFunctions(p, c, "Thread", (thread) => p.data.threads.label[thread] ?? POOLED_LABEL)],
};

/** @param {HTMLElement} node @param {Profile} profile @param {CounterColumnData | null} [counts] */
export function mountHotspots(node, profile, counts) {
  const { store, data } = profile;
  const counters = new CounterColumns(profile, counts ?? null);
  const counterChoice = selector(store, counters.control);
  const groupings = { ...GROUPINGS, ...regionGroupings(data.regions) };
  /** @type {ControlData} */
  const grouping = {
    key: "group",
    label: "Group by",
    options: Object.entries(groupings).map(([key, [label]]) => [key, label]),
    default: "function",
  };
  const filtered = new FilteredTable(store, "hotspots", "Hotspots");
  const metric = selector(store, profile.metricControl);
  const codeTabs = profile.codeTabs();
  const note = el("p", { class: "note" });
  node.replaceChildren(
    toolbar(codeTabs, selector(store, grouping), metric, counterChoice, selector(store, profile.nodeControl), ...filtered.tools),
    profile.nodeNote(),
    filtered.table.element,
    note,
  );
  store.watch(["group", "metric", "node", CODE_KEY, counters.control.key], () => {
    const group = store.choice(grouping);
    const { columns, rows, order } = groupings[group][1](profile, counters);
    filtered.setContent(columns, rows, order ?? "-self");
    const regions = group in GROUPINGS ? null : data.regions;
    // Regions are known only in seconds, and without call paths.
    for (const control of [metric, codeTabs]) if (control) control.hidden = regions !== null;
    note.textContent = `${regions ? regionNote(regions) : profile.viewNote} ${counters.note}`.trim();
    note.hidden = !note.textContent;
  });
}
