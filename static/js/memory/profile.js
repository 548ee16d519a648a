// One pool's call paths, in the form that the function view's graph and table read.

import { formatCount, formatValue } from "../format.js";
import { Profile } from "../profile/profile.js";
import { Store } from "../store.js";
import { buildMetric } from "./metrics.js";

const PREFIX = "mem.";
// Light enough for dark text, in the hues of the chart of allocations and releases.
const ALLOCATED = { sign: "+", name: "allocated", shades: ["#f3b180", "#f5bc92", "#f6c7a4"] };
const RELEASED = { sign: "−", name: "released", shades: ["#9fc8ec", "#add0ef", "#bbd8f2"] };
/** @type {Record<string, typeof ALLOCATED | undefined>} */
const FLOWS = { total_bytes: ALLOCATED, total_count: ALLOCATED, released_bytes: RELEASED };

/** A view of the page's store that adds `mem.` to every key. */
class MemoryStore extends Store {
  /** @param {Store} page */
  constructor(page) {
    super();
    this.page = page;
  }

  /** @param {string} key @param {string} [fallback] */
  get(key, fallback) {
    return this.page.get(PREFIX + key, fallback);
  }

  /** @param {Record<string, string>} changes */
  set(changes) {
    this.page.set(Object.fromEntries(Object.entries(changes).map(([key, value]) => [PREFIX + key, value])));
  }

  /** @param {string[] | null} keys @param {() => void} action */
  watch(keys, action) {
    this.page.watch(keys && keys.map((key) => PREFIX + key), action);
  }
}

export class MemoryProfile extends Profile {
  /** @param {MemoryData} pool @param {Store} page */
  constructor(pool, page) {
    const metrics = [buildMetric(pool, "bytes", [], undefined, () => false)];
    super({ ...pool.profile, metrics, regions: null, functionsLeftOut: 0 }, new MemoryStore(page));
    this.pageStore = page;
    this.callsLabel = "Own blocks";
    this.foldOptions = { countsBlocks: true };
    /** Set while allocations or releases are shown, and not what is held. @type {typeof ALLOCATED | undefined} */
    this.flow = undefined;
  }

  /** @param {string} mode @param {MetricData} metric */
  show(mode, metric) {
    this.flow = FLOWS[mode];
    this.data.metrics = [metric];
  }

  /** @param {number} fn */
  boxColour(fn) {
    return this.flow ? this.flow.shades[fn % this.flow.shades.length] : super.boxColour(fn);
  }

  /** @returns {[string, string | undefined][]} */
  get legend() {
    return this.flow ? [[`${this.flow.sign} ${this.flow.name}`, this.flow.shades[0]]] : super.legend;
  }

  /** @param {number} value @param {string} unit @param {number | null} [decimals] */
  format(value, unit, decimals = null) {
    return (this.flow && value && unit === this.metric.unit ? this.flow.sign : "") + formatValue(value, unit, decimals);
  }

  /** @param {Parameters<Profile["row"]>} given */
  row(...given) {
    return { ...super.row(...given), ...(this.flow && { colour: this.flow.shades[0] }) };
  }

  get omissionsNote() {
    const { pathsLeftOut } = this.data;
    return pathsLeftOut ? `To keep the page quick, the smallest ${formatCount(pathsLeftOut, "call path")} stand under “[smaller call paths]” in place of their callers.` : "";
  }

  /** @param {ValueRows} rows @param {string} [first] */
  columns(rows, first) {
    /** @type {Record<string, Partial<Column>>} */
    const own = {
      self: { help: "Of the blocks that the function allocated itself" },
      total: { help: "With the blocks of all that it calls; recursion counts once" },
      calls: { label: this.callsLabel, help: "How many blocks make up its self value" },
    };
    return super.columns(rows, first).map((column) => ({ ...column, ...own[column.key] }));
  }
}
