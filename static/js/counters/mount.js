// The counters of the range that is selected in the timeline.

import { el, queryAll, swatch } from "../dom.js";
import { formatValue } from "../format.js";
import { formatTimeRange } from "../timeline/model/time-axis.js";
import { parseRange } from "../timeline/settings.js";
import { evaluateFormula, sumsWithin } from "./formulas.js";

/** @typedef {PhaseSource["measures"][number] & {value: number | null}} Reading */

/** @param {string} label @param {Reading[]} levels @param {"value" | "whole"} which */
function slotsBar(label, levels, which) {
  const parts = levels.map((one) => {
    const title = `${one.label}: ${formatValue(one[which], "share")}`;
    return el("span", { title, style: `width:${100 * (one[which] ?? 0)}%;background:${one.colour}` });
  });
  return el("div", { class: "phase-slots" }, el("span", {}, label), el("div", { "aria-hidden": "true" }, ...parts));
}

/** @param {Reading} reading */
function statTile({ key, label, help, kind, colour, value, whole }) {
  return el(
    "div",
    { title: help, "data-measure": key },
    el("dt", {}, colour && swatch(colour), label),
    el("dd", { class: "value" }, formatValue(value, kind)),
    el("dd", { class: "note" }, `run: ${formatValue(whole, kind)}`),
  );
}

/** @param {PhaseSource[]} sources @param {TimeRange} range */
function rangePanel(sources, range) {
  const readings = sources.flatMap((source) => {
    const sums = sumsWithin(source, range);
    return source.measures.map((one) => ({ ...one, value: evaluateFormula(one.formula, sums) }));
  });
  const levels = readings.filter(({ colour }) => colour);
  return el(
    "div",
    { class: "phase", role: "group", "aria-label": "Counters of the selected range" },
    el("h3", {}, `Counters from ${formatTimeRange(range)}`),
    ...(levels.length > 1 ? [slotsBar("Range", levels, "value"), slotsBar("Run", levels, "whole")] : []),
    el("dl", {}, ...readings.map(statTile)),
    el("p", { class: "note" }, sources.map((source) => source.note).join(" ")),
  );
}

/** @param {HTMLElement} root @param {import("../page-context.js").PageContext} view */
export function mountCounters(root, { store, data }) {
  // Above the details and their tabs, which can be long.
  const tabs = queryAll(root, ".tl-details")[0]?.previousElementSibling;
  const sources = data.counterPhases ?? [];
  if (!tabs || !sources.length) return;
  const panel = el("div");
  tabs.before(panel);
  store.watch(["tl.range"], () => {
    const range = parseRange(store.get("tl.range"));
    panel.replaceChildren(range ? rangePanel(sources, range) : el("p", { class: "note" }, "Drag on the ruler to see the counters of a range."));
  });
}
