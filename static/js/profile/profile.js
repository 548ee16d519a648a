// A run's functions and metrics, and the columns and rows that show them.

import { tabs } from "../controls.js";
import { el } from "../dom.js";
import { formatCount, formatValue } from "../format.js";
import { foldMetric, foldPaths, isForeign } from "./my-code.js";

/** @typedef {import("./call-trees.js").Values} Values */
/** @typedef {import("../grid/rows.js").Row} Row */

/** @typedef {{nodes: ProfileData["nodes"], metric: MetricData, pathOf?: Int32Array}} ShownPaths `pathOf` leads from a node of all code to the one shown. */

export const NO_MODULE = "[no module]";
/** The page's setting for "my code" or "all code". */
export const CODE_KEY = "code";

export class Profile {
  /** @param {ProfileData} data @param {import("../store.js").Store} store */
  constructor(data, store) {
    this.data = data;
    this.store = store;
    /** The settings of the whole page, where `store` holds only those of one view. */
    this.pageStore = store;
    this.callsLabel = "Calls";
    this.hasModules = data.functions.module.some(Boolean);
    this.moduleColours = new Map(data.moduleColours);
    /** @type {ControlData} */
    this.metricControl = {
      key: "metric",
      label: "Metric",
      options: data.metrics.map(({ name }) => [name, name]),
      default: data.metrics[0].name,
    };
    const hosts = [...new Set(data.threads.host)].filter(Boolean);
    /** @type {ControlData} */
    this.nodeControl = { key: "node", label: "Node", options: [["", "All nodes"]], default: "" };
    if (hosts.length > 1) for (const host of hosts) this.nodeControl.options.push([host, host]);
    /** @type {ControlData} */
    this.codeControl = { key: CODE_KEY, label: "Code", options: [["mine", "My code"], ["all", "All code"]], default: data.codeView ?? "all", isShared: true };
    /** @type {import("./my-code.js").FoldOptions} */
    this.foldOptions = { isTrimmed: data.pathsLeftOut > 0 || Boolean(data.pathsPooled) };
    /** @type {WeakMap<number[], import("./my-code.js").Folding>} */
    this.foldings = new WeakMap();
    /** @type {WeakMap<MetricData, ShownPaths>} */
    this.foldedMetrics = new WeakMap();
  }

  get showsMyCode() {
    return Boolean(this.data.codeView) && this.pageStore.choice(this.codeControl) === "mine";
  }

  /** The switch between "my code" and all code, if they differ. */
  codeTabs() {
    return this.data.codeView && tabs(this.pageStore, this.codeControl);
  }

  /** Call paths and their values, by default the whole run's, in the chosen view. @returns {ShownPaths} */
  shown(nodes = this.data.nodes, metric = this.metric) {
    if (!this.showsMyCode) return { nodes, metric };
    const { functions, pathsAreEstimated } = this.data;
    let shown = this.foldedMetrics.get(metric);
    if (!shown) {
      const folding = this.foldings.get(nodes.parent) ?? foldPaths(nodes, functions.owner, pathsAreEstimated);
      this.foldings.set(nodes.parent, folding);
      shown = { nodes: folding.nodes, metric: foldMetric(folding, metric, functions, this.foldOptions), pathOf: folding.pathOf };
      this.foldedMetrics.set(metric, shown);
    }
    return shown;
  }

  /** Whether a function stands for all the foreign code inside it. @param {number} fn */
  isEntryPoint(fn) {
    return this.showsMyCode && isForeign(this.data.functions.owner[fn]);
  }

  /** What the chosen view folds, and what the page's data leaves out. */
  get viewNote() {
    if (!this.showsMyCode) return this.omissionsNote;
    const estimates = this.data.pathsAreEstimated ? " Its values are estimates, as the input records only direct callers." : "";
    return `A call of a library, the runtime or the kernel includes all that runs inside it, except your callbacks.${estimates} ${this.omissionsNote}`.trim();
  }

  /** The chosen host, or "" for all. */
  get node() {
    return this.store.choice(this.nodeControl);
  }

  /** @returns {import("./call-trees.js").ThreadFilter} */
  get nodeFilter() {
    const { node } = this;
    return (thread) => !node || this.data.threads.host[thread] === node;
  }

  /** A status line that names the selected node, hidden while there is none. */
  nodeNote() {
    const note = el("p", { class: "note", role: "status" });
    this.store.watch(["node"], () => {
      const { node } = this;
      const threads = this.data.threads.host.filter((host) => host === node).length;
      note.textContent = node && `Showing only node ${node}, with ${formatCount(threads, "thread")}. Shares are of this node's total.`;
      note.hidden = !node;
    });
    return note;
  }

  get metric() {
    const chosen = this.store.choice(this.metricControl);
    return this.data.metrics.find(({ name }) => name === chosen) ?? this.data.metrics[0];
  }

