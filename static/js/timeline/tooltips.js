// What the pointer is over, and tooltips that stay.

import { button, el, pairs } from "../dom.js";
import { formatValue, shorten } from "../format.js";
import { copy } from "../output.js";
import { counterValue } from "./draw/counters.js";
import { BOOKMARK_WIDTH } from "./draw/overlays.js";
import { exactTime } from "./model/axis.js";
import { describeEvent, placeOf } from "./model/describe.js";
import { showsDepth, showsPhases } from "./model/layout.js";
import { classShares } from "./model/phases.js";
import { depthsOf } from "./model/queues.js";
import { utilisation } from "./model/row.js";

/** @typedef {{title: string, facts: [string, string][]}} Tip */

const MOST_FACTS = 16;

/** @param {import("./timeline.js").Timeline} timeline @param {number} event @returns {Tip} */
export function eventTip({ events, tree, offsets }, event) {
  return { title: events.nameOf(event).name, facts: describeEvent(tree, event, offsets[events.segmentOf(event).run]) };
}

/**
 * Where a strip has no one event: time between calls, merged spans, or several threads.
 * @param {import("./draw/frame.js").Frame} frame @param {import("./model/row.js").TimelineRow} row @param {number} time @returns {Tip | null}
 */
function phaseTip({ timeline, perPixel }, row, time) {
  const { strips } = row;
  const index = strips.length === 1 ? strips[0].at(time) : -1;
  if (index >= 0) {
    const [start, end] = [strips[0].starts[index], strips[0].ends[index]];
    const title = "Computation between recorded calls";
    return { title, facts: [["Start", exactTime(start + timeline.offsets[row.run])], ["Duration", exactTime(end - start)], ["Row", placeOf(row)]] };
  }
  /** @type {[string, string][]} */
  const facts = classShares(strips, time - perPixel, time + perPixel).map(([op, share]) => [op.name, formatValue(share, "share", 0)]);
  if (!facts.length) return null;
  const threads = row.workers.length;
  if (strips.length < threads) facts.push(["Estimated from", `${strips.length} of ${formatValue(threads, "count")} threads`]);
  if (strips.some(({ hasMixes }) => hasMixes)) facts.push(["Merged spans", "count with their mean share around here"]);
  return { title: placeOf(row), facts };
}

/** @param {import("./draw/frame.js").Frame} frame @param {number} x @param {number} y @returns {Tip | null} */
export function tipAt(frame, x, y) {
  const { timeline } = frame;
  const bookmark = y < 14 && timeline.settings.bookmarks.find(({ time }) => x - frame.x(time) >= -2 && x - frame.x(time) <= BOOKMARK_WIDTH);
  if (bookmark) return { title: `Bookmark ${bookmark.number}`, facts: [["Time", exactTime(bookmark.time)], ["Note", bookmark.note || "none"]] };
  const event = frame.eventAt(x, y);
  if (event >= 0) return eventTip(timeline, event);
  const entry = frame.placedAt(y)?.entry;
  if (!entry || entry.more) return null;
  const { row } = entry;
  const time = frame.time(x) - timeline.offsets[row.run];
  if (timeline.settings.isOn("tl.offcpu") && row.offCpu?.between(time, time + 1)) {
    const estimated = timeline.events.runs[row.run].header.offCpuIsEstimate;
    return { title: "Off the CPU", facts: [["Known from", estimated ? "a pause between samples: an estimate" : "context switches"]] };
  }
  if (showsPhases(entry)) return phaseTip(frame, row, time);
  if (showsDepth(entry)) {
    const depth = depthsOf(timeline.tree, row).reduce((sum, series) => sum + (series.values[series.at(time)] ?? 0), 0);
    return { title: row.label, facts: [["Packets here", formatValue(depth, "count")], ["Click", "to expand the row"]] };
  }
  if (frame.collapsedAt(y)) {
    const workers = row.workers.filter(({ takesTime }) => takesTime);
    const { share } = utilisation(workers, time - 2 * frame.perPixel, time + 2 * frame.perPixel);
    if (share > 0) return { title: row.label, facts: [["Utilisation here", formatValue(share, "share", 0)], ["Click", "to expand the row"]] };
  }
  /** @type {[string, string][]} */
  const facts = row.counter.flatMap((series) => {
    const reading = series.at(time);
    return reading < 0 || Number.isNaN(series.values[reading]) ? [] : [[series.name || "Value", counterValue(series.values[reading], series.unit)]];
  });
  if (facts.length > 1 && row.isStack) {
    const sum = row.counter.reduce((total, series) => total + (series.values[series.at(time)] || 0), 0);
    facts.push(["Sum", counterValue(sum, row.counter[0].unit)]);
  }
  return facts.length ? { title: row.label, facts } : null;
}

/** @param {Tip} tip @param {number} [most] facts */
export function tipContent({ title, facts }, most = MOST_FACTS) {
  const shown = facts.length > most ? [...facts.slice(0, most), /** @type {[string, string]} */ (["…", `${facts.length - most} more; select or pin it`])] : facts;
  return [el("strong", {}, shorten(title, 400)), pairs(shown)];
}

/** @param {Tip} tip */
export function copyTip({ title, facts }) {
  copy([title, ...facts.map(([key, value]) => `${key}: ${value}`)].join("\n"));
}

/** @param {HTMLElement} host @param {Tip} tip @param {number} x @param {number} y within the host */
export function pinTip(host, tip, x, y) {
  const actions = el("div", { class: "cluster" }, button("Copy", () => copyTip(tip)), button("Close", () => card.remove()));
  const card = el("div", { class: "tooltip tl-pinned" }, ...tipContent(tip, Infinity), actions);
  host.append(card);
  card.style.left = `${Math.max(0, Math.min(x + 12, host.clientWidth - card.offsetWidth - 16))}px`;
  card.style.top = `${Math.max(0, Math.min(y + 14, host.clientHeight - card.offsetHeight))}px`;
}
