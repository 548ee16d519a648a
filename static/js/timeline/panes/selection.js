// What is selected: an event with its relatives, or the statistics of many events or of a range.

import { button, definitionList, el, toolbar } from "../../dom.js";
import { formatCount, formatValue, shorten } from "../../format.js";
import { Table } from "../../grid/table.js";
import { sourceButton } from "../../source/link.js";
import { MAX_ARROWS } from "../draw/overlays.js";
import { rowPath } from "../model/event-details.js";
import { concatEvents, segmentEvents } from "../model/lanes.js";
import { deviceActivity, durationWithin, isWithin, totalsByName } from "../model/statistics.js";
import { formatExactTime } from "../model/time-axis.js";
import { formatRange } from "../settings.js";
import { copyTip, eventTip, tipContent } from "../tooltips.js";

/** @typedef {import("../timeline.js").Timeline} Timeline */
/** @typedef {import("../../grid/rows.js").Row & {event?: number}} Row */

const MAX_HOT_STACKS = 10;
const MAX_JUMPS = 6;
/** The label of a flow's other end, for outgoing and for incoming flows. @type {Record<string, string[]>} */
const FLOW_LABELS = { launch: ["Launches", "Launched by"], queue: ["Runs as", "Submitted by"], flow: ["Leads to", "Comes from"] };
/** @type {Column[]} */
const TOTAL_COLUMNS = [
  { key: "name", label: "Name", kind: "name", help: "Open a row to see its events" },
  { key: "count", label: "Count", kind: "count", help: "How many events there are" },
  { key: "sum", label: "Sum", kind: "s", help: "Their summed duration; in a range, the part inside it" },
  { key: "mean", label: "Mean", kind: "s", help: "Their mean duration" },
  { key: "min", label: "Min", kind: "s", help: "The shortest" },
  { key: "max", label: "Max", kind: "s", help: "The longest" },
];
/** @type {Column[]} */
const STACK_COLUMNS = [
  { key: "stack", label: "Call stack", kind: "name", help: "The innermost function first, then its callers" },
  { key: "self", label: "Self", kind: "s", help: "Time in the innermost function's own code" },
  { key: "share", label: "Share", kind: "share", bar: true, help: "Of all selected call stacks" },
  { key: "count", label: "Count", kind: "count", help: "Calls or samples" },
];
const formatDuration = (/** @type {number} */ time) => formatValue(time / 1e9, "s");

/** @param {Timeline} timeline @param {number} event */
function jumpButtons(timeline, event) {
  const { events, flows } = timeline;
  const to = (/** @type {string} */ role, /** @type {number} */ other) =>
    button(`${role}: ${shorten(events.nameOf(other).label, 34)}`, () => timeline.jumpTo(other), events.nameOf(other).name);
  /** @type {Map<number, string>} */
  const roles = new Map();
  for (const { source, target, kind, ahead } of flows) {
    const other = ahead ? target : source;
    const [onward, back] = FLOW_LABELS[kind] ?? FLOW_LABELS.flow;
    if (!roles.has(other)) roles.set(other, kind === "queue" && timeline.tree.rowOf(other).kind === "queue" ? "Queued as" : ahead ? onward : back);
    if (roles.size === MAX_JUMPS) break;
  }
  const linked = Array.from(roles, ([other, role]) => to(role, other));
  const [child] = events.childrenOf(event);
  return [events.parent[event] >= 0 && to("Parent", events.parent[event]), child !== undefined && to("First child", child), ...linked];
}

/** @param {Timeline} timeline @param {number} event */
function eventDetails(timeline, event) {
  const tip = eventTip(timeline, event);
  const links = Math.max(timeline.flows.filter(({ routed }) => !routed).length, timeline.events.childrenOf(event).length);
  if (links > MAX_ARROWS) tip.facts.push(["Arrows", `the first ${MAX_ARROWS} of ${formatCount(links, "link")}`]);
  return [
    toolbar(
      el("span", { class: "cluster" }, button("Copy", () => copyTip(tip)), button("Show in events", () => timeline.emit("list")), sourceButton(timeline.store, tip.title)),
      timeline.settings.isOn("tl.jumps") && el("span", { class: "cluster tl-jumps" }, ...jumpButtons(timeline, event)),
    ),
    el("div", { class: "tl-facts" }, ...tipContent(tip, Infinity)),
  ];
}

