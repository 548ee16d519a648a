// What the heatmap shows, as the store's settings have it.

import { parseSpan, spanText } from "./axis.js";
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
  picked: "map.picked",
};
export const WHOLE = { [KEYS.senders]: "", [KEYS.receivers]: "", [KEYS.picked]: "" };

/** @param {string} key @param {string} label @param {[string, string][]} options @returns {ControlData} */
function control(key, label, options) {
  return { key, label, options, default: options[0][0] };
}

export const LEVEL = control(KEYS.level, "Between", [["ranks", "Ranks"], ["nodes", "Nodes"]]);
export const SCALE = control(KEYS.scale, "Scale", [["auto", "Automatic"], ["linear", "Linear"], ["log", "Logarithmic"]]);

/** @param {TrafficData} data */
export function kindControl({ kinds }) {
  return control(KEYS.kind, "Traffic", kinds.map(({ key, label }) => [key, key === "collective" ? `${label} (estimate)` : label]));
}

/** Only what was recorded is on offer. @param {TrafficKind} kind */
export function measureControl({ hasBytes, hasLatency }) {
  const keys = Object.keys(MEASURES).filter((key) => key === "count" || (key === "latency" ? hasLatency : hasBytes));
  return control(KEYS.measure, "Value", keys.map((key) => [key, MEASURES[key].label]));
}

/** @param {Store} store @param {TrafficData} data */
export function chosenKind(store, { kinds }) {
  return kinds.find(({ key }) => key === store.get(KEYS.kind)) ?? kinds[0];
}

export class View {
  /** @param {Store} store @param {TrafficData} data @param {number} mostBins */
  constructor(store, data, mostBins) {
    this.store = store;
    const kind = chosenKind(store, data);
    this.communicator = data.communicators.findIndex(({ name }) => name === store.get(KEYS.communicator));
    this.traffic = new Traffic(data, kind, store.choice(LEVEL) === "nodes", this.communicator);
    this.measure = MEASURES[store.choice(measureControl(kind))];
    this.rows = this.traffic.axis(parseSpan(store.get(KEYS.senders)), mostBins);
    this.columns = this.traffic.axis(parseSpan(store.get(KEYS.receivers)), mostBins);
    this.sums = this.traffic.sums(this.rows, this.columns);
  }

  /** The bins of the picked area, if it is in view. */
  get picked() {
    const [senders, receivers] = this.store.get(KEYS.picked).split(",").map(parseSpan);
    const [rows, columns] = [senders && this.rows.binsOf(senders), receivers && this.columns.binsOf(receivers)];
    return senders && receivers && rows && columns ? { rows, columns, senders, receivers } : null;
  }

  /** @param {Cell} from @param {Cell} to @returns {[Span, Span]} */
  area(from, to) {
    return [this.rows.span(from.row, to.row), this.columns.span(from.column, to.column)];
  }

  /** @param {Span} senders @param {Span} receivers */
  pick(senders, receivers) {
    this.store.set({ [KEYS.picked]: `${spanText(senders)},${spanText(receivers)}` });
  }

  /** @param {Span} senders @param {Span} receivers @param {string} [picked] */
  show(senders, receivers, picked = "") {
    const text = (/** @type {Span} */ span) => (this.traffic.axis(span, 1).isWhole ? "" : spanText(span));
    this.store.set({ [KEYS.senders]: text(senders), [KEYS.receivers]: text(receivers), [KEYS.picked]: picked });
  }

  /** Around a cell, or else the picked area or the middle. @param {number} factor @param {Cell} [cell] */
  zoom(factor, cell) {
    const { rows, columns, picked } = this;
    const middle = (/** @type {Span} */ [first, last]) => (first + last) / 2;
    const row = cell?.row ?? middle(picked?.rows ?? [0, rows.bins - 1]);
    const column = cell?.column ?? middle(picked?.columns ?? [0, columns.bins - 1]);
    this.show(rows.scaled(factor, row), columns.scaled(factor, column), this.store.get(KEYS.picked));
  }
}