  /** @param {number} fn */
  label(fn) {
    return this.data.functions.label[fn] || this.data.functions.name[fn];
  }

  /** @param {number} fn */
  boxColour(fn) {
    return this.data.functions.colour[fn];
  }

  /** What the boxes' colours stand for. @returns {[string, string | undefined][]} */
  get legend() {
    return this.shown().metric.modules.flatMap(([module]) => (module ? [[module, this.moduleColours.get(module)]] : []));
  }

  /** @param {number} value @param {string} unit @param {number | null} [decimals] */
  format(value, unit, decimals = null) {
    return formatValue(value, unit, decimals);
  }

  /** The library or source file, with the line if known. @param {number} fn */
  location(fn) {
    const { path, line } = this.data.functions;
    return path[fn] + (line[fn] ? `:${line[fn]}` : "");
  }

  /** A note on the call paths and functions that the page's data leaves out. */
  get omissionsNote() {
    const { pathsLeftOut, functionsLeftOut, pathsPooled } = this.data;
    const pooled = pathsPooled ? `The page has ${formatCount(pathsPooled, "smaller call path")} only for the whole run, for representatives and for outliers, and not for a node or another rank. ` : "";
    if (!pathsLeftOut && !functionsLeftOut) return pooled.trim();
    const functions = functionsLeftOut ? ` and ${formatCount(functionsLeftOut, "function")}` : "";
    return `${pooled}To keep the page quick, the smallest ${formatCount(pathsLeftOut, "call path")}${functions} are left out. They count in their callers' totals.`;
  }

  /** @param {ValueRows} rows those of functions or of paths: some inputs count only the calls of functions @param {string} first the heading of the names @returns {Column[]} */
  columns(rows, first = "Function") {
    const { unit } = this.metric;
    /** @type {(Column | false)[]} */
    const columns = [
      { key: "name", label: first, kind: "name", help: "Select a row to see its full name and its library or file" },
      this.hasModules && { key: "module", label: "Module", kind: "word", help: "The program, shared library, source file or category" },
      { key: "self", label: "Self", kind: unit, help: `In the function's own code, without what it calls${this.showsMyCode ? "; for a call out of your code, with all that runs inside it" : ""}` },
      { key: "selfShare", label: "Self %", kind: "share", bar: true, help: "Self as a share of the whole" },
      { key: "total", label: "Total", kind: unit, help: "With all that it calls; recursion counts once" },
      { key: "totalShare", label: "Total %", kind: "share", bar: true, help: "Total as a share of the whole" },
      Boolean(rows.calls?.some((calls) => calls !== null)) && { key: "calls", label: "Calls", kind: "count", help: "How often it was called" },
    ];
    return columns.filter((column) => column !== false);
  }

  /** @param {ValueRows} rows @param {string} [first] @returns {Column[]} */
  columnsWithOwner(rows, first) {
    const columns = this.columns(rows, first);
    /** @type {Column} */
    const owner = { key: "owner", label: "Owner", kind: "word", width: 80, skipsSearch: true, help: "Whose code it is: own, library, runtime or kernel" };
    if (this.data.showsOwners) columns.splice(columns.findIndex(({ key }) => key === "self"), 0, owner);
    return columns;
  }

  /** The columns of a flat table, with the time in loops if that is known. @param {string} [first] @returns {Column[]} */
  flatColumns(first) {
    const { unit, flat } = this.metric;
    const columns = this.columnsWithOwner(flat, first);
    if (flat.inLoop) columns.push({ key: "inLoop", label: "In loop", kind: unit, help: "The part of self that is inside loops" });
    return columns;
  }

  /**
   * @param {Column[]} columns @param {Values} values @param {number} whole
   * @param {Record<string, CellValue>} texts
   */
  cells(columns, { self, total, calls, inLoop }, whole, texts) {
    /** @type {Record<string, CellValue>} */
    const byKey = { self, total, calls, inLoop: inLoop ?? null, selfShare: whole ? self / whole : null, totalShare: whole ? total / whole : null, ...texts };
    return columns.map(({ key }) => byKey[key] ?? null);
  }

  /**
   * @param {Column[]} columns @param {number} fn @param {Values} values @param {number} whole
   * @param {Record<string, CellValue>} [texts]
   * @returns {Row}
   */
  row(columns, fn, values, whole, texts) {
    const { name, label, module, path, owner } = this.data.functions;
    return {
      cells: this.cells(columns, values, whole, { name: name[fn], module: module[fn], library: path[fn], owner: owner[fn], ...texts }),
      label: label[fn],
      colour: this.hasModules ? this.moduleColours.get(module[fn]) : undefined,
      detail: this.location(fn),
    };
  }
}