/** @param {Timeline} timeline @param {TimeRange} range */
function rangeDetails(timeline, range) {
  const { placements, events } = timeline;
  const ranges = timeline.runRanges(range);
  const devices = deviceActivity(timeline.tree, ranges);
  /** @type {[string, string][]} */
  const facts = [["Start", formatExactTime(range[0])], ["Duration", formatExactTime(range[1] - range[0])]];
  if (devices) {
    facts.push(["Device active", formatValue(devices.active, "share")], ["Device idle", formatValue(1 - devices.active, "share")]);
    facts.push(["Kernel time", formatDuration(devices.kernels)], ["Memory time", formatDuration(devices.transfers)]);
    if (devices.merged) facts.push(["Merged device time", formatDuration(devices.merged)]);
  }
  const links = placements.filter(({ anchor }) => document.getElementById(`${anchor}-functions`)).slice(0, MAX_JUMPS).map((place) => {
    const run = placements.indexOf(place);
    const settings = new URLSearchParams({ "tl.range": formatRange(ranges[run]), inRange: "1" }).toString();
    const label = placements.length > 1 ? `Function view of ${shorten(events.runs[run].header.name, 30)}` : "Function view of this range";
    return el("a", { href: `#${place.anchor}-functions`, "data-settings": settings }, label);
  });
  const figures = facts.map((fact) => definitionList([fact]));
  return el("div", { class: "toolbar tl-range" }, ...figures, ...links, button("Clear range", () => timeline.setRange(null)));
}

export class SelectionPane {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.element = el("div");
    this.totals = new Table(timeline.store, "tl.totals", "Totals by name", 8);
    this.stacks = new Table(timeline.store, "tl.stacks", "Hottest call stacks", MAX_HOT_STACKS);
    this.item = el("div", { class: "tl-item" });
    this.totals.onChange = () => this.showItem();
    for (const table of [this.totals, this.stacks]) {
      timeline.store.watch([`${table.id}.sort`], () => {
        if (table.view.columns.length) table.update(0);
      });
    }
  }

  showItem() {
    const { timeline } = this;
    const event = /** @type {Row | null} */ (this.totals.selected)?.event;
    if (event === undefined) return this.item.replaceChildren();
    const facts = el("div", { class: "tl-facts" }, ...tipContent(eventTip(timeline, event), Infinity));
    this.item.replaceChildren(facts, toolbar(button("Show in timeline", () => timeline.jumpTo(event))));
  }

  /** The events of the rows in view that lie in the range. @param {TimeRange[]} ranges */
  eventsInRange(ranges) {
    const { tree, events, isInView } = this.timeline;
    const all = concatEvents(tree.all.filter(isInView).flatMap(({ segments }) => segments.map(segmentEvents)));
    return all.filter((event) => isWithin(events, event, ranges));
  }

  update() {
    const { timeline } = this;
    const { selected, range } = timeline;
    const byRange = !selected.list.length;
    const top = range ? [rangeDetails(timeline, range)] : [];
    if (selected.list.length === 1) return this.element.replaceChildren(...eventDetails(timeline, timeline.primary), ...top);
    if (byRange && !range) {
      return this.element.replaceChildren(el("p", { class: "note" }, "Click an event, Ctrl+drag a rectangle, or drag on the ruler for a range. Ctrl+wheel zooms."));
    }
    const ranges = timeline.runRanges(byRange ? range : null);
    const members = byRange ? this.eventsInRange(ranges) : selected.list;
    this.totals.setContent(TOTAL_COLUMNS, totalsByName(timeline.events, members, ranges).map((total) => this.totalRow(total, ranges)), "-sum");
    const hottest = timeline.paths.hottest(members, ranges, MAX_HOT_STACKS).map(({ names, time, share, count }) => {
      const stack = names.slice(0, 100).map(({ label }) => label).join(" ← ");
      return { cells: [stack, time === null ? null : time / 1e9, share, count], label: stack };
    });
    this.stacks.setContent(STACK_COLUMNS, hottest, "-share");
    const heading = el("h3", {}, `Totals of ${formatCount(members.length, "event")}`);
    const stacks = hottest.length ? [el("h3", {}, "Hottest call stacks"), this.stacks.element] : [];
    this.element.replaceChildren(...top, toolbar(heading, this.totals.exportButtons(() => "selection")), this.totals.element, this.item, ...stacks);
    this.totals.update(0);
    this.stacks.update(0);
  }

  /** @param {import("../model/statistics.js").NameTotal} total @param {TimeRange[]} ranges @returns {Row} */
  totalRow({ name, members, sum, min, max }, ranges) {
    const { timeline } = this;
    const itemRow = (/** @type {number} */ event) => ({
      event,
      cells: [`at ${formatExactTime(timeline.timesOf(event)[0])} on ${rowPath(timeline.tree.rowOf(event))}`, 1, durationWithin(timeline.events, event, ranges) / 1e9, null, null, null],
    });
    const times = [sum, sum / members.length, min, max].map((time) => time / 1e9);
    return { cells: [name.name, members.length, ...times], label: name.label, colour: name.colour, expand: () => members.map(itemRow) };
  }
}
