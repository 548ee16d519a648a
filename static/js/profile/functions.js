// The function view: one choice of metric and threads for a graph and a table.

import { selector } from "../controls.js";
import { el, toolbar } from "../dom.js";
import { CallTable, FILTER_KEYS } from "./call-table.js";
import { buildBottomUp, buildTopDown, sumByItem } from "./call-trees.js";
import { FlameView } from "./flame.js";
import { CODE_KEY } from "./profile.js";

/** @typedef {ReturnType<typeof buildTrees>} Trees */
/**
 * A way to show only a part of the run. `keys` are the settings that it depends on.
 * @typedef {object} RangeFilter
 * @property {string[]} keys
 * @property {HTMLElement[]} controls
 * @property {(profile: ProfileData, metric: MetricData) => {nodes: ProfileData["nodes"], metric: MetricData} | null} apply
 */

/**
 * The trees of the chosen view, from the paths of all code.
 * @param {import("./profile.js").Profile} profile @param {import("./profile.js").ShownPaths} all
 * @param {import("./call-trees.js").ThreadFilter} includes
 */
export function buildTrees(profile, all, includes) {
  const { nodes, metric } = profile.shown(all.nodes, all.metric);
  const tree = buildTopDown(nodes, metric, includes);
  let unfolded = metric === all.metric ? tree : undefined;
  /** @type {import("./call-trees.js").CallNode | undefined} */
  let inverted;
  return {
    topDown: tree.root,
    get bottomUp() {
      return (inverted ??= buildBottomUp(tree));
    },
    get allCode() {
      return (unfolded ??= buildTopDown(all.nodes, all.metric, includes)).root;
    },
    flat: sumByItem(metric.flat, includes),
    whole: tree.root.total,
    metric,
  };
}

/** "p3" is the process of thread 3, and "t3" that thread. @param {ProfileData["threads"]} threads @param {[string, string][]} [roles] these processes come first @returns {ControlData} */
export function scopeControl({ label, process }, roles = []) {
  /** @type {Map<string, [string, string][]>} */
  const byProcess = new Map();
  process.forEach((name, thread) => {
    if (!byProcess.has(name)) byProcess.set(name, [[`p${thread}`, `${name}: all threads`]]);
    byProcess.get(name)?.push([`t${thread}`, label[thread]]);
  });
  const representatives = new Map(roles.filter(([name]) => byProcess.has(name)));
  const options = [...new Set([...representatives.keys(), ...byProcess.keys()])].flatMap((name) => {
    const [[value, text], ...threads] = byProcess.get(name) ?? [];
    /** @type {[string, string]} */
    const whole = [value, representatives.has(name) ? `${text} (${representatives.get(name)})` : text];
    // Among many ranks, one entry is enough for a rank with one thread.
    return byProcess.size === 1 ? threads : representatives.size && threads.length === 1 ? [whole] : [whole, ...threads];
  });
  return { key: "scope", label: "Show", options: [["all", "All threads"], ...(label.length > 1 ? options : [])], default: "all" };
}

/** @param {ProfileData["threads"]} threads @param {string} chosen a value of the scope control @returns {import("./call-trees.js").ThreadFilter} */
export function scopeFilter({ process }, chosen) {
  const one = Number(chosen.slice(1));
  return (thread) => chosen === "all" || (chosen[0] === "p" ? process[thread] === process[one] : thread === one);
}

/** @param {HTMLElement} node @param {import("./profile.js").Profile} profile @param {RangeFilter | null} rangeFilter */
export function mountFunctions(node, profile, rangeFilter) {
  const { store, data } = profile;
  const scope = scopeControl(data.threads, data.roles);
  /** @type {Trees} */
  let trees;
  const flame = new FlameView(profile, () => trees);
  const table = new CallTable(profile, () => trees);
  const note = el("p", { class: "note" });
  node.replaceChildren(
    toolbar(profile.codeTabs(), selector(store, scope), selector(store, profile.metricControl), selector(store, profile.nodeControl), ...(rangeFilter?.controls ?? [])),
    profile.nodeNote(),
    flame.element,
    table.element,
    note,
  );
  const choice = ["scope", "metric", "node", CODE_KEY, ...(rangeFilter?.keys ?? [])];
  store.watch(choice, () => {
    const isChosen = scopeFilter(data.threads, store.choice(scope));
    const { nodeFilter } = profile;
    /** @param {number} thread */
    const includes = (thread) => nodeFilter(thread) && isChosen(thread);
    const all = rangeFilter?.apply(data, profile.metric) ?? { nodes: data.nodes, metric: profile.metric };
    trees = buildTrees(profile, all, includes);
    note.textContent = profile.viewNote;
    note.hidden = !note.textContent;
  });
  store.watch([...choice, "graph", "zoom", "flame"], () => flame.update());
  store.watch([...choice, "tree"], () => table.rebuild());
  store.watch(FILTER_KEYS, () => table.filter());
}
