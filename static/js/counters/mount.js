// The counters of the range that is selected in the timeline.

import { all, el, swatch } from "../dom.js";
import { formatValue } from "../format.js";
import { exactTime } from "../timeline/model/axis.js";
import { parseRange } from "../timeline/settings.js";
import { sumsWithin, valueOf } from "./formulas.js";

/** @typedef {PhaseSource["measures"][number] & {value: number | null}} Reading */

/** @param {string} label @param {Reading[]} levels @param {"value" | "whole"} which */
function slotsBar(label, levels, which) {
  const parts = levels.map((one) => {
    const title = `${one.label}: ${formatValue(one[which], "share")}`;
    return el("span", { title, style: `width:${100 * (one[which] ?? 0)}%;background:${one.colour}` });
  });
  return el("div", { class: "phase-slots" }, el("span", {}, label), el("div", { "aria-hidden": "true" }, ...parts));
}

/** @param {Reading} reading @param {boolean} isCompared */
function figure({ key, label, help, kind, colour, value, whole }, isCompared) {
  return el(
    "div",
    { title: help, "data-measure": key },
    el("dt", {}, colour && swatch(colour), label),
    el("dd", { class: "value" }, formatValue(value, kind)),
    isCompared && el("dd", { class: "note" }, `run: ${formatValue(whole, kind)}`),
  );
}

/** @param {PhaseSource[]} sources @param {TimeRange | null} range */
function content(sources, range) {
  const readings = sources.flatMap((source) => {
    const sums = range && sumsWithin(source, range);
    return source.measures.map((one) => ({ ...one, value: sums ? valueOf(one.formula, sums) : one.whole }));
  });
  const levels = readings.filter(({ colour }) => colour);
  const bars = levels.length > 1 ? [range && slotsBar("Range", levels, "value"), slotsBar("Run", levels, "whole")] : [];
  const note = range ? sources.map((source) => source.note).join(" ") : "Select a range in the timeline to see the counters of that phase.";
  return el(
    "div",
    {},
    el("h3", {}, range ? `Counters from ${range.map((time) => exactTime(time)).join(" to ")}` : "Counters of the whole run"),
    ...bars,
    el("dl", {}, ...readings.map((one) => figure(one, range !== null))),
    el("p", { class: "note" }, note),
  );
}

/** @param {HTMLElement} root @param {import("../view.js").View} view */
export function mountCounters(root, { store, data, timeline }) {
  const [place] = all(root, '[data-widget="timeline"]');
  const sources = data.counterPhases ?? [];
  if (!place || !timeline || !sources.length) return;
  const panel = el("div", { class: "phase", role: "group", "aria-label": "Counters of the selected range" });
  place.after(panel);
  store.watch(["tl.range"], () => panel.replaceChildren(content(sources, parseRange(store.get("tl.range")))));
}
