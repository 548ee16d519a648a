// The heatmap's current view, derived from the store's settings.

import { formatSpan, parseSpan } from "./axis.js";
import { MEASURES, Traffic } from "./traffic.js";

/** @typedef {import("../store.js").Store} Store */
/** @typedef {{row: number, column: number}} Cell */

export const KEYS = {
  kind: "map.traffic",
  level: "map.between",
  measure: "map.value",
  scale: "map.scale",
  communicator: "map.communicator",
  senders: "map.senders",
  receivers: "map.receivers",
  selection: "map.picked",
};
export const RESET_VIEW = { [KEYS.senders]: "", [KEYS.receivers]: "", [KEYS.selection]: "" };

/** @param {string} key @param {string} label @param {[string, string][]} options @returns {ControlData} */
function makeControl(key, label, options) {
  return { key, label, options, default: options[0][0] };
}

export const LEVEL_CONTROL = makeControl(KEYS.level, "Between", [["ranks", "Ranks"], ["nodes", "Nodes"]]);
export const SCALE_CONTROL = makeControl(KEYS.scale, "Scale", [["auto", "Automatic"], ["linear", "Linear"], ["log", "Logarithmic"]]);

/** @param {TrafficData} data */
export function kindControl({ kinds }) {
  return makeControl(KEYS.kind, "Traffic", kinds.map(({ key, label }) => [key, key === "collective" ? `${label} (estimate)` : label]));
}

/** Offers only the measures that were recorded. @param {TrafficKind} kind */
export function measureControl({ hasBytes, hasLatency }) {
  const keys = Object.keys(MEASURES).filter((key) => key === "count" || (key === "latency" ? hasLatency : hasBytes));
  return makeControl(KEYS.measure, "Value", keys.map((key) => [key, MEASURES[key].label]));
}

/** @param {Store} store @param {TrafficData} data */
export function selectedKind(store, { kinds }) {
  return kinds.find(({ key }) => key === store.get(KEYS.kind)) ?? kinds[0];
}

export class HeatmapView {
  /** @param {Store} store @param {TrafficData} data @param {number} maxBins */
  constructor(store, data, maxBins) {
    this.store = store;
    const kind = selectedKind(store, data);
    this.communicator = data.communicators.findIndex(({ name }) => name === store.get(KEYS.communicator));
    this.traffic = new Traffic(data, kind, store.choice(LEVEL_CONTROL) === "nodes", this.communicator);
    this.measure = MEASURES[store.choice(measureControl(kind))];
    this.rows = this.traffic.axis(parseSpan(store.get(KEYS.senders)), maxBins);
    this.columns = this.traffic.axis(parseSpan(store.get(KEYS.receivers)), maxBins);
    this.sums = this.traffic.sums(this.rows, this.columns);
  }

  /** The bins of the selected area, if it is in view. */
  get selection() {
    const [senders, receivers] = this.store.get(KEYS.selection).split(",").map(parseSpan);
    const [rows, columns] = [senders && this.rows.binsOf(senders), receivers && this.columns.binsOf(receivers)];
    return senders && receivers && rows && columns ? { rows, columns, senders, receivers } : null;
  }

  /** @param {Cell} from @param {Cell} to @returns {[Span, Span]} */
  area(from, to) {
    return [this.rows.span(from.row, to.row), this.columns.span(from.column, to.column)];
  }

  /** @param {Span} senders @param {Span} receivers */
  select(senders, receivers) {
    this.store.set({ [KEYS.selection]: `${formatSpan(senders)},${formatSpan(receivers)}` });
  }

  /** @param {Span} senders @param {Span} receivers @param {string} [selection] */
  show(senders, receivers, selection = "") {
    const text = (/** @type {Span} */ span) => (this.traffic.axis(span, 1).isWhole ? "" : formatSpan(span));
    this.store.set({ [KEYS.senders]: text(senders), [KEYS.receivers]: text(receivers), [KEYS.selection]: selection });
  }

  /** Zoom around a cell, or else around the selection or the centre. @param {number} factor @param {Cell} [cell] */
  zoom(factor, cell) {
    const { rows, columns, selection } = this;
    const middle = (/** @type {Span} */ [first, last]) => (first + last) / 2;
    const row = cell?.row ?? middle(selection?.rows ?? [0, rows.bins - 1]);
    const column = cell?.column ?? middle(selection?.columns ?? [0, columns.bins - 1]);
    this.show(rows.zoomedSpan(factor, row), columns.zoomedSpan(factor, column), this.store.get(KEYS.selection));
  }
}
