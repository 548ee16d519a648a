// What an area of the heatmap holds.

import { button, definitionList, el } from "../dom.js";
import { formatCount, formatValue } from "../format.js";
import { MEASURES } from "./traffic.js";
import { KEYS } from "./view.js";

/** @typedef {import("./traffic.js").Traffic} Traffic */

const TOP_PAIRS = 5;

/** @param {Traffic} traffic @param {Span} senders @param {Span} receivers */
export function areaName(traffic, senders, receivers) {
  const name = (/** @type {Span} */ span) => `${traffic.noun}${span[0] < span[1] ? "s" : ""} ${traffic.name(span)}`;
  return `From ${name(senders)} to ${name(receivers)}`;
}

/** @param {import("./view.js").HeatmapView} view @param {TrafficSums} sums @param {Span} senders @param {Span} receivers */
export function describeArea({ traffic, measure }, sums, senders, receivers) {
  const { kind, isEstimate, noun, data } = traffic;
  const size = (/** @type {number} */ bytes) => formatValue(Math.round(bytes), "bytes");
  /** @type {[string, string][]} */
  const entries = [[isEstimate ? "Transfers" : "Messages", formatValue(sums.count, "count")]];
  if (kind.hasBytes) entries.push([isEstimate ? "Bytes (estimate)" : "Bytes", size(sums.bytes)]);
  if (kind.hasBytes && sums.count) entries.push(["Mean size", size(sums.bytes / sums.count)]);
  if (sums.matched) entries.push(["Mean latency", formatValue(MEASURES.latency.of(sums), "s")]);
  if (kind.hasBytes && String(senders) !== String(receivers)) entries.push(["The other way", size(sums.back)]);
  if (measure === MEASURES.volume) entries.push(["Both ways", size(measure.of(sums) || 0)]);
  if (noun === "rank" && data.node && senders[0] === senders[1] && receivers[0] === receivers[1]) {
    const [from, to] = [senders, receivers].map(([rank]) => data.hosts[data.nodeOfRank[rank]]);
    if (from && to) entries.push(from === to ? ["Inside node", from] : ["Nodes", `${from} → ${to}`]);
  }
  return entries;
}

/** The details of the selected area, or else of everything in view. @param {import("./view.js").HeatmapView} view */
export function detailsPane(view) {
  const { traffic, measure, selection, store } = view;
  const [senders, receivers] = selection ? [selection.senders, selection.receivers] : [view.rows.span(), view.columns.span()];
  const sums = traffic.total(senders, receivers);
  const entries = describeArea(view, sums, senders, receivers);
  if (selection || !view.rows.isWhole || !view.columns.isWhole) {
    const whole = traffic.total([0, Infinity], [0, Infinity]);
    const key = whole.bytes ? "bytes" : "count";
    entries.push([whole.bytes ? "Of all bytes" : "Of all messages", formatValue(sums[key] / whole[key], "share")]);
  }
  const arrow = measure === MEASURES.volume ? "↔" : "→";
  const { top: pairs, tied } = traffic.topPairs(senders, receivers, measure, TOP_PAIRS);
  const values = pairs.map(({ value }) => formatValue(value, measure.unit));
  const ties = formatCount(tied + values.filter((value) => value === values.at(-1)).length, "pair");
  const top = pairs.map((pair, at) => {
    const choose = button(`${traffic.name(pair.senders)} ${arrow} ${traffic.name(pair.receivers)}`, () => view.select(pair.senders, pair.receivers));
    return el("li", {}, choose, el("span", {}, values[at]));
  });
  return [
    el("h3", {}, areaName(traffic, senders, receivers), selection && button("Clear", () => store.set({ [KEYS.selection]: "" }), "Clear the selection")),
    definitionList(entries),
    ...(top.length > 1 ? [el("h3", {}, `Top pairs by ${measure.label.toLowerCase()}`), el("ol", { class: "map-pairs" }, ...top)] : []),
    ...(tied ? [el("p", { class: "note" }, `${ties} tie at ${values.at(-1)}. The list has only the first of them.`)] : []),
  ];
}
