// Hover tooltips and pinned tooltips.

import { button, definitionList, el } from "../dom.js";
import { formatValue, shorten } from "../format.js";
import { copyToClipboard } from "../output.js";
import { formatCounter } from "./draw/counters.js";
import { BOOKMARK_WIDTH } from "./draw/overlays.js";
import { describeEvent, rowPath } from "./model/event-details.js";
import { showsPhases, showsQueueDepth } from "./model/layout.js";
import { classShares } from "./model/phases.js";
import { queueDepths } from "./model/queues.js";
import { utilisation } from "./model/row.js";
import { formatExactTime } from "./model/time-axis.js";

/** @typedef {{title: string, facts: [string, string][]}} Tip */

const MAX_FACTS = 16;

/** @param {import("./timeline.js").Timeline} timeline @param {number} event @returns {Tip} */
export function eventTip({ events, tree, offsets }, event) {
  return { title: events.nameOf(event).name, facts: describeEvent(tree, event, offsets[events.segmentOf(event).run]) };
}

/**
 * The tooltip of a phase strip where no single event is under the pointer.
 * @param {import("./draw/viewport.js").Viewport} viewport @param {import("./model/row.js").TimelineRow} row @param {number} time @returns {Tip | null}
 */
function phaseTip({ timeline, perPixel }, row, time) {
  const { strips } = row;
  const index = strips.length === 1 ? strips[0].at(time) : -1;
  if (index >= 0) {
    const [start, end] = [strips[0].starts[index], strips[0].ends[index]];
    const title = "Computation between recorded calls";
    return { title, facts: [["Start", formatExactTime(start + timeline.offsets[row.run])], ["Duration", formatExactTime(end - start)], ["Row", rowPath(row)]] };
  }
  /** @type {[string, string][]} */
  const facts = classShares(strips, time - perPixel, time + perPixel).map(([op, share]) => [op.name, formatValue(share, "share", 0)]);
  if (!facts.length) return null;
  const threads = row.workers.length;
  if (strips.length < threads) facts.push(["Estimated from", `${strips.length} of ${formatValue(threads, "count")} threads`]);
  if (strips.some(({ hasMixes }) => hasMixes)) facts.push(["Merged spans", "count with their mean share around here"]);
  return { title: rowPath(row), facts };
}

/** @param {import("./draw/viewport.js").Viewport} viewport @param {number} x @param {number} y @returns {Tip | null} */
export function tipAt(viewport, x, y) {
  const { timeline } = viewport;
  const distance = (/** @type {import("./settings.js").Bookmark} */ one) => x - viewport.x(timeline.bookmarkTime(one));
  const bookmark = y < 14 && timeline.settings.bookmarks.find((one) => distance(one) >= -2 && distance(one) <= BOOKMARK_WIDTH);
  if (bookmark) return { title: `Bookmark ${bookmark.number}`, facts: [["Time", formatExactTime(timeline.bookmarkTime(bookmark))], ["Note", bookmark.note || "none"]] };
  const event = viewport.eventAt(x, y);
  if (event >= 0) return eventTip(timeline, event);
  const entry = viewport.placedAt(y)?.entry;
  if (!entry || entry.more) return null;
  const { row } = entry;
  const time = viewport.time(x) - timeline.offsets[row.run];
  if (time < 0 || time > timeline.events.runs[row.run].header.length) return null;
  if (timeline.settings.isOn("tl.offcpu") && row.offCpu?.between(time, time + 1)) {
    const estimated = timeline.events.runs[row.run].header.offCpuIsEstimate;
    return { title: "Off the CPU", facts: [["Known from", estimated ? "a pause between samples: an estimate" : "context switches"]] };
  }
  if (showsPhases(entry)) return phaseTip(viewport, row, time);
  if (showsQueueDepth(entry)) {
    const depth = queueDepths(timeline.tree, row).reduce((sum, series) => sum + (series.values[series.at(time)] ?? 0), 0);
    return { title: row.label, facts: [["Packets here", formatValue(depth, "count")], ["Click", "to expand the row"]] };
  }
  if (viewport.collapsedAt(y)) {
    const workers = row.workers.filter(({ hasDuration }) => hasDuration);
    const { share } = utilisation(workers, time - 2 * viewport.perPixel, time + 2 * viewport.perPixel);
    if (share) return { title: row.label, facts: [["Utilisation here", formatValue(share, "share", 0)], ["Click", "to expand the row"]] };
  }
  /** @type {[string, string][]} */
  const facts = row.counter.flatMap((series) => {
    const reading = series.at(time);
    return reading < 0 || Number.isNaN(series.values[reading]) ? [] : [[series.name || "Value", formatCounter(series.values[reading], series.unit)]];
  });
  if (facts.length > 1 && row.isStack) {
    const sum = row.counter.reduce((total, series) => total + (series.values[series.at(time)] || 0), 0);
    facts.push(["Sum", formatCounter(sum, row.counter[0].unit)]);
  }
  return facts.length ? { title: row.label, facts } : null;
}

/** @param {Tip} tip @param {number} [limit] facts */
export function tipContent({ title, facts }, limit = MAX_FACTS) {
  const shown = facts.length > limit ? [...facts.slice(0, limit), /** @type {[string, string]} */ (["…", `${facts.length - limit} more; select or pin it`])] : facts;
  return [el("strong", {}, shorten(title, 400)), definitionList(shown)];
}

/** @param {Tip} tip */
export function copyTip({ title, facts }) {
  copyToClipboard([title, ...facts.map(([key, value]) => `${key}: ${value}`)].join("\n"));
}

/** @param {HTMLElement} host @param {Tip} tip @param {number} x @param {number} y within the host */
export function pinTip(host, tip, x, y) {
  const actions = el("div", { class: "cluster" }, button("Copy", () => copyTip(tip)), button("Close", () => card.remove()));
  const card = el("div", { class: "tooltip tl-pinned" }, ...tipContent(tip, Infinity), actions);
  host.append(card);
  card.style.left = `${Math.max(0, Math.min(x + 12, host.clientWidth - card.offsetWidth - 16))}px`;
  card.style.top = `${Math.max(0, Math.min(y + 14, host.clientHeight - card.offsetHeight))}px`;
}
