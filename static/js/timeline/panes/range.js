// The selected range in figures: its times, what the devices did, and links to the function view.

import { button, definitionList, el } from "../../dom.js";
import { formatCount, formatValue, shorten } from "../../format.js";
import { labelWithRank } from "../model/scope.js";
import { deviceActivity } from "../model/statistics.js";
import { formatExactTime, shownRange } from "../model/time-axis.js";
import { formatRange } from "../settings.js";

/** @typedef {import("../timeline.js").Timeline} Timeline */
/** @typedef {[string, string]} Fact */

// With more runs than this in the range, their lines would push the totals out of sight.
const MAX_RUN_LINES = 6;
const formatDuration = (/** @type {number} */ time) => formatValue(time / 1e9, "s");

/** @param {Timeline} timeline @param {number} run @param {TimeRange[]} ranges @returns {Fact[]} */
function deviceFacts({ scope, tree }, run, ranges) {
  const isStream = (/** @type {import("../model/row.js").TimelineRow} */ row) => row.kind === "stream" && row.run === run;
  const streams = scope.rows.filter(isStream);
  if (!streams.length) return [];
  const { devices, active, kernels, transfers, merged } = deviceActivity(streams, ranges);
  const { names, ops } = tree.events.runs[run].header;
  const hasTransfers = merged > 0 || names.op.some((op) => ops[op].name === "transfer");
  const all = tree.all.filter((row) => isStream(row) && row.parent && devices.includes(row.parent)).length;
  const which = devices.length > 1 ? `${devices.length}; shares are means` : labelWithRank(devices[0]);
  return [
    [devices.length > 1 ? "Devices" : "Device", streams.length < all ? `${which} (${streams.length} of ${all} streams)` : which],
    ["Device active", formatValue(active, "share")],
    ["Device idle", formatValue(1 - active, "share")],
    ["Kernel time", formatDuration(kernels)],
    ["Memory time", hasTransfers ? formatDuration(transfers) : "none recorded"],
    ...(merged ? [/** @type {Fact} */ (["Merged device time", formatDuration(merged)])] : []),
  ];
}

/** Each run counts only for the part of the range in which it exists. @param {Timeline} timeline @param {TimeRange} range */
export function rangeDetails(timeline, range) {
  const { placements, tree, scope } = timeline;
  const ranges = timeline.runRanges(range).map((own, run) => tree.roots[run].withinRun(...own));
  const figures = (/** @type {Fact[]} */ facts) => facts.map((fact) => definitionList([fact]));
  const runs = tree.roots.filter(({ run }) => ranges[run][0] < ranges[run][1] && scope.tops.some((row) => row.run === run));
  const parts = runs.slice(0, MAX_RUN_LINES).map(({ run, label }) => {
    const [[start, end], name, { anchor }] = [ranges[run], shorten(label, 30), placements[run]];
    const settings = new URLSearchParams({ "tl.range": formatRange(ranges[run]), inRange: "1" }).toString();
    const text = placements.length > 1 ? `Function view of ${name}` : "Function view of this range";
    /** @type {Fact[]} */
    const about = placements.length > 1 ? [["Run", name]] : [];
    if (about.length || end - start < range[1] - range[0]) about.push(["Recorded for", formatDuration(end - start)]);
    return [...figures([...about, ...deviceFacts(timeline, run, ranges)]), document.getElementById(`${anchor}-functions`) && el("a", { href: `#${anchor}-functions`, "data-settings": settings }, text)];
  });
  const times = figures([["Start", formatExactTime(range[0])], ["Duration", formatExactTime(shownRange(range)[1] - range[0])]]);
  const clear = button("Clear range", () => timeline.setRange(null));
  const more = runs.length > parts.length && el("span", { class: "note" }, `Hide runs to see the figures of ${formatCount(runs.length - parts.length, "more run")}.`);
  const lines = placements.length > 1 ? [[...times, clear, more], ...parts] : [[...times, ...parts.flat(), clear]];
  return lines.map((line) => el("div", { class: "toolbar tl-range" }, ...line));
}
